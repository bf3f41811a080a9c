//! Entities in encoded values.

use minicbor::Decoder;
use minicbor::data::Type;
use serde::{Deserialize, Serialize, Serializer};

use super::ENTITY;

/// The name by which the writer knows an `EntityBits`, and the name of its field.
pub(super) const MARK: &str = "$entity";

/// An entity's id in this process.
///
/// It is read from a map of one field, since that survives serde's buffering in a `tag` or `untagged` enum, and no number
/// or string can be mistaken for it.
#[derive(Deserialize)]
pub(crate) struct EntityBits {
    #[serde(rename = "$entity")]
    pub bits: u64,
}

impl Serialize for EntityBits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(MARK, serde_bytes::Bytes::new(&self.bits.to_be_bytes()))
    }
}

/// Replaces each entity in some encoded values. It gives `None` if they are not well formed, or if `translate` does.
pub(crate) fn translate_entities(
    values: &mut [u8],
    mut translate: impl FnMut(u64) -> Option<u64>,
) -> Option<()> {
    let mut at = 0;
    while at < values.len() {
        let (mut decoder, mut is_entity) = (Decoder::new(&values[at..]), false);
        // The items of a list or a map follow its header, so there is no need to keep track of the nesting.
        match decoder.datatype().ok()? {
            Type::Array | Type::ArrayIndef => _ = decoder.array().ok()?,
            Type::Map | Type::MapIndef => _ = decoder.map().ok()?,
            Type::Break => decoder.set_position(1),
            Type::Tag => is_entity = decoder.tag().ok()? == ENTITY,
            _ => decoder.skip().ok()?,
        }
        let bits = if is_entity { Some(decoder.bytes().ok()?.try_into().ok()?) } else { None };
        at += decoder.position();
        if let Some(bits) = bits {
            *values[..at].last_chunk_mut()? = translate(u64::from_be_bytes(bits))?.to_be_bytes();
        }
    }
    Some(())
}
