//! Components that are outside any world, on their way from a file or a copy into one.
//!
//! legion's own reader writes into a world as it goes, and so leaves half an archetype behind on an error. It also copies from
//! buffers that are not aligned. So segue reads all of a world into `Column`s first, and installs them only if that succeeds.

use std::cell::Cell;
use std::mem::{ManuallyDrop, MaybeUninit};

use legion::query::{FilterResult, LayoutFilter};
use legion::serialize::{Registry, TypeKey, WorldDeserializer};
use legion::storage::{
    ArchetypeIndex, ArchetypeSource, ArchetypeWriter, Component, ComponentMeta, ComponentSource,
    ComponentTypeId, EntityLayout, IntoComponentSource,
};
use legion::{Entity, World};
use serde::Deserializer;

use super::tables::column_of;
use super::{MOST_COLUMNS, archetypes};

/// Owns some components of one type.
pub(in crate::host) struct Column {
    component: ComponentTypeId,
    meta: ComponentMeta,
    /// It holds `rows` components, one after another. They are not aligned.
    bytes: Vec<MaybeUninit<u8>>,
    rows: usize,
}

impl Column {
    /// An empty column for the type at this position in a layout.
    pub fn of_layout(layout: &EntityLayout, position: usize) -> Self {
        let meta = layout.component_constructors()[position]().element_vtable();
        Self { component: layout.component_types()[position], meta, bytes: Vec::new(), rows: 0 }
    }

    pub fn of_values<C: Component>(values: impl IntoIterator<Item = C>) -> Self {
        let (component, values) = (ComponentTypeId::of::<C>(), values.into_iter());
        let bytes = Vec::with_capacity(values.size_hint().0 * size_of::<C>());
        let mut column = Self { component, meta: ComponentMeta::of::<C>(), bytes, rows: 0 };
        for value in values.map(ManuallyDrop::new) {
            // SAFETY: it points to a `C`, which is not used or dropped afterwards.
            unsafe { column.push(std::ptr::from_ref(&value).cast()) };
        }
        column
    }

    pub fn component(&self) -> ComponentTypeId {
        self.component
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// # Safety
    ///
    /// `value` points to a component of the column's type, which need not be aligned, and which nobody uses or drops afterwards.
    #[inline]
    unsafe fn push(&mut self, value: *const u8) {
        // SAFETY: a component has this many bytes, and any byte is a valid `MaybeUninit`.
        self.bytes.extend_from_slice(unsafe {
            std::slice::from_raw_parts(value.cast(), self.meta.size())
        });
        self.rows += 1;
    }

    /// Reads one more component.
    pub fn read<'de, K: TypeKey, D: Deserializer<'de>>(
        &mut self,
        registry: &Registry<K>,
        from: D,
    ) -> Result<(), D::Error> {
        let value = registry.deserialize_component(self.component, from)?;
        assert_eq!(value.len(), self.meta.size());
        // SAFETY: a `Registry` gives the bytes of a component of the type that it was asked for, and has forgotten the
        // original. Dropping the box frees only those bytes.
        unsafe { self.push(value.as_ptr()) };
        Ok(())
    }

    /// Takes over the components of another column of the same type.
    pub fn append(&mut self, other: &mut Self) {
        assert_eq!(self.component, other.component);
        self.bytes.append(&mut other.bytes);
        self.rows += std::mem::take(&mut other.rows);
    }

    /// Empties it, and gives `take` the number of its components and an aligned pointer to them. `take` then owns them.
    fn drain(&mut self, take: impl FnOnce(*mut u8, usize)) {
        let (mut bytes, rows) = (std::mem::take(&mut self.bytes), std::mem::take(&mut self.rows));
        let (length, align) = (bytes.len(), self.meta.align());
        bytes.resize(length + align, MaybeUninit::uninit());
        let start = bytes.as_ptr().addr().wrapping_neg() % align;
        if start > 0 {
            bytes.copy_within(..length, start);
        }
        take(bytes[start..].as_mut_ptr().cast(), rows);
    }
}

impl Drop for Column {
    fn drop(&mut self) {
        let meta = self.meta;
        if self.rows == 0 {
            return;
        }
        self.drain(|first, rows| {
            for row in 0..rows {
                // SAFETY: each row has a valid and aligned component of the type that `meta` describes, and `drain` has given
                // them up.
                unsafe { meta.drop(first.add(row * meta.size())) };
            }
        });
    }
}

/// Some entities with their components, which are to go into one archetype.
pub(in crate::host) struct Batch {
    pub layout: EntityLayout,
    pub entities: Vec<Entity>,
    /// One for each type in the layout, with a component for each entity.
    pub columns: Vec<Column>,
}

impl Batch {
    /// Adds the entities to the archetype that comes after `twins` others with the same layout, and makes that if there is none.
    ///
    /// # Panics
    ///
    /// If the columns do not fit the layout and the entities, or there are too many. The world has not been touched.
    pub fn install(self, world: &mut World, twins: usize) {
        let types = self.layout.component_types();
        let is_filled =
            |id| self.columns.iter().any(|it| it.component == id && it.rows == self.entities.len());
        assert!(
            types.len() <= MOST_COLUMNS
                && types.len() == self.columns.len()
                && types.iter().copied().all(is_filled)
        );
        world.extend(Installing(self, twins));
    }
}

struct Installing(Batch, usize);

/// Matches the archetype that has this layout, after so many others that have it.
struct Twin(EntityLayout, Cell<usize>);

impl LayoutFilter for Twin {
    fn matches_layout(&self, components: &[ComponentTypeId]) -> FilterResult {
        let is_twin = self.0.matches_layout(components).is_pass();
        FilterResult::Match(is_twin && self.1.replace(self.1.get().wrapping_sub(1)) == 0)
    }
}

impl ArchetypeSource for Installing {
    type Filter = Twin;

    fn filter(&self) -> Twin {
        Twin(self.0.layout.clone(), Cell::new(self.1))
    }

    fn layout(&mut self) -> EntityLayout {
        self.0.layout.clone()
    }
}

impl ComponentSource for Installing {
    fn push_components<'a>(
        &mut self,
        writer: &mut ArchetypeWriter<'a>,
        _: impl Iterator<Item = Entity>,
    ) {
        for column in &mut self.0.columns {
            let mut storage = writer.claim_components_unknown(column.component);
            // If `World::pack` has packed the storage, legion's first attempt to make room only unpacks it. This is that attempt.
            storage.ensure_capacity(column.rows);
            // SAFETY: the storage is of the column's type, and now makes the room that it needs.
            // The components are valid and aligned, and `drain` has given them up.
            column.drain(|first, rows| unsafe { storage.extend_memcopy_raw(first, rows) });
        }
        // This runs the world's subscribers, so it comes last.
        writer.reserve(self.0.entities.len());
        self.0.entities.iter().for_each(|&entity| writer.push(entity));
    }
}

impl IntoComponentSource for Installing {
    type Source = Self;

    fn into(self) -> Self {
        self
    }
}

/// An archetype's components of one type, which this marks as changed.
pub(in crate::host) fn column_mut<C: Component>(
    world: &mut World,
    index: ArchetypeIndex,
) -> Option<&mut [C]> {
    let archetype =
        archetypes(world).get(index.0 as usize).filter(|it| it.layout().has_component::<C>())?;
    // SAFETY: the world is borrowed exclusively, for as long as the result is. So nothing else uses the column or its version, and
    // `column_of` has checked that it has a component for each entity.
    unsafe {
        let first = column_of::<C>(world, archetype, true)?;
        Some(std::slice::from_raw_parts_mut(first.as_ptr().cast(), archetype.entities().len()))
    }
}
