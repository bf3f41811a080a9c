//! A frame's side of a scope: opening it, adding arms, launching them, and taking their results.

use super::drive::{ABANDONED, LoopGuard, Ready};
use super::{Owner, Pass, Runtime, STRAY};
use crate::behaviour::ScopeId;
use crate::fiber::{Fiber, Flags, Frame, Heritage, State, marks};
use crate::scope::{Kind, Origin, Progress, Scope};

/// What sets the arm of a `Kind::Rebound` scope apart from its parent.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    Owner(Owner),
    RealTime,
    NoDrift,
}

impl<'a> Pass<'a> {
    /// Opens a scope on the running frame.
    #[inline(always)]
    pub fn open_scope(&self, kind: Kind) -> ScopeId {
        let fiber = self.running();
        let mark = if kind == Kind::Children { marks::CHILDREN } else { marks::ARMS };
        let frame = fiber.stack.mark_current(mark, 0).expect(ABANDONED);
        self.ensure_scope_row(fiber);
        let around = self.scope_around(fiber).map(|(scope, _)| self.scopes[scope].origin());
        let (began, race_began) = (self.number(), around.and_then(|around| around.race_began));
        let origin = Origin {
            kind,
            fiber: fiber.id(),
            frame: frame.key,
            is_first_on_frame: frame.marks & mark == 0,
            coroutine: around.map_or(fiber.id(), |around| around.coroutine),
            began,
            race_began: race_began.or((kind == Kind::Race).then_some(began)),
            later_arm: self.later_arm_of(fiber),
            changes: self.counts.changes.get(),
        };
        self.scopes.open(origin).0
    }

    #[inline(always)]
    fn ensure_scope_row(&self, fiber: &Fiber) {
        fiber.set(Flags::HAS_SCOPE_ROW, true);
        self.scopes.ensure_rows(self.fibers.end());
    }

    /// The running frame's scope of children, which is opened if it has none.
    pub(super) fn scope_for_children(&self) -> ScopeId {
        let fiber = self.running();
        let has_one = fiber.stack.current().is_some_and(|frame| frame.marks & marks::CHILDREN != 0);
        let known = has_one.then(|| self.scopes.children_of(fiber.id())).flatten();
        known.unwrap_or_else(|| self.open_scope(Kind::Children))
    }

    /// A scope of arms, if it is the running fiber's innermost one.
    #[inline(always)]
    fn own_scope(&self, id: ScopeId) -> Option<&'a Scope> {
        let fiber = self.running();
        (fiber.is(Flags::HAS_SCOPE_ROW) && self.scopes.arms_of(fiber.id()) == Some(id))
            .then(|| &self.runtime.scopes[id])
    }

    /// Makes a fiber below the running one, with its owner, home, clock, speed and pause.
    #[inline(always)]
    pub(super) fn add_member(&self, scope: ScopeId, role: Flags) -> &'a Fiber {
        self.add_member_with(scope, role, self.running().heritage(), true)
    }

    /// Like `add_member`, with this heritage. A member that has no frames never asks for its `lateness`, so
    /// it needs its parent's last deadline only under `no_drift`.
    #[inline(always)]
    fn add_member_with(
        &self,
        scope: ScopeId,
        role: Flags,
        heritage: Heritage,
        has_frames: bool,
    ) -> &'a Fiber {
        let parent = self.running();
        let flags = heritage.flags | role;
        let flags = flags.with(Flags::CHECKED, flags.has(Flags::IN_LATER_ARM));
        let member = self.runtime.fibers.add(Heritage { flags, ..heritage });
        self.ensure_scope_row(member);
        self.scopes.join(scope, member.id(), self.scopes[scope].count_arm());
        if parent.is(Flags::SCALED) {
            self.tunings.store_speed(member.id(), self.speed_of(parent), self.fibers.end());
        }
        if (has_frames && parent.is(Flags::PAST_DEADLINE)) || member.is(Flags::NO_DRIFT) {
            self.copy_last_deadline(parent, member);
        }
        if parent.is(Flags::STOPPED) {
            self.cancel_members(scope);
        }
        member
    }

    /// Adds a scope's first arm, which runs on the scope's own fiber. `arm` is a child's frame.
    #[inline(always)]
    pub fn add_first_arm(&self, scope: ScopeId, arm: Frame) {
        self.running().stack.push(arm, marks::FIRST_ARM);
        self.own_scope(scope).expect(STRAY).count_arm();
    }

    /// Adds an arm that runs on a fiber of its own. `arm` is a bottom frame.
    #[inline(never)]
    pub fn add_arm(&self, scope: ScopeId, arm: Frame) {
        let is_in_select = self.own_scope(scope).expect(STRAY).origin().kind == Kind::Select;
        self.counts.has_selected.update(|has_selected| has_selected || is_in_select);
        let role = Flags::ARM.with(Flags::IN_LATER_ARM, is_in_select);
        self.add_member(scope, role).stack.push(arm, 0);
    }

    /// Adds an arm that sleeps from now on, for a time that is finite and above zero. It has a
    /// fiber and a timer, but no frame.
    #[inline(never)]
    pub fn add_timer_arm(&self, scope: ScopeId, length: f64) {
        let arm = self.add_member_with(scope, Flags::ARM, self.running().heritage(), false);
        if !arm.is(Flags::STOPPED) {
            self.sleep_for(arm, length, arm.game_clock());
        }
    }

    /// Adds the one arm of a `Kind::Rebound` scope.
    pub fn add_rebound_arm(&self, scope: ScopeId, arm: Frame, binding: Binding) {
        let (parent, inherited) = (self.running(), self.running().heritage());
        let with = |flag| Heritage { flags: inherited.flags | flag, ..inherited };
        let heritage = match binding {
            Binding::Owner(Owner { key, place, .. }) => {
                Heritage { owner: Some(key), place, ..inherited }
            }
            Binding::RealTime => Heritage { dt_factor: 1.0, ..with(Flags::REAL) },
            Binding::NoDrift => with(Flags::NO_DRIFT),
        };
        let fiber = self.add_member_with(scope, Flags::ARM, heritage, true);
        fiber.stack.push(arm, 0);
        match binding {
            Binding::Owner(owner) if !fiber.is(Flags::STOPPED) => {
                fiber.set(Flags::OWNED, true);
                self.owners.join(owner.id, fiber.id(), self.fibers.end());
                if self.retune(fiber) {
                    self.copy_last_deadline(parent, fiber);
                }
            }
            // The outermost `no_drift` counts from its own beginning.
            Binding::NoDrift if !parent.is(Flags::NO_DRIFT) => {
                fiber.set(Flags::PAST_DEADLINE, false)
            }
            _ => {}
        }
    }

    /// Handles `Step::Join`. The arms begin in the order listed, so the first goes on at once.
    #[inline(always)]
    pub(super) fn launch_arms(
        &self,
        fiber: &'a Fiber,
        id: ScopeId,
        work: &mut LoopGuard,
    ) -> Result<Option<&'a Fiber>, &'static str> {
        let scope = self.own_scope(id).filter(|scope| scope.progress.get() == Progress::Building);
        let scope = scope.ok_or(STRAY)?;
        let is_rebound = scope.origin().kind == Kind::Rebound;
        let has_first_arm =
            || fiber.stack.top().is_some_and(|top| top.marks & marks::FIRST_ARM != 0);
        let is_whole = if is_rebound {
            scope.first_member().is_some()
        } else {
            has_first_arm() && fiber.stack.enter_top()
        };
        if !is_whole {
            return Err(STRAY);
        }

        scope.progress.set(Progress::Running(scope.arms()));
        scope.children_outside.set(self.scopes.children_of(fiber.id()));
        scope.work.set((work.chain, work.total));
        work.total = work.total.saturating_add(scope.arms());
        for member in self.scopes.members_back(id) {
            // The timer arm of a timeout is asleep already.
            let arm = &self.fibers[member];
            if matches!(arm.state(), State::Running) {
                arm.set_state(State::Ready);
                self.scratch.ready.borrow_mut().push(Ready::Begin(member, work.chain));
            }
        }
        if is_rebound {
            self.unpark(fiber);
            fiber.set_state(State::Joining);
            // It takes over the arm's count, or has none if the arm is stopped.
            fiber.set(Flags::PAST_DEADLINE, false);
            return Ok(None);
        }
        Ok(self.go_on(fiber, work.chain))
    }

    /// The position of the arm that won a scope of the running frame, once that is settled.
    #[inline(always)]
    pub fn winner(&self, scope: ScopeId) -> Option<u32> {
        match self.own_scope(scope)?.progress.get() {
            Progress::Settled(winner) => Some(winner),
            _ => None,
        }
    }

    /// Takes the result of the first arm that is left on a fiber of its own, if that is a `T`.
    #[inline]
    pub fn take_arm<T: 'static>(&self, scope: ScopeId) -> Option<T> {
        let arm = &self.fibers[self.own_scope(scope)?.first_member()?];
        let result =
            matches!(arm.state(), State::Finished).then(|| arm.stack.pop_output(&self.pool))??;
        self.release_arm(arm);
        Some(result)
    }

    #[inline(never)]
    fn release_arm(&self, arm: &Fiber) {
        self.free_fiber(arm);
    }

    /// Closes a scope of the running frame, once the frame has taken the results that it wants.
    #[inline(never)]
    pub fn close_scope(&self, id: ScopeId) {
        let scope = self.own_scope(id).filter(|scope| scope.first_member().is_none()).expect(STRAY);
        if scope.origin().is_first_on_frame {
            self.running().stack.mark_current(0, marks::ARMS);
        }
        self.scopes.close(id, scope);
    }
}

impl Runtime {
    /// The arm that makes a scope a timeout, if it has a live one.
    pub(super) fn timer_arm(&self, scope: ScopeId) -> Option<&Fiber> {
        let last = &self.fibers[self.scopes.members_back(scope).next()?];
        (last.stack.top().is_none() && !last.is(Flags::STOPPED)).then_some(last)
    }

    /// The innermost scope in one of whose arms a fiber is running, and the position of that arm.
    #[inline(always)]
    pub(super) fn scope_around(&self, fiber: &Fiber) -> Option<(ScopeId, u32)> {
        let own = fiber.is(Flags::HAS_SCOPE_ROW).then(|| self.scopes.arms_of(fiber.id()))?;
        self.scope_outside(fiber, own)
    }

    /// `own`, whose first arm runs on this fiber, or else the scope that the fiber is an arm of.
    #[inline(always)]
    pub(super) fn scope_outside(
        &self,
        fiber: &Fiber,
        own: Option<ScopeId>,
    ) -> Option<(ScopeId, u32)> {
        match own {
            Some(scope) => Some((scope, 0)),
            None => fiber.is(Flags::ARM).then(|| self.scopes.parent_of(fiber.id()))?,
        }
    }
}
