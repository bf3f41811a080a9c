//! Knows which journal the running code's calls go into, and what becomes of each.

use std::cell::Cell;
use std::panic::Location;

use super::journal::{Call, Journal, JournalId, Kind, LONG, Status, Yield, same_type};
use super::patch::shorten;
use super::script::Value;
use super::table::Scripts;
use crate::behaviour::{Step, YieldInstruction};
use crate::codec::Error;
use crate::raw::{Borrowing, scoped_thread_local};
use crate::scheduler::{Scheduler, log_quietly, refuse, refuse_at, step_of};

/// The most bytes in one journal. It is enough for 40 bytes in each frame of a day at 144 frames a second.
const LONGEST: usize = 512 << 20;

/// What becomes of a call on an `Sx`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// It is made, and its result goes into the journal.
    Recorded,
    /// It is made and not recorded, because it is inside another call, whose result stands for all that
    /// happens in it. During a restore, it is not made at all.
    Unrecorded,
    /// Its result comes from the journal.
    Replayed,
    /// Its result comes from a journal in format 1, and goes into a new journal.
    Converted,
    /// It is looked for in the frame's backlog, and then it is recorded.
    CatchingUp,
    /// Like `Unrecorded`, inside a read that was made before a patch and is made again. A call that has no result is left out.
    Rereading,
    /// The frame cannot go on, and would have been left by unwinding if panics did that.
    Leaving,
}

/// What a call is to do.
pub(super) enum Answer<R> {
    /// Give this result, and have no effect.
    Known(R),
    /// Run its closure in this mode, and record the result.
    Make(Mode),
    /// Run its closure, and record nothing.
    Nested,
}

/// What becomes of an instruction that a script has yielded.
pub(super) enum Next {
    /// It goes to the scheduler.
    Yield,
    /// The same, but if it waits for a time, only this much is left of that.
    YieldAtMost(f64),
    /// The node waits for ever instead, until the restore gives it its saved wait or it is cleaned up.
    Stand,
    /// The script had got past it before it was saved.
    Resume,
}

/// There is one while a script's own code is running. Without one, calls are `Unrecorded`.
pub(super) struct Recorder<'a> {
    pub scripts: &'a Scripts,
    pub journal: &'a Journal,
    pub id: JournalId,
    pub mode: Cell<Mode>,
    /// In a replay, the entries that it has yet to read.
    pub unread: Cell<&'a [u8]>,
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

    /// Runs `body` with the recorder, if the code that is running is a script's own and not inside one of its calls.
    #[inline(always)]
    pub fn try_current<R>(body: impl FnOnce(&Recorder<'_>) -> R) -> Option<R> {
        Self::with(
            #[inline(always)]
            |recorder| {
                let is_own = |it: &&Recorder<'_>| {
                    !matches!(it.mode.get(), Mode::Unrecorded | Mode::Rereading)
                };
                Some(body(recorder.filter(is_own)?))
            },
        )
    }

    /// Like `try_current`, where only a script's own code should be running.
    #[inline(always)]
    #[track_caller]
    pub fn current<R>(body: impl FnOnce(&Recorder<'_>) -> R) -> R {
        match Self::try_current(body) {
            Some(result) => result,
            None => resumed_by_hand(),
        }
    }
}

/// Writing.
impl Recorder<'_> {
    /// Appends an entry that has no result.
    #[inline(always)]
    pub fn mark(&self, call: Call<'_>) {
        if !(call.name.is_empty() && self.journal.tail.push(call.kind as u8)) {
            self.record_in_log(call, &(), None);
        }
    }

    /// Appends an entry. A call needs more room in the tail than a wait does, so a journal mostly grows in a call, whose `line` is
    /// known.
    #[inline(always)]
    pub fn record<R: Value>(
        &self,
        call: Call<'_>,
        result: &R,
        line: Option<&'static Location<'static>>,
    ) {
        let is_short = const { size_of::<R>() <= 16 && !std::mem::needs_drop::<R>() };
        if !(is_short
            && self.journal.tail.append(
                #[inline(always)]
                |window| call.write_to(result, window).is_ok(),
            ))
        {
            self.record_in_log(call, result, line);
        }
    }

    #[inline(never)]
    fn record_in_log<R: Value>(
        &self,
        call: Call<'_>,
        result: &R,
        line: Option<&'static Location<'static>>,
    ) {
        let mut log = self.journal.log();
        if let Err(error) = call.write(result, &mut log.bytes) {
            cannot_save(&error, line.unwrap_or(Location::caller()));
        }
        self.check_length(log.bytes.len(), line);
    }

    /// Records a result that was known, and gives it back.
    pub fn recorded<R: Value>(&self, call: Call<'_>, result: R) -> R {
        self.record(call, &result, None);
        result
    }

    #[inline]
    pub fn check_length(&self, length: usize, line: Option<&'static Location<'static>>) {
        if length >= LONG && (length >= LONGEST || !self.journal.has_warned.replace(true)) {
            self.complain(length, line);
        }
    }

    #[cold]
    fn complain(&self, length: usize, line: Option<&'static Location<'static>>) {
        const CURE: &str = "return a checkpoint from `Saved::run` in each turn of its loop, or write the loop with `iterate`";
        let (name, started_at) = Scheduler::current(|scheduler| {
            let root = scheduler.node_of(scheduler.script_around(scheduler.running()));
            (scheduler.name_of(root), root.location())
        });
        let line = line.unwrap_or(started_at);
        if length >= LONGEST {
            refuse_at(line, format_args!("a script's journal has passed 512 MiB; {CURE}"));
        }
        if self.scripts.warned.borrow_mut().insert(name) {
            log_quietly(|| {
                log::warn!(
                    "the journal of the script `{name}` has passed 64 KiB at {line}, and its saves and rollbacks \
                     grow with it; {CURE}"
                );
            });
        }
    }
}

/// The calls, in whichever mode they are made.
impl Recorder<'_> {
    /// Decides about a call that is not simply `Recorded`.
    #[inline]
    pub fn answer<R: Value>(
        &self,
        call: Call<'static>,
        line: &'static Location<'static>,
    ) -> Answer<R> {
        match self.mode.get() {
            Mode::Recorded => Answer::Make(Mode::Unrecorded),
            Mode::Replayed | Mode::Converted => {
                self.replay(call).map_or_else(|| self.improvise(call), Answer::Known)
            }
            Mode::CatchingUp => self.catch_up_call(call, line),
            Mode::Leaving => self.improvise(call),
            Mode::Rereading => same_type(()).map_or(Answer::Nested, Answer::Known),
            Mode::Unrecorded => self.scripts.replay.answer_unrecorded(),
        }
    }

    /// Notes that a child or a `select!` begins, and says whether it must run. It need not if its result is known.
    #[inline]
    pub fn begin_child<R: Value>(
        &self,
        call: Call<'static>,
        line: &'static Location<'static>,
    ) -> bool {
        match self.mode.get() {
            Mode::Recorded => self.record(call, &(), Some(line)),
            Mode::CatchingUp => return self.catch_up_child::<R>(call, line),
            _ => return self.replay::<()>(call).is_some() && self.is_at_end(),
        }
        true
    }

    /// Finds out before the frame yields whether a known result will decode, if it is that of the arm at `position`.
    /// After the yield, only unwinding could stop the frame.
    #[inline]
    pub fn check_result<R: Value>(&self, position: u32) {
        match self.mode.get() {
            Mode::CatchingUp => self.check_saved_result::<R>(position),
            Mode::Replayed if !cfg!(panic = "unwind") => self.check_replayed_result::<R>(position),
            _ => {}
        }
    }

    /// The winner or the result of a child or a `select!` that was not run.
    pub fn known_outcome<R: Value>(&self, kind: Kind) -> R {
        match self.mode.get() {
            Mode::CatchingUp => self.saved_outcome(kind),
            _ => self.replay(kind.into()).unwrap_or_else(super::replay::stand_in),
        }
    }

    /// The journal for the frame's next child or arm.
    #[inline]
    pub fn child(&self) -> JournalId {
        let journals = &self.scripts.journals;
        match self.mode.get() {
            Mode::Recorded => journals.add_child(self.journal),
            Mode::CatchingUp => {
                let child = journals.add_child(self.journal);
                self.hand_down_backlog(&journals[child]);
                child
            }
            _ => self.replayed_child().unwrap_or_else(|| journals.add_child(self.journal)),
        }
    }

    /// Notes that the frame runs one of segue's own scripts.
    #[inline]
    pub fn begin_built_in(&self, call: Call<'static>) {
        self.journal.is_built_in.set(true);
        match self.mode.get() {
            Mode::Recorded => self.mark(call),
            Mode::CatchingUp => self.catch_up_built_in(call),
            _ => _ = self.replay::<()>(call),
        }
    }

    /// The same for one that has a `Memory`. In a replay, a value that does not decode stays unread, which fails that replay.
    pub fn begin_with_memory<T: Value>(&self, call: Call<'static>) -> Option<T> {
        self.begin_built_in(call);
        match self.mode.get() {
            Mode::Replayed => self.read(Kind::Result.into()),
            Mode::CatchingUp => self.saved_memory(call),
            _ => None,
        }
    }

    /// Records what the frame has yielded, or checks it against what was recorded. It gives what the frame is to wait for, or
    /// `None` if the script had got past this before it was saved.
    #[inline(never)]
    pub fn yielded(&self, scheduler: Scheduler<'_>, instruction: YieldInstruction) -> Option<Step> {
        let (yielded, mode) = (Yield::of(&instruction), self.mode.get());
        let next = if let Mode::Recorded | Mode::CatchingUp = mode {
            self.journal.status.set(Status::Running);
            scheduler.touch(scheduler.running());
            self.scripts.prefetch_return(scheduler);
            match yielded {
                _ if mode == Mode::CatchingUp => self.catch_up_yield(scheduler, yielded),
                Yield::Wait(kind) if !self.journal.is_built_in.get() => {
                    self.mark(kind.into());
                    Next::Yield
                }
                _ => Next::Yield,
            }
        } else {
            self.replay_yield(yielded)
        };
        if matches!(next, Next::Resume) {
            return None;
        }
        let node = scheduler.running();
        scheduler.note_line(node, instruction.line);
        // The step is over, and dropping what was yielded may run a destructor that makes calls.
        self.mode.set(Mode::Unrecorded);
        Some(match next {
            Next::Stand | Next::Resume => Step::Forever,
            Next::Yield => step_of(instruction, scheduler, node),
            Next::YieldAtMost(left) => shorten(step_of(instruction, scheduler, node), left),
        })
    }
}

#[cold]
#[track_caller]
fn resumed_by_hand() -> ! {
    // Outside a pass, this gives the better message.
    Scheduler::current(|_| ());
    refuse("a script was resumed by hand; run it with `segue::save::yield_from!`")
}

#[cold]
pub(super) fn cannot_save(error: &Error, line: &'static Location<'static>) -> ! {
    refuse_at(line, format_args!("a script's value cannot be saved: {error}"))
}

/// Appends a checkpoint, a message or the result of a frame.
#[inline(always)]
#[track_caller]
pub(super) fn write_value<T: Value>(value: &T, bytes: &mut Vec<u8>) {
    if let Err(error) = Call::from(Kind::Result).write(value, bytes) {
        cannot_save(&error, Location::caller());
    }
}

/// Runs code that a replay leaves out, and whose use of `Sx` is therefore not recorded.
#[inline(always)]
pub(super) fn unrecorded<R>(body: impl FnOnce() -> R) -> R {
    Recorder::enter(None, body)
}
