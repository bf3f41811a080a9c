//! Runs behaviours. It knows an owner only as an index that its [`Host`] gives meaning to.
//!
//! A *fiber* is one line of execution: a started coroutine, or an arm of a race. It holds a stack
//! of pooled frames, one for each `yield_from!` it is inside, and only the top frame is resumed.
//!
//! [`Scheduler`] is the data, and its methods never run a behaviour's code. [`Pass`] runs that
//! code, and borrows the scheduler only in between.

mod alarms;
mod child;
mod config;
mod control;
mod current;
mod drive;
mod expiry;
mod failure;
mod frames;
mod groups;
mod hop;
mod inbox;
mod join;
mod limit;
mod names;
mod pass;
mod phases;
mod ringing;
mod run_lists;
mod sites;
mod slot;
#[cfg(feature = "tracing")]
mod spans;
mod stages;
mod start;
mod starting;
mod stop;
mod stretch;
mod survey;
mod timers;
mod tree;
mod unsettled;
mod upkeep;
mod waits;
mod wakers;
mod walk;
mod woken;

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use config::Config;
pub(crate) use control::{Scope, Tuning};
pub(crate) use failure::{Fault, contain, log_quietly, message_of};
pub(crate) use inbox::Inbox;
pub(crate) use join::Join;
pub(crate) use pass::{Host, Pass};
pub use start::StartError;
pub(crate) use start::{Origin, StartOptions};
pub use survey::Waiting;
pub(crate) use upkeep::fit_vec;
pub(crate) use wakers::{Sleeper, Waker, Wakers};

use crate::behaviour::{CoroutineId, Phase, Reason};
use crate::pool::Pool;
use crate::table::{List, Lists, NIL, Slab};
use crate::time::{Clocks, Due};
use alarms::Alarms;
use frames::Frame;
use groups::Groups;
use phases::PhaseQueues;
use run_lists::{Entry, RunLists};
use sites::Sites;
use slot::{Flags, Handle, Slot};
use tree::Detail;

/// The most children, races or repeats that one fiber may run in a pass without a real wait.
pub(crate) const MOST_WORK: u32 = 1_000_000;

/// The most starts that may run one inside another.
const MOST_NESTED: usize = 64;

/// The index of no phase.
const NO_PHASE: u8 = u8::MAX;

pub(crate) struct Scheduler {
    pub id: NonZeroU64,
    pub config: Config,
    pub clocks: Clocks,
    pub inbox: Arc<Inbox>,

    slots: Slab<Slot>,
    details: Slab<Detail>,
    alarms: Alarms,
    /// The first fiber of each owner's ring.
    owned: Vec<u32>,
    groups: Groups,
    pool: Pool,
    sites: Sites,

    phases: Vec<PhaseQueues>,
    run_lists: RunLists,
    /// Holds every list of entries or tickets.
    chunks: Lists,
    /// Starts for the next pass.
    queued: List<Entry>,
    /// Starts for this pass.
    starting: List<Entry>,
    due: Due,
    /// Swapped with the inbox's buffer.
    spare_wakes: Vec<(Handle, Reason)>,
    /// Races, alarms, and receivers in races, that wait for the woken to have run.
    unsettled: VecDeque<Handle>,
    /// Fibers that go on within the current step, the next one last.
    ready: Vec<Handle>,
    /// Stopped fibers whose frames are still to be dropped, children first.
    doomed: VecDeque<u32>,
    /// Fibers that one cleanup started and another stopped. They wait for the next pass.
    doomed_later: Vec<u32>,
    /// The running fibers that are waiting for an immediate start to yield.
    starters: Vec<u32>,

    /// The child made by `yield_from!`, until its parent yields to it.
    callee: Option<Frame>,
    /// The child that has just returned, until its parent takes the result.
    returned: Option<Frame>,
    /// Children that were made or finished but never claimed, to drop at the end of the pass.
    litter: Vec<Frame>,

    /// Counts passes and calls of `start_now`.
    pass: u32,
    phase: u8,
    in_fixed_phase: bool,
    /// The roles of the clocks whose due timers are being run, as bits.
    ringing: u8,
    /// Whether a race ends as soon as any arm does.
    decisive: bool,
    reaping: bool,
    /// Whether listeners are being run.
    listening: bool,
    /// The latest ticket's token.
    token: u32,
    /// Tickets and run list entries that have gone stale since the last purge.
    cancelled: usize,
    /// Flips with each purge. See [`Flags::PARITY`].
    parity: bool,

    /// Started coroutines that have not stopped.
    live: usize,
    /// Fibers on a timer.
    timers: usize,
    resumes: u64,
    resumes_before: u64,
}

impl Scheduler {
    pub fn new(config: Config) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut scheduler = Self {
            id: NonZeroU64::MIN.saturating_add(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            clocks: Clocks::new(config.fixed_step, config.longest_frame),
            config,
            inbox: Arc::default(),
            slots: Slab::default(),
            details: Slab::default(),
            alarms: Alarms::default(),
            owned: Vec::new(),
            groups: Groups::default(),
            pool: Pool::default(),
            sites: Sites::default(),
            phases: Phase::BUILT_IN.map(PhaseQueues::new).into(),
            run_lists: RunLists::default(),
            chunks: Lists::default(),
            queued: List::default(),
            starting: List::default(),
            due: Due::default(),
            spare_wakes: Vec::new(),
            unsettled: VecDeque::new(),
            ready: Vec::new(),
            doomed: VecDeque::new(),
            doomed_later: Vec::new(),
            starters: Vec::with_capacity(MOST_NESTED),
            callee: None,
            returned: None,
            litter: Vec::new(),
            pass: 0,
            phase: NO_PHASE,
            in_fixed_phase: false,
            ringing: 0,
            decisive: false,
            reaping: false,
            listening: false,
            token: 0,
            cancelled: 0,
            parity: false,
            live: 0,
            timers: 0,
            resumes: 0,
            resumes_before: 0,
        };
        scheduler.fit();
        scheduler
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.live
    }

    #[inline]
    pub fn is_alive(&self, id: CoroutineId) -> bool {
        self.find(id).is_some() && !self.inbox.will_stop(id)
    }

    /// The fiber of a coroutine that has not stopped.
    #[inline]
    fn find(&self, id: CoroutineId) -> Option<u32> {
        let handle = Handle { fiber: id.slot, generation: id.generation };
        (id.scheduler == self.id && self.is_live(handle)).then_some(id.slot)
    }

    #[inline]
    fn is_live(&self, handle: Handle) -> bool {
        self.slots.get(handle.fiber).is_some_and(|slot| {
            slot.generation == handle.generation && !slot.flags.has(Flags::STOPPED)
        })
    }

    #[inline]
    fn handle(&self, fiber: u32) -> Handle {
        Handle { fiber, generation: self.slots[fiber].generation }
    }

    /// The id of the started coroutine that `fiber` is, or is an arm of.
    #[inline]
    pub fn id_of(&self, fiber: u32) -> CoroutineId {
        let slot = self.root_of(fiber);
        CoroutineId { scheduler: self.id, slot, generation: self.slots[slot].generation }
    }

    /// An id that names nothing.
    pub fn stale_id(&self) -> CoroutineId {
        CoroutineId { scheduler: self.id, slot: NIL, generation: 0 }
    }
}
