//! The scheduler's part in saving: which coroutines are scripts, which have changed, and how a restore differs
//! from a pass.
//!
//! A *script* is a coroutine that can be saved, and all its nodes are `SAVED`. The rows of anchors do not survive
//! a restore, so a script has a number, and nothing about its order may depend on its row.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};

use rustc_hash::FxHashMap;

use super::{Object, Parts, Scheduler};
use crate::behaviour::{AnchorId, OwnerKey, ScriptNumber, Tag};
use crate::collections::{Storage, Table};
use crate::target::{Marks, Target, Watch, Watched};
use crate::tree::{Flags, Node, Origin};

#[cfg(feature = "save")]
mod arms;
#[cfg(feature = "save")]
mod numbers;
#[cfg(feature = "save")]
mod resimulation;
#[cfg(feature = "save")]
mod restore;

#[cfg(feature = "save")]
pub(crate) use resimulation::{FirstCopy, Signature};

/// Orders the owners that go at the same time: by their oldest script, and then by the first script that waits for their removal.
pub(crate) type Rank = (Option<ScriptNumber>, Option<u64>);

/// How far a restore has come. During one, no script's `defer` runs, and no speed or pause changes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Restoring {
    #[default]
    No,
    Scripts,
    /// The other coroutines are being stopped too, so their `defer`s do not run either.
    Everything,
}

/// What `save` keeps for the running scripts.
pub(crate) trait ScriptTable: Any + Send {
    /// Gives back all that the scripts in so many rows do not need, and the states that were captured.
    fn shrink(&mut self, rows: usize);

    fn bytes(&self) -> usize;

    /// Runs a pass with this table in a thread-local, where each step finds it more quickly than through the scheduler.
    fn publish(&self, pass: &mut dyn FnMut());

    /// Says whether the running frame is being replayed, which has then failed, or is being left on purpose.
    fn fail_replay(&self) -> bool;

    /// Passes on a permit that is kept for a node which has been paused.
    fn pass_over<'t>(&self, scheduler: Scheduler<'t>, node: Node<'t>);

    /// Passes on the permits that are kept for nodes whose home phases are not running.
    fn begin_frame(&self, scheduler: Scheduler<'_>);

    fn object_of(&self, node: Node<'_>) -> Option<Object>;

    /// Says why a tag could not be saved, if there are scripts to save it with.
    fn check_tag(&self, tag: Tag) -> Result<(), String>;
}

#[derive(Default)]
struct Row {
    number: Cell<ScriptNumber>,
    /// Whether it differs from the state that was last captured, and whether the row is in `changed`.
    has_changed: Cell<bool>,
    is_listed: Cell<bool>,
    /// Whether the script has taken a hold on an id. A restore may give that id another anchor.
    has_held_id: Cell<bool>,
}

#[derive(Default)]
pub(super) struct Scripts {
    restoring: Cell<Restoring>,
    /// The script that `run_patched` is running. No speed or pause applies to it until that returns.
    patched: Cell<Option<AnchorId>>,
    table: OnceCell<Box<dyn ScriptTable>>,
    rows: Table<AnchorId, Row>,
    by_number: RefCell<FxHashMap<ScriptNumber, AnchorId>>,
    /// No restore winds this back.
    latest: Cell<ScriptNumber>,
    /// The rows whose scripts have changed, begun or ended since `take_changed`.
    changed: RefCell<Vec<AnchorId>>,
    /// The anchors whose speed or pause would have changed during a restore.
    untuned: RefCell<Vec<AnchorId>>,
    #[cfg(feature = "save")]
    resimulation: RefCell<Option<resimulation::Resimulation>>,
    /// It is there once a history has asked for it.
    #[cfg(feature = "save")]
    news: RefCell<Option<resimulation::News>>,
}

impl Scripts {
    /// Gives back what is not in use. The next snapshot then captures every script afresh.
    pub fn shrink(&mut self, rows: usize) {
        if let Some(table) = self.table.get_mut() {
            table.shrink(rows);
        }
        for row in self.changed.get_mut().drain(..) {
            self.rows[row].has_changed.set(false);
            self.rows[row].is_listed.set(false);
        }
        self.by_number.fit(0);
        self.changed.fit(0);
        self.untuned.fit(0);
        self.rows.fit_beside(rows, false);
        self.by_number.borrow().values().for_each(|&row| self.set_changed(row, true));
    }

    pub fn bytes(&self) -> usize {
        let lists = self.by_number.bytes() + self.changed.bytes() + self.untuned.bytes();
        self.table.get().map_or(0, |table| table.bytes()) + self.rows.bytes() + lists
    }

    fn set_changed(&self, script: AnchorId, has_changed: bool) {
        let row = &self.rows[script];
        row.has_changed.set(has_changed);
        if has_changed && !row.is_listed.replace(true) {
            self.changed.borrow_mut().push(script);
        }
    }
}

impl Parts {
    /// What `save` keeps for this scheduler. It must always ask for the same type.
    #[inline]
    pub fn script_table<T: ScriptTable + Default>(&self) -> &T {
        let table = self.scripts.table.get_or_init(|| Box::new(T::default()));
        (&**table as &dyn Any).downcast_ref().expect("segue bug: there are two tables of scripts")
    }

    /// See `ScriptTable::publish`.
    #[inline]
    pub(super) fn with_scripts_published<R>(&self, pass: impl FnOnce() -> R) -> R {
        if !cfg!(feature = "save") {
            return pass();
        }
        let (mut pass, mut result) = (Some(pass), None);
        let run: &mut dyn FnMut() = &mut || result = pass.take().map(|pass| pass());
        match self.scripts.table.get() {
            Some(table) => table.publish(run),
            None => run(),
        }
        result.expect("the pass has run")
    }

    #[inline]
    pub fn is_restoring(&self) -> bool {
        cfg!(feature = "save") && self.scripts.restoring.get() != Restoring::No
    }

    /// Whether an anchor is part of the script that a load is running up to its saved place.
    #[inline]
    pub(super) fn is_being_patched(&self, id: AnchorId) -> bool {
        cfg!(feature = "save")
            && self
                .scripts
                .patched
                .get()
                .is_some_and(|script| script == self.targets.coroutine_of(id))
    }

    #[inline]
    pub fn has_scripts(&self) -> bool {
        cfg!(feature = "save") && !self.scripts.by_number.borrow().is_empty()
    }

    /// Makes a script of an anchor that has just been added, and that is to have this origin.
    pub fn make_script(&self, id: AnchorId, origin: &mut Origin, number: ScriptNumber) {
        let scripts = &self.scripts;
        origin.flags = origin.flags | Flags::SAVED;
        self.targets.mark_as_script(id, origin.owner);
        scripts.rows.cover(self.targets.anchors.end());
        scripts.rows[id].number.set(number);
        scripts.rows[id].has_held_id.set(false);
        scripts.by_number.borrow_mut().insert(number, id);
        scripts.set_changed(id, true);
    }

    /// Notes that the anchor of a script, or of an arm in one, is being freed.
    pub(super) fn forget_script(&self, script: AnchorId) {
        self.scripts.by_number.borrow_mut().remove(&self.script_number(script));
        self.scripts.set_changed(script, true);
    }

    #[inline]
    pub fn script_number(&self, script: AnchorId) -> ScriptNumber {
        self.scripts.rows[script].number.get()
    }

    /// The anchor of a script that has not cleaned up yet.
    pub fn find_script(&self, number: ScriptNumber) -> Option<AnchorId> {
        self.find_numbered(number).filter(|&anchor| self.is_script(anchor))
    }

    /// The same, or else the arm of an `on` in a script.
    pub fn find_numbered(&self, number: ScriptNumber) -> Option<AnchorId> {
        self.scripts.by_number.borrow().get(&number).copied()
    }

    /// Whether there is a script in this row, or the arm of an `on` in one.
    #[inline]
    pub fn is_numbered(&self, row: AnchorId) -> bool {
        self.targets.anchors.get(row).is_some_and(|anchor| anchor.is(Marks::NUMBERED))
    }

    /// Says why the tag of a target would make a later save fail, if it would.
    #[inline]
    pub fn check_tag_of(&self, target: Target) -> Result<(), String> {
        if cfg!(feature = "save")
            && let (Target::Tag(tag) | Target::Owner(_, Some(tag)), Some(table)) =
                (target, self.scripts.table.get())
        {
            return table.check_tag(tag);
        }
        Ok(())
    }

    /// Whether there is a script in this row, stopped or not.
    #[inline]
    pub fn is_script(&self, row: AnchorId) -> bool {
        self.targets.anchors.get(row).is_some_and(|anchor| anchor.is(Marks::SCRIPT))
    }

    /// Moves the scripts behind the other anchors, and into the order in which they were started.
    #[inline]
    pub(super) fn sort_scripts(&self, anchors: &mut [AnchorId]) {
        if anchors.len() > 1 && self.has_scripts() {
            // A stable sort would allocate.
            let mut others = 0;
            for at in 0..anchors.len() {
                if !self.is_numbered(anchors[at]) {
                    anchors.swap(others, at);
                    others += 1;
                }
            }
            anchors[others..].sort_unstable_by_key(|&id| self.script_number(id));
        }
    }

    /// Has the end of the restore bring an anchor's speed and pause up to date.
    pub(super) fn retune_later(&self, anchor: AnchorId) {
        self.scripts.untuned.borrow_mut().push(anchor);
    }

    /// Says whether a panic only ends a frame that cannot go on from a save. The script itself has not failed.
    pub(super) fn fails_replay(&self) -> bool {
        self.scripts.table.get().is_some_and(|table| table.fail_replay())
    }
}

impl<'t> Scheduler<'t> {
    /// The anchor of the script that a `SAVED` node is part of.
    #[inline]
    pub fn script_around(self, node: Node<'t>) -> AnchorId {
        self.targets.coroutine_of(node.anchor().expect("segue bug: a script has no anchor"))
    }

    /// The number of the script that a `SAVED` node is part of.
    pub(super) fn script_of(self, node: Node<'t>) -> ScriptNumber {
        self.script_number(self.script_around(node))
    }

    pub fn rank_of_owner(self, key: OwnerKey) -> Rank {
        let (owners, watches) = (&self.targets.owners, &self.targets.watches);
        let scripts = owners
            .find(key)
            .into_iter()
            .flat_map(|id| owners.anchors(id))
            .filter(|&it| self.is_numbered(it));
        let is_saved = |watch: &Watch| {
            self.tree().upgrade(watch.watcher).is_some_and(|it| it.is(Flags::SAVED))
        };
        let first_watch = watches.of(Watched::Owner(key)).map(|id| watches.get(id)).find(is_saved);
        (
            scripts.map(|script| self.script_number(script)).min(),
            first_watch.map(|watch| watch.order),
        )
    }

    /// Notes that a node has changed, if it is part of a script.
    #[inline]
    pub fn touch(self, node: Node<'t>) {
        if node.is(Flags::SAVED) && !node.is(Flags::TOUCHED) {
            self.touch_script(node);
        }
    }

    #[inline(never)]
    #[cold_call]
    fn touch_script(self, node: Node<'t>) {
        node.set(Flags::TOUCHED, true);
        self.scripts.set_changed(self.script_around(node), true);
    }

    /// Starts loading what a script reads when one of its frames has returned.
    #[inline]
    pub fn prefetch_script(self, node: Node<'t>, row: AnchorId) {
        node.parent().into_iter().for_each(Node::prefetch);
        self.targets.anchors.prefetch(row);
        self.scripts.rows.prefetch(row);
    }

    pub(super) fn object_of_script(self, node: Node<'t>) -> Option<Object> {
        self.scripts.table.get()?.object_of(node)
    }

    /// See `ScriptTable::pass_over`.
    #[inline]
    pub(super) fn pass_over_script(self, node: Node<'t>) {
        if let Some(table) = self.scripts.table.get().filter(|_| node.is(Flags::SAVED)) {
            table.pass_over(self, node);
        }
    }

    /// See `ScriptTable::begin_frame`.
    #[inline]
    pub(super) fn begin_frame_of_scripts(self) {
        if let Some(table) = self.scripts.table.get().filter(|_| cfg!(feature = "save")) {
            table.begin_frame(self);
        }
    }

    /// Notes that a node takes a hold on an id, even a stale one.
    pub(super) fn note_held_id(self, node: Node<'t>) {
        if node.is(Flags::SAVED) {
            self.scripts.rows[self.script_around(node)].has_held_id.set(true);
        }
    }

    /// Whether the running code's `defer`s belong to a timeline that a restore abandons or replays.
    #[inline]
    pub(super) fn discards_defers(self) -> bool {
        let (node, is_gone) = (self.running(), |owner| self.targets.owners.find(owner).is_none());
        self.is_restoring()
            && (self.scripts.restoring.get() == Restoring::Everything
                || node.is(Flags::SAVED)
                || node.owner().is_some_and(is_gone))
    }
}
