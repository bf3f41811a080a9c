//! Circular doubly linked lists whose links lie in the rows of tables.
//!
//! A ring has one *head*, which is a row of one table, and any number of *members*, which are rows
//! of another. A member can leave without knowing which ring it is in, and nothing allocates.

use std::cell::Cell;

use super::{Id, Table};

/// Refers to a head or to a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Node(u32);

impl Node {
    pub const NONE: Self = Self(0);
    const HEAD: u32 = 1 << 31;

    #[inline(always)]
    pub(super) fn of_member(id: impl Id) -> Self {
        Self(id.raw().get())
    }

    #[inline(always)]
    fn of_head(id: impl Id) -> Self {
        Self(id.raw().get() | Self::HEAD)
    }

    #[inline(always)]
    pub(super) fn member<M: Id>(self) -> Option<M> {
        // One comparison rules out both `NONE` and a head.
        if (1..Self::HEAD).contains(&self.0) { M::from_index(self.0) } else { None }
    }

    /// In a list that has no head, the next member.
    #[inline(always)]
    pub(super) fn free_row<M: Id>(self) -> Option<M> {
        M::from_index(self.0)
    }

    #[inline(always)]
    fn head<H: Id>(self) -> H {
        H::from_index(self.0 & !Self::HEAD).expect("segue bug: a ring is broken")
    }
}

/// A row's two neighbours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Links {
    pub prev: Node,
    pub next: Node,
}

/// A row that can be in a ring.
pub(crate) trait Linked {
    fn links(&self) -> Links;

    fn set_links(&self, links: Links);

    #[inline(always)]
    fn set_prev(&self, prev: Node) {
        self.set_links(Links { prev, ..self.links() });
    }

    #[inline(always)]
    fn set_next(&self, next: Node) {
        self.set_links(Links { next, ..self.links() });
    }
}

/// Links that a row keeps in a field of their own.
#[derive(Default)]
pub(crate) struct Hook {
    prev: Cell<Node>,
    next: Cell<Node>,
}

impl AsRef<Self> for Hook {
    #[inline(always)]
    fn as_ref(&self) -> &Self {
        self
    }
}

/// Says which field is the [`Hook`] of each of these row types.
macro_rules! hooks {
    ($($row:ident.$field:ident),+) => {$(
        impl AsRef<$crate::collections::Hook> for $row {
            #[inline(always)]
            fn as_ref(&self) -> &$crate::collections::Hook {
                &self.$field
            }
        }
    )+};
}

pub(crate) use hooks;

impl Hook {
    /// Makes this the head of an empty ring. `id` names the row that it is in.
    #[inline(always)]
    pub fn begin_ring(&self, id: impl Id) {
        self.set_links(Links { prev: Node::of_head(id), next: Node::of_head(id) });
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

impl<T: AsRef<Hook>> Linked for T {
    #[inline(always)]
    fn links(&self) -> Links {
        Links { prev: self.as_ref().prev.get(), next: self.as_ref().next.get() }
    }

    #[inline(always)]
    fn set_links(&self, links: Links) {
        self.set_prev(links.prev);
        self.set_next(links.next);
    }

    #[inline(always)]
    fn set_prev(&self, prev: Node) {
        self.as_ref().prev.set(prev);
    }

    #[inline(always)]
    fn set_next(&self, next: Node) {
        self.as_ref().next.set(next);
    }
}

/// Follows the links of a ring's members until it comes to the head.
struct Walk<'a, M, B> {
    members: &'a Table<M, B>,
    next: Node,
}

impl<M: Id, B: Linked> Iterator for Walk<'_, M, B> {
    type Item = M;

    #[inline(always)]
    fn next(&mut self) -> Option<M> {
        let member = self.next.member()?;
        self.next = self.members[member].links().next;
        Some(member)
    }
}

/// All the rings between a table of heads and a table of members.
pub(crate) struct Rings<'a, H, A, M, B> {
    pub heads: &'a Table<H, A>,
    pub members: &'a Table<M, B>,
}

impl<H, A, M, B> Clone for Rings<'_, H, A, M, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H, A, M, B> Copy for Rings<'_, H, A, M, B> {}

impl<'a, H: Id, A: Linked, M: Id, B: Linked> Rings<'a, H, A, M, B> {
    #[inline(always)]
    pub fn first(self, head: H) -> Option<M> {
        self.heads[head].links().next.member()
    }

    /// The members in order. The one that was just given may be removed without ending the walk.
    #[inline(always)]
    pub fn iter(self, head: H) -> impl Iterator<Item = M> {
        Walk { members: self.members, next: self.heads[head].links().next }
    }

    #[inline(always)]
    pub fn push_back(self, head: H, id: M, member: &B) {
        self.push_behind((head, &self.heads[head]), id, member);
    }

    /// Like `push_back`, for a caller that has the head's row at hand.
    #[inline(always)]
    pub fn push_behind(self, (head, row): (H, &A), id: M, member: &B) {
        let node = Node::of_member(id);
        let prev = row.links().prev;
        member.set_links(Links { prev, next: Node::of_head(head) });
        row.set_prev(node);
        match prev.member() {
            Some(last) => self.members[last].set_next(node),
            None => row.set_next(node),
        }
    }

    /// Joins the neighbours of a member that had these links, which takes it out of its ring.
    #[inline(always)]
    pub fn unlink(self, Links { prev, next }: Links) {
        self.join(prev, next);
    }

    #[inline(always)]
    fn join(self, prev: Node, next: Node) {
        match prev.member() {
            Some(member) => self.members[member].set_next(next),
            None => self.heads[prev.head()].set_next(next),
        }
        match next.member() {
            Some(member) => self.members[member].set_prev(prev),
            None => self.heads[next.head()].set_prev(prev),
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
        let (heads, members) = (Table::<Head, Hook>::default(), Table::<Member, Hook>::default());
        heads.cover(4);
        members.cover(40);
        let rings = Rings { heads: &heads, members: &members };
        let head = |index: usize| Head::from_index(index as u32 + 1).unwrap();
        (0..3).for_each(|index| heads[head(index)].begin_ring(head(index)));

        let (mut rng, mut model) = (fastrand::Rng::with_seed(1), [const { Vec::new() }; 3]);
        for _ in 0..2000 {
            let (member, ring) = (Member::from_index(rng.u32(1..40)).unwrap(), rng.usize(..3));
            if let Some(list) = model.iter_mut().find(|list| list.contains(&member)) {
                rings.unlink(members[member].links());
                list.retain(|other| *other != member);
            } else {
                rings.push_back(head(ring), member, &members[member]);
                model[ring].push(member);
            }
            for (index, list) in model.iter().enumerate() {
                assert!(rings.iter(head(index)).eq(list.iter().copied()));
            }
        }
    }
}
