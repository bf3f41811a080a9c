//! What a snapshot holds.
//!
//! These types are the stored format, in which fields and variants go by position. Changing one takes a
//! new format version and a migration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::inbox::InboxState;
use super::journal::{Entries, Prefix, Status};
use super::names::{Name, PhaseName, TagName, TargetName};
use super::patch::Backlogs;
use crate::behaviour::{OwnerKey, ScriptNumber};
use crate::clock::{ClockState, Position};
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
    pub end: usize,
    /// The real time at which its frame came to the line on which it waits. It is infinite if that is not its own, or is not known.
    pub since: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Wait {
    Start,
    /// The script, or the arm of an `on`, has been stopped and has yet to clean up.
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
    /// One that `is_new` has yet to join the others of its phase.
    Listener {
        phase: PhaseName,
        is_new: bool,
    },
    NextMessage,
    Permit,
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
    /// The checkpoint, and then each journal without its prefix.
    pub data: Entries,
    pub checkpoint_end: usize,
    /// Breadth first, from that of `Saved::run`.
    #[serde(with = "as_list")]
    pub journals: SmallVec<[JournalState; 2]>,
    /// They are sorted by seat. A frame has none if it only awaits its children, or if it is an arm that has lost.
    #[serde(with = "as_list")]
    pub waits: SmallVec<[WaitState; 1]>,
    pub is_paused: bool,
    pub is_asked: bool,
    /// Those that are not empty.
    pub inboxes: Vec<InboxState>,
    pub extras: Option<Box<Extras>>,
}

/// What only some scripts have. The first three lists are sorted, and name a journal by its position.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Extras {
    /// The first entries of each long journal.
    pub prefixes: Vec<(u32, Prefix)>,
    /// The number of each `defer` whose cleanup has yet to run.
    pub pending: Vec<(u32, u32)>,
    /// The backlog of each frame that is catching up, as a position in `backlogs`.
    pub catching_up: Vec<(u32, u32)>,
    pub backlogs: Option<Backlogs>,
    /// The number of the arm of each `on`, and whether that has been asked to stop.
    pub arms: Vec<(ScriptNumber, bool)>,
    /// The semaphore of each permit that the script holds.
    pub permits: Vec<TagName>,
}

/// The part of a sorted list that is about one journal.
fn about<T>(list: &[(u32, T)], journal: usize) -> &[(u32, T)] {
    let rest = &list[list.partition_point(|(at, _)| (*at as usize) < journal)..];
    &rest[..rest.partition_point(|(at, _)| *at as usize == journal)]
}

impl Extras {
    pub fn pending_in(&self, journal: usize) -> &[(u32, u32)] {
        about(&self.pending, journal)
    }

    pub fn backlog_of(&self, journal: usize) -> Option<u32> {
        Some(about(&self.catching_up, journal).first()?.1)
    }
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
    /// The game time at which the grace of each script or arm ends, the earliest first.
    pub graces: Vec<(ScriptNumber, f64)>,
    /// The skips that wait for the next pass, and their seconds.
    pub skips: Vec<(TargetName, f64)>,
}

/// Whether some journals form one tree, given how many children each has.
pub(super) fn is_tree(mut children: impl Iterator<Item = u32>) -> bool {
    // Each but the first must be the child of an earlier one.
    let unlisted = |unlisted: u64, children| Some(unlisted.checked_sub(1)? + u64::from(children));
    children.try_fold(1, unlisted) == Some(0)
}

impl ScriptState {
    /// Whether a scheduler could have written this. A file may hold anything.
    pub fn is_valid(&self) -> bool {
        let is_valid =
            |state: &WaitState| state.order < 1 << 62 && state.timing.is_none_or(Timing::is_valid);
        let ends = self.journals.iter().map(|journal| journal.end);
        is_tree(self.journals.iter().map(|journal| journal.children))
            && [self.checkpoint_end].into_iter().chain(ends).chain([self.data.0.len()]).is_sorted()
            && self.waits.last().is_some_and(|last| last.seat as usize <= self.journals.len())
            && self.waits.is_sorted_by(|a, b| a.seat < b.seat)
            && self.waits.iter().all(is_valid)
            && self.inboxes.iter().all(InboxState::is_valid)
            && self.header.tags.len() <= MOST_TAGS
    }

    pub fn checkpoint(&self) -> &[u8] {
        &self.data.0[..self.checkpoint_end]
    }

    /// Each journal with its entries, in the two parts that `Log::join` takes.
    #[inline]
    pub fn journals(&self) -> impl Iterator<Item = (JournalState, Option<&Prefix>, &[u8])> {
        let mut start = self.checkpoint_end;
        self.journals.iter().enumerate().map(move |(position, &state)| {
            let prefix = self.extras.as_ref().and_then(|it| about(&it.prefixes, position).first());
            let rest = &self.data.0[std::mem::replace(&mut start, state.end)..state.end];
            (state, prefix.map(|(_, prefix)| prefix), rest)
        })
    }

    pub fn extras(&self) -> &Extras {
        static NONE: Extras = Extras {
            prefixes: Vec::new(),
            pending: Vec::new(),
            catching_up: Vec::new(),
            backlogs: None,
            arms: Vec::new(),
            permits: Vec::new(),
        };
        self.extras.as_deref().unwrap_or(&NONE)
    }

    /// The wait of the frame whose journal is at this position.
    pub fn wait_of(&self, journal: usize) -> Option<&WaitState> {
        let at = self.waits.binary_search_by_key(&(journal + 1), |state| state.seat as usize);
        Some(&self.waits[at.ok()?])
    }

    /// Whether it has yet to take its first step.
    pub fn is_new(&self) -> bool {
        matches!(self.waits[..], [WaitState { seat: 0, wait: Wait::Start, .. }])
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.waits[..], [WaitState { seat: 0, wait: Wait::Cleanup, .. }, ..])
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
