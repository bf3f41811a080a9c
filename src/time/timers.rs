//! All timers: a wheel for each home phase and clock, and the queue of those that are firing.

use super::chunks::Chunks;
use super::due::Due;
use super::wheel::Wheel;
use super::{Clock, Clocks, Timer};
use crate::behaviour::{FiberId, PhaseId, TimerId};
use crate::collections::Storage;

/// The most buckets in use at once that a reservation allows for.
const RESERVED_BUCKETS: usize = 2048;

/// A timer's id changes when the timer moves. The methods that move timers report each new id.
#[derive(Default)]
pub(crate) struct Timers {
    /// Indexed by `wheel_number`. A wheel is made when it is first needed.
    wheels: Vec<Option<Wheel>>,
    chunks: Chunks,
    due: Due,
    /// The home phase whose timers are firing, and the clocks that they are on.
    firing: Option<(PhaseId, [Clock; 2])>,
}

#[inline(always)]
fn wheel_number(home: PhaseId, clock: Clock) -> usize {
    home.index() * Clock::ALL.len() + clock as usize
}

impl Timers {
    #[inline(always)]
    pub fn any_firing(&self) -> bool {
        self.firing.is_some()
    }

    /// Whether a timer belongs among those that are firing now, and so is in no wheel.
    #[inline(always)]
    pub fn is_firing(&self, home: PhaseId, clock: Clock, deadline: f64, clocks: &Clocks) -> bool {
        deadline <= clocks.now(clock)
            && self.firing.is_some_and(|(phase, on)| phase == home && on.contains(&clock))
    }

    /// Starts a timer. It has no id if it joins those that are firing now.
    #[inline(always)]
    pub fn insert(
        &mut self,
        home: PhaseId,
        clock: Clock,
        timer: Timer,
        clocks: &Clocks,
    ) -> Option<TimerId> {
        if self.is_firing(home, clock, timer.deadline.0, clocks) {
            std::hint::cold_path();
            self.due.push(Timer { deadline: timer.deadline - clocks.now(clock), ..timer });
            return None;
        }
        let wheel = match self.wheels.get_mut(wheel_number(home, clock)) {
            Some(Some(wheel)) => wheel,
            _ => add_wheel(&mut self.wheels, home, clock, clocks),
        };
        Some(wheel.insert(&mut self.chunks, timer))
    }

    /// Cancels a timer that is not firing. Another timer may take over its id, and is then returned.
    #[inline(always)]
    pub fn remove(&mut self, id: TimerId) -> Option<Timer> {
        let wheel = self.wheels[Wheel::number_of(&self.chunks, id) as usize].as_mut();
        wheel.expect("a timer is in a wheel").remove(&mut self.chunks, id)
    }

    /// Takes the due timers of a home phase out of the wheels of some clocks, which may be the same
    /// clock twice. If there are any, they are *firing* until `pop` has handed out the last.
    /// `latest` is the highest `order` that any timer has been given.
    #[inline]
    pub fn fire(
        &mut self,
        home: PhaseId,
        on: [Clock; 2],
        clocks: &Clocks,
        latest: u32,
        moved: impl Fn(Timer, TimerId),
    ) -> bool {
        for &clock in &on[usize::from(on[0] == on[1])..] {
            if let Some(Some(wheel)) = self.wheels.get_mut(wheel_number(home, clock)) {
                let (now, due) = (clocks.now(clock), &mut self.due.gathered);
                let start = due.len();
                wheel.take_due(&mut self.chunks, now, due, &moved);
                // Deadlines on different clocks can be compared once they count from now.
                due[start..].iter_mut().for_each(|timer| timer.deadline -= now);
            }
        }
        let any = !self.due.gathered.is_empty();
        if any {
            self.due.sort(latest);
            self.firing = Some((home, on));
        }
        any
    }

    /// The next timer to fire, with its deadline counted from now. It may have been cancelled since.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<Timer> {
        let timer = self.due.pop();
        if timer.is_none() {
            self.firing = None;
        }
        timer
    }

    /// The fibers whose timers will fire next, roughly in order.
    #[inline(always)]
    pub fn upcoming(&self) -> impl Iterator<Item = FiberId> {
        self.due.upcoming().filter_map(|timer| timer.fiber)
    }

    /// Starts loading a timer that may soon be cancelled into the cache.
    #[inline(always)]
    pub fn prefetch(&self, id: TimerId) {
        self.chunks.prefetch(id);
    }

    /// Drops every timer on a clock that has just been wound back.
    pub fn clear(&mut self, clock: Clock, clocks: &Clocks) {
        let wheels = self.wheels.iter_mut().skip(clock as usize).step_by(Clock::ALL.len());
        for wheel in wheels.flatten() {
            wheel.reset(&mut self.chunks, clocks.now(clock), &mut Vec::new());
        }
    }

    /// Follows clocks that a restore has set. Every timer keeps its deadline.
    #[cfg(feature = "save")]
    pub fn rewind(&mut self, clocks: &Clocks, moved: impl Fn(Timer, TimerId)) {
        for (wheel, clock) in self.wheels.iter_mut().zip(Clock::ALL.into_iter().cycle()) {
            let Some(wheel) = wheel else { continue };
            wheel.rewind(&mut self.chunks, clocks.now(clock), &mut self.due.gathered, &moved);
        }
    }

    /// Follows clocks that have been set to another time. There must be no timers.
    pub fn jump_to(&mut self, clocks: &Clocks) {
        for (wheel, clock) in self.wheels.iter_mut().zip(Clock::ALL.into_iter().cycle()) {
            wheel.iter_mut().for_each(|wheel| wheel.jump_to(clocks.now(clock)));
        }
    }

    /// Makes the wheels of a home phase now, so that its first timers need not allocate.
    pub fn reserve_wheels(&mut self, home: PhaseId, is_fixed: bool, clocks: &Clocks) {
        for clock in [Clock::game(is_fixed), Clock::Real, Clock::frames(is_fixed)] {
            add_wheel(&mut self.wheels, home, clock, clocks);
        }
    }

    /// Holds room for `timers`, and gives back what else is not in use. No timer may be firing.
    pub fn fit(&mut self, timers: usize, moved: impl Fn(Timer, TimerId)) {
        let fresh = Chunks::with_capacity(timers, timers.min(RESERVED_BUCKETS));
        let mut old = std::mem::replace(&mut self.chunks, fresh);
        for wheel in self.wheels.iter_mut().flatten() {
            wheel.move_to(&mut old, &mut self.chunks, &moved);
        }
        self.due.fit(timers);
    }

    pub fn bytes(&self) -> usize {
        let wheels = self.wheels.iter().flatten().count() * Wheel::BYTES;
        wheels + self.wheels.bytes() + self.chunks.bytes() + self.due.bytes()
    }
}

#[cold]
fn add_wheel<'a>(
    wheels: &'a mut Vec<Option<Wheel>>,
    home: PhaseId,
    clock: Clock,
    clocks: &Clocks,
) -> &'a mut Wheel {
    let number = wheel_number(home, clock);
    wheels.resize_with(wheels.len().max(number + 1), || None);
    wheels[number].get_or_insert_with(|| Wheel::new(number as u32, clocks.now(clock)))
}
