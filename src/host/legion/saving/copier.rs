//! Copies a world, and rewinds one to a copy, with the same entity ids.
//!
//! A copy is not a `World`, since each of those keeps a table entry for every entity that it has ever held.

use std::fmt;
use std::sync::Arc;

use legion::query::LayoutFilter;
use legion::storage::{
    Archetype, ArchetypeIndex, Component, ComponentStorage, ComponentTypeId, EntityLayout,
};
use legion::{Entity, EntityStore, Read, World};
use rustc_hash::FxHashMap;

use crate::codec::Error;
use crate::host::entities::Inactive;
use crate::host::raw::{Batch, Column, MOST_COLUMNS, archetypes, column_mut};

/// Copies a world and rewinds it, keeping its entity ids and the order in which queries visit them. Most games use a
/// [`History`](crate::save::History) instead.
///
/// ```
/// use segue::save::WorldCopier;
///
/// #[derive(Clone)]
/// struct Hp(u32);
///
/// let (mut world, mut copier) = (legion::World::default(), WorldCopier::new());
/// copier.register::<Hp>();
/// let hero = world.push((Hp(10),));
/// let copy = copier.copy(&world);
/// world.remove(hero);
/// copier.rewind(&mut world, &copy);
/// assert!(world.contains(hero));
/// ```
pub struct WorldCopier {
    copiers: FxHashMap<ComponentTypeId, CopyColumn>,
}

type CopyColumn = fn(&World, ArchetypeIndex) -> Option<Box<dyn CopiedColumn>>;

/// A world as it was. See [`WorldCopier`]. Clones share it.
#[derive(Clone)]
pub struct WorldCopy(Arc<[CopiedArchetype]>);

struct CopiedArchetype {
    layout: Arc<EntityLayout>,
    entities: Vec<Entity>,
    /// There are none if there are no entities.
    columns: Vec<Box<dyn CopiedColumn>>,
}

trait CopiedColumn: Send + Sync {
    /// Overwrites the components that an archetype has, and gives clones of the rest.
    fn put_back(&self, world: &mut World, archetype: ArchetypeIndex) -> Column;
}

impl<C: Component + Clone> CopiedColumn for Vec<C> {
    fn put_back(&self, world: &mut World, archetype: ArchetypeIndex) -> Column {
        let kept = column_mut::<C>(world, archetype).unwrap_or_default();
        let (first, rest) = self.split_at(kept.len());
        kept.clone_from_slice(first);
        Column::of_values(rest.iter().cloned())
    }
}

fn has_layout(archetype: &EntityLayout, layout: &EntityLayout) -> bool {
    layout.matches_layout(archetype.component_types()).is_pass()
}

impl WorldCopier {
    /// A copier that knows only [`Inactive`].
    #[must_use]
    pub fn new() -> Self {
        let mut copier = Self { copiers: FxHashMap::default() };
        copier.register::<Inactive>();
        copier
    }

    /// Has it copy components of this type.
    pub fn register<C: Component + Clone>(&mut self) -> &mut Self {
        self.copiers.insert(ComponentTypeId::of::<C>(), |world, archetype| {
            let column = world.components().get_downcast::<C>()?.get(archetype)?;
            Some(Box::new(column.into_slice().to_vec()))
        });
        self
    }

    /// Copies every entity.
    ///
    /// # Panics
    ///
    /// If an entity has a type of component that is not registered, which a debug build names. Also if the world was made with
    /// groups of components, which a rewind could not make again.
    #[must_use]
    #[track_caller]
    pub fn copy(&mut self, world: &World) -> WorldCopy {
        match self.try_copy(world, "WorldCopier") {
            Ok(copy) => copy,
            Err(error) => panic!("{error}"),
        }
    }

    /// `owner` is the type whose `register` the user must call.
    pub(crate) fn try_copy(&self, world: &World, owner: &str) -> Result<WorldCopy, Error> {
        if has_groups(world) {
            return Err(Error::new(
                "cannot copy a world that has groups of components, since a rewind could not keep the order of its queries; \
                 make it with `World::default()`",
            ));
        }
        let copy = |archetype: &Archetype| {
            let (layout, entities) = (archetype.layout().clone(), archetype.entities().to_vec());
            if layout.component_types().len() > MOST_COLUMNS {
                return Err(Error::new(
                    "cannot copy a world in which an entity has had more than 128 components",
                ));
            }
            let columns =
                layout.component_types().iter().filter(|_| !entities.is_empty()).map(|id| {
                    let column =
                        self.copiers.get(id).and_then(|copy| copy(world, archetype.index()));
                    column.ok_or_else(|| {
                        Error::new(format_args!(
                            "cannot copy the component `{id}`; add it with `{owner}::register`"
                        ))
                    })
                });
            Ok(CopiedArchetype { columns: columns.collect::<Result<_, _>>()?, layout, entities })
        };
        archetypes(world).iter().map(copy).collect::<Result<_, _>>().map(WorldCopy)
    }

    /// Makes `world` what it was when `copy` was taken, and says whether it had to replace it with a new `World`.
    ///
    /// Queries visit archetypes in the order in which those were made, and legion cannot remove one. So a world that has gained
    /// an archetype since the copy is replaced. The new one has none of your subscriptions, and does not take the
    /// `CommandBuffer`s that were made for the old one.
    pub fn rewind(&mut self, world: &mut World, copy: &WorldCopy) -> bool {
        put_back(world, copy.0.iter())
    }
}

impl WorldCopy {
    /// Like `WorldCopier::rewind`, but it leaves out the archetypes that are empty.
    pub(crate) fn rewind_to_occupied(&self, world: &mut World) -> bool {
        put_back(world, self.0.iter().filter(|archetype| !archetype.entities.is_empty()))
    }
}

/// Whether two types of component are in one group. legion gives each other type a group of its own.
fn has_groups(world: &World) -> bool {
    let Ok(storage) = world.get_component_storage::<Read<()>>() else { return false };
    let mut members = vec![None; storage.groups().len()];
    let mut types = storage.archetypes().iter().flat_map(|it| it.layout().component_types());
    types.any(|&id| {
        storage.group(id).is_some_and(|(group, _)| *members[group].get_or_insert(id) != id)
    })
}

fn put_back<'a>(
    world: &mut World,
    copies: impl Iterator<Item = &'a CopiedArchetype> + Clone,
) -> bool {
    let mut layouts = copies.clone().map(|copy| &copy.layout);
    let is_kept = archetypes(world)
        .iter()
        .all(|it| layouts.next().is_some_and(|layout| has_layout(it.layout(), layout)));
    if !is_kept {
        *world = World::default();
    }
    // Each archetype keeps the entities up to the first that differs. Taking its last entity first moves no components.
    let mut surplus = Vec::new();
    for (archetype, copy) in archetypes(world).iter().zip(copies.clone()) {
        let same =
            archetype.entities().iter().zip(&copy.entities).take_while(|(a, b)| a == b).count();
        surplus.extend(archetype.entities()[same..].iter().rev());
    }
    for entity in surplus {
        world.remove(entity);
    }
    for (index, CopiedArchetype { layout, entities, columns }) in copies.enumerate() {
        let kept = archetypes(world).get(index).map(|archetype| archetype.entities().len());
        let mut columns = Vec::from_iter(
            columns.iter().map(|it| it.put_back(world, ArchetypeIndex(index as u32))),
        );
        if kept == Some(entities.len()) {
            continue;
        }
        columns.extend(
            (columns.len()..layout.component_types().len()).map(|at| Column::of_layout(layout, at)),
        );
        let twins =
            archetypes(world)[..index].iter().filter(|it| has_layout(it.layout(), layout)).count();
        let entities = entities[kept.unwrap_or(0)..].to_vec();
        Batch { layout: EntityLayout::clone(layout), entities, columns }.install(world, twins);
    }
    !is_kept
}

impl Default for WorldCopier {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for WorldCopier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorldCopier").finish_non_exhaustive()
    }
}

impl fmt::Debug for WorldCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorldCopy").finish_non_exhaustive()
    }
}
