//! What a frame had recorded before a patch. These types are part of the stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::matching::Searches;
use super::plan::Score;
use crate::save::journal::{Call, Class, Entries, Entry, Kind, Log, Status, entries};
use crate::save::replay::Departure;
use crate::save::state::ScriptState;
use crate::scheduler::Scheduler;

/// The backlogs of one script. They name each other by position, so that a deep script needs no deep recursion.
pub type Backlogs = Arc<Vec<Arc<Backlog>>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Backlog {
    pub(super) status: Status,
    pub(super) entries: Entries,
    pub(super) items: Vec<Item>,
    /// The item that is expected next.
    pub(super) cursor: usize,
    /// The frame has reached its saved position once the cursor is here. The later items are left over from an earlier patch.
    pub(super) position: usize,
    pub(super) has_reached: bool,
    /// How many calls and waits the frame has made since it last took a new item.
    pub(super) calls_in_vain: u32,
    pub(super) waits_in_vain: u32,
    /// Whether the frame has made more effects of some kind than it had recorded, so that it is unknown which are the new ones.
    pub(super) has_surplus: bool,
    pub(super) last_effect: LastEffect,
    /// The numbers of the new `defer`s that follow an effect which was not made.
    pub(super) unsure_defers: Vec<u32>,
    #[serde(skip)]
    pub(super) searches: Searches,
}

/// What became of a frame's latest effect or child. A new `defer` most likely undoes that one.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum LastEffect {
    #[default]
    Recorded,
    New,
    LeftOut,
}

/// One call that was recorded.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Item {
    /// Where its entry begins. The entries with the outcome of a child or a `select!` follow that.
    pub at: usize,
    pub is_taken: bool,
    /// Whether it was taken only after the frame had reached its saved position.
    pub was_late: bool,
    /// For a read: whether a read has been added or removed next to it, so that its result may be meant for another.
    pub is_doubtful: bool,
    /// For a `defer`: whether its cleanup has yet to run, and no frame has taken it over.
    pub is_pending: bool,
    /// For a `defer`: whether its cleanup had run before the save.
    pub was_spent: bool,
    /// It is there if the call had not ended.
    pub open: Option<Box<Open>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Open {
    /// The time that was left until the frame's deadline.
    pub left: Option<f64>,
    /// The backlogs of its child or its arms.
    pub parts: Vec<u32>,
}

impl Backlog {
    /// The entry that begins here. Only a damaged file has none.
    pub(super) fn entry_at(&self, at: usize) -> Option<Entry<'_>> {
        Entry::parse(self.entries.0.get(at..)?)
    }

    pub(super) fn entry(&self, item: usize) -> Option<Entry<'_>> {
        self.entry_at(self.items.get(item)?.at)
    }

    /// The outcome of this kind that follows the entry of a child or a `select!`.
    pub(super) fn outcome(&self, item: usize, kind: Kind) -> Option<Entry<'_>> {
        let later = entries(self.entries.0.get(self.items[item].at..)?).skip(1).map(|it| it.1);
        later.take_while(|entry| entry.class() == Class::Outcome).find(|it| it.call.kind == kind)
    }

    /// What is open in a frame that runs one of segue's own scripts.
    pub(super) fn built_in(&self) -> Option<(Call<'_>, &Open)> {
        let entry = self.entry(0).filter(|entry| entry.class() == Class::BuiltIn)?;
        Some((entry.call, self.items[0].open.as_ref()?))
    }

    /// The backlog of a combinator that is running.
    pub(super) fn of_built_in(kind: Kind, open: Open) -> Self {
        let mut entries = Entries::default();
        Call::from(kind).begin(false, &mut entries.0);
        let items = vec![Item { open: Some(Box::new(open)), ..Item::default() }];
        Self { status: Status::Running, entries, items, position: 1, ..Self::default() }
    }

    fn new(status: Status, bytes: Vec<u8>, pending: &[(u32, u32)], open: Open) -> Self {
        let (mut items, mut defers, mut is_open, mut is_built_in) = (Vec::new(), 0, false, false);
        for (at, entry) in entries(&bytes) {
            let class = entry.class();
            is_built_in |= class == Class::BuiltIn;
            is_open = is_built_in || matches!(class, Class::Wait | Class::Child);
            let is_defer = class == Class::Defer;
            let is_pending = is_defer && pending.binary_search_by_key(&defers, |it| it.1).is_ok();
            defers += u32::from(is_defer);
            if class != Class::Outcome {
                items.push(Item {
                    at,
                    is_pending,
                    was_spent: is_defer && !is_pending,
                    ..Item::default()
                });
            }
        }
        if let Some(last) = items.last_mut().filter(|_| is_open) {
            last.open = Some(Box::new(open));
        }
        Self { status, entries: Entries(bytes), position: items.len(), items, ..Self::default() }
    }

    /// Marks the reads just before a departure, if the call or the entry there is a read of the same kind.
    fn doubt_reads(&mut self, Departure { at, kind, .. }: &Departure) {
        let kinds = [*kind, self.entry_at(*at).map(|entry| entry.call.kind)];
        for item in (0..self.items.partition_point(|item| item.at < *at)).rev() {
            let Some(read) = self.entry(item).filter(|it| it.class() == Class::Read) else {
                return;
            };
            self.items[item].is_doubtful =
                read.call.name.is_empty() && kinds.contains(&Some(read.call.kind));
        }
    }

    /// Adds what the frame had yet to find in the backlog of an earlier patch.
    fn inherit(&mut self, earlier: &Self) {
        let shift = self.entries.0.len();
        self.entries.0.extend_from_slice(&earlier.entries.0);
        let untaken = earlier.items.iter().filter(|item| !item.is_taken);
        self.items
            .extend(untaken.map(|item| Item { at: item.at.saturating_add(shift), ..item.clone() }));
        if !earlier.is_reached() {
            self.position = self.items.len();
        }
    }
}

/// Makes a backlog of each journal of a saved script. It also gives the position of the one for `Saved::run`, and the
/// score of a script that has caught up with them all.
///
/// `departure` has the position of the journal from which the replay departed, if that is known.
pub fn backlogs_of(
    scheduler: Scheduler<'_>,
    saved: &ScriptState,
    departure: Option<(usize, &Departure)>,
) -> (Backlogs, u32, Score) {
    let extras = saved.extras();
    let mut all = extras.backlogs.as_deref().cloned().unwrap_or_default();
    let top = all.len() as u32;
    let (mut next_child, mut goal) =
        (top + 1, Score { rearmed: extras.pending.len(), ..Score::default() });
    for (position, (state, prefix, rest)) in saved.journals().enumerate() {
        let departure = departure.filter(|it| it.0 == position).map(|it| it.1);
        let mut log = Log::default();
        log.join(prefix, rest);
        if let Some(Departure { at, made, .. }) = departure {
            log.bytes.splice(at..at, made.iter().copied());
        }
        let timing = saved.wait_of(position).and_then(|wait| wait.timing);
        let open = Open {
            left: timing.map(|it| it.deadline.left(it.rate, &scheduler.game().clocks)),
            parts: (next_child..next_child + state.children).collect(),
        };
        next_child += state.children;

        let mut backlog = Backlog::new(state.status, log.bytes, extras.pending_in(position), open);
        if let Some(departure) = departure {
            backlog.doubt_reads(departure);
        }
        match extras.backlog_of(position).and_then(|earlier| all.get(earlier as usize)) {
            Some(earlier) if state.status == Status::NotBegun => backlog = Backlog::clone(earlier),
            Some(earlier) => backlog.inherit(earlier),
            None => {}
        }
        goal.reached +=
            usize::from(state.status == Status::Running && backlog.built_in().is_none());
        all.push(Arc::new(backlog));
    }
    (Arc::new(all), top, goal)
}
