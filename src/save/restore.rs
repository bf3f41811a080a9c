//! Restoring a snapshot. The scripts that have not changed since it was taken are left as they are, and
//! the others are replayed.

use std::fmt::Display;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::capture::saved_target;
use super::journal::JournalId;
use super::names::{TagName, TargetName};
use super::rebuild::{Waiter, put_waits};
use super::registry::{Registry, ScriptType, keep};
use super::report::{Cause, Problem};
use super::revive::{Patched, Revival};
use super::snapshot::Snapshot;
use super::state::{Header, ScriptState};
use super::table::Scripts;
use crate::behaviour::{AnchorId, AnchorKey, OwnerKey, Tag};
use crate::codec::Error;
use crate::collections::{Id, prefetch};
use crate::ecs::saving::{Standing, between_frames, look_up, put_back_owners, restore_with};
use crate::host::{Holder, entity_of};
use crate::scheduler::{IfRunning, Restoring, Scheduler, StartOptions};
use crate::skip::Skips;
use crate::target::{Target, Tuning};
use crate::tree::{Flags, Node};

/// What a restore does with the coroutines that are not scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsaved {
    /// They are stopped. Their `defer`s do not run, since the world that those were meant for is gone.
    Stop,
    /// They go on, with what was left of their waits. One whose entity is not in the restored world is
    /// stopped, without its `defer`s.
    #[cfg_attr(
        not(segue_host = "legion"),
        expect(dead_code, reason = "it does not export snapshots")
    )]
    Keep,
}

impl Snapshot {
    #[track_caller]
    pub(crate) fn restore_in(&self, game: &mut Holder<'_>, unsaved: Unsaved) -> Vec<Problem> {
        let restoring =
            if unsaved == Unsaved::Stop { Restoring::Everything } else { Restoring::Scripts };
        restore_with(game, restoring, |scheduler, skips| {
            Scripts::of(scheduler)
                .loads
                .update(|loads| loads + u64::from(unsaved == Unsaved::Stop));
            restore(scheduler, skips, self, Thoroughness::Usual)
        })
    }
}

/// Forgets every script and replays it.
#[track_caller]
pub(crate) fn replay_all_in(game: &mut Holder<'_>) -> Result<Vec<Problem>, Error> {
    let snapshot = game.lend(|co, world, _| between_frames(co, world, Snapshot::of))??;
    Ok(restore_with(game, Restoring::Scripts, |scheduler, skips| {
        restore(scheduler, skips, &snapshot, Thoroughness::ReplaysAll)
    }))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thoroughness {
    Usual,
    /// It reports the collections that have changed their order, as a restore of a snapshot from a file always does.
    ChecksOrder,
    /// It replays even the scripts that have not changed.
    ReplaysAll,
}

pub(super) struct Restore<'a, 't> {
    pub scheduler: Scheduler<'t>,
    snapshot: &'a Snapshot,
    pub scripts: &'a Scripts,
    pub registry: &'a Registry,
    /// The nodes that wait, in the order in which their scripts were revived.
    pub waiters: Vec<Waiter<'a>>,
    /// A list for `match_up` to work in.
    pub nodes: Vec<Node<'t>>,
    /// The journals of the script that was replayed last, in their saved order.
    pub journals: Vec<JournalId>,
    pub patched: Vec<Patched<'a>>,
    /// Whether the snapshot has been through a file, and so may be from another build.
    pub is_loaded: bool,
    pub checks_order: bool,
    /// The owners that had gone or become inactive, though no pass had noticed that yet.
    departed: FxHashSet<OwnerKey>,
    problems: Vec<Problem>,
    unknown_tags: FxHashSet<&'a str>,
    /// The rows of the snapshot whose scripts are dropped, or come back in other rows.
    vacated: Vec<AnchorId>,
}

pub(super) fn restore(
    scheduler: Scheduler<'_>,
    skips: &Skips,
    snapshot: &Snapshot,
    thoroughness: Thoroughness,
) -> Vec<Problem> {
    let (scripts, state) = (Scripts::of(scheduler), &snapshot.scheduler);
    let registry = &*scripts.registry.borrow();
    let (waiters, nodes, journals, patched, problems, unknown_tags, vacated) = Default::default();
    let mut restore = Restore {
        scheduler,
        snapshot,
        scripts,
        registry,
        waiters,
        nodes,
        journals,
        patched,
        is_loaded: snapshot.is_loaded,
        checks_order: snapshot.is_loaded || thoroughness == Thoroughness::ChecksOrder,
        departed: snapshot
            .owners
            .iter()
            .filter(|it| it.1 != Standing::Missed)
            .map(|it| it.0)
            .collect(),
        problems,
        unknown_tags,
        vacated,
    };

    scripts.semaphores.is_closed.set(true);
    let (mut revivals, missing) = restore.clear(thoroughness == Thoroughness::ReplaysAll);
    scheduler.pass_script_number(state.latest);
    scheduler.set_clock_state((state.clocks, state.scale));
    scheduler.set_phase_positions(
        state.phases.iter().filter_map(|(name, at)| Some((registry.phase(name)?, *at))),
    );
    // Every script has its anchor before any is replayed, since one may hold another's id.
    revivals.extend(missing.into_iter().filter_map(|(row, saved)| restore.spawn(row, saved)));
    restore.set_tunings();

    restore.waiters.reserve_exact(revivals.len());
    for at in 0..revivals.len() {
        restore.prefetch_revivals(&revivals, at);
        let (listed, script) = (restore.waiters.len(), &mut revivals[at]);
        script.is_back = restore.revive(script);
        script.waiters = restore.waiters.len() - listed;
        let has_moved = !script.is_back || script.key.id != script.row;
        restore.vacated.extend(has_moved.then_some(script.row));
    }
    revivals.retain(|script| script.is_back);
    restore.check_survivors(&mut revivals);
    scheduler.end_replays();
    restore.set_timings(&mut revivals);
    put_waits(scheduler, registry, std::mem::take(&mut restore.waiters), &restore.departed);
    scheduler.end_restore();
    restore.check_arms(&revivals);
    restore.ask_to_stop(&revivals);
    restore.set_skips(skips);
    restore.note_as_captured(&revivals);
    restore.hold_back_messages();
    for (target, name, message) in scripts.postponed.take() {
        scripts.deliver(scheduler, target, name, &message);
    }
    let earlier = scripts.problems.take();
    if !restore.patched.is_empty() {
        restore.catch_up();
        // The arms of their `on`s are only back now.
        restore.ask_to_stop(&revivals);
    }
    scripts.open_semaphores(scheduler);
    restore.problems.extend(scripts.problems.replace(if snapshot.is_loaded {
        Vec::new()
    } else {
        earlier
    }));
    put_back_owners(&snapshot.owners);
    restore.problems
}

/// The coming items of a list that is too long for its scripts to be in the cache.
fn ahead<T>(list: &[T], at: usize) -> Option<&[T; 16]> {
    list[at..].first_chunk().filter(|_| list.len() > 512)
}

impl<'a> Restore<'a, '_> {
    pub fn report(
        &mut self,
        ScriptState { header, .. }: &ScriptState,
        cause: Cause,
        detail: impl Display,
    ) {
        let (id, owner) = (Some(header.number.into()), header.owner.map(entity_of));
        self.problems.push(Problem {
            id,
            owner,
            ..Problem::new(cause, &header.name).because(detail)
        });
    }

    /// Reports a script that is gone without having cleaned up.
    pub fn report_dropped(&mut self, saved: &ScriptState, cause: Cause, detail: impl Display) {
        let lost = Some(saved.extras().pending.len()).filter(|&count| count > 0);
        let lost = lost.map(|count| format!("pending cleanups that are lost with it: {count}"));
        let parts = Some(detail.to_string()).filter(|it| !it.is_empty()).into_iter().chain(lost);
        self.report(saved, cause, Vec::from_iter(parts).join("; "));
    }

    /// Starts loading what the scripts after the one at `at` will need.
    fn prefetch_revivals(&self, revivals: &[Revival<'_>], at: usize) {
        let Some(coming) = ahead(revivals, at) else { return };
        let (far, near) = (Arc::as_ptr(coming[6].saved), coming[3].saved);
        (0..size_of::<ScriptState>() + 63)
            .step_by(64)
            .for_each(|at| prefetch(far.wrapping_byte_add(at)));
        prefetch(near.data.0.as_ptr());
        prefetch(near.data.0.as_ptr().wrapping_add(near.data.0.len()));
        prefetch(&*near.header);
        self.scripts.prefetch_captures([6, 4, 2].map(|turns| Some(coming[turns].key.id)));
    }

    /// Reports what the revived scripts have lost.
    fn check_survivors(&mut self, revivals: &mut [Revival<'a>]) {
        for script in revivals {
            if self.is_alive(script.key) {
                if script.has_messages {
                    self.check_messages(script);
                }
            } else {
                self.report_dropped(
                    script.saved,
                    Cause::Stopped,
                    "another script has stopped it during the load",
                );
            }
        }
    }

    fn tag(&mut self, name: &'a TagName) -> Option<Tag> {
        let tag = self.registry.tag(name);
        let name = name.parts().0;
        if tag.is_none() && self.unknown_tags.insert(name) {
            self.problems.push(Problem::new(Cause::UnknownTag, name));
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
    /// the latter, and the saved scripts that are not running.
    fn clear(
        &self,
        replays_all: bool,
    ) -> (Vec<Revival<'a>>, Vec<(AnchorId, &'a Arc<ScriptState>)>) {
        let (scheduler, captured) = (self.scheduler, self.scripts.captured.borrow());
        let (mut changed, mut missing) = (Vec::new(), Vec::new());
        let mut is_wanted = vec![false; scheduler.targets.anchors.end()];
        let mut others = Vec::new();
        for (row, saved) in self.snapshot.scripts.iter() {
            if !replays_all && captured.scripts.has(row, saved) && scheduler.can_stay(row) {
                is_wanted[row.index()] = true;
            } else {
                others.push((row, saved));
            }
        }
        changed.reserve_exact(others.len());
        for (at, &(row, saved)) in others.iter().enumerate() {
            if let Some([.., near, _, _, _, _, _, _, _, far]) = ahead(&others, at) {
                prefetch(&far.1.header);
                prefetch(&*near.1.header);
                self.scripts.prefetch_entry(far.0);
            }
            if let Some((key, script_type)) = self.running(row, &saved.header) {
                is_wanted[key.id.index()] = true;
                changed.push(Revival::new(row, saved, key, script_type));
            } else {
                missing.push((row, saved));
            }
        }
        scheduler.discard_scripts(|row| is_wanted.get(row.index()) != Some(&true));
        for (at, script) in changed.iter().enumerate() {
            if let Some(coming) = ahead(&changed, at) {
                scheduler.prefetch_nodes(|turns| Some(coming[turns].key.id));
            }
            if self.is_alive(script.key) {
                scheduler.empty_script(script.key.id);
            }
        }
        (changed, missing)
    }

    /// The anchor of a saved script, which is most often still in the row that it was saved from.
    fn running(&self, row: AnchorId, header: &Arc<Header>) -> Option<(AnchorKey, ScriptType)> {
        let (scheduler, anchors) = (self.scheduler, &self.scheduler.targets.anchors);
        let is_in_row = scheduler.is_script(row) && scheduler.script_number(row) == header.number;
        let key =
            anchors.key_of(if is_in_row { row } else { scheduler.find_script(header.number)? });
        anchors.find_live(key)?;
        // After a load, the same script is on an entity with another id.
        let is_same = self.scripts.with_entry(key.id, |it| it.header.as_ref() == Some(header));
        Some((key, self.registry.script(&header.name).filter(|_| is_same)?))
    }

    /// Makes an anchor for a script that has none, or reports why not.
    fn spawn(&mut self, row: AnchorId, saved: &'a Arc<ScriptState>) -> Option<Revival<'a>> {
        let spawned = self.try_spawn(row, saved);
        if let Err(cause) = spawned {
            self.report_dropped(saved, cause, "");
            self.vacated.push(row);
        }
        spawned.ok()
    }

    fn try_spawn(
        &mut self,
        row: AnchorId,
        saved: &'a Arc<ScriptState>,
    ) -> Result<Revival<'a>, Cause> {
        let (scheduler, header) = (self.scheduler, &saved.header);
        let script_type = self.registry.script(&header.name).ok_or(Cause::UnknownScript)?;
        let mut options = StartOptions::default();
        options.home = self.registry.phase(&header.home).ok_or(Cause::UnknownPhase)?;
        let (owner, is_active) = header.owner.map(look_up).unzip();
        let has_departed = || header.owner.is_some_and(|owner| self.departed.contains(&owner));
        if is_active == Some(false) && !(saved.is_new() || saved.is_stopped() || has_departed()) {
            return Err(Cause::MissingOwner);
        }
        options.wording.name = Some(header.label.as_ref().map_or(script_type.name, keep));
        for tag in header.tags.iter().filter_map(|name| self.tag(name)) {
            assert!(
                options.add_tag(tag, IfRunning::RunBeside),
                "a valid header has room for its tags"
            );
        }
        let admitted = scheduler.admit(owner, Some(&options), false).map_err(|_| Cause::Limit)?;
        let key = scheduler.install_empty(admitted, header.number);
        Ok(Revival::new(row, saved, key, script_type))
    }

    fn set_tunings(&mut self) {
        let (scheduler, saved) = (self.scheduler, &self.snapshot.scheduler.tunings);
        let targets = &scheduler.targets;
        if let Some((version, known)) = &self.scripts.captured.borrow().tunings
            && *version == targets.tunings_version()
            && Arc::ptr_eq(known, saved)
        {
            return;
        }
        let tuned = || targets.tunings().filter_map(|(aim, _)| saved_target(scheduler, aim));
        for target in Vec::from_iter(tuned()) {
            scheduler.tune(target, |set| *set = Tuning::NORMAL);
        }
        for (name, tuning) in saved.iter() {
            let Some(target) = self.target(name) else { continue };
            if let Target::Owner(key, _) = target {
                look_up(key);
            }
            scheduler.tune(target, |set| *set = *tuning);
        }
        let is_whole = tuned().count() == saved.len();
        self.scripts.captured.borrow_mut().tunings =
            is_whole.then(|| (targets.tunings_version(), saved.clone()));
    }

    /// Gives the replayed scripts their speeds, and their waiters their deadlines.
    fn set_timings(&self, scripts: &mut [Revival<'_>]) {
        let (scheduler, mut waiters) = (self.scheduler, &self.waiters[..]);
        for script in scripts {
            let own =
                waiters.split_off(..script.waiters).expect("each script has listed its waiters");
            if !self.is_alive(script.key) {
                continue;
            }
            let has_arms = !script.saved.extras().arms.is_empty();
            scheduler.retune_replayed(script.key.id, script.saved.is_asked, has_arms);
            // It is not known whether they were paused.
            script.is_exact &= !has_arms;
            script.is_exact &=
                scheduler.node_of(script.key.id).is(Flags::PAUSED) == script.saved.is_paused;
            for (key, state) in own {
                if let Some((timing, node)) = state.timing.zip(scheduler.tree().find_live(*key)) {
                    script.is_exact &= scheduler.set_timing(node, timing);
                }
            }
        }
    }

    /// Ends each `on` whose entity is not in the restored world, unless the next pass is to notice that.
    fn check_arms(&mut self, revivals: &[Revival<'_>]) {
        let scheduler = self.scheduler;
        for script in revivals {
            for arm in script
                .saved
                .extras()
                .arms
                .iter()
                .filter_map(|arm| scheduler.find_live_numbered(arm.0))
            {
                let is_missing = |owner| !look_up(owner).1 && !self.departed.contains(&owner);
                if self.scheduler.node_of(arm).owner().is_some_and(is_missing) {
                    self.scheduler.stop_anchor(arm);
                    self.report(
                        script.saved,
                        Cause::Diverged,
                        "the entity of its `on` is missing or inactive",
                    );
                }
            }
        }
    }

    /// Asks the arms of `on` to stop that had been asked, and sets all the graces.
    fn ask_to_stop(&self, revivals: &[Revival<'_>]) {
        let arms = revivals.iter().flat_map(|script| &script.saved.extras().arms);
        let asked = arms
            .filter(|(_, is_asked)| *is_asked)
            .filter_map(|arm| self.scheduler.find_live_numbered(arm.0));
        asked.for_each(|arm| self.scheduler.ask_anchor(arm));
        for &(number, end) in &self.snapshot.scheduler.graces {
            if let Some(anchor) = self.scheduler.find_numbered(number) {
                self.scheduler.limit_grace(anchor, end);
            }
        }
    }

    fn set_skips(&mut self, skips: &Skips) {
        let (scheduler, state) = (self.scheduler, &self.snapshot.scheduler);
        skips.retain_deferred(scheduler, |aim| saved_target(scheduler, aim).is_none());
        for (name, seconds) in &state.skips {
            if let Some(target) = self.target(name) {
                skips.defer(scheduler, target, *seconds);
            }
        }
    }

    /// Lets the next snapshot share the scripts that are exactly as they were saved.
    fn note_as_captured(&self, revivals: &[Revival<'_>]) {
        let captured = &mut self.scripts.captured.borrow_mut().scripts;
        *captured = self.snapshot.scripts.clone();
        self.vacated.iter().for_each(|&row| captured.set(row, None));
        for script in revivals {
            if script.key.id != script.row {
                captured.set(script.key.id, Some(script.saved.clone()));
            }
            if self.is_alive(script.key) {
                self.scheduler.set_changed(script.key.id, !script.is_exact);
            }
        }
    }
}
