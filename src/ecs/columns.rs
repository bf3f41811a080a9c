//! Finds components without hashing: an entity's row, and a cache of legion's column pointers.

use std::any::TypeId;
use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::ptr::NonNull;

use legion::storage::{Archetype, ArchetypeIndex, Component, UnknownComponentStorage};
use legion::world::EntityLocation;
use legion::{Entity, EntityStore, Read, World};

use crate::table::{hash_of, prefetch};

const LINES: usize = 512;
/// How many lines, from its own, a column may be cached in.
const PROBES: usize = 8;

/// Where an entity's components are.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) archetype: u32,
    pub(super) row: u32,
}

impl Place {
    /// Whether `entity` is here.
    #[inline]
    pub(super) fn holds(self, entity: Entity, archetypes: &[Archetype]) -> bool {
        let archetype = archetypes.get(self.archetype as usize);
        archetype.and_then(|archetype| archetype.entities().get(self.row as usize)) == Some(&entity)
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
        Self { archetype: location.archetype().0, row: row.0 as u32 }
    }
}

#[inline]
pub(super) fn archetypes(world: &World) -> &[Archetype] {
    world.get_component_storage::<Read<()>>().map_or(&[], |storage| storage.archetypes())
}

/// One component type's values in one archetype.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Column {
    component: TypeId,
    /// The epoch in which this was cached, above the archetype's index.
    key: u64,
    first: NonNull<u8>,
    /// The archetype's entities, and how many there are.
    entities: *const Entity,
    rows: u32,
    /// The size of one component.
    stride: u32,
    /// Zero if the archetype lacks the component, and never above `rows`.
    len: u32,
    /// Equal to `key` if its version was bumped, which is what `maybe_changed` filters look at.
    written_key: u64,
}

impl Column {
    /// # Safety
    ///
    /// It was cached in this epoch.
    #[inline(always)]
    unsafe fn at<T>(self, place: Place) -> Option<NonNull<T>> {
        // SAFETY: the row is inside the column, which is valid throughout its epoch.
        (place.row < self.len).then(|| unsafe { self.first.cast::<T>().add(place.row as usize) })
    }
}

// SAFETY: its pointers are used only in the epoch that cached it, which lies within one pass, and so
// on one thread that holds the world exclusively.
unsafe impl Send for Column {}
// SAFETY: as for `Send`.
unsafe impl Sync for Column {}

const EMPTY: Column = Column {
    component: TypeId::of::<()>(),
    key: 0,
    first: NonNull::dangling(),
    entities: std::ptr::null(),
    rows: 0,
    stride: 0,
    len: 0,
    written_key: 0,
};

pub(super) struct Columns {
    lines: Box<[Column; LINES]>,
    epoch: u64,
}

impl Default for Columns {
    fn default() -> Self {
        let lines =
            vec![EMPTY; LINES].try_into().unwrap_or_else(|_| unreachable!("it has `LINES` lines"));
        Self { lines, epoch: 0 }
    }
}

impl Columns {
    pub const BYTES: usize = LINES * size_of::<Column>();

    /// An empty cache for one pass.
    #[inline]
    pub fn open(&mut self) -> ColumnCache<'_> {
        let lines = Cell::from_mut(&mut *self.lines).as_array_of_cells();
        let cache = ColumnCache {
            lines,
            epoch: Cell::from_mut(&mut self.epoch),
            key: Cell::new(0),
            latest: Cell::new(0),
        };
        cache.clear();
        cache
    }
}

pub(super) struct ColumnCache<'a> {
    lines: &'a [Cell<Column>; LINES],
    epoch: &'a Cell<u64>,
    /// A copy of `epoch` that is one load nearer.
    key: Cell<u64>,
    /// The line that was last filled.
    latest: Cell<usize>,
}

impl ColumnCache<'_> {
    /// Forgets every pointer. The world must not change between this and a `component`.
    #[inline]
    pub fn clear(&self) {
        let mut epoch = self.epoch.get().wrapping_add(1 << 32);
        if epoch == 0 {
            self.lines.iter().for_each(|line| line.set(EMPTY));
            epoch = 1 << 32;
        }
        self.epoch.set(epoch);
        self.key.set(epoch);
    }

    /// Starts loading the component at `place` in the column that was last asked for. It is a guess.
    #[inline]
    pub fn prefetch(&self, place: Place) {
        let column = self.lines[self.latest.get() % LINES].get();
        if column.key as u32 == place.archetype {
            prefetch(
                column.first.as_ptr().wrapping_add(place.row as usize * column.stride as usize),
            );
            prefetch(column.entities.wrapping_add(place.row as usize));
        }
    }

    /// The first line in which a column may be, and its key.
    #[inline(always)]
    fn home<T: Component>(&self, place: Place) -> (usize, u64) {
        // The hash is of a constant, and folds away.
        let hash = hash_of(TypeId::of::<T>()) as usize % LINES;
        ((hash + place.archetype as usize) % LINES, self.key.get() | u64::from(place.archetype))
    }

    /// Like `component`, if the column is in its first line and ready for this use, and `entity` is
    /// at `place`, and has the component unless that `is_optional`.
    ///
    /// # Safety
    ///
    /// The world has not been changed or lent since `clear`.
    #[inline(always)]
    pub unsafe fn cached<T: Component>(
        &self,
        entity: Entity,
        place: Place,
        write: bool,
        is_optional: bool,
    ) -> Option<Option<NonNull<T>>> {
        let (line, key) = self.home::<T>(place);
        let column = self.lines[line].get();
        let cached_key = if write { column.written_key } else { column.key };
        let rows = if is_optional { column.rows } else { column.len };
        if cached_key != key || column.component != TypeId::of::<T>() || place.row >= rows {
            return None;
        }
        // SAFETY: the column was cached since `clear`, so it has at least `rows` entities there.
        unsafe { (*column.entities.add(place.row as usize) == entity).then(|| column.at(place)) }
    }

    /// The address of the `T` at `place`, if there is one.
    ///
    /// # Safety
    ///
    /// `world` has not been changed or lent since `clear`, and is the one that every call since then
    /// was given. Nothing else is using it, but through addresses from here.
    #[inline]
    pub unsafe fn component<T: Component>(
        &self,
        world: &World,
        place: Place,
        write: bool,
    ) -> Option<NonNull<T>> {
        let (line, key) = self.home::<T>(place);
        // SAFETY: as the caller promises.
        unsafe { self.lines[self.fill::<T>(world, line, key, write)].get().at(place) }
    }

    /// Finds or caches a column, and gives its line.
    ///
    /// # Safety
    ///
    /// As for `component`.
    unsafe fn fill<T: Component>(
        &self,
        world: &World,
        line: usize,
        key: u64,
        write: bool,
    ) -> usize {
        let is_it = |column: Column| column.key == key && column.component == TypeId::of::<T>();
        let usable = |line: &usize| {
            let column = self.lines[*line].get();
            is_it(column) || column.key >> 32 != key >> 32
        };
        let line = (0..PROBES)
            .map(|probe| line.wrapping_add(probe) % LINES)
            .find(usable)
            .unwrap_or(line % LINES);
        let cached = self.lines[line].get();
        if is_it(cached) && (cached.written_key == key || !write) {
            return line;
        }
        self.latest.set(line);
        let archetype = ArchetypeIndex(key as u32);
        let slice = world.components().get_downcast::<T>().and_then(|storage| {
            if write {
                // SAFETY: this writes the column's version, which nothing else is using. Unlike
                // `get_mut` it makes no reference to the components, some of which may be borrowed.
                unsafe { storage.get_mut_raw(archetype) }
            } else {
                storage.get_raw(archetype).map(|(first, len)| (first.cast_mut(), len))
            }
        });
        let slice = slice.and_then(|(first, len)| Some((NonNull::new(first)?, len)));
        let (first, len) = slice.unwrap_or((NonNull::dangling(), 0));
        let entities =
            archetypes(world).get(archetype.0 as usize).map_or(&[][..], Archetype::entities);
        let len = u32::try_from(len.min(entities.len())).unwrap_or(u32::MAX);
        self.lines[line].set(Column {
            component: TypeId::of::<T>(),
            key,
            first,
            entities: entities.as_ptr(),
            rows: u32::try_from(entities.len()).unwrap_or(u32::MAX),
            stride: size_of::<T>() as u32,
            len,
            written_key: if write { key } else { 0 },
        });
        line
    }
}
