//! Posts from other threads.

use std::collections::VecDeque;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Coroutines, Start, Target};
use crate::behaviour::Behaviour;
use crate::collections::Lock;
use crate::host::Holder;
use crate::scheduler::contain;

pub(crate) type Errand = Box<dyn FnOnce(&mut Holder<'_>) + Send>;

/// A closure, and the line that sent it.
type Post = (Errand, &'static Location<'static>);

#[derive(Default)]
struct Queue {
    posts: VecDeque<Post>,
    /// How many, from the front, a pass has claimed. They run even if the scheduler goes meanwhile.
    claimed: usize,
    closed: bool,
}

#[derive(Default)]
pub(crate) struct Posts {
    queue: Lock<Queue>,
    /// Changes only under the lock. It lets a pass find no posts with a plain load.
    any: AtomicBool,
}

impl Posts {
    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Ordering::Acquire)
    }

    /// Claims the posts so far for this pass.
    pub fn claim(&self) {
        let mut queue = self.queue.lock();
        queue.claimed = queue.posts.len();
    }

    /// They are taken one by one, so that they stay in order even if one of them runs a pass.
    pub fn next_claimed(&self) -> Option<Post> {
        let mut queue = self.queue.lock();
        queue.claimed = queue.claimed.checked_sub(1)?;
        let post = queue.posts.pop_front();
        self.any.store(!queue.posts.is_empty(), Ordering::Release);
        post
    }

    /// Refuses further posts, and drops those that no pass has claimed.
    pub fn close(&self) {
        let mut queue = self.queue.lock();
        queue.closed = true;
        let claimed = queue.claimed;
        let unclaimed = queue.posts.split_off(claimed);
        drop(queue);
        unclaimed.into_iter().for_each(|post| contain(|| drop(post)));
    }

    pub fn shrink(&self) {
        self.queue.lock().posts.shrink_to_fit();
    }
}

/// The [`Coroutines`] behind a [`Remote`] has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Disconnected;

impl fmt::Display for Disconnected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the `Coroutines` behind this `Remote` has been dropped")
    }
}

impl std::error::Error for Disconnected {}

/// Reaches the game loop from any thread, or from inside a parallel loop.
///
/// Get one from [`Coroutines::remote`]. What one thread sends is carried out in order, exactly once,
/// at the start of the next pass of any phase. Each method fails only if the scheduler is gone.
#[derive(Clone)]
pub struct Remote(pub(super) Arc<Posts>);

impl Remote {
    #[track_caller]
    pub(crate) fn send(&self, errand: Errand) -> Result<(), Disconnected> {
        let post = (errand, Location::caller());
        let mut queue = self.0.queue.lock();
        if queue.closed {
            return Err(Disconnected);
        }
        queue.posts.push_back(post);
        self.0.any.store(true, Ordering::Release);
        Ok(())
    }

    /// Starts a coroutine in the pass that takes this request. Give it a tag to stop it by.
    ///
    /// A refusal at the limit is listed as a [`Failure`](crate::Failure).
    #[track_caller]
    pub fn start<T: Send + 'static>(
        &self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> Result<(), Disconnected> {
        let (start, location) = (start.into(), Location::caller());
        self.control(move |coroutines| match coroutines.start_from(&start, behaviour, location) {
            Ok(id) => coroutines.with(|scheduler| scheduler.hasten(id)),
            Err(reason) => _ = super::coroutines::started(reason.into_result()),
        })
    }

    /// Stops `target` in the pass that takes this request, before it can run again.
    #[track_caller]
    pub fn stop(&self, target: impl Into<Target>) -> Result<(), Disconnected> {
        let target = target.into();
        self.control(move |coroutines| coroutines.stop(target))
    }

    #[track_caller]
    fn control(
        &self,
        control: impl FnOnce(&mut Coroutines) + Send + 'static,
    ) -> Result<(), Disconnected> {
        let posts = Arc::downgrade(&self.0);
        self.send(Box::new(move |game| {
            game.try_lend(|co, _, _| {
                // An earlier post may have replaced the scheduler.
                if Arc::as_ptr(&co.posts) == posts.as_ptr() {
                    control(co);
                }
            });
        }))
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").finish_non_exhaustive()
    }
}
