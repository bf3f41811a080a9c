//! Making fibers.

use std::fmt;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

use super::failure::without_unwinding;
use super::frames::{Frame, Root, Typed};
use super::groups::Key;
use super::pass::Runner;
use super::run_lists::Entry;
use super::slot::{Flags, Slot, State};
use super::tree::Detail;
use super::{MOST_NESTED, Pass, Scheduler, Scope};
use crate::behaviour::{Behaviour, CoroutineId, Phase, Tag};
use crate::table::{NIL, Record};
use crate::time::Clock;

const USUAL_HOME: u8 = Phase::Update.built_in_index().unwrap();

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
    /// Each with whether it replaces the owner's others.
    pub tags: [Option<(Tag, bool)>; 4],
}

/// Whose a new coroutine is, and where it was asked for.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub owner: u32,
    pub options: Option<&'a StartOptions>,
    pub location: &'static Location<'static>,
}

impl StartOptions {
    fn replaced(&self) -> impl Iterator<Item = Tag> {
        self.tags.iter().flatten().filter(|(_, replaces)| *replaces).map(|(tag, _)| *tag)
    }
}

impl Scheduler {
    /// Checks the limit. A start that replaces something is let through.
    #[inline]
    pub fn check_room(&self, origin: Origin<'_>) -> Result<(), StartError> {
        if self.live < self.config.limit {
            Ok(())
        } else {
            self.check_replaces(origin.owner, origin.options)
        }
    }

    #[cold]
    fn check_replaces(&self, owner: u32, options: Option<&StartOptions>) -> Result<(), StartError> {
        let taken = |tag| self.groups.first_member(Key::OwnerTag(owner, tag)).is_some();
        if options.is_some_and(|options| options.replaced().any(taken)) {
            Ok(())
        } else {
            Err(StartError { limit: self.config.limit })
        }
    }

    /// Starts a coroutine in the next pass. The caller has checked that there is room.
    #[inline(always)]
    pub fn start_queued<T: Send + 'static>(
        &mut self,
        origin: Origin<'_>,
        behaviour: impl Behaviour<T>,
    ) -> CoroutineId {
        let frame_type = Typed::new();
        if origin.options.is_none()
            && self.groups.tuned == 0
            && self.slots.has_room()
            && self.queued.has_room()
            && let Some(frame) = self.spare_frame(frame_type, origin.location)
        {
            // With the stores to the heap last, the compiler sees that nothing needs to grow.
            let (owner, (fiber, slot)) = (origin.owner, self.slots.claim());
            self.live += 1;
            let entry = Entry::new(Some(frame.block()), Runner::new(fiber, owner));
            (slot.token, slot.owner) = (self.chunks.push(&mut self.queued, entry), owner);
            (slot.state, slot.flags) = (State::Queued, Flags::default());
            (slot.home, slot.clock) = (USUAL_HOME, Clock::None);
            slot.set_top(frame.fill(Root(behaviour)));
            let id = CoroutineId { scheduler: self.id, slot: fiber, generation: slot.generation };
            if owner != NIL {
                self.own(id.slot, owner);
            }
            return id;
        }
        self.queue_any_start(origin.owner, origin.options, origin.location, frame_type, behaviour)
    }

    /// `start_queued` with options, or where a table must grow.
    #[cold]
    #[inline(never)]
    fn queue_any_start<B: Behaviour<T>, T: Send + 'static>(
        &mut self,
        owner: u32,
        options: Option<&StartOptions>,
        location: &'static Location<'static>,
        frame_type: Typed<Root<B>>,
        behaviour: B,
    ) -> CoroutineId {
        let origin = Origin { owner, options, location };
        let way = self.make_way(origin);
        let id = self.admit(origin, way, frame_type, behaviour);
        self.queue_start(id.slot);
        self.enrol(id.slot, origin);
        id
    }

    /// Makes a coroutine with the `home` and `flags` from `make_way`.
    #[inline(always)]
    fn admit<B: Behaviour<T>, T: Send + 'static>(
        &mut self,
        origin: Origin<'_>,
        (home, flags): (u8, Flags),
        frame_type: Typed<Root<B>>,
        behaviour: B,
    ) -> CoroutineId {
        let frame = self.claim_frame(frame_type, origin.location).fill(Root(behaviour));
        self.new_fiber(frame, Slot { owner: origin.owner, home, flags, ..Slot::vacant(0) })
    }

    /// Counts a new coroutine, and gives it its owner, labels, speed and pause.
    #[inline(always)]
    fn enrol(&mut self, fiber: u32, origin: Origin<'_>) {
        self.live += 1;
        if origin.owner != NIL {
            self.own(fiber, origin.owner);
        }
        if origin.options.is_some() || self.groups.tuned > 0 {
            self.label(fiber, origin.owner, origin.options);
        }
    }

    /// Stops those that are replaced, and gives the new fiber's home and flags.
    #[inline(always)]
    fn make_way(&mut self, origin: Origin<'_>) -> (u8, Flags) {
        origin
            .options
            .map_or((USUAL_HOME, Flags::default()), |options| self.apply(origin.owner, options))
    }

    #[inline(never)]
    fn apply(&mut self, owner: u32, options: &StartOptions) -> (u8, Flags) {
        let home = self.phase_index(options.home);
        options.replaced().for_each(|tag| self.stop_scope(Scope::OwnerTag(owner, tag)));
        (home, if options.home.is_fixed() { Flags::FIXED } else { Flags::default() })
    }

    #[inline(never)]
    fn label(&mut self, fiber: u32, owner: u32, options: Option<&StartOptions>) {
        if let Some(options) = options {
            if options.name.is_some() {
                let detail = self.detail_of(fiber);
                self.details[detail].name = options.name;
            }
            let tagged = catch_unwind(AssertUnwindSafe(|| {
                for &(tag, _) in options.tags.iter().flatten() {
                    self.join_group(fiber, Key::Tag(tag));
                    self.join_group(fiber, Key::OwnerTag(owner, tag));
                }
            }));
            // A tag's own `Hash` or `Eq` panicked, so nobody will get this coroutine's id.
            if let Err(panic) = tagged {
                self.stop(fiber);
                resume_unwind(panic);
            }
        }
        if self.groups.tuned > 0 {
            self.retune(fiber);
        }
    }

    #[inline(always)]
    pub(super) fn new_fiber(&mut self, frame: Frame, rest: Slot) -> CoroutineId {
        let (fiber, slot) = self.slots.claim();
        *slot = Slot {
            block: Some(frame.block),
            site: frame.site,
            generation: slot.generation,
            ..rest
        };
        CoroutineId { scheduler: self.id, slot: fiber, generation: slot.generation }
    }

    /// Puts a fiber last in its owner's ring.
    #[inline(always)]
    pub(super) fn own(&mut self, fiber: u32, owner: u32) {
        if self.owned.len() <= owner as usize {
            self.grow_owned(owner);
        }
        self.owned[owner as usize] = self.slots.link_last(self.owned[owner as usize], fiber);
    }

    #[cold]
    fn grow_owned(&mut self, owner: u32) {
        let len = (owner as usize + 1).max(self.owned.len() + self.owned.len() / 8 + 64);
        self.owned.reserve_exact(len - self.owned.len());
        self.owned.resize(len, NIL);
    }

    /// Makes a fiber below `parent` with its owner, home, clock, speed and pause, and gives its id
    /// and its detail. It comes last among the children. With a position, it is an unlaunched arm.
    #[inline(never)]
    pub(super) fn new_child(
        &mut self,
        parent: u32,
        frame: Frame,
        arm: Option<u32>,
    ) -> (CoroutineId, u32) {
        let above = self.detail_of(parent);
        let Slot { owner, home, flags, .. } = self.slots[parent];
        let Detail { root, speed, children, .. } = self.details[above];
        let flags = flags.only(Flags::PAUSED.or(Flags::REAL).or(Flags::FIXED));
        let (state, flags) = if arm.is_some() {
            (State::Unlaunched, flags.or(Flags::ARM))
        } else {
            (State::Running, flags)
        };

        let detail = self.details.claim().0;
        let id =
            self.new_fiber(frame, Slot { owner, home, state, flags, detail, ..Slot::vacant(0) });
        let (fiber, (root, index)) = (id.slot, arm.map_or((id.slot, 0), |index| (root, index)));
        self.details[detail] =
            Detail { fiber, root, index, parent: above, speed, ..Detail::vacant(0) };
        self.details[above].children = self.details.link_last(children, detail);
        (id, detail)
    }
}

impl Pass<'_> {
    /// Starts a coroutine, at once if `may_run` and nothing else stands in the way. The caller has
    /// checked that there is room.
    #[inline]
    pub fn start<T: Send + 'static>(
        &self,
        origin: Origin<'_>,
        behaviour: impl Behaviour<T>,
        may_run: bool,
    ) -> CoroutineId {
        let doomed = self.scheduler().doomed.len();
        // If this panics, the behaviour's destructors must find the scheduler free.
        let way = self.scheduler().make_way(origin);
        let id = self.scheduler().admit(origin, way, Typed::new(), behaviour);
        self.scheduler().enrol(id.slot, origin);
        self.launch(id, may_run, doomed);
        id
    }

    /// Like `start`, for a coroutine that stops when the running frame ends.
    pub fn start_child<T: Send + 'static>(
        &self,
        behaviour: impl Behaviour<T>,
        location: &'static Location<'static>,
        may_run: bool,
    ) -> CoroutineId {
        if self.is_stopped() {
            drop(behaviour);
            return self.scheduler().stale_id();
        }
        let mut scheduler = self.scheduler();
        let frame = scheduler.claim_frame(Typed::new(), location).fill(Root(behaviour));
        let (id, detail) = scheduler.new_child(self.fiber(), frame, None);
        scheduler.live += 1;
        scheduler.details[detail].starter = scheduler.slots[self.fiber()].block;
        // In a ring, making the last the first moves nothing else.
        let parent = scheduler.details[detail].parent;
        scheduler.details[parent].children = detail;
        let doomed = scheduler.doomed.len();
        drop(scheduler);
        self.launch(id, may_run, doomed);
        id
    }

    /// Runs a new coroutine to its first yield, or queues it. Those it replaces are among the
    /// doomed, from `doomed` on.
    fn launch(&self, id: CoroutineId, may_run: bool, doomed: usize) {
        without_unwinding(|| self.run_or_queue(id, may_run, doomed));
    }

    #[inline(always)]
    fn run_or_queue(&self, id: CoroutineId, may_run: bool, doomed: usize) {
        let starter = Runner::new(self.fiber(), self.owner());
        let mut scheduler = self.scheduler();
        if scheduler.reaping {
            let pass = scheduler.pass;
            let slot = &mut scheduler.slots[id.slot];
            slot.flags.set(Flags::FROM_CLEANUP, true);
            slot.mark = pass.into();
        }
        if !may_run
            || scheduler.reaping
            || self.in_defer()
            || std::thread::panicking()
            || scheduler.starters.len() == MOST_NESTED
        {
            return scheduler.queue_start(id.slot);
        }
        scheduler.starters.push(starter.fiber());
        let replaces_running =
            scheduler.doomed.range(doomed..).any(|&old| scheduler.is_in_use(old));
        let replaces = scheduler.doomed.len() > doomed;
        drop(scheduler);
        if replaces && !replaces_running {
            self.reap();
        }

        let mut scheduler = self.scheduler();
        if scheduler.find(id).is_some() {
            if replaces_running || scheduler.slots[id.slot].flags.has(Flags::PAUSED) {
                scheduler.queue_start(id.slot);
            } else {
                drop(scheduler);
                // SAFETY: the fiber is new and not stopped, and is in no queue from which it could run.
                // Its starter has joined the starters, and the scheduler has been let go.
                unsafe { self.drive(id.slot) };
                scheduler = self.scheduler();
            }
        }
        scheduler.starters.pop();
        self.set_runner(starter);
    }
}
