//! The methods of [`Ctx`] that reach components, resources and the world.

use std::any::{TypeId, type_name};

use legion::storage::IntoComponentSource;
use legion::{Entity, World};

use super::Coroutines;
use super::raw::{Access, Conflict, Place, Refusal, ResourceAccess, entity_of};
use super::repeats::repeated_component;
use super::session::Session;
use crate::behaviour::Ctx;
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
fn granted<R>(result: Result<R, Conflict>) -> R {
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

#[inline]
fn resource_of<P, R, F: ResourceAccess<P, R>>(_: &F) -> (TypeId, &'static str) {
    (TypeId::of::<F::Resource>(), type_name::<F::Resource>())
}

/// Components, resources and the world.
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

    /// Calls `access` with components of this coroutine's entity.
    ///
    /// ```
    /// # use segue::prelude::*;
    /// # struct Position(f32); struct Velocity(f32); struct Frozen;
    /// # fn step(cx: Ctx) {
    /// cx.with(|position: &mut Position, velocity: &Velocity, frozen: Option<&Frozen>| {
    ///     if frozen.is_none() {
    ///         position.0 += velocity.0 * cx.dt();
    ///     }
    /// });
    /// # }
    /// ```
    ///
    /// `maybe_changed` filters see each `&mut` as a write.
    ///
    /// # Panics
    ///
    /// If there is no entity, it is gone, or it lacks a component; if a component is named twice; or
    /// inside a [`world`](Self::world) closure. Inside another closure for the same entity, it panics
    /// unless both closures only read.
    #[doc(alias = "GetComponent")]
    #[inline(always)]
    #[track_caller]
    pub fn with<P, R>(self, access: impl Access<P, R>) -> R {
        match self.with_owner(access) {
            Ok(result) => result,
            Err(refusal) => self.refuse(refusal),
        }
    }

    /// Like [`with`](Self::with), but `None` if there is no entity, it is gone, or it lacks a
    /// component.
    #[inline(always)]
    #[track_caller]
    pub fn try_with<P, R>(self, access: impl Access<P, R>) -> Option<R> {
        if_present(self.with_owner(access))
    }

    /// Like [`try_with`](Self::try_with), for any entity. Closures for different entities may nest.
    #[inline]
    #[track_caller]
    pub fn with_entity<P, R>(self, entity: Entity, access: impl Access<P, R>) -> Option<R> {
        if_present(Session::current(|_, session| session.lender.with(entity, None, |_| {}, access)))
    }

    #[inline(always)]
    #[track_caller]
    fn with_owner<P, R>(self, access: impl Access<P, R>) -> Result<R, Refusal> {
        let cached = Session::current(
            #[inline(always)]
            |scheduler, session| {
                let node = scheduler.running();
                session.lender.with_cached(
                    node.owner().map(entity_of),
                    Place::from_bits(node.place()),
                    access,
                )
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

    #[cold]
    #[track_caller]
    fn refuse(self, refusal: Refusal) -> ! {
        let entity = self.entity();
        match refusal {
            Refusal::NoEntity => refuse(format_args!(
                "{entity:?} is no longer in the world; where it may be gone, use `try_with`"
            )),
            Refusal::NoComponent(name) => refuse(format_args!(
                "{entity:?} has no component `{name}`; add it, or use `try_with` or `Option<&_>`"
            )),
            Refusal::Conflict(conflict) => refuse(conflict),
        }
    }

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
            refuse(format_args!("there is no resource `{name}`; add it with `resources.insert`"))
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

    /// Calls `body` with the whole world: for queries, and to add and remove components.
    ///
    /// If `body` panics, the world is checked, and what an interrupted `extend` has added is taken
    /// out again. If legion has been left half changed in another way, as by a panic in a component's
    /// destructor, the world cannot be used any more, and the pass ends with a panic that says so.
    ///
    /// # Panics
    ///
    /// Inside a [`with`](Self::with) closure, or another `world` closure.
    #[track_caller]
    pub fn world<R>(self, body: impl FnOnce(&mut World) -> R) -> R {
        granted(Session::current(|scheduler, session| session.world(scheduler, body)))
    }

    /// Adds an entity with a tuple of components, at once.
    ///
    /// # Panics
    ///
    /// As for [`world`](Self::world), and if the tuple has two components of one type.
    #[doc(alias = "Instantiate")]
    #[track_caller]
    pub fn spawn<T>(self, components: T) -> Entity
    where
        Option<T>: IntoComponentSource,
    {
        if let Some(name) = repeated_component::<T>() {
            refuse(format_args!("cannot spawn an entity with two components of the type `{name}`"));
        }
        granted(Session::current(|scheduler, session| session.push(scheduler, components)))
    }

    /// Removes an entity at once, stops its coroutines, and says whether it was there.
    ///
    /// # Panics
    ///
    /// As for [`world`](Self::world).
    #[doc(alias = "Destroy")]
    #[track_caller]
    pub fn despawn(self, entity: Entity) -> bool {
        granted(Session::current(|scheduler, session| session.despawn(scheduler, entity)))
    }

    /// Whether `entity` is in the world.
    ///
    /// # Panics
    ///
    /// Inside a [`world`](Self::world) closure.
    #[must_use]
    #[track_caller]
    pub fn exists(self, entity: Entity) -> bool {
        granted(Session::current(|_, session| session.lender.contains(entity)))
    }
}
