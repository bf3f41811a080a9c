//! Next-frame waiters: one dense list for each frame type and home phase, resumed in a loop that is
//! compiled for that type. A fiber that keeps waiting one frame stays put, and its slot is not read.

use std::any::TypeId;

use rustc_hash::FxHashMap;

use super::frames::Body;
use super::pass::Runner;
use super::sites::Site;
use super::slot::{Flags, Slot, State};
use super::{Pass, Scheduler};
use crate::behaviour::StepKind;
use crate::pool::Block;
use crate::table::{Cursor, List, Lists, NIL, vec_bytes};

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct Entry {
    /// The fiber's top frame, or `None` once it has left.
    block: Option<Block>,
    runner: Runner,
    /// The frame, or fixed step, in which the wait began.
    tick: u32,
}

impl Entry {
    #[inline]
    fn is_taken(&self) -> bool {
        { self.block }.is_some()
    }
}

struct RunList {
    entries: List<Entry>,
    run: unsafe fn(&Pass<'_>, u32),
    /// The pool class of its frames.
    class: u32,
    /// Entries past the first `settled` began their waits in `fresh_tick`, so a walk in that tick
    /// can stop short. It may be too high.
    settled: usize,
    fresh_tick: u32,
}

/// The entry that a fiber is being resumed from. It keeps it if it comes back to the same list.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    list: u32,
    place: u32,
}

impl Seat {
    pub const NONE: Self = Self { list: NIL, place: NIL };
}

#[derive(Default)]
pub(super) struct RunLists {
    store: Lists<Entry>,
    lists: Vec<RunList>,
    /// By `TypeId` and not by address, so that every build runs the same lists in the same order.
    by_type: FxHashMap<(TypeId, u8), u32>,
    /// The list being run, whose entries must stay where they are.
    walking: Option<u32>,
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
        if list.fresh_tick != tick {
            std::hint::cold_path();
            (list.settled, list.fresh_tick) = (list.entries.len(), tick);
        }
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
        if state != State::Running {
            if state == State::Listed && seat.list == list && seat.place == token {
                return self.run_lists.store.at(token).block = block;
            }
            self.leave(fiber);
        }
        let slot = &mut self.slots[fiber];
        self.run_lists.append(list, Runner::new(fiber, slot.owner), slot, tick);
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
                settled: usize::MAX,
                fresh_tick: 0,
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
}

impl Pass<'_> {
    pub(super) fn run_frame_waiters(&self) {
        for position in 0.. {
            let mut scheduler = self.scheduler();
            let phase = &scheduler.phases[usize::from(scheduler.phase)];
            let Some(&list) = phase.run_lists.get(position) else { break };
            let RunList { entries, run, .. } = &scheduler.run_lists.lists[list as usize];
            if !entries.is_empty() {
                let run = *run;
                scheduler.run_lists.walking = Some(list);
                drop(scheduler);
                // SAFETY: `run` is for the type that this list is keyed by, the list is marked as
                // being walked, and no fiber is running between the stages of a pass.
                unsafe { run(self, list) };
            }
        }
    }

    #[inline]
    fn next_stretch(
        &self,
        list: u32,
        tick: u32,
        cursor: &mut Cursor,
    ) -> Option<(u32, *mut [Entry])> {
        let RunLists { store, lists, .. } = &mut self.scheduler().run_lists;
        let RunList { entries, settled, fresh_tick, .. } = &lists[list as usize];
        store.stretch(entries, if *fresh_tick == tick { *settled } else { usize::MAX }, cursor)
    }

    /// Closes the gaps once there are enough. The oldest often end first, and that moves nobody.
    fn finish_list(&self, list: u32, walked: usize, resumes: usize, mut gaps: usize) {
        let scheduler = &mut *self.scheduler();
        scheduler.resumes += resumes as u64;
        let RunLists { store, lists, walking, .. } = &mut scheduler.run_lists;
        *walking = None;
        let entries = &mut lists[list as usize].entries;
        // If the walk met nothing but gaps, there is no need to look at them again.
        let mut known = if gaps == walked { gaps } else { 0 };
        loop {
            let front = store.front(entries);
            let sure = known.min(front.len());
            let leading = sure + front[sure..].iter().take_while(|entry| !entry.is_taken()).count();
            if leading == 0 {
                break;
            }
            known -= sure;
            store.skip(entries, leading);
            gaps = gaps.saturating_sub(leading);
            scheduler.cancelled = scheduler.cancelled.saturating_sub(leading);
        }
        if gaps * 8 > entries.len() {
            scheduler.compact(list);
        }
    }
}

/// Resumes each fiber of `list` whose wait began in an earlier frame.
///
/// # Safety
///
/// The list's frames are `F`s, it is marked as being walked, and no fiber is running.
pub(super) unsafe fn run<F: Body>(pass: &Pass<'_>, list: u32) {
    let (tick, class) = {
        let scheduler = pass.scheduler();
        (
            scheduler.clocks.tick(scheduler.in_fixed_phase),
            scheduler.run_lists.lists[list as usize].class,
        )
    };
    let tidy = pass.tidier();
    let mut cursor = Cursor::default();
    let (mut resumes, mut gaps) = (0, 0);
    while let Some((first, stretch)) = pass.next_stretch(list, tick, &mut cursor) {
        resumes += stretch.len();
        let start = stretch.cast::<Entry>();
        let (mut next, end) = (start, start.wrapping_add(stretch.len()));
        while next != end {
            let entry = next;
            next = next.wrapping_add(1);
            // SAFETY: a list that is being walked keeps its entries in place, and nothing has the
            // scheduler borrowed.
            let Entry { block, runner, tick: began } = unsafe { *entry };
            let Some(block) = block.filter(|_| began != tick) else {
                std::hint::cold_path();
                resumes -= 1;
                gaps += usize::from(block.is_none());
                continue;
            };
            // SAFETY: as for the read.
            unsafe { (*entry).tick = tick };
            pass.set_runner(runner);
            // SAFETY: an entry is vacated or rewritten by the time its fiber comes to rest with
            // another top frame, or is stopped. So this is a live `F`, and it is not running.
            let step = unsafe { pass.resume_with(block, F::resume) };
            // SAFETY: `step` is from the runner's top frame, which is `block`, of the list's class.
            // `entry` is as for the read, and lies in the stretch.
            unsafe {
                match step.kind {
                    StepKind::NextFrame => {}
                    // If it still has its entry, it has been neither stopped nor paused.
                    StepKind::Ended
                        if (*entry).is_taken()
                            && pass.between_steps().end_plainly(runner.fiber(), block, class) =>
                    {
                        (*entry).block = None;
                        gaps += 1;
                    }
                    _ => {
                        let place = first + entry.offset_from_unsigned(start) as u32;
                        pass.carry_on(runner.fiber(), step, Seat { list, place });
                        gaps += usize::from(!(*entry).is_taken());
                    }
                }
            }
            tidy();
        }
    }
    pass.finish_list(list, cursor.seen(), resumes, gaps);
}
