//! Has the clocks follow those of an engine, which decides how long each frame is and how many fixed steps it has.

use super::{Clocks, Time};

impl Clocks {
    /// Begins a frame that the engine has cut to `longest` and scaled.
    pub fn follow_frame(&self, (dt, real_dt): (f64, f64), scale: f64, longest: f64) {
        self.longest_frame.set(longest);
        self.add_frame(dt, real_dt, scale);
    }

    /// Says how many fixed steps are to come in this frame, how long they are, and what time is left over after them.
    pub fn follow_steps(&self, steps: u32, fixed_dt: f64, carried: f64) {
        self.steps_owed.set(steps);
        self.time.update(|time| Time { fixed_dt, carried, ..time });
    }

    /// Notes whether the frame that has just begun has no fixed step because time is slowed.
    pub fn note_stall(&self) {
        self.is_stalled.set(self.steps_owed() == 0 && self.time().scale < 1.0);
    }

    /// The game time that no fixed step has covered.
    #[cfg(feature = "save")]
    pub fn carried(&self) -> f64 {
        self.time().carried
    }
}
