//! Gives replayed fibers their saved deadlines and waits.

use super::state::{FiberState, PhaseName, Timing, Wait};
use crate::behaviour::{OwnerKey, Phase, Reason};
use crate::fiber::{Fiber, Flags, Held, Queued, State, Woken};
use crate::group::Watched;
use crate::queue::{PhaseQueue, Queue};
use crate::runtime::Pass;
use crate::time::Deadline;

impl Pass<'_> {
    /// Brings a fiber's speed and pause up to date, after its parent's, and gives it its saved deadline.
    /// The restore must be over, and the fiber must not have been given its wait yet. Says whether
    /// its pause and speed are as they were.
    pub fn set_timing(&self, fiber: &Fiber, state: &FiberState) -> bool {
        if fiber.is(Flags::PAUSED | Flags::SCALED)
            || !(self.tunings.is_empty() && self.holds.is_empty())
        {
            self.retune(fiber);
        }
        fiber.set(Flags::STEPPED, false);
        fiber.set(Flags::ASKED, state.is_asked);
        let is_as_paused = state.is_paused == fiber.is(Flags::PAUSED);
        let Some(Timing { deadline, rate, is_past, chain, retiming, memo }) = state.timing else {
            fiber.set(Flags::PAST_DEADLINE, false);
            return is_as_paused;
        };
        // A hold that no script has taken may have begun or ended since the snapshot.
        let (clocks, clock) = (&self.game().clocks, deadline.clock);
        fiber.move_deadline(match self.rate(fiber, clock) {
            now if now == rate => deadline,
            now => Deadline::after(deadline.left(rate, clocks), clock, now, clocks),
        });
        fiber.set(Flags::PAST_DEADLINE, is_past);
        self.restart_chain(fiber, chain);
        self.set_retiming(fiber, retiming);
        self.memo(fiber).set(memo);
        is_as_paused && self.rate(fiber, clock) == rate
    }

    /// Gives fibers their saved waits. `phase` finds a phase. `watch` makes sure that an entity's removal
    /// is noticed, and says whether it is in the world.
    pub fn resume_waits(
        &self,
        waits: &[(&Fiber, &FiberState)],
        phase: impl Fn(&PhaseName) -> Option<Phase>,
        watch: impl Fn(OwnerKey) -> bool,
    ) {
        // Timers and next-frame waiters are ordered by their stamps wherever they are put. The others must
        // join their queues in that order, and go first: `Wait::Cleanup` stops fibers, which cannot be taken
        // out of a list of next-frame waiters while that is unsorted.
        let is_queued = |(_, state): &&(_, &FiberState)| {
            !matches!(state.wait, Wait::Timer | Wait::NextFrame { .. })
        };
        let mut queued = Vec::from_iter(waits.iter().filter(is_queued));
        queued.sort_unstable_by_key(|(_, state)| state.stamp);
        let last = waits.iter().map(|(_, state)| state.stamp).max();
        if let Some(last) = last.filter(|&last| last > self.saving.stamps.get()) {
            self.saving.stamps.set(last);
            self.counts.sleeps.set(last as u32);
        }
        self.saving.waiters.sort();
        self.saving.keeps_stamps.set(true);
        for (fiber, state) in queued.into_iter().chain(waits.iter().filter(|it| !is_queued(it))) {
            self.saved_row(fiber).stamp.set(state.stamp);
            self.resume_wait(fiber, state, &phase, &watch);
        }
        self.saving.keeps_stamps.set(false);
        self.saving.waiters.sort();

        // The replays have taken their holds again, so most of these end up as they were.
        let mut untuned = self.saving.untuned.borrow_mut();
        for fiber in untuned.drain(..).filter_map(|row| self.fibers.get(row)) {
            if !fiber.is_vacant() {
                self.walk_tree(fiber, |fiber| !fiber.is(Flags::STOPPED) && self.retune(fiber));
            }
        }
    }

    fn resume_wait(
        &self,
        fiber: &Fiber,
        state: &FiberState,
        phase: impl Fn(&PhaseName) -> Option<Phase>,
        watch: impl Fn(OwnerKey) -> bool,
    ) {
        if fiber.is(Flags::STOPPED) {
            return;
        }
        let (last_ran, is_fixed) = (self.number(), fiber.is(Flags::FIXED));
        let set_aside = |held, by| {
            let is_still_paused = state.is_set_aside && fiber.is(by);
            is_still_paused.then(|| fiber.set_state(State::Paused(held))).is_some()
        };
        let wake = |woken| {
            if !set_aside(Held::Runnable { woken, last_ran }, Flags::PAUSED) {
                let queue = Queue::of(fiber.home_key(), PhaseQueue::Woken);
                self.enqueue(fiber, Queued::Woken(woken), queue);
                self.unwatch(fiber);
            }
        };
        match state.wait {
            Wait::Start if set_aside(Held::Start, Flags::SET_PAUSED) => {}
            Wait::Start => self.queue_start(fiber),
            Wait::Cleanup if fiber.is(Flags::ARM) => {}
            Wait::Cleanup => self.stop_into(fiber, Queue::NEXT_CLEANUPS),
            Wait::NextFrame { due_in } => {
                let is_due = due_in == Some(self.game().clocks.tick(is_fixed));
                self.wait_next_frame(fiber, is_due || state.is_set_aside && due_in.is_some());
            }
            Wait::Timer => self.sleep(fiber),
            Wait::Phase(ref name) => {
                let phase = self.phase_id(phase(name).unwrap_or_default());
                self.phases.note_use(phase);
                if !set_aside(Held::Phase(phase), Flags::PAUSED) {
                    self.wait_for_phase(fiber, phase);
                }
            }
            Wait::Turn { is_receiver } => {
                wake(if is_receiver { Woken::Receiver } else { Woken::Plain })
            }
            Wait::Message => {
                let (reason, ticket) = (Reason::Subscription, self.ticket().number);
                fiber.set_state(State::Blocked { reason, ticket, last_ran });
            }
            Wait::Ended(number) => match self.find_script(number) {
                Some(other) => self.watch(fiber, Watched::Fiber(other.id())),
                None => wake(Woken::Plain),
            },
            Wait::Despawned(owner) if watch(owner) => self.watch(fiber, Watched::Owner(owner)),
            Wait::Despawned(_) => wake(Woken::Plain),
            Wait::AskedToStop => fiber.set_state(State::UntilAsked { last_ran }),
            Wait::Arms | Wait::Parent | Wait::Forever => {}
        }
    }
}
