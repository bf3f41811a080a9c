//! The order of the last stage of a pass, which settles races and lets receivers inside them go on.
//!
//! Within one outermost race, earlier arms go before later ones and inner scopes before outer ones.
//! Separate outermost races go in the order in which they first had something to settle.
//!
//! For one pass, this keeps a tree that mirrors the scopes on the way to whatever is waiting. Scopes
//! that hold only sleepers are never looked at. Each tree has a heap of the turns that wait in it.

use std::cmp::Ordering;
use std::collections::VecDeque;

use crate::behaviour::{FiberId, ScopeId, TurnId};
use crate::collections::{Id, Storage};

/// What a node of the tree stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Turn {
    Scope(ScopeId),
    Receiver(FiberId),
}

#[derive(Clone, Copy)]
struct Node {
    turn: Turn,
    /// A root is its own parent.
    parent: TurnId,
    /// The position of the parent's arm that this node is in.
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

#[derive(Default)]
pub(crate) struct Turns {
    nodes: Vec<Node>,
    /// The roots whose heaps are not empty.
    roots: VecDeque<TurnId>,
}

impl Turns {
    #[inline(always)]
    fn node(&self, id: TurnId) -> &Node {
        &self.nodes[id.index() - 1]
    }

    #[inline(always)]
    fn node_mut(&mut self, id: TurnId) -> &mut Node {
        &mut self.nodes[id.index() - 1]
    }

    /// Whether `id` was given to `turn` in this pass.
    #[inline]
    pub fn is_for(&self, id: TurnId, turn: Turn) -> bool {
        self.nodes.get(id.index() - 1).is_some_and(|node| node.turn == turn)
    }

    /// Adds a node inside the arm at some position of another, or else a root.
    #[inline(always)]
    pub fn add(&mut self, turn: Turn, inside: Option<(TurnId, u32)>) -> TurnId {
        let id = TurnId::from_index(self.nodes.len() as u32 + 1).expect("the turns fit in a table");
        let (left, right, heap) = (None, None, None);
        let mut node =
            Node { turn, parent: id, arm: 0, depth: 0, jump: id, root: id, left, right, heap };
        if let Some((parent, arm)) = inside {
            let above = self.node(parent);
            let first = self.node(above.jump);
            let spans_match =
                above.depth - first.depth == first.depth - self.node(first.jump).depth;
            let jump = if spans_match { first.jump } else { parent };
            node = Node { parent, arm, depth: above.depth + 1, jump, root: above.root, ..node };
        }
        self.nodes.push(node);
        id
    }

    /// Has a node wait for its turn. Each node may do so once.
    #[inline(always)]
    pub fn enqueue(&mut self, id: TurnId) {
        let root = self.node(id).root;
        let heap = self.node(root).heap;
        if heap.is_none() {
            self.roots.push_back(root);
        }
        self.node_mut(root).heap = self.merge(heap, Some(id));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// Forgets the trees. No turn may be waiting.
    #[inline]
    pub fn clear(&mut self) {
        debug_assert!(self.is_empty());
        self.nodes.clear();
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(TurnId, Turn)> {
        let root = *self.roots.front()?;
        let id = self.node(root).heap?;
        let Node { turn, left, right, .. } = *self.node(id);
        let rest = self.merge(left, right);
        self.node_mut(root).heap = rest;
        if rest.is_none() {
            self.roots.pop_front();
        }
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
            let Node { left, right, .. } = *self.node(at);
            let (least, rest) = right.map_or((other, None), |right| {
                let (least, rest) = self.in_order(right, other);
                (least, Some(rest))
            });
            (self.node_mut(at).left, self.node_mut(at).right) = (Some(least), left);
            let Some(rest) = rest else { return top };
            (at, other) = (least, rest);
        }
    }

    fn in_order(&self, a: TurnId, b: TurnId) -> (TurnId, TurnId) {
        if self.compare(a, b).is_le() { (a, b) } else { (b, a) }
    }

    /// Compares two nodes of one tree, in time logarithmic in their depth.
    fn compare(&self, a: TurnId, b: TurnId) -> Ordering {
        let (depth_a, depth_b) = (self.node(a).depth, self.node(b).depth);
        let (mut a, mut b) = (self.ancestor(a, depth_b), self.ancestor(b, depth_a));
        if a == b {
            return depth_b.cmp(&depth_a);
        }
        loop {
            let (x, y) = (self.node(a), self.node(b));
            if x.parent == y.parent {
                return (x.arm, a).cmp(&(y.arm, b));
            }
            (a, b) = if x.jump == y.jump { (x.parent, y.parent) } else { (x.jump, y.jump) };
        }
    }

    /// The ancestor at `depth`, or the node itself if it is not deeper than that.
    fn ancestor(&self, mut id: TurnId, depth: u32) -> TurnId {
        while self.node(id).depth > depth {
            let Node { parent, jump, .. } = *self.node(id);
            id = if self.node(jump).depth >= depth { jump } else { parent };
        }
        id
    }
}

impl Storage for Turns {
    fn fit(&mut self, turns: usize) {
        self.nodes.fit(turns);
        self.roots.shrink_to(turns);
        self.roots.reserve(turns.saturating_sub(self.roots.len()));
    }

    fn bytes(&self) -> usize {
        self.nodes.bytes() + self.roots.capacity() * size_of::<TurnId>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn earlier_arms_and_inner_scopes_go_first_even_when_they_come_late() {
        let mut rng = fastrand::Rng::with_seed(5);
        let turn = Turn::Scope(ScopeId::from_index(1).unwrap());
        for reach in [1, 3, 300] {
            // Each node comes with its path of arms, ended by a number that is above every position.
            let mut turns = Turns::default();
            let mut nodes = vec![(vec![u32::MAX], turns.add(turn, None))];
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
                        turns.pop().map(|(id, _)| id),
                        waiting.pop_first().map(|(_, id)| id)
                    );
                }
            }
            assert_eq!(turns.pop(), None);
        }
    }
}
