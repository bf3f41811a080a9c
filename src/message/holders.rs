//! Who holds the permits of a semaphore, so that inspection can say.

use std::panic::Location;

use crate::behaviour::CoroutineId;

/// The coroutine that has taken a permit, if one has, and the line.
pub(crate) type Holder = (Option<CoroutineId>, &'static Location<'static>);

#[derive(Default)]
pub(crate) struct Holders {
    /// A slot that is not in use has the position of the next such slot.
    slots: Vec<Result<Holder, usize>>,
    first_free: usize,
}

impl Holders {
    pub fn with_capacity(holders: usize) -> Self {
        Self { slots: Vec::with_capacity(holders), first_free: 0 }
    }

    /// Gives the slot for `remove`.
    #[inline]
    pub fn add(&mut self, holder: Holder) -> usize {
        let slot = self.first_free;
        self.first_free = match self.slots.get_mut(slot) {
            Some(free) => std::mem::replace(free, Ok(holder)).expect_err("the slot is free"),
            None => {
                self.slots.push(Ok(holder));
                slot + 1
            }
        };
        slot
    }

    #[inline]
    pub fn remove(&mut self, slot: usize) {
        self.slots[slot] = Err(std::mem::replace(&mut self.first_free, slot));
    }

    /// The first few, so that inspecting a long line takes linear time.
    pub fn list(&self) -> Vec<Holder> {
        self.slots.iter().flatten().copied().take(16).collect()
    }
}
