//! Running queued starts. Those that one line made in a row run in a loop compiled for their type.

use super::frames::Body;
use super::pass::Runner;
use super::phases::Queue;
use super::run_lists::Seat;
use super::slot::{Flags, Slot, State};
use super::{Pass, Scheduler};
use crate::behaviour::StepKind;
use crate::pool::Block;
use crate::time::Ticket;

impl Slot {
    #[inline(always)]
    fn begin(&mut self) {
        self.state = State::Running;
        self.flags.set(Flags::FROM_CLEANUP, false);
    }
}

impl Scheduler {
    /// The next start to run. `is_absent` is asked about owners.
    #[inline]
    fn next_start(&mut self, is_absent: impl Fn(u32) -> bool) -> Option<u32> {
        loop {
            let ticket =
                self.dequeue(Queue::Starts).or_else(|| self.tickets.pop(&mut self.starting))?;
            let Some(slot) =
                self.slots.get_mut(ticket.fiber).filter(|slot| slot.holds(ticket, State::Queued))
            else {
                continue;
            };
            let home = slot.home;
            if is_absent(slot.owner) {
                self.tickets.push(&mut self.queued, ticket);
            } else if slot.flags.has(Flags::FIXED) && home != self.phase {
                self.push_ticket(ticket, home, Queue::Starts);
            } else if slot.flags.has(Flags::PAUSED) {
                slot.state = State::HeldStart;
            } else {
                slot.begin();
                return Some(ticket.fiber);
            }
        }
    }

    /// Takes the next start if it is from `site` and nothing stands in its way.
    #[inline(always)]
    fn next_start_from(&mut self, site: u32) -> Option<(Runner, Block)> {
        let ticket @ Ticket { fiber, .. } = self.tickets.first(&self.starting)?;
        let slot = self.slots.get_mut(fiber)?;
        let is_plain = !slot.flags.has(Flags::FIXED.or(Flags::PAUSED));
        let block = slot
            .block
            .filter(|_| is_plain && slot.site == site && slot.holds(ticket, State::Queued))?;
        slot.begin();
        let runner = Runner { fiber, owner: slot.owner };
        self.tickets.skip(&mut self.starting, 1);
        Some((runner, block))
    }
}

impl Pass<'_> {
    #[inline]
    pub(super) fn run_starts(&self) {
        let scheduler = self.scheduler();
        let own_starts =
            &scheduler.phases[usize::from(scheduler.phase)].queues[Queue::Starts as usize];
        if !(scheduler.starting.is_empty() && own_starts.is_empty()) {
            drop(scheduler);
            self.run_some_starts();
        }
    }

    fn run_some_starts(&self) {
        let some_absent = self.host.has_absent_owners();
        loop {
            let mut scheduler = self.scheduler();
            let Some(fiber) =
                scheduler.next_start(|owner| some_absent && self.host.is_absent(owner))
            else {
                return;
            };
            let run = scheduler.sites[scheduler.slots[fiber].site].frame_type.run_starts;
            // A start that waited for its fixed home may have others behind it, which come first.
            let alone = some_absent || scheduler.slots[fiber].flags.has(Flags::FIXED);
            drop(scheduler);
            // SAFETY: no fiber is running between steps, and this one was queued, so it is live. The
            // function is for the type of its frame.
            unsafe { run.expect("segue bug: only a root is queued")(self, fiber, alone) };
        }
    }
}

/// Runs the first step of `fiber`, and unless `alone`, of the starts from its site that follow.
///
/// # Safety
///
/// The fiber is live, its only frame is an `F`, and no fiber is running.
pub(super) unsafe fn run<F: Body>(pass: &Pass<'_>, fiber: u32, alone: bool) {
    let (site, mut next) = {
        let slot = &pass.scheduler().slots[fiber];
        (slot.site, Some((Runner { fiber, owner: slot.owner }, slot.top().block)))
    };
    let mut resumes = 0;
    while let Some((runner, block)) = next {
        resumes += 1;
        // SAFETY: as the caller promises of the first. The rest were queued, from the same site.
        let step = unsafe { pass.resume_with(runner, block, F::resume) };
        let mut scheduler = pass.scheduler();
        if step.kind == StepKind::NextFrame
            && !scheduler.slots[runner.fiber].flags.has(Flags::STOPPED)
        {
            scheduler.wait_frame(runner.fiber, Seat::NONE);
        } else {
            drop(scheduler);
            // SAFETY: `step` is from the fiber's top frame.
            unsafe { pass.carry_on(runner.fiber, step, Seat::NONE) };
            scheduler = pass.scheduler();
        }
        if !scheduler.doomed.is_empty() {
            drop(scheduler);
            pass.tidy();
            scheduler = pass.scheduler();
        }
        next = if alone { None } else { scheduler.next_start_from(site) };
    }
    pass.scheduler().resumes += resumes;
}
