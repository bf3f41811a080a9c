//! A map from each key to a list of members, any of which can leave in constant time.

use std::cell::Cell;

use super::{Hooked, Id, Key, Keyed, Rings, Slab, ids, storage};

ids! { struct GroupId; }

/// It holds `None` while it is vacant.
type Member<T> = Hooked<Cell<Option<(GroupId, T)>>>;

/// The members of a group share a `G`. A group lasts as long as it has any, and its last must leave the `G` at its default.
pub(crate) struct Groups<K, I, T, G = ()> {
    groups: Keyed<GroupId, K, G>,
    members: Slab<I, Member<T>>,
}

storage!([K: Key, I: Id, T, G: Default] for Groups<K, I, T, G>: groups, members);

impl<K, I, T, G> Default for Groups<K, I, T, G> {
    fn default() -> Self {
        Self { groups: Keyed::default(), members: Slab::default() }
    }
}

impl<K: Key, I: Id, T: Copy, G: Default> Groups<K, I, T, G> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.groups.len() == 0
    }

    /// What the members with this key share, if there are any.
    #[inline]
    pub fn shared(&self, key: K) -> Option<&G> {
        self.groups.value(key)
    }

    /// The members with this key, oldest first. The one that was just given may be removed without ending the walk.
    #[inline]
    pub fn of(&self, key: K) -> impl Iterator<Item = I> {
        let first = self.groups.find(key).and_then(|group| self.groups[group].ring.next());
        std::iter::successors(first, |&id| self.members[id].as_ref().next())
    }

    #[cfg(feature = "save")]
    pub fn values(&self) -> impl Iterator<Item = T> {
        self.members.ids().filter_map(|id| Some(self.members[id].value.get()?.1))
    }

    #[inline]
    pub fn get(&self, id: I) -> T {
        self.members[id].value.get().expect("the member was inserted").1
    }

    pub fn key(&self, id: I) -> K {
        self.groups.key(self.members[id].value.get().expect("the member was inserted").0)
    }

    pub fn insert(&self, key: K, value: T) -> (I, &G) {
        let (group, (id, member)) = (self.groups.intern(key), self.members.claim());
        member.value.set(Some((group.0, value)));
        Rings { heads: &self.groups, members: &self.members }.push(group, (id, member));
        (id, group.1)
    }

    pub fn remove(&self, id: I) -> &G {
        let member = &self.members[id];
        let (group, _) = member.value.take().expect("the member was inserted");
        Rings { heads: &self.groups, members: &self.members }.unlink(member);
        self.members.release(id, member);
        let row = &self.groups[group];
        if row.ring.is_empty_ring() {
            self.groups.remove(group);
        }
        row
    }
}
