//! The messages of one type that have been sent to a script.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::names::Name;
use crate::ecs::saving::Data;

/// This is part of the stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Inbox {
    pub name: Name,
    /// The oldest comes first.
    messages: VecDeque<Data>,
    /// How many the script has received since its checkpoint. If a patch makes it start again from
    /// there, it receives them again.
    received: usize,
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub fn has_next(&self) -> bool {
        self.received < self.messages.len()
    }

    /// Whether a scheduler could have written this.
    pub fn is_valid(&self) -> bool {
        self.received <= self.messages.len()
    }

    pub fn push(&mut self, message: Data) {
        self.messages.push_back(message);
    }

    pub fn receive(&mut self) -> Option<&Data> {
        let next = self.messages.get(self.received)?;
        self.received += 1;
        Some(next)
    }

    pub fn start_again(&mut self) {
        self.received = 0;
    }

    pub fn drain_received(&mut self) -> impl Iterator<Item = Data> {
        self.messages.drain(..std::mem::take(&mut self.received))
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Data> {
        self.received = 0;
        self.messages.drain(..)
    }
}
