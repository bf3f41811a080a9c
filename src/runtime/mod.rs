//! Joins the parts into a scheduler. Each file here holds one verb, such as spawn, park or cancel.
//!
//! [`Runtime`] is the data. Its methods never run a behaviour's code, so a system on any thread may
//! call them. A [`Pass`] borrows the runtime on the game loop's thread, and adds the methods that
//! resume and drop frames.
//!
//! Both are used through shared references, because a behaviour calls back into the scheduler that
//! is resuming it. The parts keep their data in cells, and no cell that a behaviour can reach is
//! borrowed while it runs.

mod ask;
mod body;
mod call;
mod cancel;
mod clock;
mod config;
mod drift;
mod drive;
mod failure;
mod frame_waiters;
mod hold;
mod inspect;
mod join;
mod names;
mod park;
mod pass;
mod prefetch;
mod rate;
mod retime;
#[cfg_attr(not(feature = "save"), path = "saving/absent.rs")]
mod saving;
mod select;
mod settle;
mod skip;
mod sleep;
#[cfg(feature = "tracing")]
mod spans;
mod spawn;
mod stages;
mod target;
mod timeline;
mod tree;
mod tween;
mod unwind;
mod upkeep;
mod waiting;
mod wake;

use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use body::Vacancy;
pub(crate) use call::{STRAY, finished};
pub use config::Config;
pub(crate) use drive::MOST_WORK;
pub(crate) use failure::{Fault, checked, contain, log_quietly, message_of, refuse, refuse_at};
pub use hold::HoldInfo;
pub(crate) use join::Binding;
pub(crate) use pass::{Host, Pass};
#[cfg(feature = "save")]
pub(crate) use saving::{
    Cursor, Data, FiberState, Journals, Mode, Name, Node, NodeId, PhaseName, PhaseState, Recorder,
    Restoring, ScriptTable, Seat, Status, Wait,
};
pub use spawn::StartError;
pub(crate) use spawn::{IfRunning, NotStarted, Owner, StartOptions};
pub(crate) use target::Target;
pub use waiting::Waiting;
pub(crate) use wake::Waker;

use crate::behaviour::{CoroutineId, FiberId, FiberKey, Phase, PhaseId, ScopeId};
use crate::fiber::{Fiber, Fibers, Flags};
use crate::group::{Holds, Labels, Owners, Tunings, Watches};
use crate::queue::{Batches, Dropped, PhaseOrder, Phases, Queues};
use crate::raw::Pool;
use crate::scope::Scopes;
use crate::time::Time;
use drift::Chains;
use drive::Ready;
use retime::Retimings;
use saving::Saving;
use skip::Skips;
use stages::Stage;
use timeline::Timeline;
use wake::WakeUps;

pub(crate) struct Runtime {
    id: NonZeroU64,
    config: Config,

    fibers: Fibers,
    pool: Pool,
    scopes: Scopes,

    timelines: [Timeline; 2],
    /// The time scale that was set, without the held ones.
    scale: Cell<f64>,
    phases: Phases,
    phase_order: PhaseOrder,
    batches: RefCell<Batches>,
    queues: Queues,
    wake_ups: WakeUps,
    chains: Chains,
    retimings: Retimings,
    skips: Skips,

    owners: Owners,
    labels: Labels,
    tunings: Tunings,
    holds: Holds,
    watches: Watches,

    saving: Saving,
    counts: Counts,
    scratch: Scratch,
}

#[derive(Default)]
struct Counts {
    /// The passes and calls of `start_now` on both timelines, so that no two have the same number.
    passes: Cell<u32>,
    /// How far the game's own pass has come.
    stage: Cell<Stage>,
    /// Whether any `select!` has had a later arm.
    has_selected: Cell<bool>,
    /// See `note_change`. It wraps.
    changes: Cell<u32>,
    /// The `order` of the latest timer.
    sleeps: Cell<u32>,
    /// Started coroutines that have not stopped.
    live: Cell<usize>,
    /// Fibers that sleep until a deadline.
    sleepers: Cell<usize>,
    /// Resumes in the latest frame, and in the one before.
    resumes: Cell<u64>,
    resumes_before: u64,
}

/// Lists that are empty between passes. They are kept so that a warm scheduler does not allocate.
#[derive(Default)]
struct Scratch {
    /// What the drives under way have yet to do, the next thing last.
    ready: RefCell<Vec<Ready>>,
    /// The running fibers that are waiting for a call that runs others, such as an immediate start.
    callers: RefCell<Vec<FiberId>>,
    /// The fibers that a stop or a tuning has found, and those that a walk of a tree has yet to visit.
    covered: RefCell<Vec<FiberId>>,
    unvisited: RefCell<Vec<FiberId>>,
    /// The same for a walk of the arms alone.
    unvisited_arms: RefCell<Vec<tree::Visit>>,
    /// Swapped with the inbox's list.
    dropped: RefCell<Vec<Dropped>>,
    /// Scopes that are about to be given a place in the order of the last stage, with their arms.
    path: RefCell<Vec<(ScopeId, u32)>>,
    /// The fibers that are `FROM_CLEANUP`. This one is emptied when the next pass begins.
    from_cleanup: RefCell<Vec<FiberId>>,
}

impl Runtime {
    pub fn new(config: Config) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut runtime = Self {
            id: NonZeroU64::MIN.saturating_add(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            timelines: [false, true].map(|is_skip| Timeline::new(&config, is_skip)),
            scale: Cell::new(1.0),
            config,
            fibers: Fibers::default(),
            pool: Pool::default(),
            scopes: Scopes::default(),
            phases: Phases::default(),
            phase_order: PhaseOrder::default(),
            batches: RefCell::default(),
            queues: Queues::default(),
            wake_ups: WakeUps::default(),
            chains: Chains::default(),
            retimings: Retimings::default(),
            skips: Skips::default(),
            owners: Owners::default(),
            labels: Labels::default(),
            tunings: Tunings::default(),
            holds: Holds::default(),
            watches: Watches::default(),
            saving: Saving::default(),
            counts: Counts::default(),
            scratch: Scratch::default(),
        };
        runtime.phases.ids().for_each(|phase| runtime.queues.add_phase(phase));
        runtime.fit();
        runtime
    }

    /// Tells this scheduler apart from every other in the process.
    #[inline]
    pub fn id(&self) -> NonZeroU64 {
        self.id
    }

    #[inline]
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The game's time, which a skip does not move.
    #[inline]
    pub fn time(&self) -> Time {
        self.game().clocks.time()
    }

    #[inline]
    pub fn owners(&self) -> &Owners {
        &self.owners
    }

    /// The number of live coroutines.
    pub fn len(&self) -> usize {
        self.take_drops();
        self.counts.live.get()
    }

    #[inline]
    pub fn is_alive(&self, id: CoroutineId) -> bool {
        self.take_drops();
        self.find_live(id).is_some()
    }

    /// The fiber of a coroutine that has not cleaned up yet.
    #[inline]
    fn find(&self, id: CoroutineId) -> Option<&Fiber> {
        #[cfg(feature = "save")]
        if let Some(number) = id.script() {
            return self.find_script(number);
        }
        let fiber = id.fiber.filter(|_| id.scheduler == self.id)?;
        self.fibers.find(FiberKey { id: fiber, generation: id.generation })
    }

    #[inline]
    fn find_live(&self, id: CoroutineId) -> Option<&Fiber> {
        self.find(id).filter(|fiber| !fiber.is(Flags::STOPPED))
    }

    /// The fiber of the started coroutine that `fiber` is, or is an arm of.
    #[inline]
    pub fn coroutine_of<'a>(&'a self, fiber: &'a Fiber) -> &'a Fiber {
        match fiber.is(Flags::ARM).then(|| self.scopes.parent_of(fiber.id())).flatten() {
            Some((scope, _)) => &self.fibers[self.scopes[scope].origin().coroutine],
            None => fiber,
        }
    }

    /// The id of the started coroutine that `fiber` is, or is an arm of.
    #[inline]
    pub fn id_of(&self, fiber: &Fiber) -> CoroutineId {
        if fiber.is(Flags::SAVED) {
            return self.script_id(fiber);
        }
        self.id_from(self.coroutine_of(fiber).key())
    }

    #[inline(always)]
    fn id_from(&self, FiberKey { id, generation }: FiberKey) -> CoroutineId {
        CoroutineId { scheduler: self.id, fiber: Some(id), generation }
    }

    /// An id that names nothing.
    pub fn stale_id(&self) -> CoroutineId {
        CoroutineId { scheduler: self.id, fiber: None, generation: 0 }
    }

    /// # Panics
    ///
    /// If this is a new custom phase and there is no room for it.
    #[inline(always)]
    pub fn phase_id(&self, phase: Phase) -> PhaseId {
        phase.built_in_id().unwrap_or_else(|| self.custom_phase_id(phase))
    }

    fn custom_phase_id(&self, phase: Phase) -> PhaseId {
        self.phases.find(phase).unwrap_or_else(|| {
            let id = self.phases.add(phase);
            self.queues.add_phase(id);
            self.reserve_phase(id);
            id
        })
    }
}
