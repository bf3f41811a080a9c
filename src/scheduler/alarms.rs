//! Time limits on frames. A `timeout` is a race that needs no arms: its behaviour runs on the
//! caller's fiber, and an *alarm* stands for the wait.
//!
//! Most alarms never ring. So a ticket stays filed when its alarm is cleared or put off, and serves
//! the next alarm in that row if it comes no later. When it falls due, it is filed again. A fiber
//! keeps the row of its outermost alarm until it ends.

use std::any::TypeId;

use super::child::Cancel;
use super::slot::Handle;
use super::timers::Mark;
use super::tree::Detail;
use super::{NO_PHASE, Scheduler};
use crate::pool::Block;
use crate::table::{NIL, ROWS, Record, Slab};
use crate::time::{Clock, Ticket};

/// Added to an alarm's index, where that stands in for a fiber's.
const ALARM: u32 = ROWS;

/// The deadline and token of no ticket.
pub(super) const UNFILED: (f64, u32) = (f64::INFINITY, 0);

/// What the scheduler needs to know about one type of `timeout`.
pub(super) struct Limited {
    /// The type of its frame.
    pub id: TypeId,
    /// The type name of the behaviour inside.
    pub name: fn() -> &'static str,
    pub cancel: Cancel,
}

pub(super) struct Alarm {
    /// The frame that it limits, and its type. `None` unless it is set.
    pub frame: Option<(Block, &'static Limited)>,
    pub fiber: u32,
    /// The fiber's alarm on a frame further down.
    pub outer: u32,
    /// The pass in which the fiber's outermost alarm was set.
    pub raced_in: u32,
    /// It is among the unsettled.
    pub has_rung: bool,
    /// Its place among timers with the same deadline.
    pub token: u32,
    pub mark: Mark,
    /// The deadline and token of the row's ticket, in the wheel of `home` and `clock`.
    pub filed: (f64, u32),
    pub home: u8,
    pub clock: Clock,
}

impl Record for Alarm {
    fn vacant(_: u32) -> Self {
        Self {
            frame: None,
            fiber: NIL,
            outer: NIL,
            raced_in: 0,
            has_rung: false,
            token: 0,
            mark: Mark::At(0.0),
            filed: UNFILED,
            home: NO_PHASE,
            clock: Clock::None,
        }
    }

    #[inline]
    fn link(&mut self) -> &mut u32 {
        &mut self.outer
    }
}

impl Alarm {
    #[inline(always)]
    pub fn is_on(&self, frame: Block) -> bool {
        self.frame.is_some_and(|(limited, _)| limited == frame)
    }

    /// How the unsettled know alarm number `index`.
    #[inline]
    pub fn handle(&self, index: u32) -> Handle {
        Handle { fiber: ALARM + index, generation: self.token }
    }

    #[inline]
    fn is_ticking(&self) -> bool {
        self.frame.is_some() && !self.has_rung
    }
}

#[derive(Default)]
pub(super) struct Alarms {
    pub rows: Slab<Alarm>,
    /// How many are set.
    pub set: usize,
}

impl Alarms {
    /// Clears the alarm on a top frame that is about to leave its fiber, if it has one.
    #[inline(always)]
    pub fn clear_on(&mut self, detail: &mut Detail, top: Block) {
        let index = detail.alarm;
        if let Some(alarm) = self.rows.get_mut(index).filter(|alarm| alarm.is_on(top)) {
            (alarm.frame, detail.alarm) = (None, alarm.outer);
            self.set -= 1;
            if alarm.outer != NIL {
                self.rows.release(index);
            }
        }
    }

    /// Gives back the rows of a fiber that has stopped or finished.
    #[inline]
    pub fn release(&mut self, detail: &mut Detail) {
        if detail.first_alarm != NIL {
            while let Some(&Alarm { frame: Some((top, _)), .. }) = self.rows.get(detail.alarm) {
                self.clear_on(detail, top);
            }
            self.rows.release(std::mem::replace(&mut detail.first_alarm, NIL));
        }
    }

    /// `innermost`, and those further down its fiber.
    pub fn from(&self, innermost: u32) -> impl Iterator<Item = (u32, &Alarm)> {
        let row = |index| Some((index, self.rows.get(index)?));
        std::iter::successors(row(innermost), move |(_, alarm)| row(alarm.outer))
    }

    /// The alarm that an entry of the unsettled stands for, if it does and that is still set.
    #[inline(always)]
    pub fn rung(&self, handle: Handle) -> Option<(u32, &Alarm)> {
        let index = handle.fiber.wrapping_sub(ALARM);
        let alarm = self.rows.get(index)?;
        (alarm.frame.is_some() && alarm.token == handle.generation).then_some((index, alarm))
    }

    /// Whether a purge must keep `ticket` for an alarm. If not, its row forgets it.
    #[inline]
    pub fn keep(&mut self, ticket: Ticket) -> bool {
        let row = self.rows.get_mut(ticket.fiber.wrapping_sub(ALARM));
        let Some(alarm) = row.filter(|alarm| alarm.filed == (ticket.deadline.0, ticket.token))
        else {
            return false;
        };
        if !alarm.is_ticking() {
            alarm.filed = UNFILED;
        }
        alarm.is_ticking()
    }
}

impl Scheduler {
    /// Sees to it that a ticket wakes a ticking alarm in time.
    pub(super) fn file_alarm(&mut self, index: u32) {
        let alarm = &self.alarms.rows[index];
        let deadline = alarm.mark.deadline(self.slots[alarm.fiber].flags);
        if let Some(deadline) = deadline.filter(|deadline| *deadline < alarm.filed.0) {
            let (ticket, home, clock) = self.alarm_ticket(index, deadline);
            self.file(ticket, home, clock);
        }
    }

    /// Makes a ticket that replaces the row's, and says which wheel it is for.
    #[inline(always)]
    pub(super) fn alarm_ticket(&mut self, index: u32, deadline: f64) -> (Ticket, u8, Clock) {
        let alarm = &mut self.alarms.rows[index];
        self.cancelled += usize::from(alarm.filed.0 < UNFILED.0);
        alarm.filed = (deadline, alarm.token);
        let ticket = Ticket { deadline: deadline.into(), token: alarm.token, fiber: ALARM + index };
        (ticket, alarm.home, alarm.clock)
    }

    /// Handles a due ticket that is not a fiber's. Its deadline counts from now.
    #[inline(always)]
    pub(super) fn ring_alarm(&mut self, ticket: Ticket) {
        let index = ticket.fiber.wrapping_sub(ALARM);
        let Some(alarm) = self.alarms.rows.get_mut(index) else { return };
        let (deadline, token) = alarm.filed;
        if token != ticket.token || deadline - self.clocks.now(alarm.clock) != ticket.deadline.0 {
            return;
        }
        alarm.filed = UNFILED;
        if !alarm.is_ticking() {
            return;
        }
        let rings_at = alarm.mark.deadline(self.slots[alarm.fiber].flags);
        if alarm.token == token && rings_at == Some(deadline) {
            alarm.has_rung = true;
            self.unsettled.push_back(alarm.handle(index));
        } else {
            self.file_alarm(index);
        }
    }

    /// How fast a fiber's alarms run.
    pub(super) fn alarm_rate(&self, fiber: u32) -> f64 {
        let slot = &self.slots[fiber];
        self.rate_on(slot, slot.game_clock())
    }

    /// The fiber's own time until an alarm rings.
    pub(super) fn until_alarm(&self, alarm: &Alarm) -> f64 {
        alarm.mark.left(self.clocks.now(alarm.clock), self.alarm_rate(alarm.fiber))
    }

    /// Moves the alarms of a fiber whose speed or pause has changed. They ran at `before`.
    pub(super) fn retune_alarms(&mut self, fiber: u32, before: f64) {
        let rate = self.alarm_rate(fiber);
        let mut index =
            self.details.get(self.slots[fiber].detail).map_or(NIL, |detail| detail.alarm);
        while let Some(alarm) = self.alarms.rows.get_mut(index) {
            let (outer, now) = (alarm.outer, self.clocks.now(alarm.clock));
            if rate != before {
                alarm.mark = Mark::ahead(now, alarm.mark.left(now, before), rate);
            }
            if alarm.is_ticking() {
                self.file_alarm(index);
            }
            index = outer;
        }
    }

    /// Follows a clock that was wound back, and whose wheels have been emptied.
    pub(super) fn wind_back_alarms(&mut self, clock: Clock, shift: f64) {
        for index in 0..self.alarms.rows.end() {
            let alarm = &mut self.alarms.rows[index];
            if alarm.clock == clock {
                alarm.filed = UNFILED;
                if let Mark::At(deadline) = &mut alarm.mark {
                    *deadline -= shift;
                }
                if alarm.is_ticking() {
                    self.file_alarm(index);
                }
            }
        }
    }
}
