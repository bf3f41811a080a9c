//! Stop, pause and speed for a whole target, in time proportional to the fibers it covers.

use super::Scheduler;
use super::groups::Key;
use super::phases::Queue;
use super::run_lists::{Seat, vacate};
use super::slot::{Flags, State};
use crate::behaviour::{CoroutineId, Reason, Tag};
use crate::table::NIL;
use crate::time::Clock;

/// Products of speeds are kept in this range, or at zero, so that no wait overflows.
const SLOWEST: f64 = 1e-12;
const FASTEST: f64 = 1e12;

/// A target, with its owner as an index.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Id(CoroutineId),
    Owner(u32),
    Tag(Tag),
    OwnerTag(u32, Tag),
}

impl Scope {
    fn key(self) -> Result<Key, CoroutineId> {
        match self {
            Self::Id(id) => Err(id),
            Self::Owner(owner) => Ok(Key::Owner(owner)),
            Self::Tag(tag) => Ok(Key::Tag(tag)),
            Self::OwnerTag(owner, tag) => Ok(Key::OwnerTag(owner, tag)),
        }
    }
}

/// What was set on one target.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tuning {
    pub speed: f64,
    pub paused: bool,
}

impl Tuning {
    pub const NORMAL: Self = Self { speed: 1.0, paused: false };

    fn and(self, other: Self) -> Self {
        let speed = (self.speed * other.speed).min(FASTEST);
        Self {
            speed: if speed < SLOWEST { 0.0 } else { speed },
            paused: self.paused || other.paused,
        }
    }
}

impl Scheduler {
    pub fn stop_scope(&mut self, scope: Scope) {
        match scope.key() {
            Err(id) => self.find(id).into_iter().for_each(|fiber| self.stop(fiber)),
            Ok(Key::Owner(owner)) => {
                while self.first_owned(owner) != NIL {
                    self.stop(self.first_owned(owner));
                }
            }
            Ok(key) => {
                while let Some(fiber) = self.groups.first_member(key) {
                    self.stop(fiber);
                }
            }
        }
    }

    pub fn stop_all(&mut self) {
        for fiber in 0..self.slots.end() {
            if self.slots.get(fiber).is_some_and(|slot| self.is_top_level(slot)) {
                self.stop(fiber);
            }
        }
    }

    /// Stops an owner's fibers, wakes those that watch it, and forgets what was set on it.
    pub fn remove_owner(&mut self, owner: u32) {
        self.stop_scope(Scope::Owner(owner));
        self.wake_watchers(Key::Despawned(owner), Reason::Despawned);
        self.groups.forget_owner(owner);
    }

    #[inline]
    pub fn first_owned(&self, owner: u32) -> u32 {
        self.owned.get(owner as usize).copied().unwrap_or(NIL)
    }

    /// Whether anything refers to this owner. Only between passes, with nothing doomed.
    pub fn uses_owner(&self, owner: u32) -> bool {
        let keys = [Key::Owner(owner), Key::TunedTags(owner), Key::Despawned(owner)];
        self.first_owned(owner) != NIL
            || keys.into_iter().any(|key| self.groups.find(key).is_some())
    }

    pub fn tuning(&self, scope: Scope) -> Tuning {
        match scope.key() {
            Ok(key) => self.groups.tuning(key),
            Err(id) => self
                .find(id)
                .and_then(|fiber| self.details.get(self.slots[fiber].detail))
                .map_or(Tuning::NORMAL, |detail| detail.tuning),
        }
    }

    pub fn tune(&mut self, scope: Scope, change: impl FnOnce(&mut Tuning)) {
        let before = self.tuning(scope);
        let mut tuning = before;
        change(&mut tuning);
        if tuning == before {
            return;
        }
        match scope.key() {
            Err(id) => {
                let Some(fiber) = self.find(id) else { return };
                let detail = self.detail_of(fiber);
                self.details[detail].tuning = tuning;
                self.retune_tree(fiber);
            }
            Ok(key) => {
                let group = self.groups.find_or_add(key);
                let mut membership = self.groups.after(group, NIL);
                self.groups.set_tuning(group, tuning);
                while membership != NIL {
                    self.retune_tree(self.groups.memberships[membership].member);
                    membership = self.groups.after(group, membership);
                }
            }
        }
        if let Scope::Owner(owner) = scope {
            let mut fiber = self.first_owned(owner);
            while fiber != NIL {
                self.retune_tree(fiber);
                fiber = self.slots.after(self.first_owned(owner), fiber);
            }
        }
        self.purge_if_worthwhile();
    }

    fn retune_tree(&mut self, fiber: u32) {
        let top = self.slots[fiber].detail;
        if top == NIL {
            self.retune(fiber);
        }
        let mut at = top;
        while at != NIL {
            let changed =
                !self.flags_of(at).has(Flags::STOPPED) && self.retune(self.details[at].fiber);
            at = self.next_downwards(top, at, changed);
        }
    }

    /// Everything that covers a fiber, given that its parent is up to date.
    fn combined_tuning(&self, fiber: u32) -> Tuning {
        let slot = &self.slots[fiber];
        let mut tuning = Tuning::NORMAL;
        let mut parent = NIL;
        if let Some(detail) = self.details.get(slot.detail) {
            parent = detail.parent;
            if let Some(above) = self.details.get(parent) {
                tuning =
                    Tuning { speed: above.speed, paused: self.flags_of(parent).has(Flags::PAUSED) };
            }
            let groups = self.groups_of(slot.detail).map(|group| self.groups.groups[group].tuning);
            tuning = groups.fold(tuning.and(detail.tuning), Tuning::and);
        }
        if slot.links.next != NIL && self.groups.tuned > 0 {
            let of_owner = self.groups.tuning(Key::Owner(slot.owner));
            let inherited =
                || self.lineage(parent).any(|above| self.slots[above.fiber].owner == slot.owner);
            if of_owner != Tuning::NORMAL && !inherited() {
                tuning = tuning.and(of_owner);
            }
        }
        tuning
    }

    /// Brings one fiber's speed, pause and wait up to date, and says whether anything changed.
    pub(super) fn retune(&mut self, fiber: u32) -> bool {
        let Tuning { speed, paused } = self.combined_tuning(fiber);
        let slot = &self.slots[fiber];
        let (clock, was_paused) = (slot.clock, slot.flags.has(Flags::PAUSED));
        let old_speed = self.details.get(slot.detail).map_or(1.0, |detail| detail.speed);
        if (speed, paused) == (old_speed, was_paused) {
            return false;
        }
        let (left, alarm_rate) = (self.until_mark(fiber), self.alarm_rate(fiber));
        self.slots[fiber].flags.set(Flags::PAUSED, paused);
        if speed != old_speed {
            let detail = self.detail_of(fiber);
            self.details[detail].speed = speed;
        }
        if clock != Clock::None && (paused != was_paused || clock.heeds_speed()) {
            self.set_mark(fiber, clock, left);
            if self.slots[fiber].state == State::Timer {
                self.cancelled += 1;
                self.file_timer(fiber);
            }
        }
        self.retune_alarms(fiber, alarm_rate);
        if paused != was_paused {
            self.follow_pause(fiber, paused);
        }
        true
    }

    /// Fibers with tickets stay in their queues when paused, and are held when their turn comes.
    fn follow_pause(&mut self, fiber: u32, paused: bool) {
        let slot = &mut self.slots[fiber];
        match slot.state {
            State::Listed if paused => {
                vacate(&mut self.chunks, slot.token);
                let is_due = self.run_lists.due.get(slot.token, 1) == 1;
                slot.state = if is_due { State::HeldFrameDue } else { State::HeldFrame };
                self.cancelled += 1;
            }
            _ if paused => {}
            State::HeldFrame => _ = self.enlist(fiber, Seat::NONE),
            State::HeldFrameDue => self.enlist_due(fiber),
            State::HeldStart => self.queue_start(fiber),
            State::HeldPhase => {
                let phase = slot.mark as u8;
                self.enqueue(fiber, phase, Queue::NextWaiters);
            }
            State::Blocked if slot.is_for(Reason::Held) => self.wake(fiber, Reason::Held),
            State::Blocked if slot.is_for(Reason::HeldReceiver) => {
                self.wake(fiber, Reason::HeldReceiver);
            }
            _ => {}
        }
    }
}
