//! The scripts that wait for the next frame or for a message.

use std::cell::{Cell, RefCell};

use super::{Node, NodeId};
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
    /// Those that have come since the list was last sorted, in the order of their stamps, which `remove`
    /// relies on.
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

    /// Takes out a fiber's entry. It looks at the position `guess` first, and leaves that just after the
    /// entry, since waiters mostly leave in order. `order` gives the entry's key for a search.
    fn remove(
        &mut self,
        fiber: FiberId,
        guess: &Cell<usize>,
        order: impl Fn() -> (ScriptNumber, u64),
    ) {
        let is_it = |waiter: &Waiter| waiter.fiber == Some(fiber);
        let old = self.sorted.get(guess.get()).is_some_and(is_it).then(|| guess.get());
        let old = old.or_else(|| {
            let order = order();
            let first = self.sorted.partition_point(|it| it.order() < order);
            // Only a damaged save gives two waits one stamp.
            let mut alike = self.sorted[first..].iter().take_while(|it| it.order() == order);
            Some(first + alike.position(is_it)?)
        });
        let found = match old {
            Some(at) => {
                guess.set(at + 1);
                self.sorted.get_mut(at)
            }
            None => {
                let (_, stamp) = order();
                let first = self.newcomers.partition_point(|it| it.stamp < stamp);
                self.newcomers[first..].iter_mut().find(|it| is_it(it))
            }
        };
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
    /// Where in its list the next waiter is most likely to leave: at the turn that a pass has come to, or
    /// just after the last one that left.
    turn: Cell<usize>,
    /// Keeps the memory of a pass's list of `&Node`s from one pass to the next. See `recycle`.
    nodes: Cell<Vec<usize>>,
}

impl Waiters {
    /// A restore adds waiters out of the order of their stamps. So it must call this before and after, and
    /// remove none in between.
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
        let (mut lists, home) = (self.saving.waiters.lists.borrow_mut(), fiber.home_key().index());
        if lists.len() <= home {
            lists.resize_with(home + 1, List::default);
        }
        let (script, stamp) = (self.script_number(fiber), self.stamp(fiber));
        let node = self.saved_row(fiber).node.get();
        lists[home].newcomers.push(Waiter { script, stamp, fiber: Some(fiber.id()), node });
        BatchId::from_index(home as u32 + 1).expect("it is not zero")
    }

    #[inline(never)]
    pub(in crate::runtime) fn remove_script_waiter(&self, fiber: &Fiber, list: BatchId) {
        let Waiters { lists, turn, .. } = &self.saving.waiters;
        let order = || (self.script_number(fiber), self.saved_row(fiber).stamp.get());
        lists.borrow_mut()[list.index() - 1].remove(fiber.id(), turn, order);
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

/// Starts loading the ends of the journals of the next group of waiters, and the nodes of the group after
/// that. Each journal is an allocation of its own, so these loads are slow. Made together, they overlap.
#[inline(never)]
fn prefetch_journals(upcoming: &[&Node]) {
    let groups = upcoming.as_chunks::<GROUP>().0;
    if let Some(next) = groups.get(1) {
        let mut ends = [std::ptr::null(); GROUP];
        for (end, node) in ends.iter_mut().zip(next) {
            *end = node.data.borrow().bytes.as_ptr_range().end;
        }
        ends.into_iter().for_each(prefetch);
    }
    groups.get(2).into_iter().flatten().for_each(|node| prefetch(*node));
}

impl Pass<'_> {
    /// Resumes the scripts that wait for the next frame, as `run_frame_waiters` does the others.
    #[inline(never)]
    pub(in crate::runtime) fn run_script_waiters(&self, home: PhaseId) {
        let key = self.timeline.key(home);
        let mut waiters: Vec<&Fiber> = recycle(self.timeline.waiters.take());
        let (mut nodes, unknown) = (recycle(self.saving.waiters.nodes.take()), Node::default());
        if let Some(list) = self.saving.waiters.lists.borrow_mut().get_mut(key.index()) {
            list.sort();
            let (fibers, journals) = (&self.runtime.fibers, self.runtime.journals());
            let fiber = |waiter: &Waiter| &fibers[waiter.fiber.expect("sorting leaves no gaps")];
            let node = |waiter: &Waiter| waiter.node.and_then(|id| journals.get(id));
            waiters.extend(list.sorted.iter().map(fiber));
            nodes.extend(list.sorted.iter().map(|waiter| node(waiter).unwrap_or(&unknown)));
        }
        self.resume_waiters::<4>(
            home,
            waiters,
            #[inline(always)]
            |turn| {
                self.saving.waiters.turn.set(turn);
                if turn.is_multiple_of(GROUP) {
                    prefetch_journals(&nodes[turn..]);
                }
            },
        );
        self.saving.waiters.nodes.set(recycle(nodes));
    }
}
