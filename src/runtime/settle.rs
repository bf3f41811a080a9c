//! What happens when an arm finishes: deciding whether its scope is over, and cancelling the losers.
//!
//! Of arms that end in one pass, the earliest listed wins. So a later arm only *leads* until the
//! last stage of the pass, where the races that still have a leader are settled.

use super::Pass;
use super::drive::{LoopGuard, MOST_WORK, Ready};
use super::unwind::UnwindLimit;
use crate::behaviour::{PhaseId, ScopeId, TurnId};
use crate::fiber::{Fiber, Flags, State, Woken, marks};
use crate::scope::{Kind, Progress, Scope, Turn};

/// The most that the arms of one scope add to their parent's count of work. It lets one very wide
/// `all_of` through, while a loop on one still fails after a few turns.
const MOST_WORK_FROM_ARMS: u32 = MOST_WORK / 8;

impl<'a> Pass<'a> {
    /// Handles the end of an arm that has a fiber of its own. Returns the fiber that goes on at once.
    #[inline(never)]
    pub(super) fn finish_arm(&self, arm: &'a Fiber, work: &mut LoopGuard) -> Option<&'a Fiber> {
        self.unpark(arm);
        self.disown(arm);
        let (scope, position) = self.scopes.parent_of(arm.id())?;
        if self.scopes[scope].origin().kind == Kind::During {
            self.stop(arm);
            return None;
        }
        arm.set_state(State::Finished);
        // The arm of an `on` may be skipped ahead without its parent, which goes on in its own time.
        if arm.is(Flags::SKIPPING) && self.parent_of(arm).is_some_and(|it| !it.is(Flags::SKIPPING))
        {
            self.wake_if_rebound(scope);
            return None;
        }
        self.count_finish(arm, scope, position, work)
    }

    /// Handles the end of the arm that runs on its scope's own fiber.
    #[inline(never)]
    pub(super) fn finish_first_arm(
        &self,
        fiber: &'a Fiber,
        work: &mut LoopGuard,
    ) -> Option<&'a Fiber> {
        fiber.stack.unmark_top(marks::FIRST_ARM);
        fiber.stack.prefetch(1);
        self.unpark(fiber);
        fiber.set_state(State::Joining);
        self.count_finish(fiber, self.scopes.arms_of(fiber.id())?, 0, work)
    }

    #[inline(always)]
    fn count_finish(
        &self,
        arm: &Fiber,
        id: ScopeId,
        position: u32,
        work: &mut LoopGuard,
    ) -> Option<&'a Fiber> {
        let scope = &self.runtime.scopes[id];
        let origin = scope.origin();
        let began_now = origin.began == self.number();
        match (origin.kind, scope.progress.get()) {
            (Kind::All, Progress::Running(open @ 2..)) => {
                scope.progress.set(Progress::Running(open - 1));
                self.ensure_last_deadline(arm);
                None
            }
            (Kind::Race, _) if position > 0 && self.may_have_turns_left(arm, origin.began) => {
                self.take_lead(id, scope, position);
                None
            }
            _ => {
                if began_now {
                    let (chain, total) = scope.work.get();
                    // The scope may have begun in an earlier drive, which had a total of its own.
                    let from_arms = work.total.saturating_sub(total).min(MOST_WORK_FROM_ARMS);
                    work.chain = work.chain.max(chain + from_arms);
                }
                self.unless_preempted(self.settle(id, scope, position, work.base)?, work.chain)
            }
        }
    }

    /// The arms after the new leader cannot win any more, so they are stopped at once.
    fn take_lead(&self, id: ScopeId, scope: &Scope, position: u32) {
        let is_later =
            |member: &_| self.scopes.parent_of(*member).is_some_and(|(_, at)| at > position);
        let later = self.scopes.members_back(id).take_while(is_later).last();
        let later = std::iter::successors(later, |&member| self.scopes.member_after(member));
        later.for_each(|member| self.stop(&self.fibers[member]));
        if let Progress::Running(_) = scope.progress.replace(Progress::Leading(position)) {
            self.await_settling(id);
        }
    }

    /// Has a race that has a leader settled in the last stage.
    pub(super) fn await_settling(&self, id: ScopeId) {
        let turn = self.turn_of(id);
        self.timeline.turns.borrow_mut().enqueue(turn);
        self.note_change();
    }

    /// Ends a scope's wait. The losers that it still has are all cancelled before any is dropped.
    #[inline(always)]
    pub(super) fn settle(
        &self,
        id: ScopeId,
        scope: &Scope,
        winner: u32,
        base: usize,
    ) -> Option<&'a Fiber> {
        let origin = scope.origin();
        let fiber = &self.runtime.fibers[origin.fiber];
        scope.progress.set(Progress::Settled(winner));
        self.unpark(fiber);
        self.take_last_deadline(fiber, id, origin.kind, winner);
        if let Kind::Race | Kind::Select | Kind::During = origin.kind {
            // Every losing arm is dropped. So is a timer arm that has won, because it has no result.
            let should_drop = |member: &Fiber| {
                winner == 0
                    || member.stack.top().is_none()
                    || self.scopes.parent_of(member.id()).is_some_and(|(_, at)| at != winner)
            };
            for member in self.scopes.members(id).map(|id| &self.fibers[id]) {
                if should_drop(member) {
                    member.stack.prefetch(0);
                    self.cancel(member);
                }
            }
            self.forget_unstarted_arms(base);
            if winner != 0 {
                self.drop_first_arm(fiber, id, scope);
            }
            for member in self.scopes.members(id).map(|id| &self.runtime.fibers[id]) {
                if should_drop(member) {
                    self.drop_and_free(member);
                }
            }
            fiber.stack.prefetch(1 + usize::from(winner == 0));
        }
        if fiber.is(Flags::STOPPED) { None } else { self.unless_paused(fiber) }
    }

    /// Keeps a loop on a race that is won at once from filling the list of ready arms.
    #[inline(always)]
    fn forget_unstarted_arms(&self, base: usize) {
        let mut ready = self.scratch.ready.borrow_mut();
        let is_stopped = |entry: &mut Ready| match *entry {
            Ready::Begin(id, _) | Ready::Step(id, _) => self.fibers[id].is(Flags::STOPPED),
            Ready::Check(check) => self.fibers.find_live(check.before).is_none(),
        };
        while ready.len() > base && ready.pop_if(is_stopped).is_some() {}
    }

    /// Drops a scope's first arm. That shares its parent's stack, so it is all the frames above the scope's.
    #[inline(never)]
    fn drop_first_arm(&self, fiber: &'a Fiber, id: ScopeId, scope: &Scope) {
        let limit =
            UnwindLimit { frame: scope.origin().frame, children: scope.children_outside.get() };
        let children = self.scopes.outwards(self.scopes.children_of(fiber.id()));
        let arms = self.scopes.outwards(self.scopes.arms_of(fiber.id()));
        let children = children.take_while(|&inner| Some(inner) != limit.children);
        children
            .chain(arms.take_while(|&inner| inner != id))
            .for_each(|inner| self.cancel_members(inner));
        fiber.set(Flags::DROPPING_ARM, true);
        self.drop_frames(fiber, Some(limit));
        fiber.set(Flags::DROPPING_ARM, false);
        fiber.set_dt_factor(self.speed_of(fiber).clamped());
    }

    /// Whether a fiber is running inside an arm of a race.
    #[inline]
    pub(super) fn is_racing(&self, fiber: &Fiber) -> bool {
        self.race_began(fiber).is_some()
    }

    #[inline]
    fn race_began(&self, fiber: &Fiber) -> Option<u32> {
        self.scopes[self.scope_around(fiber)?.0].origin().race_began
    }

    /// Whether an earlier arm could still win in this pass, if this fiber's arm ended now.
    #[inline]
    pub fn may_be_beaten(&self, fiber: &Fiber) -> bool {
        self.race_began(fiber).is_some_and(|began| self.may_have_turns_left(fiber, began))
    }

    /// Whether the arms before this one, in a race that began in that pass, may yet run in this one.
    /// In a race that began in this pass they have had their turn, unless `no_drift` owes them more.
    #[inline(always)]
    fn may_have_turns_left(&self, arm: &Fiber, began: u32) -> bool {
        !self.is_settling.get() && (began != self.number() || self.is_catching_up(arm))
    }

    /// Delays a channel's receiver inside a race until the last stage. Otherwise it could take an
    /// item, lose to an earlier arm, and drop the item.
    pub(super) fn give_way(&self, fiber: &Fiber) {
        let around = self.scope_around(fiber).filter(|(scope, _)| self.is_on_timeline(*scope));
        let inside = around.map(|(scope, arm)| (self.turn_of(scope), arm));
        let mut turns = self.timeline.turns.borrow_mut();
        let turn = turns.add(Turn::Receiver(fiber.id()), inside);
        turns.enqueue(turn);
        fiber.set_state(State::GivingWay(turn));
        self.note_change();
    }

    /// A scope's place in the order of the last stage. This gives one to it, and to each scope
    /// between it and the outermost race, unless they have one.
    fn turn_of(&self, mut id: ScopeId) -> TurnId {
        let (mut turns, mut path) =
            (self.timeline.turns.borrow_mut(), self.scratch.path.borrow_mut());
        let mut turn = loop {
            let scope = &self.scopes[id];
            if let Some(known) = scope.turn.get().filter(|&it| turns.is_for(it, Turn::Scope(id))) {
                break known;
            }
            let outside = self.scope_outside(&self.fibers[scope.origin().fiber], scope.outer());
            let outside = outside.filter(|&(outer, _)| {
                self.scopes[outer].origin().race_began.is_some() && self.is_on_timeline(outer)
            });
            let Some((outer, arm)) = outside else {
                let root = turns.add(Turn::Scope(id), None);
                scope.turn.set(Some(root));
                break root;
            };
            path.push((id, arm));
            id = outer;
        };
        while let Some((id, arm)) = path.pop() {
            turn = turns.add(Turn::Scope(id), Some((turn, arm)));
            self.scopes[id].turn.set(Some(turn));
        }
        turn
    }

    /// Whether a scope is in the frames that this pass is part of. In a skip, an outer one may not be.
    #[inline(always)]
    fn is_on_timeline(&self, scope: ScopeId) -> bool {
        !self.timeline.is_skip || self.fibers[self.scopes[scope].origin().fiber].is(Flags::SKIPPING)
    }

    /// The last stage of a pass. The fibers that each turn wakes go before the next turn.
    #[inline(always)]
    pub(super) fn run_turns(&self, phase: PhaseId) {
        while !self.timeline.turns.borrow().is_empty() {
            self.run_turn();
            self.run_woken(phase);
        }
        self.timeline.turns.borrow_mut().clear();
    }

    #[inline(never)]
    fn run_turn(&self) {
        let Some((id, turn)) = self.timeline.turns.borrow_mut().pop() else { return };
        self.is_settling.set(true);
        // The race or the receiver may have been stopped or outraced since it began to wait.
        match turn {
            Turn::Scope(scope_id) => {
                let (scope, base) =
                    (&self.runtime.scopes[scope_id], self.scratch.ready.borrow().len());
                if let Progress::Leading(winner) = scope.progress.get()
                    && scope.turn.get() == Some(id)
                    && !self.fibers[scope.origin().fiber].is(Flags::STOPPED)
                    && let Some(fiber) = self.settle(scope_id, scope, winner, base)
                {
                    self.run(fiber);
                }
            }
            Turn::Receiver(fiber) => {
                let fiber = &self.runtime.fibers[fiber];
                if matches!(fiber.state(), State::GivingWay(turn) if turn == id) {
                    fiber.set_state(State::Running);
                    if fiber.is(Flags::PAUSED) {
                        self.pass_over(fiber, Woken::Receiver, self.number());
                    } else {
                        self.run(fiber);
                    }
                }
            }
        }
        self.is_settling.set(false);
        self.clean_up();
    }
}
