//! The clocks as a snapshot keeps them. This is part of the stored format.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use super::{Clock, Clocks, Time, WIND_BACK};

/// The length of a fixed step is not here, since it belongs to the `Config`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ClockState {
    dt: f64,
    real_dt: f64,
    scale: f64,
    carried: f64,
    game: f64,
    real: f64,
    frame: u64,
    steps: u64,
    readings: [f64; Clock::ALL.len()],
    wound_back: [f64; Clock::ALL.len()],
}

impl ClockState {
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Whether a scheduler could have written this. A file may hold anything.
    pub fn is_valid(&self) -> bool {
        let Self { dt, real_dt, scale, carried, game, real, .. } = *self;
        let lengths = [dt, real_dt, scale, carried].iter().all(|it| (0.0..=f64::MAX).contains(it));
        let totals = [game, real].iter().chain(&self.wound_back).all(|total| *total >= 0.0);
        let readings = self.readings.iter().all(|reading| (0.0..WIND_BACK).contains(reading));
        lengths && totals && readings && self.frame.max(self.steps) < 1 << 62
    }
}

impl Clocks {
    pub fn state(&self) -> ClockState {
        let Time { dt, real_dt, scale, carried, game, real, frame, steps, .. } = self.time();
        let [readings, wound_back] =
            [&self.readings, &self.wound_back].map(|all| all.each_ref().map(Cell::get));
        ClockState { dt, real_dt, scale, carried, game, real, frame, steps, readings, wound_back }
    }

    pub fn set_state(&self, state: ClockState) {
        let ClockState { dt, real_dt, scale, carried, game, real, frame, steps, .. } = state;
        let fixed_dt = self.time().fixed_dt;
        // A patch may have shortened the step.
        let carried = if carried < fixed_dt { carried } else { 0.0 };
        self.time.set(Time {
            dt,
            real_dt,
            scale,
            carried,
            game,
            real,
            frame,
            steps,
            fixed_dt,
            #[cfg(not(segue_own_clock))]
            fixed: state.wound_back[Clock::Fixed as usize] + state.readings[Clock::Fixed as usize],
        });
        self.moment.set(real as f32);
        self.steps_owed.set(0);
        self.is_stalled.set(false);
        for clock in Clock::ALL.map(|clock| clock as usize) {
            self.readings[clock].set(state.readings[clock]);
            self.wound_back[clock].set(state.wound_back[clock]);
        }
    }
}
