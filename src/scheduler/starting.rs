//! Queued starts. Those that one line made in a row run in a loop compiled for their type.
//!
//! They are queued as run list entries. So when a whole chunk of them goes on to wait a frame, it
//! joins their run list as it lies.

use std::mem::take;
use std::ops::Range;

use super::frames::Body;
use super::pass::Runner;
use super::run_lists::{Entry, Seat, move_entries, vacate};
use super::slot::{Flags, Slot, State};
use super::{Pass, Scheduler};
use crate::behaviour::{CoroutineId, StepKind};
use crate::table::{CHUNK_ITEMS, Detached, List, Lists};

/// The fewest entries that are worth a chunk of a run list.
const WORTH_KEEPING: usize = CHUNK_ITEMS * 7 / 8;

/// See [`run`].
pub(super) type RunStarts = unsafe fn(&Pass<'_>, Range<*mut Entry>, bool) -> (*mut Entry, usize);

/// A list of starts.
#[derive(Clone, Copy)]
enum Starts {
    NextPass,
    ThisPass,
    /// Of this fixed phase.
    Home(u8),
}

impl Scheduler {
    /// Puts a fiber that has not run, and is in no queue, at the end of a list of starts.
    fn list_start(&mut self, fiber: u32, starts: Starts) {
        let list = match starts {
            Starts::NextPass => &mut self.queued,
            Starts::ThisPass => &mut self.starting,
            Starts::Home(home) => {
                let home = &mut self.phases[usize::from(home)];
                home.is_used = true;
                &mut home.starts
            }
        };
        let slot = &mut self.slots[fiber];
        assert!(!slot.flags.has(Flags::STOPPED), "segue bug: a stopped fiber was queued");
        let entry = Entry::new(slot.block, Runner::new(fiber, slot.owner));
        (slot.state, slot.token) = (State::Queued, self.chunks.push(list, entry));
    }

    pub(super) fn queue_start(&mut self, fiber: u32) {
        self.list_start(fiber, Starts::NextPass);
    }

    /// Has a coroutine that was just queued start in the pass that is under way instead.
    pub fn hasten(&mut self, id: CoroutineId) {
        if self.find(id).is_some_and(|fiber| self.slots[fiber].state == State::Queued) {
            self.leave(id.slot);
            self.list_start(id.slot, Starts::ThisPass);
        }
    }

    /// Has all that are queued start in the pass that is beginning.
    pub(super) fn take_queued(&mut self) {
        let (queued, store, due) =
            (take(&mut self.queued), &mut self.chunks, &mut self.run_lists.due);
        if self.starting.is_empty() {
            self.starting = queued;
        } else {
            move_entries(store, due, &mut self.slots, queued, &mut self.starting);
        }
    }

    pub(super) fn compact_starts(&mut self) {
        let (store, due) = (&mut self.chunks, &mut self.run_lists.due);
        let of_homes = self.phases.iter_mut().map(|phase| &mut phase.starts);
        for list in of_homes.chain([&mut self.queued, &mut self.starting]) {
            move_entries(store, due, &mut self.slots, take(list), list);
        }
    }

    /// The starts that this pass must run next. Those that waited for it, their home, are the oldest.
    #[inline]
    fn due_starts(&mut self) -> (&mut List<Entry>, &mut Lists) {
        let own = &mut self.phases[usize::from(self.phase)].starts;
        (if own.is_empty() { &mut self.starting } else { own }, &mut self.chunks)
    }

    /// Gives the loop for a start if it can run now, and otherwise puts it where it belongs.
    fn clear_to_start(&mut self, fiber: u32, is_absent: impl Fn(u32) -> bool) -> Option<RunStarts> {
        let Slot { owner, flags, home, site, .. } = self.slots[fiber];
        let later = if is_absent(owner) {
            Some(Starts::NextPass)
        } else if flags.has(Flags::FIXED) && home != self.phase {
            Some(Starts::Home(home))
        } else if flags.has(Flags::PAUSED) {
            None
        } else {
            self.slots[fiber].flags.set(Flags::FROM_CLEANUP, false);
            let run = self.sites[site].frame_type.run_starts;
            return Some(run.expect("segue bug: only a root is queued"));
        };
        vacate(&mut self.chunks, self.slots[fiber].token);
        match later {
            Some(starts) => self.list_start(fiber, starts),
            None => self.slots[fiber].state = State::HeldStart,
        }
        None
    }

    /// Has a fiber that has taken its first step wait a frame.
    ///
    /// # Safety
    ///
    /// `entry` is its start's, in a detached chunk.
    #[inline(never)]
    unsafe fn move_to_run_list(&mut self, entry: *mut Entry) {
        // SAFETY: as the caller promises, and the list is from `list_for`.
        unsafe {
            let moved = entry.replace(Entry::default());
            let Slot { site, home, .. } = *self.slots.claimed(moved.runner.fiber());
            let list = self.list_for(site, home);
            self.append(list, moved);
        }
    }

    /// Finishes with a chunk of starts, of which `kept` went on to wait in place for one run list.
    fn settle_starts(&mut self, chunk: Detached, kept: usize) {
        let store = &mut self.chunks;
        let mut entries = store.detached::<Entry>(&chunk).iter();
        let Some(first) = (kept > 0).then(|| entries.find(|entry| entry.is_taken())).flatten()
        else {
            return store.release(chunk);
        };
        let Slot { site, home, .. } = self.slots[first.runner.fiber()];
        let list = self.list_for(site, home);
        let (store, list) = (&mut self.chunks, &mut self.run_lists.lists[list as usize].entries);
        if kept >= WORTH_KEEPING {
            self.cancelled += store.adopt(list, chunk) + (CHUNK_ITEMS - kept);
            return;
        }
        for place in chunk.place..chunk.place + chunk.len {
            let entry = *store.at::<Entry>(place);
            if entry.is_taken() {
                self.slots[entry.runner.fiber()].token = store.push(list, entry);
            }
        }
        store.release(chunk);
    }
}

impl Pass<'_> {
    #[inline]
    pub(super) fn run_starts(&self) {
        if !self.scheduler().due_starts().0.is_empty() {
            self.run_some_starts();
        }
    }

    #[inline(never)]
    fn run_some_starts(&self) {
        let some_absent = self.host.has_absent_owners();
        let is_absent = |owner| some_absent && self.host.is_absent(owner);
        loop {
            let mut scheduler = self.scheduler();
            let (starts, store) = scheduler.due_starts();
            let Some(chunk) = store.detach(starts) else { return };
            let first = store.address::<Entry>(chunk.place);
            drop(scheduler);
            let (mut entry, end, mut kept) = (first, first.wrapping_add(chunk.len as usize), 0);
            while entry != end {
                // SAFETY: a detached chunk stays where it is. No fiber is running between steps, and
                // an entry that is taken and has not had its turn is that of a queued fiber.
                unsafe {
                    let fiber = (*entry).is_taken().then(|| (*entry).runner.fiber());
                    let run =
                        fiber.and_then(|fiber| self.scheduler().clear_to_start(fiber, is_absent));
                    let (next, in_place) = match run {
                        Some(run) if some_absent => run(self, entry..entry.add(1), false),
                        Some(run) => run(self, entry..end, entry == first && chunk.is_full()),
                        None => (entry.add(1), 0),
                    };
                    (entry, kept) = (next, kept + in_place);
                }
            }
            self.scheduler().settle_starts(chunk, kept);
        }
    }
}

/// Runs the first step of the first start, and of those after it that are just like it. Gives the
/// entry at which it stopped, and how many wait a frame `in_place`. The others are vacated.
///
/// # Safety
///
/// The entries are in a detached chunk, and have not had their turn. The first is clear to run, and
/// its frame is an `F`. No fiber is running, and the scheduler is not borrowed.
pub(super) unsafe fn run<F: Body>(
    pass: &Pass<'_>,
    entries: Range<*mut Entry>,
    in_place: bool,
) -> (*mut Entry, usize) {
    let (scheduler, mut entry, mut kept) = (pass.address(), entries.start, 0);
    // SAFETY: a fiber that still has its entry is queued, and one from the same site is an `F` too.
    // No reference to the scheduler is kept across a call, and a running fiber is never freed.
    unsafe {
        let standing = (*scheduler).slots.claimed((*entry).runner.fiber()).standing();
        while entry != entries.end
            && let Entry { block: Some(block), runner, .. } = *entry
            && let slot = (*scheduler).slots.claimed(runner.fiber())
            && slot.standing() == standing
        {
            slot.state = State::Running;
            pass.set_runner(runner);
            let step = pass.resume_with(block, F::resume);

            let slot = (*scheduler).slots.claimed(runner.fiber());
            if step.kind != StepKind::NextFrame || slot.flags.has(Flags::STOPPED.or(Flags::PAUSED))
            {
                (*entry).block = None;
                pass.carry_on(runner.fiber(), step, Seat::NONE, 0);
            } else if in_place {
                (slot.state, kept) = (State::Listed, kept + 1);
            } else {
                (*scheduler).move_to_run_list(entry);
            }
            if !(*scheduler).doomed.is_empty() {
                std::hint::cold_path();
                pass.reap();
            }
            entry = entry.add(1);
        }
        (*scheduler).resumes += entry.offset_from_unsigned(entries.start) as u64;
    }
    (entry, kept)
}
