//! Joins the parts into a scheduler: the stages of a pass, starts, waits, cleanup and failures.
//!
//! Everything here is a method of [`Scheduler`], which is a borrowed arena. It is shared and not exclusive,
//! because a behaviour calls back into the scheduler that is resuming it. So the parts keep their data in
//! cells, and no cell that a behaviour can reach is borrowed while it runs.
//!
//! The methods that resume or drop frames run only inside a pass, on the thread of the game loop. The others
//! run no behaviour's code, so a system on any thread may call them.

mod admit;
mod arms;
mod body;
mod call;
mod claims;
mod cleanup;
mod config;
mod deadline;
mod drift;
mod drive;
mod failure;
mod frames;
mod idle;
mod inbox;
mod name;
mod park;
mod pass;
mod prefetch;
mod profiler;
mod queues;
mod rate;
mod retime;
#[cfg_attr(
    not(feature = "save"),
    allow(dead_code, reason = "no node is `SAVED` without the feature")
)]
mod scripts;
mod select;
mod sleep;
#[cfg(feature = "tracing")]
mod spans;
mod stages;
mod start;
mod stop;
mod timeline;
mod upkeep;
mod waits;
mod wake;

use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

pub use admit::StartError;
pub(crate) use admit::{Admitted, IfRunning, NotStarted, Owning, StartOptions};
#[cfg(feature = "save")]
pub(crate) use body::step_of;
pub(crate) use call::{Binding, finished};
pub use config::Config;
pub(crate) use drive::MOST_WORK;
pub(crate) use failure::{
    Calls, Fault, checked, contain, log_quietly, message_of, or_refuse, refuse, refuse_at,
};
pub(crate) use inbox::{Claim, Dropped, Inbox, Reserves};
pub(crate) use name::{Named, Object};
pub(crate) use pass::{Host, no_pass};
pub(crate) use profiler::Timings;
#[cfg(feature = "save")]
pub(crate) use retime::Retiming;
pub(crate) use scripts::Rank;
#[cfg(feature = "save")]
pub(crate) use scripts::{FirstCopy, Restoring, ScriptTable, Signature};
pub(crate) use stages::Stage;
pub(crate) use timeline::Timeline;
#[cfg(feature = "save")]
pub(crate) use waits::Timing;
pub(crate) use waits::{Parked, Wait};
pub(crate) use wake::Waker;

use crate::behaviour::{AnchorId, AnchorKey, CoroutineId};
use crate::clock::{Phases, Time};
use crate::raw::{self, Arena};
use crate::target::{Aim, Marks, Target, Targets};
use crate::tree::{Node, Record};

/// A borrowed scheduler. The nodes that it gives out are valid for `'t`.
pub(crate) type Scheduler<'t> = raw::Handle<'t, Record, Parts>;
pub(crate) type Vacancy<B> = raw::Vacancy<B, Record, Parts>;
pub(crate) type Frame = raw::Frame<Record, Parts>;

/// A behaviour of up to this many bytes is cheaper to copy than to take a `Vacancy` for in advance.
pub(crate) const MOST_COPIED: usize = 128;

/// All of a scheduler but its nodes.
pub(crate) struct Parts {
    id: NonZeroU64,
    config: Config,
    pass: pass::Pass,
    agenda: drive::Agenda,
    /// The game's own, and the one that `skip_ahead` plays.
    timelines: [Timeline; 2],
    /// The time scale that was set, without the held ones.
    scale: Cell<f64>,
    pub phases: Phases,
    queues: queues::Queues,
    /// The one for the type that was queued last, if that was since the last pass.
    start_loop: Cell<body::StartLoop>,
    frame_lists: frames::FrameLists,
    deadlines: deadline::Deadlines,
    mail: wake::Mail,
    pub targets: Targets,
    /// The anchors that a verb on a target has yet to visit. It is empty between verbs.
    listed: RefCell<Vec<AnchorId>>,
    scripts: scripts::Scripts,
    profiler: profiler::Profiler,
}

/// Owns a scheduler.
pub(crate) struct Core(Box<Arena<Record, Parts>>);

impl Core {
    pub fn new(config: Config) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut core = Self(Box::new(Arena::new(|tree| Parts {
            id: NonZeroU64::MIN.saturating_add(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            timelines: [false, true].map(|is_skip| Timeline::new(&config, is_skip)),
            config,
            pass: Default::default(),
            agenda: Default::default(),
            scale: Cell::new(1.0),
            phases: Phases::default(),
            queues: queues::Queues::new(tree),
            start_loop: Cell::new(body::ANY_STARTS),
            frame_lists: Default::default(),
            deadlines: Default::default(),
            mail: Default::default(),
            targets: Targets::default(),
            listed: RefCell::default(),
            scripts: Default::default(),
            profiler: Default::default(),
        })));
        core.fit();
        core
    }

    /// Lends the scheduler to `body`. This does not begin a pass.
    #[inline(always)]
    pub fn with<R>(&self, body: impl for<'t> FnOnce(Scheduler<'t>) -> R) -> R {
        self.0.enter(body)
    }
}

impl std::ops::Deref for Core {
    type Target = Parts;

    #[inline]
    fn deref(&self) -> &Parts {
        &self.0.parts
    }
}

impl Parts {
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
        self.timelines[0].clocks.time()
    }

    /// An id that names nothing.
    pub fn stale_id(&self) -> CoroutineId {
        CoroutineId { scheduler: self.id, anchor: None, generation: 0 }
    }

    /// The id of an anchor that may have been freed, unless that is a script's.
    #[inline]
    pub fn plain_id(&self, AnchorKey { id, generation }: AnchorKey) -> CoroutineId {
        CoroutineId { scheduler: self.id, anchor: Some(id), generation }
    }

    /// The id of the started coroutine that an anchor is, or is an arm of.
    #[inline]
    pub fn id_of(&self, anchor: AnchorId) -> CoroutineId {
        let coroutine = self.targets.coroutine_of(anchor);
        match self.targets.anchors[coroutine].is(Marks::SCRIPT) {
            true => self.script_number(coroutine).into(),
            false => self.plain_id(self.targets.anchors.key_of(coroutine)),
        }
    }

    /// The anchor of a coroutine that has not cleaned up yet.
    #[inline]
    pub fn find(&self, id: CoroutineId) -> Option<AnchorKey> {
        let key = match id.script() {
            Some(number) => self.targets.anchors.key_of(self.find_script(number)?),
            None => AnchorKey {
                id: id.anchor.filter(|_| id.scheduler == self.id)?,
                generation: id.generation,
            },
        };
        self.targets.anchors.find(key).map(|_| key)
    }

    #[inline]
    pub fn find_live(&self, id: CoroutineId) -> Option<AnchorKey> {
        self.find(id).filter(|key| self.targets.anchors[key.id].is(Marks::LIVE))
    }

    /// `None` if the target is a stale id, or has a tag that nothing uses.
    #[inline]
    pub fn aim(&self, target: Target) -> Option<Aim> {
        self.targets.aim(target, |id| self.find_live(id))
    }

    /// See `Targets::keep`.
    pub fn keep(&self, target: Target) -> Option<Aim> {
        self.targets.keep(target, |id| self.find_live(id))
    }
}

impl<'t> Scheduler<'t> {
    /// The number of live coroutines.
    pub fn len(self) -> usize {
        self.take_drops();
        self.targets.live()
    }

    pub fn is_alive(self, id: CoroutineId) -> bool {
        self.take_drops();
        self.find_live(id).is_some()
    }

    #[inline]
    pub fn node_of(self, anchor: AnchorId) -> Node<'t> {
        let node = self.tree().upgrade(self.targets.anchors[anchor].node.get());
        node.expect("segue bug: an anchor has no node")
    }

    /// The id of the started coroutine that a node is part of.
    pub fn id_of_node(self, node: Node<'t>) -> CoroutineId {
        node.anchor().map_or(self.stale_id(), |anchor| self.id_of(anchor))
    }

    /// Calls `visit` with each live anchor that a target names, though not with the anchors below those.
    /// They are listed first, so `visit` may stop any of them.
    #[inline]
    pub fn for_each_named(self, aim: Aim, mut visit: impl FnMut(AnchorId)) {
        match aim {
            Aim::Coroutine(key) if self.targets.anchors.find_live(key).is_some() => visit(key.id),
            _ => self.visit_listed(|list| self.targets.list(aim, list), &mut visit),
        }
    }

    /// Calls `visit` with each anchor that `list` adds: scripts last, and in the order of their starts.
    fn visit_listed(self, list: impl FnOnce(&mut Vec<AnchorId>), mut visit: impl FnMut(AnchorId)) {
        /// How many turns ahead a root is prefetched. Its children follow in stages.
        const AHEAD: usize = 12;
        let (mut listed, anchors) = (self.listed.borrow_mut(), &self.targets.anchors);
        list(&mut listed);
        self.sort_scripts(&mut listed);
        for (turn, &id) in listed.iter().enumerate() {
            if let Some([near, middle, far]) = listed.get(turn + AHEAD).map(|&far| {
                [listed[turn + AHEAD / 3], listed[turn + 2 * AHEAD / 3], far]
                    .map(|id| anchors[id].node.get())
            }) {
                self.tree().prefetch(far);
                let first_child = |root| self.tree().upgrade(root).and_then(Node::child);
                first_child(middle).into_iter().for_each(Node::prefetch);
                if let Some(child) = first_child(near) {
                    child.prefetch_listing();
                    [child.next(), child.child()].into_iter().flatten().for_each(Node::prefetch);
                }
            }
            visit(id);
        }
        listed.clear();
    }
}
