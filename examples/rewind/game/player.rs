//! The player. A system steers and collides, and two scripts make the stunning pulse.

use super::enemies::{BULLETS, Stun};
use super::{ARENA, Body, Bullet, DT, Input, Player, Pulse, Status, Turret};
use legion::{Entity, IntoQuery, component, system, systems::CommandBuffer, world::SubWorld};
use macroquad::math::Vec2;
use segue::save::prelude::*;
use serde::{Deserialize, Serialize};

const SPEED: f32 = 260.0;
const REACH: f32 = 170.0;

#[system]
#[write_component(Body)]
#[read_component(Turret)]
pub fn fly_ship(
    world: &mut SubWorld,
    commands: &mut CommandBuffer,
    #[resource] input: &Input,
    #[resource] status: &mut Status,
) {
    let mut players = <&mut Body>::query().filter(component::<Player>());
    let Some(ship) = players.iter_mut(world).next() else { return };
    if let Some(heading) = input.steer.try_normalize() {
        ship.at = (ship.at + heading * SPEED * DT).clamp(Vec2::ZERO, ARENA);
        ship.angle = heading.to_angle();
    }
    let ship = *ship;

    let mut bullets = <&Body>::query().filter(component::<Bullet>());
    status.hit |= bullets.iter(world).any(|bullet| bullet.touches(&ship));
    for (entity, body, turret) in <(Entity, &Body, &Turret)>::query().iter(world) {
        if body.touches(&ship) && turret.stunned {
            commands.remove(*entity);
            status.score += 100;
        } else if body.touches(&ship) {
            status.hit = true;
        }
    }
}

/// Lets off a pulse when the player asks for one, and then recharges.
#[derive(Serialize, Deserialize)]
pub struct Weapon;

impl Saved for Weapon {
    const NAME: &'static str = "weapon";
    const VERSION: u32 = 1;

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        |sx: Sx| {
            sx.with(|player: &mut Player| player.charged = true);
            yield wait::until(|cx| cx.resource(|input: &Input| input.pulse));
            sx.with(|player: &mut Player| player.charged = false);
            let pulse = sx.spawn((sx.with(|body: &Body| *body), Pulse { strength: 1.0 }));
            sx.start(pulse, Spread);
            yield wait::seconds(2.5);
            Some(self)
        }
    }
}

/// Stuns the turrets within reach, and slows every bullet while the ring spreads.
#[derive(Serialize, Deserialize)]
pub struct Spread;

impl Saved for Spread {
    const NAME: &'static str = "spread";
    const VERSION: u32 = 1;

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        |sx: Sx| {
            let _slow = sx.hold_speed(BULLETS, 0.25);
            let area = Body { radius: REACH, ..sx.with(|body: &Body| *body) };
            let victims: Vec<Entity> = sx.world(|world| {
                let mut turrets = <(Entity, &Body)>::query().filter(component::<Turret>());
                turrets.iter(world).filter(|(_, body)| body.touches(&area)).map(|t| *t.0).collect()
            });
            for turret in victims {
                sx.send(turret, Stun(2.0));
            }
            yield_from!(tween(0.8, |cx, t| {
                cx.with(|body: &mut Body, pulse: &mut Pulse| {
                    body.radius = REACH * (1.0 - (1.0 - t).powi(4));
                    pulse.strength = 1.0 - t * t;
                });
            }));
            sx.despawn(sx.entity());
            None
        }
    }
}

/// Gives the input of a fixed game, for the screenshot and the tests.
pub fn autopilot(frame: u32) -> Input {
    let steer = if matches!(frame, 0..50 | 60..90) { Vec2::X } else { Vec2::ZERO };
    Input { steer, pulse: frame == 70 }
}
