//! The speed and the pause that have been set on each target, and each fiber's resulting speed.

use std::cell::Cell;

use super::{Speed, TagId};
use crate::behaviour::{FiberId, FiberKey, OwnerKey};
use crate::collections::{Map, Storage, Table};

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

/// A target that can be tuned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tuned {
    All,
    Fiber(FiberKey),
    Tag(TagId),
    /// An owner's coroutines with this tag, or all of them.
    Owner(OwnerKey, Option<TagId>),
}

impl Tuned {
    pub fn tag(self) -> Option<TagId> {
        match self {
            Self::Tag(tag) | Self::Owner(_, Some(tag)) => Some(tag),
            _ => None,
        }
    }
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
    entries: Map<Tuned, Entry>,
    /// The row of a fiber is valid while the fiber's speed is not 1.
    speeds: Table<FiberId, Cell<Speed>>,
    /// Counts the changes to `entries`.
    version: Cell<u64>,
}

impl Tunings {
    /// Whether every target is normal.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether anything is set on this owner, with or without a tag.
    #[inline]
    pub fn has_owner(&self, owner: OwnerKey) -> bool {
        self.entries.get(Tuned::Owner(owner, None)).is_some()
    }

    #[inline]
    pub fn get(&self, target: Tuned) -> Tuning {
        self.entries.get(target).map_or(Tuning::NORMAL, |entry| entry.tuning)
    }

    pub fn set(&self, target: Tuned, tuning: Tuning) {
        self.version.update(|version| version + 1);
        let entries = &self.entries;
        let is_new = entries.get(target).is_none();
        entries.insert(target, Entry { tuning, ..entry(entries, target) });
        if let Tuned::Owner(owner, tag @ Some(_)) = target {
            if is_new {
                let last = entry(entries, Tuned::Owner(owner, None)).prev;
                link(entries, owner, last, tag);
                link(entries, owner, tag, None);
            }
            if tuning == Tuning::NORMAL {
                let Entry { prev, next, .. } = entries.remove(target).unwrap_or(UNTUNED);
                link(entries, owner, prev, next);
                remove_if_unused(entries, Tuned::Owner(owner, None));
            }
        } else {
            remove_if_unused(entries, target);
        }
    }

    /// Forgets all that was set on an owner. `untagged` is called with the tag of each entry that had one.
    #[inline]
    pub fn forget_owner(&self, owner: OwnerKey, untagged: impl Fn(TagId)) {
        let next = |tag| {
            let entry = self.entries.remove(Tuned::Owner(owner, tag))?;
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
    pub fn iter(&self) -> impl Iterator<Item = (Tuned, Tuning)> {
        let all = self.entries.iter().map(|(target, entry)| (target, entry.tuning));
        all.filter(|(_, tuning)| *tuning != Tuning::NORMAL)
    }

    /// The product of the speeds that cover a fiber, as it was last stored.
    #[inline]
    pub fn speed(&self, fiber: FiberId) -> Speed {
        self.speeds[fiber].get()
    }

    /// `fiber_rows` is the end of the table of fibers.
    #[inline]
    pub fn store_speed(&self, fiber: FiberId, speed: Speed, fiber_rows: usize) {
        self.speeds.cover(fiber_rows);
        self.speeds[fiber].set(speed);
    }

    pub fn fit(&mut self, targets: usize, fiber_rows: usize) {
        self.entries.fit(targets);
        self.speeds.fit(if targets > 0 { fiber_rows } else { fiber_rows.min(self.speeds.end()) });
    }

    pub fn bytes(&self) -> usize {
        self.entries.bytes() + self.speeds.bytes()
    }
}

fn entry(entries: &Map<Tuned, Entry>, target: Tuned) -> Entry {
    entries.get(target).unwrap_or(UNTUNED)
}

/// Makes two of an owner's entries neighbours.
fn link(entries: &Map<Tuned, Entry>, owner: OwnerKey, prev: Option<TagId>, next: Option<TagId>) {
    let [before, after] = [prev, next].map(|tag| Tuned::Owner(owner, tag));
    entries.insert(before, Entry { next, ..entry(entries, before) });
    entries.insert(after, Entry { prev, ..entry(entries, after) });
}

fn remove_if_unused(entries: &Map<Tuned, Entry>, target: Tuned) {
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
            tunings.set(Tuned::Owner(owner, TagId::from_index(tag)), paused);
        }
        tunings.set(Tuned::Owner(a, TagId::from_index(2)), Tuning::NORMAL);
        tunings.set(Tuned::Owner(a, None), Tuning::NORMAL);

        let forgotten = RefCell::new(Vec::new());
        tunings.forget_owner(a, |tag| forgotten.borrow_mut().push(tag.index()));
        assert_eq!(forgotten.into_inner(), [1, 3]);
        assert_eq!(tunings.get(Tuned::Owner(b, TagId::from_index(2))), paused);
        tunings.set(Tuned::Owner(b, TagId::from_index(2)), Tuning::NORMAL);
        assert!(tunings.is_empty());
    }
}
