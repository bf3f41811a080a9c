//! Saves a plain game and rolls it back. Its entities are its own numbers, so they are never translated.

mod files;
mod history;
#[path = "../../keys.rs"]
mod keys;

pub(crate) use std::marker::Sized as Portable;

pub(crate) use keys::{Listed, is_in_outline, with_callers_entities, with_entity_bits};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::game::Life;

pub(crate) const NOT_BETWEEN_FRAMES: &str = "a game can be saved or loaded only between frames";

pub(crate) mod api {
    pub use super::history::History;
}

pub(crate) mod prelude {
    #[doc(no_inline)]
    pub use crate::save::{Message, on};
    #[doc(no_inline)]
    pub use crate::{Entity, Game, Life};
}

/// A life is written as `()`, and read as a new one.
impl Serialize for Life {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit()
    }
}

impl<'de> Deserialize<'de> for Life {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <()>::deserialize(deserializer).map(|()| Self::new())
    }
}

/// The methods of `Sx` that take the whole game.
macro_rules! world_calls {
    () => {
        /// See [`Ctx::world`].
        #[track_caller]
        pub fn world<G: $crate::Game, R: Value>(
            self,
            body: impl FnOnce(&mut G) -> R + $crate::save::Replayable,
        ) -> R {
            recorded!(self.call(Kind::World), Ctx.world(body))
        }
    };
}

pub(crate) use world_calls;
