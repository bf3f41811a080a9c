//! The host for legion. `docs/architecture.md` says what each of the names here means to the shared code.

mod access;
mod entities;
mod frame;
mod game_loop;
mod raw;
mod repeats;
#[cfg(feature = "save")]
pub(crate) mod saving;

pub(crate) use access::{Access, ResourceAccess};
pub(crate) use entities::{Census, find, is_watched, repair, subscribe, watch, world_id};
pub(crate) use frame::Holder;
pub(crate) use legion::storage::Archetype as Table;
pub(crate) use legion::world::{Allocate as State, WorldId};
pub(crate) use legion::{Entity, Resources, World};
pub(crate) use raw::{entity_of, key_of};

pub(crate) use crate::ecs::raw::tables::{ColumnCache, Columns};
pub(crate) use crate::ecs::tables::lacks;

pub(crate) const CAN_BE_DAMAGED: bool = true;
pub(crate) const HEARS_ARRIVALS: bool = true;
pub(crate) const REPORTS_FAILURES: bool = false;
pub(crate) const REUSES_IDS: bool = false;
pub(crate) const WATCHES_LATER: bool = false;

pub(crate) const INSERT_RESOURCE: &str = "resources.insert";
pub(crate) const INSIDE_WITH: &str = "`world`, `spawn` and `despawn` cannot be used inside a `with` closure; \
     return what you need from the closure, and call them after it";
pub(crate) const NO_COROUTINES: &str =
    "there is no `Coroutines` resource; add it with `resources.insert(Coroutines::new())`";
pub(crate) const WORLD_IS_LENT: &str =
    "the world is already lent to a `cx.world` closure; inside it, use its `&mut World`";

pub(crate) mod api {
    pub use super::access::{Access, ResourceAccess};
    pub use super::entities::Inactive;
    pub use super::frame::{begin_frame, next_fixed_step, run_phase, start_now, stop_now};
    pub use super::game_loop::GameLoop;
    pub use crate::clock::Time;
}

pub(crate) mod prelude {
    #[doc(no_inline)]
    pub use crate::{GameLoop, Inactive, Time, on, start_now, stop_now};
}
