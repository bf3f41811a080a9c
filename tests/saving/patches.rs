//! An old save in a game whose names, tags, phases or types have changed. `edits` has the changes to code.

use crate::game::*;

script!(Old, "guard" v 1, |sx| {
    let hp = sx.with(|hp: &Hp| hp.0);
    sx.run(|cx| say(cx, "begin"));
    yield wait::seconds(1.0);
    sx.run(|cx| say(cx, hp));
});

script!(Bystander, "bystander", |sx| {
    yield wait::seconds(0.8);
    sx.run(|cx| say(cx, "bystander"));
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Guards;

fn first_release(co: &mut Coroutines) -> &mut Coroutines {
    co.register_script::<Old>().register_tag("guards", Guards).register_phase(CAMERA)
}

/// Saves a guard and a bystander in frame 5, loads them in a later release, and plays on.
#[track_caller]
fn patched(release: Release, problems: &[(&str, Cause)], expected: &str) {
    let mut old = Game::new(|co| first_release(co).register_script::<Bystander>());
    let actor = old.actor(7);
    old.co().start_script(Start::on(actor).tag(Guards).home(CAMERA), Old);
    old.co().set_speed(Guards, 2.0);
    old.co().set_speed(actor, 0.5);
    old.co().start_script(Start::global(), Bystander);
    old.tenths(5);
    for format in FORMATS {
        let mut new = Game::new(release);
        new.co().register_script::<Bystander>();
        let found = new.load(format, &old.save(format)).unwrap();
        assert_eq!(causes(&found), problems);
        assert!(found.iter().all(|it| it.to_string().contains(&format!("`{}`", it.name))));
        // What the new release saves has no problems left.
        let file = new.save(format);
        assert_eq!(new.tenths(30), expected);
        assert_eq!(new.load(format, &file), Ok(Vec::new()));
        assert_eq!(new.tenths(30), expected);
    }
}

/// A release in which `S` has taken the guard's place.
fn with<S: Saved>(co: &mut Coroutines) -> &mut Coroutines {
    co.register_script::<S>().register_tag("guards", Guards).register_phase(CAMERA)
}

#[test]
fn an_unchanged_game_goes_on() {
    patched(first_release, &[], "bystander@9 7@11");
}

#[test]
fn a_replay_that_differs_goes_on_without_repeating_an_effect() {
    script!(Inserted, "guard" v 1, |sx| {
        let _cleanup = sx.defer(|cx| say(cx, "over"));
        let _ = (sx.with(|hp: &Hp| hp.0), sx.dt());
        sx.run(|cx| say(cx, "begin"));
        yield wait::seconds(1.0);
    });
    script!(Removed, "guard" v 2, |sx| {
        let _cleanup = sx.defer(|cx| say(cx, "over"));
        sx.run(|cx| say(cx, "begin"));
        yield wait::seconds(1.0);
    });
    script!(Retyped, "guard" v 1, |sx| {
        let _cleanup = sx.defer(|cx| say(cx, "over"));
        assert_eq!(sx.with(|hp: &Hp| hp.0.to_string()), "7");
        sx.run(|cx| say(cx, "begin"));
        yield wait::seconds(1.0);
    });
    for release in [with::<Inserted>, with::<Removed>, with::<Retyped>] {
        patched(release, &[("guard", Cause::Diverged)], "bystander@9 over@11");
    }

    script!(Shortened, "guard" v 1, |sx| sx.with(|hp: &Hp| hp.0));
    patched(with::<Shortened>, &[("guard", Cause::Diverged)], "bystander@9");
}

/// A guard with other fields or another `run`.
macro_rules! guard {
    ($type:ident($($field:ty)?), $name:literal, $former:expr, $run:expr) => {
        #[derive(Serialize, Deserialize)]
        struct $type($($field)?);

        impl Saved for $type {
            const NAME: &'static str = $name;
            const VERSION: u32 = 1;
            const FORMER_NAMES: &'static [&'static str] = &$former;

            fn run(self) -> impl Script<Option<Self>> {
                $run
            }
        }
    };
}

fn like_the_old<T: Saved>() -> impl Script<Option<T>> {
    #[coroutine]
    |sx: Sx| {
        let hp = sx.with(|hp: &Hp| hp.0);
        sx.run(|cx| say(cx, "begin"));
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, hp));
        None
    }
}

#[test]
fn a_renamed_script_goes_on_if_it_lists_its_former_name() {
    guard!(Renamed(), "sentry", ["guard"], like_the_old());
    patched(with::<Renamed>, &[], "bystander@9 7@11");
    guard!(Unknown(), "sentry", [], like_the_old());
    patched(with::<Unknown>, &[("guard", Cause::UnknownScript)], "bystander@9");
}

#[test]
fn a_script_is_dropped_if_its_checkpoint_no_longer_decodes_or_runs() {
    guard!(Grown(String), "guard", [], like_the_old());
    patched(with::<Grown>, &[("guard", Cause::BadCheckpoint)], "bystander@9");

    guard!(Broken(), "guard", [], false.then(like_the_old).expect("broken"));
    let mut old = Game::new(first_release);
    let actor = old.actor(7);
    old.co().start_script(actor, Old);
    old.tenths(2);
    let mut new = Game::new(with::<Broken>);
    let problems = new.load(Format::Json, &old.save(Format::Json)).unwrap();
    assert_eq!((causes(&problems), new.co().len()), (vec![("guard", Cause::BadCheckpoint)], 0));
    new.expect_failures(&["broken"]);
}

#[test]
fn a_lost_tag_is_reported_once_and_a_lost_home_drops_the_script() {
    // Without the tag's speed, the guard's last 0.6 s take twice as long.
    let untagged: Release = |co| co.register_script::<Old>().register_phase(CAMERA);
    patched(untagged, &[("guards", Cause::UnknownTag)], "bystander@9 7@17");
    let homeless: Release = |co| co.register_script::<Old>().register_tag("guards", Guards);
    patched(homeless, &[("guard", Cause::UnknownPhase)], "bystander@9");
}

#[test]
fn a_missing_owner_and_the_limit_are_reported() {
    let mut game = Game::new(|co| co.register_script::<Bystander>());
    let actor = game.actor(1);
    let owned = game.co().start_script(actor, Bystander);
    (0..2).for_each(|_| _ = game.co().start_script(Start::global(), Bystander));
    game.tenths(1);
    let mut small =
        Game::with_config(Config::new().limit(1), |co| co.register_script::<Bystander>());
    let problems = small.restore(&game.snapshot(), Unsaved::Stop);
    assert_eq!(
        causes(&problems),
        [("bystander", Cause::MissingOwner), ("bystander", Cause::Limit)]
    );
    assert_eq!((problems[0].id, problems[0].owner), (Some(owned), Some(actor)));
    assert_eq!(small.tenths(20), "bystander@9");
}

/// Saves a script that has yet to receive a `Hit(1)`, and loads it where `S` has taken its place.
fn with_a_waiting_message<S: Saved>() -> (Game, Vec<Problem>) {
    script!(Before, "target" receives "hit", |_| yield wait::seconds(0.2));
    let mut old = Game::new(|co| co.register_script::<Before>());
    let id = old.co().start_script(Start::global(), Before);
    old.co().send(id, Hit(1));
    old.tenths(1);
    let mut new = Game::new(|co| co.register_script::<S>());
    let problems = new.load(Format::Own, &old.save(Format::Own)).unwrap();
    (new, problems)
}

#[test]
fn a_waiting_message_is_delivered_or_reported() {
    #[derive(Serialize, Deserialize)]
    struct NewHit<T>(T);
    impl<T: segue::save::Value> Message for NewHit<T> {
        const NAME: &'static str = "hit";
    }
    fn listen<T: segue::save::Value + std::fmt::Debug>() -> impl Script {
        #[coroutine]
        |sx: Sx| {
            let NewHit::<T>(hit) = yield_from!(recv());
            sx.run(|cx| say(cx, format_args!("{hit:?}")));
        }
    }
    script!(Widened, "target" receives "hit", |_| {
        yield wait::seconds(0.2);
        yield_from!(listen::<f64>());
    });
    let (mut game, problems) = with_a_waiting_message::<Widened>();
    assert_eq!(
        (game.tenths(3).as_str(), problems, game.co().take_problems()),
        ("1.0@3", vec![], vec![])
    );

    script!(Renamed, "target" receives "blow", |_| yield wait::seconds(0.2));
    let (_, problems) = with_a_waiting_message::<Renamed>();
    assert_eq!(causes(&problems), [("target", Cause::LostMessage)]);
    assert!(problems[0].to_string().contains("no longer receives `hit`"));

    // Nothing names the type of the message until the script asks for it.
    script!(Retyped, "target" receives "hit", |_| {
        yield wait::seconds(0.2);
        yield_from!(listen::<String>());
    });
    let (mut game, problems) = with_a_waiting_message::<Retyped>();
    let file = game.save(Format::Own);
    game.co().send(Target::all(), NewHit("ow".to_owned()));
    assert_eq!((game.tenths(3).as_str(), problems), ("\"ow\"@3", vec![]));
    assert_eq!(causes(&game.co().take_problems()), [("target", Cause::LostMessage)]);

    // Once something has, the load itself reports it.
    let problems = game.load(Format::Own, &file).unwrap();
    assert!(problems[0].to_string().contains("a `hit` no longer decodes"), "{problems:?}");
    assert_eq!((game.tenths(3).as_str(), game.co().take_problems()), ("", vec![]));
}

#[test]
fn a_message_with_a_serde_tag_is_delivered() {
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Order {
        Follow { leader: Entity },
    }
    impl Message for Order {
        const NAME: &'static str = "order";
    }
    script!(Soldier, "soldier" receives "order", |sx| {
        let Order::Follow { leader } = yield_from!(recv());
        sx.run(|cx| cx.with_entity(leader, |hp: &Hp| say(cx, hp.0)));
    });
    let mut game = Game::new(|co| co.register_script::<Soldier>());
    let (leader, id) = (game.actor(4), game.co().start_script(Start::global(), Soldier));
    game.co().send(id, Order::Follow { leader });
    let file = game.save(Format::Own);
    assert_eq!(game.tenths(1), "4@1");
    assert_eq!((game.load(Format::Own, &file), game.tenths(1)), (Ok(Vec::new()), "4@1".into()));
}

/// A script with these fields, which says `$shown` after a second.
macro_rules! hero {
    ($type:ident $(v $version:literal)? { $($fields:tt)* }, |$this:ident| $shown:expr $(, $upgrade:item)?) => {
        #[derive(Serialize, Deserialize)]
        struct $type { $($fields)* }

        impl Saved for $type {
            const NAME: &'static str = "hero";
            $(const VERSION: u32 = $version;)?

            fn run(self) -> impl Script<Option<Self>> {
                let $this = self;
                after(1.0, move |cx| {
                    say(cx, format_args!("{:?}", $shown));
                    None
                })
            }

            $($upgrade)?
        }
    };
}

#[track_caller]
fn says<Old: Saved, New: Saved>(old: Old, expected: &str) {
    let (mut game, _, problems) = replaced::<Old, New>(old);
    assert_eq!((game.tenths(9).as_str(), problems), (expected, vec![]));
}

#[test]
fn the_fields_of_a_checkpoint_go_by_name() {
    hero!(Before { gold: u32, xp: u32 }, |it| it.gold);
    hero!(Swapped { xp: u32, gold: u32 }, |it| it.gold);
    hero!(Signed { gold: i32 }, |it| it.gold);
    hero!(Grown v 2 { gold: u32, #[serde(default)] gems: u8, xp: u32 }, |it| (it.gold, it.gems));
    hero!(Named { gold: String }, |it| it.gold);
    let before = || Before { gold: 10, xp: 9000 };
    says::<_, Swapped>(before(), "10@11");
    says::<_, Signed>(before(), "10@11");
    says::<_, Grown>(before(), "(10, 0)@11");
    assert_eq!(replaced::<_, Named>(before()).2, [Cause::BadCheckpoint]);

    hero!(Sparse { #[serde(default, skip_serializing_if = "Vec::is_empty")] bag: Vec<u8>, gold: u32 }, |it| it.gold);
    says::<_, Sparse>(Sparse { bag: Vec::new(), gold: 3 }, "3@11");
}

#[test]
fn an_old_checkpoint_can_be_read_as_a_tuple_or_as_its_one_field() {
    use segue::save::OldCheckpoint;
    hero!(Before { gold: u32 }, |it| it.gold);
    hero!(FromTuple v 2 { coins: u32 }, |it| it.coins, fn upgrade(old: OldCheckpoint<'_>) -> Option<Self> {
        old.read().map(|(coins,)| Self { coins })
    });
    hero!(FromField v 2 { coins: u32 }, |it| it.coins, fn upgrade(old: OldCheckpoint<'_>) -> Option<Self> {
        old.read().map(|coins| Self { coins })
    });
    #[derive(Serialize, Deserialize)]
    struct Newtype(u32);
    impl Saved for Newtype {
        const NAME: &'static str = "hero";

        fn run(self) -> impl Script<Option<Self>> {
            after(1.0, |_| None)
        }
    }
    says::<_, FromTuple>(Before { gold: 10 }, "10@11");
    says::<_, FromField>(Before { gold: 10 }, "10@11");
    says::<_, FromTuple>(Newtype(10), "10@11");
}

#[test]
fn a_set_that_comes_back_in_another_order_is_reported() {
    use std::collections::{BTreeSet, HashSet};
    hero!(Hashed { rooms: HashSet<u32> }, |it| it.rooms.len());
    hero!(Richer { rooms: HashSet<u32>, gold: Option<u32> }, |it| it.rooms.len());
    assert_eq!(replaced::<_, Richer>(Hashed { rooms: (0..30).collect() }).2, [Cause::Reordered]);
    hero!(Sorted { rooms: BTreeSet<u32> }, |it| it.rooms.len());
    assert_eq!(replaced::<_, Hashed>(Hashed { rooms: (0..30).collect() }).2, [Cause::Reordered]);
    says::<_, Sorted>(Sorted { rooms: (0..30).collect() }, "30@11");

    script!(Reader, "hero", |sx| for room in sx.run(|_| HashSet::<u32>::from_iter(0..30)) {
        yield wait::frames(room);
    });
    assert_eq!(replaced::<_, Reader>(Reader).2, [Cause::Reordered]);
}

/// Saves `old` in frame 5, after a hit in frame 2, and loads it where `New` has taken its place.
fn replaced<Old: Saved, New: Saved>(old: Old) -> (Game, CoroutineId, Vec<Cause>) {
    let mut game = Game::new(|co| co.register_script::<Old>());
    let id = game.co().start_script(Start::global().tag("guards"), old);
    game.tenths(1);
    game.co().send(id, Hit(3));
    game.tenths(4);
    let mut new = Game::new(|co| co.register_script::<New>());
    let problems = new.load(Format::Bincode, &game.save(Format::Bincode)).unwrap();
    (new, id, problems.iter().map(|problem| problem.cause).collect())
}

#[test]
fn an_upgraded_script_keeps_its_id_its_tags_its_journal_and_its_wait() {
    #[derive(Serialize, Deserialize)]
    struct Door<const VERSION: u32, T>(T);
    impl<const VERSION: u32, T: segue::save::Value + From<u8> + Copy + Into<f64>> Saved
        for Door<VERSION, T>
    {
        const NAME: &'static str = if VERSION == 1 { "door" } else { "gate" };
        const FORMER_NAMES: &'static [&'static str] = &["door"];
        const VERSION: u32 = VERSION;
        const RECEIVES: &'static [&'static str] = &[Hit::NAME];

        fn run(self) -> impl Script<Option<Self>> {
            #[coroutine]
            move |sx: Sx| {
                let (Hit(hit), delay) = (yield_from!(recv()), self.0.into());
                yield wait::seconds(delay);
                sx.run(|cx| say(cx, format_args!("open{hit}")));
                Some(self)
            }
        }

        fn upgrade(old: segue::save::OldCheckpoint<'_>) -> Option<Self> {
            assert_eq!(old.version(), 1);
            old.read().map(|delay: u8| Self((delay * 2).into()))
        }
    }
    let (mut game, id, problems) = replaced::<_, Door<2, f64>>(Door::<1, u8>(1));
    assert_eq!(problems, []);
    let row = game.co().inspect().iter().next().cloned().unwrap();
    assert_eq!((row.id, row.name, row.tags), (id, "gate", vec!["guards".into()]));
    game.tenths(3);
    let file = game.save(Format::Json);
    assert_eq!(game.load(Format::Json, &file), Ok(Vec::new()));
    assert_eq!(game.tenths(60), "open3@12");
}

#[test]
fn another_kind_of_wait_is_noticed_and_a_shorter_tween_stays_within_1() {
    script!(Still, "guard", |_| yield wait::forever());
    script!(Polite, "guard", |_| yield wait::asked_to_stop());
    assert_eq!(replaced::<_, Polite>(Still).2, [Cause::Diverged]);

    script!(Slow, "guard", |_| yield_from!(tween(0.8, |_, _| ())));
    script!(Quick, "guard", |_| yield_from!(tween(0.4, say)));
    assert_eq!(replaced::<_, Quick>(Slow).0.tenths(9), "1@6 1@7 1@8 1@9");
}

#[test]
fn a_destructor_in_a_wait_that_differs_has_no_effect_until_the_script_drops_it() {
    struct Farewell(Sx);

    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.run(|cx| say(cx, "farewell"));
        }
    }

    script!(Conditional, "guard" v 1, |sx| {
        sx.with(|hp: &Hp| hp.0);
        sx.run(|cx| say(cx, "begin"));
        let farewell = Farewell(sx);
        yield wait::until(move |cx| {
            let _kept = &farewell;
            cx.frame() >= 7
        });
    });
    patched(with::<Conditional>, &[("guard", Cause::Diverged)], "farewell@7 bystander@9");
}
