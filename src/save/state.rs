//! What a snapshot holds.
//!
//! These types are the stored format, in which fields and variants go by position. Changing one takes a
//! new format version and a migration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::inbox::Inbox;
use crate::behaviour::{OwnerKey, ScriptNumber};
use crate::group::{MOST_TAGS, Tuning};
use crate::runtime::{Cursor, Data, FiberState, Name, PhaseName, PhaseState, Status};
use crate::time::ClockState;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum TagName {
    Text(Name),
    Registered(Name),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum TargetName {
    All,
    Script(ScriptNumber),
    Tag(TagName),
    Owner(OwnerKey, Option<TagName>),
}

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
pub(super) struct NodeState {
    pub status: Status,
    pub children: u32,
    /// Where its journal ends in the script's data. It begins where the one before it ends.
    pub end: Cursor,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ScriptState {
    pub header: Arc<Header>,
    /// The checkpoint, and then each node's journal.
    pub data: Data,
    pub checkpoint_end: Cursor,
    /// Breadth first, from the node of `Saved::run`.
    pub nodes: Vec<NodeState>,
    pub fibers: Vec<FiberState>,
    /// Those that are not empty.
    pub inboxes: Vec<Inbox>,
}

/// All but the scripts.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SchedulerState {
    /// No script that has been started has a higher number.
    pub latest: ScriptNumber,
    pub clocks: ClockState,
    pub scale: f64,
    pub phases: Vec<PhaseState>,
    pub tunings: Arc<Vec<(TargetName, Tuning)>>,
    /// The game time at which each grace ends, the earliest first.
    pub graces: Vec<(ScriptNumber, f64)>,
    /// The skips that wait for the next pass, and their seconds.
    pub skips: Vec<(TargetName, f64)>,
}

impl ScriptState {
    /// Whether a scheduler could have written this. A file may hold anything.
    pub fn is_valid(&self) -> bool {
        let ends = [self.checkpoint_end].into_iter().chain(self.nodes.iter().map(|node| node.end));
        let ends = ends.chain([self.data.end()]);
        let is_in_order = ends.is_sorted_by(|a, b| a.bytes <= b.bytes && a.entities <= b.entities);
        // Each node but the first must be the child of an earlier one.
        let unlisted = self.nodes.iter().try_fold(1, |unlisted: u64, node| {
            Some(unlisted.checked_sub(1)? + u64::from(node.children))
        });
        let fibers = !self.fibers.is_empty() && self.fibers.iter().all(FiberState::is_valid);
        is_in_order
            && unlisted == Some(0)
            && fibers
            && self.inboxes.iter().all(Inbox::is_valid)
            && self.header.tags.len() <= MOST_TAGS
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
