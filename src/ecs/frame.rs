//! Runs a pass with its posts, and a start or a stop outside a pass.

use std::any::Any;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

use super::raw::Conflict;
use super::remote::Posts;
use super::session::Session;
use super::{Coroutines, Failure, Start, Target};
use crate::behaviour::{Behaviour, CoroutineId, Phase};
use crate::host::{self, Holder, Resources, World, WorldId};
use crate::scheduler::{Frame, Scheduler, contain, message_of};

impl Holder<'_> {
    /// Like `try_lend`, where there must be a scheduler.
    #[inline]
    #[track_caller]
    pub fn lend<R>(
        &mut self,
        body: impl FnOnce(&mut Coroutines, &mut World, &Resources) -> R,
    ) -> R {
        self.try_lend(body).expect(host::NO_COROUTINES)
    }

    #[track_caller]
    pub fn run_pass(&mut self, phase: Phase) {
        let opened = self.lend(|co, world, resources| {
            if co.run_without_posts(world, resources, phase, &mut false) {
                return None;
            }
            co.open_pass(phase);
            co.posts.claim();
            // Under `rethrow_panics` a cleanup's panic comes out here, but waits for the end of the pass.
            let cleanup = catch_unwind(AssertUnwindSafe(|| {
                co.enter(world, resources, Some(phase), |_, _| ())
            }))
            .err();
            assert!(co.damaged.is_none(), "{}", Conflict::WorldIsDamaged);
            Some((cleanup, co.posts.clone(), co.core.get_mut().id()))
        });
        let Some((cleanup, posts, id)) = opened else { return };
        let panic = run_posts(&posts, self);
        // A post may have removed or replaced the scheduler.
        self.try_lend(|co, world, resources| {
            if co.core.get_mut().id() != id {
                co.open_pass(phase);
            }
            co.run(world, resources, phase);
        });
        if let Some(panic) = cleanup.or(panic) {
            resume_unwind(panic);
        }
    }
}

impl Coroutines {
    /// Runs a pass unless there are posts, which need the resources to themselves. Says whether it did.
    #[inline(always)]
    pub(crate) fn run_without_posts(
        &mut self,
        world: &mut World,
        resources: &Resources,
        phase: Phase,
        is_quiet: &mut bool,
    ) -> bool {
        if !*is_quiet && self.posts.any() {
            return false;
        }
        if !self.count_if_idle(host::world_id(world), phase, is_quiet) {
            self.open_pass(phase);
            self.run(world, resources, phase);
        }
        true
    }

    /// Counts a pass that has nothing to do, and says whether this is one. There must be no posts.
    ///
    /// `is_quiet` remembers that only the phases that are in use have anything to do. The caller may keep
    /// it for the next call if it runs no other code in between.
    #[inline(always)]
    pub(crate) fn count_if_idle(
        &mut self,
        world: WorldId,
        phase: Phase,
        is_quiet: &mut bool,
    ) -> bool {
        let core = self.core.get_mut();
        if !*is_quiet {
            // With tracing, even an idle pass has its span.
            *is_quiet = !cfg!(feature = "tracing")
                && self.damaged.is_none()
                && !self.skips.get_mut().any_deferred()
                && core.with(|it| self.presence.is_quiet(world, it) && it.is_quiet(it.game()));
        }
        *is_quiet = *is_quiet && core.with(|scheduler| scheduler.count_if_unused(phase));
        *is_quiet
    }

    /// Starts a coroutine, and runs it to its first yield.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn start_in<T: Send + 'static>(
        &mut self,
        (world, resources): (&mut World, &Resources),
        start: &Start,
        behaviour: impl Behaviour<T>,
        location: &'static Location<'static>,
    ) -> CoroutineId {
        // The frame is made first, since a closure that captured the behaviour would copy it at each
        // call on the way into the pass.
        let frame = self.with(|scheduler| scheduler.vacancy()).fill(behaviour);
        launch_now(self, world, resources, start, (frame, location))
    }

    /// Stops a target, and runs all the cleanups that are waiting.
    pub(crate) fn stop_in(&mut self, world: &mut World, resources: &Resources, target: Target) {
        self.stop(target);
        self.clean_up(world, resources);
    }

    /// Runs the cleanups of the coroutines that have been stopped.
    pub(crate) fn clean_up(&mut self, world: &mut World, resources: &Resources) {
        self.with(|scheduler| scheduler.admit_delayed_cleanups());
        self.enter(world, resources, None, |_, _| ());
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
fn run_posts(posts: &Posts, game: &mut Holder<'_>) -> Option<Box<dyn Any + Send>> {
    let mut first_panic = None;
    while let Some((post, location)) = posts.next_claimed() {
        let Err(panic) = catch_unwind(AssertUnwindSafe(|| post(game))) else {
            continue;
        };
        let failure = Failure::of_post(message_of(&*panic), location);
        failure.log();
        let recorded = game.try_lend(|co, world, _| {
            // The panic may be that of a pass which the post ran, and which has found the damage.
            let id = host::world_id(world);
            let is_whole = co.damaged != Some(id) && host::repair(world, co.presence.feed());
            co.failures.record(failure);
            co.damaged = (!is_whole).then_some(id);
            (is_whole, co.core.get_mut().config().rethrow_panics)
        });
        let (is_whole, rethrows) =
            recorded.unwrap_or_else(|| (host::repair(game.world, None), false));
        // The other posts must not be given a damaged world.
        assert!(is_whole, "{}", Conflict::WorldIsDamaged);
        if rethrows && first_panic.is_none() {
            first_panic = Some(panic);
            continue;
        }
        contain(|| drop(panic));
    }
    first_panic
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
