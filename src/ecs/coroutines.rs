use std::fmt;
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::sync::Arc;

use super::failure::Failures;
use super::owners::Tracker;
use super::remote::Posts;
use super::{Failure, Remote, Start};
use crate::background::Workers;
use crate::behaviour::{Behaviour, CoroutineId, Ctx, Phase};
use crate::collections::{Lock, Storage};
use crate::compose::{Flow, every_pass};
use crate::host::{self, Columns, WorldId};
use crate::message::Task;
use crate::scheduler::{Config, Core, MOST_COPIED, NotStarted, Scheduler, StartError, refuse};
use crate::skip::Skips;

/// The scheduler. A game uses it to start and stop behaviours.
///
/// None of its methods runs a behaviour: that happens in passes, on the thread of the game loop.
/// Dropping it drops every coroutine's locals and discards their [`defer`](Ctx::defer)s. It does not
/// wait for jobs.
#[cfg_attr(segue_host = "bevy", derive(host::Resource))]
pub struct Coroutines {
    /// The scheduler is made of cells. The lock lets several systems share it for reading, and the
    /// methods that take `&mut self` go around the lock.
    pub(crate) core: Lock<Core>,
    pub(crate) skips: Lock<Skips>,
    pub(crate) presence: Tracker,
    /// Whether the game is known to be in the middle of a frame, where a snapshot would be of half of that.
    #[cfg(feature = "save")]
    pub(crate) is_in_schedule: bool,
    pub(crate) failures: Failures,
    pub(super) columns: Columns,
    /// The world in use, if a panic has left it half changed.
    pub(super) damaged: Option<WorldId>,
    pub(crate) host: host::State,
    pub(crate) posts: Arc<Posts>,
    pub(super) workers: Workers,
}

#[inline]
#[track_caller]
pub(super) fn started<T>(result: Result<T, StartError>) -> T {
    match result {
        Ok(id) => id,
        Err(error) => refuse(format_args!("cannot start a coroutine: {error}")),
    }
}

impl Coroutines {
    /// A scheduler with the default [`Config`].
    #[must_use]
    pub fn new() -> Self {
        Self::with_config(Config::new())
    }

    /// A scheduler with these settings.
    ///
    /// # Panics
    ///
    /// If the allocator will not give the memory that they reserve.
    #[must_use]
    #[track_caller]
    pub fn with_config(config: Config) -> Self {
        config.assert_affordable();
        let workers = Workers::new(config.job_threads);
        Self {
            #[cfg(feature = "save")]
            is_in_schedule: false,
            presence: Tracker::with_capacity(config.capacity),
            core: Lock::new(Core::new(config)),
            skips: Lock::default(),
            failures: Failures::default(),
            columns: Default::default(),
            damaged: None,
            host: host::State::default(),
            posts: Arc::default(),
            workers,
        }
    }

    /// Queues `behaviour` to begin in the next pass of any phase, or of its home if that is fixed.
    /// Its result is dropped.
    ///
    /// An owner that is not in the world yet has until the next frame to appear. After that, or if it is inactive, the start is
    /// dropped with a logged warning.
    ///
    /// # Panics
    ///
    /// At the [`Config::limit`].
    #[doc(alias = "StartCoroutine", alias = "Forget")]
    #[inline(always)]
    #[track_caller]
    pub fn start<T: Send + 'static>(
        &mut self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> CoroutineId {
        let result = self.start_from(&start.into(), behaviour, Location::caller());
        started(result.or_else(NotStarted::into_result))
    }

    /// Like [`start`](Self::start), but gives an error at the limit.
    #[inline(always)]
    #[track_caller]
    pub fn try_start<T: Send + 'static>(
        &mut self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> Result<CoroutineId, StartError> {
        self.start_from(&start.into(), behaviour, Location::caller())
            .or_else(NotStarted::into_result)
    }

    /// Like [`start`](Self::start), but keeps the result, or else how the coroutine ended.
    ///
    /// # Panics
    ///
    /// At the [`Config::limit`], or if `start` has [`unless_running`](Start::unless_running).
    #[inline]
    #[track_caller]
    pub fn start_task<T: Send + 'static>(
        &mut self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> Task<T> {
        let (start, location) = (start.into().for_task(), Location::caller());
        started(Task::start(behaviour, |behaviour| {
            self.start_from(&start, behaviour, location).or_else(NotStarted::into_result)
        }))
    }

    #[inline(always)]
    pub(crate) fn start_from<T: Send + 'static, B: Behaviour<T>>(
        &mut self,
        start: &Start,
        behaviour: B,
        location: &'static Location<'static>,
    ) -> Result<CoroutineId, NotStarted> {
        let core = self.core.get_mut();
        let admitted = core.with(
            #[inline(always)]
            |scheduler| {
                let owner = start.owner.map(|entity| self.presence.admit(entity, scheduler));
                scheduler.admit(owner, start.options.as_ref(), false)
            },
        )?;
        let key = if const { size_of::<B>() <= MOST_COPIED } {
            let behaviour = ManuallyDrop::new(behaviour);
            core.with(
                #[inline(always)]
                move |it| it.install_queued::<B>(it.make(behaviour), admitted, location),
            )
        } else {
            let frame = core
                .with(
                    #[inline(always)]
                    |it| it.vacancy(),
                )
                .fill(behaviour);
            core.with(
                #[inline(always)]
                move |it| it.install_queued::<B>(it.adopt(frame), admitted, location),
            )
        };
        Ok(core.plain_id(key))
    }

    /// Lends the scheduler to `body`, outside any pass.
    #[inline]
    pub(crate) fn with<R>(&mut self, body: impl for<'t> FnOnce(Scheduler<'t>) -> R) -> R {
        self.core.get_mut().with(body)
    }

    /// Has `callback` called in each pass of `phase`, beginning with the next, with no entity.
    ///
    /// This starts an [`every_pass`], so listeners run in the order registered. Unregister it with
    /// [`stop`](Self::stop), [`stop_on_drop`](Self::stop_on_drop), or by returning
    /// `ControlFlow::Break`.
    ///
    /// # Panics
    ///
    /// At the [`Config::limit`].
    #[track_caller]
    pub fn listen<F: Flow>(
        &mut self,
        phase: Phase,
        callback: impl FnMut(Ctx) -> F + Send + 'static,
    ) -> CoroutineId {
        self.start(Start::global(), every_pass(phase, callback))
    }

    /// Whether this coroutine has been started, and has not returned, failed or been stopped.
    #[inline]
    #[must_use]
    pub fn is_alive(&self, id: CoroutineId) -> bool {
        self.core.lock().with(|scheduler| scheduler.is_alive(id))
    }

    /// The number of live coroutines. Awaited children and arms are part of theirs.
    #[must_use]
    pub fn len(&self) -> usize {
        self.core.lock().with(|scheduler| scheduler.len())
    }

    /// Whether no coroutine is alive.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Takes the failures since the last call, oldest first. All are reported at once, but only the first 1,024
    /// are kept.
    pub fn take_failures(&mut self) -> Vec<Failure> {
        std::mem::take(&mut self.failures.listed)
    }

    /// A handle for other threads.
    #[must_use]
    pub fn remote(&self) -> Remote {
        Remote(self.posts.clone())
    }

    /// Gives back memory that ended coroutines have left, down to the reserved capacity.
    ///
    /// It takes time in proportion to what is held, so call it between levels, not each frame.
    pub fn shrink_to_fit(&mut self) {
        self.core.get_mut().fit();
        self.skips.get_mut().fit(0);
        self.presence.fit();
        self.posts.shrink();
    }

    /// The heap bytes held besides the pool.
    pub(crate) fn table_bytes(&self) -> usize {
        self.core.lock().with(|scheduler| scheduler.table_bytes())
            + self.skips.lock().bytes()
            + self.presence.bytes()
            + Columns::BYTES
    }
}

impl Default for Coroutines {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Coroutines {
    fn drop(&mut self) {
        Scheduler::hidden(|| self.posts.close());
    }
}

impl fmt::Debug for Coroutines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coroutines").field("len", &self.len()).finish_non_exhaustive()
    }
}
