//! Dropping and freeing nodes that have ended, been stopped or lost. Children go before their parents.

use super::queues::{AFTER_CALLER, CLEANUPS, NEXT_CLEANUPS};
use super::{Core, Fault, Host, Scheduler, contain, log_quietly};
use crate::behaviour::{AnchorId, OwnerKey};
use crate::raw::QueueId;
use crate::target::{Anchor, Marks, Target, Watched};
use crate::tree::{Flags, Kind, Node, Queued, Role, State};

/// The queue of cleanups.
impl<'t> Scheduler<'t> {
    /// Acts on the inbox, and drops the nodes that have been stopped. Any node that is running must be among
    /// the callers.
    #[inline]
    pub fn clean_up(self) {
        if self.inbox().attention().is_raised() {
            self.run_cleanups();
        }
    }

    #[inline(never)]
    pub(super) fn run_cleanups(self) {
        self.inbox().attention().lower();
        loop {
            self.take_drops();
            self.take_wake_ups();
            let Some(node) = self.tree().first(CLEANUPS) else { return };
            let anchor = node.anchor().filter(|_| node.is(Flags::ANCHOR));
            // Cleanups that start and stop each other would otherwise never let the pass end.
            let later = if anchor.is_some_and(|id| self.targets.anchors[id].is(Marks::FROM_CLEANUP))
            {
                NEXT_CLEANUPS
            } else if self.has_caller_below(node) {
                AFTER_CALLER
            } else {
                self.drop_stopped(node);
                continue;
            };
            self.tree().unpark(node);
            self.enqueue(node, Queued::Cleanup, later);
        }
    }

    /// Whether `clean_up` has anything to drop.
    pub fn has_cleanups(self) -> bool {
        self.inbox().drops.has_items() || !self.tree().is_empty(CLEANUPS)
    }

    /// Moves the nodes of another queue to the back of the queue of cleanups.
    #[inline]
    pub(super) fn move_to_cleanups(self, from: QueueId) {
        if !self.tree().is_empty(from) {
            self.tree().append(CLEANUPS, from);
            self.inbox().attention().raise();
        }
    }

    #[inline]
    pub(super) fn retry_cleanups_after_caller(self) {
        self.move_to_cleanups(AFTER_CALLER);
    }

    /// Lets the coroutines that cleanups started in the last pass be cleaned up in this one.
    #[inline]
    pub fn admit_delayed_cleanups(self) {
        while let Some(id) = self.pass.from_cleanup.borrow_mut().pop() {
            if let Some(anchor) = self.targets.anchors.get(id) {
                anchor.set(Marks::FROM_CLEANUP, false);
            }
        }
        if !self.tree().is_empty(NEXT_CLEANUPS) {
            self.tree().append(NEXT_CLEANUPS, CLEANUPS);
            self.move_to_cleanups(NEXT_CLEANUPS);
        }
    }

    /// Stops a target. If `may_run` and the running code is no cleanup, it cleans up at once.
    pub fn stop_now(self, target: Target, may_run: bool) {
        self.stop_target(target);
        if may_run && !self.is_in_cleanup() {
            self.as_caller(|| self.run_cleanups());
        }
    }
}

impl<'t> Scheduler<'t> {
    /// Ends a coroutine that has returned, and has no parent.
    #[inline(always)]
    pub(super) fn end(self, root: Node<'t>, try_free: impl FnOnce() -> bool) -> Option<Node<'t>> {
        let place = root.place();
        match root.anchor() {
            Some(id) if root.child().is_none() && try_free() => self.end_anchor(id, place),
            _ => self.end_with_care(root),
        }
    }

    /// Hides and frees the anchor of a root that has been freed.
    #[inline(always)]
    fn end_anchor(self, id: AnchorId, place: u64) -> Option<Node<'t>> {
        let anchor = &self.parts().targets.anchors[id];
        if anchor.is(Marks::NEEDS_CARE | Marks::GROUPED) {
            return self.end_listed_anchor(id, anchor, place);
        }
        self.targets.end_root(id, anchor);
        None
    }

    /// The same for one that other tables know of.
    #[inline(never)]
    fn end_listed_anchor(self, id: AnchorId, anchor: &Anchor, place: u64) -> Option<Node<'t>> {
        if anchor.is(Marks::NEEDS_CARE) {
            self.targets.hide(id, anchor, place);
            self.free_anchor(id);
        } else {
            self.targets.end_grouped_root(id, anchor, place);
        }
        None
    }

    #[inline(never)]
    pub(super) fn end_with_care(self, root: Node<'t>) -> Option<Node<'t>> {
        self.cancel(root);
        self.drop_stopped(root);
        None
    }

    /// Drops the root of a stopped tree, which is not running, and takes it away from its parent.
    pub(super) fn drop_stopped(self, root: Node<'t>) {
        self.drop_tree(root);
        let Some(parent) = root.parent() else { return self.free(root) };
        match root.role() {
            Role::Started => self.unlink_started(root, parent),
            Role::Arm(Kind::Rebound) => {
                root.unlink(parent, parent.children().take_while(|&other| other != root).last());
                // The parent goes on without a result, as when `on` loses its entity.
                self.wake_parent_of_on(parent);
            }
            // Any other arm keeps its place until its scope is over, so that no list has to be searched.
            _ => return,
        }
        self.free(root);
    }

    fn unlink_started(self, child: Node<'t>, parent: Node<'t>) {
        let younger = child.anchor().and_then(|id| self.targets.younger_sibling(id).get());
        if let Some(older) = child.next().and_then(|older| older.anchor()) {
            self.targets.younger_sibling(older).set(younger);
        }
        child.unlink(
            parent,
            younger.map(|younger| self.node_of(younger)).or_else(|| parent.parts().last()),
        );
    }

    /// Stops, drops and frees all the children of a node that stays.
    pub(super) fn drop_children(self, parent: Node<'t>) {
        parent.children().for_each(|child| self.cancel(child));
        while let Some(child) = parent.child() {
            self.drop_child(child, parent, None);
        }
    }

    /// Drops and frees a child that has been cancelled, and that comes after `previous`, or else first.
    #[inline(always)]
    pub(super) fn drop_child(self, child: Node<'t>, parent: Node<'t>, previous: Option<Node<'t>>) {
        let is_plain =
            child.child().is_none() && child.state() == State::Stopped && !child.is(Flags::ANCHOR);
        self.unlink_and_drop(child, parent, previous, is_plain);
    }

    /// Like `cancel` and then `drop_child`, and quicker for a live leaf.
    #[inline(always)]
    pub(super) fn cancel_and_drop(self, child: Node<'t>, parent: Node<'t>, previous: Node<'t>) {
        let is_plain = child.child().is_none() && !child.is(Flags::ANCHOR | Flags::STOPPED);
        if is_plain {
            self.leave_wait(child);
            child.cancel();
        } else {
            self.cancel(child);
        }
        self.unlink_and_drop(child, parent, Some(previous), is_plain);
    }

    /// A child `is_plain` if it is a leaf, has no anchor, and is in no queue.
    #[inline(always)]
    fn unlink_and_drop(
        self,
        child: Node<'t>,
        parent: Node<'t>,
        previous: Option<Node<'t>>,
        is_plain: bool,
    ) {
        child.unlink(parent, previous);
        if !(is_plain
            && self.in_cleanup_of(
                child,
                #[inline(always)]
                || self.tree().dispose(child),
            ))
        {
            self.drop_and_free(child);
        }
    }

    #[inline(never)]
    fn drop_and_free(self, node: Node<'t>) {
        self.drop_tree(node);
        self.free(node);
    }

    /// Drops and frees the descendants of a node, which must have been cancelled. Then it drops the node's own
    /// frame. The caller frees the node.
    #[inline(always)]
    pub(super) fn drop_tree(self, root: Node<'t>) {
        self.leave_cleanups(root);
        if root.child().is_none() && !root.is_inert() {
            self.drop_frame(root);
        }
        if root.child().is_some() {
            self.drop_frames(root);
        }
    }

    /// A node that was stopped by itself may be dropped with its parent before its own turn comes.
    #[inline]
    fn leave_cleanups(self, node: Node<'t>) {
        if node.listing().is_some() {
            self.tree().remove(node);
            node.cancel();
        }
    }

    #[inline(never)]
    pub(super) fn drop_frames(self, root: Node<'t>) {
        let mut node = root;
        self.bring_started_forward(node);
        loop {
            if let Some(child) = node.child() {
                node = child;
                self.leave_cleanups(node);
                if !is_main_child(node) {
                    self.bring_started_forward(node);
                }
            } else if !node.is_inert() {
                // The next turn looks at the node again, since a destructor may have given it children.
                self.drop_frame(node);
            } else if let Some(parent) = node.parent().filter(|_| node != root) {
                node.unlink(parent, None);
                self.free(node);
                node = parent;
            } else {
                break;
            }
        }
    }

    #[inline(always)]
    fn drop_frame(self, node: Node<'t>) {
        self.in_cleanup_of(node, || node.clear());
    }

    /// Runs `drop`, which drops the frame of a node. If that panics, the node fails.
    #[inline(always)]
    fn in_cleanup_of<R: Default>(
        self,
        node: Node<'t>,
        drop: impl FnOnce() -> std::thread::Result<R>,
    ) -> R {
        let (was_cleaning, was_running) = (self.pass.is_cleaning.replace(true), self.running());
        self.tree().set_running(node);
        let result = drop().unwrap_or_else(|payload| {
            self.fail(node, payload);
            R::default()
        });
        self.pass.is_cleaning.set(was_cleaning);
        self.tree().set_running(was_running);
        result
    }

    /// Within an arm or a coroutine, all the coroutines from `start_child` clean up before any awaited child
    /// does, the latest first. This moves them to the front of its children, in that order.
    #[inline]
    fn bring_started_forward(self, root: Node<'t>) {
        let mut next = self.targets.has_children().then_some(root);
        while let Some(node) = next {
            next = node.parts().next().filter(|&child| is_main_child(child));
            let (last_part, mut previous) = (node.parts().last(), None);
            if node == root && last_part.is_none() {
                return;
            }
            while let Some(started) = last_part.map_or(node.child(), Node::next) {
                started.unlink(node, last_part);
                started.link(root, previous);
                previous = Some(started);
            }
        }
    }

    /// Frees a node that has no children, is in no list, and has nothing to drop.
    #[inline(always)]
    pub(super) fn free(self, node: Node<'t>) {
        if let Some(id) = node.anchor().filter(|_| node.is(Flags::ANCHOR)) {
            self.free_anchor(id);
        }
        assert!(self.tree().try_free(node), "segue bug: a node was freed before it was dropped");
    }

    /// Frees the anchor of the running node's first child, which is the arm of an `on` that has finished.
    pub fn free_anchor_of_on(self) {
        let arm = self
            .running()
            .child()
            .filter(|arm| arm.state() == State::Finished && arm.is(Flags::ANCHOR));
        if let Some((arm, id)) = arm.and_then(|arm| Some((arm, arm.anchor()?))) {
            arm.set(Flags::ANCHOR, false);
            self.free_anchor(id);
        }
    }

    #[inline(never)]
    fn free_anchor(self, id: AnchorId) {
        let anchor = &self.targets.anchors[id];
        if anchor.is(Marks::NUMBERED) {
            self.forget_script(id);
        }
        if anchor.is(Marks::HAS_GRACE) {
            self.timelines.iter().for_each(|timeline| _ = timeline.graces.borrow_mut().remove(id));
        }
        if anchor.is(Marks::WATCHED) {
            self.wake_watchers(Watched::Coroutine(id));
        }
        self.targets.remove(id, anchor);
    }
}

/// Whether a node carries on its parent's own line of work: it is an awaited child, or the first of several arms.
fn is_main_child(node: Node<'_>) -> bool {
    !matches!(node.role(), Role::Started | Role::Arm(Kind::Rebound)) && node.position() == 0
}

/// Stands in for the ECS layer while the scheduler is dropped.
struct Closing;

impl Host for Closing {
    fn check_owners(&self, _: Scheduler<'_>) {}

    fn describe(&self, owner: OwnerKey) -> String {
        format!("{owner:?}")
    }

    fn report(&self, fault: Fault) {
        log_quietly(|| log::error!("a destructor panicked: {}", fault.message));
    }

    fn spawn_job(&self, _: Box<dyn FnOnce() + Send>) -> Result<(), String> {
        Err("the scheduler is being dropped".to_owned())
    }
}

impl Drop for Core {
    /// Drops every frame, children first. They see no pass, so their `defer`s are discarded.
    fn drop(&mut self) {
        self.0.parts.config.rethrow_panics = false;
        self.with(|scheduler| {
            scheduler.admit_delayed_cleanups();
            scheduler.stop_all();
            Scheduler::hidden(|| {
                scheduler.with_host_lent(&Closing, || scheduler.run_cleanups());
                scheduler.pass_on_stalled_claims();
            });
        });
        Scheduler::hidden(|| contain(|| self.inbox().close()));
    }
}
