#[cfg(segue_own_clock)]
use crate::behaviour::Seconds;

/// Frame bytes reserved for each coroutine unless [`Config::frame_bytes`] says otherwise.
const USUAL_FRAME: usize = 256;
/// At least what the tables take for each unit of capacity.
const TABLE_BYTES: usize = 1760;

/// The limits of the settings. A 32-bit process has less room to reserve.
const MOST_CAPACITY: usize = 1 << if usize::BITS < 64 { 19 } else { 24 };
const MOST_FRAME_BYTES: usize = 1 << if usize::BITS < 64 { 30 } else { 36 };
const MOST_JOB_THREADS: usize = 1024;

#[track_caller]
fn at_most(most: usize, setting: &str, value: usize) -> usize {
    assert!(value <= most, "`Config::{setting}` can be at most {most}, but it is {value}");
    value
}

/// Settings for [`Coroutines::with_config`](crate::Coroutines::with_config).
///
/// ```
/// # use segue::{Config, Coroutines};
/// let config = Config::new().capacity(10_000).limit(50_000);
/// assert!(Coroutines::with_config(config).stats().pool_bytes >= 10_000 * 256);
/// ```
#[derive(Clone, Debug)]
#[must_use = "pass it to `Coroutines::with_config`"]
pub struct Config {
    pub(crate) fixed_step: f64,
    pub(crate) longest_frame: f64,
    pub(crate) capacity: usize,
    frame_bytes: Option<usize>,
    pub(crate) limit: usize,
    pub(crate) job_threads: Option<usize>,
    pub(crate) rethrow_panics: bool,
    pub(crate) inline_jobs: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            fixed_step: 0.02,
            longest_frame: 0.25,
            capacity: 0,
            frame_bytes: None,
            limit: usize::MAX,
            job_threads: None,
            rethrow_panics: false,
            inline_jobs: cfg!(target_family = "wasm"),
        }
    }
}

impl Config {
    /// The defaults, which reserve nothing and set no limit.
    pub fn new() -> Self {
        Self::default()
    }

    /// The length of a fixed step. The default is 20 ms.
    ///
    /// # Panics
    ///
    /// Unless it is finite and above zero.
    #[cfg(segue_own_clock)]
    #[track_caller]
    pub fn fixed_step(self, step: impl Into<Seconds>) -> Self {
        let fixed_step = step.into().0;
        assert!(
            fixed_step.is_finite() && fixed_step > 0.0,
            "the fixed step must be finite and above zero, but it is {fixed_step}"
        );
        Self { fixed_step, ..self }
    }

    /// The most real time that one frame may turn into game time, so that a hitch does not
    /// snowball into ever more fixed steps. The default is 250 ms, and infinity turns the cut off.
    ///
    /// # Panics
    ///
    /// Unless it is above zero.
    #[cfg(segue_own_clock)]
    #[track_caller]
    pub fn longest_frame(self, longest: impl Into<Seconds>) -> Self {
        let longest_frame = longest.into().0;
        assert!(
            longest_frame > 0.0,
            "the longest frame must be above zero, but it is {longest_frame}"
        );
        Self { longest_frame, ..self }
    }

    /// Reserves room for this many coroutines and their owners, so that not even the first frame
    /// allocates. Count each awaited child, arm and condition as a coroutine. Past it, the
    /// scheduler grows. The first [`skip_ahead`](crate::Coroutines::skip_ahead) allocates all the same.
    ///
    /// # Panics
    ///
    /// Above 2²⁴, or 2¹⁹ on a 32-bit target.
    #[track_caller]
    pub fn capacity(self, coroutines: usize) -> Self {
        Self { capacity: at_most(MOST_CAPACITY, "capacity", coroutines), ..self }
    }

    /// Reserves this many bytes for frames, in place of 256 for each unit of
    /// [`capacity`](Self::capacity). Count the peak of each size of frame.
    ///
    /// # Panics
    ///
    /// Above 64 GiB, or 1 GiB on a 32-bit target.
    #[track_caller]
    pub fn frame_bytes(self, total: usize) -> Self {
        Self { frame_bytes: Some(at_most(MOST_FRAME_BYTES, "frame_bytes", total)), ..self }
    }

    /// Refuses starts while this many coroutines are alive.
    pub fn limit(self, coroutines: usize) -> Self {
        Self { limit: coroutines, ..self }
    }

    /// The number of threads for [`job`](crate::job)s. The default is one per core, from 2 to 8.
    ///
    /// # Panics
    ///
    /// If it is zero, or above 1,024.
    #[track_caller]
    pub fn job_threads(self, threads: usize) -> Self {
        assert!(threads > 0, "jobs need at least one thread; for none, use `Config::inline_jobs`");
        Self { job_threads: Some(at_most(MOST_JOB_THREADS, "job_threads", threads)), ..self }
    }

    /// For tests: once a pass is over, it panics with the first failure that it met.
    pub fn rethrow_panics(self) -> Self {
        Self { rethrow_panics: true, ..self }
    }

    /// For tests: a [`job`](crate::job) runs at once, on the thread of the pass. Its result arrives
    /// at the next pass of the home phase, as from the quickest possible thread. On WebAssembly this
    /// is always so.
    pub fn inline_jobs(self) -> Self {
        Self { inline_jobs: true, ..self }
    }

    /// Panics if the allocator will not give the whole reservation. That is taken in small pieces,
    /// and the one that failed would abort the process.
    #[track_caller]
    pub(crate) fn assert_affordable(&self) {
        let (capacity, frames) = (self.capacity, self.reserved_frame_bytes());
        let (bytes, mut trial) = (capacity * TABLE_BYTES + frames, Vec::<u8>::new());
        assert!(
            trial.try_reserve_exact(bytes).is_ok(),
            "a `Config::capacity` of {capacity} with `Config::frame_bytes` of {frames} takes about \
             {bytes} bytes, which the allocator will not give"
        );
        // An allocation that nothing uses may be optimised away.
        std::hint::black_box(trial);
    }

    pub(crate) fn reserved_frame_bytes(&self) -> usize {
        self.frame_bytes.unwrap_or(self.capacity.saturating_mul(USUAL_FRAME))
    }
}
