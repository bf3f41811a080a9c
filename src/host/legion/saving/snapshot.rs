//! Takes and restores the scripts alone.

use legion::{Resources, World};

use crate::codec::Error;
use crate::ecs::saving::between_frames;
use crate::host::frame::{Holder, coroutines};
use crate::save::restore::replay_all_in;
use crate::save::{Problem, Snapshot, Unsaved};

impl Snapshot {
    /// Takes a snapshot. Call it between frames. It takes time for each script that has changed since the
    /// last one, and next to none for the others. It changes nothing in the game.
    ///
    /// # Errors
    ///
    /// If a script, a speed or a pause uses a tag or a phase that is not registered, if a script waits for
    /// a coroutine that is not one, or if this is called from a post or from a system of a
    /// [`GameLoop`](crate::GameLoop).
    ///
    /// # Panics
    ///
    /// Without a [`Coroutines`](crate::Coroutines) resource.
    #[track_caller]
    pub fn take(world: &mut World, resources: &Resources) -> Result<Self, Error> {
        between_frames(&mut coroutines(resources), world, Self::of)?
    }

    /// Makes the scripts, the clocks, the speeds and the pauses what they were. Call it between frames,
    /// after you have put back the world.
    ///
    /// No effect of a script runs twice, and no `defer` of the scripts that are abandoned. The result lists
    /// what could not be brought back exactly, which is nothing unless the game has been changed. Unlike a
    /// [`Saver`](crate::save::Saver) or a [`History`](crate::save::History), it says nothing about the coroutines that are not scripts.
    ///
    /// The ids of the scripts in the snapshot stay valid, and those of scripts that were started later are stale. The holds that
    /// no script has taken go on as they were. But if a script comes back from a file or from its end, such a hold on its id no longer
    /// covers it, and ordinary coroutines that waited for its end are woken. Posts and jobs are not touched.
    ///
    /// # Panics
    ///
    /// Without a [`Coroutines`](crate::Coroutines) resource, or if this is called from a post or from a
    /// system of a [`GameLoop`](crate::GameLoop). Under `rethrow_panics`, also once the restore is done if a
    /// destructor has panicked.
    #[must_use = "it lists what could not be brought back exactly"]
    #[track_caller]
    pub fn restore(
        &self,
        world: &mut World,
        resources: &mut Resources,
        unsaved: Unsaved,
    ) -> Vec<Problem> {
        self.restore_in(&mut Holder { world, resources }, unsaved)
    }
}

/// For tests: forgets every script and replays it, as a load would. Call it after each frame.
///
/// The game must then play exactly as it does without this, and there must be no problems. If it does
/// not, a script depends on something that is neither in its checkpoint nor in its journal.
///
/// # Errors
///
/// As for [`Snapshot::take`].
#[track_caller]
pub fn replay_all(world: &mut World, resources: &mut Resources) -> Result<Vec<Problem>, Error> {
    replay_all_in(&mut Holder { world, resources })
}
