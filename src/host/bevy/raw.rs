//! The `unsafe` code that reaches into a Bevy world's tables and sparse sets.

#![allow(unsafe_code)]

use std::any::type_name;
use std::ptr::null;

use bevy_ecs::change_detection::{ComponentTickCells, Tick};
use bevy_ecs::component::{Mutable, StorageType};
use bevy_ecs::prelude::*;
use bevy_ecs::storage::{Column, ComponentSparseSet, Table, TableId};

use super::access::ResourceAccess;
use crate::ecs::raw::tables::{Param, Row, Tables};
use crate::ecs::raw::{Conflict, Lender, Refusal};

/// Where the components of one type are, for the entities of one table.
#[derive(Clone, Copy)]
#[expect(unnameable_types, reason = "only what seals `Access` uses it")]
pub struct Store {
    /// A `Column`, or the `ComponentSparseSet` of a sparse component. It is null if there is neither.
    store: *const (),
    /// The first component of the `Column`.
    first: *const u8,
    /// The world's ticks, which move only while it is borrowed mutably.
    last_run: Tick,
    this_run: Tick,
}

// SAFETY: a table changes only through `&mut World`, and an entity has one location.
unsafe impl Tables for World {
    type Start = Store;

    const MISSING: Store =
        Store { store: null(), first: null(), last_run: Tick::new(0), this_run: Tick::new(0) };

    #[inline(always)]
    fn is_missing(start: Store) -> bool {
        start.store.is_null()
    }

    #[inline(always)]
    fn address(start: Store) -> *const u8 {
        start.first
    }

    #[inline]
    fn table(world: &World, index: u32) -> Option<&Table> {
        world.storages().tables.get(TableId::from_u32(index))
    }

    #[inline]
    fn rows(table: &Table) -> &[Entity] {
        table.entities()
    }
}

const fn is_sparse<C: Component>() -> bool {
    matches!(C::STORAGE_TYPE, StorageType::SparseSet)
}

impl Store {
    #[inline]
    fn of<C: Component>(world: &World, table: &Table) -> Option<Self> {
        let id = world.components().valid_component_id::<C>()?;
        let (store, first) = if is_sparse::<C>() {
            (std::ptr::from_ref(world.storages().sparse_sets.get(id)?).cast(), null())
        } else {
            let column = table.get_column(id)?;
            // SAFETY: the column holds a `C` for each entity of its table. They are in cells, so this reference overlaps no borrow.
            let cells = unsafe { column.get_data_slice::<C>(table.entities().len()) };
            (std::ptr::from_ref(column).cast(), cells.as_ptr().cast())
        };
        Some(Self {
            store,
            first,
            last_run: world.last_change_tick(),
            this_run: world.read_change_tick(),
        })
    }

    /// # Safety
    ///
    /// `of::<C>` gave this for the entity's table, and the world has not changed since.
    #[inline(always)]
    unsafe fn has<C: Component>(self, entity: Entity) -> bool {
        // SAFETY: for a sparse component, `of` has stored its set.
        !is_sparse::<C>() || unsafe { &*self.store.cast::<ComponentSparseSet>() }.contains(entity)
    }

    /// # Safety
    ///
    /// As for `has`, which is true. The table has this row, and the world does not change during `'a`.
    #[inline(always)]
    unsafe fn cells<'a, C: Component>(self, row: Row) -> (*mut C, ComponentTickCells<'a>) {
        // SAFETY: `of` has stored what the kind of component calls for. A column has a value and ticks for each row of its table.
        unsafe {
            if is_sparse::<C>() {
                let set = &*self.store.cast::<ComponentSparseSet>();
                let (value, ticks) = set.get_with_ticks(row.entity).unwrap_unchecked();
                return (value.as_ptr().cast::<C>().cast_mut(), ticks);
            }
            let (column, at) = (&*self.store.cast::<Column>(), row.index);
            let ticks = ComponentTickCells {
                added: column.get_added_ticks_slice(at + 1).get_unchecked(at),
                changed: column.get_changed_ticks_slice(at + 1).get_unchecked(at),
                changed_by: column.get_changed_by_slice(at + 1).map(|all| all.get_unchecked(at)),
                summary_tick: if C::HAS_SUMMARY_TICK { column.get_summary_tick() } else { None },
            };
            (self.first.cast::<C>().cast_mut().add(at), ticks)
        }
    }

    /// # Safety
    ///
    /// As for `cells`. During `'a`, nothing else uses the component or its ticks.
    #[inline(always)]
    unsafe fn lend<'a, C: Component<Mutability = Mutable>>(self, row: Row) -> Mut<'a, C> {
        // SAFETY: the value and each of these ticks belong to this entity alone. The summary is shared, and is atomic.
        unsafe {
            let (value, ticks) = self.cells::<C>(row);
            let (added, changed) = (&mut *ticks.added.get(), &mut *ticks.changed.get());
            let changed_by = ticks.changed_by.map(|cell| &mut *cell.get());
            Mut::new(
                &mut *value,
                added,
                changed,
                ticks.summary_tick,
                self.last_run,
                self.this_run,
                changed_by,
            )
        }
    }
}

macro_rules! param {
    ($param:ty, $item:ty, $static:ty, $(writes if $mutable:ty,)? |$store:ident, $row:ident| $lend:expr) => {
        // SAFETY: it borrows a component that must be there. It does so mutably only if it `WRITES`, which an immutable one cannot.
        unsafe impl<C: Component$(<Mutability = $mutable>)?> Param for $param {
            type Component = C;
            type Item<'a> = $item;
            type Static = $static;

            const WRITES: bool = false $(|| <$mutable as bevy_ecs::component::ComponentMutability>::MUTABLE)?;

            #[inline(always)]
            unsafe fn start(world: &World, table: &Table) -> Option<Store> {
                Store::of::<C>(world, table)
            }

            #[inline(always)]
            unsafe fn is_on(store: Store, entity: Entity) -> bool {
                // SAFETY: the caller's promise is the one that is needed.
                unsafe { store.has::<C>(entity) }
            }

            #[inline(always)]
            unsafe fn item<'a>($store: Store, $row: Row) -> $item {
                // SAFETY: the entity has the component, and the caller rules out a conflicting borrow.
                unsafe { $lend }
            }
        }
    };
}

param!(&C, &'a C, &'static C, |store, row| &*store.cells::<C>(row).0);
param!(&mut C, &'a mut C, &'static mut C, writes if Mutable, |store, row| store.lend::<C>(row).into_inner());
param!(Mut<'_, C>, Mut<'a, C>, Mut<'static, C>, writes if Mutable, |store, row| store.lend(row));

impl Lender<'_> {
    /// Calls `access` with its resource, if there is one. A resource is a component of an entity, so it is lent as one.
    #[inline]
    pub fn resource<P, R, F: ResourceAccess<P, R>>(
        &self,
        access: F,
    ) -> Result<Option<R>, Conflict> {
        let home = {
            // SAFETY: no other code runs during the look.
            let world = unsafe { self.peek() }?;
            let id = world.components().valid_component_id::<F::Resource>();
            id.and_then(|id| world.resource_entities().get(id))
        };
        match home.map(|home| self.with(home, None, |_| {}, access)) {
            Some(Ok(result)) => Ok(Some(result)),
            Some(Err(Refusal::Conflict(Conflict::EntityIsLent(_)))) => {
                Err(Conflict::ResourceIsLent(type_name::<F::Resource>()))
            }
            Some(Err(Refusal::Conflict(conflict))) => Err(conflict),
            Some(Err(_)) | None => Ok(None),
        }
    }
}
