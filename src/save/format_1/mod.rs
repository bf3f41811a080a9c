//! Reads snapshot format 1.
//!
//! Its values are in postcard, which cannot be read without their types. So the conversion wraps each checkpoint, message and
//! journal whole, as a CBOR value with the tag `FORMAT_1`. The wrapping comes off when a script reads the value, and a replay
//! writes each journal anew. The waits are converted in `fibers`.

mod fibers;

use std::cell::Cell;
use std::num::NonZeroU64;

pub(super) use fibers::Script;
use minicbor::{Decoder, Encoder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::journal::{Call, Class, Kind, Order, decode, sole_value};
use super::script::Value;
use crate::behaviour::OwnerKey;
use crate::codec::{self, Bytes, EntityBits, Error, FORMAT_1};
use crate::host::saving::Listed;

/// Some values in postcard. The bytes hold a zero in the place of each entity.
#[derive(Default, Deserialize)]
struct Blob {
    bytes: Vec<u8>,
    entities: Vec<OwnerKey>,
}

/// A position in a `Blob`.
#[derive(Clone, Copy, Default, Deserialize)]
struct Cursor {
    bytes: usize,
    entities: usize,
}

impl Blob {
    fn end(&self) -> Cursor {
        Cursor { bytes: self.bytes.len(), entities: self.entities.len() }
    }

    /// Appends an entry of this kind that wraps a part of it.
    fn wrap(&self, kind: Kind, (from, to): (Cursor, Cursor), entries: &mut Vec<u8>) -> Option<()> {
        let bytes = Bytes(self.bytes.get(from.bytes..to.bytes)?.to_vec());
        let entities = self.entities.get(from.entities..to.entities)?;
        let entities = Vec::from_iter(entities.iter().map(|key| EntityBits { bits: key.0.get() }));
        Call::from(kind).begin(true, entries);
        Encoder::new(&mut *entries).tag(FORMAT_1).ok()?;
        (bytes, entities).serialize(&mut codec::Writer::new(entries)).ok()
    }
}

/// The number that format 1 has for a kind of entry.
fn number_of(kind: Kind) -> u8 {
    match kind {
        Kind::ReadWith => Kind::With as u8,
        Kind::ReadTryWith => Kind::TryWith as u8,
        Kind::ReadWithEntity => Kind::WithEntity as u8,
        Kind::ReadResource => Kind::Resource as u8,
        _ => match Call::from(kind).class(true) {
            Class::Child | Class::Outcome => kind as u8 - Kind::Child as u8 + 64,
            Class::BuiltIn => kind as u8 - Kind::Race as u8 + 96,
            _ => kind as u8,
        },
    }
}

/// What follows the tag in an entry that wraps a value.
#[inline]
fn wrapped(entry: &[u8]) -> Option<&[u8]> {
    const TAG_HEADER: u8 = 0xd9;
    let value = sole_value(entry);
    // Making an error for each other value would take time.
    let mut decoder = Decoder::new(Some(value).filter(|it| it.starts_with(&[TAG_HEADER]))?);
    (decoder.tag().ok()? == FORMAT_1).then(|| &value[decoder.position()..])
}

pub(super) fn is_format_1(entry: &[u8]) -> bool {
    wrapped(entry).is_some()
}

/// Reads a checkpoint, a message or the result of a frame, in whichever format it was saved.
#[inline]
pub(super) fn read_value<T: Value>(entry: &[u8], order: &Cell<Order>) -> Result<T, Error> {
    let Some(wrapped) = wrapped(entry) else {
        return decode(sole_value(entry), order).map(|(value, _)| value);
    };
    let value =
        Reader::new(wrapped).and_then(|reader| reader.value().filter(|_| reader.is_at_end()));
    value.ok_or_else(|| Error::new("it was saved in format 1, with other fields"))
}

/// Reads the values in a blob that was wrapped.
pub(super) struct Reader {
    bytes: Vec<u8>,
    read: Cell<usize>,
    listed: Listed,
}

impl Reader {
    #[cold]
    fn new(wrapped: &[u8]) -> Option<Self> {
        let (Bytes(bytes), entities): (_, Vec<EntityBits>) =
            Deserialize::deserialize(&mut codec::Reader::new(wrapped)).ok()?;
        let entities =
            entities.into_iter().map(|entity| NonZeroU64::new(entity.bits).map(OwnerKey));
        let listed =
            Listed { entities: entities.collect::<Option<Vec<_>>>()?.into(), read: 0.into() };
        Some(Self { bytes, read: 0.into(), listed })
    }

    /// It gives `None` unless the journal is in format 1.
    #[inline]
    pub fn of_journal(entries: &[u8]) -> Option<Self> {
        Call::from(Kind::Format1).begins(entries, true).then(|| Self::new(wrapped(entries)?))?
    }

    pub fn is_at_end(&self) -> bool {
        self.read.get() == self.bytes.len()
            && self.listed.read.get() == self.listed.entities.borrow().len()
    }

    fn value<T: DeserializeOwned>(&self) -> Option<T> {
        let (value, rest) = self
            .listed
            .during(|| postcard::take_from_bytes(&self.bytes[self.read.get()..]))
            .ok()?;
        self.read.set(self.bytes.len() - rest.len());
        (self.listed.read.get() <= self.listed.entities.borrow().len()).then_some(value)
    }

    /// Reads the next entry of a journal, if it is of this kind. The result of a call is followed by the lowest byte of its length.
    pub fn entry<R: Value>(&self, kind: Kind) -> Option<R> {
        self.value::<u8>().filter(|&number| number == number_of(kind))?;
        let (start, result) = (self.read.get(), self.value()?);
        let length = (self.read.get() - start) as u8;
        let has_length =
            matches!(Call::from(kind).class(true), Class::Effect | Class::Read | Class::Outcome);
        (!has_length || self.value() == Some(length)).then_some(result)
    }
}

/// The value that consists of zeros, if the type has one.
pub(super) fn blank<T: DeserializeOwned>() -> Option<T> {
    Listed::default().during(|| postcard::from_bytes(&[0; 4096]).ok())
}
