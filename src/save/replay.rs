//! Answers a script's calls from its journal, and notices when they do not match it.

use super::entry::{Call, Yield};
use super::journals::{Journal, JournalId, Journals};
use super::script::Value;
use crate::ecs::saving::{Cursor, Data};
use crate::scheduler::MOST_WORK;

/// What a replay unwinds with when it does not match its journal.
struct Mismatch;

const CANNOT_LEAVE: &str = "a script's replay does not match its journal, and cannot be left without \
    unwinding; raise the script's `VERSION`";

/// What becomes of an instruction that a script has yielded.
pub(super) enum Next {
    /// It goes to the scheduler.
    Yield,
    /// The replay has ended. The node waits for ever, until the restore gives it its saved wait.
    Stand,
    /// The script had got past it before it was saved.
    Resume,
}

impl Journals {
    #[inline(always)]
    pub(super) fn is_replaying(&self) -> bool {
        self.replay.is_under_way.get()
    }

    /// Whether there is nothing more to read, as is always so outside a replay.
    #[inline(always)]
    pub(super) fn is_at_end(&self, journal: &Journal) -> bool {
        !self.is_replaying()
            || self.replay.mismatches.get() > 0
            || self.replay.cursor.get() == journal.data.borrow().end()
    }

    /// Ends a replay that has not matched by unwinding. Where that is not possible, the script goes on to
    /// its next yield.
    #[cold]
    fn leave_replay(&self) {
        if cfg!(panic = "unwind") && !std::thread::panicking() {
            std::panic::resume_unwind(Box::new(Mismatch));
        }
        assert!(self.replay.mismatches.get() < MOST_WORK, "{CANNOT_LEAVE}");
    }

    /// Reads the next entry, which must be of this kind, with `read` for its result.
    #[inline(always)]
    fn try_entry<R>(
        &self,
        journal: &Journal,
        call: Call,
        read: impl FnOnce(&mut Data, &mut Cursor) -> Option<R>,
    ) -> Option<R> {
        let (mut data, mut cursor) = (journal.data.borrow_mut(), self.replay.cursor.get());
        let is_same = data.bytes.get(cursor.bytes) == Some(&(call as u8));
        cursor.bytes += 1;
        let result = if is_same { read(&mut data, &mut cursor) } else { None };
        match result {
            Some(_) => self.replay.cursor.set(cursor),
            None => self.replay.mismatches.update(|mismatches| mismatches + 1),
        }
        result
    }

    /// Appends an entry that has no result, or in a replay reads it.
    #[inline]
    pub(super) fn pass(&self, journal: &Journal, call: Call) {
        match self.is_replaying() {
            true => self
                .try_entry(journal, call, |_, _| Some(()))
                .unwrap_or_else(|| self.leave_replay()),
            false => journal.mark(call),
        }
    }

    /// The result that a call had.
    #[inline]
    pub(super) fn replayed<R: Value>(&self, journal: &Journal, call: Call) -> R {
        let read = |data: &mut Data, cursor: &mut Cursor| {
            let (start, result) = (cursor.bytes, data.read(cursor)?);
            let length = (cursor.bytes - start) as u8;
            cursor.bytes += 1;
            (data.bytes.get(cursor.bytes - 1) == Some(&length)).then_some(result)
        };
        self.try_entry(journal, call, read).unwrap_or_else(|| {
            self.leave_replay();
            stand_in()
        })
    }

    /// The journal for the next child or arm of a frame.
    #[inline]
    pub(super) fn child(&self, parent: &Journal) -> JournalId {
        let children = &parent.children;
        if self.is_replaying() {
            let position = self.replay.children.replace(self.replay.children.get() + 1);
            if let Some(&saved) = children.borrow().get(position) {
                return saved;
            }
            self.replay.mismatches.update(|mismatches| mismatches + 1);
            self.leave_replay();
        }
        self.add_child(parent)
    }

    pub(super) fn begin_replay(&self) {
        self.replay.is_under_way.set(true);
        self.replay.cursor.take();
        self.replay.children.set(0);
        self.replay.mismatches.set(0);
    }

    /// Checks what a script has yielded against its journal. This does not panic.
    #[inline(always)]
    pub(super) fn replay_yield(&self, journal: &Journal, yielded: Yield) -> Next {
        let next = match yielded {
            Yield::Spent => return Next::Resume,
            Yield::HandOver => Next::Yield,
            Yield::Wait(_) if journal.is_built_in.get() => Next::Stand,
            Yield::Wait(call) => {
                self.try_entry(journal, call, |_, _| Some(()));
                if !self.is_at_end(journal) {
                    return Next::Resume;
                }
                // A condition needs its frame.
                if call == Call::Condition { Next::Yield } else { Next::Stand }
            }
        };
        if self.end_replay(journal) { next } else { Next::Stand }
    }

    /// Says whether the replay has read all of a journal's entries and children.
    #[inline(never)]
    fn end_replay(&self, journal: &Journal) -> bool {
        let has_matched = self.is_at_end(journal)
            && self.replay.mismatches.get() == 0
            && self.replay.children.get() == journal.children.borrow().len();
        self.replay.is_under_way.set(false);
        self.replay.has_diverged.update(|has_diverged| has_diverged || !has_matched);
        has_matched
    }
}

/// The result of a call that is not made, and is not in the journal either.
#[cold]
pub(super) fn stand_in<R: Value>() -> R {
    Data::blank().expect(CANNOT_LEAVE)
}
