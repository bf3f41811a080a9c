//! A run of frames, with the clocks, timers and queues that go with it.
//!
//! There are two: the game's own, and the one that `skip_ahead` plays for its target. A fiber waits
//! on the second while it is `SKIPPING`, and a pass runs the fibers of just one of them.

use std::cell::{Cell, RefCell};

use super::frame_waiters::{LISTED_AT_ONCE, RECORD_AHEAD};
use super::{Config, Runtime};
use crate::behaviour::{PhaseId, PhaseKey};
use crate::collections::Storage;
use crate::fiber::{Fiber, Flags, Parity};
use crate::queue::{PhaseQueue, Queue};
use crate::scope::Turns;
use crate::time::{Clocks, Graces, Timers};

pub(super) struct Timeline {
    pub is_skip: bool,
    pub clocks: Clocks,
    pub timers: RefCell<Timers>,
    pub graces: RefCell<Graces>,
    pub turns: RefCell<Turns>,
    /// The number of its latest pass or `start_now`. A woken fiber compares this with the pass in
    /// which it last ran, so that it runs at most once in a pass.
    pub pass: Cell<u32>,
    /// The phase of the pass that is running, if one is.
    pub phase: Cell<Option<PhaseId>>,
    parities: [Cell<Parity>; 256],
    /// The memory of the list of next-frame waiters that are about to be resumed.
    pub waiters: RefCell<Vec<usize>>,
}

impl Timeline {
    pub fn new(config: &Config, is_skip: bool) -> Self {
        let (timers, graces, turns, pass, phase, waiters) = Default::default();
        let clocks = Clocks::new(config.fixed_step, config.longest_frame);
        let parities = [const { Cell::new(false) }; 256];
        Self { is_skip, clocks, timers, graces, turns, pass, phase, parities, waiters }
    }

    #[inline(always)]
    pub fn key(&self, phase: PhaseId) -> PhaseKey {
        PhaseKey::new(phase, self.is_skip)
    }

    #[inline(always)]
    pub fn queue(&self, phase: PhaseId, queue: PhaseQueue) -> Queue {
        Queue::of(self.key(phase), queue)
    }

    #[inline(always)]
    pub fn parity(&self, phase: PhaseId) -> &Cell<Parity> {
        &self.parities[phase.index()]
    }

    /// Holds room for `fibers`, and gives back what else is not in use. The timers are left out,
    /// because their fibers must be told where they move to.
    pub fn fit(&mut self, fibers: usize) {
        self.graces.fit(fibers);
        self.turns.fit(2 * fibers);
        self.waiters.fit(if fibers > 0 {
            (fibers + RECORD_AHEAD).min(2 * LISTED_AT_ONCE)
        } else {
            0
        });
    }

    pub fn bytes(&self) -> usize {
        let lists = self.graces.bytes() + self.turns.bytes() + self.waiters.bytes();
        self.timers.borrow().bytes() + lists
    }
}

impl Runtime {
    /// The game's own timeline.
    #[inline(always)]
    pub(super) fn game(&self) -> &Timeline {
        &self.timelines[0]
    }

    /// The timeline that `skip_ahead` plays.
    #[inline(always)]
    pub(super) fn skipped(&self) -> &Timeline {
        &self.timelines[1]
    }

    #[inline(always)]
    pub(super) fn timeline_of(&self, fiber: &Fiber) -> &Timeline {
        &self.timelines[usize::from(fiber.is(Flags::SKIPPING))]
    }

    #[inline(always)]
    pub(super) fn clocks_of(&self, fiber: &Fiber) -> &Clocks {
        &self.timeline_of(fiber).clocks
    }
}
