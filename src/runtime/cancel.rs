//! Stopping fibers. This only marks them, because systems call it from worker threads. Their frames
//! are dropped by `drop_frames`, inside a pass.

use super::{Runtime, Target};
use crate::behaviour::{OwnerKey, ScopeId};
use crate::fiber::{Fiber, Flags, Held, Queued, State};
use crate::group::{OwnerId, Watched};
use crate::queue::{Dropped, Queue};

impl Runtime {
    pub fn stop_target(&self, target: Target) {
        if let Some(target) = self.resolve(target) {
            self.for_each_named(target, |fiber| self.stop(fiber));
        }
    }

    pub fn stop_all(&self) {
        if self.has_scripts() {
            return self.stop_target(Target::All);
        }
        self.roots().for_each(|fiber| self.stop(fiber));
    }

    /// Stops an owner's fibers, and says whether it had any.
    pub fn stop_owner(&self, owner: OwnerId) -> bool {
        let first = || self.owners.fibers(owner).next();
        let had_any = first().is_some();
        if had_any && self.has_scripts() {
            let list = |list: &mut Vec<_>| list.extend(self.owners.fibers(owner));
            self.visit_listed(|fiber| self.stop(fiber), list);
        }
        // Stopping a fiber takes it out of the ring.
        while let Some(id) = first() {
            self.stop(&self.fibers[id]);
        }
        had_any
    }

    /// If an owner has scripts that have not begun, stops its other fibers and returns `true`.
    ///
    /// Such a script must fare the same whether or not its entity had been seen before it went, since a
    /// snapshot does not record that.
    pub fn stop_all_but_new_scripts(&self, owner: OwnerId) -> bool {
        let is_new = |fiber: &Fiber| {
            fiber.is(Flags::SAVED)
                && matches!(
                    fiber.state(),
                    State::Queued(Queued::Start, _) | State::Paused(Held::Start)
                )
        };
        let fibers = || self.owners.fibers(owner);
        let has_any = self.has_scripts() && fibers().any(|id| is_new(&self.fibers[id]));
        if has_any {
            let others = fibers().filter(|&id| !is_new(&self.fibers[id]));
            self.visit_listed(|fiber| self.stop(fiber), |list| list.extend(others));
        }
        has_any
    }

    /// Stops the fibers of an owner whose entity is gone, wakes those that watch it, and forgets
    /// what was set on it. Says whether it had any fibers.
    pub fn remove_owner(&self, owner: OwnerId, key: OwnerKey) -> bool {
        let had_any = self.stop_owner(owner);
        self.wake_watchers(Watched::Owner(key));
        self.tunings.forget_owner(key, |tag| self.labels.release_tag(tag));
        self.owners.remove(owner);
        had_any
    }

    /// Acts on the guards and holds that have been dropped.
    #[inline(always)]
    pub fn take_drops(&self) {
        if self.inbox().drops.has_items() {
            self.take_sent_drops();
        }
    }

    #[inline(never)]
    fn take_sent_drops(&self) {
        // Unpausing a fiber may drop a message, and a guard with it. So the inbox is not kept locked.
        let mut dropped = self.scratch.dropped.borrow_mut();
        while self.inbox().drops.has_items() {
            self.inbox().drops.swap(&mut dropped);
            for guard in dropped.drain(..) {
                match guard {
                    Dropped::StopGuard(id) => {
                        self.find(id).into_iter().for_each(|fiber| self.stop(fiber))
                    }
                    Dropped::Hold(id) => self.end_hold(id),
                }
            }
        }
    }

    /// Stops a fiber and its descendants, and has them cleaned up as soon as nothing is running.
    #[inline]
    pub(super) fn stop(&self, fiber: &Fiber) {
        self.stop_into(fiber, Queue::CLEANUPS);
    }

    pub(super) fn stop_into(&self, fiber: &Fiber, queue: Queue) {
        if !fiber.is(Flags::STOPPED) {
            self.cancel(fiber);
            self.enqueue(fiber, Queued::Cleanup, queue);
        }
    }

    /// Marks a fiber and its descendants as stopped, and takes them out of every wait and group.
    /// The caller must see to it that the fiber is unwound.
    #[inline(always)]
    pub(super) fn cancel(&self, root: &Fiber) {
        self.walk_tree(
            root,
            #[inline(always)]
            |fiber| {
                // The descendants of a stopped fiber are all stopped.
                if fiber.is(Flags::STOPPED) {
                    return false;
                }
                self.unpark(fiber);
                fiber.set_state(State::Stopped);
                fiber.set(Flags::STOPPED, true);
                self.counts.live.update(|live| live - usize::from(!fiber.is(Flags::ARM)));
                self.disown(fiber);
                if fiber.is(Flags::LABELLED) {
                    self.labels.hide(fiber.id());
                }
                true
            },
        );
    }

    #[inline(never)]
    pub(super) fn cancel_members(&self, scope: ScopeId) {
        self.scopes.members(scope).for_each(|member| self.cancel(&self.fibers[member]));
    }

    /// Takes a fiber out of its owner's ring, if it is in it.
    #[inline(always)]
    pub(super) fn disown(&self, fiber: &Fiber) {
        if fiber.is(Flags::OWNED) {
            fiber.set(Flags::OWNED, false);
            self.owners.leave(fiber.id());
        }
    }
}
