//! One listener's queue of a signal's values.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use super::line::Line;
use crate::behaviour::{Behaviour, Reason};
use crate::compose::{Title, Titled};
use crate::raw::Name;

/// Keeps every value of a [`Signal`](crate::Signal), in order, until it is taken.
///
/// Get one from [`Signal::subscribe`](crate::Signal::subscribe). It has no limit, so drop a
/// subscription that nobody reads.
#[must_use = "a subscription keeps values only until it is dropped"]
pub struct Subscription<T>(Arc<Line<T>>);

impl<T: Send + 'static> Subscription<T> {
    /// Waits for the oldest value that has not been taken, and takes it. If one is there, this costs
    /// no frame.
    ///
    /// If it is stopped or loses a race, it takes nothing.
    #[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
    pub fn next(&self) -> impl Behaviour<T> + use<T> {
        Titled::<_, Next>::new(self.0.recv())
    }

    /// Takes the oldest value, if there is one.
    pub fn try_next(&self) -> Option<T> {
        self.0.change(VecDeque::pop_front)
    }
}

struct Next;

impl Title for Next {
    fn title(_: Name) -> Name {
        "Subscription::next".into()
    }
}

super::opaque_debug!(Subscription<T>);

/// A signal's subscriptions, oldest first. Those that have been dropped are weeded out when it
/// fires, and before the list grows.
pub(super) struct Subscribers<T>(Vec<Weak<Line<T>>>);

impl<T> Default for Subscribers<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// The subscriptions that were dropped while a value was being sent to them. The destructors of their
/// values may use the signal.
pub(super) struct Ended<T> {
    lines: Vec<Line<T>>,
    /// The one that is being sent to. It is kept here in case the value's `Clone` panics.
    in_use: Option<Arc<Line<T>>>,
}

impl<T> Default for Ended<T> {
    fn default() -> Self {
        Self { lines: Vec::new(), in_use: None }
    }
}

impl<T: Clone + Send + 'static> Subscribers<T> {
    #[track_caller]
    pub fn add(&mut self) -> Subscription<T> {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|line| line.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        let line = Line::new(VecDeque::new(), &Reason::Subscription);
        self.0.push(Arc::downgrade(&line));
        Subscription(line)
    }

    /// Queues a clone of `value` in each subscription. The caller must drop `ended` with no lock held.
    #[inline]
    pub fn send(&mut self, value: &T, ended: &mut Ended<T>) {
        self.0.retain(|line| {
            let Some(line) = line.upgrade() else { return false };
            let line = ended.in_use.insert(line);
            let value = value.clone();
            line.change(|values| values.push_back(value));
            if let Some(line) = ended.in_use.take().and_then(Arc::into_inner) {
                std::hint::cold_path();
                ended.lines.push(line);
            }
            true
        });
    }
}
