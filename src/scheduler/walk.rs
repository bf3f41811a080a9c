//! Resuming a run list, in a loop that is compiled for its type of frame.

use super::Pass;
use super::frames::Body;
use super::run_lists::{Entry, Walk};
use crate::behaviour::{Step, StepKind};

impl Pass<'_> {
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

    /// # Safety
    ///
    /// As for `carry_on`. `entry` is the runner's, in the walk's current stretch.
    #[inline(never)]
    unsafe fn carry_on_from(&self, entry: *mut Entry, step: Step, walk: &mut Walk) {
        // SAFETY: as the caller promises.
        unsafe {
            self.carry_on(self.fiber(), step, walk.seat(entry));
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
    let (tick, walk_to) = (walk.tick, pass.walk_to());
    loop {
        let Some(stretch) = pass.scheduler().next_stretch(walk) else { return };
        let mut entry = stretch.start;
        while entry != stretch.end {
            // SAFETY: no reference to the scheduler is kept across a call. A list that is being
            // walked keeps its entries in place, and `walk_to` is never past the end of the stretch.
            // An entry is vacated or rewritten by the time its fiber comes to rest with another top
            // frame, or is stopped, and nothing unwinds in between. So `block` is a live `F`, of the list's class, and not running.
            unsafe {
                *walk_to = stretch.end.addr();
                while entry.addr() < *walk_to {
                    if let Some(block) = (*entry).block {
                        (*entry).tick = tick;
                        pass.set_runner((*entry).runner);
                        let step = pass.resume_with(block, F::resume);
                        // If it still has its entry, it has been neither stopped nor paused.
                        if step.kind == StepKind::Ended
                            && (*entry).is_taken()
                            && pass.between_steps().end_plainly(pass.fiber(), block, walk.class)
                        {
                            (*entry).block = None;
                            walk.left += 1;
                        } else if step.kind != StepKind::NextFrame {
                            pass.carry_on_from(entry, step, walk);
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
    }
}
