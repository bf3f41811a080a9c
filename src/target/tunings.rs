//! The speed and the pause that have been set on each target.

use std::cell::Cell;

use super::{Aim, TagId};
use crate::behaviour::OwnerKey;
use crate::collections::{Map, Storage};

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

#[derive(Clone, Copy)]
struct Entry {
    tuning: Tuning,
    /// The entries of one owner form a ring, so that they can all be forgotten with it. These are
    /// the tags of the neighbours. The entry with no tag is in the ring for as long as any other is.
    prev: Option<TagId>,
    next: Option<TagId>,
}

const UNTUNED: Entry = Entry { tuning: Tuning::NORMAL, prev: None, next: None };

#[derive(Default)]
pub(crate) struct Tunings {
    /// Targets that are not here are normal.
    entries: Map<Aim, Entry>,
    /// How many of them name an owner and no tag.
    on_owners: Cell<usize>,
    /// Counts the changes to `entries`.
    version: Cell<u64>,
}

impl Tunings {
    /// Whether every target is normal.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn any_on_owners(&self) -> bool {
        self.on_owners.get() > 0
    }

    /// Whether anything is set on this owner, with or without a tag.
    #[inline]
    pub fn has_owner(&self, owner: OwnerKey) -> bool {
        self.any_on_owners() && self.entries.get(Aim::Owner(owner, None)).is_some()
    }

    #[inline]
    pub fn get(&self, target: Aim) -> Tuning {
        self.entries.get(target).map_or(Tuning::NORMAL, |entry| entry.tuning)
    }

    pub fn set(&self, target: Aim, tuning: Tuning) {
        let has_owner = || match target {
            Aim::Owner(owner, _) => {
                usize::from(self.entries.get(Aim::Owner(owner, None)).is_some())
            }
            _ => 0,
        };
        let before = has_owner();
        self.set_entry(target, tuning);
        self.on_owners.update(|count| count + has_owner() - before);
    }

    fn set_entry(&self, target: Aim, tuning: Tuning) {
        self.version.update(|version| version + 1);
        let entries = &self.entries;
        let is_new = entries.get(target).is_none();
        entries.insert(target, Entry { tuning, ..entry(entries, target) });
        if let Aim::Owner(owner, tag @ Some(_)) = target {
            if is_new {
                let last = entry(entries, Aim::Owner(owner, None)).prev;
                link(entries, owner, last, tag);
                link(entries, owner, tag, None);
            }
            if tuning == Tuning::NORMAL {
                let Entry { prev, next, .. } = entries.remove(target).unwrap_or(UNTUNED);
                link(entries, owner, prev, next);
                remove_if_unused(entries, Aim::Owner(owner, None));
            }
        } else {
            remove_if_unused(entries, target);
        }
    }

    /// Forgets all that was set on an owner. `untagged` is called with the tag of each entry that had one.
    #[inline]
    pub fn forget_owner(&self, owner: OwnerKey, untagged: impl Fn(TagId)) {
        if !self.has_owner(owner) {
            return;
        }
        self.on_owners.update(|count| count - 1);
        let next = |tag| {
            let entry = self.entries.remove(Aim::Owner(owner, tag))?;
            self.version.update(|version| version + 1);
            entry.next
        };
        let mut tag = next(None);
        while let Some(id) = tag {
            tag = next(tag);
            untagged(id);
        }
    }

    #[cfg(feature = "save")]
    pub fn version(&self) -> u64 {
        self.version.get()
    }

    /// The targets that are not normal.
    #[cfg(feature = "save")]
    pub fn iter(&self) -> impl Iterator<Item = (Aim, Tuning)> {
        let all = self.entries.iter().map(|(target, entry)| (target, entry.tuning));
        all.filter(|(_, tuning)| *tuning != Tuning::NORMAL)
    }
}

impl Storage for Tunings {
    fn fit(&mut self, targets: usize) {
        self.entries.fit(targets);
    }

    fn bytes(&self) -> usize {
        self.entries.bytes()
    }
}

fn entry(entries: &Map<Aim, Entry>, target: Aim) -> Entry {
    entries.get(target).unwrap_or(UNTUNED)
}

/// Makes two of an owner's entries neighbours.
fn link(entries: &Map<Aim, Entry>, owner: OwnerKey, prev: Option<TagId>, next: Option<TagId>) {
    let [before, after] = [prev, next].map(|tag| Aim::Owner(owner, tag));
    entries.insert(before, Entry { next, ..entry(entries, before) });
    entries.insert(after, Entry { prev, ..entry(entries, after) });
}

fn remove_if_unused(entries: &Map<Aim, Entry>, target: Aim) {
    let Entry { tuning, next, .. } = entry(entries, target);
    if tuning == Tuning::NORMAL && next.is_none() {
        entries.remove(target);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::collections::Id;

    #[test]
    fn an_owner_is_forgotten_with_exactly_its_tuned_tags() {
        let tunings = Tunings::default();
        let [a, b] = [1, 2].map(|key: u64| OwnerKey(key.try_into().unwrap()));
        let paused = Tuning { paused: true, ..Tuning::NORMAL };
        for (owner, tag) in [(a, 1), (a, 2), (a, 3), (b, 2)] {
            tunings.set(Aim::Owner(owner, TagId::from_index(tag)), paused);
        }
        tunings.set(Aim::Owner(a, TagId::from_index(2)), Tuning::NORMAL);
        tunings.set(Aim::Owner(a, None), Tuning::NORMAL);

        let forgotten = RefCell::new(Vec::new());
        tunings.forget_owner(a, |tag| forgotten.borrow_mut().push(tag.index()));
        assert_eq!(forgotten.into_inner(), [1, 3]);
        assert_eq!(tunings.get(Aim::Owner(b, TagId::from_index(2))), paused);
        tunings.set(Aim::Owner(b, TagId::from_index(2)), Tuning::NORMAL);
        assert!(tunings.is_empty() && !tunings.any_on_owners());
    }
}
