//! The closures that borrow components and resources, and the methods of [`Ctx`] that change the world.

use std::any::{TypeId, type_name};

use legion::storage::IntoComponentSource;
use legion::{Entity, World};

use super::raw::key_of;
use super::repeats::repeated_component;
use crate::behaviour::Ctx;
use crate::ecs::raw::tables::Fetch;
use crate::ecs::raw::{Conflict, Lender, Lent};
use crate::ecs::{Session, granted};
use crate::scheduler::{Scheduler, refuse};

/// A closure of one to eight parameters, each `&C`, `&mut C`, `Option<&C>` or `Option<&mut C>` for a
/// component type `C`. `P` stands for those parameters, and is inferred.
///
/// Write the parameters' types: `|position: &mut Position, velocity: &Velocity| ..`. No reference can
/// leave the closure.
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
/// `maybe_changed` filters see each `&mut` as a write. A component can be named only once. Closures for different entities may
/// nest, and those for one entity may if they only read.
#[diagnostic::on_unimplemented(
    message = "this closure cannot be given components",
    label = "each parameter needs a type: `&C`, `&mut C`, `Option<&C>` or `Option<&mut C>`",
    note = "write it as `|position: &mut Position| ..`, with one to eight parameters"
)]
pub trait Access<P, R>: Fetch<P, R> {}

#[diagnostic::do_not_recommend]
impl<F: Fetch<P, R>, P, R> Access<P, R> for F {}

/// A closure that takes `&T` or `&mut T` for a resource type `T`. `P` stands for that parameter, and is inferred.
#[diagnostic::on_unimplemented(
    message = "this closure cannot be given a resource",
    label = "it needs one parameter with a type: `&T` or `&mut T`",
    note = "write it as `|score: &mut Score| ..`; for two resources, nest two calls"
)]
pub trait ResourceAccess<P, R> {
    #[doc(hidden)]
    type Resource: 'static;

    #[doc(hidden)]
    const WRITES: bool;

    #[doc(hidden)]
    fn call(self, resources: &legion::Resources) -> Option<R>;
}

impl<F: FnOnce(&T) -> R, T: 'static, R> ResourceAccess<*const T, R> for F {
    type Resource = T;

    const WRITES: bool = false;

    fn call(self, resources: &legion::Resources) -> Option<R> {
        Some(self(&*resources.get::<T>()?))
    }
}

impl<F: FnOnce(&mut T) -> R, T: 'static, R> ResourceAccess<*mut T, R> for F {
    type Resource = T;

    const WRITES: bool = true;

    fn call(self, resources: &legion::Resources) -> Option<R> {
        Some(self(&mut *resources.get_mut::<T>()?))
    }
}

impl Lender<'_> {
    /// Calls `access` with its resource, if there is one.
    #[inline(always)]
    pub fn resource<P, R, F: ResourceAccess<P, R>>(
        &self,
        access: F,
    ) -> Result<Option<R>, Conflict> {
        let id = TypeId::of::<F::Resource>();
        let conflicts = |lent| match lent {
            Lent::Resource { id: other, writes } => other == id && (writes || F::WRITES),
            _ => false,
        };
        if self.is_lent(conflicts) {
            return Err(Conflict::ResourceIsLent(type_name::<F::Resource>()));
        }
        Ok(self.lending(Lent::Resource { id, writes: F::WRITES }, || access.call(self.resources)))
    }
}

impl Session<'_> {
    /// Like `world`, to remove one entity.
    fn despawn(&self, scheduler: Scheduler<'_>, entity: Entity) -> Result<bool, Conflict> {
        // A coroutine most often despawns its own entity.
        scheduler
            .running()
            .anchor()
            .into_iter()
            .for_each(|id| scheduler.targets.anchors.prefetch(id));
        scheduler.targets.owners.prefetch(key_of(entity));
        self.note_panicking();
        self.lender.check_world_is_free()?;
        self.presence.borrow_mut().expect_removal(entity, scheduler);
        self.lender.remove(
            entity,
            |world| self.repair(world),
            |world| self.presence.borrow_mut().poll_again(world, scheduler),
        )
    }

    /// Like `world`, to add one entity.
    fn push<T>(&self, scheduler: Scheduler<'_>, components: T) -> Result<Entity, Conflict>
    where
        Option<T>: IntoComponentSource,
    {
        self.note_panicking();
        self.lender.push(
            &self.host,
            components,
            |world| self.repair(world),
            |world| self.presence.borrow_mut().poll_again(world, scheduler),
        )
    }
}

/// The world.
impl Ctx {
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
}
