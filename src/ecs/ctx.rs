//! The methods of [`Ctx`] that start coroutines.

use std::panic::Location;

use super::Start;
use super::coroutines::started;
use super::session::Session;
use crate::behaviour::{Behaviour, CoroutineId, Ctx};
use crate::compose::with_node;
use crate::message::Task;
use crate::scheduler::{Scheduler, StartError};

/// Starting coroutines.
impl Ctx {
    /// Starts a coroutine that lives on its own, and runs it to its first yield before returning.
    ///
    /// The start is queued instead in cleanup, inside an access closure, past 64 nested starts, if
    /// `pause` covers it, if it replaces a coroutine that is running, or if its owner is not in the world.
    ///
    /// # Panics
    ///
    /// At the [`Config::limit`](crate::Config::limit).
    #[doc(alias = "StartCoroutine")]
    #[inline]
    #[track_caller]
    pub fn start<T: Send + 'static>(
        self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> CoroutineId {
        started(self.try_start(start, behaviour))
    }

    /// Like [`start`](Self::start), but gives an error at the limit.
    #[inline]
    #[track_caller]
    pub fn try_start<T: Send + 'static>(
        self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> Result<CoroutineId, StartError> {
        Self::start_from(&start.into(), behaviour, Location::caller())
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn start_from<T: Send + 'static, B: Behaviour<T>>(
        start: &Start,
        behaviour: B,
        location: &'static Location<'static>,
    ) -> Result<CoroutineId, StartError> {
        let (admitted, may_run) = match Session::current(
            #[inline(always)]
            |scheduler, session| session.admit(scheduler, start),
        ) {
            Ok(admitted) => admitted,
            Err(reason) => return reason.into_result(),
        };
        Ok(with_node(
            behaviour,
            #[inline(always)]
            move |scheduler, root| {
                scheduler.plain_id(scheduler.install_launched(root, &admitted, location, may_run))
            },
        ))
    }

    /// Like [`start`](Self::start), but keeps the result, or else how the coroutine ended.
    ///
    /// # Panics
    ///
    /// At the [`Config::limit`](crate::Config::limit), or if `start` has
    /// [`unless_running`](Start::unless_running).
    #[inline]
    #[track_caller]
    pub fn start_task<T: Send + 'static>(
        self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> Task<T> {
        let (start, location) = (start.into().for_task(), Location::caller());
        started(Task::start(behaviour, |behaviour| Self::start_from(&start, behaviour, location)))
    }

    /// Like [`start`](Self::start), for a coroutine that stops when the behaviour that started it
    /// ends. It has that one's owner, home, speed and pause. Its failure ends only itself.
    ///
    /// If the running coroutine has been stopped, as by `cx.stop(cx.id())`, the child never runs.
    ///
    /// # Panics
    ///
    /// At the [`Config::limit`](crate::Config::limit).
    #[track_caller]
    pub fn start_child<T: Send + 'static>(self, behaviour: impl Behaviour<T>) -> CoroutineId {
        if !started(Scheduler::current(|scheduler| scheduler.admit_child())) {
            return Scheduler::current(|scheduler| scheduler.stale_id());
        }
        let location = Location::caller();
        let frame = Scheduler::current(|scheduler| scheduler.vacancy()).fill(behaviour);
        Session::current(|scheduler, session| {
            scheduler.install_child(frame, location, session.lender.is_idle())
        })
    }

    /// See [`Coroutines::is_alive`](crate::Coroutines::is_alive).
    #[must_use]
    #[track_caller]
    pub fn is_alive(self, id: CoroutineId) -> bool {
        Scheduler::current(|scheduler| scheduler.is_alive(id))
    }
}
