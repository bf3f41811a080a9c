//! What a host tells the scheduler about entities: where one is, and which may have gone or become inactive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::collections::{Lock, Storage};
use crate::host::{self, Census, Entity, World, WorldId};

/// An entity that is in the world.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    /// What the host needs in order to reach it quickly.
    pub place: u64,
    pub is_inactive: bool,
}

/// One world's events since they were last taken.
///
/// Events are sent through `&mut World`, and taken either with that world in hand or merely as a
/// head start, so the flags need no ordering of their own.
pub(crate) struct Feed {
    pub world: WorldId,
    /// Entities that may have been removed. While `wants_arrivals` is set, also those that may have appeared.
    pub moved: Events,
    pub wants_arrivals: AtomicBool,
    /// Entities that have become inactive. If the host reuses ids, they have gone for good.
    pub deactivated: Events,
    /// What only the host knows about.
    #[cfg_attr(segue_host = "bevy", expect(dead_code, reason = "it keeps none"))]
    pub census: Census,
    /// Set when the scheduler is gone, which ends the subscriptions.
    pub closed: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Events {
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

    /// Notes that events have been lost, so that every owner is checked.
    #[cfg_attr(not(segue_host = "legion"), allow(dead_code, reason = "it loses none by itself"))]
    pub fn overflow(&self) {
        self.overflowed.store(true, Relaxed);
        self.any.store(true, Relaxed);
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Relaxed)
    }

    /// Goes through it without emptying it, and says whether it has every event.
    #[cfg(any(feature = "save", segue_host = "bevy"))]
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

impl Feed {
    pub fn subscribe(world: &mut World) -> Arc<Self> {
        let feed = Arc::new(Self {
            world: host::world_id(world),
            moved: Events::default(),
            wants_arrivals: AtomicBool::new(false),
            deactivated: Events::default(),
            census: Census::default(),
            closed: AtomicBool::new(false),
        });
        host::subscribe(world, &feed);
        feed
    }

    /// A sweep can stand in for moves, but would miss an entity that was inactive only for a moment,
    /// so deactivations get more room.
    #[inline]
    pub fn set_room(&self, room: usize) {
        self.moved.room.store(room, Relaxed);
        // A start must learn that its id has a new object, and there is at most one such event for each owner.
        let room = if host::REUSES_IDS && room > 0 { usize::MAX } else { 16 * room };
        self.deactivated.room.store(room, Relaxed);
    }

    pub fn fit(&self, events: usize) {
        self.moved.entities.lock().fit(events);
        self.deactivated.entities.lock().fit(events);
    }

    pub fn bytes(&self) -> usize {
        self.moved.entities.lock().bytes() + self.deactivated.entities.lock().bytes()
    }
}
