//! The part of what all the games share that names no ECS.
//!
//! Every time is a binary fraction of a second, so all ways of writing a game agree on the frame in which it ends.

use std::cell::Cell;

/// The length of a frame in seconds.
pub const DT: f64 = 1.0 / 64.0;

/// A repeatable source of random numbers, small enough to live in each behaviour.
#[derive(Clone, Copy)]
pub struct Dice(u32);

impl Dice {
    pub fn new(seed: usize) -> Self {
        Self(fastrand::Rng::with_seed(seed as u64).u32(..))
    }

    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        ((u64::from(self.0) * bound as u64) >> 32) as usize
    }

    /// A time of between `least` and `most` frames, in seconds.
    #[inline]
    pub fn seconds(&mut self, least: usize, most: usize) -> f64 {
        (8 * least + self.below(8 * (most - least))) as f64 * (DT / 8.0)
    }

    /// A point in a square of this size.
    #[inline]
    pub fn spot(&mut self, size: f32) -> Position {
        let mut coordinate = || self.below(1024) as f32 * size / 1024.0;
        Position { x: coordinate(), y: coordinate() }
    }
}

#[derive(Clone, Copy)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

/// How far an animation has come. Tweens write it, and no decision depends on it.
#[derive(Clone, Copy, Default)]
pub struct Pose(pub f32);

pub struct Hp(pub i32);

/// Things that happen in a game. All three ways of writing it must count the same.
#[derive(Clone, Copy)]
pub enum Event {
    Finished,
    Interrupted,
    TimedOut,
    Spawned,
    Despawned,
    Blinked,
    Stung,
}

/// How often each `Event` has happened.
pub type Counts = [u64; 7];

#[thread_local]
static EVENTS: [Cell<u64>; size_of::<Counts>() / 8] = [const { Cell::new(0) }; _];

#[inline]
pub fn count(event: Event) {
    EVENTS[event as usize].update(|count| count + 1);
}

/// The counts since the last call.
pub fn take_events() -> Counts {
    EVENTS.each_ref().map(Cell::take)
}

/// Spreads something that happens to each of `count` things once in `period` frames evenly over the
/// frames. Gives the ones that it happens to in this frame.
pub fn in_turn(frame: usize, count: usize, period: usize) -> impl Iterator<Item = usize> {
    (frame * count / period..(frame + 1) * count / period).map(move |index| index % count)
}

/// The time of a group of entities that can be slowed or paused, where segue is not there to keep it.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: f64,
    pub dt: f32,
    pub speed: f64,
    pub paused: bool,
}

impl Default for Clock {
    fn default() -> Self {
        Self { now: 0.0, dt: 0.0, speed: 1.0, paused: false }
    }
}

impl Clock {
    pub fn advance(&mut self) {
        if !self.paused {
            self.dt = (DT * self.speed) as f32;
            self.now += DT * self.speed;
        }
    }

    /// How far a tween of this length has come, if it ends at `end`.
    #[inline]
    pub fn progress(&self, end: f64, length: f64) -> f32 {
        (1.0 - (end - self.now).max(0.0) / length) as f32
    }
}
