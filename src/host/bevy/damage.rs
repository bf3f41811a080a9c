//! Checks a world after a panic.
//!
//! If a component's destructor panics, Bevy leaves the dropped value in its store, where it may pass for another entity's. That cannot
//! be undone through Bevy's interface, but it shows: the store has lost its destructor, or its length is not that of its archetypes.

use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;

use crate::ecs::feed::Feed;

/// Says whether the world is whole. It takes time for each component of each archetype.
#[cold]
pub(crate) fn repair(world: &mut World, _: Option<&Arc<Feed>>) -> bool {
    let (storages, mut rows, mut sparse) =
        (world.storages(), FxHashMap::default(), FxHashMap::default());
    let needs_drop =
        |id: ComponentId| world.components().get_info(id).is_some_and(|info| info.drop().is_some());
    for archetype in world.archetypes().iter() {
        let (table, entities) =
            (&storages.tables[archetype.table_id()], archetype.entities().len());
        if archetype.table_components().any(|id| {
            table.get_column(id).is_some_and(|it| it.get_drop().is_some() != needs_drop(id))
        }) {
            return false;
        }
        *rows.entry(archetype.table_id().as_u32()).or_insert(table.entities().len() as isize) -=
            entities as isize;
        archetype.sparse_set_components().for_each(|id| *sparse.entry(id).or_insert(0) += entities);
    }
    let is_whole = |(id, entities)| {
        storages
            .sparse_sets
            .get(id)
            .is_none_or(|set| set.len() == entities && set.get_drop().is_some() == needs_drop(id))
    };
    rows.into_values().all(|spare| spare == 0) && sparse.into_iter().all(is_whole)
}
