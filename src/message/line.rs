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
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;

use super::holders::{Holder, Holders};
use super::overflow::Overflow;
use super::waiters::{Node, Waiters};
use crate::behaviour::{Ctx, Phase, PhaseId, Reason, Step, Ticket, YieldInstruction};
use crate::collections::{Lock, prefetch};
use crate::raw::Name;
use crate::scheduler::{Claim, Named, Object, Reserves, Scheduler};

/// A receiver's place in line.
#[derive(Clone, Copy)]
struct Place {
    /// Counts up with each arrival.
    number: u64,
    /// It comes from `counted_as`.
    home: PhaseId,
}

/// The part of the line that a receiver waits in.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// It has not had to wait, or has its item.
    Nowhere,
    Newcomers,
    /// It was woken in vain and has come back.
    Returning,
    /// The same, but its place among the others would have taken too long to find.
    Overflow,
}

/// What a receiver keeps of its wait. The rest means nothing while the part is `Nowhere`.
struct Visit {
    part: Part,
    /// The fields of its `Place`, which take less room like this.
    number: u64,
    home: PhaseId,
    /// The latest that it has blocked on.
    ticket: Ticket,
}

impl Visit {
    fn place(&self) -> Place {
        Place { number: self.number, home: self.home }
    }
}

/// The longest list that is searched for a place. A line allocates for no fewer receivers than this.
const MOST_SEARCHED: usize = 64;

/// Receivers are counted for each built-in phase, and together for the custom ones.
const HOMES: usize = Phase::BUILT_IN.len() + 1;

#[inline(always)]
fn counted_as(home: PhaseId) -> PhaseId {
    PhaseId(home.0.min(HOMES as u8 - 1))
}

/// What every send and receipt uses comes first, so that it takes few cache lines.
#[repr(C)]
struct State<T> {
    items: VecDeque<T>,
    /// The number of claims. If there are more items than this, nobody is in line.
    reserved: usize,
    newcomers: Waiters<(), Place>,
    arrivals: u64,
    /// What inspection says that the receivers wait for.
    reason: &'static Reason,
    /// The number of receivers in line, and of those that are at home in each phase.
    waiting: usize,
    waiting_at_home: [u32; HOMES],
    /// Those that have come back go first, since they arrived before all of `newcomers`.
    returning: Waiters<(), Place>,
    overflow: Option<Box<Overflow>>,
    made_at: &'static Location<'static>,
    /// Only a semaphore has any.
    holders: Holders,
}

impl<T> State<T> {
    #[inline(always)]
    fn at_home(&mut self, home: PhaseId) -> &mut u32 {
        &mut self.waiting_at_home[home.index() % HOMES]
    }

    /// Counts a receiver that joins the line, or with -1 one that leaves it.
    #[inline(always)]
    fn count(&mut self, home: PhaseId, change: i32) {
        *self.at_home(home) = self.at_home(home).wrapping_add_signed(change);
        self.waiting = self.waiting.wrapping_add_signed(change as isize);
    }

    /// Has the running node join the back of the line.
    #[inline(always)]
    fn arrive(&mut self, scheduler: Scheduler<'_>, node: Pin<&mut Node<(), Place>>) -> Visit {
        self.arrivals += 1;
        let (number, home) = (self.arrivals, counted_as(scheduler.running().home()));
        self.count(home, 1);
        let ticket = self.newcomers.wait(scheduler, node, Place { number, home });
        Visit { part: Part::Newcomers, number, home, ticket }
    }

    /// Has the running node wait at the place that it has, with a new ticket.
    #[cold]
    #[inline(never)]
    #[cold_call]
    fn wait_again(
        &mut self,
        scheduler: Scheduler<'_>,
        visit: &mut Visit,
        node: Pin<&mut Node<(), Place>>,
    ) {
        let (place, inbox, ticket) = (visit.place(), scheduler.inbox(), scheduler.ticket());
        self.count(place.home, (visit.part != Part::Overflow && node.is_initial()).into());
        let is_between =
            |(first, last): (&Place, &Place)| (first.number..last.number).contains(&place.number);
        if node.is_initial()
            && self.returning.len() > MOST_SEARCHED
            && self.returning.ends().is_some_and(is_between)
        {
            visit.part = Part::Overflow;
        }
        visit.ticket = ticket;
        match visit.part {
            Part::Overflow => {
                self.overflow.get_or_insert_default().wait(inbox, ticket, place.number, place.home)
            }
            part => self
                .list(part)
                .wait_in_order(inbox, ticket, node, place, |a, b| a.number < b.number),
        }
    }

    #[inline(always)]
    fn list(&mut self, part: Part) -> &mut Waiters<(), Place> {
        if part == Part::Newcomers { &mut self.newcomers } else { &mut self.returning }
    }

    /// Whether a receiver has been woken. If so, it is out of the line and may wait again.
    #[inline(always)]
    fn take_woken(&mut self, visit: &Visit, node: Pin<&mut Node<(), Place>>) -> bool {
        match visit.part {
            Part::Newcomers => self.newcomers.take_handed(node).is_some(),
            _ => self.take_woken_again(visit, node),
        }
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn take_woken_again(&mut self, visit: &Visit, node: Pin<&mut Node<(), Place>>) -> bool {
        match visit.part {
            Part::Overflow => !self.overflow.get_or_insert_default().contains(visit.number),
            _ => self.returning.take_handed(node).is_some(),
        }
    }

    /// Wakes the receiver that has waited longest, and returns its home and whether it got the claim. There must be one.
    #[inline(always)]
    fn wake_first(&mut self, claim: impl FnOnce() -> Claim) -> (PhaseId, bool) {
        match self.waiting == self.newcomers.len() {
            true => {
                let (place, is_sent) = self.newcomers.wake_first((), claim);
                (place.home, is_sent)
            }
            false => self.wake_first_again(claim()),
        }
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn wake_first_again(&mut self, claim: Claim) -> (PhaseId, bool) {
        if let Some(overflow) = &mut self.overflow
            && let Some(number) = overflow.first()
            && self.returning.ends().is_none_or(|(first, _)| number < first.number)
        {
            return overflow.wake_first(claim);
        }
        let (place, is_sent) = self.returning.wake_first((), || claim);
        (place.home, is_sent)
    }

    /// Takes a receiver out of the line. Says whether it had been woken.
    fn leave(
        &mut self,
        &Visit { part, number, home, .. }: &Visit,
        node: Pin<&mut Node<(), Place>>,
    ) -> bool {
        if part == Part::Overflow {
            let was_waiting = self.overflow.get_or_insert_default().remove(number).is_some();
            self.count(home, -i32::from(was_waiting));
            return !was_waiting;
        }
        let left = self.list(part).leave(node);
        if let Some(Err(place)) = left {
            self.count(place.home, -1);
        }
        matches!(left, Some(Ok(())))
    }
}

/// Some items, and the receivers that wait for them in the order of their arrival.
pub(super) struct Line<T>(Lock<State<T>>);

impl<T: Send + 'static> Line<T> {
    #[track_caller]
    pub fn new(items: VecDeque<T>, reason: &'static Reason) -> Arc<Self> {
        let (returning, newcomers, waiting_at_home, holders) = Default::default();
        let state = State {
            items,
            reserved: 0,
            returning,
            overflow: None,
            newcomers,
            arrivals: 0,
            waiting: 0,
            waiting_at_home,
            reason,
            made_at: Location::caller(),
            holders,
        };
        Arc::new(Self(Lock::new(state)))
    }

    /// Changes the items, and reserves any new items for those in line.
    #[inline]
    pub fn change<R>(self: &Arc<Self>, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        self.prefetch();
        let mut state = self.0.lock();
        let result = change(&mut state.items);
        self.offer(&mut state);
        result
    }

    /// Starts loading what follows its first bytes. An atomic operation on those would hold up any other load.
    #[inline(always)]
    fn prefetch(&self) {
        [64, 128]
            .into_iter()
            .for_each(|offset| prefetch(std::ptr::from_ref(self).wrapping_byte_add(offset)));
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

    #[inline(always)]
    fn offer(self: &Arc<Self>, state: &mut State<T>) {
        while state.waiting > 0 && state.items.len() > state.reserved {
            let (home, has_claim) = state.wake_first(|| Claim::new(self.clone()));
            state.count(home, -1);
            if !has_claim {
                std::hint::cold_path();
                continue;
            }
            state.reserved += 1;
        }
    }

    /// A behaviour that waits in line for an item, and takes it.
    #[inline]
    pub fn recv(self: &Arc<Self>) -> Recv<T> {
        let visit =
            Visit { part: Part::Nowhere, number: 0, home: PhaseId(0), ticket: Ticket::default() };
        self.prefetch();
        Recv { line: self.clone(), visit, node: Node::new() }
    }
}

/// The line of a semaphore.
impl Line<()> {
    #[track_caller]
    pub fn of_permits(permits: usize) -> Arc<Self> {
        let line = Self::new(vec![(); permits].into(), &Reason::Semaphore);
        line.0.lock().holders = Holders::with_capacity(permits.min(4096));
        line
    }

    /// Notes who has taken a permit, and gives the slot for `give_back`.
    #[inline]
    pub fn add_holder(&self, holder: Holder) -> usize {
        self.0.lock().holders.add(holder)
    }

    #[inline]
    pub fn give_back(self: &Arc<Self>, slot: usize) {
        let mut state = self.0.lock();
        state.holders.remove(slot);
        state.items.push_back(());
        self.offer(&mut state);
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
        state.waiting > if is_built_in { *state.at_home(home) as usize } else { 0 }
    }
}

pin_project_lite::pin_project! {
    #[project = RecvParts]
    pub(super) struct Recv<T> {
        line: Arc<Line<T>>,
        visit: Visit,
        #[pin]
        node: Node<(), Place>,
    }

    impl<T> PinnedDrop for Recv<T> {
        #[inline(always)]
        fn drop(this: Pin<&mut Self>) {
            if this.visit.part != Part::Nowhere {
                this.leave();
            }
        }
    }
}

impl<T> Named for Recv<T> {
    fn name() -> Name {
        "Channel::recv".into()
    }

    fn object(self: Pin<&mut Self>) -> Option<Object> {
        let state = self.line.0.lock();
        Some(Object { made_at: Some(state.made_at), permits: state.holders.list() })
    }
}

impl<T> Recv<T> {
    pub fn line(&self) -> &Arc<Line<T>> {
        &self.line
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn leave(self: Pin<&mut Self>) {
        let this = self.project();
        if this.line.0.lock().leave(this.visit, this.node) {
            // Dropping the claim passes the item on.
            drop(Scheduler::try_current(|scheduler| scheduler.take_claim(this.visit.ticket)));
        }
    }

    /// Takes an item, or else waits in line. `IS_NEW` says that its part is `Nowhere`.
    #[inline(always)]
    fn attempt<const IS_NEW: bool>(
        self: Pin<&mut Self>,
        scheduler: Scheduler<'_>,
    ) -> CoroutineState<YieldInstruction, T> {
        let RecvParts { line, visit, mut node } = self.project();
        // This may drop other claims on the same line, so it comes before the lock is taken.
        let has_claim = !IS_NEW && scheduler.take_claim(visit.ticket).redeem();
        let mut state = line.0.lock();
        let is_woken = !IS_NEW && state.take_woken(visit, node.as_mut());
        if is_woken {
            visit.part = Part::Returning;
        }

        if has_claim {
            state.reserved -= 1;
        }
        if has_claim || state.items.len() > state.reserved {
            if !has_claim && scheduler.may_be_beaten(scheduler.running()) {
                std::hint::cold_path();
                drop(state);
                return CoroutineState::Yielded(Step::GiveWay.into());
            }
            // `try_recv` may have taken a reserved item.
            if let Some(item) = state.items.pop_front() {
                if is_woken {
                    visit.part = Part::Nowhere;
                }
                drop(state);
                return CoroutineState::Complete(item);
            }
        }

        if IS_NEW {
            *visit = state.arrive(scheduler, node);
        } else {
            state.wait_again(scheduler, visit, node);
        }
        let reason = state.reason;
        drop(state);
        CoroutineState::Yielded(Step::Block(visit.ticket, reason).into())
    }
}

impl<T: Send + 'static> Coroutine<Ctx> for Recv<T> {
    type Yield = YieldInstruction;
    type Return = T;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        Scheduler::current(
            #[inline(always)]
            |scheduler| match self.visit.part {
                Part::Nowhere => self.attempt::<true>(scheduler),
                _ => self.attempt::<false>(scheduler),
            },
        )
    }
}
