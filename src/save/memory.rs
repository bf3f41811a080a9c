//! The one value that one of segue's own scripts may keep, such as how many frames a `tween_frames` has run.
//!
//! It is a `Result` entry after the only other entry of that script's journal, so it is saved and patched with that.

use std::cell::Cell;

use smallvec::SmallVec;

use super::journal::{Call, Entry, JournalId, decode, sole_value};
use super::recorder::{Recorder, write_value};
use super::script::Value;
use super::table::Scripts;
use crate::codec::Error;
use crate::scheduler::Scheduler;

#[derive(Clone, Copy)]
pub(super) struct Memory(JournalId);

impl Memory {
    /// Notes that the running frame is one of segue's own scripts, and gives the value with which it was saved.
    pub fn begin<T: Value>(call: impl Into<Call<'static>>) -> (Self, Option<T>) {
        Recorder::current(|recorder| (Self(recorder.id), recorder.begin_with_memory(call.into())))
    }

    /// Replaces the value. The running node must be its frame's.
    pub fn set<T: Value>(self, value: &T) {
        Scripts::current(|scheduler, scripts| {
            // A replay is reading the journal.
            if !scheduler.is_restoring() {
                scheduler.touch(scheduler.running());
                self.write(scripts, |bytes| write_value(value, bytes));
            }
        });
    }

    /// Replaces the value with the entry that `append` adds. The caller must `touch` the frame's node.
    pub fn write(self, scripts: &Scripts, append: impl FnOnce(&mut Vec<u8>)) {
        let mut log = scripts.journals[self.0].log();
        let head = SmallVec::<[u8; 32]>::from_slice(&log.bytes[..head_length(&log.bytes)]);
        log.clear();
        log.bytes.extend_from_slice(&head);
        append(&mut log.bytes);
    }

    /// The value, if there is one. It must not be called in a replay.
    pub fn get<T: Value>(self, scheduler: Scheduler<'_>) -> Option<Result<T, Error>> {
        let log = Scripts::of(scheduler).journals[self.0].log();
        let entry = Some(&log.bytes[head_length(&log.bytes)..]).filter(|it| !it.is_empty())?;
        Some(decode(sole_value(entry), &Cell::default()).map(|(value, _)| value))
    }
}

fn head_length(journal: &[u8]) -> usize {
    Entry::parse(journal).map_or(0, |entry| entry.length)
}
