//! Starting coroutines.
//!
//! A start has three parts: `spawn` makes a fiber, the caller pushes the behaviour's frame, and
//! `queue_start` or `launch` gives it its first step. Only the middle part is generic.

use std::cell::Cell;
use std::fmt;

use super::{Pass, Runtime};
use crate::behaviour::{CoroutineId, FiberId, OwnerKey, Phase, Tag};
use crate::fiber::{Fiber, Flags, Frame, Heritage, Queued, Stack, State};
use crate::group::{Label, MOST_TAGS, OwnerId, TagId, TagRef};
use crate::queue::Queue;

/// The most starts that may run one inside another.
pub(super) const MOST_NESTED: usize = 64;

/// A start was refused because [`Config::limit`](crate::Config::limit) coroutines are alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StartError {
    /// The limit that was reached.
    pub limit: usize,
}

impl fmt::Display for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = self.limit;
        write!(f, "the limit of {limit} coroutines is reached; stop some, or raise `Config::limit`")
    }
}

impl std::error::Error for StartError {}

/// What a start may ask for besides an owner.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StartOptions {
    pub home: Phase,
    pub name: Option<&'static str>,
    pub tags: [Option<(Tag, IfRunning)>; MOST_TAGS],
}

/// What a start does if its owner has a live coroutine with one of its tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IfRunning {
    RunBeside,
    Replace,
    DoNotStart,
}

/// Why `spawn` made no fiber.
pub(crate) enum NotStarted {
    Refused(StartError),
    /// This coroutine has a tag that the start gave to `unless_running`.
    Running(CoroutineId),
}

impl NotStarted {
    /// What the start gives its caller.
    #[cold]
    pub fn into_result(self) -> Result<CoroutineId, StartError> {
        match self {
            Self::Refused(error) => Err(error),
            Self::Running(id) => Ok(id),
        }
    }
}

/// The entity that a new fiber runs on.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub id: OwnerId,
    pub key: OwnerKey,
    /// See `Fiber::place`.
    pub place: u64,
}

impl Runtime {
    /// Makes the fiber of a new coroutine. Those that it replaces are stopped, and stay in
    /// `Queue::REPLACED` until it is queued or launched.
    ///
    /// # Panics
    ///
    /// If a tag's `Hash` or `Eq` does, or there are too many phases. Nothing has changed.
    #[inline(always)]
    pub fn spawn(
        &self,
        owner: Option<Owner>,
        options: Option<&StartOptions>,
    ) -> Result<&Fiber, NotStarted> {
        let fiber = match options {
            Some(options) => self.spawn_with(owner, options)?,
            None => {
                self.check_room().map_err(NotStarted::Refused)?;
                self.add_coroutine(owner, Phase::default())
            }
        };
        if self.skips.is_under_way() {
            self.join_skip(fiber);
        }
        if !(self.tunings.is_empty() && self.holds.is_empty()) {
            self.take_drops();
            self.retune(fiber);
        }
        Ok(fiber)
    }

    #[inline(always)]
    fn check_room(&self) -> Result<(), StartError> {
        let limit = self.config.limit;
        // Coroutines whose guards have been dropped do not count.
        let has_room = self.counts.live.get() < limit || self.len() < limit;
        if has_room { Ok(()) } else { Err(StartError { limit }) }
    }

    #[inline(always)]
    fn add_coroutine(&self, owner: Option<Owner>, home: Phase) -> &Fiber {
        let flags =
            Flags::NONE.with(Flags::FIXED, home.is_fixed()).with(Flags::OWNED, owner.is_some());
        let (key, place) = (owner.map(|owner| owner.key), owner.map_or(0, |owner| owner.place));
        let home = self.phase_id(home);
        let fiber =
            self.fibers.add(Heritage { owner: key, place, home, flags, ..Heritage::default() });
        self.phases.note_use(home);
        self.counts.live.update(|live| live + 1);
        if let Some(owner) = owner {
            self.owners.join(owner.id, fiber.id(), self.fibers.end());
        }
        fiber
    }

    #[inline(never)]
    fn spawn_with(
        &self,
        owner: Option<Owner>,
        options: &StartOptions,
    ) -> Result<&Fiber, NotStarted> {
        self.phase_id(options.home);
        let mut held: [Option<TagRef<'_>>; MOST_TAGS] = Default::default();
        let mut label =
            Label { name: options.name, is_global: owner.is_none(), ..Label::default() };
        let mut count = 0;
        for (&(tag, _), held) in options.tags.iter().map_while(Option::as_ref).zip(&mut held) {
            let id = Some(held.insert(self.labels.intern_tag(tag)).id());
            if !label.tags.contains(&id) {
                label.tags[count] = id;
                count += 1;
            }
        }

        if options.tags.iter().flatten().any(|(_, rule)| *rule != IfRunning::RunBeside) {
            let tags = options.tags.iter().flatten().zip(held.iter().flatten());
            self.make_way(owner, tags.map(|((_, rule), held)| (held.id(), *rule)))?;
        }
        // A start that replaces something is let through.
        if self.queues.is_empty(Queue::REPLACED) {
            self.check_room().map_err(NotStarted::Refused)?;
        }

        let fiber = self.add_coroutine(owner, options.home);
        if count > 0 || label.name.is_some() {
            fiber.set(Flags::LABELLED, true);
            self.labels.attach(fiber.id(), label, self.fibers.end());
        }
        Ok(fiber)
    }

    /// Deals with the owner's coroutines that have one of a start's tags. If any of them keeps the
    /// start from happening, none is replaced.
    fn make_way(
        &self,
        owner: Option<Owner>,
        tags: impl Iterator<Item = (TagId, IfRunning)> + Clone,
    ) -> Result<(), NotStarted> {
        self.take_drops();
        let for_each_with = |wanted, visit: &dyn Fn(&Fiber)| {
            for (tag, _) in tags.clone().filter(|(_, rule)| *rule == wanted) {
                let owner = owner.map(|owner| owner.key);
                self.visit_listed(visit, |list| self.list_tagged(owner, tag, list));
            }
        };
        let running = Cell::new(None);
        for_each_with(IfRunning::DoNotStart, &|fiber| {
            running.update(|id| id.or(Some(self.id_of(fiber))))
        });
        if let Some(id) = running.get() {
            return Err(NotStarted::Running(id));
        }
        for_each_with(IfRunning::Replace, &|fiber| self.stop_into(fiber, Queue::REPLACED));
        Ok(())
    }

    /// Has a fiber that has not run take its first step in the next pass.
    #[inline(always)]
    pub fn queue_start(&self, fiber: &Fiber) {
        self.requeue(Queue::REPLACED, Queue::CLEANUPS);
        self.enqueue(fiber, Queued::Start, Queue::next_starts(fiber.is(Flags::SKIPPING)));
    }

    /// Has a coroutine that was just queued start in the pass that is under way instead.
    pub fn hasten(&self, id: CoroutineId) {
        if let Some(fiber) = self.find(id)
            && let State::Queued(Queued::Start, _) = fiber.state()
        {
            self.unpark(fiber);
            self.enqueue(fiber, Queued::Start, Queue::starts(false));
        }
    }

    /// Gives a fiber from `spawn` its frame, and returns its id.
    #[inline(always)]
    pub fn install(&self, fiber: &Fiber, frame: Frame) -> CoroutineId {
        fiber.stack.push(frame, 0);
        self.id_from(fiber.key())
    }
}

impl<'a> Pass<'a> {
    /// Makes the fiber of a coroutine that stops when the running frame ends. There is none if the
    /// running code has been stopped.
    pub fn spawn_child(&self) -> Result<Option<&'a Fiber>, StartError> {
        self.check_room()?;
        if self.running().is(Flags::SAVED) {
            super::refuse("a script cannot use `start_child`; use `during`, `all`, or `sx.start`");
        }
        if self.is_stopped() {
            return Ok(None);
        }
        let child = self.add_member(self.scope_for_children(), Flags::CHILD);
        child.set(Flags::ASKED, false);
        self.counts.live.update(|live| live + 1);
        Ok(Some(child))
    }

    /// Drops a bottom frame whose start was refused.
    #[cold]
    pub fn discard(&self, frame: Frame) {
        let stack = Stack::default();
        stack.push(frame, 0);
        super::contain(|| stack.clear_top());
        stack.try_pop(&self.pool);
    }

    /// Gives a fiber from `spawn` its frame. Then it runs the coroutine to its first yield, if
    /// `may_run` and nothing else stands in the way, and otherwise queues the start.
    pub fn launch(&self, fiber: FiberId, frame: Frame, may_run: bool) -> CoroutineId {
        let fiber = &self.runtime.fibers[fiber];
        let id = self.install(fiber, frame);
        self.run_or_queue(fiber, may_run);
        id
    }

    fn run_or_queue(&self, fiber: &'a Fiber, may_run: bool) {
        let may_run =
            may_run && !self.is_in_cleanup() && self.scratch.callers.borrow().len() < MOST_NESTED;
        if self.is_cleaning.get() {
            fiber.set(Flags::FROM_CLEANUP, true);
            self.scratch.from_cleanup.borrow_mut().push(fiber.id());
        }
        if !may_run {
            return self.queue_live_start(fiber);
        }

        self.as_caller(|| {
            let is_clear = self.queues.is_empty(Queue::REPLACED) || self.drop_replaced();
            if is_clear && !fiber.is(Flags::STOPPED | Flags::SET_PAUSED) {
                self.run(fiber);
            } else {
                self.queue_live_start(fiber);
            }
        });
    }

    fn queue_live_start(&self, fiber: &Fiber) {
        self.requeue(Queue::REPLACED, Queue::CLEANUPS);
        if !fiber.is(Flags::STOPPED) {
            self.queue_start(fiber);
        }
    }

    /// Cleans up the coroutines that a start replaces. If one of them is running, it cleans up none
    /// and returns `false`.
    fn drop_replaced(&self) -> bool {
        let replaced = || self.queues.through(&self.fibers).iter(Queue::REPLACED);
        let is_replaced = |caller: &FiberId| {
            self.fibers.get(*caller).filter(|fiber| fiber.is(Flags::STOPPED)).is_some_and(|fiber| {
                let top = self.ancestors(fiber).last().unwrap_or(fiber);
                replaced().any(|id| id == top.id())
            })
        };
        if self.scratch.callers.borrow().iter().any(is_replaced) {
            return false;
        }
        // A cleanup may start with `replacing` too, and so needs that queue to be empty.
        self.requeue(Queue::REPLACED, Queue::REPLACED_NOW);
        while let Some((fiber, _)) = self.runtime.dequeue(Queue::REPLACED_NOW) {
            self.drop_and_free(fiber);
        }
        true
    }
}
