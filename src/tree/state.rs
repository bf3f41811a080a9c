//! Where a node is. Every change of that is a function in this file.
//!
//! ```text
//!                                    in a queue:   Frame, Timer, Queued ──┐
//!                 ┌───── parks ────▶ in none:      Blocked, Watching,     ├─ set_aside ─▶ Aside
//!                 │                                UntilAsked, GivingWay, │                 │
//!                 │                                Forever ───────────────┘                 │
//!  begin          │                                   │                                     │
//!    │            │  ◀──────────────── unpark ────────┴─────────────────────────────────────┘
//!    ▼            │
//!  Pending ──▶ Running ── await_child ─▶ Called ────────────────────┐
//!    │          ▲ │ │                                               ├── proceed ──▶ Running
//!    ▼          │ │ └──── await_arms ──▶ Joined ── lead ─▶ Leading ─┘
//!  Ready ───────┘ └────── finish ──────▶ Finished
//!
//!  cancel, from any state ──▶ Stopped. The root of a stopped tree is then `Queued` for its cleanup.
//! ```
//!
//! A node is in at most one queue, and is in one exactly if its state says so. A `timeout` is the one node
//! that both has a child running and waits itself: it is `LIMITED`, and goes from `Joined` straight to `Timer`.
//! When its time is up it is unparked, and is `Leading` if its arm may still end in that pass.
//!
//! A `Frame` is resumed without being unparked, and is unparked afterwards unless it waits for one more frame.

use std::cell::Cell;
use std::num::NonZeroU32;

use super::{Flags, Kind, Node, Place, Role, Tree};
use crate::behaviour::{PhaseId, Reason, WatchId};
use crate::collections::Id;
use crate::raw::{Listing, QueueId};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(u8)]
pub(crate) enum State {
    /// It waits for nothing: it is being resumed, or is about to be.
    Running,
    /// It has been made, and has not been handed over to.
    Pending,
    /// It takes a step once the earlier arms of a `select!` have been checked.
    Ready,
    /// It awaits its first child.
    Called,
    /// It awaits its arms.
    Joined,
    /// It awaits a race in which a later arm has finished, but an earlier one may still win in this pass.
    Leading,
    /// It is an arm that holds its result.
    Finished,
    /// It waits for the next frame. It keeps this state while it is resumed from its list, so that waiting
    /// for one more frame changes nothing else.
    Frame,
    /// It sleeps until its deadline.
    Timer,
    Queued(Queued),
    /// It waits for a wake-up.
    Blocked(Reason),
    /// It waits for a coroutine to end, or for an entity to be removed.
    Watching,
    /// It waits until it is asked to stop.
    UntilAsked,
    /// It is a receiver inside a race, and waits for the last stage of the pass.
    GivingWay,
    Forever,
    /// It is paused, and has left the wait that it will return to.
    Aside(Aside),
    /// It cleans up together with its parent, or has done so.
    #[default]
    Stopped,
}

/// Why a node is in a first-in, first-out queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Queued {
    /// It has not taken its first step.
    Start,
    /// It waits for the next pass of a phase.
    Phase,
    /// The same, for a listener.
    Listener,
    Woken(Woken),
    /// It has been stopped, and has yet to be dropped.
    Cleanup,
}

/// What woke a node, as far as that affects its turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Woken {
    Plain,
    /// An item was reserved for it. Inside a race it must let the earlier arms go first.
    Receiver,
    /// The result of a job has come. Its turn is like a plain one, but inspection still shows the job.
    Job,
}

impl From<Reason> for Woken {
    #[inline]
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Channel | Reason::Subscription | Reason::Semaphore | Reason::Task => {
                Self::Receiver
            }
            Reason::Job => Self::Job,
            Reason::Signal | Reason::Latch | Reason::Future => Self::Plain,
        }
    }
}

/// The wait that a paused node has left. A sleeper stays a `Timer`, with its time standing still.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Aside {
    Start,
    NextFrame,
    /// It waited for a frame that had already begun when it was paused.
    ThisFrame,
    Phase,
    /// It has been woken, or was paused on its way into or out of a child.
    Runnable(Woken),
}

#[derive(Default)]
pub(super) struct StateCell(Cell<State>);

impl StateCell {
    #[inline]
    pub(super) fn begin(&self) {
        self.0.set(State::Pending);
    }
}

/// A number whose meaning depends on the state. The getters of `Node` below name each meaning.
#[derive(Default)]
pub(super) struct Mark(Cell<u32>);

/// A second such number. Most often it is that of the pass in which the wait began.
#[derive(Default)]
pub(super) struct Since(Cell<u32>);

/// What a node's state comes with.
impl Node<'_> {
    #[inline]
    pub fn state(self) -> State {
        self.state.0.get()
    }

    /// The pass in which it began to wait, if it is `Blocked`, `Watching`, `UntilAsked` or
    /// `Aside::Runnable`, or awaits any arms but those of an `all`.
    #[inline]
    pub fn last_ran(self) -> u32 {
        self.since.0.get()
    }

    /// For a `Frame`, the tick of the frame in which it last ran or began to wait.
    #[inline]
    pub fn last_tick(self) -> u32 {
        self.mark.0.get()
    }

    /// For a `Blocked`, the number of the ticket that wakes it.
    #[inline]
    pub fn ticket_number(self) -> u32 {
        self.mark.0.get()
    }

    /// For a receiver that has been woken and has not waited since, where its claim may be kept.
    #[inline]
    pub fn claim(self) -> usize {
        self.mark.0.get() as usize
    }

    /// For one that waits for a phase, that phase.
    #[inline]
    pub fn phase(self) -> PhaseId {
        PhaseId(self.mark.0.get() as u8)
    }

    /// For a `Watching`, its row among the watches.
    pub fn watch(self) -> WatchId {
        WatchId::from_index(self.mark.0.get()).expect("segue bug: a watcher has no watch")
    }

    /// For one that awaits arms, the place that it may have been given in the order of the last stage.
    #[inline]
    pub fn turn(self) -> Option<NonZeroU32> {
        NonZeroU32::new(self.mark.0.get())
    }

    /// Whether it waits only for its children. Such a node gets its deadline back from them.
    #[inline]
    pub fn is_awaiting(self) -> bool {
        matches!(self.state(), State::Called | State::Joined)
    }
}

/// The changes that involve no queue. The node must be in none.
impl Node<'_> {
    #[inline]
    fn enter(self, state: State) {
        debug_assert!(self.listing().is_none(), "segue bug: a node in a queue became {state:?}");
        self.state.0.set(state);
    }

    #[inline]
    pub fn proceed(self) {
        self.enter(State::Running);
    }

    #[inline]
    pub fn make_ready(self) {
        self.enter(State::Ready);
    }

    /// The child has its own copy of the deadline, and gives that back when it ends.
    #[inline]
    pub fn await_child(self) {
        self.enter(State::Called);
        self.set(Flags::PAST_DEADLINE, false);
    }

    /// `since` is the number of arms for an `all`, and otherwise that of the current pass.
    #[inline]
    pub fn await_arms(self, since: u32) {
        self.enter(State::Joined);
        self.set(Flags::PAST_DEADLINE, false);
        self.since.0.set(since);
        self.set_turn(None);
    }

    /// Has a node await the children that it has, of which some may have finished.
    pub fn await_again(self, pass: u32) {
        match self.child().map(|child| child.role()) {
            Some(Role::Arm(Kind::All)) => {
                self.await_arms(
                    self.arms().filter(|arm| arm.state() != State::Finished).count() as u32
                );
            }
            Some(Role::Arm(_)) => self.await_arms(pass),
            _ => self.await_child(),
        }
    }

    /// Counts off an arm of the `all` that it awaits, and says whether that was the last.
    #[inline]
    pub fn count_off_arm(self) -> bool {
        self.since.0.update(|open| open - 1);
        self.since.0.get() == 0
    }

    #[inline]
    pub fn set_turn(self, turn: Option<NonZeroU32>) {
        self.mark.0.set(turn.map_or(0, NonZeroU32::get));
    }

    #[inline]
    pub fn lead(self) {
        self.enter(State::Leading);
    }

    #[inline]
    pub fn finish(self) {
        self.enter(State::Finished);
    }

    #[inline]
    pub fn block(self, reason: Reason, ticket_number: u32, pass: u32) {
        self.enter(State::Blocked(reason));
        self.mark.0.set(ticket_number);
        self.since.0.set(pass);
    }

    #[inline]
    pub fn set_claim(self, claim: usize) {
        self.mark.0.set(claim as u32);
    }

    pub fn begin_watch(self, watch: WatchId, pass: u32) {
        self.enter(State::Watching);
        self.mark.0.set(watch.raw().get());
        self.since.0.set(pass);
    }

    pub fn wait_until_asked(self, pass: u32) {
        self.enter(State::UntilAsked);
        self.since.0.set(pass);
    }

    #[inline]
    pub fn give_way(self) {
        self.enter(State::GivingWay);
    }

    pub fn wait_forever(self) {
        self.enter(State::Forever);
    }

    /// `last_ran` matters only for `Aside::Runnable`.
    pub fn set_aside(self, aside: Aside, last_ran: u32) {
        self.enter(State::Aside(aside));
        self.since.0.set(last_ran);
    }

    /// Names the phase that it is about to be queued or set aside for.
    #[inline]
    pub fn set_phase(self, phase: PhaseId) {
        self.mark.0.set(phase.0.into());
    }

    /// Has a `Frame` that takes its turn wait for the frame after the one whose tick this is.
    #[inline]
    pub fn set_last_tick(self, tick: u32) {
        self.mark.0.set(tick);
    }

    #[inline]
    pub fn cancel(self) {
        self.enter(State::Stopped);
        self.set(Flags::STOPPED, true);
    }
}

/// The changes that put a node into a queue or take it out.
impl<'t> Tree<'t> {
    /// Only the lists of scripts have keys.
    #[inline(always)]
    pub fn list_for_frame(
        self,
        node: Node<'t>,
        (queue, key): (QueueId, Option<u64>),
        order: u64,
        last_tick: u32,
    ) {
        node.set_last_tick(last_tick);
        node.enter(State::Frame);
        self.push_with(node, queue, key, order);
    }

    #[inline(always)]
    pub fn list_as_timer(self, node: Node<'t>, listing: Listing) {
        node.enter(State::Timer);
        self.push(node, listing);
    }

    #[inline(always)]
    pub fn enqueue(self, node: Node<'t>, why: Queued, queue: QueueId, order: u64) {
        node.enter(State::Queued(why));
        self.push_with(node, queue, None, order);
    }

    /// Takes a node out of the queue that it may be in, and leaves it `Running`.
    #[inline(always)]
    pub fn unpark(self, node: Node<'t>) {
        self.remove(node);
        node.proceed();
    }
}

impl<'t> Place<'t> {
    /// Like `Tree::unpark`, for the node that may be in this place.
    #[inline(always)]
    pub fn unpark(&self) -> Option<Node<'t>> {
        self.take().inspect(|node| node.proceed())
    }

    /// The same, if that is this node.
    #[inline(always)]
    pub fn unpark_if(&self, node: Node<'t>) {
        if self.take_if(node) {
            node.proceed();
        }
    }
}

#[cfg(debug_assertions)]
impl Node<'_> {
    /// Whether its state agrees with its flags, its queue and its children, as it must between passes.
    pub fn is_consistent(self) -> bool {
        let state = self.state();
        let is_listed = matches!(state, State::Frame | State::Timer | State::Queued(_));
        let is_stopped = matches!(state, State::Stopped | State::Queued(Queued::Cleanup));
        let is_passing =
            matches!(state, State::Running | State::Ready | State::Leading | State::GivingWay);
        is_listed == self.listing().is_some()
            && (is_stopped == self.is(Flags::STOPPED) || state == State::Pending)
            && !is_passing
            && (!self.is_awaiting() || self.child().is_some())
            && self.children().all(|child| child.parent() == Some(self))
    }
}
