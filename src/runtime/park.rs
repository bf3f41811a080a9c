//! Puts a fiber into the wait that it has yielded, and takes it out again.

use super::{Pass, Runtime, STRAY};
use crate::behaviour::{PhaseId, Step};
use crate::collections::Links;
use crate::fiber::{Fiber, Flags, Held, Queued, State, Woken};
use crate::group::Watched;
use crate::queue::{PhaseQueue, Queue};
use crate::time::{Clock, FRAME};

const NAN_WAIT: &str = "it waited for NaN seconds";

impl Pass<'_> {
    /// Parks a fiber that has not been stopped. The error says why the fiber must fail instead.
    #[inline(always)]
    pub(super) fn park(&self, fiber: &Fiber, step: &Step) -> Result<(), &'static str> {
        self.unpark(fiber);
        if let Step::Seconds(length) | Step::RealSeconds(length) = *step
            && length > 0.0
        {
            let is_real = matches!(step, Step::RealSeconds(_));
            self.sleep_for(fiber, length, if is_real { Clock::Real } else { fiber.game_clock() });
            return Ok(());
        }
        // Giving way takes no time, so it does not count as a wait.
        if !matches!(step, Step::GiveWay) {
            fiber.set(Flags::PAST_DEADLINE, false);
        }
        match *step {
            Step::Nan(call) => {
                self.blame(call, NAN_WAIT);
                return Err(NAN_WAIT);
            }
            Step::NextFrame | Step::Seconds(_) | Step::RealSeconds(_) => {
                self.wait_next_frame(fiber, false)
            }
            Step::Frames(count) => {
                let clock = Clock::frames(fiber.is(Flags::FIXED));
                self.begin_deadline(fiber, f64::from(count) * FRAME, clock);
                self.sleep(fiber);
            }
            Step::Deadline(serial) => {
                fiber.deadline_numbered(serial).ok_or(super::sleep::LOST_DEADLINE)?;
                self.sleep_or_catch_up(fiber);
            }
            Step::Phase(phase) => {
                self.phases.note_use(phase);
                self.wait_for_phase(fiber, phase);
            }
            Step::Listen { phase, again } => {
                self.phases.get(phase).ok_or(STRAY)?;
                self.phases.note_use(phase);
                let queue = if again { PhaseQueue::Listeners } else { PhaseQueue::NextListeners };
                self.listen(fiber, phase, queue);
            }
            Step::Block(reason, ticket) if self.is_fresh(ticket, fiber) => {
                let last_ran = self.number();
                fiber.set_state(State::Blocked { reason, ticket: ticket.number, last_ran });
            }
            // A hand-written wrapper has held on to the instruction, so its wake-up may have come
            // and gone. The waiter is resumed to look for itself.
            Step::Block(..) | Step::Reschedule => {
                self.make_runnable(fiber, Woken::Plain, self.number())
            }
            Step::Ended(other) => self.watch(fiber, Watched::Fiber(other)),
            Step::Despawned(owner) => self.watch(fiber, Watched::Owner(owner)),
            Step::AskedToStop if !fiber.is(Flags::ASKED) => {
                fiber.set_state(State::UntilAsked { last_ran: self.number() });
            }
            Step::Forever => fiber.set_state(State::Forever),
            Step::GiveWay if self.may_be_beaten(fiber) => self.give_way(fiber),
            Step::GiveWay | Step::AskedToStop => {
                self.make_runnable(fiber, Woken::Plain, self.number())
            }
            Step::Call | Step::Join(_) | Step::Spent => return Err(STRAY),
        }
        Ok(())
    }

    pub(super) fn watch(&self, fiber: &Fiber, watched: Watched) {
        if fiber.is(Flags::SAVED) {
            self.stamp(fiber);
        }
        let watch = self.watches.add(fiber.id(), watched);
        fiber.set_state(State::Watching { watch, last_ran: self.number() });
    }
}

impl Runtime {
    /// Takes a fiber out of whatever it waits in, and leaves it `Running`.
    #[inline(always)]
    pub(super) fn unpark(&self, fiber: &Fiber) {
        match fiber.state() {
            State::Running => return,
            State::NextFrame { batch, .. } if fiber.is(Flags::SAVED) => {
                self.remove_script_waiter(fiber, batch)
            }
            State::NextFrame { batch, .. } => self.batches.borrow_mut().remove(batch, fiber.id()),
            State::Timer { .. } => self.end_sleep(fiber),
            State::Queued(_, links) => self.leave_queue(links),
            State::Watching { watch, .. } => self.watches.remove(watch),
            _ => {}
        }
        fiber.set_state(State::Running);
    }

    #[inline(never)]
    fn leave_queue(&self, links: Links) {
        self.queues.through(&self.fibers).unlink(links);
    }

    /// Has a `Running` fiber wait for its home's next frame or step, or for this one if it `is_due`.
    #[inline(always)]
    pub(super) fn wait_next_frame(&self, fiber: &Fiber, is_due: bool) {
        // A fiber with too many abandoned frames has no current one. It fails when it is resumed.
        let frame = fiber.stack.current().or_else(|| fiber.stack.top());
        match frame.filter(|_| !fiber.is(Flags::PAUSED)) {
            Some(frame) => {
                let batch = match fiber.is(Flags::SAVED) {
                    true => self.add_script_waiter(fiber),
                    false => self.batches.borrow_mut().insert(
                        fiber.id(),
                        fiber.home_key(),
                        frame.body_type,
                    ),
                };
                let since =
                    self.clocks_of(fiber).tick(fiber.is(Flags::FIXED)).wrapping_sub(is_due.into());
                fiber.set_state(State::NextFrame { batch, since });
            }
            None => fiber.set_state(State::Paused(Held::NextFrame { is_due })),
        }
    }

    /// Has a fiber that is in no queue wait for the next pass of a phase.
    pub(super) fn wait_for_phase(&self, fiber: &Fiber, phase: PhaseId) {
        let timeline = self.timeline_of(fiber);
        let why = Queued::Phase(phase, timeline.parity(phase).get());
        self.enqueue(fiber, why, timeline.queue(phase, PhaseQueue::NextWaiters));
    }

    /// The same for a listener, which joins this queue of the phase.
    #[inline]
    pub(super) fn listen(&self, fiber: &Fiber, phase: PhaseId, queue: PhaseQueue) {
        let timeline = self.timeline_of(fiber);
        let why = Queued::Listener(phase, timeline.parity(phase).get());
        self.enqueue(fiber, why, timeline.queue(phase, queue));
    }

    /// Puts a fiber that is in no queue at the back of one.
    #[inline(always)]
    pub(super) fn enqueue(&self, fiber: &Fiber, why: Queued, queue: Queue) {
        if fiber.is(Flags::SAVED) {
            self.stamp(fiber);
        }
        fiber.set_state(State::Queued(why, Links::default()));
        self.queues.through(&self.fibers).push_back(queue, fiber.id(), fiber);
    }

    /// Takes the first fiber out of a queue, and says why it was there.
    #[inline(always)]
    pub(super) fn dequeue(&self, queue: Queue) -> Option<(&Fiber, Queued)> {
        let fiber = self.queues.through(&self.fibers).pop_front(queue)?;
        let State::Queued(why, _) = fiber.state() else {
            unreachable!("segue bug: a fiber in a queue is not `Queued`")
        };
        if fiber.is(Flags::SAVED) {
            self.touch(fiber);
        }
        fiber.set_state(State::Running);
        Some((fiber, why))
    }

    /// Moves all fibers of the queue `from` to the back of `to`.
    #[inline(always)]
    pub(super) fn requeue(&self, from: Queue, to: Queue) {
        if !self.queues.is_empty(from) {
            self.queues.through(&self.fibers).append(to, from);
        }
    }
}
