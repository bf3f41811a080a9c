//! Sets of fibers that are found by a key: those with a tag, and those that watch for an end.
//! A group also holds the speed and pause that were set on its key.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Scheduler;
use super::control::Tuning;
use super::slot::Flags;
use crate::behaviour::Tag;
use crate::table::{Linked, Links, NIL, Record, Slab};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// Has no members: an owner's fibers are in its ring.
    Owner(u32),
    Tag(Tag),
    OwnerTag(u32, Tag),
    /// Its members are not fibers, but this owner's `OwnerTag` groups that are tuned.
    TunedTags(u32),
    /// Those that wait for this fiber's end.
    Ended(u32),
    /// Those that wait for this owner's removal.
    Despawned(u32),
}

impl Key {
    /// Like `==` for a group of watchers, without running a tag's own comparison.
    pub fn is_same_watch(self, watch: Self) -> bool {
        self.is_watch() && self == watch
    }

    pub fn is_watch(self) -> bool {
        matches!(self, Self::Ended(_) | Self::Despawned(_))
    }
}

/// It exists while it has members or is tuned.
pub(super) struct Group {
    pub key: Key,
    pub tuning: Tuning,
    hash: u64,
    first: u32,
    /// Its membership of `TunedTags`.
    listing: u32,
}

pub(super) struct Membership {
    pub member: u32,
    pub group: u32,
    /// The member's next membership.
    pub also: u32,
    links: Links,
}

#[derive(Default)]
pub(super) struct Groups {
    pub groups: Slab<Group>,
    pub memberships: Slab<Membership>,
    by_key: HashTable<u32>,
    /// The number of groups that are tuned.
    pub tuned: usize,
}

impl Groups {
    pub fn find(&self, key: Key) -> Option<u32> {
        if self.by_key.is_empty() {
            return None;
        }
        self.by_key
            .find(FxBuildHasher.hash_one(key), |&group| self.groups[group].key == key)
            .copied()
    }

    pub fn find_or_add(&mut self, key: Key) -> u32 {
        self.find(key).unwrap_or_else(|| {
            let hash = FxBuildHasher.hash_one(key);
            let (index, group) = self.groups.claim();
            *group = Group { key, hash, ..Group::vacant(0) };
            self.by_key.insert_unique(hash, index, |&group| self.groups[group].hash);
            index
        })
    }

    pub fn tuning(&self, key: Key) -> Tuning {
        self.find(key).map_or(Tuning::NORMAL, |group| self.groups[group].tuning)
    }

    pub fn set_tuning(&mut self, group: u32, tuning: Tuning) {
        let before = std::mem::replace(&mut self.groups[group].tuning, tuning);
        let (was, is) = (before != Tuning::NORMAL, tuning != Tuning::NORMAL);
        self.tuned = self.tuned + usize::from(is) - usize::from(was);
        if let Key::OwnerTag(owner, _) = self.groups[group].key {
            if is && !was {
                let tuned_tags = self.find_or_add(Key::TunedTags(owner));
                self.groups[group].listing = self.add(tuned_tags, group, NIL);
            } else if was && !is {
                self.remove(self.groups[group].listing);
            }
        }
        self.drop_if_idle(group);
    }

    /// Forgets the speeds and pauses of an owner that is gone.
    pub fn forget_owner(&mut self, owner: u32) {
        while let Some(group) = self.first_member(Key::TunedTags(owner)) {
            self.set_tuning(group, Tuning::NORMAL);
        }
        if let Some(group) = self.find(Key::Owner(owner)) {
            self.set_tuning(group, Tuning::NORMAL);
        }
    }

    pub fn first_member(&self, key: Key) -> Option<u32> {
        let membership = self.memberships.get(self.groups[self.find(key)?].first)?;
        Some(membership.member)
    }

    /// The group's membership after `membership`, or its first one if that is `NIL`.
    pub fn after(&self, group: u32, membership: u32) -> u32 {
        let first = self.groups[group].first;
        if membership == NIL { first } else { self.memberships.after(first, membership) }
    }

    fn add(&mut self, group: u32, member: u32, also: u32) -> u32 {
        let (index, membership) = self.memberships.claim();
        *membership = Membership { member, group, also, links: Links::NONE };
        self.groups[group].first = self.memberships.link_last(self.groups[group].first, index);
        index
    }

    fn remove(&mut self, membership: u32) {
        let group = self.memberships[membership].group;
        self.groups[group].first = self.memberships.unlink(self.groups[group].first, membership);
        self.memberships.release(membership);
        self.drop_if_idle(group);
    }

    fn drop_if_idle(&mut self, index: u32) {
        let group = &self.groups[index];
        if group.first == NIL && group.tuning == Tuning::NORMAL {
            if let Ok(entry) = self.by_key.find_entry(group.hash, |&other| other == index) {
                entry.remove();
            }
            self.groups.release(index);
        }
    }

    /// Holds room for `fibers` that each have a tag on an owner.
    pub fn fit(&mut self, fibers: usize) {
        self.groups.fit(fibers + fibers / 8);
        self.memberships.fit(2 * fibers);
        // A table that is at most half full clears its tombstones without allocating.
        let hash = |group: &u32| self.groups[*group].hash;
        self.by_key.shrink_to(3 * fibers, hash);
        self.by_key.reserve((3 * fibers).saturating_sub(self.by_key.len()), hash);
    }

    pub fn bytes(&self) -> usize {
        self.groups.bytes() + self.memberships.bytes() + self.by_key.allocation_size()
    }
}

impl Scheduler {
    pub(super) fn join_group(&mut self, fiber: u32, key: Key) {
        if !self.slots[fiber].flags.has(Flags::STOPPED) {
            let group = self.groups.find_or_add(key);
            let detail = self.detail_of(fiber);
            if !self.groups_of(detail).any(|joined| joined == group) {
                let memberships = &mut self.details[detail].memberships;
                *memberships = self.groups.add(group, fiber, *memberships);
            }
        }
    }

    /// The groups that a fiber is in, the latest first.
    pub(super) fn groups_of(&self, detail: u32) -> impl Iterator<Item = u32> {
        let memberships = &self.groups.memberships;
        let first = memberships.get(self.details[detail].memberships);
        std::iter::successors(first, |membership| memberships.get(membership.also))
            .map(|membership| membership.group)
    }

    /// Takes a fiber that has a detail out of the groups whose keys `leaves` picks.
    #[inline]
    pub(super) fn leave_groups(&mut self, fiber: u32, leaves: impl Fn(Key) -> bool) {
        let detail = self.slots[fiber].detail;
        let (mut before, mut membership) = (NIL, self.details[detail].memberships);
        while membership != NIL {
            let Membership { group, also, .. } = self.groups.memberships[membership];
            if leaves(self.groups.groups[group].key) {
                self.groups.remove(membership);
                match before {
                    NIL => self.details[detail].memberships = also,
                    _ => self.groups.memberships[before].also = also,
                }
            } else {
                before = membership;
            }
            membership = also;
        }
    }
}

impl Record for Group {
    fn vacant(_: u32) -> Self {
        Self { key: Key::Owner(NIL), tuning: Tuning::NORMAL, hash: 0, first: NIL, listing: NIL }
    }

    fn link(&mut self) -> &mut u32 {
        &mut self.listing
    }
}

impl Record for Membership {
    fn vacant(_: u32) -> Self {
        Self { member: NIL, group: NIL, also: NIL, links: Links::NONE }
    }

    fn link(&mut self) -> &mut u32 {
        &mut self.also
    }
}

impl Linked for Membership {
    fn links(&self) -> Links {
        self.links
    }

    fn links_mut(&mut self) -> &mut Links {
        &mut self.links
    }
}
