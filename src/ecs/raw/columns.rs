//! Finds components without hashing: an entity's row, and a cache of legion's column pointers.

use std::any::TypeId;
use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::ptr::NonNull;

use legion::storage::{Archetype, ArchetypeIndex, Component, UnknownComponentStorage};
use legion::world::EntityLocation;
use legion::{Entity, EntityStore, Read, World};

use super::key_of;
use crate::collections::{hash_of, prefetch};

/// The most components that one closure can borrow.
pub(super) const MOST_PARAMS: usize = 8;
const LINES: usize = 512;

/// Where an entity's components were last seen. It is only a guess until `holds` confirms it.
#[derive(Clone, Copy)]
pub(in crate::ecs) struct Place {
    archetype: u32,
    row: u32,
}

impl Place {
    /// Whether `entity` is here.
    #[inline]
    pub(super) fn holds(self, entity: Entity, world: &World) -> bool {
        self.archetype(world).and_then(|archetype| archetype.entities().get(self.row as usize))
            == Some(&entity)
    }

    #[inline]
    pub(super) fn archetype(self, world: &World) -> Option<&Archetype> {
        world.get_component_storage::<Read<()>>().ok()?.archetypes().get(self.archetype as usize)
    }

    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        u64::from(self.row) << 32 | u64::from(self.archetype)
    }

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self { archetype: bits as u32, row: (bits >> 32) as u32 }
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

/// The first component of each column that a closure borrows. It is null for one that is optional
/// and missing.
pub(super) type Starts = [*mut u8; MOST_PARAMS];

/// The sizes of the components that are prefetched.
pub(super) type Sizes = [u32; 3];

/// Stands for a list of parameters, though several lists share each. It is of a constant, and folds away.
#[inline(always)]
fn hint_of(params: &TypeId) -> u8 {
    hash_of(params) as u8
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

/// The columns that one list of parameters borrows in one archetype.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line {
    params: &'static TypeId,
    /// The epoch in which it was cached, above the archetype's index. Zero is never current.
    key: u64,
    /// The archetype's entities, and how many there are. Each column is at least as long.
    entities: *const Entity,
    rows: usize,
    sizes: Sizes,
    starts: Starts,
}

// SAFETY: its pointers are followed only in the epoch that cached them. That lies within one pass,
// and so on one thread that holds the world exclusively.
unsafe impl Send for Line {}
// SAFETY: as for `Send`. Nothing reads a line through a shared `Columns`.
unsafe impl Sync for Line {}

const EMPTY: Line = Line {
    params: &TypeId::of::<()>(),
    key: 0,
    entities: std::ptr::null(),
    rows: 0,
    sizes: [0; _],
    starts: [std::ptr::null_mut(); MOST_PARAMS],
};

/// The memory of the cache, which is kept from pass to pass.
pub(in crate::ecs) struct Columns {
    lines: Box<[Line; LINES]>,
    /// It is a multiple of 2^32. Beginning a new *epoch* makes every line stale at once.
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
    pub const BYTES: usize = LINES * size_of::<Line>();

    /// An empty cache for one pass.
    #[inline]
    pub(super) fn open(&mut self) -> ColumnCache<'_> {
        let cache = ColumnCache {
            lines: Cell::from_mut(&mut *self.lines).as_array_of_cells(),
            hints: Cell::new(0),
            latest_hint: Cell::new(0),
            epoch: Cell::new(self.epoch),
            saved_epoch: Cell::from_mut(&mut self.epoch),
        };
        cache.clear();
        cache
    }
}

pub(super) struct ColumnCache<'a> {
    lines: &'a [Cell<Line>; LINES],
    /// It has the bit `hint % 128` for each current line. In each archetype, two hints that differ by 128 share the same two positions.
    hints: Cell<u128>,
    /// The hint that was last looked up.
    latest_hint: Cell<u8>,
    /// A copy of `saved_epoch` that is one load nearer.
    epoch: Cell<u64>,
    saved_epoch: &'a Cell<u64>,
}

impl ColumnCache<'_> {
    /// Forgets every pointer.
    #[inline]
    pub fn clear(&self) {
        let mut epoch = self.epoch.get().wrapping_add(1 << 32);
        if epoch == 0 {
            self.lines.iter().for_each(|line| line.set(EMPTY));
            epoch = 1 << 32;
        }
        self.epoch.set(epoch);
        self.saved_epoch.set(epoch);
        self.hints.set(0);
    }

    /// Brings the cache up to date after one entity has been added or removed. A line that is kept does
    /// not mark its columns as changed again, which is right because no query runs before the next `clear`.
    ///
    /// # Safety
    ///
    /// The lines are for the world of `changed`, as it was before one `remove`, or one `push_with_id` of a new id,
    /// which has returned. That has changed no other archetype, and has moved its columns only if it made it longer.
    pub unsafe fn follow(&self, changed: &Archetype) {
        // `locate` doubles a hint, so two that differ by 128 give the pair of positions that `swap_in` swaps.
        const { assert!(2 * u128::BITS as usize == LINES / 2) };
        let (place, entities) =
            (Place { archetype: changed.index().0, row: 0 }, changed.entities());
        let mut hints = self.hints.get();
        while hints != 0 {
            let (position, key) = self.locate(hints.trailing_zeros() as u8, place);
            hints &= hints - 1;
            for cell in [position, position ^ (LINES / 2)].map(|at| &self.lines[at]) {
                let line = cell.get();
                if line.key == key {
                    // An archetype that has grown may have moved its columns, so its line is dropped.
                    let key = if entities.len() <= line.rows { key } else { 0 };
                    cell.set(Line {
                        key,
                        entities: entities.as_ptr(),
                        rows: entities.len(),
                        ..line
                    });
                }
            }
        }
    }

    /// The position of the line for these parameters at a place, and the key that it must have.
    #[inline(always)]
    fn locate(&self, hint: u8, place: Place) -> (usize, u64) {
        let position = (2 * usize::from(hint)).wrapping_add(place.archetype as usize) % LINES;
        (position, self.epoch.get() | u64::from(place.archetype))
    }

    /// The entity, the columns for a list of parameters, and the entity's row, if they are cached and
    /// `entity` is at `place`.
    ///
    /// # Safety
    ///
    /// The world whose columns are cached has not been changed or lent since `clear` or `follow`.
    #[inline(always)]
    pub unsafe fn get(
        &self,
        params: &'static TypeId,
        entity: Option<Entity>,
        place: Place,
    ) -> Option<(Entity, Starts, usize)> {
        self.latest_hint.set(hint_of(params));
        let ((position, key), row) = (self.locate(hint_of(params), place), place.row as usize);
        let line = self.lines[position].get();
        if line.key != key || row >= line.rows {
            return None;
        }
        // Comparing addresses is quicker, but the compiler may make several copies of a constant.
        if !std::ptr::eq(line.params, params) {
            std::hint::cold_path();
            (line.params == params).then_some(())?;
        }
        // SAFETY: the line is current, so `insert` or `follow` set `entities` and `rows` after the
        // archetype last changed.
        let found = unsafe { *line.entities.add(row) };
        let bits = |entity| key_of(entity).0.get();
        (bits(found) == entity.map_or(0, bits)).then_some((found, line.starts, row))
    }

    /// Starts loading the entity at `place`, and the components that the latest parameters would borrow there.
    #[inline]
    pub fn prefetch(&self, place: Place) {
        let ((position, key), row) =
            (self.locate(self.latest_hint.get(), place), place.row as usize);
        let line = self.lines[position].get();
        // A line from an earlier pass is nearly always still right, and a wrong address does no harm.
        if line.key as u32 == key as u32 && row < line.rows {
            prefetch(line.entities.wrapping_add(row));
            for (start, size) in
                line.starts.into_iter().zip(line.sizes).take_while(|(_, size)| *size > 0)
            {
                prefetch(start.wrapping_add(row.wrapping_mul(size as usize)));
            }
        }
    }

    /// Makes room for a line, and says whether that has brought it back.
    ///
    /// A line that is pushed out moves to the other half of the cache. So two lines that want the
    /// same position only swap places, and neither has to ask legion again. `follow` looks in both places.
    #[inline(always)]
    pub fn swap_in(&self, params: &'static TypeId, place: Place) -> bool {
        let (position, key) = self.locate(hint_of(params), place);
        let is_it = |line: Line| line.key == key && line.params == params;
        let line = &self.lines[position];
        let is_current = |line: Line| line.key >> 32 == key >> 32;
        if !is_it(line.get()) && is_current(line.get()) {
            line.swap(&self.lines[position ^ (LINES / 2)]);
        }
        is_it(line.get())
    }

    /// Caches the columns of the archetype at `place`.
    ///
    /// # Safety
    ///
    /// `Fetch::columns` gave `starts` for these parameters, which name no component twice, and for
    /// the archetype at `place`. The world has not changed since.
    #[inline(always)]
    pub unsafe fn insert(
        &self,
        (params, sizes): (&'static TypeId, Sizes),
        place: Place,
        archetype: &Archetype,
        starts: Starts,
    ) {
        debug_assert_eq!(archetype.index().0, place.archetype);
        let ((position, key), entities) =
            (self.locate(hint_of(params), place), archetype.entities());
        self.lines[position].set(Line {
            params,
            key,
            entities: entities.as_ptr(),
            rows: entities.len(),
            sizes,
            starts,
        });
        self.hints.update(|hints| hints | 1 << (hint_of(params) % 128));
    }
}
