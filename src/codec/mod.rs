//! Writes any serde value as CBOR, and reads it back exactly.
//!
//! minicbor does the encoding. The mapping from serde is segue's own for two reasons. The usual mappings write `None`,
//! `Some(None)` and `Some(())` alike, and scripts meet all three every day, as the results of `try_with` and `timeout`.
//! And entities must be marked, so that a load can find and translate them in a value whose type it does not know.
//!
//! `docs/snapshot-format.md` has the table of what becomes what.

mod bytes;
mod checksum;
mod entities;
mod error;
mod file;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use bytes::Bytes;
pub use checksum::{add_checksum, verify_checksum};
pub(crate) use entities::{EntityBits, translate_entities};
pub use error::Error;
pub(crate) use file::{VERSION, begin_file, check_version, open_file};
use minicbor::data::Tag;
pub(crate) use read::Reader;
pub(crate) use write::Writer;

/// The encoding of `()` and of a unit struct.
pub(crate) const UNIT: &[u8] = &[0xf7];

/// Marks a `Some` whose content could be mistaken for `None`. Any other `Some` is written as its content alone.
const SOME: Tag = Tag::new(53_000);
/// Marks the eight bytes of an entity.
const ENTITY: Tag = Tag::new(53_001);
/// Marks a value that is still in snapshot format 1.
pub(crate) const FORMAT_1: Tag = Tag::new(53_002);

/// Values may nest this deep. The limit keeps a damaged file from overflowing the stack.
const DEEPEST: u32 = 256;

#[cold]
fn too_deep() -> Error {
    Error::new(format_args!("it is nested more than {DEEPEST} deep"))
}

/// The length of the value with which `bytes` begins.
#[inline]
pub(crate) fn length_of_value(bytes: &[u8]) -> Option<usize> {
    let mut decoder = minicbor::Decoder::new(bytes);
    decoder.skip().ok().map(|()| decoder.position())
}
