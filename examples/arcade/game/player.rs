//! The player's ship.

use super::*;
use legion::Entity;
use macroquad::math::{Vec2, vec2};

const SPEED: f32 = 380.0;
const LIVES: u32 = 5;

pub fn spawn(cx: Ctx) -> Entity {
    let body = Body::new(Kind::Player, vec2(CENTRE.x, 620.0), Vec2::NEG_Y);
    let player = cx.spawn((body, Health::new(LIVES)));
    cx.start(player, steer());
    cx.start(player, shoot());
    player
}

fn steer() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| loop {
        yield wait::next_frame();
        let step = cx.resource(|input: &Input| input.steer.clamp_length_max(1.0)) * SPEED * cx.dt();
        cx.with(|body: &mut Body| {
            body.at = (body.at + step).clamp(Vec2::splat(24.0), ARENA - 24.0)
        });
    }
}

fn shoot() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| loop {
        // Predicates are still asked while game time stands still.
        yield wait::until(|cx| cx.dt() > 0.0 && cx.resource(|input: &Input| input.fire));
        let nose = cx.with(|body: &Body| body.at + body.facing * 40.0);
        combat::fire(cx, Kind::Shot, nose, vec2(0.0, -760.0), 0.0);
        yield wait::seconds(0.1);
    }
}

/// A simple player for screenshots and tests: it keeps under the boss and fires.
pub fn autopilot(world: &World) -> Input {
    let x = |kind| find(world, kind).map_or(CENTRE.x, |(body, _)| body.at.x);
    Input {
        steer: vec2((x(Kind::Boss) - x(Kind::Player)) / 120.0, 0.0),
        fire: true,
        ..Input::default()
    }
}
