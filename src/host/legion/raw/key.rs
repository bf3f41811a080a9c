//! Converts between legion's entities and the numbers that the scheduler knows them by.

use std::num::NonZeroU64;

use legion::Entity;

use crate::behaviour::OwnerKey;

#[inline(always)]
pub(crate) fn key_of(entity: Entity) -> OwnerKey {
    // SAFETY: `Entity` is declared as a `#[repr(transparent)]` wrapper of a `NonZeroU64`.
    OwnerKey(unsafe { std::mem::transmute::<Entity, NonZeroU64>(entity) })
}

#[inline(always)]
pub(crate) fn entity_of(OwnerKey(key): OwnerKey) -> Entity {
    // SAFETY: as in `key_of`. legion accepts any entity, whether or not it is in a world.
    unsafe { std::mem::transmute::<NonZeroU64, Entity>(key) }
}
