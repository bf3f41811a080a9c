//! Reading and moving the end of a wait that is under way.

use super::Scheduler;
use crate::behaviour::CoroutineId;
use crate::clock::{Clock, FRAME, tolerance};
use crate::scope;
use crate::tree::{Flags, Node, State};

/// How a deadline has been moved. This is part of the stored format.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Retiming {
    /// The wait's own clock. A wait that was cut to nothing is on a clock of frames until it ends.
    clock: Clock,
    /// What was left of the wait when it was first moved.
    pub(super) first_left: f64,
    /// The part of that which was still to go when it was last moved, and the time that it was given.
    share: f64,
    given: f64,
}

impl Retiming {
    #[cfg(feature = "save")]
    pub fn is_valid(self) -> bool {
        self.first_left >= -tolerance(f64::INFINITY)
            && self.given >= 0.0
            && (0.0..=1.0).contains(&self.share)
    }

    /// The part of `first_left` that is still to go, if `left` is the time until the new deadline.
    pub(super) fn share_left(self, left: f64) -> f64 {
        // This is NaN for an endless wait, of which all is still to go.
        let part = left.max(0.0) / self.given;
        self.share * if part < 1.0 { part } else { 1.0 }
    }
}

impl<'t> Scheduler<'t> {
    pub(super) fn retiming(self, node: Node<'t>) -> Option<Retiming> {
        Some(node.is(Flags::RETIMED).then(|| self.deadlines.retimings.get(node.address()))??.1)
    }

    pub(super) fn set_retiming(self, node: Node<'t>, retiming: Option<Retiming>) {
        node.set(Flags::RETIMED, retiming.is_some());
        if let Some(retiming) = retiming {
            self.deadlines
                .retimings
                .insert(node.address(), (self.tree().downgrade(node), retiming));
        }
    }

    /// Removes the entries that are no longer valid. Until then, each block has at most one.
    pub(super) fn forget_retimings(self) {
        for (address, (weak, _)) in self.deadlines.retimings.iter() {
            if !self.tree().upgrade(weak).is_some_and(|node| node.is(Flags::RETIMED)) {
                self.deadlines.retimings.remove(address);
            }
        }
    }

    /// The seconds until a coroutine's outermost timeout, or else its first timed wait, ends. A timeout that was
    /// begun with no end has nothing to read, and is passed over.
    pub fn time_left(self, id: CoroutineId) -> Option<f64> {
        let node = self.timed_node(id, |node| !is_endless_limit(node))?;
        let deadline = Some(node.deadline()).filter(|deadline| deadline.clock.counts_seconds());
        let left = deadline.map_or(0.0, |deadline| self.time_until(node, deadline));
        Some(if left > 0.0 { left + self.tolerance_of(node, left) } else { 0.0 })
    }

    /// Has that wait end in `seconds`, which is not NaN. Says whether there was one.
    pub fn set_time_left(self, id: CoroutineId, seconds: f64) -> bool {
        let Some(node) = self.timed_node(id, |_| true).filter(|&node| is_timed(node)) else {
            return false;
        };
        let deadline = node.deadline();
        let left = self.time_until(node, deadline).max(0.0);
        let clock =
            if deadline.clock.counts_seconds() { deadline.clock } else { node.game_clock() };
        let mut before = self.retiming(node).unwrap_or(Retiming {
            clock,
            first_left: left,
            share: 1.0,
            given: left,
        });
        if node.is(Flags::NO_DRIFT) {
            // A new row of waits begins, with another tolerance. A tween's `t` must not jump by the difference.
            let old_tolerance = tolerance(node.set_tally(seconds.max(0.0)));
            before.first_left += old_tolerance - tolerance(node.tally());
        }
        let (given, clock) = match seconds > 0.0 {
            true => (seconds - tolerance(seconds), before.clock),
            false => (FRAME, node.frame_clock()),
        };
        self.set_retiming(node, Some(Retiming { share: before.share_left(left), given, ..before }));
        self.set_time_until(node, given, clock);
        self.move_timer(node);
        self.touch(node);
        scope::alert(node);
        true
    }

    /// Puts a wait that has ended back on its own clock, so that a repeat can go on from there.
    /// It also alerts the later arms of any `select!`.
    #[inline(never)]
    pub(super) fn end_retiming(self, node: Node<'t>) {
        scope::alert(node);
        if let Some(Retiming { clock, .. }) = self.retiming(node)
            && node.deadline().clock != clock
        {
            self.set_time_until(node, 0.0, clock);
        }
    }

    /// A coroutine's outermost timeout, even if that has just expired. Without one, the first of its parts
    /// that is in a timed wait or a tween.
    fn timed_node(self, id: CoroutineId, is_wanted: impl Fn(Node<'t>) -> bool) -> Option<Node<'t>> {
        self.take_drops();
        let (mut timeout, mut first) = (None, None);
        let visit = |node: Node<'t>| {
            let counts = !node.is(Flags::STOPPED) && is_wanted(node);
            timeout = timeout.or((counts && node.is(Flags::LIMITED)).then_some(node));
            first = first.or((counts && is_timed(node)).then_some(node));
            timeout.is_none()
        };
        self.node_of(self.find_live(id)?.id).walk_parts(visit, |_| ());
        timeout.or(first)
    }
}

fn is_endless_limit(node: Node<'_>) -> bool {
    node.is(Flags::LIMITED) && !node.is(Flags::RETIMED) && node.deadline().value == f64::INFINITY
}

/// Whether a node is in a tween or a timeout, or sleeps for a number of seconds.
fn is_timed(node: Node<'_>) -> bool {
    match node.state() {
        State::Timer => {
            node.is(Flags::RETIMED | Flags::LIMITED) || node.deadline().clock.counts_seconds()
        }
        _ => node.is(Flags::TWEEN) && !node.is_awaiting(),
    }
}
