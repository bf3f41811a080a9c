//! The closures that borrow components and resources, and the methods of [`Ctx`] that take the whole world.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemInput;

use crate::behaviour::Ctx;
use crate::ecs::raw::tables::Fetch;
use crate::ecs::{Session, granted};
use crate::scheduler::or_refuse;

/// A closure of one to eight parameters, each `&C`, `&mut C` or `Mut<C>` for a component type `C`, or an `Option` of one of those.
/// `P` stands for those parameters, and is inferred.
///
/// Write the parameters' types: `|transform: &mut Transform, speed: &Speed| ..`. A `&mut C` marks the component as changed, and a
/// `Mut<C>` does so only when it is written. An immutable component can only be read.
///
/// No reference can leave the closure, and a component can be named only once. Closures for different entities may nest, and those
/// for one entity may if they only read.
#[diagnostic::on_unimplemented(
    message = "this closure cannot be given components",
    label = "each parameter needs a type: `&C`, `&mut C`, `Mut<C>`, or an `Option` of one of those",
    note = "write it as `|transform: &mut Transform| ..`, with one to eight parameters",
    note = "each `C` must derive `Component`, and one that is `#[component(immutable)]` can only be taken as `&C`"
)]
pub trait Access<P, R>: Fetch<P, R> {}

#[diagnostic::do_not_recommend]
impl<F: Fetch<P, R>, P, R> Access<P, R> for F {}

/// A closure that takes `&T`, `&mut T` or `Mut<T>` for a resource type `T`. `P` stands for that parameter, and is inferred.
#[diagnostic::on_unimplemented(
    message = "this closure cannot be given a resource",
    label = "it needs one parameter with a type: `&T`, `&mut T` or `Mut<T>`, where `T` derives `Resource`",
    note = "write it as `|score: &mut Score| ..`; for two resources, nest two calls"
)]
pub trait ResourceAccess<P, R>: Fetch<P, R> {
    #[doc(hidden)]
    type Resource: Resource;
}

macro_rules! resources {
    ($($param:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, F: Fetch<($param,), R>, T: Resource, R> ResourceAccess<($param,), R> for F {
            type Resource = T;
        }
    )*};
}

resources!(&'a T, &'a mut T, Mut<'a, T>);

/// The world.
impl Ctx {
    /// Calls `body` with the whole world, and then applies the commands that it has queued there.
    ///
    /// The [`Coroutines`](crate::Coroutines) resource is out of the world meanwhile. So the systems, observers and hooks that this
    /// sets off must start and stop coroutines through [`Commands`](crate::CoroutineCommandsExt).
    ///
    /// # Panics
    ///
    /// Inside a [`with`](Self::with), [`resource`](Self::resource) or `world` closure. If a component's destructor panics, Bevy is left
    /// half changed. The world is then lent no more, and the pass ends with a panic that says so.
    #[track_caller]
    pub fn world<R>(self, body: impl FnOnce(&mut World) -> R) -> R {
        let flushing = |world: &mut World| {
            let result = body(world);
            world.flush();
            result
        };
        granted(Session::current(|scheduler, session| session.world(scheduler, flushing)))
    }

    /// Runs a system, applies its commands, and gives its output: `cx.system(|enemies: Query<&Enemy>| enemies.count())`.
    ///
    /// The system is cached by its type, so it cannot capture anything. To pass it a value, use [`system_with`](Self::system_with).
    ///
    /// # Panics
    ///
    /// As for [`world`](Self::world), and if the system cannot run, as when a resource or a `Single` is missing.
    #[track_caller]
    pub fn system<O: 'static, M>(self, system: impl IntoSystem<(), O, M> + 'static) -> O {
        self.system_with(system, ())
    }

    /// Like [`system`](Self::system), for one whose first parameter is an `In`.
    #[track_caller]
    pub fn system_with<I: SystemInput + 'static, O: 'static, M>(
        self,
        system: impl IntoSystem<I, O, M> + 'static,
        input: I::Inner<'_>,
    ) -> O {
        let result = self.world(|world| {
            let id = world.register_system_cached(system);
            catch_unwind(AssertUnwindSafe(|| world.run_system_with(id, input))).unwrap_or_else(
                |panic| {
                    // Bevy loses a system that panics, and every later caller would fail unless it is registered anew.
                    _ = world.try_despawn(id.entity());
                    resume_unwind(panic)
                },
            )
        });
        or_refuse(result)
    }

    /// Spawns an entity at once. Its hooks and observers run before this returns.
    ///
    /// # Panics
    ///
    /// As for [`world`](Self::world).
    #[doc(alias = "Instantiate")]
    #[track_caller]
    pub fn spawn(self, bundle: impl Bundle) -> Entity {
        self.world(|world| world.spawn(bundle).id())
    }

    /// Despawns an entity and its children at once, stops their coroutines, and says whether it was there.
    ///
    /// # Panics
    ///
    /// As for [`world`](Self::world).
    #[doc(alias = "Destroy")]
    #[track_caller]
    pub fn despawn(self, entity: Entity) -> bool {
        self.world(|world| world.try_despawn(entity).is_ok())
    }
}
