//! Finds entities, and hears when an owner is despawned, disabled or made inactive.

use std::num::NonZeroU64;
use std::panic::Location;
use std::sync::Arc;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::world::{DeferredWorld, WorldId};

use crate::behaviour::OwnerKey;
use crate::ecs::Hold;
use crate::ecs::feed::{Feed, Found};
use crate::ecs::raw::tables::Place;
use crate::scheduler::Scheduler;
use crate::target::Effect;

/// A component that stops an entity's coroutines, and refuses new ones while it is there.
///
/// They stay stopped when it is taken off again. To freeze them, use Bevy's `Disabled`.
#[doc(alias = "SetActive")]
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inactive;

/// Marks an entity that owns coroutines, and reports when it is dropped. It is sparse, so adding it moves no row of a table.
#[derive(Component)]
#[component(storage = "SparseSet", clone_behavior = Ignore)]
pub(super) struct Owner {
    entity: Entity,
    feed: Arc<Feed>,
    /// It is held while the entity is `Disabled`.
    pause: Option<Hold>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.feed.moved.record(self.entity);
    }
}

/// Where the holds for disabled entities count as taken.
pub(crate) static DISABLED: &Location<'static> = Location::caller();

#[inline(always)]
pub(crate) fn key_of(entity: Entity) -> OwnerKey {
    OwnerKey(NonZeroU64::new(entity.to_bits()).expect("an entity's bits are not zero"))
}

#[inline(always)]
pub(crate) fn entity_of(key: OwnerKey) -> Entity {
    Entity::try_from_bits(key.0.get()).unwrap_or(Entity::PLACEHOLDER)
}

#[inline]
pub(crate) fn world_id(world: &World) -> WorldId {
    world.id()
}

#[inline]
pub(crate) fn find(world: &World, entity: Entity) -> Option<Found> {
    let entity = world.get_entity(entity).ok()?;
    let at = entity.location();
    let place = Place { table: at.table_id.as_u32(), row: at.table_row.index_u32() };
    Some(Found { place: place.to_bits(), is_inactive: entity.contains::<Inactive>() })
}

/// Each owner's mark says where its events go, so the observers of `observe` serve every scheduler.
pub(crate) fn subscribe(_: &mut World, _: &Arc<Feed>) {}

pub(super) fn observe(world: &mut World) {
    fn tell(world: &DeferredWorld, entity: Entity, tell: fn(&Feed, Entity)) {
        world.get::<Owner>(entity).into_iter().for_each(|owner| tell(&owner.feed, entity));
    }

    world.add_observer(|on: On<Add<Inactive>>, world: DeferredWorld| {
        tell(&world, on.entity, |feed, entity| feed.deactivated.record(entity));
    });
    world.add_observer(|on: On<Add<Disabled>>, world: DeferredWorld| {
        tell(&world, on.entity, |feed, entity| feed.moved.record(entity));
    });
    world.add_observer(|on: On<Remove<(Disabled, Inactive)>>, world: DeferredWorld| {
        tell(&world, on.entity, |feed, entity| feed.moved.record(entity));
    });
}

pub(crate) fn is_watched(world: &World, entity: Entity, feed: &Arc<Feed>) -> bool {
    world.get_entity(entity).is_ok_and(|entity| {
        let is_right = |owner: &Owner| {
            Arc::ptr_eq(&owner.feed, feed) && owner.pause.is_some() == entity.contains::<Disabled>()
        };
        entity.get().is_some_and(is_right)
    })
}

/// Marks an owner, and pauses it if it is disabled. Observers may run.
pub(crate) fn watch(world: &mut World, entity: Entity, feed: &Arc<Feed>, scheduler: Scheduler<'_>) {
    if follow_disabling(world, entity, feed, scheduler) {
        return;
    }
    let Ok(mut found) = world.get_entity_mut(entity) else { return feed.moved.record(entity) };
    let pause = found.contains::<Disabled>().then(|| pause(entity, scheduler));
    found.insert(Owner { entity, feed: feed.clone(), pause });
}

/// Pauses or unpauses an owner, and says whether it has a mark. No observer runs.
pub(super) fn follow_disabling(
    world: &mut World,
    entity: Entity,
    feed: &Arc<Feed>,
    scheduler: Scheduler<'_>,
) -> bool {
    let Ok(mut found) = world.get_entity_mut(entity) else { return false };
    let is_disabled = found.contains::<Disabled>();
    let Some(mut owner) = found.get_mut::<Owner>().filter(|owner| Arc::ptr_eq(&owner.feed, feed))
    else {
        return false;
    };
    if owner.pause.is_some() != is_disabled {
        owner.pause = is_disabled.then(|| pause(entity, scheduler));
    }
    true
}

fn pause(entity: Entity, scheduler: Scheduler<'_>) -> Hold {
    Hold::take(scheduler, Some(entity.into()), Effect::Pause, None, DISABLED)
}
