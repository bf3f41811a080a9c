//! Which entities are saved, and how a script keeps one.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::behaviour::OwnerKey;
use crate::host::owners::{entity_of, key_of};

/// Marks an entity that a [`Saver`](crate::save::Saver) saves and a [`History`](crate::save::History) rolls back. The others, such
/// as windows, cameras and menus, are left as they are.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Persistent;

/// An `Entity` in a script's checkpoint, result or message.
///
/// A load or a rollback may give an entity a new id. Bevy writes a bare `Entity` as a mere number, which could not be found and
/// mapped in a journal, so a script that keeps one does not compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SavedEntity(pub Entity);

impl From<Entity> for SavedEntity {
    fn from(entity: Entity) -> Self {
        Self(entity)
    }
}

impl From<SavedEntity> for Entity {
    fn from(saved: SavedEntity) -> Self {
        saved.0
    }
}

impl Serialize for SavedEntity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        key_of(self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SavedEntity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        OwnerKey::deserialize(deserializer).map(|key| Self(entity_of(key)))
    }
}

#[diagnostic::on_unimplemented(
    message = "a script cannot keep a bare `{Self}`, because a load could not give it its new id",
    note = "wrap an entity in `SavedEntity`"
)]
#[expect(unnameable_types, reason = "it seals `Value`")]
pub auto trait HasNoBareEntity {}

impl !HasNoBareEntity for Entity {}
impl HasNoBareEntity for SavedEntity {}
