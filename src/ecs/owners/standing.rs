//! What the tracker has yet to act on, as a snapshot keeps it.
//!
//! An entity may go after the last pass of a frame. Its coroutines stop only in the next pass, and a snapshot that is taken in
//! between must not change that. Otherwise a game that takes snapshots would play differently from one that does not.

use legion::World;
use serde::{Deserialize, Serialize};

use super::{Tracker, is_active};
use crate::behaviour::OwnerKey;
use crate::ecs::raw::{entity_of, key_of};
use crate::scheduler::Scheduler;
use crate::target::Presence;

/// This is part of the stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Standing {
    /// It has been `Inactive` since the last pass, if only for a moment.
    Deactivated,
    /// It was in the world in the last pass, and has gone or become `Inactive` since.
    Departed,
    /// It has been looked for in this frame, and has until the next to appear.
    Missed,
}

impl Tracker {
    /// Lists the owners that the next poll will act on, without acting on them.
    pub fn standings(&self, world: &World, scheduler: Scheduler<'_>) -> Vec<(OwnerKey, Standing)> {
        let owners = &scheduler.targets.owners;
        let presence = |key| owners.find(key).map(|id| owners[id].presence());
        let (mut deactivated, mut suspects) = (Vec::new(), self.suspects.clone());
        let is_whole = self.feed.as_ref().is_none_or(|feed| {
            feed.deactivated.peek(|entity| deactivated.push(key_of(entity)))
                & feed.moved.peek(|entity| suspects.push(key_of(entity)))
                & (feed.world == world.id())
        });
        if self.must_check_all || !is_whole {
            suspects = owners.iter().map(|(_, key)| key).collect();
        }
        let has_departed = |&key: &OwnerKey| match presence(key) {
            Some(Presence::Active) => !is_active(entity_of(key), world),
            Some(Presence::Inactive) => !world.contains(entity_of(key)),
            _ => false,
        };
        let deactivated =
            deactivated.into_iter().filter(|&key| presence(key) == Some(Presence::Active));
        let missed =
            self.absent.iter().copied().filter(|&key| presence(key) == Some(Presence::Absent));
        (deactivated.map(|key| (key, Standing::Deactivated)))
            .chain(suspects.into_iter().filter(has_departed).map(|key| (key, Standing::Departed)))
            .chain(missed.map(|key| (key, Standing::Missed)))
            .collect()
    }

    /// Has the next poll act as it would have when `standings` gave this list. The restore has just moved the clock.
    pub fn set_standings(&mut self, standings: &[(OwnerKey, Standing)], scheduler: Scheduler<'_>) {
        let owners = &scheduler.targets.owners;
        self.follow_clock(scheduler);
        for key in std::mem::take(&mut self.absent) {
            match owners.find(key).filter(|&id| owners[id].presence() == Presence::Absent) {
                Some(id) if owners.anchors(id).any(|anchor| scheduler.is_script(anchor)) => {
                    owners.set_presence(id, Presence::Unseen);
                    self.suspect(key, scheduler);
                }
                Some(_) => self.absent.push(key),
                None => {}
            }
        }
        for &(key, standing) in standings {
            let (id, owner) = owners.intern(key);
            match standing {
                Standing::Missed if owner.presence() != Presence::Unseen => {}
                Standing::Missed => {
                    owners.set_presence(id, Presence::Absent);
                    self.absent.push(key);
                }
                Standing::Deactivated | Standing::Departed => {
                    owners.set_presence(id, Presence::Active)
                }
            }
            self.suspect(key, scheduler);
        }
        self.update_feed(scheduler);
        for (key, _) in standings.iter().filter(|(_, standing)| *standing == Standing::Deactivated)
        {
            self.feed.iter().for_each(|feed| feed.deactivated.record(entity_of(*key)));
        }
    }

    /// Has the owners that are missing count as missed in this frame, whose number has just been changed.
    pub fn follow_clock(&mut self, scheduler: Scheduler<'_>) {
        self.missed_in = scheduler.time().frame();
    }
}
