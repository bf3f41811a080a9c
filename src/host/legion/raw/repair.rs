//! Checks a world after a panic that interrupted legion, and repairs what `World::extend` leaves.
//!
//! `extend` first grows an archetype's columns, then appends each item's components, and only then
//! adds the entities. If its iterator panics at the first item, legion's record of where each column
//! begins may point to freed memory. If it panics later, the columns have rows that no entity owns.
//! Other panics, such as one in a component's destructor, leave damage that cannot be undone through
//! legion's interface.

use std::cell::Cell;

use legion::query::{FilterResult, LayoutFilter};
use legion::storage::{
    Archetype, ArchetypeIndex, ArchetypeSource, ArchetypeWriter, ComponentSource, ComponentTypeId,
    EntityLayout, IntoComponentSource,
};
use legion::world::Duplicate;
use legion::{Entity, EntityStore, Read, World};

use super::tables::archetypes;
use crate::ecs::raw::tables::Place;
use crate::scheduler::contain;

/// `World::extend` aborts the process on an archetype with more components. Only `add_component`
/// can make one, so an interrupted `extend` has not touched it.
pub(in crate::host) const MOST_COLUMNS: usize = 128;

/// Repairs the world if it can, and says whether it is whole. It may run components' destructors.
///
/// Finding an entity whose recorded row is wrong takes a look at every entity. Only a removal that
/// was interrupted leaves one, so the look is left out unless something `may_have_been_removed`.
#[cold]
pub(in crate::host) fn repair(
    world: &mut World,
    may_have_been_removed: impl FnOnce(&World) -> bool,
) -> bool {
    let mut is_whole = false;
    contain(|| {
        forget_cloned_ids();
        let may_have_been_removed = may_have_been_removed(world);
        is_whole = check_and_mend(world, may_have_been_removed);
    });
    is_whole
}

/// An interrupted `clone_from` leaves `Entity::clone` on this thread giving the ids of the copies,
/// in legion's events too. Only the end of a `clone_from_single` clears that map.
fn forget_cloned_ids() {
    let mut source = World::default();
    let entity = source.push(());
    World::default().clone_from_single(&source, entity, &mut Duplicate::new());
}

fn check_and_mend(world: &mut World, may_have_been_removed: bool) -> bool {
    // legion lists a new layout, tells the subscribers, and only then makes its archetype.
    if layouts(world) != archetypes(world).len() {
        return false;
    }
    let mends: Option<Vec<_>> = archetypes(world).iter().map(|it| Mend::of(it, world)).collect();
    let Some(mends) = mends else { return false };
    let entities: usize = archetypes(world).iter().map(|it| it.entities().len()).sum();
    let must_look = may_have_been_removed || mends.iter().any(|mend| mend.spare_rows > 0);
    if entities != world.len() || must_look && !rows_are_right(world) {
        return false;
    }
    for mend in mends.into_iter().filter(|mend| !mend.columns.is_empty()) {
        for stand_in in world.extend(mend).to_vec() {
            world.remove(stand_in);
        }
    }
    true
}

fn layouts(world: &World) -> usize {
    let storage = world.get_component_storage::<Read<()>>();
    storage.map_or(0, |storage| storage.layout_index().search(&legion::any()).count())
}

fn rows_are_right(world: &World) -> bool {
    let is_found = |&entity: &Entity| {
        world.entry_ref(entity).is_ok_and(|it| Place::from(it.location()).holds(entity, world))
    };
    archetypes(world).iter().flat_map(Archetype::entities).all(is_found)
}

/// What to give to `World::extend` to mend one archetype. It has legion renew its record of each
/// column, and adds an entity for each spare row, so that the row can be removed in the usual way.
struct Mend {
    archetype: ArchetypeIndex,
    /// Each column's type and recorded start. There are none if there is nothing to mend.
    columns: Vec<(ComponentTypeId, *const u8)>,
    spare_rows: usize,
}

impl Mend {
    /// `None` if the columns differ in length, are too short, or have rows that must stay spare.
    fn of(archetype: &Archetype, world: &World) -> Option<Self> {
        let (index, mut columns, mut rows) = (archetype.index(), Vec::new(), None);
        for &component in archetype.layout().component_types() {
            let (start, len) = world.components().get(component)?.get_raw(index)?;
            if *rows.get_or_insert(len) != len {
                return None;
            }
            columns.extend((len > 0).then_some((component, start)));
        }
        let spare_rows =
            rows.map_or(Some(0), |rows| rows.checked_sub(archetype.entities().len()))?;
        if columns.len() > MOST_COLUMNS {
            return (spare_rows == 0).then_some(Self {
                archetype: index,
                columns: Vec::new(),
                spare_rows,
            });
        }
        Some(Self { archetype: index, columns, spare_rows })
    }
}

/// Matches the archetype that legion offers after this many others. Several may have one layout.
struct After(Cell<u32>);

impl LayoutFilter for After {
    fn matches_layout(&self, _: &[ComponentTypeId]) -> FilterResult {
        FilterResult::Match(self.0.replace(self.0.get().wrapping_sub(1)) == 0)
    }
}

impl ArchetypeSource for Mend {
    type Filter = After;

    fn filter(&self) -> After {
        After(Cell::new(self.archetype.0))
    }

    fn layout(&mut self) -> EntityLayout {
        unreachable!("the archetype exists, so legion does not make one")
    }
}

impl ComponentSource for Mend {
    fn push_components<'a>(
        &mut self,
        writer: &mut ArchetypeWriter<'a>,
        entities: impl Iterator<Item = Entity>,
    ) {
        assert_eq!(writer.archetype().index(), self.archetype, "legion offers them in order");
        for &(component, start) in &self.columns {
            // SAFETY: this copies no components, so `start` need only be aligned for them, which it
            // is even if its memory has been freed.
            unsafe { writer.claim_components_unknown(component).extend_memcopy_raw(start, 0) };
        }
        entities.take(self.spare_rows).for_each(|entity| writer.push(entity));
    }
}

impl IntoComponentSource for Mend {
    type Source = Self;

    fn into(self) -> Self {
        self
    }
}
