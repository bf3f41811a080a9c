//! Lends the components of one entity, for the hosts that keep those in tables.

mod columns;
mod params;
mod rows;

pub(crate) use columns::{ColumnCache, Columns, Place};
pub(crate) use params::{Fetch, Param, Row};

use crate::host::{Entity, Table, World};

/// How a host's tables are read.
///
/// # Safety
///
/// A table's entities and columns stay as they are until the world is next borrowed mutably. No entity is in two rows. The
/// methods neither panic nor run a user's code.
#[expect(unnameable_types, reason = "only what seals `Access` uses it")]
pub unsafe trait Tables {
    /// Where a column begins, with all else that is needed to borrow from it.
    type Start: Copy;

    /// The start of a column that is optional and missing.
    const MISSING: Self::Start;

    fn is_missing(start: Self::Start) -> bool;

    /// The address of a column's first component, for prefetching. It may be wrong.
    fn address(start: Self::Start) -> *const u8;

    fn table(world: &World, index: u32) -> Option<&Table>;

    /// The entity in each row.
    fn rows(table: &Table) -> &[Entity];
}

pub type Start = <World as Tables>::Start;
