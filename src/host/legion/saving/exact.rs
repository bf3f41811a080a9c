//! segue's own encoding of a whole game. It is exact, has the names of fields, and is checksummed.
//!
//! The file's last value is the world, in legion's packed layout. Those before it are the caller's.

use legion::World;
use legion::serialize::{Registry, TypeKey, UnknownType, WorldSerializer};
use legion::storage::ComponentTypeId;
use serde::de::{MapAccess, Visitor};
use serde::{Deserializer, Serialize};

use super::entities::{AsBits, Names, bits_of, with_entity_bits};
use super::world_reader::{Staged, WorldReader, describe};
use crate::codec::{
    Error, Reader, Writer, add_checksum, begin_file, open_file, translate_entities,
};
use crate::host::entities::Inactive;
use crate::host::raw::{MOST_COLUMNS, WorldWriter, archetypes};

pub(super) fn world_writer<K: TypeKey>(registry: &Registry<K>) -> WorldWriter<'_, K> {
    WorldWriter { registry, marker: ComponentTypeId::of::<Inactive>(), describe }
}

/// Describes the components that a save of this world leaves out. It is an error to have any, unless the registry ignores them.
pub(crate) fn unknown_components<K: TypeKey>(
    world: &World,
    registry: &Registry<K>,
) -> Result<Vec<(String, String)>, Error> {
    let mut unknown = Vec::<(ComponentTypeId, String)>::new();
    for archetype in archetypes(world) {
        let types = archetype.layout().component_types();
        let keys = || types.iter().filter_map(|&id| registry.map_id(id).ok());
        if keys().count() + usize::from(archetype.layout().has_component::<Inactive>())
            > MOST_COLUMNS
        {
            return Err(Error::new("cannot save an entity that has more than 128 components"));
        }
        for &id in types.iter().filter(|_| !archetype.entities().is_empty()) {
            let Err(policy) = registry.map_id(id) else { continue };
            if id == ComponentTypeId::of::<Inactive>()
                || unknown.iter().any(|(known, _)| *known == id)
            {
                continue;
            }
            // Only a debug build of legion knows the name of a type.
            let keys = Vec::from_iter(keys().map(|key| format!("`{}`", describe(&key))));
            let place = format!("its entity's registered components are [{}]", keys.join(", "));
            if let UnknownType::Error = policy {
                return Err(Error::new(format_args!(
                    "cannot save the component `{id}`, which is not registered ({place})"
                )));
            }
            unknown.push((id, place));
        }
    }
    Ok(unknown.into_iter().map(|(id, place)| (id.to_string(), place)).collect())
}

/// Encodes the values that `write` writes, and the world. It also says whether a text format could hold all of that.
pub(crate) fn encode<K: TypeKey>(
    world: &World,
    registry: &Registry<K>,
    write: impl FnOnce(&mut Writer<'_>) -> Result<(), Error>,
) -> Result<(Vec<u8>, bool), Error> {
    let mut bytes = begin_file()?;
    let mut writer = Writer::new(&mut bytes);
    with_entity_bits(|| write(&mut writer))?;
    world
        .as_serializable(legion::any(), &world_writer(registry), &AsBits)
        .serialize(&mut writer)?;
    let is_plain = !(writer.has_non_finite || writer.has_empty_some);
    Ok((add_checksum(bytes), is_plain))
}

/// Decodes what `encode` has given. `read` reads the caller's values, and `names` gives each entity its new id.
pub(super) fn decode<K: TypeKey, T>(
    file: &[u8],
    registry: &Registry<K>,
    names: &Names,
    read: impl FnOnce(&mut Reader<'_>) -> Result<T, Error>,
) -> Result<(T, Staged), Error> {
    let mut values = open_file(file)?.to_vec();
    translate_entities(&mut values, |name| Some(bits_of(names.entity(name.into()))))
        .ok_or_else(|| Error::new("the file is damaged: it is not well-formed CBOR"))?;
    let mut reader = Reader::new(&values);
    with_entity_bits(|| Ok((read(&mut reader)?, reader.deserialize_map(Packed(registry))?)))
}

/// Like `decode`, for a game that is a whole file.
pub(crate) fn decode_file<K: TypeKey, T>(
    file: &[u8],
    registry: &Registry<K>,
    read: impl FnOnce(&mut Reader<'_>) -> Result<T, Error>,
) -> Result<(T, Staged), Error> {
    decode(file, registry, &Names::default(), read)
}

/// Reads the map of one entry that legion puts around its packed layout.
struct Packed<'a, K: TypeKey>(&'a Registry<K>);

impl<'de, K: TypeKey> Visitor<'de> for Packed<'_, K> {
    type Value = Staged;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a world")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Staged, A::Error> {
        map.next_key::<&str>()?
            .filter(|&key| key == "packed")
            .ok_or_else(|| serde::de::Error::missing_field("packed"))?;
        let mut reader = WorldReader::<K, Option<K>>::new(self.0);
        map.next_value_seed(reader.packed())?;
        Ok(reader.finish())
    }
}
