//! A hierarchical timer wheel. It keeps far deadlines unordered in buckets, so that sleeping costs
//! nothing, and starting, cancelling and firing a timer each take constant time.
//!
//! A bucket is a queue whose keys are the bits of deadlines. There are three levels of 512 buckets, which
//! are 1/128 s, 2 s and 512 s wide. Each level spans two buckets of the next. So a coarse bucket can be
//! moved down a little in each frame during the bucket before it, and no frame pays for all of it.
//! Deadlines past the last level, three days ahead, wait in an overflow bucket. The clock is wound back
//! sooner than that, which refills the wheel.

use std::cell::Cell;
use std::ops::Range;

use super::due::Timer;
use super::{Clock, FRAME};
use crate::raw::{Listing, QueueId, Tree};

const LEVELS: usize = 3;
const SLOTS: u32 = 512;
/// A bucket is 2^`WIDER` times as wide as those of the level below.
const WIDER: usize = 8;
/// A bucket that has not opened yet gives up at least this many timers at a time. The longer that they stay in it, the more are
/// cancelled without being moved.
const LEAST_SHARE: u32 = 16;
const OVERFLOW: usize = LEVELS * SLOTS as usize;

pub(crate) struct Wheel {
    pub clock: Clock,
    first_bucket: QueueId,
    /// The clock's reading when the wheel last followed it, and its tick.
    now: Cell<f64>,
    tick: Cell<u32>,
    /// No timer in the bucket of `tick` is due before this.
    earliest: Cell<f64>,
    /// At least the number of timers in each bucket above the first level. Cancelling does not lower it.
    counts: [Cell<u32>; OVERFLOW + 1 - SLOTS as usize],
}

/// The narrowest buckets are one *tick* wide.
#[inline]
fn tick_of(time: f64) -> u32 {
    wide_tick_of(time.clamp(0.0, f64::from(u32::MAX) * FRAME)) as u32
}

/// Like `tick_of`, but a time that is out of range gives a number that is. Adding a large power of two rounds the time to
/// ticks, and leaves their number in the low bits. That is quicker than a cast.
#[inline(always)]
fn wide_tick_of(time: f64) -> u64 {
    const LARGE: f64 = (1_u64 << 52) as f64 * FRAME;
    (time + LARGE).to_bits().wrapping_sub(LARGE.to_bits())
}

#[inline]
fn position(level: usize, index: u32) -> usize {
    level * SLOTS as usize + (index % SLOTS) as usize
}

impl Wheel {
    pub fn new<R>(tree: Tree<'_, R>, clock: Clock, now: f64) -> Self {
        let (first_bucket, counts) = (tree.add_queues(OVERFLOW + 1), [const { Cell::new(0) }; _]);
        Self {
            clock,
            first_bucket,
            now: now.into(),
            tick: tick_of(now).into(),
            earliest: f64::INFINITY.into(),
            counts,
        }
    }

    /// The bucket that a new timer must be put into.
    #[inline]
    pub fn bucket_for(&self, deadline: f64) -> QueueId {
        self.near_bucket(deadline)
            .unwrap_or_else(|| self.first_bucket.nth(self.position_for(deadline)))
    }

    /// Like `bucket_for`, if the deadline is on the first level and not in the current tick.
    #[inline(always)]
    pub fn near_bucket(&self, deadline: f64) -> Option<QueueId> {
        let tick = wide_tick_of(deadline);
        let is_near =
            tick.wrapping_sub(self.tick.get().into()).wrapping_sub(1) < u64::from(SLOTS - 1);
        is_near.then(|| self.first_bucket.nth(position(0, tick as u32)))
    }

    /// The position of the bucket for a deadline in the current tick or on an upper level.
    #[inline]
    fn position_for(&self, deadline: f64) -> usize {
        let (tick, now) = (tick_of(deadline), self.tick.get());
        if tick <= now {
            self.earliest.update(|earliest| earliest.min(deadline));
            return position(0, now);
        }
        let fits = |level: &usize| (tick >> (level * WIDER)) - (now >> (level * WIDER)) < SLOTS;
        let level = (1..LEVELS).find(fits);
        let at = level.map_or(OVERFLOW, |level| position(level, tick >> (level * WIDER)));
        self.counts[at - SLOTS as usize].update(|count| count.saturating_add(1));
        at
    }

    /// Adds up to `most` timers of a bucket to a list.
    #[inline(always)]
    fn list<'t, R>(&self, tree: Tree<'t, R>, at: usize, most: usize, list: &mut Vec<Timer<'t, R>>) {
        #[inline(never)]
        fn list_each<'t, R>(
            tree: Tree<'t, R>,
            bucket: QueueId,
            end: usize,
            list: &mut Vec<Timer<'t, R>>,
        ) {
            tree.scan(bucket, |entry| {
                list.push(entry.into());
                list.len() < end
            });
        }

        let bucket = self.first_bucket.nth(at);
        if !tree.is_empty(bucket) {
            list_each(tree, bucket, list.len().saturating_add(most), list);
        }
    }

    /// Moves a timer to the bucket that it belongs in now.
    fn refile<'t, R>(&self, tree: Tree<'t, R>, Timer { deadline, order, node }: Timer<'t, R>) {
        tree.remove(node);
        tree.push(
            node,
            Listing { queue: self.bucket_for(deadline), key: deadline.to_bits(), order },
        );
    }

    /// Lists every timer whose deadline is `now` or earlier, in no particular order. They stay in their
    /// buckets, and must all be taken out before this is called again.
    pub fn list_due<'t, R>(&self, tree: Tree<'t, R>, now: f64, due: &mut Vec<Timer<'t, R>>) {
        let (before, from, to) =
            (self.now.replace(now), self.tick.replace(tick_of(now)), tick_of(now));
        for tick in from..to.min(from.saturating_add(SLOTS)) {
            self.list(tree, position(0, tick), usize::MAX, due);
        }
        if to > from || self.earliest.get() <= now {
            self.earliest.set(f64::INFINITY);
            if to.saturating_sub(from) < SLOTS {
                self.list_current(tree, due);
            }
        }

        let sure = due.len();
        for level in 1..LEVELS {
            let (first, last) = (from >> (level * WIDER), to >> (level * WIDER));
            if last != first {
                self.list_opened(tree, level, first + 1..(last + 1).min(first + 1 + SLOTS), due);
            }
            // Take from the next bucket in proportion to the time that has passed until it opens.
            let count = &self.counts[position(level - 1, last + 1)];
            if count.get() > LEAST_SHARE && last - first < SLOTS {
                let opens = (u64::from(last + 1) << (level * WIDER)) as f64 * FRAME;
                let share = (f64::from(count.get()) * (now - before) / (opens - before)) as u32;
                if share >= LEAST_SHARE {
                    count.update(|count| count.saturating_sub(share));
                    self.list(tree, position(level, last + 1), share as usize, due);
                }
            }
        }
        if due.len() > sure {
            due[sure..].iter().for_each(|timer| timer.node.prefetch());
            for timer in due.extract_if(sure.., |timer| timer.deadline > now) {
                self.refile(tree, timer);
            }
        }
    }

    /// Lists all the timers of some buckets of an upper level, whose time has come.
    #[cold]
    #[inline(never)]
    fn list_opened<'t, R>(
        &self,
        tree: Tree<'t, R>,
        level: usize,
        indices: Range<u32>,
        due: &mut Vec<Timer<'t, R>>,
    ) {
        for index in indices {
            self.counts[position(level - 1, index)].set(0);
            self.list(tree, position(level, index), usize::MAX, due);
        }
    }

    /// A reading before which no timer is due. It is the earliest deadline, unless that is among many in one bucket.
    pub fn quiet_until<R>(&self, tree: Tree<'_, R>, mut limit: f64) -> f64 {
        for level in 0..LEVELS {
            let (shift, first) = (level * WIDER, self.tick.get() >> (level * WIDER));
            // A time is rounded to the nearest tick.
            let opens = |index: u32| ((u64::from(index) << shift) as f64 - 0.5) * FRAME;
            let last = (tick_of(limit) >> shift).min(first + SLOTS - 1);
            let bucket = |index| self.first_bucket.nth(position(level, index));
            let Some(index) = (first..=last).find(|&index| !tree.is_empty(bucket(index))) else {
                continue;
            };
            let mut seen = 0;
            tree.scan(bucket(index), |entry| {
                seen += 1;
                limit = limit.min(if seen < LEAST_SHARE {
                    f64::from_bits(entry.key)
                } else {
                    opens(index)
                });
                seen < LEAST_SHARE
            });
        }
        limit
    }

    /// Lists the due timers of the current tick's bucket, and notes the earliest of the others.
    fn list_current<'t, R>(&self, tree: Tree<'t, R>, due: &mut Vec<Timer<'t, R>>) {
        tree.scan(self.first_bucket.nth(position(0, self.tick.get())), |entry| {
            match Timer::from(entry) {
                timer if timer.deadline <= self.now.get() => due.push(timer),
                timer => self.earliest.update(|earliest| earliest.min(timer.deadline)),
            }
            true
        });
    }

    /// Follows a clock that has been set back to `now`. One that has been set forwards needs nothing.
    ///
    /// Each level is a ring, so the buckets that it goes back over hold that level's furthest timers. Those
    /// no longer fit there, and the others stay where they are. `spare` is an empty list.
    #[cfg(feature = "save")]
    pub fn rewind<'t, R>(&self, tree: Tree<'t, R>, now: f64, spare: &mut Vec<Timer<'t, R>>) {
        if now >= self.now.get() {
            return;
        }
        for level in 0..LEVELS {
            let indices = tick_of(now) >> (level * WIDER)..=self.tick.get() >> (level * WIDER);
            for index in indices.take(SLOTS as usize) {
                self.list(tree, position(level, index), usize::MAX, spare);
            }
        }
        self.jump_to(now);
        for timer in spare.drain(..) {
            self.refile(tree, timer);
        }
    }

    /// Goes on from another reading. Any timers that it has must be put in anew.
    pub fn jump_to(&self, now: f64) {
        self.now.set(now);
        self.tick.set(tick_of(now));
        self.earliest.set(f64::INFINITY);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::raw::tests::{arena, free, idle_node};

    #[test]
    fn gives_exactly_the_due_timers_at_every_pace_while_others_are_cancelled() {
        let mut rng = fastrand::Rng::with_seed(7);
        for pace in [0.001, 0.02, 1.5, 9.0, 400.0] {
            arena().enter(|handle| {
                let (tree, mut now, mut asleep) = (handle.tree(), 0.0, BTreeMap::new());
                let wheel = Wheel::new(tree, Clock::Game, now);
                for frame in 0..if cfg!(miri) { 40 } else { 400 } {
                    for order in 40 * frame..40 * (frame + 1) {
                        let deadline = (now + pace * 10f64.powf(rng.f64() * 3.5 - 1.0)).min(2e5);
                        let (node, key) = (idle_node(handle), deadline.to_bits());
                        tree.push(node, Listing { queue: wheel.bucket_for(deadline), key, order });
                        asleep.insert((key, order), node);
                    }
                    for (_, node) in asleep.extract_if(.., |_, _| rng.u8(..50) == 0) {
                        free(tree, node);
                    }
                    #[cfg(feature = "save")]
                    if frame % 16 == 15 {
                        now = (now - pace * 10f64.powf(rng.f64() * 3.0 - 1.0)).max(0.0);
                        wheel.rewind(tree, now, &mut Vec::new());
                    }
                    let earliest = asleep.keys().next().map_or(1e5, |key| f64::from_bits(key.0));
                    assert!(wheel.quiet_until(tree, 1e5) <= earliest);
                    now += pace * rng.f64();
                    let mut due = Vec::new();
                    wheel.list_due(tree, now, &mut due);
                    let mut keys =
                        Vec::from_iter(due.iter().map(|it| (it.deadline.to_bits(), it.order)));
                    keys.sort_unstable();
                    let expected = asleep.extract_if(.., |key, _| key.0 <= now.to_bits());
                    assert_eq!(keys, Vec::from_iter(expected.map(|(key, _)| key)));
                    due.iter().for_each(|timer| free(tree, timer.node));
                }
                asleep.into_values().for_each(|node| free(tree, node));
            });
        }
    }
}
