//! A boss that glides to a random spot, fires a spiral, fires a ring, and repeats.

#![feature(coroutines)]

mod stage;

use legion::IntoQuery;
use segue::prelude::*;
use stage::{Position, Stage, move_to};

#[derive(Clone, Copy)]
struct Bullet {
    from: Position,
    degrees: f32,
    fired_at: f64,
}

fn boss(mut rng: fastrand::Rng) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| loop {
        let spot = Position(rng.f32() * 800.0, rng.f32() * 300.0);
        yield_from!(move_to(spot, 1.0, simple_easing::cubic_in_out));

        for shot in 0..16 {
            fire(cx, shot as f32 * 22.5);
            yield wait::seconds(0.1);
        }

        for shot in 0..12 {
            fire(cx, shot as f32 * 30.0);
        }
        yield wait::seconds(0.4);
    }
}

fn fire(cx: Ctx, degrees: f32) {
    let from = cx.with(|at: &Position| *at);
    cx.spawn((Bullet { from, degrees, fired_at: cx.time() },));
}

/// The bullets fired in the first `seconds` of a fight.
fn fight(seconds: f64) -> Vec<Bullet> {
    let mut stage = Stage::new();
    let entity = stage.world.push((Position(400.0, 0.0),));
    stage.start(entity, boss(fastrand::Rng::with_seed(7)));
    stage.play(seconds);
    <&Bullet>::query().iter(&stage.world).copied().collect()
}

fn main() {
    for Bullet { from, degrees, fired_at } in fight(4.2) {
        println!("{fired_at:.1} s  fires at {degrees:5.1}° from {from:.0?}");
    }
}

#[test]
fn each_round_is_a_spiral_then_a_ring_from_a_new_spot() {
    let bullets = fight(6.0);
    assert_eq!(bullets.len(), 2 * 28);
    assert_ne!(bullets[0].from, bullets[28].from);

    for (round, began) in bullets.chunks(28).zip([1000, 4000]) {
        let spiral = (0..16).map(|i| (began + 100 * i, 22.5 * i as f32));
        let ring = (0..12).map(|i| (began + 1600, 30.0 * i as f32));
        for (bullet, (millis, degrees)) in round.iter().zip(spiral.chain(ring)) {
            assert_eq!((bullet.fired_at * 1000.0).round() as i32, millis);
            assert_eq!((bullet.from, bullet.degrees), (round[0].from, degrees));
        }
    }
}
