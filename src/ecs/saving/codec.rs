//! Writes and reads the values in `Data`, and has legion list the entities in them.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;

use legion::Entity;
use legion::serialize::{CustomEntitySerializer, set_entity_serializer};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Cursor, Data};
use crate::behaviour::OwnerKey;
use crate::ecs::raw::{entity_of, key_of};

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

/// The list of entities, while legion has it.
struct Listed {
    entities: RefCell<Vec<OwnerKey>>,
    next: Cell<usize>,
}

impl CustomEntitySerializer for Listed {
    type SerializedID = u8;

    fn to_serialized(&self, entity: Entity) -> u8 {
        self.entities.borrow_mut().push(key_of(entity));
        0
    }

    /// Past the end of the list, this gives an id that legion never hands out.
    fn from_serialized(&self, _: u8) -> Entity {
        let listed = self.entities.borrow().get(self.next.replace(self.next.get() + 1)).copied();
        entity_of(listed.unwrap_or(OwnerKey(NonZeroU64::MIN)))
    }
}

/// Most results are too small to hold an entity, or a pointer to one.
const fn is_small<T>() -> bool {
    size_of::<T>() < size_of::<usize>()
}

impl Data {
    /// Writes a value that cannot hold an entity, if it fits, and gives its length.
    #[inline(always)]
    pub fn write_small<T: Serialize>(value: &T, room: &mut [u8]) -> Option<usize> {
        if is_small::<T>() { Some(postcard::to_slice(value, room).ok()?.len()) } else { None }
    }

    /// Runs `body`, which writes or reads a `T`, on the bytes while legion has the list. Also gives the
    /// position reached in that.
    #[inline(always)]
    fn listing<T, R>(&mut self, next: usize, body: impl FnOnce(&mut Vec<u8>) -> R) -> (R, usize) {
        if is_small::<T>() {
            return (body(&mut self.bytes), next);
        }
        let listed =
            Listed { entities: std::mem::take(&mut self.entities).into(), next: next.into() };
        let result = set_entity_serializer(&listed, || body(&mut self.bytes));
        self.entities = listed.entities.into_inner();
        (result, listed.next.get())
    }

    #[inline(always)]
    pub fn push<T: Serialize>(&mut self, value: &T) -> postcard::Result<()> {
        self.listing::<T, _>(0, |bytes| postcard::to_io(value, bytes).map(drop)).0
    }

    /// Reads the value at `cursor`, and moves that past it.
    #[inline(always)]
    pub fn read<T: DeserializeOwned>(&mut self, cursor: &mut Cursor) -> Option<T> {
        let (read, entities) = self.listing::<T, _>(cursor.entities, |bytes| {
            let (value, rest) = postcard::take_from_bytes(bytes.get(cursor.bytes..)?).ok()?;
            Some((value, bytes.len() - rest.len()))
        });
        let (value, bytes) = read.filter(|_| entities <= self.entities.len())?;
        *cursor = Cursor { bytes, entities };
        Some(value)
    }

    /// The one value that this holds.
    pub fn read_whole<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut cursor = Cursor::default();
        self.read(&mut cursor).filter(|_| cursor == self.end())
    }

    /// The value that consists of zeros, if the type has one.
    pub fn blank<T: DeserializeOwned>() -> Option<T> {
        Self::default().listing::<T, _>(0, |_| postcard::from_bytes(&[0; 4096]).ok()).0
    }
}
