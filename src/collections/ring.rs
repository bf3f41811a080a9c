//! Circular doubly linked lists whose links lie in the rows of tables.
//!
//! A ring has one *head*, which is a row of one table, and any number of *members*, which are rows
//! of another. A member can leave without knowing which ring it is in, and nothing allocates.

use std::cell::Cell;

use super::{Id, Table};

/// Refers to a head or to a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Node(u32);

impl Node {
    pub const NONE: Self = Self(0);
    const HEAD: u32 = 1 << 31;

    #[inline(always)]
    pub fn of_member(id: impl Id) -> Self {
        Self(id.raw().get())
    }

    #[inline(always)]
    fn of_head(id: impl Id) -> Self {
        Self(id.raw().get() | Self::HEAD)
    }

    #[inline(always)]
    pub fn member<M: Id>(self) -> Option<M> {
        // One comparison rules out both `NONE` and a head.
        if (1..Self::HEAD).contains(&self.0) { M::from_index(self.0) } else { None }
    }

    /// In a list that has no head, the next member.
    #[inline(always)]
    pub fn free_row<M: Id>(self) -> Option<M> {
        M::from_index(self.0)
    }

    #[inline(always)]
    fn head<H: Id>(self) -> H {
        H::from_index(self.0 & !Self::HEAD).expect("segue bug: a ring is broken")
    }
}

/// A row's two neighbours.
#[derive(Default)]
pub(crate) struct Hook {
    prev: Cell<Node>,
    pub(super) next: Cell<Node>,
}

/// A row that is only a value with a hook.
#[derive(Default)]
pub(crate) struct Hooked<T> {
    hook: Hook,
    pub value: T,
}

/// Says which field is the [`Hook`] of each of these row types.
macro_rules! hooks {
    ($($row:ident $(<$($generic:ident),+>)? .$field:ident),+) => {$(
        impl$(<$($generic),+>)? AsRef<$crate::collections::Hook> for $row$(<$($generic),+>)? {
            #[inline(always)]
            fn as_ref(&self) -> &$crate::collections::Hook {
                &self.$field
            }
        }
    )+};
}

pub(crate) use hooks;

hooks!(Hooked<T>.hook);

impl Hook {
    /// Makes this the head of an empty ring. `id` names the row that it is in.
    #[inline(always)]
    pub(super) fn begin_ring(&self, id: impl Id) {
        self.prev.set(Node::of_head(id));
        self.next.set(Node::of_head(id));
    }

    /// For a head, whether its ring has no members.
    #[inline(always)]
    pub fn is_empty_ring(&self) -> bool {
        self.next.get().0 & Node::HEAD != 0
    }

    /// For a head, the first member of its ring. For a member, the member after it.
    #[inline(always)]
    pub fn next<M: Id>(&self) -> Option<M> {
        self.next.get().member()
    }
}

/// All the rings between a table of heads and a table of members.
pub(crate) struct Rings<'a, H, A, M, B> {
    pub heads: &'a Table<H, A>,
    pub members: &'a Table<M, B>,
}

impl<H: Id, A: AsRef<Hook>, M: Id, B: AsRef<Hook>> Rings<'_, H, A, M, B> {
    /// The members in order. The one that was just given may be removed without ending the walk.
    #[inline(always)]
    pub fn iter(self, head: H) -> impl Iterator<Item = M> {
        let first = self.heads[head].as_ref().next();
        std::iter::successors(first, move |&id| self.members[id].as_ref().next())
    }

    /// Adds a member at the back. The head and the member each come with their row.
    #[inline(always)]
    pub fn push(self, (head, head_row): (H, &A), (id, row): (M, &B)) {
        let (node, prev) = (Node::of_member(id), head_row.as_ref().prev.get());
        row.as_ref().prev.set(prev);
        row.as_ref().next.set(Node::of_head(head));
        head_row.as_ref().prev.set(node);
        match prev.member() {
            Some(last) => self.members[last].as_ref().next.set(node),
            None => head_row.as_ref().next.set(node),
        }
    }

    /// Joins the neighbours of a member, which takes it out of its ring.
    #[inline(always)]
    pub fn unlink(self, member: &B) {
        let (prev, next) = (member.as_ref().prev.get(), member.as_ref().next.get());
        match prev.member() {
            Some(member) => self.members[member].as_ref().next.set(next),
            None => self.heads[prev.head()].as_ref().next.set(next),
        }
        match next.member() {
            Some(member) => self.members[member].as_ref().prev.set(prev),
            None => self.heads[next.head()].as_ref().prev.set(prev),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::ids;

    ids! { struct Head; struct Member; }

    #[test]
    fn random_operations_match_plain_lists() {
        let (heads, members) = <(Table<Head, Hooked<()>>, Table<Member, Hooked<()>>)>::default();
        heads.cover(4);
        members.cover(40);
        let rings = || Rings { heads: &heads, members: &members };
        let head = |index: usize| Head::from_index(index as u32 + 1).unwrap();
        (0..3).for_each(|index| heads[head(index)].hook.begin_ring(head(index)));

        let (mut rng, mut model) = (fastrand::Rng::with_seed(1), [const { Vec::new() }; 3]);
        for _ in 0..2000 {
            let (member, ring) = (Member::from_index(rng.u32(1..40)).unwrap(), rng.usize(..3));
            if let Some(list) = model.iter_mut().find(|list| list.contains(&member)) {
                rings().unlink(&members[member]);
                list.retain(|other| *other != member);
            } else {
                rings().push((head(ring), &heads[head(ring)]), (member, &members[member]));
                model[ring].push(member);
            }
            for (index, list) in model.iter().enumerate() {
                assert!(rings().iter(head(index)).eq(list.iter().copied()));
            }
        }
    }
}
