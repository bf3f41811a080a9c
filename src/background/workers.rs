//! The threads that run jobs.

use std::sync::{Arc, mpsc};
use std::thread;

use crate::collections::Lock;

type Job = Box<dyn FnOnce() + Send>;

/// These are plain threads that take jobs from one queue. A rayon pool would not do: a thread that
/// waits in a parallel loop there runs other jobs on top of its own, which can deadlock on a lock.
///
/// Each of the first jobs starts one. Dropping this lets them end once their jobs have, and does not wait.
pub(crate) struct Workers {
    wanted: Option<usize>,
    /// It is made for the first job.
    pool: Lock<Option<Pool>>,
}

struct Pool {
    sender: mpsc::Sender<Job>,
    receiver: Arc<Lock<mpsc::Receiver<Job>>>,
    wanted: usize,
    started: usize,
}

impl Workers {
    pub fn new(threads: Option<usize>) -> Self {
        Self { wanted: threads, pool: Lock::new(None) }
    }

    /// `job` must not panic.
    pub fn spawn(&self, job: Job) -> Result<(), String> {
        let mut pool = self.pool.lock();
        let pool = pool.get_or_insert_with(|| {
            let (sender, receiver) = mpsc::channel();
            let cores = || thread::available_parallelism().map_or(2, |n| n.get().clamp(2, 8));
            let wanted = self.wanted.unwrap_or_else(cores);
            Pool { sender, receiver: Arc::new(Lock::new(receiver)), wanted, started: 0 }
        });
        if pool.started < pool.wanted {
            let receiver = pool.receiver.clone();
            // The lock is let go before the job runs.
            let jobs = std::iter::from_fn(move || receiver.lock().recv().ok());
            thread::Builder::new()
                .name(format!("segue job {}", pool.started))
                .spawn(move || jobs.for_each(|job| job()))
                .map_err(|error| format!("a thread for jobs could not start: {error}"))?;
            pool.started += 1;
        }
        pool.sender.send(job).expect("the pool keeps the receiver");
        Ok(())
    }
}
