//! Decides which recorded call, if any, a call of a patched script is.
//!
//! The frame's later calls are unknown, so this cannot line up two lists. It goes by one rule: if a call could be one that
//! was recorded, it is not made again. That may leave out a new effect, which is then reported.
//!
//! In the examples, a star marks the call that had not ended, and primes tell apart calls that look alike to a journal.

use std::any::TypeId;

use rustc_hash::{FxHashMap, FxHashSet};

use super::arms::overlap;
use super::backlog::{Backlog, LastEffect};
use crate::save::journal::{Call, Class, Entry, Kind};

/// How far past the cursor a call is looked for, while it may still be in step with the backlog.
const MOST_AHEAD: usize = 64;

/// A frame that makes this many calls, or waits this often, without finding a new item has passed its saved position.
/// Otherwise a loop whose recorded effect is left out would never end.
const MOST_CALLS_IN_VAIN: u32 = 4096;
const MOST_WAITS_IN_VAIN: u32 = 16;

/// A call of the patched script.
pub(super) struct Query<'a> {
    pub call: Call<'static>,
    pub has_result: bool,
    pub result_type: TypeId,
    /// Whether a recorded result decodes as this call's.
    pub fits: &'a dyn Fn(&[u8]) -> bool,
    /// Whether a child with an unknown name is taken to be the next saved one.
    pub follows_renames: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Found {
    Item(usize),
    /// It may be this item, which has ended, or else a new call that looks like it.
    Maybe(usize),
    New,
    /// It may be a recorded effect, and yet the recorded result is of no use to it.
    Unusable,
}

/// How far the search for each call has come, so that catching up takes linear time.
#[derive(Clone, Default)]
pub(super) struct Searches {
    by_call: FxHashMap<(Call<'static>, TypeId), Search>,
    /// The items before this have all been taken.
    taken: usize,
    /// For each identity of a `defer`, whether one of those had run its cleanup.
    pub spent: FxHashMap<Call<'static>, bool>,
    /// The calls that have been reported as left out.
    pub reported: FxHashSet<Call<'static>>,
}

#[derive(Clone, Copy, Default)]
struct Search {
    /// No item before this is both a match and untaken.
    next: usize,
    /// The first and the latest match that the search has passed.
    first: Option<usize>,
    latest: Option<usize>,
}

impl Query<'_> {
    pub fn class(&self) -> Class {
        self.call.class(self.has_result)
    }

    /// Whether other calls of the script may well have its identity.
    fn is_ambiguous(&self) -> bool {
        self.class() == Class::Child || self.class() == Class::Effect && self.call.name.is_empty()
    }
}

/// Whether it divides a journal into stretches that each ran within one step.
pub(super) fn is_pause(class: Class) -> bool {
    matches!(class, Class::Wait | Class::Child)
}

impl Backlog {
    pub(super) fn is_reached(&self) -> bool {
        self.cursor >= self.position
    }

    /// Whether no later call can be found in it.
    pub(super) fn is_used_up(&mut self) -> bool {
        let taken = &mut self.searches.taken;
        *taken += self.items[*taken..].iter().take_while(|item| item.is_taken).count();
        *taken == self.items.len() && self.is_reached()
    }

    pub(super) fn find(&mut self, query: &Query<'_>) -> Found {
        let found = match self.search(query) {
            // Past the saved position, a leftover is as likely to be a call that the patch has removed as one that it has moved.
            Found::Item(item)
                if self.has_reached && self.items[item].open.is_none() && query.is_ambiguous() =>
            {
                Found::Maybe(item)
            }
            found => found,
        };
        self.last_effect = match (query.class(), found) {
            (Class::Effect | Class::Child, Found::New) => LastEffect::New,
            (Class::Effect | Class::Child, _) => LastEffect::Recorded,
            (_, Found::Item(_)) if self.last_effect == LastEffect::LeftOut => LastEffect::Recorded,
            _ => self.last_effect,
        };
        self.calls_in_vain = self.calls_in_vain.saturating_add(1);
        if is_pause(query.class()) && matches!(found, Found::New) {
            self.waits_in_vain = self.waits_in_vain.saturating_add(1);
        }
        if self.calls_in_vain > MOST_CALLS_IN_VAIN || self.waits_in_vain > MOST_WAITS_IN_VAIN {
            self.cursor = self.position;
        }
        found
    }

    fn search(&mut self, query: &Query<'_>) -> Found {
        let class = query.class();
        let in_step = self.in_step(query);
        if let Some(item) = in_step.filter(|_| !is_pause(class)) {
            return self.take(item, true);
        }
        let Search { next, first, latest } = self.advance_search(query);
        // A result from elsewhere in the journal could be meant for another read, and reading again does no harm.
        if class == Class::Read && query.call.name.is_empty() {
            if next < self.cursor && self.leads_to_open_child(next) {
                self.take(next, true);
            }
            return Found::New;
        }
        if let Some(ended) =
            latest.filter(|&ended| class == Class::Child && self.may_have_ended(ended, next))
        {
            self.take(next, true);
            return Found::Maybe(ended);
        }
        match in_step {
            // With `wait, F, wait'*` saved and `F', wait, F, wait'` patched, `F'` has taken the place of `F`. The first wait then
            // shows that the frame is back at the beginning.
            Some(item) if next < item => {
                let earlier = self.take(next, true);
                return if class == Class::Wait { Found::Item(item) } else { earlier };
            }
            Some(item) => return self.take(item, true),
            None => {}
        }
        if next < self.items.len() {
            // A lone effect says little about where the frame is. If it was passed over, though, the frame is behind the cursor.
            let moves_cursor = next < self.position && (is_pause(class) || next < self.cursor);
            return self.take(next, moves_cursor);
        }
        if self.is_reached() || matches!(class, Class::Wait | Class::Read | Class::Defer) {
            return Found::New;
        }
        // With `pay, wait*` saved and `pay', pay, wait` patched, `pay'` has taken the item. Once the frame has been at its saved
        // position, this holds only for a call that it had passed over altogether.
        if let Some(item) =
            latest.filter(|_| !self.has_reached || first.is_some_and(|it| self.items[it].was_late))
        {
            self.has_surplus = true;
            return Found::Maybe(item);
        }
        self.edited_in_place(query)
    }

    /// Whether a child that would take the open item `next` may really be the one that had `ended`.
    ///
    /// With `F, gift, F'*` saved and `F'', F, gift, F'` patched, `F''` has taken the place of `F`. So `F` comes to `F'`, and would
    /// play its own rest a second time. The sign of this is that it has passed over the gift.
    fn may_have_ended(&self, ended: usize, next: usize) -> bool {
        let is_read = |item| self.entry(item).is_some_and(|entry| entry.class() == Class::Read);
        let is_passed_over =
            |item: usize| !self.items[item].is_taken && (item > ended || !is_read(item));
        self.items[ended].open.is_none()
            && self.items.get(next).is_some_and(|item| item.open.is_some())
            && (0..next).any(is_passed_over)
    }

    /// Whether the next wait or child after an item is a child that had not ended.
    ///
    /// With `read, F*` saved and `F', read, F` patched, `F'` takes the place of `F`. Only the late read shows that `F` is yet to come.
    pub(super) fn leads_to_open_child(&self, item: usize) -> bool {
        let mut later = (item..self.position)
            .take(MOST_AHEAD)
            .filter_map(|it| Some((it, self.entry(it)?.class())));
        later
            .find(|&(_, class)| is_pause(class))
            .is_some_and(|(at, class)| class == Class::Child && self.items[at].open.is_some())
    }

    /// The match between the cursor and the next wait or child. It may have been taken before, by a call that came too early.
    fn in_step(&self, query: &Query<'_>) -> Option<usize> {
        for item in (self.cursor..self.position).take(MOST_AHEAD) {
            if self.is_match(item, query) {
                return Some(item);
            } else if is_pause(self.entry(item)?.class()) {
                return None;
            }
        }
        None
    }

    fn advance_search(&mut self, query: &Query<'_>) -> Search {
        let key = (query.call, query.result_type);
        let mut search = self.searches.by_call.get(&key).copied().unwrap_or_default();
        while let Some(item) = self.items.get(search.next) {
            if self.is_match(search.next, query) {
                if !item.is_taken {
                    break;
                }
                search.first.get_or_insert(search.next);
                // A child that had ended can be left out, while one that had not would play its rest again.
                if item.open.is_none() || search.latest.is_none() {
                    search.latest = Some(search.next);
                }
            }
            search.next += 1;
        }
        self.searches.by_call.insert(key, search);
        search
    }

    fn is_match(&self, item: usize, Query { call, has_result, fits, .. }: &Query<'_>) -> bool {
        let Some(entry) = self.entry(item) else { return false };
        let is_same = entry.call == *call;
        match (call.class(*has_result), entry.class()) {
            (Class::Child, Class::Child) if call.name.is_empty() => {
                is_same && self.outcome(item, Kind::Result).is_none_or(|it| fits(it.value()))
            }
            (Class::Child, Class::Child) => {
                entry.call.kind == call.kind && overlap(entry.call.name, call.name)
            }
            // A label stays with its call if that changes its method or its result.
            (Class::Effect | Class::Read, Class::Effect | Class::Read) if !call.name.is_empty() => {
                entry.call.name == call.name
            }
            _ => is_same && entry.result.is_some() == *has_result && fits(entry.value()),
        }
    }

    /// Looks at the very next item, for an effect that has no match. The patch may have changed that call's method or result,
    /// or added or removed its label. Or it may have renamed a child.
    fn edited_in_place(&mut self, query: &Query<'_>) -> Found {
        if query.class() == Class::Child {
            let is_same = |entry: Entry<'_>| {
                entry.call.kind == query.call.kind && !self.items[self.cursor].is_taken
            };
            let is_renamed = query.follows_renames && self.entry(self.cursor).is_some_and(is_same);
            if !is_renamed {
                return Found::New;
            }
            // It may be a new child that begins as the saved one does. That one must still find its item, if it comes later.
            let item = self.cursor;
            self.take(item, true);
            self.items[item].is_taken = self.position - item > MOST_AHEAD;
            return Found::Item(item);
        }
        let is_candidate = |entry: &Entry<'_>| {
            let (old, new) = (entry.call, query.call);
            [entry.class(), query.class()] == [Class::Effect; 2]
                && (old.name.is_empty() || new.name.is_empty())
                && (old.kind == new.kind || takes_closure(old.kind) && takes_closure(new.kind))
                && !self.items[self.cursor].is_taken
        };
        match self.entry(self.cursor).filter(is_candidate) {
            Some(entry) if (query.fits)(entry.value()) => self.take(self.cursor, true),
            Some(entry) if entry.call == query.call => Found::Unusable,
            _ => Found::New,
        }
    }

    fn take(&mut self, item: usize, moves_cursor: bool) -> Found {
        if !std::mem::replace(&mut self.items[item].is_taken, true) {
            (self.calls_in_vain, self.waits_in_vain) = (0, 0);
            self.items[item].was_late = self.has_reached;
        }
        if moves_cursor {
            self.cursor = item + 1;
        }
        Found::Item(item)
    }
}

fn takes_closure(kind: Kind) -> bool {
    !matches!(
        kind,
        Kind::Spawn | Kind::Despawn | Kind::Start | Kind::Stop | Kind::Send | Kind::State
    )
}
