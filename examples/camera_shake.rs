//! A camera shake that puts the camera back, even when a second shake cuts in.

#![feature(coroutines)]

mod stage;

use legion::Entity;
use segue::prelude::*;
use stage::{Position, Stage};

const HOME: Position = Position(100.0, 50.0);

fn shake(strength: f32) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        let rest = cx.with(|camera: &Position| *camera);
        // Runs however the shake ends, and before a replacement takes its first step.
        let _restore = cx.defer(move |cx| {
            cx.try_with(|camera: &mut Position| *camera = rest);
        });
        yield_from!(tween(0.5, move |cx, t| {
            let jolt = || (fastrand::f32() * 2.0 - 1.0) * strength * (1.0 - t);
            cx.with(|camera: &mut Position| *camera = Position(rest.0 + jolt(), rest.1 + jolt()));
        }));
    }
}

fn explode(stage: &mut Stage, camera: Entity, strength: f32) {
    stage.start(Start::on(camera).replacing("shake"), shake(strength));
}

fn main() {
    let mut stage = Stage::new();
    let camera = stage.world.push((HOME,));
    for (strength, seconds) in [(4.0, 0.2), (10.0, 0.2), (2.0, 0.5)] {
        explode(&mut stage, camera, strength);
        stage.play(seconds);
        println!("{seconds} s into a shake of {strength}: {:.2?}", stage.get::<Position>(camera));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mid_shake() -> (Stage, Entity) {
        let mut stage = Stage::new();
        let camera = stage.world.push((HOME,));
        explode(&mut stage, camera, 4.0);
        stage.play(0.2);
        assert_ne!(stage.get::<Position>(camera), HOME);
        (stage, camera)
    }

    #[test]
    fn a_second_shake_ends_where_the_first_began() {
        let (mut stage, camera) = mid_shake();
        explode(&mut stage, camera, 10.0);
        stage.play(0.4);
        assert_ne!(stage.get::<Position>(camera), HOME);
        stage.play(0.1);
        assert_eq!(stage.get::<Position>(camera), HOME);
    }

    #[test]
    fn a_stopped_shake_restores_the_camera() {
        let (mut stage, camera) = mid_shake();
        stage.resource::<Coroutines>().stop("shake");
        stage.play(stage::DT);
        assert_eq!(stage.get::<Position>(camera), HOME);
    }
}
