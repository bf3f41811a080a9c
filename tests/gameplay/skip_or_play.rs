//! Skipping a cutscene at any frame ends in the same world as watching it.

use std::ops::ControlFlow;

use proptest::prelude::*;

use crate::game::*;

const DT: f64 = 1.0 / 32.0;

/// All that has happened to the world, in order.
#[derive(Clone, Debug, Default, PartialEq)]
struct History(Vec<(u32, i64)>);

fn record(cx: Ctx, what: u32, value: f32) {
    // Moving a deadline to another clock may round it.
    let value = (f64::from(value) * 1e3 + 0.123).round() as i64;
    cx.resource(|history: &mut History| history.0.push((what, value)));
}

#[derive(Clone, Debug)]
enum Act {
    Seconds(f64),
    RealSeconds(f64),
    Frames(u32),
    Phase(Phase),
    Tween(f64),
    Every(f64, u32),
    Listen(Phase, u32),
    /// Waits until the history has grown by this much, or a second has passed.
    Condition(usize),
    Then(Box<Act>, Box<Act>),
    All(Box<Act>, Box<Act>),
    Race(Box<Act>, Box<Act>),
    Select(Box<Act>, Box<Act>),
    Timeout(f64, Box<Act>),
    NoDrift(Box<Act>),
    Slowed(Box<Act>),
    /// Starts a coroutine that is at home in this phase, and waits for its message.
    Started(Phase, Box<Act>),
}

fn act() -> impl Strategy<Value = Act> {
    let time = || (1..40_u32).prop_map(|hundredths| f64::from(hundredths) / 100.0);
    let phases = [Phase::EarlyUpdate, Phase::FixedUpdate, Phase::Update, Phase::EndOfFrame];
    let phase = move || proptest::sample::select(phases.to_vec());
    let leaf = prop_oneof![
        time().prop_map(Act::Seconds),
        // Rounding decides a tie between deadlines on two clocks, so these are kept apart from the others.
        time().prop_map(|time| Act::RealSeconds(time + 0.0003)),
        (0..4_u32).prop_map(Act::Frames),
        phase().prop_map(Act::Phase),
        time().prop_map(Act::Tween),
        (time(), 1..4_u32).prop_map(|(period, calls)| Act::Every(period / 4.0, calls)),
        (phase(), 1..5_u32).prop_map(|(phase, calls)| Act::Listen(phase, calls)),
        (0..4_usize).prop_map(Act::Condition),
    ];
    leaf.prop_recursive(5, 24, 2, move |inner| {
        let one = || inner.clone().prop_map(Box::new);
        prop_oneof![
            3 => (one(), one()).prop_map(|(a, b)| Act::Then(a, b)),
            2 => (one(), one()).prop_map(|(a, b)| Act::All(a, b)),
            1 => (one(), one()).prop_map(|(a, b)| Act::Race(a, b)),
            1 => (one(), one()).prop_map(|(a, b)| Act::Select(a, b)),
            1 => (time(), one()).prop_map(|(time, act)| Act::Timeout(time, act)),
            1 => one().prop_map(Act::NoDrift),
            1 => one().prop_map(Act::Slowed),
            1 => (phase(), one()).prop_map(|(home, act)| Act::Started(home, act)),
        ]
    })
}

/// `name` tells this act apart from the others in the history.
fn perform(act: Act, name: u32) -> impl Behaviour {
    let (first, second) = (2 * name, 2 * name + 1);
    let count_down = move |mut calls: u32| {
        move |cx: Ctx| {
            record(cx, name, cx.dt());
            calls -= 1;
            if calls == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    };
    co!(|cx| {
        let _end = cx.defer(move |cx| record(cx, name, cx.lateness() as f32));
        match act {
            Act::Seconds(time) => yield_from!(wait::seconds(time)),
            Act::RealSeconds(time) => yield_from!(wait::real_seconds(time)),
            Act::Frames(count) => yield_from!(wait::frames(count)),
            Act::Phase(phase) => yield_from!(wait::phase(phase)),
            Act::Tween(time) => yield_from!(tween(time, move |cx, t| record(cx, name, t))),
            Act::Every(period, calls) => yield_from!(every(period, count_down(calls))),
            Act::Listen(phase, calls) => yield_from!(every_pass(phase, count_down(calls))),
            Act::Condition(more) => {
                let length = |cx: Ctx| cx.resource(|history: &History| history.0.len());
                let enough = length(cx) + more;
                yield_from!(timeout(1.0, wait::until(move |cx| length(cx) >= enough)));
            }
            Act::Then(a, b) => {
                yield_from!(perform(*a, first));
                yield_from!(perform(*b, second));
            }
            Act::All(a, b) => {
                _ = yield_from!(all(boxed(perform(*a, first)), boxed(perform(*b, second))))
            }
            Act::Race(a, b) => {
                _ = yield_from!(race(boxed(perform(*a, first)), boxed(perform(*b, second))))
            }
            Act::Select(a, b) => select! {
                () = perform(*a, first) => {}
                () = perform(*b, second) => {}
            },
            Act::Timeout(time, act) => _ = yield_from!(timeout(time, boxed(perform(*act, first)))),
            Act::NoDrift(act) => yield_from!(no_drift(boxed(perform(*act, first)))),
            Act::Slowed(act) => {
                let _slow = cx.hold_speed(cx.id(), 0.5);
                yield_from!(perform(*act, first));
            }
            Act::Started(home, act) => {
                let task = cx.start_task(
                    Start::global().tag("scene").home(home),
                    boxed(perform(*act, first)),
                );
                yield_from!(task.wait());
            }
        }
    })
}

/// Who asks for the skip.
#[derive(Clone, Copy, Debug)]
enum Skipper {
    System,
    /// A behaviour, in the next pass of this phase.
    Behaviour(Phase),
}

/// A game that has played so many frames of a cutscene.
fn watch(act: &Act, frames: usize) -> Game {
    // A frame is two fixed steps, so that the steps of the skipped frames line up with the game's.
    let (mut game, _) = game_with(Config::new().fixed_step(DT / 2.0));
    game.resources.insert(History::default());
    game.start(Start::global().tag("scene"), perform(act.clone(), 1));
    game.run(frames, DT);
    game
}

fn skip(game: &mut Game, skipper: Skipper, seconds: f64) {
    match skipper {
        Skipper::System => game.co().skip_ahead("scene", seconds),
        Skipper::Behaviour(phase) => {
            game.go(co!(|cx| {
                yield wait::phase(phase);
                cx.skip_ahead("scene", seconds);
            }));
        }
    }
    game.run(1, DT);
}

/// Plays to the end, and gives the history and the number of frames that this took.
fn finish(mut game: Game) -> (History, usize) {
    let mut frames = 0;
    while !game.co().is_empty() {
        game.run(1, DT);
        frames += 1;
    }
    (game.resources.remove().unwrap(), frames)
}

/// Checks a skip to the end at each frame of a cutscene, and one of a few frames after which it plays on.
fn check(act: &Act, skipper: Skipper) {
    let (watched, length) = finish(watch(act, 0));
    for frame in 0..length {
        let mut game = watch(act, frame);
        skip(&mut game, skipper, 1000.0);
        assert_eq!(finish(game), (watched.clone(), 0), "skipped after frame {frame}");

        let mut game = watch(act, frame);
        skip(&mut game, skipper, 3.0 * DT);
        let frames_left = length.saturating_sub(frame + 4);
        assert_eq!(finish(game), (watched.clone(), frames_left), "cut after frame {frame}");
    }
}

#[test]
fn a_cutscene_of_tweens_waits_a_repeat_and_an_all_can_be_skipped_at_any_frame() {
    let then = |a, b| Act::Then(Box::new(a), Box::new(b));
    let together = Act::All(Box::new(Act::Tween(0.7)), Box::new(Act::Every(0.11, 5)));
    check(
        &then(then(Act::Tween(0.3), Act::Seconds(0.25)), then(together, Act::Tween(0.2))),
        Skipper::System,
    );
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(96) })]

    #[test]
    fn any_cutscene_can_be_skipped_at_any_frame(
        act in act(),
        skipper in proptest::sample::select(vec![
            Skipper::System,
            Skipper::Behaviour(Phase::FixedUpdate),
            Skipper::Behaviour(Phase::Update),
            Skipper::Behaviour(Phase::EndOfFrame),
        ]),
    ) {
        check(&act, skipper);
    }
}
