//! Changes and walks the lists of children. Nothing here recurses, so a tree may have any depth.

use std::panic::Location;

use super::record::is_same_line;
use super::{Flags, Node, Origin, Role, Seat, Stay};
use crate::behaviour::AnchorId;

impl<'t> Node<'t> {
    /// Makes a new node the root of a started coroutine.
    #[inline(always)]
    pub fn begin_as_root(self, origin: Origin, anchor: AnchorId, start: Stay) {
        self.set_parent(None);
        self.set_next(None);
        self.set_earlier(None);
        self.begin_with(origin, anchor, start);
    }

    /// Makes a new node the first child of `parent`.
    #[cfg(test)]
    pub fn join(self, parent: Self, seat: Seat) {
        self.begin_below(parent, seat, parent.waits_at());
        self.link(parent, None);
    }

    /// Gives a new node what it takes over from `parent`. The caller must `link` it.
    #[inline(always)]
    pub fn begin_below(self, parent: Self, seat: Seat, line: &'static Location<'static>) {
        self.begin_under(&parent, seat, line);
        self.set_earlier(parent.earlier());
    }

    /// Whether it waits on the same line as its parent, as a race or a tween does. It has then waited for as long as that has.
    pub fn shares_line(self) -> bool {
        !self.role().is_coroutine()
            && self.parent().is_some_and(|parent| is_same_line(parent.waits_at(), self.waits_at()))
    }

    /// Puts it among the children of `parent`: after `previous`, or else first.
    #[inline]
    pub fn link(self, parent: Self, previous: Option<Self>) {
        self.link_between(parent, previous, previous.map_or(parent.child(), Self::next));
    }

    #[inline(always)]
    pub fn link_between(self, parent: Self, previous: Option<Self>, next: Option<Self>) {
        self.set_parent(Some(parent));
        self.set_next(next);
        match previous {
            Some(previous) => previous.set_next(Some(self)),
            None => parent.set_child(Some(self)),
        }
    }

    /// Takes it out of the children of `parent`, where it comes after `previous`, or else first.
    #[inline]
    pub fn unlink(self, parent: Self, previous: Option<Self>) {
        debug_assert!(previous.map_or(parent.child(), Self::next) == Some(self));
        match previous {
            Some(previous) => previous.set_next(self.next()),
            None => parent.set_child(self.next()),
        }
    }

    #[inline]
    pub fn children(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.child(), |child| child.next())
    }

    /// Its children that are parts of the same coroutine.
    #[inline]
    pub fn parts(self) -> impl Iterator<Item = Self> {
        self.children().take_while(|child| child.role() != Role::Started)
    }

    /// The next arm of the same scope, if this is an arm that has been launched.
    #[inline]
    pub fn next_arm(self) -> Option<Self> {
        self.next().filter(|_| !self.is(Flags::LAST_ARM))
    }

    /// The arms that it has launched.
    #[inline]
    pub fn arms(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.child(), |arm| arm.next_arm())
    }

    /// The nearest of this node and its ancestors that is an arm, within its own coroutine.
    #[inline]
    pub fn arm_around(self) -> Option<Self> {
        let mut node = self;
        while matches!(node.role(), Role::Called | Role::Wait) {
            node = node.parent()?;
        }
        matches!(node.role(), Role::Arm(_)).then_some(node)
    }

    /// Calls `visit` with this node and its descendants, parents first. It passes over the descendants of
    /// a node for which `visit` returns `false`. `visit` must not change any links.
    #[inline]
    pub fn walk(self, mut visit: impl FnMut(Self) -> bool) {
        let mut node = self;
        loop {
            if visit(node)
                && let Some(child) = node.child()
            {
                node = child;
                continue;
            }
            node = loop {
                if node == self {
                    return;
                } else if let Some(next) = node.next() {
                    break next;
                }
                node = node.parent().expect("segue bug: a descendant has no parent");
            };
        }
    }

    /// Like `walk`, but it leaves out the coroutines from `start_child`. It also calls `leave` with each
    /// node, after that node's descendants.
    #[inline]
    pub fn walk_parts(self, mut enter: impl FnMut(Self) -> bool, mut leave: impl FnMut(Self)) {
        let is_part = |node: &Self| node.role() != Role::Started;
        let mut node = self;
        loop {
            if enter(node)
                && let Some(child) = node.child().filter(is_part)
            {
                node = child;
                continue;
            }
            node = loop {
                leave(node);
                if node == self {
                    return;
                } else if let Some(next) = node.next().filter(is_part) {
                    break next;
                }
                node = node.parent().expect("segue bug: a descendant has no parent");
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::raw::Arena;
    use crate::raw::tests::idle_node;
    use crate::tree::{Kind, Record};

    #[test]
    fn walks_go_in_the_order_listed_and_stay_below_their_root() {
        Arena::<Record, ()>::new(|_| ()).enter(|handle| {
            let nodes = [(); 6].map(|()| idle_node(handle));
            let arm = Role::Arm(Kind::All);
            // A later line goes in front of its siblings.
            for (number, parent, role) in
                [(5, 0, arm), (1, 0, arm), (4, 1, Role::Started), (3, 1, arm), (2, 1, arm)]
            {
                nodes[number].join(nodes[parent], role.into());
            }
            let seen = RefCell::new(Vec::new());
            let number = |node| nodes.iter().position(|&other| other == node).unwrap();
            let note = |node, offset| seen.borrow_mut().push(number(node) + offset);
            let enter = |node| (note(node, 0), true).1;

            nodes[0].walk(enter);
            assert_eq!(seen.take(), [0, 1, 2, 3, 4, 5]);
            nodes[0].walk(|node| enter(node) && node != nodes[1]);
            assert_eq!(seen.take(), [0, 1, 5]);
            nodes[1].walk_parts(enter, |node| note(node, 10));
            assert_eq!(seen.take(), [1, 2, 12, 3, 13, 11]);

            nodes.iter().for_each(|node| node.set_child(None));
            assert!(nodes.into_iter().all(|node| handle.tree().try_free(node)));
        });
    }
}
