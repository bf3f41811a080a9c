//! A value and a world in the user's own serde format.
//!
//! They are written as a pair. Format 1 began with the value, and a reader of a format such as bincode cannot look ahead. So the
//! value still comes first, and it is the second part that says how the rest is stored:
//!
//! - A text format gets the world in legion's layout, so that people can read it.
//! - A binary format may have no names of fields, and may read damage as other numbers. So it gets the whole game in the `exact`
//!   encoding, the value included. The first part is then only an *outline*, in which a snapshot leaves out its scripts.
//! - A text format gets the world in the `exact` encoding if it could not hold that otherwise.

use std::any::type_name;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::mem::DropGuard;

use legion::World;
use legion::serialize::{Registry, TypeKey, WorldSerializer, set_entity_serializer};
use legion::storage::{Archetype, ComponentTypeId};
use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, SerializeTuple};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::entities::{Names, with_entity_bits};
use super::exact::{decode, encode, unknown_components, world_writer};
use super::world_reader::{Staged, WorldReader};
use crate::codec::{Bytes, Error, Writer};
use crate::host::entities::Inactive;
use crate::host::raw::archetypes;

thread_local! {
    static IS_IN_OUTLINE: Cell<bool> = const { Cell::new(false) };
}

/// Whether a snapshot that is being serialised is to leave out its scripts.
pub(crate) fn is_in_outline() -> bool {
    IS_IN_OUTLINE.get()
}

fn in_outline<R>(body: impl FnOnce() -> R) -> R {
    let _reset = DropGuard::new(IS_IN_OUTLINE.replace(true), |outer| IS_IN_OUTLINE.set(outer));
    body()
}

/// What a value's outline is like in segue's own codec.
struct Outline {
    /// They are sorted, since a `HashMap` has no order.
    bytes: Vec<u8>,
    has_non_finite: bool,
    has_empty_some: bool,
}

impl Outline {
    fn of(value: &impl Serialize) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes);
        in_outline(|| with_entity_bits(|| value.serialize(&mut writer)))?;
        let Writer { has_non_finite, has_empty_some, .. } = writer;
        bytes.sort_unstable();
        Ok(Self { bytes, has_non_finite, has_empty_some })
    }
}

/// The key of the map of one entry that holds the world. The first two are legion's.
#[derive(Serialize, Deserialize)]
#[serde(rename = "WorldField", rename_all = "lowercase")]
enum Layout {
    Packed,
    Entities,
    Exact,
}

struct Exact(Bytes);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([(Layout::Exact, &self.0)])
    }
}

struct WithWorld<'a, T, K: TypeKey>(&'a T, &'a World, &'a Registry<K>);

impl<T: Serialize, K: TypeKey> WithWorld<'_, T, K> {
    /// The game in the `exact` encoding, unless legion's layout will do.
    fn exact<S: Serializer>(&self, is_text: bool) -> Result<Option<Exact>, Error> {
        let &Self(value, world, registry) = self;
        unknown_components(world, registry)?;
        if type_name::<S::Error>().contains("json") && Outline::of(value)?.has_non_finite {
            return Err(Error::new(
                "the value that is saved with the world holds an infinity or a NaN, which JSON cannot",
            ));
        }
        let (bytes, is_plain) =
            encode(world, registry, |to| if is_text { Ok(()) } else { value.serialize(to) })?;
        let is_inactive =
            |it: &Archetype| it.layout().has_component::<Inactive>() && !it.entities().is_empty();
        let has_keys = registry.map_id(ComponentTypeId::of::<Inactive>()).is_ok()
            || !archetypes(world).iter().any(is_inactive);
        Ok((!(is_text && is_plain && has_keys)).then_some(Exact(Bytes(bytes))))
    }
}

impl<T: Serialize, K: TypeKey> Serialize for WithWorld<'_, T, K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (&Self(value, world, registry), is_text) = (self, serializer.is_human_readable());
        let exact = self.exact::<S>(is_text).map_err(|error| {
            // Some formats drop the message.
            log::error!("{error}");
            ser::Error::custom(error)
        })?;
        let (names, mut pair) = (Names::default(), serializer.serialize_tuple(2)?);
        set_entity_serializer(&names, || match is_text {
            true => pair.serialize_element(value),
            false => in_outline(|| pair.serialize_element(value)),
        })?;
        match exact {
            Some(exact) => pair.serialize_element(&exact)?,
            None => pair.serialize_element(&world.as_serializable(
                legion::any(),
                &world_writer(registry),
                &names,
            ))?,
        }
        pair.end()
    }
}

/// Pairs a value with a world, to be written in a serde format of your choice and read by [`load_with_world`]. Most games
/// use a [`Saver`](crate::save::Saver) instead.
///
/// The value is a [`Snapshot`](crate::save::Snapshot), or anything of yours that holds one. It may hold
/// entities too. `components` is legion's list of the components to write, and need not have [`Inactive`].
///
/// In a binary format, the components are stored with the names of their fields, and a checksum covers everything. In a text
/// format they are as readable and as exact as that format is, so wrap the file with [`add_checksum`](crate::save::add_checksum).
/// serde_json is exact only with its `float_roundtrip` feature.
///
/// ```
/// use legion::{Registry, Resources, World};
/// use segue::save::{self, prelude::*};
///
/// let (mut world, mut resources, mut registry) = (World::default(), Resources::default(), Registry::<String>::default());
/// resources.insert(Coroutines::new());
/// registry.register::<u32>("hp".into());
/// world.push((10_u32,));
///
/// let snapshot = Snapshot::take(&mut world, &resources)?;
/// let file = save::add_checksum(serde_json::to_vec(&save::with_world(&snapshot, &world, &registry))?);
///
/// let mut json = serde_json::Deserializer::from_slice(save::verify_checksum(&file)?);
/// let (snapshot, mut world): (Snapshot, _) = save::load_with_world(&mut json, &registry)?;
/// // Put back your resources here, before the scripts.
/// assert_eq!(snapshot.restore(&mut world, &mut resources, Unsaved::Stop), []);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn with_world<'a, T: Serialize, K: TypeKey>(
    value: &'a T,
    world: &'a World,
    components: &'a Registry<K>,
) -> impl Serialize + 'a {
    WithWorld(value, world, components)
}

struct Loader<'a, T, K: TypeKey> {
    registry: &'a Registry<K>,
    names: &'a Names,
    is_text: bool,
    value: PhantomData<T>,
}

impl<'de, T: Serialize + DeserializeOwned, K: TypeKey> Visitor<'de> for Loader<'_, T, K> {
    type Value = (T, Staged);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a saved game, which is a value and a world")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self::Value, A::Error> {
        let first = parts.next_element()?.ok_or_else(|| de::Error::invalid_length(0, &self))?;
        match parts.next_element_seed(SecondPart(self.registry))? {
            Some(Ok(world)) => Ok((first, world)),
            Some(Err(Bytes(exact))) => self.open(first, &exact).map_err(Error::hand_over),
            None => Err(de::Error::invalid_length(1, &self)),
        }
    }
}

impl<T: Serialize + DeserializeOwned, K: TypeKey> Loader<'_, T, K> {
    fn open(&self, first: T, exact: &[u8]) -> Result<(T, Staged), Error> {
        // A whole file may have lost its last newline to an editor, but these bytes cannot.
        if !exact.ends_with(b"\n") {
            return Err(Error::new("the file is damaged or cut short"));
        }
        if self.is_text {
            return decode(exact, self.registry, self.names, |_| Ok(first));
        }
        let (value, world) = decode(exact, self.registry, self.names, |from| T::deserialize(from))?;
        let outline = Outline::of(&value)?;
        // MessagePack and its kin read such a `Some` as `None`.
        if !outline.has_empty_some && outline.bytes != Outline::of(&first)?.bytes {
            return Err(Error::new(
                "the file is damaged, or the value that is saved with the world has another type",
            ));
        }
        Ok((value, world))
    }
}

/// Reads a world in one of legion's layouts, or else gives the bytes of the `exact` encoding.
struct SecondPart<'a, K: TypeKey>(&'a Registry<K>);

impl<'de, K: TypeKey> DeserializeSeed<'de> for SecondPart<'_, K> {
    type Value = Result<Staged, Bytes>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de, K: TypeKey> Visitor<'de> for SecondPart<'_, K> {
    type Value = Result<Staged, Bytes>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a world")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut reader = WorldReader::<K, K>::new(self.0);
        let world = match map.next_key()? {
            Some(Layout::Packed) => {
                map.next_value_seed(reader.packed()).map(|()| Ok(reader.finish()))
            }
            Some(Layout::Entities) => {
                map.next_value_seed(reader.by_entity()).map(|()| Ok(reader.finish()))
            }
            Some(Layout::Exact) => map.next_value().map(Err),
            None => Err(de::Error::invalid_length(0, &self)),
        }?;
        match map.next_key::<Layout>()? {
            Some(_) => Err(de::Error::invalid_length(2, &self)),
            None => Ok(world),
        }
    }
}

/// Reads what [`with_world`] has written, into a new world whose entities have new ids. The running game is not touched.
///
/// Read from a slice of bytes. bincode's reader of streams allocates whatever length a damaged file claims, unless it has a limit.
///
/// # Errors
///
/// If the file is cut short, damaged, foreign or from a newer format. Also if it has a component that no longer decodes, or that
/// is not registered while `components` does not ignore those. The error names the cause, even in a format whose own errors
/// have no message.
pub fn load_with_world<'de, T: Serialize + DeserializeOwned, K: TypeKey, D: Deserializer<'de>>(
    deserializer: D,
    components: &Registry<K>,
) -> Result<(T, World), Error> {
    let (names, is_text) = (Names::default(), deserializer.is_human_readable());
    let loader = Loader { registry: components, names: &names, is_text, value: PhantomData };
    let read = || set_entity_serializer(&names, || deserializer.deserialize_tuple(2, loader));
    let (value, staged) =
        Error::recovering(read).map_err(|error| error.within("cannot read the save"))?;
    let mut world = World::default();
    staged.install(&mut world);
    Ok((value, world))
}
