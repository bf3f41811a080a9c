//! Trims a backlog once its frame has reached the saved position.
//!
//! The items that the frame has passed over stay, since the patch may have moved those calls further down.

use rustc_hash::{FxHashMap, FxHashSet};

use super::backlog::{Backlog, Item};
use super::matching::is_pause;
use crate::save::journal::{Class, Entry, entries};

/// A call that was found more often than this is in a loop.
const MOST_OUTSIDE_LOOP: usize = 16;

/// A backlog with more items than this gives up those that have been taken, since each snapshot may have to copy it.
const MOST_KEPT: usize = 256;

/// How a frame has fared with the items of one call.
#[derive(Default)]
struct Tally {
    taken: usize,
    /// The last that was taken, and how many before that were passed over.
    last: usize,
    passed_over: usize,
    /// How many have been passed over since.
    trailing: usize,
}

impl Backlog {
    fn calls(&self) -> impl Iterator<Item = (usize, Entry<'_>)> {
        (0..self.items.len()).filter_map(|item| Some((item, self.entry(item)?)))
    }

    /// Notes that the frame has reached its saved position, and says whether it has passed over an effect or a child.
    pub(super) fn reach(&mut self) -> bool {
        self.has_reached = true;
        for item in self.harmless_leftovers() {
            self.items[item].is_taken = true;
        }
        if self.items.len() > MOST_KEPT {
            self.drop_taken();
        }
        self.calls().any(|(item, entry)| {
            !self.items[item].is_taken && matches!(entry.class(), Class::Effect | Class::Child)
        })
    }

    /// The reads that were passed over, and the calls that the patch has taken out of a loop.
    ///
    /// With `a, a', wait` saved a thousand times and `a, wait` patched, a thousand items are left over. They must not hold up the
    /// next thousand turns.
    fn harmless_leftovers(&self) -> Vec<usize> {
        let mut tallies = FxHashMap::<_, Tally>::default();
        for (item, entry) in self.calls() {
            let tally = tallies.entry(entry.call).or_default();
            if self.items[item].is_taken {
                tally.passed_over += std::mem::take(&mut tally.trailing);
                (tally.taken, tally.last) = (tally.taken + 1, item);
            } else {
                tally.trailing += 1;
            }
        }
        let (mut harmless, mut stretch) = (Vec::new(), 0);
        for (at, entry) in self.calls() {
            let (item, &Tally { taken, last, passed_over, .. }) =
                (&self.items[at], &tallies[&entry.call]);
            // The frame has not come to those after the last that it took, unless they belong to that very turn.
            let is_removed = taken > MOST_OUTSIDE_LOOP
                && (at < last || passed_over > MOST_OUTSIDE_LOOP && stretch <= last);
            let is_idle_read =
                entry.class() == Class::Read && !item.is_taken && !self.leads_to_open_child(at);
            if item.open.is_none() && !item.is_pending && (is_removed || is_idle_read) {
                harmless.push(at);
            }
            if is_pause(entry.class()) {
                stretch = at;
            }
        }
        harmless
    }

    fn drop_taken(&mut self) {
        let (mut items, mut bytes, mut spent, mut position) =
            (Vec::new(), Vec::new(), FxHashSet::default(), 0);
        for (at, entry) in self.calls() {
            let item = &self.items[at];
            if !item.is_taken || item.open.is_some() || item.was_spent && spent.insert(entry.call) {
                let rest = &self.entries.0[item.at..];
                let next = entries(rest).skip(1).find(|(_, entry)| entry.class() != Class::Outcome);
                items.push(Item { at: bytes.len(), ..item.clone() });
                bytes.extend_from_slice(&rest[..next.map_or(rest.len(), |(start, _)| start)]);
                position += usize::from(at < self.position);
            }
        }
        (self.items, self.entries.0, self.searches) = (items, bytes, Default::default());
        (self.cursor, self.position) = (position, position);
    }
}
