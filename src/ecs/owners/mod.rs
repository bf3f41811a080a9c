//! The table of entities that own coroutines.

mod checks;
mod feed;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use hashbrown::HashTable;
use legion::Entity;

use super::columns::Place;
use crate::scheduler::{Scheduler, fit_vec};
use crate::table::{NIL, Record, Slab, hash_of, vec_bytes};
use feed::Feed;

/// A component that stops an entity's coroutines, and refuses new ones while it is there.
///
/// They stay stopped when it is taken off again. To freeze them, use
/// [`Coroutines::pause`](crate::Coroutines::pause).
#[doc(alias = "SetActive")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inactive;

// What a row has in place of an archetype unless its entity is in the world and active.
/// Not looked for yet.
const UNSEEN: u32 = u32::MAX;
/// Not in the world yet. In place of a row, it has the frame in which it was first missed.
const ABSENT: u32 = u32::MAX - 1;
const INACTIVE: u32 = u32::MAX - 2;
/// Removed. Its row lasts until its coroutines have cleaned up.
const GONE: u32 = u32::MAX - 3;

/// Checking every owner replaces a list of suspects that is longer than this and an eighth of them.
const LEAST_ROOM: usize = 4096;

/// It lasts as long as its entity, so that later starts find their owner ready.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub entity: Option<Entity>,
    /// Where the entity was last seen. Check it before use: other entities' moves change it.
    pub place: Place,
}

impl Owner {
    #[inline]
    fn is_active(&self) -> bool {
        self.place.archetype < GONE
    }
}

impl Record for Owner {
    fn vacant(_: u32) -> Self {
        Self { entity: None, place: Place { archetype: GONE, row: 0 } }
    }

    fn link(&mut self) -> &mut u32 {
        &mut self.place.row
    }
}

#[derive(Default)]
pub(crate) struct Owners {
    rows: Slab<Owner>,
    by_entity: HashTable<u32>,
    /// Owners to check at the next poll.
    suspects: Vec<u32>,
    sweep: bool,
    absent: Vec<u32>,
    /// The first of the rows that are `GONE`, linked like vacant ones.
    gone: Option<u32>,
    /// The feed of the world in use.
    feed: Option<Arc<Feed>>,
    /// Those of other worlds, since legion cannot unsubscribe.
    idle_feeds: Vec<Arc<Feed>>,
    capacity: usize,
}

#[inline]
fn hash(entity: Option<Entity>) -> u64 {
    entity.map_or(0, hash_of)
}

impl Owners {
    #[inline]
    pub(super) fn get(&self, owner: u32) -> Option<&Owner> {
        self.rows.get(owner)
    }

    pub fn entity(&self, owner: u32) -> Option<Entity> {
        self.rows.get(owner)?.entity
    }

    #[inline]
    pub(super) fn find(&self, entity: Entity) -> Option<u32> {
        self.by_entity
            .find(hash(Some(entity)), |&owner| self.rows[owner].entity == Some(entity))
            .copied()
    }

    /// The entity's index, which is checked at the next poll unless it is known to be active.
    #[inline]
    pub(super) fn intern(&mut self, entity: Entity) -> u32 {
        match self.find(entity) {
            Some(owner) if self.rows[owner].is_active() => owner,
            known => {
                let owner = known.unwrap_or_else(|| self.add(entity));
                self.suspect(owner);
                owner
            }
        }
    }

    /// The owner for a start. Deactivations so far are heeded first, so that they cannot stop it.
    #[inline(always)]
    pub(super) fn admit(&mut self, entity: Option<Entity>, scheduler: &mut Scheduler) -> u32 {
        let Some(entity) = entity else { return NIL };
        if self.feed.as_ref().is_some_and(|feed| feed.deactivated.any()) {
            self.heed_deactivations(scheduler);
        }
        self.intern(entity)
    }

    fn add(&mut self, entity: Entity) -> u32 {
        let (owner, row) = self.rows.claim();
        *row = Owner { entity: Some(entity), place: Place { archetype: UNSEEN, row: 0 } };
        self.by_entity
            .insert_unique(hash(Some(entity)), owner, |&owner| hash(self.rows[owner].entity));
        self.update_room();
        owner
    }

    fn room(&self) -> usize {
        LEAST_ROOM.max(self.by_entity.len() / 8)
    }

    fn update_room(&self) {
        if let Some(feed) = &self.feed {
            feed.set_room(if self.by_entity.is_empty() { 0 } else { self.room() });
        }
    }

    fn suspect(&mut self, owner: u32) {
        self.sweep |= self.suspects.len() >= self.room();
        if !self.sweep {
            self.suspects.push(owner);
        }
    }

    #[inline]
    pub(super) fn prefetch(&self, owner: u32) {
        self.rows.prefetch(owner);
    }

    /// Notes where an active owner is now.
    pub(super) fn relocate(&mut self, owner: u32, place: Place) {
        if self.rows[owner].is_active() {
            self.rows[owner].place = place;
        }
    }

    /// It can still be found until `forget_gone`.
    fn retire(&mut self, owner: u32) {
        self.rows[owner].place =
            Place { archetype: GONE, row: self.gone.replace(owner).unwrap_or(NIL) };
    }

    /// Takes the owners that were retired since `earlier` out of the hash table. If that is most of
    /// it, filling it anew is cheaper than a cache miss for each.
    fn forget_gone(&mut self, earlier: Option<u32>) {
        let rows = &self.rows;
        let next = |owner: &u32| Some(rows[*owner].place.row).filter(|&next| next != NIL);
        let gone =
            std::iter::successors(self.gone, next).take_while(|&owner| Some(owner) != earlier);
        let rehash = |owner: &u32| hash(rows[*owner].entity);
        if gone.clone().count() > rows.end() as usize / 2 {
            self.by_entity.clear();
            for owner in (0..rows.end()).filter(|&owner| rows[owner].place.archetype != GONE) {
                self.by_entity.insert_unique(rehash(&owner), owner, rehash);
            }
            return;
        }
        for owner in gone {
            if let Ok(entry) = self.by_entity.find_entry(rehash(&owner), |&other| other == owner) {
                entry.remove();
            }
        }
    }

    /// Frees the rows of removed owners, unless some fiber may still ask for its entity.
    #[inline]
    pub(super) fn release_gone(&mut self, scheduler: &Scheduler) {
        if let Some(mut owner) = self.gone.take_if(|_| !scheduler.has_doomed()) {
            while owner != NIL {
                let next = self.rows[owner].place.row;
                self.rows[owner].entity = None;
                self.rows.release(owner);
                owner = next;
            }
        }
    }

    fn reserved_room(&self) -> usize {
        if self.capacity == 0 { 0 } else { LEAST_ROOM.max(self.capacity / 4) }
    }

    /// Forgets idle owners, holds the configured capacity, and gives back the rest.
    pub(super) fn fit(&mut self, scheduler: &Scheduler) {
        let gone = self.gone;
        for owner in (0..self.rows.end()).filter(|_| !scheduler.has_doomed()) {
            if self.rows.get(owner).is_some_and(Owner::is_active) && !scheduler.uses_owner(owner) {
                self.retire(owner);
            }
        }
        self.forget_gone(gone);
        self.release_gone(scheduler);
        self.capacity = scheduler.config.capacity;
        let room = self.reserved_room();
        // Rows of the removed linger for a pass, and a half-empty table sheds tombstones in place.
        self.rows.fit(2 * self.capacity);
        let rehash = |owner: &u32| hash(self.rows[*owner].entity);
        self.by_entity.shrink_to(4 * self.capacity, rehash);
        self.by_entity.reserve((4 * self.capacity).saturating_sub(self.by_entity.len()), rehash);
        fit_vec(&mut self.suspects, room);
        fit_vec(&mut self.absent, self.capacity);
        self.feed.iter().for_each(|feed| feed.fit(room));
        self.update_room();
    }

    pub fn bytes(&self) -> usize {
        let feeds: usize = self.feed.iter().chain(&self.idle_feeds).map(|feed| feed.bytes()).sum();
        let lists = vec_bytes(&self.suspects) + vec_bytes(&self.absent);
        self.rows.bytes() + self.by_entity.allocation_size() + lists + feeds
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        for feed in self.feed.iter().chain(&self.idle_feeds) {
            feed.closed.store(true, Ordering::Relaxed);
            feed.set_room(0);
        }
    }
}
