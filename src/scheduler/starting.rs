//! Running queued starts. Those that one line made in a row run in a loop compiled for their type.

use super::frames::Body;
use super::pass::Runner;
use super::phases::Queue;
use super::run_lists::Seat;
use super::slot::{Flags, State};
use super::{Pass, Scheduler};
use crate::behaviour::StepKind;
use crate::pool::Block;
use crate::table::NIL;
use crate::time::Ticket;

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
                slot.state = State::Running;
                slot.flags.set(Flags::FROM_CLEANUP, false);
                return Some(ticket.fiber);
            }
        }
    }

    /// Takes the next start if it is from `site`, is at `home`, and nothing stands in its way.
    #[inline(always)]
    fn next_start_like(&mut self, site: u32, home: u8) -> Option<(Runner, Block)> {
        let ticket @ Ticket { fiber, .. } = self.tickets.first(&self.starting)?;
        let slot = self.slots.get_mut(fiber)?;
        // Any flag sends it the long way.
        let is_like = slot.site == site && slot.home == home && slot.flags.is_empty();
        let block = slot.block.filter(|_| is_like && slot.holds(ticket, State::Queued))?;
        slot.state = State::Running;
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
    let scheduler = pass.scheduler();
    let slot = &scheduler.slots[fiber];
    let (site, home, tick) =
        (slot.site, slot.home, scheduler.clocks.tick(slot.flags.has(Flags::FIXED)));
    let mut next = Some((Runner { fiber, owner: slot.owner }, slot.top().block));
    drop(scheduler);

    let (mut list, mut resumes) = (NIL, 0);
    while let Some((runner, block)) = next {
        resumes += 1;
        pass.set_runner(runner);
        // SAFETY: the caller vouches for the first frame, and the rest were queued from the same
        // site. Nothing has the scheduler borrowed, and no reference to it is kept across a call.
        unsafe {
            let step = pass.resume_with(block, F::resume);
            let scheduler = pass.between_steps();
            if step.kind == StepKind::NextFrame && list == NIL {
                list = scheduler.list_for(site, home);
            }
            let slot = &mut scheduler.slots[runner.fiber];
            if step.kind == StepKind::NextFrame && !slot.flags.has(Flags::STOPPED.or(Flags::PAUSED))
            {
                scheduler.run_lists.append(list, runner.fiber, slot, tick);
            } else {
                pass.carry_on(runner.fiber, step, Seat::NONE);
            }
            pass.tidy();
            next = if alone { None } else { pass.between_steps().next_start_like(site, home) };
        }
    }
    pass.scheduler().resumes += resumes;
}
