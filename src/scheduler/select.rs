//! Lets the earlier arms of a `select!` go on before a later one takes a step.
//!
//! A node's `earlier` link leads to the arm before its own, and on through all the arms that may interrupt
//! it, from the innermost `select!` outwards. Most of the time each of those is a bare condition, which is
//! asked on the spot, or cannot go on at all.
//!
//! Otherwise the node is set aside on the agenda, and above it goes a check for each part of the earlier
//! arms. The drive then works through the agenda as usual, so nothing recurses.

use super::Scheduler;
use super::drive::{MOST_WORK, Task};
use super::queues::PhaseQueue;
use crate::scope::Quiet;
use crate::tree::{Aside, Flags, Kind, Node, NodeKey, Queued, Role, State};

/// The most earlier arms that are looked at without using the agenda.
const FEW: usize = 4;

const NEVER_STEPS: &str = "the earlier arms of a `select!` went on a million times in one pass; \
                           give a real wait to the arms that loop on conditions that stay true";

/// Something to do before a node in a later arm takes its step.
#[derive(Clone, Copy)]
pub(super) struct Check {
    /// That node. While it is live, so is each `select!` around it.
    pub before: NodeKey,
    /// The earlier arm that this is about.
    arm: NodeKey,
    what: What,
}

#[derive(Clone, Copy)]
enum What {
    /// Resume this part of the arm, if it can go on.
    Resume(NodeKey),
    /// Settle this race inside the arm, if it has a leader.
    Settle(NodeKey),
    /// The arm has gone on, so those before it are checked again.
    CheckEarlier,
}

/// What a first look at the earlier arms has found.
enum Found<'t> {
    /// None of them can go on. Any conditions have said no.
    Nothing,
    /// A condition has ended its `select!` or has stopped the node. This is what goes on instead.
    End(Option<Node<'t>>),
    /// The earlier arms must be checked one part at a time, beginning with this one or else the outermost.
    Work(Option<Node<'t>>),
}

#[inline(always)]
fn is_bare_condition(arm: Node<'_>) -> bool {
    arm.is(Flags::BARE_WAIT) && arm.state() == State::Frame
}

/// Whether a node that had this generation has been neither freed nor stopped since.
#[inline(always)]
fn is_still_live(node: Node<'_>, generation: u32) -> bool {
    node.is_allocated() && node.generation() == generation && !node.is(Flags::STOPPED)
}

impl<'t> Scheduler<'t> {
    /// The flags of the nodes whose earlier arms must be checked, at this stage of the pass.
    #[inline]
    pub(super) fn check_flags(self) -> Flags {
        self.pass.check_flags.get()
    }

    /// Resumes a `Running` node, unless it has to wait for earlier arms. It then takes its step later in the
    /// same drive.
    pub(super) fn step_after_earlier_arms(self, node: Node<'t>) -> Option<Node<'t>> {
        let was_paused = node.is(Flags::PAUSED);
        self.pass.has_checked.set(true);
        match self.look_at_earlier_arms(node, node.generation()) {
            Found::Nothing if was_paused => self.step(node),
            Found::Nothing => self.step_unless_paused(node),
            Found::End(next) => next,
            Found::Work(first) => {
                self.step_later(node);
                self.list_checks(node, node.earlier(), first);
                None
            }
        }
    }

    /// Lets the earlier arms go on before a node that is still in its wait. Says whether it is live.
    #[inline(always)]
    pub(super) fn run_earlier_arms(self, node: Node<'t>) -> bool {
        self.agenda.refuel();
        let generation = node.generation();
        match self.look_at_earlier_arms(node, generation) {
            Found::Nothing => true,
            found => self.run_found_arms(node, generation, found),
        }
    }

    #[inline(never)]
    fn run_found_arms(self, node: Node<'t>, generation: u32, found: Found<'t>) -> bool {
        if let Found::Work(first) = found {
            self.list_checks(node, node.earlier(), first);
        }
        let next = if let Found::End(next) = found { next } else { None };
        self.drive(next);
        self.take_mail();
        is_still_live(node, generation)
    }

    #[inline(always)]
    fn look_at_earlier_arms(self, node: Node<'t>, generation: u32) -> Found<'t> {
        let is_alone = |arm: &Node<'t>| arm.earlier().is_none() && self.may_preempt(*arm, node);
        match node.earlier().filter(is_alone).filter(|&arm| is_bare_condition(arm)) {
            Some(arm) => self.ask(arm, node, generation),
            None => self.look_at_few_arms(node, generation),
        }
    }

    /// Asks an earlier arm that is a bare condition.
    #[inline(always)]
    fn ask(self, arm: Node<'t>, node: Node<'t>, generation: u32) -> Found<'t> {
        let next = self.step(arm);
        self.take_mail();
        if is_still_live(node, generation) { Found::Nothing } else { Found::End(next) }
    }

    #[inline(never)]
    fn look_at_few_arms(self, node: Node<'t>, generation: u32) -> Found<'t> {
        let (mut arms, mut count, mut quiet) = ([node; FEW], 0, Quiet::Yes);
        let mut next = node.earlier();
        while let Some(arm) = next {
            if !self.may_preempt(arm, node) {
                quiet = Quiet::No;
                break;
            } else if count == FEW {
                return self.look_at_many_arms(node);
            }
            (arms[count], count, next) = (arm, count + 1, arm.earlier());
        }

        for &arm in arms[..count].iter().rev() {
            if is_bare_condition(arm) {
                if let end @ Found::End(_) = self.ask(arm, node, generation) {
                    return end;
                }
                quiet = Quiet::No;
            } else {
                let Some(own) = self.survey(arm) else { return Found::Work(Some(arm)) };
                quiet = quiet.min(own);
            }
        }
        if quiet != Quiet::No {
            quiet.mark(node);
        }
        Found::Nothing
    }

    #[cold]
    fn look_at_many_arms(self, node: Node<'t>) -> Found<'t> {
        let mut quiet = Quiet::Yes;
        for arm in std::iter::successors(node.earlier(), |arm| arm.earlier()) {
            if !self.may_preempt(arm, node) {
                return Found::Nothing;
            }
            let Some(own) = self.survey(arm) else { return Found::Work(None) };
            quiet = quiet.min(own);
        }
        quiet.mark(node);
        Found::Nothing
    }

    #[inline(never)]
    fn survey(self, arm: Node<'t>) -> Option<Quiet> {
        if arm.is(Flags::QUIET) {
            return Some(Quiet::Yes);
        }
        let now = (self.pass_number(), self.timeline().phase.get());
        self.pass.surveyor.survey(self.tree(), arm, now, |part| self.can_go_early(part))
    }

    /// Whether an earlier arm has a say in a node's step. It has none if the node is skipped ahead without it,
    /// or takes its first step as part of the step that is starting it.
    #[inline]
    fn may_preempt(self, arm: Node<'t>, stepping: Node<'t>) -> bool {
        // The nodes below one anchor are all part of one coroutine, and are skipped together.
        !self.is_restoring()
            && (arm.has_anchor_of(&stepping) || self.may_preempt_across_anchors(arm, stepping))
    }

    #[inline(never)]
    fn may_preempt_across_anchors(self, arm: Node<'t>, stepping: Node<'t>) -> bool {
        let is_starting = self.agenda.callers() > self.pass.setting.get().outer_callers;
        let coroutine =
            |node: Node<'t>| node.anchor().map(|anchor| self.targets.coroutine_of(anchor));
        arm.is(Flags::SKIPPING) == stepping.is(Flags::SKIPPING)
            && (!is_starting || coroutine(arm) == coroutine(stepping))
    }

    /// Whether a part of an earlier arm can go on ahead of its turn.
    fn can_go_early(self, node: Node<'t>) -> bool {
        let timeline = self.timeline_of(node);
        let is_running = |phase| timeline.phase.get() == Some(phase);
        match node.state() {
            _ if node.is(Flags::PAUSED) => false,
            State::Frame => {
                node.is(Flags::CONDITION)
                    || is_running(node.home()) && self.is_frame_due(node)
                    || self.is_stalled_tween_over(node)
            }
            State::Timer => self.is_timer_due(node),
            State::Queued(Queued::Phase | Queued::Listener) => {
                let due = [PhaseQueue::Waiters, PhaseQueue::DueListeners];
                let due =
                    due.map(|queue| self.queues.of_phase(node.phase(), queue, timeline.is_skip));
                let listing = node.listing().filter(|listing| due.contains(&listing.queue));
                is_running(node.phase())
                    && listing.is_some_and(|it| it.order <= timeline.opened_at.get())
            }
            State::Queued(Queued::Woken(_)) | State::GivingWay | State::Leading => true,
            _ => false,
        }
    }

    /// Lists a check for each part of the arms from `last` back to `first`, or else back to the outermost, so
    /// that the outermost and earliest is done first.
    fn list_checks(self, stepping: Node<'t>, last: Option<Node<'t>>, first: Option<Node<'t>>) {
        let (tree, agenda) = (self.tree(), &self.agenda);
        let arms = std::iter::successors(last, |&arm| arm.earlier().filter(|_| Some(arm) != first));
        for arm in arms.take_while(|&arm| self.may_preempt(arm, stepping)) {
            let (before, arm_key) = (tree.key_of(stepping), tree.key_of(arm));
            let push = |what| agenda.push(Task::Check(Check { before, arm: arm_key, what }));
            // A scope comes after its arms, since they may end it.
            let list = |part: Node<'t>| {
                let awaited =
                    part.child().filter(|_| part.is_awaiting() || part.state() == State::Leading);
                let kind = awaited.map(|child| child.role());
                if kind.is_none_or(|kind| kind == Role::Arm(Kind::Rebound)) {
                    push(What::Resume(tree.key_of(part)));
                }
                if kind == Some(Role::Arm(Kind::Race)) || part.is(Flags::LIMITED) {
                    push(What::Settle(tree.key_of(part)));
                }
            };
            agenda.push_in_order(|| arm.walk_parts(|_| true, list));
        }
    }

    /// Does one check, and gives the node that goes on after it.
    pub(super) fn check(self, check: Check) -> Option<Node<'t>> {
        let tree = self.tree();
        self.take_mail();
        // An earlier arm may have skipped it to its end.
        let stepping =
            tree.find_live(check.before).filter(|node| node.state() != State::Finished)?;
        let (What::Resume(key) | What::Settle(key)) = check.what else {
            self.list_checks(stepping, tree.find(check.arm)?.earlier(), None);
            return None;
        };
        let part = tree.find_live(key).filter(|&part| self.can_go_early(part))?;
        let state = part.state();
        if matches!(check.what, What::Settle(_)) != (state == State::Leading) {
            return None;
        }

        self.agenda.push(Task::Check(Check { what: What::CheckEarlier, ..check }));
        let fuel = self.agenda.fuel.replace(MOST_WORK);
        let next = if state == State::Leading {
            Some(self.settle_lead(part))
        } else {
            self.resume_early(part)
        };
        let has_said_no = |part: Node<'t>| {
            let waits = matches!(
                part.state(),
                State::Frame | State::Aside(Aside::NextFrame | Aside::ThisFrame)
            );
            state == State::Frame && waits && part.is(Flags::CONDITION)
        };
        if next.is_none() && tree.find(key).is_some_and(has_said_no) {
            if let Some(Task::Check(_)) = self.agenda.top() {
                self.agenda.pop();
            }
            self.agenda.fuel.set(fuel);
            return None;
        }
        self.agenda.preemptions.update(|count| count + 1);
        if self.agenda.preemptions.get() >= MOST_WORK
            && let Some(stepping) = tree.find_live(check.before)
        {
            self.fail(stepping, Box::new(NEVER_STEPS));
        }
        next
    }

    /// One that waits for the next frame again keeps its place in its list.
    fn resume_early(self, node: Node<'t>) -> Option<Node<'t>> {
        match node.state() {
            // A condition keeps its own turn in this frame too.
            State::Frame if node.is(Flags::CONDITION) => {}
            State::Frame => node.set_last_tick(self.tick_of(node)),
            State::Timer => self.end_sleep(node),
            _ => self.leave_wait(node),
        }
        if node.is(Flags::LIMITED) {
            return self.expire(node);
        }
        // The arms before it have just been checked, so a receiver need not give way to them.
        let went_early = self.pass.goes_early.replace(true);
        let next = self.step(node);
        self.pass.goes_early.set(went_early);
        next
    }
}
