//! The tree of nodes.
//!
//! A *node* is one running behaviour: a header and the behaviour's frame, in one block of the pool. A
//! started coroutine, a child that it awaits, an arm of a race and a condition are all nodes. A node that
//! awaits others is their parent, and costs nothing while they run.
//!
//! A node's children form a list. First comes the child or the group of arms that it awaits. Then come
//! any that a hand-written wrapper has made and not awaited. Last come the coroutines from `start_child`,
//! the latest first.

mod flags;
mod record;
mod state;
mod walk;

pub(crate) use crate::behaviour::Kind;
pub(crate) use flags::Flags;
pub(crate) use record::{Origin, Record, Role, Seat, Stay};
pub(crate) use state::{Aside, Queued, State, Woken};

use crate::raw::{self, Weak};

pub(crate) type Node<'t> = raw::Node<'t, Record>;
pub(crate) type Place<'t> = raw::Place<'t, Record>;
pub(crate) type Tree<'t> = raw::Tree<'t, Record>;

/// Names one node, and can be kept across a user's code for the rest of a pass. Once that node is freed, it names nothing,
/// unless its block has since been reused an exact multiple of 2³² times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct NodeKey(Weak, u32);

impl<'t> Tree<'t> {
    #[inline]
    pub fn key_of(self, node: Node<'t>) -> NodeKey {
        NodeKey(self.downgrade(node), node.generation())
    }

    #[inline]
    pub fn find(self, NodeKey(weak, generation): NodeKey) -> Option<Node<'t>> {
        self.upgrade_recent(weak).filter(|node| node.generation() == generation)
    }

    /// Like `find`, but also gives `None` for a node that has been stopped.
    #[inline]
    pub fn find_live(self, key: NodeKey) -> Option<Node<'t>> {
        self.find(key).filter(|node| !node.is(Flags::STOPPED))
    }
}
