//! Time limits on frames. A `timeout` is a race that needs no arms: its behaviour runs on the
//! caller's fiber, and an *alarm* stands for the wait.
//!
//! Most alarms never ring. So a ticket stays filed when its alarm is cleared or put off, and serves
//! the next alarm in that row if it comes no later. When it falls due, it is filed again.

use super::frames::Cancel;
use super::slot::{Flags, Handle};
use super::timers::Mark;
use super::{Pass, Scheduler};
use crate::behaviour::Behaviour;
use crate::pool::Block;
use crate::table::{NIL, ROWS, Record, Slab};
use crate::time::{Clock, Ticket};

/// Added to an alarm's index, where that stands in for a fiber's.
const ALARM: u32 = ROWS;

/// What the scheduler needs to know about one type of `timeout`.
pub(super) struct Limited {
    /// The type name of the behaviour inside.
    pub name: fn() -> &'static str,
    pub cancel: Cancel,
}

/// The ticket that is filed for a row.
#[derive(Clone, Copy)]
struct Filed {
    deadline: f64,
    token: u32,
    wheel: (u8, Clock),
}

impl Filed {
    const NONE: Self = Self { deadline: f64::INFINITY, token: 0, wheel: (0, Clock::None) };
}

pub(super) struct Alarm {
    /// The frame that it limits, and its type. `None` in a vacant row.
    pub frame: Option<(Block, &'static Limited)>,
    pub fiber: u32,
    /// The fiber's alarm on a frame further down.
    pub outer: u32,
    /// Its place among timers with the same deadline.
    token: u32,
    /// It is among the unsettled.
    pub has_rung: bool,
    mark: Mark,
    filed: Filed,
}

impl Record for Alarm {
    fn vacant(_: u32) -> Self {
        let (mark, filed) = (Mark::At(0.0), Filed::NONE);
        Self { frame: None, fiber: NIL, outer: NIL, token: 0, has_rung: false, mark, filed }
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
    pub fn handle(&self, index: u32) -> Handle {
        Handle { fiber: ALARM + index, generation: self.token }
    }

    fn is_ticking(&self) -> bool {
        self.frame.is_some() && !self.has_rung
    }
}

impl Scheduler {
    /// Limits the top frame of a fiber to `length` of its game time, unless that has a limit already.
    #[inline(always)]
    fn set_alarm(&mut self, fiber: u32, frame: (Block, &'static Limited), length: f64) -> bool {
        let index = self.detail_of(fiber);
        let (slot, detail) = (&self.slots[fiber], &mut self.details[index]);
        if detail.alarm != NIL && self.alarms[detail.alarm].is_on(frame.0) {
            return false;
        }
        if detail.race == NIL {
            (detail.race, detail.raced_in) = (index, self.pass);
        }
        let wheel = (slot.home, slot.game_clock());
        let rate = if slot.flags.has(Flags::REAL) { 1.0 } else { detail.speed };
        let mark = Mark::ahead(self.clocks.now(wheel.1), length, rate);
        self.token = self.token.wrapping_add(1);
        self.timers += 1;

        let (index, alarm) = self.alarms.claim();
        let outer = std::mem::replace(&mut detail.alarm, index);
        let (frame, token, filed) = (Some(frame), self.token, alarm.filed);
        *alarm = Alarm { frame, fiber, outer, token, has_rung: false, mark, filed };
        if !(filed.wheel == wheel && matches!(mark, Mark::At(at) if filed.deadline <= at)) {
            self.file_alarm(index);
        }
        true
    }

    /// Sees to it that a ticket wakes a ticking alarm in time.
    #[inline(never)]
    fn file_alarm(&mut self, index: u32) {
        let alarm = &mut self.alarms[index];
        let slot = &self.slots[alarm.fiber];
        let (home, clock) = (slot.home, slot.game_clock());
        let Some(deadline) = alarm.mark.deadline(slot.flags) else { return };
        if alarm.filed.wheel != (home, clock) || alarm.filed.deadline > deadline {
            let token = alarm.token;
            self.cancelled += usize::from(alarm.filed.wheel != Filed::NONE.wheel);
            alarm.filed = Filed { deadline, token, wheel: (home, clock) };
            self.file(
                Ticket { deadline: deadline.into(), token, fiber: ALARM + index },
                home,
                clock,
            );
        }
    }

    /// Handles a due ticket that is not a fiber's. Its deadline counts from now.
    #[inline(never)]
    pub(super) fn ring_alarm(&mut self, ticket: Ticket) {
        let index = ticket.fiber.wrapping_sub(ALARM);
        let Some(alarm) = self.alarms.get_mut(index) else { return };
        let Filed { deadline, token, wheel } = alarm.filed;
        if token != ticket.token || deadline - self.clocks.now(wheel.1) != ticket.deadline.0 {
            return;
        }
        alarm.filed = Filed::NONE;
        if !alarm.is_ticking() {
            return;
        }
        let flags = self.slots[alarm.fiber].flags;
        if alarm.token == token && alarm.mark.deadline(flags) == Some(deadline) {
            alarm.has_rung = true;
            self.timers -= 1;
            self.unsettled.push_back(alarm.handle(index));
        } else {
            self.file_alarm(index);
        }
    }

    /// The alarm that an entry of the unsettled stands for, if it does and that is still set.
    #[inline]
    pub(super) fn rung_alarm(&self, handle: Handle) -> Option<u32> {
        let index = handle.fiber.wrapping_sub(ALARM);
        let alarm = self.alarms.get(index)?;
        (alarm.frame.is_some() && alarm.has_rung && alarm.token == handle.generation)
            .then_some(index)
    }

    /// Clears the innermost alarm of the fiber that has this detail.
    #[inline(always)]
    pub(super) fn clear_alarm(&mut self, index: u32) {
        let detail = &mut self.details[index];
        self.alarms.release_with(detail.alarm, |alarm| {
            (alarm.frame, detail.alarm) = (None, alarm.outer);
            self.timers -= usize::from(!alarm.has_rung);
            true
        });
        if detail.alarm == NIL && detail.race == index {
            detail.race = NIL;
        }
    }

    /// Clears the alarm on a top frame that is about to leave its fiber, if it has one.
    #[inline(always)]
    pub(super) fn clear_alarm_on(&mut self, detail: u32, top: Block) {
        if self.alarms.get(self.details[detail].alarm).is_some_and(|alarm| alarm.is_on(top)) {
            self.clear_alarm(detail);
        }
    }

    /// The alarms of the fiber that has this detail, the innermost first.
    pub(super) fn alarms_of(&self, detail: u32) -> impl Iterator<Item = &Alarm> {
        let first = self.details.get(detail).and_then(|detail| self.alarms.get(detail.alarm));
        std::iter::successors(first, |alarm| self.alarms.get(alarm.outer))
    }

    /// How fast a fiber's alarms run.
    pub(super) fn alarm_rate(&self, fiber: u32) -> f64 {
        let slot = &self.slots[fiber];
        self.rate_on(slot, slot.game_clock())
    }

    /// The fiber's own time until an alarm rings.
    pub(super) fn until_alarm(&self, alarm: &Alarm) -> f64 {
        let now = self.clocks.now(self.slots[alarm.fiber].game_clock());
        alarm.mark.left(now, self.alarm_rate(alarm.fiber))
    }

    /// Moves the alarms of a fiber whose speed or pause has changed. They ran at `before`.
    pub(super) fn retune_alarms(&mut self, fiber: u32, before: f64) {
        let slot = &self.slots[fiber];
        let (now, rate) = (self.clocks.now(slot.game_clock()), self.alarm_rate(fiber));
        let mut index = self.details.get(slot.detail).map_or(NIL, |detail| detail.alarm);
        while let Some(alarm) = self.alarms.get_mut(index) {
            let outer = alarm.outer;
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
        for index in 0..self.alarms.end() {
            let alarm = &mut self.alarms[index];
            if alarm.filed.wheel.1 == clock {
                alarm.filed = Filed::NONE;
            }
            if alarm.is_ticking() && self.slots[alarm.fiber].game_clock() == clock {
                if let Mark::At(deadline) = &mut alarm.mark {
                    *deadline -= shift;
                }
                self.file_alarm(index);
            }
        }
    }
}

/// Whether a purge must keep `ticket` for one of `alarms`. If not, its row forgets it.
pub(super) fn keeps_ticket(alarms: &mut Slab<Alarm>, ticket: Ticket) -> bool {
    let Some(alarm) = alarms.get_mut(ticket.fiber.wrapping_sub(ALARM)) else { return false };
    let is_filed = (alarm.filed.deadline, alarm.filed.token) == (ticket.deadline.0, ticket.token);
    if is_filed && !alarm.is_ticking() {
        alarm.filed = Filed::NONE;
    }
    is_filed && alarm.is_ticking()
}

impl Pass<'_> {
    /// Has the running frame give `None` once `length` has passed, which is above zero and finite.
    /// It does so only if that frame is an awaited `B` with no limit yet, on a fiber that is neither
    /// stopped nor paused, and says whether it did. `Inner` is the behaviour that the `B` runs.
    #[inline(always)]
    pub fn limit<B: Behaviour<Option<T>>, T: Send + 'static, Inner>(&self, length: f64) -> bool {
        let limited =
            const { &Limited { name: std::any::type_name::<Inner>, cancel: Cancel::of::<B, T>() } };
        let (fiber, mut scheduler) = (self.fiber(), self.scheduler());
        let Some(slot) = scheduler.slots.get(fiber) else { return false };
        if slot.flags.has(Flags::STOPPED.or(Flags::PAUSED)) || scheduler.reaping {
            return false;
        }
        let Some(top) = scheduler.top_if_child::<B, Option<T>>(slot) else { return false };
        scheduler.set_alarm(fiber, (top, limited), length)
    }
}
