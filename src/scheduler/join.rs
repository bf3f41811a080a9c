//! Fibers that wait for arms: races, `all`, and their kin.

use super::child::Child;
use super::frames::Typed;
use super::slot::{Flags, State};
use super::{Pass, Scheduler};
use crate::behaviour::{Behaviour, Step, StepKind, YieldInstruction};
use crate::table::NIL;

/// When a parent goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Join {
    /// When any arm has finished.
    Race,
    /// When every arm has.
    All,
    /// When the first one listed has, or has been stopped.
    First,
}

impl Join {
    /// Runs the arms that the running fiber has made.
    #[inline]
    pub fn wait(self) -> YieldInstruction {
        self.step().instruction()
    }

    #[inline]
    pub fn step(self) -> Step {
        Step::new(StepKind::Join, f64::from(self as u8))
    }
}

impl Scheduler {
    /// Puts a fiber's new arms on the ready stack, and says whether there were any.
    pub(super) fn launch_arms(&mut self, fiber: u32, step: Step, work: u32) -> bool {
        let join = [Join::Race, Join::All, Join::First][step.value as usize];
        let parent = self.detail_of(fiber);
        let first = self.details[parent].children;
        let race = match self.details[parent].race {
            NIL if join == Join::Race || self.details[parent].alarm != NIL => parent,
            outer => outer,
        };
        let mut count = 0;
        let mut at = self.details.last(first);
        while at != NIL {
            let arm = &mut self.details[at];
            if self.slots[arm.fiber].state != State::Unlaunched {
                break;
            }
            (arm.race, arm.work) = (race, work);
            let arm = arm.fiber;
            self.make_ready(arm);
            count += 1;
            at = self.details.before(first, at);
        }
        if count > 0 {
            self.leave(fiber);
            let (slot, detail) = (&mut self.slots[fiber], &mut self.details[parent]);
            (detail.join, detail.joined_in) = (Some(join), self.pass);
            (detail.open_arms, detail.work) = (count, work);
            slot.state = State::Joining;
        }
        count > 0
    }

    #[inline(always)]
    pub(super) fn make_ready(&mut self, fiber: u32) {
        self.slots[fiber].state = State::Ready;
        self.ready.push(self.handle(fiber));
    }

    /// Handles an arm that has its result.
    pub(super) fn finish_arm(&mut self, fiber: u32) {
        self.leave(fiber);
        self.disown(fiber);
        self.slots[fiber].state = State::Finished;
        let arm = self.slots[fiber].detail;
        let (parent, is_first) = (self.details[arm].parent, self.details[arm].index == 0);
        let detail = &mut self.details[parent];
        let (above, Some(join)) = (detail.fiber, detail.join) else { return };
        detail.open_arms = detail.open_arms.saturating_sub(1);
        match join {
            Join::All if detail.open_arms > 0 => {}
            Join::All => self.go_on(above),
            Join::First if !is_first => self.stop(fiber),
            // Arms that began in this pass have had their turn in it.
            _ if is_first || self.decisive || detail.joined_in == self.pass => {
                self.settle(parent, arm)
            }
            _ => {
                self.stop_arms_from(self.next_sibling(arm), NIL);
                self.leave_open(above);
            }
        }
    }

    /// The first arm among the children of `parent`.
    #[inline]
    fn first_arm(&self, parent: u32) -> u32 {
        let children = self.details[parent].children;
        let (mut first, mut at) = (NIL, self.details.last(children));
        while at != NIL && self.flags_of(at).has(Flags::ARM) {
            (first, at) = (at, self.details.before(children, at));
        }
        first
    }

    fn stop_arms_from(&mut self, mut arm: u32, except: u32) {
        while arm != NIL {
            if arm != except {
                self.stop(self.details[arm].fiber);
            }
            arm = self.next_sibling(arm);
        }
    }

    pub(super) fn stop_arms(&mut self, parent: u32) {
        self.stop_arms_from(self.first_arm(parent), NIL);
    }

    fn settle(&mut self, parent: u32, winner: u32) {
        if winner == NIL || self.details[winner].siblings.next != winner {
            self.stop_arms_from(self.first_arm(parent), winner);
        }
        self.go_on(self.details[parent].fiber);
    }

    fn go_on(&mut self, parent: u32) {
        self.leave(parent);
        let detail = &mut self.details[self.slots[parent].detail];
        detail.join = None;
        if detail.joined_in != self.pass {
            detail.work = 0;
        }
        self.make_ready(parent);
    }

    /// Ends a race that was left open, with its earliest finished arm as the winner.
    pub(super) fn settle_open(&mut self, parent: u32) {
        let mut arm = self.first_arm(parent);
        while arm != NIL && self.slots[self.details[arm].fiber].state != State::Finished {
            arm = self.next_sibling(arm);
        }
        self.settle(parent, arm);
    }

    #[inline]
    fn last_finished(&self, fiber: u32) -> Option<u32> {
        let last = self.details.last(self.details.get(self.slots[fiber].detail)?.children);
        let arm = self.details.get(last)?;
        (self.slots[arm.fiber].state == State::Finished && arm.children == NIL).then_some(last)
    }
}

impl Pass<'_> {
    /// Makes arm number `index` for the running fiber, with its own owner if `owner` is not `NIL`.
    #[inline]
    pub fn add_arm<T: Send + 'static>(
        &self,
        index: u32,
        behaviour: impl Behaviour<T>,
        owner: u32,
        real_time: bool,
    ) {
        if self.is_stopped() {
            return drop(behaviour);
        }
        let location = self.location();
        let mut scheduler = self.scheduler();
        let frame =
            scheduler.claim_frame(Typed::new(), location).fill(Child::new(behaviour, false));
        let (id, _) = scheduler.new_child(self.fiber(), frame, Some(index));
        if real_time {
            scheduler.slots[id.slot].flags.set(Flags::REAL, true);
        }
        if owner != NIL {
            scheduler.slots[id.slot].owner = owner;
            scheduler.own(id.slot, owner);
            scheduler.retune(id.slot);
        }
    }

    /// The position of the running fiber's last arm, if that has finished.
    #[inline]
    pub fn last_arm(&self) -> Option<u32> {
        let scheduler = self.scheduler();
        Some(scheduler.details[scheduler.last_finished(self.fiber())?].index)
    }

    /// Takes the result of the running fiber's last arm, if that has finished with a `T`.
    #[inline]
    pub fn take_arm<T: 'static>(&self) -> Option<T> {
        let mut scheduler = self.scheduler();
        let arm = scheduler.details[scheduler.last_finished(self.fiber())?].fiber;
        let frame = scheduler.slots[arm].top();
        scheduler.slots[arm].block = None;
        scheduler.set_returned(frame);
        scheduler.free_fiber(arm);
        scheduler.take_returned()
    }
}
