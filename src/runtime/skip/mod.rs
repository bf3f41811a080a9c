//! Skipping ahead: running whole frames for one target alone.
//!
//! The target's fibers move to a second timeline, whose clocks begin as a copy of the game's. That
//! one plays the rest of the current frame, and then new frames up to the same point in the last of
//! them. The fibers then move back with what is left of their waits. To them, it is as if that many
//! frames had gone by.

mod deferred;
mod frames;
mod transfer;

use std::cell::{Cell, RefCell};

use deferred::Deferred;
use transfer::Search;

use super::{Pass, Runtime, Target};
use crate::behaviour::{FiberKey, PhaseId};
use crate::collections::Storage;
use crate::fiber::{Fiber, Flags, State, marks};
use crate::group::Tuned;
use crate::queue::Position;

#[derive(Clone, Copy)]
struct Skip {
    /// From `Runtime::keep`.
    target: Tuned,
    seconds: f64,
}

#[derive(Default)]
pub(super) struct Skips {
    deferred: RefCell<Deferred>,
    /// The target of the skip that is under way.
    target: Cell<Option<Tuned>>,
    /// The fibers that it names. Some may have been freed.
    roots: RefCell<Vec<FiberKey>>,
    search: RefCell<Search>,
    /// The phases that it plays, in order.
    phases: RefCell<Vec<(Position, PhaseId)>>,
}

impl Skips {
    #[inline(always)]
    pub fn is_under_way(&self) -> bool {
        self.target.get().is_some()
    }

    #[inline(always)]
    pub fn any_deferred(&self) -> bool {
        !self.deferred.borrow().is_empty()
    }

    /// Lets the pass that is beginning run the skips that have been deferred so far.
    #[inline(always)]
    pub fn admit_deferred(&self) {
        if self.any_deferred() {
            self.deferred.borrow_mut().admit();
        }
    }

    #[cfg(feature = "save")]
    pub fn deferred(&self) -> Vec<(Tuned, f64)> {
        self.deferred.borrow().waiting().iter().map(|skip| (skip.target, skip.seconds)).collect()
    }

    /// Gives back what is not in use.
    pub fn shrink(&mut self) {
        self.deferred.fit(0);
        self.roots.fit(0);
        self.search.take();
        self.phases.fit(0);
    }

    pub fn bytes(&self) -> usize {
        self.deferred.bytes()
            + self.roots.bytes()
            + self.search.borrow().bytes()
            + self.phases.bytes()
    }
}

impl Runtime {
    /// Has a target skipped ahead after the first stage of the next pass. `seconds` is finite and
    /// not negative.
    pub fn skip_later(&self, target: Target, seconds: f64) {
        if let Some(target) = self.keep(target) {
            self.skips.deferred.borrow_mut().push(Skip { target, seconds });
        }
    }

    /// Forgets the skips that wait for the next pass, but those for the id of a coroutine that is no script.
    #[cfg(feature = "save")]
    pub fn forget_deferred_skips(&self) {
        let all = std::mem::take(&mut *self.skips.deferred.borrow_mut());
        for &skip in all.waiting() {
            match skip.target {
                Tuned::Fiber(key) if self.script_in(key.id).is_none() => {
                    self.skips.deferred.borrow_mut().push(skip);
                }
                target => self.let_go(target),
            }
        }
    }

    /// Has a coroutine that has not run yet take part in the skip, if the target names it.
    #[cold]
    pub(super) fn join_skip(&self, fiber: &Fiber) {
        let mut is_named = false;
        self.for_each_naming(
            fiber,
            |_| true,
            |named| is_named |= self.skips.target.get() == Some(named),
        );
        if is_named {
            fiber.set(Flags::SKIPPING, true);
            let mut roots = self.skips.roots.borrow_mut();
            if roots.len() == roots.capacity() {
                roots.retain(|&root| self.fibers.find(root).is_some());
                let kept = roots.len();
                roots.reserve(kept);
            }
            roots.push(fiber.key());
        }
    }
}

impl Pass<'_> {
    /// Skips a target ahead at once if `may_run` and nothing else stands in the way, and else later.
    pub fn skip_ahead(&self, target: Target, seconds: f64, may_run: bool) {
        self.take_drops();
        let Some(target) = self.keep(target) else { return };
        let frame = self.running().stack.current();
        let is_in_condition =
            frame.is_some_and(|frame| frame.marks & (marks::WAIT | marks::CONDITION) != 0);
        let skip = Skip { target, seconds };
        if self.timeline.is_skip {
            if self.skips.deferred.borrow_mut().merge(skip) {
                self.let_go(target);
            }
        } else if !may_run || is_in_condition || self.is_in_cleanup() || self.covers_running(target)
        {
            self.skips.deferred.borrow_mut().push(skip);
        } else {
            self.as_caller(|| self.skip(skip));
        }
    }

    /// Whether a target covers a fiber that is in the middle of a step, or that a drive is about to resume.
    fn covers_running(&self, target: Tuned) -> bool {
        let (callers, is_found) = (self.scratch.callers.borrow(), Cell::new(false));
        let is_running = |fiber: &Fiber| {
            std::ptr::eq(fiber, self.running())
                || callers.contains(&fiber.id())
                || matches!(fiber.state(), State::Running | State::Ready)
        };
        self.for_each_named(target, |named| {
            self.walk_tree(named, |fiber| {
                is_found.update(|is_found| is_found || is_running(fiber));
                !is_found.get()
            });
        });
        is_found.get()
    }

    #[inline(always)]
    pub(super) fn run_deferred_skips(&self) {
        let next = || self.skips.deferred.borrow_mut().pop_due();
        while let Some(skip) = next() {
            self.skip(skip);
            self.clean_up();
        }
    }

    #[inline(never)]
    fn skip(&self, Skip { target, seconds }: Skip) {
        if seconds > 0.0 {
            self.for_each_named(target, |named| self.skips.roots.borrow_mut().push(named.key()));
        }
        if !self.skips.roots.borrow().is_empty() {
            self.skips.target.set(Some(target));
            self.move_to_skip();
            self.play(seconds);
            self.move_back();
            self.skips.target.set(None);
            self.skips.roots.borrow_mut().clear();
        }
        self.let_go(target);
    }

    /// Runs `body` with a pass of the skip's timeline, which is not published yet.
    fn with_skip_pass(&self, is_fixed: bool, body: impl FnOnce(&Pass<'_>)) {
        let nobody = Fiber::default();
        let pass = Pass::new(self.runtime, self.host, self.skipped(), &nobody, is_fixed);
        pass.panic.set(self.panic.take());
        body(&pass);
        self.panic.set(pass.panic.take());
    }
}
