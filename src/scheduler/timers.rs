//! A fiber's mark on a clock, and the ticket that wakes it there.

use super::Scheduler;
use super::slot::{Flags, Slot, State};
use crate::table::NIL;
use crate::time::{Clock, Ticket, Wheel};

impl Slot {
    /// When the fiber's timer rings, unless it cannot as things stand.
    #[inline]
    pub(super) fn deadline(&self) -> Option<f64> {
        if !self.flags.has(Flags::FROZEN) {
            return Some(self.mark);
        }
        // A wait that was over before the speed fell to zero is still over.
        (self.mark <= 0.0 && !self.flags.has(Flags::PAUSED)).then_some(0.0)
    }
}

impl Scheduler {
    /// How fast the fiber's clock runs for it.
    #[inline(always)]
    pub(super) fn rate(&self, slot: &Slot) -> f64 {
        if slot.flags.has(Flags::PAUSED) {
            0.0
        } else if slot.detail != NIL && slot.clock.heeds_speed() {
            self.details[slot.detail].speed
        } else {
            1.0
        }
    }

    /// The fiber's own time until its mark. It is negative once that has passed.
    #[inline]
    pub(super) fn until_mark(&self, fiber: u32) -> f64 {
        let slot = &self.slots[fiber];
        if slot.flags.has(Flags::FROZEN) {
            return slot.mark;
        }
        (slot.mark - self.clocks.now(slot.clock)) * self.rate(slot)
    }

    /// Sets the fiber's mark `left` of its own time ahead. Speed and pause move it from then on.
    #[inline(always)]
    pub(super) fn set_mark(&mut self, fiber: u32, clock: Clock, left: f64) {
        let now = self.clocks.now(clock);
        let slot = &mut self.slots[fiber];
        slot.clock = clock;
        let is_plain = self.details.get(slot.detail).is_none_or(|detail| detail.speed == 1.0);
        if is_plain && !slot.flags.has(Flags::PAUSED.or(Flags::FROZEN)) && now + left != now {
            slot.mark = now + left;
        } else {
            self.set_mark_at_rate(fiber, now, left);
        }
    }

    fn set_mark_at_rate(&mut self, fiber: u32, now: f64, left: f64) {
        let rate = self.rate(&self.slots[fiber]);
        let slot = &mut self.slots[fiber];
        slot.flags.set(Flags::FROZEN, rate == 0.0);
        slot.mark = if rate == 0.0 { left } else { now + left / rate };
        if rate > 0.0 && slot.mark == now && left > 0.0 {
            slot.mark = now.next_up();
        }
    }

    /// Moves the mark on by `gap` of the fiber's own time.
    pub(super) fn move_mark(&mut self, fiber: u32, gap: f64) {
        let rate = self.rate(&self.slots[fiber]);
        self.slots[fiber].mark += if rate == 0.0 { gap } else { gap / rate };
    }

    /// Has a fiber that is in no queue sleep until its mark.
    #[inline(always)]
    pub(super) fn sleep(&mut self, fiber: u32) {
        self.new_ticket(fiber, State::Timer);
        self.timers += 1;
        self.file_timer(fiber);
    }

    /// Files a ticket for a fiber on a timer. It keeps its token, and so its place among equals.
    #[inline(always)]
    pub(super) fn file_timer(&mut self, fiber: u32) {
        let slot = &mut self.slots[fiber];
        slot.flags.set(Flags::PARITY, self.parity);
        let Some(deadline) = slot.deadline() else { return };
        let (role, now) = (slot.clock.role(), self.clocks.now(slot.clock));
        let ticket = Ticket { deadline: deadline.into(), token: slot.token, fiber };
        if deadline <= now && slot.home == self.phase && self.ringing & (1 << role) != 0 {
            self.due.push(Ticket { deadline: (deadline - now).into(), ..ticket });
        } else {
            let home = &mut self.phases[usize::from(slot.home)];
            home.is_used = true;
            home.wheels[role]
                .get_or_insert_with(|| Wheel::new(now))
                .insert(&mut self.tickets, ticket);
        }
    }

    /// Readies the current phase's due timers on the clocks whose roles are the bits of `roles`,
    /// and says whether there are any. Deadlines become relative, so that clocks can be compared.
    #[inline]
    pub(super) fn ring(&mut self, roles: u8) -> bool {
        let clocks = Clock::of_home(self.in_fixed_phase);
        let wheels = &mut self.phases[usize::from(self.phase)].wheels;
        for (role, wheel) in wheels.iter_mut().enumerate() {
            if let Some(wheel) = wheel.as_mut().filter(|_| roles & (1 << role) != 0) {
                let (now, start) = (self.clocks.now(clocks[role]), self.due.gathered.len());
                wheel.take_due(&mut self.tickets, now, &mut self.due.gathered);
                self.due.gathered[start..].iter_mut().for_each(|ticket| ticket.deadline.0 -= now);
            }
        }
        if self.due.gathered.is_empty() {
            return false;
        }
        self.due.order(self.token);
        self.ringing = roles;
        true
    }

    /// Takes the next due fiber off its timer.
    #[inline(always)]
    pub(super) fn next_due(&mut self) -> Option<u32> {
        while let Some(ticket) = self.due.pop() {
            let Some(slot) = self.slots.get_mut(ticket.fiber) else { continue };
            let late = |deadline| deadline - self.clocks.now(slot.clock);
            if slot.holds(ticket, State::Timer)
                && slot.deadline().map(late) == Some(ticket.deadline.0)
            {
                slot.state = State::Running;
                self.timers -= 1;
                if self.details.get(slot.detail).is_none_or(|detail| detail.join.is_none()) {
                    return Some(ticket.fiber);
                }
                self.leave_open(ticket.fiber);
            }
        }
        self.ringing = 0;
        None
    }

    pub fn begin_frame(&mut self, dt: f64) {
        self.resumes_before = std::mem::take(&mut self.resumes);
        self.clocks.begin_frame(dt);
        Clock::RUNNING.into_iter().for_each(|clock| self.wind_back(clock));
    }

    /// Begins the next step that this frame is owed, if there is one.
    pub fn next_fixed_step(&mut self) -> bool {
        let stepped = self.clocks.next_fixed_step();
        self.wind_back(Clock::Fixed);
        stepped
    }

    #[inline]
    fn wind_back(&mut self, clock: Clock) {
        if let Some(shift) = self.clocks.wind_back(clock) {
            self.follow_wind_back(clock, shift);
        }
    }

    #[cold]
    fn follow_wind_back(&mut self, clock: Clock, shift: f64) {
        for phase in &mut self.phases {
            let on_clock = Clock::of_home(phase.phase.is_fixed())[clock.role()] == clock;
            if let Some(wheel) = phase.wheels[clock.role()].as_mut().filter(|_| on_clock) {
                wheel.reset(&mut self.tickets, self.clocks.now(clock));
            }
        }
        for fiber in 0..self.slots.end() {
            if self.slots.get(fiber).is_some_and(|slot| slot.clock == clock) {
                let slot = &mut self.slots[fiber];
                if !slot.flags.has(Flags::FROZEN) {
                    slot.mark -= shift;
                }
                if slot.state == State::Timer {
                    self.file_timer(fiber);
                }
            }
        }
    }
}
