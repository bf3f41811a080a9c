//! Catching panics, and turning them into reports.

use std::any::Any;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

use super::Scheduler;
use crate::behaviour::{AnchorId, CoroutineId, OwnerKey};
use crate::target::Marks;
use crate::tree::{Flags, Node};

type Payload = Box<dyn Any + Send>;

/// A coroutine's failure, before the ECS layer has turned its owner into an entity.
pub(crate) struct Fault {
    pub id: CoroutineId,
    pub name: &'static str,
    pub owner: Option<OwnerKey>,
    pub message: String,
    pub location: &'static Location<'static>,
    pub calls: Calls,
}

/// A longer chain of calls loses some from its middle.
const MOST_CALLS: usize = 64;

/// The behaviours around a failure, the innermost first, each with the line that awaited or started it.
#[derive(Default)]
pub(crate) struct Calls {
    pub listed: Vec<(&'static str, &'static Location<'static>)>,
    /// How many are missing, after the first half of those listed.
    pub left_out: usize,
}

/// Panics because the caller has misused the library. If that ends a coroutine, the failure names
/// the caller's line.
#[cold]
#[track_caller]
pub(crate) fn refuse(message: impl Display) -> ! {
    refuse_at(Location::caller(), message)
}

/// Gives the value, or else refuses the caller with the error.
#[inline]
#[track_caller]
pub(crate) fn or_refuse<T>(result: Result<T, impl Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => refuse(error),
    }
}

/// Like `refuse`, for a call that was made earlier, such as the one that made a behaviour.
#[cold]
#[track_caller]
pub(crate) fn refuse_at(call: &'static Location<'static>, message: impl Display) -> ! {
    let message = message.to_string();
    Scheduler::try_current(|scheduler| scheduler.blame(call, &message));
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
    Scheduler::hidden(|| contain(log));
}

impl<'t> Scheduler<'t> {
    /// The started coroutine that a node is part of.
    pub(super) fn coroutine_of(self, node: Node<'t>) -> Option<AnchorId> {
        Some(self.targets.coroutine_of(node.anchor()?))
    }

    /// Notes the call that is to blame if the next failure has this message. A user's code may catch
    /// the panic, so a failure with another message is not that call's.
    #[cold]
    pub(super) fn blame(self, call: &'static Location<'static>, message: &str) {
        self.pass.blamed.set(Some((call, message.to_owned())));
    }

    fn calls_around(self, node: Node<'t>) -> Calls {
        let lineage = std::iter::successors(Some(node), |node| node.parent());
        let lineage = lineage.filter(|node| !node.is_script_body());
        let left_out = lineage.clone().count().saturating_sub(MOST_CALLS);
        let kept =
            lineage.clone().take(MOST_CALLS / 2).chain(lineage.skip(MOST_CALLS / 2 + left_out));
        Calls { listed: kept.map(|node| (self.name_of(node), node.location())).collect(), left_out }
    }

    /// Reports a failure of a node, and stops the coroutine that it is part of.
    #[cold]
    pub(super) fn fail(self, node: Node<'t>, payload: Payload) {
        let Some(coroutine) = self.coroutine_of(node).filter(|_| !self.fails_replay()) else {
            return Scheduler::hidden(|| contain(|| drop(payload)));
        };
        let (root, message) = (self.node_of(coroutine), message_of(&*payload));
        let blamed = self.pass.blamed.take().filter(|(_, blamed)| *blamed == message);
        let location = blamed.map_or(node.location(), |(call, _)| call);
        // A script that a restore is only emptying is about to get new frames.
        if !(root.is(Flags::SAVED) && self.is_restoring() && self.pass.is_cleaning.get()) {
            self.targets.anchors[coroutine].set(Marks::FAILED, true);
            self.stop(root);
        }
        let (id, name, owner) = (self.id_of(coroutine), self.name_of(root), node.owner());
        let fault = Fault { id, name, owner, message, location, calls: self.calls_around(node) };
        contain(|| self.with_host(|host| host.report(fault)));
        let first = self.pass.panic.take();
        if self.config.rethrow_panics && first.is_none() {
            self.pass.panic.set(Some(payload));
        } else {
            self.pass.panic.set(first);
            Scheduler::hidden(|| contain(|| drop(payload)));
        }
    }

    /// Fails a node that has just taken a step. Nothing goes on after it.
    #[cold]
    pub(super) fn fail_with(self, node: Node<'t>, message: impl Any + Send) -> Option<Node<'t>> {
        self.fail(node, Box::new(message));
        None
    }

    /// Whether the running code is part of a coroutine that has failed.
    pub fn has_failed(self) -> bool {
        let coroutine = self.coroutine_of(self.running());
        coroutine.is_some_and(|id| self.targets.anchors[id].is(Marks::FAILED))
    }

    /// Runs a `defer`. Its panic is kept from becoming a second one, which would abort.
    pub fn run_defer(self, cleanup: impl FnOnce()) {
        if self.discards_defers() {
            return;
        }
        self.pass.defers.update(|defers| defers + 1);
        let outcome = catch_unwind(AssertUnwindSafe(cleanup));
        self.pass.defers.update(|defers| defers - 1);
        match outcome {
            Ok(()) => {}
            // It may have interrupted the ECS, and the world is checked only if the panic leaves the closure.
            Err(payload) if self.with_host(|host| host.would_miss_panic()) => {
                resume_unwind(payload)
            }
            Err(payload) if std::thread::panicking() || self.is_stopped() => {
                self.fail(self.running(), payload);
            }
            Err(payload) => resume_unwind(payload),
        }
    }
}
