//! Reads the two layouts in which legion writes a world, without trusting them.
//!
//! A binary format has the *packed* layout: a list of archetypes, each with its keys, its entities and a map from each key to a
//! list of components. A text format has a map from each entity to a map from keys to components.

use std::fmt;
use std::marker::PhantomData;

use legion::serialize::{Registry, TypeKey, UnknownType, WorldDeserializer};
use legion::storage::{ComponentTypeId, EntityLayout};
use legion::{Entity, World};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde::{Deserialize, Deserializer, Serialize};

use crate::codec::{self, Error};
use crate::host::entities::Inactive;
use crate::host::raw::{Batch, Column, MOST_COLUMNS};

/// A component's key, as an error names it.
pub(super) fn describe<K: Serialize>(key: &K) -> String {
    let mut bytes = Vec::new();
    _ = key.serialize(&mut codec::Writer::new(&mut bytes));
    let text = String::deserialize(&mut codec::Reader::new(&bytes));
    let number = || i128::deserialize(&mut codec::Reader::new(&bytes)).map(|it| it.to_string());
    text.or_else(|_| number()).unwrap_or_else(|_| hex::encode(&bytes))
}

/// A world that has been read, and is not in any `World` yet.
#[derive(Default)]
pub(crate) struct Staged {
    batches: Vec<Batch>,
    entities: FxHashSet<Entity>,
    /// The keys of the components that were left out because they are not registered.
    pub skipped: Vec<String>,
}

/// A layout's types in an order that does not depend on the layout's own.
pub(super) fn sorted_types(layout: &EntityLayout) -> Vec<ComponentTypeId> {
    let mut types = layout.component_types().to_vec();
    types.sort_unstable();
    types
}

impl Staged {
    /// Adds the entities to a world. If that has no archetypes yet, queries visit them in the order that they did when saved.
    pub fn install(self, world: &mut World) {
        let mut seen = FxHashMap::<_, usize>::default();
        for batch in self.batches {
            let count = seen.entry(sorted_types(&batch.layout)).or_default();
            // New entities go into the first archetype of a layout, so an empty later one would stay empty for good.
            if *count == 0 || !batch.entities.is_empty() {
                batch.install(world, std::mem::replace(count, *count + 1));
            }
        }
    }
}

/// `W` is the type as which a key is read: `K`, or `Option<K>` where `None` stands for `Inactive`.
pub(super) struct WorldReader<'a, K: TypeKey, W> {
    registry: &'a Registry<K>,
    staged: Staged,
    /// For the text layout: the column into which each key's components are read, and the batch for each set of types.
    scratch: FxHashMap<ComponentTypeId, Column>,
    batch_of: FxHashMap<Vec<ComponentTypeId>, usize>,
    key: PhantomData<W>,
}

fn damaged<E: de::Error>(how: &str) -> E {
    Error::new(format_args!("the saved world is damaged: {how}")).hand_over()
}

/// Declares a `DeserializeSeed` that is its own `Visitor`, given how it asks for its data and its `visit` methods.
macro_rules! seed {
    ($name:ident $fields:tt, $expecting:literal, |$this:ident, $from:ident| $ask:expr, $($visit:item),*) => {
        struct $name<'r, 'a, K: TypeKey, W> $fields;

        impl<'de, K: TypeKey, W: DeserializeOwned + Into<Option<K>>> DeserializeSeed<'de> for $name<'_, '_, K, W> {
            type Value = ();

            fn deserialize<D: Deserializer<'de>>(self, $from: D) -> Result<(), D::Error> {
                let $this = self;
                $ask
            }
        }

        impl<'de, K: TypeKey, W: DeserializeOwned + Into<Option<K>>> Visitor<'de> for $name<'_, '_, K, W> {
            type Value = ();

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str($expecting)
            }

            $($visit)*
        }
    };
}

impl<'a, K: TypeKey, W: DeserializeOwned + Into<Option<K>>> WorldReader<'a, K, W> {
    pub fn new(registry: &'a Registry<K>) -> Self {
        let (staged, scratch, batch_of, key) = Default::default();
        Self { registry, staged, scratch, batch_of, key }
    }

    pub fn packed<'de>(&mut self) -> impl DeserializeSeed<'de, Value = ()> {
        Archetypes(self)
    }

    pub fn by_entity<'de>(&mut self) -> impl DeserializeSeed<'de, Value = ()> {
        Entities(self)
    }

    pub fn finish(self) -> Staged {
        self.staged
    }

    /// The type that a key stands for, unless its components are to be left out.
    fn type_of<E: de::Error>(&mut self, key: Option<&K>) -> Result<Option<ComponentTypeId>, E> {
        let Some(key) = key else { return Ok(Some(ComponentTypeId::of::<Inactive>())) };
        match self.registry.unmap_id(key) {
            Ok(component) => Ok(Some(component)),
            Err(UnknownType::Error) => Err(Error::new(format_args!(
                "the saved component `{}` is not registered",
                describe(key)
            ))
            .hand_over()),
            Err(UnknownType::Ignore) => Ok(None),
        }
    }

    fn is_unknown(&self, key: &Option<K>) -> bool {
        key.as_ref().is_some_and(|key| self.registry.unmap_id(key).is_err())
    }

    fn add_to_layout<E: de::Error>(
        &mut self,
        key: Option<K>,
        layout: &mut EntityLayout,
    ) -> Result<Option<ComponentTypeId>, E> {
        let Some(component) = self.type_of(key.as_ref())? else { return Ok(None) };
        if layout.has_component_by_id(component) || layout.component_types().len() == MOST_COLUMNS {
            return Err(damaged("an entity has a component twice, or more than 128"));
        }
        match key {
            Some(key) => self.registry.register_component(key, layout),
            None => layout.register_component::<Inactive>(),
        }
        Ok(Some(component))
    }

    fn note_entity<E: de::Error>(&mut self, entity: Entity) -> Result<(), E> {
        self.staged
            .entities
            .insert(entity)
            .then_some(())
            .ok_or_else(|| damaged("it has an entity twice"))
    }

    fn skip<'de, A: MapAccess<'de>>(
        &mut self,
        key: &Option<K>,
        map: &mut A,
    ) -> Result<(), A::Error> {
        let name = describe(key);
        map.next_value::<IgnoredAny>().map_err(|error| failed(key, error))?;
        if self.staged.skipped.last() != Some(&name) {
            self.staged.skipped.push(name);
        }
        Ok(())
    }

    fn new_batch(&mut self, layout: EntityLayout) -> &mut Batch {
        let columns =
            (0..layout.component_types().len()).map(|at| Column::of_layout(&layout, at)).collect();
        self.staged.batches.push_mut(Batch { layout, entities: Vec::new(), columns })
    }

    fn begin_archetype<E: de::Error>(
        &mut self,
        keys: Vec<W>,
        entities: Vec<Entity>,
    ) -> Result<(), E> {
        let mut layout = EntityLayout::new();
        for key in keys.into_iter().map(Into::into) {
            if !(entities.is_empty() && self.is_unknown(&key)) {
                self.add_to_layout(key, &mut layout)?;
            }
        }
        entities.iter().try_for_each(|&entity| self.note_entity(entity))?;
        self.new_batch(layout).entities = entities;
        Ok(())
    }
}

#[cold]
fn failed<K: Serialize, E: de::Error>(key: &K, error: E) -> E {
    Error::new(error)
        .within(format_args!("cannot load the component `{}`", describe(key)))
        .hand_over()
}

seed!(
    Archetypes(&'r mut WorldReader<'a, K, W>),
    "a list of archetypes",
    |this, from| from.deserialize_seq(this),
    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(Archetype(&mut *self.0))?.is_some() {}
        Ok(())
    }
);

#[derive(PartialEq, Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Field {
    _Layout,
    Entities,
    Components,
}

seed!(
    Archetype(&'r mut WorldReader<'a, K, W>),
    "an archetype",
    |this, from| from.deserialize_struct("archetype", &["_layout", "entities", "components"], this),
    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let missing = || damaged("an archetype is cut short");
        let keys = fields.next_element()?.ok_or_else(missing)?;
        self.0.begin_archetype(keys, fields.next_element()?.ok_or_else(missing)?)?;
        fields.next_element_seed(Columns(self.0))?.ok_or_else(missing)
    },
    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let expect = |fields: &mut A, field: Option<Field>| match fields.next_key()? == field {
            true => Ok(()),
            false => Err(damaged("an archetype has other fields")),
        };
        expect(&mut fields, Some(Field::_Layout))?;
        let keys = fields.next_value()?;
        expect(&mut fields, Some(Field::Entities))?;
        self.0.begin_archetype(keys, fields.next_value()?)?;
        expect(&mut fields, Some(Field::Components))?;
        fields.next_value_seed(Columns(self.0))?;
        expect(&mut fields, None)
    }
);

seed!(
    Columns(&'r mut WorldReader<'a, K, W>),
    "the components of an archetype",
    |this, from| from.deserialize_map(this),
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (reader, mut read) = (self.0, 0);
        while let Some(key) = map.next_key::<W>()?.map(Into::into) {
            // A type that no entity has any more need not be registered.
            if reader.is_unknown(&key)
                && reader.staged.batches.last().is_some_and(|it| it.entities.is_empty())
            {
                map.next_value::<Vec<IgnoredAny>>()?;
                continue;
            }
            let Some(component) = reader.type_of(key.as_ref())? else {
                reader.skip(&key, &mut map)?;
                continue;
            };
            let Batch { entities, columns, .. } =
                reader.staged.batches.last_mut().expect("it has been begun");
            let column = columns
                .iter_mut()
                .find(|column| column.component() == component && column.rows() == 0);
            let column =
                column.ok_or_else(|| damaged("an archetype has a column that it does not list"))?;
            if key.is_some() {
                let rows = Rows { registry: reader.registry, column, count: entities.len() };
                map.next_value_seed(rows).map_err(|error| failed(&key, error))?;
            } else {
                map.next_value::<IgnoredAny>()?;
                *column = Column::of_values(entities.iter().map(|_| Inactive));
            }
            read += 1;
        }
        let is_whole = |batch: &Batch| {
            read == batch.columns.len()
                && batch.columns.iter().all(|column| column.rows() == batch.entities.len())
        };
        reader
            .staged
            .batches
            .last()
            .filter(|batch| is_whole(batch))
            .map(drop)
            .ok_or_else(|| damaged("a column is missing"))
    }
);

/// Reads a list of exactly `count` components into a column.
struct Rows<'a, K: TypeKey> {
    registry: &'a Registry<K>,
    column: &'a mut Column,
    count: usize,
}

impl<'de, K: TypeKey> DeserializeSeed<'de> for Rows<'_, K> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_seq(self)
    }
}

impl<'de, K: TypeKey> Visitor<'de> for Rows<'_, K> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} components", self.count)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while self.column.rows() <= self.count
            && list.next_element_seed(Row(self.registry, self.column))?.is_some()
        {}
        match self.column.rows() {
            rows if rows == self.count => Ok(()),
            rows => Err(de::Error::invalid_length(rows, &self)),
        }
    }
}

/// Reads one component into a column.
struct Row<'a, K: TypeKey>(&'a Registry<K>, &'a mut Column);

impl<'de, K: TypeKey> DeserializeSeed<'de> for Row<'_, K> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        self.1.read(self.0, from)
    }
}

seed!(
    Entities(&'r mut WorldReader<'a, K, W>),
    "a map of entities",
    |this, from| from.deserialize_map(this),
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(entity) = map.next_key()? {
            self.0.note_entity(entity)?;
            map.next_value_seed(Components(&mut *self.0, entity))?;
        }
        Ok(())
    }
);

seed!(
    Components(&'r mut WorldReader<'a, K, W>, Entity),
    "the components of an entity",
    |this, from| from.deserialize_map(this),
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (Self(reader, entity), mut layout) = (self, EntityLayout::new());
        while let Some(key) = map.next_key::<K>()?.map(Some) {
            let Some(component) = reader.add_to_layout(key.clone(), &mut layout)? else {
                reader.skip(&key, &mut map)?;
                continue;
            };
            let new = || Column::of_layout(&layout, layout.component_types().len() - 1);
            let column = reader.scratch.entry(component).or_insert_with(new);
            map.next_value_seed(Row(reader.registry, column))
                .map_err(|error| failed(&key, error))?;
        }
        let count = reader.staged.batches.len();
        let at = *reader.batch_of.entry(sorted_types(&layout)).or_insert(count);
        if at == count {
            reader.new_batch(layout);
        }
        let Batch { entities, columns, .. } = &mut reader.staged.batches[at];
        entities.push(entity);
        for column in columns {
            column.append(
                reader.scratch.get_mut(&column.component()).expect("it has just been read"),
            );
        }
        Ok(())
    }
);
