//! The scheduler's part in saving: what it notes about the fibers of scripts while the game runs.
//!
//! A *script* is a coroutine that can be saved, and all its fibers are `SAVED`. The ordinary order of
//! a pass depends on fiber ids, which a restore cannot bring back. So each wait of a script gets a
//! *stamp* from a counter. It orders a sleeper among equal deadlines, and the arms of one script among
//! those that wait for the next frame. A restore gives each wait its stamp again, and refills the queues in
//! that order.

mod capture;
mod data;
mod journals;
mod rebuild;
mod recorder;
mod state;
mod waiters;
mod waits;

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};

pub(crate) use data::{Cursor, Data};
pub(crate) use journals::{Journals, Node, NodeId, Status};
pub(crate) use recorder::{Mode, Recorder};
use rustc_hash::FxHashMap;
pub(crate) use state::{FiberState, Name, PhaseName, PhaseState, Seat, Wait};

use super::{Pass, Runtime};
use crate::behaviour::{CoroutineId, FiberId, FiberKey, ScriptNumber};
use crate::collections::{Storage, Table, prefetch};
use crate::fiber::{Fiber, Flags};
use crate::group::Presence;
use waiters::Waiters;

/// How far a restore has come. During one, no script's `defer` runs, and no speed or pause changes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Restoring {
    #[default]
    No,
    Scripts,
    /// The other coroutines are being stopped too, so their `defer`s do not run either.
    Everything,
}

#[derive(Default)]
struct Row {
    stamp: Cell<u64>,
    /// A number that a tween or a repeat would otherwise keep in its frame, where it cannot be saved.
    memo: Cell<f64>,
    /// In the row of a script's own fiber: its number, whether it differs from the state that was last
    /// captured, and whether the row is in `changed`.
    script: Cell<ScriptNumber>,
    has_changed: Cell<bool>,
    is_listed: Cell<bool>,
    /// Whether the script has taken a hold on an id. A restore may give that id another fiber.
    has_held_id: Cell<bool>,
    /// The node that it is likely to write when its wait ends, which is only for prefetching.
    node: Cell<Option<NodeId>>,
}

/// The table of scripts, whose type belongs to a higher layer.
pub(crate) trait ScriptTable: Any + Send {
    /// Gives back all that running scripts in so many rows do not need, and the states that were captured.
    fn shrink(&mut self, rows: usize);
}

#[derive(Default)]
pub(crate) struct Saving {
    pub scripts: OnceCell<Box<dyn ScriptTable>>,
    pub restoring: Cell<Restoring>,
    /// Whether a restore is giving fibers their waits, which keep their saved stamps.
    keeps_stamps: Cell<bool>,
    /// The fibers whose speed or pause would have changed during a restore.
    untuned: RefCell<Vec<FiberId>>,
    journals: Journals,
    rows: Table<FiberId, Row>,
    by_number: RefCell<FxHashMap<ScriptNumber, FiberKey>>,
    /// The latest number and the latest stamp. No restore winds them back.
    numbers: Cell<u64>,
    stamps: Cell<u64>,
    /// The rows whose scripts have changed, begun or ended since `take_changed`.
    changed: RefCell<Vec<FiberId>>,
    waiters: Waiters,
    /// The node of the latest step, until a wait takes it.
    last_written: Cell<Option<NodeId>>,
}

impl Saving {
    pub fn bytes(&self) -> usize {
        let lists = self.changed.bytes() + self.untuned.bytes() + self.waiters.bytes();
        self.journals.bytes() + self.rows.bytes() + self.by_number.bytes() + lists
    }
}

impl Runtime {
    /// Gives back what is not in use. The next snapshot then captures every script afresh.
    pub(super) fn shrink_saving(&mut self) {
        let (Ok(()), rows) = (self.take_changed(|_| Ok::<_, Infallible>(())), self.fibers.end());
        let Saving { scripts, journals, by_number, changed, untuned, waiters, .. } =
            &mut self.saving;
        scripts.get_mut().into_iter().for_each(|scripts| scripts.shrink(rows));
        journals.shrink();
        waiters.shrink();
        by_number.fit(0);
        changed.fit(0);
        untuned.fit(0);
        self.saving.rows.fit(rows.min(self.saving.rows.end()));
        self.saving.by_number.borrow().values().for_each(|key| self.touch(&self.fibers[key.id]));
    }

    #[inline(always)]
    pub fn saving(&self) -> &Saving {
        &self.saving
    }

    #[inline(always)]
    pub fn journals(&self) -> &Journals {
        &self.saving.journals
    }

    #[inline(always)]
    pub fn is_restoring(&self) -> bool {
        self.saving.restoring.get() != Restoring::No
    }

    /// A number for a new script. They begin at random, so that a script from another process's save
    /// does not take over the id of one of this process's.
    pub fn next_script_number(&self) -> ScriptNumber {
        let first = || RandomState::new().hash_one(self.id) >> 12;
        self.saving.numbers.update(|latest| if latest == 0 { first() } else { latest } + 1);
        ScriptNumber(self.saving.numbers.get())
    }

    pub fn latest_script_number(&self) -> ScriptNumber {
        ScriptNumber(self.saving.numbers.get())
    }

    /// Has new scripts come after a number from a save. The process that wrote the save went on from
    /// that number too, so this leaves a random gap.
    pub fn pass_script_number(&self, ScriptNumber(saved): ScriptNumber) {
        if saved > self.saving.numbers.get() {
            self.saving.numbers.set(saved + (RandomState::new().hash_one(self.id) >> 32));
        }
    }

    /// Makes a script of a fiber that `spawn` has just made.
    pub fn make_script(&self, fiber: &Fiber, number: ScriptNumber) {
        fiber.set(Flags::SAVED, true);
        self.holds.multiply_in_order();
        self.saved_row(fiber).script.set(number);
        self.saved_row(fiber).has_held_id.set(false);
        // Its entity gets the usual time to appear, even if that has been missed before.
        if let Some(id) = fiber.owner().and_then(|owner| self.owners.find(owner))
            && self.owners.presence(id) == Presence::Absent
        {
            self.owners.set_presence(id, Presence::Unseen);
        }
        self.saving.by_number.borrow_mut().insert(number, fiber.key());
        self.touch(fiber);
    }

    /// Notes that a `SAVED` fiber is being freed.
    #[inline(never)]
    pub(super) fn forget_saved(&self, fiber: &Fiber) {
        if !fiber.is(Flags::ARM) {
            self.saving.by_number.borrow_mut().remove(&self.script_number(fiber));
            self.touch(fiber);
        }
    }

    #[inline(always)]
    fn saved_row(&self, fiber: &Fiber) -> &Row {
        self.saving.rows.cover(self.fibers.end());
        &self.saving.rows[fiber.id()]
    }

    /// The number of the script that a `SAVED` fiber is, or is an arm of.
    pub fn script_number(&self, fiber: &Fiber) -> ScriptNumber {
        self.saved_row(self.coroutine_of(fiber)).script.get()
    }

    /// The fiber of a script that has not cleaned up yet.
    #[inline(never)]
    pub fn find_script(&self, number: ScriptNumber) -> Option<&Fiber> {
        self.fibers.find(*self.saving.by_number.borrow().get(&number)?)
    }

    /// The script in this row, if there is one.
    pub fn script_in(&self, row: FiberId) -> Option<&Fiber> {
        self.fibers.get(row).filter(|fiber| fiber.is(Flags::SAVED) && !fiber.is(Flags::ARM))
    }

    pub fn fiber_rows(&self) -> usize {
        self.fibers.end()
    }

    pub fn fiber(&self, row: FiberId) -> &Fiber {
        &self.fibers[row]
    }

    pub(super) fn has_scripts(&self) -> bool {
        !self.saving.by_number.borrow().is_empty()
    }

    /// Moves the scripts behind the other fibers, and into the order in which they were started.
    pub(super) fn sort_scripts(&self, fibers: &mut [FiberId]) {
        if fibers.len() > 1 && self.has_scripts() {
            let script = |id: &FiberId| self.script_in(*id);
            fibers.sort_by_key(|id| script(id).map(|fiber| self.script_number(fiber)));
        }
    }

    /// The id of a `SAVED` fiber's script.
    #[inline(never)]
    pub(super) fn script_id(&self, fiber: &Fiber) -> CoroutineId {
        self.script_number(fiber).into()
    }

    /// Notes that the script of a `SAVED` fiber has changed.
    #[inline]
    pub fn touch(&self, fiber: &Fiber) {
        self.set_changed(self.coroutine_of(fiber), true);
    }

    #[inline(always)]
    pub fn set_changed(&self, script: &Fiber, has_changed: bool) {
        let row = self.saved_row(script);
        row.has_changed.set(has_changed);
        if has_changed && !row.is_listed.replace(true) {
            self.saving.changed.borrow_mut().push(script.id());
        }
    }

    /// Notes that a `SAVED` fiber has taken a step, and has written to this node.
    #[inline(always)]
    pub fn note_step(&self, fiber: &Fiber, node: NodeId) {
        self.saving.last_written.set(Some(node));
        if !fiber.is(Flags::STEPPED) {
            fiber.set(Flags::STEPPED, true);
            self.touch(fiber);
        }
    }

    /// Notes that the frame of a `SAVED` fiber that has this node has returned.
    #[inline]
    pub fn note_return(&self, fiber: &Fiber, node: NodeId) {
        fiber.stack.prefetch(1);
        self.journals().prefetch_for_return(node);
        self.touch(fiber);
    }

    /// Starts loading the rows of the `SAVED` fibers in a group that is about to run, and then their nodes.
    #[inline(never)]
    pub(super) fn prefetch_saved(&self, group: &[Option<&Fiber>]) {
        let saved = || group.iter().flatten().filter(|fiber| fiber.is(Flags::SAVED));
        let rows = || saved().filter_map(|fiber| self.saving.rows.get(fiber.id()));
        rows().for_each(|row| prefetch(row));
        rows().for_each(|row| self.journals().prefetch(row.node.get()));
    }

    /// Notes that a `SAVED` fiber takes a hold on an id, even a stale one.
    pub(super) fn note_held_id(&self, fiber: &Fiber) {
        self.saved_row(self.coroutine_of(fiber)).has_held_id.set(true);
    }

    /// Whether a restore can leave the script in this row as it is, if it was last captured in the state
    /// that is wanted.
    pub fn can_stay(&self, row: FiberId) -> bool {
        self.saving
            .rows
            .get(row)
            .is_some_and(|row| !(row.has_changed.get() || row.has_held_id.get()))
    }

    /// Calls `visit` with each row that has changed, and forgets it unless `visit` fails.
    pub fn take_changed<E>(
        &self,
        mut visit: impl FnMut(FiberId) -> Result<(), E>,
    ) -> Result<(), E> {
        let last = || self.saving.changed.borrow().last().copied();
        while let Some(row) = last() {
            let Row { has_changed, is_listed, .. } = &self.saving.rows[row];
            if has_changed.get() {
                visit(row)?;
            }
            self.saving.changed.borrow_mut().pop();
            has_changed.set(false);
            is_listed.set(false);
        }
        Ok(())
    }

    /// Notes that a `SAVED` fiber begins a wait, and gives its stamp. Stamps count along with
    /// `Counts::sleeps`, so that the low half of one can be the order of a timer.
    #[inline(never)]
    pub(super) fn stamp(&self, fiber: &Fiber) -> u64 {
        let (Row { stamp, node, .. }, stamps) = (self.saved_row(fiber), &self.saving.stamps);
        node.set(self.saving.last_written.take());
        if !self.saving.keeps_stamps.get() {
            self.counts.sleeps.update(|sleeps| sleeps.wrapping_add(1));
            stamps.update(|it| it + u64::from(self.counts.sleeps.get().wrapping_sub(it as u32)));
            stamp.set(stamps.get());
            self.touch(fiber);
        }
        stamp.get()
    }

    /// Has the end of the restore bring a fiber's speed and pause up to date.
    #[cold]
    pub(super) fn retune_later(&self, fiber: &Fiber) {
        self.saving.untuned.borrow_mut().push(fiber.id());
    }

    #[inline]
    pub(super) fn memo(&self, fiber: &Fiber) -> &Cell<f64> {
        &self.saved_row(fiber).memo
    }
}

impl<'a> Pass<'a> {
    /// A node, for as long as the pass lasts.
    #[inline(always)]
    pub fn node(&self, id: NodeId) -> &'a Node {
        &self.runtime.journals()[id]
    }

    /// Says whether a panic is that of a replay, which then has failed. The script itself has not.
    pub(super) fn fails_replay(&self) -> bool {
        let replay = &self.journals().replay;
        replay.is_under_way.get().then(|| replay.fail()).is_some()
    }

    /// Whether the running code's `defer`s belong to a timeline that a restore abandons or replays.
    pub(super) fn discards_defers(&self) -> bool {
        match self.saving.restoring.get() {
            Restoring::No => false,
            Restoring::Scripts => {
                let is_gone = |owner| self.owners.find(owner).is_none();
                self.running().is(Flags::SAVED) || self.running().owner().is_some_and(is_gone)
            }
            Restoring::Everything => true,
        }
    }
}
