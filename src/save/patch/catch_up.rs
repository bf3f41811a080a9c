//! What the calls of a frame do while it has a backlog.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::sync::Arc;

use super::arms::{Grafter, is_laid_out_alike, winner};
use super::backlog::{Backlog, Item};
use super::matching::{Found, Query};
use crate::behaviour::Step;
use crate::clock::FRAME;
use crate::codec::UNIT;
use crate::save::journal::{
    Call, Class, Journal, Kind, Status, Yield, decode, is_unit, same_type, sole_value,
};
use crate::save::recorder::{Answer, Mode, Next, Recorder};
use crate::save::report::Cause;
use crate::save::script::Value;
use crate::save::table::Scripts;
use crate::scheduler::Scheduler;
use crate::tree::Flags;

/// What one call of a frame leaves for the next, within a step.
#[derive(Default)]
pub struct CatchUp {
    /// The backlogs for the child or the arms that the frame is about to make, the last first.
    parts: RefCell<Vec<Option<u32>>>,
    /// The winner and the result of a child or a `select!` that is not run.
    outcome: RefCell<(u32, Vec<u8>)>,
    /// Counts the saved cleanups that frames have taken over.
    pub rearmed: Cell<usize>,
}

/// How far a wait had come when it was saved.
enum SavedWait {
    Over,
    Left(f64),
}

/// A result that was recorded before the patch. A call that no longer has a result can use any.
fn convert<R: Value>(scripts: &Scripts, bytes: &[u8]) -> Option<R> {
    Some(decode(if is_unit::<R>() { UNIT } else { bytes }, &scripts.replay.order).ok()?.0)
}

/// Whether a result is `()` or a tuple of those, and so says nothing about any one arm.
fn is_empty(result: &[u8]) -> bool {
    result.iter().all(|&byte| [byte] == UNIT || (0x80..0x98).contains(&byte))
}

impl Scripts {
    /// Runs `body` with the backlogs of the running script, if it has any.
    fn with_backlogs<R>(&self, body: impl FnOnce(&mut Vec<Backlog>) -> Option<R>) -> Option<R> {
        let script = Scheduler::current(|scheduler| scheduler.script_around(scheduler.running()));
        self.with_entry(script, |entry| body(Arc::make_mut(entry.backlogs.as_mut()?)))
    }

    /// Stops the running script, which cannot go on. Its cleanups run.
    fn give_up(&self, why: impl Display) {
        Scheduler::current(|scheduler| {
            let script = scheduler.script_around(scheduler.running());
            self.report_later(scheduler, script, Cause::Stopped, why);
            scheduler.stop_anchor(script);
        });
    }

    /// Looks at the backlog of a frame that has not begun. If the saved frame had ended, this one must not run, and this
    /// gives `Some`. That holds the saved result, if there is one that can be used.
    pub(in crate::save) fn saved_end<T: Value>(&self, journal: &Journal) -> Option<Option<T>> {
        let (status, bytes) = self.with_backlogs(|all| {
            let Backlog { status, entries, .. } = all.get(journal.backlog()? as usize)?;
            matches!(status, Status::Returned | Status::Dropped)
                .then(|| (*status, entries.0.clone()))
        })?;
        let result = (status == Status::Returned).then(|| convert(self, sole_value(&bytes)));
        if let Some(None) = result {
            self.give_up("a child that had ended now has another type of result");
        }
        Some(result.flatten())
    }
}

impl Recorder<'_> {
    /// Looks for a call in the frame's backlog, and gives `body` the backlogs, the position of the frame's, and what was found.
    fn find<R: Value, T>(
        &self,
        call: Call<'static>,
        body: impl FnOnce(&mut Vec<Backlog>, usize, Found) -> Option<T>,
    ) -> Option<T> {
        let (own, fits) =
            (self.journal.backlog()? as usize, &|it: &_| convert::<R>(self.scripts, it).is_some());
        let query =
            Query { call, has_result: !is_unit::<R>(), result_type: TypeId::of::<R>(), fits };
        self.scripts.with_backlogs(|all| {
            let backlog = all.get_mut(own)?;
            let found = backlog.find(&query);
            if backlog.has_surplus {
                let unsure = std::mem::take(&mut backlog.unsure_defers);
                self.journal.pending.borrow_mut().retain(|number| !unsure.contains(number));
            }
            self.journal.has_backlog.set(!backlog.is_used_up());
            body(all, own, found)
        })
    }

    pub(in crate::save) fn catch_up_call<R: Value>(&self, call: Call<'static>) -> Answer<R> {
        let is_read = call.class(!is_unit::<R>()) == Class::Read;
        let answer = self.find::<R, _>(call, |all, own, found| {
            let backlog = &all[own];
            let recorded = match found {
                Found::Item(item) if backlog.items[item].is_doubtful => None,
                Found::Item(item) => convert(self.scripts, backlog.entry(item)?.value()),
                Found::New if backlog.is_reached() || !is_read => return None,
                Found::New | Found::Unusable => None,
            };
            // Its closure may make calls of its own, whose effects the recorded call has had.
            Some(recorded.map(Answer::Known).or(is_read.then_some(Answer::Make(Mode::Rereading))))
        });
        match answer {
            None => Answer::Make(Mode::Unrecorded),
            Some(Some(Answer::Known(result))) => Answer::Known(self.recorded(call, result)),
            Some(Some(reread)) => reread,
            Some(None) => {
                self.scripts.give_up(format_args!(
                    "{call} may be a call that was made before the save, and yet it has another type of result; \
                     if it is a new call, give it a new label"
                ));
                self.leave();
                self.improvise(call)
            }
        }
    }

    /// Says whether a child or a `select!` must run.
    pub(in crate::save) fn catch_up_child<R: Value>(&self, call: Call<'static>) -> bool {
        let CatchUp { parts, outcome, .. } = &self.scripts.catch_up;
        parts.borrow_mut().clear();
        let is_usable = self.find::<R, _>(call, |all, own, found| {
            let (Found::Item(item), backlog) = (found, &all[own]) else { return None };
            let (old, is_select) =
                (backlog.entry(item)?.call.name.to_vec(), call.kind == Kind::Select);
            if let Some(open) = backlog.items[item].open.clone() {
                let grafted = Grafter::parts(all, (&old, &open.parts), call.name, is_select);
                parts.borrow_mut().extend(grafted.into_iter().rev());
                return None;
            }
            let result = backlog.outcome(item, Kind::Result)?.value();
            let moved = match backlog.outcome(item, Kind::Winner) {
                Some(won) => {
                    winner(&old, call.name, convert::<u32>(self.scripts, won.value())? as usize)
                }
                None => Some((0, old == call.name || is_laid_out_alike(&old, call.name))),
            };
            let usable = moved.filter(|&(_, is_alike)| {
                is_alike || is_empty(result) || is_unit::<R>() && !is_select
            });
            Some(usable.map(|(position, _)| outcome.replace((position, result.to_vec()))).is_some())
        });
        if is_usable == Some(false) {
            self.scripts.give_up(format_args!(
                "{call} had ended, and its arms have changed too much to tell how"
            ));
        }
        self.mark(call);
        is_usable.is_none()
    }

    /// Stops the script unless it can use the result that `catch_up_child` has found, if that is for the arm at `position`.
    pub(in crate::save) fn check_saved_result<R: Value>(&self, position: u32) {
        let (winner, result) = &*self.scripts.catch_up.outcome.borrow();
        let is_stopped = Scheduler::current(|scheduler| scheduler.running().is(Flags::STOPPED));
        if *winner == position && !is_stopped && convert::<R>(self.scripts, result).is_none() {
            self.scripts.give_up("a child that had ended now has another type of result");
        }
    }

    /// The winner or the result that `catch_up_child` has found.
    pub(in crate::save) fn saved_outcome<R: Value>(&self, kind: Kind) -> R {
        let (winner, result) = self.scripts.catch_up.outcome.borrow().clone();
        let outcome = match kind {
            Kind::Winner => same_type(winner),
            _ => convert(self.scripts, &result),
        };
        self.recorded(kind.into(), outcome.expect("`check_saved_result` has decoded it"))
    }

    /// Gives a new child or arm its backlog.
    ///
    /// It gets a copy, because a later call may turn out to be the saved one too. Only the first copy has the pending cleanups.
    pub(in crate::save) fn hand_down_backlog(&self, child: &Journal) {
        let Some(part) = self.scripts.catch_up.parts.borrow_mut().pop().flatten() else { return };
        child.set_backlog(self.scripts.with_backlogs(|all| {
            let original = all.get_mut(part as usize)?;
            let copy = original.clone();
            original.items.iter_mut().for_each(|item| item.is_pending = false);
            all.push(copy);
            Some(all.len() as u32 - 1)
        }));
    }

    pub(in crate::save) fn catch_up_built_in(&self, kind: Kind) {
        let parts = self.scripts.with_backlogs(|all| {
            let built_in = all.get(self.journal.backlog()? as usize)?.built_in();
            built_in.filter(|(saved, _)| *saved == kind).map(|(_, open)| open.parts.clone())
        });
        self.journal.has_backlog.set(parts.is_some());
        self.scripts.catch_up.parts.replace(parts.into_iter().flatten().rev().map(Some).collect());
        self.mark(kind.into());
    }

    /// Says whether the cleanup of a `defer` is to run.
    pub(in crate::save) fn catch_up_defer(&self, call: Call<'static>, number: u32) -> bool {
        let rearmed = &self.scripts.catch_up.rearmed;
        let is_armed = self.find::<(), _>(call, |all, own, found| {
            let backlog = &mut all[own];
            Some(match found {
                Found::Item(item) => {
                    let is_pending = std::mem::take(&mut backlog.items[item].is_pending);
                    rearmed.update(|count| count + usize::from(is_pending));
                    is_pending
                }
                _ if backlog.is_reached() => true,
                _ if backlog.has_spent_defer(call) => false,
                _ if backlog.follows_new_effect => true,
                // It most likely undoes the effect before it, which may be a new one that was left out.
                _ => {
                    backlog.unsure_defers.push(number);
                    !backlog.has_surplus
                }
            })
        });
        self.mark(call);
        is_armed.unwrap_or(true)
    }

    /// Whether a guard that goes out of scope now may be one whose cleanup ran before the save.
    pub(in crate::save) fn may_have_cleaned_up(&self, call: Call<'_>) -> bool {
        let backlog = |all: &mut Vec<Backlog>| {
            let backlog = all.get(self.journal.backlog()? as usize)?;
            Some(!backlog.is_reached() && backlog.has_spent_defer(call))
        };
        self.mode.get() == Mode::CatchingUp
            && !std::thread::panicking()
            && self.scripts.with_backlogs(backlog) == Some(true)
    }

    pub(in crate::save) fn catch_up_yield(&self, scheduler: Scheduler<'_>, yielded: Yield) -> Next {
        let left = match yielded {
            Yield::Spent if scheduler.running().is(Flags::STOPPED) => return Next::Stand,
            Yield::Spent => return Next::Resume,
            _ if self.journal.is_built_in.get() => {
                let own = self.journal.backlog();
                self.journal.set_backlog(None);
                self.scripts.with_backlogs(|all| all.get(own? as usize)?.built_in()?.1.left)
            }
            Yield::HandOver => None,
            Yield::Wait(kind) => {
                let saved = self.find::<(), _>(kind.into(), |all, own, found| {
                    let (Found::Item(item), backlog) = (found, &all[own]) else { return None };
                    match &backlog.items[item].open {
                        Some(open) => open.left.map(SavedWait::Left),
                        // Past the saved position, it is more likely a later wait that looks like one which has been removed.
                        None => (!backlog.has_reached).then_some(SavedWait::Over),
                    }
                });
                self.mark(kind.into());
                match saved {
                    Some(SavedWait::Over) => return Next::Resume,
                    Some(SavedWait::Left(left)) => Some(left),
                    None => None,
                }
            }
        };
        let Some(left) = left else { return Next::Yield };
        if self.journal.is_built_in.get() {
            scheduler.shorten_deadline(left);
        }
        Next::YieldAtMost(left)
    }
}

impl Backlog {
    /// Whether it has a `defer` of this identity whose cleanup had run.
    fn has_spent_defer(&self, call: Call<'_>) -> bool {
        let is_spent = |item: &Item| {
            item.was_spent && self.entry_at(item.at).is_some_and(|it| it.call == call)
        };
        self.items.iter().any(is_spent)
    }
}

/// Has a timed wait end after `left` at the latest.
#[cold]
pub fn shorten(step: Step, left: f64) -> Step {
    match step {
        Step::Seconds(time) => Step::Seconds(time.min(left)),
        Step::RealSeconds(time) => Step::RealSeconds(time.min(left)),
        Step::JoinWithin(time) => Step::JoinWithin(time.min(left)),
        Step::Frames(count) => match count.min((left / FRAME).ceil() as u32) {
            0 | 1 => Step::NextFrame,
            count => Step::Frames(count),
        },
        other => other,
    }
}
