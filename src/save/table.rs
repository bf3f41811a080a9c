//! The running scripts of one scheduler.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::inbox::Inbox;
use super::journal::{JournalId, Journals, LONG};
use super::memory::Memory;
use super::message::MessageType;
use super::patch::{Backlogs, CatchUp};
use super::registry::Registry;
use super::replay::Replay;
use super::report::Problem;
use super::semaphore::Semaphores;
use super::snapshot::Captured;
use super::state::Header;
use crate::behaviour::{AnchorId, ScriptNumber, Tag};
use crate::collections::{Id, Storage, Table, prefetch};
use crate::raw::{Borrowing, scoped_thread_local};
use crate::scheduler::{Object, Scheduler, ScriptTable};
use crate::target::Target;
use crate::tree::Node;

/// What there is to know about a script besides its nodes and its journals.
pub(super) struct Entry {
    pub name: &'static str,
    pub version: u32,
    /// An entry with an `Option` of its type that is `Some`, since that is what `Saved::run` returns.
    pub checkpoint: Vec<u8>,
    /// The journal of `Saved::run`.
    pub top: JournalId,
    pub inboxes: Vec<Inbox>,
    /// It is made for the first snapshot.
    pub header: Option<Arc<Header>>,
    /// They are there from a load after a patch until the next checkpoint.
    pub backlogs: Option<Backlogs>,
}

/// Starts loading the counts of an `Arc`, which lie just before its value.
pub(super) fn prefetch_counts<T>(shared: &Arc<T>) {
    prefetch(Arc::as_ptr(shared).wrapping_byte_sub(2 * size_of::<usize>()));
}

/// The name of a message, and its bytes.
type Letter = (&'static str, Vec<u8>);

#[derive(Default)]
pub(super) struct Scripts {
    pub registry: RefCell<Registry>,
    pub journals: Journals,
    entries: Table<AnchorId, RefCell<Option<Entry>>>,
    pub replay: Replay,
    pub catch_up: CatchUp,
    pub messages: RefCell<FxHashMap<&'static str, MessageType>>,
    /// The nodes that wait in `next_message`, by their addresses, each with the name of its message.
    pub listeners: RefCell<FxHashMap<usize, (&'static str, Memory)>>,
    pub semaphores: Semaphores,
    /// The messages that were sent during a restore, each with its target and its name.
    pub postponed: RefCell<Vec<(Target, &'static str, Vec<u8>)>>,
    /// For each patched script that has yet to catch up, the messages that have been sent to it meanwhile.
    pub held_back: RefCell<FxHashMap<ScriptNumber, Vec<Letter>>>,
    /// The problems that have come up since a restore returned.
    pub problems: RefCell<Vec<Problem>>,
    /// The names of the scripts whose long journals have been logged.
    pub warned: RefCell<FxHashSet<&'static str>>,
    /// Counts the loads, each of which begins another game.
    pub loads: Cell<u64>,
    pub captured: RefCell<Captured>,
    /// Empty lists that keep their memory, so that a warm start or message does not allocate.
    spare_bytes: RefCell<Vec<Vec<u8>>>,
    spare_inboxes: RefCell<Vec<Vec<Inbox>>>,
    /// Keeps the memory of the list in which a capture walks the journals. See `recycle`.
    pub spare_list: Cell<Vec<(usize, usize)>>,
}

struct AnyScripts;

impl Borrowing for AnyScripts {
    type Of<'a> = Scripts;
}

scoped_thread_local!(this_thread: AnyScripts);

impl ScriptTable for Scripts {
    fn shrink(&mut self, rows: usize) {
        self.entries.fit(rows.min(self.entries.end()));
        self.journals.shrink();
        self.semaphores.shrink();
        self.listeners.get_mut().shrink_to_fit();
        (self.captured, self.spare_bytes, self.spare_inboxes, self.spare_list) = Default::default();
    }

    fn bytes(&self) -> usize {
        self.journals.bytes()
    }

    fn publish(&self, pass: &mut dyn FnMut()) {
        this_thread(|slot| slot.set(Some(self), pass));
    }

    fn fail_replay(&self) -> bool {
        self.replay.fail() || self.is_in_trial()
    }

    fn pass_over<'t>(&self, scheduler: Scheduler<'t>, node: Node<'t>) {
        self.pass_on_permit(scheduler, node);
    }

    fn begin_frame(&self, scheduler: Scheduler<'_>) {
        self.pass_on_overdue_permits(scheduler);
    }

    fn object_of(&self, node: Node<'_>) -> Option<Object> {
        self.semaphores.object_of(node)
    }

    fn check_tag(&self, tag: Tag) -> Result<(), String> {
        let registry = self.registry.borrow();
        if registry.is_empty() {
            Ok(())
        } else {
            registry.check_tag(tag).map_err(|error| error.to_string())
        }
    }
}

impl Scripts {
    #[inline(always)]
    pub fn of(scheduler: Scheduler<'_>) -> &Self {
        scheduler.parts().script_table()
    }

    /// Runs `body` with the pass that is running on this thread, and its scripts.
    #[inline(always)]
    #[track_caller]
    pub fn current<R>(body: impl FnOnce(Scheduler<'_>, &Self) -> R) -> R {
        Scheduler::current(|scheduler| body(scheduler, Self::of(scheduler)))
    }

    /// Like `current`, but quicker. It is only for the frames of scripts, which cannot exist before the table does.
    #[inline(always)]
    pub fn of_frame<R>(body: impl FnOnce(Scheduler<'_>, &Self) -> R) -> R {
        Scheduler::current(
            #[inline(always)]
            |scheduler| {
                this_thread(
                    #[inline(always)]
                    |slot| {
                        slot.with(
                            #[inline(always)]
                            |scripts| {
                                body(scheduler, scripts.expect("a pass publishes its scripts"))
                            },
                        )
                    },
                )
            },
        )
    }

    /// Starts loading what is read when a frame of the running script has returned.
    pub fn prefetch_return(&self, scheduler: Scheduler<'_>) {
        if let Some(row) = scheduler.running().anchor() {
            scheduler.prefetch_script(scheduler.running(), row);
            self.entries.prefetch(row);
        }
    }

    /// Starts loading what the captures of three scripts will read. A script is passed as `far`, then as `middle`, then as
    /// `near`, and each call follows the pointers that the one before has loaded.
    #[inline]
    pub fn prefetch_captures(&self, [far, middle, near]: [Option<AnchorId>; 3]) {
        far.into_iter().for_each(|row| self.entries.prefetch(row));
        let entry = |row: Option<AnchorId>| Some(self.entries.get(row?)?.borrow());
        if let Some(Some(entry)) = entry(middle).as_deref() {
            prefetch(&self.journals[entry.top]);
            prefetch(entry.checkpoint.as_ptr());
            entry.header.iter().for_each(prefetch_counts);
        }
        if let Some(Some(entry)) = entry(near).as_deref() {
            let top = &self.journals[entry.top];
            prefetch(top.replayed_log().as_ptr());
            top.children.borrow().iter().for_each(|&child| prefetch(&self.journals[child]));
        }
    }

    pub fn prefetch_entry(&self, row: AnchorId) {
        self.entries.prefetch(row);
    }

    pub fn new_bytes(&self) -> Vec<u8> {
        self.spare_bytes.borrow_mut().pop().unwrap_or_default()
    }

    pub fn recycle(&self, mut bytes: Vec<u8>) {
        if bytes.capacity() <= LONG {
            bytes.clear();
            self.spare_bytes.borrow_mut().push(bytes);
        }
    }

    /// An empty inbox for each of these messages.
    pub fn new_inboxes(&self, names: &[&'static str]) -> Vec<Inbox> {
        let spare = self.spare_inboxes.borrow_mut().pop_if(|_| !names.is_empty());
        let mut inboxes = spare.unwrap_or_default();
        inboxes.resize_with(names.len(), Inbox::default);
        inboxes.iter_mut().zip(names).for_each(|(inbox, &name)| inbox.name = name);
        inboxes
    }

    pub fn insert(&self, row: AnchorId, entry: Entry) {
        self.entries.cover(row.index() + 1);
        self.entries[row].replace(Some(entry));
    }

    pub fn remove(&self, row: AnchorId) {
        let Some(Entry { checkpoint, top, mut inboxes, .. }) = self.entries[row].take() else {
            return;
        };
        self.recycle(checkpoint);
        if !inboxes.is_empty() {
            inboxes.iter_mut().for_each(Inbox::clear);
            self.spare_inboxes.borrow_mut().push(inboxes);
        }
        self.journals.release(top);
    }

    /// `body` must not run a user's code.
    #[inline]
    pub fn with_entry<R>(&self, row: AnchorId, body: impl FnOnce(&mut Entry) -> R) -> R {
        body(self.entries[row].borrow_mut().as_mut().expect("a script has an entry"))
    }
}
