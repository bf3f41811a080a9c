//! Starting coroutines.
//!
//! A start has three parts. `admit` decides whether it happens, the caller moves the behaviour into the pool, and
//! `install` makes a root node of that. Only the middle part is generic. The root is then queued, or launched at once.

use std::panic::{Location, resume_unwind};

use super::body::run_starts;
use super::queues::{self, CLEANUPS, REPLACED, REPLACED_NOW};
use super::{Admitted, Frame, Parts, Scheduler, StartError, contain, refuse};
use crate::behaviour::{AnchorId, AnchorKey, CoroutineId, Step};
use crate::raw::Body;
use crate::target::{Anchor, Marks};
use crate::tree::{Flags, Node, NodeKey, Origin, Queued, Record, Role, State};

/// The most starts that may run one inside another.
pub(super) const MOST_NESTED: usize = 64;

impl<'t> Scheduler<'t> {
    /// Makes the anchor of a coroutine that has been let in. The caller must `install` its root before it calls anything
    /// else that may look at anchors.
    #[inline(always)]
    pub fn add_anchor(self, admitted: &Admitted) -> (AnchorId, &'t Anchor) {
        self.parts().targets.add_root(admitted.owner, admitted.label)
    }

    /// Makes a new node the root of a coroutine, and gives its anchor's key. `IS_PLAIN` says that no skip, speed or pause can
    /// apply to it.
    #[inline(always)]
    pub fn install<const IS_PLAIN: bool>(
        self,
        root: Node<'t>,
        origin: Origin,
        (id, anchor): (AnchorId, &Anchor),
        location: &'static Location<'static>,
    ) -> AnchorKey {
        let key = AnchorKey { id, generation: anchor.generation() };
        anchor.node.set(self.tree().downgrade(root));
        root.begin_as_root(origin, id, (location, self.moment()));
        if !IS_PLAIN && (self.skipped().target.get().is_some() || !self.targets.is_untuned()) {
            self.adapt_new_root(root, id);
        }
        key
    }

    /// Has a new root join the skip that is under way, and take its speed and pause.
    #[inline(never)]
    #[cold_call]
    fn adapt_new_root(self, root: Node<'t>, id: AnchorId) {
        if self.skipped().target.get().is_some() {
            self.join_skip(root, id);
        }
        if !self.targets.is_untuned() {
            self.take_drops();
            self.tune_new_anchor(root, id, None);
        }
    }

    /// Gives a new node its anchor, installs it, and queues it. It is not called in a pass, so no skip is under way.
    #[inline(always)]
    pub fn install_queued<B: Body<Record, Parts, Yield = Step>>(
        self,
        root: Node<'t>,
        admitted: Admitted,
        location: &'static Location<'static>,
    ) -> AnchorKey {
        self.start_loop.set(run_starts::<B>);
        if admitted.is_bare() && self.targets.is_untuned() {
            self.queue_root::<true>(root, &Admitted::BARE, location)
        } else {
            self.queue_any(root, &{ admitted }, location)
        }
    }

    #[inline(never)]
    fn queue_any(
        self,
        root: Node<'t>,
        admitted: &Admitted,
        location: &'static Location<'static>,
    ) -> AnchorKey {
        self.queue_root::<false>(root, admitted, location)
    }

    #[inline(always)]
    fn queue_root<const IS_PLAIN: bool>(
        self,
        root: Node<'t>,
        admitted: &Admitted,
        location: &'static Location<'static>,
    ) -> AnchorKey {
        let key =
            self.install::<IS_PLAIN>(root, admitted.origin, self.add_anchor(admitted), location);
        self.queue_start(root);
        key
    }

    /// Like `install_queued`, but it launches the coroutine.
    #[inline(always)]
    pub fn install_launched(
        self,
        root: Node<'t>,
        admitted: &Admitted,
        location: &'static Location<'static>,
        may_run: bool,
    ) -> AnchorKey {
        if admitted.is_bare() && may_run {
            self.launch_root::<true>(root, &Admitted::BARE, location, true)
        } else {
            self.launch_root::<false>(root, &{ *admitted }, location, may_run)
        }
    }

    /// The copy that `IS_BARE` is for a start that asks for nothing, and may run.
    #[inline(never)]
    fn launch_root<const IS_BARE: bool>(
        self,
        root: Node<'t>,
        admitted: &Admitted,
        location: &'static Location<'static>,
        may_run: bool,
    ) -> AnchorKey {
        let admitted = if IS_BARE { &Admitted::BARE } else { admitted };
        let key = self.install::<false>(root, admitted.origin, self.add_anchor(admitted), location);
        self.launch(root, IS_BARE || may_run);
        key
    }

    /// Has a coroutine that has not run take its first step in the next pass.
    #[inline(always)]
    pub fn queue_start(self, root: Node<'t>) {
        self.enqueue(root, Queued::Start, queues::next_starts(root.is(Flags::SKIPPING)));
    }

    /// Has a coroutine that was just queued start in the pass that is under way instead.
    pub fn hasten(self, id: CoroutineId) {
        let root = self.find(id).map(|key| self.node_of(key.id));
        if let Some(root) = root.filter(|root| root.state() == State::Queued(Queued::Start)) {
            self.leave_wait(root);
            self.enqueue(root, Queued::Start, queues::starts(false));
        }
    }

    /// Drops a frame whose start was refused.
    #[cold]
    pub fn discard(self, frame: Frame) {
        let node = self.adopt(frame);
        contain(|| node.clear().unwrap_or_else(|panic| resume_unwind(panic)));
        self.tree().try_free(node);
    }

    /// Whether the running node may start a child. It may not if it has been stopped.
    pub fn admit_child(self) -> Result<bool, StartError> {
        self.check_room()?;
        if self.running().is(Flags::SAVED) {
            refuse("a script cannot use `start_child`; use `during`, `all`, or `sx.start`");
        }
        Ok(!self.is_stopped())
    }

    /// Makes a coroutine that stops when the running node ends, and launches it.
    pub fn install_child(
        self,
        frame: Frame,
        location: &'static Location<'static>,
        may_run: bool,
    ) -> CoroutineId {
        let (parent, child) = (self.running(), self.adopt(frame));
        let above = parent.anchor().expect("segue bug: a live node has no anchor");
        let (id, anchor) = self.targets.add_below(above, None);
        anchor.node.set(self.tree().downgrade(child));
        child.begin_below(parent, Role::Started.into(), location);
        child.set_stay((location, self.moment()));
        child.link(parent, parent.parts().last());
        if let Some(older) = child.next().and_then(|older| older.anchor()) {
            self.targets.younger_sibling(older).set(Some(id));
        }
        child.set_anchor(id);
        child.set(Flags::ASKED | Flags::IN_RACE, false);
        self.targets.store_rate(
            id,
            anchor,
            self.targets.stored_rate(above, &self.targets.anchors[above]),
        );
        let key = self.targets.anchors.key_of(id);
        self.launch(child, may_run);
        self.plain_id(key)
    }

    /// Runs a new coroutine to its first yield, if `may_run` and nothing else stands in the way. Otherwise it
    /// queues the start.
    #[inline(always)]
    pub fn launch(self, root: Node<'t>, may_run: bool) {
        let starter = self.running();
        #[cfg(feature = "save")]
        if starter.is(Flags::SAVED) {
            self.note_start_by_script(root);
        }
        if self.pass.is_cleaning.get()
            && let Some(id) = root.anchor()
        {
            self.targets.anchors[id].set(Marks::FROM_CLEANUP, true);
            self.pass.from_cleanup.borrow_mut().push(id);
        }
        if !may_run || self.is_in_cleanup() || self.agenda.callers() >= MOST_NESTED {
            return self.queue_live_start(root);
        }
        self.as_caller(
            #[inline(always)]
            move || {
                let is_clear = self.tree().is_empty(REPLACED) || self.drop_replaced();
                if !is_clear || root.is(Flags::STOPPED) || self.is_set_paused(root) {
                    return self.queue_live_start(root);
                }
                let key = self.tree().key_of(root);
                root.proceed();
                self.catching(
                    #[inline(always)]
                    move || self.take_turn(root),
                );
                if self.inbox().attention().is_raised() {
                    self.drop_if_stopped(key, starter);
                }
            },
        );
    }

    /// A new coroutine that has stopped itself or failed has yielded now, so its starter need not wait for its cleanup.
    /// If the starter has been stopped too, they clean up in the order in which they were stopped.
    #[inline(never)]
    fn drop_if_stopped(self, key: NodeKey, starter: Node<'t>) {
        self.take_mail();
        if (starter == self.tree().nobody() || !starter.is(Flags::STOPPED))
            && let Some(root) = self.tree().find(key)
            && root.listing().is_some_and(|listing| listing.queue == CLEANUPS)
        {
            self.drop_stopped(root);
        }
    }

    fn queue_live_start(self, root: Node<'t>) {
        self.move_to_cleanups(REPLACED);
        if !root.is(Flags::STOPPED) {
            self.queue_start(root);
        }
    }

    /// Cleans up the coroutines that a start replaces. If one of them is running, it cleans up none and returns
    /// `false`.
    fn drop_replaced(self) -> bool {
        let (tree, mut is_clear) = (self.tree(), true);
        tree.scan(REPLACED, |replaced| {
            is_clear = !self.has_caller_below(replaced.node);
            is_clear
        });
        if is_clear {
            // A cleanup may start with `replacing` too, and so needs that queue to be empty.
            tree.append(REPLACED_NOW, REPLACED);
            while let Some(replaced) = tree.first(REPLACED_NOW) {
                self.drop_stopped(replaced);
            }
        }
        is_clear
    }
}
