//! The pieces of a frame, for engines with a loop of their own.

use std::any::Any;
use std::ops::DerefMut;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

use legion::{Resources, World};

use super::raw::{Conflict, repair};
use super::remote::Posts;
use super::session::Session;
use super::{Coroutines, Failure, Start};
use crate::behaviour::{Behaviour, CoroutineId, Phase, Seconds};

use crate::clock::Time;
use crate::scheduler::{Frame, Scheduler, checked, contain, message_of};

#[inline]
#[track_caller]
pub(super) fn coroutines(resources: &Resources) -> impl DerefMut<Target = Coroutines> {
    resources.get_mut::<Coroutines>().expect(
        "there is no `Coroutines` resource; add it with `resources.insert(Coroutines::new())`",
    )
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

/// Begins a frame that is `dt` long in real time: moves the clocks and updates [`Time`].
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
    move |world, resources| run_pass(world, resources, phase)
}

#[track_caller]
pub(super) fn run_pass(world: &mut World, resources: &mut Resources, phase: Phase) {
    let mut co = coroutines(resources);
    if co.run_without_posts(world, resources, phase, &mut false) {
        return;
    }
    co.open_pass(phase);
    co.posts.claim();
    // Under `rethrow_panics` a cleanup's panic comes out here, but waits for the end of the pass.
    let cleanup =
        catch_unwind(AssertUnwindSafe(|| co.enter(world, resources, Some(phase), |_, _| ()))).err();
    assert!(co.damaged.is_none(), "{}", Conflict::WorldIsDamaged);
    let (posts, id) = (co.posts.clone(), co.core.get_mut().id());
    drop(co);
    let panic = run_posts(&posts, world, resources);
    // A post may have removed or replaced the scheduler.
    if let Some(mut co) = resources.get_mut::<Coroutines>() {
        if co.core.get_mut().id() != id {
            co.open_pass(phase);
        }
        co.run(world, resources, phase);
    }
    if let Some(panic) = cleanup.or(panic) {
        resume_unwind(panic);
    }
}

impl Coroutines {
    /// Runs a pass unless there are posts, which need the resources to themselves. Says whether it did.
    ///
    /// `is_quiet` remembers that only the phases that are in use have anything to do. The caller may keep
    /// it for the next call if it runs no other code in between.
    #[inline(always)]
    pub(super) fn run_without_posts(
        &mut self,
        world: &mut World,
        resources: &Resources,
        phase: Phase,
        is_quiet: &mut bool,
    ) -> bool {
        let core = self.core.get_mut();
        if !*is_quiet {
            if self.posts.any() {
                return false;
            }
            // With tracing, even an idle pass has its span.
            *is_quiet = !cfg!(feature = "tracing")
                && self.damaged.is_none()
                && !self.skips.get_mut().any_deferred()
                && core.with(|it| self.presence.is_quiet(world, it) && it.is_quiet(it.game()));
        }
        if !(*is_quiet && core.with(|scheduler| scheduler.count_if_unused(phase))) {
            *is_quiet = false;
            self.open_pass(phase);
            self.run(world, resources, phase);
        }
        true
    }

    #[inline(never)]
    fn open_pass(&mut self, phase: Phase) {
        self.with(|scheduler| scheduler.open_pass(phase));
        self.skips.get_mut().admit_deferred();
    }

    fn run(&mut self, world: &mut World, resources: &Resources, phase: Phase) {
        self.enter(world, resources, Some(phase), |scheduler, session| {
            scheduler.run_stages(phase, || session.skips.play_admitted(scheduler))
        });
    }
}

/// Gives the first panic, if panics are to be rethrown.
fn run_posts(
    posts: &Posts,
    world: &mut World,
    resources: &mut Resources,
) -> Option<Box<dyn Any + Send>> {
    let mut first_panic = None;
    while let Some((post, location)) = posts.next_claimed() {
        let Err(panic) = catch_unwind(AssertUnwindSafe(|| post(world, resources))) else {
            continue;
        };
        let message = message_of(&*panic);
        let failure = Failure { id: None, name: "post", owner: None, message, location };
        failure.log();
        let mut co = resources.get_mut::<Coroutines>();
        // The panic may be that of a pass which the post ran, and which has found the damage.
        let is_whole = co.as_ref().is_none_or(|co| co.damaged != Some(world.id()))
            && repair(world, |world| co.as_ref().is_none_or(|co| co.presence.take_removals(world)));
        if let Some(co) = &mut co {
            co.failures.record(failure);
            co.damaged = (!is_whole).then(|| world.id());
        }
        // The other posts must not be given a damaged world.
        assert!(is_whole, "{}", Conflict::WorldIsDamaged);
        let rethrows = co.is_some_and(|mut co| co.core.get_mut().config().rethrow_panics);
        if rethrows && first_panic.is_none() {
            first_panic = Some(panic);
            continue;
        }
        contain(|| drop(panic));
    }
    first_panic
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
    let (start, location) = (start.into(), Location::caller());
    let mut co = coroutines(resources);
    // The frame is made first, since a closure that captured the behaviour would copy it at each
    // call on the way into the pass.
    let frame = co.with(|scheduler| scheduler.vacancy()).fill(behaviour);
    launch_now(&mut co, world, resources, &start, (frame, location))
}

#[track_caller]
fn launch_now(
    co: &mut Coroutines,
    world: &mut World,
    resources: &Resources,
    start: &Start,
    (frame, location): (Frame, &'static Location<'static>),
) -> CoroutineId {
    co.with(|scheduler| scheduler.count_pass());
    let launch = |scheduler: Scheduler<'_>, session: &Session<'_>| {
        // A tag's `Eq` may panic, and the behaviour must be dropped then too.
        let refusal = match catch_unwind(AssertUnwindSafe(|| session.admit(scheduler, start))) {
            Ok(Ok((admitted, may_run))) => {
                return Ok(scheduler.plain_id(scheduler.install_launched(
                    scheduler.adopt(frame),
                    &admitted,
                    location,
                    may_run,
                )));
            }
            Ok(Err(reason)) => Ok(reason),
            Err(panic) => Err(panic),
        };
        scheduler.discard(frame);
        refusal.unwrap_or_else(|panic| resume_unwind(panic)).into_result()
    };
    super::coroutines::started(co.enter(world, resources, None, launch))
}
