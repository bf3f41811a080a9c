//! Knows which journal the running code's calls go into.

use std::cell::Cell;

use super::Node;
use crate::runtime::refuse;

/// What becomes of a call on an `Sx`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Mode {
    /// It is made and not recorded. Either no script's own code is running, or this is inside another
    /// call, whose result stands for all that happens in it. During a restore, it is not made at all.
    #[default]
    Unrecorded,
    /// It is made, and its result goes into the journal.
    Recorded,
    /// Its result comes from the journal.
    Replayed,
}

/// Each pass has one.
#[derive(Default)]
pub(crate) struct Recorder<'a> {
    /// The node of the script that is running. Looking it up by its id would slow every call.
    node: Cell<Option<&'a Node>>,
    pub mode: Cell<Mode>,
}

/// Puts a recorder back as it was when this is dropped.
pub(crate) struct Entered<'r, 'a> {
    recorder: &'r Recorder<'a>,
    outer: (Option<&'a Node>, Mode),
}

impl Drop for Entered<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.recorder.node.set(self.outer.0);
        self.recorder.mode.set(self.outer.1);
    }
}

impl<'a> Recorder<'a> {
    /// Has calls use this node, until the result is dropped. Without one, they must be `Unrecorded`.
    #[inline(always)]
    pub fn enter(&self, node: Option<&'a Node>, mode: Mode) -> Entered<'_, 'a> {
        Entered { recorder: self, outer: (self.node.replace(node), self.mode.replace(mode)) }
    }

    /// The node of the running script, where only that script's own code should be running.
    #[inline]
    #[track_caller]
    pub fn expect_node(&self) -> &'a Node {
        if self.mode.get() == Mode::Unrecorded {
            refuse("a script was resumed by hand; run it with `segue::save::yield_from!`")
        }
        self.caller()
    }

    /// The node of the script that is making a recorded or replayed call.
    #[inline(always)]
    pub fn caller(&self) -> &'a Node {
        self.node.get().expect("segue bug: a recorded call has no node")
    }
}
