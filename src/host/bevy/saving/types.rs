//! How the components of one type are written, checked, read and put back.

use std::any::TypeId;

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityMapper;
use bevy_ecs::prelude::*;
use minicbor::Decoder;
use minicbor::data::Type;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::codec::{Error, Reader, UNIT, Writer, translate_entities};

/// Puts a component that has been read on an entity, or a resource into the world.
pub(super) type Insert = Box<dyn FnOnce(&mut World, Entity)>;

/// Says what becomes of each entity in a value.
pub(super) type Map<'a> = &'a mut dyn FnMut(Entity) -> Entity;

struct Mapper<'a>(Map<'a>);

impl EntityMapper for Mapper<'_> {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        self.0(source)
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

/// A type of component or of resource.
#[derive(Clone, Copy)]
pub(super) struct SavedType {
    pub name: &'static str,
    pub id: TypeId,
    /// Appends the entity's component, and shows `Map` the entities in it.
    pub write: fn(EntityRef, &mut Vec<u8>, Map) -> Result<(), Error>,
    /// Reads one value, and maps the entities in it.
    pub read: fn(&[u8], Map) -> Result<Insert, Error>,
}

impl SavedType {
    pub fn component<C: Component + Serialize + DeserializeOwned>(name: &'static str) -> Self {
        Self {
            name,
            id: TypeId::of::<C>(),
            write: write::<C>,
            read: |bytes, map| {
                let component = read::<C>(bytes, map)?;
                Ok(Box::new(|world, entity| {
                    if let Ok(mut entity) = world.get_entity_mut(entity)
                        && !is_same(entity.get(), &component)
                    {
                        entity.insert(component);
                    }
                }))
            },
        }
    }

    pub fn resource<R: Resource + Serialize + DeserializeOwned>(name: &'static str) -> Self {
        Self {
            read: |bytes, map| {
                let resource = read::<R>(bytes, map)?;
                Ok(Box::new(|world, _| {
                    if !is_same(world.get_resource(), &resource) {
                        world.insert_resource(resource);
                    }
                }))
            },
            ..Self::component::<R>(name)
        }
    }

    /// A component that holds nothing, and so needs no serde.
    pub fn marker<C: Component + Default>(name: &'static str) -> Self {
        Self {
            name,
            id: TypeId::of::<C>(),
            write: |_, bytes, _| {
                bytes.extend_from_slice(UNIT);
                Ok(())
            },
            read: |_, _| {
                Ok(Box::new(|world, entity| {
                    world
                        .get_entity_mut(entity)
                        .into_iter()
                        .for_each(|mut it| _ = it.insert_if_new(C::default()));
                }))
            },
        }
    }

    pub fn component_id(&self, world: &World) -> Option<ComponentId> {
        world.components().get_valid_id(self.id)
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    value.serialize(&mut Writer::new(&mut bytes)).map(|()| bytes)
}

/// Inserting a component again would mark it as changed, and set off its hooks and observers.
fn is_same<C: Serialize>(old: Option<&C>, new: &C) -> bool {
    old.is_some_and(|old| encode(old).is_ok_and(|old| encode(new) == Ok(old)))
}

fn read<C: Component + DeserializeOwned>(bytes: &[u8], map: Map) -> Result<C, Error> {
    let mut bytes = bytes.to_vec();
    translate_entities(&mut bytes, |bits| Some(map(Entity::try_from_bits(bits)?).to_bits()))
        .ok_or_else(|| Error::new("it is damaged"))?;
    let mut value = C::deserialize(&mut Reader::new(&bytes))?;
    C::map_entities(&mut value, &mut Mapper(map));
    Ok(value)
}

/// It reads the value back, since serde can write some that it cannot read, and since only a copy can be asked for its entities.
fn write<C: Component + Serialize + DeserializeOwned>(
    entity: EntityRef,
    bytes: &mut Vec<u8>,
    see: Map,
) -> Result<(), Error> {
    let start = bytes.len();
    entity
        .get::<C>()
        .ok_or_else(|| Error::new("it is missing"))?
        .serialize(&mut Writer::new(&mut *bytes))?;
    let emptied = read::<C>(&bytes[start..], &mut |entity| {
        see(entity);
        Entity::PLACEHOLDER
    })?;
    match spoil_entities(encode(&emptied)?).map(|spoilt| C::deserialize(&mut Reader::new(&spoilt)))
    {
        Some(Err(error)) if error.to_string().contains("entity") => Err(Error::new(
            "it has an `Entity` that could not be given its new id; mark that field with `#[entities]`, or make it a `SavedEntity`",
        )),
        _ => Ok(()),
    }
}

/// Changes each number that could be an `Entity` into one that Bevy refuses to read as such, if there is any.
///
/// Bevy writes an entity as a number whose low half is the complement of its index, and is never zero. So an entity that has been
/// mapped to the placeholder is a small number, and any other has bit 31 set.
fn spoil_entities(mut value: Vec<u8>) -> Option<Vec<u8>> {
    let (mut at, mut has_any) = (0, false);
    while at < value.len() {
        let (mut decoder, mut is_suspect) = (Decoder::new(&value[at..]), false);
        match decoder.datatype().ok()? {
            Type::Array | Type::ArrayIndef => _ = decoder.array().ok()?,
            Type::Map | Type::MapIndef => _ = decoder.map().ok()?,
            Type::Break => decoder.set_position(1),
            Type::Tag => _ = decoder.tag().ok()?,
            Type::U32 | Type::U64 => is_suspect = decoder.u64().ok()? & 1 << 31 != 0,
            _ => decoder.skip().ok()?,
        }
        at += decoder.position();
        if is_suspect {
            value[at - 4..at].fill(0);
            has_any = true;
        }
    }
    has_any.then_some(value)
}
