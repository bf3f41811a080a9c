//! The list of waiters behind each kind of message. Its nodes lie in the waiters' own frames, so
//! waiting allocates nothing, and a waiter that is dropped unlinks itself.

use std::pin::Pin;
use std::sync::Arc;

use pin_list::id::Checked;
use pin_list::{NodeData, PinList};

use crate::behaviour::Ticket;
use crate::scheduler::{Claim, Inbox, Scheduler};

/// A waiter is handed a `V` when it is woken. While it waits, it has an `N` as a note for the list's owner.
type Types<V, N> =
    dyn pin_list::Types<Id = Checked, Protected = Entry<N>, Removed = V, Unprotected = ()>;

pub(super) type Node<V, N = ()> = pin_list::Node<Types<V, N>>;

pub(super) struct Entry<N> {
    /// `None` for the list's usual inbox, which saves counting a reference.
    inbox: Option<Arc<Inbox>>,
    ticket: Ticket,
    note: N,
}

/// Waiters in the order in which they are woken. They may belong to different schedulers.
pub(super) struct Waiters<V: 'static, N: 'static = ()> {
    list: PinList<Types<V, N>>,
    len: usize,
    /// Most waiters belong to one scheduler, so the list stores that one's inbox once. It is the
    /// inbox of the waiter that last found the list empty.
    usual: Option<Arc<Inbox>>,
}

impl<V, N> Default for Waiters<V, N> {
    fn default() -> Self {
        Self { list: PinList::new(Checked::new()), len: 0, usual: None }
    }
}

impl<V, N> Waiters<V, N> {
    pub fn len(&self) -> usize {
        self.len
    }

    /// The notes of the first waiter and the last.
    pub fn ends(&self) -> Option<(&N, &N)> {
        let (first, last) = (self.list.cursor_front(), self.list.cursor_back());
        Some((&first.protected()?.note, &last.protected()?.note))
    }

    /// Has the running behaviour woken through this list, and returns the ticket that it must block on.
    /// A node that is in the list already keeps its place, and any other goes to the back.
    #[inline(always)]
    pub fn wait(
        &mut self,
        scheduler: Scheduler<'_>,
        node: Pin<&mut Node<V, N>>,
        note: N,
    ) -> Ticket {
        let (inbox, ticket) = (scheduler.inbox(), scheduler.ticket());
        let is_usual = self.usual.as_ref().map_or(std::ptr::null(), Arc::as_ptr)
            == Arc::as_ptr(inbox)
            || self.usual.is_none() && self.usual.replace(inbox.clone()).is_none();
        if is_usual && node.is_initial() {
            self.list.push_back(node, Entry { inbox: None, ticket, note }, ());
            self.len += 1;
        } else {
            self.wait_in_order(inbox, ticket, node, note, |_, _| false);
        }
        ticket
    }

    /// Like `wait`, but a new node goes ahead of those whose notes its own note `precedes`.
    #[cold]
    #[inline(never)]
    #[cold_call]
    pub fn wait_in_order(
        &mut self,
        inbox: &Arc<Inbox>,
        ticket: Ticket,
        node: Pin<&mut Node<V, N>>,
        note: N,
        precedes: impl Fn(&N, &N) -> bool,
    ) {
        if self.len == 0 {
            self.usual = Some(inbox.clone());
        }
        let is_usual = self.usual.as_ref().is_some_and(|usual| Arc::ptr_eq(usual, inbox));
        let inbox = (!is_usual).then(|| inbox.clone());
        let entry = Entry { inbox, ticket, note };
        if let Some(linked) = node.initialized().and_then(|node| node.protected_mut(&mut self.list))
        {
            *linked = entry;
            return;
        }
        self.len += 1;
        let goes_before = |other: Option<&Entry<N>>| {
            other.is_some_and(|other| precedes(&entry.note, &other.note))
        };
        if goes_before(self.list.cursor_front().protected()) {
            self.list.push_front(node, entry, ());
            return;
        }
        let mut cursor = self.list.cursor_back_mut();
        while goes_before(cursor.protected()) {
            cursor.move_previous();
        }
        cursor.insert_after(node, entry, ());
    }

    /// What a waiter was handed, if it has been woken. Its node may then be used again.
    #[inline(always)]
    pub fn take_handed(&mut self, node: Pin<&mut Node<V, N>>) -> Option<V> {
        Some(node.initialized_mut()?.take_removed(&self.list).ok()?.0)
    }

    /// Takes out a waiter that is being dropped. Returns what it was handed, or else its note.
    #[inline]
    pub fn leave(&mut self, node: Pin<&mut Node<V, N>>) -> Option<Result<V, N>> {
        Some(match node.initialized_mut()?.reset(&mut self.list).0 {
            NodeData::Removed(handed) => Ok(handed),
            NodeData::Linked(entry) => {
                self.len -= 1;
                Err(entry.note)
            }
        })
    }

    /// Wakes the first waiter with the claim that `claim` makes, and returns its note. The list must not be empty.
    /// It also says whether the wake-up was sent. If the waiter's scheduler is gone, the claim counts as never made.
    #[inline(always)]
    pub fn wake_first(&mut self, handed: V, claim: impl FnOnce() -> Claim) -> (N, bool) {
        let Ok(Entry { inbox, ticket, note }) = self.list.cursor_front_mut().remove_current(handed)
        else {
            unreachable!("the caller has seen a waiter")
        };
        self.len -= 1;
        let is_sent = match inbox {
            None => self.usual.as_ref().expect("a waiter has an inbox").wake(ticket, claim()),
            Some(inbox) => wake_elsewhere(inbox, ticket, claim()),
        };
        (note, is_sent)
    }

    /// Wakes all waiters, each with a clone of `value`, but the last with `value` itself.
    #[inline]
    pub fn wake_all(&mut self, value: V)
    where
        V: Clone,
    {
        match self.len {
            0 => {}
            1 => _ = self.wake_first(value, Claim::default),
            _ => self.wake_many(value),
        }
    }

    #[inline(never)]
    fn wake_many(&mut self, value: V)
    where
        V: Clone,
    {
        let Some(usual) = &self.usual else { return };
        let (mut buffer, mut cursor) = (WakeBuffer::new(usual), self.list.cursor_front_mut());
        for value in std::iter::repeat_n(value, self.len) {
            let Ok(Entry { inbox, ticket, .. }) = cursor.remove_current(value) else { break };
            self.len -= 1;
            match inbox {
                Some(inbox) => buffer.send_with(inbox, ticket),
                None => buffer.push(ticket),
            }
        }
    }
}

#[cold]
#[inline(never)]
#[cold_call]
fn wake_elsewhere(inbox: Arc<Inbox>, ticket: Ticket, claim: Claim) -> bool {
    inbox.wake(ticket, claim)
}

const BUFFERED: usize = 64;

/// Collects wake-ups for one inbox, so that its lock is taken once for many, and never while a
/// value's `Clone` runs. It sends them when it is dropped, so a panic in that `Clone` loses none.
struct WakeBuffer<'a> {
    inbox: &'a Inbox,
    tickets: [Ticket; BUFFERED],
    len: usize,
}

impl<'a> WakeBuffer<'a> {
    #[inline]
    fn new(inbox: &'a Inbox) -> Self {
        Self { inbox, tickets: [Ticket::default(); _], len: 0 }
    }

    /// Sends a wake-up to another inbox, after those that have been collected.
    #[cold]
    #[inline(never)]
    #[cold_call]
    fn send_with(&mut self, other: Arc<Inbox>, ticket: Ticket) {
        self.send();
        other.send_all(&[ticket]);
    }

    #[inline(always)]
    fn push(&mut self, ticket: Ticket) {
        if self.len >= BUFFERED {
            self.send();
        }
        self.tickets[self.len] = ticket;
        self.len += 1;
    }

    fn send(&mut self) {
        if self.len > 0 {
            self.inbox.send_all(&self.tickets[..std::mem::take(&mut self.len)]);
        }
    }
}

impl Drop for WakeBuffer<'_> {
    #[inline]
    fn drop(&mut self) {
        self.send();
    }
}

/// The shared part of a signal or a latch, which has the waiters' list.
pub(super) trait Source {
    type Handed: 'static;

    /// Takes out the node of a waiter that is being dropped.
    fn leave(&self, node: Pin<&mut Node<Self::Handed>>);
}

pin_project_lite::pin_project! {
    /// One behaviour's node, and the message that it is for.
    pub(super) struct Waiter<S: Source> {
        source: Arc<S>,
        #[pin]
        node: Node<S::Handed>,
    }

    impl<S: Source> PinnedDrop for Waiter<S> {
        #[inline(always)]
        fn drop(this: Pin<&mut Self>) {
            let (source, node) = this.parts();
            if !node.is_initial() {
                leave(source, node);
            }
        }
    }
}

#[cold]
#[inline(never)]
#[cold_call]
fn leave<S: Source>(source: &S, node: Pin<&mut Node<S::Handed>>) {
    source.leave(node);
}

impl<S: Source> Waiter<S> {
    #[inline]
    pub fn new(source: Arc<S>) -> Self {
        Self { source, node: Node::new() }
    }

    #[inline(always)]
    pub fn parts(self: Pin<&mut Self>) -> (&S, Pin<&mut Node<S::Handed>>) {
        let this = self.project();
        (this.source, this.node)
    }
}
