//! What the tracker has yet to act on, as a snapshot keeps it.
//!
//! An entity may go after the last pass of a frame. Its coroutines stop only in the next pass, and a snapshot that is taken in
//! between must not change that. Otherwise a game that takes snapshots would play differently from one that does not.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Tracker, is_active};
use crate::behaviour::OwnerKey;
use crate::host::{self, World, entity_of, key_of};
use crate::scheduler::Scheduler;
use crate::target::Presence;
use crate::tree::{Flags, Node};

/// This is part of the stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Standing {
    /// It has been `Inactive` since the last pass, if only for a moment.
    Deactivated,
    /// It was in the world in the last pass, and has gone or become `Inactive` since.
    Departed,
    /// It has been looked for in this frame, and has until the next to appear.
    Missed,
    /// Its stopped scripts belong to an entity that has gone, although another may have its id.
    Replaced,
}

/// The root of each script and the arm of each `on` in one, on a host that reuses ids.
fn scripts_of_reused_ids(scheduler: Scheduler<'_>) -> impl Iterator<Item = Node<'_>> {
    let anchors = host::REUSES_IDS.then(|| scheduler.parts().targets.anchors.iter());
    anchors
        .into_iter()
        .flatten()
        .filter(move |&(id, _)| scheduler.is_numbered(id))
        .map(move |(id, _)| scheduler.node_of(id))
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
                & (feed.world == host::world_id(world))
        });
        if self.must_check_all || !is_whole {
            suspects = owners.iter().map(|(_, key)| key).collect();
        }
        let has_departed = |&key: &OwnerKey| match presence(key) {
            Some(Presence::Active) => !is_active(entity_of(key), world),
            Some(Presence::Inactive) => host::find(world, entity_of(key)).is_none(),
            _ => false,
        };
        let deactivated =
            deactivated.into_iter().filter(|&key| presence(key) == Some(Presence::Active));
        let missed =
            self.absent.iter().copied().filter(|&key| presence(key) == Some(Presence::Absent));
        let is_orphan = |root: &Node<'_>| {
            let place = || Some(host::find(world, entity_of(root.owner()?))?.place);
            root.is(Flags::STOPPED) && place() != Some(root.place())
        };
        (deactivated.map(|key| (key, Standing::Deactivated)))
            .chain(suspects.into_iter().filter(has_departed).map(|key| (key, Standing::Departed)))
            .chain(missed.map(|key| (key, Standing::Missed)))
            .chain(
                scripts_of_reused_ids(scheduler)
                    .filter(is_orphan)
                    .filter_map(|root| Some((root.owner()?, Standing::Replaced))),
            )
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
        let gone = |wanted| {
            standings.iter().filter(move |it| host::REUSES_IDS && it.1 == wanted).map(|it| it.0)
        };
        let [deactivated, replaced] =
            [Standing::Deactivated, Standing::Replaced].map(|it| FxHashSet::from_iter(gone(it)));
        for root in scripts_of_reused_ids(scheduler) {
            // No entity is at place 0, so their cleanups cannot reach the one that has the id now.
            let is_gone = |key| {
                deactivated.contains(&key) || root.is(Flags::STOPPED) && replaced.contains(&key)
            };
            root.walk(|node| {
                node.owner().filter(|&key| is_gone(key)).inspect(|_| node.set_place(0));
                true
            });
        }
        for &(key, standing) in standings {
            let (id, owner) = owners.intern(key);
            match standing {
                Standing::Replaced => {}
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
