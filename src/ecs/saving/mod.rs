//! All that saving needs from legion. The rest of it is in `save`.

mod copier;
mod entities;
mod exact;
mod file;
mod world_reader;

use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

pub use copier::{WorldCopier, WorldCopy};
pub(crate) use entities::{Listed, with_callers_entities, with_entity_bits};
pub(crate) use exact::{VERSION, check_version, decode_file, encode, unknown_components};
pub(crate) use file::is_in_outline;
pub use file::{load_with_world, with_world};
pub(crate) use legion::serialize::{Registry as Components, UnknownType};
pub(crate) use legion::storage::{Component, IntoComponentSource};
pub(crate) use legion::systems::Resource;
pub(crate) use legion::{Resources, World};

use super::coroutines::started;
use super::frame::{coroutines, publish};
pub(crate) use super::owners::Standing;
pub(crate) use super::raw::{ResourceAccess, writes};
use super::session::Session;
use super::{Coroutines, Start, Target, entity_of};
use crate::behaviour::{AnchorId, CoroutineId, OwnerKey};
use crate::codec::Error;
use crate::scheduler::{Admitted, Frame, NotStarted, Owning, Restoring, Scheduler, Stage};
use crate::skip::Skips;
use crate::target;
use crate::tree::Node;

impl Target {
    pub(crate) fn kind(self) -> target::Target {
        self.0
    }
}

impl Start {
    fn named_by_default(mut self, name: &'static str) -> Self {
        self.options.get_or_insert_default().wording.name.get_or_insert(name);
        self
    }
}

/// Makes the frame of a script's root, given its anchor.
pub(crate) trait MakeScript: FnOnce(Scheduler<'_>, AnchorId) -> Frame {}

impl<F: FnOnce(Scheduler<'_>, AnchorId) -> Frame> MakeScript for F {}

/// Makes the root of a script that has been admitted, and gives that with the script's id.
fn new_script<'t>(
    scheduler: Scheduler<'t>,
    admitted: Admitted,
    make: impl MakeScript,
    location: &'static Location<'static>,
) -> (Node<'t>, CoroutineId) {
    let number = scheduler.next_script_number();
    (
        scheduler.install_script(admitted, number, |row| make(scheduler, row), location).0,
        number.into(),
    )
}

/// Starts a script as `Coroutines::start` would.
#[track_caller]
pub(crate) fn queue_script(
    co: &mut Coroutines,
    start: Start,
    name: &'static str,
    make: impl MakeScript,
) -> CoroutineId {
    let (start, location) = (start.named_by_default(name), Location::caller());
    let queued = co.core.get_mut().with(|scheduler| {
        let owner = start.owner.map(|entity| co.presence.admit(entity, scheduler));
        let admitted = scheduler.admit(owner, start.options.as_ref(), false)?;
        let (root, id) = new_script(scheduler, admitted, make, location);
        scheduler.queue_start(root);
        Ok(id)
    });
    started(queued.or_else(NotStarted::into_result))
}

/// Like `queue_script`, as `Ctx::start` would.
#[track_caller]
pub(crate) fn launch_script(
    start: Start,
    name: &'static str,
    make: impl MakeScript,
) -> CoroutineId {
    let location = Location::caller();
    let launched = Session::current(|scheduler, session| {
        let (admitted, may_run) = session.admit(scheduler, &start.named_by_default(name))?;
        let (root, id) = new_script(scheduler, admitted, make, location);
        scheduler.launch(root, may_run);
        Ok(id)
    });
    started(launched.or_else(NotStarted::into_result))
}

/// Calls `body` with the scheduler, and with the owners that its next pass will act on. It is an error to do so
/// in the middle of a frame.
#[track_caller]
pub(crate) fn between_frames<R>(
    world: &World,
    resources: &Resources,
    body: impl FnOnce(Scheduler<'_>, &Skips, Vec<(OwnerKey, Standing)>) -> R,
) -> Result<R, Error> {
    let co = &mut *coroutines(resources);
    if !is_between_frames(co) {
        return Err(Error::new(
            "a system or a post cannot take or restore a snapshot; have it set a flag, and take it between frames",
        ));
    }
    Ok(co.core.get_mut().with(|scheduler| {
        scheduler.take_drops();
        body(scheduler, co.skips.get_mut(), co.presence.standings(world, scheduler))
    }))
}

pub(super) fn note_schedule(resources: &Resources, is_running: bool) {
    resources.get_mut::<Coroutines>().into_iter().for_each(|mut co| co.is_in_schedule = is_running);
}

/// A game with a loop of its own may be in the middle of a frame even so.
fn is_between_frames(co: &mut Coroutines) -> bool {
    !co.is_in_schedule && co.with(|scheduler| scheduler.stage() == Stage::BetweenPasses)
}

/// Makes an entity an owner, and says whether it is in the world and active.
pub(crate) fn look_up(key: OwnerKey) -> (Owning, bool) {
    Session::current(|scheduler, session| session.look_up(scheduler, entity_of(key)))
}

/// Whether an entity is in the world. If it is, the scheduler will notice its removal.
pub(crate) fn watch_for_removal(key: OwnerKey) -> bool {
    look_up(key);
    crate::Ctx.exists(entity_of(key))
}

/// Ends a restore's work on the owners. See `Tracker::set_standings`.
pub(crate) fn put_back_owners(standings: &[(OwnerKey, Standing)]) {
    Session::current(|scheduler, session| {
        session.presence.borrow_mut().set_standings(standings, scheduler)
    });
}

/// Sets the clocks to zero between frames. Every wait keeps what is left of it.
#[track_caller]
pub(crate) fn restart_clocks(resources: &mut Resources) {
    let mut co = coroutines(resources);
    let Coroutines { presence, core, .. } = &mut *co;
    let time = core.get_mut().with(|scheduler| {
        scheduler.restart_clocks();
        presence.follow_clock(scheduler);
        scheduler.time()
    });
    drop(co);
    publish(resources, time);
}

/// Runs the cleanups of the coroutines that have been stopped.
#[track_caller]
pub(crate) fn clean_up(world: &mut World, resources: &Resources) {
    let mut co = coroutines(resources);
    co.with(|scheduler| scheduler.admit_delayed_cleanups());
    co.enter(world, resources, None, |_, _| ());
}

/// Whether an entity is in the world and active.
pub(crate) fn is_present(key: OwnerKey, world: &World) -> bool {
    super::owners::is_active(entity_of(key), world)
}

/// Begins a restore, and runs `body` in a pass of no phase. `body` must end the restore.
#[track_caller]
pub(crate) fn restore_with<R>(
    world: &mut World,
    resources: &mut Resources,
    restoring: Restoring,
    body: impl FnOnce(Scheduler<'_>, &Skips) -> R,
) -> R {
    let mut co = coroutines(resources);
    assert!(
        is_between_frames(&mut co),
        "a snapshot cannot be restored by a system or a post; do it between frames"
    );
    co.with(|scheduler| {
        scheduler.count_pass();
        scheduler.begin_restore(restoring);
    });
    // Under `rethrow_panics`, a destructor's panic comes out here.
    let restore =
        || co.enter(world, resources, None, |scheduler, session| body(scheduler, session.skips));
    let result = catch_unwind(AssertUnwindSafe(restore));
    let time = co.core.get_mut().time();
    drop(co);
    publish(resources, time);
    result.unwrap_or_else(|panic| resume_unwind(panic))
}
