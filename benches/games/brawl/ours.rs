//! The brawl on segue.

use segue::prelude::*;

use super::*;
use crate::common::{DT, Engine};
use crate::harness::Play;

fn seconds(frames: u32) -> f64 {
    f64::from(frames) * DT
}

fn flash() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        for _ in 0..BLINKS {
            yield wait::seconds(seconds(BETWEEN_BLINKS));
            cx.with(blink);
        }
    }
}

fn poison() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        for _ in 0..STINGS {
            // Its deadline falls early in its frame, so a sting comes before the fighter's own step.
            yield wait::seconds(seconds(BETWEEN_STINGS) - DT / 2.0);
            cx.with(sting);
        }
    }
}

fn attacks() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| loop {
        yield wait::seconds(seconds(cx.with(cooldown)));
        yield_from!(tween(seconds(SWING), |cx, t| cx.with(|pose: &mut Pose| swing(pose, t))));
        count(Event::Finished);
    }
}

fn fighter() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| loop {
        select! {
            () = wait::until(|cx| cx.with(|hp: &Hp| hp.0 <= 0)) => count(Event::Interrupted),
            () = attacks() => {}
        }
        yield wait::seconds(seconds(DOWN));
        cx.with(|hp: &mut Hp| hp.0 = FULL_HP);
    }
}

struct Brawl {
    engine: Engine,
    ring: Ring,
}

pub fn set_up(size: usize) -> Box<dyn Play> {
    let (stage, ring) = populate(size);
    let engine = Engine::new(stage, |co| {
        for &entity in &ring.fighters {
            co.start(Start::on(entity).tag("ai"), fighter());
        }
    });
    Box::new(Brawl { engine, ring })
}

impl Play for Brawl {
    fn frame(&mut self, _: usize) {
        let Engine { stage, resources, .. } = &mut self.engine;
        let mut co = resources.get_mut::<Coroutines>().expect("it was inserted");
        self.ring.hit(&mut stage.world, |_, _, victim, poisons| {
            co.start(Start::on(victim).replacing("flash"), flash());
            if poisons {
                co.start(Start::on(victim).unless_running("poison"), poison());
            }
        });
        drop(co);
        self.engine.frame();
    }

    fn world(&self) -> &World {
        &self.engine.stage.world
    }
}
