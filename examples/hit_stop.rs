//! Hit-stop: one entity freezes for a moment while the rest of the game goes on.

#![feature(coroutines)]

mod stage;

use segue::prelude::*;
use stage::{Position, Stage};

fn hit_stop(seconds: f32) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        let me = cx.entity();
        cx.set_speed(me, 0.0);
        let _thaw = cx.defer(move |cx| cx.set_speed(me, 1.0));
        yield wait::real_seconds(seconds); // Real time ignores speed.
    }
}

fn run() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| loop {
        yield wait::next_frame();
        cx.with(|at: &mut Position| at.0 += 10.0 * cx.dt());
    }
}

/// How far two runners get in a second, when the first is hit on the way.
fn distances() -> [f32; 2] {
    let mut stage = Stage::new();
    let runners = [0.0, 1.0].map(|lane| stage.world.push((Position(0.0, lane),)));
    for runner in runners {
        stage.start(runner, run());
    }
    stage.play(0.5);
    // As a collision system would:
    stage.resource::<Coroutines>().start(Start::on(runners[0]).replacing("hit"), hit_stop(0.2));
    stage.play(0.5);
    runners.map(|runner| stage.get::<Position>(runner).0)
}

fn main() {
    let [hit, spared] = distances();
    println!("The runner who was hit ran {hit:.1} m, the other {spared:.1} m.");
}

#[test]
fn only_the_runner_who_was_hit_loses_time() {
    assert_eq!(distances().map(|metres| (metres * 10.0).round()), [80.0, 100.0]);
}
