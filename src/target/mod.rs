//! Ids, owners and tags, and the speeds and pauses that are set or held on them.
//!
//! Targets name *anchors*. An anchor is a started coroutine, or the arm of an `on`. Only a start, an end
//! and a verb on a target come here, so none of this costs a resume anything. This module knows a node only
//! by its address.

mod anchors;
mod find;
mod holds;
mod labels;
mod owners;
mod rate;
mod speed;
mod tunings;
mod watches;

use std::cell::Cell;

use anchors::Anchors;
pub(crate) use anchors::{Anchor, Marks};
pub(crate) use find::{Aim, Target};
use holds::Holds;
pub(crate) use holds::{Effect, Subject, Terms};
use labels::Labels;
#[cfg(feature = "save")]
pub(crate) use labels::MOST_TAGS;
pub(crate) use labels::{Label, LabelId, TagId, Wording};
pub(crate) use owners::{Owner, OwnerId, Owners, Presence};
pub(crate) use rate::{Affected, Rate};
use speed::Speed;
pub(crate) use tunings::Tuning;
use tunings::Tunings;
pub(crate) use watches::{Watch, Watched, Watches};

use crate::behaviour::{AnchorId, OwnerKey, Tag};
use crate::collections::{Storage, Table};

/// How an anchor that is not a root is related to others.
#[derive(Default)]
struct Kin {
    /// The nearest anchor above it.
    parent: Cell<Option<AnchorId>>,
    /// For an arm, the coroutine that it is part of.
    coroutine: Cell<Option<AnchorId>>,
    /// For a child, the one that its parent started next after it.
    younger: Cell<Option<AnchorId>>,
}

#[derive(Default)]
pub(crate) struct Targets {
    pub anchors: Anchors,
    pub owners: Owners,
    pub labels: Labels,
    pub watches: Watches,
    tunings: Tunings,
    holds: Holds,
    /// The row of an anchor is valid while that is a `CHILD` or an `ARM`.
    kin: Table<AnchorId, Kin>,
    /// The row of an anchor is valid while that is `SCALED`.
    speeds: Table<AnchorId, Cell<Speed>>,
    /// Counts the changes to what is set or held on `Target::all()` and on tags.
    version: Cell<u64>,
    /// Started coroutines that have not ended or been stopped.
    live: Cell<usize>,
    /// Coroutines from `start_child` that have not been freed.
    children: Cell<usize>,
    /// Whether every coroutine that is not a script is paused, because frames are being played again.
    pub others_sit_out: Cell<bool>,
}

impl Targets {
    /// The number of live coroutines.
    #[inline]
    pub fn live(&self) -> usize {
        self.live.get()
    }

    #[inline]
    pub fn has_children(&self) -> bool {
        self.children.get() > 0
    }

    /// Notes that a new root is a script.
    pub fn mark_as_script(&self, id: AnchorId, owner: Option<OwnerKey>) {
        self.anchors[id].set(Marks::SCRIPT | Marks::NUMBERED, true);
        // A restore takes the holds of scripts again in another order, and must get the same speeds.
        self.holds.multiply_in_order();
        // Its entity gets the usual time to appear, even if that has been missed before.
        if let Some(owner) = owner.and_then(|owner| self.owners.find(owner))
            && self.owners[owner].presence() == Presence::Absent
        {
            self.owners.set_presence(owner, Presence::Unseen);
        }
    }

    /// Adds a coroutine that has no parent. It takes over a reference to its label.
    #[inline(always)]
    pub fn add_root(&self, owner: Option<OwnerId>, label: Option<LabelId>) -> (AnchorId, &Anchor) {
        let (id, anchor) = self.anchors.add(Marks::NONE);
        anchor.label.set(label);
        anchor.owner.set(owner);
        if owner.is_some() || label.is_some() {
            self.join_groups(id, anchor);
        }
        self.live.update(|live| live + 1);
        (id, anchor)
    }

    #[inline(always)]
    fn join_groups(&self, id: AnchorId, anchor: &Anchor) {
        anchor.set(Marks::GROUPED, true);
        let label = anchor.label.get().map(|label| (label, &self.labels[label]));
        if let Some(label) = label {
            self.labels.rings(&self.anchors).push(label, (id, anchor));
        }
        if let Some(owner) = anchor.owner.get() {
            self.owners.join(owner, id, label.map_or(0, |(_, label)| label.tag_bits()), || {
                self.anchors.end()
            });
        }
    }

    /// Adds the arm of an `on` if `owner` is given, and otherwise a coroutine from `start_child`.
    pub fn add_below(&self, parent: AnchorId, owner: Option<OwnerId>) -> (AnchorId, &Anchor) {
        let (id, anchor) =
            self.anchors.add(if owner.is_some() { Marks::ARM } else { Marks::CHILD });
        anchor.label.set(None);
        anchor.owner.set(owner);
        self.kin.cover(self.anchors.end());
        let kin = &self.kin[id];
        kin.parent.set(Some(parent));
        kin.coroutine.set(Some(self.coroutine_of(parent)));
        kin.younger.set(None);
        match owner {
            Some(owner) => self.owners.join(owner, id, 0, || self.anchors.end()),
            None => {
                [&self.live, &self.children].into_iter().for_each(|count| count.update(|it| it + 1))
            }
        }
        (id, anchor)
    }

    /// Keeps targets from finding an anchor that has ended or been stopped. Its owner's next coroutine
    /// looks for its components at `place`. The anchor keeps its label, for reports of failures.
    #[inline(always)]
    pub fn hide(&self, id: AnchorId, anchor: &Anchor, place: u64) {
        debug_assert!(anchor.is(Marks::LIVE));
        anchor.set(Marks::LIVE, false);
        self.live.update(|live| live - usize::from(!anchor.is(Marks::ARM)));
        self.leave_groups(id, anchor, place);
    }

    #[inline(always)]
    fn leave_groups(&self, id: AnchorId, anchor: &Anchor, place: u64) {
        if let Some(owner) = anchor.owner.take() {
            self.owners.leave(owner, id).place.set(place);
        }
        if anchor.label.get().is_some() {
            self.labels.rings(&self.anchors).unlink(anchor);
        }
    }

    /// Frees an anchor that has been hidden.
    #[inline(always)]
    pub fn remove(&self, id: AnchorId, anchor: &Anchor) {
        if let Some(label) = anchor.label.get() {
            self.labels.release(label);
        }
        if anchor.is(Marks::TUNED | Marks::CHILD) {
            self.children.update(|children| children - usize::from(anchor.is(Marks::CHILD)));
            if anchor.is(Marks::TUNED) {
                self.tunings.set(Aim::Coroutine(self.anchors.key_of(id)), Tuning::NORMAL);
            }
        }
        self.anchors.remove(id, anchor);
    }

    /// Hides and frees a live anchor that does not need care, and is not `GROUPED`.
    #[inline(always)]
    pub fn end_root(&self, id: AnchorId, anchor: &Anchor) {
        self.live.update(|live| live - 1);
        self.anchors.remove(id, anchor);
    }

    /// The same for one that is.
    #[inline(always)]
    pub fn end_grouped_root(&self, id: AnchorId, anchor: &Anchor, place: u64) {
        self.leave_groups(id, anchor, place);
        self.end_root(id, anchor);
        anchor.label.get().into_iter().for_each(|label| self.labels.release(label));
    }

    /// Forgets an owner that has no anchors, and what was set on it.
    pub fn remove_owner(&self, id: OwnerId, key: OwnerKey) {
        self.forget_tunings_of(key);
        self.owners.remove(id);
    }

    #[inline]
    pub fn label_of(&self, anchor: &Anchor) -> Option<&Label> {
        anchor.label.get().map(|label| &self.labels[label])
    }

    pub fn tags_of(&self, id: AnchorId) -> impl Iterator<Item = Tag> {
        let ids = self.label_of(&self.anchors[id]).into_iter().flat_map(|label| label.tags());
        ids.map(|tag| self.labels.tag(tag))
    }

    /// The started coroutine that an anchor is, or is an arm of.
    #[inline]
    pub fn coroutine_of(&self, id: AnchorId) -> AnchorId {
        let above = self.anchors[id].is(Marks::ARM).then(|| self.kin[id].coroutine.get());
        above.flatten().unwrap_or(id)
    }

    #[inline]
    fn parent_of(&self, id: AnchorId) -> Option<AnchorId> {
        self.anchors[id].is(Marks::ARM | Marks::CHILD).then(|| self.kin[id].parent.get())?
    }

    /// An anchor, and then those above it.
    fn lineage(&self, id: AnchorId) -> impl Iterator<Item = AnchorId> {
        std::iter::successors(Some(id), |&id| self.parent_of(id))
    }

    /// For a coroutine from `start_child`, the one before it in its parent's list of children.
    pub fn younger_sibling(&self, child: AnchorId) -> &Cell<Option<AnchorId>> {
        &self.kin[child].younger
    }
}

impl Storage for Targets {
    fn fit(&mut self, coroutines: usize) {
        self.anchors.fit(coroutines);
        let rows = self.anchors.end();
        self.owners.fit(coroutines, rows);
        self.labels.fit(coroutines);
        self.watches.fit(coroutines);
        self.tunings.fit(coroutines);
        self.holds.fit(coroutines);
        self.kin.fit_beside(rows, coroutines > 0);
        self.speeds.fit_beside(rows, coroutines > 0);
    }

    fn bytes(&self) -> usize {
        let Self { anchors, labels, watches, tunings, holds, kin, speeds, .. } = self;
        let parts: [&dyn Storage; 7] = [anchors, labels, watches, tunings, holds, kin, speeds];
        self.owners.bytes() + parts.iter().map(|part| part.bytes()).sum::<usize>()
    }
}
