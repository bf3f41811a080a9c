//! Stopping nodes, and asking them to stop. This only marks them, because systems call it from worker threads.
//! Their frames are dropped later, inside a pass.

use super::queues::CLEANUPS;
use super::{Scheduler, Timeline};
use crate::behaviour::{AnchorId, Ctx, OwnerKey};
use crate::clock::tolerance;
use crate::raw::QueueId;
use crate::target::{Marks, OwnerId, Target, Watched};
use crate::tree::{Aside, Flags, Node, Queued, State, Woken};

impl<'t> Scheduler<'t> {
    #[inline]
    pub fn stop_target(self, target: Target) {
        if let Some(aim) = self.aim(target) {
            self.for_each_named(aim, |anchor| self.stop_anchor(anchor));
        }
    }

    pub fn stop_all(self) {
        if self.has_scripts() {
            return self.stop_target(Target::All);
        }
        self.targets.roots().for_each(|root| self.stop_anchor(root));
    }

    /// Stops an owner's anchors, and says whether it had any.
    pub fn stop_owner(self, owner: OwnerId) -> bool {
        let anchors = || self.targets.owners.anchors(owner);
        let had_any = anchors().next().is_some();
        if had_any && self.has_scripts() {
            self.visit_listed(|list| list.extend(anchors()), |anchor| self.stop_anchor(anchor));
        }
        // Stopping an anchor takes it out of the list.
        while let Some(anchor) = anchors().next() {
            self.stop_anchor(anchor);
        }
        had_any
    }

    /// If an owner has scripts that have not begun, stops its other anchors and returns `true`.
    ///
    /// Such a script must fare the same whether or not its entity had been seen before it went, since a snapshot
    /// does not record that.
    pub fn stop_all_but_new_scripts(self, owner: OwnerId) -> bool {
        let is_new = |anchor: &AnchorId| self.is_script(*anchor) && self.is_unbegun(*anchor);
        let anchors = || self.targets.owners.anchors(owner);
        let has_any = self.has_scripts() && anchors().any(|anchor| is_new(&anchor));
        if has_any {
            let others = anchors().filter(|anchor| !is_new(anchor));
            self.visit_listed(|list| list.extend(others), |anchor| self.stop_anchor(anchor));
        }
        has_any
    }

    fn is_unbegun(self, anchor: AnchorId) -> bool {
        matches!(
            self.node_of(anchor).state(),
            State::Queued(Queued::Start) | State::Aside(Aside::Start)
        )
    }

    /// Like `remove_owner`, once another entity has the owner's id. The starts that have not begun are taken to be for that one.
    pub fn renew_owner(self, owner: OwnerId, key: OwnerKey) {
        let begun = self.targets.owners.anchors(owner).filter(|&anchor| !self.is_unbegun(anchor));
        self.visit_listed(|list| list.extend(begun), |anchor| self.stop_anchor(anchor));
        self.wake_watchers(Watched::Owner(key));
        self.targets.forget_tunings_of(key);
    }

    /// Stops the anchors of an owner whose entity is gone, wakes those that watch it, and forgets what was set
    /// on it. Says whether it had any anchors.
    pub fn remove_owner(self, owner: OwnerId, key: OwnerKey) -> bool {
        let had_any = self.stop_owner(owner);
        self.wake_watchers(Watched::Owner(key));
        self.targets.remove_owner(owner, key);
        had_any
    }

    pub fn stop_anchor(self, anchor: AnchorId) {
        self.stop(self.node_of(anchor));
    }

    /// Stops a node and its descendants, and has them cleaned up as soon as nothing is running.
    #[inline]
    pub(super) fn stop(self, node: Node<'t>) {
        self.stop_into(node, CLEANUPS);
    }

    pub(super) fn stop_into(self, node: Node<'t>, queue: QueueId) {
        if !node.is(Flags::STOPPED) {
            self.cancel(node);
            self.enqueue(node, Queued::Cleanup, queue);
            self.inbox().attention().raise();
        }
    }

    /// Marks a node and its descendants as stopped, and takes them out of every wait and group. The caller must
    /// see to it that they are dropped.
    #[inline(always)]
    pub(super) fn cancel(self, root: Node<'t>) {
        if root.child().is_some() || root.is(Flags::ANCHOR) {
            self.cancel_tree(root);
        } else {
            self.cancel_one(root);
        }
    }

    #[inline(never)]
    fn cancel_tree(self, root: Node<'t>) {
        root.walk(
            #[inline(always)]
            |node| self.cancel_one(node),
        );
    }

    /// Says whether it was live. The descendants of a stopped node are all stopped.
    #[inline(always)]
    fn cancel_one(self, node: Node<'t>) -> bool {
        let (is_live, is_anchor) = (!node.is(Flags::STOPPED), node.is(Flags::ANCHOR));
        if is_live {
            self.leave_wait(node);
            node.cancel();
            if is_anchor {
                self.hide(node);
            }
        }
        is_live
    }

    /// Keeps targets from finding an anchor's node, unless that has been done.
    #[inline]
    pub(super) fn hide(self, node: Node<'t>) {
        let id = node.anchor().expect("segue bug: an anchor has no row");
        let anchor = &self.targets.anchors[id];
        if anchor.is(Marks::LIVE) {
            self.targets.hide(id, anchor, node.place());
        }
    }
}

/// Asking to stop.
impl Scheduler<'_> {
    /// `grace` is not NaN or negative.
    pub fn ask_to_stop(self, target: Target, grace: f64) {
        let Some(aim) = self.aim(target) else { return };
        self.for_each_named(aim, |anchor| {
            let now = self.timeline_of(self.node_of(anchor)).clocks.time().time();
            self.limit_grace(anchor, now + (grace - tolerance(grace)));
            self.ask_anchor(anchor);
        });
    }

    /// Lets an anchor's tree know that it has been asked to stop.
    pub fn ask_anchor(self, anchor: AnchorId) {
        let root = self.node_of(anchor);
        self.touch(root);
        // The coroutines from `start_child` are woken before the coroutine that they belong to.
        for wakes_own in [false, true] {
            root.walk(|node| {
                node.set(Flags::ASKED, true);
                if node.state() == State::UntilAsked
                    && (wakes_own || self.id_of_node(node) != self.id_of(anchor))
                {
                    self.make_runnable(node, Woken::Plain, node.last_ran());
                }
                !node.is(Flags::STOPPED)
            });
        }
    }

    /// Has an anchor stopped at this game time, unless its grace ends sooner already.
    pub fn limit_grace(self, anchor: AnchorId, end: f64) {
        self.targets.anchors[anchor].set(Marks::HAS_GRACE, true);
        self.timeline_of(self.node_of(anchor)).graces.borrow_mut().limit(anchor, end);
    }

    /// Stops the anchors whose grace has ended by the frame that has just begun.
    #[inline]
    pub(super) fn end_graces(self, timeline: &Timeline) {
        let now = timeline.clocks.time().time();
        while let Some(anchor) = timeline.graces.borrow_mut().pop_ended(now) {
            // The arm of an `on` that has ended keeps its result while its parent is paused.
            if self.targets.anchors[anchor].is(Marks::LIVE) {
                self.stop_anchor(anchor);
            }
        }
    }
}

impl Ctx {
    /// Whether this coroutine has been asked to stop. See
    /// [`Coroutines::ask_to_stop`](crate::Coroutines::ask_to_stop).
    #[doc(alias = "IsCancellationRequested")]
    #[must_use]
    #[track_caller]
    pub fn is_asked_to_stop(self) -> bool {
        Scheduler::current(|scheduler| scheduler.running().is(Flags::ASKED))
    }
}
