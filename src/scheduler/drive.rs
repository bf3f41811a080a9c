//! Drives a node: resumes it, and then whatever its step lets go on at once.
//!
//! A step gives the node that goes on next: the child that it has called, the first of its arms, or the parent
//! that it has returned to. Whatever else must run before the drive is over waits on the agenda. So calls,
//! returns and arms all go through one loop, and their depth takes no stack.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

use super::Scheduler;
use super::select::Check;
use super::start::MOST_NESTED;
use crate::behaviour::{Line, OwnerKey};
use crate::collections::Storage;
use crate::raw::{CellVec, Holds};
use crate::tree::{Flags, Node, NodeKey, State, Woken};

/// The most children, races or repeats that one coroutine may run in a pass without a real wait.
pub(crate) const MOST_WORK: u32 = 1_000_000;

/// The arms of a scope share their parent's fuel, unless there are more than this.
pub(super) const MOST_NARROW: u32 = 8;

/// The most that the arms of a wide scope take from their parent's fuel. It lets one very wide `all_of`
/// through, while a loop on one still fails after a few turns.
const MOST_WORK_FROM_ARMS: u32 = MOST_WORK / 8;

const OVERWORKED: &str = "it ran a million children or races in one pass without a real wait";

/// What happens with less fuel left than this is taken to be part of the loop that is using it up.
const LAST_FUEL: u32 = 1000;

/// Something that a drive does once the running node waits.
#[derive(Clone, Copy)]
pub(super) enum Task {
    /// Begin this arm, and then the ones after it.
    Arm(NodeKey),
    /// It lies below the arms of a wide scope. Each of those begins with the `fuel` that their parent had, and `spent` adds
    /// up what they have used.
    Wide {
        parent: NodeKey,
        fuel: u32,
        spent: u32,
    },
    /// Resume a node whose earlier arms have been checked, with this much fuel.
    Step(NodeKey, u32),
    Check(Check),
}

#[derive(Default)]
pub(super) struct Agenda {
    /// What the drives under way have yet to do, the next thing last.
    tasks: CellVec<Task>,
    /// How many of them belong to the innermost drive. The others belong to drives further up the call stack.
    open: Cell<u32>,
    /// How many more children and scopes the running node may enter without a real wait. It makes an
    /// endless loop fail instead of hanging the pass.
    pub fuel: Cell<u32>,
    /// How often an earlier arm of a `select!` has gone on ahead of a later one in this drive.
    pub preemptions: Cell<u32>,
    /// The entity that an `on` has found missing when the fuel had nearly run out, and the line.
    missing: Cell<Option<(OwnerKey, &'static Location<'static>)>>,
    /// The running nodes that are waiting for a call that runs others, such as an immediate start.
    callers: CellVec<NodeKey>,
}

impl Agenda {
    /// Begins a new drive.
    #[inline]
    pub fn refuel(&self) {
        self.fuel.set(MOST_WORK);
        self.preemptions.set(0);
    }

    #[inline(always)]
    pub fn push(&self, task: Task) {
        self.tasks.push(task);
        self.open.update(|open| open + 1);
    }

    #[inline(always)]
    pub fn pop(&self) {
        self.tasks.pop();
        self.open.update(|open| open - 1);
    }

    /// The next task of the innermost drive.
    #[inline(always)]
    pub fn top(&self) -> Option<Task> {
        self.tasks.last().filter(|_| self.has_tasks())
    }

    /// Adds the tasks that `list` pushes so that they are done in that order.
    pub fn push_in_order(&self, list: impl FnOnce()) {
        let start = self.tasks.len();
        list();
        if self.tasks.len() > start + 1 {
            self.tasks.change(|tasks| tasks[start..].reverse());
        }
    }

    #[inline(always)]
    pub fn has_tasks(&self) -> bool {
        self.open.get() > 0
    }

    #[inline]
    pub fn callers(&self) -> usize {
        self.callers.len()
    }
}

impl Storage for Agenda {
    fn fit(&mut self, nodes: usize) {
        self.tasks.fit(nodes);
        self.callers.fit(MOST_NESTED + 2);
    }

    fn bytes(&self) -> usize {
        self.tasks.bytes() + self.callers.bytes()
    }
}

impl<'t> Scheduler<'t> {
    /// Gives a node that has been taken out of its wait its turn, even if a hold has paused it.
    #[inline(always)]
    pub(super) fn take_turn(self, node: Node<'t>) {
        self.agenda.refuel();
        self.drive(if node.is(self.profiler.needs_care.get()) {
            self.step_checked(node)
        } else {
            self.step_untimed(node)
        });
    }

    /// Like `take_turn`, for a node that is known to need no care.
    #[inline(always)]
    pub(super) fn take_plain_turn(self, node: Node<'t>) {
        self.agenda.refuel();
        self.drive(self.step_untimed(node));
    }

    /// Resumes `next`, and all that goes on after it, until all of that waits or has finished.
    #[inline(always)]
    pub(super) fn drive(self, mut next: Option<Node<'t>>) {
        let attention = self.inbox().attention();
        loop {
            while let Some(node) = next {
                let needs_care = attention.holds_up(node.flags());
                next = if needs_care { self.step_with_care(node) } else { self.step_untimed(node) };
            }
            if !self.agenda.has_tasks() {
                return;
            }
            next = self.run_task();
        }
    }

    /// Resumes a node, and acts on what it yields. One that has returned already, and was then paused, goes
    /// on from there.
    #[inline(always)]
    pub(super) fn step(self, node: Node<'t>) -> Option<Node<'t>> {
        if self.is_profiling() { self.step_timed(node) } else { self.step_untimed(node) }
    }

    #[inline(always)]
    pub(super) fn step_untimed(self, node: Node<'t>) -> Option<Node<'t>> {
        self.step_or(node, || {
            std::hint::cold_path();
            self.finish_late(node)
        })
    }

    /// Entering a child and returning to a parent count as yields. So a paused node stops there, and goes on
    /// with the woken once it is unpaused.
    #[inline(never)]
    fn step_with_care(self, node: Node<'t>) -> Option<Node<'t>> {
        self.take_mail();
        if !node.is(Flags::STOPPED | Flags::PAUSED) {
            return self.step_checked(node);
        }
        if !node.is(Flags::STOPPED) {
            self.make_runnable(node, Woken::Plain, self.pass_number());
        }
        None
    }

    /// Like `step`, but it lets the earlier arms of any `select!` around the node go first.
    #[inline(never)]
    fn step_checked(self, node: Node<'t>) -> Option<Node<'t>> {
        if node.is(Flags::LIMITED) {
            self.expire(node)
        } else if node.is(self.check_flags()) && node.holds() == Holds::Body {
            self.step_after_earlier_arms(node)
        } else {
            self.step(node)
        }
    }

    /// Does the topmost task, and gives the node that goes on after it.
    #[inline(never)]
    fn run_task(self) -> Option<Node<'t>> {
        let (agenda, tree) = (&self.agenda, self.tree());
        let Some(Task::Arm(key)) = agenda.tasks.last() else { return self.run_other_task() };
        agenda.pop();
        let arm = tree.find_live(key)?;
        arm.proceed();
        if arm.position() > 1 || !arm.is(Flags::LAST_ARM) {
            self.list_next_arm(arm)
        } else {
            Some(arm)
        }
    }

    /// Lists the arm after one that is about to begin. In a wide scope, it also gives that one its fuel.
    #[inline(never)]
    fn list_next_arm(self, arm: Node<'t>) -> Option<Node<'t>> {
        let (agenda, tree) = (&self.agenda, self.tree());
        if let Some(Task::Wide { parent, fuel, spent }) = agenda.top()
            && tree.find(parent) == arm.parent()
        {
            let spent = spent.saturating_add(fuel.saturating_sub(agenda.fuel.replace(fuel)) + 1);
            agenda.tasks.set(agenda.tasks.len() - 1, Task::Wide { parent, fuel, spent });
        }
        arm.next_arm().into_iter().for_each(|next| agenda.push(Task::Arm(tree.key_of(next))));
        Some(arm)
    }

    #[inline(never)]
    fn run_other_task(self) -> Option<Node<'t>> {
        let task = self.agenda.top()?;
        self.agenda.pop();
        match task {
            Task::Arm(_) | Task::Wide { .. } => None,
            Task::Step(key, fuel) => {
                self.take_mail();
                let node =
                    self.tree().find_live(key).filter(|node| node.state() == State::Ready)?;
                self.agenda.fuel.set(fuel);
                node.proceed();
                self.step_unless_paused(node)
            }
            Task::Check(check) => self.check(check),
        }
    }

    /// For a node whose earlier arms have just been checked. One of them may have paused it, and it may be a
    /// receiver for which an item is reserved.
    #[inline]
    pub(super) fn step_unless_paused(self, node: Node<'t>) -> Option<Node<'t>> {
        if !node.is(Flags::PAUSED) {
            return self.step(node);
        }
        self.pass_over(node, Woken::Plain, self.pass_number());
        None
    }

    /// Has a `Running` node take its step once the tasks that are added after this have been done.
    pub(super) fn step_later(self, node: Node<'t>) {
        node.make_ready();
        self.agenda.push(Task::Step(self.tree().key_of(node), self.agenda.fuel.get()));
    }

    /// Counts a child or a scope that the running node enters, and says whether it had the fuel.
    #[inline(always)]
    pub(super) fn spend_fuel(self) -> bool {
        self.agenda.fuel.update(|fuel| fuel.wrapping_sub(1));
        if self.agenda.fuel.get().cast_signed() >= 0 {
            return true;
        }
        std::hint::cold_path();
        self.agenda.fuel.set(0);
        false
    }

    /// Notes that the running `on` ends at once, in case that is why a loop around it never waits.
    #[cold]
    pub fn note_missing(self, entity: OwnerKey) {
        if self.agenda.fuel.get() < LAST_FUEL {
            self.agenda.missing.set(Some((entity, self.running().waits_at())));
        }
    }

    /// Fails a node that has run out of fuel.
    #[cold]
    pub(super) fn fail_overworked(self, node: Node<'t>) -> Option<Node<'t>> {
        let Some((entity, line)) = self.agenda.missing.take() else {
            return self
                .fail_with(node, format!("{OVERWORKED}; yield `wait::next_frame()` in its loop"));
        };
        let entity = self.with_host(|host| host.describe(entity));
        let message = format!(
            "{OVERWORKED}, because {entity} is missing or inactive, and so the `on` at {} ends at once; \
             leave the loop when `on` gives `None`",
            Line(line)
        );
        self.blame(line, &message);
        self.fail_with(node, message)
    }

    /// Takes the tasks of a scope that is over off the agenda, and charges the parent for what its arms have
    /// done in this drive. So a loop on a race that is won at once neither fills the agenda nor goes on for ever.
    #[inline]
    pub(super) fn close_tasks_of(self, scope: Node<'t>) {
        if self.agenda.has_tasks() {
            self.pop_tasks_of(scope);
        }
    }

    #[inline(never)]
    fn pop_tasks_of(self, scope: Node<'t>) {
        let (agenda, tree) = (&self.agenda, self.tree());
        while let Some(task) = agenda.top() {
            let key = match task {
                Task::Wide { parent, fuel, spent } if parent == tree.key_of(scope) => {
                    let spent = spent.saturating_add(fuel.saturating_sub(agenda.fuel.get()) + 1);
                    agenda.fuel.update(|left| {
                        left.min(fuel.saturating_sub(spent.min(MOST_WORK_FROM_ARMS)))
                    });
                    return agenda.pop();
                }
                Task::Arm(key) | Task::Wide { parent: key, .. } | Task::Step(key, _) => key,
                Task::Check(check) => check.before,
            };
            if tree.find_live(key).is_some() {
                return;
            }
            agenda.pop();
        }
    }

    /// Runs `drives`, and says whether it ended without a panic. Otherwise the coroutine that was running has
    /// failed, and the rest of its drive has been done.
    #[inline(always)]
    pub(super) fn catching(self, drives: impl FnOnce()) -> bool {
        let Err(payload) = catch_unwind(AssertUnwindSafe(drives)) else { return true };
        self.recover(payload);
        false
    }

    #[cold]
    fn recover(self, mut payload: Box<dyn std::any::Any + Send>) {
        loop {
            // A panic that did not come out of a behaviour is a bug of the scheduler's own.
            let Some(node) = self.pass.panicked.take().and_then(|key| self.tree().find(key)) else {
                resume_unwind(payload)
            };
            self.pass.goes_early.set(false);
            self.fail(node, payload);
            match catch_unwind(AssertUnwindSafe(|| self.drive(None))) {
                Ok(()) => return,
                Err(again) => payload = again,
            }
        }
    }

    /// Runs a stage of a pass under one `catch_unwind`. After a panic it is called again, and must go on from
    /// where it was.
    #[inline]
    pub(super) fn run_stage(self, stage: impl Fn()) {
        while !self.catching(&stage) {
            self.clean_up();
        }
    }

    /// Runs `body`, which may resume or drop other nodes, while the running one waits for it.
    #[inline(always)]
    pub fn as_caller(self, body: impl FnOnce()) {
        let (agenda, caller) = (&self.agenda, self.running());
        let (fuel, preemptions) = (agenda.fuel.get(), agenda.preemptions.get());
        let open = agenda.open.take();
        agenda.callers.push(self.tree().key_of(caller));

        body();

        agenda.callers.pop();
        agenda.open.set(open);
        agenda.fuel.set(fuel);
        agenda.preemptions.set(preemptions);
        self.retry_cleanups_after_caller();
        self.tree().set_running(caller);
    }

    /// Whether a stopped node, or one below it, is waiting for a call that it has made to return.
    pub(super) fn has_caller_below(self, stopped: Node<'t>) -> bool {
        self.agenda.callers.iter().filter_map(|key| self.tree().find(key)).any(|caller| {
            let lineage = std::iter::successors(Some(caller), |node| node.parent());
            lineage.take_while(|node| node.is(Flags::STOPPED)).any(|node| node == stopped)
        })
    }
}
