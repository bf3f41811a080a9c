//! Rolling back with a `History`.

use legion::storage::{GroupSource, PackOptions};
use legion::world::Duplicate;
use legion::{IntoQuery, WorldOptions};
use segue::Behaviour;

use crate::counting::bytes_held;
use crate::game::*;

/// Shows some frames. Before each, it rolls back up to `distance` frames and plays those again. It gives what was said in each.
fn show(game: &mut Game, frames: u64, distance: u64) -> Vec<String> {
    let show = |_| {
        let now = game.record();
        let first = *game.history.frames().unwrap().start();
        assert_eq!(game.roll_back(now.saturating_sub(distance).max(first)), []);
        let mut said = Vec::new();
        while game.record() < now {
            said.push(game.tenths(1));
        }
        said.push(game.tenths(1));
        said.retain(|it| !it.is_empty());
        said.join(" ")
    };
    (0..frames).map(show).collect()
}

/// The numbers, from 1, of the shown frames in which something was said.
fn heard(shown: &[String]) -> Vec<(usize, &str)> {
    (1..).zip(shown.iter().map(String::as_str)).filter(|(_, said)| !said.is_empty()).collect()
}

#[test]
fn a_history_leaks_no_more_than_the_game_does() {
    let [plain, recorded] = [false, true].map(|records| {
        let mut game = Game::new(|co| co);
        let mut play = |frames| {
            for _ in 0..frames {
                game.world.clear();
                game.world.push((Hp(1),));
                game.world.push((Hp(2),));
                game.frame(0.02);
                if records {
                    game.record();
                }
            }
            bytes_held()
        };
        let before = play(600);
        play(3000) - before
    });
    assert!(plain > 0 && recorded <= plain + plain / 10, "{recorded} bytes against {plain}");
}

#[test]
fn music_and_menus_run_at_their_own_pace() {
    let mut game = Game::new(|co| co);
    game.co().start(
        Start::global(),
        segue::tween_frames(9, |cx, t| _ = (t == 1.0).then(|| say(cx, "faded"))),
    );
    game.co().start(Start::global(), segue::after(1.2, |cx| say(cx, "rang")));
    game.co().start(Start::global(), segue::real_time(segue::after(1.4, |cx| say(cx, "closed"))));
    assert_eq!(
        heard(&show(&mut game, 20, 2)),
        [(10, "faded@10"), (13, "rang@13"), (15, "closed@15")]
    );
}

#[test]
fn a_script_can_play_a_sound_once() {
    script!(Bell, "bell", |sx| {
        yield wait::frames(3);
        sx.run(|cx| _ = (!cx.is_resimulating()).then(|| say(cx, "ding")));
    });
    let mut game = Game::new(|co| co.register_script::<Bell>());
    game.co().start_script(Start::global(), Bell);
    assert_eq!(heard(&show(&mut game, 9, 2)), [(4, "ding@4")]);
}

fn spark(frames: u32) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        say(cx, "lit");
        yield wait::frames(frames);
        say(cx, "out");
    }
}

// It lights a spark in frame 3, for as many frames as the stage's counter says, unless that is 0.
script!(Flint, "flint", |sx| {
    yield wait::frames(2);
    let frames = sx.resource(|stage: &Stage| stage.counter);
    if frames > 0 {
        sx.run(|cx| _ = cx.start(Start::global(), spark(frames)));
    }
});

fn with_flint(frames: u32) -> Game {
    let game = Game::new(|co| co.register_script::<Flint>());
    game.stage().counter = frames;
    game.co().start_script(Start::global(), Flint);
    game
}

#[test]
fn a_coroutine_that_is_started_again_runs_once() {
    assert_eq!(heard(&show(&mut with_flint(9), 20, 5)), [(3, "lit@3"), (12, "out@12")]);
    assert_eq!(heard(&show(&mut with_flint(2), 20, 5)), [(3, "lit@3"), (5, "out@5")]);

    let mut game = Game::new(|co| co);
    let before = game.record();
    for _ in 0..5 {
        game.co().start(Start::global(), spark(9));
        game.tenths(2);
        game.record();
        game.roll_back(before);
    }
    game.tenths(3);
    assert_eq!(game.co().len(), 1);
}

#[test]
fn a_coroutine_runs_once_however_its_start_moves_between_timelines() {
    // It lights a spark in the frame that the stage's counter names.
    script!(Fuse, "fuse", |sx| loop {
        sx.run(|cx| {
            let (frame, frames) = cx.resource(|it: &Stage| (it.counter % 10, it.counter / 10));
            if cx.frame() == u64::from(frame) {
                cx.start(Start::global(), spark(frames));
            }
        });
        yield wait::next_frame();
    });
    // Each timeline has the frame that it goes back to, the frame of its start, and its last frame.
    for (length, timelines) in [
        (0, [(0, 4, 6), (2, 4, 8), (2, 4, 8)]),
        (99, [(0, 3, 6), (2, 5, 7), (4, 5, 9)]),
        (99, [(0, 5, 6), (2, 3, 7), (4, 3, 9)]),
        (2, [(0, 4, 8), (4, 4, 9), (2, 4, 11)]),
    ] {
        let (mut game, mut said) = (Game::new(|co| co.register_script::<Fuse>()), String::new());
        game.co().start_script(Start::global(), Fuse);
        game.record();
        for (back, start, last) in timelines {
            game.roll_back(back);
            game.stage().counter = 10 * length + start;
            while game.record() < last {
                said += &game.tenths(1);
            }
        }
        said += &game.tenths(1);
        let sparks = game.co().len() - 1;
        assert_eq!((said.matches("lit").count(), sparks), (1, usize::from(length == 99)), "{said}");
    }
}

#[test]
fn only_the_timeline_that_is_kept_has_its_coroutines() {
    for (wrong, right, expected) in [(9, 0, ""), (0, 2, "lit@6 out@8")] {
        let mut game = with_flint(wrong);
        let before = game.record();
        game.tenths(5);
        game.roll_back(before);
        game.stage().counter = right;
        assert_eq!(game.tenths(20), expected);
    }
}

#[test]
fn after_a_rewind_the_frames_are_new_ones() {
    let mut game = with_flint(9);
    game.co().start(Start::global(), spark(6));
    let before = game.record();
    assert_eq!(game.tenths(5), "lit@1 lit@3");
    assert_eq!(game.history.rewind(before, &mut game.world, &mut game.resources), Ok(Vec::new()));
    assert!(!game.co().is_resimulating());
    assert_eq!(game.tenths(20), "out@2 lit@3 out@12");
}

#[test]
fn an_entity_that_comes_back_without_its_ordinary_coroutine_is_reported_once() {
    let mut game = Game::new(|co| co);
    let [actor, survivor] = [1, 2].map(|hp| game.actor(hp));
    game.co().start(actor, spark(99));
    game.co().start(Start::on(actor).cosmetic(), spark(99));
    game.co().start(survivor, spark(1));
    game.tenths(1);
    let before = game.record();
    game.world.remove(actor);
    game.tenths(2);
    let problems = game.roll_back(before);
    assert_eq!(
        (causes(&problems), problems[0].owner),
        (vec![("spark", Cause::NotAScript)], Some(actor))
    );
    assert_eq!(game.roll_back(before), []);
}

#[test]
fn archetypes_that_share_a_layout_keep_their_order() {
    let mut game = Game::new(|co| co);
    game.history.register::<u8>();
    let (mut prefabs, mut merger) = (World::default(), Duplicate::new());
    merger.register_clone::<Hp>();
    let prefab = prefabs.push((Hp(100),));
    game.world.push((Hp(0),));
    game.world.push((Hp(1), 0_u8));
    game.world.clone_from_single(&prefabs, prefab, &mut merger);
    prefabs.extend((2..40).map(|hp| (Hp(hp),)));
    game.world.move_from(&mut prefabs, &legion::any());

    let order = |game: &Game| {
        Vec::from_iter(<(Entity, &Hp)>::query().iter(&game.world).map(|it| (*it.0, *it.1)))
    };
    let (before, expected) = (game.record(), order(&game));
    for gains_archetype in [false, true] {
        expected.iter().step_by(3).for_each(|(entity, _)| _ = game.world.remove(*entity));
        let (id, _) = (game.world.id(), gains_archetype.then(|| game.world.push((0_u8,))));
        let is_told = causes(&game.roll_back(before)) == [("World", Cause::NewWorld)];
        assert_eq!(
            (order(&game), is_told, game.world.id() != id),
            (expected.clone(), gains_archetype, gains_archetype)
        );
    }
}

#[test]
fn a_world_that_has_been_packed_rolls_back_and_loads() {
    for (kept, loads) in [(0, false), (1, false), (0, true), (1, true)] {
        let mut game = Game::new(|co| co);
        let actors = game.world.extend((0..1000).map(|hp| (Hp(hp),))).to_vec();
        let (file, before) = (game.save(Format::Own), game.record());
        actors[kept..].iter().for_each(|&actor| _ = game.world.remove(actor));
        game.world.pack(PackOptions::force());
        let problems =
            if loads { game.load(Format::Own, &file).unwrap() } else { game.roll_back(before) };
        let sum: u32 = <&Hp>::query().iter(&game.world).map(|hp| hp.0).sum();
        assert_eq!((problems, sum), (Vec::new(), (0..1000).sum()));
    }
}

#[test]
fn what_a_history_cannot_keep_or_find_is_refused_by_name() {
    let mut game = Game::new(|co| co);
    let error = |game: &mut Game| {
        game.history.record(&mut game.world, &game.resources).unwrap_err().to_string()
    };
    game.world = World::new(WorldOptions { groups: vec![<(Hp, u8)>::to_group()] });
    game.world.push((Hp(1), 0_u8));
    assert!(error(&mut game).contains("groups"));
    game.world = World::default();
    game.world.push((0_u8,));
    assert!(error(&mut game).contains("`History::register`"));

    game.world.clear();
    let error = |game: &mut Game, frame| {
        game.history.roll_back(frame, &mut game.world, &mut game.resources).unwrap_err().to_string()
    };
    for _ in 0..400 {
        game.tenths(1);
        game.record();
    }
    assert!(error(&mut game, 100).contains("101..=400"));
    let file = game.save(Format::Own);
    game.load(Format::Own, &file).unwrap();
    assert!(error(&mut game, 400).contains("no frame of this game"));
    assert_eq!((game.record(), game.history.frames()), (400, Some(400..=400)));
}

#[test]
fn beginning_a_session_gives_equal_clocks_and_equal_archetypes() {
    let [first, second] = [100, 101].map(|lobby| {
        let mut game = Game::new(|co| co.register_script::<Flint>());
        let banner = (lobby == 101).then(|| game.world.push((Hp(0), Inactive)));
        (0..lobby).for_each(|_| game.frame(0.017));
        banner.map(|banner| game.world.remove(banner));
        game.stage().counter = 1;
        game.co().start_script(Start::global(), Flint);
        game.co().start(Start::global(), segue::after(0.45, |cx| say(cx, "rang")));
        game.frame(0.1);
        game.world.push((Hp(1),));
        game.history.begin(&mut game.world, &mut game.resources).unwrap();
        game.world.push((Hp(2), Inactive));
        let (said, order) =
            (game.tenths(7), Vec::from_iter(<&Hp>::query().iter(&game.world).copied()));
        (said, order, *game.resources.get::<Time>().unwrap())
    });
    assert_eq!((first.0.as_str(), first.2.frame()), ("lit@2 out@3 rang@5", 7));
    assert_eq!(first, second);
}

script!(Mourned, "mourned", |sx| {
    let hp = sx.with(|hp: &Hp| hp.0);
    let _farewell = sx.defer(move |cx| say(cx, hp));
    let _slow = sx.hold_speed("slowed", 0.9 + f64::from(hp) / 97.0);
    yield wait::forever();
});

/// What comes of `act` in a game of scripts: as it is, after a rollback, and after a load. All must be the same.
fn is_the_same_after_a_restore<T: PartialEq>(count: u32, act: impl Fn(&mut Game) -> T) -> bool {
    let mut game = Game::new(|co| co.register_script::<Mourned>());
    let mut actors = Vec::from_iter((0..count).map(|hp| game.actor(hp)));
    fastrand::Rng::with_seed(1).shuffle(&mut actors);
    actors.iter().for_each(|actor| _ = game.co().start_script(actor, Mourned));
    game.tenths(1);
    actors.iter().step_by(7).for_each(|actor| game.co().stop(*actor));
    game.tenths(1);
    let (before, file, expected) = (game.record(), game.save(Format::Own), act(&mut game));
    game.roll_back(before);
    let mut loaded = Game::new(|co| co.register_script::<Mourned>());
    loaded.load(Format::Own, &file).unwrap();
    act(&mut game) == expected && act(&mut loaded) == expected
}

#[test]
fn thousands_of_owners_that_go_at_once_clean_up_in_the_same_order_after_a_restore() {
    assert!(is_the_same_after_a_restore(6000, |game| {
        game.world.clear();
        Some(game.tenths(1)).filter(|said| said.len() > 5000).unwrap()
    }));
}

#[test]
fn many_holds_come_to_the_very_same_speed_after_a_restore() {
    assert!(is_the_same_after_a_restore(24, |game| {
        let speed = game.co().speed("slowed");
        game.co().stop_all();
        game.tenths(1);
        assert_ne!(speed, 1.0);
        speed.to_bits()
    }));
}
