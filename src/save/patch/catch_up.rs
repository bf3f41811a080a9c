//! What the calls of a frame do while it has a backlog.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::panic::Location;
use std::sync::Arc;

use super::arms::{Grafter, is_laid_out_alike, winner};
use super::backlog::{Backlog, Item, LastEffect};
use super::matching::{Found, Query};
use super::plan::{Plan, Score};
use crate::behaviour::Step;
use crate::clock::FRAME;
use crate::codec::{Error, UNIT};
use crate::save::journal::{
    Call, Class, Journal, Kind, Status, Yield, decode, is_unit, same_type, sole_value,
};
use crate::save::recorder::{Answer, Mode, Next, Recorder};
use crate::save::report::Cause;
use crate::save::script::Value;
use crate::save::table::Scripts;
use crate::scheduler::Scheduler;
use crate::tree::Flags;

/// What one call of a frame leaves for the next, within a step or a load.
#[derive(Default)]
pub struct CatchUp {
    /// The backlogs for the child or the arms that the frame is about to make, the last first.
    parts: RefCell<Vec<Option<u32>>>,
    outcome: RefCell<Outcome>,
    /// It is the plain one outside a load.
    plan: Cell<Plan>,
    score: Cell<Score>,
}

impl CatchUp {
    /// Runs a script by a plan, and says how far it has come.
    pub fn follow(&self, plan: Plan, run: impl FnOnce()) -> Score {
        self.plan.set(plan);
        self.score.take();
        run();
        self.plan.take();
        self.score.get()
    }
}

/// How a child or a `select!` that is not run had ended.
#[derive(Clone, Default)]
struct Outcome {
    name: &'static [u8],
    winner: u32,
    result: Vec<u8>,
}

/// How far a wait had come when it was saved.
enum SavedWait {
    Over,
    Left(f64),
}

/// A result that was recorded before the patch. A call that no longer has a result can use any.
fn convert<R: Value>(scripts: &Scripts, bytes: &[u8]) -> Result<R, Error> {
    Ok(decode(if is_unit::<R>() { UNIT } else { bytes }, &scripts.replay.order)?.0)
}

/// Whether a result is `()` or a tuple of those, and so says nothing about any one arm.
fn is_empty(result: &[u8]) -> bool {
    result.iter().all(|&byte| [byte] == UNIT || (0x80..0x98).contains(&byte))
}

impl Scripts {
    /// Runs `body` with the backlogs of the running script, if it has any.
    fn with_backlogs<R>(
        &self,
        body: impl FnOnce(&mut Vec<Arc<Backlog>>) -> Option<R>,
    ) -> Option<R> {
        let script = Scheduler::current(|scheduler| scheduler.script_around(scheduler.running()));
        self.with_entry(script, |entry| body(Arc::make_mut(entry.backlogs.as_mut()?)))
    }

    pub(in crate::save) fn is_in_trial(&self) -> bool {
        self.catch_up.plan.get().is_trial
    }

    /// Reports a problem of the running script, and stops that if it cannot go on. Its cleanups then run.
    fn complain(&self, cause: Cause, why: impl Display) {
        Scheduler::current(|scheduler| {
            let script = scheduler.script_around(scheduler.running());
            if !self.is_in_trial() {
                self.report_later(scheduler, script, cause, why);
                if cause == Cause::Stopped {
                    scheduler.stop_anchor(script);
                }
            }
        });
    }

    /// Looks at the backlog of a frame that has not begun. If the saved frame had ended, this one must not run, and this
    /// gives `Some`. That holds the saved result, if there is one that can be used.
    pub(in crate::save) fn saved_end<T: Value>(&self, journal: &Journal) -> Option<Option<T>> {
        let (status, bytes) = self.with_backlogs(|all| {
            let Backlog { status, entries, .. } = &**all.get(journal.backlog()? as usize)?;
            matches!(status, Status::Returned | Status::Dropped)
                .then(|| (*status, entries.0.clone()))
        })?;
        let result = (status == Status::Returned).then(|| convert(self, sole_value(&bytes)));
        if let Some(Err(error)) = &result {
            self.complain(
                Cause::Stopped,
                format_args!("the saved result of an arm no longer decodes: {error}"),
            );
        }
        Some(result.and_then(Result::ok))
    }
}

impl Recorder<'_> {
    /// Looks for a call in the frame's backlog, and gives `body` the backlogs, the position of the frame's, and what was found.
    fn find<R: Value, T>(
        &self,
        call: Call<'static>,
        body: impl FnOnce(&mut Vec<Arc<Backlog>>, usize, Found) -> Option<T>,
    ) -> Option<T> {
        let (own, CatchUp { plan, score, .. }) =
            (self.journal.backlog()? as usize, &self.scripts.catch_up);
        let query = Query {
            call,
            has_result: !is_unit::<R>(),
            result_type: TypeId::of::<R>(),
            fits: &|result| convert::<R>(self.scripts, result).is_ok(),
            follows_renames: plan.get().follows_renames,
        };
        self.scripts.with_backlogs(|all| {
            let found = Arc::make_mut(all.get_mut(own)?).find(&query);
            let result = body(all, own, found);
            let backlog = Arc::make_mut(&mut all[own]);
            if !backlog.has_reached {
                let is_found = matches!(found, Found::Item(_));
                let mut so_far = score.get();
                so_far.strays += usize::from(!is_found);
                if backlog.is_reached() {
                    so_far.reached += usize::from(is_found);
                    so_far.has_leftovers |= backlog.reach();
                }
                score.set(so_far);
            }
            if backlog.has_surplus {
                let unsure = std::mem::take(&mut backlog.unsure_defers);
                self.journal
                    .pending
                    .borrow_mut()
                    .retain(|number| unsure.binary_search(number).is_err());
            }
            self.journal.has_backlog.set(!backlog.is_used_up());
            result
        })
    }

    /// Whether the frame is to pass over a new wait or child.
    fn hurries(&self, backlog: &Backlog) -> bool {
        self.scripts.catch_up.plan.get().hurries && !backlog.has_reached
    }

    /// Reports that a call which may be new is not made, unless this frame has reported one like it.
    fn report_left_out(
        &self,
        call: Call<'static>,
        line: &'static Location<'static>,
        backlog: Option<u32>,
    ) {
        let is_first = |all: &mut Vec<Arc<Backlog>>| {
            Some(Arc::make_mut(&mut all[backlog? as usize]).searches.reported.insert(call))
        };
        if self.scripts.with_backlogs(is_first) == Some(true) {
            self.scripts.complain(Cause::LeftOut, format_args!("{call} at {line}"));
        }
    }

    pub(in crate::save) fn catch_up_call<R: Value>(
        &self,
        call: Call<'static>,
        line: &'static Location<'static>,
    ) -> Answer<R> {
        let (is_read, backlog, mut is_unsure) =
            (call.class(!is_unit::<R>()) == Class::Read, self.journal.backlog(), false);
        // This gives `None` for a new call, and `Some(None)` for one that was made and has no result to give.
        let recorded = self.find::<R, _>(call, |all, own, found| {
            let backlog = &all[own];
            is_unsure = matches!(found, Found::Maybe(_));
            match found {
                Found::Item(item) if backlog.items[item].is_doubtful => Some(None),
                Found::Item(item) | Found::Maybe(item) => {
                    Some(convert(self.scripts, backlog.entry(item)?.value()).ok())
                }
                Found::New if backlog.is_reached() => None,
                Found::New if self.scripts.is_in_trial() => Some(same_type(())),
                Found::New => is_read.then_some(None),
                Found::Unusable => Some(None),
            }
        });
        match recorded {
            Some(Some(result)) => {
                if is_unsure {
                    self.report_left_out(call, line, backlog);
                }
                Answer::Known(self.recorded(call, result))
            }
            // Its closure may make calls of its own, whose effects the recorded call has had.
            Some(None) if is_read => Answer::Make(Mode::Rereading),
            None if !self.scripts.is_in_trial() => Answer::Make(Mode::Unrecorded),
            _ => {
                self.scripts.complain(Cause::Stopped, format_args!(
                    "{call} at {line} may have been made before the save, but the saved result does not decode as its own; \
                     if it is a new call, give it a new label"
                ));
                self.leave();
                self.improvise(call)
            }
        }
    }

    /// Says whether a child or a `select!` must run.
    pub(in crate::save) fn catch_up_child<R: Value>(
        &self,
        call: Call<'static>,
        line: &'static Location<'static>,
    ) -> bool {
        let (CatchUp { parts, outcome, plan, .. }, backlog) =
            (&self.scripts.catch_up, self.journal.backlog());
        let (is_select, mut is_unsure, mut is_open) = (call.kind == Kind::Select, false, false);
        parts.borrow_mut().clear();
        // This gives `None` if it must run, and `Some(None)` if it had ended in a way that no longer makes sense.
        let ended = self.find::<R, _>(call, |all, own, found| {
            is_unsure = !matches!(found, Found::Item(_));
            let (Found::Item(item) | Found::Maybe(item)) = found else {
                if !(self.hurries(&all[own]) && is_unit::<R>() && !is_select) {
                    return None;
                }
                Arc::make_mut(&mut all[own]).last_effect = LastEffect::LeftOut;
                return Some(Some((0, UNIT.to_vec())));
            };
            let (backlog, old) = (&all[own], all[own].entry(item)?.call.name.to_vec());
            if let Some(open) = backlog.items[item].open.clone() {
                let grafted = Grafter::parts(
                    all,
                    (&old, &open.parts),
                    call.name,
                    is_select,
                    plan.get().follows_renames,
                );
                parts.borrow_mut().extend(grafted.into_iter().rev());
                is_open = true;
                return None;
            }
            let result = backlog.outcome(item, Kind::Result)?.value();
            let moved = match backlog.outcome(item, Kind::Winner) {
                Some(won) => winner(
                    &old,
                    call.name,
                    convert::<u32>(self.scripts, won.value()).ok()? as usize,
                ),
                None => Some((0, old == call.name || is_laid_out_alike(&old, call.name))),
            };
            let usable = moved.filter(|&(_, is_alike)| {
                is_alike || is_empty(result) || is_unit::<R>() && !is_select
            });
            Some(usable.map(|(winner, _)| (winner, result.to_vec())))
        });
        self.mark(call);
        match ended {
            Some(Some((winner, result))) => {
                if is_unsure {
                    self.report_left_out(call, line, backlog);
                }
                outcome.replace(Outcome { name: call.name, winner, result });
            }
            None if is_open || !self.scripts.is_in_trial() => return true,
            _ => self.give_up(format_args!(
                "{call} had ended, and its arms have changed too much to tell how"
            )),
        }
        false
    }

    /// Stops the script at the yield that the frame is about to make.
    fn give_up(&self, why: impl Display) {
        self.scripts.complain(Cause::Stopped, why);
        if self.scripts.is_in_trial() {
            self.leave();
        }
    }

    /// Stops the script unless it can use the result that `catch_up_child` has found, if that is for the arm at `position`.
    pub(in crate::save) fn check_saved_result<R: Value>(&self, position: u32) {
        let Outcome { name, winner, result } = &*self.scripts.catch_up.outcome.borrow();
        let is_stopped = Scheduler::current(|scheduler| scheduler.running().is(Flags::STOPPED));
        if *winner == position
            && !is_stopped
            && let Err(error) = convert::<R>(self.scripts, result)
        {
            self.give_up(format_args!(
                "the saved result of {} no longer decodes: {error}",
                Call::named(Kind::Child, name)
            ));
        }
    }

    /// The winner or the result that `catch_up_child` has found.
    pub(in crate::save) fn saved_outcome<R: Value>(&self, kind: Kind) -> R {
        let Outcome { winner, result, .. } = &*self.scripts.catch_up.outcome.borrow();
        let outcome = if kind == Kind::Winner {
            same_type(*winner)
        } else {
            convert(self.scripts, result).ok()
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
            if copy.items.iter().any(|item| item.is_pending) {
                Arc::make_mut(original).items.iter_mut().for_each(|item| item.is_pending = false);
            }
            all.push(copy);
            Some(all.len() as u32 - 1)
        }));
    }

    pub(in crate::save) fn catch_up_built_in(&self, call: Call<'static>) {
        let parts = self.scripts.with_backlogs(|all| {
            let built_in = all.get(self.journal.backlog()? as usize)?.built_in();
            built_in.filter(|(saved, _)| *saved == call).map(|(_, open)| open.parts.clone())
        });
        self.journal.has_backlog.set(parts.is_some());
        self.scripts.catch_up.parts.replace(parts.into_iter().flatten().rev().map(Some).collect());
        self.mark(call);
    }

    /// The `Memory` of the saved frame, once `catch_up_built_in` has found that.
    pub(in crate::save) fn saved_memory<T: Value>(&self, call: Call<'static>) -> Option<T> {
        let saved = self.scripts.with_backlogs(|all| {
            Some(
                all.get(self.journal.backlog()? as usize)?
                    .outcome(0, Kind::Result)?
                    .value()
                    .to_vec(),
            )
        })?;
        let value = convert(self.scripts, &saved).inspect_err(|error| {
            if call.kind == Kind::NextMessage {
                self.scripts.complain(
                    Cause::LostMessage,
                    format_args!("a {call} no longer decodes: {error}"),
                );
            }
        });
        Some(self.recorded(Kind::Result.into(), value.ok()?))
    }

    /// Says whether the cleanup of a `defer` is to run.
    pub(in crate::save) fn catch_up_defer(&self, call: Call<'static>, number: u32) -> bool {
        let score = &self.scripts.catch_up.score;
        let is_armed = self.find::<(), _>(call, |all, own, found| {
            let backlog = Arc::make_mut(&mut all[own]);
            Some(match found {
                Found::Item(item) => {
                    let is_pending = std::mem::take(&mut backlog.items[item].is_pending);
                    score
                        .update(|it| Score { rearmed: it.rearmed + usize::from(is_pending), ..it });
                    is_pending
                }
                _ if backlog.is_reached() => true,
                _ if backlog.has_spent_defer(call) => false,
                _ if backlog.last_effect == LastEffect::New => true,
                _ if backlog.last_effect == LastEffect::LeftOut => false,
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
    pub(in crate::save) fn may_have_cleaned_up(&self, call: Call<'static>) -> bool {
        let backlog = |all: &mut Vec<Arc<Backlog>>| {
            let backlog = Arc::make_mut(all.get_mut(self.journal.backlog()? as usize)?);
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
                    let backlog = &all[own];
                    let Found::Item(item) = found else {
                        return self.hurries(backlog).then_some(SavedWait::Over);
                    };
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
    fn has_spent_defer(&mut self, call: Call<'static>) -> bool {
        if let Some(&known) = self.searches.spent.get(&call) {
            return known;
        }
        let is_spent = |item: &Item| {
            item.was_spent && self.entry_at(item.at).is_some_and(|it| it.call == call)
        };
        let has_any = self.items.iter().any(is_spent);
        self.searches.spent.insert(call, has_any);
        has_any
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
