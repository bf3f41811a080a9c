//! What cannot be saved is refused by name.

use std::panic::{AssertUnwindSafe, catch_unwind};

use segue::save::replay_all;

use crate::game::*;

#[track_caller]
fn expect_panic<R>(part: &str, body: impl FnOnce() -> R) {
    let payload = catch_unwind(AssertUnwindSafe(body)).err().expect("it should have panicked");
    let text = payload.downcast_ref::<String>().expect("it has a message");
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}

fn snapshot_error(game: &mut Game) -> String {
    Snapshot::take(&mut game.world, &game.resources).unwrap_err().to_string()
}

/// A game in which a script has run for a frame.
fn running<S: Saved>(start: Start, script: S) -> Game {
    let mut game = Game::new(|co| co.register_script::<S>());
    game.co().start_script(start, script);
    game.tenths(1);
    game
}

script!(Idle, "idle", |_| yield wait::forever());
script!(Namesake, "idle", |_| yield wait::forever());

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Wolves;

#[test]
fn a_script_must_be_registered_under_a_name_of_its_own() {
    let game = Game::new(|co| co);
    expect_panic("`idle` is not registered", || game.co().start_script(Start::global(), Idle));
    game.co().register_script::<Idle>().register_script::<Idle>();
    expect_panic("are called `idle`", || _ = game.co().register_script::<Namesake>());
    expect_panic("is not registered", || game.co().start_script(Start::global(), Namesake));
    assert_eq!(game.co().len(), 0);
}

#[test]
fn an_unregistered_phase_is_named_and_can_be_registered_afterwards() {
    let mut game = running(Start::global().home(CAMERA), Idle);
    assert!(snapshot_error(&mut game).contains("the phase `camera`"));
    game.co().register_phase(CAMERA);
    assert_eq!(replay_all(&mut game.world, &mut game.resources), Ok(Vec::new()));
}

#[test]
fn a_tag_that_was_paused_before_there_were_any_scripts_is_named_by_the_save() {
    let mut game = Game::new(|co| co);
    game.co().pause(Wolves);
    assert!(snapshot_error(&mut game).contains("the tag Wolves"));
    game.co().register_tag("wolves", Wolves).register_script::<Idle>();
    game.co().start_script(Start::global().tag(Wolves), Idle);
    assert_eq!(replay_all(&mut game.world, &mut game.resources), Ok(Vec::new()));
    let row = game.co().inspect().iter().next().cloned().unwrap();
    assert_eq!((row.tags, row.paused), (vec![Wolves.into()], true));
}

#[test]
fn a_script_cannot_keep_or_await_an_ordinary_coroutine() {
    script!(Keeper, "keeper", |sx| {
        yield wait::ended(sx.run(|cx| cx.start(Start::global(), wait::forever())));
    });
    running(Start::global(), Keeper)
        .expect_failures(&["the id of a coroutine that is not a script"]);

    static OTHER: std::sync::OnceLock<CoroutineId> = std::sync::OnceLock::new();
    script!(Follower, "follower", |_| yield wait::ended(*OTHER.get().unwrap()));
    let mut game = Game::new(|co| co.register_script::<Follower>());
    OTHER.set(game.co().start(Start::global(), wait::forever())).unwrap();
    game.co().start_script(Start::global(), Follower);
    game.tenths(1);
    assert!(snapshot_error(&mut game).contains("`follower`: it waits for a coroutine that is not"));
}

#[test]
fn a_script_fails_on_what_a_replay_could_not_bring_back() {
    script!(Parent, "parent", |sx| {
        sx.run(|cx| _ = cx.start_child(wait::forever()));
        yield wait::forever();
    });
    running(Start::global(), Parent).expect_failures(&["cannot use `start_child`"]);

    script!(Counter, "counter", |_| {
        let mut asked = 0;
        yield segue::wait::until(move |_| {
            asked += 1;
            asked > 2
        });
    });
    running(Start::global(), Counter).expect_failures(&["from `segue::save::wait`"]);

    script!(Deaf, "deaf", |_| yield_from!(recv::<Hit>()));
    running(Start::global(), Deaf).expect_failures(&["add `hit` to this script's `RECEIVES`"]);
}

#[test]
fn checkpoints_without_a_wait_fail_the_script_and_do_not_hang_the_frame() {
    #[derive(Serialize, Deserialize)]
    struct Spin;
    impl Saved for Spin {
        const NAME: &'static str = "spin";
        const VERSION: u32 = 1;

        fn run(self) -> impl Script<Option<Self>> {
            #[coroutine]
            |_: Sx| Some(self)
        }
    }
    running(Start::global(), Spin).expect_failures(&["without a real wait"]);
}

#[test]
fn replay_all_reports_a_script_that_reads_behind_its_journal() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    script!(Cheat, "cheat", |sx| {
        if !HAS_RUN.swap(true, Relaxed) {
            sx.run(|cx| say(cx, "first"));
        }
        yield wait::forever();
    });
    let mut game = running(Start::global(), Cheat);
    let problems = replay_all(&mut game.world, &mut game.resources).unwrap();
    assert_eq!(causes(&problems), [("cheat", Cause::Diverged)]);
}

#[test]
fn a_snapshot_can_be_neither_taken_nor_restored_in_the_middle_of_a_frame() {
    let mut game = running(Start::global(), Idle);
    let (snapshot, remote) = (game.snapshot(), game.co().remote());
    let misuse = move |world: &mut World, resources: &mut Resources| {
        let error = Snapshot::take(world, resources).unwrap_err();
        assert!(error.to_string().contains("take it between frames"));
        let restore = AssertUnwindSafe(|| snapshot.restore(world, resources, Unsaved::Stop));
        assert!(catch_unwind(restore).is_err());
        resources.get_mut::<Stage>().unwrap().counter += 1;
    };
    remote.post(misuse.clone()).unwrap();
    let schedule = legion::Schedule::builder().add_thread_local_fn(misuse).build();
    let mut game_loop = GameLoop::new().with_schedule(Phase::Update, schedule);
    game_loop.frame(&mut game.world, &mut game.resources, 0.1);
    assert_eq!((game.snapshot().frame(), game.stage().counter, game.co().len()), (2, 2, 1));
}

#[test]
fn two_types_of_message_cannot_share_a_name() {
    #[derive(Serialize, Deserialize)]
    struct Heal(i32);
    impl Message for Heal {
        const NAME: &'static str = "hit";
    }
    let game = Game::new(|co| co);
    game.co().send(Target::all(), Hit(1));
    expect_panic("are called `hit`", || game.co().send(Target::all(), Heal(1)));
}
