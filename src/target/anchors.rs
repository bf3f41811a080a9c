//! The table behind coroutines' ids.

use std::cell::Cell;
use std::ops::{BitOr, Deref};

use super::{LabelId, OwnerId};
use crate::behaviour::{AnchorId, AnchorKey};
use crate::collections::{Hook, Slab, Storage, Table, hooks};
use crate::raw::Weak;

/// Facts about an anchor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Marks(u32);

impl Marks {
    pub const NONE: Self = Self(0);
    /// The row is in use.
    pub(super) const CLAIMED: Self = Self(1);
    /// It has not returned or been stopped.
    pub const LIVE: Self = Self(1 << 1);
    /// `start_child` started it.
    pub const CHILD: Self = Self(1 << 2);
    /// It is the arm of an `on`, and so part of its parent's coroutine.
    pub const ARM: Self = Self(1 << 3);
    /// A speed or a pause has been set on its id.
    pub(super) const TUNED: Self = Self(1 << 4);
    /// A hold has been taken on its id.
    pub(super) const HELD: Self = Self(1 << 5);
    /// It is a coroutine that has taken a hold that exempts it.
    pub(super) const HOLDER: Self = Self(1 << 6);
    /// The speeds that cover it do not multiply to 1.
    pub(super) const SCALED: Self = Self(1 << 7);
    pub(super) const PAUSED: Self = Self(1 << 8);
    /// It is paused by `pause`, and not only by a hold.
    pub const SET_PAUSED: Self = Self(1 << 9);
    /// It has been stopped because it panicked, or waited for NaN seconds.
    pub const FAILED: Self = Self(1 << 10);
    /// A cleanup started it, and no pass has begun since.
    pub const FROM_CLEANUP: Self = Self(1 << 11);
    /// It may have a grace from `ask_to_stop`.
    pub const HAS_GRACE: Self = Self(1 << 12);
    /// Something may be waiting for its end.
    pub const WATCHED: Self = Self(1 << 13);
    /// It is a root that has an owner or a label.
    pub const GROUPED: Self = Self(1 << 15);
    /// It is a script. Without the `save` feature this has no bit.
    pub const SCRIPT: Self = Self((cfg!(feature = "save") as u32) << 14);

    /// It is a script, or the arm of an `on` in one.
    pub const NUMBERED: Self = Self((cfg!(feature = "save") as u32) << 16);

    /// A root with none of these is in no table but those of its owner and its label.
    pub const NEEDS_CARE: Self = Self(
        Self::ARM.0
            | Self::CHILD.0
            | Self::TUNED.0
            | Self::HAS_GRACE.0
            | Self::WATCHED.0
            | Self::SCRIPT.0,
    );
}

impl BitOr for Marks {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A node that a target can name: a started coroutine, or the arm of an `on`.
#[derive(Default)]
pub(crate) struct Anchor {
    /// Its place among the live anchors of its label.
    hook: Hook,
    pub node: Cell<Weak>,
    /// Counts the anchors that have had this row. It is 0 in a row that has never been used, or is spent.
    generation: Cell<u32>,
    pub(super) label: Cell<Option<LabelId>>,
    /// It is `None` once it has left its owner's list, and for a child, which has its parent's owner.
    pub(super) owner: Cell<Option<OwnerId>>,
    marks: Cell<Marks>,
}

hooks!(Anchor.hook);

impl Anchor {
    /// Whether any of `marks` is set.
    #[inline]
    pub fn is(&self, marks: Marks) -> bool {
        self.marks.get().0 & marks.0 != 0
    }

    #[inline]
    pub fn set(&self, marks: Marks, on: bool) {
        self.marks.update(|Marks(old)| Marks(if on { old | marks.0 } else { old & !marks.0 }));
    }

    #[inline]
    pub fn generation(&self) -> u32 {
        self.generation.get()
    }
}

#[derive(Default)]
pub(crate) struct Anchors {
    slab: Slab<AnchorId, Anchor>,
    /// The highest generation of the rows that `fit` has dropped.
    dropped_generation: u32,
}

impl Anchors {
    /// A live anchor with these marks. The caller must give it its node, label and owner.
    #[inline(always)]
    pub(super) fn add(&self, marks: Marks) -> (AnchorId, &Anchor) {
        let (id, anchor) = self
            .slab
            .claim_or_add(|new| new.generation.update(|old| old.max(self.dropped_generation + 1)));
        anchor.marks.set(marks | Marks::CLAIMED | Marks::LIVE);
        (id, anchor)
    }

    #[inline]
    pub(super) fn remove(&self, id: AnchorId, anchor: &Anchor) {
        anchor.marks.set(Marks::NONE);
        anchor.generation.update(|generation| generation.wrapping_add(1));
        // A row whose generations are spent is never used again, so no id can come round twice.
        if anchor.generation() != 0 {
            self.slab.release(id, anchor);
        }
    }

    #[inline]
    pub fn key_of(&self, id: AnchorId) -> AnchorKey {
        AnchorKey { id, generation: self.slab[id].generation() }
    }

    /// The anchor with this key, unless it has been freed.
    #[inline]
    pub fn find(&self, AnchorKey { id, generation }: AnchorKey) -> Option<&Anchor> {
        self.slab.get(id).filter(|it| it.generation() == generation && it.is(Marks::CLAIMED))
    }

    /// The anchor with this key, unless it has ended or been stopped.
    #[inline]
    pub fn find_live(&self, key: AnchorKey) -> Option<&Anchor> {
        self.find(key).filter(|anchor| anchor.is(Marks::LIVE))
    }

    /// Every anchor that has not been freed, in the order of their rows.
    pub fn iter(&self) -> impl Iterator<Item = (AnchorId, &Anchor)> {
        let rows = self.slab.ids().map(|id| (id, &self.slab[id]));
        rows.filter(|(_, anchor)| anchor.is(Marks::CLAIMED))
    }
}

impl Deref for Anchors {
    type Target = Table<AnchorId, Anchor>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.slab
    }
}

impl Storage for Anchors {
    fn fit(&mut self, anchors: usize) {
        let generations = self.slab.ids().map(|id| self.slab[id].generation());
        let highest = generations.filter(|generation| *generation > 0).max();
        // A free row's generation has not been given out, so a new row may begin with it.
        self.dropped_generation = self.dropped_generation.max(highest.map_or(0, |it| it - 1));
        self.slab.fit(anchors);
    }

    fn bytes(&self) -> usize {
        self.slab.bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::Id;

    fn add_and_remove(anchors: &Anchors) -> AnchorKey {
        let (id, anchor) = anchors.add(Marks::NONE);
        let key = anchors.key_of(id);
        assert!(anchors.find_live(key).is_some());
        anchors.remove(id, anchor);
        key
    }

    #[test]
    fn an_id_never_matches_again_after_its_row_was_given_back() {
        let mut anchors = Anchors::default();
        let old = [(); 3].map(|()| add_and_remove(&anchors));
        anchors.fit(0);
        assert_eq!(anchors.bytes(), 0);
        assert_eq!(anchors.add(Marks::NONE).0, old[0].id);
        assert!(old.iter().all(|&key| anchors.find(key).is_none()));
    }

    #[test]
    fn a_row_is_retired_before_its_generation_wraps() {
        let mut anchors = Anchors { dropped_generation: u32::MAX - 2, ..Anchors::default() };
        let first = add_and_remove(&anchors);
        anchors.dropped_generation = 0;
        let [second, third] = [(); 2].map(|()| add_and_remove(&anchors));
        anchors.fit(0);
        let keys = [first, second, third, add_and_remove(&anchors)];
        let keys = keys.map(|key| (key.id.index(), key.generation));
        assert_eq!(keys, [(1, u32::MAX - 1), (1, u32::MAX), (2, 1), (2, 2)]);
    }
}
