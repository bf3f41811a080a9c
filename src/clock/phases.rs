//! The phases that a scheduler has met, and when each last ran.

use std::cell::{Cell, RefCell};

use super::order::PhaseOrder;
use crate::behaviour::{Phase, PhaseId};

pub(crate) struct Phases {
    pub order: PhaseOrder,
    all: RefCell<Vec<Phase>>,
    is_fixed: [Cell<bool>; 256],
    /// The frame of each phase's latest pass.
    last_ran: [Cell<Option<u64>>; 256],
    /// Whether any node has ever been at home in the phase or waited for it. `Update` always counts as used, since it is the
    /// usual home, and stands in for the fixed phases in a frame that has no fixed step.
    is_used: [Cell<bool>; 256],
}

impl Default for Phases {
    fn default() -> Self {
        Self {
            order: PhaseOrder::default(),
            all: RefCell::new(Phase::BUILT_IN.into()),
            is_fixed: std::array::from_fn(|id| {
                Phase::BUILT_IN.get(id).is_some_and(|it| it.is_fixed()).into()
            }),
            last_ran: [const { Cell::new(None) }; 256],
            is_used: std::array::from_fn(|id| {
                (Phase::BUILT_IN.get(id) == Some(&Phase::Update)).into()
            }),
        }
    }
}

impl Phases {
    #[inline]
    pub fn find(&self, phase: Phase) -> Option<PhaseId> {
        self.all.borrow().iter().position(|known| *known == phase).map(|index| PhaseId(index as u8))
    }

    /// # Panics
    ///
    /// If there is no room for another phase.
    pub fn add(&self, phase: Phase) -> PhaseId {
        let mut all = self.all.borrow_mut();
        phase.assert_room_after(all.len());
        self.is_fixed[all.len()].set(phase.is_fixed());
        all.push(phase);
        PhaseId(all.len() as u8 - 1)
    }

    pub fn get(&self, id: PhaseId) -> Option<Phase> {
        self.all.borrow().get(id.index()).copied()
    }

    #[inline]
    pub fn contains(&self, id: PhaseId) -> bool {
        id.index() < self.all.borrow().len()
    }

    #[inline]
    pub fn is_fixed(&self, id: PhaseId) -> bool {
        self.is_fixed[id.index()].get()
    }

    pub fn ids(&self) -> impl Iterator<Item = PhaseId> + use<> {
        (0..self.all.borrow().len() as u8).map(PhaseId)
    }

    #[inline]
    pub fn last_ran(&self, id: PhaseId) -> Option<u64> {
        self.last_ran[id.index()].get()
    }

    #[inline]
    pub fn note_pass(&self, id: PhaseId, frame: u64) {
        self.set_last_ran(id, frame);
        self.order.note_pass(id, self.is_fixed(id));
    }

    #[inline]
    pub fn set_last_ran(&self, id: PhaseId, frame: u64) {
        self.last_ran[id.index()].set(Some(frame));
    }

    #[inline]
    pub fn is_used(&self, id: PhaseId) -> bool {
        self.is_used[id.index()].get()
    }

    #[inline]
    pub fn note_use(&self, id: PhaseId) {
        self.is_used[id.index()].set(true);
    }
}
