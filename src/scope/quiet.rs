//! Spares the later arms of a `select!` their checks while the arms before them cannot go on.
//!
//! Before a node in a later arm takes a step, the scheduler surveys the earlier arms. If all of those wait
//! to be woken, it clears the node's `CHECKED` flag, and the node's next steps cost nothing extra. The
//! survey leaves the flag `WATCHED` on all that it has seen. When a watched node leaves its wait, `alert`
//! sets `CHECKED` again on the arms after it.

use std::cell::Cell;

use crate::behaviour::PhaseId;
use crate::tree::{Flags, Kind, Node, NodeKey, Role, State, Tree};

/// When a later arm can go unchecked: never, once the timers of a pass have fired, or at any time. It
/// depends on the least quiet node in the arms before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Quiet {
    No,
    AfterTimers,
    Yes,
}

impl Quiet {
    #[inline]
    fn of(node: Node<'_>) -> Self {
        match node.state() {
            State::Blocked(_) | State::Watching | State::UntilAsked | State::Forever => Self::Yes,
            State::Called | State::Joined | State::Finished | State::Stopped => Self::Yes,
            State::Timer => Self::AfterTimers,
            _ => Self::No,
        }
    }

    /// Sets the flags of a node in a later arm.
    #[inline]
    pub fn mark(self, later: Node<'_>) {
        later.set(Flags::CHECKED, self == Self::No);
        later.set(Flags::CHECKED_UNTIL_TIMERS, self == Self::AfterTimers);
        let mut next = Some(later);
        while let Some(node) =
            next.filter(|node| !node.is(Flags::SPARED) && node.earlier().is_some())
        {
            node.set(Flags::SPARED, true);
            next = node.parent();
        }
    }
}

/// Remembers the latest arm in which a survey has found nothing that can go on. That stays so for the rest of the
/// pass, unless there is an alert. Without this, each of many nested selects would survey all those inside it.
#[derive(Default)]
pub(crate) struct Surveyor(Cell<Option<(NodeKey, Moment, Quiet)>>);

/// The number of a pass, and its phase.
type Moment = (u32, Option<PhaseId>);

impl Surveyor {
    /// How quiet an earlier arm is, or `None` if any part of it `can_go_on` now.
    #[inline]
    pub fn survey<'t>(
        &self,
        tree: Tree<'t>,
        arm: Node<'t>,
        now: Moment,
        can_go_on: impl Fn(Node<'t>) -> bool,
    ) -> Option<Quiet> {
        let known = self.0.take().filter(|(_, moment, _)| *moment == now);
        let (mut quiet, mut is_lasting) = (Some(Quiet::Yes), true);
        let visit = |node: Node<'t>| {
            if node.is(Flags::QUIET) || quiet.is_none() {
                return false;
            }
            if let Some((_, _, own)) =
                known.filter(|(key, ..)| node.is(Flags::WATCHED) && *key == tree.key_of(node))
            {
                quiet = quiet.min(Some(own));
                return false;
            }
            node.set(Flags::WATCHED, true);
            let own = Quiet::of(node);
            quiet = if own != Quiet::Yes && can_go_on(node) { None } else { quiet.min(Some(own)) };
            // Any other node may still take a step in this pass, which no alert would tell of.
            is_lasting &= own != Quiet::No || node.state() == State::Frame;
            true
        };
        arm.walk_parts(visit, |_| ());
        arm.set(Flags::QUIET, quiet == Some(Quiet::Yes));
        self.0.set(quiet.filter(|_| is_lasting).map(|quiet| (tree.key_of(arm), now, quiet)));
        quiet
    }
}

/// Notes that a node has left its wait, or that its wait has changed.
#[inline]
pub(crate) fn alert(node: Node<'_>) {
    if node.is(Flags::WATCHED) {
        alert_later_arms(node);
    }
}

/// Goes up through the watched ancestors. One that is not watched has been passed by an earlier alert.
#[inline(never)]
fn alert_later_arms(watched: Node<'_>) {
    let mut next = Some(watched);
    while let Some(node) = next.filter(|node| node.is(Flags::WATCHED)) {
        node.set(Flags::WATCHED | Flags::QUIET, false);
        if node.role() == Role::Arm(Kind::Select) {
            for later in std::iter::successors(node.next_arm(), |arm| arm.next_arm()) {
                later.walk(|part| {
                    let was_spared = part.is(Flags::SPARED);
                    part.set(Flags::CHECKED, true);
                    part.set(Flags::SPARED, false);
                    was_spared
                });
            }
        }
        next = node.parent();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scope::tests::with_scope;

    #[test]
    fn only_the_arms_after_a_watched_one_are_alerted() {
        with_scope(Kind::Select, |tree, _, arms| {
            let survey = |arm, can| Surveyor::default().survey(tree, arm, (1, None), |_| can);
            let checked = || arms.map(|arm| arm.is(Flags::CHECKED));
            alert(arms[1]);
            assert_eq!(checked(), [false; 3]);
            assert_eq!(survey(arms[1], true), Some(Quiet::Yes));
            alert(arms[1]);
            assert_eq!(checked(), [false, false, true]);

            arms[1].give_way();
            assert_eq!([true, false].map(|can| survey(arms[1], can)), [None, Some(Quiet::No)]);
        });
    }
}
