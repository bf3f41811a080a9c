//! Semaphores for scripts.
//!
//! A snapshot has nothing of a semaphore itself. A permit is a value in its script's journal or checkpoint, and decoding it takes it
//! again. A waiter keeps its place in line in its own journal, and joins the line again when it is replayed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::num::NonZeroU64;
use std::panic::Location;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::journal::Kind;
use super::memory::Memory;
use super::names::TagName;
use super::recorder::write_value;
use super::script::{Script, Sx};
use super::table::Scripts;
use crate::behaviour::{AnchorId, CoroutineId, Reason, ScriptNumber, Step, Tag};
use crate::message::Holders;
use crate::raw::Weak;
use crate::scheduler::{Object, Scheduler, refuse_at};
use crate::tree::{Flags, Node, State, Woken};

/// Where a waiter stands. This is part of the stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Standing {
    /// It looks for a free permit at its next step. It is new, or was paused when its turn came.
    Looking,
    InLine,
    /// It has been woken, and a permit is kept for it.
    Served,
}

#[derive(Clone, Copy)]
struct Waiter {
    name: Tag,
    permits: usize,
    /// Orders it among the others, in any timeline.
    number: ScriptNumber,
    standing: Standing,
    node: Weak,
    memory: Memory,
}

#[derive(Default)]
struct Semaphore {
    holders: Holders,
    taken: usize,
    /// How many waiters are `Served`.
    kept: usize,
    /// The waiters that are `InLine`, each with the address of its node.
    line: BTreeMap<(ScriptNumber, usize), usize>,
}

#[derive(Default)]
pub(super) struct Semaphores {
    /// Only those that are in use.
    all: RefCell<FxHashMap<Tag, Semaphore>>,
    /// Unused ones that keep their memory.
    spare: RefCell<Vec<Semaphore>>,
    /// By the addresses of their nodes.
    waiters: RefCell<FxHashMap<usize, Waiter>>,
    /// How many permits each script has taken, if any.
    counts: RefCell<FxHashMap<CoroutineId, u32>>,
    /// No permit is handed out during a restore, since some of the saved ones may not be back yet.
    pub is_closed: Cell<bool>,
    /// The script whose checkpoint is being decoded.
    pub decoding: Cell<Option<AnchorId>>,
    /// Whether a message is being encoded, of which each receiver gets a copy.
    pub is_sending: Cell<bool>,
}

impl Semaphores {
    fn with<R>(&self, name: Tag, body: impl FnOnce(&mut Semaphore) -> R) -> R {
        let (mut all, mut spare) = (self.all.borrow_mut(), self.spare.borrow_mut());
        let semaphore = all.entry(name).or_insert_with(|| spare.pop().unwrap_or_default());
        let result = body(semaphore);
        if semaphore.taken + semaphore.kept + semaphore.line.len() == 0 {
            spare.extend(all.remove(&name));
        }
        result
    }

    fn waiter(&self, address: usize) -> Option<Waiter> {
        self.waiters.borrow().get(&address).copied()
    }

    /// Gives a waiter another standing, but does not save that.
    fn move_to(&self, address: usize, standing: Standing) -> Waiter {
        let mut waiters = self.waiters.borrow_mut();
        let waiter = waiters.get_mut(&address).expect("it is a waiter");
        let (old, place) =
            (std::mem::replace(&mut waiter.standing, standing), (waiter.number, address));
        self.with(waiter.name, |semaphore| {
            semaphore.kept += usize::from(standing == Standing::Served);
            semaphore.kept -= usize::from(old == Standing::Served);
            match standing {
                Standing::InLine => semaphore.line.insert(place, waiter.permits),
                _ => semaphore.line.remove(&place),
            }
        });
        *waiter
    }

    pub fn count_of(&self, script: ScriptNumber) -> u32 {
        self.counts.borrow().get(&script.into()).copied().unwrap_or(0)
    }

    pub fn shrink(&mut self) {
        self.spare.take();
        self.all.get_mut().shrink_to_fit();
        self.waiters.get_mut().shrink_to_fit();
        self.counts.get_mut().shrink_to_fit();
    }

    pub fn object_of(&self, node: Node<'_>) -> Option<Object> {
        let permits = self.with(self.waiter(node.address())?.name, |it| it.holders.list());
        Some(Object { made_at: None, permits })
    }
}

impl Scripts {
    fn set_standing<'t>(&self, scheduler: Scheduler<'t>, node: Node<'t>, standing: Standing) {
        let Waiter { memory, number, .. } = self.semaphores.move_to(node.address(), standing);
        scheduler.touch(node);
        memory.write(self, |bytes| write_value(&(number, standing), bytes));
    }

    /// Keeps each free permit for the waiter that is first in line, and wakes that. One that is paused is passed over.
    fn serve(&self, scheduler: Scheduler<'_>, name: Tag) {
        let next = |it: &mut Semaphore| {
            let (&(_, address), &permits) = it.line.first_key_value()?;
            (it.taken + it.kept < permits).then_some(address)
        };
        while !self.semaphores.is_closed.get()
            && let Some(waiter) =
                self.semaphores.with(name, next).and_then(|it| self.semaphores.waiter(it))
        {
            let node = scheduler.tree().upgrade(waiter.node).expect("a waiter has a node");
            let standing =
                if node.is(Flags::PAUSED) { Standing::Looking } else { Standing::Served };
            self.set_standing(scheduler, node, standing);
            if node.state() == State::Blocked(Reason::Semaphore) {
                scheduler.make_runnable(node, Woken::Receiver, node.last_ran());
            }
        }
    }

    /// Ends a restore. There is nobody to serve unless a patch has changed the scripts.
    pub(super) fn open_semaphores(&self, scheduler: Scheduler<'_>) {
        self.semaphores.is_closed.set(false);
        let first = |(&name, it): (&Tag, &Semaphore)| Some((*it.line.first_key_value()?.0, name));
        let mut lines = Vec::from_iter(self.semaphores.all.borrow().iter().filter_map(first));
        lines.sort_unstable_by_key(|(first, _)| *first);
        lines.into_iter().for_each(|(_, name)| self.serve(scheduler, name));
    }

    /// Passes on the permit that may be kept for a node, which has been paused since it was woken.
    pub(super) fn pass_on_permit<'t>(&self, scheduler: Scheduler<'t>, node: Node<'t>) {
        if let Some(waiter) =
            self.semaphores.waiter(node.address()).filter(|it| it.standing == Standing::Served)
        {
            self.set_standing(scheduler, node, Standing::Looking);
            self.serve(scheduler, waiter.name);
        }
    }

    /// Takes a permit for the running waiter, or else says what that is to wait for.
    fn attempt(&self, scheduler: Scheduler<'_>) -> Result<Permit, Step> {
        let (node, block) =
            (scheduler.running(), || Step::Block(scheduler.ticket(), &Reason::Semaphore));
        let Waiter { name, permits, standing, .. } =
            self.semaphores.waiter(node.address()).expect("it has joined");
        if self.semaphores.is_closed.get() {
            return Err(if standing == Standing::InLine { block() } else { Step::Reschedule });
        }
        let is_served = standing == Standing::Served;
        if !self
            .semaphores
            .with(name, |it| it.taken + if is_served { 0 } else { it.kept } < permits)
        {
            self.set_standing(scheduler, node, Standing::InLine);
            return Err(block());
        }
        if !is_served && scheduler.may_be_beaten(node) {
            return Err(Step::GiveWay);
        }
        Ok(Permit::take(scheduler, name, node.waits_at()))
    }
}

/// Takes a waiter off its semaphore when its frame is dropped.
struct Visit(usize);

impl Visit {
    fn begin(name: Tag, permits: usize, call: &'static Location<'static>) -> Self {
        let (memory, saved) = Memory::begin(Kind::Acquire);
        Scripts::current(|scheduler, scripts| {
            scripts
                .registry
                .borrow()
                .check_tag(name)
                .unwrap_or_else(|error| refuse_at(call, error));
            let (number, standing) =
                saved.unwrap_or_else(|| (scheduler.next_script_number(), Standing::Looking));
            if saved.is_none() {
                memory.set(&(number, standing));
            }
            let (address, node) =
                (scheduler.running().address(), scheduler.tree().downgrade(scheduler.running()));
            let waiter =
                Waiter { name, permits, number, standing: Standing::Looking, node, memory };
            scripts.semaphores.waiters.borrow_mut().insert(address, waiter);
            scripts.semaphores.move_to(address, standing);
            Self(address)
        })
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        Scheduler::try_current(|scheduler| {
            let scripts = Scripts::of(scheduler);
            if scripts.semaphores.waiter(self.0).is_some() {
                let name = scripts.semaphores.move_to(self.0, Standing::Looking).name;
                scripts.semaphores.waiters.borrow_mut().remove(&self.0);
                scripts.serve(scheduler, name);
            }
        });
    }
}

/// Waits for one of the `permits` of the semaphore that `name` stands for, and takes it. Scripts are served in the order in which
/// they began to wait. The permits and the line are saved.
///
/// It is [`Semaphore::acquire`](crate::Semaphore::acquire) for scripts. The name is any [`Tag`], so [`Tag::of`] gives each entity a
/// semaphore of its own. Give the same number of permits wherever the name is used.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::save::prelude::*;
/// fn attack() -> impl Script {
///     #[coroutine]
///     |_: Sx| {
///         let _token = yield_from!(acquire("attack", 2)); // At most two enemies attack at a time.
///         yield wait::seconds(1.5);
///     }
/// }
/// ```
#[doc(alias = "Semaphore", alias = "Mutex")]
#[must_use = "a script does nothing until it is given to `yield_from!`"]
#[track_caller]
pub fn acquire<N: Into<Tag>>(name: N, permits: usize) -> impl Script<Permit> + use<N> {
    let (name, call) = (name.into(), Location::caller());
    #[coroutine]
    move |_: Sx| {
        let _visit = Visit::begin(name, permits, call);
        loop {
            let wait = match Scripts::current(|scheduler, scripts| scripts.attempt(scheduler)) {
                Ok(permit) => return permit,
                Err(wait) => wait,
            };
            yield wait.into();
        }
    }
}

#[track_caller]
pub(super) fn try_acquire(name: Tag, permits: usize) -> Option<Permit> {
    let call = Location::caller();
    Scripts::current(|scheduler, scripts| {
        scripts.registry.borrow().check_tag(name).unwrap_or_else(|error| refuse_at(call, error));
        let is_free = scripts.semaphores.with(name, |it| it.taken + it.kept < permits);
        (is_free && !scripts.semaphores.is_closed.get())
            .then(|| Permit::take(scheduler, name, call))
    })
}

/// A permit from [`acquire`]. Dropping it gives it back, however its script ends.
///
/// A script may keep it in a local, return it from a child, or put it in a checkpoint. It cannot go into a message or a component.
#[must_use = "dropping the permit gives it back: keep it with `let _permit = ..`"]
pub struct Permit {
    name: Tag,
    scheduler: NonZeroU64,
    holder: CoroutineId,
    slot: usize,
}

impl Permit {
    fn take(scheduler: Scheduler<'_>, name: Tag, line: &'static Location<'static>) -> Self {
        let semaphores = &Scripts::of(scheduler).semaphores;
        let holder = semaphores
            .decoding
            .get()
            .map_or_else(|| scheduler.id_of_node(scheduler.running()), |row| scheduler.id_of(row));
        *semaphores.counts.borrow_mut().entry(holder).or_default() += 1;
        let slot = semaphores.with(name, |semaphore| {
            semaphore.taken += 1;
            semaphore.holders.add((Some(holder), line))
        });
        Self { name, scheduler: scheduler.id(), holder, slot }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        Scheduler::try_current(|scheduler| {
            if scheduler.id() != self.scheduler {
                return;
            }
            let scripts @ Scripts { semaphores, .. } = Scripts::of(scheduler);
            match semaphores.counts.borrow_mut().entry(self.holder).and_modify(|count| *count -= 1)
            {
                Entry::Occupied(entry) if *entry.get() == 0 => _ = entry.remove(),
                _ => {}
            }
            semaphores.with(self.name, |semaphore| {
                semaphore.taken -= 1;
                semaphore.holders.remove(self.slot);
            });
            scripts.serve(scheduler, self.name);
        });
    }
}

const MISPLACED: &str = "a permit can only be kept by a script, in a local or a checkpoint";

impl Serialize for Permit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = Scheduler::try_current(|scheduler| {
            let scripts = Scripts::of(scheduler);
            (!scripts.semaphores.is_sending.get())
                .then(|| scripts.registry.borrow().name_of(self.name))
        });
        name.flatten()
            .ok_or_else(|| ser::Error::custom(MISPLACED))?
            .map_err(ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Permit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = TagName::deserialize(deserializer)?;
        let permit = Scheduler::try_current(|scheduler| {
            let scripts = Scripts::of(scheduler);
            let name = scripts
                .registry
                .borrow()
                .tag(&name)
                .ok_or("the name of a permit is not registered")?;
            let node = scripts
                .semaphores
                .decoding
                .get()
                .map_or(scheduler.running(), |row| scheduler.node_of(row));
            Ok(Self::take(scheduler, name, node.waits_at()))
        });
        permit.unwrap_or(Err(MISPLACED)).map_err(de::Error::custom)
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Permit").field(&self.name).finish()
    }
}
