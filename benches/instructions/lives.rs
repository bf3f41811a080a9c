//! Starting, ending, stopping and holding.

use std::hint::black_box;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use segue::prelude::*;

use crate::stage::{ENTITIES, Stage, Work, count, stir};

/// It is resumed twice, and counts once.
fn brief(state: u32) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| {
        let state = black_box(stir(state));
        yield wait::next_frame();
        black_box(stir(state));
        count();
    }
}

/// The same life as `global`, through `Box::pin` and a list.
pub fn boxed() -> Work {
    let mut list = Vec::<Pin<Box<dyn Coroutine<Yield = f64, Return = ()>>>>::new();
    Work::new(move || {
        for state in 0..ENTITIES as u32 {
            let brief = #[coroutine]
            move || {
                let state = black_box(stir(state));
                yield 0.0;
                black_box(stir(state));
                count();
            };
            _ = black_box(list.push_mut(Box::pin(brief))).as_mut().resume(());
        }
        list.retain_mut(|it| matches!(it.as_mut().resume(()), CoroutineState::Yielded(_)));
    })
}

/// A queued start, two resumes and the end.
pub fn global() -> Work {
    lives(|_| Start::global())
}

/// The same on an entity, with `replacing`.
pub fn tagged() -> Work {
    lives(|entity| Start::on(entity).replacing("flash"))
}

fn lives(start: impl Fn(legion::Entity) -> Start + 'static) -> Work {
    let mut stage = Stage::new();
    Work::new(move || {
        let mut co = stage.coroutines();
        for (state, &entity) in (0..).zip(&stage.entities) {
            co.start(start(entity), brief(state));
        }
        drop(co);
        stage.frame();
        stage.frame();
    })
}

/// A start on an entity, a sleep, a stop by id and the cleanup.
pub fn stopped() -> Work {
    let (mut stage, mut ids) = (Stage::new(), Vec::new());
    Work::new(move || {
        let mut co = stage.coroutines();
        for id in ids.drain(..) {
            co.stop(id);
            count();
        }
        ids.extend(stage.entities.iter().map(|&entity| co.start(entity, wait::seconds(9.0))));
        drop(co);
        stage.frame();
    })
}

/// A speed is held on an entity whose coroutine sleeps, and the hold is dropped.
pub fn held() -> Work {
    let mut stage = Stage::with_each(|_, _| wait::seconds(60.0));
    Work::new(move || {
        let mut co = stage.coroutines();
        for &entity in &stage.entities {
            drop(co.hold_speed(entity, 0.5));
            count();
        }
        drop(co);
        stage.frame();
    })
}
