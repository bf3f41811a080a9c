//! A fiber's mark on a clock, and the ticket that wakes it there.

use super::Scheduler;
use super::slot::{Flags, Slot, State};
use crate::table::NIL;
use crate::time::{Clock, Ticket, Wheel};

/// When a wait is over.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    At(f64),
    /// After this much more, on a clock that stands still for now.
    Frozen(f64),
}

impl Mark {
    /// `left` from `now`, for one whose time runs at `rate`.
    #[inline(always)]
    pub fn ahead(now: f64, left: f64, rate: f64) -> Self {
        if rate == 1.0 && now + left > now {
            return Self::At(now + left);
        }
        std::hint::cold_path();
        if rate == 0.0 {
            return Self::Frozen(left);
        }
        let deadline = now + left / rate;
        Self::At(if deadline == now && left > 0.0 { now.next_up() } else { deadline })
    }

    /// The inverse of `ahead`. It is negative once the mark has passed.
    #[inline]
    pub fn left(self, now: f64, rate: f64) -> f64 {
        match self {
            Self::At(deadline) => (deadline - now) * rate,
            Self::Frozen(left) => left,
        }
    }

    /// When it rings for a fiber with these flags, unless it cannot as things stand.
    #[inline]
    pub fn deadline(self, flags: Flags) -> Option<f64> {
        match self {
            Self::At(deadline) => Some(deadline),
            // A wait that was over before the speed fell to zero is still over.
            Self::Frozen(left) => (left <= 0.0 && !flags.has(Flags::PAUSED)).then_some(0.0),
        }
    }
}

impl Slot {
    #[inline]
    fn time_mark(&self) -> Mark {
        if self.flags.has(Flags::FROZEN) { Mark::Frozen(self.mark) } else { Mark::At(self.mark) }
    }

    /// When the fiber's timer rings, unless it cannot as things stand.
    #[inline]
    pub(super) fn deadline(&self) -> Option<f64> {
        self.time_mark().deadline(self.flags)
    }
}

impl Scheduler {
    /// How fast `clock` runs for a fiber.
    #[inline(always)]
    pub(super) fn rate_on(&self, slot: &Slot, clock: Clock) -> f64 {
        if slot.flags.has(Flags::PAUSED) {
            0.0
        } else if slot.detail != NIL && clock.heeds_speed() {
            self.details[slot.detail].speed
        } else {
            1.0
        }
    }

    /// The fiber's own time until its mark. It is negative once that has passed.
    #[inline]
    pub(super) fn until_mark(&self, fiber: u32) -> f64 {
        let slot = &self.slots[fiber];
        slot.time_mark().left(self.clocks.now(slot.clock), self.rate_on(slot, slot.clock))
    }

    /// Sets the fiber's mark `left` of its own time ahead. Speed and pause move it from then on.
    #[inline(always)]
    pub(super) fn set_mark(&mut self, fiber: u32, clock: Clock, left: f64) {
        let mark =
            Mark::ahead(self.clocks.now(clock), left, self.rate_on(&self.slots[fiber], clock));
        let slot = &mut self.slots[fiber];
        let (Mark::At(value) | Mark::Frozen(value)) = mark;
        slot.flags.set(Flags::FROZEN, matches!(mark, Mark::Frozen(_)));
        (slot.clock, slot.mark) = (clock, value);
    }

    /// Moves the mark on by `gap` of the fiber's own time.
    pub(super) fn move_mark(&mut self, fiber: u32, gap: f64) {
        let rate = self.rate_on(&self.slots[fiber], self.slots[fiber].clock);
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
        let Slot { token, home, clock, .. } = *slot;
        self.file(Ticket { deadline: deadline.into(), token, fiber }, home, clock);
    }

    /// Puts a ticket in the wheel of a home and a clock, or among the due if those are being run.
    #[inline(always)]
    pub(super) fn file(&mut self, ticket: Ticket, home: u8, clock: Clock) {
        let (role, now, deadline) = (clock.role(), self.clocks.now(clock), ticket.deadline.0);
        if deadline <= now && home == self.phase && self.ringing & (1 << role) != 0 {
            self.due.push(Ticket { deadline: (deadline - now).into(), ..ticket });
        } else {
            self.file_ahead(ticket, home, clock);
        }
    }

    /// Like `file`, for a ticket that cannot be due in the current pass.
    #[inline(always)]
    pub(super) fn file_ahead(&mut self, ticket: Ticket, home: u8, clock: Clock) {
        let home = &mut self.phases[usize::from(home)];
        home.is_used = true;
        home.wheels[clock.role()]
            .get_or_insert_with(|| Wheel::new(self.clocks.now(clock)))
            .insert(&mut self.chunks, ticket);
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
                wheel.take_due(&mut self.chunks, now, &mut self.due.gathered);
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
            let Some(slot) = self.slots.get_mut(ticket.fiber) else {
                self.ring_alarm(ticket);
                continue;
            };
            let late = |deadline| deadline - self.clocks.now(slot.clock);
            if slot.holds(ticket, State::Timer)
                && slot.deadline().map(late) == Some(ticket.deadline.0)
            {
                slot.state = State::Running;
                self.timers -= 1;
                return Some(ticket.fiber);
            }
        }
        self.ringing = 0;
        None
    }

    pub fn begin_frame(&mut self, dt: f64) {
        self.resumes_before = std::mem::take(&mut self.resumes);
        self.clocks.begin_frame(dt);
        self.inbox.age_wakes();
        self.run_lists.turn(&self.chunks, false);
        Clock::RUNNING.into_iter().for_each(|clock| self.wind_back(clock));
    }

    /// Begins the next step that this frame is owed, if there is one.
    pub fn next_fixed_step(&mut self) -> bool {
        let stepped = self.clocks.next_fixed_step();
        if stepped {
            self.run_lists.turn(&self.chunks, true);
            self.wind_back(Clock::Fixed);
        }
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
                wheel.reset(&mut self.chunks, self.clocks.now(clock));
            }
        }
        self.wind_back_alarms(clock, shift);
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
