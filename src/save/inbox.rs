//! The messages of one type that have been sent to a script.

use serde::{Deserialize, Serialize};

use super::journal::{Entries, Entry, Log, Prefix, entries};
use super::names::Name;

/// The messages that have been received are dropped once they fill more than this, and more than half of the log.
const MOST_RECEIVED: usize = 1024;

#[derive(Default)]
pub(super) struct Inbox {
    pub name: &'static str,
    /// An entry for each message, the oldest first.
    log: Log,
    /// Where the first that has not been received begins.
    next: usize,
}

/// An inbox in a snapshot. This is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct InboxState {
    pub name: Name,
    pub prefix: Option<Prefix>,
    pub rest: Entries,
    pub next: usize,
}

impl InboxState {
    fn len(&self) -> usize {
        self.prefix.as_ref().map_or(0, Prefix::len) + self.rest.0.len()
    }

    pub fn has_next(&self) -> bool {
        self.next < self.len()
    }

    /// Whether a scheduler could have written this.
    pub fn is_valid(&self) -> bool {
        self.next <= self.len()
    }
}

impl Inbox {
    pub fn has_next(&self) -> bool {
        self.next < self.log.bytes.len()
    }

    pub fn push(&mut self, message: &[u8]) {
        self.log.bytes.extend_from_slice(message);
    }

    /// Moves the oldest message to the end of `message`.
    pub fn receive(&mut self, message: &mut Vec<u8>) {
        let rest = &self.log.bytes[self.next..];
        let length = Entry::parse(rest).map_or(rest.len(), |entry| entry.length);
        message.extend_from_slice(&rest[..length]);
        self.next += length;
        if !self.has_next() {
            self.clear();
        } else if self.next > MOST_RECEIVED.max(self.log.bytes.len() / 2) {
            self.log.drop_front(std::mem::take(&mut self.next));
        }
    }

    /// Drops the waiting messages that `is_wanted` refuses.
    pub fn retain(&mut self, mut is_wanted: impl FnMut(&[u8]) -> bool) {
        let rest = self.log.bytes[self.next..].to_vec();
        self.clear();
        for message in entries(&rest).map(|(at, entry)| &rest[at..at + entry.length]) {
            if is_wanted(message) {
                self.push(message);
            }
        }
    }

    /// Has the script receive again what it has received since its checkpoint. Only format 1 keeps all of that.
    pub fn start_again(&mut self) {
        self.next = 0;
    }

    pub fn clear(&mut self) {
        self.log.clear();
        self.next = 0;
    }

    pub fn state(&mut self) -> InboxState {
        let (prefix, rest) = self.log.split();
        InboxState {
            name: self.name.into(),
            prefix: prefix.cloned(),
            rest: Entries(rest.to_vec()),
            next: self.next,
        }
    }

    /// It must be empty.
    pub fn set_state(&mut self, state: &InboxState) {
        self.log.join(state.prefix.as_ref(), &state.rest.0);
        self.next = state.next;
    }
}
