//! A galaxy of 100,000 entities, each moved every frame by a coroutine of its own.

use super::*;
use fastrand::Rng;
use macroquad::math::{Vec2, vec2};
use std::f32::consts::TAU;

pub const STARS: usize = 100_000;

/// An ellipse round the centre. Wider ones are turned further, which makes the spiral arms.
#[derive(Clone, Copy)]
pub struct Orbit {
    major: Vec2,
    minor: Vec2,
    phase: Vec2,
    speed: f32,
}

/// Runs in a job, behind the loading screen.
pub fn chart_orbits(progress: &Progress) -> Vec<Orbit> {
    let mut rng = Rng::with_seed(1);
    let mut orbits = Vec::with_capacity(STARS);
    for i in 1..=STARS {
        let radius = 720.0 * (i as f32 / STARS as f32).powf(0.85);
        let tilt = Vec2::from_angle(radius / 90.0 + 0.3 * (rng.f32() - rng.f32()));
        let squash = vec2(1.1, 0.72);
        orbits.push(Orbit {
            major: tilt * radius * squash,
            minor: tilt.perp() * radius * 0.7 * squash,
            phase: Vec2::from_angle(TAU * rng.f32()),
            speed: 40.0 / (radius + 60.0),
        });
        progress.set(i as f32 / STARS as f32);
    }
    orbits
}

pub fn swarm_switch(orbits: Vec<Orbit>) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| loop {
        yield press_of(Button::Swarm);
        let stars: Vec<_> = orbits
            .iter()
            .map(|&orbit| {
                let star = cx.spawn((Star { at: CENTRE },));
                cx.start(star, revolve(orbit));
                star
            })
            .collect();

        yield press_of(Button::Swarm);
        for star in stars {
            cx.despawn(star);
        }
    }
}

fn revolve(mut orbit: Orbit) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| loop {
        let turn = orbit.phase.perp() * orbit.speed * cx.dt();
        orbit.phase = (orbit.phase + turn).normalize();
        let at = CENTRE + orbit.major * orbit.phase.x + orbit.minor * orbit.phase.y;
        cx.with(|star: &mut Star| star.at = at);
        yield wait::next_frame();
    }
}
