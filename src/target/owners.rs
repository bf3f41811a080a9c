//! The entities that own coroutines, and each one's list of anchors.

use std::cell::Cell;

use crate::behaviour::{AnchorId, OwnerKey};
use crate::collections::{Hooked, Key, Keyed, Rings, Row, Storage, Table, hash_of, ids};

/// An owner's first anchors are listed in its own row, so that a start reads only that.
pub(super) const IN_ROW: usize = 3;

ids! {
    /// An owner's row. It is valid until the owner is removed.
    pub(crate) struct OwnerId;
}

/// What is known of an owner's entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Presence {
    /// Nobody has looked for it yet.
    #[default]
    Unseen,
    /// It was not in the world when it was looked for. Its starts stay queued.
    Absent,
    Inactive,
    Active,
}

/// A row lasts as long as its entity, so that later starts find their owner ready. Its ring has the anchors that
/// are not among its `first`.
pub(crate) type Owner = Row<OwnerId, OwnerKey, OwnerData>;

/// A `u64` that, like an `OwnerKey`, does not make a row need padding.
#[derive(Default)]
pub(crate) struct Place(Cell<Packed>);

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct Packed(u64);

impl Place {
    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.get().0
    }

    #[inline(always)]
    pub fn set(&self, place: u64) {
        self.0.set(Packed(place));
    }
}

#[derive(Default)]
pub(crate) struct OwnerData {
    /// Where the ECS layer last found its components.
    pub place: Place,
    /// Its oldest anchors, in order and with no gaps.
    first: [Cell<Option<AnchorId>>; IN_ROW],
    /// For each of those, the bits of its tags. Several tags share each bit.
    tag_bits: [Cell<u8>; IN_ROW],
    presence: Cell<Presence>,
}

impl Owner {
    #[inline]
    pub fn presence(&self) -> Presence {
        self.presence.get()
    }

    /// It is `false` only if none of its anchors has a tag with one of these bits.
    #[inline]
    pub fn may_have(&self, tag_bits: u8) -> bool {
        self.tag_bits.iter().any(|bits| bits.get() & tag_bits != 0) || self.is_crowded()
    }

    /// Whether it has more anchors than its row lists.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        !self.ring.is_empty_ring()
    }

    /// The anchors in its row that may have a tag with one of these bits.
    #[inline]
    pub fn first_with(&self, tag_bits: u8) -> [Option<AnchorId>; IN_ROW] {
        std::array::from_fn(|at| {
            self.first[at].get().filter(|_| self.tag_bits[at].get() & tag_bits != 0)
        })
    }
}

impl Key for OwnerKey {
    #[inline]
    fn buckets_for(rows: usize) -> usize {
        2 * rows
    }

    /// Entities that were spawned together have consecutive keys. Giving those consecutive buckets
    /// saves a cache miss for each.
    #[inline]
    fn bucket_hash(self) -> usize {
        hash_of(self.0.get() / 16).wrapping_add(self.0.get() % 16) as usize
    }
}

/// An anchor's place in its owner's ring, with the bits of its tags.
type Member = Hooked<Cell<u8>>;

/// An owner is `Unseen` when it is added.
#[derive(Default)]
pub(crate) struct Owners {
    rows: Keyed<OwnerId, OwnerKey, OwnerData>,
    members: Table<AnchorId, Member>,
    /// The number of owners that are `Absent`.
    absent: Cell<usize>,
}

impl std::ops::Deref for Owners {
    type Target = Keyed<OwnerId, OwnerKey, OwnerData>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl Owners {
    fn rings(&self) -> Rings<'_, OwnerId, Owner, AnchorId, Member> {
        Rings { heads: &self.rows, members: &self.members }
    }

    /// Forgets an owner that has no anchors.
    pub(super) fn remove(&self, id: OwnerId) {
        debug_assert!(self.anchors(id).next().is_none());
        self.set_presence(id, Presence::Unseen);
        self.rows.remove(id);
    }

    #[inline]
    pub fn set_presence(&self, id: OwnerId, presence: Presence) {
        let count = |presence| usize::from(presence == Presence::Absent);
        let before = self.rows[id].presence.replace(presence);
        self.absent.update(|absent| absent + count(presence) - count(before));
    }

    #[inline]
    pub fn any_absent(&self) -> bool {
        self.absent.get() > 0
    }

    pub fn is_absent(&self, key: OwnerKey) -> bool {
        self.rows.value(key).is_some_and(|owner| owner.presence.get() == Presence::Absent)
    }

    /// `anchor_rows` gives the end of the table of anchors. The table here grows with it, and so never
    /// allocates in a game whose number of coroutines has stopped growing.
    #[inline(always)]
    pub(super) fn join(
        &self,
        id: OwnerId,
        anchor: AnchorId,
        tag_bits: u8,
        anchor_rows: impl FnOnce() -> usize,
    ) {
        let row = &self.rows[id];
        let at = row.first.iter().filter(|first| first.get().is_some()).count();
        if at == IN_ROW {
            return self.join_ring(id, anchor, tag_bits, anchor_rows());
        }
        row.first[at].set(Some(anchor));
        row.tag_bits[at].set(tag_bits);
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn join_ring(&self, id: OwnerId, anchor: AnchorId, bits: u8, rows: usize) {
        self.members.cover(rows);
        self.members[anchor].value.set(bits);
        self.rings().push((id, &self.rows[id]), (anchor, &self.members[anchor]));
    }

    /// Takes an anchor out of its owner's list, and gives the owner's row.
    #[inline]
    pub(super) fn leave(&self, id: OwnerId, anchor: AnchorId) -> &Owner {
        let row = &self.rows[id];
        // The row is often not in the cache. No branch depends on the anchor's position, so the processor can go on meanwhile.
        let mut is_found = false;
        for at in 0..IN_ROW - 1 {
            is_found |= row.first[at].get() == Some(anchor);
            let from = at + usize::from(is_found);
            row.first[at].set(row.first[from].get());
            row.tag_bits[at].set(row.tag_bits[from].get());
        }
        if row.is_crowded() && !is_found && row.first[IN_ROW - 1].get() != Some(anchor) {
            self.leave_ring(anchor);
            return row;
        }
        let next = row.ring.next::<AnchorId>();
        row.first[IN_ROW - 1].set(next);
        row.tag_bits[IN_ROW - 1].set(next.map_or(0, |next| self.leave_ring(next)));
        row
    }

    /// Takes an anchor out of its ring, and gives the bits of its tags.
    #[cold]
    #[inline(never)]
    #[cold_call]
    fn leave_ring(&self, anchor: AnchorId) -> u8 {
        self.rings().unlink(&self.members[anchor]);
        self.members[anchor].value.get()
    }

    /// An owner's anchors, oldest first.
    #[inline]
    pub fn anchors(&self, id: OwnerId) -> impl Iterator<Item = AnchorId> {
        self.rows[id].first.iter().map_while(Cell::get).chain(self.rings().iter(id))
    }

    pub fn fit(&mut self, owners: usize, anchor_rows: usize) {
        self.rows.fit(owners);
        self.members.fit_beside(anchor_rows, owners > 0);
    }

    pub fn bytes(&self) -> usize {
        self.rows.bytes() + self.members.bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::Id;

    #[test]
    fn keeps_an_owners_anchors_in_order_with_their_tags_as_they_come_and_go() {
        let (owners, mut rng, mut model) =
            (Owners::default(), fastrand::Rng::with_seed(1), Vec::new());
        let (id, row) = owners.intern(OwnerKey(16.try_into().unwrap()));
        for _ in 0..500 {
            let anchor = AnchorId::from_index(rng.u32(1..8)).unwrap();
            let bit = |anchor: AnchorId| 1 << anchor.index();
            if model.contains(&anchor) {
                owners.leave(id, anchor);
                model.retain(|other| *other != anchor);
            } else {
                owners.join(id, anchor, bit(anchor), || 8);
                model.push(anchor);
            }
            assert!(owners.anchors(id).eq(model.iter().copied()));
            assert_eq!(row.may_have(bit(anchor)), model.contains(&anchor) || model.len() > IN_ROW);
            for &first in model.iter().take(IN_ROW) {
                assert!(row.first_with(bit(first)).into_iter().flatten().eq([first]));
            }
        }
    }

    #[test]
    fn counts_the_absent() {
        let (owners, key) = (Owners::default(), OwnerKey(17.try_into().unwrap()));
        let (id, _) = owners.intern(key);
        owners.set_presence(id, Presence::Absent);
        assert!(owners.any_absent() && owners.is_absent(key));
        owners.remove(id);
        assert_eq!((owners.find(key), owners.any_absent(), owners.len()), (None, false, 0));
    }
}
