//! The fibers that wait for a coroutine to end or for an entity to be removed.

use std::cell::Cell;

use crate::behaviour::{FiberId, OwnerKey, WatchId};
use crate::collections::{Hook, Linked, Map, Rings, Slab, Storage, hooks, ids};

ids! {
    /// The ring of all that watch one thing.
    struct RingId;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Watched {
    Fiber(FiberId),
    Owner(OwnerKey),
}

#[derive(Default)]
struct Watch {
    hook: Hook,
    /// Who watches what. `None` until the row is first claimed.
    subject: Cell<Option<(FiberId, Watched)>>,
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

    pub fn add(&self, watcher: FiberId, watched: Watched) -> WatchId {
        let ring = self.by_watched.get(watched).unwrap_or_else(|| {
            let (ring, head) = self.heads.claim();
            head.begin_ring(ring);
            self.by_watched.insert(watched, ring);
            ring
        });
        let (id, watch) = self.watches.claim();
        watch.subject.set(Some((watcher, watched)));
        self.rings().push_back(ring, id, watch);
        id
    }

    pub fn remove(&self, id: WatchId) {
        let (watch, watched) = (&self.watches[id], self.watched(id));
        let links = watch.links();
        self.rings().unlink(links);
        self.watches.release(id, watch);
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
    pub fn is_empty(&self) -> bool {
        self.watches.len() == 0
    }

    /// The fiber that has watched this for the longest.
    pub fn first_watcher(&self, watched: Watched) -> Option<FiberId> {
        let ring = self.by_watched.get(watched)?;
        Some(self.watches[self.rings().first(ring)?].subject.get()?.0)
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
        let fiber = |index| FiberId::from_index(index).unwrap();
        let watched = Watched::Fiber(fiber(9));
        let ids = [3, 1, 2].map(|index| watches.add(fiber(index), watched));
        let firsts = [1, 0, 2].map(|at| {
            watches.remove(ids[at]);
            watches.first_watcher(watched)
        });
        assert_eq!(firsts, [Some(fiber(3)), Some(fiber(2)), None]);
        assert!(watches.by_watched.is_empty() && watches.heads.len() == 0);
    }
}
