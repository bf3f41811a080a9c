//! The last stage of a pass: races that a later arm is winning, alarms that have rung, and receivers
//! inside races. Each waits until whatever could beat it has had its turn.

use super::slot::{Handle, Slot, State};
use super::{Pass, Scheduler};
use crate::table::NIL;

impl Slot {
    #[inline]
    fn is_unsettled(&self) -> bool {
        matches!(self.state, State::Settling | State::Deferred)
    }
}

impl Scheduler {
    /// Has a race that a later arm has won wait to be settled.
    pub(super) fn leave_open(&mut self, race: u32) {
        if self.slots[race].state != State::Settling {
            self.leave(race);
            self.slots[race].state = State::Settling;
            self.unsettled.push_back(self.handle(race));
        }
    }

    /// Whether an earlier arm could still win in this pass if this fiber's arm ended now.
    pub(super) fn may_be_beaten(&self, fiber: u32) -> bool {
        let detail = self.details.get(self.slots[fiber].detail);
        let Some(detail) = detail.filter(|detail| detail.is_racing()) else { return false };
        let top = self.details.get(detail.race).unwrap_or(detail);
        let began = self.alarms.rows.get(top.alarm).map_or(top.joined_in, |alarm| alarm.raced_in);
        !self.decisive && began != self.pass
    }

    /// Has a receiver inside a race go on among the unsettled.
    pub(super) fn give_way(&mut self, fiber: u32) {
        self.leave(fiber);
        self.slots[fiber].state = State::Deferred;
        self.unsettled.push_back(self.handle(fiber));
    }

    /// Takes the first of the unsettled if it is an alarm that no other could have to go before.
    #[inline(always)]
    fn take_lone_alarm(&mut self) -> Option<u32> {
        let (index, alarm) = self.alarms.rung(*self.unsettled.front()?)?;
        let slot = &self.slots[alarm.fiber];
        let detail = &self.details[slot.detail];
        let is_lone = (alarm.outer, detail.alarm) == (NIL, index)
            && (detail.race, detail.children) == (NIL, NIL)
            && !slot.is_unsettled();
        is_lone.then(|| self.unsettled.pop_front()).map(|_| index)
    }

    /// Puts the unsettled that share a race with the first one in front, earlier and inner arms first.
    /// Gives how many that is.
    fn order_unsettled(&mut self) -> usize {
        let Some(&first) = self.unsettled.front() else { return 0 };
        let alarm = self.alarms.rung(first);
        let fiber = alarm.map_or(first.fiber, |(_, alarm)| alarm.fiber);
        let is_open = alarm.is_some() || (self.is_live(first) && self.slots[fiber].is_unsettled());
        if self.unsettled.len() == 1 || !is_open {
            return 1;
        }
        let detail = self.slots[fiber].detail;
        let top = if self.details[detail].race == NIL { detail } else { self.details[detail].race };
        let before = self.unsettled.len();
        let mut at = self.first_upwards(top);
        while let Some(detail) = self.details.get(at) {
            if self.slots[detail.fiber].is_unsettled() {
                self.unsettled.push_back(self.handle(detail.fiber));
            }
            for (index, alarm) in self.alarms.from(detail.alarm).filter(|(_, alarm)| alarm.has_rung)
            {
                self.unsettled.push_back(alarm.handle(index));
            }
            at = self.next_upwards(top, at);
        }
        let found = self.unsettled.len() - before;
        self.unsettled.pop_front();
        self.unsettled.rotate_right(found);
        found
    }
}

impl Pass<'_> {
    /// Settles one after another, and lets those that each wakes go before the next.
    #[inline(never)]
    pub(super) fn run_unsettled(&self) {
        // How many in front are in order, and how many there were after the last was taken.
        let (mut batch, mut left) = (0, 0);
        // SAFETY: between steps nothing runs or is borrowed, and no reference is kept across a call.
        // Each turn ends with nothing doomed, and both sources give only an alarm that is set.
        unsafe {
            loop {
                let scheduler = self.between_steps();
                scheduler.decisive = true;
                let mut alarm = if batch == 0 { scheduler.take_lone_alarm() } else { None };
                if alarm.is_none() {
                    // A newcomer may belong ahead of those that are in order already.
                    if batch == 0 || scheduler.unsettled.len() > left {
                        batch = scheduler.order_unsettled();
                    }
                    let Some(first) = scheduler.unsettled.pop_front() else { break };
                    (batch, left) = (batch - 1, scheduler.unsettled.len());
                    alarm = self.settle(first);
                }
                if let Some(alarm) = alarm {
                    self.expire(alarm);
                }
                self.between_steps().decisive = false;
                self.tidy();
                if self.between_steps().has_woken() {
                    self.run_woken();
                }
            }
            self.between_steps().decisive = false;
        }
    }

    /// Lets a race or a receiver go on. An alarm is given instead.
    ///
    /// # Safety
    ///
    /// No fiber is running, and the scheduler is not borrowed.
    unsafe fn settle(&self, handle: Handle) -> Option<u32> {
        let mut scheduler = self.scheduler();
        if !scheduler.is_live(handle) {
            return scheduler.alarms.rung(handle).map(|(index, _)| index);
        }
        let Slot { state, detail, .. } = scheduler.slots[handle.fiber];
        match state {
            State::Deferred => scheduler.slots[handle.fiber].state = State::Running,
            State::Settling => scheduler.settle_open(detail),
            _ => return None,
        }
        drop(scheduler);
        let fiber = if state == State::Deferred { handle.fiber } else { self.take_ready(0)?.0 };
        // SAFETY: as the caller promises, and both are live and in no queue.
        unsafe { self.drive(fiber) };
        None
    }
}
