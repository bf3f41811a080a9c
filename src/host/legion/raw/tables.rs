//! legion's archetypes, as the tables from which components are lent.

use std::hash::{Hash, Hasher};
use std::ptr::NonNull;

use legion::storage::{Archetype, ArchetypeIndex, Component, UnknownComponentStorage};
use legion::world::EntityLocation;
use legion::{Entity, EntityStore, Read, World};

use crate::ecs::raw::tables::{Param, Place, Row, Tables};

#[inline]
pub(in crate::host) fn archetypes(world: &World) -> &[Archetype] {
    world.get_component_storage::<Read<()>>().map_or(&[], |storage| storage.archetypes())
}

// SAFETY: an archetype changes only through `&mut World`, and an entity has one location.
unsafe impl Tables for World {
    type Start = *mut u8;

    const MISSING: *mut u8 = std::ptr::null_mut();

    #[inline(always)]
    fn is_missing(start: *mut u8) -> bool {
        start.is_null()
    }

    #[inline(always)]
    fn address(start: *mut u8) -> *const u8 {
        start
    }

    #[inline]
    fn table(world: &World, index: u32) -> Option<&Archetype> {
        archetypes(world).get(index as usize)
    }

    #[inline]
    fn rows(archetype: &Archetype) -> &[Entity] {
        archetype.entities()
    }
}

impl From<EntityLocation> for Place {
    /// legion keeps the row's number private, but hashes it. It is only believed after `holds`.
    fn from(location: EntityLocation) -> Self {
        struct Capture(usize);

        impl Hasher for Capture {
            fn write_usize(&mut self, value: usize) {
                self.0 = value;
            }

            fn write(&mut self, _: &[u8]) {}

            fn finish(&self) -> u64 {
                self.0 as u64
            }
        }

        let mut row = Capture(usize::MAX);
        location.component().hash(&mut row);
        Self { table: location.archetype().0, row: row.0 as u32 }
    }
}

/// The start of an archetype's column of `T`, which has at least a component for each of its entities.
///
/// This trusts legion's record of the column, as legion's own queries do.
///
/// # Safety
///
/// If `write` is set, nothing else is reading or writing the column's version.
pub(super) unsafe fn column_of<T: Component>(
    world: &World,
    archetype: &Archetype,
    write: bool,
) -> Option<NonNull<u8>> {
    let (storage, index): (_, ArchetypeIndex) =
        (world.components().get_downcast::<T>()?, archetype.index());
    let (first, len) = if write {
        // SAFETY: this bumps the column's version, which is what `maybe_changed` looks at, and the
        // caller rules out other uses of that. Unlike `get_mut` it makes no reference to the
        // components, some of which may be borrowed.
        unsafe { storage.get_mut_raw(index) }?
    } else {
        storage.get_raw(index).map(|(first, len)| (first.cast_mut(), len))?
    };
    NonNull::new(first).filter(|_| len >= archetype.entities().len())
}

macro_rules! params {
    ($(&$($mut:ident)? : $writes:literal),*) => {$(
        // SAFETY: it borrows a component that must be there, and mutably only if it `WRITES`.
        unsafe impl<C: Component> Param for &$($mut)? C {
            type Component = C;
            type Item<'a> = &'a $($mut)? C;
            type Static = &'static $($mut)? C;

            const WRITES: bool = $writes;

            #[inline(always)]
            fn may_be_in(archetype: &Archetype) -> bool {
                archetype.layout().has_component::<C>()
            }

            #[inline(always)]
            unsafe fn start(world: &World, archetype: &Archetype) -> Option<*mut u8> {
                // SAFETY: versions are used only through the world, which the caller has to itself.
                unsafe { column_of::<C>(world, archetype, $writes) }.map(NonNull::as_ptr)
            }

            #[inline(always)]
            unsafe fn item<'a>(start: *mut u8, row: Row) -> Self::Item<'a> {
                debug_assert!(!start.is_null());
                // SAFETY: the row is inside the column, and the caller rules out a conflicting borrow.
                unsafe { &$($mut)? *start.cast::<C>().add(row.index) }
            }
        }
    )*};
}

params!(&: false, &mut: true);
