//! What a pass publishes to its thread, so that `Ctx` can be an empty token.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::Location;

use super::{Fault, Parts, Scheduler, Timeline};
use crate::behaviour::{AnchorId, OwnerKey, Phase, PhaseId};
use crate::raw::{Arena, Borrowing, Scoped, scoped_thread_local};
use crate::scope::Surveyor;
use crate::tree::{Flags, Node, NodeKey, Record};

/// What the scheduler needs from the layer that knows the ECS.
pub(crate) trait Host {
    fn report(&self, fault: Fault);

    /// An owner as the game prints its entity.
    fn describe(&self, owner: OwnerKey) -> String;

    /// Looks for the owners that starts have named since this was last done. The world is not lent.
    fn check_owners(&self, scheduler: Scheduler<'_>);

    /// Whether a `cx.world` closure is open, and would go on if a panic were caught here.
    fn would_miss_panic(&self) -> bool {
        false
    }

    /// Starts loading the components that some nodes will probably borrow, given the `Record::place` of each.
    fn prefetch(&self, _places: &[u64]) {}

    /// Hands a job to a background thread, or says why it cannot.
    fn spawn_job(&self, job: Box<dyn FnOnce() + Send>) -> Result<(), String>;
}

struct AnyHost;

impl Borrowing for AnyHost {
    type Of<'a> = &'a dyn Host;
}

struct AnyArena;

impl Borrowing for AnyArena {
    type Of<'a> = Arena<Record, Parts>;
}

scoped_thread_local!(this_thread: AnyArena);

/// What differs between a pass of the game and one of a skip inside it.
#[derive(Clone, Copy, Default)]
pub(super) struct Setting {
    pub is_skip: bool,
    /// Whether this is a pass of a fixed phase.
    pub is_fixed: bool,
    /// What `Ctx::dt` gives at speed 1: in game time, and inside `real_time`.
    pub dts: [f32; 2],
    /// How many callers were waiting before this pass began. Only a skip has any.
    pub outer_callers: usize,
}

/// The state of a run of one phase, or of a call such as `start_now`.
#[derive(Default)]
pub(super) struct Pass {
    host: Scoped<AnyHost>,
    pub setting: Cell<Setting>,
    /// A copy of the number that the timeline of the setting has.
    pub number: Cell<u32>,
    /// The flags of the nodes whose earlier arms must be checked, at this stage of the pass.
    pub check_flags: Cell<Flags>,
    /// Whether the last stage has come, in which no earlier arm can win a race any more.
    pub is_settling: Cell<bool>,
    /// Whether a `select!` is resuming an arm ahead of its turn.
    pub goes_early: Cell<bool>,
    /// Whether stopped frames are being dropped.
    pub is_cleaning: Cell<bool>,
    /// Whether a node has lately had its earlier arms checked, so that those of the next nodes are worth prefetching.
    pub has_checked: Cell<bool>,
    pub surveyor: Surveyor,
    /// How many `defer`s are running.
    pub defers: Cell<u32>,
    /// The latest call that segue refused, and the message that it panicked with.
    pub blamed: Cell<Option<(&'static Location<'static>, String)>>,
    /// The node that the latest panic has come out of, until that is caught.
    pub panicked: Cell<Option<NodeKey>>,
    /// The first panic, under `Config::rethrow_panics`.
    pub panic: Cell<Option<Box<dyn Any + Send>>>,
    /// The coroutines that are `FROM_CLEANUP`. It is emptied when the next pass begins.
    pub from_cleanup: RefCell<Vec<AnchorId>>,
    /// Resumes in the latest frame, and in the one before.
    pub resumes: [Cell<u64>; 2],
}

impl<'t> Scheduler<'t> {
    /// The node whose code is running.
    #[inline]
    pub fn running(self) -> Node<'t> {
        self.tree().running()
    }

    /// The timeline that the pass belongs to.
    #[inline]
    pub fn timeline(self) -> &'t Timeline {
        &self.parts().timelines[usize::from(self.pass.setting.get().is_skip)]
    }

    /// Differs from one pass to the next.
    #[inline]
    pub fn pass_number(self) -> u32 {
        self.pass.number.get()
    }

    pub fn with_host<R>(self, body: impl FnOnce(&dyn Host) -> R) -> R {
        self.pass.host.with(|host| body(*host.expect("segue bug: this needs a pass")))
    }

    /// Whether the running code has been stopped, or belongs to an arm that has lost.
    pub(super) fn is_stopped(self) -> bool {
        self.pass.is_cleaning.get() || self.running().is(Flags::STOPPED)
    }

    /// Whether the running code is a destructor or a `defer`, which may not run other coroutines.
    #[inline]
    pub fn is_in_cleanup(self) -> bool {
        self.pass.is_cleaning.get() || self.pass.defers.get() > 0 || std::thread::panicking()
    }

    /// Runs `body` as a pass of `phase` on one timeline, or outside any phase. It cleans up before and
    /// after, and then goes back to the pass that it may have interrupted.
    #[inline]
    pub fn run_on<R>(
        self,
        timeline: &Timeline,
        phase: Option<PhaseId>,
        body: impl FnOnce() -> R,
    ) -> R {
        let (pass, time) = (&self.pass, timeline.clocks.time());
        let is_fixed = phase.is_some_and(|phase| self.phases.is_fixed(phase));
        let dts = if is_fixed { [time.fixed_dt(); 2] } else { [time.dt(), time.real_dt()] };
        let outer_callers = self.agenda.callers();
        let setting = pass.setting.replace(Setting {
            is_skip: timeline.is_skip,
            is_fixed,
            dts,
            outer_callers,
        });
        let check_flags = pass.check_flags.replace(Flags::ANY_CHECK);
        let (is_settling, goes_early) = (pass.is_settling.take(), pass.goes_early.take());
        pass.number.set(timeline.pass.get());
        timeline.phase.set(phase);
        self.tree().set_running(self.tree().nobody());

        self.clean_up();
        let result = body();
        self.clean_up();

        timeline.phase.set(None);
        pass.setting.set(setting);
        pass.number.set(self.timeline().pass.get());
        pass.check_flags.set(check_flags);
        pass.is_settling.set(is_settling);
        pass.goes_early.set(goes_early);
        result
    }

    /// Runs `body` inside a pass of the game's `phase`, or outside any phase.
    ///
    /// # Panics
    ///
    /// Under `Config::rethrow_panics`, with the first failure, once all else is done.
    #[inline]
    pub fn run_pass<R>(self, host: &dyn Host, phase: Option<Phase>, body: impl FnOnce() -> R) -> R {
        let phase = phase.map(|phase| self.phase_id(phase));
        let run = || self.with_host_lent(host, || self.run_on(self.game(), phase, body));
        let result =
            this_thread(|slot| slot.set(Some(self.arena()), || self.with_scripts_published(run)));
        #[cfg(debug_assertions)]
        self.check_structure();
        if let Some(payload) = self.pass.panic.take() {
            std::panic::resume_unwind(payload);
        }
        result
    }

    /// Lends the host without publishing the scheduler, so the code that `body` runs sees no pass.
    #[inline]
    pub(super) fn with_host_lent<R>(self, host: &dyn Host, body: impl FnOnce() -> R) -> R {
        self.pass.host.set(Some(&host), body)
    }
}

impl Scheduler<'_> {
    /// Runs `body` as if no pass were running on this thread.
    pub fn hidden<R>(body: impl FnOnce() -> R) -> R {
        this_thread(|slot| slot.set(None, body))
    }

    /// Runs `body` with the scheduler whose pass is running on this thread, if there is one.
    #[inline(always)]
    pub fn try_current<R>(body: impl for<'t> FnOnce(Scheduler<'t>) -> R) -> Option<R> {
        this_thread(
            #[inline(always)]
            |slot| {
                slot.with(
                    #[inline(always)]
                    |arena| Some(arena?.enter(body)),
                )
            },
        )
    }

    /// Runs `body` with the scheduler whose pass is running on this thread.
    #[inline(always)]
    #[track_caller]
    pub fn current<R>(body: impl for<'t> FnOnce(Scheduler<'t>) -> R) -> R {
        // The panic is raised out here because a closure would not pass on the caller's location.
        match Self::try_current(body) {
            Some(result) => result,
            None => no_pass(),
        }
    }
}

#[cold]
#[track_caller]
pub(crate) fn no_pass() -> ! {
    panic!(
        "a `Ctx` was used outside a pass; use it only in a running behaviour, \
         and reach the game from elsewhere with `Coroutines` or `Remote::post`"
    )
}
