//! What each phase holds, and the queues of tickets that are not timers.

use super::run_lists::Entry;
use super::slot::State;
use super::{NO_PHASE, Scheduler};
use crate::behaviour::Phase;
use crate::table::List;
use crate::time::{Ticket, Wheel};

pub(super) struct PhaseQueues {
    pub phase: Phase,
    pub has_run: bool,
    /// Whether anything has ever waited here.
    pub is_used: bool,
    /// Timers of the fibers at home here, by the role of their clock.
    pub wheels: [Option<Box<Wheel>>; 3],
    /// The run lists of the fibers at home here, oldest first.
    pub run_lists: Vec<u32>,
    /// Starts that wait for this phase, their fixed home.
    pub starts: List<Entry>,
    pub queues: [List<Ticket>; Queue::ALL.len()],
}

/// One of a phase's queues. Each `Next` one holds tickets that a running pass must not take.
#[derive(Clone, Copy)]
pub(super) enum Queue {
    Listeners,
    NextListeners,
    Waiters,
    NextWaiters,
    Woken,
    NextWoken,
}

impl Queue {
    pub const ALL: [Self; 6] = [
        Self::Listeners,
        Self::NextListeners,
        Self::Waiters,
        Self::NextWaiters,
        Self::Woken,
        Self::NextWoken,
    ];

    /// The state of a fiber whose ticket here is good.
    #[inline]
    pub fn state(self) -> State {
        match self {
            Self::Listeners | Self::NextListeners => State::Listening,
            Self::Waiters | Self::NextWaiters => State::Awaiting,
            Self::Woken | Self::NextWoken => State::Woken,
        }
    }
}

impl PhaseQueues {
    pub fn new(phase: Phase) -> Self {
        Self {
            phase,
            has_run: false,
            is_used: false,
            wheels: Default::default(),
            run_lists: Vec::new(),
            starts: List::default(),
            queues: Default::default(),
        }
    }
}

impl Scheduler {
    /// # Panics
    ///
    /// If this is a new custom phase and there is no room for it.
    #[inline]
    pub fn phase_index(&mut self, phase: Phase) -> u8 {
        phase.built_in_index().unwrap_or_else(|| self.custom_index(phase))
    }

    fn custom_index(&mut self, phase: Phase) -> u8 {
        if let Some(index) = self.phases.iter().position(|known| known.phase == phase) {
            return index as u8;
        }
        let index = self.phases.len() as u8;
        assert!(index < NO_PHASE, "cannot add the phase `{phase}`: there can be {NO_PHASE} in all");
        self.phases.push(PhaseQueues::new(phase));
        self.reserve_phase(index);
        index
    }

    /// Gives `fiber` a new token, which makes its earlier tickets stale.
    #[inline(always)]
    pub(super) fn new_ticket(&mut self, fiber: u32, state: State) -> Ticket {
        self.token = self.token.wrapping_add(1);
        let slot = &mut self.slots[fiber];
        (slot.state, slot.token) = (state, self.token);
        Ticket { fiber, token: self.token, ..Ticket::default() }
    }

    #[inline]
    pub(super) fn enqueue(&mut self, fiber: u32, phase: u8, queue: Queue) {
        let ticket = self.new_ticket(fiber, queue.state());
        let phase = &mut self.phases[usize::from(phase)];
        phase.is_used = true;
        self.chunks.push(&mut phase.queues[queue as usize], ticket);
    }

    /// The next good ticket in a queue of the current phase.
    #[inline]
    pub(super) fn dequeue(&mut self, queue: Queue) -> Option<Ticket> {
        let list = &mut self.phases[usize::from(self.phase)].queues[queue as usize];
        loop {
            let ticket = self.chunks.pop(list)?;
            if self.slots.get(ticket.fiber).is_some_and(|slot| slot.holds(ticket, queue.state())) {
                return Some(ticket);
            }
        }
    }

    /// Moves all tickets from one queue of the current phase to the end of another.
    #[inline(always)]
    pub(super) fn requeue(&mut self, from: Queue, to: Queue) {
        let queues = &mut self.phases[usize::from(self.phase)].queues;
        if !queues[from as usize].is_empty() {
            let mut from = std::mem::take(&mut queues[from as usize]);
            self.chunks.append(&mut queues[to as usize], &mut from);
        }
    }
}
