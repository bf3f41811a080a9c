use std::fmt;
use std::ops::{Coroutine, CoroutineState};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use crate::behaviour::{Ctx, Reason, Step, YieldInstruction};
use crate::collections::Lock;
use crate::raw::Name;
use crate::scheduler::Named;
use crate::scheduler::{Scheduler, Waker, contain};

/// How far a [`job`] has come, and whether anybody still waits for it. Clones share both.
#[derive(Clone, Default)]
pub struct Progress(Arc<Shared>);

#[derive(Default)]
struct Shared {
    fraction: AtomicU32,
    cancelled: AtomicBool,
}

impl Progress {
    /// Reports how much is done, from 0 to 1. Other numbers are clamped, and NaN is ignored.
    pub fn set(&self, fraction: f32) {
        if !fraction.is_nan() {
            self.0.fraction.store(fraction.clamp(0.0, 1.0).to_bits(), Ordering::Relaxed);
        }
    }

    /// What was last reported. It begins at 0, and is 1 once the job has returned.
    #[must_use]
    pub fn get(&self) -> f32 {
        f32::from_bits(self.0.fraction.load(Ordering::Relaxed))
    }

    /// Whether the waiter was stopped, so that the job may as well give up.
    #[doc(alias = "CancellationToken")]
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::Relaxed)
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Progress({})", self.get())
    }
}

type Work<T> = Box<dyn FnOnce(&Progress) -> T + Send>;

/// What a job's thread and the coroutine that awaits it share.
struct Delivery<T> {
    outcome: Option<std::thread::Result<T>>,
    waker: Option<Waker>,
}

/// Work for a background thread, as a behaviour. See [`job`].
#[must_use = "a job does not start until it is given to `yield_from!`"]
pub struct Job<T> {
    work: Option<Work<T>>,
    progress: Progress,
    delivery: Arc<Lock<Delivery<T>>>,
    delivered: bool,
}

/// Runs `work` on a background thread, and gives its result to the coroutine that awaits it.
///
/// It starts when it is awaited, on threads of its own that the game's systems do not use. If it
/// panics, the coroutine fails with that message. If the coroutine is stopped first, a job that has
/// not begun never does; one that has can see [`Progress::is_cancelled`], and its result is dropped.
///
/// On WebAssembly it runs at once, as under [`Config::inline_jobs`](crate::Config::inline_jobs).
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// struct Bar(f32);
///
/// fn load() -> impl Behaviour<std::io::Result<String>> {
///     let reading = job(|_| std::fs::read_to_string("level.txt"));
///     let progress = reading.progress();
///     during(reading, every(0.0, move |cx| cx.resource(|bar: &mut Bar| bar.0 = progress.get())))
/// }
/// ```
#[doc(alias = "RunOnThreadPool", alias = "spawn_blocking")]
pub fn job<T: Send + 'static>(work: impl FnOnce(&Progress) -> T + Send + 'static) -> Job<T> {
    Job {
        work: Some(Box::new(work)),
        progress: Progress::default(),
        delivery: Arc::new(Lock::new(Delivery { outcome: None, waker: None })),
        delivered: false,
    }
}

impl<T: Send + 'static> Job<T> {
    /// A handle from which to read the job's progress while it runs.
    #[must_use]
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    fn begin(&self, work: Work<T>, scheduler: Scheduler<'_>) {
        let (progress, delivery) = (self.progress(), self.delivery.clone());
        // `contain` covers the destructors of the work and of a result that comes too late.
        let run = move || {
            contain(move || {
                if progress.is_cancelled() {
                    return;
                }
                let result = catch_unwind(AssertUnwindSafe(|| work(&progress)));
                if result.is_ok() && !progress.is_cancelled() {
                    progress.set(1.0);
                }
                let mut delivery = delivery.lock();
                delivery.outcome = Some(result);
                delivery.waker.iter().for_each(Waker::wake);
            });
        };
        if scheduler.config().inline_jobs {
            Scheduler::hidden(run);
        } else if let Err(message) = scheduler.with_host(|host| host.spawn_job(Box::new(run))) {
            panic!("{message}");
        }
    }
}

impl<T: Send + 'static> Coroutine<Ctx> for Job<T> {
    type Yield = YieldInstruction;
    type Return = T;

    fn resume(mut self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        let waker = Scheduler::current(|scheduler| scheduler.waker());
        let ticket = waker.ticket;
        let outcome = {
            let mut delivery = self.delivery.lock();
            delivery.waker = Some(waker);
            delivery.outcome.take()
        };
        if let Some(outcome) = outcome {
            self.delivered = true;
            return CoroutineState::Complete(outcome.unwrap_or_else(|panic| resume_unwind(panic)));
        }
        if let Some(work) = self.work.take() {
            Scheduler::current(|scheduler| self.begin(work, scheduler));
        }
        CoroutineState::Yielded(Step::Block(ticket, &Reason::Job).into())
    }
}

impl<T> Named for Job<T> {
    fn name() -> Name {
        "job".into()
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.progress.0.cancelled.store(!self.delivered, Ordering::Relaxed);
    }
}

impl<T> fmt::Debug for Job<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("progress", &self.progress).finish_non_exhaustive()
    }
}
