//! Finds the owners that have gone or become inactive, and stops their coroutines.

use std::sync::Arc;

use legion::storage::Archetype;
use legion::{Entity, EntityStore, World};

use super::feed::Feed;
use super::{ABSENT, GONE, INACTIVE, Inactive, Owner, Owners, UNSEEN};
use crate::ecs::columns::{Place, archetypes};
use crate::scheduler::{Scheduler, Scope, log_quietly};
use crate::table::NIL;

impl Owners {
    /// Whether the owner is in the world and active. No event may be waiting for a poll.
    #[inline]
    pub(in crate::ecs) fn confirm(&mut self, owner: u32, world: &World) -> bool {
        let row = &mut self.rows[owner];
        if !row.is_active()
            && let Some(place) = row.entity.and_then(|entity| look_up(world, entity))
        {
            row.place = place;
        }
        row.is_active()
    }

    #[inline]
    pub(in crate::ecs) fn has_absent(&self) -> bool {
        !self.absent.is_empty()
    }

    pub(in crate::ecs) fn is_absent(&self, owner: u32) -> bool {
        self.rows.get(owner).is_some_and(|row| row.place.archetype == ABSENT)
    }

    /// Whether a poll would find nothing.
    #[inline]
    pub(in crate::ecs) fn is_quiet(&self, world: &World) -> bool {
        let quiet =
            |feed: &Feed| feed.world == world.id() && !feed.moved.any() && !feed.deactivated.any();
        self.feed.as_deref().is_some_and(quiet)
            && !self.sweep
            && self.suspects.is_empty()
            && self.absent.is_empty()
    }

    /// Stops the coroutines of owners that have gone or become inactive.
    #[inline]
    pub(in crate::ecs) fn poll(&mut self, world: &mut World, scheduler: &mut Scheduler) {
        if !self.is_quiet(world) {
            self.check_suspects(world, scheduler);
        }
    }

    fn check_suspects(&mut self, world: &mut World, scheduler: &mut Scheduler) {
        self.heed_deactivations(scheduler);
        let same_world = self.feed.as_ref().is_some_and(|feed| feed.world == world.id());
        if let Some(feed) = self.feed.take() {
            let overflowed = feed.moved.drain(|entity| {
                if let Some(owner) = self.find(entity) {
                    self.suspect(owner);
                }
            });
            self.sweep |= overflowed;
            self.feed = Some(feed);
        }
        if !same_world {
            self.switch_to(world);
        }

        let known_places = if same_world { archetypes(world) } else { &[] };
        let mut suspects = std::mem::take(&mut self.suspects);
        let (waiting, gone) = (self.absent.len(), self.gone);
        for at in 0..waiting {
            self.check(self.absent[at], world, known_places, scheduler);
        }
        if std::mem::take(&mut self.sweep) {
            (0..self.rows.end())
                .for_each(|owner| self.check(owner, world, known_places, scheduler));
        } else {
            suspects.iter().for_each(|&owner| self.check(owner, world, known_places, scheduler));
        }
        self.forget_gone(gone);
        suspects.clear();
        self.suspects = suspects;
        self.absent.retain(|&owner| self.rows[owner].place.archetype == ABSENT);
        self.update_room();
    }

    /// An entity that was inactive for a moment loses its coroutines too.
    #[cold]
    pub(super) fn heed_deactivations(&mut self, scheduler: &mut Scheduler) {
        let Some(feed) = self.feed.take_if(|feed| feed.deactivated.any()) else { return };
        let overflowed = feed.deactivated.drain(|entity| {
            if let Some(owner) = self.find(entity).filter(|&owner| self.rows[owner].is_active()) {
                scheduler.stop_scope(Scope::Owner(owner));
                self.rows[owner].place.archetype = INACTIVE;
                self.suspect(owner);
            }
        });
        self.feed = Some(feed);
        self.sweep |= overflowed;
    }

    #[cold]
    fn switch_to(&mut self, world: &mut World) {
        if let Some(feed) = self.feed.take() {
            feed.set_room(0);
            self.idle_feeds.push(feed);
        }
        self.idle_feeds.retain(|feed| Arc::strong_count(feed) > 1);
        let feed = match self.idle_feeds.iter().position(|feed| feed.world == world.id()) {
            Some(at) => self.idle_feeds.swap_remove(at),
            None => Feed::subscribe(world),
        };
        feed.fit(self.reserved_room());
        self.feed = Some(feed);
        self.sweep = true;
    }

    fn check(
        &mut self,
        owner: u32,
        world: &World,
        known_places: &[Archetype],
        scheduler: &mut Scheduler,
    ) {
        let Some(&Owner { entity: Some(entity), place }) = self.rows.get(owner) else { return };
        if place.archetype == GONE || place.holds(entity, known_places) {
            return;
        }
        let frame = scheduler.clocks.time.frame() as u32;
        let has_fibers = scheduler.first_owned(owner) != NIL;
        match (look_up(world, entity), place.archetype) {
            (Some(now), _) => {
                self.rows[owner].place = now;
                if now.archetype == INACTIVE && has_fibers {
                    scheduler.stop_scope(Scope::Owner(owner));
                    if place.archetype >= GONE {
                        log_quietly(|| {
                            log::warn!(
                                "a start on {entity:?} was dropped: the entity is `Inactive`"
                            )
                        });
                    }
                }
            }
            (None, UNSEEN) => {
                self.rows[owner].place = Place { archetype: ABSENT, row: frame };
                self.absent.push(owner);
            }
            (None, ABSENT) if place.row == frame => {}
            (None, was) => {
                scheduler.remove_owner(owner);
                self.retire(owner);
                if was == ABSENT && has_fibers {
                    log_quietly(|| {
                        log::warn!(
                            "a start on {entity:?} was dropped: the entity is not in the world"
                        )
                    });
                }
            }
        }
    }
}

/// The entity's place, with `INACTIVE` for its archetype if it is that.
fn look_up(world: &World, entity: Entity) -> Option<Place> {
    let entry = world.entry_ref(entity).ok()?;
    let place = Place::from(entry.location());
    let is_inactive = entry.archetype().layout().has_component::<Inactive>();
    Some(if is_inactive { Place { archetype: INACTIVE, ..place } } else { place })
}
