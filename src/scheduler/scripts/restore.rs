//! What a snapshot and a restore ask of the scheduler, besides the waits of nodes.

use std::panic::Location;

use rustc_hash::FxHashSet;

use super::Restoring;
use crate::behaviour::{AnchorId, AnchorKey, Phase, ScriptNumber, wait};
use crate::clock::{Clock, ClockState, Clocks, Deadline, Position};
use crate::raw::Holds;
use crate::scheduler::{Admitted, Frame, Scheduler};
use crate::target::{Marks, Rate, Target};
use crate::tree::{Flags, Node, Origin, Role};

/// Snapshots.
impl Scheduler<'_> {
    pub fn clock_state(self) -> (ClockState, f64) {
        (self.game().clocks.state(), self.scale.get())
    }

    /// Whether a restore can leave the script in this row as it is, if it was last captured in the state that is
    /// wanted.
    #[inline]
    pub fn can_stay(self, row: AnchorId) -> bool {
        let row = self.scripts.rows.get(row);
        row.is_some_and(|row| !(row.has_changed.get() || row.has_held_id.get()))
    }

    /// Says whether a script differs from the state that was last captured.
    pub fn set_changed(self, script: AnchorId, has_changed: bool) {
        self.scripts.set_changed(script, has_changed);
        if !has_changed && self.is_script(script) {
            self.node_of(script).walk(|node| {
                node.set(Flags::TOUCHED, false);
                true
            });
        }
    }

    /// Calls `visit` with each row that has changed, and forgets it unless `visit` fails. `visit` is also given three rows whose
    /// turns are to come, the furthest first.
    pub fn take_changed<E>(
        self,
        mut visit: impl FnMut(AnchorId, [Option<AnchorId>; 3]) -> Result<(), E>,
    ) -> Result<(), E> {
        let changed = &self.scripts.changed;
        let from_end = |turns: usize| changed.borrow().iter().rev().nth(turns).copied();
        while let Some(id) = from_end(0) {
            self.prefetch_nodes(from_end);
            let row = &self.scripts.rows[id];
            if row.has_changed.get() {
                visit(id, [12, 8, 4].map(from_end))?;
                self.set_changed(id, false);
            }
            changed.borrow_mut().pop();
            row.is_listed.set(false);
        }
        Ok(())
    }

    /// Starts loading the nodes of the scripts that are about to be visited. `coming` gives the one that is some turns ahead.
    #[inline]
    pub fn prefetch_nodes(self, coming: impl Fn(usize) -> Option<AnchorId>) {
        let root = |turns| Some(self.targets.anchors.get(coming(turns)?)?.node.get());
        root(8).into_iter().for_each(|root| self.tree().prefetch(root));
        let top = |turns| self.tree().upgrade(root(turns)?)?.child();
        [top(5), top(2).and_then(Node::child)].into_iter().flatten().for_each(Node::prefetch);
        coming(8).into_iter().for_each(|later| self.scripts.rows.prefetch(later));
        coming(12).into_iter().for_each(|later| self.targets.anchors.prefetch(later));
    }

    /// Calls `deliver` once with each live script that a target names, or that has an `on` which it names.
    pub fn for_each_script_named(self, target: Target, mut deliver: impl FnMut(AnchorId)) {
        self.take_drops();
        let (Some(aim), mut through_arms) = (self.aim(target), FxHashSet::default()) else {
            return;
        };
        self.for_each_named(aim, |anchor| {
            let script = self.targets.coroutine_of(anchor);
            // An arm on the script's own entity does not count, since the script itself is named too. Of several arms, the first does.
            let is_elsewhere = || self.node_of(script).owner() != self.node_of(anchor).owner();
            if self.is_script(script)
                && (anchor == script || is_elsewhere() && through_arms.insert(script))
            {
                deliver(script);
            }
        });
    }
}

/// Restores.
impl<'t> Scheduler<'t> {
    /// Stops all but the scripts if the restore is of `Everything`.
    pub fn begin_restore(self, restoring: Restoring) {
        self.take_drops();
        self.scripts.restoring.set(restoring);
        // To get back its place among the others in a queue, a script must leave and join it again.
        for queue in self.fifo_queues() {
            self.tree().scan(queue, |entry| {
                self.touch(entry.node);
                true
            });
        }
        let watchers = self.targets.watches.values().map(|watch| watch.watcher);
        watchers.filter_map(|it| self.tree().upgrade(it)).for_each(|node| self.touch(node));
        if restoring == Restoring::Everything {
            self.end_resimulation();
            self.unsaved_roots().for_each(|root| self.stop_anchor(root));
        }
        self.admit_delayed_cleanups();
    }

    /// The live coroutines that have no parent and are not scripts.
    pub fn unsaved_roots(self) -> impl Iterator<Item = AnchorId> {
        self.parts().targets.roots().filter(move |&root| !self.is_script(root))
    }

    /// Notes that the game runs these phases, and where. It must come after `set_clock_state`, which moves the frame.
    pub fn set_phase_positions(self, positions: impl Iterator<Item = (Phase, Position)>) {
        let (phases, frame) = (&self.phases, self.time().frame());
        for id in phases.ids().filter(|&id| phases.last_ran(id).is_some()) {
            phases.set_last_ran(id, frame);
        }
        for (id, position) in positions.map(|(phase, position)| (self.phase_id(phase), position)) {
            phases.set_last_ran(id, frame);
            phases.order.set_position(id, position);
        }
    }

    /// Sets the clocks. Scripts keep their deadlines, and the others what is left of their waits and graces.
    pub fn set_clock_state(self, (state, scale): (ClockState, f64)) {
        self.scale.set(scale);
        self.move_clocks(state, |anchor| !self.is_numbered(anchor));
    }

    /// Sets the clocks to zero. All coroutines keep what is left of their waits and graces.
    pub fn restart_clocks(self) {
        self.end_resimulation();
        self.targets.roots().for_each(|root| self.touch(self.node_of(root)));
        self.move_clocks(Clocks::new(1.0, 1.0).state(), |_| true);
        self.set_phase_positions(std::iter::empty());
    }

    /// The coroutines that `follows` picks keep what is left of their waits and graces. The others keep their deadlines, and
    /// lose their graces.
    fn move_clocks(self, state: ClockState, follows: impl Fn(AnchorId) -> bool) {
        let (game, clocks) = (self.game(), &self.game().clocks);
        let (before, time) = (Clock::ALL.map(|clock| clocks.now(clock)), clocks.time().time());
        let ticks = [false, true].map(|is_fixed| clocks.tick(is_fixed));
        let moment = clocks.moment();
        clocks.set_state(state);
        game.timers.rewind(self.tree(), clocks);

        for root in self.targets.roots().filter(|&root| follows(root)) {
            self.node_of(root).walk(|node| {
                self.shift_stay(node, clocks.moment() - moment);
                let deadline = node.deadline();
                if node.has_deadline() && node.rate(deadline.clock) != 0.0 {
                    let left = deadline.value - before[deadline.clock as usize];
                    node.move_deadline(Deadline::after(left, deadline.clock, 1.0, clocks));
                    self.move_timer(node);
                }
                true
            });
        }
        for home in self.phases.ids() {
            let is_fixed = self.phases.is_fixed(home);
            let (old, new) = (ticks[usize::from(is_fixed)], clocks.tick(is_fixed));
            self.for_each_frame_waiter(home, |node| {
                node.set_last_tick(new.wrapping_sub((node.last_tick() != old).into()));
            });
        }
        let mut graces = game.graces.borrow_mut();
        for (anchor, end) in graces.sorted() {
            graces.remove(anchor);
            if follows(anchor) {
                graces.limit(anchor, end - time + clocks.time().time());
            }
        }
    }

    /// Keeps the age of a node's wait as it was, although the real time has jumped by `shift`.
    pub(super) fn shift_stay(self, node: Node<'t>, shift: f32) {
        let (line, began) = node.stay();
        node.set_stay((line, (began + shift).min(self.moment())));
    }

    /// Stops the scripts whose rows `is_unwanted` picks, and cleans up all that is stopped.
    pub fn discard_scripts(self, is_unwanted: impl Fn(AnchorId) -> bool) {
        for script in self.targets.roots().filter(|&root| is_unwanted(root) && self.is_script(root))
        {
            self.stop_anchor(script);
        }
        self.admit_delayed_cleanups();
        self.clean_up();
    }

    /// Drops all of a live script's frames. It keeps its anchor, and whatever names that.
    pub fn empty_script(self, script: AnchorId) {
        let root = self.node_of(script);
        root.children().for_each(|child| self.cancel(child));
        self.leave_wait(root);
        root.wait_forever();
        self.drop_frames(root);
        self.take_drops();
    }

    /// Makes a script that `admit` has let in, as if it had been emptied, and gives its anchor.
    pub fn install_empty(self, admitted: Admitted, number: ScriptNumber) -> AnchorKey {
        let frame = |_| self.vacancy().fill(wait::forever());
        let (_, key) = self.install_script(admitted, number, frame, Location::caller());
        self.empty_script(key.id);
        key
    }

    /// Makes the root of a script that `admit` has let in. `make` is given its anchor, and makes its frame.
    pub fn install_script(
        self,
        mut admitted: Admitted,
        number: ScriptNumber,
        make: impl FnOnce(AnchorId) -> Frame,
        location: &'static Location<'static>,
    ) -> (Node<'t>, AnchorKey) {
        let anchor = self.add_anchor(&admitted);
        self.make_script(anchor.0, &mut admitted.origin, number);
        let root = self.adopt(make(anchor.0));
        (root, self.install::<false>(root, admitted.origin, anchor, location))
    }

    /// Gives a script that has been emptied a new root, with nothing that would disturb a replay.
    pub fn renew_script(
        self,
        script: AnchorId,
        frame: Frame,
        location: &'static Location<'static>,
    ) -> Node<'t> {
        let (old, root, anchor) =
            (self.node_of(script), self.adopt(frame), &self.targets.anchors[script]);
        let flags = old.flags() & (Flags::ANCHOR | Flags::SAVED | Flags::FIXED);
        let (owner, place, home) = (old.owner(), old.place(), old.home());
        root.begin_as_root(Origin { owner, place, home, flags }, script, (location, self.moment()));
        root.wait_forever();
        anchor.node.set(self.tree().downgrade(root));
        self.targets.store_rate(script, anchor, Rate::default());
        self.scripts.rows[script].has_held_id.set(false);
        old.set(Flags::ANCHOR, false);
        self.free(old);
        root
    }

    /// Resumes a node during a restore, and whatever goes on after it.
    pub fn replay(self, node: Node<'t>) {
        self.leave_wait(node);
        self.catching(|| self.take_turn(node));
    }

    /// Has starts wait for the next pass, as they do in a cleanup, or ends that.
    pub fn hold_back_starts(self, on: bool) {
        self.pass.defers.update(|defers| if on { defers + 1 } else { defers - 1 });
    }

    /// Runs a script that has a new root up to its first wait, as a live one. It does so even if the script, or an arm of it, is paused.
    pub fn run_patched(self, script: AnchorKey, is_asked: bool, is_stopped: bool) {
        let root = self.node_of(script.id);
        root.set(Flags::ASKED, is_asked || root.is(Flags::ASKED));
        root.set(Flags::PAUSED, false);
        root.set_speed(1.0);
        self.targets.store_rate(script.id, &self.targets.anchors[script.id], Rate::default());
        self.scripts.patched.set(Some(script.id));
        self.replay(root);
        self.scripts.patched.set(None);
        match self.targets.anchors.find_live(script) {
            Some(_) if is_stopped => self.stop_anchor(script.id),
            Some(_) => self.retune(script.id, true),
            None => {}
        }
        self.clean_up();
    }

    /// Has the running tween or repeat reach its deadline after `left` at the latest.
    pub fn shorten_deadline(self, left: f64) {
        let (node, deadline) = (self.running(), self.running().deadline());
        if node.has_deadline()
            && !node.is(Flags::PAST_DEADLINE)
            && left < self.time_until(node, deadline)
        {
            self.set_time_until(node, left, deadline.clock);
        }
    }

    /// Has a replayed node return, but not go on to its parent. Says whether it did.
    pub fn return_again(self, node: Node<'t>) -> bool {
        // A paused node goes no further than its own end.
        node.set(Flags::PAUSED, true);
        self.replay(node);
        node.set(Flags::PAUSED, false);
        node.holds() == Holds::Output
    }

    /// Frees the condition of a replayed node, or else the arms that it has lost, as their end had done.
    pub fn end_wait_for_children(self, node: Node<'t>) {
        node.set(Flags::LIMITED, false);
        match node.child().map(|child| child.role()) {
            Some(Role::Wait) => self.drop_children(node),
            Some(Role::Arm(_)) => self.drop_losers(node, |arm| arm.is(Flags::STOPPED)),
            _ => {}
        }
    }

    /// Drops an arm of a replayed script that had lost, or had ended with no use for its result.
    pub fn drop_lost_arm(self, arm: Node<'t>) {
        self.cancel(arm);
        self.drop_tree(arm);
    }

    /// Ends the restore, but for giving the replayed scripts their rates and their waits.
    pub fn end_replays(self) {
        self.clean_up();
        self.scripts.restoring.set(Restoring::No);
    }

    /// Brings a replayed script's speed, pause and request to stop up to date. None of its nodes may have its wait yet.
    #[inline]
    pub fn retune_replayed(self, script: AnchorId, is_asked: bool, has_arms: bool) {
        if is_asked {
            self.node_of(script).walk(|node| {
                node.set(Flags::ASKED, true);
                true
            });
        }
        if !self.targets.is_untuned() {
            self.retune(script, has_arms);
        }
    }

    /// Applies the changes of speed and pause that the restore has put off. The replays have taken their holds
    /// again, so most of these end up as they were.
    pub fn end_restore(self) {
        while let Some(id) = self.scripts.untuned.borrow_mut().pop() {
            if self.targets.anchors.get(id).is_some_and(|anchor| anchor.is(Marks::LIVE)) {
                self.retune(id, self.targets.exempts_a_child());
            }
        }
    }
}
