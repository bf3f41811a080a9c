//! The context that a pass publishes to its thread, so that `Ctx` can be an empty token.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::panic::Location;

use super::{Fault, Runtime, Timeline};
use crate::behaviour::{Phase, PhaseId, Step};
use crate::fiber::{Fiber, Flags};
use crate::queue::Queue;
use crate::raw::{Borrowing, scoped_thread_local};

/// What the scheduler needs from the layer that knows the ECS.
pub(crate) trait Host {
    fn report(&self, fault: Fault);

    /// Looks for the owners that starts have named since this was last done. The world is not lent.
    fn check_owners(&self, runtime: &Runtime);

    /// Whether a `cx.world` closure is open, and would go on if a panic were caught here.
    fn would_miss_panic(&self) -> bool {
        false
    }

    /// Hands a job to a background thread, or says why it cannot.
    fn spawn_job(&self, job: Box<dyn FnOnce() + Send>) -> Result<(), String>;
}

/// A run of one phase, or a call of `start_now`.
pub(crate) struct Pass<'a> {
    pub(super) runtime: &'a Runtime,
    pub host: &'a dyn Host,
    pub(super) timeline: &'a Timeline,
    /// How many of the callers were waiting before this pass began. Only a skip has any.
    pub(super) outer_callers: usize,
    /// The fiber whose code is running or ran last. At first it is a vacant one in no table.
    pub(super) running: Cell<&'a Fiber>,
    /// What the running fiber has yielded, if its resume ended with `Outcome::Step`. It is read in
    /// place, since a copy would read whole words of which only a part has just been written, and stall.
    /// It stays borrowed during `park` and `launch_arms`, so those must not resume a frame.
    pub(super) step: RefCell<Step>,
    /// The `place` of a fiber that will run soon, so that the ECS layer can prefetch its components.
    pub upcoming_place: Cell<u64>,
    /// Whether this is a pass of a fixed phase.
    pub(super) is_fixed: bool,
    /// What `Ctx::dt` gives at speed 1: in game time, and inside `real_time`.
    pub(super) dts: [f32; 2],
    /// Whether stopped frames are being dropped.
    pub(super) is_cleaning: Cell<bool>,
    /// Whether no earlier arm can win a race any more. That holds in the last stage, and for an arm
    /// that a `select!` resumes early.
    pub(super) is_settling: Cell<bool>,
    /// The flags that have a fiber in a later arm checked, at this stage of the pass.
    pub(super) checked: Cell<Flags>,
    /// How many `defer`s are running.
    pub(super) defers: Cell<u32>,
    /// The latest call that segue refused, and the message that it panicked with.
    pub(super) blamed: Cell<Option<(&'static Location<'static>, String)>>,
    /// The first panic, under `Config::rethrow_panics`.
    pub(super) panic: Cell<Option<Box<dyn Any + Send>>>,
    /// Where the calls of the running script are recorded.
    #[cfg(feature = "save")]
    pub recorder: super::Recorder<'a>,
}

struct AnyPass;

impl Borrowing for AnyPass {
    type Of<'a> = Pass<'a>;
}

scoped_thread_local!(this_thread: AnyPass);

impl<'a> Pass<'a> {
    /// A pass that is not published, so the code that it runs cannot see it.
    #[inline]
    pub(super) fn new(
        runtime: &'a Runtime,
        host: &'a dyn Host,
        timeline: &'a Timeline,
        nobody: &'a Fiber,
        is_fixed: bool,
    ) -> Self {
        let time = timeline.clocks.time();
        Self {
            runtime,
            host,
            timeline,
            outer_callers: runtime.scratch.callers.borrow().len(),
            running: Cell::new(nobody),
            step: RefCell::new(Step::Spent),
            upcoming_place: Cell::new(0),
            is_fixed,
            dts: if is_fixed { [time.fixed_dt(); 2] } else { [time.dt(), time.real_dt()] },
            is_cleaning: Cell::new(false),
            is_settling: Cell::new(false),
            checked: Cell::new(Flags::CHECKED | Flags::CHECKED_UNTIL_TIMERS),
            defers: Cell::new(0),
            blamed: Cell::new(None),
            panic: Cell::new(None),
            #[cfg(feature = "save")]
            recorder: Default::default(),
        }
    }

    /// The fiber whose code is running.
    #[inline(always)]
    pub fn running(&self) -> &'a Fiber {
        self.running.get()
    }

    /// Whether the running code has been stopped, or belongs to an arm that has lost.
    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.is_cleaning.get() || self.running().is(Flags::STOPPED)
    }

    /// Whether the running code is a destructor or a `defer`, which may not run other coroutines.
    #[inline]
    pub(super) fn is_in_cleanup(&self) -> bool {
        self.is_cleaning.get() || self.defers.get() > 0 || std::thread::panicking()
    }

    /// Differs from one pass to the next.
    #[inline]
    pub fn number(&self) -> u32 {
        self.timeline.pass.get()
    }

    /// Runs `body`, which may resume or drop other fibers, while the running one waits for it.
    #[inline(always)]
    pub(super) fn as_caller(&self, body: impl FnOnce()) {
        let caller = self.running();
        self.scratch.callers.borrow_mut().push(caller.id());
        body();
        self.scratch.callers.borrow_mut().pop();
        self.requeue(Queue::AFTER_CALLER, Queue::CLEANUPS);
        self.running.set(caller);
    }

    /// Runs `body` with this pass published to the thread. It cleans up before and after.
    #[inline(always)]
    pub(super) fn publish<R>(&self, phase: Option<PhaseId>, body: impl FnOnce() -> R) -> R {
        self.timeline.phase.set(phase);
        let result = this_thread(|slot| {
            slot.set(Some(self), || {
                self.clean_up();
                let result = body();
                self.clean_up();
                result
            })
        });
        self.timeline.phase.set(None);
        result
    }
}

impl Pass<'_> {
    /// Runs `body` inside a pass of `phase`, or outside any phase. It cleans up before and after.
    ///
    /// # Panics
    ///
    /// Under `Config::rethrow_panics`, with the first failure, once all else is done.
    #[inline]
    pub fn enter<R>(
        runtime: &Runtime,
        host: &dyn Host,
        phase: Option<Phase>,
        body: impl FnOnce(&Pass<'_>) -> R,
    ) -> R {
        let nobody = Fiber::default();
        let is_fixed = phase.is_some_and(Phase::is_fixed);
        let pass = Pass::new(runtime, host, runtime.game(), &nobody, is_fixed);
        let result = pass.publish(phase.map(|phase| runtime.phase_id(phase)), || body(&pass));
        if let Some(payload) = pass.panic.take() {
            std::panic::resume_unwind(payload);
        }
        result
    }

    /// Runs `body` as if no pass were running on this thread.
    pub fn hidden<R>(body: impl FnOnce() -> R) -> R {
        this_thread(|slot| slot.set(None, body))
    }

    /// Runs `body` with the pass that is running on this thread, if there is one.
    #[inline(always)]
    pub fn try_current<R>(body: impl FnOnce(Option<&Pass<'_>>) -> R) -> R {
        this_thread(
            #[inline(always)]
            |slot| slot.with(body),
        )
    }

    /// Runs `body` with the pass that is running on this thread.
    #[inline(always)]
    #[track_caller]
    pub fn current<R>(body: impl FnOnce(&Pass<'_>) -> R) -> R {
        // The panic is raised out here because a closure would not pass on the caller's location.
        if Self::try_current(|pass| pass.is_none()) {
            no_pass();
        }
        Self::try_current(
            #[inline(always)]
            |pass| match pass {
                Some(pass) => body(pass),
                None => no_pass(),
            },
        )
    }
}

impl Deref for Pass<'_> {
    type Target = Runtime;

    #[inline(always)]
    fn deref(&self) -> &Runtime {
        self.runtime
    }
}

#[cold]
#[track_caller]
fn no_pass() -> ! {
    panic!(
        "a `Ctx` was used outside a pass; use it only in a running behaviour, \
         and reach the game from elsewhere with `Coroutines` or `Remote::post`"
    )
}
