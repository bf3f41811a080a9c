use std::sync::OnceLock;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// The threads for jobs. They are not rayon's global pool, where a long job would hold up systems.
///
/// They start with the first job. Dropping this lets them end once their jobs have, and does not wait.
pub(crate) struct Workers {
    threads: Option<usize>,
    pool: OnceLock<ThreadPool>,
}

impl Workers {
    pub fn new(threads: Option<usize>) -> Self {
        Self { threads, pool: OnceLock::new() }
    }

    /// `job` must not panic.
    pub fn spawn(&self, job: Box<dyn FnOnce() + Send>) -> Result<(), String> {
        let pool = match self.pool.get() {
            Some(pool) => pool,
            None => {
                let cores = || {
                    std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8))
                };
                let pool = ThreadPoolBuilder::new()
                    .num_threads(self.threads.unwrap_or_else(cores))
                    .thread_name(|index| format!("segue job {index}"))
                    .build()
                    .map_err(|error| format!("the threads for jobs could not start: {error}"))?;
                self.pool.get_or_init(|| pool)
            }
        };
        pool.spawn_fifo(job);
        Ok(())
    }
}
