//! Semaphores for scripts.
//!
//! A snapshot has nothing of a semaphore itself. A permit is a value in its script's journal or checkpoint, and decoding it takes it
//! again. A waiter keeps its place in line in its own journal, and joins the line again when it is replayed. The snapshot also lists
//! which permits each script holds, so that a load can keep them for a script that has been patched, and notice if that holds others.

mod acquire;
mod permit;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::memory::Memory;
use super::recorder::write_value;
use super::table::Scripts;
use crate::behaviour::{AnchorId, CoroutineId, PhaseId, Reason, ScriptNumber, Tag};
use crate::message::Holders;
use crate::raw::Weak;
use crate::scheduler::{Object, Scheduler};
use crate::tree::{Flags, Node, State, Woken};

pub use acquire::acquire;
pub use permit::Permit;
pub(super) use permit::try_acquire;

/// Where a waiter stands. This is part of the stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Standing {
    /// It looks for a free permit at its next step. It is new, or could not run when its turn came.
    Looking,
    InLine,
    /// It has been woken, and a permit is kept for it.
    Served,
    /// It was served before this frame began.
    Overdue,
}

impl Standing {
    fn is_served(self) -> bool {
        matches!(self, Self::Served | Self::Overdue)
    }
}

#[derive(Clone, Copy)]
struct Waiter {
    name: Tag,
    permits: usize,
    /// Orders it among the others, in any timeline.
    number: ScriptNumber,
    standing: Standing,
    /// Whether it has not come from a save.
    is_new: bool,
    home: PhaseId,
    node: Weak,
    memory: Memory,
}

/// A waiter's number, and the address of its node.
type Place = (ScriptNumber, usize);

#[derive(Default)]
struct Semaphore {
    holders: Holders,
    taken: usize,
    /// How many permits are saved with patched scripts that have yet to catch up.
    reserved: usize,
    /// How many waiters have been served.
    kept: usize,
    /// The waiters that are `InLine`, each with the number of permits that it has named.
    line: BTreeMap<Place, usize>,
    /// How many of those are at home in each phase.
    at_home: FxHashMap<PhaseId, usize>,
}

impl Semaphore {
    fn in_use(&self) -> usize {
        self.taken + self.reserved + self.kept
    }
}

pub(super) type Names = SmallVec<[Tag; 2]>;

#[derive(Default)]
pub(super) struct Semaphores {
    /// Only those that are in use.
    all: RefCell<FxHashMap<Tag, Semaphore>>,
    /// Unused ones that keep their memory.
    spare: RefCell<Vec<Semaphore>>,
    /// By the addresses of their nodes.
    waiters: RefCell<FxHashMap<usize, Waiter>>,
    served: RefCell<BTreeSet<Place>>,
    /// An empty list that keeps its memory.
    spare_places: Cell<Vec<Place>>,
    /// The semaphore of each permit that a script has taken, if it has any.
    held: RefCell<FxHashMap<CoroutineId, Names>>,
    /// Counts the permits that have been given out, as opposed to decoded.
    pub granted: Cell<usize>,
    /// No waiter is served until the end of a restore, when the line is whole again and the patched scripts have caught up.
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
        if semaphore.in_use() + semaphore.line.len() == 0 {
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
            if old == Standing::InLine {
                semaphore.line.remove(&place);
                *semaphore.at_home.entry(waiter.home).or_default() -= 1;
            } else if old.is_served() {
                semaphore.kept -= 1;
                self.served.borrow_mut().remove(&place);
            }
            if standing == Standing::InLine {
                semaphore.line.insert(place, waiter.permits);
                *semaphore.at_home.entry(waiter.home).or_default() += 1;
            } else if standing.is_served() {
                semaphore.kept += 1;
                self.served.borrow_mut().insert(place);
            }
        });
        *waiter
    }

    pub fn held_by(&self, script: ScriptNumber) -> Names {
        self.held.borrow().get(&script.into()).cloned().unwrap_or_default()
    }

    /// How many of these permits a script does not hold, and how many others it holds.
    pub fn compare(&self, script: ScriptNumber, saved: &[Tag]) -> (usize, usize) {
        let mut others = self.held_by(script);
        let missing = saved.iter().filter(|&name| !remove_one(&mut others, name)).count();
        (missing, others.len())
    }

    /// Keeps one permit of each of these semaphores from being taken, or ends that.
    pub fn reserve(&self, names: &[Tag], is_reserved: bool) {
        for &name in names {
            self.with(name, |it| if is_reserved { it.reserved += 1 } else { it.reserved -= 1 });
        }
    }

    pub fn shrink(&mut self) {
        self.spare.take();
        self.spare_places.take();
        self.all.get_mut().shrink_to_fit();
        self.waiters.get_mut().shrink_to_fit();
        self.held.get_mut().shrink_to_fit();
    }

    pub fn object_of(&self, node: Node<'_>) -> Option<Object> {
        let permits = self.with(self.waiter(node.address())?.name, |it| it.holders.list());
        Some(Object { made_at: None, permits })
    }
}

/// Says whether the name was there.
fn remove_one(names: &mut Names, name: &Tag) -> bool {
    names.iter().position(|it| it == name).map(|at| names.remove(at)).is_some()
}

impl Scripts {
    fn set_standing<'t>(&self, scheduler: Scheduler<'t>, node: Node<'t>, standing: Standing) {
        let Waiter { memory, number, .. } = self.semaphores.move_to(node.address(), standing);
        scheduler.touch(node);
        memory.write(self, |bytes| write_value(&(number, standing), bytes));
    }

    /// Keeps each free permit for the waiter that is first in line, and wakes that. A waiter is passed over if it is paused, or is at
    /// home in the `stalled` phase.
    fn serve(&self, scheduler: Scheduler<'_>, name: Tag, stalled: Option<PhaseId>) {
        let next = |it: &mut Semaphore| {
            let (&(_, address), &permits) = it.line.first_key_value()?;
            (it.in_use() < permits).then_some(address)
        };
        while !self.semaphores.is_closed.get()
            && let Some(waiter) =
                self.semaphores.with(name, next).and_then(|it| self.semaphores.waiter(it))
        {
            let node = scheduler.tree().upgrade(waiter.node).expect("a waiter has a node");
            let cannot_run = node.is(Flags::PAUSED) || stalled == Some(waiter.home);
            let standing = if cannot_run { Standing::Looking } else { Standing::Served };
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
        lines.into_iter().for_each(|(_, name)| self.serve(scheduler, name, None));
    }

    /// Passes on the permit that may be kept for a node, which has been paused since it was woken.
    pub(super) fn pass_on_permit<'t>(&self, scheduler: Scheduler<'t>, node: Node<'t>) {
        if let Some(waiter) =
            self.semaphores.waiter(node.address()).filter(|it| it.standing.is_served())
        {
            self.set_standing(scheduler, node, Standing::Looking);
            self.serve(scheduler, waiter.name, None);
        }
    }

    /// Begins a frame. A waiter that has not come for its permit in the whole of the last one is at home in a phase that is not
    /// running. It gives way to any waiter with another home.
    pub(super) fn pass_on_overdue_permits(&self, scheduler: Scheduler<'_>) {
        let semaphores = &self.semaphores;
        if semaphores.served.borrow().is_empty() {
            return;
        }
        let mut served = semaphores.spare_places.take();
        served.extend(semaphores.served.borrow().iter());
        for (_, address) in served.drain(..) {
            let Waiter { name, standing, home, node, .. } =
                semaphores.waiter(address).expect("it is a waiter");
            let node = scheduler.tree().upgrade(node).expect("a waiter has a node");
            let has_others =
                |it: &mut Semaphore| it.line.len() > it.at_home.get(&home).copied().unwrap_or(0);
            if standing == Standing::Served {
                self.set_standing(scheduler, node, Standing::Overdue);
            } else if semaphores.with(name, has_others) {
                self.set_standing(scheduler, node, Standing::Looking);
                self.serve(scheduler, name, Some(home));
            }
        }
        semaphores.spare_places.set(served);
    }
}
