//! Resuming a run list, in a loop that is compiled for its type of frame.

use std::cell::RefMut;

use super::frames::{Body, class_of};
use super::run_lists::Entry;
use super::stretch::Walk;
use super::{Pass, Scheduler};
use crate::behaviour::{Step, StepKind};
use crate::pool::Block;

impl Pass<'_> {
    /// The scheduler, once it knows whose turn in a run list has gone by. A pause needs that.
    pub fn scheduler_for_pause(&self) -> RefMut<'_, Scheduler> {
        let mut scheduler = self.scheduler();
        scheduler.run_lists.catch_up(self.resumed().addr());
        scheduler
    }

    pub(super) fn run_frame_waiters(&self) {
        for position in 0.. {
            let mut scheduler = self.scheduler();
            let phase = &scheduler.phases[usize::from(scheduler.phase)];
            let Some(&list) = phase.run_lists.get(position) else { break };
            if let Some((run, mut walk)) = scheduler.begin_walk(list) {
                drop(scheduler);
                // SAFETY: `run` is for the type that this list is keyed by, and no fiber is running
                // between the stages of a pass.
                unsafe { run(self, &mut walk) };
                self.scheduler().end_walk(&walk);
            }
        }
    }

    /// Follows a step that is not a wait for the next frame. A return, a call and then such a wait,
    /// which is how a parent goes from one child to the next, never leave the walk's loop.
    ///
    /// # Safety
    ///
    /// `entry` is the runner's, in the walk's current stretch, and its frame `top` has just given
    /// `step`. `scheduler` is `address()`. Otherwise as for `carry_on`.
    #[inline(always)]
    unsafe fn follow_from(
        &self,
        scheduler: *mut Scheduler,
        entry: *mut Entry,
        top: Block,
        mut step: Step,
        walk: &mut Walk,
    ) {
        // SAFETY: as the caller promises, and each step is that of the frame just made the top one.
        // While the fiber has its entry, it has been neither stopped nor paused. The runner is read
        // anew after each call, which is cheaper than saving it.
        unsafe {
            if step.kind == StepKind::Returned
                && (*entry).is_taken()
                && let Some(parent) = (*scheduler).hop_up(self.fiber(), top)
            {
                step = self.resume(scheduler, parent);
                if step.kind == StepKind::NextFrame && (*entry).is_taken() {
                    return (*scheduler).reseat(entry, walk);
                }
            }
            if step.kind == StepKind::Descend
                && (*entry).is_taken()
                && let Some(child) = (*scheduler).push_callee(self.fiber())
            {
                let step = self.resume(scheduler, child);
                if step.kind == StepKind::NextFrame && (*entry).is_taken() {
                    return (*scheduler).reseat(entry, walk);
                }
                std::hint::cold_path();
                return self.carry_on_from(entry, step, 1, walk);
            }
            std::hint::cold_path();
            self.carry_on_from(entry, step, 0, walk);
        }
    }

    /// # Safety
    ///
    /// As for `carry_on`. `entry` is the runner's, in the walk's current stretch.
    #[inline(never)]
    unsafe fn carry_on_from(&self, entry: *mut Entry, step: Step, work: u32, walk: &mut Walk) {
        // SAFETY: as the caller promises.
        unsafe {
            self.carry_on(self.fiber(), step, walk.seat(entry), work);
            walk.left += usize::from(!(*entry).is_taken());
        }
    }
}

/// Resumes each fiber of a list whose wait began in an earlier frame.
///
/// # Safety
///
/// `walk` has just begun, its list's frames are `F`s, no fiber is running, and the scheduler is not
/// borrowed.
pub(super) unsafe fn run<F: Body>(pass: &Pass<'_>, walk: &mut Walk) {
    let scheduler = pass.address();
    loop {
        let Some(stretch) = pass.scheduler().next_stretch(walk) else { return };
        pass.set_resumed(std::ptr::null());
        let (mut entry, mut ended) = (stretch.start, 0);
        while entry != stretch.end {
            // SAFETY: no reference to the scheduler is kept across a call. A list that is being
            // walked keeps its entries in place, and `walk_to` is never past the end of the stretch.
            // An entry is vacated or rewritten by the time its fiber comes to rest with another top
            // frame, or is stopped, and nothing unwinds in between. So `block` is a live `F`, of the
            // list's class, and not running.
            unsafe {
                (*scheduler).run_lists.walk_to = stretch.end.addr();
                while entry < std::ptr::without_provenance_mut((*scheduler).run_lists.walk_to) {
                    if let Some(block) = (*entry).block {
                        pass.set_resumed(entry.cast());
                        pass.set_runner((*entry).runner);
                        let step = pass.resume_with(block, F::resume);
                        // If it still has its entry, it has been neither stopped nor paused.
                        if step.kind == StepKind::Ended
                            && (*entry).is_taken()
                            && (*scheduler).end_plainly(
                                pass.fiber(),
                                block,
                                class_of::<F>(walk.class),
                            )
                        {
                            (*entry).block = None;
                            ended += 1;
                        } else if step.kind != StepKind::NextFrame {
                            pass.follow_from(scheduler, entry, block, step, walk);
                        }
                    } else {
                        std::hint::cold_path();
                        walk.vacant += 1;
                    }
                    entry = entry.add(1);
                }
            }
            pass.tidy();
        }
        walk.left += ended;
    }
}
