//! Finds the anchors that a target names, in time proportional to their number, and the other way round.

use super::{Marks, OwnerId, TagId, Targets};
use crate::behaviour::{AnchorId, AnchorKey, CoroutineId, OwnerKey, Tag};

/// A target as a user names it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    All,
    Id(CoroutineId),
    Tag(Tag),
    /// An owner's coroutines with this tag, or all of them.
    Owner(OwnerKey, Option<Tag>),
}

/// A target whose id or tag has been looked up in one scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Aim {
    All,
    Coroutine(AnchorKey),
    Tag(TagId),
    Owner(OwnerKey, Option<TagId>),
}

impl Aim {
    pub(super) fn tag(self) -> Option<TagId> {
        match self {
            Self::Tag(tag) | Self::Owner(_, Some(tag)) => Some(tag),
            _ => None,
        }
    }
}

impl Targets {
    /// `None` if the target is a stale id, or has a tag that nothing uses. `find` looks up a live coroutine.
    #[inline]
    pub fn aim(
        &self,
        target: Target,
        find: impl FnOnce(CoroutineId) -> Option<AnchorKey>,
    ) -> Option<Aim> {
        Some(match target {
            Target::All => Aim::All,
            Target::Id(id) => Aim::Coroutine(find(id)?),
            Target::Tag(tag) => Aim::Tag(self.labels.find_tag(tag)?),
            Target::Owner(owner, None) => Aim::Owner(owner, None),
            Target::Owner(owner, Some(tag)) => Aim::Owner(owner, Some(self.labels.find_tag(tag)?)),
        })
    }

    /// Like `aim`, for a target that must cover later starts too. Its tag is kept until the result is given
    /// to `let_go`.
    pub fn keep(
        &self,
        target: Target,
        find: impl FnOnce(CoroutineId) -> Option<AnchorKey>,
    ) -> Option<Aim> {
        let _interned = match target {
            Target::Tag(tag) | Target::Owner(_, Some(tag)) => Some(self.labels.intern_tag(tag)),
            _ => None,
        };
        let aim = self.aim(target, find)?;
        if let Some(tag) = aim.tag() {
            self.labels.retain_tag(tag);
        }
        Some(aim)
    }

    pub fn let_go(&self, aim: Aim) {
        if let Some(tag) = aim.tag() {
            self.labels.release_tag(tag);
        }
    }

    /// The live coroutines that have no parent.
    pub fn roots(&self) -> impl Iterator<Item = AnchorId> {
        let anchors = self.anchors.iter().filter(|(_, anchor)| anchor.is(Marks::LIVE));
        anchors.filter(|(_, anchor)| !anchor.is(Marks::ARM | Marks::CHILD)).map(|(id, _)| id)
    }

    /// Lists the live anchors that a target names, though not the anchors below those.
    pub fn list(&self, aim: Aim, list: &mut Vec<AnchorId>) {
        match aim {
            Aim::All => list.extend(self.roots()),
            Aim::Coroutine(key) => list.extend(self.anchors.find_live(key).map(|_| key.id)),
            Aim::Tag(tag) => list.extend(self.labels.anchors((tag, None), &self.anchors)),
            Aim::Owner(owner, tag) => match (self.owners.find(owner), tag) {
                (None, _) => {}
                (Some(owner), None) => list.extend(self.owners.anchors(owner)),
                (Some(owner), Some(tag)) => self.list_tagged(Some(owner), tag, list),
            },
        }
    }

    /// Lists the live coroutines with a tag that belong to an owner, or else that are global.
    pub fn list_tagged(&self, owner: Option<OwnerId>, tag: TagId, list: &mut Vec<AnchorId>) {
        let tagged = || self.labels.anchors((tag, Some(owner.is_none())), &self.anchors);
        let Some(owner) = owner else { return list.extend(tagged()) };
        let has_tag = |id: &AnchorId| {
            self.label_of(&self.anchors[*id]).is_some_and(|label| label.tags().any(|it| it == tag))
        };
        if !self.owners[owner].is_crowded() {
            for id in self.owners[owner].first_with(tag.bit()) {
                list.extend(id.filter(has_tag));
            }
            return;
        }
        // Search whichever ring is shorter. Walking both in step finds out without counting either.
        let mut others = tagged();
        if self.owners.anchors(owner).skip(1).all(|_| others.next().is_some()) {
            list.extend(self.owners.anchors(owner).filter(has_tag));
        } else {
            list.extend(tagged().filter(|&id| self.anchors[id].owner.get() == Some(owner)));
        }
    }

    /// Calls `visit` with each target that names an anchor, as opposed to covering it through its parent.
    pub fn for_each_naming(&self, id: AnchorId, mut visit: impl FnMut(Aim)) {
        self.for_each_shared_naming(id, &mut visit);
        self.for_each_own_naming(id, |_| true, visit);
    }

    /// Those of its targets that also name every other root with the same label.
    pub(super) fn for_each_shared_naming(&self, id: AnchorId, mut visit: impl FnMut(Aim)) {
        let anchor = &self.anchors[id];
        if !anchor.is(Marks::ARM | Marks::CHILD) {
            visit(Aim::All);
        }
        for tag in self.label_of(anchor).into_iter().flat_map(|label| label.tags()) {
            visit(Aim::Tag(tag));
        }
    }

    /// Its other targets. Those with an owner are left out unless `is_wanted` accepts that owner.
    #[inline]
    pub(super) fn for_each_own_naming(
        &self,
        id: AnchorId,
        is_wanted: impl Fn(OwnerKey) -> bool,
        mut visit: impl FnMut(Aim),
    ) {
        let anchor = &self.anchors[id];
        if anchor.is(Marks::TUNED | Marks::HELD) {
            visit(Aim::Coroutine(self.anchors.key_of(id)));
        }
        let Some(owner) = anchor.owner.get() else { return };
        let key = self.owners.key(owner);
        if is_wanted(key) {
            for tag in self.label_of(anchor).into_iter().flat_map(|label| label.tags()) {
                visit(Aim::Owner(key, Some(tag)));
            }
            if !(anchor.is(Marks::ARM) && self.inherits_owner(id, owner)) {
                visit(Aim::Owner(key, None));
            }
        }
    }

    /// Whether the arm of an `on` is inside something that runs on the same entity. That entity's speed then
    /// reaches it through its parent, and must not count twice.
    fn inherits_owner(&self, arm: AnchorId, owner: OwnerId) -> bool {
        // An ancestor on the same entity would be in that entity's list. So both lists are walked together,
        // and the search ends early if the entity's has no possible ancestor.
        let coroutine = self.coroutine_of(arm);
        let is_child = self.anchors[coroutine].is(Marks::CHILD);
        let (mut others, mut has_candidate) = (self.owners.anchors(owner), false);
        for ancestor in self.lineage(arm).skip(1) {
            if self.anchors[ancestor].owner.get() == Some(owner) {
                return true;
            }
            if !has_candidate {
                let Some(other) = others.next() else { return false };
                has_candidate = other != arm && (is_child || self.coroutine_of(other) == coroutine);
            }
        }
        false
    }
}
