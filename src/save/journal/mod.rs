//! The journals of running scripts.
//!
//! Each frame of a script has a journal, which lists the journals of the children that it awaits. When a child
//! ends, its result goes into its parent's journal and its own is freed. So a replay never runs a child that has ended.

mod entry;
mod log;
mod tail;
mod value;

use std::cell::{Cell, Ref, RefCell, RefMut};

pub(super) use entry::{Call, Class, Entry, Kind, Yield, entries, read_sole_field, sole_value};
pub(super) use log::{Entries, LONG, Log, Prefix};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use tail::Tail;
pub(super) use value::{Order, decode, encode, is_unit, same_type};

use crate::collections::{Hook, Slab, Storage, hooks, ids, prefetch};

ids! { pub(super) struct JournalId; }

/// How far a frame has come. This is part of the stored format.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Status {
    #[default]
    NotBegun,
    Running,
    /// It has returned, and its journal holds only the result.
    Returned,
    /// It was an arm, and has lost.
    Dropped,
}

/// What a step uses comes first, so that it lies in one cache line.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Journal {
    /// The address of a journal that was written to soon after this one.
    follower: Cell<usize>,
    pub status: Cell<Status>,
    /// Whether it is one of segue's own scripts, such as a tween, whose yields are not recorded.
    pub is_built_in: Cell<bool>,
    /// Whether the frame is catching up with its `backlog`.
    pub has_backlog: Cell<bool>,
    pub tail: Tail,
    /// A position in its script's list of backlogs.
    backlog: Cell<u32>,
    /// Whether it has been found to be long.
    pub has_warned: Cell<bool>,
    /// How many `defer`s the frame has made, and the numbers of those whose cleanups have yet to run.
    pub defers: Cell<u32>,
    hook: Hook,
    /// The entries before the tail.
    log: RefCell<Log>,
    pub children: RefCell<SmallVec<[JournalId; 4]>>,
    pub pending: RefCell<Vec<u32>>,
}

hooks!(Journal.hook);

// With an even number of cache lines, the first lines of all journals would compete for a part of the cache.
#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Journal>() == 3 * 64);

impl Journal {
    /// All its entries.
    #[inline]
    pub fn log(&self) -> RefMut<'_, Log> {
        let mut log = self.log.borrow_mut();
        if !self.tail.is_empty() {
            self.tail.read(|tail| log.bytes.extend_from_slice(tail));
            self.tail.clear();
        }
        log
    }

    /// Like `log`, for a journal that is being replayed, and so has no tail.
    #[inline]
    pub fn replayed_log(&self) -> Ref<'_, [u8]> {
        Ref::map(self.log.borrow(), |log| &log.bytes[..])
    }

    pub fn backlog(&self) -> Option<u32> {
        self.has_backlog.get().then(|| self.backlog.get())
    }

    pub fn set_backlog(&self, backlog: Option<u32>) {
        self.has_backlog.set(backlog.is_some());
        self.backlog.set(backlog.unwrap_or(0));
    }

    /// Forgets all that its frame has recorded.
    #[inline]
    pub fn clear(&self) {
        self.log.borrow_mut().clear();
        self.tail.clear();
        self.has_backlog.set(false);
        self.has_warned.set(false);
        self.defers.set(0);
        self.pending.borrow_mut().clear();
    }
}

#[derive(Default)]
pub(super) struct Journals {
    /// A journal that is freed keeps the memory of its lists, so that a warm script does not allocate.
    journals: Slab<JournalId, Journal>,
    /// The journals that `release_children` has yet to visit.
    unreleased: RefCell<Vec<JournalId>>,
    /// The journals of the latest steps, in a ring, and the number of steps.
    recent: [Cell<Option<JournalId>>; 8],
    steps: Cell<u32>,
}

impl std::ops::Index<JournalId> for Journals {
    type Output = Journal;

    #[inline(always)]
    fn index(&self, id: JournalId) -> &Journal {
        &self.journals[id]
    }
}

impl Journals {
    pub fn get(&self, id: JournalId) -> Option<&Journal> {
        self.journals.get(id)
    }

    #[inline]
    pub fn add(&self) -> JournalId {
        let (id, journal) = self.journals.claim();
        journal.status.set(Status::NotBegun);
        journal.is_built_in.set(false);
        id
    }

    #[inline]
    pub fn add_child(&self, parent: &Journal) -> JournalId {
        let id = self.add();
        parent.children.borrow_mut().push(id);
        id
    }

    /// The journal of a frame that is about to take a step. Scripts run in much the same order in each frame, so this
    /// starts loading a journal that followed it last time.
    #[inline(always)]
    pub fn for_step(&self, id: JournalId) -> &Journal {
        let (journal, step) = (&self[id], self.steps.replace(self.steps.get().wrapping_add(1)));
        prefetch(std::ptr::without_provenance::<u8>(journal.follower.get()));
        // The order changes slowly, so it is enough to learn it in one of four runs of steps. They are picked by a hash, since
        // a fixed period could pick the same scripts in every frame.
        if (step >> 7).wrapping_mul(0x9e37_79b9) >> 30 == 0 {
            let earlier = self.recent[step as usize % self.recent.len()].replace(Some(id));
            if let Some(earlier) = earlier.and_then(|earlier| self.journals.get(earlier)) {
                earlier.follower.set(std::ptr::from_ref(journal).addr());
            }
        }
        journal
    }

    /// Frees a journal and all below it.
    pub fn release(&self, id: JournalId) {
        self.release_children(&self[id]);
        self.free(id);
    }

    #[inline]
    pub fn release_children(&self, journal: &Journal) {
        let mut unreleased = self.unreleased.borrow_mut();
        let mut next = Some(journal);
        while let Some(journal) = next {
            for &child in journal.children.borrow().iter() {
                unreleased.push(child);
            }
            journal.children.borrow_mut().clear();
            next = unreleased.pop().map(|id| self.free(id));
        }
    }

    #[inline]
    fn free(&self, id: JournalId) -> &Journal {
        let journal = &self[id];
        journal.clear();
        self.journals.release(id, journal);
        journal
    }

    /// Gives back the memory that no journal is using.
    pub fn shrink(&mut self) {
        self.journals.fit(0);
        self.unreleased.fit(0);
        for journal in self.journals.ids().map(|id| &self[id]) {
            journal.log.borrow_mut().bytes.shrink_to_fit();
            journal.children.borrow_mut().shrink_to_fit();
            journal.pending.borrow_mut().shrink_to_fit();
        }
    }

    /// This takes time for each journal.
    pub fn bytes(&self) -> usize {
        let lists = self.journals.ids().map(|id| &self[id]).map(|journal| {
            let children = journal.children.borrow();
            let spilled = if children.spilled() { children.capacity() } else { 0 };
            journal.log.borrow().bytes.bytes()
                + journal.pending.bytes()
                + spilled * size_of::<JournalId>()
        });
        self.journals.bytes() + self.unreleased.bytes() + lists.sum::<usize>()
    }
}
