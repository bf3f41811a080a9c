//! A script's permit, which is taken again when it is decoded.

use std::collections::hash_map::Entry;
use std::fmt;
use std::num::NonZeroU64;
use std::panic::Location;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::remove_one;
use crate::behaviour::{CoroutineId, Tag};
use crate::save::names::TagName;
use crate::save::table::Scripts;
use crate::scheduler::{Scheduler, refuse_at};

#[track_caller]
pub fn try_acquire(name: Tag, permits: usize) -> Option<Permit> {
    let call = Location::caller();
    Scripts::current(|scheduler, scripts| {
        scripts.registry.borrow().check_tag(name).unwrap_or_else(|error| refuse_at(call, error));
        let is_free = scripts.semaphores.with(name, |it| it.in_use() < permits);
        is_free.then(|| Permit::grant(scheduler, name, call))
    })
}

/// A permit from [`acquire`](super::acquire()). Dropping it gives it back, however its script ends.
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
    /// Takes a permit that was free.
    pub(super) fn grant(
        scheduler: Scheduler<'_>,
        name: Tag,
        line: &'static Location<'static>,
    ) -> Self {
        Scripts::of(scheduler).semaphores.granted.update(|count| count.wrapping_add(1));
        Self::take(scheduler, name, line)
    }

    fn take(scheduler: Scheduler<'_>, name: Tag, line: &'static Location<'static>) -> Self {
        let semaphores = &Scripts::of(scheduler).semaphores;
        let holder = semaphores
            .decoding
            .get()
            .map_or_else(|| scheduler.id_of_node(scheduler.running()), |row| scheduler.id_of(row));
        semaphores.held.borrow_mut().entry(holder).or_default().push(name);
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
            if let Entry::Occupied(mut held) = semaphores.held.borrow_mut().entry(self.holder)
                && remove_one(held.get_mut(), &self.name)
                && held.get().is_empty()
            {
                held.remove();
            }
            semaphores.with(self.name, |semaphore| {
                semaphore.taken -= 1;
                semaphore.holders.remove(self.slot);
            });
            scripts.serve(scheduler, self.name, None);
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
