//! Hears from legion which entities may have gone or become inactive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use legion::world::{Event, EventSender, WorldId};
use legion::{Entity, World};

use super::Inactive;
use crate::collections::{Lock, Storage};

/// One world's events since they were last taken.
///
/// Events are sent through `&mut World`, and taken either with that world in hand or merely as a
/// head start, so the flags need no ordering of their own.
pub(super) struct Feed {
    pub world: WorldId,
    /// Entities that left an archetype, because they were removed or only moved. While `wants_arrivals`
    /// is set, also those that entered one.
    pub moved: Events,
    pub wants_arrivals: AtomicBool,
    /// Entities that entered an archetype with `Inactive`.
    pub deactivated: Events,
    /// Whether any entity at all has left an archetype since this was cleared.
    has_removals: AtomicBool,
    /// How many entities the world has, going by its events.
    population: AtomicUsize,
    /// Set when the scheduler is gone, which ends the subscriptions.
    pub closed: AtomicBool,
}

#[derive(Default)]
pub(super) struct Events {
    entities: Lock<Vec<Entity>>,
    any: AtomicBool,
    /// How many to keep. At zero nothing is of interest.
    room: AtomicUsize,
    /// Some were not kept, so every owner must be checked.
    overflowed: AtomicBool,
}

impl Events {
    #[inline]
    pub fn record(&self, entity: Entity) {
        let room = self.room.load(Relaxed);
        if room > 0 && !self.overflowed.load(Relaxed) {
            let mut entities = self.entities.lock();
            entities.push(entity);
            self.overflowed.store(entities.len() >= room, Relaxed);
            self.any.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Relaxed)
    }

    /// Goes through it without emptying it, and says whether it has every event.
    #[cfg(feature = "save")]
    pub fn peek(&self, each: impl FnMut(Entity)) -> bool {
        self.entities.lock().iter().copied().for_each(each);
        !self.overflowed.load(Relaxed)
    }

    /// Empties it, and says whether it had overflowed.
    pub fn drain(&self, each: impl FnMut(Entity)) -> bool {
        let mut entities = self.entities.lock();
        self.any.store(false, Relaxed);
        entities.drain(..).for_each(each);
        let overflowed = self.overflowed.load(Relaxed);
        self.overflowed.store(false, Relaxed);
        overflowed
    }
}

struct Subscription<const DEACTIVATIONS: bool>(Arc<Feed>);

impl<const DEACTIVATIONS: bool> EventSender for Subscription<DEACTIVATIONS> {
    fn send(&self, event: Event) -> bool {
        match event {
            Event::EntityRemoved(entity, _) if !DEACTIVATIONS => {
                self.0.has_removals.store(true, Relaxed);
                self.0.count(-1);
                self.0.moved.record(entity);
            }
            Event::EntityInserted(entity, _) if DEACTIVATIONS => self.0.deactivated.record(entity),
            Event::EntityInserted(entity, _) => {
                self.0.count(1);
                if self.0.wants_arrivals.load(Relaxed) {
                    self.0.moved.record(entity);
                }
            }
            _ => {}
        }
        !self.0.closed.load(Relaxed)
    }
}

impl Feed {
    pub fn subscribe(world: &mut World) -> Arc<Self> {
        let feed = Arc::new(Self {
            world: world.id(),
            moved: Events::default(),
            wants_arrivals: AtomicBool::new(false),
            deactivated: Events::default(),
            has_removals: AtomicBool::new(false),
            population: AtomicUsize::new(0),
            closed: AtomicBool::new(false),
        });
        world.subscribe(Subscription::<false>(feed.clone()), legion::any());
        world.subscribe(Subscription::<true>(feed.clone()), legion::component::<Inactive>());
        feed
    }

    #[inline]
    fn count(&self, change: isize) {
        self.population.store(self.population.load(Relaxed).wrapping_add_signed(change), Relaxed);
    }

    /// Whether an entity may have left an archetype since this was last called.
    ///
    /// A subscriber that panics keeps its event from the others. If the count shows that one was
    /// lost, every owner must be checked.
    pub fn take_removals(&self, world: &World) -> bool {
        let is_event_lost = self.population.swap(world.len(), Relaxed) != world.len();
        if is_event_lost {
            self.moved.overflowed.store(true, Relaxed);
            self.moved.any.store(true, Relaxed);
        }
        self.has_removals.swap(false, Relaxed) || is_event_lost
    }

    /// A sweep can stand in for moves, but would miss an entity that was inactive only for a moment,
    /// so deactivations get more room.
    #[inline]
    pub fn set_room(&self, room: usize) {
        self.moved.room.store(room, Relaxed);
        self.deactivated.room.store(16 * room, Relaxed);
    }

    pub fn fit(&self, events: usize) {
        self.moved.entities.lock().fit(events);
        self.deactivated.entities.lock().fit(events);
    }

    pub fn bytes(&self) -> usize {
        self.moved.entities.lock().bytes() + self.deactivated.entities.lock().bytes()
    }
}
