//! A node's wait as a plain value.
//!
//! This is all that skips, saving and inspection need of the queues: they walk a tree, read each node's wait,
//! and may take it out and put it back, on the other timeline or in another process.

use super::Scheduler;
use super::queues::{self, NEXT_CLEANUPS, PhaseQueue};
use crate::behaviour::{AnchorId, OwnerKey, PhaseId, Reason};
use crate::raw::QueueId;
use crate::scope;
use crate::target::{Marks, Watched};
use crate::tree::{Aside, Flags, Node, Queued, State, Woken};

/// What a node waits for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wait {
    /// Nothing: it is running, or is about to be in the current drive.
    Nothing,
    Start,
    /// It has been stopped.
    Cleanup,
    /// `is_due` says that its frame has begun.
    Frame {
        is_due: bool,
    },
    /// Its deadline. A timeout also has a child that is running.
    Timer,
    Phase(PhaseId),
    Listener(PhaseId),
    /// Its turn among the woken, or in the last stage.
    Turn(Woken),
    Message(Reason),
    Ended(AnchorId),
    Despawned(OwnerKey),
    AskedToStop,
    Children,
    /// It has finished, and its parent has not taken the result.
    Parent,
    Forever,
}

/// A wait, and the node's place in it.
#[derive(Clone, Copy)]
pub(crate) struct Parked {
    pub wait: Wait,
    /// Orders it among the others in its queue, or among equal deadlines. It is 0 where no order matters.
    pub order: u64,
    /// Whether a pause has taken the node out of the wait.
    pub is_aside: bool,
    /// The queue that it was taken from, if it is still to be put back into that one or its twin.
    queue: Option<QueueId>,
}

impl Parked {
    /// A wait that begins between passes.
    #[cfg(feature = "save")]
    pub fn new(wait: Wait, order: u64, is_aside: bool) -> Self {
        Self { wait, order, is_aside, queue: None }
    }
}

impl<'t> Scheduler<'t> {
    pub fn wait_of(self, node: Node<'t>) -> Parked {
        let (state, watches) = (node.state(), &self.targets.watches);
        let wait = match state {
            State::Running | State::Ready | State::Pending => Wait::Nothing,
            State::Queued(Queued::Start) | State::Aside(Aside::Start) => Wait::Start,
            State::Queued(Queued::Cleanup) | State::Stopped => Wait::Cleanup,
            State::Frame => Wait::Frame { is_due: self.is_frame_due(node) },
            State::Aside(aside @ (Aside::NextFrame | Aside::ThisFrame)) => {
                Wait::Frame { is_due: aside == Aside::ThisFrame }
            }
            State::Timer => Wait::Timer,
            State::Queued(Queued::Phase) | State::Aside(Aside::Phase) => Wait::Phase(node.phase()),
            State::Queued(Queued::Listener) => Wait::Listener(node.phase()),
            State::Queued(Queued::Woken(woken)) | State::Aside(Aside::Runnable(woken)) => {
                Wait::Turn(woken)
            }
            State::Leading => Wait::Turn(Woken::Plain),
            State::GivingWay => Wait::Turn(Woken::Receiver),
            State::Blocked(reason) => Wait::Message(reason),
            State::Watching => match watches.key(node.watch()) {
                Watched::Coroutine(other) => Wait::Ended(other),
                Watched::Owner(owner) => Wait::Despawned(owner),
            },
            State::UntilAsked => Wait::AskedToStop,
            State::Called | State::Joined => Wait::Children,
            State::Finished => Wait::Parent,
            State::Forever => Wait::Forever,
        };
        let listing = node.listing();
        let watch_order =
            || if state == State::Watching { watches.get(node.watch()).order } else { 0 };
        let (order, queue) =
            (listing.map_or_else(watch_order, |it| it.order), listing.map(|it| it.queue));
        Parked { wait, order, is_aside: matches!(state, State::Aside(_)), queue }
    }

    /// Takes a node out of its wait. It then waits for nothing, until it is given to `put_wait`.
    pub fn take_wait(self, node: Node<'t>) -> Parked {
        let parked = self.wait_of(node);
        self.leave_wait(node);
        parked
    }

    /// Has a node that waits for nothing wait as `parked` says, on the timeline that it is now on. Nodes that
    /// share a queue must be put back in their order.
    pub fn put_wait(self, node: Node<'t>, Parked { wait, order, is_aside, queue }: Parked) {
        let (pass, is_skip) = (self.pass_number(), node.is(Flags::SKIPPING));
        let latest = &self.queues.latest_order;
        latest.set(latest.get().max(order));
        let enqueue = |why, usual| {
            let queue = queue.map_or(usual, |queue| queues::on_timeline(queue, is_skip));
            self.enqueue_as(node, why, queue, order);
        };
        let of_phase = |phase, queue| self.queues.of_phase(phase, queue, is_skip);
        let is_aside = is_aside && node.is(Flags::PAUSED);
        match wait {
            Wait::Start if is_aside && self.is_set_paused(node) => node.set_aside(Aside::Start, 0),
            Wait::Start => enqueue(Queued::Start, queues::next_starts(is_skip)),
            Wait::Cleanup => self.stop_into(node, NEXT_CLEANUPS),
            Wait::Frame { is_due } => self.wait_for_frame(node, is_due, Some(order)),
            Wait::Timer => self.sleep(node, Some(order)),
            Wait::Phase(phase) | Wait::Listener(phase) => {
                self.phases.note_use(phase);
                node.set_phase(phase);
                match wait {
                    Wait::Listener(_) => {
                        enqueue(Queued::Listener, of_phase(phase, PhaseQueue::Listeners))
                    }
                    _ if is_aside => node.set_aside(Aside::Phase, 0),
                    _ => enqueue(Queued::Phase, of_phase(phase, PhaseQueue::NextWaiters)),
                }
            }
            Wait::Turn(woken) if is_aside => node.set_aside(Aside::Runnable(woken), pass),
            Wait::Turn(woken) => {
                enqueue(Queued::Woken(woken), of_phase(node.home(), PhaseQueue::Woken))
            }
            Wait::Message(reason) => node.block(reason, self.ticket().number, pass),
            Wait::Ended(other) => self.watch(node, Watched::Coroutine(other), order),
            Wait::Despawned(owner) => self.watch(node, Watched::Owner(owner), order),
            Wait::AskedToStop => node.wait_until_asked(pass),
            Wait::Children => node.await_again(pass),
            Wait::Parent => {
                if node.is(Flags::ANCHOR) {
                    self.hide(node);
                }
                node.finish();
                node.set_earlier(None);
            }
            Wait::Forever | Wait::Nothing => node.wait_forever(),
        }
        scope::alert(node);
    }
}

/// Moving between timelines.
impl<'t> Scheduler<'t> {
    /// Moves a node to the other timeline, with its deadline, its timer and its grace. Its parent must have been
    /// moved first, if that moves too. If it waits for a frame or in a queue, this takes it out and gives its wait.
    pub fn switch_timeline(self, node: Node<'t>) -> Option<Parked> {
        let is_listed =
            matches!(node.state(), State::Frame | State::Queued(_)) && !node.is(Flags::STOPPED);
        let parked = is_listed.then(|| self.take_wait(node));
        let from = self.timeline_of(node);
        node.set(Flags::SKIPPING, !from.is_skip);
        let (to, clock) = (self.timeline_of(node), node.deadline().clock);
        self.touch(node);
        self.shift_deadline(node, to.clocks.now(clock) - from.clocks.now(clock));
        scope::alert(node);

        if let Some(id) = node.anchor().filter(|_| node.is(Flags::ANCHOR)) {
            if self.targets.anchors[id].is(Marks::HAS_GRACE)
                && let Some(end) = from.graces.borrow_mut().remove(id)
            {
                self.limit_grace(id, end + (to.clocks.time().time() - from.clocks.time().time()));
            }
            // In the skip it has had all the turns that `no_drift` owed it.
            if let Some(catch_up) = self.deadlines.catch_ups.get(id).filter(|_| from.is_skip) {
                catch_up.set(None);
            }
        }
        // The turns of the last stage belong to a timeline too.
        if matches!(node.state(), State::Joined | State::Leading) || node.is(Flags::LIMITED) {
            node.set_turn(None);
        }
        if matches!(node.state(), State::Leading | State::GivingWay) {
            self.await_turn(node);
        }
        parked
    }

    /// Has what a skip has left over in the queues of a phase wait for the next pass of that phase. The skip has
    /// had its own pass of it, and the game's is still under way.
    pub fn defer_skipped_queues(self, phase: PhaseId) {
        let own = |queue| self.queues.of_phase(phase, queue, true);
        self.requeue(own(PhaseQueue::NextListeners), own(PhaseQueue::Listeners));
        self.requeue(own(PhaseQueue::Woken), own(PhaseQueue::NextWoken));
        // These two moves put the phase's own starts, which are older, ahead of the next starts.
        self.requeue(queues::next_starts(true), own(PhaseQueue::Starts));
        self.requeue(own(PhaseQueue::Starts), queues::next_starts(true));
    }

    /// Whether any start is waiting for the skip's next pass.
    pub fn has_skipped_starts(self) -> bool {
        !self.tree().is_empty(queues::starts(true))
    }

    /// The order for a wait that goes behind all that have begun so far.
    pub fn next_order(self) -> u64 {
        self.queues.next_order()
    }
}

/// A node's deadline, and all that goes with it. This is part of the stored format.
#[cfg(feature = "save")]
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) struct Timing {
    pub deadline: crate::clock::Deadline,
    /// The rate that the deadline was made for.
    pub rate: f64,
    pub is_past: bool,
    /// See `Record::tally`.
    pub tally: f64,
    pub retiming: Option<super::Retiming>,
}

#[cfg(feature = "save")]
impl Timing {
    /// Whether a scheduler could have made this.
    pub fn is_valid(self) -> bool {
        let Self { deadline, rate, tally, retiming, .. } = self;
        let has_rate = (0.0..=f64::MAX).contains(&rate)
            && (deadline.clock.heeds_speed() || rate == 0.0 || rate == 1.0);
        has_rate
            && tally >= 0.0
            && deadline.value > f64::NEG_INFINITY
            && retiming.is_none_or(super::Retiming::is_valid)
    }
}

#[cfg(feature = "save")]
impl<'t> Scheduler<'t> {
    /// Whether a listener has yet to join the others of its phase.
    pub fn is_new_listener(self, parked: Parked, phase: PhaseId) -> bool {
        parked.queue == Some(self.queues.of_phase(phase, PhaseQueue::NextListeners, false))
    }

    pub fn as_new_listener(self, parked: Parked, phase: PhaseId) -> Parked {
        Parked {
            queue: Some(self.queues.of_phase(phase, PhaseQueue::NextListeners, false)),
            ..parked
        }
    }

    pub fn timing_of(self, node: Node<'t>) -> Option<Timing> {
        let (deadline, is_past) = (node.deadline(), node.is(Flags::PAST_DEADLINE));
        let tally = node.tally();
        let timing = || Timing {
            deadline,
            rate: node.rate(deadline.clock),
            is_past,
            tally,
            retiming: self.retiming(node),
        };
        node.has_deadline().then(timing)
    }

    /// Gives a node that waits for nothing a saved deadline, and says whether its rate is as it was.
    pub fn set_timing(
        self,
        node: Node<'t>,
        Timing { deadline, rate, is_past, tally, retiming }: Timing,
    ) -> bool {
        // A hold that no script has taken may have begun or ended since the snapshot.
        let is_as_it_was = node.rate(deadline.clock) == rate;
        match is_as_it_was {
            true => node.move_deadline(deadline),
            false => {
                self.set_time_until(node, deadline.left(rate, &self.game().clocks), deadline.clock)
            }
        }
        node.set(Flags::PAST_DEADLINE, is_past);
        node.set_tally(tally);
        self.set_retiming(node, retiming);
        is_as_it_was
    }
}
