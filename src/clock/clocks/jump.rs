//! Moves the clocks over many equal frames at once.
//!
//! Multiplying dt would round differently from adding it in each frame, and a wait could then end in another frame than in a game
//! that plays them all. So the readings that come out here are, to the last bit, those that playing would give.

use super::{Clock, Clocks, FRAME, MOST_STEPS, Time, WIND_BACK, split_into_steps};
use crate::clock::tolerance;

/// A reading for each clock.
pub(crate) type Readings = [f64; Clock::ALL.len()];

/// More than one addition to a reading can gain by rounding.
const ROUNDING: f64 = WIND_BACK * f64::EPSILON;

/// Fewer frames than this are quicker to play than to jump over.
const SHORTEST_JUMP: f64 = 4.0;

impl Clocks {
    /// The readings at which the clocks must be wound back. No jump may reach them.
    pub fn limits(&self) -> Readings {
        [WIND_BACK; _]
    }

    /// Goes through at most `most` plain frames of `dt` with their fixed steps, and stops short of the limit of each clock.
    pub fn jump(&self, dt: f64, most: f64, limits: Readings) {
        let Time { fixed_dt, carried, .. } = self.time();
        let fit = |clock, each: f64| {
            ((limits[clock as usize] - self.now(clock)) / (each + ROUNDING)).floor() - 1.0
        };
        let steps = fit(Clock::Fixed, fixed_dt).min(fit(Clock::Steps, FRAME)).max(0.0);
        // Rounding up to a whole step adds at most the tolerance to a frame.
        let with_steps =
            (((steps + 1.0) * fixed_dt - carried) / (dt + tolerance(dt + fixed_dt))).floor() - 1.0;
        let frames =
            [fit(Clock::Game, dt), fit(Clock::Real, dt), fit(Clock::Frames, FRAME), with_steps];
        let frames = frames.into_iter().fold(most, f64::min);
        if frames >= SHORTEST_JUMP && dt / fixed_dt < MOST_STEPS - 1.0 {
            self.add_frames(frames as u64, dt);
        }
    }

    fn add_frames(&self, frames: u64, dt: f64) {
        let last = self.time();
        let (steps, carried) = steps_in(frames, dt, last.fixed_dt, last.carried);
        let advance = |clock: Clock, by, times| {
            self.readings[clock as usize].update(|reading| add_often(reading, by, times));
            self.advance(clock, 0.0)
        };
        advance(Clock::Frames, FRAME, frames);
        advance(Clock::Steps, FRAME, steps);
        let _fixed = advance(Clock::Fixed, last.fixed_dt, steps);
        self.time.set(Time {
            game: advance(Clock::Game, dt, frames),
            real: advance(Clock::Real, dt, frames),
            frame: last.frame + frames,
            steps: last.steps + steps,
            carried,
            #[cfg(not(segue_own_clock))]
            fixed: _fixed,
            ..last
        });
    }
}

/// What `sum += term` comes to after so many `times`. Between two powers of two, each addition after the first rounds the same way.
fn add_often(mut sum: f64, term: f64, mut times: u64) -> f64 {
    let exponent = |number: f64| number.to_bits() >> 52;
    while times > 0 {
        let [first, second] = [sum + term, sum + term + term];
        if times < 3 || exponent(sum) != exponent(second) {
            (sum, times) = (first, times - 1);
            continue;
        }
        let gain = second.to_bits() - first.to_bits();
        let room = (first.to_bits() | u64::MAX >> 12) - first.to_bits();
        let more = room.checked_div(gain).map_or(times - 1, |fit| fit.min(times - 1));
        (sum, times) = (f64::from_bits(first.to_bits() + more * gain), times - 1 - more);
    }
    sum
}

/// The fixed steps in so many frames, and what is carried over after them.
///
/// Each frame adds the same fraction of a step to what is carried over, so the count would be a division. But a frame that ends within
/// the tolerance of a whole step is *even*: it carries nothing over. The frames therefore fall into a lead up to the first even frame,
/// then equal periods from one even frame to the next, and then a rest.
fn steps_in(frames: u64, dt: f64, step: f64, carried: f64) -> (u64, f64) {
    /// Times are counted in these parts of a step.
    const WHOLE: u128 = 1 << 60;
    let parts = |time: f64| (time / step * WHOLE as f64) as u128;
    let (gain, whole_steps) = (parts(dt % step), ((dt - dt % step) / step).round());
    // The tolerance of a frame in which the fractions add up to another step.
    let slack = parts(tolerance((whole_steps + 1.0) * step));
    // The first even frame, counted from 1.
    let first_even = |carried: f64| {
        if split_into_steps(carried + dt, step).1 == 0.0 {
            return Some(1);
        }
        // Having carried something over once, it is even again only near the next whole step, and not while it is leaving this one.
        let start = parts(carried) + gain;
        let leaving = if start <= slack { (slack - start).checked_div(gain)? + 1 } else { 0 };
        let start = (start + leaving * gain + slack) % WHOLE;
        Some(1 + leaving + first_within(start, gain, WHOLE, 2 * slack)?)
    };
    // The steps and the carry of frames of which only the last may be even. That one is left to the usual rule.
    let plain = |frames: u64, carried: f64| {
        let Some(earlier) = frames.checked_sub(1) else { return (0, carried) };
        let total = parts(carried) + u128::from(earlier) * gain;
        let (last, carried) =
            split_into_steps((total % WHOLE) as f64 / WHOLE as f64 * step + dt, step);
        (earlier * whole_steps as u64 + (total / WHOLE) as u64 + u64::from(last), carried)
    };
    let within = |frames: u64, first: Option<u128>| {
        first.filter(|&first| first <= frames.into()).map(|first| first as u64)
    };

    let Some(lead) = within(frames, first_even(carried)) else { return plain(frames, carried) };
    let (mut steps, mut frames) = (plain(lead, carried).0, frames - lead);
    if let Some(period) = within(frames, first_even(0.0)) {
        (steps, frames) = (steps + frames / period * plain(period, 0.0).0, frames % period);
    }
    let (rest, carried) = plain(frames, 0.0);
    (steps + rest, carried)
}

/// The least `n` for which `(start + n * gain) % whole` is at most `width`, by Euclid's algorithm.
fn first_within(start: u128, gain: u128, whole: u128, width: u128) -> Option<u128> {
    if start <= width {
        return Some(0);
    } else if gain == 0 {
        return None;
    } else if 2 * gain > whole {
        return first_within((whole + width - start) % whole, whole - gain, whole, width);
    }
    // It can come within the width only just after it has wrapped. Where it lands each time is a sequence of the same kind.
    let back = |distance: u128| (gain - distance % gain) % gain;
    let wraps = 1 + first_within(back(whole - start), back(whole), gain, width)?;
    Some((wraps * whole - start).div_ceil(gain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_gives_the_readings_and_the_steps_of_the_frames_that_it_stands_for() {
        let mut rng = fastrand::Rng::with_seed(5);
        let usual = [
            1.0 / 60.0,
            f64::from(1f32 / 60.0),
            f64::from(1f32 / 144.0),
            0.02,
            f64::from(0.02_f32),
            0.1,
            f64::from(0.1_f32),
            0.25,
            // These are just outside the tolerance of a step.
            0.016_666_7,
            0.020_000_03,
            0.019_999_97,
        ];
        for case in 0..if cfg!(miri) { 4 } else { 400 } {
            let dt = if case % 3 == 0 {
                0.001 + rng.f64() * 0.1
            } else {
                usual[rng.usize(..usual.len())]
            };
            let (step, first) =
                ([0.02, 1.0 / 64.0, 1.0 / 60.0, 0.007][case % 4], [0.0, rng.f64()][rng.usize(..2)]);
            let frames = rng.u64(4..if case % 50 == 0 && !cfg!(miri) { 500_000 } else { 3000 });
            let [played, jumped] = [(); 2].map(|()| Clocks::new(step, 1.0));
            let play = |clocks: &Clocks, dt| {
                clocks.begin_plain_frame(dt);
                while clocks.next_fixed_step() {}
            };
            [&played, &jumped].into_iter().for_each(|clocks| play(clocks, first));
            (0..frames).for_each(|_| play(&played, dt));
            jumped.jump(dt, frames as f64, jumped.limits());

            let readings = |clocks: &Clocks| {
                let time = clocks.time();
                (
                    Clock::ALL.map(|clock| clocks.now(clock)),
                    time.game,
                    time.real,
                    time.frame,
                    time.steps,
                )
            };
            assert_eq!(
                readings(&jumped),
                readings(&played),
                "{frames} of {dt} with steps of {step}"
            );
            assert!((jumped.time().carried - played.time().carried).abs() < 1e-10);
        }
    }

    #[test]
    fn finds_the_first_term_within_a_width() {
        for (whole, width) in [(97, 0), (100, 3), (64, 1), (12, 5)] {
            for (start, gain) in
                (0..whole).flat_map(|start| (0..whole).map(move |gain| (start, gain)))
            {
                let first = (0..whole).find(|n| (start + n * gain) % whole <= width);
                assert_eq!(first_within(start, gain, whole, width), first);
            }
        }
    }
}
