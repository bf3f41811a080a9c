//! Reaches components and resources, on the hosts that keep components in tables.

use std::any::{TypeId, type_name};

use super::Coroutines;
use super::access::granted;
use super::raw::Refusal;
use super::raw::tables::Place;
use super::session::Session;
use crate::behaviour::Ctx;
use crate::host::{self, Access, Entity, ResourceAccess, entity_of};
use crate::scheduler::refuse;

pub(crate) fn lacks(entity: Entity, component: &str) -> String {
    format!("{entity:?} has no component `{component}`; add it, or use `try_with` or `Option<&_>`")
}

#[inline]
fn resource_of<P, R, F: ResourceAccess<P, R>>(_: &F) -> (TypeId, &'static str) {
    (TypeId::of::<F::Resource>(), type_name::<F::Resource>())
}

/// Resources.
impl Ctx {
    /// Calls `access` with a resource: `cx.resource(|score: &mut Score| score.0 += 1)`.
    ///
    /// # Panics
    ///
    /// If the resource is missing, is [`Coroutines`], or conflicts with an outer closure's borrow.
    #[inline]
    #[track_caller]
    pub fn resource<P, R>(self, access: impl ResourceAccess<P, R>) -> R {
        let (_, name) = resource_of(&access);
        let Some(result) = self.try_resource(access) else {
            refuse(format_args!(
                "there is no resource `{name}`; add it with `{}`",
                host::INSERT_RESOURCE
            ))
        };
        result
    }

    /// Like [`resource`](Self::resource), but `None` if the resource is missing.
    #[inline]
    #[track_caller]
    pub fn try_resource<P, R>(self, access: impl ResourceAccess<P, R>) -> Option<R> {
        if resource_of(&access).0 == TypeId::of::<Coroutines>() {
            refuse(
                "`Coroutines` is busy running this pass; use `cx.start`, `cx.stop` and their kin",
            );
        }
        granted(Session::current(
            #[inline(always)]
            |_, session| session.lender.resource(access),
        ))
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn with_owner<P, R>(self, access: impl Access<P, R>) -> Result<R, Refusal> {
        let cached = Session::current(
            #[inline(always)]
            |scheduler, session| {
                let node = scheduler.running();
                session.lender.with_cached(node.owner(), Place::from_bits(node.place()), access)
            },
        );
        match cached {
            Ok(result) => Ok(result),
            Err(access) => self.with_owner_uncached(access),
        }
    }

    #[cold]
    #[inline(never)]
    fn with_owner_uncached<P, R>(self, access: impl Access<P, R>) -> Result<R, Refusal> {
        Session::current(|scheduler, session| {
            let node = scheduler.running();
            let entity = entity_of(node.owner().ok_or(Refusal::NoEntity)?);
            let found = |place: Place| node.set_place(place.to_bits());
            session.lender.with(entity, Some(Place::from_bits(node.place())), found, access)
        })
    }

    #[inline]
    #[track_caller]
    pub(super) fn with_other<P, R>(
        self,
        entity: Entity,
        access: impl Access<P, R>,
    ) -> Result<R, Refusal> {
        Session::current(|_, session| session.lender.with(entity, None, |_| {}, access))
    }
}
