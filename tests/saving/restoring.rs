//! What a restore brings back, and what it leaves out.

use segue::Waiting;

use crate::game::*;

/// Runs some frames, and checks what the next ones say: as they are, after a rollback, and after a load
/// in each format.
#[track_caller]
fn goes_on(release: Release, set_up: fn(&mut Game), before: usize, after: usize, expected: &str) {
    let mut game = Game::new(release);
    set_up(&mut game);
    game.tenths(before);
    let (moment, files) = (game.remember(), FORMATS.map(|format| game.save(format)));
    assert_eq!(game.tenths(after), expected, "without a restore");
    game.rewind(&moment);
    assert_eq!(game.tenths(after), expected, "after a rollback");
    for (format, file) in FORMATS.into_iter().zip(files) {
        let mut game = Game::new(release);
        assert_eq!(game.load(format, &file), Ok(Vec::new()));
        assert_eq!(game.tenths(after), expected, "after a load from {format:?}");
    }
}

script!(Slide, "slide", |sx| {
    sx.run(|cx| say(cx, "begin"));
    yield_from!(tween(0.5, |cx, t| say(cx, format_args!("{t:.1}"))));
});

#[test]
fn a_tween_goes_on_from_its_middle() {
    let set_up = |game: &mut Game| _ = game.co().start_script(Start::global(), Slide);
    goes_on(|co| co.register_script::<Slide>(), set_up, 3, 5, "0.6@4 0.8@5 1.0@6");
}

script!(Duel, "duel" receives "hit", |sx| {
    let _cleanup = sx.defer(|cx| say(cx, "over"));
    let winner = yield_from!(race(timeout(0.4, recv::<Hit>()), wait::seconds(0.6)));
    let is_late = matches!(winner, Either::Left(None));
    sx.run(|cx| say(cx, is_late));
});

#[test]
fn a_race_goes_on_from_its_middle_and_cleans_up_once() {
    let set_up = |game: &mut Game| _ = game.co().start_script(Start::global(), Duel);
    goes_on(|co| co.register_script::<Duel>(), set_up, 3, 9, "true@5 over@5");
}

#[test]
fn a_message_that_has_not_been_received_is_saved() {
    let set_up = |game: &mut Game| {
        let id = game.co().start_script(Start::global(), Duel);
        game.tenths(2);
        game.co().send(id, Hit(1));
    };
    goes_on(|co| co.register_script::<Duel>(), set_up, 0, 9, "false@3 over@3");
}

script!(Nap, "nap", |sx| {
    yield wait::seconds(1.0);
    sx.run(|cx| say(cx, "awake"));
});

script!(Frost, "frost", |sx| {
    let _slow = sx.hold_speed("sleepers", 0.5);
    yield wait::seconds(0.4);
    let _still = sx.hold_pause("sleepers");
    yield wait::seconds(0.5);
});

pub fn nap_and_frost(co: &mut Coroutines) -> &mut Coroutines {
    co.register_script::<Nap>().register_script::<Frost>()
}

#[test]
fn the_holds_of_a_script_come_back_and_still_end() {
    let set_up = |game: &mut Game| {
        game.co().start_script(Start::global().tag("sleepers"), Nap);
        game.co().start_script(Start::global(), Frost);
    };
    // The nap has used 0.2 s by frame 5, and stands still until frame 10.
    for before in [2, 7] {
        goes_on(nap_and_frost, set_up, before, 30, "awake@18");
    }
}

#[test]
fn speeds_and_the_time_scale_are_saved() {
    let set_up = |game: &mut Game| {
        let actor = game.actor(1);
        let id = game.co().start_script(Start::on(actor).tag("sleepers"), Nap);
        game.co().set_speed(actor, 0.5);
        game.co().set_speed(id, 0.5);
        game.co().set_speed("sleepers", 4.0);
        game.co().set_time_scale(0.5);
    };
    goes_on(nap_and_frost, set_up, 4, 30, "awake@21");
}

#[test]
fn a_pause_is_saved_and_one_from_the_abandoned_timeline_is_forgotten() {
    let mut game = Game::new(nap_and_frost);
    let [first, second] = [(); 2].map(|()| game.co().start_script(Start::global(), Nap));
    game.tenths(5);
    game.co().pause(first);
    let moment = game.remember();
    game.co().unpause(first);
    game.co().pause(second);
    game.co().pause("sleepers");
    game.tenths(20);
    game.rewind(&moment);
    assert_eq!((game.tenths(20).as_str(), game.co().is_paused("sleepers")), ("awake@11", false));
    game.co().unpause(first);
    assert_eq!(game.tenths(20), "awake@31");
}

#[test]
fn the_time_resource_is_restored() {
    let mut game = Game::new(|co| co);
    game.tenths(3);
    let time = |game: &Game| format!("{:?}", *game.resources.get::<Time>().unwrap());
    let (before, moment) = (time(&game), game.remember());
    game.tenths(4);
    game.rewind(&moment);
    assert_eq!((time(&game), moment.2.frame()), (before, 3));
}

#[test]
fn ids_outlast_a_restore_and_those_of_the_abandoned_timeline_are_stale() {
    let mut game = Game::new(nap_and_frost);
    let old = game.co().start_script(Start::global(), Nap);
    game.tenths(5);
    let (moment, file) = (game.remember(), game.save(Format::Json));
    let abandoned = game.co().start_script(Start::global(), Nap);
    game.tenths(8);
    assert!(!game.co().is_alive(old));

    let mut loaded = Game::new(nap_and_frost);
    let replaced = loaded.co().start_script(Start::global(), Nap);
    loaded.load(Format::Json, &file).unwrap();
    game.rewind(&moment);
    for game in [game, loaded] {
        let new = game.co().start_script(Start::global(), Nap);
        let alive = [old, abandoned, replaced, new].map(|id| game.co().is_alive(id));
        assert_eq!(alive, [true, false, false, true]);
    }
}

#[test]
fn an_abandoned_script_runs_no_defer() {
    let mut game = Game::new(|co| co.register_script::<Duel>());
    let empty = game.remember();
    game.co().start_script(Start::global(), Duel);
    game.tenths(2);
    game.rewind(&empty);
    assert_eq!((game.tenths(9).as_str(), game.co().len()), ("", 0));
}

script!(Freezer, "freezer", |sx| {
    yield wait::until(|cx| {
        say(cx, "asked");
        cx.pause(Target::all());
        true
    });
    sx.run(|cx| say(cx, "thawed"));
});

#[test]
fn a_condition_that_has_come_true_under_a_pause_is_not_asked_again() {
    let set_up = |game: &mut Game| {
        game.co().start_script(Start::global(), Freezer);
        assert_eq!(game.tenths(3), "asked@2");
        game.co().unpause(Target::all());
    };
    goes_on(|co| co.register_script::<Freezer>(), set_up, 0, 3, "thawed@4");
}

script!(Summoner, "summoner", |sx| {
    let pet = sx.spawn((Hp(7),));
    let nap = sx.start(pet, Nap);
    yield wait::ended(nap);
    let hp = sx.with_entity(pet, |hp: &Hp| hp.0);
    sx.despawn(pet);
    sx.run(|cx| say(cx, format_args!("{hp:?} {}", cx.world(|world| world.len()))));
});

#[test]
fn the_entities_and_ids_in_a_journal_name_the_same_things_after_a_load() {
    let set_up = |game: &mut Game| _ = game.co().start_script(Start::global(), Summoner);
    let release: Release = |co| co.register_script::<Summoner>().register_script::<Nap>();
    goes_on(release, set_up, 4, 20, "awake@11 Some(7) 0@11");
}

#[test]
fn a_restored_script_is_inspected_like_any_coroutine_and_sleeps_for_free() {
    let mut game = Game::new(nap_and_frost);
    let actor = game.actor(1);
    let id = game.co().start_script(Start::on(actor).tag("sleepers"), Nap);
    game.tenths(2);
    let file = game.save(Format::Bincode);
    game.load(Format::Bincode, &file).unwrap();
    game.tenths(3);
    let (inspection, owner) = (game.co().inspect(), game.stage().actors[0]);
    let rows = Vec::from_iter(&inspection);
    assert_eq!((rows[0].id, rows[0].name, rows[0].owner), (id, "nap", Some(owner)));
    assert_eq!(rows[0].tags, ["sleepers".into()]);
    assert!(matches!(rows[0].waiting, Waiting::Seconds(left) if (left - 0.6).abs() < 1e-5));
    assert_eq!(game.co().stats().resumes, 0);
    game.world.remove(owner);
    assert_eq!(game.tenths(20), "");
}

#[test]
fn a_snapshot_can_be_written_on_another_thread() {
    let mut game = Game::new(nap_and_frost);
    game.co().start_script(Start::global(), Nap);
    game.tenths(5);
    let snapshot = game.snapshot();
    let file =
        std::thread::spawn(move || serde_json::to_string(&snapshot)).join().unwrap().unwrap();
    game.tenths(20);
    assert_eq!(game.restore(&serde_json::from_str(&file).unwrap(), Unsaved::Keep), []);
    assert_eq!(game.tenths(20), "awake@11");
}

#[test]
fn a_destructor_in_the_abandoned_timeline_has_no_effect_and_its_panic_loses_nothing() {
    struct Farewell(Sx, bool);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.run(|cx| say(cx, "farewell"));
            assert!(self.1, "a rude farewell");
        }
    }
    script!(Guest, "guest", |sx| {
        let mut farewell = Farewell(sx, true);
        yield wait::seconds(0.2);
        farewell.1 = false;
        yield wait::seconds(0.2);
        farewell.1 = true;
    });
    let mut game = Game::new(|co| co.register_script::<Guest>());
    game.co().start_script(Start::global(), Guest);
    game.tenths(1);
    let moment = game.remember();
    game.tenths(3);
    game.rewind(&moment);
    game.expect_failures(&["a rude farewell"]);
    assert_eq!(game.tenths(9), "farewell@5");
}

#[test]
fn a_speed_that_is_set_as_its_entity_goes_is_forgotten_by_the_second_frame() {
    let release: Release = |co| co.register_script::<Slide>();
    let (mut played, mut loaded) = (Game::new(release), Game::new(release));
    let actor = played.actor(1);
    played.co().start_script(actor, Slide);
    played.tenths(8);
    assert_eq!(loaded.load(Format::Json, &played.save(Format::Json)), Ok(Vec::new()));
    // Only the first scheduler has met the entity.
    for mut game in [played, loaded] {
        let actor = game.stage().actors[0];
        game.co().set_speed(actor, 0.5);
        game.world.remove(actor);
        game.co().start_script(actor, Slide);
        assert_eq!(game.tenths(2), "");
        assert!(game.co().is_empty());
        assert_eq!(game.co().speed(actor), 1.0);
    }
}

#[derive(Serialize, Deserialize)]
struct Sleeper(f64);

impl Saved for Sleeper {
    const NAME: &'static str = "sleeper";
    const VERSION: u32 = 0;

    fn run(self) -> impl Script<Option<Self>> {
        after(self.0, move |cx| {
            say(cx, self.0);
            None
        })
    }
}

/// A sleeper that has not changed keeps its timer, however far the clock jumps in either direction.
#[test]
fn sleepers_wake_on_time_after_long_jumps_back_and_forwards() {
    for (scale, jump) in [(0.1, 30), (1.0, 3), (1.0, 60), (90.0, 2), (90.0, 150), (20_000.0, 90)] {
        let config = Config::new().fixed_step(1e4);
        let mut game = Game::with_config(config, |co| co.register_script::<Sleeper>());
        game.co().set_time_scale(scale);
        for n in 1..600 {
            game.co().start_script(Start::global(), Sleeper(scale * f64::from(n) * 0.033));
        }
        game.tenths(1);
        let (early, first) = (game.remember(), game.tenths(jump));
        let (late, second) = (game.remember(), game.tenths(20));
        assert!(!first.is_empty() && !second.is_empty());
        game.rewind(&early);
        game.rewind(&late);
        assert_eq!(game.tenths(20), second, "forwards, at a scale of {scale}");
        game.rewind(&early);
        assert_eq!(
            game.tenths(jump + 20),
            format!("{first} {second}"),
            "back, at a scale of {scale}"
        );
    }
}

fn in_each_step(name: &'static str) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        for _ in 0..99 {
            yield wait::fixed_update();
            sx.run(move |cx| say(cx, name));
        }
    }
}

script!(Extra, "extra", |_| yield_from!(in_each_step("extra")));

/// Starts an `Extra` after some frames. It waits for fixed steps too, from then on or from its own start.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Lead {
    delay: u32,
    waits_first: bool,
}

impl Saved for Lead {
    const NAME: &'static str = "lead";
    const VERSION: u32 = 0;

    fn run(self) -> impl Script<Option<Self>> {
        let summon = #[coroutine]
        move |sx: Sx| {
            yield wait::frames(self.delay);
            sx.start(Start::global(), Extra);
        };
        #[coroutine]
        move |_: Sx| {
            if self.waits_first {
                yield_from!(all(in_each_step("lead"), summon));
            } else {
                yield_from!(summon);
                yield_from!(in_each_step("lead"));
            }
            None
        }
    }
}

/// Skips a `Lead` past its start of an `Extra`, and checks that a restore does not change their order.
fn expect_same_order_after_a_skip(lead: Lead, dt: f64, skipped: u32) {
    let case = format!("{lead:?} and {skipped} skipped frames of {dt} s");
    let release: Release = |co| co.register_script::<Lead>().register_script::<Extra>();
    let mut game = Game::new(release);
    let lead = game.co().start_script(Start::global(), lead);
    // A skip plays only the phases that the game has run.
    game.frame(0.1);
    game.co().skip_ahead(lead, dt * f64::from(skipped));
    game.frame(dt);
    game.said();
    assert_eq!(game.co().len(), 2, "{case}");

    let (moment, files) = (game.remember(), FORMATS.map(|format| game.save(format)));
    let live = game.tenths(1);
    assert_eq!((live.matches("lead").count(), live.matches("extra").count()), (5, 5), "{case}");
    game.rewind(&moment);
    assert_eq!(game.tenths(1), live, "after a rollback, with {case}");
    for (format, file) in FORMATS.into_iter().zip(files) {
        let mut game = Game::new(release);
        assert_eq!(game.load(format, &file), Ok(Vec::new()));
        assert_eq!(game.tenths(1), live, "after a load from {format:?}, with {case}");
    }
}

#[test]
fn a_skipped_script_and_one_that_it_started_outside_the_skip_keep_their_order() {
    // The shortest frames have no fixed step, so both are still in their first wait for one.
    for dt in [0.001, 0.02, 0.1] {
        for (delay, skipped) in [(1, 1), (2, 2), (1, 3), (2, 3)] {
            for waits_first in [false, true] {
                expect_same_order_after_a_skip(Lead { delay, waits_first }, dt, skipped);
            }
        }
    }
}
