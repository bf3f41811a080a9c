//! Loads what the coming turns will read, in a game that is too large for the processor's caches.
//!
//! The nodes that are about to run are taken in batches, and each batch passes through three steps before it runs.
//! The first loads the nodes themselves, and each later one follows the pointers that the step before has loaded.
//! A prefetch holds up the processor until its page has been looked up. A tight loop over a batch lets it look up many at once.

use super::Scheduler;
use crate::clock::Due;
use crate::raw::{Cursor, PIECE};
use crate::tree::{Flags, Node, Place, Record};

/// With fewer coroutines than this, most nodes are in the processor's nearer caches.
const MANY: usize = 12_000;
/// With fewer coroutines than this, prefetching in batches costs more than it saves.
const CROWD: usize = 50_000;

/// What the coming turns will probably do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outlook {
    /// Wait for one more frame.
    Stay,
    /// Leave their wait, and return to their parents.
    Leave,
}

impl<'t> Scheduler<'t> {
    #[inline(always)]
    fn is_crowded(self) -> bool {
        self.targets.live() > CROWD
    }

    #[inline(always)]
    pub(super) fn has_many(self) -> bool {
        self.targets.live() > MANY
    }

    /// Starts loading the nodes that the end of this one leads to. They would otherwise be loaded one after another.
    #[inline(always)]
    pub(super) fn prefetch_kin(self, node: Node<'t>) {
        if self.has_many() {
            prefetch_kin(node);
        }
    }

    /// Call this before the earlier arms of a frame waiter are checked. Those of the next waiters are probably checked too. A link can
    /// be followed only once its node has loaded, so this follows one more link of a waiter every two turns.
    #[inline(always)]
    pub(super) fn prefetch_checks(self, place: &Place<'t>, node: Node<'t>) {
        let arm = |turns, depth| (0..depth).try_fold(place.later(turns)?, |node, _| node.earlier());
        if self.has_many() {
            place.prefetch_node_ahead();
            arm(6, 1).into_iter().for_each(Node::prefetch);
            if node.earlier().and_then(Node::earlier).is_some() {
                [arm(4, 2), arm(2, 3)].into_iter().flatten().for_each(Node::prefetch);
            }
        }
    }

    /// Call this before each piece of a queue. It clears `is_first`.
    #[inline(always)]
    pub(super) fn prefetch_pieces(
        self,
        cursor: &Cursor<'t, Record>,
        is_first: &mut bool,
        outlook: Outlook,
    ) {
        if self.is_crowded() {
            self.prefetch_batches(
                |distance| cursor.ahead(distance),
                std::mem::take(is_first),
                outlook,
            );
        }
    }

    /// Call this before each batch of timers.
    #[inline(never)]
    pub(super) fn prefetch_timers(self, due: &Due<'t, Record>, is_first: bool) {
        if self.is_crowded() {
            self.prefetch_batches(|distance| due.ahead(distance), is_first, Outlook::Leave);
        } else {
            due.ahead(1).for_each(Node::prefetch);
            if self.pass.has_checked.take() {
                let checked =
                    due.ahead(0).filter(|node| node.is_allocated() && node.is(Flags::ANY_CHECK));
                checked.filter_map(Node::earlier).for_each(Node::prefetch);
            }
        }
    }

    /// Call this before each batch. `batch` gives the nodes of that one or of a later one, of which some may have been freed.
    #[inline(never)]
    fn prefetch_batches<B: Iterator<Item = Node<'t>>>(
        self,
        batch: impl Fn(usize) -> B,
        is_first: bool,
        outlook: Outlook,
    ) {
        let is_leaving = outlook == Outlook::Leave;
        let clocks = &self.timeline().clocks;
        let will_leave = |node: Node<'t>| {
            is_leaving
                || node.is(Flags::TWEEN)
                    && node.deadline().value <= clocks.now(node.deadline().clock)
        };
        let at = |distance| if is_first { 0..distance + 1 } else { distance..distance + 1 };
        for distance in at(2) {
            batch(distance)
                .for_each(|node| if is_leaving { node.prefetch() } else { node.prefetch_frame() });
        }
        let loaded = |distance| batch(distance).filter(|node| node.is_allocated());
        for distance in at(1) {
            let (mut places, mut count) = ([0; PIECE], 0);
            for (node, place) in loaded(distance).zip(&mut places) {
                (*place, count) = (node.place(), count + 1);
                if will_leave(node) {
                    node.prefetch_rest();
                    [node.parent(), node.child()].into_iter().flatten().for_each(Node::prefetch);
                } else if node.is(Flags::CHECKED) {
                    node.prefetch_earlier();
                }
            }
            self.with_host(|host| host.prefetch(&places[..count]));
        }
        for node in loaded(0) {
            if node.is(Flags::CHECKED) {
                node.earlier().into_iter().for_each(Node::prefetch);
            }
            if will_leave(node)
                && let Some(parent) = node.parent()
            {
                parent.prefetch_rest();
                parent.prefetch_listing();
                [parent.parent(), node.next()].into_iter().flatten().for_each(Node::prefetch);
            }
        }
    }
}

#[inline(never)]
#[cold_call]
fn prefetch_kin(node: Node<'_>) {
    let Some(parent) = node.parent() else { return };
    [Some(parent), node.next(), node.earlier()].into_iter().flatten().for_each(Node::prefetch);
    parent.prefetch_listing();
    parent.parent().into_iter().for_each(Node::prefetch);
}
