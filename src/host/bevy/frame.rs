//! Runs a pass, a start or a stop with the whole world.

use std::panic::Location;

use bevy_ecs::error::ErrorContext;
use bevy_ecs::prelude::*;

use super::NO_COROUTINES;
use super::messages::forward_messages;
use crate::behaviour::{Behaviour, CoroutineId, Phase};
use crate::ecs::{Coroutines, Disconnected, Remote, Start, Target};

/// What an exclusive system has in hand. The scheduler is a resource of the world.
pub(crate) struct Holder<'a> {
    pub world: &'a mut World,
}

impl Holder<'_> {
    /// Afterwards it gives Bevy's error handler the failures that there have been.
    #[inline]
    pub fn try_lend<R>(
        &mut self,
        body: impl FnOnce(&mut Coroutines, &mut World, &()) -> R,
    ) -> Option<R> {
        // Taking the resource out would apply the queued commands, and those may need it.
        self.world.flush();
        let (result, failures) =
            self.world.try_resource_scope(|world, mut co: Mut<Coroutines>| {
                (body(&mut co, world, &()), std::mem::take(&mut co.failures.unreported))
            })?;
        for failure in failures {
            let context = ErrorContext::System {
                name: failure.name.into(),
                last_run: self.world.last_change_tick(),
            };
            self.world.fallback_error_handler()(BevyError::error(failure), context);
        }
        Some(result)
    }
}

/// The exclusive system that runs one pass of `phase`. [`SeguePlugin`](crate::SeguePlugin) runs the built-in phases, so this is for
/// your own: `app.add_systems(PostUpdate, run_phase(Phase::Custom("camera")).after(follow))`.
///
/// # Panics
///
/// The system panics without the plugin.
pub fn run_phase(phase: Phase) -> impl FnMut(&mut World) + Clone + Send + Sync + 'static {
    move |world| {
        forward_messages(world);
        // Taking a resource out of the world costs more than most passes do.
        let id = world.id();
        let mut co = world.get_resource_mut::<Coroutines>().expect(NO_COROUTINES);
        if co.posts.any() || !co.count_if_idle(id, phase, &mut false) {
            Holder { world }.run_pass(phase);
        }
    }
}

/// Starts a coroutine and runs it to its first yield before returning: for a caller that holds the world. See
/// [`Ctx::start`](crate::Ctx::start) for when it is queued instead.
///
/// # Panics
///
/// Without the plugin, inside a coroutine, or at the [`Config::limit`](crate::Config::limit).
#[doc(alias = "StartCoroutine")]
#[track_caller]
pub fn start_now<T: Send + 'static>(
    world: &mut World,
    start: impl Into<Start>,
    behaviour: impl Behaviour<T>,
) -> CoroutineId {
    let (start, location) = (start.into(), Location::caller());
    Holder { world }.lend(|co, world, ()| co.start_in((world, &()), &start, behaviour, location))
}

/// Stops `target`, and runs its cleanups before returning: for a caller that holds the world.
///
/// Use it to tear down a level, so that the old level's [`defer`](crate::Ctx::defer)s cannot touch the new one. The cleanups that
/// earlier stops have left for the next pass run too.
///
/// # Panics
///
/// Without the plugin, or inside a coroutine.
#[track_caller]
pub fn stop_now(world: &mut World, target: impl Into<Target>) {
    Holder { world }.lend(|co, world, ()| co.stop_in(world, &(), target.into()));
}

impl Remote {
    /// Has `post` run with the whole world, at the start of the next pass.
    ///
    /// If it panics, that is reported as a [`Failure`](crate::Failure) and the other posts still run.
    #[doc(alias = "SwitchToMainThread")]
    #[track_caller]
    pub fn post(&self, post: impl FnOnce(&mut World) + Send + 'static) -> Result<(), Disconnected> {
        self.send(Box::new(|game| {
            post(game.world);
            game.world.flush();
        }))
    }
}
