use crate::behaviour::{Ctx, Seconds};
use crate::clock::Instant;
use crate::scheduler::{Scheduler, refuse};

/// A share of each frame for a long computation. See [`Ctx::time_slice`].
#[derive(Debug)]
#[must_use = "ask it `is_spent()`, and yield when it is"]
pub struct TimeSlice {
    share: f64,
    began: Instant,
    pass: u32,
}

impl Ctx {
    /// Gives a long computation `share` of each frame, so that it yields only when that is spent.
    ///
    /// This reads the wall clock. The frame in which the computation ends therefore differs from run
    /// to run: keep it out of replays and lockstep games.
    ///
    /// ```
    /// #![feature(coroutines)]
    /// # use segue::prelude::*;
    /// fn sum_of_squares() -> impl Behaviour<u64> {
    ///     #[coroutine]
    ///     |cx: Ctx| {
    ///         let (mut slice, mut sum) = (cx.time_slice(0.002), 0);
    ///         for n in 0..1_000_000 {
    ///             if slice.is_spent() {
    ///                 yield wait::next_frame();
    ///             }
    ///             sum += n * n;
    ///         }
    ///         sum
    ///     }
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// If `share` is NaN or negative. On `wasm32-unknown-unknown`, the clock also needs the
    /// `wasm-bindgen` feature.
    #[track_caller]
    pub fn time_slice(self, share: impl Into<Seconds>) -> TimeSlice {
        let share = share.into().0;
        if share.is_nan() || share < 0.0 {
            refuse(format_args!("a time slice must not be NaN or negative, but it is {share}"));
        }
        TimeSlice {
            share,
            began: Instant::now(),
            pass: Scheduler::current(|scheduler| scheduler.pass_number()),
        }
    }
}

impl TimeSlice {
    /// Whether this pass's share is spent. The first call in a later pass begins a new share.
    #[must_use = "yield `wait::next_frame()` when it is spent"]
    #[track_caller]
    pub fn is_spent(&mut self) -> bool {
        let (now, pass) = (Instant::now(), Scheduler::current(|scheduler| scheduler.pass_number()));
        if pass != self.pass {
            (self.began, self.pass) = (now, pass);
        }
        (now - self.began).as_secs_f64() >= self.share
    }
}
