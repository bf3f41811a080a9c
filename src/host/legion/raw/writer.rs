//! Has legion write a world with the user's registry, and with segue's own component whether or not that is registered.

use legion::serialize::{Registry, TypeKey, UnknownType, WorldSerializer};
use legion::storage::{ArchetypeIndex, ComponentTypeId, UnknownComponentStorage};
use serde::{Serialize, Serializer};

/// It leaves out the components that are not registered, apart from `marker`.
pub(in crate::host) struct WorldWriter<'a, K: TypeKey> {
    pub registry: &'a Registry<K>,
    /// A type of component that has no data.
    pub marker: ComponentTypeId,
    /// Says which component an error is about.
    pub describe: fn(&K) -> String,
}

/// Names a component by its registered key. The marker has none.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::host) struct Key<K>(Option<K>);

impl<K: Serialize> Serialize for Key<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(key) => key.serialize(serializer),
            None => serializer.serialize_none(),
        }
    }
}

impl<K: TypeKey> WorldWriter<'_, K> {
    fn naming<E: serde::ser::Error>(key: &K, describe: fn(&K) -> String) -> impl FnOnce(E) -> E {
        move |error| {
            E::custom(format_args!("cannot save the component `{}`: {error}", describe(key)))
        }
    }
}

impl<K: TypeKey> WorldSerializer for WorldWriter<'_, K> {
    type TypeId = Key<K>;

    fn map_id(&self, component: ComponentTypeId) -> Result<Key<K>, UnknownType> {
        let key = self.registry.map_id(component).ok();
        if key.is_some() || component == self.marker {
            Ok(Key(key))
        } else {
            Err(UnknownType::Ignore)
        }
    }

    unsafe fn serialize_component<S: Serializer>(
        &self,
        component: ComponentTypeId,
        value: *const u8,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let Ok(key) = self.registry.map_id(component) else { return serializer.serialize_unit() };
        // SAFETY: the registry needs what our caller has promised, which is that `value` points to a component of this type.
        unsafe { self.registry.serialize_component(component, value, serializer) }
            .map_err(Self::naming(&key, self.describe))
    }

    unsafe fn serialize_component_slice<S: Serializer>(
        &self,
        component: ComponentTypeId,
        storage: &dyn UnknownComponentStorage,
        archetype: ArchetypeIndex,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let Ok(key) = self.registry.map_id(component) else {
            return serializer.collect_seq(std::iter::repeat_n(
                (),
                storage.get_raw(archetype).map_or(0, |(_, rows)| rows),
            ));
        };
        // SAFETY: the registry needs what our caller has promised, which is that `storage` holds this type and is not being written.
        unsafe {
            self.registry.serialize_component_slice(component, storage, archetype, serializer)
        }
        .map_err(Self::naming(&key, self.describe))
    }
}
