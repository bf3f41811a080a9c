//! Lets a script go on although a patch has changed its code.
//!
//! A restore first tries an exact replay. If the code departs from the journal, that attempt is thrown away, and the script
//! *catches up* instead. It runs from its checkpoint as a live script with new journals, and each of its frames has the old
//! journal as a *backlog*. A call that is found in the backlog takes its result from there, and any other call is made.
//!
//! Say that the save has `line, pay, line` and was taken during the second `line`, and that the patch puts `bow` before `pay`.
//! The first `line` is found, and is passed. `bow` is not, so it plays, which may take many frames. Then `pay` is found and
//! passed, and the second `line` runs with the journal of the saved child as its own backlog. The frame has then *reached* the
//! position where it was saved. Backlogs are part of a snapshot, so the game can be saved or rolled back all the while.
//!
//! `plan` decides when new calls are passed over instead, and `matching` which call is which.

mod arms;
mod backlog;
mod catch_up;
mod leftovers;
mod matching;
mod plan;

pub(super) use backlog::{Backlogs, backlogs_of};
pub(super) use catch_up::{CatchUp, shorten};
pub(super) use plan::{Plan, Score};
