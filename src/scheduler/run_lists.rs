//! Next-frame waiters: one dense list for each frame type and home phase.
//! A fiber that keeps waiting one frame stays put, and its slot is not read.

use std::any::TypeId;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::frames::Frame;
use super::pass::Runner;
use super::sites::Site;
use super::slot::{Flags, Slot, State};
use super::{Pass, Scheduler};
use crate::pool::Block;
use crate::table::{Cursor, List, Lists, NIL, vec_bytes};

/// Walks a list whose frames are all of one type.
pub(super) type RunFn = unsafe fn(&Pass<'_>, &mut Walk);

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub(super) struct Entry {
    /// The fiber's top frame, or `None` once it has left.
    pub block: Option<Block>,
    pub runner: Runner,
    /// The frame, or fixed step, in which the wait began.
    pub tick: u32,
}

impl Entry {
    #[inline]
    pub fn is_taken(&self) -> bool {
        { self.block }.is_some()
    }
}

pub(super) struct RunList {
    entries: List<Entry>,
    run: RunFn,
    /// The pool class of its frames.
    class: u32,
    /// The tick that `due` and `mixed` are about.
    tick: u32,
    /// So many entries, from the first, are known to be due.
    due: usize,
    /// Whether any after those may be due too.
    mixed: bool,
}

impl RunList {
    #[inline(always)]
    fn turn_to(&mut self, tick: u32) {
        if self.tick != tick {
            std::hint::cold_path();
            (self.tick, self.due, self.mixed) = (tick, self.entries.len(), false);
        }
    }

    /// Has the rest of this tick go by each entry's own.
    fn mix(&mut self) {
        (self.due, self.mixed) = (0, true);
    }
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

/// One pass's way through one list.
pub(super) struct Walk {
    list: u32,
    pub tick: u32,
    /// The pool class of the list's frames.
    pub class: u32,
    cursor: Cursor,
    /// The first entry of the current stretch, and its place.
    first: (*mut Entry, u32),
    /// How many entries were met, how many of those were vacant, and how many became so.
    met: usize,
    pub vacant: usize,
    pub left: usize,
}

impl Walk {
    /// The seat of an entry in the current stretch.
    #[inline]
    pub fn seat(&self, entry: *mut Entry) -> Seat {
        let offset = (entry.addr() - self.first.0.addr()) / size_of::<Entry>();
        Seat { list: self.list, place: self.first.1 + offset as u32 }
    }
}

#[derive(Default)]
pub(super) struct RunLists {
    store: Lists<Entry>,
    lists: Vec<RunList>,
    /// By `TypeId` and not by address, so that every build runs the same lists in the same order.
    by_type: FxHashMap<(TypeId, u8), u32>,
    /// The list being run, whose entries must stay where they are.
    walking: Option<u32>,
    /// The address at which the walk must next look up: the end of its stretch, or zero once
    /// something is doomed. So each resume makes one check for both.
    pub walk_to: usize,
}

impl RunLists {
    pub fn fit(&mut self, entries: usize, lists: usize) {
        self.store.fit(entries, lists);
        self.lists.reserve(lists.saturating_sub(self.lists.len()));
        self.by_type.reserve(lists.saturating_sub(self.lists.len()));
    }

    pub fn bytes(&self) -> usize {
        self.store.bytes() + vec_bytes(&self.lists) + self.by_type.capacity() * 33
    }

    /// Lists a fiber that is in no queue and not paused. `list` is the one for its top frame and home.
    #[inline(always)]
    pub fn append(&mut self, list: u32, runner: Runner, slot: &mut Slot, tick: u32) {
        let entry = Entry { block: slot.block, runner, tick };
        slot.state = State::Listed;
        let list = &mut self.lists[list as usize];
        list.turn_to(tick);
        slot.token = self.store.push(&mut list.entries, entry);
    }

    /// Like `append`, for a list that has been appended to in the entry's tick.
    ///
    /// # Safety
    ///
    /// There is such a list.
    #[inline(always)]
    pub unsafe fn append_again(&mut self, list: u32, entry: Entry, slot: &mut Slot) {
        // SAFETY: as the caller promises, and no list is ever removed.
        let list = unsafe { self.lists.get_unchecked_mut(list as usize) };
        slot.state = State::Listed;
        slot.token = self.store.push(&mut list.entries, entry);
    }

    /// Empties an entry, and gives the tick in which its wait began.
    #[inline]
    pub fn vacate(&mut self, place: u32) -> u32 {
        let entry = self.store.at(place);
        entry.block = None;
        entry.tick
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

    /// Has a fiber that is not paused wait for its home phase's first tick after `tick`.
    #[inline(always)]
    pub(super) fn enlist(&mut self, fiber: u32, tick: u32, seat: Seat) {
        let Slot { site, home, .. } = self.slots[fiber];
        let list = self.list_for(site, home);
        let Slot { block, state, token, .. } = self.slots[fiber];
        if state == State::Listed && seat.list == list && seat.place == token {
            return self.run_lists.store.at(token).block = block;
        }
        self.leave(fiber);
        let slot = &mut self.slots[fiber];
        self.run_lists.append(list, Runner::new(fiber, slot.owner), slot, tick);
    }

    /// Has a fiber wait a frame with `top` as its new top frame: in the same entry if that belongs in
    /// the same list.
    ///
    /// # Safety
    ///
    /// The fiber is running, and still has `entry`, in the current stretch of `walk`.
    #[inline(always)]
    pub(super) unsafe fn reseat(&mut self, top: Frame, entry: *mut Entry, walk: &mut Walk) {
        // SAFETY: as the caller promises, and the frame was made here.
        unsafe {
            if self.sites.known(top.site).last_list.0 == walk.list {
                (*entry).block = Some(top.block);
            } else {
                self.change_list(top, entry, walk);
            }
        }
    }

    /// # Safety
    ///
    /// As for `reseat`.
    #[inline(never)]
    unsafe fn change_list(&mut self, top: Frame, entry: *mut Entry, walk: &mut Walk) {
        let list = self.list_for(top.site, self.phase);
        // SAFETY: as the caller promises.
        unsafe {
            if list == walk.list {
                return (*entry).block = Some(top.block);
            }
            (*entry).block = None;
            let runner = (*entry).runner;
            self.run_lists.append(list, runner, self.slots.claimed(runner.fiber()), walk.tick);
        }
        walk.left += 1;
        self.cancelled += 1;
    }

    /// Like `enlist`, for a fiber in no queue whose wait is over as of `tick`.
    pub(super) fn enlist_due(&mut self, fiber: u32, tick: u32) {
        self.enlist(fiber, tick, Seat::NONE);
        let Slot { site, home, token, .. } = self.slots[fiber];
        let list = self.list_for(site, home);
        self.run_lists.lists[list as usize].mixed = true;
        self.run_lists.store.at(token).tick = tick.wrapping_sub(1);
    }

    #[cold]
    fn find_list(&mut self, site: u32, home: u8) -> u32 {
        let Site { frame_type, class, .. } = self.sites[site];
        let RunLists { lists, by_type, .. } = &mut self.run_lists;
        let list = *by_type.entry((frame_type.id, home)).or_insert_with(|| {
            let list = lists.len() as u32;
            lists.push(RunList {
                entries: List::default(),
                run: frame_type.run_list,
                class,

                tick: 0,
                due: 0,
                mixed: false,
            });
            self.phases[usize::from(home)].run_lists.push(list);
            self.phases[usize::from(home)].is_used = true;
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

    fn compact(&mut self, list: u32) {
        let RunLists { store, lists, .. } = &mut self.run_lists;
        let moved = |entry: Entry, place| self.slots[{ entry.runner }.fiber()].token = place;
        lists[list as usize].mix();
        store.retain_moving(&mut lists[list as usize].entries, Entry::is_taken, moved);
    }

    /// Has a fiber wait for the next frame.
    #[inline(always)]
    pub(super) fn wait_frame(&mut self, fiber: u32, seat: Seat) {
        let flags = self.slots[fiber].flags;
        if flags.has(Flags::PAUSED) {
            self.leave(fiber);
            self.slots[fiber].state = State::HeldFrame;
        } else {
            self.enlist(fiber, self.clocks.tick(flags.has(Flags::FIXED)), seat);
        }
    }

    /// Marks a list of the current phase as being walked, unless it is empty.
    #[inline]
    pub(super) fn begin_walk(&mut self, index: u32) -> Option<(RunFn, Walk)> {
        let list = Some(&mut self.run_lists.lists[index as usize])
            .filter(|list| !list.entries.is_empty())?;
        let (tick, class, first) =
            (self.clocks.tick(self.in_fixed_phase), list.class, (std::ptr::null_mut(), 0));
        list.turn_to(tick);
        self.run_lists.walking = Some(index);
        let cursor = Cursor::default();
        Some((
            list.run,
            Walk { list: index, tick, class, cursor, first, met: 0, vacant: 0, left: 0 },
        ))
    }

    /// The next entries that are due or vacant. They stay in place until the walk ends.
    pub(super) fn next_stretch(&mut self, walk: &mut Walk) -> Option<Range<*mut Entry>> {
        let RunLists { store, lists, .. } = &mut self.run_lists;
        let list = &lists[walk.list as usize];
        let (place, entries) =
            store.stretch(&list.entries, list.due, &mut walk.cursor).or_else(|| {
                if !list.mixed {
                    return None;
                }
                loop {
                    let (place, one) =
                        store.stretch(&list.entries, walk.cursor.seen() + 1, &mut walk.cursor)?;
                    if store.at(place).tick != walk.tick {
                        return Some((place, one));
                    }
                }
            })?;
        let first = entries.cast::<Entry>();
        (walk.first, walk.met) = ((first, place), walk.met + entries.len());
        Some(first..first.wrapping_add(entries.len()))
    }

    /// Closes the gaps once there are enough. The oldest often end first, and that moves nobody.
    pub(super) fn end_walk(&mut self, walk: &Walk) {
        self.resumes += (walk.met - walk.vacant) as u64;
        let RunLists { store, lists, walking, .. } = &mut self.run_lists;
        *walking = None;
        let list = &mut lists[walk.list as usize];
        list.mix();
        let mut gaps = walk.vacant + walk.left;
        // If the walk left nothing but gaps behind, there is no need to look at them again.
        let mut known = if gaps == walk.cursor.seen() { gaps } else { 0 };
        loop {
            let front = store.front(&list.entries);
            let sure = known.min(front.len());
            let leading = sure + front[sure..].iter().take_while(|entry| !entry.is_taken()).count();
            if leading == 0 {
                break;
            }
            store.skip(&mut list.entries, leading);
            (known, gaps) = (known - sure, gaps.saturating_sub(leading));
            self.cancelled = self.cancelled.saturating_sub(leading);
        }
        if gaps * 8 > list.entries.len() {
            self.compact(walk.list);
        }
    }
}
