//! Knows which journal the running code's calls go into.

use std::cell::Cell;

use super::Node;
use crate::runtime::refuse;

/// Each pass has one.
#[derive(Default)]
pub(crate) struct Recorder<'a> {
    /// The node of the script that is running. Looking it up by its id would slow every call.
    node: Cell<Option<&'a Node>>,
    /// Whether that script is in a recorded call, whose result stands for all that happens inside it.
    is_in_call: Cell<bool>,
}

/// Puts a recorder back as it was when this is dropped.
pub(crate) struct Entered<'r, 'a> {
    recorder: &'r Recorder<'a>,
    outer: Option<&'a Node>,
    was_in_call: bool,
}

impl Drop for Entered<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.recorder.node.set(self.outer);
        self.recorder.is_in_call.set(self.was_in_call);
    }
}

impl<'a> Recorder<'a> {
    /// Has calls go into this node, or into none, until the result is dropped.
    #[inline(always)]
    pub fn enter(&self, node: Option<&'a Node>) -> Entered<'_, 'a> {
        let (outer, was_in_call) = (self.node.replace(node), self.is_in_call.replace(false));
        Entered { recorder: self, outer, was_in_call }
    }

    /// The node of the script whose own code is running, if there is one.
    #[inline(always)]
    pub fn node(&self) -> Option<&'a Node> {
        self.node.get().filter(|_| !self.is_in_call.get())
    }

    /// The same, where only a script's own code should be running.
    #[inline]
    #[track_caller]
    pub fn expect_node(&self) -> &'a Node {
        let Some(node) = self.node() else {
            refuse("a script was resumed by hand; run it with `segue::save::yield_from!`")
        };
        node
    }

    /// The node of the script that is in a recorded call.
    #[inline(always)]
    pub fn caller(&self) -> &'a Node {
        self.node.get().expect("segue bug: a recorded call has no node")
    }

    #[inline(always)]
    pub fn set_in_call(&self, is_in_call: bool) {
        self.is_in_call.set(is_in_call);
    }
}
