//! The list of waiters behind each kind of message. Its nodes lie in the waiters' own frames, so
//! waiting allocates nothing, and a waiter that is dropped unlinks itself.

use std::pin::Pin;
use std::sync::Arc;

use pin_list::id::Checked;
use pin_list::{NodeData, PinList};

use crate::behaviour::Ticket;
use crate::queue::{Claim, Inbox, WakeUp};
use crate::runtime::Pass;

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

    /// Has the running fiber woken through this list, and returns the ticket that it must block on.
    /// A node that is in the list already keeps its place, and any other goes to the back.
    #[inline]
    pub fn wait(&mut self, node: Pin<&mut Node<V, N>>, note: N) -> Ticket {
        self.wait_in_order(node, note, |_, _| false)
    }

    /// Like `wait`, but a new node goes ahead of those whose notes its own note `precedes`.
    #[inline]
    pub fn wait_in_order(
        &mut self,
        node: Pin<&mut Node<V, N>>,
        note: N,
        precedes: impl Fn(&N, &N) -> bool,
    ) -> Ticket {
        let (inbox, ticket) =
            Pass::current(|pass| (self.unless_usual(pass.inbox()), pass.ticket()));
        let entry = Entry { inbox, ticket, note };
        if let Some(linked) = node.initialized().and_then(|node| node.protected_mut(&mut self.list))
        {
            *linked = entry;
            return ticket;
        }
        self.len += 1;
        let goes_before = |other: Option<&Entry<N>>| {
            other.is_some_and(|other| precedes(&entry.note, &other.note))
        };
        if goes_before(self.list.cursor_front().protected()) {
            self.list.push_front(node, entry, ());
            return ticket;
        }
        let mut cursor = self.list.cursor_back_mut();
        while goes_before(cursor.protected()) {
            cursor.move_previous();
        }
        cursor.insert_after(node, entry, ());
        ticket
    }

    #[inline]
    fn unless_usual(&mut self, inbox: &Arc<Inbox>) -> Option<Arc<Inbox>> {
        if self.usual.as_ref().is_some_and(|usual| Arc::ptr_eq(usual, inbox)) {
            return None;
        }
        std::hint::cold_path();
        if self.len > 0 {
            return Some(inbox.clone());
        }
        self.usual = Some(inbox.clone());
        None
    }

    /// What a waiter was handed, if it has been woken. Its node may then be used again.
    #[inline]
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

    /// Wakes the first waiter with a claim, and returns its note. The list must not be empty.
    #[inline]
    pub fn wake_first(&mut self, handed: V, claim: Claim) -> N {
        let Ok(Entry { inbox, ticket, note }) = self.list.cursor_front_mut().remove_current(handed)
        else {
            unreachable!("the caller has seen a waiter")
        };
        self.len -= 1;
        let inbox = inbox.as_ref().or(self.usual.as_ref()).expect("a waiter has an inbox");
        inbox.wake_ups.send([WakeUp { ticket, claim: Some(claim) }]);
        note
    }

    /// Wakes all waiters, each with a clone of `value`, but the last with `value` itself.
    #[inline]
    pub fn wake_all(&mut self, value: V)
    where
        V: Clone,
    {
        let Some(usual) = &self.usual else { return };
        let (mut buffer, mut cursor) = (WakeBuffer::new(usual), self.list.cursor_front_mut());
        for value in std::iter::repeat_n(value, self.len) {
            let Ok(Entry { inbox, ticket, .. }) = cursor.remove_current(value) else { break };
            self.len -= 1;
            match inbox {
                Some(inbox) => {
                    buffer.send();
                    inbox.wake_ups.send([WakeUp { ticket, claim: None }]);
                }
                None => buffer.push(ticket),
            }
        }
    }
}

/// Collects wake-ups for one inbox, so that its lock is taken once for many, and never while a
/// value's `Clone` runs. It sends them when it is dropped, so a panic in that `Clone` loses none.
struct WakeBuffer<'a> {
    inbox: &'a Inbox,
    tickets: [Option<Ticket>; 32],
    len: usize,
}

impl<'a> WakeBuffer<'a> {
    #[inline]
    fn new(inbox: &'a Inbox) -> Self {
        Self { inbox, tickets: [None; _], len: 0 }
    }

    #[inline]
    fn push(&mut self, ticket: Ticket) {
        if self.len == self.tickets.len() {
            self.send();
        }
        self.tickets[self.len] = Some(ticket);
        self.len += 1;
    }

    fn send(&mut self) {
        if self.len > 0 {
            let tickets = self.tickets[..std::mem::take(&mut self.len)].iter().flatten();
            self.inbox.wake_ups.send(tickets.map(|&ticket| WakeUp { ticket, claim: None }));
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
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            let (source, node) = this.parts();
            if !node.is_initial() {
                source.leave(node);
            }
        }
    }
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
