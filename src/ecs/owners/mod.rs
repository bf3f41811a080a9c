//! Notices which owners have appeared, gone or become inactive, and stops their coroutines.
//!
//! Only the owners that the host's events name are looked up in the world. If there were too many
//! events to keep, every owner is.

#[cfg(feature = "save")]
mod standing;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Target;
use super::feed::{Feed, Found};
use crate::behaviour::OwnerKey;
use crate::collections::Storage;
use crate::host::{self, Entity, World, WorldId, entity_of, key_of, world_id};
use crate::scheduler::{Owning, Rank, Scheduler, log_quietly};
use crate::target::{self, Owner, OwnerId, Presence, Watched};
#[cfg(feature = "save")]
pub(crate) use standing::Standing;

/// A list of owners to check is given up once it is longer than this and than an eighth of them.
const LEAST_ROOM: usize = 4096;

#[derive(Default)]
pub(crate) struct Tracker {
    /// The owners to check at the next poll, unless it must check them all.
    suspects: Vec<OwnerKey>,
    must_check_all: bool,
    /// The owners that were first missed in the frame `missed_in`. They have until the next to appear.
    absent: Vec<OwnerKey>,
    missed_in: u64,
    /// The owners that one poll finds to have gone, while they are sorted. It is empty between polls.
    leaving: Vec<(Rank, usize, OwnerKey)>,
    /// The owners that the host must be given, with the world to itself, before that next changes.
    pub unwatched: Vec<Entity>,
    /// The feed of the world in use.
    feed: Option<Arc<Feed>>,
    /// Those of other worlds, since a subscription cannot be ended.
    idle_feeds: Vec<Arc<Feed>>,
    capacity: usize,
}

fn room(scheduler: Scheduler<'_>) -> usize {
    LEAST_ROOM.max(scheduler.targets.owners.len() / 8)
}

impl Tracker {
    pub fn with_capacity(capacity: usize) -> Self {
        let mut tracker = Self::default();
        tracker.capacity = capacity;
        tracker.fit();
        tracker
    }

    /// The owner for a start. Unless it is known to be active, it is checked at the next poll.
    #[inline(always)]
    pub fn admit(&mut self, entity: Entity, scheduler: Scheduler<'_>) -> Owning {
        self.heed_deactivations(scheduler);
        let (id, owner) = self.mention(key_of(entity), scheduler);
        Owning { id, key: key_of(entity), place: owner.place.get() }
    }

    /// Makes sure that what is set on a target is forgotten when the target's entity goes.
    pub fn note_target(&mut self, target: Target, scheduler: Scheduler<'_>) {
        if let target::Target::Owner(key, _) = target.0 {
            if host::REUSES_IDS {
                self.heed_deactivations(scheduler);
            }
            self.mention(key, scheduler);
        }
    }

    #[inline(always)]
    fn mention<'t>(&mut self, key: OwnerKey, scheduler: Scheduler<'t>) -> (OwnerId, &'t Owner) {
        let (id, owner) = scheduler.parts().targets.owners.intern(key);
        if host::REUSES_IDS || owner.presence() != Presence::Active {
            self.suspect(key, scheduler);
        }
        (id, owner)
    }

    /// Like `admit`, for a caller that has just looked for the entity. This also says whether it is active.
    #[inline]
    pub fn confirm(
        &mut self,
        (id, key): (OwnerId, OwnerKey),
        found: Option<Found>,
        scheduler: Scheduler<'_>,
    ) -> (Owning, bool) {
        let owners = &scheduler.targets.owners;
        if let Some(found @ Found { place, is_inactive }) = found {
            if host::REUSES_IDS {
                heed_replacement(id, key, found, scheduler);
                if owners[id].presence() != Presence::Active {
                    place_starts(id, place, scheduler);
                }
            }
            owners[id].place.set(place);
            owners
                .set_presence(id, if is_inactive { Presence::Inactive } else { Presence::Active });
        }
        let is_active = found.is_some_and(|found| !found.is_inactive);
        if !is_active {
            self.suspect(key, scheduler);
        }
        self.update_feed(scheduler);
        (Owning { id, key, place: found.map_or(0, |found| found.place) }, is_active)
    }

    fn suspect(&mut self, key: OwnerKey, scheduler: Scheduler<'_>) {
        self.must_check_all |= self.suspects.len() >= room(scheduler);
        if !self.must_check_all {
            self.suspects.push(key);
        }
    }

    /// Has the feed ignore all events while this entity is removed, which saves taking its locks. The entity becomes a suspect, so
    /// `poll_again` has work to do and turns the feed on again. The caller must call that before anything else changes the world.
    #[cfg(segue_host = "legion")]
    #[inline]
    pub fn expect_removal(&mut self, entity: Entity, scheduler: Scheduler<'_>) {
        self.feed.iter().for_each(|feed| feed.set_room(0));
        self.suspect(key_of(entity), scheduler);
    }

    /// Tells the feed which events are of interest now.
    #[inline]
    fn update_feed(&self, scheduler: Scheduler<'_>) {
        if let Some(feed) = &self.feed {
            feed.set_room(if scheduler.targets.owners.len() == 0 { 0 } else { room(scheduler) });
            feed.wants_arrivals.store(!self.absent.is_empty(), Relaxed);
        }
    }

    /// Stops the coroutines of owners that have been inactive since the last poll, even for a moment.
    /// A start does this first, so that an earlier deactivation cannot stop it.
    #[inline(always)]
    pub fn heed_deactivations(&mut self, scheduler: Scheduler<'_>) {
        if self.feed.as_ref().is_some_and(|feed| feed.deactivated.any()) {
            self.stop_deactivated(scheduler);
        }
    }

    #[cold]
    fn stop_deactivated(&mut self, scheduler: Scheduler<'_>) {
        let (Some(feed), owners) = (self.feed.take(), &scheduler.targets.owners) else { return };
        self.must_check_all |= feed.deactivated.drain(|entity| {
            if let Some(id) =
                owners.find(key_of(entity)).filter(|&id| owners[id].presence() == Presence::Active)
            {
                if host::REUSES_IDS {
                    scheduler.remove_owner(id, key_of(entity));
                    return;
                }
                _ = scheduler.stop_all_but_new_scripts(id) || scheduler.stop_owner(id);
                owners.set_presence(id, Presence::Inactive);
                self.suspect(key_of(entity), scheduler);
            }
        });
        self.feed = Some(feed);
    }

    /// The feed of the world that was last polled.
    #[inline]
    pub fn feed(&self) -> Option<&Arc<Feed>> {
        self.feed.as_ref()
    }

    /// Whether a poll would find nothing.
    #[inline]
    pub fn is_quiet(&self, world: WorldId, scheduler: Scheduler<'_>) -> bool {
        let is_quiet =
            |feed: &Feed| feed.world == world && !feed.moved.any() && !feed.deactivated.any();
        self.feed.as_deref().is_some_and(is_quiet)
            && !self.must_check_all
            && self.suspects.is_empty()
            && (!host::WATCHES_LATER || self.unwatched.is_empty())
            && (self.absent.is_empty()
                || host::HEARS_ARRIVALS && self.missed_in == scheduler.time().frame())
    }

    /// Brings the owners up to date with the world.
    #[inline]
    pub fn poll(&mut self, world: &mut World, scheduler: Scheduler<'_>) {
        if self.feed.as_ref().is_none_or(|feed| feed.world != world_id(world)) {
            self.take_events(scheduler);
            self.switch_to(world);
        }
        self.poll_again(world, scheduler);
    }

    /// Like `poll`, for the world that was last polled.
    #[inline]
    pub fn poll_again(&mut self, world: &World, scheduler: Scheduler<'_>) {
        if !self.is_quiet(world_id(world), scheduler) {
            self.check_changes(world, scheduler);
        }
    }

    #[inline]
    fn take_events(&mut self, scheduler: Scheduler<'_>) {
        self.heed_deactivations(scheduler);
        if let Some(feed) = self.feed.take_if(|feed| feed.moved.any()) {
            self.must_check_all |=
                feed.moved.drain(|entity| self.suspect(key_of(entity), scheduler));
            self.feed = Some(feed);
        }
    }

    fn check_changes(&mut self, world: &World, scheduler: Scheduler<'_>) {
        self.take_events(scheduler);
        // This undoes `expect_removal` even if a check panics.
        self.update_feed(scheduler);
        let (owners, frame) = (&scheduler.targets.owners, scheduler.time().frame());
        if !host::HEARS_ARRIVALS {
            self.suspects.extend(
                self.absent.iter().filter(|&&key| host::find(world, entity_of(key)).is_some()),
            );
        }
        if std::mem::replace(&mut self.missed_in, frame) != frame {
            self.absent.drain(..).for_each(|key| expire(key, world, scheduler));
        }
        let mut check_now = |key| match owners.find(key).map(|id| check(id, key, world, scheduler))
        {
            Some(Checked::Missed) => self.absent.push(key),
            Some(Checked::Found) => {
                let is_unwatched = |feed| !host::is_watched(world, entity_of(key), feed);
                self.unwatched
                    .extend(self.feed.as_ref().is_some_and(is_unwatched).then(|| entity_of(key)));
            }
            _ => {}
        };
        // Neither the order of the events nor that of the table survives a restore, so scripts must not depend on them.
        let must_sort = scheduler.has_scripts() && (self.must_check_all || self.suspects.len() > 1);
        let mut visit = |key| match must_sort && !is_active(entity_of(key), world) {
            true => self.leaving.push((scheduler.rank_of_owner(key), self.leaving.len(), key)),
            false => check_now(key),
        };
        if std::mem::take(&mut self.must_check_all) {
            self.suspects.clear();
            owners.iter().for_each(|(_, key)| visit(key));
        }
        self.suspects.drain(..).for_each(visit);
        if must_sort {
            self.leaving.sort_unstable_by_key(|&(rank, turn, _)| (rank, turn));
            self.leaving.drain(..).for_each(|(_, _, key)| check_now(key));
        }
        self.update_feed(scheduler);
    }

    #[cold]
    fn switch_to(&mut self, world: &mut World) {
        if let Some(feed) = self.feed.take() {
            feed.set_room(0);
            self.idle_feeds.push(feed);
        }
        self.idle_feeds.retain(|feed| Arc::strong_count(feed) > 1);
        let feed = match self.idle_feeds.iter().position(|feed| feed.world == world_id(world)) {
            Some(at) => self.idle_feeds.swap_remove(at),
            None => Feed::subscribe(world),
        };
        feed.fit(self.reserved_room());
        self.feed = Some(feed);
        self.must_check_all = true;
    }

    fn reserved_room(&self) -> usize {
        if self.capacity == 0 { 0 } else { LEAST_ROOM.max(self.capacity / 4) }
    }

    /// Holds the configured capacity, and gives back the rest.
    pub fn fit(&mut self) {
        let room = self.reserved_room();
        self.suspects.fit(room);
        self.absent.fit(self.capacity);
        self.leaving.fit(0);
        self.unwatched.fit(if host::WATCHES_LATER { self.capacity } else { 0 });
        self.feed.iter().for_each(|feed| feed.fit(room));
    }

    pub fn bytes(&self) -> usize {
        let feeds: usize = self.feed.iter().chain(&self.idle_feeds).map(|feed| feed.bytes()).sum();
        self.suspects.bytes()
            + self.absent.bytes()
            + self.leaving.bytes()
            + self.unwatched.bytes()
            + feeds
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        for feed in self.feed.iter().chain(&self.idle_feeds) {
            feed.closed.store(true, Relaxed);
            feed.set_room(0);
            // The world keeps the feed until its next event.
            feed.fit(0);
        }
    }
}

enum Checked {
    Found,
    /// It is not in the world, and has until the next frame to appear.
    Missed,
    Other,
}

pub(super) fn is_active(entity: Entity, world: &World) -> bool {
    host::find(world, entity).is_some_and(|found| !found.is_inactive)
}

/// Where ids are reused, a place says which entity has the id. An old one may have left the world without being dropped.
fn heed_replacement(id: OwnerId, key: OwnerKey, found: Found, scheduler: Scheduler<'_>) {
    let owners = &scheduler.targets.owners;
    if owners[id].presence() == Presence::Active && owners[id].place.get() != found.place {
        scheduler.renew_owner(id, key);
        owners.set_presence(id, Presence::Unseen);
    }
}

/// Gives an owner's queued starts its place. They were queued with none, or with that of an earlier entity with the same id.
fn place_starts(id: OwnerId, place: u64, scheduler: Scheduler<'_>) {
    scheduler
        .targets
        .owners
        .anchors(id)
        .for_each(|anchor| scheduler.node_of(anchor).set_place(place));
}

/// Looks for one owner in the world, and acts on what has become of it.
fn check(id: OwnerId, key: OwnerKey, world: &World, scheduler: Scheduler<'_>) -> Checked {
    let (entity, owners) = (entity_of(key), &scheduler.targets.owners);
    let found = host::find(world, entity);
    if host::REUSES_IDS && owners[id].presence() == Presence::Active {
        let Some(found) = found else {
            scheduler.remove_owner(id, key);
            return Checked::Other;
        };
        heed_replacement(id, key, found, scheduler);
    }
    let was = owners[id].presence();
    found.into_iter().for_each(|found| owners[id].place.set(found.place));
    match (found.map(|found| found.is_inactive), was) {
        (Some(false), Presence::Active) => {}
        (Some(false), _) => {
            owners.set_presence(id, Presence::Active);
            place_starts(id, owners[id].place.get(), scheduler);
        }
        (Some(true), was) => {
            owners.set_presence(id, Presence::Inactive);
            if scheduler.stop_owner(id) && was != Presence::Active {
                warn_dropped(entity, "`Inactive`");
            }
        }
        (None, Presence::Unseen) => {
            owners.set_presence(id, Presence::Absent);
            return Checked::Missed;
        }
        (None, Presence::Absent) => {}
        (None, _) if scheduler.stop_all_but_new_scripts(id) => {
            scheduler.wake_watchers(Watched::Owner(key));
            owners.set_presence(id, Presence::Absent);
            return Checked::Missed;
        }
        (None, Presence::Active | Presence::Inactive) => _ = scheduler.remove_owner(id, key),
    }
    if found.is_some() { Checked::Found } else { Checked::Other }
}

/// Gives up on an owner that was missed in an earlier frame, unless it has appeared.
fn expire(key: OwnerKey, world: &World, scheduler: Scheduler<'_>) {
    let (entity, owners) = (entity_of(key), &scheduler.targets.owners);
    if let Some(id) = owners.find(key).filter(|&id| owners[id].presence() == Presence::Absent)
        && host::find(world, entity).is_none()
        && scheduler.remove_owner(id, key)
    {
        warn_dropped(entity, "not in the world");
    }
}

#[cold]
fn warn_dropped(entity: Entity, because_it_is: &str) {
    log_quietly(|| log::warn!("a start on {entity:?} was dropped: the entity is {because_it_is}"));
}
