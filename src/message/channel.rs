//! A queue in which each item goes to one receiver.

use std::collections::VecDeque;
use std::sync::Arc;

use super::line::Line;
use crate::behaviour::{Behaviour, Reason};
use crate::scheduler::refuse;

/// An unbounded queue in which each item goes to one receiver, in the order sent.
///
/// Clones are the same channel, and any thread may send and receive.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// fn announcer(lines: Channel<String>) -> impl Behaviour {
///     #[coroutine]
///     move |_: Ctx| loop {
///         let line = yield_from!(lines.recv());
///         println!("{line}");
///         yield wait::seconds(2.0);
///     }
/// }
/// ```
pub struct Channel<T>(Arc<Line<T>>);

impl<T: Send + 'static> Channel<T> {
    /// An empty channel.
    #[must_use]
    #[track_caller]
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty channel that holds this many items without allocating again.
    ///
    /// # Panics
    ///
    /// If the allocator refuses that much memory.
    #[must_use]
    #[track_caller]
    pub fn with_capacity(items: usize) -> Self {
        let mut queue = VecDeque::new();
        if let Err(error) = queue.try_reserve_exact(items) {
            refuse(format_args!("`Channel::with_capacity` cannot hold {items} items: {error}"));
        }
        Self(Line::new(queue, &Reason::Channel))
    }

    /// Queues `item`, and reserves an item for the receiver that has waited longest.
    pub fn send(&self, item: T) {
        self.0.change(|items| items.push_back(item));
    }

    /// Takes the oldest item, if there is one, even if it is reserved for a receiver.
    pub fn try_recv(&self) -> Option<T> {
        self.0.change(VecDeque::pop_front)
    }

    /// The number of queued items, those that are reserved for a receiver included.
    #[must_use]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no item is queued.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Drops the queued items. A receiver for whom one was reserved goes on waiting, and keeps its
    /// place in line.
    pub fn clear(&self) {
        // Each item is dropped with no lock held, since its destructor may use the channel.
        (0..self.len()).map_while(|_| self.try_recv()).for_each(drop);
    }

    /// Waits for an item, and takes it. If one is queued and not reserved for another receiver, this
    /// costs no frame. Receivers are served in the order in which they began to wait.
    ///
    /// If it is stopped or loses a race, it takes nothing. So inside a race it takes its item only at
    /// the end of the pass, and a receiver outside the race may get an older item before that.
    #[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
    pub fn recv(&self) -> impl Behaviour<T> + use<T> {
        self.0.recv()
    }
}

impl<T> Clone for Channel<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + 'static> Default for Channel<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

super::opaque_debug!(Channel<T>);
