//! Random waits that every contender draws alike, and whose outcome can be worked out.

use crate::work::{DT, stir};

/// A random wait, counted in small parts of a frame.
#[derive(Clone, Copy)]
struct Nap(u32);

impl Nap {
    const PARTS: u32 = 2048;

    /// Just over 1 ms, the most by which segue lets a wait end early.
    const MARGIN: u32 = 128;

    /// Never close to a whole number of frames, so that all contenders agree on the frame in which
    /// it ends, however they round.
    #[inline]
    fn seconds(self) -> f64 {
        (f64::from(self.0 | Self::MARGIN) + 0.5) * (DT / f64::from(Self::PARTS))
    }

    fn frames(self) -> u64 {
        u64::from(self.0 / Self::PARTS) + 1
    }
}

/// A repeatable source of random numbers, small enough to live in each body.
#[derive(Clone, Copy)]
struct Dice(u32);

impl Dice {
    fn new(seed: u32) -> Self {
        Self(fastrand::Rng::with_seed(seed.into()).u32(..))
    }

    #[inline]
    fn below(&mut self, bound: u32) -> u32 {
        self.0 = stir::<0>(self.0);
        ((u64::from(self.0) * u64::from(bound)) >> 32) as u32
    }
}

/// Nap for a random time, act on `burst` frames in a row, and repeat.
#[derive(Clone, Copy)]
pub struct Rhythm {
    shortest: u16,
    longest: u16,
    pub burst: u16,
}

impl Rhythm {
    /// Naps of 0.1 to 2 seconds.
    pub const TIMER: Self = Self { shortest: 6, longest: 120, burst: 1 };

    /// Acts on one frame in `period`, on average.
    pub fn one_frame_in(period: u16, burst: u16) -> Self {
        let mean_nap = burst * (period - 1) + 1;
        Self { shortest: mean_nap - mean_nap / 2 - 1, longest: mean_nap + mean_nap / 2, burst }
    }

    #[inline]
    fn nap(self, dice: &mut Dice) -> Nap {
        let spread = u32::from(self.longest - self.shortest) * Nap::PARTS;
        Nap(u32::from(self.shortest) * Nap::PARTS + dice.below(spread))
    }

    /// The time to the next burst from a random moment, so that a crowd that starts together
    /// wakes at its steady rate from the start.
    fn first_nap(self, dice: &mut Dice) -> Nap {
        let acting = u32::from(self.burst - 1) * Nap::PARTS;
        loop {
            let left = dice.below(u32::from(self.longest) * Nap::PARTS + acting);
            if left < self.nap(dice).0 + acting {
                return Nap(left);
            }
        }
    }

    /// How often bodies seeded `0..count` act in `frames` frames, worked out with no scheduler.
    pub fn actions(self, count: u32, frames: u64) -> u64 {
        let burst = u64::from(self.burst);
        let of_one = |seed| {
            let mut dice = Dice::new(seed);
            let mut wakes_in = 1 + self.first_nap(&mut dice).frames();
            let mut actions = 0;
            while wakes_in <= frames {
                actions += burst.min(frames - wakes_in + 1);
                wakes_in += burst - 1 + self.nap(&mut dice).frames();
            }
            actions
        };
        (0..count).map(of_one).sum()
    }
}

/// One body's dice, with the nap it starts on.
#[derive(Clone, Copy)]
pub struct Napper {
    dice: Dice,
    next: Nap,
}

impl Napper {
    pub fn new(rhythm: Rhythm, seed: u32) -> Self {
        let mut dice = Dice::new(seed);
        let next = rhythm.first_nap(&mut dice);
        Self { dice, next }
    }

    /// The length of the next nap in seconds.
    #[inline]
    pub fn draw(&mut self, rhythm: Rhythm) -> f64 {
        std::mem::replace(&mut self.next, rhythm.nap(&mut self.dice)).seconds()
    }
}
