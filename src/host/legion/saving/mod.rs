//! Saves legion's worlds and rolls them back.

mod copier;
mod entities;
mod exact;
mod file;
mod history;
mod saver;
mod snapshot;
mod world_reader;

// Every value is portable, since legion marks its entities wherever they are.
pub(crate) use std::marker::Sized as Portable;

pub(crate) use entities::{Listed, with_callers_entities, with_entity_bits};
pub(crate) use file::is_in_outline;
use legion::Resources;
pub(crate) use legion::storage::IntoComponentSource;

use crate::ecs::Coroutines;

pub(crate) const NOT_BETWEEN_FRAMES: &str = "a system or a post cannot take or restore a snapshot; have it set a flag, and take it between frames";

pub(crate) mod api {
    pub use super::copier::{WorldCopier, WorldCopy};
    pub use super::file::{load_with_world, with_world};
    pub use super::history::History;
    pub use super::saver::Saver;
    pub use super::snapshot::replay_all;
    pub use crate::codec::{add_checksum, verify_checksum};
    pub use crate::save::restore::Unsaved;
    pub use crate::save::snapshot::Snapshot;
}

pub(crate) mod prelude {
    #[doc(no_inline)]
    pub use crate::save::{Message, Saver, Snapshot, Unsaved, on};
    #[doc(no_inline)]
    pub use crate::{GameLoop, Inactive, Time};
}

pub(super) fn note_schedule(resources: &Resources, is_running: bool) {
    resources.get_mut::<Coroutines>().into_iter().for_each(|mut co| co.is_in_schedule = is_running);
}

/// The method of `Sx` whose signature is particular to this host.
macro_rules! world_calls {
    () => {
        /// See [`Ctx::spawn`].
        #[track_caller]
        pub fn spawn<T>(self, components: T) -> Entity
        where
            Option<T>: $crate::host::saving::IntoComponentSource,
        {
            recorded!(self.call(Kind::Spawn), Ctx.spawn(components))
        }
    };
}

pub(crate) use world_calls;
