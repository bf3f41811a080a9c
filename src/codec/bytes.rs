use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A list of bytes in the user's serde format. A text format gets lowercase hexadecimal.
pub(crate) struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => hex::serialize(&self.0, serializer),
            false => serializer.serialize_bytes(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.is_human_readable() {
            true => hex::deserialize(deserializer).map(Self),
            false => serde_bytes::deserialize(deserializer).map(Self),
        }
    }
}
