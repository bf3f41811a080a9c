//! Runs one frame of a script on the scheduler, and keeps or replays its journal.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use super::entry::{Call, Yield, written};
use super::journals::{Journal, JournalId, Journals, Status};
use super::recorder::{Mode, Recorder, with_journal};
use super::replay::Next;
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
            this.journal.into_iter().for_each(note_dropped);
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
        Self::new(script, with_journal(Journals::child))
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

impl<S> Stepped<S> {
    /// The script is resumed in only one place, so that the compiler inlines it.
    #[inline(always)]
    fn step<T: Value>(mut self: Pin<&mut Self>, scheduler: Scheduler<'_>, outcome: &mut Outcome<T>)
    where
        S: Script<T>,
    {
        let scripts = Scripts::of(scheduler);
        let journals = &scripts.journals;
        let id = self.journal.expect("a script is not resumed after it has returned");
        let is_replay = scheduler.is_restoring() || self.script.is_none();
        if is_replay && let Some(state) = self.as_mut().unless_to_replay(journals, id) {
            *outcome = Some(state);
            return;
        }
        let this = self.project();
        let script = this.script.as_pin_mut().expect("it has not ended");
        let mode = Cell::new(if is_replay { Mode::Replayed } else { Mode::Recorded });
        // A built-in script that has begun records nothing until it ends.
        let recorder = (!*this.is_built_in).then(|| Recorder {
            journals,
            journal: journals.for_step(id),
            mode,
        });
        let recorder = recorder.as_ref().inspect(|recorder| recorder.journal.check_length());
        let resumption =
            Resumption { scheduler, recorder, is_replay, is_built_in: this.is_built_in };
        Recorder::enter(
            recorder,
            #[inline(always)]
            || resumption.run(script, outcome),
        );
        match outcome {
            Some(CoroutineState::Complete(_)) if is_replay => {
                journals.replay.fail();
                *outcome = Some(CoroutineState::Yielded(wait::forever()));
            }
            Some(CoroutineState::Complete(result)) => {
                scripts.prefetch_return(scheduler);
                scheduler.touch(scheduler.running());
                written(finish(journals, id).data.borrow_mut().push(result));
                *this.journal = None;
            }
            Some(CoroutineState::Yielded(_)) => scripts.prefetch_return(scheduler),
            None => {}
        }
    }
}

/// One resume of a frame of a script.
struct Resumption<'a, 't> {
    scheduler: Scheduler<'t>,
    /// It is `None` if nothing is recorded.
    recorder: Option<&'a Recorder<'t>>,
    is_replay: bool,
    is_built_in: &'a mut bool,
}

impl Resumption<'_, '_> {
    /// Resumes the script once, or in a replay until it has caught up with its journal.
    #[inline(always)]
    fn run<S: Script<T>, T: Value>(mut self, mut script: Pin<&mut S>, outcome: &mut Outcome<T>) {
        loop {
            let next = match script.as_mut().resume(Sx) {
                // The commonest wait has an exit of its own, where the compiler knows which it is.
                CoroutineState::Yielded(YieldInstruction(Request::Step(Step::NextFrame))) => {
                    match self.after(Yield::Wait(Call::NextFrame)) {
                        Next::Yield => return,
                        next => next,
                    }
                }
                CoroutineState::Yielded(instruction) => {
                    // If it had to be dropped on a panic, it would go through memory and stall the step.
                    let instruction = ManuallyDrop::new(instruction);
                    let next = self.after(Yield::of(&instruction));
                    let instruction = ManuallyDrop::into_inner(instruction);
                    if let Next::Yield = next {
                        return *outcome = Some(CoroutineState::Yielded(instruction));
                    }
                    next
                }
                complete => return *outcome = Some(complete),
            };
            if let Next::Stand = next {
                return *outcome = Some(CoroutineState::Yielded(wait::forever()));
            }
        }
    }

    /// Records what the script has yielded, or in a replay checks it.
    #[inline(always)]
    fn after(&mut self, yielded: Yield) -> Next {
        let Some(Recorder { journals, journal, mode }) = self.recorder else { return Next::Yield };
        *self.is_built_in = journal.is_built_in.get();
        if self.is_replay {
            let next = journals.replay_yield(journal, yielded);
            if !matches!(next, Next::Resume) {
                // The replay is over, and dropping what was yielded may run a destructor that makes calls.
                mode.set(Mode::Unrecorded);
            }
            return next;
        }
        journal.status.set(Status::Running);
        if let (Yield::Wait(call), false) = (yielded, *self.is_built_in) {
            journal.mark(call);
        }
        self.scheduler.touch(self.scheduler.running());
        Next::Yield
    }
}

/// Empties a journal for its result.
fn finish(journals: &Journals, id: JournalId) -> &Journal {
    let journal = &journals[id];
    journals.release_children(journal);
    journal.status.set(Status::Returned);
    journal.data.borrow_mut().clear();
    journal
}

impl<S> Stepped<S> {
    /// Handles a resume during a restore, or after one that found it ended. It gives `None` if it has
    /// begun a replay.
    #[cold]
    fn unless_to_replay<T: Value>(
        self: Pin<&mut Self>,
        journals: &Journals,
        id: JournalId,
    ) -> Option<CoroutineState<YieldInstruction, T>> {
        let (mut this, journal) = (self.project(), &journals[id]);
        let is_first = !std::mem::replace(this.has_replayed, true);
        match journal.status.get() {
            Status::Running if is_first => {
                journals.begin_replay();
                return None;
            }
            Status::Returned => {
                this.script.set(None);
                match journal.data.borrow_mut().read_whole() {
                    Some(result) if !is_first => {
                        *this.journal = None;
                        return Some(CoroutineState::Complete(result));
                    }
                    Some(_) => {}
                    None => journals.replay.has_diverged.set(true),
                }
            }
            Status::Dropped => this.script.set(None),
            Status::NotBegun | Status::Running => {}
        }
        Some(CoroutineState::Yielded(wait::forever()))
    }
}
