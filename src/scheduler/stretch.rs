//! A pass's way through a run list, by stretches of entries that are due and lie together.

use std::ops::Range;

use super::Scheduler;
use super::frames::Frame;
use super::run_lists::{Entry, RunFn, RunLists, Seat};

pub(super) struct Walk {
    list: u32,
    /// The pool class of the list's frames.
    pub class: u32,
    /// The first entry of the current stretch, its place, and how many there are.
    first: *mut Entry,
    place: u32,
    length: u32,
    /// How many entries were met, how many of those were vacant, and how many became so.
    met: usize,
    pub vacant: usize,
    pub left: usize,
}

impl Walk {
    /// The seat of an entry in the current stretch.
    #[inline]
    pub fn seat(&self, entry: *mut Entry) -> Seat {
        let offset = (entry.addr() - self.first.addr()) / size_of::<Entry>();
        Seat { list: self.list, place: self.place + offset as u32 }
    }
}

impl RunLists {
    /// Unmarks the entries of the current stretch up to the one at `resumed`, if that is in it.
    pub fn catch_up(&mut self, resumed: usize) {
        if let Some((addresses, place)) = &self.stretch
            && addresses.contains(&resumed)
        {
            self.due.take(*place, ((resumed - addresses.start) / size_of::<Entry>()) as u32 + 1);
        }
    }
}

impl Scheduler {
    /// Marks a list of the current phase as being walked, unless nothing in it is due.
    #[inline]
    pub(super) fn begin_walk(&mut self, index: u32) -> Option<(RunFn, Walk)> {
        let list = Some(&self.run_lists.lists[index as usize]).filter(|list| list.due > 0)?;
        self.run_lists.walking = Some(index);
        let walk = Walk {
            list: index,
            class: list.class,
            first: std::ptr::null_mut(),
            place: list.entries.first_place(),
            length: 0,
            met: 0,
            vacant: 0,
            left: 0,
        };
        Some((list.run, walk))
    }

    /// Ends a stretch, and gives the next. Its entries stay in place until the walk ends.
    #[inline(never)]
    pub(super) fn next_stretch(&mut self, walk: &mut Walk) -> Option<Range<*mut Entry>> {
        let (store, RunLists { lists, due, stretch, .. }) = (&mut self.chunks, &mut self.run_lists);
        let list = &mut lists[walk.list as usize];
        if walk.length > 0 {
            due.take(walk.place, walk.length);
        }
        if list.due == 0 {
            *stretch = None;
            return None;
        }
        // Every entry that has had its turn is unmarked by now, and one that has not is still to come.
        (walk.place, walk.length) = loop {
            match due.first_span(walk.place) {
                Some(span) => break span,
                None => walk.place = store.next_chunk(walk.place),
            }
        };
        (list.due, walk.met) = (list.due - walk.length, walk.met + walk.length as usize);
        walk.first = store.address(walk.place);
        let end = walk.first.wrapping_add(walk.length as usize);
        *stretch = Some((walk.first.addr()..end.addr(), walk.place));
        Some(walk.first..end)
    }

    /// Closes the gaps once there are enough. The oldest often end first, and that moves nobody.
    pub(super) fn end_walk(&mut self, walk: &Walk) {
        self.resumes += (walk.met - walk.vacant) as u64;
        let (store, RunLists { lists, walking, .. }) = (&mut self.chunks, &mut self.run_lists);
        *walking = None;
        let list = &mut lists[walk.list as usize];
        let mut gaps = walk.vacant + walk.left;
        // If the walk left nothing but gaps behind, there is no need to look at them again.
        let mut known = if gaps == walk.met && list.due_are_first { gaps } else { 0 };
        loop {
            let front = store.front(&list.entries);
            let sure = known.min(front.len());
            let leading = sure + front[sure..].iter().take_while(|entry| !entry.is_taken()).count();
            if leading == 0 {
                break;
            }
            // None of these is marked: a walk ends only when no entry of its list is.
            store.skip(&mut list.entries, leading);
            (known, gaps) = (known - sure, gaps.saturating_sub(leading));
            self.cancelled = self.cancelled.saturating_sub(leading);
        }
        if gaps * 8 > list.entries.len() {
            self.compact(walk.list);
        }
    }

    /// Has a fiber wait a frame with a new top frame: in the same entry if that belongs in the
    /// same list.
    ///
    /// # Safety
    ///
    /// The fiber is running, and still has `entry`, in the current stretch of `walk`.
    #[inline(always)]
    pub(super) unsafe fn reseat(&mut self, entry: *mut Entry, walk: &mut Walk) {
        // SAFETY: as the caller promises, and a running fiber has a top frame.
        unsafe {
            let slot = self.slots.claimed((*entry).runner.fiber());
            let top = Frame { block: slot.block.unwrap_unchecked(), site: slot.site };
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
        // SAFETY: as the caller promises, and the list is from `list_for`.
        unsafe {
            if list == walk.list {
                return (*entry).block = Some(top.block);
            }
            (*entry).block = None;
            (walk.left, self.cancelled) = (walk.left + 1, self.cancelled + 1);
            let moved = Entry::new(Some(top.block), (*entry).runner);
            self.append(list, moved);
        }
    }
}
