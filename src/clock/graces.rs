//! The times at which coroutines that were asked to stop are stopped.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;
use rustc_hash::FxHashMap;

use crate::behaviour::AnchorId;
use crate::collections::Storage;

/// A game time, and a number that puts equal times in the order in which they were given.
type End = (OrderedFloat<f64>, u64);

#[derive(Default)]
pub(crate) struct Graces {
    ends: FxHashMap<AnchorId, End>,
    /// It may also hold entries that `ends` no longer has.
    heap: BinaryHeap<Reverse<(End, AnchorId)>>,
    given: u64,
}

impl Graces {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Has an anchor's grace end at this game time, unless it ends sooner already.
    pub fn limit(&mut self, anchor: AnchorId, time: f64) {
        let end = (time.into(), self.given);
        if time == f64::INFINITY || self.ends.get(&anchor).is_some_and(|known| *known < end) {
            return;
        }
        if self.heap.len() > 2 * self.ends.len() {
            self.heap.retain(|Reverse((end, anchor))| self.ends.get(anchor) == Some(end));
        }
        self.given += 1;
        self.ends.insert(anchor, end);
        self.heap.push(Reverse((end, anchor)));
    }

    /// Forgets an anchor's grace, and returns when it would have ended.
    pub fn remove(&mut self, anchor: AnchorId) -> Option<f64> {
        Some(self.ends.remove(&anchor)?.0.0)
    }

    /// Each anchor and the end of its grace, in the order in which they end.
    #[cfg(feature = "save")]
    pub fn sorted(&self) -> Vec<(AnchorId, f64)> {
        let mut all: Vec<_> = self.ends.iter().map(|(anchor, end)| (*end, *anchor)).collect();
        all.sort_unstable();
        all.into_iter().map(|((time, _), anchor)| (anchor, time.0)).collect()
    }

    /// No grace ends before this game time.
    pub fn quiet_until(&self) -> f64 {
        self.heap.peek().map_or(f64::INFINITY, |Reverse(((time, _), _))| time.0)
    }

    /// Takes out the next anchor whose grace has ended by `now`.
    #[inline]
    pub fn pop_ended(&mut self, now: f64) -> Option<AnchorId> {
        while self.heap.peek().is_some_and(|Reverse(((time, _), _))| time.0 <= now) {
            let Reverse((end, anchor)) = self.heap.pop()?;
            if self.ends.get(&anchor) == Some(&end) {
                self.ends.remove(&anchor);
                return Some(anchor);
            }
        }
        None
    }
}

impl Storage for Graces {
    fn fit(&mut self, anchors: usize) {
        self.ends.fit(anchors);
        let mut entries = std::mem::take(&mut self.heap).into_vec();
        entries.retain(|Reverse((end, anchor))| self.ends.get(anchor) == Some(end));
        entries.fit(2 * anchors);
        self.heap = entries.into();
    }

    fn bytes(&self) -> usize {
        self.ends.bytes() + self.heap.capacity() * size_of::<(End, AnchorId)>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::Id;

    #[test]
    fn the_soonest_end_counts_and_forgotten_ones_do_not_pile_up() {
        let mut graces = Graces::default();
        let [a, b, c] = [1, 2, 3].map(|index| AnchorId::from_index(index).unwrap());
        for (anchor, time) in [(a, 5.0), (b, 2.0), (a, 2.0), (b, 9.0), (c, f64::INFINITY)] {
            graces.limit(anchor, time);
        }
        for _ in 0..100 {
            graces.limit(c, 50.0);
            assert_eq!(graces.remove(c), Some(50.0));
        }
        assert!(graces.heap.len() < 10);
        assert_eq!(graces.pop_ended(1.0), None);
        assert!(std::iter::from_fn(|| graces.pop_ended(99.0)).eq([b, a]));
        assert!(graces.is_empty());
    }
}
