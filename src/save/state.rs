//! What a snapshot holds.
//!
//! These types are the stored format, in which fields and variants go by position. Changing one takes a
//! new format version and a migration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::inbox::Inbox;
use super::journals::Status;
use super::names::{Name, PhaseName, TagName, TargetName};
use crate::behaviour::{OwnerKey, ScriptNumber};
use crate::clock::{ClockState, Position};
use crate::ecs::saving::{Cursor, Data};
use crate::scheduler::Timing;
use crate::target::{MOST_TAGS, Tuning};

/// What never changes about a script.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Header {
    pub number: ScriptNumber,
    pub name: Name,
    pub version: u32,
    pub owner: Option<OwnerKey>,
    pub home: PhaseName,
    /// Its `Start::name`, unless that is the same as `name`.
    pub label: Option<Name>,
    pub tags: Vec<TagName>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct JournalState {
    pub status: Status,
    pub children: u32,
    /// Where it ends in the script's data. It begins where the one before it ends.
    pub end: Cursor,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Wait {
    Start,
    /// The script has been stopped, and has yet to clean up.
    Cleanup,
    /// `due_in` is the tick in which it was due already, if it was.
    NextFrame {
        due_in: Option<u32>,
    },
    Timer,
    Phase(PhaseName),
    Turn {
        is_receiver: bool,
    },
    Message,
    Ended(ScriptNumber),
    Despawned(OwnerKey),
    AskedToStop,
    /// Only format 1 has this. Today such a wait is left out.
    Children,
    /// It has finished, and its parent has not taken the result.
    Parent,
    Forever,
}

/// What one frame of a script waits for.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct WaitState {
    /// The position of the frame's journal, counted from 1. The script itself has 0.
    pub seat: u32,
    pub wait: Wait,
    /// Orders it among the others in its queue, or among equal deadlines.
    pub order: u64,
    /// Whether a pause has taken the frame out of the wait.
    pub is_aside: bool,
    /// Whether it is the wait of a condition that the frame has yielded, and that has not ended.
    pub is_in_condition: bool,
    pub timing: Option<Timing>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ScriptState {
    pub header: Arc<Header>,
    /// The checkpoint, and then each journal.
    pub data: Data,
    pub checkpoint_end: Cursor,
    /// Breadth first, from that of `Saved::run`.
    #[serde(with = "as_list")]
    pub journals: SmallVec<[JournalState; 2]>,
    /// They are sorted by seat. A frame has none if it only awaits its children, or if it is an arm that has lost.
    #[serde(with = "as_list")]
    pub waits: SmallVec<[WaitState; 1]>,
    pub is_paused: bool,
    pub is_asked: bool,
    /// Those that are not empty.
    pub inboxes: Vec<Inbox>,
}

/// Stores a `SmallVec` as a `Vec`, whose reader does not trust the length in a file.
mod as_list {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use smallvec::{Array, SmallVec};

    pub fn serialize<T: Serialize, S: Serializer>(list: &[T], to: S) -> Result<S::Ok, S::Error> {
        list.serialize(to)
    }

    pub fn deserialize<'de, A: Array<Item: Deserialize<'de>>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<SmallVec<A>, D::Error> {
        Vec::deserialize(from).map(SmallVec::from_iter)
    }
}

/// The speeds and pauses that are set.
pub(super) type Tunings = Arc<Vec<(TargetName, Tuning)>>;

/// All but the scripts.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SchedulerState {
    /// No script that has been started has a higher number.
    pub latest: ScriptNumber,
    pub clocks: ClockState,
    pub scale: f64,
    /// The phases that the game has run, and where in the frame. `skip_ahead` needs to know.
    pub phases: Vec<(PhaseName, Position)>,
    pub tunings: Tunings,
    /// The game time at which each grace ends, the earliest first.
    pub graces: Vec<(ScriptNumber, f64)>,
    /// The skips that wait for the next pass, and their seconds.
    pub skips: Vec<(TargetName, f64)>,
}

/// Whether the journals form one tree, and lie in order between a checkpoint and the end of the data.
pub(super) fn is_tree(journals: &[JournalState], checkpoint_end: Cursor, data: &Data) -> bool {
    let ends =
        [checkpoint_end].into_iter().chain(journals.iter().map(|it| it.end)).chain([data.end()]);
    // Each but the first must be the child of an earlier one.
    let unlisted = journals.iter().try_fold(1, |unlisted: u64, journal| {
        Some(unlisted.checked_sub(1)? + u64::from(journal.children))
    });
    unlisted == Some(0) && ends.is_sorted_by(|a, b| a.bytes <= b.bytes && a.entities <= b.entities)
}

impl ScriptState {
    /// Whether a scheduler could have written this. A file may hold anything.
    pub fn is_valid(&self) -> bool {
        let is_valid =
            |state: &WaitState| state.order < 1 << 62 && state.timing.is_none_or(Timing::is_valid);
        is_tree(&self.journals, self.checkpoint_end, &self.data)
            && self.waits.last().is_some_and(|last| last.seat as usize <= self.journals.len())
            && self.waits.is_sorted_by(|a, b| a.seat < b.seat)
            && self.waits.iter().all(is_valid)
            && self.inboxes.iter().all(Inbox::is_valid)
            && self.header.tags.len() <= MOST_TAGS
    }

    /// Whether it has yet to take its first step.
    pub fn is_new(&self) -> bool {
        matches!(self.waits[..], [WaitState { seat: 0, wait: Wait::Start, .. }])
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.waits[..], [WaitState { seat: 0, wait: Wait::Cleanup, .. }])
    }
}

impl SchedulerState {
    /// Whether a scheduler could have written this.
    pub fn is_valid(&self) -> bool {
        let speeds = self.tunings.iter().map(|(_, tuning)| tuning.speed);
        let mut amounts = speeds.chain(self.skips.iter().map(|skip| skip.1)).chain([self.scale]);
        amounts.all(|amount| (0.0..=f64::MAX).contains(&amount))
            && self.graces.iter().all(|(_, end)| !end.is_nan())
            && self.clocks.is_valid()
    }
}
