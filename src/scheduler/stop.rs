//! Ending fibers. `stop` only marks, so any thread may call it; `reap` drops frames inside a pass.

use std::cell::RefMut;

use super::frames::Frame;
use super::groups::Key;
use super::pass::Runner;
use super::slot::{Flags, Slot, State};
use super::{Join, Pass, Scheduler};
use crate::behaviour::Reason;
use crate::pool::Block;
use crate::table::NIL;

impl Scheduler {
    /// Whether this is a live fiber without a parent.
    pub(super) fn is_top_level(&self, slot: &Slot) -> bool {
        !slot.flags.has(Flags::STOPPED)
            && self.details.get(slot.detail).is_none_or(|d| d.parent == NIL)
    }

    /// Dooms a fiber and all below it, children first.
    pub(super) fn stop(&mut self, fiber: u32) {
        let top = self.slots[fiber].detail;
        if top == NIL {
            self.doom(fiber);
        } else {
            let mut at = self.first_upwards(top);
            while at != NIL {
                self.doom(self.details[at].fiber);
                at = self.next_upwards(top, at);
            }
        }
    }

    #[inline]
    fn doom(&mut self, fiber: u32) {
        let slot = &mut self.slots[fiber];
        if slot.flags.has(Flags::STOPPED) {
            return;
        }
        slot.flags.set(Flags::STOPPED, true);
        self.live -= usize::from(!slot.flags.has(Flags::ARM));
        let detail = slot.detail;
        if detail != NIL {
            self.leave_groups(fiber, |_| true);
            self.alarms.release(&mut self.details[detail]);
        }
        self.leave(fiber);
        self.disown(fiber);
        self.doomed.push_back(fiber);
        self.run_lists.walk_to = 0;
    }

    /// Takes a fiber out of its owner's ring, if it is in it.
    #[inline]
    pub(super) fn disown(&mut self, fiber: u32) {
        let slot = &self.slots[fiber];
        if slot.links.next != NIL {
            let first = &mut self.owned[slot.owner as usize];
            *first = self.slots.unlink(*first, fiber);
        }
    }

    /// Ends a started coroutine that has returned.
    ///
    /// # Safety
    ///
    /// Its frame has just given `StepKind::Ended`, and so has been dropped.
    pub(super) unsafe fn end(&mut self, fiber: u32) {
        let slot = &self.slots[fiber];
        let (Frame { block, site }, is_stopped) = (slot.top(), slot.flags.has(Flags::STOPPED));
        let class = self.sites[site].class;
        self.leave(fiber);
        // SAFETY: as the caller promises. If the slot is not freed, it lets go of the block.
        unsafe {
            if is_stopped || !self.end_plainly(fiber, block, class) {
                self.slots[fiber].block = None;
                self.pool.free(block, class);
                self.stop(fiber);
            }
        }
    }

    /// Frees at once a coroutine that has returned and has no detail, and says whether it did. The
    /// caller takes it out of any queue.
    ///
    /// # Safety
    ///
    /// It is not stopped, and `block`, of `class`, is its frame, which has been dropped.
    #[inline(always)]
    pub(super) unsafe fn end_plainly(&mut self, fiber: u32, block: Block, class: u32) -> bool {
        // SAFETY: it has just run, so it has its slot.
        let Slot { detail, links, .. } = *unsafe { self.slots.claimed(fiber) };
        if detail & links.next != NIL {
            if detail != NIL {
                return false;
            }
            self.disown(fiber);
        }
        // SAFETY: as above.
        unsafe { self.slots.release_claimed(fiber, Slot::vacate) };
        self.live -= 1;
        // SAFETY: as the caller promises, and the slot has let go of it.
        unsafe { self.pool.free(block, class) };
        true
    }

    /// Frees a fiber that has no frames and no children, and is in no queue, ring or group.
    #[inline]
    pub(super) fn free_fiber(&mut self, fiber: u32) {
        let Slot { detail, flags, .. } = self.slots[fiber];
        if detail != NIL {
            if !flags.has(Flags::ARM) {
                self.wake_watchers(Key::Ended(fiber), Reason::Ended);
            }
            let parent = self.details[detail].parent;
            if parent != NIL {
                self.details[parent].children =
                    self.details.unlink(self.details[parent].children, detail);
            }
            self.alarms.release(&mut self.details[detail]);
            self.details.release(detail);
        }
        self.slots[fiber].detail = NIL;
        self.slots.release_with(fiber, Slot::vacate);
    }

    /// Whether a fiber, or one below it, is running under an immediate start.
    pub(super) fn is_in_use(&self, fiber: u32) -> bool {
        let starters =
            self.starters.iter().filter_map(|&starter| Some((starter, self.slots.get(starter)?)));
        starters.filter(|(_, slot)| slot.flags.has(Flags::STOPPED)).any(|(starter, slot)| {
            starter == fiber || self.lineage(slot.detail).any(|above| above.fiber == fiber)
        })
    }

    /// Takes the first doomed fiber that can be dropped now. The first `in_use` cannot.
    #[inline]
    fn next_doomed(&mut self, in_use: &mut usize) -> Option<u32> {
        loop {
            let fiber = *self.doomed.get(*in_use)?;
            if !self.starters.is_empty() && self.is_in_use(fiber) {
                *in_use += 1;
                continue;
            }
            match *in_use {
                0 => self.doomed.pop_front(),
                at => self.doomed.remove(at),
            };
            // Cleanups that start and stop each other would otherwise never let the pass end.
            let slot = &mut self.slots[fiber];
            if slot.flags.has(Flags::FROM_CLEANUP) && slot.mark == f64::from(self.pass) {
                slot.flags.set(Flags::FROM_CLEANUP, false);
                self.doomed_later.push(fiber);
            } else {
                return Some(fiber);
            }
        }
    }

    /// Lets a parent go on without the arm that it was waiting for, as when `on` loses its entity.
    #[inline]
    fn release_parent(&mut self, arm: u32) {
        let slot = &self.slots[arm];
        if slot.flags.has(Flags::ARM) && self.details[slot.detail].index == 0 {
            let parent = self.details[slot.detail].parent;
            let parent = &mut self.details[parent];
            let (fiber, joined_in) = (parent.fiber, parent.joined_in);
            if parent.join == Some(Join::First) && self.slots[fiber].state == State::Joining {
                parent.join = None;
                self.hold(fiber, joined_in);
            }
        }
    }
}

impl Pass<'_> {
    /// Drops the frames of the doomed, and of those that their cleanups stop in turn.
    /// Every running fiber must be among the starters.
    #[inline(never)]
    pub(super) fn reap(&self) {
        let mut in_use = 0;
        let mut scheduler = self.scheduler();
        scheduler.reaping = true;
        while let Some(fiber) = scheduler.next_doomed(&mut in_use) {
            self.set_runner(Runner::new(fiber, scheduler.slots[fiber].owner));
            // SAFETY: `doom` vacated the fiber's entry. It is not running, since `next_doomed` passes
            // over the starters.
            scheduler = unsafe { self.drop_frames(scheduler, fiber, None) };
            scheduler.release_parent(fiber);
            scheduler.free_fiber(fiber);
        }
        scheduler.reaping = false;
        self.set_runner(Runner::NONE);
    }

    /// Drops the frames of a fiber from the top down, until `rest` is its top one.
    ///
    /// # Safety
    ///
    /// As for `pop_frame`, and `reaping` is set.
    #[inline(always)]
    pub(super) unsafe fn drop_frames<'a>(
        &'a self,
        mut scheduler: RefMut<'a, Scheduler>,
        fiber: u32,
        rest: Option<Block>,
    ) -> RefMut<'a, Scheduler> {
        while scheduler.slots[fiber].block != rest {
            // SAFETY: as the caller promises.
            let Some(corpse) = (unsafe { scheduler.pop_frame(fiber) }) else { break };
            drop(scheduler);
            let emptied = corpse.drop_with(|drop| self.guarded(drop));
            scheduler = self.scheduler();
            scheduler.free_frame(emptied);
        }
        scheduler
    }
}

impl Drop for Scheduler {
    /// Drops every frame, children first. With no pass to be seen, `defer`s are discarded.
    fn drop(&mut self) {
        self.stop_all();
        self.doomed.extend(&self.doomed_later);
        let quietly = |drop: &mut dyn FnMut()| super::failure::log_panic("a destructor", drop);
        Pass::hidden(|| {
            while let Some(fiber) = self.doomed.pop_front() {
                // SAFETY: no pass is running, or ever will.
                while let Some(corpse) = unsafe { self.pop_frame(fiber) } {
                    let _ = corpse.drop_with(quietly);
                }
            }
            while let Some(corpse) = self.pop_litter() {
                let _ = corpse.drop_with(quietly);
            }
        });
        // A message or a guard may keep the inbox.
        self.inbox.fit(0);
    }
}

#[cfg(test)]
mod tests {
    use std::panic::Location;

    use crate::behaviour::{CoroutineId, wait};
    use crate::scheduler::{Config, Origin, Scheduler};
    use crate::table::NIL;

    fn start_and_end(scheduler: &mut Scheduler) -> CoroutineId {
        let origin = Origin { owner: NIL, options: None, location: Location::caller() };
        let id = scheduler.start_queued(origin, wait::forever());
        assert!(scheduler.is_alive(id));
        // SAFETY: a plain wait has nothing to drop.
        unsafe { scheduler.end(id.slot) };
        id
    }

    #[test]
    fn a_slot_is_retired_before_its_generation_wraps() {
        let mut scheduler = Scheduler::new(Config::new());
        let first = start_and_end(&mut scheduler);
        scheduler.slots[first.slot].generation = u32::MAX - 2;
        let mut ids = vec![first];
        for _ in 0..4 {
            ids.push(start_and_end(&mut scheduler));
            assert!(ids.iter().all(|&id| !scheduler.is_alive(id)));
        }
        scheduler.fit();
        ids.push(start_and_end(&mut scheduler));
        let ids: Vec<_> = ids.iter().map(|id| (id.slot, id.generation)).collect();
        assert_eq!(ids, [(0, 0), (0, u32::MAX - 2), (0, u32::MAX - 1), (1, 0), (1, 1), (1, 2)]);
    }
}
