//! Finds entities, and hears from legion which may have gone or become inactive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use legion::world::{Event, EventSender, WorldId};
use legion::{Entity, EntityStore, World};

use super::raw;
use crate::ecs::feed::{Feed, Found};
use crate::ecs::raw::tables::Place;
use crate::scheduler::Scheduler;

/// A component that stops an entity's coroutines, and refuses new ones while it is there.
///
/// They stay stopped when it is taken off again. To freeze them, use
/// [`Coroutines::pause`](crate::Coroutines::pause).
#[doc(alias = "SetActive")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub struct Inactive;

#[inline]
pub(crate) fn world_id(world: &World) -> WorldId {
    world.id()
}

#[inline]
pub(crate) fn find(world: &World, entity: Entity) -> Option<Found> {
    let entry = world.entry_ref(entity).ok()?;
    Some(Found {
        place: Place::from(entry.location()).to_bits(),
        is_inactive: entry.archetype().layout().has_component::<Inactive>(),
    })
}

/// legion has events for every entity.
#[inline]
pub(crate) fn is_watched(_: &World, _: Entity, _: &Arc<Feed>) -> bool {
    true
}

pub(crate) fn watch(_: &mut World, _: Entity, _: &Arc<Feed>, _: Scheduler<'_>) {}

pub(crate) fn subscribe(world: &mut World, feed: &Arc<Feed>) {
    world.subscribe(Subscription::<false>(feed.clone()), legion::any());
    world.subscribe(Subscription::<true>(feed.clone()), legion::component::<Inactive>());
}

pub(crate) fn repair(world: &mut World, feed: Option<&Arc<Feed>>) -> bool {
    let feed = feed.filter(|feed| feed.world == world.id());
    raw::repair(world, |world| feed.is_none_or(|feed| take_removals(feed, world)))
}

#[derive(Default)]
pub(crate) struct Census {
    /// Whether any entity at all has left an archetype since this was cleared.
    has_removals: AtomicBool,
    /// How many entities the world has, going by its events.
    population: AtomicUsize,
}

impl Census {
    #[inline]
    fn count(&self, change: isize) {
        self.population.store(self.population.load(Relaxed).wrapping_add_signed(change), Relaxed);
    }
}

/// Whether an entity may have left an archetype since this was last called.
///
/// A subscriber that panics keeps its event from the others. If the count shows that one was
/// lost, every owner must be checked.
fn take_removals(feed: &Feed, world: &World) -> bool {
    let is_event_lost = feed.census.population.swap(world.len(), Relaxed) != world.len();
    if is_event_lost {
        feed.moved.overflow();
    }
    feed.census.has_removals.swap(false, Relaxed) || is_event_lost
}

struct Subscription<const DEACTIVATIONS: bool>(Arc<Feed>);

impl<const DEACTIVATIONS: bool> EventSender for Subscription<DEACTIVATIONS> {
    fn send(&self, event: Event) -> bool {
        match event {
            Event::EntityRemoved(entity, _) if !DEACTIVATIONS => {
                self.0.census.has_removals.store(true, Relaxed);
                self.0.census.count(-1);
                self.0.moved.record(entity);
            }
            Event::EntityInserted(entity, _) if DEACTIVATIONS => self.0.deactivated.record(entity),
            Event::EntityInserted(entity, _) => {
                self.0.census.count(1);
                if self.0.wants_arrivals.load(Relaxed) {
                    self.0.moved.record(entity);
                }
            }
            _ => {}
        }
        !self.0.closed.load(Relaxed)
    }
}
