//! The host for a game that keeps its own state. It has no `unsafe` code. `docs/architecture.md` says what each of the names here
//! means to the shared code.

mod access;
mod frame;
mod game;
#[cfg(feature = "save")]
pub(crate) mod saving;

pub(crate) use access::{Access, ColumnCache, Columns, lacks};
pub(crate) use frame::Holder;
pub(crate) use game::{Census, Entity, entity_of, find, is_watched, key_of};

use std::sync::Arc;

use crate::ecs::feed::Feed;
use crate::scheduler::Scheduler;

pub(crate) type World = dyn game::Game;
pub(crate) type Resources = ();
pub(crate) type State = ();

/// All games count as one world, since each `Life` has a number of its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct WorldId;

pub(crate) const CAN_BE_DAMAGED: bool = false;
pub(crate) const HEARS_ARRIVALS: bool = false;
pub(crate) const REPORTS_FAILURES: bool = false;
pub(crate) const REUSES_IDS: bool = true;
pub(crate) const WATCHES_LATER: bool = false;

pub(crate) const INSIDE_WITH: &str = WORLD_IS_LENT;
pub(crate) const NO_COROUTINES: &str = "segue bug: a plain game always has its scheduler in hand";
pub(crate) const WORLD_IS_LENT: &str = "the game is already lent to an outer `with` or `world` closure; \
     to reach two objects at once, use one `cx.world`";

#[inline]
pub(crate) fn world_id(_: &World) -> WorldId {
    WorldId
}

pub(crate) fn subscribe(_: &mut World, _: &Arc<Feed>) {}

pub(crate) fn watch(_: &mut World, _: Entity, _: &Arc<Feed>, _: Scheduler<'_>) {}

pub(crate) fn repair(_: &mut World, _: Option<&Arc<Feed>>) -> bool {
    true
}

pub(crate) mod api {
    pub use super::access::Access;
    pub use super::game::{Entity, Game, Life};
    pub use crate::clock::Time;
}

pub(crate) mod prelude {
    #[doc(no_inline)]
    pub use crate::{Entity, Game, Life, on};
}
