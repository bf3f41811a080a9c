//! The names and tags that coroutines were started with.
//!
//! Coroutines that were started with the same name and tags share one *label*. So an anchor is in a single
//! ring however many tags it has, and a tag finds its anchors through its labels.

use std::cell::Cell;

use super::Rate;
use super::anchors::Anchor;
use crate::behaviour::{AnchorId, Tag};
use crate::collections::{Hooked, Id, Keyed, Rings, Row, Slab, Table, hash_of, ids, storage};

pub(crate) const MOST_TAGS: usize = 4;
const RECENT: usize = 32;

ids! {
    /// A tag that some label or some speed or pause uses.
    pub(crate) struct TagId;
    pub(crate) struct LabelId;
    /// One label's use of one tag.
    struct UseId;
}

impl TagId {
    /// One of eight bits, by which an owner can tell that it has no coroutine with this tag.
    #[inline]
    pub fn bit(self) -> u8 {
        1 << (self.index() % 8)
    }
}

/// A name and some tags, as a start gives them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wording {
    pub name: Option<&'static str>,
    /// In the order given, with no repeats and no gaps.
    tags: [Option<Tag>; MOST_TAGS],
    /// Of the tags. It is worked out as they are added, so that it folds away if they are constants.
    hash: u64,
}

impl Wording {
    /// Adds a tag unless it is there, and gives its position. It gives `None` if there is no room.
    #[inline(always)]
    pub fn add(&mut self, tag: Tag) -> Option<usize> {
        for (at, place) in self.tags.iter_mut().enumerate() {
            if place.is_none() {
                self.hash = hash_of((self.hash, tag));
                *place = Some(tag);
                return Some(at);
            } else if *place == Some(tag) {
                return Some(at);
            }
        }
        None
    }

    #[cfg(feature = "save")]
    pub fn tags(&self) -> impl Iterator<Item = Tag> {
        self.tags.iter().flatten().copied()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.tags[0].is_none() && self.name.is_none()
    }

    #[inline(always)]
    fn only_tag(&self) -> Option<Tag> {
        self.tags[0].filter(|_| self.tags[1].is_none() && self.name.is_none())
    }
}

/// The ring of a label has its anchors that have not been stopped. Its key is the hash of its wording.
pub(crate) type Label = Row<LabelId, u32, LabelData>;

#[derive(Default)]
pub(crate) struct LabelData {
    tags: [Cell<Option<TagId>>; MOST_TAGS],
    tag_bits: Cell<u8>,
    name: Cell<Option<&'static str>>,
    /// Global coroutines have labels of their own, so that `replacing` can find just those.
    is_global: Cell<bool>,
    uses: [Cell<Option<UseId>>; MOST_TAGS],
    /// The number of anchors, stopped or not, and of starts that are under way.
    references: Cell<u32>,
    /// What `Target::all()` and its tags come to, with the version of the settings and holds that it is for.
    pub(super) rate: Cell<Option<(u64, Rate)>>,
}

impl LabelData {
    /// In the order of its `Wording`.
    #[inline]
    pub fn tags(&self) -> impl Iterator<Item = TagId> {
        self.tags.iter().map_while(Cell::get)
    }

    #[inline]
    pub fn tag_bits(&self) -> u8 {
        self.tag_bits.get()
    }

    pub fn name(&self) -> Option<&'static str> {
        self.name.get()
    }
}

/// A tag behind its hash, so that its own `Eq` is called only if the hashes match.
type TagKey = (u64, Tag);
type Use = Hooked<Cell<Option<LabelId>>>;

#[derive(Default)]
pub(crate) struct Labels {
    /// The number of labels and of other users that each tag has. Its ring has its uses.
    tags: Keyed<TagId, TagKey, Cell<usize>>,
    labels: Keyed<LabelId, u32, LabelData>,
    uses: Slab<UseId, Use>,
    /// Labels that were lately looked up and that consist of one tag, by the low bits of their hashes.
    recent: [Cell<Option<Recent>>; RECENT],
}

// The room is for labels that each have a tag of their own.
storage!(for Labels: tags, labels, uses);

#[derive(Clone, Copy)]
struct Recent {
    tag: Tag,
    label: LabelId,
    is_global: bool,
}

impl std::ops::Index<LabelId> for Labels {
    type Output = Label;

    #[inline]
    fn index(&self, id: LabelId) -> &Label {
        &self.labels[id]
    }
}

/// A counted reference to a tag, which is given up when it is dropped.
pub(super) struct TagRef<'a>(&'a Labels, TagId);

impl Drop for TagRef<'_> {
    fn drop(&mut self) {
        self.0.release_tag(self.1);
    }
}

/// Tags. The functions that take a `Tag` or a `Wording` call a tag's own `Eq`, which may panic.
impl Labels {
    pub fn find_tag(&self, tag: Tag) -> Option<TagId> {
        self.tags.find((hash_of(tag), tag))
    }

    pub(super) fn intern_tag(&self, tag: Tag) -> TagRef<'_> {
        let (id, _) = self.tags.intern((hash_of(tag), tag));
        self.retain_tag(id);
        TagRef(self, id)
    }

    pub(super) fn retain_tag(&self, id: TagId) {
        self.tags[id].update(|count| count + 1);
    }

    pub(super) fn release_tag(&self, id: TagId) {
        self.tags[id].update(|count| count - 1);
        if self.tags[id].get() == 0 {
            self.tags.remove(id);
        }
    }

    #[inline]
    pub fn tag(&self, id: TagId) -> Tag {
        self.tags.key(id).1
    }

    /// The live anchors that have a tag: the global ones, those with an owner, or else all.
    pub(super) fn anchors<'a>(
        &'a self,
        (tag, is_global): (TagId, Option<bool>),
        anchors: &'a Table<AnchorId, Anchor>,
    ) -> impl Iterator<Item = AnchorId> {
        let labels = self.use_rings().iter(tag).filter_map(|id| self.uses[id].value.get());
        let is_picked =
            move |id: &LabelId| is_global.is_none_or(|it| it == self[*id].is_global.get());
        labels.filter(is_picked).flat_map(|id| self.rings(anchors).iter(id))
    }

    fn use_rings(&self) -> Rings<'_, TagId, Row<TagId, TagKey, Cell<usize>>, UseId, Use> {
        Rings { heads: &self.tags, members: &self.uses }
    }
}

/// Labels.
impl Labels {
    /// The ring of live anchors that each label has.
    #[inline]
    pub(super) fn rings<'a>(
        &'a self,
        anchors: &'a Table<AnchorId, Anchor>,
    ) -> Rings<'a, LabelId, Label, AnchorId, Anchor> {
        Rings { heads: &self.labels, members: anchors }
    }

    /// Finds or makes a label, and counts a reference to it.
    ///
    /// This part is inlined into each start, where the tag's type is known and its hash is often a constant.
    #[inline(always)]
    pub fn intern(&self, wording: &Wording, is_global: bool) -> (LabelId, &Label) {
        let id = match (wording.only_tag(), self.recent[wording.hash as usize % RECENT].get()) {
            (Some(tag), Some(recent)) if recent.is_global == is_global && tag == recent.tag => {
                recent.label
            }
            _ => self.find_or_add(*wording, is_global),
        };
        let row = &self.labels[id];
        row.references.update(|count| count + 1);
        (id, row)
    }

    #[inline(never)]
    #[cold_call]
    fn find_or_add(&self, wording: Wording, is_global: bool) -> LabelId {
        let hash = wording.name.map_or(wording.hash, |name| hash_of((wording.hash, name))) as u32;
        let matches = |row: &LabelData| {
            row.is_global.get() == is_global
                && row.name.get() == wording.name
                && self.has_tags(row, &wording)
        };
        let found = self.labels.find_where(hash, matches);
        let label = found.map_or_else(|| self.add(&wording, is_global, hash), |(id, _)| id);
        if let Some(tag) = wording.only_tag() {
            self.recent[hash as usize % RECENT].set(Some(Recent { tag, label, is_global }));
        }
        label
    }

    #[inline]
    fn has_tags(&self, row: &LabelData, wording: &Wording) -> bool {
        for (ours, theirs) in row.tags.iter().zip(&wording.tags) {
            match (ours.get(), theirs) {
                (None, None) => break,
                (Some(ours), Some(theirs)) if *theirs == self.tag(ours) => {}
                _ => return false,
            }
        }
        true
    }

    #[inline(never)]
    #[cold_call]
    fn add(&self, wording: &Wording, is_global: bool, hash: u32) -> LabelId {
        let tags = wording.tags.map(|tag| tag.map(|tag| self.intern_tag(tag)));
        let (id, row) = self.labels.add(hash);
        row.name.set(wording.name);
        row.is_global.set(is_global);
        row.rate.set(None);
        for (at, tag) in tags.iter().enumerate() {
            let tag = tag.as_ref().map(|tag| tag.1);
            row.tags[at].set(tag);
            row.uses[at].set(tag.map(|tag| self.add_use(tag, id)));
        }
        row.tag_bits.set(row.tags().fold(0, |bits, tag| bits | tag.bit()));
        id
    }

    fn add_use(&self, tag: TagId, label: LabelId) -> UseId {
        self.retain_tag(tag);
        let (id, row) = self.uses.claim();
        row.value.set(Some(label));
        self.use_rings().push((tag, &self.tags[tag]), (id, row));
        id
    }

    /// Gives up a reference from `intern`.
    #[inline]
    pub fn release(&self, id: LabelId) {
        let row = &self.labels[id];
        row.references.update(|count| count - 1);
        if row.references.get() == 0 {
            self.remove(id, row);
        }
    }

    #[inline(never)]
    #[cold_call]
    fn remove(&self, id: LabelId, row: &Label) {
        for use_id in row.uses.iter().map_while(Cell::get) {
            self.use_rings().unlink(&self.uses[use_id]);
            self.uses.release(use_id, &self.uses[use_id]);
        }
        row.tags().for_each(|tag| self.release_tag(tag));
        let recent = &self.recent[self.labels.key(id) as usize % RECENT];
        recent.update(|recent| recent.filter(|it| it.label != id));
        self.labels.remove(id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_wordings_share_a_label_and_a_tag_goes_with_its_last_label() {
        let labels = Labels::default();
        let intern = |tags: &[&'static str], is_global| {
            let mut wording = Wording::default();
            tags.iter().for_each(|&tag| _ = wording.add(tag.into()));
            labels.intern(&wording, is_global).0
        };
        let [a, both] = [intern(&["a"], false), intern(&["b", "a"], false)];
        let [again, global] = [intern(&["a", "a"], false), intern(&["a"], true)];
        assert!(a == again && a != both && a != global);
        assert_eq!((labels.labels.len(), labels.tags.len()), (3, 2));

        [both, global, a].into_iter().for_each(|label| labels.release(label));
        assert_eq!((labels.labels.len(), labels.tags.len()), (1, 1));
        assert_eq!(labels.use_rings().iter(labels[a].tags().next().unwrap()).count(), 1);
        assert!(labels.find_tag("a".into()).is_some() && labels.find_tag("b".into()).is_none());
    }
}
