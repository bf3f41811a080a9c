//! All that saving needs from legion. The rest of it is in `save`.

mod codec;
mod copier;
mod file;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub use copier::{WorldCopier, WorldCopy};
pub use file::{load_with_world, with_world};
pub(crate) use legion::storage::IntoComponentSource;
pub(crate) use legion::{Resources, World};

use super::coroutines::started;
use super::frame::{coroutines, publish};
pub(crate) use super::raw::ResourceAccess;
use super::session::Session;
use super::{Coroutines, Start, Target, entity_of};
use crate::behaviour::{CoroutineId, OwnerKey};
use crate::fiber::{Fiber, Frame};
use crate::runtime::{self, NotStarted, Owner, Pass, Restoring, Runtime};

impl Target {
    pub(crate) fn kind(self) -> runtime::Target {
        self.0
    }
}

impl Start {
    fn named_by_default(mut self, name: &'static str) -> Self {
        self.options.get_or_insert_default().name.get_or_insert(name);
        self
    }
}

/// Starts a script as `Coroutines::start` would. `make` is given its fiber, and makes its frame.
#[track_caller]
pub(crate) fn queue_script(
    co: &mut Coroutines,
    start: Start,
    name: &'static str,
    make: impl FnOnce(&Runtime, &Fiber) -> Frame,
) -> CoroutineId {
    let (runtime, start) = (&**co.runtime.get_mut(), start.named_by_default(name));
    let owner = start.owner.map(|entity| co.presence.admit(entity, runtime));
    let queued = runtime.spawn(owner, start.options.as_ref()).map(|fiber| {
        runtime.install(fiber, make(runtime, fiber));
        runtime.queue_start(fiber);
        runtime.id_of(fiber)
    });
    started(queued.or_else(NotStarted::into_result))
}

/// Like `queue_script`, as `Ctx::start` would.
#[track_caller]
pub(crate) fn launch_script(
    start: Start,
    name: &'static str,
    make: impl FnOnce(&Runtime, &Fiber) -> Frame,
) -> CoroutineId {
    let launched = Session::current(|pass, session| {
        let (row, may_run) = session.spawn(pass, &start.named_by_default(name))?;
        let fiber = pass.fiber(row);
        let (frame, id) = (make(pass, fiber), pass.id_of(fiber));
        pass.launch(row, frame, may_run);
        Ok(id)
    });
    started(launched.or_else(NotStarted::into_result))
}

/// Calls `body` with the scheduler, once that has noticed the owners that have gone. It gives `None` in
/// the middle of a frame.
#[track_caller]
pub(crate) fn with_owners_checked<R>(
    world: &mut World,
    resources: &Resources,
    body: impl FnOnce(&Runtime) -> R,
) -> Option<R> {
    let co = &mut *coroutines(resources);
    is_between_frames(co).then(|| {
        let runtime = co.runtime.get_mut();
        runtime.take_drops();
        co.presence.poll(world, runtime);
        body(runtime)
    })
}

pub(super) fn note_schedule(resources: &Resources, is_running: bool) {
    resources.get_mut::<Coroutines>().into_iter().for_each(|mut co| co.is_in_schedule = is_running);
}

/// A game with a loop of its own may be in the middle of a frame even so.
fn is_between_frames(co: &mut Coroutines) -> bool {
    !co.is_in_schedule && co.runtime.get_mut().is_between_passes()
}

/// Makes an entity an owner, and says whether it is in the world and active.
pub(crate) fn look_up(pass: &Pass<'_>, key: OwnerKey) -> (Owner, bool) {
    Session::current(|_, session| session.look_up(pass, entity_of(key)))
}

/// Whether an entity is in the world. If it is, the scheduler will notice its removal.
pub(crate) fn watch_for_removal(pass: &Pass<'_>, key: OwnerKey) -> bool {
    look_up(pass, key);
    crate::Ctx.exists(entity_of(key))
}

/// Begins a restore, and runs `body` in a pass of no phase. `body` must end the restore.
#[track_caller]
pub(crate) fn restore_with<R>(
    world: &mut World,
    resources: &mut Resources,
    restoring: Restoring,
    body: impl FnOnce(&Pass<'_>) -> R,
) -> R {
    let mut co = coroutines(resources);
    assert!(
        is_between_frames(&mut co),
        "a snapshot cannot be restored by a system or a post; do it between frames"
    );
    co.runtime.get_mut().count_pass();
    co.runtime.get_mut().begin_restore(restoring);
    // Under `rethrow_panics`, a destructor's panic comes out here.
    let result =
        catch_unwind(AssertUnwindSafe(|| co.enter(world, resources, None, |pass, _| body(pass))));
    let Coroutines { presence, runtime, .. } = &mut *co;
    presence.follow_clock(runtime.get_mut());
    presence.poll(world, runtime.get_mut());
    let time = runtime.get_mut().time();
    drop(co);
    publish(resources, time);
    result.unwrap_or_else(|panic| resume_unwind(panic))
}
