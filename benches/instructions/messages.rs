//! A message, and the wake-up of the coroutine that waits for it.

use std::hint::black_box;

use segue::prelude::*;

use crate::stage::{ENTITIES, Stage, Work, count, each, stir};

/// Awaits one message after another, and counts each.
fn receiving<B: Behaviour<u32>>(next: impl Fn() -> B + Send + 'static) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| loop {
        black_box(stir(yield_from!(next())));
        count();
    }
}

/// Rounds in which `send` is called before a frame.
fn sending(mut stage: Stage, send: impl Fn() + 'static) -> Work {
    Work::new(move || {
        send();
        stage.frame();
    })
}

/// All wait for one signal.
pub fn signal() -> Work {
    let bell = Signal::new();
    let stage = Stage::with_each(|_, _| {
        let bell = bell.clone();
        receiving(move || bell.next())
    });
    sending(stage, move || bell.emit(1))
}

/// All subscribe to one signal.
pub fn subscription() -> Work {
    let bell = Signal::new();
    let stage = Stage::with_each(|_, _| {
        let rings = bell.subscribe();
        receiving(move || rings.next())
    });
    sending(stage, move || bell.emit(1))
}

/// Each has a channel of its own.
pub fn channel() -> Work {
    let channels = Vec::from_iter((0..ENTITIES).map(|_| Channel::with_capacity(4)));
    let stage = Stage::with_each(|number, _| {
        let channel = channels[number].clone();
        receiving(move || channel.recv())
    });
    sending(stage, move || channels.iter().for_each(|channel| channel.send(1)))
}

/// Each waits in line for a permit, keeps it for a frame, and gives it back.
pub fn semaphore() -> Work {
    let permits = Semaphore::new(ENTITIES / 10);
    each(|_| {
        let permits = permits.clone();
        #[coroutine]
        move |_: Ctx| loop {
            let _permit = yield_from!(permits.acquire());
            yield wait::next_frame();
            count();
        }
    })
}

/// Each starts a task that waits a frame, and waits for its outcome.
pub fn task() -> Work {
    each(|state| {
        #[coroutine]
        move |cx: Ctx| loop {
            let task = cx.start_task(Start::global(), after(0.0, move |_| stir(state)));
            black_box(yield_from!(task.wait()));
            count();
        }
    })
}
