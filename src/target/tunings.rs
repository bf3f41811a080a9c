//! The speed and the pause that have been set on each target.

use std::cell::Cell;

use super::{Aim, Marks, Subject, TagId, Targets};
use crate::behaviour::OwnerKey;
use crate::collections::{Groups, Map, ids, storage};

ids! { struct ListingId; }

/// What was set on one target.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tuning {
    pub speed: f64,
    pub paused: bool,
}

impl Tuning {
    pub const NORMAL: Self = Self { speed: 1.0, paused: false };
}

/// The fields of a `Tuning` are repeated, so that the listing fits into their padding.
#[derive(Clone, Copy)]
struct Entry {
    speed: f64,
    paused: bool,
    listing: Option<ListingId>,
}

#[derive(Default)]
pub(super) struct Tunings {
    /// Targets that are not here are normal. One that names an owner is also listed in `by_owner`.
    entries: Map<Aim, Entry>,
    /// The tags of each owner's entries, so that they can all be forgotten with it.
    by_owner: Groups<OwnerKey, ListingId, Option<TagId>>,
    /// Counts the changes to `entries`.
    version: Cell<u64>,
}

storage!(for Tunings: entries, by_owner);

impl Tunings {
    /// Whether every target is normal.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn any_on_owners(&self) -> bool {
        !self.by_owner.is_empty()
    }

    #[inline]
    pub fn get(&self, aim: Aim) -> Tuning {
        self.entries
            .get(aim)
            .map_or(Tuning::NORMAL, |Entry { speed, paused, .. }| Tuning { speed, paused })
    }

    pub fn set(&self, aim: Aim, tuning @ Tuning { speed, paused }: Tuning) {
        self.version.update(|version| version + 1);
        let listing = match (self.entries.get(aim), aim) {
            (Some(entry), _) => entry.listing,
            (None, Aim::Owner(owner, tag)) => Some(self.by_owner.insert(owner, tag).0),
            (None, _) => None,
        };
        if tuning != Tuning::NORMAL {
            return self.entries.insert(aim, Entry { speed, paused, listing });
        }
        self.entries.remove(aim);
        if let Some(listing) = listing {
            self.by_owner.remove(listing);
        }
    }
}

impl Targets {
    /// What is set and held on this very target.
    pub fn tuning(&self, aim: Aim) -> Tuning {
        let (set, held) = (self.tunings.get(aim), self.holds.total(Subject::Target(aim)));
        Tuning { speed: (held.speed * set.speed).value(), paused: set.paused || held.is_paused }
    }

    /// Changes what is set on a target, and says whether that made a difference.
    pub fn tune(&self, aim: Aim, change: impl FnOnce(&mut Tuning)) -> bool {
        let before = self.tunings.get(aim);
        let mut after = before;
        change(&mut after);
        if after == before {
            return false;
        }
        // A tag is kept for as long as something is set on it, so that it covers later starts.
        match aim.tag() {
            Some(tag) if before == Tuning::NORMAL => self.labels.retain_tag(tag),
            Some(tag) if after == Tuning::NORMAL => self.labels.release_tag(tag),
            _ => {}
        }
        if let Aim::Coroutine(key) = aim {
            self.anchors[key.id].set(Marks::TUNED, after != Tuning::NORMAL);
        }
        self.tunings.set(aim, after);
        self.note_change(aim);
        true
    }

    pub(super) fn note_change(&self, aim: Aim) {
        self.version.update(|version| version + u64::from(matches!(aim, Aim::All | Aim::Tag(_))));
    }

    /// Forgets what is set on an owner, with or without a tag.
    pub fn forget_tunings_of(&self, owner: OwnerKey) {
        if self.has_tunings_of(owner) {
            for tag in self.tunings.by_owner.of(owner).map(|id| self.tunings.by_owner.get(id)) {
                self.tune(Aim::Owner(owner, tag), |tuning| *tuning = Tuning::NORMAL);
            }
        }
    }

    #[inline]
    pub fn has_tunings_of(&self, owner: OwnerKey) -> bool {
        self.tunings.by_owner.shared(owner).is_some()
    }

    /// The targets on which something is set.
    #[cfg(feature = "save")]
    pub fn tunings(&self) -> impl Iterator<Item = (Aim, Tuning)> {
        self.tunings.entries.iter().map(|(aim, _)| (aim, self.tunings.get(aim)))
    }

    /// Changes whenever `tunings` would give something else.
    #[cfg(feature = "save")]
    pub fn tunings_version(&self) -> u64 {
        self.tunings.version.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::Target;

    #[test]
    fn an_owner_is_forgotten_with_exactly_its_tuned_tags() {
        let targets = Targets::default();
        let [a, b] = [1, 2].map(|key: u64| OwnerKey(key.try_into().unwrap()));
        let pause = |owner, tag: u8, paused| {
            let aim = targets.keep(Target::Owner(owner, Some(tag.into())), |_| None).unwrap();
            assert!(targets.tune(aim, |tuning| tuning.paused = paused));
            targets.let_go(aim);
        };
        [(a, 1), (a, 2), (a, 3), (b, 2)].into_iter().for_each(|(it, tag)| pause(it, tag, true));
        pause(a, 2, false);

        targets.forget_tunings_of(a);
        let is_kept = [1_u8, 2, 3].map(|tag| targets.labels.find_tag(tag.into()).is_some());
        assert_eq!(is_kept, [false, true, false]);
        pause(b, 2, false);
        assert!(targets.tunings.is_empty() && !targets.tunings.any_on_owners());
    }
}
