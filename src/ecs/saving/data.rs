//! Values as bytes, with the entities in them kept apart. These types are part of the stored format.
//!
//! An entity has another id in each process, and only legion can translate it. So the bytes hold a zero
//! in each entity's place, and the entities are listed beside them in order.

use serde::{Deserialize, Serialize};

use crate::behaviour::OwnerKey;

/// Some values, one after another. `codec` writes and reads them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Data {
    pub bytes: Vec<u8>,
    pub entities: Vec<OwnerKey>,
}

/// A position in `Data`, or a length of it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub bytes: usize,
    pub entities: usize,
}

impl Data {
    #[inline]
    pub fn end(&self) -> Cursor {
        Cursor { bytes: self.bytes.len(), entities: self.entities.len() }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entities.clear();
    }

    /// Appends the part of `other` that lies between two positions.
    #[inline]
    pub fn append(&mut self, other: &Self, from: Cursor, to: Cursor) {
        self.bytes.extend_from_slice(&other.bytes[from.bytes..to.bytes]);
        if from.entities < to.entities {
            self.entities.extend_from_slice(&other.entities[from.entities..to.entities]);
        }
    }

    #[inline]
    pub fn append_all(&mut self, other: &Self) {
        self.append(other, Cursor::default(), other.end());
    }
}
