//! Launches the arms of a scope, and acts on their ends.
//!
//! Of the arms of a race that end in one pass, the earliest listed wins. So a later arm only *leads* until
//! the last stage of the pass, where the races that still have a leader are settled.

use super::call::STRAY;
use super::drive::{MOST_NARROW, Task};
use super::queues::PhaseQueue;
use super::{Scheduler, Timeline};
use crate::behaviour::PhaseId;
use crate::scope::{self, Verdict};
use crate::tree::{Flags, Kind, Node, Role, State, Woken};

impl<'t> Scheduler<'t> {
    /// Handles `Step::Join`. The arms begin in the order listed, so the first goes on at once.
    #[inline(never)]
    pub(super) fn launch_arms(self, parent: Node<'t>) -> Option<Node<'t>> {
        if parent.state() != State::Running {
            return self.again_after_step(parent, Self::launch_arms);
        }
        let Some(first) = parent.child().filter(|&arm| is_new_arm(arm)) else {
            return self.fail_with(parent, STRAY);
        };
        if first.position() > 0 {
            return self.line_up(parent, first);
        }
        self.begin_arms(parent, first, if first.is(Flags::LAST_ARM) { 1 } else { 2 })
    }

    /// Puts the arms that a node has just made in the order listed, since each was added in front of the one before.
    #[inline(never)]
    fn line_up(self, parent: Node<'t>, last: Node<'t>) -> Option<Node<'t>> {
        let (mut first, count) = (last, last.position() + 1);
        while let Some(position) = first.position().checked_sub(1) {
            let before = last.next().filter(|&arm| is_new_arm(arm) && arm.position() == position);
            let Some(before) = before else { return self.fail_with(parent, STRAY) };
            before.unlink(parent, Some(last));
            before.link(parent, None);
            before.set(Flags::LAST_ARM, false);
            first = before;
        }
        if count > MOST_NARROW {
            let (parent, fuel) =
                (self.tree().key_of(parent), self.agenda.fuel.get().saturating_sub(1));
            self.agenda.push(Task::Wide { parent, fuel, spent: 0 });
        }
        self.begin_arms(parent, first, count)
    }

    #[inline(always)]
    fn begin_arms(self, parent: Node<'t>, first: Node<'t>, count: u32) -> Option<Node<'t>> {
        let is_all = first.role() == Role::Arm(Kind::All);
        if !self.spend_fuel() {
            return self.fail_overworked(parent);
        }
        first.proceed();
        parent.await_arms(if is_all { count } else { self.pass_number() });
        if let Some(second) = first.next().filter(|_| count > 1) {
            self.agenda.push(Task::Arm(self.tree().key_of(second)));
        }
        Some(first)
    }

    /// Handles `Step::JoinWithin`, which makes a scope with one arm a timeout.
    #[inline(never)]
    pub(super) fn launch_within(self, parent: Node<'t>, limit: f64) -> Option<Node<'t>> {
        // Reading the flags just after one byte of them has been written would stall the processor.
        let flags = parent.flags() | Flags::LIMITED;
        let arm = self.launch_arms(parent)?;
        parent.set_flags(flags);
        if flags.has(Flags::UNUSUAL_TIME) {
            self.limit_with_care(parent, limit);
        } else {
            self.limit(parent, limit);
        }
        Some(arm)
    }

    #[inline(never)]
    fn limit_with_care(self, timeout: Node<'t>, limit: f64) {
        self.limit(timeout, limit);
    }

    /// Has a timeout sleep until its time is up. A time of zero or less means the next frame.
    #[inline(always)]
    fn limit(self, timeout: Node<'t>, length: f64) {
        if length > 0.0 {
            self.sleep_for(timeout, length, timeout.game_clock());
        } else {
            self.sleep_for_frames(timeout, 1);
        }
    }

    /// Handles an arm that has returned, and gives the node that goes on at once.
    #[inline(always)]
    pub(super) fn finish_arm(self, arm: Node<'t>, kind: Kind) -> Option<Node<'t>> {
        // The first arm of a race ends its scope without further ado, and has a copy of its own.
        if kind == Kind::Race && arm.position() == 0 {
            self.finish_first_of_race(arm)
        } else {
            self.finish_any_arm(arm, kind)
        }
    }

    #[inline(never)]
    fn finish_first_of_race(self, arm: Node<'t>) -> Option<Node<'t>> {
        self.end_arm(arm, (Kind::Race, 0))
    }

    #[inline(never)]
    fn finish_any_arm(self, arm: Node<'t>, kind: Kind) -> Option<Node<'t>> {
        self.end_arm(arm, (kind, arm.position()))
    }

    #[inline(always)]
    fn end_arm(self, arm: Node<'t>, (kind, position): (Kind, u32)) -> Option<Node<'t>> {
        let parent = arm.parent().expect("segue bug: an arm has no parent");
        // Its last step may have dropped the guard of its own coroutine.
        self.take_drops();
        if arm.is(Flags::STOPPED) {
            return None;
        }
        arm.finish();
        // The arms that it points to may be freed before it is.
        arm.set_earlier(None);
        if kind == Kind::Rebound && arm.is(Flags::ANCHOR) && !self.leave_owner(arm, parent) {
            return None;
        }
        match scope::judge((kind, position), parent, || self.may_be_overtaken(parent)) {
            Verdict::Settle => return Some(self.settle(parent, kind, Some((arm, position)))),
            Verdict::Wait => self.ensure_last_deadline(arm),
            Verdict::Discard => self.stop(arm),
            Verdict::Lead => self.lead_with(parent, arm),
        }
        None
    }

    /// Ends the anchor of the arm of an `on`, and says whether its parent goes on at once.
    #[inline(never)]
    fn leave_owner(self, arm: Node<'t>, parent: Node<'t>) -> bool {
        self.hide(arm);
        // It may be skipped ahead without its parent, which goes on in its own time.
        let is_alone = arm.is(Flags::SKIPPING) && !parent.is(Flags::SKIPPING);
        if is_alone {
            self.wake_parent_of_on(parent);
        }
        !is_alone
    }

    #[inline(never)]
    fn lead_with(self, race: Node<'t>, leader: Node<'t>) {
        let later = std::iter::successors(leader.next_arm(), |arm| arm.next_arm());
        later.take_while(|arm| !arm.is(Flags::STOPPED)).for_each(|arm| self.stop(arm));
        self.take_lead(race);
    }

    /// Handles a timeout whose time is up. That is like the end of a second arm.
    pub(super) fn expire(self, timeout: Node<'t>) -> Option<Node<'t>> {
        if self.may_be_overtaken(timeout) {
            self.take_lead(timeout);
            return None;
        }
        Some(self.settle_lead(timeout))
    }

    /// Has the parent of an `on` go on with the woken, because its arm has gone or has ended in a skip.
    pub(super) fn wake_parent_of_on(self, parent: Node<'t>) {
        if parent.state() == State::Joined {
            self.make_runnable(parent, Woken::Plain, parent.last_ran());
        }
    }

    /// Whether the earlier arms of this race may yet run in this pass. If it began in this pass they have had
    /// their turn, unless `no_drift` owes them more.
    #[inline]
    fn may_be_overtaken(self, race: Node<'t>) -> bool {
        !self.pass.is_settling.get()
            && (race.last_ran() != self.pass_number() || self.is_catching_up(race))
    }

    /// Whether an earlier arm of some race could still win in this pass, if this node's arm ended now.
    #[inline(always)]
    pub fn may_be_beaten(self, node: Node<'t>) -> bool {
        node.is(Flags::IN_RACE) && self.may_be_beaten_in_race(node)
    }

    #[inline(never)]
    #[cold_call]
    fn may_be_beaten_in_race(self, node: Node<'t>) -> bool {
        !self.pass.goes_early.get() && scope::is_in_race(node, |race| self.may_be_overtaken(race))
    }

    fn take_lead(self, race: Node<'t>) {
        if race.state() != State::Leading {
            race.lead();
            self.await_turn(race);
            prefetch_for_settling(race);
        }
    }

    /// Delays a receiver inside a race until the last stage. Otherwise it could take an item, lose to an
    /// earlier arm, and drop the item. `is_late` says that the timers of this pass have fired.
    #[inline]
    pub(super) fn give_way(self, receiver: Node<'t>, is_late: bool) {
        receiver.give_way();
        match is_late {
            true => self.timeline().turns.borrow_mut().await_receiving_late(self.tree(), receiver),
            false => self.await_turn(receiver),
        }
        receiver.parent().into_iter().for_each(prefetch_for_settling);
    }

    /// Gives a node that is `Leading` or `GivingWay` its place in the last stage.
    pub(super) fn await_turn(self, node: Node<'t>) {
        let mut turns = self.timeline_of(node).turns.borrow_mut();
        match node.state() {
            State::Leading => turns.await_settling(self.tree(), node),
            _ => turns.await_receiving(self.tree(), node),
        }
    }

    /// Ends a race that has a leader, and gives its node.
    pub(super) fn settle_lead(self, race: Node<'t>) -> Node<'t> {
        self.settle(race, Kind::Race, scope::leader(race).map(|arm| (arm, arm.position())))
    }

    /// Ends a scope's wait, and gives its node. `last` is the arm that has ended it, unless a timeout has.
    /// It comes with its position.
    #[inline(always)]
    fn settle(self, parent: Node<'t>, kind: Kind, last: Option<(Node<'t>, u32)>) -> Node<'t> {
        if parent.is(Flags::LIMITED) {
            self.leave_wait(parent);
            parent.set(Flags::LIMITED, false);
        } else if kind == Kind::Rebound {
            self.leave_wait(parent);
        } else {
            parent.proceed();
        }
        match last {
            Some((arm, _)) if kind == Kind::Rebound => self.take_rebound_deadline(parent, arm),
            Some(_) if kind == Kind::All => {
                parent.go_on_from(&self.latest_arm(parent), Flags::NONE)
            }
            Some((arm, _)) => parent.go_on_from(&arm, Flags::NONE),
            None => {}
        }
        match last.map(|(arm, position)| (arm, position, arm.next_arm())) {
            _ if kind == Kind::All => {}
            Some((_, 0, None)) => {}
            Some((first, 0, Some(second))) if second.is(Flags::LAST_ARM) => {
                self.cancel_and_drop(second, parent, first);
            }
            _ => self.drop_losers(parent, |arm| last.is_none_or(|(last, _)| arm != last)),
        }
        self.close_tasks_of(parent);
        parent
    }

    /// Drops and frees the arms that `has_lost` picks. They are all cancelled before any is dropped.
    #[inline(never)]
    pub(super) fn drop_losers(self, parent: Node<'t>, has_lost: impl Fn(Node<'t>) -> bool) {
        let mut next = parent.child();
        while let Some(arm) = next {
            if has_lost(arm) {
                self.cancel(arm);
            }
            next = arm.next_arm();
        }
        let (mut previous, mut next) = (None, parent.child());
        while let Some(arm) = next {
            next = arm.next_arm();
            if has_lost(arm) {
                self.drop_child(arm, parent, previous);
            } else {
                previous = Some(arm);
            }
        }
    }

    /// The last stage of a pass. The nodes that each turn wakes go before the next turn.
    pub(super) fn run_turns(self, phase: PhaseId) {
        let Timeline { turns, is_skip, .. } = self.timeline();
        let woken = self.queues.of_phase(phase, PhaseQueue::Woken, *is_skip);
        while let Some(node) = { turns.borrow_mut().next(self.tree()) } {
            // It may have been skipped since it began to wait.
            if node.is(Flags::SKIPPING) == *is_skip {
                self.pass.is_settling.set(true);
                self.catching(move || self.run_turn(node));
                self.pass.is_settling.set(false);
            }
            self.clean_up();
            if self.inbox().wake_ups.has_items() || !self.tree().is_empty(woken) {
                self.run_woken(phase);
            }
        }
        turns.borrow_mut().clear();
    }

    /// The race or the receiver may have been stopped or outraced since it began to wait.
    #[inline]
    fn run_turn(self, node: Node<'t>) {
        match node.state() {
            State::Leading => {
                self.agenda.refuel();
                self.drive(Some(self.settle_lead(node)));
            }
            State::GivingWay if node.is(Flags::PAUSED) => {
                self.pass_over(node, Woken::Receiver, self.pass_number())
            }
            State::GivingWay => {
                node.proceed();
                self.take_turn(node);
            }
            _ => {}
        }
    }
}

/// Starts loading what the end of a race will read, which comes later in this pass.
#[inline]
fn prefetch_for_settling(race: Node<'_>) {
    race.prefetch_listing();
    race.prefetch_rest();
    [race.parent(), race.child()].into_iter().flatten().for_each(Node::prefetch);
}

#[inline(always)]
fn is_new_arm(node: Node<'_>) -> bool {
    node.state() == State::Pending && matches!(node.role(), Role::Arm(_))
}
