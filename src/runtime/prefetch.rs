//! Loads fibers into the cache shortly before they are resumed, stopped or slowed.
//!
//! A fiber that has slept is no longer in the cache, and waking it follows a chain of pointers: its
//! record, its frames, its scope, and the scope's other arms. Loading one link of the chain for many
//! fibers at a time lets those waits for memory overlap. Nothing here changes what a pass does.

use super::Runtime;
use crate::behaviour::FiberId;
use crate::collections::prefetch;
use crate::fiber::{Fiber, State};
use crate::queue::Queue;

/// The most fibers that `prefetch_group` takes.
pub(super) const GROUP: usize = 32;

impl Runtime {
    /// Loads what will be needed for the first `GROUP` of these fibers. Their frames are needed only
    /// if they `WILL_RUN`.
    #[inline(always)]
    pub(super) fn prefetch_group<const WILL_RUN: bool>(&self, ids: impl Iterator<Item = FiberId>) {
        let (mut group, mut count) = ([None; GROUP], 0);
        ids.take(GROUP).for_each(|id| {
            group[count % GROUP] = self.prefetch_record(id);
            count += 1;
        });
        self.prefetch_from_records::<WILL_RUN>(&group[..count]);
        if WILL_RUN && self.has_scripts() {
            self.prefetch_saved(&group[..count]);
        }
    }

    /// Starts loading a fiber's record and its row in the table of scopes, and gives the record.
    #[inline(always)]
    fn prefetch_record(&self, id: FiberId) -> Option<&Fiber> {
        self.scopes.prefetch_relations(id);
        self.fibers.get(id).inspect(|fiber| prefetch(*fiber))
    }

    fn prefetch_from_records<const WILL_RUN: bool>(&self, group: &[Option<&Fiber>]) {
        let mut scopes = [None; GROUP];
        let mut found = 0;
        for fiber in group.iter().flatten() {
            if WILL_RUN {
                fiber.stack.prefetch(0);
            }
            if let Some((scope, _)) = self.scope_around(fiber) {
                scopes[found % GROUP] = Some(&self.scopes[scope]).inspect(|scope| scope.prefetch());
                found += 1;
            }
        }
        if found == 0 {
            return;
        }

        // Ending a race touches every arm, and so does stopping or slowing the fiber that runs it.
        let load = |id| self.prefetch_record(id);
        let mut races = [(None, None); GROUP];
        for (race, scope) in races.iter_mut().zip(scopes[..found].iter().flatten()) {
            *race = (load(scope.origin().fiber), scope.first_member().and_then(load));
        }
        let races = &races[..found];
        for arm in races.iter().filter_map(|(_, arm)| *arm) {
            match arm.state() {
                State::Timer { timer: Some(timer), .. } => {
                    self.timeline_of(arm).timers.borrow().prefetch(timer)
                }
                _ if WILL_RUN => arm.stack.prefetch(0),
                _ => {}
            }
        }
        for depth in (0..3).filter(|_| WILL_RUN) {
            let parents = races.iter().filter_map(|(parent, _)| *parent);
            parents.for_each(|parent| parent.stack.prefetch(depth));
        }
    }

    /// Call this before each turn of a fiber from a queue. Only a record says which fiber follows it,
    /// so this cannot look far ahead.
    #[inline(always)]
    pub(super) fn prefetch_queue(&self, queue: Queue) {
        if let Some(next) = self.queues.first(queue) {
            self.fibers[next].stack.prefetch(0);
            let after = self.queues.through(&self.fibers).after(next);
            after.into_iter().for_each(|id| prefetch(&self.fibers[id]));
        }
    }
}
