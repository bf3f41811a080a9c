//! Lets the earlier arms of a `select!` go on before a later one takes a step.
//!
//! The later arm is set aside in the list of what is ready, and above it goes a check for each
//! fiber of the earlier arms. The drive then works through that list as usual, so nothing recurses.

mod quiet;

use quiet::Quiet;

use super::drive::{LoopGuard, MOST_WORK, Next, Ready};
use super::tree::Visit;
use super::{Pass, Runtime};
use crate::behaviour::{FiberId, FiberKey, Outcome, ScopeId};
use crate::fiber::{Fiber, Flags, Queued, State, marks};
use crate::queue::Queue;
use crate::raw::FrameState;
use crate::scope::{Kind, Progress};

const NEVER_STEPS: &str = "the earlier arms of a `select!` went on a million times in one pass; \
    give a real wait to the arms that loop on conditions that stay true";

/// An arm of a `select!`: its scope and its position.
type Arm = (ScopeId, u32);

/// Something to do before a fiber in a later arm takes its step.
#[derive(Clone, Copy)]
pub(super) struct Check {
    /// That fiber. While it is live, so is each `select!` around it.
    pub before: FiberKey,
    /// The earlier arm that this is about.
    arm: Arm,
    what: What,
}

#[derive(Clone, Copy)]
enum What {
    /// Resume this fiber of the arm, if it can go on.
    Resume(FiberKey),
    /// Settle this race inside the arm, if it has a leader. The number is its `Origin::changes`, which
    /// tells it from a later race that has been given the same id.
    Settle(ScopeId, u32),
    /// The arm has gone on, so those before it are checked again.
    CheckEarlier,
}

/// Why a fiber can go on ahead of its turn.
#[derive(Clone, Copy, PartialEq)]
enum Early {
    /// It has a condition to ask.
    Condition,
    NextFrame,
    Timer,
    /// It has been woken, or waits for this very pass.
    Queued,
}

impl Runtime {
    /// The nearest of a fiber and its ancestors that is a later arm of a `select!`.
    #[inline(always)]
    pub(super) fn later_arm_of(&self, fiber: &Fiber) -> Option<FiberId> {
        let (scope, _) =
            fiber.is(Flags::IN_LATER_ARM).then(|| self.scopes.parent_of(fiber.id()))??;
        let origin = self.scopes[scope].origin();
        if origin.kind == Kind::Select { Some(fiber.id()) } else { origin.later_arm }
    }

    #[inline(always)]
    fn can_go_early(&self, fiber: &Fiber) -> Option<Early> {
        let timeline = self.timeline_of(fiber);
        let is_running = |phase| timeline.phase.get() == Some(phase);
        match fiber.state() {
            _ if fiber.is(Flags::PAUSED) => None,
            State::NextFrame { since, .. } => {
                let is_condition = fiber.stack.top()?.marks & (marks::WAIT | marks::CONDITION) != 0;
                let is_due = || since != timeline.clocks.tick(fiber.is(Flags::FIXED));
                match is_condition {
                    true => Some(Early::Condition),
                    false => (is_running(fiber.home()) && is_due()).then_some(Early::NextFrame),
                }
            }
            State::Timer { .. } if is_running(fiber.home()) => {
                let (clock, reading) = self.firing_time(fiber)?;
                (reading <= timeline.clocks.now(clock)).then_some(Early::Timer)
            }
            State::Queued(Queued::Phase(phase, parity) | Queued::Listener(phase, parity), _) => {
                (is_running(phase) && parity != timeline.parity(phase).get())
                    .then_some(Early::Queued)
            }
            State::Queued(Queued::Woken(_), _) | State::GivingWay(_) => Some(Early::Queued),
            _ => None,
        }
    }

    /// The leader of a race that waits for the last stage, unless the race is paused.
    #[inline]
    fn leader(&self, id: ScopeId) -> Option<u32> {
        let scope = &self.scopes[id];
        let Progress::Leading(leader) = scope.progress.get() else { return None };
        // A scope that has been closed has no turn.
        scope.turn.get()?;
        (!self.fibers[scope.origin().fiber].is(Flags::STOPPED | Flags::PAUSED)).then_some(leader)
    }
}

impl<'a> Pass<'a> {
    /// Returns a fiber that is about to take a step, unless it has to wait for earlier arms. It then
    /// takes that step later in the same drive, with this count of work.
    #[inline(always)]
    pub(super) fn unless_preempted(&self, fiber: &'a Fiber, chain: u32) -> Option<&'a Fiber> {
        let must_check = fiber.is(Flags::IN_LATER_ARM) && fiber.is(self.checked_flags());
        (!(must_check && self.set_aside(fiber, chain))).then_some(fiber)
    }

    /// Says whether any earlier arm can go on, so that the fiber had to be set aside.
    #[inline(never)]
    fn set_aside(&self, fiber: &Fiber, chain: u32) -> bool {
        if self.is_restoring() {
            return false;
        }
        self.scratch.ready.borrow_mut().push(Ready::Step(fiber.id(), chain));
        let must_wait = self.list_checks(fiber, self.arm_around(fiber));
        if must_wait {
            self.unpark(fiber);
            fiber.set_state(State::Ready);
        } else {
            self.scratch.ready.borrow_mut().pop();
        }
        must_wait
    }

    /// Lets the earlier arms go on before a fiber that is still in its wait. Says whether it is live.
    #[inline(never)]
    pub(super) fn run_earlier_arms(&self, fiber: &'a Fiber) -> bool {
        let (key, base) = (fiber.key(), self.scratch.ready.borrow().len());
        if self.list_checks(fiber, self.arm_around(fiber)) {
            self.drive(base, fiber, Outcome::Nothing);
        }
        fiber.key() == key && !fiber.is(Flags::STOPPED)
    }

    /// Takes the first fiber out of a queue of a phase, once the arms before it have been checked.
    /// It stays there during the check, so that it keeps to its phase if one of them pauses it.
    #[inline(always)]
    pub(super) fn dequeue_checked(&self, queue: Queue) -> Option<&'a Fiber> {
        loop {
            let first = &self.runtime.fibers[self.queues.first(queue)?];
            if first.is(self.checked_flags()) && !first.is(Flags::PAUSED) {
                self.run_earlier_arms(first);
                if first.is(Flags::PAUSED) || self.queues.first(queue) != Some(first.id()) {
                    self.clean_up();
                    continue;
                }
            }
            return Some(self.runtime.dequeue(queue)?.0);
        }
    }

    /// The innermost later arm of a `select!` that a fiber is in.
    #[inline(always)]
    fn arm_around(&self, fiber: &Fiber) -> Option<Arm> {
        self.scopes.parent_of(self.later_arm_of(fiber)?)
    }

    /// Lists a check for all that is in the arms before `arm`, and before the later arms around that,
    /// so that the outermost and earliest is done first. If none of it can go on, this lists nothing
    /// and returns `false`.
    fn list_checks(&self, stepping: &Fiber, mut arm: Option<Arm>) -> bool {
        self.take_wake_ups();
        let mut ready = self.scratch.ready.borrow_mut();
        let (base, before, mut can_go_on) = (ready.len(), stepping.key(), false);
        while let Some((scope, position)) =
            arm.filter(|&(scope, _)| self.may_preempt(scope, stepping))
        {
            let origin = self.scopes[scope].origin();
            let fiber = &self.fibers[origin.fiber];
            let members = || self.scopes.members(scope).map(|id| &self.fibers[id]);
            arm = self.arm_around(fiber);

            // Only the outermost is ever left out. Its arms are listed anew whenever another goes on.
            let own = position.checked_sub(1).and_then(|before| members().nth(before as usize));
            let outermost = own.filter(|_| arm.is_none());
            let is_unchanged = origin.changes == self.counts.changes.get();
            if outermost.is_some_and(|own| is_unchanged || !own.is(self.checked.get())) {
                break;
            }

            let (start, mut quiet) = (ready.len(), Quiet::Yes);
            let arms =
                std::iter::once((fiber, Some(scope))).chain(members().map(|arm| (arm, None)));
            for (earlier, (root, outer)) in (0..position).zip(arms) {
                self.walk_arms(root, outer, |visit| {
                    let (what, waits) = self.look_at(visit);
                    can_go_on |= waits.is_none();
                    quiet = quiet.min(waits.unwrap_or(Quiet::No));
                    ready.push(Ready::Check(Check { before, arm: (scope, earlier), what }));
                });
            }
            ready[start..].reverse();
            outermost.into_iter().for_each(|own| quiet.mark(own));
        }
        if !can_go_on {
            ready.truncate(base);
        }
        can_go_on
    }

    /// The check for a part of an earlier arm, and how that waits unless it can go on now.
    #[inline(always)]
    fn look_at(&self, visit: Visit) -> (What, Option<Quiet>) {
        match visit {
            Visit::Fiber(id) => {
                let fiber = &self.fibers[id];
                let waits = self.can_go_early(fiber).is_none().then(|| Quiet::watch(fiber));
                (What::Resume(fiber.key()), waits)
            }
            Visit::EndOf(id) => {
                let waits = match self.scopes[id].progress.get() {
                    Progress::Leading(_) => self.leader(id).is_none().then_some(Quiet::No),
                    _ => Some(Quiet::Yes),
                };
                (What::Settle(id, self.scopes[id].origin().changes), waits)
            }
        }
    }

    /// Whether a `select!` around a fiber has a say in its step. It has none if the fiber is skipped
    /// ahead without it, or takes its first step as part of the step that is starting it.
    #[inline(always)]
    fn may_preempt(&self, scope: ScopeId, stepping: &Fiber) -> bool {
        let origin = self.scopes[scope].origin();
        let is_starting = self.scratch.callers.borrow().len() > self.outer_callers;
        self.fibers[origin.fiber].is(Flags::SKIPPING) == stepping.is(Flags::SKIPPING)
            && (!is_starting || origin.coroutine == self.coroutine_of(stepping).id())
    }

    #[inline(never)]
    pub(super) fn check(&self, check: Check, work: &mut LoopGuard) -> Option<Next<'a>> {
        let stepping = self.runtime.fibers.find_live(check.before)?;
        match check.what {
            What::Resume(key) => {
                let fiber = self.runtime.fibers.find_live(key)?;
                self.take_wake_ups();
                let early = self.can_go_early(fiber)?;
                let outcome = self.resume_early(fiber, early);
                if early != Early::Condition || outcome != Outcome::Nothing {
                    self.note_preemption(check, stepping, work);
                }
                // Even with no outcome, it may have dropped a guard.
                self.take_drops();
                (outcome != Outcome::Nothing).then_some(Next::Follow(fiber, outcome))
            }
            What::Settle(id, changes) => {
                let leader =
                    self.leader(id).filter(|_| self.scopes[id].origin().changes == changes)?;
                self.note_preemption(check, stepping, work);
                let fiber = self.settle(id, &self.runtime.scopes[id], leader, work.base)?;
                self.unless_preempted(fiber, 0).map(Next::Resume)
            }
            What::CheckEarlier => {
                self.list_checks(stepping, Some(check.arm));
                None
            }
        }
    }

    fn note_preemption(&self, check: Check, stepping: &Fiber, work: &mut LoopGuard) {
        let again = Check { what: What::CheckEarlier, ..check };
        self.scratch.ready.borrow_mut().push(Ready::Check(again));
        (work.chain, work.preemptions) = (0, work.preemptions + 1);
        if work.preemptions >= MOST_WORK && self.fibers.find_live(check.before).is_some() {
            self.fail(stepping, Box::new(NEVER_STEPS));
        }
    }

    /// One that waits for the next frame again keeps its place in its batch, and has no outcome.
    #[inline(always)]
    fn resume_early(&self, fiber: &'a Fiber, early: Early) -> Outcome {
        match early {
            // A condition keeps its own turn in this frame too.
            Early::Condition => {}
            Early::NextFrame => {
                fiber.take_turn_in_frame(self.clocks_of(fiber).tick(fiber.is(Flags::FIXED)));
            }
            Early::Timer | Early::Queued => {
                self.unpark(fiber);
                if early == Early::Timer {
                    self.reach_deadline(fiber);
                }
                if fiber.stack.top().is_none_or(|top| top.state == FrameState::Returned) {
                    return Outcome::Returned;
                }
            }
        }
        // The arms before it have just been checked, so a receiver need not give way to them.
        let was_settling = self.is_settling.replace(true);
        let outcome = self.resume::<3, false>(fiber);
        self.is_settling.set(was_settling);
        let is_in_batch = matches!(early, Early::Condition | Early::NextFrame);
        if is_in_batch && outcome == Outcome::NextFrame { Outcome::Nothing } else { outcome }
    }
}
