//! How entities are serialised. legion leaves that to whichever entity serialiser is set on the thread.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;
use std::panic::{AssertUnwindSafe, catch_unwind};

use legion::Entity;
use legion::serialize::{Canon, CustomEntitySerializer, set_entity_serializer};
use legion::world::Allocate;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::behaviour::OwnerKey;
use crate::codec::{EntityBits, Error};
use crate::host::raw::{entity_of, key_of};
use crate::scheduler::message_of;

impl Serialize for OwnerKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        entity_of(*self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for OwnerKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Entity::deserialize(deserializer).map(key_of)
    }
}

pub(super) fn bits_of(entity: Entity) -> u64 {
    key_of(entity).0.get()
}

/// For zero, this gives an id that legion never hands out.
fn entity_with(bits: u64) -> Entity {
    entity_of(OwnerKey(NonZeroU64::new(bits).unwrap_or(NonZeroU64::MIN)))
}

/// The entity serialiser for segue's own codec, in which an entity keeps its id.
pub(super) struct AsBits;

impl CustomEntitySerializer for AsBits {
    type SerializedID = EntityBits;

    fn to_serialized(&self, entity: Entity) -> EntityBits {
        EntityBits { bits: bits_of(entity) }
    }

    fn from_serialized(&self, EntityBits { bits }: EntityBits) -> Entity {
        entity_with(bits)
    }
}

/// Runs `body`, which uses segue's own codec.
#[inline]
pub(crate) fn with_entity_bits<R>(body: impl FnOnce() -> R) -> R {
    set_entity_serializer(&AsBits, body)
}

/// Entities that are kept beside some bytes, which hold a zero in the place of each.
#[derive(Default)]
pub(crate) struct Listed {
    pub entities: RefCell<Vec<OwnerKey>>,
    /// How many have been read. It passes the end of the list if that is too short.
    pub read: Cell<usize>,
}

impl CustomEntitySerializer for Listed {
    type SerializedID = u8;

    fn to_serialized(&self, entity: Entity) -> u8 {
        self.entities.borrow_mut().push(key_of(entity));
        0
    }

    fn from_serialized(&self, _: u8) -> Entity {
        let listed = self.entities.borrow().get(self.read.replace(self.read.get() + 1)).copied();
        listed.map_or(entity_with(0), entity_of)
    }
}

impl Listed {
    /// Runs `body`, which adds to this list or reads from it.
    pub fn during<R>(&self, body: impl FnOnce() -> R) -> R {
        set_entity_serializer(self, body)
    }
}

type Uuid = <Canon as CustomEntitySerializer>::SerializedID;

/// Names entities in the user's serde format by UUIDs, as legion does. It gives each name that it reads a new entity.
#[derive(Default)]
pub(super) struct Names {
    entities: RefCell<FxHashMap<u128, Entity>>,
    ids: RefCell<Allocate>,
}

impl Names {
    pub fn entity(&self, name: u128) -> Entity {
        let new = || self.ids.borrow_mut().next().expect("legion's ids do not run out");
        *self.entities.borrow_mut().entry(name).or_insert_with(new)
    }
}

impl CustomEntitySerializer for Names {
    type SerializedID = Uuid;

    fn to_serialized(&self, entity: Entity) -> Uuid {
        Uuid::from_u128(bits_of(entity).into())
    }

    fn from_serialized(&self, name: Uuid) -> Entity {
        self.entity(name.as_u128())
    }
}

/// Runs `body`, which writes or reads entities with whichever entity serialiser its caller has set. legion panics if there
/// is none, and offers no way to ask.
pub(crate) fn with_callers_entities<R>(body: impl FnOnce() -> R) -> Result<R, Error> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|panic| {
        Error::new(format_args!(
            "a snapshot that holds entities must be written with `with_world` and read with `load_with_world` ({})",
            message_of(&*panic)
        ))
    })
}
