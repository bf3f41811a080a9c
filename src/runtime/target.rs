//! Finds the fibers that a target covers, in time proportional to their number.

use super::Runtime;
use super::prefetch::GROUP;
use crate::behaviour::{CoroutineId, FiberId, OwnerKey, Tag};
use crate::fiber::{Fiber, Flags};
use crate::group::{TagId, Tuned};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    All,
    Id(CoroutineId),
    Tag(Tag),
    /// An owner's coroutines with this tag, or all of them.
    Owner(OwnerKey, Option<Tag>),
}

impl Target {
    pub(super) fn tag(self) -> Option<Tag> {
        match self {
            Self::Tag(tag) | Self::Owner(_, Some(tag)) => Some(tag),
            _ => None,
        }
    }
}

impl Runtime {
    /// `None` if the target is a stale id, or has a tag that nothing uses.
    #[inline]
    pub(super) fn resolve(&self, target: Target) -> Option<Tuned> {
        Some(match target {
            Target::All => Tuned::All,
            Target::Id(id) => Tuned::Fiber(self.find_live(id)?.key()),
            Target::Tag(tag) => Tuned::Tag(self.labels.find_tag(tag)?),
            Target::Owner(owner, None) => Tuned::Owner(owner, None),
            Target::Owner(owner, Some(tag)) => {
                Tuned::Owner(owner, Some(self.labels.find_tag(tag)?))
            }
        })
    }

    /// Like `resolve`, for a target that must cover later starts too. Its tag is kept until the
    /// result is given to `let_go`.
    pub(super) fn keep(&self, target: Target) -> Option<Tuned> {
        let _tag = target.tag().map(|tag| self.labels.intern_tag(tag));
        let target = self.resolve(target)?;
        target.tag().into_iter().for_each(|tag| self.labels.retain_tag(tag));
        Some(target)
    }

    pub(super) fn let_go(&self, target: Tuned) {
        target.tag().into_iter().for_each(|tag| self.labels.release_tag(tag));
    }

    /// Calls `visit` with each target that names a fiber, as opposed to covering it through its parent.
    /// Those with an owner are left out unless `is_wanted` accepts that owner.
    #[inline(always)]
    pub(super) fn for_each_naming(
        &self,
        fiber: &Fiber,
        is_wanted: impl Fn(OwnerKey) -> bool,
        mut visit: impl FnMut(Tuned),
    ) {
        if !fiber.is(Flags::ARM | Flags::CHILD) {
            visit(Tuned::All);
        }
        if fiber.is(Flags::TUNED | Flags::HELD) {
            visit(Tuned::Fiber(fiber.key()));
        }
        let owner = fiber.owner().filter(|&owner| fiber.is(Flags::OWNED) && is_wanted(owner));
        if fiber.is(Flags::LABELLED) {
            for tag in self.labels.of(fiber.id()).tags.into_iter().flatten() {
                visit(Tuned::Tag(tag));
                owner.into_iter().for_each(|owner| visit(Tuned::Owner(owner, Some(tag))));
            }
        }
        if let Some(owner) = owner.filter(|_| !self.inherits_owner(fiber)) {
            visit(Tuned::Owner(owner, None));
        }
    }

    /// Whether a fiber is the arm of an `on` inside something that runs on the same entity. That
    /// entity's speed then reaches it through its parent, and must not count twice.
    fn inherits_owner(&self, fiber: &Fiber) -> bool {
        let row = fiber.owner().and_then(|owner| self.owners.find(owner));
        let Some(row) = row.filter(|_| fiber.is(Flags::ARM)) else { return false };
        // An ancestor on the same entity would be in that entity's list of fibers. So both lists are
        // walked together, and the search ends early if the entity's has no possible ancestor.
        let coroutine = self.coroutine_of(fiber);
        let (mut ring, mut has_candidate) = (self.owners.fibers(row), false);
        for ancestor in self.ancestors(fiber) {
            if ancestor.owner() == fiber.owner() {
                return true;
            }
            if !has_candidate {
                let Some(other) = ring.next().map(|id| &self.fibers[id]) else { return false };
                let is_related =
                    coroutine.is(Flags::CHILD) || self.coroutine_of(other).id() == coroutine.id();
                has_candidate = other.id() != fiber.id() && is_related;
            }
        }
        false
    }

    /// Calls `visit` with each fiber that a target names, though not with their arms and children.
    /// The fibers are listed first, so `visit` may stop any of them.
    #[inline]
    pub(super) fn for_each_named(&self, target: Tuned, visit: impl Fn(&Fiber)) {
        self.visit_listed(visit, |list| match target {
            Tuned::All => list.extend(self.roots().map(Fiber::id)),
            Tuned::Fiber(key) => list.extend(self.fibers.find_live(key).map(Fiber::id)),
            Tuned::Tag(tag) => list.extend(self.labels.fibers(tag, |_| true)),
            Tuned::Owner(owner, Some(tag)) => self.list_tagged(Some(owner), tag, list),
            Tuned::Owner(owner, None) => {
                list.extend(
                    self.owners.find(owner).into_iter().flat_map(|id| self.owners.fibers(id)),
                );
            }
        });
    }

    /// The live coroutines that have no parent.
    pub(super) fn roots(&self) -> impl Iterator<Item = &Fiber> {
        self.fibers.iter().filter(|fiber| !fiber.is(Flags::ARM | Flags::CHILD | Flags::STOPPED))
    }

    #[inline]
    pub(super) fn visit_listed(
        &self,
        visit: impl Fn(&Fiber),
        list: impl FnOnce(&mut Vec<FiberId>),
    ) {
        let mut covered = self.scratch.covered.borrow_mut();
        list(&mut covered);
        self.sort_scripts(&mut covered);
        for group in covered.chunks(GROUP) {
            if group.len() > 1 {
                self.prefetch_group::<false>(group.iter().copied());
            }
            group.iter().for_each(|&id| visit(&self.fibers[id]));
        }
        covered.clear();
    }

    /// Lists the live coroutines with a tag that belong to an owner, or that are global.
    pub(super) fn list_tagged(&self, owner: Option<OwnerKey>, tag: TagId, list: &mut Vec<FiberId>) {
        let Some(owner) = owner else {
            return list.extend(self.labels.fibers(tag, |label| label.is_global));
        };
        let Some(row) = self.owners.find(owner) else { return };
        let owned = || self.owners.fibers(row);
        let tagged = || self.labels.fibers(tag, |label| !label.is_global);
        // Search whichever ring is shorter. Walking both in step finds out without counting either.
        let mut others = tagged();
        if owned().skip(1).all(|_| others.next().is_some()) {
            let has_tag = |id: &FiberId| {
                self.fibers[*id].is(Flags::LABELLED)
                    && self.labels.of(*id).tags.contains(&Some(tag))
            };
            list.extend(owned().filter(has_tag));
        } else {
            list.extend(tagged().filter(|&id| self.fibers[id].owner() == Some(owner)));
        }
    }
}
