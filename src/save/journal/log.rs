//! Lists of entries: as they grow in a running game, and as snapshots keep them.

use std::num::NonZeroU64;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::entry::translate_entries;
use crate::behaviour::OwnerKey;
use crate::codec::Bytes;

/// A snapshot copies at most about this many of a log's bytes, and shares the others with the snapshots before it.
const MOST_COPIED: usize = 256;

/// A log that has grown past this gives its memory back when it is cleared.
pub const LONG: usize = 64 << 10;

/// Entries that are only ever appended, until they are all cleared.
#[derive(Default)]
#[repr(C)]
pub struct Log {
    pub bytes: Vec<u8>,
    /// A copy of the first bytes, which snapshots share.
    prefix: Option<Prefix>,
}

/// The first entries of a log, in pieces. Each piece is more than twice as long as the next, so there are few of them, and a
/// byte is copied only a few times as the log grows.
#[derive(Clone)]
pub struct Prefix(Arc<Vec<Arc<[u8]>>>);

impl Prefix {
    pub fn len(&self) -> usize {
        self.0.iter().map(|piece| piece.len()).sum()
    }
}

impl Log {
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        if self.prefix.is_some() || self.bytes.capacity() > LONG {
            self.let_go();
        }
    }

    #[cold]
    fn let_go(&mut self) {
        self.prefix = None;
        if self.bytes.capacity() > LONG {
            self.bytes = Vec::new();
        }
    }

    /// Removes the first bytes.
    pub fn drop_front(&mut self, length: usize) {
        self.bytes.drain(..length);
        self.prefix = None;
    }

    /// Splits it for a snapshot, into a shared part and a short rest.
    #[inline]
    pub fn split(&mut self) -> (Option<&Prefix>, &[u8]) {
        let mut shared = self.prefix.as_ref().map_or(0, Prefix::len);
        if self.bytes.len() - shared > MOST_COPIED {
            self.share_from(shared);
            shared = self.bytes.len();
        }
        (self.prefix.as_ref(), &self.bytes[shared..])
    }

    #[cold]
    fn share_from(&mut self, mut start: usize) {
        let mut pieces = self.prefix.take().map_or_else(Vec::new, |it| Arc::unwrap_or_clone(it.0));
        while let Some(last) = pieces.pop_if(|last| last.len() <= 2 * (self.bytes.len() - start)) {
            start -= last.len();
        }
        pieces.push(self.bytes[start..].into());
        self.prefix = Some(Prefix(Arc::new(pieces)));
    }

    /// Fills an empty log with what `split` has given.
    #[inline]
    pub fn join(&mut self, prefix: Option<&Prefix>, rest: &[u8]) {
        if let Some(prefix) = prefix {
            self.bytes.reserve(prefix.len() + rest.len());
            prefix.0.iter().for_each(|piece| self.bytes.extend_from_slice(piece));
            self.prefix = Some(prefix.clone());
        }
        self.bytes.extend_from_slice(rest);
    }
}

/// Entries in a snapshot.
///
/// An entity has another id in each process, and only the ECS can translate it. So the stored bytes hold zeros in each
/// entity's place, and the entities are listed after them.
#[derive(Clone, Default)]
pub struct Entries(pub Vec<u8>);

impl Serialize for Entries {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut bytes, mut entities) = (self.0.clone(), Vec::new());
        let list =
            |bits| NonZeroU64::new(bits).map(|bits| entities.push(OwnerKey(bits))).and(Some(0));
        translate_entries(&mut bytes, list)
            .ok_or_else(|| ser::Error::custom("a journal is damaged"))?;
        (Bytes(bytes), entities).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (Bytes(mut bytes), entities): (_, Vec<OwnerKey>) =
            Deserialize::deserialize(deserializer)?;
        let mut entities = entities.into_iter();
        match translate_entries(&mut bytes, |_| Some(entities.next()?.0.get())) {
            Some(()) => Ok(Self(bytes)),
            None => Err(de::Error::custom("a journal is damaged")),
        }
    }
}

impl Serialize for Prefix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Entries(self.0.concat()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Prefix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Entries::deserialize(deserializer).map(|entries| Self(Arc::new(vec![entries.0.into()])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_split_joins_to_what_the_log_held_and_has_few_pieces() {
        let (mut log, mut splits) = (Log::default(), Vec::new());
        for step in 0..2000_usize {
            log.bytes.extend((0..step % 700).map(|byte| byte as u8));
            let length = log.bytes.len();
            let (prefix, rest) = log.split();
            assert!(rest.len() <= MOST_COPIED && prefix.is_none_or(|it| it.0.len() <= 12));
            splits.push((prefix.cloned(), rest.to_vec(), length));
        }
        for (prefix, rest, length) in splits.into_iter().step_by(37) {
            let mut joined = Log::default();
            joined.join(prefix.as_ref(), &rest);
            assert!(joined.bytes == log.bytes[..length]);
        }
    }
}
