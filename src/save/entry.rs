//! The entries of a journal, and how they are written.
//!
//! An entry is a byte that says what kind of call made it. If the call has a result, that follows, and
//! then the lowest byte of the result's length.

use super::journals::Journal;
use super::script::Value;
use crate::behaviour::{Request, Step, YieldInstruction};
use crate::ecs::saving::Data;
use crate::scheduler::refuse;

/// The most bytes in one journal.
const LONGEST: usize = 1 << 20;

/// The kinds of entry. The numbers are part of the stored format.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(super) enum Call {
    Run = 1,
    With = 2,
    TryWith = 3,
    WithEntity = 4,
    Resource = 5,
    World = 6,
    Spawn = 7,
    Despawn = 8,
    Exists = 9,
    Dt = 10,
    Time = 11,
    Frame = 12,
    Lateness = 13,
    IsAskedToStop = 14,
    IsAlive = 15,
    Start = 16,
    Stop = 17,
    Send = 18,

    NextFrame = 32,
    Seconds = 33,
    RealSeconds = 34,
    Phase = 35,
    Condition = 36,
    Ended = 37,
    AskedToStop = 38,
    Forever = 39,

    Child = 64,
    Select = 65,
    Winner = 66,
    Result = 67,

    Race = 96,
    Timeout = 97,
    All = 98,
    During = 99,
    NoDrift = 100,
    RealTime = 101,
    Tween = 102,
    Every = 103,
    After = 104,
    Recv = 105,
}

/// What a script has yielded, as far as its journal is concerned.
#[derive(Clone, Copy)]
pub(super) enum Yield {
    Wait(Call),
    /// It enters a child or some arms, which have had their entry already.
    HandOver,
    /// This stands for a child or a `select!` whose result a replay has found in the journal.
    Spent,
}

impl Yield {
    #[inline(always)]
    pub fn of(instruction: &YieldInstruction) -> Self {
        Self::Wait(match instruction.0 {
            Request::Step(Step::Call | Step::Join | Step::JoinWithin(_)) => return Self::HandOver,
            Request::Step(Step::Spent) => return Self::Spent,
            Request::Step(Step::NextFrame | Step::Frames(_)) => Call::NextFrame,
            Request::Step(Step::Seconds(_)) => Call::Seconds,
            Request::Step(Step::RealSeconds(_)) => Call::RealSeconds,
            Request::Step(Step::AskedToStop) => Call::AskedToStop,
            Request::Step(_) => Call::Forever,
            Request::Phase(_) => Call::Phase,
            Request::Ended(_) => Call::Ended,
            Request::Child(..) => Call::Condition,
        })
    }
}

impl Journal {
    /// Appends an entry that has no result.
    #[inline(always)]
    pub(super) fn mark(&self, call: Call) {
        self.data.borrow_mut().bytes.push(call as u8);
    }

    #[inline(always)]
    pub(super) fn check_length(&self) {
        if self.data.borrow().bytes.len() > LONGEST {
            too_long();
        }
    }

    /// Appends an entry that has a result.
    ///
    /// A small entry is put together first. The compiler mostly knows its length, and then appends it with
    /// one check for room instead of one for each byte.
    #[inline(always)]
    #[track_caller]
    pub(super) fn record<R: Value>(&self, call: Call, result: &R) {
        // The result goes between the kind and the length, which take a byte each.
        let mut entry = [call as u8; 16];
        let Some(length) = Data::write_small(result, &mut entry[1..15]) else {
            return self.record_with(call, |data| data.push(result));
        };
        entry[length + 1] = length as u8;
        let bytes = &mut self.data.borrow_mut().bytes;
        bytes.extend_from_slice(&entry[..length + 2]);
        if bytes.len() > LONGEST {
            too_long();
        }
    }

    /// Appends an entry whose result `write` appends.
    #[inline(always)]
    #[track_caller]
    pub(super) fn record_with(
        &self,
        call: Call,
        write: impl FnOnce(&mut Data) -> postcard::Result<()>,
    ) {
        let mut data = self.data.borrow_mut();
        data.bytes.push(call as u8);
        let start = data.bytes.len();
        written(write(&mut data));
        let length = data.bytes.len() - start;
        data.bytes.push(length as u8);
        if data.bytes.len() > LONGEST {
            too_long();
        }
    }
}

#[cold]
fn too_long() -> ! {
    panic!(
        "a script's journal has passed 1 MiB; return a checkpoint from `Saved::run` more often, \
         or move the body of its loop into a child",
    )
}

#[inline(always)]
#[track_caller]
pub(super) fn written(result: postcard::Result<()>) {
    if let Err(error) = result {
        refuse(format_args!(
            "a script's value cannot be saved ({error}); it may hold the id of a coroutine that is \
             not a script, or use serde's `flatten`"
        ));
    }
}
