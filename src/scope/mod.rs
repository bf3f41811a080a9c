//! The rules of races, selects and joins.
//!
//! A *scope* is a node together with the arms that it awaits. This module reads the tree and answers
//! questions about it. It resumes and drops nothing: the scheduler acts on the answers.

mod quiet;
mod turns;

pub(crate) use quiet::{Quiet, Surveyor, alert};
pub(crate) use turns::Turns;

use crate::tree::{Flags, Kind, Node, Role, State};

/// What follows from the end of an arm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// The scope is over. The arms that have not finished lose.
    Settle,
    /// The arm keeps its result, and the scope waits for the others.
    Wait,
    /// The arm wins unless an earlier one ends in this pass. The arms after it lose.
    Lead,
    /// Nobody wants the arm's result, and the scope goes on without it.
    Discard,
}

/// Judges an arm of this kind and position that has just ended. `may_be_overtaken` says whether the arms before it may
/// still take a step in this pass.
#[inline]
pub(crate) fn judge(
    (kind, position): (Kind, u32),
    parent: Node<'_>,
    may_be_overtaken: impl FnOnce() -> bool,
) -> Verdict {
    match kind {
        Kind::All if !parent.count_off_arm() => Verdict::Wait,
        Kind::During if position > 0 => Verdict::Discard,
        Kind::Race if position > 0 && may_be_overtaken() => Verdict::Lead,
        _ => Verdict::Settle,
    }
}

/// The earliest arm that has finished. There is none if a timeout has expired instead.
#[inline]
pub(crate) fn leader(parent: Node<'_>) -> Option<Node<'_>> {
    parent.arms().find(|arm| arm.state() == State::Finished)
}

/// Whether a node is in an arm of a race that `is_wanted` accepts.
#[inline]
pub(crate) fn is_in_race<'t>(mut node: Node<'t>, is_wanted: impl Fn(Node<'t>) -> bool) -> bool {
    while node.is(Flags::IN_RACE)
        && let Some(parent) = node.parent()
    {
        if node.role() == Role::Arm(Kind::Race) && is_wanted(parent) {
            return true;
        }
        node = parent;
    }
    false
}

#[cfg(test)]
pub(super) mod tests {

    use super::*;
    use crate::raw::tests::idle_node;
    use crate::raw::{Arena, Handle};
    use crate::tree::{Record, Seat, Tree};

    /// Runs `body` with a node that has launched three arms in pass 3.
    pub fn with_scope(kind: Kind, body: impl for<'t> FnOnce(Tree<'t>, Node<'t>, [Node<'t>; 3])) {
        Arena::<Record, ()>::new(|_| ()).enter(|handle: Handle<'_, Record, ()>| {
            let (parent, arms) = (idle_node(handle), [(); 3].map(|()| idle_node(handle)));
            parent.set(Flags::STOPPED, false);
            for (position, arm) in (0..3).zip(arms).rev() {
                arm.join(parent, Seat::arm(kind, position));
                arm.set(Flags::LAST_ARM, position == 2);
                arm.set(Flags::CHECKED, false);
                arm.wait_forever();
            }
            parent.await_arms(3);
            body(handle.tree(), parent, arms);
            parent.set_child(None);
            assert!(arms.into_iter().chain([parent]).all(|node| handle.tree().try_free(node)));
        });
    }

    #[test]
    fn each_kind_of_scope_judges_its_arms_in_its_own_way() {
        use Verdict::*;
        let cases = [
            (Kind::Race, true, [Lead, Lead, Settle]),
            (Kind::Race, false, [Settle; 3]),
            (Kind::Select, true, [Settle; 3]),
            (Kind::All, true, [Wait, Wait, Settle]),
            (Kind::During, true, [Discard, Discard, Settle]),
        ];
        for (kind, may_be_overtaken, expected) in cases {
            with_scope(kind, |_, parent, _| {
                let verdicts = [2, 1, 0].map(|at| judge((kind, at), parent, || may_be_overtaken));
                assert_eq!(verdicts, expected, "{kind:?}");
            });
        }
    }

    #[test]
    fn the_earliest_finished_arm_leads() {
        with_scope(Kind::Race, |_, parent, arms| {
            assert!(leader(parent).is_none());
            arms[1..].iter().for_each(|arm| arm.finish());
            assert!(leader(parent) == Some(arms[1]));
            let began_in = |pass| is_in_race(arms[1], |race| race.last_ran() == pass);
            assert!(began_in(3) && !began_in(4));
        });
    }
}
