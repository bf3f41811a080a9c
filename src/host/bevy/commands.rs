//! Starts and stops coroutines through commands.

use std::panic::Location;

use bevy_ecs::prelude::*;

use super::NO_COROUTINES;
use crate::behaviour::{Behaviour, Ctx};
use crate::ecs::{Coroutines, Start, Target};
#[cfg(feature = "save")]
use crate::save::Saved;
use crate::scheduler::{NotStarted, Scheduler};

/// Starts and stops coroutines through [`Commands`].
///
/// Unlike `ResMut<Coroutines>`, these also work in the observers, hooks and systems that a coroutine sets off. A start takes its
/// first step in the next pass after the command is applied. One that is refused at the limit goes to Bevy's error handler.
pub trait CoroutineCommandsExt {
    /// See [`Coroutines::start`].
    fn start<T: Send + 'static>(&mut self, start: impl Into<Start>, behaviour: impl Behaviour<T>);

    /// See [`Coroutines::start_script`].
    #[cfg(feature = "save")]
    fn start_script(&mut self, start: impl Into<Start>, script: impl Saved);

    /// See [`Coroutines::stop`].
    fn stop(&mut self, target: impl Into<Target>);
}

/// Starts coroutines on an entity through its [`EntityCommands`]: `commands.spawn(enemy).start(patrol())`.
///
/// For a tag, a name or a home phase, give a [`Start`] to [`CoroutineCommandsExt::start`].
pub trait CoroutineEntityCommandsExt {
    /// Starts a coroutine that this entity owns.
    fn start<T: Send + 'static>(&mut self, behaviour: impl Behaviour<T>) -> &mut Self;

    /// Starts a script that this entity owns.
    #[cfg(feature = "save")]
    fn start_script(&mut self, script: impl Saved) -> &mut Self;
}

fn is_in_pass() -> bool {
    let mut is_in_pass = false;
    Scheduler::try_current(|_| is_in_pass = true);
    is_in_pass
}

/// Queues a command that is given the scheduler, or `None` if it is applied inside a pass, while that is out of the world.
fn control(
    commands: &mut Commands,
    control: impl FnOnce(Option<&mut Coroutines>) -> Result + Send + 'static,
) {
    commands.queue(|world: &mut World| match world.get_resource_mut::<Coroutines>() {
        Some(mut co) => control(Some(&mut co)),
        None if is_in_pass() => control(None),
        None => Err(NO_COROUTINES.into()),
    });
}

impl CoroutineCommandsExt for Commands<'_, '_> {
    #[track_caller]
    fn start<T: Send + 'static>(&mut self, start: impl Into<Start>, behaviour: impl Behaviour<T>) {
        let (start, location) = (start.into(), Location::caller());
        control(self, move |co| {
            let started = match co {
                Some(co) => {
                    co.start_from(&start, behaviour, location).or_else(NotStarted::into_result)
                }
                None => Ctx::start_from(&start, behaviour, location),
            };
            started.map(|_| ()).map_err(BevyError::error)
        });
    }

    #[cfg(feature = "save")]
    fn start_script(&mut self, start: impl Into<Start>, script: impl Saved) {
        let start = start.into();
        control(self, move |co| {
            match co {
                Some(co) => co.start_script(start, script),
                None => Ctx.start_script(start, script),
            };
            Ok(())
        });
    }

    fn stop(&mut self, target: impl Into<Target>) {
        let target = target.into();
        control(self, move |co| {
            co.map_or_else(|| Ctx.stop(target), |co| co.stop(target));
            Ok(())
        });
    }
}

impl CoroutineEntityCommandsExt for EntityCommands<'_> {
    #[track_caller]
    fn start<T: Send + 'static>(&mut self, behaviour: impl Behaviour<T>) -> &mut Self {
        let entity = self.id();
        self.commands_mut().start(entity, behaviour);
        self
    }

    #[cfg(feature = "save")]
    fn start_script(&mut self, script: impl Saved) -> &mut Self {
        let entity = self.id();
        self.commands_mut().start_script(entity, script);
        self
    }
}
