//! Times the steps of behaviours, for as long as someone wants to know.
//!
//! A usual step does not ask whether it is being timed. Instead, every node counts as needing care while the profiler is on, and
//! the steps that are taken with care do ask.

use std::cell::{Cell, RefCell};
use std::mem::DropGuard;
use std::panic::Location;
use std::sync::{Arc, Weak};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::Scheduler;
use super::name::Author;
use crate::clock::Instant;
use crate::collections::Lock;
use crate::tree::{Flags, Node};

/// The steps that one behaviour has taken from one line.
pub(crate) struct Steps {
    pub author: Author,
    pub line: &'static Location<'static>,
    pub count: u64,
    pub time: Duration,
    /// The part of that time which belongs to the latest frame.
    latest: Duration,
}

#[derive(Default)]
pub(crate) struct Timings {
    pub frames: u64,
    pub steps: FxHashMap<([usize; 4], usize), Steps>,
    /// The most time that each behaviour has taken in a frame before the latest.
    worst: FxHashMap<Names, Duration>,
}

/// What `Author::names` gives.
type Names = (&'static str, &'static str);

impl Timings {
    /// The most time that each behaviour has taken in one frame.
    pub fn worst_frames(&self) -> FxHashMap<Names, Duration> {
        let mut frames = FxHashMap::<Names, Duration>::default();
        for steps in self.steps.values().filter(|it| !it.latest.is_zero()) {
            *frames.entry(steps.author.names()).or_default() += steps.latest;
        }
        for (&names, &earlier) in &self.worst {
            frames.entry(names).and_modify(|time| *time = earlier.max(*time)).or_insert(earlier);
        }
        frames
    }

    fn begin_frame(&mut self) {
        self.worst = self.worst_frames();
        self.steps.values_mut().for_each(|steps| steps.latest = Duration::ZERO);
        self.frames += 1;
    }
}

pub(super) struct Profiler {
    readers: RefCell<Vec<Weak<Lock<Timings>>>>,
    is_on: Cell<bool>,
    /// The flags of the nodes that may not simply be resumed.
    pub needs_care: Cell<Flags>,
    /// The time that the running step has spent in the steps of others, as it does in an immediate start. It is `None` between steps.
    nested: Cell<Option<Duration>>,
}

impl Default for Profiler {
    fn default() -> Self {
        let (readers, is_on, nested) = Default::default();
        Self { readers, is_on, needs_care: Cell::new(Flags::NEEDS_CARE), nested }
    }
}

impl<'t> Scheduler<'t> {
    #[inline(always)]
    pub(super) fn is_profiling(self) -> bool {
        self.profiler.is_on.get()
    }

    /// Gives a table to which steps are added until it is dropped.
    pub fn add_timings(self) -> Arc<Lock<Timings>> {
        let timings = Arc::new(Lock::new(Timings::default()));
        self.profiler.readers.borrow_mut().push(Arc::downgrade(&timings));
        self.switch_profiler(true);
        timings
    }

    fn switch_profiler(self, is_on: bool) {
        let needs_care = Flags::NEEDS_CARE.with(Flags::ALWAYS, is_on);
        self.profiler.is_on.set(is_on);
        self.profiler.needs_care.set(needs_care);
        self.inbox().attention().watch(needs_care);
    }

    /// Counts a frame in each table, and switches the profiler off if none is left.
    #[cold]
    pub(super) fn profile_frame(self) {
        let mut readers = self.profiler.readers.borrow_mut();
        readers.retain(|reader| reader.upgrade().map(|it| it.lock().begin_frame()).is_some());
        if readers.is_empty() {
            self.switch_profiler(false);
        }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn step_timed(self, node: Node<'t>) -> Option<Node<'t>> {
        let profiler = &self.profiler;
        // A step around this one is not charged for the timing either.
        let outer =
            profiler.nested.replace(Some(Duration::ZERO)).map(|so_far| (so_far, Instant::now()));
        let (author, line) = (self.author_of(node), node.waits_at());
        // A step that panics counts too.
        let _record = DropGuard::new(Instant::now(), |began| {
            let time = began.elapsed().saturating_sub(profiler.nested.get().unwrap_or_default());
            let key = (author.key(), std::ptr::from_ref(line).addr());
            for timings in profiler.readers.borrow().iter().filter_map(Weak::upgrade) {
                let mut timings = timings.lock();
                let (count, zero) = (0, Duration::ZERO);
                let new = Steps { author, line, count, time: zero, latest: zero };
                let steps = timings.steps.entry(key).or_insert(new);
                steps.count += 1;
                steps.time += time;
                steps.latest += time;
            }
            profiler
                .nested
                .set(outer.map(|(so_far, entered)| so_far.saturating_add(entered.elapsed())));
        });
        self.step_untimed(node)
    }
}
