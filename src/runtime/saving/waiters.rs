//! The scripts that wait for the next frame or for a message.

use std::cell::{Cell, RefCell};

use super::NodeId;
use crate::behaviour::{BatchId, FiberId, PhaseId, ScriptNumber};
use crate::collections::{Id, Storage, prefetch, recycle};
use crate::fiber::{Fiber, Flags, State, Woken};
use crate::runtime::tree::Visit;
use crate::runtime::{Pass, Runtime, Target};

/// How many waiters' journals are prefetched at a time.
const GROUP: usize = 16;

#[derive(Clone, Copy)]
struct Waiter {
    script: ScriptNumber,
    stamp: u64,
    /// `None` once the fiber has left its wait.
    fiber: Option<FiberId>,
    /// The node that it is likely to write, which is only for prefetching.
    node: Option<NodeId>,
}

impl Waiter {
    fn order(&self) -> (ScriptNumber, u64) {
        (self.script, self.stamp)
    }
}

/// The fibers of scripts that wait for one home phase's next frame. They run in the order in which their
/// scripts were started, which is also roughly the order of their memory.
#[derive(Default)]
struct List {
    sorted: Vec<Waiter>,
    /// Those that have come since the list was last sorted, in the order of their stamps.
    newcomers: Vec<Waiter>,
    /// How many have left since then.
    gaps: usize,
}

impl List {
    fn sort(&mut self) {
        let Self { sorted, newcomers, gaps } = self;
        if std::mem::take(gaps) > 0 {
            sorted.retain(|waiter| waiter.fiber.is_some());
            newcomers.retain(|waiter| waiter.fiber.is_some());
        }
        newcomers.sort_unstable_by_key(Waiter::order);
        // This merges from the back, so that it needs no other memory.
        let mut unmerged = sorted.len();
        sorted.extend_from_slice(newcomers);
        while let Some(last) = newcomers.pop() {
            let place = sorted[..unmerged].partition_point(|it| it.order() < last.order());
            sorted.copy_within(place..unmerged, place + newcomers.len() + 1);
            (sorted[place + newcomers.len()], unmerged) = (last, place);
        }
    }

    fn remove(&mut self, script: ScriptNumber, stamp: u64, fiber: FiberId) {
        // Only a damaged save gives two waits one stamp.
        let is_it = |waiter: &&mut Waiter| waiter.fiber == Some(fiber);
        let old = self.sorted.partition_point(|it| it.order() < (script, stamp));
        let old = self.sorted[old..].iter_mut().take_while(|it| it.stamp == stamp).find(is_it);
        let found = old.or_else(|| {
            let new = self.newcomers.partition_point(|it| it.stamp < stamp);
            self.newcomers[new..].iter_mut().find(is_it)
        });
        found.expect("segue bug: a waiter is not in its list").fiber = None;
        self.gaps += 1;
        // No pass sorts the list of a phase that is not being run.
        if self.gaps > 16 + (self.sorted.len() + self.newcomers.len()) / 2 {
            self.sort();
        }
    }
}

#[derive(Default)]
pub(super) struct Waiters {
    lists: RefCell<Vec<List>>,
    /// The node of the latest step, until a waiter takes it.
    pub last_written: Cell<Option<NodeId>>,
    /// The nodes of the waiters that are being resumed.
    nodes: Cell<Vec<Option<NodeId>>>,
}

impl Waiters {
    /// A restore adds waiters with old stamps, so it must call this before and after.
    pub fn sort(&self) {
        self.lists.borrow_mut().iter_mut().for_each(List::sort);
    }

    pub fn shrink(&mut self) {
        self.sort();
        self.nodes.take();
        for List { sorted, newcomers, .. } in self.lists.get_mut() {
            sorted.fit(0);
            newcomers.fit(0);
        }
    }

    pub fn bytes(&self) -> usize {
        self.lists.borrow().iter().map(|list| list.sorted.bytes() + list.newcomers.bytes()).sum()
    }
}

impl Runtime {
    /// What `Batches::insert` is to another fiber. In place of a batch, it gives the number of a list.
    #[inline(never)]
    pub(in crate::runtime) fn add_script_waiter(&self, fiber: &Fiber) -> BatchId {
        let Waiters { lists, last_written, .. } = &self.saving.waiters;
        let (mut lists, home) = (lists.borrow_mut(), fiber.home_key().index());
        if lists.len() <= home {
            lists.resize_with(home + 1, List::default);
        }
        let (script, stamp, node) =
            (self.script_number(fiber), self.stamp(fiber), last_written.take());
        lists[home].newcomers.push(Waiter { script, stamp, fiber: Some(fiber.id()), node });
        BatchId::from_index(home as u32 + 1).expect("it is not zero")
    }

    #[inline(never)]
    pub(in crate::runtime) fn remove_script_waiter(&self, fiber: &Fiber, list: BatchId) {
        let (script, stamp) = (self.script_number(fiber), self.saved_row(fiber).stamp.get());
        self.saving.waiters.lists.borrow_mut()[list.index() - 1].remove(script, stamp, fiber.id());
    }

    /// Starts loading the ends of the journals of the next group of waiters, and the nodes of the group
    /// after that. Each journal is an allocation of its own, so these loads are slow. Made together,
    /// they overlap.
    #[inline(never)]
    fn prefetch_journals(&self, upcoming: &[Option<NodeId>]) {
        let mut groups = upcoming.chunks(GROUP).skip(1);
        let mut next_group =
            || groups.next().unwrap_or(&[]).iter().filter_map(|id| self.journals().get((*id)?));
        let mut ends = [std::ptr::null(); GROUP];
        for (end, node) in ends.iter_mut().zip(next_group()) {
            *end = node.data.borrow().bytes.as_ptr_range().end;
        }
        ends.into_iter().for_each(prefetch);
        next_group().for_each(|node| prefetch(node));
    }

    /// Calls `deliver` with each live script that a target covers. If that returns `true`, the
    /// script's fibers that wait for a message are woken.
    pub fn deliver_to_scripts(&self, target: Target, deliver: impl Fn(&Fiber) -> bool) {
        self.take_drops();
        let Some(target) = self.resolve(target) else { return };
        self.for_each_named(target, |script| {
            if script.is(Flags::SAVED) && deliver(script) {
                self.touch(script);
                self.walk_arms(script, None, |visit| {
                    if let Visit::Fiber(id) = visit
                        && let State::Blocked { last_ran, .. } = self.fibers[id].state()
                    {
                        self.make_runnable(&self.fibers[id], Woken::Receiver, last_ran);
                    }
                });
            }
        });
    }
}

impl Pass<'_> {
    /// Resumes the scripts that wait for the next frame, as `run_frame_waiters` does the others.
    #[inline(never)]
    pub(in crate::runtime) fn run_script_waiters(&self, home: PhaseId) {
        let key = self.timeline.key(home);
        let mut waiters: Vec<&Fiber> = recycle(self.timeline.waiters.take());
        let mut nodes = self.saving.waiters.nodes.take();
        nodes.clear();
        if let Some(list) = self.saving.waiters.lists.borrow_mut().get_mut(key.index()) {
            list.sort();
            let fibers = list.sorted.iter().filter_map(|waiter| waiter.fiber);
            waiters.extend(fibers.map(|id| &self.runtime.fibers[id]));
            nodes.extend(list.sorted.iter().map(|waiter| waiter.node));
        }
        self.resume_waiters::<4>(
            home,
            waiters,
            #[inline(always)]
            |turn| {
                if turn.is_multiple_of(GROUP) {
                    self.prefetch_journals(&nodes[turn..]);
                }
            },
        );
        self.saving.waiters.nodes.set(nodes);
    }
}
