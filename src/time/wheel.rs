//! Keeps far deadlines unordered in buckets, so that sleeping costs nothing and waking little.
//!
//! There are three rings of 512 buckets, 1/128 s, 2 s and 512 s wide. Each ring spans two buckets
//! of the next, so a coarse bucket can be handed down bit by bit during the one before it, and no
//! frame pays for all of it. Deadlines past the last ring, three days ahead, wait in one list until
//! the clock is wound back and the wheel refilled, which happens sooner.

use ordered_float::OrderedFloat;

use super::{FRAME, Ticket};
use crate::table::{List, Lists};

const RING: u64 = 512;
const LEVELS: usize = 3;
/// A bucket is 2^`WIDER` times as wide as those of the ring below.
const WIDER: usize = 8;

struct Bucket {
    list: List<Ticket>,
    /// No ticket here is due before this.
    earliest: f64,
}

impl Default for Bucket {
    fn default() -> Self {
        Self { list: List::default(), earliest: f64::INFINITY }
    }
}

type Ring = [Bucket; RING as usize];

/// Built on the heap, since an unoptimised build would copy it about the stack.
fn ring() -> Box<Ring> {
    let buckets: Box<[Bucket]> = (0..RING).map(|_| Bucket::default()).collect();
    buckets.try_into().unwrap_or_else(|_| unreachable!("it has `RING` buckets"))
}

pub(crate) struct Wheel {
    rings: [Box<Ring>; LEVELS],
    counts: [usize; LEVELS],
    beyond: List<Ticket>,
    /// The reading at the last call of `take_due`, and its tick.
    now: f64,
    tick: u64,
}

#[inline]
fn tick_of(time: f64) -> u64 {
    // The cast saturates, far beyond the last ring.
    u64::from((time / FRAME) as u32)
}

impl Wheel {
    pub const BYTES: usize = size_of::<Self>() + LEVELS * size_of::<Ring>();

    pub fn new(now: f64) -> Box<Self> {
        Box::new(Self {
            rings: std::array::from_fn(|_| ring()),
            counts: [0; LEVELS],
            beyond: List::default(),
            now,
            tick: tick_of(now),
        })
    }

    /// The number of tickets, stale ones included.
    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.counts.iter().sum::<usize>() + self.beyond.len()
    }

    #[inline(always)]
    pub fn insert(&mut self, store: &mut Lists, ticket: Ticket) {
        let tick = tick_of(ticket.deadline.0).max(self.tick);
        if tick - self.tick < RING {
            self.file(store, 0, tick, ticket);
        } else if (tick >> WIDER) - (self.tick >> WIDER) < RING {
            self.file(store, 1, tick >> WIDER, ticket);
        } else {
            self.insert_far(store, tick, ticket.deadline, ticket.token, ticket.fiber);
        }
    }

    /// The ticket comes in parts, so that the near path need not build it in memory.
    #[inline(never)]
    fn insert_far(
        &mut self,
        store: &mut Lists,
        tick: u64,
        deadline: OrderedFloat<f64>,
        token: u32,
        fiber: u32,
    ) {
        let ticket = Ticket { deadline, token, fiber };
        if (tick >> (2 * WIDER)) - (self.tick >> (2 * WIDER)) < RING {
            self.file(store, 2, tick >> (2 * WIDER), ticket);
        } else {
            store.push(&mut self.beyond, ticket);
        }
    }

    #[inline(always)]
    fn file(&mut self, store: &mut Lists, level: usize, index: u64, ticket: Ticket) {
        self.counts[level] += 1;
        let bucket = &mut self.rings[level][(index % RING) as usize];
        let Bucket { earliest, .. } = *bucket;
        bucket.earliest = if earliest < ticket.deadline.0 { earliest } else { ticket.deadline.0 };
        store.push(&mut bucket.list, ticket);
    }

    /// Moves every ticket whose deadline is `now` or earlier to `due`, in no particular order.
    #[inline]
    pub fn take_due(&mut self, store: &mut Lists, now: f64, due: &mut Vec<Ticket>) {
        let before = std::mem::replace(&mut self.now, now);
        let (from, to) = (self.tick, tick_of(now));
        self.tick = to;
        for level in 0..LEVELS {
            if self.counts[level] == 0 {
                continue;
            }
            let (first, last) = (from >> (level * WIDER), to >> (level * WIDER));
            for index in first..(last + 1).min(first + RING) {
                let bucket = &self.rings[level][(index % RING) as usize];
                if bucket.earliest <= now || (level > 0 && !bucket.list.is_empty()) {
                    self.refile(store, level, index, usize::MAX, due);
                }
            }
            let waiting = self.rings[level][((last + 1) % RING) as usize].list.len();
            if level > 0 && waiting > 0 {
                let opens = ((last + 1) << (level * WIDER)) as f64 * FRAME;
                let share = waiting as f64 * (now - before) / (opens - before);
                self.refile(store, level, last + 1, share as usize + 1, due);
            }
        }
    }

    /// Takes up to `most` tickets from a bucket: to `due`, or to where they now belong.
    fn refile(
        &mut self,
        store: &mut Lists,
        level: usize,
        index: u64,
        most: usize,
        due: &mut Vec<Ticket>,
    ) {
        let bucket = &mut self.rings[level][(index % RING) as usize];
        let mut left = most.min(bucket.list.len());
        self.counts[level] -= left;
        let start = due.len();
        while left > 0 {
            let tickets = store.front(&bucket.list);
            let count = tickets.len().min(left);
            due.extend_from_slice(&tickets[..count]);
            store.skip(&mut bucket.list, count);
            left -= count;
        }
        if bucket.list.is_empty() {
            bucket.earliest = f64::INFINITY;
        }
        if level == 0 && index < self.tick {
            return;
        }
        let mut kept = start;
        for at in start..due.len() {
            let ticket = due[at];
            if ticket.deadline.0 <= self.now {
                due[kept] = ticket;
                kept += 1;
            } else {
                self.insert(store, ticket);
            }
        }
        due.truncate(kept);
    }

    pub fn retain(&mut self, store: &mut Lists, mut keep: impl FnMut(&Ticket) -> bool) {
        for (ring, count) in self.rings.iter_mut().zip(&mut self.counts) {
            if std::mem::take(count) == 0 {
                continue;
            }
            for bucket in ring.iter_mut().filter(|bucket| !bucket.list.is_empty()) {
                store.retain(&mut bucket.list, &mut keep);
                *count += bucket.list.len();
                if bucket.list.is_empty() {
                    bucket.earliest = f64::INFINITY;
                }
            }
        }
        store.retain(&mut self.beyond, keep);
    }

    /// Empties the wheel for a clock that now reads `now`.
    pub fn reset(&mut self, store: &mut Lists, now: f64) {
        self.retain(store, |_| false);
        (self.now, self.tick) = (now, tick_of(now));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_exactly_the_due_tickets_at_every_pace() {
        let mut rng = fastrand::Rng::with_seed(7);
        for pace in [0.001, 0.02, 1.5, 9.0, 400.0] {
            let (mut wheel, mut store) = (Wheel::new(0.0), Lists::default());
            let (mut now, mut asleep) = (0.0, Vec::new());
            for token in 0..if cfg!(miri) { 40 } else { 600 } {
                for fiber in 0..4 {
                    let deadline = now + pace * 10f64.powf(rng.f64() * 4.0 - 1.0);
                    let ticket = Ticket { deadline: deadline.into(), token, fiber };
                    wheel.insert(&mut store, ticket);
                    asleep.push(ticket);
                }
                now += pace * rng.f64();
                let mut due = Vec::new();
                wheel.take_due(&mut store, now, &mut due);
                let mut expected: Vec<_> = asleep.extract_if(.., |t| t.deadline.0 <= now).collect();
                due.sort();
                expected.sort();
                assert_eq!(due, expected);
                assert_eq!(wheel.len(), asleep.len());
            }
        }
    }
}
