//! The nodes that wait for a coroutine to end or for an entity to be removed.

use crate::behaviour::{AnchorId, OwnerKey, WatchId};
use crate::collections::Groups;
use crate::raw::Weak;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Watched {
    Coroutine(AnchorId),
    Owner(OwnerKey),
}

#[derive(Clone, Copy)]
pub(crate) struct Watch {
    pub watcher: Weak,
    /// Orders this wait among all others by when it began.
    pub order: u64,
}

pub(crate) type Watches = Groups<Watched, WatchId, Watch>;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::Id;

    #[test]
    fn watchers_come_in_order_and_the_last_takes_its_ring_along() {
        let watches = Watches::default();
        let watched = Watched::Coroutine(AnchorId::from_index(9).unwrap());
        let ids = [3, 1, 2]
            .map(|order| watches.insert(watched, Watch { watcher: Weak::default(), order }).0);
        let firsts = [1, 0, 2].map(|at| {
            watches.remove(ids[at]);
            watches.of(watched).next().map(|id| watches.get(id).order)
        });
        assert_eq!(firsts, [Some(3), Some(2), None]);
        assert!(watches.is_empty());
    }
}
