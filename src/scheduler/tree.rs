//! The part of a fiber that only some need: family, tags, a name, a speed, a timeout.

use super::control::Tuning;
use super::slot::Flags;
use super::{Join, Scheduler};
use crate::pool::Block;
use crate::table::{Linked, Links, NIL, Record};

/// Family is by the index of the detail, since every relative has one.
pub(super) struct Detail {
    pub fiber: u32,
    /// The fiber of the started coroutine that this is, or is an arm of.
    pub root: u32,
    pub parent: u32,
    /// The first of a ring: children from `start_child`, the latest first, then arms in order.
    pub children: u32,
    pub siblings: Links,
    pub memberships: u32,
    /// For an arm: the detail of the fiber that runs the outermost race or timeout around it.
    pub race: u32,
    /// Its innermost alarm that is set, and the row for its outermost one.
    pub alarm: u32,
    pub first_alarm: u32,
    /// An arm's position.
    pub index: u32,
    /// While it waits for arms: how, since which pass, and how many have not finished.
    pub join: Option<Join>,
    pub joined_in: u32,
    pub open_arms: u32,
    /// Towards `MOST_WORK`, for when it next goes on from the ready stack.
    pub work: u32,
    /// For a child from `start_child`: the frame that started it.
    pub starter: Option<Block>,
    /// The product of all speeds that cover it.
    pub speed: f64,
    /// What was set on its id.
    pub tuning: Tuning,
    pub name: Option<&'static str>,
}

impl Detail {
    /// Whether its fiber is inside a race or a timeout.
    #[inline]
    pub fn is_racing(&self) -> bool {
        self.race != NIL || self.alarm != NIL
    }
}

impl Record for Detail {
    #[inline]
    fn vacant(_: u32) -> Self {
        Self {
            fiber: NIL,
            root: NIL,
            parent: NIL,
            children: NIL,
            siblings: Links::NONE,
            memberships: NIL,
            race: NIL,
            alarm: NIL,
            first_alarm: NIL,
            index: 0,
            join: None,
            joined_in: 0,
            open_arms: 0,
            work: 0,
            starter: None,
            speed: 1.0,
            tuning: Tuning::NORMAL,
            name: None,
        }
    }

    #[inline]
    fn link(&mut self) -> &mut u32 {
        &mut self.work
    }
}

impl Linked for Detail {
    #[inline]
    fn links(&self) -> Links {
        self.siblings
    }

    #[inline]
    fn links_mut(&mut self) -> &mut Links {
        &mut self.siblings
    }
}

impl Scheduler {
    /// The fiber's detail, made if it has none.
    #[inline(always)]
    pub(super) fn detail_of(&mut self, fiber: u32) -> u32 {
        let slot = &mut self.slots[fiber];
        if slot.detail == NIL {
            let (index, detail) = self.details.claim();
            *detail = Detail { fiber, root: fiber, ..Detail::vacant(0) };
            slot.detail = index;
        }
        slot.detail
    }

    #[inline]
    pub(super) fn root_of(&self, fiber: u32) -> u32 {
        match self.slots[fiber].detail {
            NIL => fiber,
            detail => self.details[detail].root,
        }
    }

    #[inline]
    pub(super) fn flags_of(&self, detail: u32) -> Flags {
        self.slots[self.details[detail].fiber].flags
    }

    /// `detail` and its ancestors, nearest first.
    pub(super) fn lineage(&self, detail: u32) -> impl Iterator<Item = &Detail> {
        std::iter::successors(self.details.get(detail), |detail| self.details.get(detail.parent))
    }

    #[inline]
    pub(super) fn next_sibling(&self, detail: u32) -> u32 {
        self.details.after(self.details[self.details[detail].parent].children, detail)
    }

    /// The next in the tree of `top`, parents first. The children of `at` count only if `descend`.
    pub(super) fn next_downwards(&self, top: u32, mut at: u32, descend: bool) -> u32 {
        if descend && self.details[at].children != NIL {
            return self.details[at].children;
        }
        while at != top {
            match self.next_sibling(at) {
                NIL => at = self.details[at].parent,
                sibling => return sibling,
            }
        }
        NIL
    }

    /// The first in the tree of `top`, children first. It does not look inside stopped fibers.
    #[inline]
    pub(super) fn first_upwards(&self, mut top: u32) -> u32 {
        while self.details[top].children != NIL && !self.flags_of(top).has(Flags::STOPPED) {
            top = self.details[top].children;
        }
        top
    }

    /// The next in the tree of `top`, children first.
    #[inline]
    pub(super) fn next_upwards(&self, top: u32, at: u32) -> u32 {
        if at == top {
            return NIL;
        }
        match self.next_sibling(at) {
            NIL => self.details[at].parent,
            sibling => self.first_upwards(sibling),
        }
    }
}
