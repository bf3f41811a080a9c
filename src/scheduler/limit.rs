//! Setting an alarm on the running frame.

use std::any::TypeId;

use super::alarms::{Limited, UNFILED};
use super::child::{Cancel, Child};
use super::slot::Flags;
use super::timers::Mark;
use super::{Pass, Scheduler};
use crate::behaviour::Behaviour;
use crate::pool::Block;
use crate::table::NIL;

impl Scheduler {
    /// Gives a fiber that has a `detail` a row for an alarm inside those that it has.
    fn claim_alarm(&mut self, fiber: u32, detail: u32) -> u32 {
        let (slot, detail) = (&self.slots[fiber], &mut self.details[detail]);
        if detail.alarm == NIL && detail.first_alarm != NIL {
            return detail.first_alarm;
        }
        let (index, alarm) = self.alarms.rows.claim();
        (alarm.fiber, alarm.outer) = (fiber, detail.alarm);
        if (alarm.home, alarm.clock) != (slot.home, slot.game_clock()) {
            self.cancelled += usize::from(alarm.filed != UNFILED);
            (alarm.home, alarm.clock, alarm.filed) = (slot.home, slot.game_clock(), UNFILED);
        }
        if detail.alarm == NIL {
            detail.first_alarm = index;
        }
        index
    }
}

impl Pass<'_> {
    /// Has the running frame give `None` once `length` has passed, which is above zero and finite.
    /// It does so only if that frame is an awaited `B` with no limit yet, on a fiber that is neither
    /// stopped nor paused, and says whether it did. `Inner` is the behaviour that the `B` runs.
    #[inline(always)]
    pub fn limit<B: Behaviour<Option<T>>, T: Send + 'static, Inner>(&self, length: f64) -> bool {
        let kind = const {
            &Limited {
                id: TypeId::of::<Child<B, Option<T>>>(),
                name: std::any::type_name::<Inner>,
                cancel: Cancel::of::<B, T>(),
            }
        };
        self.set_alarm(kind, length)
    }

    /// Sets a fiber's only alarm in the row that it has, at normal speed, and passes on the rest.
    #[inline(never)]
    fn set_alarm(&self, kind: &'static Limited, length: f64) -> bool {
        // SAFETY: the scheduler is not used after a call.
        let scheduler = unsafe { self.briefly() };
        let Some(slot) = scheduler.slots.get(self.fiber()) else { return false };
        let Some(top) = slot.block else { return false };
        // SAFETY: that is the site of a frame.
        let id = unsafe { scheduler.sites.known(slot.site) }.id;
        if slot.flags.has(Flags::STOPPED.or(Flags::PAUSED)) || scheduler.reaping || id != kind.id {
            return false;
        }
        if let Some(detail) = scheduler.details.get_mut(slot.detail)
            && (detail.alarm, detail.speed.to_bits()) == (NIL, 1f64.to_bits())
            && let Some(alarm) = scheduler.alarms.rows.get_mut(detail.first_alarm)
            && let now = scheduler.clocks.now(alarm.clock)
            && now + length > now
        {
            let (token, pass) = (scheduler.token.wrapping_add(1), scheduler.pass);
            (alarm.frame, alarm.mark) = (Some((top, kind)), Mark::At(now + length));
            (alarm.token, alarm.raced_in, alarm.has_rung) = (token, pass, false);
            scheduler.token = token;
            detail.alarm = detail.first_alarm;
            scheduler.alarms.set += 1;
            return alarm.filed.0 <= now + length
                || self.file_new_alarm(detail.alarm, now + length);
        }
        self.set_any_alarm(top, kind, length)
    }

    #[inline(never)]
    fn file_new_alarm(&self, alarm: u32, deadline: f64) -> bool {
        let mut scheduler = self.scheduler();
        let (ticket, home, clock) = scheduler.alarm_ticket(alarm, deadline);
        scheduler.file_ahead(ticket, home, clock);
        true
    }

    #[inline(never)]
    fn set_any_alarm(&self, top: Block, kind: &'static Limited, length: f64) -> bool {
        let (fiber, scheduler) = (self.fiber(), &mut *self.scheduler());
        let detail = scheduler.detail_of(fiber);
        let raced_in = match scheduler.alarms.rows.get(scheduler.details[detail].alarm) {
            Some(outer) if outer.is_on(top) => return false,
            outer => outer.map_or(scheduler.pass, |outer| outer.raced_in),
        };
        let (index, rate) = (scheduler.claim_alarm(fiber, detail), scheduler.alarm_rate(fiber));
        scheduler.token = scheduler.token.wrapping_add(1);
        let alarm = &mut scheduler.alarms.rows[index];
        alarm.frame = Some((top, kind));
        alarm.mark = Mark::ahead(scheduler.clocks.now(alarm.clock), length, rate);
        (alarm.token, alarm.raced_in, alarm.has_rung) = (scheduler.token, raced_in, false);
        scheduler.details[detail].alarm = index;
        scheduler.alarms.set += 1;
        scheduler.file_alarm(index);
        true
    }
}
