//! The entities that own coroutines, and each one's ring of fibers.

use std::cell::Cell;

use crate::behaviour::{FiberId, OwnerKey};
use crate::collections::{
    Buckets, Chained, Hook, Linked, Rings, Slab, Storage, Table, hash_of, hooks, ids,
};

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
struct Owner {
    fibers: Hook,
    /// `None` in a vacant row.
    key: Cell<Option<OwnerKey>>,
    chain: Cell<Option<OwnerId>>,
    presence: Cell<Presence>,
}

hooks!(Owner.fibers);

/// Entities that were spawned together have consecutive keys. Giving those consecutive buckets
/// saves a cache miss for each.
#[inline(always)]
fn hash(OwnerKey(key): OwnerKey) -> usize {
    hash_of(key.get() / 16).wrapping_add(key.get() % 16) as usize
}

impl Chained<OwnerId> for Owner {
    #[inline(always)]
    fn hash(&self) -> usize {
        self.key.get().map_or(0, hash)
    }

    #[inline(always)]
    fn chain(&self) -> &Cell<Option<OwnerId>> {
        &self.chain
    }
}

#[derive(Default)]
pub(crate) struct Owners {
    rows: Slab<OwnerId, Owner>,
    by_key: Buckets<OwnerId>,
    members: Table<FiberId, Hook>,
    /// The number of owners that are `Absent`.
    absent: Cell<usize>,
}

impl Owners {
    #[inline(always)]
    fn rings(&self) -> Rings<'_, OwnerId, Owner, FiberId, Hook> {
        Rings { heads: &self.rows, members: &self.members }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub fn find(&self, key: OwnerKey) -> Option<OwnerId> {
        Some(self.by_key.find(&self.rows, hash(key), |row| row.key.get() == Some(key))?.0)
    }

    /// Starts loading an owner that is about to be looked for.
    #[inline(always)]
    pub fn prefetch(&self, key: OwnerKey) {
        self.by_key.prefetch(&self.rows, hash(key));
    }

    /// Finds an owner, or adds it as `Unseen`.
    #[inline]
    pub fn intern(&self, key: OwnerKey) -> OwnerId {
        self.find(key).unwrap_or_else(|| {
            let (id, row) = self.rows.claim();
            row.fibers.begin_ring(id);
            row.key.set(Some(key));
            self.by_key.insert(&self.rows, id);
            id
        })
    }

    /// Forgets an owner that has no fibers.
    pub fn remove(&self, id: OwnerId) {
        debug_assert!(self.rings().first(id).is_none());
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
    pub fn presence(&self, id: OwnerId) -> Presence {
        self.rows[id].presence.get()
    }

    #[inline]
    pub fn set_presence(&self, id: OwnerId, presence: Presence) {
        let count = |presence| usize::from(presence == Presence::Absent);
        let before = self.rows[id].presence.replace(presence);
        self.absent.update(|absent| absent + count(presence) - count(before));
    }

    #[inline]
    pub fn is_absent(&self, key: OwnerKey) -> bool {
        self.absent.get() > 0
            && self.find(key).is_some_and(|id| self.presence(id) == Presence::Absent)
    }

    /// `fiber_rows` is the end of the table of fibers. This one grows with it, and so never allocates
    /// in a game whose number of fibers has stopped growing.
    #[inline(always)]
    pub fn join(&self, id: OwnerId, fiber: FiberId, fiber_rows: usize) {
        self.members.cover(fiber_rows);
        self.rings().push_back(id, fiber, &self.members[fiber]);
    }

    #[inline(always)]
    pub fn leave(&self, fiber: FiberId) {
        self.rings().unlink(self.members[fiber].links());
    }

    /// An owner's fibers, oldest first.
    #[inline]
    pub fn fibers(&self, id: OwnerId) -> impl Iterator<Item = FiberId> {
        self.rings().iter(id)
    }

    pub fn fit(&mut self, owners: usize, fiber_rows: usize) {
        let is_needed = owners > 0 || self.len() > 0;
        self.rows.fit(owners);
        self.by_key.fit(&self.rows, owners);
        self.members.fit(if is_needed { fiber_rows } else { 0 });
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
    fn keeps_each_owners_fibers_in_order_and_counts_the_absent() {
        let owners = Owners::default();
        let [a, b] = [16, 17].map(|key: u64| OwnerKey(key.try_into().unwrap()));
        let fiber = |index| FiberId::from_index(index).unwrap();
        for (index, key) in [(3, a), (1, b), (2, a), (4, a)] {
            owners.join(owners.intern(key), fiber(index), 5);
        }
        owners.leave(fiber(2));
        assert!(owners.fibers(owners.intern(a)).eq([fiber(3), fiber(4)]));

        owners.set_presence(owners.intern(b), Presence::Absent);
        assert!(owners.is_absent(b) && !owners.is_absent(a));
        owners.leave(fiber(1));
        owners.remove(owners.intern(b));
        assert_eq!((owners.find(b), owners.absent.get(), owners.len()), (None, 0, 1));
    }
}
