//! Puts the timers that are due in the order in which they fire.

use std::cell::{Cell, RefCell};
use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use crate::collections::{Storage, recycle};
use crate::raw::{Entry, Node, Tree, Weak};

/// Up to this many due timers are simply pushed on the heap, unless they are a handful, which is quicker to sort.
const FEW: usize = 16;
const HANDFUL: usize = 8;
/// How many sleepers are prefetched together.
const BATCH: usize = 16;

/// A copy of one sleeper's entry in a wheel. The sleeper may have left since.
pub(crate) struct Timer<'t, R> {
    pub deadline: f64,
    /// It breaks ties in the order of yielding.
    pub order: u64,
    pub node: Node<'t, R>,
}

impl<R> Clone for Timer<'_, R> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Timer<'_, R> {}

impl<'t, R> From<Entry<'t, R>> for Timer<'t, R> {
    #[inline]
    fn from(Entry { node, key, order }: Entry<'t, R>) -> Self {
        Self { deadline: f64::from_bits(key), order, node }
    }
}

impl<R> Timer<'_, R> {
    #[inline]
    fn is_before(&self, other: &Self) -> bool {
        (self.deadline, self.order) < (other.deadline, other.order)
    }

    #[inline]
    fn key(&self) -> (OrderedFloat<f64>, u64) {
        (self.deadline.into(), self.order)
    }
}

/// A `Timer` that can be stored.
#[derive(PartialEq, Eq)]
struct HeapTimer((OrderedFloat<f64>, u64), Weak);

impl Ord for HeapTimer {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for HeapTimer {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    /// It has no branches, since the heap's comparisons cannot be predicted.
    #[inline]
    fn le(&self, other: &Self) -> bool {
        let ((deadline, order), (other_deadline, other_order)) = (self.0, other.0);
        (deadline.0 < other_deadline.0) | (deadline.0 == other_deadline.0) & (order <= other_order)
    }

    #[inline]
    fn ge(&self, other: &Self) -> bool {
        other.le(self)
    }
}

/// It has the layout of a `Timer`, so that a list's memory can be kept between passes.
type Spare = Vec<(f64, u64, usize)>;

/// A min-heap of the timers of the current pass, by deadline and then by the order of yielding.
///
/// It also takes those that fall due during the pass, such as a repeat that is catching up. A crowd that
/// is due at once would make the heap deep, so it is sorted in linear time instead, and merged with the
/// heap as it is read.
#[derive(Default)]
pub(super) struct Heap {
    heap: RefCell<BinaryHeap<Reverse<HeapTimer>>>,
    /// Whether a timer has been pushed or moved since the last `sort` began. Until one is, the sorted list alone is right.
    pub is_mixed: Cell<bool>,
    spares: [RefCell<Spare>; 2],
    /// While sorting: where each cell ends, and then each timer's cell.
    cells: RefCell<Vec<u32>>,
}

impl Heap {
    /// An empty list, which must be given back to `sort` or `keep`.
    #[inline]
    pub fn list<'t, R>(&self) -> Vec<Timer<'t, R>> {
        recycle(self.spares[0].take())
    }

    #[inline]
    pub fn keep<R>(&self, list: Vec<Timer<'_, R>>) {
        self.spares[0].replace(recycle(list));
    }

    #[inline]
    pub fn push<'t, R>(&self, tree: Tree<'t, R>, timer: Timer<'t, R>) {
        self.is_mixed.set(true);
        self.heap.borrow_mut().push(Reverse(HeapTimer(timer.key(), tree.downgrade(timer.node))));
    }

    pub fn sort<'t, R>(&'t self, tree: Tree<'t, R>, mut crowd: Vec<Timer<'t, R>>) -> Due<'t, R> {
        debug_assert!(self.heap.borrow().is_empty());
        self.is_mixed.set(false);
        if crowd.len() <= HANDFUL {
            insertion_sort(&mut crowd);
        } else if crowd.len() <= FEW {
            for timer in crowd.drain(..) {
                timer.node.prefetch();
                self.push(tree, timer);
            }
        } else if !crowd.is_sorted_by(Timer::is_before) {
            let mut unsorted = recycle(self.spares[1].take());
            unsorted.extend_from_slice(&crowd);
            deal(&unsorted, &mut crowd, &mut self.cells.borrow_mut());
            insertion_sort(&mut crowd);
            self.spares[1].replace(recycle(unsorted));
        }

        crowd.iter().take(BATCH).for_each(|timer| timer.node.prefetch());
        Due { heap: self, tree, crowd, read: Cell::new(0) }
    }
}

/// Deals timers into cells by deadline, about one to a cell, and sorts the cells that have many.
fn deal<'t, R>(unsorted: &[Timer<'t, R>], sorted: &mut [Timer<'t, R>], cells: &mut Vec<u32>) {
    let (mut low, mut high, count) = (f64::INFINITY, f64::NEG_INFINITY, unsorted.len());
    for timer in unsorted {
        low = if timer.deadline < low { timer.deadline } else { low };
        high = if timer.deadline > high { timer.deadline } else { high };
    }
    let per_second = (count - 1) as f64 / (high - low);

    if cells.len() < 2 * count {
        cells.resize(2 * count, 0);
    }
    let (cells, homes) = cells[..2 * count].split_at_mut(count);
    cells.fill(0);
    for (timer, home) in unsorted.iter().zip(&mut *homes) {
        *home = (((timer.deadline - low) * per_second) as u32).min(count as u32 - 1);
        cells[*home as usize] += 1;
    }
    let (mut start, mut fullest) = (0, 0);
    for cell in &mut *cells {
        fullest = fullest.max(*cell);
        start += std::mem::replace(cell, start);
    }
    for (timer, &home) in unsorted.iter().zip(&*homes) {
        let next = &mut cells[home as usize];
        sorted[*next as usize] = *timer;
        *next += 1;
    }

    if fullest as usize > FEW {
        let mut start = 0;
        for &end in &*cells {
            if (end - start) as usize > FEW {
                let cell = &mut sorted[start as usize..end as usize];
                if !cell.is_sorted_by(Timer::is_before) {
                    cell.sort_unstable_by_key(Timer::key);
                }
            }
            start = end;
        }
    }
}

/// Linear, because no timer is more than `FEW` places from home.
fn insertion_sort<R>(timers: &mut [Timer<'_, R>]) {
    for from in 1..timers.len() {
        if timers[from].is_before(&timers[from - 1]) {
            let (timer, mut to) = (timers[from], from);
            while to > 0 && timer.is_before(&timers[to - 1]) {
                timers[to] = timers[to - 1];
                to -= 1;
            }
            timers[to] = timer;
        }
    }
}

impl Storage for Heap {
    /// No timers may be firing.
    fn fit(&mut self, timers: usize) {
        self.heap = BinaryHeap::with_capacity(timers).into();
        self.spares.iter_mut().for_each(|spare| spare.fit(timers));
        self.cells = Vec::with_capacity(2 * timers).into();
    }

    fn bytes(&self) -> usize {
        let heap = self.heap.borrow().capacity() * size_of::<HeapTimer>();
        heap + self.spares.iter().map(Storage::bytes).sum::<usize>() + self.cells.bytes()
    }
}

/// Hands out the timers of the current pass in order, with their deadlines counted from now.
pub(crate) struct Due<'t, R> {
    heap: &'t Heap,
    tree: Tree<'t, R>,
    /// Sorted. Those before `read` have been handed out.
    crowd: Vec<Timer<'t, R>>,
    read: Cell<usize>,
}

impl<'t, R> Due<'t, R> {
    /// Calls `visit` with each timer that is left, in order. At the start of each batch it calls `before_batch`, and tells it
    /// whether that is the first. `visit` is also told whether the timer may have been moved since it was listed.
    #[inline(always)]
    pub fn for_each(&self, before_batch: impl Fn(bool), mut visit: impl FnMut(Timer<'t, R>, bool)) {
        loop {
            let (read, is_mixed) = (self.read.get(), self.heap.is_mixed.get());
            let next = self.crowd.get(read);
            let timer = match (is_mixed.then(|| self.pop_heap(next)).flatten(), next) {
                (Some(earlier), _) => earlier,
                (None, None) => return,
                (None, Some(next)) => {
                    if read.is_multiple_of(BATCH) {
                        before_batch(read == 0);
                    }
                    self.read.set(read + 1);
                    *next
                }
            };
            visit(timer, is_mixed);
        }
    }

    /// The sleepers that will probably be handed out after so many batches. They may have been freed.
    #[inline]
    pub fn ahead(&self, batches: usize) -> impl Iterator<Item = Node<'t, R>> {
        let rest = self.crowd.get(self.read.get() + batches * BATCH..).unwrap_or_default();
        rest[..rest.len().min(BATCH)].iter().map(|timer| timer.node)
    }

    /// Takes the top of the heap, unless `rival` comes before it.
    #[inline(never)]
    fn pop_heap(&self, rival: Option<&Timer<'t, R>>) -> Option<Timer<'t, R>> {
        let mut heap = self.heap.heap.borrow_mut();
        while let Some(&Reverse(HeapTimer((deadline, order), node))) = heap.peek()
            && rival.is_none_or(|rival| (deadline, order) <= rival.key())
        {
            // Using what this gives would have the heap moved field by field, which stalls the processor.
            heap.pop();
            if let Some(node) = self.tree.upgrade(node) {
                return Some(Timer { deadline: deadline.0, order, node });
            }
        }
        None
    }
}

impl<R> Drop for Due<'_, R> {
    fn drop(&mut self) {
        self.heap.keep(std::mem::take(&mut self.crowd));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::raw::tests::{free, idle_node};

    #[test]
    fn orders_by_deadline_and_then_by_yield_with_those_that_come_late() {
        let mut rng = fastrand::Rng::with_seed(3);
        for (count, distinct) in [(5, 3), (14, 3), (300, 1), (300, 4), (300, 100_000)] {
            let arena = crate::raw::Arena::<(), _>::new(|_| Heap::default());
            arena.enter(|handle| {
                let (tree, node) = (handle.tree(), idle_node(handle));
                let mut deadline = || -f64::from(rng.u32(0..distinct));
                let mut timers = Vec::from_iter((0..count).map(|order| Timer {
                    deadline: deadline(),
                    order,
                    node,
                }));
                rng.shuffle(&mut timers);
                let due = handle.parts().sort(tree, timers[2..].to_vec());
                timers[..2].iter().for_each(|timer| handle.push(tree, *timer));
                timers.sort_by_key(Timer::key);
                let mut keys = Vec::new();
                due.for_each(|_| (), |timer, _| keys.push(timer.key()));
                assert_eq!(keys, Vec::from_iter(timers.iter().map(Timer::key)));
                free(tree, node);
            });
        }
    }
}
