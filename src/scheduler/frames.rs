//! The nodes that wait for the next frame. Most resumes in a game happen here.
//!
//! Each home phase has a list for each type of behaviour, and a loop that is compiled for that type resumes it.
//! A node stays in its list for as long as it keeps waiting for the next frame.

use std::any::TypeId;
use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::body::sweep_timed;
use super::prefetch::Outlook;
use super::queues::PhaseQueue;
use super::{Scheduler, Timeline};
use crate::behaviour::PhaseId;
use crate::collections::{Storage, recycle};
use crate::raw::{Cursor, Entry, QueueId};
use crate::tree::{Aside, Flags, Node, Place, Record, State, Tree};

/// The number of behaviour types that a reservation allows for.
pub(super) const RESERVED_TYPES: usize = 256;
/// It is at least the number of lanes, so two lanes of one type never share an entry.
const RECENT: usize = 512;

/// A home phase on one timeline.
type Lane = u32;

#[inline]
fn lane(home: PhaseId, is_skip: bool) -> Lane {
    Lane::from(home.0) + 256 * Lane::from(is_skip)
}

#[derive(Default)]
struct Lists {
    /// Types are numbered in the order of first use. Unlike a `TypeId`, that is the same in every build.
    numbers: FxHashMap<TypeId, u32>,
    /// The lists of each lane, in the order of their types' numbers.
    lanes: Vec<Vec<(u32, QueueId)>>,
}

pub(super) struct FrameLists {
    /// The lists that were lately looked up, each with its `Node::body_key`.
    recent: [Cell<(usize, QueueId)>; RECENT],
    lists: RefCell<Lists>,
    /// Keeps the memory of the list in which scripts are sorted. See `recycle`.
    spare: Cell<Vec<(usize, u64, u64)>>,
}

impl Default for FrameLists {
    fn default() -> Self {
        Self {
            recent: std::array::from_fn(|_| Cell::default()),
            lists: RefCell::default(),
            spare: Cell::default(),
        }
    }
}

impl FrameLists {
    #[inline(always)]
    fn list_for<'t>(&self, tree: Tree<'t>, node: Node<'t>, lane: Lane) -> QueueId {
        let key = node.body_key();
        let (known, list) = self.recent(key, lane).get();
        if known == key { list } else { self.look_up(tree, node, lane) }
    }

    #[inline(always)]
    fn recent(&self, key: usize, lane: Lane) -> &Cell<(usize, QueueId)> {
        &self.recent[(key + 16 * lane as usize) % (16 * RECENT) / 16]
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn look_up<'t>(&self, tree: Tree<'t>, node: Node<'t>, lane: Lane) -> QueueId {
        let Lists { numbers, lanes } = &mut *self.lists.borrow_mut();
        let known = numbers.len() as u32;
        let number = *numbers.entry(node.body_type()).or_insert(known);
        lanes.resize_with(lanes.len().max(lane as usize + 1), Vec::new);
        let lists = &mut lanes[lane as usize];
        let position =
            lists.binary_search_by_key(&number, |(number, _)| *number).unwrap_or_else(|position| {
                lists.insert(position, (number, tree.add_queues(1)));
                position
            });
        self.recent(node.body_key(), lane).set((node.body_key(), lists[position].1));
        lists[position].1
    }

    #[inline]
    fn nth(&self, lane: Lane, position: usize) -> Option<QueueId> {
        Some(self.lists.borrow().lanes.get(lane as usize)?.get(position)?.1)
    }

    /// Makes room for many types at home in a phase.
    pub fn reserve(&self, home: PhaseId, types: usize) {
        let (Lists { numbers, lanes }, lane) =
            (&mut *self.lists.borrow_mut(), lane(home, false) as usize);
        numbers.reserve(types.saturating_sub(numbers.len()));
        lanes.resize_with(lanes.len().max(lane + 1), Vec::new);
        lanes[lane].fit(types);
    }
}

impl Storage for FrameLists {
    /// This only frees `spare`. A type keeps its lists for good, and `reserve` makes room for more types.
    fn fit(&mut self, _: usize) {
        self.spare.take();
    }

    fn bytes(&self) -> usize {
        let Lists { numbers, lanes } = &*self.lists.borrow();
        numbers.bytes() + lanes.bytes() + lanes.iter().map(Storage::bytes).sum::<usize>()
    }
}

impl<'t> Scheduler<'t> {
    /// The tick of the frame or fixed step that a node's time is in.
    #[inline]
    pub fn tick_of(self, node: Node<'t>) -> u32 {
        self.timeline_of(node).clocks.tick(node.is(Flags::FIXED))
    }

    /// Whether the frame that a `Frame` waits for has begun.
    #[inline]
    pub(super) fn is_frame_due(self, node: Node<'t>) -> bool {
        node.last_tick() != self.tick_of(node)
    }

    /// Has a node that is in no queue wait for its home's next frame or step, or for this one if it `is_due`.
    /// It keeps the `order` of an earlier wait, if it is given one.
    #[inline(always)]
    pub(super) fn wait_for_frame(self, node: Node<'t>, is_due: bool, order: Option<u64>) {
        let (home, is_skip, timeline) =
            (node.home(), node.is(Flags::SKIPPING), self.timeline_of(node));
        let last_tick = self.tick_of(node).wrapping_sub(is_due.into());
        let (queue, key) = if !node.is(Flags::PAUSED | Flags::SAVED) {
            (self.frame_lists.list_for(self.tree(), node, lane(home, is_skip)), None)
        } else if node.is(Flags::PAUSED) {
            return node.set_aside(if is_due { Aside::ThisFrame } else { Aside::NextFrame }, 0);
        } else {
            self.touch(node);
            (
                self.queues.of_phase(home, PhaseQueue::NextScripts, is_skip),
                Some(self.script_of(node).0),
            )
        };
        let order = order.unwrap_or_else(|| self.queues.next_order());
        if is_due {
            self.note_tick(timeline, node.is(Flags::FIXED));
        }
        self.tree().list_for_frame(node, (queue, key), order, last_tick);
    }

    /// Notes that any frame waiter so far may be due, among those that count fixed steps or among the others.
    #[inline]
    pub(super) fn note_tick(self, timeline: &Timeline, is_fixed: bool) {
        timeline.ticked_at[usize::from(is_fixed)].set(self.queues.latest_order.get());
    }

    pub(super) fn run_frame_waiters(self, home: PhaseId) {
        let is_skip = self.timeline().is_skip;
        // A list that is added meanwhile may make one come twice, which finds nobody due the second time.
        let mut position = 0;
        while let Some(list) = self.frame_lists.nth(lane(home, is_skip), position) {
            position += 1;
            self.sweep(list, true);
        }
        if self.has_scripts() {
            self.run_script_waiters(home, is_skip);
        }
    }

    /// Runs a list in the loop that is compiled for the type of its first node.
    #[inline(always)]
    fn sweep(self, list: QueueId, is_by_arrival: bool) {
        let tree = self.tree();
        if !tree.is_empty(list) {
            let cursor = tree.cursor(list);
            self.run_stage(|| {
                if self.is_profiling() {
                    sweep_timed(self, &cursor, is_by_arrival);
                } else if let Some(example) = tree.first(list) {
                    self.sweep_like(example, &cursor, is_by_arrival);
                }
            });
        }
    }

    /// Gives each node of a list that is due its turn. A node stays in the list unless `turn` takes it out.
    /// `frame_bytes` says how much of each frame is worth prefetching.
    ///
    /// After a panic this begins its piece again, and passes over the nodes that have had their turn.
    #[inline(always)]
    pub(super) fn for_each_due(
        self,
        (cursor, is_by_arrival): (&Cursor<'t, Record>, bool),
        frame_bytes: usize,
        turn: impl Fn(&Place<'t>, Node<'t>),
    ) {
        let (timeline, is_fixed) = (self.timeline(), self.pass.setting.get().is_fixed);
        let (now, ticked_at) =
            (timeline.clocks.tick(is_fixed), &timeline.ticked_at[usize::from(is_fixed)]);
        let (attention, mut is_first) = (self.inbox().attention(), true);
        // The nodes that have joined since the frame began are all at the end, and are not even looked at.
        cursor.for_each(
            |order| {
                self.prefetch_pieces(cursor, &mut is_first, Outlook::Stay);
                !is_by_arrival || order <= ticked_at.get()
            },
            #[inline(always)]
            |place| {
                place.prefetch_frame_ahead(frame_bytes);
                let Some(node) = place.node().filter(|node| node.last_tick() != now) else {
                    return;
                };
                if !node.is(Flags::CHECKED) || self.is_due_after_checks(place.clone(), node, now) {
                    node.set_last_tick(now);
                    turn(&place, node);
                }
                if attention.is_raised() {
                    self.run_cleanups();
                }
            },
        );
    }

    /// Lets the earlier arms of a frame waiter go on, and says whether it is still due in this tick. They may move it to another
    /// place, by pausing and unpausing it.
    #[inline(never)]
    fn is_due_after_checks(self, place: Place<'t>, node: Node<'t>, now: u32) -> bool {
        self.prefetch_checks(&place, node);
        self.run_earlier_arms(node) && node.state() == State::Frame && node.last_tick() != now
    }

    /// The order of an ordinary list depends on its history, which a restore does not bring back. So scripts
    /// have one list, in the order of their starts. The parts of one script go by when they began to wait.
    fn run_script_waiters(self, home: PhaseId, is_skip: bool) {
        let [list, newcomers] = [PhaseQueue::Scripts, PhaseQueue::NextScripts]
            .map(|it| self.queues.of_phase(home, it, is_skip));
        if !self.tree().is_empty(newcomers) {
            self.merge_scripts(list, newcomers);
        }
        self.sweep(list, false);
    }

    fn merge_scripts(self, list: QueueId, newcomers: QueueId) {
        let tree = self.tree();
        let mut entries: Vec<Entry<'t, Record>> = recycle(self.frame_lists.spare.take());
        tree.scan(newcomers, |entry| {
            entries.push(entry);
            true
        });
        entries.iter().for_each(|entry| tree.remove(entry.node));
        entries.sort_unstable_by_key(|entry| (entry.key, entry.order));
        tree.merge(list, &mut entries);
        self.frame_lists.spare.set(recycle(entries));
    }

    /// The lists of the nodes that wait for the next frame in this home.
    pub(super) fn frame_lists_of(
        self,
        home: PhaseId,
        is_skip: bool,
    ) -> impl Iterator<Item = QueueId> {
        let ordinary =
            (0..).map_while(move |position| self.frame_lists.nth(lane(home, is_skip), position));
        ordinary.chain(
            [PhaseQueue::Scripts, PhaseQueue::NextScripts]
                .map(|it| self.queues.of_phase(home, it, is_skip)),
        )
    }

    /// Calls `visit` with each node of the pass's timeline that waits for the next frame in this home.
    /// It must not change any queue.
    pub(super) fn for_each_frame_waiter(self, home: PhaseId, mut visit: impl FnMut(Node<'t>)) {
        for list in self.frame_lists_of(home, self.timeline().is_skip) {
            self.tree().scan(list, |entry| {
                visit(entry.node);
                true
            });
        }
    }
}
