//! Hands out items one at a time, each to the receiver that has waited longest.
//!
//! A channel, a subscription and a semaphore each have such a line. A semaphore's items are permits.
//!
//! An item stays in the line until its receiver runs, so stopping that receiver loses nothing.
//! Until then one item, though no particular one, is *reserved*. The reservation travels with the
//! receiver's wake-up as a [`Claim`]. If the receiver is paused, or its home phase is not being run,
//! the scheduler drops the claim without resuming it, and that offers the item to the next in line.

use std::collections::VecDeque;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;
use std::sync::Arc;

use super::overflow::Overflow;
use super::waiters::{Node, Waiters};
use crate::behaviour::{Ctx, Phase, PhaseId, Reason, Step, Ticket, YieldInstruction};
use crate::collections::Lock;
use crate::queue::{Claim, Reserves};
use crate::runtime::Pass;

/// A receiver's place in line.
#[derive(Clone, Copy)]
struct Place {
    /// Counts up with each arrival.
    number: u64,
    home: PhaseId,
    part: Part,
}

/// The part of the line that a receiver waits in.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Newcomers,
    /// It was woken in vain and has come back.
    Returning,
    /// The same, but its place among the others would have taken too long to find.
    Overflow,
}

/// The longest list that is searched for a place. A line allocates for no fewer receivers than this.
const MOST_SEARCHED: usize = 64;

/// Receivers are counted for each built-in phase, and together for the custom ones.
const HOMES: usize = Phase::BUILT_IN.len() + 1;

struct State<T> {
    items: VecDeque<T>,
    /// The number of claims. If there are more items than this, nobody is in line.
    reserved: usize,
    /// Those that have come back go first, since they arrived before all of `newcomers`.
    returning: Waiters<(), Place>,
    overflow: Option<Box<Overflow>>,
    newcomers: Waiters<(), Place>,
    arrivals: u64,
    waiting_at_home: [u32; HOMES],
    /// What inspection says that the receivers wait for.
    reason: Reason,
}

impl<T> State<T> {
    fn list(&mut self, place: Place) -> &mut Waiters<(), Place> {
        if place.part == Part::Newcomers { &mut self.newcomers } else { &mut self.returning }
    }

    fn at_home(&mut self, home: PhaseId) -> &mut u32 {
        &mut self.waiting_at_home[home.index().min(HOMES - 1)]
    }

    fn waiting(&self) -> usize {
        let overflow = self.overflow.as_ref().map_or(0, |overflow| overflow.len());
        self.returning.len() + overflow + self.newcomers.len()
    }

    /// Has the running fiber wait at its place, and returns the ticket that it must block on.
    #[inline]
    fn wait(&mut self, place: &mut Place, node: Pin<&mut Node<(), Place>>) -> Ticket {
        *self.at_home(place.home) += u32::from(place.part != Part::Overflow && node.is_initial());
        if place.part == Part::Newcomers {
            return self.newcomers.wait(node, *place);
        }
        let is_between =
            |(first, last): (&Place, &Place)| (first.number..last.number).contains(&place.number);
        if node.is_initial()
            && self.returning.len() > MOST_SEARCHED
            && self.returning.ends().is_some_and(is_between)
        {
            place.part = Part::Overflow;
        }
        if place.part == Part::Overflow {
            return self.overflow.get_or_insert_default().wait(place.number, place.home);
        }
        self.returning.wait_in_order(node, *place, |a, b| a.number < b.number)
    }

    /// Whether a receiver has been woken. If so, it is out of the line and may wait again.
    #[inline]
    fn take_woken(&mut self, place: Place, node: Pin<&mut Node<(), Place>>) -> bool {
        if place.part == Part::Overflow {
            return !self.overflow.get_or_insert_default().contains(place.number);
        }
        self.list(place).take_handed(node).is_some()
    }

    /// Wakes the receiver that has waited longest, and returns its home. There must be one.
    #[inline]
    fn wake_first(&mut self, claim: Claim) -> PhaseId {
        if let Some(overflow) = &mut self.overflow
            && let Some(number) = overflow.first()
            && self.returning.ends().is_none_or(|(first, _)| number < first.number)
        {
            return overflow.wake_first(claim);
        }
        let list = if self.returning.len() > 0 { &mut self.returning } else { &mut self.newcomers };
        list.wake_first((), claim).home
    }

    /// Takes a receiver out of the line. Says whether it had been woken.
    fn leave(&mut self, place: Place, node: Pin<&mut Node<(), Place>>) -> bool {
        if place.part == Part::Overflow {
            let was_waiting = self.overflow.get_or_insert_default().remove(place.number).is_some();
            *self.at_home(place.home) -= u32::from(was_waiting);
            return !was_waiting;
        }
        let left = self.list(place).leave(node);
        if let Some(Err(place)) = left {
            *self.at_home(place.home) -= 1;
        }
        matches!(left, Some(Ok(())))
    }
}

/// Some items, and the receivers that wait for them in the order of their arrival.
pub(super) struct Line<T>(Lock<State<T>>);

impl<T: Send + 'static> Line<T> {
    pub fn new(items: VecDeque<T>, reason: Reason) -> Arc<Self> {
        let (returning, newcomers, waiting_at_home) = Default::default();
        let state = State {
            items,
            reserved: 0,
            returning,
            overflow: None,
            newcomers,
            arrivals: 0,
            waiting_at_home,
            reason,
        };
        Arc::new(Self(Lock::new(state)))
    }

    /// Changes the items, and reserves any new items for those in line.
    #[inline]
    pub fn change<R>(self: &Arc<Self>, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let mut state = self.0.lock();
        let result = change(&mut state.items);
        self.offer(&mut state);
        result
    }

    /// The number of items, reserved or not.
    pub fn len(&self) -> usize {
        self.0.lock().items.len()
    }

    /// Takes the oldest item, unless every item is reserved.
    pub fn take_unreserved(&self) -> Option<T> {
        let mut state = self.0.lock();
        (state.items.len() > state.reserved).then(|| state.items.pop_front())?
    }

    #[inline]
    fn offer(self: &Arc<Self>, state: &mut State<T>) {
        while state.items.len() > state.reserved && state.waiting() > 0 {
            let home = state.wake_first(Claim::new(self.clone()));
            *state.at_home(home) -= 1;
            state.reserved += 1;
        }
    }

    /// A behaviour that waits in line for an item, and takes it.
    #[inline]
    pub fn recv(self: &Arc<Self>) -> Recv<T> {
        Recv { line: self.clone(), waiting: None, node: Node::new() }
    }
}

impl<T: Send + 'static> Reserves for Line<T> {
    fn release(self: Arc<Self>) {
        let mut state = self.0.lock();
        state.reserved -= 1;
        self.offer(&mut state);
    }

    fn has_waiter_outside(&self, home: PhaseId) -> bool {
        let mut state = self.0.lock();
        let is_built_in = home.index() < HOMES - 1;
        state.waiting() > if is_built_in { *state.at_home(home) as usize } else { 0 }
    }
}

pin_project_lite::pin_project! {
    pub(super) struct Recv<T> {
        line: Arc<Line<T>>,
        // Its place and its latest ticket, once it has had to wait.
        waiting: Option<(Place, Ticket)>,
        #[pin]
        node: Node<(), Place>,
    }

    impl<T> PinnedDrop for Recv<T> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            if let Some((place, ticket)) = *this.waiting
                && (!this.node.is_initial() || place.part == Part::Overflow)
                && this.line.0.lock().leave(place, this.node)
            {
                // Dropping the claim passes the item on.
                Pass::try_current(|pass| drop(pass.and_then(|pass| pass.take_claim(ticket))));
            }
        }
    }
}

impl<T> Recv<T> {
    pub fn line(&self) -> &Arc<Line<T>> {
        &self.line
    }
}

impl<T: Send + 'static> Coroutine<Ctx> for Recv<T> {
    type Yield = YieldInstruction;
    type Return = T;

    fn resume(self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        let mut this = self.project();
        Pass::current(|pass| {
            // This may drop other claims on the same line, so it comes before the lock is taken.
            let claim = this.waiting.and_then(|(_, ticket)| pass.take_claim(ticket));
            let mut state = this.line.0.lock();
            if let Some((place, _)) = this.waiting
                && state.take_woken(*place, this.node.as_mut())
            {
                place.part = Part::Returning;
            }

            let has_claim = claim.map(Claim::redeem).is_some();
            state.reserved -= usize::from(has_claim);
            if has_claim || state.items.len() > state.reserved {
                if !has_claim && pass.may_be_beaten(pass.running()) {
                    return CoroutineState::Yielded(Step::GiveWay.into());
                }
                // `try_recv` may have taken a reserved item.
                if let Some(item) = state.items.pop_front() {
                    return CoroutineState::Complete(item);
                }
            }

            let mut place = this.waiting.map(|(place, _)| place).unwrap_or_else(|| {
                state.arrivals += 1;
                Place { number: state.arrivals, home: pass.running().home(), part: Part::Newcomers }
            });
            let ticket = state.wait(&mut place, this.node);
            *this.waiting = Some((place, ticket));
            CoroutineState::Yielded(Step::Block(state.reason, ticket).into())
        })
    }
}
