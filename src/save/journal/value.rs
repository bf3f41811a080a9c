//! Encodes the values of scripts: their checkpoints, results and messages.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::convert::Infallible;

use minicbor::encode::Write;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use crate::behaviour::{CoroutineId, ScriptNumber};
use crate::codec::{Error, Reader, Writer};
use crate::host::saving::with_entity_bits;

thread_local! {
    /// Whether a script's value is being encoded.
    static IS_FOR_SCRIPT: Cell<bool> = const { Cell::new(false) };
}

impl Serialize for CoroutineId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.script() {
            // A replay would give the script a stale id where it had a live one.
            None if IS_FOR_SCRIPT.get() => {
                Err(ser::Error::custom("it holds the id of a coroutine that is not a script"))
            }
            // No script has the number 0.
            number => serializer.serialize_u64(number.unwrap_or_default().0),
        }
    }
}

impl<'de> Deserialize<'de> for CoroutineId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ScriptNumber::deserialize(deserializer).map(Self::from)
    }
}

#[inline(always)]
pub fn is_unit<T: 'static>() -> bool {
    TypeId::of::<T>() == TypeId::of::<()>()
}

/// Gives `value` as the type `T`, if it is one. Generic code cannot say that otherwise.
#[inline(always)]
pub fn same_type<T: 'static>(value: impl Any) -> Option<T> {
    (&mut Some(value) as &mut dyn Any).downcast_mut().and_then(Option::take)
}

/// Most results are too small to hold an entity, an id, or a pointer to either.
const fn is_small<T>() -> bool {
    size_of::<T>() < size_of::<usize>()
}

/// Appends a value.
#[inline(always)]
pub fn encode<T: Serialize>(
    value: &T,
    bytes: &mut impl Write<Error = Infallible>,
) -> Result<(), Error> {
    if is_small::<T>() {
        return value.serialize(&mut Writer::new(bytes));
    }
    let _reset = std::mem::DropGuard::new(IS_FOR_SCRIPT.replace(true), |it| IS_FOR_SCRIPT.set(it));
    with_entity_bits(|| value.serialize(&mut Writer::new(bytes)))
}

/// A set of two has the same order in half of all decodings, so one try is not enough to find it.
const TRIES: usize = 12;

/// Whether the collections in the values that were decoded have kept their order.
///
/// A `HashSet` does not, and a script that was walking one would then miss some items and meet others twice.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Order {
    /// Checking costs an encoding of each value that has a collection.
    #[default]
    Unchecked,
    Kept,
    Changed,
}

/// Decodes the value with which `bytes` begins, and gives its length too.
#[inline(always)]
pub fn decode<T: Serialize + DeserializeOwned>(
    bytes: &[u8],
    order: &Cell<Order>,
) -> Result<(T, usize), Error> {
    let mut reader = Reader::new(bytes);
    if is_small::<T>() {
        return Ok((T::deserialize(&mut reader)?, reader.position()));
    }
    let (value, length) = (with_entity_bits(|| T::deserialize(&mut reader))?, reader.position());
    if reader.has_collection
        && order.get() == Order::Kept
        && is_reordered(&value, &bytes[..length], reader.has_moved_field)
    {
        order.set(Order::Changed);
    }
    Ok((value, length))
}

/// Whether a collection in a value has another order than in the bytes from which it was decoded.
#[inline(never)]
fn is_reordered<T: Serialize + DeserializeOwned>(
    value: &T,
    old: &[u8],
    has_moved_field: bool,
) -> bool {
    let encoded = |value: &T| {
        let mut bytes = Vec::with_capacity(old.len());
        encode(value, &mut bytes).map(|()| bytes).ok()
    };
    let Some(new) = encoded(value).filter(|new| new != old) else { return false };
    // A patch may have changed the bytes in other ways too. But a collection with a random order has another at each decoding.
    let differs = |_| {
        decode(old, &Cell::default()).is_ok_and(|(again, _)| encoded(&again).as_ref() != Some(&new))
    };
    (0..TRIES).any(differs) || !has_moved_field && is_shuffle(new, old)
}

/// Whether two encodings have the same bytes, in any order.
fn is_shuffle(mut new: Vec<u8>, old: &[u8]) -> bool {
    let mut old = old.to_vec();
    old.sort_unstable();
    new.sort_unstable();
    new == old
}
