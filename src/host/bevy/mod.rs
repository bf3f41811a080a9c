//! The host for Bevy. `docs/architecture.md` says what each of the names here means to the shared code.

mod access;
mod clocks;
mod commands;
mod damage;
mod frame;
mod messages;
mod owners;
mod plugin;
mod raw;
#[cfg(feature = "save")]
pub(crate) mod saving;

pub(crate) use access::{Access, ResourceAccess};
pub(crate) use bevy_ecs::prelude::{Entity, Resource, World};
pub(crate) use bevy_ecs::storage::Table;
pub(crate) use bevy_ecs::world::WorldId;
pub(crate) use damage::repair;
pub(crate) use frame::Holder;
pub(crate) use owners::{
    DISABLED, entity_of, find, is_watched, key_of, subscribe, watch, world_id,
};

pub(crate) use crate::ecs::raw::tables::{ColumnCache, Columns};
pub(crate) use crate::ecs::tables::lacks;

pub(crate) type Census = ();
pub(crate) type Resources = ();
pub(crate) type State = ();

pub(crate) const CAN_BE_DAMAGED: bool = true;
pub(crate) const HEARS_ARRIVALS: bool = false;
pub(crate) const REPORTS_FAILURES: bool = true;
pub(crate) const REUSES_IDS: bool = false;
pub(crate) const WATCHES_LATER: bool = true;

pub(crate) const INSERT_RESOURCE: &str = "app.insert_resource";
pub(crate) const INSIDE_WITH: &str = "`world`, `system`, `spawn` and `despawn` cannot be used inside a `with` or `resource` closure; \
     return what you need from the closure, and call them after it";
pub(crate) const NO_COROUTINES: &str = "there is no `Coroutines` resource; add `SeguePlugin` to the app, \
     and use `cx` or `Commands` in code that a coroutine sets off";
pub(crate) const WORLD_IS_LENT: &str = "the world is already lent to `cx.world` or `cx.system`; inside those, use the world or the system's parameters";

pub(crate) mod api {
    pub use super::access::{Access, ResourceAccess};
    pub use super::commands::{CoroutineCommandsExt, CoroutineEntityCommandsExt};
    pub use super::frame::{run_phase, start_now, stop_now};
    pub use super::messages::next_message;
    pub use super::owners::Inactive;
    pub use super::plugin::SeguePlugin;
}

pub(crate) mod prelude {
    /// Bevy's prelude has an `on` of its own.
    #[doc(no_inline)]
    pub use crate::on as on_entity;
    #[doc(no_inline)]
    pub use crate::{
        CoroutineCommandsExt, CoroutineEntityCommandsExt, Inactive, SeguePlugin, next_message,
        start_now, stop_now,
    };
}
