use crate::ecs::Coroutines;

/// Counts from [`Coroutines::stats`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Live coroutines, as [`Coroutines::len`] counts them.
    pub coroutines: usize,
    /// Coroutines and arms that sleep on a timer, and timeouts under way.
    pub timers: usize,
    /// Resumes since the latest frame began. Between frames, that is the last frame's.
    pub resumes: u64,
    /// Resumes in the frame before that one: the last whole frame, if asked from a system.
    pub resumes_previous_frame: u64,
    /// Failures ever, including those that were not kept.
    pub failures: u64,
    /// Bytes that the pool holds for running behaviours, in use or not.
    pub pool_bytes: usize,
    /// Bytes in all the scheduler's other tables.
    pub table_bytes: usize,
}

impl Coroutines {
    /// Counts and sizes. It is cheap enough to call each frame, unless the game has very many scripts: it takes
    /// time for each of their journals.
    #[must_use]
    pub fn stats(&self) -> Stats {
        let table_bytes = self.table_bytes();
        self.core.lock().with(|scheduler| {
            let [resumes, resumes_previous_frame] = scheduler.resumes();
            Stats {
                coroutines: scheduler.len(),
                timers: scheduler.sleepers(),
                resumes,
                resumes_previous_frame,
                failures: self.failures.total,
                pool_bytes: scheduler.tree().pool_bytes(),
                table_bytes,
            }
        })
    }
}
