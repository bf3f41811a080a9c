//! Holds the journals of running scripts.
//!
//! Each frame of a script has a journal, which lists the journals of the children that it awaits. When a child
//! ends, its result goes into its parent's journal and its own is freed. So a replay never runs a child that has ended.

use std::cell::{Cell, RefCell, RefMut};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::collections::{Hook, Slab, Storage, hooks, ids, prefetch};
use crate::ecs::saving::{Cursor, Data};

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
    /// The addresses of a journal that was written to soon after this one, and of the end of its entries.
    follower: Cell<[usize; 2]>,
    pub status: Cell<Status>,
    /// Whether it is one of segue's own scripts, such as a tween, whose yields are not recorded.
    pub is_built_in: Cell<bool>,
    pub data: RefCell<Data>,
    pub children: RefCell<SmallVec<[JournalId; 4]>>,
    hook: Hook,
}

hooks!(Journal.hook);

/// How far the replay of the current journal has come.
#[derive(Default)]
pub(super) struct Replay {
    pub is_under_way: Cell<bool>,
    pub cursor: Cell<Cursor>,
    pub children: Cell<usize>,
    /// The number of calls that did not match the journal.
    pub mismatches: Cell<u32>,
    /// Whether any frame has failed its replay since this was cleared.
    pub has_diverged: Cell<bool>,
}

impl Replay {
    pub fn fail(&self) {
        self.is_under_way.set(false);
        self.has_diverged.set(true);
    }
}

#[derive(Default)]
pub(super) struct Journals {
    /// A journal that is freed keeps the memory of its lists, so that a warm script does not allocate.
    journals: Slab<JournalId, Journal>,
    scratch: RefCell<Vec<JournalId>>,
    pub replay: Replay,
    /// The journals of the latest steps, in a ring, and the number of steps.
    recent: [Cell<Option<JournalId>>; 8],
    steps: Cell<usize>,
}

impl std::ops::Index<JournalId> for Journals {
    type Output = Journal;

    #[inline(always)]
    fn index(&self, id: JournalId) -> &Journal {
        &self.journals[id]
    }
}

impl Journals {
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
        journal
            .follower
            .get()
            .into_iter()
            .for_each(|at| prefetch(std::ptr::without_provenance::<u8>(at)));
        let earlier = self.recent[step % self.recent.len()].replace(Some(id));
        if let Some(earlier) = earlier.and_then(|earlier| self.journals.get(earlier)) {
            let end = journal.data.borrow().bytes.as_ptr_range().end;
            earlier.follower.set([std::ptr::from_ref(journal).addr(), end.addr()]);
        }
        journal
    }

    /// An empty list for a walk of a tree of journals. It must be left empty.
    #[inline]
    pub fn scratch(&self) -> RefMut<'_, Vec<JournalId>> {
        self.scratch.borrow_mut()
    }

    /// Frees a journal and all below it.
    pub fn release(&self, id: JournalId) {
        self.release_children(&self[id]);
        self.free(id);
    }

    #[inline]
    pub fn release_children(&self, journal: &Journal) {
        let mut unreleased = self.scratch();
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
        journal.data.borrow_mut().clear();
        self.journals.release(id, journal);
        journal
    }

    /// Gives back the memory that no journal is using.
    pub fn shrink(&mut self) {
        self.journals.fit(0);
        self.scratch.fit(0);
        for journal in self.journals.ids().map(|id| &self[id]) {
            let mut data = journal.data.borrow_mut();
            data.bytes.shrink_to_fit();
            data.entities.shrink_to_fit();
            journal.children.borrow_mut().shrink_to_fit();
        }
    }

    /// This takes time for each journal.
    pub fn bytes(&self) -> usize {
        let lists = self.journals.ids().map(|id| &self[id]).map(|journal| {
            let data = journal.data.borrow();
            let children = journal.children.borrow();
            let spilled = if children.spilled() { children.capacity() } else { 0 };
            data.bytes.bytes() + data.entities.bytes() + spilled * size_of::<JournalId>()
        });
        self.journals.bytes() + self.scratch.bytes() + lists.sum::<usize>()
    }
}
