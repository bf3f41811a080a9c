//! Dropping the frames of stopped fibers and of arms that have lost, children first.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Fault, Host, Pass, Runtime, Target, log_quietly};
use crate::behaviour::ScopeId;
use crate::fiber::{Fiber, Flags, Queued, State, Woken, marks};
use crate::group::{Tuned, Tuning, Watched};
use crate::queue::Queue;
use crate::raw::{FrameKey, FrameState};
use crate::scope::{Kind, Progress};

/// The part of a fiber that stays when only the top of its stack is dropped.
#[derive(Clone, Copy)]
pub(super) struct UnwindLimit {
    /// The highest frame that stays.
    pub frame: FrameKey,
    /// The innermost scope of children that stays.
    pub children: Option<ScopeId>,
}

impl<'a> Pass<'a> {
    /// Unwinds the fibers that have been stopped. Any fiber that is running must be among the callers.
    #[inline(always)]
    pub(super) fn clean_up(&self) {
        if self.cleanup_check()() {
            self.run_cleanups();
        }
    }

    /// A function that says whether `clean_up` has work to do. A loop can keep it, to ask cheaply.
    #[inline(always)]
    pub(super) fn cleanup_check(&self) -> impl Fn() -> bool {
        let (drops, queue) = (&self.inbox().drops, self.queues.head(Queue::CLEANUPS));
        #[inline(always)]
        || drops.has_items() || !queue.is_empty_ring()
    }

    #[inline(never)]
    pub(super) fn run_cleanups(&self) {
        loop {
            self.take_drops();
            let Some((fiber, _)) = self.runtime.dequeue(Queue::CLEANUPS) else { return };
            // Cleanups that start and stop each other would otherwise never let the pass end.
            if fiber.is(Flags::FROM_CLEANUP) {
                self.enqueue(fiber, Queued::Cleanup, Queue::NEXT_CLEANUPS);
            } else if self.has_caller_below(fiber) {
                self.enqueue(fiber, Queued::Cleanup, Queue::AFTER_CALLER);
            } else {
                self.drop_and_free(fiber);
            }
        }
    }

    /// Whether a stopped fiber, or one below it, is waiting for a call that it has made to return.
    #[inline]
    fn has_caller_below(&self, stopped: &Fiber) -> bool {
        let callers = self.scratch.callers.borrow();
        callers.iter().filter_map(|&caller| self.fibers.get(caller)).any(|caller| {
            let mut lineage = self.lineage(caller).take_while(|fiber| fiber.is(Flags::STOPPED));
            lineage.any(|fiber| std::ptr::eq(fiber, stopped))
        })
    }

    /// Stops a target. If `may_run` and the running code is no cleanup, it cleans up at once.
    pub fn stop_now(&self, target: Target, may_run: bool) {
        self.stop_target(target);
        if may_run && !self.is_in_cleanup() {
            self.as_caller(|| self.clean_up());
        }
    }

    /// Ends a started coroutine that has returned.
    #[inline(always)]
    pub(super) fn end(&self, fiber: &'a Fiber) {
        self.cancel(fiber);
        self.drop_and_free(fiber);
    }

    /// Unwinds a stopped fiber that is not running, and frees it.
    #[inline(always)]
    pub(super) fn drop_and_free(&self, fiber: &'a Fiber) {
        // Most frames have no scopes and nothing to drop, so no code has to run for them.
        if !self.has_scopes(fiber) {
            while fiber.stack.try_pop(&self.pool) {}
        }
        if fiber.stack.top().is_some() {
            self.drop_frames(fiber, None);
        }
        self.free_fiber(fiber);
    }

    /// Drops a fiber's frames down to `limit`, or all of them, with the scopes that they opened and
    /// those scopes' members. The members must have been cancelled.
    ///
    /// The children from `start_child` go first, the latest first. Then the frames go from the top
    /// down, each after its arms in the order listed. It walks the tree without recursion.
    #[inline(never)]
    pub(super) fn drop_frames(&self, root: &'a Fiber, limit: Option<UnwindLimit>) {
        let (was_cleaning, was_running) = (self.is_cleaning.replace(true), self.running());
        let mut fiber = root;
        loop {
            let is_root = std::ptr::eq(fiber, root);
            let limit = limit.filter(|_| is_root);
            let top =
                fiber.stack.top().filter(|top| limit.is_none_or(|limit| top.key != limit.frame));
            if fiber.is(Flags::HAS_SCOPE_ROW)
                && let Some(scope) =
                    self.scope_to_unwind(fiber, top.as_ref().map(|top| top.key), limit)
            {
                fiber = self.next_to_unwind(scope).unwrap_or(fiber);
            } else if top.is_some() {
                self.drop_top(fiber);
            } else if let Some(parent) = self.runtime.parent_of(fiber).filter(|_| !is_root) {
                self.free_fiber(fiber);
                fiber = parent;
            } else {
                break;
            }
        }
        self.is_cleaning.set(was_cleaning);
        self.running.set(was_running);
    }

    /// A scope that must go before the frame `top` does.
    #[inline(always)]
    fn scope_to_unwind(
        &self,
        fiber: &Fiber,
        top: Option<FrameKey>,
        limit: Option<UnwindLimit>,
    ) -> Option<ScopeId> {
        let children = self.scopes.children_of(fiber.id());
        let is_on_top = |scope: &ScopeId| Some(self.scopes[*scope].origin().frame) == top;
        children
            .filter(|_| children != limit.and_then(|limit| limit.children))
            .or_else(|| self.scopes.arms_of(fiber.id()).filter(is_on_top))
    }

    /// The member of a scope that is dropped next. If there is none, this closes the scope.
    #[inline(always)]
    fn next_to_unwind(&self, id: ScopeId) -> Option<&'a Fiber> {
        let scope = &self.scopes[id];
        let member = match scope.origin().kind {
            Kind::Children => self.scopes.members_back(id).next(),
            _ => scope.first_member(),
        };
        let Some(member) = member else {
            self.scopes.close(id, scope);
            return None;
        };
        // A destructor that resumes a race by hand makes arms that nothing has cancelled yet.
        let member = &self.runtime.fibers[member];
        if !member.is(Flags::STOPPED) {
            self.cancel_members(id);
        }
        Some(member)
    }

    /// Drops what the top frame holds, or frees the frame if it holds nothing to drop. These are separate steps,
    /// because a destructor may push frames and open scopes.
    #[inline(always)]
    fn drop_top(&self, fiber: &'a Fiber) {
        if fiber.stack.try_pop(&self.pool) {
            return;
        }
        let is_busy = fiber.stack.top().is_some_and(|top| top.state == FrameState::Busy);
        assert!(!is_busy, "segue bug: a frame was unwound while it was running");
        self.running.set(fiber);
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| fiber.stack.clear_top())) {
            self.fail(fiber, payload);
        }
    }

    /// Frees a fiber that has no frames and no scopes.
    #[inline(always)]
    pub(super) fn free_fiber(&self, fiber: &Fiber) {
        self.unpark(fiber);
        if fiber.is(Flags::ARM | Flags::CHILD) {
            self.leave_scope(fiber);
        }
        if fiber.is(Flags::SAVED) {
            self.forget_saved(fiber);
        }
        if fiber.is(Flags::LABELLED) {
            self.labels.detach(fiber.id());
        }
        if fiber.is(Flags::TUNED) {
            self.tunings.set(Tuned::Fiber(fiber.key()), Tuning::NORMAL);
        }
        if fiber.is(Flags::ASKED) {
            self.timeline_of(fiber).graces.borrow_mut().remove(fiber.id());
        }
        self.wake_watchers(Watched::Fiber(fiber.id()));
        self.fibers.remove(fiber);
    }

    /// A parent that waits for this arm alone goes on without a result, as when `on` loses its entity.
    #[inline(always)]
    fn leave_scope(&self, member: &Fiber) {
        let Some((id, _)) = self.scopes.parent_of(member.id()) else { return };
        self.scopes.leave(member.id());
        self.wake_if_rebound(id);
    }

    /// Has a parent that waits for the one arm of this scope go on with the woken fibers.
    #[inline(always)]
    pub(super) fn wake_if_rebound(&self, id: ScopeId) {
        let (scope, origin) = (&self.scopes[id], self.scopes[id].origin());
        if origin.kind == Kind::Rebound
            && let parent = &self.fibers[origin.fiber]
            && let (Progress::Running(_), State::Joining) = (scope.progress.get(), parent.state())
        {
            scope.progress.set(Progress::Settled(0));
            self.make_runnable(parent, Woken::Plain, origin.began);
        }
    }

    /// Closes the scopes of a frame that has returned, once their members have cleaned up. Says
    /// whether the fiber may go on at once.
    #[inline(never)]
    pub(super) fn close_scopes(&self, fiber: &'a Fiber, frame: FrameKey) -> bool {
        let on_frame = || {
            let is_on_frame = move |scope: &ScopeId| self.scopes[*scope].origin().frame == frame;
            let children = self.scopes.outwards(self.scopes.children_of(fiber.id()));
            let arms = self.scopes.outwards(self.scopes.arms_of(fiber.id()));
            children.take_while(is_on_frame).chain(arms.take_while(is_on_frame))
        };
        if fiber.is(Flags::PAUSED) {
            // The members stop now. The scopes are closed when the fiber comes here again.
            let members = on_frame().flat_map(|scope| self.scopes.members_back(scope));
            members.for_each(|member| self.stop(&self.fibers[member]));
            return self.unless_paused(fiber).is_some();
        }
        on_frame().for_each(|scope| self.cancel_members(scope));
        while let Some(scope) = on_frame().next() {
            self.drop_members_and_close(scope);
        }
        fiber.stack.unmark_top(marks::ARMS | marks::CHILDREN);
        !fiber.is(Flags::STOPPED)
    }

    /// Drops the members that a scope still has, and closes it.
    #[inline(always)]
    pub(super) fn drop_members_and_close(&self, scope: ScopeId) {
        while let Some(member) = self.next_to_unwind(scope) {
            self.drop_and_free(member);
        }
    }

    /// Drops the frames that lie above one that has returned. They are children that it resumed by
    /// hand and did not await.
    #[cold]
    pub(super) fn drop_abandoned(&self, fiber: &'a Fiber, frame: FrameKey) {
        let children =
            fiber.is(Flags::HAS_SCOPE_ROW).then(|| self.scopes.children_of(fiber.id())).flatten();
        self.drop_frames(fiber, Some(UnwindLimit { frame, children }));
    }
}

impl Runtime {
    /// Lets the fibers that cleanups started in the last pass be cleaned up in this one.
    #[inline(always)]
    pub fn admit_delayed_cleanups(&self) {
        for id in self.scratch.from_cleanup.borrow_mut().drain(..) {
            self.fibers.get(id).into_iter().for_each(|fiber| fiber.set(Flags::FROM_CLEANUP, false));
        }
        if !self.queues.is_empty(Queue::NEXT_CLEANUPS) {
            self.requeue(Queue::CLEANUPS, Queue::NEXT_CLEANUPS);
            self.requeue(Queue::NEXT_CLEANUPS, Queue::CLEANUPS);
        }
    }
}

/// Stands in for the ECS layer while the scheduler is dropped.
struct Closing;

impl Host for Closing {
    fn check_owners(&self, _: &Runtime) {}

    fn report(&self, fault: Fault) {
        log_quietly(|| log::error!("a destructor panicked: {}", fault.message));
    }

    fn spawn_job(&self, _: Box<dyn FnOnce() + Send>) -> Result<(), String> {
        Err("the scheduler is being dropped".to_owned())
    }
}

impl Drop for Runtime {
    /// Drops every frame, children first. They see no pass, so their `defer`s are discarded.
    fn drop(&mut self) {
        self.config.rethrow_panics = false;
        self.admit_delayed_cleanups();
        self.stop_all();
        Pass::hidden(|| {
            Pass::new(self, &Closing, self.game(), &Fiber::default(), false).clean_up();
            self.pass_on_stalled_claims();
        });
        // A message or a guard may keep the inbox.
        self.inbox().wake_ups.fit(0);
        self.inbox().drops.fit(0);
    }
}
