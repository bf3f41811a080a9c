//! Catching panics, and turning them into reports.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Pass;
use crate::behaviour::CoroutineId;

type Payload = Box<dyn Any + Send>;

pub(crate) struct Fault {
    pub id: Option<CoroutineId>,
    pub name: &'static str,
    pub owner: u32,
    pub message: String,
}

pub(crate) fn message_of(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied();
    let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("it panicked with a value that is not text").to_owned()
}

/// Runs code whose panic must go no further and has nowhere to be reported.
pub(crate) fn contain(body: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(body))
        && let Err(again) = catch_unwind(AssertUnwindSafe(|| drop(payload)))
    {
        std::mem::forget(again);
    }
}

/// Calls the logger, which is a user's code that runs as no coroutine, and so sees no pass.
pub(crate) fn log_quietly(log: impl FnOnce()) {
    Pass::hidden(|| contain(log));
}

/// Runs code that has no coroutine to fail, and logs its panic.
pub(crate) fn log_panic(what: &str, body: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(body)) {
        log_quietly(|| log::error!("{what} panicked: {}", message_of(&*payload)));
        contain(|| drop(payload));
    }
}

/// Runs the scheduler's own code, which catches every panic of a user's. If it could be left
/// halfway, a frame might be resumed or dropped after its end, so any other panic aborts.
#[inline(always)]
pub(super) fn without_unwinding<R>(body: impl FnOnce() -> R) -> R {
    struct Abort;

    impl Drop for Abort {
        #[cold]
        fn drop(&mut self) {
            eprintln!("segue cannot go on after a panic in its own code; please report this");
            std::process::abort();
        }
    }

    let abort = Abort;
    let result = body();
    std::mem::forget(abort);
    result
}

impl Pass<'_> {
    /// Runs the running fiber's code. If that panics, the fiber fails.
    #[inline(always)]
    pub(super) fn catching<R>(&self, if_failed: R, body: impl FnOnce() -> R) -> R {
        match catch_unwind(AssertUnwindSafe(body)) {
            Ok(result) => result,
            Err(payload) => {
                self.fail(payload);
                if_failed
            }
        }
    }

    #[inline(always)]
    pub(super) fn guarded(&self, body: impl FnOnce()) {
        self.catching((), body);
    }

    /// Reports a failure of the running fiber, and stops it with the parents that await it.
    #[cold]
    pub(super) fn fail(&self, payload: Payload) {
        let (owner, fiber) = (self.owner(), self.fiber());
        let mut scheduler = self.scheduler();
        let mut fault = Fault { id: None, name: "cleanup", owner, message: message_of(&*payload) };
        if scheduler.slots.get(fiber).is_some() {
            let id = scheduler.id_of(fiber);
            (fault.id, fault.name) = (Some(id), scheduler.name_of(id.slot));
            scheduler.stop(id.slot);
        }
        let rethrow = scheduler.config.rethrow_panics;
        drop(scheduler);
        contain(|| self.host.report(fault));

        let first = self.panic.take();
        if rethrow && first.is_none() {
            self.panic.set(Some(payload));
        } else {
            self.panic.set(first);
            Pass::hidden(|| contain(|| drop(payload)));
        }
    }
}
