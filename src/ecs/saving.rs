//! What scripts and snapshots need from the pass and from the owners. The rest of saving is in `save`.

use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

use super::coroutines::started;
pub(crate) use super::owners::Standing;
use super::session::Session;
use super::{Coroutines, Start, Target};
use crate::behaviour::{AnchorId, CoroutineId, OwnerKey};
use crate::codec::Error;
use crate::host::saving::NOT_BETWEEN_FRAMES;
use crate::host::{Holder, World, entity_of};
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
    /// Says why one of its tags would make a later save fail, if one would.
    pub(crate) fn check_tags(&self, scheduler: Scheduler<'_>) -> Result<(), String> {
        let mut tags = self.options.iter().flat_map(|options| options.wording.tags());
        tags.try_for_each(|tag| scheduler.check_tag_of(target::Target::Tag(tag)))
    }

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
pub(crate) fn between_frames<R>(
    co: &mut Coroutines,
    world: &World,
    body: impl FnOnce(Scheduler<'_>, &Skips, Vec<(OwnerKey, Standing)>) -> R,
) -> Result<R, Error> {
    if !is_between_frames(co) {
        return Err(Error::new(NOT_BETWEEN_FRAMES));
    }
    Ok(co.core.get_mut().with(|scheduler| {
        scheduler.take_drops();
        body(scheduler, co.skips.get_mut(), co.presence.standings(world, scheduler))
    }))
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
        session.watch_restored_owners(scheduler);
        session.presence.borrow_mut().set_standings(standings, scheduler);
    });
}

/// Sets the clocks to zero between frames. Every wait keeps what is left of it.
#[track_caller]
pub(crate) fn restart_clocks(game: &mut Holder<'_>) {
    game.lend(|Coroutines { presence, core, .. }, _, _| {
        core.get_mut().with(|scheduler| {
            scheduler.restart_clocks();
            presence.follow_clock(scheduler);
        });
    });
    game.publish_time();
}

/// Whether an entity is in the world and active.
pub(crate) fn is_present(key: OwnerKey, world: &World) -> bool {
    super::owners::is_active(entity_of(key), world)
}

/// Begins a restore, and runs `body` in a pass of no phase. `body` must end the restore.
#[track_caller]
pub(crate) fn restore_with<R>(
    game: &mut Holder<'_>,
    restoring: Restoring,
    body: impl FnOnce(Scheduler<'_>, &Skips) -> R,
) -> R {
    assert!(
        game.lend(|co, _, _| is_between_frames(co)),
        "a snapshot cannot be restored by a system or a post; do it between frames"
    );
    let result = game.lend(|co, world, resources| {
        co.with(|scheduler| {
            scheduler.count_pass();
            scheduler.begin_restore(restoring);
        });
        // Under `rethrow_panics`, a destructor's panic comes out here.
        catch_unwind(AssertUnwindSafe(|| {
            co.enter(world, resources, None, |scheduler, session| body(scheduler, session.skips))
        }))
    });
    game.publish_time();
    result.unwrap_or_else(|panic| resume_unwind(panic))
}
