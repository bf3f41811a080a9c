//! Saves the persistent entities of a Bevy world, and rolls them back. Both go through the same encoding, since either may have to
//! give an entity a new id.

mod entity;
mod history;
mod image;
#[path = "../../keys.rs"]
mod keys;
mod saver;
mod types;

pub(crate) use entity::{HasNoBareEntity as Portable, SavedEntity};
pub(crate) use keys::{Listed, is_in_outline, with_callers_entities, with_entity_bits};

pub(crate) const NOT_BETWEEN_FRAMES: &str = "a game can be saved or loaded only between frames; do it in an exclusive system of the schedule `Last`";

pub(crate) mod api {
    pub use super::entity::{Persistent, SavedEntity};
    pub use super::history::History;
    pub use super::saver::{Saver, replay_all};
}

pub(crate) mod prelude {
    /// Bevy's prelude has a `Message` of its own.
    #[doc(no_inline)]
    pub use crate::save::Message as ScriptMessage;
    /// Bevy's prelude has an `on` of its own.
    #[doc(no_inline)]
    pub use crate::save::on as on_entity;
    #[doc(no_inline)]
    pub use crate::save::{Persistent, SavedEntity, Saver};
    #[doc(no_inline)]
    pub use crate::{CoroutineCommandsExt, CoroutineEntityCommandsExt, Inactive, SeguePlugin};
}

/// The method of `Sx` whose signature is particular to this host.
macro_rules! world_calls {
    () => {
        /// See [`Ctx::spawn`]. Give the entity [`Persistent`](super::Persistent) if it is to be saved.
        #[track_caller]
        pub fn spawn(self, bundle: impl bevy_ecs::bundle::Bundle) -> Entity {
            recorded!(self.call(Kind::Spawn), $crate::host::saving::SavedEntity(Ctx.spawn(bundle)))
                .0
        }
    };
}

pub(crate) use world_calls;
