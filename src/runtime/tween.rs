//! How far a tween has come. Its end is the running fiber's deadline.

use super::Pass;
use super::sleep::LOST_DEADLINE;
use crate::behaviour::Serial;
use crate::fiber::{Flags, marks};

/// What a tween keeps while it runs.
#[derive(Clone, Copy)]
pub(crate) struct Tweening {
    serial: Serial,
    /// The time from its beginning to its deadline.
    whole: f64,
    /// Whether it counts from a moment that has passed, as it may inside `no_drift`.
    pub is_late: bool,
}

impl Pass<'_> {
    /// `length` is not NaN or negative.
    #[inline(never)]
    pub fn begin_tween(&self, length: f64) -> Tweening {
        let fiber = self.running();
        fiber.stack.mark_current(marks::TWEEN, 0);
        let serial = self.begin_timed_wait(fiber, length, fiber.game_clock());
        let early = self.tolerance_of(fiber, length);
        let whole = length - early;
        let is_late = fiber.is(Flags::NO_DRIFT) && {
            let left = self.tween_left(serial);
            left <= 0.0 || whole - left > early
        };
        if fiber.is(Flags::SAVED) {
            self.memo(fiber).set(whole);
        }
        Tweening { serial, whole, is_late }
    }

    #[inline(always)]
    fn tween_left(&self, serial: Serial) -> f64 {
        let fiber = self.running();
        self.time_until(fiber, fiber.deadline_numbered(serial).expect(LOST_DEADLINE))
    }

    /// The `t` of a tween of this length, or `None` if it is over, which this then notes.
    ///
    /// Each tween has a copy of this. Testing the flags once lets the compiler leave the code for pauses,
    /// speeds, skips, moved deadlines and scripts out of that copy.
    #[inline(always)]
    pub fn tween_progress(&self, tween: Tweening, length: f64) -> Option<f32> {
        let adjusted = Flags::PAUSED | Flags::SCALED | Flags::SKIPPING | Flags::RETIMED;
        match self.running().is(adjusted | Flags::SAVED) {
            true => self.outlined_progress(tween, length),
            false => self.progress(tween, length),
        }
    }

    #[inline(never)]
    fn outlined_progress(&self, tween: Tweening, length: f64) -> Option<f32> {
        self.progress(tween, length)
    }

    #[inline(always)]
    fn progress(&self, tween: Tweening, length: f64) -> Option<f32> {
        let Some(left) = Some(self.tween_left(tween.serial)).filter(|left| *left > 0.0) else {
            self.end_tween();
            return None;
        };
        let fiber = self.running();
        let whole = if fiber.is(Flags::SAVED) { self.memo(fiber).get() } else { tween.whole };
        // An endless tween divides infinities, and `max` makes that 0.
        let t_at = |left: f64| ((whole - left) / length).max(0.0);
        Some(match self.retiming(fiber) {
            None => t_at(left) as f32,
            Some(moved) => {
                let t = 1.0 - (1.0 - t_at(moved.first_left)) * moved.share_left(left);
                (t as f32).min(1f32.next_down())
            }
        })
    }

    #[inline(never)]
    pub fn end_tween(&self) {
        self.running().stack.prefetch(1);
        self.running().stack.mark_current(0, marks::TWEEN);
        self.reach_deadline(self.running());
    }
}
