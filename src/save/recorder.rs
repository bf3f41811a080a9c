//! Knows which journal the running code's calls go into.

use std::cell::Cell;

use super::journals::{Journal, Journals};
use crate::raw::{Borrowing, scoped_thread_local};
use crate::scheduler::{Scheduler, refuse};

/// What becomes of a call on an `Sx`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// It is made and not recorded, because it is inside another call, whose result stands for all that
    /// happens in it. During a restore, it is not made at all.
    Unrecorded,
    /// It is made, and its result goes into the journal.
    Recorded,
    /// Its result comes from the journal.
    Replayed,
}

/// There is one while a script's own code is running. Without one, calls are `Unrecorded`.
pub(super) struct Recorder<'a> {
    pub journals: &'a Journals,
    pub journal: &'a Journal,
    pub mode: Cell<Mode>,
}

struct AnyRecorder;

impl Borrowing for AnyRecorder {
    type Of<'a> = Recorder<'a>;
}

scoped_thread_local!(this_thread: AnyRecorder);

impl Recorder<'_> {
    /// Runs `body` with this recorder, or with none.
    #[inline(always)]
    pub fn enter<R>(recorder: Option<&Self>, body: impl FnOnce() -> R) -> R {
        this_thread(
            #[inline(always)]
            |slot| slot.set(recorder, body),
        )
    }

    #[inline(always)]
    pub fn with<R>(body: impl FnOnce(Option<&Recorder<'_>>) -> R) -> R {
        this_thread(
            #[inline(always)]
            |slot| slot.with(body),
        )
    }
}

/// Runs `body` with the journal of the running script, where only that script's own code should be running.
#[inline(always)]
#[track_caller]
pub(super) fn with_journal<R>(body: impl FnOnce(&Journals, &Journal) -> R) -> R {
    let result = Recorder::with(
        #[inline(always)]
        |recorder| {
            let recorder = recorder.filter(|recorder| recorder.mode.get() != Mode::Unrecorded)?;
            Some(body(recorder.journals, recorder.journal))
        },
    );
    match result {
        Some(result) => result,
        None => resumed_by_hand(),
    }
}

#[cold]
#[track_caller]
fn resumed_by_hand() -> ! {
    // Outside a pass, this gives the better message.
    Scheduler::current(|_| ());
    refuse("a script was resumed by hand; run it with `segue::save::yield_from!`")
}

/// Runs code that a replay leaves out, and whose use of `Sx` is therefore not recorded.
#[inline(always)]
pub(super) fn unrecorded<R>(body: impl FnOnce() -> R) -> R {
    Recorder::enter(None, body)
}
