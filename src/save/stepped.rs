//! Runs one frame of a script on the scheduler, and keeps or replays its journal.

use std::cell::Cell;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use super::format_1::read_value;
use super::journal::{Journal, JournalId, Kind, Status};
use super::recorder::{Mode, Recorder, write_value};
use super::script::{Script, Sx, Value};
use super::table::Scripts;
use crate::behaviour::{Ctx, Request, Step, YieldInstruction};
use crate::raw::Name;
use crate::scheduler::{Named, Scheduler, step_of};

/// How a frame's next step is taken.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// It has begun, and its calls are simply recorded.
    Recording,
    /// It is one of segue's own scripts, which has begun and records nothing until it ends.
    BuiltIn,
    New,
    /// It has been resumed during a restore, or has a backlog.
    Unusual,
    /// Its result has been handed over, with its journal.
    Returned,
}

pin_project_lite::pin_project! {
    /// A script as a behaviour.
    ///
    /// During a restore, its first resume replays its journal up to the wait that it was in. Any later
    /// one in that restore leaves it where it is, unless it had returned already.
    // The script comes last, so that the other fields are in the part of a frame that is prefetched.
    #[repr(C)]
    pub(super) struct Stepped<S> {
        journal: JournalId,
        stage: Stage,
        // It is `None` if the script had ended before it was restored.
        #[pin]
        script: Option<S>,
    }

    impl<S> PinnedDrop for Stepped<S> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            if this.stage != Stage::Returned {
                note_dropped(this.journal);
            }
        }
    }
}

fn note_dropped(id: JournalId) {
    Scheduler::try_current(|scheduler| {
        Scripts::of(scheduler).journals[id].status.set(Status::Dropped)
    });
}

impl<S> Named for Stepped<S> {
    fn name() -> Name {
        S::name()
    }
}

impl<S> Stepped<S> {
    #[inline(always)]
    pub fn new(script: S, journal: JournalId) -> Self {
        Self { script: Some(script), journal, stage: Stage::New }
    }

    /// The next child or arm of the frame that is running.
    #[inline(always)]
    pub fn child(script: S) -> Self {
        Self::new(script, Recorder::current(|recorder| recorder.child()))
    }
}

impl<S: Script<T>, T: Value> Coroutine<Ctx> for Stepped<S>
where
    S: Coroutine<Sx, Return = T>,
{
    type Yield = YieldInstruction;
    type Return = T;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        let mut state = None;
        Scripts::of_frame(
            #[inline(always)]
            |scheduler, scripts| self.step(scheduler, scripts, &mut state),
        );
        match state {
            None => CoroutineState::Yielded(Step::NextFrame.into()),
            Some(CoroutineState::Yielded(step)) => CoroutineState::Yielded(instruction_of(step)),
            Some(CoroutineState::Complete(result)) => CoroutineState::Complete(result),
        }
    }
}

/// Inlined, this would have the commonest instruction written in pieces too, and reading that as a whole stalls the processor.
#[inline(never)]
fn instruction_of(step: Step) -> YieldInstruction {
    step.into()
}

/// What a frame waits for until the restore gives it its saved wait.
const STANDING: Step = Step::Forever;

impl<S> Stepped<S> {
    /// The script is resumed in only one place, so that the compiler inlines it.
    ///
    /// A wait for the next frame leaves `state` as `None`. That is the commonest outcome, and returning it would copy it many times.
    #[inline(always)]
    fn step<T: Value>(
        mut self: Pin<&mut Self>,
        scheduler: Scheduler<'_>,
        scripts: &Scripts,
        state: &mut Option<CoroutineState<Step, T>>,
    ) where
        S: Script<T>,
    {
        let (id, mut stage) = (self.journal, self.stage);
        let journal = if stage == Stage::BuiltIn {
            &scripts.journals[id]
        } else {
            scripts.journals.for_step(id)
        };
        let mode = match stage {
            Stage::Recording => Mode::Recorded,
            Stage::BuiltIn => Mode::Unrecorded,
            Stage::New if !(scheduler.is_restoring() || journal.has_backlog.get()) => {
                Mode::Recorded
            }
            _ => match self.as_mut().begin_unusual_step(scheduler, scripts) {
                Ok(mode) => {
                    stage = self.stage;
                    mode
                }
                Err(settled) => return *state = Some(settled),
            },
        };
        let replayed;
        let recorder =
            Recorder { scripts, journal, id, mode: Cell::new(mode), unread: Cell::default() };
        if mode == Mode::Replayed {
            std::hint::cold_path();
            replayed = journal.replayed_log();
            recorder.unread.set(&replayed);
        }
        let this = self.project();
        let mut script = this.script.as_pin_mut().expect("it has not ended");
        Recorder::enter(
            Some(&recorder),
            #[inline(always)]
            || loop {
                let mut resumed = script.as_mut().resume(Sx);
                if let CoroutineState::Yielded(YieldInstruction {
                    request: Request::Step(Step::NextFrame),
                    line,
                }) = resumed
                {
                    std::mem::forget(resumed);
                    match stage {
                        Stage::Recording => {
                            recorder.mark(Kind::NextFrame.into());
                            scheduler.note_line(scheduler.running(), line);
                            return scheduler.touch(scheduler.running());
                        }
                        Stage::BuiltIn => return,
                        _ if recorder.pass_frame() => continue,
                        _ => {
                            resumed = CoroutineState::Yielded(YieldInstruction {
                                line,
                                ..Step::NextFrame.into()
                            })
                        }
                    }
                }
                std::hint::cold_path();
                let instruction = match resumed {
                    CoroutineState::Yielded(instruction) => instruction,
                    CoroutineState::Complete(result) => {
                        return *state = Some(CoroutineState::Complete(result));
                    }
                };
                if stage == Stage::BuiltIn {
                    scripts.prefetch_return(scheduler);
                    let step = step_of(instruction, scheduler, scheduler.running());
                    return *state = Some(CoroutineState::Yielded(step));
                }
                if let Some(step) = recorder.yielded(scheduler, instruction) {
                    *this.stage = match mode {
                        Mode::Recorded if journal.is_built_in.get() => Stage::BuiltIn,
                        Mode::Recorded => Stage::Recording,
                        _ => Stage::Unusual,
                    };
                    return *state = Some(CoroutineState::Yielded(step));
                }
            },
        );
        if let Some(CoroutineState::Complete(result)) = state {
            // A frame that had not ended must not end in a replay, nor take its parent further in a trial.
            if scheduler.is_restoring() {
                recorder.depart(None);
                scripts.replay.fail();
                return *state = Some(CoroutineState::Yielded(STANDING));
            }
            finish(scheduler, scripts, journal, result);
            *this.stage = Stage::Returned;
        }
    }

    /// Handles a resume during a restore, the first one after that, or one with a backlog. It gives the mode in which to
    /// resume the script, or else what the resume comes to without that.
    #[inline(never)]
    fn begin_unusual_step<T: Value>(
        self: Pin<&mut Self>,
        scheduler: Scheduler<'_>,
        scripts: &Scripts,
    ) -> Result<Mode, CoroutineState<Step, T>> {
        let (mut this, replay) = (self.project(), &scripts.replay);
        assert!(*this.stage != Stage::Returned, "a script is not resumed after it has returned");
        let (journal, is_first) = (&scripts.journals[*this.journal], *this.stage == Stage::New);
        *this.stage = Stage::Unusual;
        let is_in_trial = scripts.is_in_trial();
        let (is_restoring, is_plain) =
            (scheduler.is_restoring() && !is_in_trial, !journal.has_backlog.get() && !is_in_trial);
        let result = match journal.status.get() {
            Status::Returned => {
                let result = read_value(&journal.log().bytes, &replay.order).ok();
                if result.is_none() {
                    replay.fail_script();
                }
                result.filter(|_| !is_first)
            }
            Status::Dropped => None,
            Status::Running if is_restoring && is_first && !replay.has_failed() => {
                return Ok(replay.begin(*this.journal, journal));
            }
            _ if is_restoring => return Err(CoroutineState::Yielded(STANDING)),
            Status::Running if journal.is_built_in.get() => {
                *this.stage = Stage::BuiltIn;
                return Ok(Mode::Unrecorded);
            }
            Status::Running if is_plain => {
                *this.stage = Stage::Recording;
                return Ok(Mode::Recorded);
            }
            _ if is_plain => return Ok(Mode::Recorded),
            Status::Running => return Ok(Mode::CatchingUp),
            Status::NotBegun => match scripts.saved_end(journal) {
                Some(result) => result,
                None => return Ok(Mode::CatchingUp),
            },
        };
        this.script.set(None);
        let Some(result) = result else { return Err(CoroutineState::Yielded(STANDING)) };
        finish(scheduler, scripts, journal, &result);
        *this.stage = Stage::Returned;
        Err(CoroutineState::Complete(result))
    }
}

/// Has a result take the place of all that its frame has recorded.
#[inline]
fn finish<T: Value>(scheduler: Scheduler<'_>, scripts: &Scripts, journal: &Journal, result: &T) {
    scripts.prefetch_return(scheduler);
    let node = scheduler.running();
    scheduler.touch(node);
    // The next `Saved::run` takes these over from the root, so that a loop through checkpoints grows old like any other.
    if let Some(root) = node.parent().filter(|_| node.is_script_body() && !node.shares_line()) {
        root.set_stay(node.stay());
    }
    scripts.journals.release_children(journal);
    journal.status.set(Status::Returned);
    journal.clear();
    write_value(result, &mut journal.log().bytes);
}
