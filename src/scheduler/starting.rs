//! Running queued starts. Those that one line made in a row run in a loop compiled for their type.

use super::frames::Body;
use super::pass::Runner;
use super::phases::Queue;
use super::run_lists::{Entry, Seat};
use super::slot::{Flags, State};
use super::{Pass, Scheduler};
use crate::behaviour::StepKind;
use crate::table::{CHUNK_ITEMS, NIL};
use crate::time::Ticket;

impl Scheduler {
    /// Moves the next few starts of this pass into `batch`, and counts them.
    fn take_starts(&mut self, batch: &mut [Ticket; CHUNK_ITEMS]) -> usize {
        // Those that waited for this phase, their fixed home, are the oldest.
        let own = &mut self.phases[usize::from(self.phase)].queues[Queue::Starts as usize];
        let list = if own.is_empty() { &mut self.starting } else { own };
        let tickets = self.tickets.front(list);
        let count = tickets.len();
        if count > 0 {
            batch[..count].copy_from_slice(tickets);
            self.tickets.skip(list, count);
        }
        count
    }

    /// Says whether a start can run now, and otherwise puts it where it belongs.
    fn clear_to_start(&mut self, ticket: Ticket, is_absent: impl Fn(u32) -> bool) -> bool {
        let Some(slot) =
            self.slots.get_mut(ticket.fiber).filter(|slot| slot.holds(ticket, State::Queued))
        else {
            return false;
        };
        let home = slot.home;
        if is_absent(slot.owner) {
            self.tickets.push(&mut self.queued, ticket);
        } else if slot.flags.has(Flags::FIXED) && home != self.phase {
            self.push_ticket(ticket, home, Queue::Starts);
        } else if slot.flags.has(Flags::PAUSED) {
            slot.state = State::HeldStart;
        } else {
            slot.flags.set(Flags::FROM_CLEANUP, false);
            return true;
        }
        false
    }
}

impl Pass<'_> {
    #[inline]
    pub(super) fn run_starts(&self) {
        let scheduler = self.scheduler();
        let own = &scheduler.phases[usize::from(scheduler.phase)].queues[Queue::Starts as usize];
        if !(scheduler.starting.is_empty() && own.is_empty()) {
            drop(scheduler);
            self.run_some_starts();
        }
    }

    fn run_some_starts(&self) {
        let some_absent = self.host.has_absent_owners();
        let mut batch = [Ticket::default(); CHUNK_ITEMS];
        loop {
            let count = self.scheduler().take_starts(&mut batch);
            if count == 0 {
                return;
            }
            let mut tickets = &batch[..count];
            while let [first, ..] = *tickets {
                let mut scheduler = self.scheduler();
                let mut taken = 1;
                if scheduler
                    .clear_to_start(first, |owner| some_absent && self.host.is_absent(owner))
                {
                    let run =
                        scheduler.sites[scheduler.slots[first.fiber].site].frame_type.run_starts;
                    let run = run.expect("segue bug: only a root is queued");
                    drop(scheduler);
                    // SAFETY: no fiber is running between steps, and `run` is for the first's type.
                    taken = unsafe { run(self, if some_absent { &tickets[..1] } else { tickets }) };
                }
                tickets = &tickets[taken..];
            }
        }
    }
}

/// Runs the first step of the first start, which is clear to run, and of those after it that are
/// just like it. Gives how many that was.
///
/// # Safety
///
/// The first ticket is good, its fiber's frame is an `F`, and no fiber is running.
pub(super) unsafe fn run<F: Body>(pass: &Pass<'_>, tickets: &[Ticket]) -> usize {
    let scheduler = pass.scheduler();
    let slot = &scheduler.slots[tickets[0].fiber];
    let standing = slot.standing();
    let (list, home) = scheduler.sites[slot.site].last_list;
    let list = if home == slot.home { list } else { NIL };
    drop(scheduler);

    let scheduler = pass.address();
    let mut rest = tickets;
    while let [Ticket { fiber, token, .. }, ref later @ ..] = *rest {
        // SAFETY: a queued fiber has a frame and is not running, and one from the same site is an `F`
        // too. Nothing has the scheduler borrowed, and no reference to it is kept across a call. A
        // running fiber is never freed, and `list` is from `list_for`.
        unsafe {
            let Some(slot) = (*scheduler).slots.get_mut(fiber) else { break };
            if slot.standing() != standing || slot.token != token {
                break;
            }
            rest = later;
            slot.state = State::Running;
            let (block, runner) = (slot.block.unwrap_unchecked(), Runner::new(fiber, slot.owner));
            pass.set_runner(runner);
            let step = pass.resume_with(block, F::resume);

            let slot = (*scheduler).slots.claimed(fiber);
            if step.kind == StepKind::NextFrame
                && !slot.flags.has(Flags::STOPPED.or(Flags::PAUSED))
                && list != NIL
            {
                (*scheduler).run_lists.append(list, Entry { block: Some(block), runner }, slot);
            } else {
                pass.carry_on(fiber, step, Seat::NONE, 0);
            }
            if !(*scheduler).doomed.is_empty() {
                std::hint::cold_path();
                pass.reap();
            }
        }
    }
    let taken = tickets.len() - rest.len();
    pass.scheduler().resumes += taken as u64;
    taken
}
