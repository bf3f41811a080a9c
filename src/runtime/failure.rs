//! Catching panics, and turning them into reports.

use std::any::Any;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

use super::Pass;
use crate::behaviour::{CoroutineId, OwnerKey};
use crate::fiber::{Fiber, Flags};
use crate::raw::FrameState;

type Payload = Box<dyn Any + Send>;

/// A coroutine's failure, before the ECS layer has turned its owner into an entity.
pub(crate) struct Fault {
    pub id: CoroutineId,
    pub name: &'static str,
    pub owner: Option<OwnerKey>,
    pub message: String,
    pub location: &'static Location<'static>,
}

/// Panics because the caller has misused the library. If that ends a coroutine, the failure names
/// the caller's line.
#[cold]
#[track_caller]
pub(crate) fn refuse(message: impl Display) -> ! {
    refuse_at(Location::caller(), message)
}

/// Like `refuse`, for a call that was made earlier, such as the one that made a behaviour.
#[cold]
#[track_caller]
pub(crate) fn refuse_at(call: &'static Location<'static>, message: impl Display) -> ! {
    let message = message.to_string();
    Pass::try_current(|pass| pass.inspect(|pass| pass.blame(call, &message)).is_some());
    panic!("{message}")
}

/// Refuses a dt, scale, speed or length that is NaN, infinite or negative.
#[track_caller]
pub(crate) fn checked(name: &str, value: f64) -> f64 {
    if !(value.is_finite() && value >= 0.0) {
        refuse(format_args!("{name} must be finite and not negative, but it is {value}"));
    }
    value.abs()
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

impl Pass<'_> {
    /// Notes the call that is to blame if the next failure has this message. A user's code may catch
    /// the panic, so a failure with another message is not that call's.
    #[cold]
    pub(super) fn blame(&self, call: &'static Location<'static>, message: &str) {
        self.blamed.set(Some((call, message.to_owned())));
    }

    /// Reports a failure of a fiber, and stops the coroutine that it is part of.
    #[cold]
    pub(super) fn fail(&self, fiber: &Fiber, payload: Payload) {
        if self.fails_replay() {
            return Pass::hidden(|| contain(|| drop(payload)));
        }
        let coroutine = self.coroutine_of(fiber);
        let (id, name, message) =
            (self.id_of(fiber), self.name_of(coroutine), message_of(&*payload));
        let blamed = self.blamed.take().filter(|(_, blamed)| *blamed == message);
        let frame = fiber.stack.top().filter(|top| top.state != FrameState::Pending);
        let started_at = frame.or_else(|| fiber.stack.current()).map(|frame| frame.location);
        let location = blamed.map(|(call, _)| call).or(started_at).unwrap_or(Location::caller());
        // A script that a restore has only emptied is about to get new frames.
        if !(coroutine.is(Flags::SAVED) && self.is_restoring() && self.is_cleaning.get()) {
            coroutine.set(Flags::FAILED, true);
            self.stop(coroutine);
        }
        contain(|| self.host.report(Fault { id, name, owner: fiber.owner(), message, location }));

        let first = self.panic.take();
        if self.config.rethrow_panics && first.is_none() {
            self.panic.set(Some(payload));
        } else {
            self.panic.set(first);
            Pass::hidden(|| contain(|| drop(payload)));
        }
    }

    /// Runs a `defer`. Its panic is kept from becoming a second one, which would abort.
    pub fn run_defer(&self, cleanup: impl FnOnce()) {
        if self.discards_defers() {
            return;
        }
        self.defers.update(|defers| defers + 1);
        let outcome = catch_unwind(AssertUnwindSafe(cleanup));
        self.defers.update(|defers| defers - 1);
        match outcome {
            Ok(()) => {}
            // It may have interrupted legion, and the world is checked only if the panic leaves the closure.
            Err(payload) if self.host.would_miss_panic() => resume_unwind(payload),
            Err(payload) if std::thread::panicking() || self.is_stopped() => {
                self.fail(self.running(), payload);
            }
            Err(payload) => resume_unwind(payload),
        }
    }
}
