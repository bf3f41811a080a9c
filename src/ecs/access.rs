//! The methods of [`Ctx`] that reach an entity.

use super::raw::{Conflict, Refusal};
use super::session::Session;
use crate::behaviour::Ctx;
use crate::host::{self, Access, Entity, entity_of};
use crate::scheduler::{Scheduler, refuse};

#[cold]
#[track_caller]
fn no_owner() -> ! {
    refuse(
        "this coroutine has no entity; start it with `Start::on(entity)`, \
         or name one with `with_entity` or `on`",
    )
}

/// Panics on a conflict, at the line of the behaviour that asked.
#[inline(always)]
#[track_caller]
pub(crate) fn granted<R>(result: Result<R, Conflict>) -> R {
    match result {
        Ok(result) => result,
        Err(conflict) => refuse(conflict),
    }
}

/// Like `granted`, and gives `None` if the entity or a component is missing.
#[inline(always)]
#[track_caller]
fn if_present<R>(result: Result<R, Refusal>) -> Option<R> {
    match result {
        Ok(result) => Some(result),
        Err(Refusal::Conflict(conflict)) => refuse(conflict),
        Err(Refusal::NoEntity | Refusal::NoComponent(_)) => None,
    }
}

/// Entities.
impl Ctx {
    /// The entity that this coroutine runs on, which may be gone during cleanup.
    ///
    /// # Panics
    ///
    /// If it is global.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn entity(self) -> Entity {
        let Some(entity) = self.owner() else { no_owner() };
        entity
    }

    /// Like [`entity`](Self::entity), but `None` for a global coroutine.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn owner(self) -> Option<Entity> {
        Scheduler::current(|scheduler| scheduler.running().owner().map(entity_of))
    }

    /// Calls `access` with what it asks for of this coroutine's entity. [`Access`] says what that can be.
    ///
    /// # Panics
    ///
    /// If there is no entity, it is gone, or it lacks what is asked for; or if the borrow conflicts with that of an outer closure,
    /// as it does inside [`world`](Self::world).
    #[doc(alias = "GetComponent")]
    #[inline(always)]
    #[track_caller]
    pub fn with<P, R>(self, access: impl Access<P, R>) -> R {
        match self.with_owner(access) {
            Ok(result) => result,
            Err(refusal) => self.refuse(refusal),
        }
    }

    /// Like [`with`](Self::with), but `None` if there is no entity, it is gone, or it lacks what is asked for.
    #[inline(always)]
    #[track_caller]
    pub fn try_with<P, R>(self, access: impl Access<P, R>) -> Option<R> {
        if_present(self.with_owner(access))
    }

    /// Like [`try_with`](Self::try_with), for any entity.
    #[inline]
    #[track_caller]
    pub fn with_entity<P, R>(self, entity: Entity, access: impl Access<P, R>) -> Option<R> {
        if_present(self.with_other(entity, access))
    }

    #[cold]
    #[track_caller]
    fn refuse(self, refusal: Refusal) -> ! {
        let entity = self.entity();
        match refusal {
            Refusal::NoEntity => refuse(format_args!(
                "{entity:?} is no longer in the world; where it may be gone, use `try_with`"
            )),
            Refusal::NoComponent(name) => refuse(host::lacks(entity, name)),
            Refusal::Conflict(conflict) => refuse(conflict),
        }
    }

    /// Whether `entity` is in the world.
    ///
    /// # Panics
    ///
    /// Inside a [`world`](Self::world) closure.
    #[must_use]
    #[track_caller]
    pub fn exists(self, entity: Entity) -> bool {
        granted(Session::current(|_, session| session.lender.find(entity))).is_some()
    }
}
