//! The closures that `Ctx::with` and `Ctx::resource` take.

use std::any::{TypeId, type_name};
use std::ptr::NonNull;

use legion::storage::Component;

/// A closure of one to eight parameters, each `&C`, `&mut C`, `Option<&C>` or `Option<&mut C>` for a
/// component type `C`. `P` stands for those parameters, and is inferred.
///
/// Write the parameters' types: `|position: &mut Position, velocity: &Velocity| ..`. No reference can
/// leave the closure.
#[diagnostic::on_unimplemented(
    message = "this closure cannot be given components",
    label = "each parameter needs a type: `&C`, `&mut C`, `Option<&C>` or `Option<&mut C>`",
    note = "write it as `|position: &mut Position| ..`, with one to eight parameters"
)]
pub trait Access<P, R>: Fetch<P, R> {}

#[diagnostic::do_not_recommend]
impl<F: Fetch<P, R>, P, R> Access<P, R> for F {}

pub trait Fetch<P, R> {
    /// The address of each component, if the entity has it.
    type Addresses;

    /// `None` if `finder` gives up.
    fn find(finder: &impl Finder) -> Option<Self::Addresses>;

    /// Calls the closure, or gives the name of a component that is missing.
    ///
    /// # Safety
    ///
    /// `find` gave the addresses, and nothing else uses those components until this returns.
    unsafe fn call(self, addresses: Self::Addresses) -> Result<R, &'static str>;
}

/// Finds the components of one entity.
pub trait Finder {
    /// The outer `None` is giving up, and the inner one a missing component.
    fn find<P: Param>(&self) -> Option<Option<NonNull<P::Component>>>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a way to borrow a component",
    note = "use `&C`, `&mut C`, `Option<&C>` or `Option<&mut C>`"
)]
pub trait Param {
    type Component: Component;
    type Item<'a>;

    const WRITES: bool;
    const IS_OPTIONAL: bool = false;

    /// # Safety
    ///
    /// For `'a`, the component is valid and borrowed nowhere else.
    unsafe fn item<'a>(component: Option<NonNull<Self::Component>>) -> Option<Self::Item<'a>>;
}

impl<C: Component> Param for &C {
    type Component = C;
    type Item<'a> = &'a C;

    const WRITES: bool = false;

    #[inline]
    unsafe fn item<'a>(component: Option<NonNull<C>>) -> Option<&'a C> {
        // SAFETY: as the caller promises.
        component.map(|component| unsafe { component.as_ref() })
    }
}

impl<C: Component> Param for &mut C {
    type Component = C;
    type Item<'a> = &'a mut C;

    const WRITES: bool = true;

    #[inline]
    unsafe fn item<'a>(component: Option<NonNull<C>>) -> Option<&'a mut C> {
        // SAFETY: as the caller promises.
        component.map(|mut component| unsafe { component.as_mut() })
    }
}

impl<P: Param> Param for Option<P> {
    type Component = P::Component;
    type Item<'a> = Option<P::Item<'a>>;

    const WRITES: bool = P::WRITES;
    const IS_OPTIONAL: bool = true;

    #[inline]
    unsafe fn item<'a>(component: Option<NonNull<P::Component>>) -> Option<Self::Item<'a>> {
        // SAFETY: as the caller promises.
        Some(unsafe { P::item(component) })
    }
}

/// Folds away, since the types are constants.
#[inline(always)]
fn assert_distinct<const N: usize>(components: [(TypeId, &'static str); N]) {
    for (at, (component, name)) in components.iter().enumerate() {
        for (earlier, _) in &components[..at] {
            if earlier == component {
                named_twice(name);
            }
        }
    }
}

#[cold]
fn named_twice(name: &str) -> ! {
    panic!("the closure borrows the component `{name}` twice; name each component once")
}

macro_rules! fetch {
    () => {};
    ($($param:ident)+) => {
        impl<Func, R, $($param: Param),+> Fetch<($($param,)+), R> for Func
        where
            // The first bound lets the parameters be inferred. The second keeps references inside.
            Func: FnOnce($($param),+) -> R + for<'a> FnOnce($($param::Item<'a>),+) -> R,
        {
            type Addresses = ($(Option<NonNull<$param::Component>>,)+);

            #[inline(always)]
            fn find(finder: &impl Finder) -> Option<Self::Addresses> {
                assert_distinct([$((TypeId::of::<$param::Component>(), type_name::<$param::Component>())),+]);
                Some(($(finder.find::<$param>()?,)+))
            }

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn call(self, ($($param,)+): Self::Addresses) -> Result<R, &'static str> {
                #[inline(always)]
                fn apply<R, $($param),+>(f: impl FnOnce($($param),+) -> R, ($($param,)+): ($($param,)+)) -> R {
                    f($($param),+)
                }

                let items = ($(
                    // SAFETY: as the caller promises, and `find` saw that no two are the same.
                    unsafe { $param::item($param) }.ok_or(type_name::<$param::Component>())?,
                )+);
                Ok(apply::<R, $($param::Item<'_>),+>(self, items))
            }
        }

        fetch!(@rest $($param)+);
    };
    (@rest $first:ident $($rest:ident)*) => { fetch!($($rest)*); };
}

fetch!(A B C D E F G H);

/// A closure that takes `&T` or `&mut T` for a resource type `T`.
#[diagnostic::on_unimplemented(
    message = "this closure cannot be given a resource",
    label = "it needs one parameter with a type: `&T` or `&mut T`",
    note = "write it as `|score: &mut Score| ..`; for two resources, nest two calls"
)]
pub trait ResourceAccess<P, R> {
    type Resource: 'static;

    const WRITES: bool;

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
