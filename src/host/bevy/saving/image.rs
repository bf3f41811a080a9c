//! The persistent entities and the registered resources of a world, with each value encoded.

use bevy_ecs::archetype::Archetype;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::entity::{Persistent, SavedEntity};
use super::types::{Insert, Map, SavedType};
use crate::codec::{Bytes, Error, length_of_value};
use crate::host::owners::{Inactive, Owner};
use crate::save::{Cause, Problem};

/// The types that are saved. A type that has been renamed is listed under each name, with the latest last.
#[derive(Clone)]
pub(super) struct Types {
    pub components: Vec<SavedType>,
    pub resources: Vec<SavedType>,
    pub skips_unknown: bool,
}

impl Default for Types {
    fn default() -> Self {
        let components = vec![
            SavedType::component::<ChildOf>("bevy::ChildOf"),
            SavedType::marker::<Disabled>("bevy::Disabled"),
            SavedType::marker::<Inactive>("segue::Inactive"),
        ];
        Self { components, resources: Vec::new(), skips_unknown: false }
    }
}

/// The types that the world knows, each under its latest name.
fn in_use<'a>(types: &'a [SavedType], world: &World) -> Vec<(ComponentId, &'a SavedType)> {
    let is_latest = |&at: &usize| types[at + 1..].iter().all(|later| later.id != types[at].id);
    (0..types.len())
        .filter(is_latest)
        .filter_map(|at| Some((types[at].component_id(world)?, &types[at])))
        .collect()
}

/// The entities that have the same saved components. This is part of the stored format.
#[derive(Serialize, Deserialize)]
struct Group {
    components: Vec<String>,
    entities: Vec<SavedEntity>,
    /// The components of each entity in turn.
    values: Bytes,
    /// The names of the components that are left out.
    #[serde(skip)]
    unknown: Vec<String>,
}

/// This is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct Image {
    groups: Vec<Group>,
    /// The persistent children of each entity that has several, in order.
    families: Vec<(SavedEntity, Vec<SavedEntity>)>,
    resources: Vec<(String, Bytes)>,
}

/// An image that has been read, and whose entities are all in the world.
pub(super) struct Staged {
    /// Each entity, with the registered components that it is not to have.
    entities: Vec<(Entity, usize)>,
    absent: Vec<Vec<SavedType>>,
    inserts: Vec<(Entity, Insert)>,
    families: Vec<(Entity, FxHashMap<Entity, usize>)>,
    pub problems: Vec<Problem>,
}

fn persistent_archetypes(world: &World) -> impl Iterator<Item = &Archetype> {
    let marker = world.components().valid_component_id::<Persistent>();
    world
        .archetypes()
        .iter()
        .filter(move |it| !it.is_empty() && marker.is_some_and(|id| it.contains(id)))
}

/// All of them, since a query would leave out the disabled ones.
pub(super) fn persistent_entities(world: &World) -> Vec<Entity> {
    persistent_archetypes(world)
        .flat_map(|it| it.entities().iter().map(|entity| entity.id()))
        .collect()
}

/// The components of an archetype that are neither saved nor come back by themselves.
fn unknown_components(
    archetype: &Archetype,
    saved: &[(ComponentId, &SavedType)],
    world: &World,
) -> Vec<String> {
    let components = world.components();
    let own =
        [components.valid_component_id::<Persistent>(), components.valid_component_id::<Owner>()];
    let mut known = FxHashSet::from_iter(own.into_iter().flatten());
    for info in saved.iter().filter_map(|(id, _)| components.get_info(*id)) {
        known.extend(info.required_components().iter_ids());
    }
    known.extend(saved.iter().map(|(id, _)| *id));
    let others = archetype
        .iter_components()
        .filter(|id| !known.contains(id))
        .filter_map(|id| components.get_info(id));
    let others = others.filter(|it| {
        !matches!(it.relationship_accessor(), Some(RelationshipAccessor::RelationshipTarget { .. }))
    });
    others.map(|info| info.name().to_string()).collect()
}

impl Image {
    /// `see` is shown each entity that a value refers to, with the name of the value's type.
    pub fn of(
        world: &World,
        types: &Types,
        mut see: impl FnMut(Entity, &'static str),
    ) -> Result<Self, Error> {
        let mut write = |saved: &SavedType, entity: EntityRef, bytes: &mut Vec<u8>| {
            let written = (saved.write)(entity, bytes, &mut |other| {
                see(other, saved.name);
                other
            });
            written.map_err(|error| error.within(format_args!("cannot save `{}`", saved.name)))
        };
        let (mut groups, mut families, all) =
            (Vec::new(), Vec::new(), in_use(&types.components, world));
        for archetype in persistent_archetypes(world) {
            let saved =
                Vec::from_iter(all.iter().copied().filter(|(id, _)| archetype.contains(*id)));
            let (entities, mut values) = (
                Vec::from_iter(archetype.entities().iter().map(|it| SavedEntity(it.id()))),
                Vec::new(),
            );
            for entity in entities.iter().map(|it| world.entity(it.0)) {
                saved.iter().try_for_each(|(_, saved)| write(saved, entity, &mut values))?;
                if let Some(children) =
                    entity.get::<Children>().filter(|children| children.len() > 1)
                {
                    let kept =
                        children.iter().filter(|&child| world.get::<Persistent>(child).is_some());
                    families.push((SavedEntity(entity.id()), kept.map(SavedEntity).collect()));
                }
            }
            let components = saved.iter().map(|(_, it)| it.name.to_owned()).collect();
            groups.push(Group {
                components,
                entities,
                values: Bytes(values),
                unknown: unknown_components(archetype, &saved, world),
            });
        }
        let mut resources = Vec::new();
        for (id, saved) in in_use(&types.resources, world) {
            let home =
                world.resource_entities().get(id).and_then(|home| world.get_entity(home).ok());
            if let Some(home) = home.filter(|home| home.contains_id(id)) {
                let mut bytes = Vec::new();
                write(saved, home, &mut bytes)?;
                resources.push((saved.name.to_owned(), Bytes(bytes)));
            }
        }
        Ok(Self { groups, families, resources })
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.groups.iter().flat_map(|group| &group.entities).map(|it| it.0)
    }

    /// A problem for each type of component that is left out of an entity which `counts` picks.
    pub fn unknown(&self, counts: impl Fn(Entity) -> bool) -> Vec<Problem> {
        let mut problems = Vec::<Problem>::new();
        for group in self.groups.iter().filter(|group| group.entities.iter().any(|it| counts(it.0)))
        {
            let place = format!("its entity's registered components are {:?}", group.components);
            for name in &group.unknown {
                let problem = Problem::new(Cause::UnknownComponent, name).because(&place);
                problems.extend((!problems.contains(&problem)).then_some(problem));
            }
        }
        problems
    }

    /// The registered resources that it does not have, although the world does.
    pub fn lacked_resources(
        &self,
        world: &World,
        types: &Types,
    ) -> Vec<(ComponentId, &'static str)> {
        let is_saved = |id| {
            types
                .resources
                .iter()
                .any(|it| it.id == id && self.resources.iter().any(|(name, _)| name == it.name))
        };
        let lacked = in_use(&types.resources, world)
            .into_iter()
            .filter(|(id, it)| world.contains_resource_by_id(*id) && !is_saved(it.id));
        lacked.map(|(id, it)| (id, it.name)).collect()
    }

    /// Decodes every value, without changing the world.
    pub fn stage(&self, types: &Types, map: Map) -> Result<Staged, Error> {
        let mut staged = Staged {
            entities: Vec::new(),
            absent: Vec::new(),
            inserts: Vec::new(),
            families: Vec::new(),
            problems: Vec::new(),
        };
        let mut find = |all: &[SavedType], name: &str, cause| match all
            .iter()
            .find(|it| it.name == name)
        {
            None if types.skips_unknown => {
                let problem = Problem::new(cause, name);
                staged.problems.extend((!staged.problems.contains(&problem)).then_some(problem));
                Ok(None)
            }
            None => Err(Error::new(format_args!("`{name}` is in the save, and is not registered"))),
            found => Ok(found.copied()),
        };
        let read = |saved: SavedType, bytes: &[u8], map: Map| {
            (saved.read)(bytes, map)
                .map_err(|error| error.within(format_args!("cannot load `{}`", saved.name)))
        };
        for group in &self.groups {
            let saved = group
                .components
                .iter()
                .map(|name| find(&types.components, name, Cause::UnknownComponent));
            let (saved, mut values) = (saved.collect::<Result<Vec<_>, _>>()?, &group.values.0[..]);
            for entity in &group.entities {
                let entity = map(entity.0);
                staged.entities.push((entity, staged.absent.len()));
                for saved in &saved {
                    let value =
                        length_of_value(values).and_then(|length| values.split_off(..length));
                    let value = value
                        .ok_or_else(|| Error::new("the save is damaged: a component is missing"))?;
                    staged.inserts.extend(
                        saved
                            .map(|saved| read(saved, value, map))
                            .transpose()?
                            .map(|insert| (entity, insert)),
                    );
                }
            }
            let absent = types
                .components
                .iter()
                .filter(|it| saved.iter().flatten().all(|saved| saved.id != it.id));
            staged.absent.push(absent.copied().collect());
        }
        for (name, bytes) in &self.resources {
            if let Some(saved) = find(&types.resources, name, Cause::UnknownResource)? {
                staged.inserts.push((Entity::PLACEHOLDER, read(saved, &bytes.0, map)?));
            }
        }
        for (parent, children) in &self.families {
            let places = children.iter().map(|child| map(child.0)).zip(0..).collect();
            staged.families.push((map(parent.0), places));
        }
        Ok(staged)
    }
}

impl Staged {
    /// Makes the entities and the resources what the image has. A hook or an observer may despawn any of them meanwhile.
    pub fn apply(self, world: &mut World) -> Vec<Problem> {
        for &(entity, _) in &self.entities {
            world
                .get_entity_mut(entity)
                .into_iter()
                .for_each(|mut it| _ = it.insert_if_new(Persistent));
        }
        self.inserts.into_iter().for_each(|(entity, insert)| insert(world, entity));
        // An insert brings the components that it requires, which the game may have removed.
        for &(entity, group) in &self.entities {
            for saved in &self.absent[group] {
                let Some(id) = saved.component_id(world) else { continue };
                let found = world.get_entity_mut(entity).ok().filter(|it| it.contains_id(id));
                found.into_iter().for_each(|mut it| _ = it.remove_by_id(id));
            }
        }
        for (parent, places) in self.families {
            let place = |child: &Entity| places.get(child).copied();
            let is_shuffled = |children: &Mut<Children>| {
                !children.iter().filter_map(|child| place(&child)).is_sorted()
            };
            if let Some(mut children) = world.get_mut::<Children>(parent).filter(is_shuffled) {
                children.sort_by_key(|child| place(child).unwrap_or(usize::MAX));
            }
        }
        world.flush();
        self.problems
    }
}
