//! The clocks, and the fixed steps that they owe.

#[cfg(not(segue_own_clock))]
mod engine;
mod jump;
#[cfg(feature = "save")]
mod state;

use std::cell::Cell;

pub(crate) use jump::Readings;
#[cfg(feature = "save")]
pub(crate) use state::ClockState;

use super::tolerance;

/// One frame on the clocks that count frames. It is exact in binary, and one tick of a timer wheel.
pub(crate) const FRAME: f64 = 1.0 / 128.0;

/// A clock's reading is wound back once it reaches this, so that it keeps a resolution of 30 ps.
const WIND_BACK: f64 = (1 << 17) as f64;

/// Keeps an absurd time scale from hanging a frame.
const MOST_STEPS: f64 = 1e6;

/// What a wait is measured on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Clock {
    Game,
    /// Game time as the fixed steps have covered it.
    Fixed,
    Real,
    Frames,
    /// Counts fixed steps as `Frames` counts frames.
    Steps,
}

impl Clock {
    pub const ALL: [Self; 5] = [Self::Game, Self::Fixed, Self::Real, Self::Frames, Self::Steps];

    /// The clock of game time, for a fixed home phase or for another.
    #[inline]
    pub fn game(is_fixed: bool) -> Self {
        if is_fixed { Self::Fixed } else { Self::Game }
    }

    /// The clock that counts frames, for a fixed home phase or for another.
    #[inline]
    pub fn frames(is_fixed: bool) -> Self {
        if is_fixed { Self::Steps } else { Self::Frames }
    }

    #[inline]
    pub fn counts_seconds(self) -> bool {
        !matches!(self, Self::Frames | Self::Steps)
    }

    #[inline]
    pub fn heeds_speed(self) -> bool {
        matches!(self, Self::Game | Self::Fixed)
    }
}

/// A reading of the clocks, for code outside coroutines.
///
/// It is a copy: to change the scale, call
/// [`Coroutines::set_time_scale`](crate::Coroutines::set_time_scale).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    dt: f64,
    real_dt: f64,
    fixed_dt: f64,
    game: f64,
    real: f64,
    scale: f64,
    /// Game time that no fixed step has covered.
    carried: f64,
    frame: u64,
    steps: u64,
    /// The sum of the fixed steps, whose length an engine may change.
    #[cfg(not(segue_own_clock))]
    fixed: f64,
}

#[cfg_attr(not(segue_own_clock), allow(dead_code, reason = "games read their engine's clocks"))]
impl Time {
    /// This frame's length in game time: the real length, cut to the longest frame, times the scale.
    #[doc(alias = "deltaTime")]
    #[inline]
    #[must_use]
    pub fn dt(&self) -> f32 {
        self.dt as f32
    }

    /// This frame's real length, neither cut nor scaled.
    #[inline]
    #[must_use]
    pub fn real_dt(&self) -> f32 {
        self.real_dt as f32
    }

    /// The length of a fixed step.
    #[inline]
    #[must_use]
    pub fn fixed_dt(&self) -> f32 {
        self.fixed_dt as f32
    }

    /// Game time so far, this frame included.
    #[inline]
    #[must_use]
    pub fn time(&self) -> f64 {
        self.game
    }

    /// Real time so far, this frame included.
    #[inline]
    #[must_use]
    pub fn real_time(&self) -> f64 {
        self.real
    }

    /// The time that fixed steps have covered, the current one included.
    #[inline]
    #[must_use]
    pub fn fixed_time(&self) -> f64 {
        #[cfg(not(segue_own_clock))]
        return self.fixed;
        #[cfg(segue_own_clock)]
        return self.steps as f64 * self.fixed_dt;
    }

    /// This frame's number. The first is 1.
    #[inline]
    #[must_use]
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// The time scale that this frame began with.
    #[inline]
    #[must_use]
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// How far, from 0 to 1, this frame reaches into the next fixed step: for interpolation.
    #[inline]
    #[must_use]
    pub fn alpha(&self) -> f32 {
        (self.carried / self.fixed_dt) as f32
    }

    #[inline]
    pub(crate) fn steps(&self) -> u64 {
        self.steps
    }
}

/// The fixed steps that some game time is owed, and what is left over for the next frame.
#[inline]
fn split_into_steps(owed: f64, step: f64) -> (u32, f64) {
    let steps = ((owed + tolerance(owed)) / step).min(MOST_STEPS) as u32;
    let rest = owed - f64::from(steps) * step;
    // A rest within the tolerance is rounding. Carried on, it would add up to a missed step.
    (steps, if rest > tolerance(owed) && rest < step { rest } else { 0.0 })
}

pub(crate) struct Clocks {
    time: Cell<Time>,
    /// The real time again, in the form in which nodes keep it.
    moment: Cell<f32>,
    longest_frame: Cell<f64>,
    steps_owed: Cell<u32>,
    /// Whether the time scale has left this frame with no fixed step.
    is_stalled: Cell<bool>,
    readings: [Cell<f64>; Clock::ALL.len()],
    wound_back: [Cell<f64>; Clock::ALL.len()],
}

impl Clocks {
    pub fn new(fixed_dt: f64, longest_frame: f64) -> Self {
        let time = Time {
            dt: 0.0,
            real_dt: 0.0,
            fixed_dt,
            game: 0.0,
            real: 0.0,
            scale: 1.0,
            carried: 0.0,
            frame: 0,
            steps: 0,
            #[cfg(not(segue_own_clock))]
            fixed: 0.0,
        };
        let (steps_owed, is_stalled, readings, wound_back) = Default::default();
        Self {
            time: Cell::new(time),
            moment: Cell::new(0.0),
            longest_frame: Cell::new(longest_frame),
            steps_owed,
            is_stalled,
            readings,
            wound_back,
        }
    }

    /// Makes these clocks read the same as `other`.
    pub fn set_to(&self, other: &Self) {
        self.time.set(other.time());
        self.steps_owed.set(other.steps_owed());
        self.is_stalled.set(other.is_stalled());
        for clock in Clock::ALL.map(|clock| clock as usize) {
            self.readings[clock].set(other.readings[clock].get());
            self.wound_back[clock].set(other.wound_back[clock].get());
        }
    }

    #[inline(always)]
    pub fn time(&self) -> Time {
        self.time.get()
    }

    #[inline(always)]
    pub fn moment(&self) -> f32 {
        self.moment.get()
    }

    /// The low bits of the number of the current fixed step, or of the current frame.
    #[inline]
    pub fn tick(&self, is_fixed: bool) -> u32 {
        (if is_fixed { self.time().steps } else { self.time().frame }) as u32
    }

    /// What deadlines on `clock` are compared with.
    #[inline]
    pub fn now(&self, clock: Clock) -> f64 {
        self.readings[clock as usize].get()
    }

    /// The fixed steps that this frame has yet to take.
    pub fn steps_owed(&self) -> u32 {
        self.steps_owed.get()
    }

    /// Whether this frame has no fixed step while the time scale is under 1.
    #[inline]
    pub fn is_stalled(&self) -> bool {
        self.is_stalled.get()
    }

    /// The length of this frame after cutting and before scaling, or of a fixed step if that is 0.
    pub fn typical_frame(&self) -> f64 {
        let Time { real_dt, fixed_dt, .. } = self.time();
        if real_dt > 0.0 { real_dt.min(self.longest_frame.get()) } else { fixed_dt }
    }

    /// Fixed steps that the last frame was owed but did not take are dropped.
    #[cfg(segue_own_clock)]
    pub fn begin_frame(&self, real_dt: f64, scale: f64) {
        self.add_frame(
            (real_dt.min(self.longest_frame.get()) * scale).min(f64::MAX),
            real_dt,
            scale,
        );
    }

    /// Begins a frame that is neither cut nor scaled.
    pub fn begin_plain_frame(&self, dt: f64) {
        self.add_frame(dt, dt, 1.0);
    }

    fn add_frame(&self, dt: f64, real_dt: f64, scale: f64) {
        self.advance(Clock::Frames, FRAME);
        let (game, real) = (self.advance(Clock::Game, dt), self.advance(Clock::Real, real_dt));

        let last = self.time();
        let (steps, carried) = split_into_steps(last.carried + dt, last.fixed_dt);
        self.steps_owed.set(steps);
        self.is_stalled.set(steps == 0 && scale < 1.0);
        self.moment.set(real as f32);
        let frame = last.frame + 1;
        self.time.set(Time { dt, real_dt, game, real, scale, carried, frame, ..last });
    }

    pub fn next_fixed_step(&self) -> bool {
        let Some(owed) = self.steps_owed().checked_sub(1) else { return false };
        self.steps_owed.set(owed);
        self.time.update(|time| Time { steps: time.steps + 1, ..time });
        let _total = self.advance(Clock::Fixed, self.time().fixed_dt);
        #[cfg(not(segue_own_clock))]
        self.time.update(|time| Time { fixed: _total, ..time });
        self.advance(Clock::Steps, FRAME);
        true
    }

    /// Winds back `clock` if it is time to, and says by how much deadlines must follow.
    #[inline]
    pub fn wind_back(&self, clock: Clock) -> Option<f64> {
        (self.now(clock) >= WIND_BACK).then(|| {
            let shift = self.now(clock).floor();
            self.readings[clock as usize].update(|reading| reading - shift);
            self.wound_back[clock as usize].update(|so_far| so_far + shift);
            shift
        })
    }

    /// Gives the clock's whole time so far.
    fn advance(&self, clock: Clock, by: f64) -> f64 {
        self.readings[clock as usize].update(|reading| reading + by);
        self.wound_back[clock as usize].get() + self.now(clock)
    }
}
