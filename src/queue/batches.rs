//! The fibers that wait for the next frame.
//!
//! A *batch* is a bit set of the waiters that have the same home phase and type of behaviour, and
//! whose ids lie in the same range. A pass takes the ranges in order, and within a range one type
//! after another. So it moves through memory in one direction, while the processor still sees the
//! same code many times in a row.

use std::any::TypeId;

use rustc_hash::FxHashMap;

use crate::behaviour::{BatchId, FiberId, PhaseKey};
use crate::collections::{Id, Storage, Table};

/// The number of fiber ids in a range.
const RANGE: usize = 1024;
const WORDS: usize = RANGE / 64;
/// The bits that the index of a `PhaseKey` can take.
const HOME_BITS: u32 = 9;
/// The number of behaviour types that a reservation allows for.
const RESERVED_TYPES: usize = 256;

struct Batch {
    members: [u64; WORDS],
    /// Says which of the words in `members` are not zero.
    summary: u16,
    /// Whether it is in its home's `active` list.
    is_active: bool,
    home: PhaseKey,
    range: u32,
    /// Types are numbered in the order of first use. Unlike a `TypeId`, that is the same in every build.
    type_number: u32,
}

#[derive(Default)]
struct Home {
    /// The batches that may have members.
    active: Vec<BatchId>,
    is_sorted: bool,
}

#[derive(Default)]
pub(crate) struct Batches {
    batches: Vec<Batch>,
    by_key: FxHashMap<(TypeId, u32), BatchId>,
    type_numbers: FxHashMap<TypeId, u32>,
    homes: Vec<Home>,
}

#[inline(always)]
fn key(body_type: TypeId, home: PhaseKey, range: u32) -> (TypeId, u32) {
    (body_type, range << HOME_BITS | home.index() as u32)
}

impl Batches {
    #[inline(always)]
    pub fn insert(&mut self, fiber: FiberId, home: PhaseKey, body_type: TypeId) -> BatchId {
        let range = (fiber.index() / RANGE) as u32;
        let id = match self.by_key.get(&key(body_type, home, range)) {
            Some(&id) => id,
            None => self.add_batch(body_type, home, range),
        };
        let (batch, word) = (&mut self.batches[id.index() - 1], fiber.index() / 64 % WORDS);
        batch.members[word] |= 1 << (fiber.index() % 64);
        batch.summary |= 1 << word;
        if !std::mem::replace(&mut batch.is_active, true) {
            let home = &mut self.homes[home.index()];
            home.active.push(id);
            home.is_sorted = false;
        }
        id
    }

    #[cold]
    fn add_batch(&mut self, body_type: TypeId, home: PhaseKey, range: u32) -> BatchId {
        let known_types = self.type_numbers.len() as u32;
        let type_number = *self.type_numbers.entry(body_type).or_insert(known_types);
        let (members, summary, is_active) = ([0; WORDS], 0, false);
        self.batches.push(Batch { members, summary, is_active, home, range, type_number });
        let id = BatchId::from_index(self.batches.len() as u32).expect("there is a batch");
        self.by_key.insert(key(body_type, home, range), id);
        self.home_mut(home);
        id
    }

    fn home_mut(&mut self, home: PhaseKey) -> &mut Home {
        self.homes.resize_with(self.homes.len().max(home.index() + 1), Home::default);
        &mut self.homes[home.index()]
    }

    #[inline(always)]
    pub fn remove(&mut self, batch: BatchId, fiber: FiberId) {
        let (batch, word) = (&mut self.batches[batch.index() - 1], fiber.index() / 64 % WORDS);
        batch.members[word] &= !(1 << (fiber.index() % 64));
        batch.summary &= !(u16::from(batch.members[word] == 0) << word);
    }

    /// Puts a home's batches in the order in which a pass takes them, and returns how many it has.
    #[inline]
    pub fn sort(&mut self, home: PhaseKey) -> usize {
        let Some(Home { active, is_sorted }) = self.homes.get_mut(home.index()) else { return 0 };
        active.retain(|id| {
            let batch = &mut self.batches[id.index() - 1];
            batch.is_active = batch.summary != 0;
            batch.is_active
        });
        if !std::mem::replace(is_sorted, true) {
            active.sort_unstable_by_key(|id| {
                let batch = &self.batches[id.index() - 1];
                u64::from(batch.range) << 32 | u64::from(batch.type_number)
            });
        }
        active.len()
    }

    /// Appends the rows of one batch's members to `listed`. `position` counts in the order that
    /// `sort` gave the home's batches, and must be below the number that it returned.
    #[inline]
    pub fn list<'a, F>(
        &self,
        home: PhaseKey,
        position: usize,
        fibers: &'a Table<FiberId, F>,
        listed: &mut Vec<&'a F>,
    ) {
        let id = self.homes[home.index()].active[position];
        let batch = &self.batches[id.index() - 1];
        for word in ones(batch.summary.into()) {
            let bits = batch.members[word as usize % WORDS];
            let rows = fibers.block::<64>(batch.range as usize * WORDS + word as usize);
            ones(bits).for_each(|bit| listed.push(&rows[bit as usize]));
        }
    }

    /// Holds room for `fibers` of many types, and drops the batches that are empty. `renamed` is told
    /// the new id of each member's batch.
    pub fn fit(
        &mut self,
        fibers: usize,
        homes: impl Iterator<Item = PhaseKey>,
        renamed: impl Fn(FiberId, BatchId),
    ) {
        let mut types: Vec<_> =
            self.type_numbers.iter().map(|(id, number)| (*number, *id)).collect();
        types.sort_unstable_by_key(|(number, _)| *number);
        let type_numbers = std::mem::take(&mut self.type_numbers);
        let old = std::mem::replace(self, Self { type_numbers, ..Self::default() });
        if fibers > 0 {
            let batches = (fibers + 1).div_ceil(RANGE) * RESERVED_TYPES.min(fibers);
            self.batches.reserve_exact(batches);
            self.by_key.reserve(batches);
            self.type_numbers.reserve(RESERVED_TYPES.min(fibers));
            for home in homes {
                self.home_mut(home).active.reserve_exact(batches);
            }
        }
        for batch in old.batches {
            let body_type = types[batch.type_number as usize].1;
            for (word, bits) in (batch.range * WORDS as u32..).zip(batch.members) {
                for fiber in ones(bits).filter_map(|bit| FiberId::from_index(word * 64 + bit)) {
                    renamed(fiber, self.insert(fiber, batch.home, body_type));
                }
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let active: usize = self.homes.iter().map(|home| home.active.bytes()).sum();
        self.batches.bytes() + self.by_key.bytes() + self.type_numbers.bytes() + active
    }
}

/// The positions of the bits that are set, lowest first.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(position)
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::behaviour::PhaseId;

    fn pass(batches: &mut Batches, home: PhaseKey) -> Vec<usize> {
        let rows = Table::<FiberId, Cell<usize>>::default();
        rows.cover(3 * RANGE);
        (1..3 * RANGE as u32)
            .filter_map(FiberId::from_index)
            .for_each(|id| rows[id].set(id.index()));
        let count = batches.sort(home);
        let mut listed = Vec::new();
        (0..count).for_each(|position| batches.list(home, position, &rows, &mut listed));
        listed.into_iter().map(Cell::get).collect()
    }

    #[test]
    fn lists_by_range_then_by_first_use_of_the_type_then_by_id() {
        let (mut batches, home) = (Batches::default(), PhaseKey::new(PhaseId(4), false));
        let fiber = |index| FiberId::from_index(index).unwrap();
        let (a, b) = (TypeId::of::<u8>(), TypeId::of::<u16>());
        for (index, body_type) in [(2048, b), (1023, a), (64, b), (1, a)] {
            batches.insert(fiber(index), home, body_type);
        }
        batches.insert(fiber(7), PhaseKey::new(PhaseId(4), true), a);
        let gone = batches.insert(fiber(1024), home, a);
        batches.remove(gone, fiber(1024));

        let expected = [64, 1, 1023, 2048];
        assert_eq!(pass(&mut batches, home), expected);
        assert_eq!(batches.sort(home), 3);
        batches.fit(0, std::iter::empty(), |_, _| ());
        assert_eq!(pass(&mut batches, home), expected);
    }
}
