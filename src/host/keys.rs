//! Serialises the keys of entities, for the hosts whose ECS has no say in that.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::behaviour::OwnerKey;
use crate::codec::{EntityBits, Error};
use crate::raw::{Borrowing, scoped_thread_local};

/// Entities that are kept beside some bytes, which hold a zero in the place of each.
#[derive(Default)]
pub(crate) struct Listed {
    pub entities: RefCell<Vec<OwnerKey>>,
    /// How many have been read. It passes the end of the list if that is too short.
    pub read: Cell<usize>,
}

impl Borrowing for Listed {
    type Of<'a> = Self;
}

scoped_thread_local!(this_thread: Listed);

impl Listed {
    /// Runs `body`, which adds to this list or reads from it.
    pub fn during<R>(&self, body: impl FnOnce() -> R) -> R {
        this_thread(|slot| slot.set(Some(self), body))
    }

    fn current<R>(body: impl FnOnce(Option<&Self>) -> R) -> R {
        this_thread(|slot| slot.with(body))
    }
}

impl Serialize for OwnerKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match Listed::current(|listed| listed.map(|it| it.entities.borrow_mut().push(*self))) {
            Some(()) => serializer.serialize_u8(0),
            None => EntityBits { bits: self.0.get() }.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for OwnerKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let next =
            |it: &Listed| it.entities.borrow().get(it.read.replace(it.read.get() + 1)).copied();
        let key = match Listed::current(|listed| listed.map(next)) {
            Some(key) => u8::deserialize(deserializer).map(|_| key)?,
            None => NonZeroU64::new(EntityBits::deserialize(deserializer)?.bits).map(Self),
        };
        key.ok_or_else(|| de::Error::custom("an entity is missing"))
    }
}

/// Outside `Listed::during`, a key is always written as segue's own codec marks an entity.
#[inline(always)]
pub(crate) fn with_entity_bits<R>(body: impl FnOnce() -> R) -> R {
    body()
}

pub(crate) fn with_callers_entities<R>(body: impl FnOnce() -> R) -> Result<R, Error> {
    Ok(body())
}

/// A snapshot is always written whole.
pub(crate) fn is_in_outline() -> bool {
    false
}
