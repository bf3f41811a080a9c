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
use crate::table::{CHUNK_ITEMS, List, Lists, Marks, NIL, vec_bytes};

/// Walks a list whose frames are all of one type.
pub(super) type RunFn = unsafe fn(&Pass<'_>, &mut Walk);

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// The fiber's top frame, or `None` once it has left.
    pub block: Option<Block>,
    pub runner: Runner,
}

impl Entry {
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
    pub store: Lists<Entry>,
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
    pub fn fit(&mut self, entries: usize, lists: usize) {
        self.store.fit(entries, lists);
        self.due.fit(self.store.places());
        self.lists.reserve(lists.saturating_sub(self.lists.len()));
        self.by_type.reserve(lists.saturating_sub(self.lists.len()));
    }

    pub fn bytes(&self) -> usize {
        self.store.bytes()
            + self.due.bytes()
            + vec_bytes(&self.lists)
            + self.by_type.capacity() * 33
    }

    /// Lists a fiber that is in no queue and not paused. `list` is the one for its top frame and home.
    ///
    /// # Safety
    ///
    /// `list` is from `list_for`.
    #[inline(always)]
    pub unsafe fn append(&mut self, list: u32, entry: Entry, slot: &mut Slot) {
        // SAFETY: as the caller promises, and no list is ever removed.
        let list = unsafe { self.lists.get_unchecked_mut(list as usize) };
        (slot.token, slot.state) = (self.store.push(&mut list.entries, entry), State::Listed);
    }

    #[inline]
    pub fn vacate(&mut self, place: u32) {
        self.store.at(place).block = None;
    }

    /// Makes every entry due, in the lists of the fixed phases or in the others.
    #[inline]
    pub fn turn(&mut self, fixed: bool) {
        for list in self.lists.iter_mut().filter(|list| list.fixed == fixed) {
            self.store.spans(&list.entries).for_each(|(place, count)| self.due.set(place, count));
            list.due = list.entries.len() as u32;
        }
    }
}

impl Scheduler {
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
            self.run_lists.store.at(token).block = block;
        } else {
            self.leave(fiber);
            let entry = Entry { block, runner: Runner::new(fiber, owner) };
            // SAFETY: the list is from `list_for`.
            unsafe { self.run_lists.append(list, entry, &mut self.slots[fiber]) };
        }
        list
    }

    /// Like `enlist`, for a fiber in no queue whose wait is over.
    pub(super) fn enlist_due(&mut self, fiber: u32) {
        let list = self.enlist(fiber, Seat::NONE);
        self.run_lists.lists[list as usize].due += 1;
        self.run_lists.due.set(self.slots[fiber].token, 1);
    }

    #[cold]
    fn find_list(&mut self, site: u32, home: u8) -> u32 {
        let Site { frame_type, class, .. } = self.sites[site];
        let RunLists { lists, by_type, .. } = &mut self.run_lists;
        let list = *by_type.entry((frame_type.id, home)).or_insert_with(|| {
            let (list, home) = (lists.len() as u32, &mut self.phases[usize::from(home)]);
            let (run, fixed) = (frame_type.run_list, home.phase.is_fixed());
            lists.push(RunList { entries: List::default(), run, class, due: 0, fixed });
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
        let RunLists { store, lists, due, .. } = &mut self.run_lists;
        let list = &mut lists[list as usize];
        let mut old = std::mem::take(&mut list.entries);
        let mut batch = [Entry::default(); CHUNK_ITEMS];
        list.due = 0;
        while let entries @ [_, ..] = store.front(&old) {
            let batch = &mut batch[..entries.len()];
            batch.copy_from_slice(entries);
            let were_due = due.take(old.first_place(), batch.len() as u32);
            store.skip(&mut old, batch.len());
            for (at, entry) in batch.iter().enumerate().filter(|(_, entry)| entry.is_taken()) {
                let place = store.push(&mut list.entries, *entry);
                self.slots[entry.runner.fiber()].token = place;
                if were_due >> at & 1 == 1 {
                    due.set(place, 1);
                    list.due += 1;
                }
            }
        }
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
