use legion::Schedule;

use crate::game::*;

const PHYSICS: Phase = Phase::CustomFixed("physics");
const RENDER: Phase = Phase::Custom("render");

fn saying(log: &Log, what: impl ToString + 'static) -> Schedule {
    let log = log.clone();
    Schedule::builder().add_thread_local_fn(move |_, _| log.say(what.to_string())).build()
}

fn names(game_loop: &GameLoop) -> String {
    game_loop.phases().map(|phase| phase.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_phase_runs_its_systems_and_then_its_coroutines() {
    let (mut game, log) = game();
    for phase in GameLoop::new().phases() {
        game.game_loop.add_schedule(phase, saying(&log, phase));
        let log = log.clone();
        game.co().listen(phase, move |_| log.say("*"));
    }
    game.run(1, 0.01);
    assert_eq!(log.take(), "EarlyUpdate * Update * LateUpdate * EndOfFrame *");
    game.run(1, 0.03);
    let step = "EarlyFixedUpdate * FixedUpdate * LateFixedUpdate *";
    assert_eq!(
        log.take(),
        format!("EarlyUpdate * {step} {step} Update * LateUpdate * EndOfFrame *")
    );
}

#[test]
fn coroutines_wait_for_custom_phases_and_are_at_home_in_them() {
    let (mut game, log) = game();
    game.game_loop
        .add_phase_after(Phase::FixedUpdate, PHYSICS)
        .add_phase_before(Phase::EndOfFrame, RENDER);
    game.game_loop.add_schedule(RENDER, saying(&log, "draw"));
    game.go(log.after("end", wait::end_of_frame()));
    game.go(log.after("drawn", wait::phase(RENDER)));
    game.start(Start::global().home(PHYSICS), log.ticking("step"));
    game.start(Start::global().home(RENDER), log.after("timer", wait::seconds(0.04)));
    game.run(1, 0.04);
    assert_eq!(log.take(), "step@1 step@2 draw timer@1 drawn@1 end@1");
}

#[test]
fn two_plugins_add_to_one_loop() {
    let (mut game, log) = game();
    for (name, own) in [("a", Phase::Custom("a")), ("b", Phase::Custom("b"))] {
        game.game_loop
            .add_phase_after(Phase::Update, own)
            .add_phase_after(Phase::LateUpdate, RENDER)
            .add_schedule(own, saying(&log, name))
            .add_schedule(RENDER, saying(&log, format!("draw-{name}")));
    }
    game.tenths(1);
    assert_eq!(log.take(), "a b draw-a draw-b");
}

#[test]
fn phases_go_to_either_side_of_the_edge_of_the_fixed_steps() {
    let mut game = GameLoop::new();
    game.add_phase_after(Phase::LateFixedUpdate, Phase::Custom("out1"))
        .add_phase_after(Phase::LateFixedUpdate, Phase::CustomFixed("in1"))
        .add_phase_before(Phase::Update, Phase::CustomFixed("in2"))
        .add_phase_before(Phase::EarlyFixedUpdate, Phase::CustomFixed("in0"))
        .add_phase_before(Phase::EarlyFixedUpdate, Phase::Custom("out0"))
        .add_phase_before(Phase::EarlyUpdate, Phase::Custom("first"));
    assert_eq!(
        names(&game),
        "first EarlyUpdate out0 in0 EarlyFixedUpdate FixedUpdate LateFixedUpdate in1 in2 out1 Update LateUpdate EndOfFrame"
    );
}

#[test]
fn phases_after_one_anchor_keep_the_order_of_adding() {
    let [a, b, c] = ["a", "b", "c"].map(Phase::Custom);
    let mut game = GameLoop::new();
    game.add_phase_after(Phase::Update, a).add_phase_before(a, b).add_phase_after(Phase::Update, c);
    assert!(names(&game).contains(" Update b a c LateUpdate"));
}

#[test]
fn a_misplaced_phase_is_refused_with_its_cure() {
    let mut game = GameLoop::new();
    let before = names(&game);
    expect_panic("use `Phase::CustomFixed`", || {
        _ = game.add_phase_after(Phase::FixedUpdate, RENDER)
    });
    expect_panic("use `Phase::Custom`", || _ = game.add_phase_after(Phase::Update, PHYSICS));
    expect_panic("`render` is not in this loop", || _ = game.add_phase_after(RENDER, PHYSICS));
    expect_panic("already in this loop", || {
        _ = game.add_phase_after(Phase::LateUpdate, Phase::Update)
    });
    assert_eq!(names(&game), before);
}

#[test]
fn the_phase_past_the_limit_is_refused() {
    let (mut game, _) = game();
    for n in 7..255 {
        game.pass(Phase::Custom(name(n)));
    }
    expect_panic("there can be 255", || game.pass(RENDER));
    game.tenths(1);

    fn name(n: usize) -> &'static str {
        str::from_utf8(&const { &[b'x'; 255] }[..n]).unwrap()
    }
}

#[test]
fn a_missing_scheduler_says_how_to_add_it() {
    let (mut game, _) = game();
    game.resources.remove::<Coroutines>();
    let cure = "resources.insert(Coroutines::new())";
    expect_panic(cure, || game.tenths(1));
    expect_panic(cure, || game.pass(Phase::Update));
    expect_panic(cure, || game.go(wait::forever()));
}

#[test]
fn a_schedule_may_put_back_a_scheduler_that_a_post_took_away() {
    let (mut game, log) = game();
    let mut spare = Coroutines::new();
    spare.start(Start::global(), log.after("spare", now(|_| ())));
    let mut spare = Some(spare);
    let take = Schedule::builder()
        .add_thread_local_fn(|_, resources| {
            let remote = resources.get::<Coroutines>().unwrap().remote();
            remote.post(|_, resources| drop(resources.remove::<Coroutines>())).unwrap();
        })
        .build();
    let put = Schedule::builder()
        .add_thread_local_fn(move |_, resources| resources.insert(spare.take().unwrap()))
        .build();
    game.game_loop.add_schedule(Phase::Update, take).add_schedule(Phase::LateUpdate, put);
    game.run(1, 0.01);
    assert_eq!(log.take(), "spare@0");
}
