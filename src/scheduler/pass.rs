//! The running context: what a pass publishes to its thread, so that `Ctx` can be empty.

use std::any::Any;
use std::cell::{Cell, RefCell, RefMut};
use std::marker::PhantomData;

use super::failure::without_unwinding;
use super::{Fault, Scheduler};
use crate::table::NIL;

/// What gives meaning to owners, and hears of failures.
pub(crate) trait Host {
    fn report(&self, fault: Fault);

    /// Whether some owner may be missing from the world for the moment.
    fn has_absent_owners(&self) -> bool;

    /// Whether this one is. Its starts then stay queued.
    fn is_absent(&self, owner: u32) -> bool;

    /// Hands a job to a background thread, or says why it cannot.
    fn spawn_job(&self, job: Box<dyn FnOnce() + Send>) -> Result<(), String>;

    /// Says that fibers of the first owners will run soon, and of the second very soon.
    fn prefetch(&self, soon: &[u32], very_soon: &[u32]);
}

/// The fiber whose code is running, with its owner at hand for `Ctx::with`.
#[derive(Clone, Copy, Default)]
pub(super) struct Runner(u64);

impl Runner {
    pub const NONE: Self = Self::new(NIL, NIL);

    /// They share a word, so that one move copies both.
    #[inline(always)]
    pub const fn new(fiber: u32, owner: u32) -> Self {
        Self((owner as u64) << 32 | fiber as u64)
    }

    #[inline(always)]
    pub fn fiber(self) -> u32 {
        self.0 as u32
    }
}

pub(crate) struct Pass<'a> {
    /// Held exclusively for `'a`.
    scheduler: *mut Scheduler,
    /// Stands for the scheduler. It is never borrowed while a behaviour's code runs.
    borrow: RefCell<()>,
    exclusive: PhantomData<&'a mut Scheduler>,
    pub host: &'a dyn Host,
    /// How many `defer`s are running.
    defers: Cell<u32>,
    /// The first panic, under `Config::rethrow_panics`.
    pub(super) panic: Cell<Option<Box<dyn Any + Send>>>,
}

/// What is running on a thread.
///
/// The runner is here and not in the pass so that, where a body is inlined in a loop, the compiler
/// sees which value it reads. A resume's two stores share a cache line, and cost as much as one.
#[repr(C, align(16))]
struct Current {
    runner: Cell<Runner>,
    /// The address of the run list entry that was last resumed.
    resumed: Cell<*const ()>,
    /// Null, or the innermost `Pass` on this thread's stack.
    pass: Cell<*const ()>,
}

impl Current {
    const fn of(pass: *const ()) -> Self {
        Self {
            runner: Cell::new(Runner::NONE),
            resumed: Cell::new(std::ptr::null()),
            pass: Cell::new(pass),
        }
    }

    #[inline]
    fn swap_in(&self) {
        on_this_thread(|current| {
            current.runner.swap(&self.runner);
            current.resumed.swap(&self.resumed);
            current.pass.swap(&self.pass);
        });
    }
}

#[inline(always)]
fn on_this_thread<R>(body: impl FnOnce(&Current) -> R) -> R {
    // Without LTO, `thread_local!` costs a call in each use from another crate.
    #[cfg(target_thread_local)]
    {
        #[thread_local]
        static CURRENT: Current = Current::of(std::ptr::null());
        body(&CURRENT)
    }
    #[cfg(not(target_thread_local))]
    {
        thread_local!(static CURRENT: Current = const { Current::of(std::ptr::null()) });
        CURRENT.with(body)
    }
}

#[inline(always)]
fn current_pass<'a>() -> *const Pass<'a> {
    on_this_thread(|current| current.pass.get().cast())
}

/// Runs `body` with `pass` as the current one, and no runner to begin with.
#[inline]
fn publishing<R>(pass: *const (), body: impl FnOnce() -> R) -> R {
    struct Restore(Current);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            self.0.swap_in();
        }
    }

    let restore = Restore(Current::of(pass));
    restore.0.swap_in();
    body()
}

impl<'a> Pass<'a> {
    /// Runs `body` inside a pass, and leaves nothing doomed behind.
    ///
    /// # Panics
    ///
    /// Under `Config::rethrow_panics`, with the first failure, once all else is done.
    #[inline]
    pub fn enter<R>(
        scheduler: &'a mut Scheduler,
        host: &'a dyn Host,
        body: impl FnOnce(&Self) -> R,
    ) -> R {
        let pass = Self {
            scheduler,
            borrow: RefCell::new(()),
            exclusive: PhantomData,
            host,
            defers: Cell::new(0),
            panic: Cell::new(None),
        };
        let result = publishing(std::ptr::from_ref(&pass).cast(), || {
            let result = body(&pass);
            without_unwinding(|| pass.close());
            result
        });
        if let Some(payload) = pass.panic.take() {
            std::panic::resume_unwind(payload);
        }
        result
    }

    #[inline]
    fn close(&self) {
        loop {
            self.tidy();
            let Some(corpse) = self.scheduler().pop_litter() else { break };
            self.set_runner(Runner::NONE);
            let emptied = corpse.drop_with(|drop| self.guarded(drop));
            self.scheduler().free_frame(emptied);
        }
        let mut scheduler = self.scheduler();
        scheduler.leave_phase();
        scheduler.purge_if_worthwhile();
    }

    /// Runs `body` as if no pass were running on this thread, so there is no runner either.
    pub fn hidden<R>(body: impl FnOnce() -> R) -> R {
        publishing(std::ptr::null(), body)
    }

    /// Runs `body` with the pass that is running on this thread, if there is one.
    #[inline]
    pub fn try_current<R>(body: impl FnOnce(Option<&Pass<'_>>) -> R) -> R {
        // SAFETY: `enter` publishes a pass only while it is alive further up this thread's stack,
        // and only shares it. `body` must take any lifetimes, so it can keep nothing and can put
        // nothing shorter-lived in.
        body(unsafe { current_pass().as_ref() })
    }

    /// Runs `body` with the pass that is running on this thread.
    #[inline(always)]
    #[track_caller]
    pub fn current<R>(body: impl FnOnce(&Pass<'_>) -> R) -> R {
        // SAFETY: as in `try_current`.
        let Some(pass) = (unsafe { current_pass().as_ref() }) else { no_pass() };
        body(pass)
    }

    #[inline(always)]
    pub fn scheduler(&self) -> RefMut<'_, Scheduler> {
        // SAFETY: the cell shows that no other call's reference is in use, and the callers of
        // `between_steps`, `briefly` and `address` keep none across this.
        RefMut::map(self.borrow.borrow_mut(), |()| unsafe { &mut *self.scheduler })
    }

    /// `scheduler` without its check, for the loops that resume frames.
    ///
    /// # Safety
    ///
    /// No borrow from `scheduler` is held, and the result is not used after anything else has reached
    /// the scheduler, or a user's code has run.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the caller rules out other borrows")]
    pub(super) unsafe fn between_steps(&self) -> &mut Scheduler {
        debug_assert!(self.borrow.try_borrow_mut().is_ok());
        // SAFETY: as the caller promises.
        unsafe { &mut *self.scheduler }
    }

    /// `scheduler`, checked but not marked as borrowed.
    ///
    /// # Safety
    ///
    /// As for the result of `between_steps`. The allocator counts as a user's code.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the caller rules out later borrows")]
    pub(super) unsafe fn briefly(&self) -> &mut Scheduler {
        drop(self.borrow.borrow_mut());
        // SAFETY: no borrow is held, and the caller takes none while it uses this.
        unsafe { &mut *self.scheduler }
    }

    /// The address of the scheduler, for a loop to keep in a register. Using it is `between_steps`.
    #[inline(always)]
    pub(super) fn address(&self) -> *mut Scheduler {
        self.scheduler
    }

    /// Reaps if there is anything to reap. No running fiber may be missing from the starters.
    #[inline(always)]
    pub(super) fn tidy(&self) {
        // SAFETY: this reads one word. Only the scheduler's own code calls it, and holds no borrow
        // of the scheduler then, since `reap` would refuse that.
        if unsafe { !(*self.scheduler).doomed.is_empty() } {
            std::hint::cold_path();
            self.reap();
        }
    }

    /// The fiber whose code is running, or `NIL`.
    #[inline]
    pub(super) fn fiber(&self) -> u32 {
        on_this_thread(|current| current.runner.get()).fiber()
    }

    /// The running fiber's owner, or `NIL`.
    #[inline]
    pub fn owner(&self) -> u32 {
        (on_this_thread(|current| current.runner.get()).0 >> 32) as u32
    }

    #[inline]
    pub(super) fn set_runner(&self, runner: Runner) {
        on_this_thread(|current| current.runner.set(runner));
    }

    #[inline]
    pub(super) fn resumed(&self) -> *const () {
        on_this_thread(|current| current.resumed.get())
    }

    #[inline]
    pub(super) fn set_resumed(&self, entry: *const ()) {
        on_this_thread(|current| current.resumed.set(entry));
    }

    #[inline]
    pub(super) fn in_defer(&self) -> bool {
        self.defers.get() > 0
    }

    /// Runs a `defer`. Its panic is kept from becoming a second one, which would abort.
    pub fn run_defer(&self, cleanup: impl FnOnce()) {
        self.defers.update(|defers| defers + 1);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(cleanup));
        self.defers.update(|defers| defers - 1);
        match outcome {
            Ok(()) => {}
            Err(payload) if std::thread::panicking() || self.is_stopped() => self.fail(payload),
            Err(payload) => std::panic::resume_unwind(payload),
        }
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
