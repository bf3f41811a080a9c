//! Holds the journals of running scripts. What is in them is the business of `save`.
//!
//! Each frame of a script has a *node*, which holds that frame's journal and the nodes of the children
//! that it awaits. When a child ends, its result goes into its parent's journal and its node is freed. So
//! a replay never runs a child that has ended.

use std::cell::{Cell, RefCell, RefMut};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::data::{Cursor, Data};
use crate::collections::{Hook, Slab, Storage, hooks, ids, prefetch};

ids! { pub(crate) struct NodeId; }

/// How far a frame has come. This is part of the stored format.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Status {
    #[default]
    NotBegun,
    Running,
    /// It has returned, and its node holds the result in place of the journal.
    Returned,
    /// It was an arm, and has lost.
    Dropped,
}

/// What a step uses comes first, so that it lies in one cache line.
#[derive(Default)]
#[repr(C, align(64))]
pub(crate) struct Node {
    pub status: Cell<Status>,
    /// Whether it is one of segue's own scripts, such as a tween, whose yields are not recorded.
    pub is_built_in: Cell<bool>,
    /// This is only for prefetching.
    parent: Cell<Option<NodeId>>,
    pub data: RefCell<Data>,
    pub children: RefCell<SmallVec<[NodeId; 4]>>,
    /// Its own id, for its children's `parent`.
    id: Cell<Option<NodeId>>,
    hook: Hook,
}

hooks!(Node.hook);

/// How far the replay of the current node has come.
#[derive(Default)]
pub(crate) struct Replay {
    pub is_under_way: Cell<bool>,
    pub cursor: Cell<Cursor>,
    pub children: Cell<usize>,
    /// The number of calls that did not match the journal.
    pub mismatches: Cell<u32>,
    /// Whether any frame has failed its replay since this was cleared.
    pub has_diverged: Cell<bool>,
}

impl Replay {
    pub fn fail(&self) {
        self.is_under_way.set(false);
        self.has_diverged.set(true);
    }
}

#[derive(Default)]
pub(crate) struct Journals {
    /// A node that is freed keeps the memory of its lists, so that a warm script does not allocate.
    nodes: Slab<NodeId, Node>,
    scratch: RefCell<Vec<NodeId>>,
    pub replay: Replay,
}

impl std::ops::Index<NodeId> for Journals {
    type Output = Node;

    #[inline(always)]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Journals {
    /// A node that may have been freed, or even given back.
    #[inline(always)]
    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id)
    }

    #[inline]
    pub fn add(&self) -> NodeId {
        let (id, node) = self.nodes.claim();
        node.status.set(Status::NotBegun);
        node.is_built_in.set(false);
        node.parent.set(None);
        node.id.set(Some(id));
        id
    }

    #[inline]
    pub fn add_child(&self, parent: &Node) -> NodeId {
        let id = self.add();
        self[id].parent.set(parent.id.get());
        parent.children.borrow_mut().push(id);
        id
    }

    /// Starts loading all of a node, which may have been freed.
    #[inline(always)]
    pub fn prefetch(&self, id: Option<NodeId>) {
        if let Some(node) = id.and_then(|id| self.get(id)) {
            prefetch(node);
            prefetch(&node.children);
        }
    }

    /// Starts loading what is needed when a node's frame returns.
    #[inline(always)]
    pub fn prefetch_for_return(&self, id: NodeId) {
        prefetch(&self[id].children);
        self.prefetch(self[id].parent.get());
    }

    /// An empty list for a walk of a tree of nodes. It must be left empty.
    #[inline]
    pub fn scratch(&self) -> RefMut<'_, Vec<NodeId>> {
        self.scratch.borrow_mut()
    }

    /// Frees a node and all below it.
    pub fn release(&self, id: NodeId) {
        self.release_children(&self[id]);
        self.free(id);
    }

    #[inline]
    pub fn release_children(&self, node: &Node) {
        let mut unreleased = self.scratch();
        let mut next = Some(node);
        while let Some(node) = next {
            for &child in node.children.borrow().iter() {
                unreleased.push(child);
            }
            node.children.borrow_mut().clear();
            next = unreleased.pop().map(|id| self.free(id));
        }
    }

    #[inline]
    fn free(&self, id: NodeId) -> &Node {
        let node = &self[id];
        node.data.borrow_mut().clear();
        self.nodes.release(id, node);
        node
    }

    /// Gives back the memory that no journal is using.
    pub fn shrink(&mut self) {
        self.nodes.fit(0);
        self.scratch.fit(0);
        for node in self.nodes.ids().map(|id| &self[id]) {
            let mut data = node.data.borrow_mut();
            data.bytes.shrink_to_fit();
            data.entities.shrink_to_fit();
            node.children.borrow_mut().shrink_to_fit();
        }
    }

    /// This takes time for each node.
    pub fn bytes(&self) -> usize {
        let lists = self.nodes.ids().map(|id| &self[id]).map(|node| {
            let data = node.data.borrow();
            let children = node.children.borrow();
            let spilled = if children.spilled() { children.capacity() } else { 0 };
            data.bytes.bytes() + data.entities.bytes() + spilled * size_of::<NodeId>()
        });
        self.nodes.bytes() + self.scratch.bytes() + lists.sum::<usize>()
    }
}
