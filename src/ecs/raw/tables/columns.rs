//! Finds components without hashing: an entity's row, and a cache of the host's column pointers.

use std::any::TypeId;
use std::cell::Cell;

use super::{Start, Tables};
use crate::behaviour::OwnerKey;
use crate::collections::{hash_of, prefetch};
use crate::host::{Entity, Table, World, key_of};

/// The most components that one closure can borrow.
pub(super) const MOST_PARAMS: usize = 8;
const LINES: usize = 512;

/// Where an entity's components were last seen. It is only a guess until `holds` confirms it.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub table: u32,
    pub row: u32,
}

impl Place {
    /// Whether `entity` is here.
    #[inline]
    pub fn holds(self, entity: Entity, world: &World) -> bool {
        let table = World::table(world, self.table);
        table.and_then(|table| World::rows(table).get(self.row as usize)) == Some(&entity)
    }

    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        u64::from(self.row) << 32 | u64::from(self.table)
    }

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self { table: bits as u32, row: (bits >> 32) as u32 }
    }
}

/// The start of each column that a closure borrows.
pub(super) type Starts = [Start; MOST_PARAMS];

/// The sizes of the components that are prefetched.
pub(super) type Sizes = [u32; 3];

/// Stands for a list of parameters, though several lists share each. It is of a constant, and folds away.
#[inline(always)]
fn hint_of(params: &TypeId) -> u8 {
    hash_of(params) as u8
}

/// The columns that one list of parameters borrows in one table.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line {
    params: &'static TypeId,
    /// The epoch in which it was cached, above the table's index. Zero is never current.
    key: u64,
    /// The table's entities, and how many there are. Each column is at least as long.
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
    starts: [World::MISSING; MOST_PARAMS],
};

/// The memory of the cache, which is kept from pass to pass.
pub(crate) struct Columns {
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
    pub fn open(&mut self) -> ColumnCache<'_> {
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

pub(crate) struct ColumnCache<'a> {
    lines: &'a [Cell<Line>; LINES],
    /// It has the bit `hint % 128` for each current line. In each table, two hints that differ by 128 share the same two positions.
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
    /// The lines are for the world of `changed`, as it was before that entity was added to it or removed. That has changed
    /// no other table, and has moved its columns only if it made it longer. `index` is that table's.
    #[cfg_attr(
        not(segue_host = "legion"),
        expect(dead_code, reason = "its hooks can move any column")
    )]
    pub unsafe fn follow(&self, index: u32, changed: &Table) {
        // `locate` doubles a hint, so two that differ by 128 give the pair of positions that `swap_in` swaps.
        const { assert!(2 * u128::BITS as usize == LINES / 2) };
        let (place, entities) = (Place { table: index, row: 0 }, World::rows(changed));
        let mut hints = self.hints.get();
        while hints != 0 {
            let (position, key) = self.locate(hints.trailing_zeros() as u8, place);
            hints &= hints - 1;
            for cell in [position, position ^ (LINES / 2)].map(|at| &self.lines[at]) {
                let line = cell.get();
                if line.key == key {
                    // A table that has grown may have moved its columns, so its line is dropped.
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
        let position = (2 * usize::from(hint)).wrapping_add(place.table as usize) % LINES;
        (position, self.epoch.get() | u64::from(place.table))
    }

    /// The entity, the columns for a list of parameters, and the entity's row, if they are cached and
    /// `owner` is at `place`.
    ///
    /// # Safety
    ///
    /// The world whose columns are cached has not been changed or lent since `clear` or `follow`.
    #[inline(always)]
    pub unsafe fn get(
        &self,
        params: &'static TypeId,
        owner: Option<OwnerKey>,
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
        // table last changed.
        let found = unsafe { *line.entities.add(row) };
        (key_of(found).0.get() == owner.map_or(0, |key| key.0.get())).then_some((
            found,
            line.starts,
            row,
        ))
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
                prefetch(World::address(start).wrapping_add(row.wrapping_mul(size as usize)));
            }
        }
    }

    /// Makes room for a line, and says whether that has brought it back.
    ///
    /// A line that is pushed out moves to the other half of the cache. So two lines that want the
    /// same position only swap places, and neither has to ask the host again. `follow` looks in both places.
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

    /// Caches the columns of the table at `place`.
    ///
    /// # Safety
    ///
    /// `Fetch::columns` gave `starts` for these parameters, which name no component twice, and for
    /// the table at `place`. The world has not changed since.
    #[inline(always)]
    pub unsafe fn insert(
        &self,
        (params, sizes): (&'static TypeId, Sizes),
        place: Place,
        table: &Table,
        starts: Starts,
    ) {
        let ((position, key), entities) = (self.locate(hint_of(params), place), World::rows(table));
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
