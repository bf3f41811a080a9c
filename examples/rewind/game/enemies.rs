//! The scripts of the level, its turrets and their bullets.
//!
//! Each outer loop is written as checkpoints, and each inner one as a child, so journals stay short.

use super::{Body, Bullet, CENTRE, Status, Turret};
use legion::IntoQuery;
use macroquad::math::{Vec2, vec2};
use segue::save::prelude::*;
use serde::{Deserialize, Serialize};
use std::f32::consts::TAU;

/// The tag of every bullet's script.
pub const BULLETS: &str = "bullets";

/// Stops a turret for this many seconds.
#[derive(Serialize, Deserialize)]
pub struct Stun(pub f32);

impl Message for Stun {
    const NAME: &'static str = "stun";
}

/// Sends in the turrets of this wave, and begins the next when they have all been rammed.
#[derive(Serialize, Deserialize)]
pub struct Wave(pub u32);

impl Saved for Wave {
    const NAME: &'static str = "wave";
    const VERSION: u32 = 1;

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        move |sx: Sx| {
            let Wave(number) = self;
            sx.resource(|status: &mut Status| status.wave = number);
            let turrets = number + 2;
            for i in 0..turrets {
                let bearing = TAU * i as f32 / turrets as f32;
                let at = CENTRE + Vec2::from_angle(bearing) * 700.0;
                let body = Body { at, radius: 22.0, angle: bearing };
                let turret = sx.spawn((body, Turret { stunned: false }));
                sx.start(turret, Patrol { bearing });
                yield wait::seconds(0.3);
            }
            yield wait::until(|cx| cx.world(|world| <&Turret>::query().iter(world).count() == 0));
            yield wait::seconds(1.5);
            Some(Wave(number + 1))
        }
    }
}

/// Takes a turret round the arena, and has it fire at each stop unless it is stunned.
#[derive(Serialize, Deserialize)]
pub struct Patrol {
    bearing: f32,
}

impl Saved for Patrol {
    const NAME: &'static str = "patrol";
    const VERSION: u32 = 1;
    const RECEIVES: &'static [&'static str] = &[Stun::NAME];

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        move |_: Sx| {
            select! {
                Stun(seconds) = recv::<Stun>() => yield_from!(stunned(seconds)),
                () = attack_from(self.bearing) => {}
            }
            Some(Patrol { bearing: (self.bearing + 0.6) % TAU })
        }
    }
}

fn stunned(seconds: f32) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        sx.with(|turret: &mut Turret| turret.stunned = true);
        let _recover = sx.defer(|cx| {
            // This also runs when the turret has been rammed, and is gone.
            cx.try_with(|turret: &mut Turret| turret.stunned = false);
        });
        yield wait::seconds(seconds);
    }
}

fn attack_from(bearing: f32) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        let from = sx.with(|body: &Body| *body).at;
        let to = CENTRE + Vec2::from_angle(bearing) * vec2(340.0, 200.0);
        yield_from!(tween(1.2, move |cx, t| {
            cx.with(|body: &mut Body| body.at = from.lerp(to, t * t * (3.0 - 2.0 * t)));
        }));
        yield_from!(no_drift(spiral()));
    }
}

/// Fires every 70 ms. That is not a whole number of frames, so it needs `no_drift` to keep time.
fn spiral() -> impl Script {
    #[coroutine]
    |sx: Sx| {
        for _ in 0..28 {
            yield wait::seconds(0.07);
            let muzzle = sx.with(|body: &mut Body| {
                body.angle = (body.angle + 0.42) % TAU;
                *body
            });
            let bullet = sx.spawn((Body { radius: 4.0, ..muzzle }, Bullet));
            sx.start(Start::on(bullet).tag(BULLETS), Fly);
        }
    }
}

/// Carries a bullet out of the arena in a straight line.
#[derive(Serialize, Deserialize)]
pub struct Fly;

impl Saved for Fly {
    const NAME: &'static str = "fly";
    const VERSION: u32 = 1;

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        |sx: Sx| {
            let Body { at, angle, .. } = sx.with(|body: &Body| *body);
            yield_from!(tween(8.0, move |cx, t| {
                cx.with(|body: &mut Body| body.at = at + Vec2::from_angle(angle) * 1100.0 * t);
            }));
            sx.despawn(sx.entity());
            None
        }
    }
}
