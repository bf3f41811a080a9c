//! Next-frame waiters: one dense list for each frame type and home phase.
//! A fiber that keeps waiting one frame stays put, and neither its slot nor its entry is written.

use std::any::TypeId;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::pass::Runner;
use super::sites::Site;
use super::slot::{Flags, Slot, State};
use super::stretch::Walk;
use super::{Pass, Scheduler};
use crate::pool::Block;
use crate::table::{CHUNK_ITEMS, Item, List, Lists, Marks, NIL, Slab, vec_bytes};

/// Walks a list whose frames are all of one type.
pub(super) type RunFn = unsafe fn(&Pass<'_>, &mut Walk);

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// The fiber's top frame, or `None` once it has left.
    pub block: Option<Block>,
    pub runner: Runner,
    /// Leaves no padding where addresses are short.
    _filler: [u8; 8 - size_of::<usize>()],
}

// SAFETY: an address that may be null and some integers fill sixteen bytes.
unsafe impl Item for Entry {}

impl Entry {
    #[inline(always)]
    pub fn new(block: Option<Block>, runner: Runner) -> Self {
        Self { block, runner, ..Self::default() }
    }

    #[inline]
    pub fn is_taken(&self) -> bool {
        self.block.is_some()
    }
}

pub(super) struct RunList {
    pub entries: List<Entry>,
    pub run: RunFn,
    /// The pool class of its frames.
    pub class: u32,
    /// How many of its entries are due and in no stretch that a walk has begun.
    pub due: u32,
    /// No entry that is not due lies before one that is.
    pub due_are_first: bool,
    /// Its home is a fixed phase.
    fixed: bool,
}

/// The entry that a fiber is being resumed from. It keeps it if it comes back to the same list.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub list: u32,
    pub place: u32,
}

impl Seat {
    pub const NONE: Self = Self { list: NIL, place: NIL };
}

#[derive(Default)]
pub(super) struct RunLists {
    pub lists: Vec<RunList>,
    /// The places of the entries whose wait began before this frame or fixed step, vacant or not. In
    /// the stretch that is being walked, they are unmarked only at its end, or by `catch_up`.
    pub due: Marks,
    /// By `TypeId` and not by address, so that every build runs the same lists in the same order.
    by_type: FxHashMap<(TypeId, u8), u32>,
    /// The list being run, whose entries must stay where they are.
    pub walking: Option<u32>,
    /// The addresses of its current stretch, and the place where that begins.
    pub stretch: Option<(Range<usize>, u32)>,
    /// The address at which the walk must next look up: the end of its stretch, or zero once
    /// something is doomed. So each resume makes one check for both.
    pub walk_to: usize,
}

impl RunLists {
    pub fn fit(&mut self, chunks: &Lists, lists: usize) {
        self.due.fit(chunks.places());
        self.lists.reserve(lists.saturating_sub(self.lists.len()));
        self.by_type.reserve(lists.saturating_sub(self.lists.len()));
    }

    pub fn bytes(&self) -> usize {
        self.due.bytes() + vec_bytes(&self.lists) + self.by_type.capacity() * 33
    }

    /// Makes every entry due, in the lists of the fixed phases or in the others.
    #[inline]
    pub fn turn(&mut self, chunks: &Lists, fixed: bool) {
        for list in self.lists.iter_mut().filter(|list| list.fixed == fixed) {
            chunks.spans(&list.entries).for_each(|(place, count)| self.due.set(place, count));
            (list.due, list.due_are_first) = (list.entries.len() as u32, true);
        }
    }
}

/// Empties the entry at `place`.
#[inline(always)]
pub(super) fn vacate(chunks: &mut Lists, place: u32) {
    chunks.at::<Entry>(place).block = None;
}

/// Moves the entries that are taken, with their marks, to the end of another list. Counts the marks.
pub(super) fn move_entries(
    store: &mut Lists,
    due: &mut Marks,
    slots: &mut Slab<Slot>,
    mut from: List<Entry>,
    to: &mut List<Entry>,
) -> u32 {
    let (mut batch, mut marked) = ([Entry::default(); CHUNK_ITEMS], 0);
    while let entries @ [_, ..] = store.front(&from) {
        let batch = &mut batch[..entries.len()];
        batch.copy_from_slice(entries);
        let were_due = due.take(from.first_place(), batch.len() as u32);
        store.skip(&mut from, batch.len());
        for (at, entry) in batch.iter().enumerate().filter(|(_, entry)| entry.is_taken()) {
            let place = store.push(to, *entry);
            slots[entry.runner.fiber()].token = place;
            if were_due >> at & 1 == 1 {
                due.set(place, 1);
                marked += 1;
            }
        }
    }
    marked
}

impl Scheduler {
    /// Lists a fiber that is in no queue and not paused. `list` is the one for its top frame and home.
    ///
    /// # Safety
    ///
    /// `list` is from `list_for`, and the entry's fiber is live.
    #[inline(always)]
    pub(super) unsafe fn append(&mut self, list: u32, entry: Entry) {
        // SAFETY: as the caller promises, and no list is ever removed.
        let (list, slot) = unsafe {
            (
                self.run_lists.lists.get_unchecked_mut(list as usize),
                self.slots.claimed(entry.runner.fiber()),
            )
        };
        (slot.token, slot.state) = (self.chunks.push(&mut list.entries, entry), State::Listed);
    }

    /// The list for frames from `site` whose home is `home`.
    #[inline(always)]
    pub(super) fn list_for(&mut self, site: u32, home: u8) -> u32 {
        match self.sites[site].last_list {
            (list, phase) if phase == home => list,
            _ => self.find_list(site, home),
        }
    }

    /// Has a fiber that is not paused wait for its home's next frame or step. Gives its list.
    #[inline(always)]
    pub(super) fn enlist(&mut self, fiber: u32, seat: Seat) -> u32 {
        let Slot { site, home, block, state, token, owner, .. } = self.slots[fiber];
        let list = self.list_for(site, home);
        if state == State::Listed && seat.list == list && seat.place == token {
            self.chunks.at::<Entry>(token).block = block;
        } else {
            self.leave(fiber);
            let entry = Entry::new(block, Runner::new(fiber, owner));
            // SAFETY: the list is from `list_for`, and the fiber has a slot.
            unsafe { self.append(list, entry) };
        }
        list
    }

    /// Like `enlist`, for a fiber in no queue whose wait is over.
    pub(super) fn enlist_due(&mut self, fiber: u32) {
        let list = self.enlist(fiber, Seat::NONE);
        let list = &mut self.run_lists.lists[list as usize];
        (list.due, list.due_are_first) = (list.due + 1, false);
        self.run_lists.due.set(self.slots[fiber].token, 1);
    }

    #[cold]
    fn find_list(&mut self, site: u32, home: u8) -> u32 {
        let Site { frame_type, class, .. } = self.sites[site];
        let RunLists { lists, by_type, .. } = &mut self.run_lists;
        let list = *by_type.entry((frame_type.id, home)).or_insert_with(|| {
            let (list, home) = (lists.len() as u32, &mut self.phases[usize::from(home)]);
            let (run, fixed) = (frame_type.run_list, home.phase.is_fixed());
            let entries = List::default();
            lists.push(RunList { entries, run, class, due: 0, due_are_first: true, fixed });
            home.run_lists.push(list);
            home.is_used = true;
            list
        });
        self.sites[site].last_list = (list, home);
        list
    }

    /// Closes the gaps in every list but the one being run.
    pub(super) fn compact_run_lists(&mut self) {
        for list in 0..self.run_lists.lists.len() as u32 {
            if self.run_lists.walking != Some(list) {
                self.compact(list);
            }
        }
    }

    pub(super) fn compact(&mut self, list: u32) {
        let (store, RunLists { lists, due, .. }) = (&mut self.chunks, &mut self.run_lists);
        let list = &mut lists[list as usize];
        let old = std::mem::take(&mut list.entries);
        list.due = move_entries(store, due, &mut self.slots, old, &mut list.entries);
    }

    /// Has a fiber wait for the next frame.
    #[inline(always)]
    pub(super) fn wait_frame(&mut self, fiber: u32, seat: Seat) {
        if self.slots[fiber].flags.has(Flags::PAUSED) {
            self.leave(fiber);
            self.slots[fiber].state = State::HeldFrame;
        } else {
            self.enlist(fiber, seat);
        }
    }
}
