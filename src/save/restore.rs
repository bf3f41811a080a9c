//! Restoring a snapshot. The scripts that have not changed since it was taken are left as they are, and
//! the others are replayed.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::error::Error;
use super::registry::{Registry, ScriptType, keep};
use super::report::{Cause, Problem};
use super::revive::Revival;
use super::snapshot::Snapshot;
use super::state::{Header, ScriptState, TagName, TargetName};
use super::table::Scripts;
use crate::behaviour::{FiberId, Tag};
use crate::collections::Id;
use crate::ecs::entity_of;
use crate::ecs::saving::{Resources, World, look_up, restore_with, watch_for_removal};
use crate::fiber::{Fiber, Flags};
use crate::runtime::{IfRunning, Pass, Restoring, Seat, StartOptions, Target, Wait};

/// What a restore does with the coroutines that are not scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsaved {
    /// They are stopped. Their `defer`s do not run, since the world that those were meant for is gone.
    Stop,
    /// They go on, with what was left of their waits. One whose entity is not in the restored world is
    /// stopped, without its `defer`s.
    Keep,
}

impl Snapshot {
    /// Makes the scripts, the clocks, the speeds and the pauses what they were. Call it between frames,
    /// after you have put back the world.
    ///
    /// No effect of a script runs twice, and no `defer` of the scripts that are abandoned. The result lists
    /// what could not be brought back exactly, which is nothing unless the game has been changed.
    ///
    /// # Panics
    ///
    /// Without a [`Coroutines`](crate::Coroutines) resource, or if this is called from a post or from a
    /// system of a [`GameLoop`](crate::GameLoop). Under `rethrow_panics`, also once the restore is done if a
    /// destructor has panicked.
    #[must_use = "it lists the scripts that were restarted or dropped"]
    #[track_caller]
    pub fn restore(
        &self,
        world: &mut World,
        resources: &mut Resources,
        unsaved: Unsaved,
    ) -> Vec<Problem> {
        let restoring =
            if unsaved == Unsaved::Stop { Restoring::Everything } else { Restoring::Scripts };
        restore_with(world, resources, restoring, |pass| restore(pass, self, false))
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
    let snapshot = Snapshot::take(world, resources)?;
    Ok(restore_with(world, resources, Restoring::Scripts, |pass| restore(pass, &snapshot, true)))
}

struct Restore<'a, 'p> {
    pass: &'a Pass<'p>,
    snapshot: &'a Snapshot,
    scripts: &'a Scripts,
    registry: &'a Registry,
    problems: Vec<Problem>,
    unknown_tags: FxHashSet<&'a str>,
    /// The rows of the snapshot whose scripts are dropped, or come back in other rows.
    vacated: Vec<FiberId>,
}

fn restore(pass: &Pass<'_>, snapshot: &Snapshot, replays_all: bool) -> Vec<Problem> {
    let (scripts, scheduler) = (Scripts::of(pass), &snapshot.scheduler);
    let registry = &*scripts.registry.borrow();
    let (problems, unknown_tags, vacated) = Default::default();
    let mut restore =
        Restore { pass, snapshot, scripts, registry, problems, unknown_tags, vacated };

    let (mut revivals, missing) = restore.clear(replays_all);
    pass.pass_script_number(scheduler.latest);
    pass.set_clock_state((scheduler.clocks, scheduler.scale));
    pass.set_phase_states(&scheduler.phases, |name| registry.phase(name));
    // Every script has its fiber before any is replayed, since one may hold another's id.
    revivals.extend(missing.into_iter().filter_map(|(row, saved)| restore.spawn(row, saved)));
    restore.set_tunings();

    let mut fibers = Vec::with_capacity(revivals.len());
    revivals.retain_mut(|script| {
        let (is_alive, problem) = script.revive(pass, registry, &mut fibers);
        problem.into_iter().for_each(|cause| restore.report(&script.saved.header, cause));
        restore.vacated.extend((!is_alive || script.key.id != script.row).then_some(script.row));
        is_alive
    });
    pass.end_replays();
    restore.resume(&mut revivals, &fibers);
    restore.note_as_captured(&revivals);
    restore.problems
}

impl<'a> Restore<'a, '_> {
    fn report(&mut self, header: &Header, cause: Cause) {
        let (id, owner) = (Some(header.number.into()), header.owner.map(entity_of));
        self.problems.push(Problem { name: header.name.to_string(), id, owner, cause });
    }

    fn tag(&mut self, name: &'a TagName) -> Option<Tag> {
        let tag = self.registry.tag(name);
        if let (None, TagName::Registered(name)) = (tag, name)
            && self.unknown_tags.insert(name)
        {
            let (name, cause) = (name.to_string(), Cause::UnknownTag);
            self.problems.push(Problem { name, id: None, owner: None, cause });
        }
        tag
    }

    fn target(&mut self, name: &'a TargetName) -> Option<Target> {
        Some(match name {
            TargetName::All => Target::All,
            TargetName::Script(number) => Target::Id((*number).into()),
            TargetName::Tag(tag) => Target::Tag(self.tag(tag)?),
            TargetName::Owner(owner, None) => Target::Owner(*owner, None),
            TargetName::Owner(owner, Some(tag)) => Target::Owner(*owner, Some(self.tag(tag)?)),
        })
    }

    /// Stops the running scripts that the snapshot lacks, and empties those that have changed. Gives
    /// the latter, and the saved scripts that have no fiber.
    fn clear(&self, replays_all: bool) -> (Vec<Revival<'a>>, Vec<(FiberId, &'a Arc<ScriptState>)>) {
        let (pass, captured) = (self.pass, self.scripts.captured.borrow());
        let (mut changed, mut missing) = (Vec::new(), Vec::new());
        let mut is_wanted = vec![false; pass.fiber_rows()];
        for (row, saved) in self.snapshot.scripts.iter() {
            if !replays_all && captured.scripts.has(row, saved) && pass.can_stay(row) {
                is_wanted[row.index()] = true;
            } else if let Some((script, script_type)) = self.running(row, &saved.header) {
                is_wanted[script.id().index()] = true;
                changed.push(Revival::new(row, saved, script, script_type));
            } else {
                missing.push((row, saved));
            }
        }
        pass.discard_scripts(|row| is_wanted.get(row.index()) != Some(&true));
        let fibers = changed.iter().filter_map(|script| pass.live_fiber(script.key));
        fibers.for_each(|script| pass.empty_script(script));
        (changed, missing)
    }

    /// The fiber of a saved script, which is most often still in the row that it was saved from.
    fn running(&self, row: FiberId, header: &Arc<Header>) -> Option<(&Fiber, ScriptType)> {
        let in_row =
            self.pass.script_in(row).filter(|it| self.pass.script_number(it) == header.number);
        let script = in_row.or_else(|| self.pass.find_script(header.number));
        let script = script.filter(|script| !script.is(Flags::STOPPED))?;
        // After a load, the same script is on an entity with another id.
        let is_same = self.scripts.with_entry(script.id(), |it| it.header.as_ref() == Some(header));
        Some((script, self.registry.script(&header.name).filter(|_| is_same)?))
    }

    /// Makes a fiber for a script that has none, or reports why not.
    fn spawn(&mut self, row: FiberId, saved: &'a Arc<ScriptState>) -> Option<Revival<'a>> {
        let spawned = self.try_spawn(row, saved);
        if let Err(cause) = spawned {
            self.report(&saved.header, cause);
            self.vacated.push(row);
        }
        spawned.ok()
    }

    fn try_spawn(
        &mut self,
        row: FiberId,
        saved: &'a Arc<ScriptState>,
    ) -> Result<Revival<'a>, Cause> {
        let (pass, header) = (self.pass, &saved.header);
        let script_type = self.registry.script(&header.name).ok_or(Cause::UnknownScript)?;
        let home = self.registry.phase(&header.home).ok_or(Cause::UnknownPhase)?;
        let (owner, is_active) = header.owner.map(|key| look_up(pass, key)).unzip();
        if is_active == Some(false) && !matches!(saved.fibers[0].wait, Wait::Start | Wait::Cleanup)
        {
            return Err(Cause::MissingOwner);
        }
        let mut options = StartOptions {
            home,
            name: Some(header.label.as_ref().map_or(script_type.name, keep)),
            ..Default::default()
        };
        let tags = header.tags.iter().filter_map(|name| self.tag(name));
        for (place, tag) in options.tags.iter_mut().zip(tags) {
            *place = Some((tag, IfRunning::RunBeside));
        }
        let script = pass.spawn(owner, Some(&options)).map_err(|_| Cause::Limit)?;
        pass.make_script(script, header.number);
        Ok(Revival::new(row, saved, script, script_type))
    }

    fn set_tunings(&mut self) {
        let (pass, saved) = (self.pass, &self.snapshot.scheduler.tunings);
        if let Some((version, known)) = &self.scripts.captured.borrow().tunings
            && *version == pass.tunings_version()
            && Arc::ptr_eq(known, saved)
        {
            return;
        }
        pass.clear_tunings();
        for (name, tuning) in saved.iter() {
            let Some(target) = self.target(name) else { continue };
            if let Target::Owner(key, _) = target {
                look_up(pass, key);
            }
            pass.tune(target, |set| *set = *tuning);
        }
        let is_whole = pass.tunings().count() == saved.len();
        self.scripts.captured.borrow_mut().tunings =
            is_whole.then(|| (pass.tunings_version(), saved.clone()));
    }

    /// Gives the replayed scripts, whose fibers are listed in order, their speeds and their waits.
    fn resume(&mut self, scripts: &mut [Revival<'_>], fibers: &[(Seat, &Fiber)]) {
        let (pass, registry, scheduler) = (self.pass, self.registry, &self.snapshot.scheduler);
        let mut fibers = fibers.iter().map(|(_, fiber)| *fiber);
        let mut waits = Vec::with_capacity(fibers.len());
        for script in scripts.iter_mut() {
            let (states, is_exact) = script.states();
            for (state, fiber) in states.iter().zip(&mut fibers) {
                *is_exact &= pass.set_timing(fiber, state);
                waits.push((fiber, state));
            }
        }
        pass.resume_waits(&waits, |name| registry.phase(name), |key| watch_for_removal(pass, key));

        for &(number, end) in &scheduler.graces {
            pass.find_script(number).into_iter().for_each(|script| pass.set_grace(script, end));
        }
        let skips = scheduler.skips.iter();
        pass.set_deferred_skips(
            skips.filter_map(|(it, seconds)| Some((self.target(it)?, *seconds))),
        );
    }

    /// Lets the next snapshot share the scripts that are exactly as they were saved.
    fn note_as_captured(&self, revivals: &[Revival<'_>]) {
        let (pass, captured) = (self.pass, &mut self.scripts.captured.borrow_mut().scripts);
        *captured = self.snapshot.scripts.clone();
        self.vacated.iter().for_each(|&row| captured.set(row, None));
        for script in revivals {
            if script.key.id != script.row {
                captured.set(script.key.id, Some(script.saved.clone()));
            }
            if let Some(fiber) = pass.live_fiber(script.key) {
                pass.set_changed(fiber, !script.is_exact);
            }
        }
    }
}
