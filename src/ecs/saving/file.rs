//! A world and another value in one serialised whole, so that both name entities in the same way.

use std::fmt;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use legion::World;
use legion::serialize::{Canon, Registry, TypeKey, set_entity_serializer};
use serde::de::{DeserializeOwned, Error, SeqAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};

use crate::ecs::raw::repair;
use crate::scheduler::message_of;

struct WithWorld<'a, T, K: TypeKey>(&'a T, &'a World, &'a Registry<K>);

impl<T: Serialize, K: TypeKey> Serialize for WithWorld<'_, T, K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Self(value, world, components), canon) = (self, Canon::default());
        let world = world.as_serializable(legion::any(), *components, &canon);
        set_entity_serializer(&canon, || (value, world).serialize(serializer))
    }
}

/// Pairs a value with a world, to be written in any serde format and read by [`load_with_world`].
///
/// The value is a [`Snapshot`](crate::save::Snapshot), or anything of yours that holds one. It may hold
/// entities too. `components` is legion's list of the components to write.
pub fn with_world<'a, T: Serialize, K: TypeKey>(
    value: &'a T,
    world: &'a World,
    components: &'a Registry<K>,
) -> impl Serialize + 'a {
    WithWorld(value, world, components)
}

struct Loader<'a, T, K: TypeKey>(&'a Registry<K>, &'a Canon, PhantomData<T>);

impl<'de, T: DeserializeOwned, K: TypeKey> Visitor<'de> for Loader<'_, T, K> {
    type Value = (T, World);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a saved game, which is a value and a world")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self::Value, A::Error> {
        let value = parts.next_element()?.ok_or_else(|| Error::invalid_length(0, &self))?;
        // legion panics where it gives up in the middle of an archetype.
        let read = AssertUnwindSafe(|| parts.next_element_seed(self.0.as_deserialize(self.1)));
        let world = catch_unwind(read).map_err(|panic| {
            Error::custom(format_args!("legion could not read the world: {}", message_of(&*panic)))
        })??;
        let mut world = world.ok_or_else(|| Error::invalid_length(1, &self))?;
        match repair(&mut world, |_| true) {
            true => Ok((value, world)),
            false => Err(Error::custom("the saved world's entities and components do not match")),
        }
    }
}

/// Reads what [`with_world`] has written, into a new world whose entities have new ids.
///
/// The running game is not touched. legion's own reader trusts its input, so check the bytes with
/// [`verify_checksum`](crate::save::verify_checksum) first. Without that, a file that is cut short can make
/// legion panic, which is caught and becomes an error, and a damaged one can make it run out of memory.
pub fn load_with_world<'de, T: DeserializeOwned, K: TypeKey, D: Deserializer<'de>>(
    deserializer: D,
    components: &Registry<K>,
) -> Result<(T, World), D::Error> {
    let canon = Canon::default();
    let loader = Loader(components, &canon, PhantomData);
    set_entity_serializer(&canon, || deserializer.deserialize_tuple(2, loader))
}
