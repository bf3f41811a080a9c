//! The nodes that wait for a coroutine to end or for an entity to be removed.

use std::cell::Cell;

use crate::behaviour::{AnchorId, OwnerKey, WatchId};
use crate::collections::{Hook, Linked, Map, Rings, Slab, Storage, hooks, ids};
use crate::raw::Weak;

ids! {
    /// The ring of all that watch one thing.
    struct RingId;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Watched {
    Coroutine(AnchorId),
    Owner(OwnerKey),
}

#[derive(Default)]
struct Watch {
    hook: Hook,
    /// Who watches what. `None` in a vacant row.
    subject: Cell<Option<(Weak, Watched)>>,
    /// Orders this wait among all others by when it began.
    order: Cell<u64>,
}

hooks!(Watch.hook);

#[derive(Default)]
pub(crate) struct Watches {
    watches: Slab<WatchId, Watch>,
    heads: Slab<RingId, Hook>,
    /// It has no empty rings.
    by_watched: Map<Watched, RingId>,
}

impl Watches {
    fn rings(&self) -> Rings<'_, RingId, Hook, WatchId, Watch> {
        Rings { heads: &self.heads, members: &self.watches }
    }

    pub fn add(&self, watcher: Weak, watched: Watched, order: u64) -> WatchId {
        let ring = self.by_watched.get(watched).unwrap_or_else(|| {
            let (ring, head) = self.heads.claim();
            head.begin_ring(ring);
            self.by_watched.insert(watched, ring);
            ring
        });
        let (id, watch) = self.watches.claim();
        watch.subject.set(Some((watcher, watched)));
        watch.order.set(order);
        self.rings().push_back(ring, id, watch);
        id
    }

    pub fn remove(&self, id: WatchId) {
        let (watch, watched) = (&self.watches[id], self.watched(id));
        let links = watch.links();
        self.rings().unlink(links);
        self.watches.release(id, watch);
        watch.subject.set(None);
        // Both neighbours of the last member are the head.
        if links.prev == links.next
            && let Some(ring) = self.by_watched.remove(watched)
        {
            self.heads.release(ring, &self.heads[ring]);
        }
    }

    pub fn watched(&self, id: WatchId) -> Watched {
        self.watches[id].subject.get().expect("the watch was added").1
    }

    #[inline(always)]
    pub fn order(&self, id: WatchId) -> u64 {
        self.watches[id].order.get()
    }

    #[cfg(feature = "save")]
    pub fn watchers(&self) -> impl Iterator<Item = Weak> {
        self.watches.ids().filter_map(|id| Some(self.watches[id].subject.get()?.0))
    }

    /// The oldest watch on this.
    pub fn first(&self, watched: Watched) -> Option<WatchId> {
        self.rings().first(self.by_watched.get(watched)?)
    }

    pub fn watcher(&self, id: WatchId) -> Weak {
        self.watches[id].subject.get().expect("the watch was added").0
    }
}

impl Storage for Watches {
    fn fit(&mut self, watches: usize) {
        self.watches.fit(watches);
        self.heads.fit(watches);
        self.by_watched.fit(watches);
    }

    fn bytes(&self) -> usize {
        self.watches.bytes() + self.heads.bytes() + self.by_watched.bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::Id;

    #[test]
    fn watchers_come_in_order_and_the_last_takes_its_ring_along() {
        let watches = Watches::default();
        let watched = Watched::Coroutine(AnchorId::from_index(9).unwrap());
        let ids = [3, 1, 2].map(|order| watches.add(Weak::default(), watched, order));
        let firsts = [1, 0, 2].map(|at| {
            watches.remove(ids[at]);
            watches.first(watched).map(|id| watches.order(id))
        });
        assert_eq!(firsts, [Some(3), Some(2), None]);
        assert!(watches.by_watched.is_empty() && watches.heads.len() == 0);
    }
}
