//! The entities that own coroutines, and each one's list of anchors.

use std::cell::Cell;

use crate::behaviour::{AnchorId, OwnerKey};
use crate::collections::{
    Buckets, Chained, Hook, Linked, Rings, Slab, Storage, Table, hash_of, hooks, ids,
};

/// An owner's first anchors are listed in its own row, so that a start reads only that.
const IN_ROW: usize = 3;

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

/// A row lasts as long as its entity, so that later starts find their owner ready.
#[derive(Default)]
pub(crate) struct Owner {
    /// `None` in a vacant row.
    key: Cell<Option<OwnerKey>>,
    /// Where the ECS layer last found its components.
    pub place: Cell<u64>,
    /// Its oldest anchors, in order and with no gaps.
    first: [Cell<Option<AnchorId>>; IN_ROW],
    /// For each of those, the bits of its tags. Several tags share each bit.
    tag_bits: [Cell<u8>; IN_ROW],
    presence: Cell<Presence>,
    /// The ring of its other anchors.
    rest: Hook,
    chain: Cell<Option<OwnerId>>,
}

/// An anchor's place in the ring of its owner's other anchors.
#[derive(Default)]
struct Member {
    hook: Hook,
    tag_bits: Cell<u8>,
}

hooks!(Owner.rest, Member.hook);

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
        !self.rest.is_empty_ring()
    }

    /// The anchors in its row that may have a tag with one of these bits.
    #[inline]
    pub fn first_with(&self, tag_bits: u8) -> [Option<AnchorId>; IN_ROW] {
        std::array::from_fn(|at| {
            self.first[at].get().filter(|_| self.tag_bits[at].get() & tag_bits != 0)
        })
    }
}

/// Entities that were spawned together have consecutive keys. Giving those consecutive buckets
/// saves a cache miss for each.
#[inline]
fn hash(OwnerKey(key): OwnerKey) -> usize {
    hash_of(key.get() / 16).wrapping_add(key.get() % 16) as usize
}

impl Chained<OwnerId> for Owner {
    #[inline]
    fn hash(&self) -> usize {
        self.key.get().map_or(0, hash)
    }

    #[inline]
    fn chain(&self) -> &Cell<Option<OwnerId>> {
        &self.chain
    }
}

#[derive(Default)]
pub(crate) struct Owners {
    rows: Slab<OwnerId, Owner>,
    by_key: Buckets<OwnerId>,
    members: Table<AnchorId, Member>,
    /// The number of owners that are `Absent`.
    absent: Cell<usize>,
}

impl std::ops::Index<OwnerId> for Owners {
    type Output = Owner;

    #[inline]
    fn index(&self, id: OwnerId) -> &Owner {
        &self.rows[id]
    }
}

impl Owners {
    fn rings(&self) -> Rings<'_, OwnerId, Owner, AnchorId, Member> {
        Rings { heads: &self.rows, members: &self.members }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    fn find_row(&self, key: OwnerKey) -> Option<(OwnerId, &Owner)> {
        self.by_key.find(&self.rows, hash(key), |row| row.key.get() == Some(key))
    }

    #[inline]
    pub fn find(&self, key: OwnerKey) -> Option<OwnerId> {
        Some(self.find_row(key)?.0)
    }

    pub fn key(&self, id: OwnerId) -> OwnerKey {
        self.rows[id].key.get().expect("segue bug: an owner was used after it was removed")
    }

    /// Starts loading an owner that is about to be looked for.
    #[inline]
    pub fn prefetch(&self, key: OwnerKey) {
        self.by_key.prefetch(&self.rows, hash(key));
    }

    /// Finds an owner, or adds it as `Unseen`.
    #[inline(always)]
    pub fn intern(&self, key: OwnerKey) -> (OwnerId, &Owner) {
        self.find_row(key).unwrap_or_else(|| self.add(key))
    }

    #[inline(never)]
    extern "rust-cold" fn add(&self, key: OwnerKey) -> (OwnerId, &Owner) {
        let (id, row) = self.rows.claim();
        row.rest.begin_ring(id);
        row.key.set(Some(key));
        self.by_key.insert(&self.rows, id);
        (id, row)
    }

    /// Forgets an owner that has no anchors.
    pub(super) fn remove(&self, id: OwnerId) {
        debug_assert!(self.anchors(id).next().is_none());
        self.set_presence(id, Presence::Unseen);
        self.by_key.remove(&self.rows, id);
        self.rows[id].key.set(None);
        self.rows.release(id, &self.rows[id]);
    }

    /// Every owner. The one that was just given may be removed without ending the walk.
    pub fn iter(&self) -> impl Iterator<Item = (OwnerId, OwnerKey)> {
        self.rows.ids().filter_map(|id| Some((id, self.rows[id].key.get()?)))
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
        self.find_row(key).is_some_and(|(_, row)| row.presence() == Presence::Absent)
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
        if let Some(at) = row.first.iter().position(|first| first.get().is_none()) {
            row.first[at].set(Some(anchor));
            return row.tag_bits[at].set(tag_bits);
        }
        self.join_ring(id, anchor, tag_bits, anchor_rows());
    }

    #[cold]
    #[inline(never)]
    extern "rust-cold" fn join_ring(
        &self,
        id: OwnerId,
        anchor: AnchorId,
        tag_bits: u8,
        anchor_rows: usize,
    ) {
        self.members.cover(anchor_rows);
        self.members[anchor].tag_bits.set(tag_bits);
        self.rings().push_back(id, anchor, &self.members[anchor]);
    }

    /// Takes an anchor out of its owner's list, and gives the owner's row.
    #[inline]
    pub(super) fn leave(&self, id: OwnerId, anchor: AnchorId) -> &Owner {
        let row = &self.rows[id];
        let Some(at) = row.first.iter().position(|first| first.get() == Some(anchor)) else {
            self.leave_ring(anchor);
            return row;
        };
        for at in at + 1..IN_ROW {
            row.first[at - 1].set(row.first[at].get());
            row.tag_bits[at - 1].set(row.tag_bits[at].get());
        }
        let next = row.rest.next::<AnchorId>();
        row.first[IN_ROW - 1].set(next);
        row.tag_bits[IN_ROW - 1].set(next.map_or(0, |next| self.leave_ring(next)));
        row
    }

    /// Takes an anchor out of its ring, and gives the bits of its tags.
    #[cold]
    #[inline(never)]
    extern "rust-cold" fn leave_ring(&self, anchor: AnchorId) -> u8 {
        self.rings().unlink(self.members[anchor].links());
        self.members[anchor].tag_bits.get()
    }

    /// An owner's anchors, oldest first.
    #[inline]
    pub fn anchors(&self, id: OwnerId) -> impl Iterator<Item = AnchorId> {
        self.rows[id].first.iter().map_while(Cell::get).chain(self.rings().iter(id))
    }

    pub fn fit(&mut self, owners: usize, anchor_rows: usize) {
        self.rows.fit(owners);
        self.by_key.fit(&self.rows, owners);
        self.members.fit_beside(anchor_rows, owners > 0);
    }

    pub fn bytes(&self) -> usize {
        self.rows.bytes() + self.by_key.bytes() + self.members.bytes()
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
