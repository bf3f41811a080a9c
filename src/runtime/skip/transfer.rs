//! Moves the fibers of a skip from the game's timeline to the skip's, and back.

use std::cell::Cell;

use crate::behaviour::FiberId;
use crate::collections::Storage;
use crate::fiber::{Fiber, Flags, Queued, State};
use crate::queue::{PhaseQueue, Queue};
use crate::runtime::{Pass, Runtime, Stage, Timeline};
use crate::scope::Progress;
use crate::time::Deadline;

/// The lists of `move_queued`, which are empty between its calls. Each `Queue` is one of the skip's.
#[derive(Default)]
pub(super) struct Search {
    /// The first and the last fiber that it has yet to look at in each of the game's queues.
    unseen: Vec<(FiberId, FiberId, Queue)>,
    /// The fibers that it has taken from the back of those, last first.
    from_back: Vec<(FiberId, Queued, Queue)>,
}

impl Search {
    pub fn bytes(&self) -> usize {
        self.unseen.bytes() + self.from_back.bytes()
    }
}

impl Runtime {
    /// Calls `visit` with the fibers of the skip, as `walk_tree` does.
    pub(super) fn walk_skip(&self, visit: impl Fn(&Fiber) -> bool) {
        let roots = self.skips.roots.borrow();
        let roots = roots.iter().filter_map(|&root| self.fibers.find(root));
        roots.for_each(|root| self.walk_tree(root, &visit));
    }

    /// Moves a fiber's deadline, grace and wait to the other timeline. If it is in a queue, it stays there.
    fn move_fiber(&self, fiber: &Fiber, to: &Timeline) {
        let from = self.timeline_of(fiber);
        if fiber.is(Flags::SAVED) {
            self.touch(fiber);
        }
        self.cancel_timer(fiber);
        fiber.set(Flags::SKIPPING, to.is_skip);
        if !to.is_skip {
            self.forget_catching_up(fiber);
        }

        if let Some(Deadline { clock, value }) = fiber.deadline()
            && self.rate(fiber, clock) != 0.0
        {
            let shift = to.clocks.now(clock) - from.clocks.now(clock);
            fiber.move_deadline(Deadline { clock, value: value + shift });
        }
        if fiber.is(Flags::ASKED)
            && let Some(end) = from.graces.borrow_mut().remove(fiber.id())
        {
            let shift = to.clocks.time().time() - from.clocks.time().time();
            to.graces.borrow_mut().limit(fiber.id(), end + shift);
        }

        let rebased =
            |phase, parity: bool| parity ^ from.parity(phase).get() ^ to.parity(phase).get();
        match fiber.state() {
            State::Timer { order, .. } => self.start_timer(fiber, order),
            State::NextFrame { since, .. } => {
                self.unpark(fiber);
                self.wait_next_frame(fiber, since != from.clocks.tick(fiber.is(Flags::FIXED)));
            }
            State::Queued(Queued::Phase(phase, parity), links) => {
                fiber.set_state(State::Queued(Queued::Phase(phase, rebased(phase, parity)), links));
            }
            State::Queued(Queued::Listener(phase, parity), links) => {
                fiber.set_state(State::Queued(
                    Queued::Listener(phase, rebased(phase, parity)),
                    links,
                ));
            }
            _ => {}
        }
    }

    /// Each queue of the game's timeline, with the skip's queue of the same name.
    fn queue_pairs(&self) -> impl Iterator<Item = [Queue; 2]> {
        let general = [Queue::starts, Queue::next_starts].map(|of| [false, true].map(of));
        let of_phases = self.phases.ids().flat_map(|phase| {
            PhaseQueue::ALL.map(|queue| self.timelines.each_ref().map(|it| it.queue(phase, queue)))
        });
        general.into_iter().chain(of_phases)
    }

    /// Moves the fibers of the skip that are in the game's queues to the skip's, in the same order.
    ///
    /// Only its queue knows a fiber's place, so the queues are searched. The search goes in from both
    /// ends of them all in step, so a long queue costs nothing unless such a fiber is deep inside one.
    fn move_queued(&self, count: usize) {
        let (rings, left) = (self.queues.through(&self.fibers), Cell::new(count));
        let take = |id: FiberId| {
            let fiber = &self.fibers[id];
            let (true, State::Queued(why, _)) = (fiber.is(Flags::SKIPPING), fiber.state()) else {
                return None;
            };
            self.unpark(fiber);
            left.update(|left| left - 1);
            Some(why)
        };
        let Search { unseen, from_back } = &mut *self.skips.search.borrow_mut();
        let whole = |[from, to]: [Queue; 2]| Some((rings.first(from)?, rings.last(from)?, to));
        unseen.extend(self.queue_pairs().filter_map(whole));
        while left.get() > 0 && !unseen.is_empty() {
            unseen.retain_mut(|span| {
                let (first, last, to) = *span;
                let inner = rings.after(first).zip(rings.before(last));
                if let Some(why) = take(first) {
                    self.enqueue(&self.fibers[first], why, to);
                }
                if first != last
                    && let Some(why) = take(last)
                {
                    from_back.push((last, why, to));
                }
                let inner = inner.filter(|&(second, _)| first != last && second != last);
                inner.inspect(|&(first, last)| *span = (first, last, to)).is_some()
            });
        }
        unseen.clear();
        for (id, why, to) in from_back.drain(..).rev() {
            self.enqueue(&self.fibers[id], why, to);
        }
    }
}

impl Pass<'_> {
    pub(super) fn move_to_skip(&self) {
        let (game, skipped) = (self.game(), self.skipped());
        skipped.clocks.set_to(&game.clocks);
        skipped.timers.borrow_mut().jump_to(&skipped.clocks);
        skipped.pass.set(game.pass.get());

        let queued = Cell::new(0);
        self.with_skip_pass(false, |pass| {
            self.walk_skip(|fiber| {
                let is_new = pass.adopt(fiber);
                let is_queued =
                    matches!(fiber.state(), State::Queued(..)) && !fiber.is(Flags::STOPPED);
                queued.update(|count| count + usize::from(is_new && is_queued));
                is_new
            });
        });
        if queued.get() > 0 {
            self.move_queued(queued.get());
        }
    }

    pub(super) fn move_back(&self) {
        self.walk_skip(|fiber| self.adopt(fiber));
        let skipped = |phase, queue| self.skipped().queue(phase, queue);
        // The skip has had its own pass of the phase that the game is in, so what it has left over
        // must wait for the next one.
        if let Stage::Posts(phase) | Stage::Starts(phase) | Stage::AfterStarts(phase) =
            self.counts.stage.get()
        {
            self.requeue(
                skipped(phase, PhaseQueue::NextListeners),
                skipped(phase, PhaseQueue::Listeners),
            );
            self.requeue(skipped(phase, PhaseQueue::Woken), skipped(phase, PhaseQueue::NextWoken));
            // These two moves put the phase's own starts, which are older, ahead of the next starts.
            self.requeue(Queue::next_starts(true), skipped(phase, PhaseQueue::Starts));
            self.requeue(skipped(phase, PhaseQueue::Starts), Queue::next_starts(true));
        }
        self.queue_pairs().for_each(|[game, skipped]| self.requeue(skipped, game));
    }

    /// Moves a fiber to this pass's timeline, and says whether it was on the other.
    fn adopt(&self, fiber: &Fiber) -> bool {
        if fiber.is(Flags::SKIPPING) == self.timeline.is_skip {
            return false;
        }
        self.move_fiber(fiber, self.timeline);

        // The turns of the last stage belong to a timeline too.
        let innermost = fiber.is(Flags::HAS_SCOPE_ROW).then(|| self.scopes.arms_of(fiber.id()));
        let scopes = || self.scopes.outwards(innermost.flatten());
        scopes().for_each(|scope| self.scopes[scope].turn.set(None));
        for scope in scopes().filter(|_| !fiber.is(Flags::STOPPED)) {
            if let Progress::Leading(_) = self.scopes[scope].progress.get() {
                self.await_settling(scope);
            }
        }
        if let State::GivingWay(_) = fiber.state() {
            self.give_way(fiber);
        }
        true
    }
}
