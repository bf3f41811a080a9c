//! Answers a script's calls from its journal, and notices when they depart from it.

use std::cell::{Cell, RefCell};

use super::format_1;
use super::journal::{
    Call, Class, Entry, Journal, JournalId, Kind, Order, Yield, decode, entries, is_unit, same_type,
};
use super::recorder::{Answer, Mode, Next, Recorder};
use super::script::Value;
use crate::scheduler::Scheduler;

/// What a frame that cannot go on unwinds with.
struct Left;

/// A frame that cannot be left by unwinding has this many calls left out. The later ones are made, since it may be in a loop that
/// only their effects can end.
const MOST_LEFT_OUT: u32 = 4096;

/// Where a replay has stopped matching its journal.
pub(super) struct Departure {
    pub journal: JournalId,
    /// The position in that journal.
    pub at: usize,
    /// The call that the code made there, unless it returned or panicked.
    pub kind: Option<Kind>,
    /// What the code has there and what the save has, in words.
    pub text: String,
    /// The entries for the effects that the frame had to make on the way to its next yield. See `improvise`.
    pub made: Vec<u8>,
}

/// How far the replay of the current frame has come.
#[derive(Default)]
pub(super) struct Replay {
    /// The journal of the frame, if one is being replayed.
    current: Cell<Option<JournalId>>,
    children: Cell<usize>,
    format_1: RefCell<Option<format_1::Reader>>,
    /// Whether any frame has failed its replay since `begin_script`.
    has_failed: Cell<bool>,
    pub departure: RefCell<Option<Departure>>,
    pub order: Cell<Order>,
    /// Whether a frame is unwinding because it cannot go on, which is no failure of the script.
    is_leaving: Cell<bool>,
    left_out: Cell<u32>,
    /// Whether a frame that is being left is making a call.
    pub is_improvising: Cell<bool>,
}

impl Replay {
    pub fn begin_script(&self) {
        self.has_failed.set(false);
        self.departure.take();
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.has_failed.get()
    }

    /// Fails the replay of a frame that has panicked or returned. It says whether the frame was being replayed or left.
    pub fn fail(&self) -> bool {
        let was_replaying = self.current.take().is_some();
        self.has_failed.update(|has_failed| has_failed || was_replaying);
        self.is_leaving.take() || was_replaying
    }

    /// Fails the replay of a script whose frames have each matched.
    pub fn fail_script(&self) {
        self.has_failed.set(true);
    }

    /// Begins the replay of a frame, and gives its mode.
    #[inline]
    pub fn begin(&self, id: JournalId, journal: &Journal) -> Mode {
        self.current.set(Some(id));
        self.children.set(0);
        let mut log = journal.log();
        let Some(reader) = format_1::Reader::of_journal(&log.bytes) else { return Mode::Replayed };
        log.clear();
        self.format_1.replace(Some(reader));
        Mode::Converted
    }

    /// Decides about a call that is made outside a script's own code.
    pub fn answer_unrecorded<R: Value>(&self) -> Answer<R> {
        // During a restore, this is a destructor of a script that is being abandoned.
        match Scheduler::current(|scheduler| scheduler.is_restoring()) && !self.is_improvising.get()
        {
            true => Answer::Known(stand_in()),
            false => Answer::Nested,
        }
    }
}

impl Recorder<'_> {
    /// Whether the replay has nothing more to read.
    #[inline(always)]
    pub fn is_at_end(&self) -> bool {
        match self.mode.get() {
            Mode::Replayed => self.unread.get().is_empty(),
            _ => self
                .scripts
                .replay
                .format_1
                .borrow()
                .as_ref()
                .is_none_or(format_1::Reader::is_at_end),
        }
    }

    /// Passes a wait for the next frame, if the journal has that and goes on after it. This is what a replay does most.
    #[inline(always)]
    pub fn pass_frame(&self) -> bool {
        let rest = self
            .unread
            .get()
            .strip_prefix(&[Kind::NextFrame as u8])
            .filter(|rest| !rest.is_empty());
        rest.map(|rest| self.unread.set(rest)).is_some()
    }

    /// The result that a call had. If the journal has another call here, this unwinds, or else gives `None`.
    #[inline(always)]
    pub fn replay<R: Value>(&self, call: Call<'static>) -> Option<R> {
        let result = self.try_replay(call);
        if result.is_none() {
            self.depart(Some(call));
            self.leave();
        }
        result
    }

    #[inline(always)]
    fn try_replay<R: Value>(&self, call: Call<'static>) -> Option<R> {
        if self.mode.get() == Mode::Replayed { self.read(call) } else { self.convert(call) }
    }

    /// Reads the next entry, if it is of this call.
    #[inline(always)]
    pub fn read<R: Value>(&self, call: Call<'static>) -> Option<R> {
        let unread = self.unread.get();
        let (result, length) = call.read(unread, &self.scripts.replay.order)?;
        self.unread.set(unread.get(length..)?);
        Some(result)
    }

    /// Reads an entry in format 1, and records it anew.
    #[cold]
    #[inline(never)]
    fn convert<R: Value>(&self, call: Call<'static>) -> Option<R> {
        let reader = self.scripts.replay.format_1.borrow();
        let result =
            reader.as_ref().filter(|_| self.mode.get() == Mode::Converted)?.entry(call.kind)?;
        Some(self.recorded(call, result))
    }

    /// Notes that the frame does something else here than its journal has.
    #[cold]
    pub fn depart(&self, call: Option<Call<'static>>) {
        let replay = &self.scripts.replay;
        replay.has_failed.set(true);
        if self.mode.replace(Mode::Leaving) != Mode::Replayed {
            return;
        }
        let unread = self.unread.take();
        let at = self.journal.replayed_log().len() - unread.len();
        let text = match (call, Entry::parse(unread).map(|entry| entry.call)) {
            (Some(new), Some(old)) if new == old => format!("{new} has another type of result"),
            (Some(new), Some(old)) => format!("its code has {new} where the save has {old}"),
            (Some(new), None) => format!("its code has {new} where the save has no call"),
            (None, Some(old)) => format!("its code ends where the save has {old}"),
            (None, None) => "its code has other children than the save".to_owned(),
        };
        let kind = call.map(|call| call.kind);
        replay.left_out.set(0);
        replay.departure.replace(Some(Departure {
            journal: self.id,
            at,
            kind,
            text,
            made: Vec::new(),
        }));
    }

    /// Ends a frame that cannot go on by unwinding. Where that is not possible, the frame goes on to its next yield.
    #[cold]
    pub fn leave(&self) {
        self.mode.set(Mode::Leaving);
        if cfg!(panic = "unwind") && !std::thread::panicking() {
            self.scripts.replay.is_leaving.set(true);
            std::panic::resume_unwind(Box::new(Left));
        }
    }

    /// Answers a call of a frame that `leave` could not end.
    ///
    /// A made-up result could make the script panic, which would end the process. So a read is made, and an effect gets a result
    /// that was recorded for its kind of call. If there is none, it is made now, and not again when the script catches up.
    #[cold]
    pub fn improvise<R: Value>(&self, call: Call<'static>) -> Answer<R> {
        let replay = &self.scripts.replay;
        replay.left_out.update(|count| count.saturating_add(1));
        let is_in_restore = Scheduler::current(|scheduler| scheduler.is_restoring());
        let departed_at = replay.departure.borrow().as_ref().map(|departure| departure.at);
        let known = match departed_at.filter(|_| is_in_restore && !std::thread::panicking()) {
            _ if replay.left_out.get() > MOST_LEFT_OUT => None,
            _ if is_unit::<R>() => same_type(()),
            None => format_1::blank(),
            Some(_) if call.class(true) == Class::Read => return Answer::Make(Mode::Rereading),
            Some(at) => {
                let log = self.journal.replayed_log();
                let is_alike = |entry: &Entry<'_>| match call.name {
                    [] => entry.call.kind == call.kind,
                    label => entry.call.name == label,
                };
                let mut alike = entries(&log).filter(|(_, entry)| is_alike(entry));
                let mut is_unusable = false;
                let recorded = alike.find_map(|(start, entry)| {
                    is_unusable |= start == at || !call.name.is_empty();
                    Some(decode(entry.value(), &Cell::default()).ok()?.0)
                });
                recorded.or_else(|| format_1::blank().filter(|_| is_unusable))
            }
        };
        known.map_or(Answer::Make(Mode::Unrecorded), Answer::Known)
    }

    /// Keeps the result of a call that `improvise` has had made.
    #[cold]
    pub fn keep_improvised<R: Value>(&self, call: Call<'static>, result: &R) {
        if let Some(departure) = &mut *self.scripts.replay.departure.borrow_mut()
            && call.class(!is_unit::<R>()) == Class::Effect
        {
            // If it cannot be saved, the script fails when it catches up.
            _ = call.write(result, &mut departure.made);
        }
    }

    /// See `check_result`.
    pub fn check_replayed_result<R: Value>(&self, position: u32) {
        let (replay, rest) = (&self.scripts.replay, self.unread.get());
        let (winner, start) = Call::from(Kind::Winner).read(rest, &replay.order).unwrap_or((0, 0));
        if winner == position
            && Call::from(Kind::Result).read::<R>(&rest[start..], &replay.order).is_none()
        {
            self.depart(Some(Kind::Result.into()));
        }
    }

    /// The saved journal of the frame's next child or arm.
    #[inline]
    pub fn replayed_child(&self) -> Option<JournalId> {
        let children = &self.scripts.replay.children;
        let saved =
            self.journal.children.borrow().get(children.replace(children.get() + 1)).copied();
        if saved.is_none() {
            self.depart(None);
            self.leave();
        }
        saved
    }

    /// Checks what a script has yielded against its journal.
    #[inline(always)]
    pub fn replay_yield(&self, yielded: Yield) -> Next {
        let next = match yielded {
            _ if self.mode.get() == Mode::Leaving => Next::Stand,
            Yield::Spent => return Next::Resume,
            Yield::HandOver => Next::Yield,
            Yield::Wait(_) if self.journal.is_built_in.get() => Next::Stand,
            Yield::Wait(kind) => {
                if self.try_replay::<()>(kind.into()).is_none() {
                    self.depart(Some(kind.into()));
                } else if !self.is_at_end() {
                    return Next::Resume;
                }
                // A condition needs its frame.
                if kind == Kind::Condition { Next::Yield } else { Next::Stand }
            }
        };
        if self.end_replay() { next } else { Next::Stand }
    }

    /// Says whether the replay has read all of a journal's entries and children.
    #[inline(never)]
    fn end_replay(&self) -> bool {
        let replay = &self.scripts.replay;
        replay.current.set(None);
        if self.mode.get() == Mode::Leaving {
            return false;
        }
        let has_matched =
            self.is_at_end() && replay.children.get() == self.journal.children.borrow().len();
        if !has_matched {
            self.depart(None);
        }
        has_matched
    }
}

/// The result of a call that is not made, and is not in the journal either.
#[cold]
pub(super) fn stand_in<R: Value>() -> R {
    format_1::blank().expect("a call of a script that a restore abandons has no result to give")
}
