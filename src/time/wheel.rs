//! A hierarchical timer wheel. It keeps far deadlines unordered in buckets, so that sleeping costs
//! nothing, and starting, cancelling and firing a timer each take constant time.
//!
//! There are three levels of 512 buckets, which are 1/128 s, 2 s and 512 s wide. Each level spans
//! two buckets of the next. So a coarse bucket can be moved down a little in each frame during the
//! bucket before it, and no frame pays for all of it. Deadlines past the last level, three days
//! ahead, wait in an overflow bucket. The clock is wound back sooner, which refills the wheel.

use super::chunks::{Bucket, Chunks};
use super::{FRAME, Timer};
use crate::behaviour::TimerId;

const LEVELS: usize = 3;
const SLOTS: u32 = 512;
/// A bucket is 2^`WIDER` times as wide as those of the level below.
const WIDER: usize = 8;
const OVERFLOW: usize = LEVELS * SLOTS as usize;
/// A bucket's number is its wheel's number times this, plus its position in the wheel.
const BUCKET_NUMBERS: u32 = 2048;

pub(super) struct Wheel {
    buckets: Box<[Bucket; OVERFLOW + 1]>,
    number: u32,
    len: usize,
    /// The clock's reading when the wheel last followed it, and its tick.
    now: f64,
    tick: u32,
    /// No timer in the bucket of `tick` is due before this.
    earliest: f64,
}

/// The narrowest buckets are one *tick* wide.
#[inline(always)]
fn tick_of(time: f64) -> u32 {
    // The cast saturates, far beyond the last level.
    (time / FRAME) as u32
}

#[inline(always)]
fn position(level: usize, index: u32) -> usize {
    level * SLOTS as usize + (index % SLOTS) as usize
}

impl Wheel {
    pub const BYTES: usize = size_of::<[Bucket; OVERFLOW + 1]>();

    /// `number` must differ from that of the other wheels that share its chunks.
    pub fn new(number: u32, now: f64) -> Self {
        let buckets = vec![Bucket::default(); OVERFLOW + 1].try_into();
        let buckets = buckets.unwrap_or_else(|_| unreachable!("it has that many buckets"));
        Self { buckets, number, len: 0, now, tick: tick_of(now), earliest: f64::INFINITY }
    }

    /// The number of the wheel that a timer is in.
    #[inline(always)]
    pub fn number_of(chunks: &Chunks, id: TimerId) -> u32 {
        chunks.bucket_of(id) / BUCKET_NUMBERS
    }

    #[inline(always)]
    pub fn insert(&mut self, chunks: &mut Chunks, timer: Timer) -> TimerId {
        let mut tick = tick_of(timer.deadline.0);
        if tick <= self.tick {
            (tick, self.earliest) = (self.tick, self.earliest.min(timer.deadline.0));
        }
        let at = (0..LEVELS)
            .find(|level| (tick >> (level * WIDER)) - (self.tick >> (level * WIDER)) < SLOTS)
            .map_or(OVERFLOW, |level| position(level, tick >> (level * WIDER)));
        self.len += 1;
        chunks.push(&mut self.buckets[at], self.number * BUCKET_NUMBERS + at as u32, timer)
    }

    /// Removes a timer. Another may take over its id, and is then returned.
    #[inline(always)]
    pub fn remove(&mut self, chunks: &mut Chunks, id: TimerId) -> Option<Timer> {
        self.len -= 1;
        chunks.swap_remove(&mut self.buckets[(chunks.bucket_of(id) % BUCKET_NUMBERS) as usize], id)
    }

    /// Moves every timer whose deadline is `now` or earlier to `due`, in no particular order.
    /// `moved` is told the new id of each other timer that changes its bucket.
    #[inline]
    pub fn take_due(
        &mut self,
        chunks: &mut Chunks,
        now: f64,
        due: &mut Vec<Timer>,
        moved: &impl Fn(Timer, TimerId),
    ) {
        let (before, from, to) = (self.now, self.tick, tick_of(now));
        (self.now, self.tick) = (now, to);
        if self.len == 0 {
            return;
        }
        // The timers from `sure` on are taken out to be looked at, and may have to go back.
        let mut take = |at: usize, most: usize, due: &mut Vec<Timer>| {
            let bucket = &mut self.buckets[at];
            if bucket.len() > 0 {
                self.len -= most.min(bucket.len());
                chunks.take(bucket, most, due);
            }
        };
        (from..to).take(SLOTS as usize).for_each(|tick| take(position(0, tick), usize::MAX, due));
        let sure = due.len();
        if to > from || self.earliest <= now {
            self.earliest = f64::INFINITY;
            take(position(0, to), usize::MAX, due);
        }
        for level in 1..LEVELS {
            let (first, last) = (from >> (level * WIDER), to >> (level * WIDER));
            let entered = (first..=last).take(SLOTS as usize);
            entered.for_each(|index| take(position(level, index), usize::MAX, due));
        }
        for level in 1..LEVELS {
            // Take from the next bucket in proportion to the time that has passed until it opens.
            let next = (to >> (level * WIDER)) + 1;
            let bucket = &mut self.buckets[position(level, next)];
            if bucket.len() > 0 {
                let opens = (u64::from(next) << (level * WIDER)) as f64 * FRAME;
                let share = (bucket.len() as f64 * (now - before) / (opens - before)) as usize + 1;
                self.len -= share.min(bucket.len());
                chunks.take(bucket, share, due);
            }
        }
        for timer in due.extract_if(sure.., |timer| timer.deadline.0 > now) {
            moved(timer, self.insert(chunks, timer));
        }
    }

    /// Follows a clock that has been set back to `now`. One that has been set forwards needs nothing.
    ///
    /// Each level is a ring, so the buckets that it goes back over hold that level's furthest timers. Those
    /// no longer fit there, and the others stay where they are. `spare` is an empty list.
    #[cfg(feature = "save")]
    pub fn rewind(
        &mut self,
        chunks: &mut Chunks,
        now: f64,
        spare: &mut Vec<Timer>,
        moved: &impl Fn(Timer, TimerId),
    ) {
        if now >= self.now {
            return;
        }
        for level in 0..LEVELS {
            let indices = tick_of(now) >> (level * WIDER)..=self.tick >> (level * WIDER);
            for index in indices.take(SLOTS as usize) {
                chunks.take(&mut self.buckets[position(level, index)], usize::MAX, spare);
            }
        }
        self.len -= spare.len();
        (self.now, self.tick, self.earliest) = (now, tick_of(now), f64::INFINITY);
        spare.drain(..).for_each(|timer| moved(timer, self.insert(chunks, timer)));
    }

    /// Empties the wheel into `all`, and sets it for a clock that reads `now`.
    pub fn reset(&mut self, chunks: &mut Chunks, now: f64, all: &mut Vec<Timer>) {
        self.buckets.iter_mut().for_each(|bucket| chunks.take(bucket, usize::MAX, all));
        self.len = 0;
        self.jump_to(now);
    }

    /// Has an empty wheel go on from another reading.
    pub fn jump_to(&mut self, now: f64) {
        debug_assert_eq!(self.len, 0);
        (self.now, self.tick, self.earliest) = (now, tick_of(now), f64::INFINITY);
    }

    /// Moves all its timers to other storage.
    pub fn move_to(&mut self, from: &mut Chunks, to: &mut Chunks, moved: impl Fn(Timer, TimerId)) {
        let mut all = Vec::new();
        self.reset(from, self.now, &mut all);
        all.into_iter().for_each(|timer| moved(timer, self.insert(to, timer)));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn gives_exactly_the_due_timers_at_every_pace_while_others_are_cancelled() {
        let mut rng = fastrand::Rng::with_seed(7);
        for pace in [0.001, 0.02, 1.5, 9.0, 400.0] {
            let (mut wheel, mut chunks) = (Wheel::new(3, 0.0), Chunks::default());
            let (mut now, asleep) = (0.0, RefCell::new(BTreeMap::new()));
            let moved = |timer, id| _ = asleep.borrow_mut().insert(timer, id);
            for frame in 0..if cfg!(miri) { 40 } else { 400 } {
                for order in 40 * frame..40 * (frame + 1) {
                    let deadline = now + pace * 10f64.powf(rng.f64() * 3.5 - 1.0);
                    let timer = Timer { deadline: deadline.min(2e5).into(), order, fiber: None };
                    moved(timer, wheel.insert(&mut chunks, timer));
                }
                let picked = |_: &Timer, _: &mut TimerId| rng.u8(..50) == 0;
                let cancelled: Vec<_> = asleep.borrow().clone().extract_if(.., picked).collect();
                for (timer, _) in cancelled {
                    let id = asleep.borrow_mut().remove(&timer).unwrap();
                    assert_eq!(Wheel::number_of(&chunks, id), 3);
                    wheel.remove(&mut chunks, id).into_iter().for_each(|other| moved(other, id));
                }

                #[cfg(feature = "save")]
                if frame % 16 == 15 {
                    now = (now - pace * 10f64.powf(rng.f64() * 3.0 - 1.0)).max(0.0);
                    wheel.rewind(&mut chunks, now, &mut Vec::new(), &moved);
                }
                now += pace * rng.f64();
                let mut due = Vec::new();
                wheel.take_due(&mut chunks, now, &mut due, &moved);
                due.sort();
                let mut asleep = asleep.borrow_mut();
                let expected = asleep.extract_if(.., |timer, _| timer.deadline.0 <= now);
                assert_eq!(due, expected.map(|(timer, _)| timer).collect::<Vec<_>>());
                assert_eq!(wheel.len, asleep.len());
            }
        }
    }
}
