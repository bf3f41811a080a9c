//! The entries of a journal. They are part of the stored format.
//!
//! An entry is a byte with its kind and two flags. Then comes its name if it has one, as a byte for the length and the text.
//! Then comes its result as CBOR, unless that is `()`. A checkpoint or a message is stored as one `Result` entry.

use std::cell::Cell;
use std::convert::Infallible;
use std::fmt;

use minicbor::encode::Write;

use super::value::{Order, decode, encode, is_unit, same_type};
use crate::behaviour::{Request, Step, YieldInstruction};
use crate::codec::{Error, UNIT, length_of_value, translate_entities};
use crate::save::script::Value;

const HAS_NAME: u8 = 0x40;
const HAS_RESULT: u8 = 0x80;

/// The header of a CBOR array of one item.
const LIST_OF_ONE: u8 = 0x81;

/// What a call is to a script that a patch has changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    /// It may have changed the game, so it must not be made twice.
    Effect,
    Read,
    Defer,
    Wait,
    /// It begins a child or a `select!`.
    Child,
    /// It says how the child or the `select!` before it has ended.
    Outcome,
    /// It is the entry of one of segue's own scripts, such as a tween. Only a `Memory` may follow it.
    BuiltIn,
}

macro_rules! kinds {
    ($($class:ident { $($kind:ident = $number:literal $text:literal,)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Kind { $($($kind = $number,)*)* }

        impl Kind {
            fn numbered(number: u8) -> Option<Self> {
                match number { $($($number => Some(Self::$kind),)*)* _ => None }
            }

            fn class(self) -> Class {
                match self { $($(Self::$kind)|* => Class::$class,)* }
            }

            fn text(self) -> &'static str {
                match self { $($(Self::$kind => $text,)*)* }
            }
        }
    };
}

kinds! {
    Effect {
        Run = 1 "`sx.run`",
        With = 2 "`sx.with`",
        TryWith = 3 "`sx.try_with`",
        WithEntity = 4 "`sx.with_entity`",
        Resource = 5 "`sx.resource`",
        World = 6 "`sx.world`",
        Spawn = 7 "`sx.spawn`",
        Despawn = 8 "`sx.despawn`",
        Start = 16 "`sx.start`",
        Stop = 17 "`sx.stop`",
        Send = 18 "`sx.send`",
        State = 24 "the state of `iterate`",
        ClearInbox = 25 "`sx.clear_inbox`",
        TryAcquire = 26 "`sx.try_acquire`",
    }
    Read {
        Exists = 9 "`sx.exists`",
        Dt = 10 "`sx.dt`",
        Time = 11 "`sx.time`",
        Frame = 12 "`sx.frame`",
        Lateness = 13 "`sx.lateness`",
        IsAskedToStop = 14 "`sx.is_asked_to_stop`",
        IsAlive = 15 "`sx.is_alive`",
        ReadWith = 19 "a reading `sx.with`",
        ReadTryWith = 20 "a reading `sx.try_with`",
        ReadWithEntity = 21 "a reading `sx.with_entity`",
        ReadResource = 22 "a reading `sx.resource`",
    }
    Defer {
        Defer = 23 "`sx.defer`",
    }
    Wait {
        NextFrame = 32 "a wait for frames",
        Seconds = 33 "a wait for seconds",
        RealSeconds = 34 "a wait for real seconds",
        Phase = 35 "a wait for a phase",
        Condition = 36 "a wait for a condition",
        Ended = 37 "a wait for a script's end",
        AskedToStop = 38 "a wait to be asked to stop",
        Forever = 39 "a wait for ever",
    }
    Child {
        Child = 40 "a child",
        Select = 41 "a `select!`",
    }
    Outcome {
        Winner = 42 "the winner of a `select!`",
        Result = 43 "a child's result",
        Format1 = 44 "a journal in format 1",
    }
    BuiltIn {
        Race = 48 "`race`",
        Timeout = 49 "`timeout`",
        All = 50 "`all`",
        During = 51 "`during`",
        NoDrift = 52 "`no_drift`",
        RealTime = 53 "`real_time`",
        Tween = 54 "`tween`",
        Every = 55 "`every`",
        After = 56 "`after`",
        Recv = 57 "`recv`",
        On = 58 "`on`",
        Changed = 59 "`changed`",
        EveryPass = 60 "`every_pass`",
        TweenFrames = 61 "`tween_frames`",
        NextMessage = 62 "`next_message`",
        Acquire = 63 "`acquire`",
    }
}

/// What identifies a call in every build of a game. The name is a label, or that of a child, or else empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call<'a> {
    pub kind: Kind,
    pub name: &'a [u8],
}

impl From<Kind> for Call<'static> {
    #[inline(always)]
    fn from(kind: Kind) -> Self {
        Self { kind, name: &[] }
    }
}

impl<'a> Call<'a> {
    /// A longer name is cut to 255 bytes.
    #[inline(always)]
    pub fn named(kind: Kind, name: &'a [u8]) -> Self {
        Self { kind, name: &name[..name.len().min(u8::MAX.into())] }
    }

    pub fn class(self, has_result: bool) -> Class {
        match self.kind.class() {
            // Nobody reads in order to get nothing, so this changes something through a shared reference.
            Class::Read if !has_result => Class::Effect,
            class => class,
        }
    }

    #[inline(always)]
    fn head(self, has_result: bool) -> u8 {
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        self.kind as u8 | flag(!self.name.is_empty(), HAS_NAME) | flag(has_result, HAS_RESULT)
    }

    /// Whether `bytes` begins with an entry of this kind.
    #[inline(always)]
    pub fn begins(self, bytes: &[u8], has_result: bool) -> bool {
        bytes.first() == Some(&self.head(has_result))
    }

    /// Appends an entry up to its result.
    #[inline(always)]
    pub fn begin(self, has_result: bool, bytes: &mut impl Write<Error = Infallible>) {
        let Ok(()) = bytes.write_all(&[self.head(has_result)]);
        if !self.name.is_empty() {
            let Ok(()) = bytes.write_all(&[self.name.len() as u8]);
            let Ok(()) = bytes.write_all(self.name);
        }
    }

    /// Appends an entry, or after an error a part of one.
    #[inline(always)]
    pub fn write_to<R: Value>(
        self,
        result: &R,
        bytes: &mut impl Write<Error = Infallible>,
    ) -> Result<(), Error> {
        self.begin(!is_unit::<R>(), bytes);
        if is_unit::<R>() { Ok(()) } else { encode(result, bytes) }
    }

    /// Appends a whole entry, or else nothing.
    #[inline]
    pub fn write<R: Value>(self, result: &R, bytes: &mut Vec<u8>) -> Result<(), Error> {
        let start = bytes.len();
        self.write_to(result, bytes).inspect_err(|_| bytes.truncate(start))
    }

    /// Reads the entry with which `bytes` begins, if it is one of this call. It gives the entry's length too.
    #[inline(always)]
    pub fn read<R: Value>(self, bytes: &[u8], order: &Cell<Order>) -> Option<(R, usize)> {
        let mut rest = bytes.strip_prefix(&[self.head(!is_unit::<R>())])?;
        if !self.name.is_empty() {
            rest = rest.strip_prefix(&[self.name.len() as u8])?.strip_prefix(self.name)?;
        }
        let start = bytes.len() - rest.len();
        match same_type(()) {
            Some(unit) => Some((unit, start)),
            None => decode(rest, order).ok().map(|(result, length)| (result, start + length)),
        }
    }
}

impl fmt::Display for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            [] => f.write_str(self.kind.text()),
            name => write!(f, "`{}`", String::from_utf8_lossy(name)),
        }
    }
}

/// An entry that has been parsed without knowing the type of its result.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub call: Call<'a>,
    pub result: Option<&'a [u8]>,
    pub length: usize,
}

impl<'a> Entry<'a> {
    /// The entry with which `bytes` begins, unless that is empty or damaged.
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (&head, mut rest) = bytes.split_first()?;
        let mut call = Call::from(Kind::numbered(head & !(HAS_NAME | HAS_RESULT))?);
        if head & HAS_NAME != 0 {
            let length = *rest.split_off_first()?;
            call.name = rest.split_off(..usize::from(length))?;
        }
        let result = match head & HAS_RESULT {
            0 => None,
            _ => Some(rest.split_off(..length_of_value(rest)?)?),
        };
        Some(Self { call, result, length: bytes.len() - rest.len() })
    }

    pub fn class(self) -> Class {
        self.call.class(self.result.is_some())
    }

    /// Its result, even if that is `()`.
    pub fn value(self) -> &'a [u8] {
        self.result.unwrap_or(UNIT)
    }
}

/// The value in an entry that has no name and fills `bytes`, as a checkpoint does. Unlike parsing, this takes no time.
#[inline]
pub fn sole_value(bytes: &[u8]) -> &[u8] {
    match bytes {
        [head, value @ ..] if head & HAS_RESULT != 0 => value,
        _ => UNIT,
    }
}

/// Reads the value in such an entry across a difference that only the names of fields show: between a newtype and a tuple of one,
/// or between a struct of one field and that field.
pub fn read_sole_field<T: Value>(bytes: &[u8], order: &Cell<Order>) -> Option<T> {
    let value = sole_value(bytes);
    let in_tuple = [&[LIST_OF_ONE], value].concat();
    let as_tuple = decode(&in_tuple, order).map(|(value, _)| value);
    as_tuple.or_else(|_| decode(value, order).map(|((field,), _)| field)).ok()
}

/// The entries in `bytes`, each with its position, up to the first that is damaged.
pub fn entries(bytes: &[u8]) -> impl Iterator<Item = (usize, Entry<'_>)> {
    let at = |at: usize| Some((at, Entry::parse(&bytes[at..])?));
    std::iter::successors(at(0), move |(start, entry)| at(start + entry.length))
}

/// Replaces each entity in some entries. It gives `None` if they are damaged, or if `translate` does.
pub fn translate_entries(
    mut bytes: &mut [u8],
    mut translate: impl FnMut(u64) -> Option<u64>,
) -> Option<()> {
    while !bytes.is_empty() {
        let Entry { result, length, .. } = Entry::parse(bytes)?;
        let start = length - result.map_or(0, <[u8]>::len);
        translate_entities(&mut bytes.split_off_mut(..length)?[start..], &mut translate)?;
    }
    Some(())
}

/// What a script has yielded, as far as its journal is concerned.
#[derive(Clone, Copy)]
pub enum Yield {
    Wait(Kind),
    /// It enters a child or some arms, which have had their entry already.
    HandOver,
    /// This stands for a child or a `select!` whose result is known, and which is not run.
    Spent,
}

impl Yield {
    #[inline(always)]
    pub fn of(instruction: &YieldInstruction) -> Self {
        Self::Wait(match instruction.request {
            Request::Step(Step::Call | Step::Join | Step::JoinWithin(_)) => return Self::HandOver,
            Request::Step(Step::Spent) => return Self::Spent,
            Request::Step(Step::NextFrame | Step::Frames(_)) => Kind::NextFrame,
            Request::Step(Step::Seconds(_)) => Kind::Seconds,
            Request::Step(Step::RealSeconds(_)) => Kind::RealSeconds,
            Request::Step(Step::AskedToStop) => Kind::AskedToStop,
            Request::Step(_) => Kind::Forever,
            Request::Phase(_) => Kind::Phase,
            Request::Ended(_) => Kind::Ended,
            Request::Child(_) => Kind::Condition,
        })
    }
}
