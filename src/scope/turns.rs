//! The order of the last stage of a pass, which settles races and lets receivers inside them go on.
//!
//! Within one outermost race, earlier arms go before later ones and inner scopes before outer ones.
//! Separate outermost races go in the order in which they first had something to settle.
//!
//! For one pass, this keeps a tree that mirrors the scopes on the way to whatever is waiting. Scopes
//! that hold only sleepers are never looked at. Each tree has a heap of the turns that wait in it.

use std::cmp::Ordering;

use crate::collections::{Id, ids, storage};
use crate::tree::{self, Flags, NodeKey, State, Tree};

ids! { struct TurnId; }

/// What an entry of the mirror stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Turn {
    /// A node that awaits arms.
    Scope(NodeKey),
    Receiver(NodeKey),
}

#[derive(Clone, Copy)]
struct Entry {
    turn: Turn,
    /// A root is its own parent.
    parent: TurnId,
    /// The position of the parent's arm that this entry is in.
    arm: u32,
    depth: u32,
    /// An ancestor, chosen as in a skew-binary list so that any other is a few jumps away.
    jump: TurnId,
    root: TurnId,
    /// Its two subheaps while it waits in a skew heap.
    left: Option<TurnId>,
    right: Option<TurnId>,
    /// In a root, the heap of its tree.
    heap: Option<TurnId>,
}

/// An outermost race that has something waiting in it.
#[derive(Clone, Copy)]
enum Root {
    /// Its entry, whose heap is not empty.
    Tree(TurnId),
    /// A receiver that is the only arm of a timeout. Nothing else can wait there, so it needs no entry.
    Lone(NodeKey),
}

#[derive(Default)]
pub(crate) struct Turns {
    entries: Vec<Entry>,
    /// Those before `first_root` have had all their turns.
    roots: Vec<Root>,
    first_root: usize,
    /// Scopes that are about to be given entries, each with the position of the arm that it is in.
    path: Vec<(NodeKey, u32)>,
}

impl Turns {
    #[inline(always)]
    fn entry(&self, id: TurnId) -> &Entry {
        &self.entries[id.index() - 1]
    }

    #[inline(always)]
    fn entry_mut(&mut self, id: TurnId) -> &mut Entry {
        &mut self.entries[id.index() - 1]
    }

    /// Has a race that has a leader wait to be settled.
    pub fn await_settling<'t>(&mut self, tree: Tree<'t>, race: tree::Node<'t>) {
        let id = self.entry_for(tree, race);
        self.enqueue(id);
    }

    /// Has a receiver wait until the earlier arms of the races around it have had their turns.
    pub fn await_receiving<'t>(&mut self, tree: Tree<'t>, receiver: tree::Node<'t>) {
        let inside = scope_around(receiver).map(|(scope, arm)| (self.entry_for(tree, scope), arm));
        let id = self.add(Turn::Receiver(tree.key_of(receiver)), inside);
        self.enqueue(id);
    }

    /// Like `await_receiving`, once the timers of the pass have fired.
    #[inline]
    pub fn await_receiving_late<'t>(&mut self, tree: Tree<'t>, receiver: tree::Node<'t>) {
        let is_only_arm = receiver.position() == 0 && receiver.is(Flags::LAST_ARM);
        let is_open_timeout =
            |it: tree::Node<'t>| it.state() == State::Timer && !it.is(Flags::IN_RACE);
        match is_only_arm && receiver.parent().is_some_and(is_open_timeout) {
            true => self.roots.push(Root::Lone(tree.key_of(receiver))),
            false => self.await_receiving(tree, receiver),
        }
    }

    /// A scope's entry. This gives one to it, and to each scope between it and the outermost race, unless
    /// they have one.
    fn entry_for<'t>(&mut self, tree: Tree<'t>, mut scope: tree::Node<'t>) -> TurnId {
        let mut id = loop {
            let (turn, known) = (Turn::Scope(tree.key_of(scope)), scope.turn().map(TurnId));
            let is_its =
                |id: &TurnId| self.entries.get(id.index() - 1).is_some_and(|it| it.turn == turn);
            if let Some(known) = known.filter(is_its) {
                break known;
            }
            let Some((outer, arm)) = scope_around(scope) else {
                let root = self.add(turn, None);
                scope.set_turn(Some(root.raw()));
                break root;
            };
            self.path.push((tree.key_of(scope), arm));
            scope = outer;
        };
        while let Some((key, arm)) = self.path.pop() {
            id = self.add(Turn::Scope(key), Some((id, arm)));
            tree.find(key).expect("it was just listed").set_turn(Some(id.raw()));
        }
        id
    }

    /// The node whose turn is next. It passes over those that have been freed, or have launched other arms since.
    #[inline]
    pub fn next<'t>(&mut self, tree: Tree<'t>) -> Option<tree::Node<'t>> {
        loop {
            let node = match *self.roots.get(self.first_root)? {
                Root::Lone(key) => {
                    self.first_root += 1;
                    tree.find(key)
                }
                Root::Tree(root) => match self.pop(root)? {
                    (_, Turn::Receiver(key)) => tree.find(key),
                    (id, Turn::Scope(key)) => {
                        tree.find(key).filter(|it| it.turn() == Some(id.raw()))
                    }
                },
            };
            if node.is_some() {
                return node;
            }
        }
    }

    /// Adds an entry inside the arm at some position of another, or else a root.
    #[inline(always)]
    fn add(&mut self, turn: Turn, inside: Option<(TurnId, u32)>) -> TurnId {
        let id =
            TurnId::from_index(self.entries.len() as u32 + 1).expect("the turns fit in a table");
        let (left, right, heap) = (None, None, None);
        let mut entry =
            Entry { turn, parent: id, arm: 0, depth: 0, jump: id, root: id, left, right, heap };
        if let Some((parent, arm)) = inside {
            let above = self.entry(parent);
            let first = self.entry(above.jump);
            let spans_match =
                above.depth - first.depth == first.depth - self.entry(first.jump).depth;
            let jump = if spans_match { first.jump } else { parent };
            entry = Entry { parent, arm, depth: above.depth + 1, jump, root: above.root, ..entry };
        }
        self.entries.push(entry);
        id
    }

    /// Has an entry wait for its turn. Each entry may do so once.
    #[inline(always)]
    fn enqueue(&mut self, id: TurnId) {
        let root = self.entry(id).root;
        let heap = self.entry(root).heap;
        if heap.is_none() {
            self.roots.push(Root::Tree(root));
        }
        self.entry_mut(root).heap = self.merge(heap, Some(id));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first_root == self.roots.len()
    }

    /// Forgets the trees. No turn may be waiting.
    #[inline]
    pub fn clear(&mut self) {
        debug_assert!(self.is_empty());
        self.entries.clear();
        self.roots.clear();
        self.first_root = 0;
    }

    /// Takes the first turn of the first root, which is this one.
    fn pop(&mut self, root: TurnId) -> Option<(TurnId, Turn)> {
        let id = self.entry(root).heap?;
        let Entry { turn, left, right, .. } = *self.entry(id);
        let rest = self.merge(left, right);
        self.entry_mut(root).heap = rest;
        self.first_root += usize::from(rest.is_none());
        Some((id, turn))
    }

    /// Merges two skew heaps.
    #[inline(always)]
    fn merge(&mut self, a: Option<TurnId>, b: Option<TurnId>) -> Option<TurnId> {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
        Some(self.merge_both(a, b))
    }

    #[inline(never)]
    fn merge_both(&mut self, a: TurnId, b: TurnId) -> TurnId {
        let (top, mut other) = self.in_order(a, b);
        let mut at = top;
        loop {
            let Entry { left, right, .. } = *self.entry(at);
            let (least, rest) = right.map_or((other, None), |right| {
                let (least, rest) = self.in_order(right, other);
                (least, Some(rest))
            });
            (self.entry_mut(at).left, self.entry_mut(at).right) = (Some(least), left);
            let Some(rest) = rest else { return top };
            (at, other) = (least, rest);
        }
    }

    fn in_order(&self, a: TurnId, b: TurnId) -> (TurnId, TurnId) {
        if self.compare(a, b).is_le() { (a, b) } else { (b, a) }
    }

    /// Compares two entries of one tree, in time logarithmic in their depth.
    fn compare(&self, a: TurnId, b: TurnId) -> Ordering {
        let (depth_a, depth_b) = (self.entry(a).depth, self.entry(b).depth);
        let (mut a, mut b) = (self.ancestor(a, depth_b), self.ancestor(b, depth_a));
        if a == b {
            return depth_b.cmp(&depth_a);
        }
        loop {
            let (x, y) = (self.entry(a), self.entry(b));
            if x.parent == y.parent {
                return (x.arm, a).cmp(&(y.arm, b));
            }
            (a, b) = if x.jump == y.jump { (x.parent, y.parent) } else { (x.jump, y.jump) };
        }
    }

    /// The ancestor at `depth`, or the entry itself if it is not deeper than that.
    fn ancestor(&self, mut id: TurnId, depth: u32) -> TurnId {
        while self.entry(id).depth > depth {
            let Entry { parent, jump, .. } = *self.entry(id);
            id = if self.entry(jump).depth >= depth { jump } else { parent };
        }
        id
    }
}

/// The scope that a node is in an arm of, and the position of that arm, if that is inside a race. In a skip,
/// a scope that is not part of the skip does not count.
#[inline]
fn scope_around(node: tree::Node<'_>) -> Option<(tree::Node<'_>, u32)> {
    let arm = node.is(Flags::IN_RACE).then(|| node.arm_around())??;
    let scope =
        arm.parent().filter(|scope| scope.is(Flags::SKIPPING) == node.is(Flags::SKIPPING))?;
    Some((scope, arm.position()))
}

storage!(for Turns: entries, path, roots);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn earlier_arms_and_inner_scopes_go_first_even_when_they_come_late() {
        let mut rng = fastrand::Rng::with_seed(5);
        let turn = Turn::Scope(NodeKey::default());
        for reach in [1, 3, 300] {
            // Each node comes with its path of arms, ended by a number that is above every position.
            let mut turns = Turns::default();
            let root = turns.add(turn, None);
            let mut nodes = vec![(vec![u32::MAX], root)];
            for arm in 0..300 {
                let (path, parent) =
                    &nodes[rng.usize(nodes.len().saturating_sub(reach)..nodes.len())];
                let arm = arm * 7 % 300;
                let path = [&path[..path.len() - 1], &[arm, u32::MAX]].concat();
                nodes.push((path, turns.add(turn, Some((*parent, arm)))));
            }
            rng.shuffle(&mut nodes);

            let mut waiting = std::collections::BTreeSet::new();
            while !(nodes.is_empty() && waiting.is_empty()) {
                if let Some(node) = nodes.pop_if(|_| waiting.is_empty() || rng.u8(..3) > 0) {
                    turns.enqueue(node.1);
                    waiting.insert(node);
                } else {
                    assert_eq!(
                        turns.pop(root).map(|(id, _)| id),
                        waiting.pop_first().map(|(_, id)| id)
                    );
                }
            }
            assert!(turns.is_empty());
        }
    }
}
