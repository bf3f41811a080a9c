//! Converts the scripts of snapshot format 1.
//!
//! That format has the same tree of journals as format 2, but keeps the waits in a list of *fibers*. A fiber is a stack of
//! frames of which only the top one waits. An awaited child, and the first of several arms, go on top of their
//! parent's fiber. Each other arm has a fiber of its own, and so does the arm of `no_drift` or `real_time`. The limit
//! of a `timeout` is a second arm, which has a journal only if its time is zero or less, or infinite.

use std::sync::Arc;

use serde::Deserialize;

use super::{Blob, Cursor, number_of};
use crate::save::inbox::InboxState;
use crate::save::journal::{Entries, Kind, Status};
use crate::save::names::Name;
use crate::save::state::{Header, JournalState, ScriptState, Wait, WaitState, is_tree};
use crate::scheduler::Timing;

#[derive(Deserialize)]
pub(in crate::save) struct Script {
    header: Arc<Header>,
    data: Blob,
    checkpoint_end: Cursor,
    journals: Vec<Journal>,
    /// They are sorted by seat, and the script's own comes first.
    fibers: Vec<Fiber>,
    inboxes: Vec<Inbox>,
}

#[derive(Clone, Copy, Deserialize)]
struct Journal {
    status: Status,
    children: u32,
    end: Cursor,
}

#[derive(Deserialize)]
struct Inbox {
    name: Name,
    messages: Vec<Blob>,
    /// How many the script has received since its checkpoint.
    received: usize,
}

impl Inbox {
    fn convert(self) -> Option<InboxState> {
        let (mut rest, mut starts) = (Vec::new(), vec![0]);
        for message in &self.messages {
            message.wrap(Kind::Result, (Cursor::default(), message.end()), &mut rest)?;
            starts.push(rest.len());
        }
        Some(InboxState {
            name: self.name,
            prefix: None,
            rest: Entries(rest),
            next: *starts.get(self.received)?,
        })
    }
}

#[derive(Deserialize)]
struct Fiber {
    /// The position of its parent in the list, how many scopes that has open outside the one that this is an arm
    /// of, and which arm it is.
    seat: (u32, u32, u32),
    wait: Wait,
    order: u64,
    is_paused: bool,
    is_aside: bool,
    is_asked: bool,
    /// Whether its top frame, which may be that of a condition, has returned.
    has_returned: bool,
    /// The arm that has ended its innermost scope, if a pause keeps the fiber from going on from there.
    winner: Option<u32>,
    /// Its `tally` holds only inside `no_drift`. Elsewhere the number after it takes its place.
    timing: Option<(Timing, f64)>,
}

/// Where the frame of a journal runs.
#[derive(Clone, Copy, Default)]
struct Place {
    /// It is `None` for an arm that has lost.
    fiber: Option<usize>,
    /// How many scopes are open below it on that fiber.
    scopes: u32,
    is_in_no_drift: bool,
    /// Whether it is a first arm that has finished. The fiber's wait is then that of the scope.
    has_finished: bool,
    /// Whether it is the limit of a timeout, which has no journal in format 2.
    is_limit: bool,
}

impl Fiber {
    fn wait_state(&self, seat: usize, place: Place) -> WaitState {
        let timing =
            self.timing.map(
                |(timing, tally)| {
                    if place.is_in_no_drift { timing } else { Timing { tally, ..timing } }
                },
            );
        let (wait, order, is_aside) = (self.wait.clone(), self.order, self.is_aside);
        WaitState { seat: seat as u32, wait, order, is_aside, is_in_condition: false, timing }
    }
}

impl Script {
    /// It gives `None` if no scheduler could have written this.
    pub fn convert(self) -> Option<ScriptState> {
        let own = self
            .fibers
            .first()
            .filter(|_| is_tree(self.journals.iter().map(|journal| journal.children)))?;
        let top = Place { fiber: Some(0), ..Place::default() };
        let (mut places, mut data) = (vec![top], Vec::new());
        let (mut journals, mut waits, mut end) = (Vec::new(), Vec::new(), self.checkpoint_end);
        self.data.wrap(Kind::Result, (Cursor::default(), end), &mut data)?;
        let checkpoint_end = data.len();

        for (at, &journal) in self.journals.iter().enumerate() {
            let (start, place) = (std::mem::replace(&mut end, journal.end), places[at]);
            // A running script stands at a `yield`, whose entry is a single byte.
            let last = self
                .data
                .bytes
                .get(start.bytes..end.bytes)?
                .last()
                .filter(|_| journal.status == Status::Running);
            let is = |kind: Kind| last == Some(&number_of(kind));
            let first_child = self.journals.get(places.len()).filter(|_| journal.children > 0);
            let is_rebound = is(Kind::NoDrift) || is(Kind::RealTime);
            let has_left_first =
                first_child.is_some_and(|first| is_rebound || first.status != Status::Running);
            let fiber = place.fiber.map(|fiber| &self.fibers[fiber]);
            let winner =
                fiber.and_then(|fiber| fiber.winner).filter(|_| has_left_first && !is(Kind::Child));

            for position in 0..journal.children {
                let own_fiber = Place {
                    fiber: self.arm(place, position),
                    scopes: 0,
                    is_in_no_drift: place.is_in_no_drift || is(Kind::NoDrift),
                    has_finished: false,
                    is_limit: position > 0 && is(Kind::Timeout),
                };
                let is_joining =
                    has_left_first && fiber.is_some_and(|fiber| fiber.wait == Wait::Children);
                let has_lost = winner.is_some_and(|winner| winner > 0) && !is(Kind::All);
                let first_arm = Place {
                    fiber: place.fiber.filter(|_| !has_lost),
                    scopes: place.scopes + 1,
                    has_finished: is_joining || winner.is_some(),
                    ..place
                };
                places.push(match position {
                    0 if is(Kind::Child) => place,
                    0 if !is_rebound => first_arm,
                    _ => own_fiber,
                });
            }
            if place.is_limit {
                continue;
            }
            match journal.status {
                Status::Running => self.data.wrap(Kind::Format1, (start, end), &mut data)?,
                Status::Returned => self.data.wrap(Kind::Result, (start, end), &mut data)?,
                Status::NotBegun | Status::Dropped => {}
            }
            let children =
                if is(Kind::Timeout) { journal.children.min(1) } else { journal.children };
            journals.push(JournalState {
                status: journal.status,
                children,
                end: data.len(),
                since: f32::INFINITY,
            });

            let Some(fiber) = fiber else { continue };
            let state = fiber.wait_state(journals.len(), place);
            waits.extend(if place.has_finished {
                Some(WaitState { wait: Wait::Parent, is_aside: false, ..state })
            } else if journal.children == 0 || winner.is_some() {
                Some(WaitState {
                    is_in_condition: is(Kind::Condition) && !fiber.has_returned,
                    ..state
                })
            } else {
                let limit = self.arm(place, 1).filter(|_| is(Kind::Timeout));
                limit.map(|limit| self.fibers[limit].wait_state(journals.len(), place)).map(
                    |limit| {
                        // The replay works out the deadline of a limit that had a journal.
                        let asleep =
                            WaitState { wait: Wait::Timer, is_aside: false, timing: None, ..limit };
                        if journal.children > 1 { asleep } else { limit }
                    },
                )
            });
        }

        if matches!(own.wait, Wait::Start | Wait::Cleanup) {
            waits = vec![WaitState { timing: None, ..own.wait_state(0, top) }];
        }
        let (is_paused, is_asked) = (own.is_paused, own.is_asked);
        let Self { header, inboxes, .. } = self;
        Some(ScriptState {
            header,
            data: Entries(data),
            checkpoint_end,
            journals: journals.into(),
            waits: waits.into(),
            is_paused,
            is_asked,
            inboxes: inboxes.into_iter().map(Inbox::convert).collect::<Option<_>>()?,
            extras: None,
        })
    }

    /// The fiber of an arm of the scope that the frame in this place has opened.
    fn arm(&self, parent: Place, position: u32) -> Option<usize> {
        let seat = (parent.fiber? as u32, parent.scopes, position);
        Some(1 + self.fibers[1..].binary_search_by_key(&seat, |fiber| fiber.seat).ok()?)
    }
}
