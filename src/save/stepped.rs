//! Runs one frame of a script on the scheduler, and keeps or replays its journal.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use super::format_1::read_value;
use super::journal::{JournalId, Kind, Status, Yield};
use super::patch::shorten;
use super::recorder::{Mode, Next, Recorder, write_value};
use super::script::{Script, Sx, Value};
use super::table::Scripts;
use crate::behaviour::{Ctx, Request, Step, YieldInstruction, wait};
use crate::raw::Name;
use crate::scheduler::{Named, Scheduler};

pin_project_lite::pin_project! {
    /// A script as a behaviour.
    ///
    /// During a restore, its first resume replays its journal up to the wait that it was in. Any later
    /// one in that restore leaves it where it is, unless it had returned already.
    // The script comes last, so that the other fields are in the part of a frame that is prefetched.
    #[repr(C)]
    pub(super) struct Stepped<S> {
        // It is `None` once the result has been handed over.
        journal: Option<JournalId>,
        is_built_in: bool,
        has_replayed: bool,
        // It is `None` if the script had ended before it was restored.
        #[pin]
        script: Option<S>,
    }

    impl<S> PinnedDrop for Stepped<S> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            if let Some(id) = this.journal {
                note_dropped(id);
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
        Self {
            script: Some(script),
            journal: Some(journal),
            is_built_in: false,
            has_replayed: false,
        }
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
        // The commonest wait is left out of this, since copying an instruction stalls the processor.
        let mut other = None;
        Scheduler::current(
            #[inline(always)]
            |scheduler| self.step(scheduler, &mut other),
        );
        other.unwrap_or(CoroutineState::Yielded(wait::next_frame()))
    }
}

/// How a resume has ended. It is `None` for a wait for the next frame.
type Outcome<T> = Option<CoroutineState<YieldInstruction, T>>;

fn standing<T>() -> CoroutineState<YieldInstruction, T> {
    CoroutineState::Yielded(wait::forever())
}

impl<S> Stepped<S> {
    /// The script is resumed in only one place, so that the compiler inlines it.
    #[inline(always)]
    fn step<T: Value>(mut self: Pin<&mut Self>, scheduler: Scheduler<'_>, outcome: &mut Outcome<T>)
    where
        S: Script<T>,
    {
        let scripts = Scripts::of(scheduler);
        let id = self.journal.expect("a script is not resumed after it has returned");
        // A built-in script that has begun records nothing until it ends.
        let journal = (!self.is_built_in).then(|| scripts.journals.for_step(id));
        let mut mode = Mode::Recorded;
        if scheduler.is_restoring()
            || self.script.is_none()
            || journal.is_some_and(|it| it.has_backlog.get())
        {
            match self.as_mut().begin_unusual_step(scheduler, id) {
                Ok(unusual) => mode = unusual,
                Err(state) => return *outcome = Some(state),
            }
        }
        let this = self.project();
        let script = this.script.as_pin_mut().expect("it has not ended");
        let recorder =
            journal.map(|journal| Recorder { scripts, journal, id, mode: Cell::new(mode) });
        Recorder::enter(
            recorder.as_ref(),
            #[inline(always)]
            || run(script, scheduler, recorder.as_ref(), outcome),
        );
        if let Some(journal) = journal {
            *this.is_built_in = journal.is_built_in.get();
        }
        match (&outcome, &recorder) {
            (Some(CoroutineState::Complete(_)), Some(recorder)) if scheduler.is_restoring() => {
                recorder.depart(None);
                scripts.replay.fail();
                *outcome = Some(standing());
            }
            (Some(CoroutineState::Complete(result)), _) => {
                finish(scheduler, id, result);
                *this.journal = None;
            }
            (Some(CoroutineState::Yielded(_)), _) => scripts.prefetch_return(scheduler),
            (None, _) => {}
        }
    }

    /// Handles a resume during a restore, after one that found the script ended, or with a backlog. It gives the mode in which to
    /// resume the script, or else what the resume comes to without that.
    #[cold]
    fn begin_unusual_step<T: Value>(
        self: Pin<&mut Self>,
        scheduler: Scheduler<'_>,
        id: JournalId,
    ) -> Result<Mode, CoroutineState<YieldInstruction, T>> {
        let (mut this, scripts) = (self.project(), Scripts::of(scheduler));
        let (journal, replay) = (&scripts.journals[id], &scripts.replay);
        let is_first = !std::mem::replace(this.has_replayed, true);
        let result = match journal.status.get() {
            Status::Returned => {
                let result = read_value(&journal.log.borrow().bytes, &replay.order).ok();
                if result.is_none() {
                    replay.fail_script();
                }
                result.filter(|_| !is_first)
            }
            Status::Dropped => None,
            Status::Running if scheduler.is_restoring() && is_first && !replay.has_failed() => {
                return Ok(replay.begin(id, journal));
            }
            _ if scheduler.is_restoring() => return Err(standing()),
            Status::Running => return Ok(Mode::CatchingUp),
            Status::NotBegun => match scripts.saved_end(journal) {
                Some(result) => result,
                None => return Ok(Mode::CatchingUp),
            },
        };
        this.script.set(None);
        let Some(result) = result else { return Err(standing()) };
        finish(scheduler, id, &result);
        *this.journal = None;
        Err(CoroutineState::Complete(result))
    }
}

/// Resumes a script once, or until it has caught up with what it had recorded.
#[inline(always)]
fn run<S: Script<T>, T: Value>(
    mut script: Pin<&mut S>,
    scheduler: Scheduler<'_>,
    recorder: Option<&Recorder<'_>>,
    outcome: &mut Outcome<T>,
) {
    loop {
        let next = match script.as_mut().resume(Sx) {
            // The commonest wait has an exit of its own, where the compiler knows which it is.
            CoroutineState::Yielded(YieldInstruction(Request::Step(Step::NextFrame))) => {
                let Some(recorder) = recorder else { return };
                match recorder.yielded(scheduler, Yield::Wait(Kind::NextFrame)) {
                    Next::Yield | Next::YieldAtMost(_) => return,
                    next => next,
                }
            }
            CoroutineState::Yielded(instruction) => {
                // If it had to be dropped on a panic, it would go through memory and stall the step.
                let instruction = ManuallyDrop::new(instruction);
                let next = match recorder {
                    Some(recorder) => recorder.yielded(scheduler, Yield::of(&instruction)),
                    None => Next::Yield,
                };
                let instruction = ManuallyDrop::into_inner(instruction);
                match next {
                    Next::Yield => return *outcome = Some(CoroutineState::Yielded(instruction)),
                    Next::YieldAtMost(left) => {
                        return *outcome =
                            Some(CoroutineState::Yielded(shorten(instruction, left)));
                    }
                    next => next,
                }
            }
            complete => return *outcome = Some(complete),
        };
        if let Next::Stand = next {
            return *outcome = Some(standing());
        }
    }
}

/// Has a result take the place of all that its frame has recorded.
#[inline]
fn finish<T: Value>(scheduler: Scheduler<'_>, id: JournalId, result: &T) {
    let scripts = Scripts::of(scheduler);
    let journal = &scripts.journals[id];
    scripts.prefetch_return(scheduler);
    scheduler.touch(scheduler.running());
    scripts.journals.release_children(journal);
    journal.status.set(Status::Returned);
    journal.clear();
    write_value(result, &mut journal.log.borrow_mut().bytes);
}
