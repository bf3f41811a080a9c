//! The pieces of a frame, for engines with a loop of their own, and the other calls that take the world and the resources.

use std::ops::DerefMut;
use std::panic::Location;

use legion::{Resources, World};

use super::NO_COROUTINES;
use crate::behaviour::{Behaviour, CoroutineId, Phase, Seconds};
use crate::clock::Time;
use crate::ecs::{Coroutines, Disconnected, Remote, Start, Target};
use crate::scheduler::checked;

/// What a game loop has in hand. The scheduler is one of the resources.
pub(crate) struct Holder<'a> {
    pub world: &'a mut World,
    pub resources: &'a mut Resources,
}

impl Holder<'_> {
    #[inline]
    pub fn try_lend<R>(
        &mut self,
        body: impl FnOnce(&mut Coroutines, &mut World, &Resources) -> R,
    ) -> Option<R> {
        Some(body(&mut *self.resources.get_mut()?, self.world, self.resources))
    }

    /// Updates what the game knows of the clocks, once those have been set.
    #[cfg(feature = "save")]
    pub fn publish_time(&mut self) {
        let time = coroutines(self.resources).core.get_mut().time();
        publish(self.resources, time);
    }
}

#[inline]
#[track_caller]
pub(super) fn coroutines(resources: &Resources) -> impl DerefMut<Target = Coroutines> {
    resources.get_mut::<Coroutines>().expect(NO_COROUTINES)
}

/// Updates the `Time` resource, and says whether there is one.
#[inline]
pub(super) fn update(resources: &Resources, time: &Time) -> bool {
    resources.get_mut::<Time>().map(|mut published| *published = *time).is_some()
}

pub(super) fn publish(resources: &mut Resources, time: Time) {
    if !update(resources, &time) {
        resources.insert(time);
    }
}

/// Begins a frame that is `dt` long in real time: moves the clocks, and inserts or updates the resource [`Time`].
///
/// Follow it with [`run_phase`] for each phase, and [`next_fixed_step`] round the fixed ones:
///
/// ```
/// use legion::*;
/// use segue::{Coroutines, Phase, begin_frame, next_fixed_step, run_phase};
///
/// let (mut world, mut resources) = (World::default(), Resources::default());
/// resources.insert(Coroutines::new());
/// let mut fixed = Schedule::builder().add_thread_local_fn(run_phase(Phase::FixedUpdate)).build();
/// let mut update = Schedule::builder().add_thread_local_fn(run_phase(Phase::Update)).build();
///
/// begin_frame(&mut resources, 0.05);
/// while next_fixed_step(&mut resources) {
///     fixed.execute(&mut world, &mut resources);
/// }
/// update.execute(&mut world, &mut resources);
/// assert_eq!(resources.get::<segue::Time>().unwrap().fixed_time(), 0.04);
/// ```
///
/// # Panics
///
/// Without a [`Coroutines`] resource, or if `dt` is NaN, infinite or negative. Nothing has changed.
#[track_caller]
pub fn begin_frame(resources: &mut Resources, dt: impl Into<Seconds>) {
    let dt = checked("dt", dt.into().0);
    let time = coroutines(resources).with(|scheduler| {
        scheduler.begin_frame(dt);
        scheduler.time()
    });
    publish(resources, time);
}

/// Begins the next fixed step that this frame is owed, or gives `false` if there is none.
///
/// Steps that are not taken before the next [`begin_frame`] are dropped.
///
/// # Panics
///
/// Without a [`Coroutines`] resource.
#[track_caller]
pub fn next_fixed_step(resources: &mut Resources) -> bool {
    let time = coroutines(resources)
        .with(|scheduler| scheduler.next_fixed_step().then(|| scheduler.time()));
    time.map(|time| publish(resources, time)).is_some()
}

/// The exclusive system that runs one pass of `phase`, for `add_thread_local_fn` or to call.
///
/// legion does not flush command buffers before it. Put a `flush()` first, so that entities spawned
/// in this phase get their coroutines in it.
///
/// # Panics
///
/// The system panics without a [`Coroutines`] resource.
pub fn run_phase(
    phase: Phase,
) -> impl FnMut(&mut World, &mut Resources) + Clone + Send + Sync + 'static {
    move |world, resources| Holder { world, resources }.run_pass(phase)
}

/// Starts a coroutine and runs it to its first yield before returning: for a caller that holds the
/// world. See [`Ctx::start`](crate::Ctx::start) for when it is queued instead.
///
/// # Panics
///
/// Without a [`Coroutines`] resource, or at the [`Config::limit`](crate::Config::limit).
#[doc(alias = "StartCoroutine")]
#[inline(always)]
#[track_caller]
pub fn start_now<T: Send + 'static>(
    world: &mut World,
    resources: &mut Resources,
    start: impl Into<Start>,
    behaviour: impl Behaviour<T>,
) -> CoroutineId {
    coroutines(resources).start_in((world, resources), &start.into(), behaviour, Location::caller())
}

/// Stops `target`, and runs its cleanups before returning: for a caller that holds the world.
///
/// Use it to tear down a level, so that the old level's [`defer`](crate::Ctx::defer)s cannot touch the new
/// one. The cleanups that earlier stops have left for the next pass run too.
///
/// # Panics
///
/// Without a [`Coroutines`] resource.
#[track_caller]
pub fn stop_now(world: &mut World, resources: &mut Resources, target: impl Into<Target>) {
    coroutines(resources).stop_in(world, resources, target.into());
}

/// The scheduler is a legion resource, which ordinary systems use to start and stop behaviours.
///
/// ```
/// use legion::*;
/// use segue::prelude::*;
///
/// struct Bomb { lit: bool }
///
/// #[system(for_each)]
/// fn burn(entity: &Entity, bomb: &mut Bomb, #[resource] co: &mut Coroutines) {
///     if std::mem::take(&mut bomb.lit) {
///         co.start(*entity, every(3.0, |cx| _ = cx.despawn(cx.entity())));
///     }
/// }
/// ```
impl Coroutines {
    /// Inserts this and [`Time`] as resources, and subscribes to the world's events.
    ///
    /// `resources.insert(coroutines)` works too. It leaves the rest, with its few allocations, to
    /// the first frame, which matters only with [`Config::capacity`](crate::Config::capacity).
    pub fn install(mut self, world: &mut World, resources: &mut Resources) {
        let core = self.core.get_mut();
        core.with(|scheduler| self.presence.poll(world, scheduler));
        publish(resources, core.time());
        resources.insert(self);
    }
}

impl Remote {
    /// Has `post` run on the thread of the game loop, with no lock held and nothing borrowed.
    ///
    /// If it panics, that is listed as a [`Failure`](crate::Failure) and the other posts still run.
    ///
    /// ```
    /// use legion::*;
    /// use segue::prelude::*;
    ///
    /// let (mut world, mut resources) = (World::default(), Resources::default());
    /// let coroutines = Coroutines::new();
    /// let remote = coroutines.remote();
    /// resources.insert(coroutines);
    ///
    /// std::thread::spawn(move || remote.post(|world, _| _ = world.push((7_u8,)))).join().unwrap()?;
    /// GameLoop::new().frame(&mut world, &mut resources, 0.016);
    /// assert_eq!(world.len(), 1);
    /// # Ok::<(), segue::Disconnected>(())
    /// ```
    #[doc(alias = "SwitchToMainThread")]
    #[track_caller]
    pub fn post(
        &self,
        post: impl FnOnce(&mut World, &mut Resources) + Send + 'static,
    ) -> Result<(), Disconnected> {
        self.send(Box::new(|game| post(game.world, game.resources)))
    }
}
