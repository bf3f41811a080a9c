//! The closures that `Ctx::with` and `Ctx::resource` take.

use std::any::{TypeId, type_name};

use legion::World;
use legion::storage::{Archetype, Component};

use super::columns::{MOST_PARAMS, Sizes, Starts, column_of};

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

/// Whether a closure borrows any component mutably.
#[cfg(feature = "save")]
pub(crate) fn writes<A: Access<P, R>, P, R>(_: &A) -> bool {
    A::WRITES
}

/// # Safety
///
/// Two types with the same `PARAMS` borrow the same components in the same ways. `WRITES` is set
/// if any borrow is mutable, `named_twice` finds any repeat, `columns` neither panics nor runs a
/// user's code, and no reference outlives `call`.
pub unsafe trait Fetch<P, R> {
    /// Stands for the list of parameters, whatever their lifetimes.
    const PARAMS: &'static TypeId;
    /// The sizes of the first few components. Those that it lacks are 0.
    const SIZES: Sizes;
    const WRITES: bool;

    /// The name of a component that is borrowed twice, if there is one.
    fn named_twice() -> Option<&'static str>;

    /// Finds an archetype's columns for the parameters, and marks those that are written as changed.
    /// If it lacks a component that is needed, this gives its name and marks nothing.
    ///
    /// # Safety
    ///
    /// Nothing else is using the world, except through pointers to its components.
    unsafe fn columns(world: &World, archetype: &Archetype) -> Result<Starts, &'static str>;

    /// Calls the closure with the components in one row.
    ///
    /// # Safety
    ///
    /// No component is named twice. `columns` gave `starts` for the same `PARAMS`, and those columns
    /// have not moved since. The archetype has this row. Until this returns, nothing else writes its
    /// components, or reads them if `WRITES` is set.
    unsafe fn call(self, starts: Starts, row: usize) -> R;
}

/// # Safety
///
/// `Component`, `Static` and the constants describe what `item` does.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a way to borrow a component",
    note = "use `&C`, `&mut C`, `Option<&C>` or `Option<&mut C>`"
)]
pub unsafe trait Param {
    type Component: Component;
    type Item<'a>;
    /// The same parameter with a static lifetime.
    type Static: 'static;

    const WRITES: bool;
    const IS_OPTIONAL: bool = false;

    /// # Safety
    ///
    /// `start` is that of a column of this component which has this row, or is null if the parameter
    /// is optional. For `'a`, the component stays valid and no other borrow conflicts with this.
    unsafe fn item<'a>(start: *mut u8, row: usize) -> Self::Item<'a>;
}

// SAFETY: it reads a component that must be there.
unsafe impl<C: Component> Param for &C {
    type Component = C;
    type Item<'a> = &'a C;
    type Static = &'static C;

    const WRITES: bool = false;

    #[inline(always)]
    unsafe fn item<'a>(start: *mut u8, row: usize) -> &'a C {
        debug_assert!(!start.is_null());
        // SAFETY: the row is inside the column, and the caller rules out a conflicting borrow.
        unsafe { &*start.cast::<C>().add(row) }
    }
}

// SAFETY: it writes a component that must be there.
unsafe impl<C: Component> Param for &mut C {
    type Component = C;
    type Item<'a> = &'a mut C;
    type Static = &'static mut C;

    const WRITES: bool = true;

    #[inline(always)]
    unsafe fn item<'a>(start: *mut u8, row: usize) -> &'a mut C {
        debug_assert!(!start.is_null());
        // SAFETY: the row is inside the column, and the caller rules out any other borrow.
        unsafe { &mut *start.cast::<C>().add(row) }
    }
}

// SAFETY: it does what `P` does, unless the start is null.
unsafe impl<P: Param> Param for Option<P> {
    type Component = P::Component;
    type Item<'a> = Option<P::Item<'a>>;
    type Static = Option<P::Static>;

    const WRITES: bool = P::WRITES;
    const IS_OPTIONAL: bool = true;

    #[inline(always)]
    unsafe fn item<'a>(start: *mut u8, row: usize) -> Self::Item<'a> {
        // SAFETY: a start that is not null is that of a column with this row.
        (!start.is_null()).then(|| unsafe { P::item(start, row) })
    }
}

/// The start of a parameter's column, or the name of its component if that is needed and missing.
///
/// # Safety
///
/// Nothing else is reading or writing the column's version.
#[inline(always)]
unsafe fn start_of<P: Param>(
    world: &World,
    archetype: &Archetype,
) -> Result<*mut u8, &'static str> {
    // SAFETY: the caller's promise is the one that is needed.
    match unsafe { column_of::<P::Component>(world, archetype, P::WRITES) } {
        Some(start) => Ok(start.as_ptr()),
        None if P::IS_OPTIONAL => Ok(std::ptr::null_mut()),
        None => Err(type_name::<P::Component>()),
    }
}

/// Folds away, since the types are constants.
#[inline(always)]
fn first_repeat<const N: usize>(components: [(TypeId, &'static str); N]) -> Option<&'static str> {
    for (at, (component, name)) in components.iter().enumerate() {
        for (earlier, _) in &components[..at] {
            if earlier == component {
                return Some(name);
            }
        }
    }
    None
}

macro_rules! fetch {
    () => {};
    ($($param:ident)+) => {
        // SAFETY: `PARAMS` is made of each parameter's `Static`, `WRITES` is true if any parameter
        // writes, and `named_twice` is given every parameter's component.
        unsafe impl<Func, R, $($param: Param),+> Fetch<($($param,)+), R> for Func
        where
            // The first bound lets the parameters be inferred. The second keeps references inside.
            Func: FnOnce($($param),+) -> R + for<'a> FnOnce($($param::Item<'a>),+) -> R,
        {
            const PARAMS: &'static TypeId = &TypeId::of::<($($param::Static,)+)>();
            const SIZES: Sizes = {
                let [first, second, third, ..] = [$(size_of::<$param::Component>() as u32,)+ 0, 0];
                [first, second, third]
            };
            const WRITES: bool = $($param::WRITES)||+;

            #[inline(always)]
            fn named_twice() -> Option<&'static str> {
                first_repeat([$((TypeId::of::<$param::Component>(), type_name::<$param::Component>())),+])
            }

            // Returning the list through memory would stall the processor.
            #[inline(always)]
            unsafe fn columns(world: &World, archetype: &Archetype) -> Result<Starts, &'static str> {
                $(if !$param::IS_OPTIONAL && !archetype.layout().has_component::<$param::Component>() {
                    return Err(type_name::<$param::Component>());
                })+
                // SAFETY: versions are used only through the world, which the caller has to itself.
                let found = unsafe { [$(start_of::<$param>(world, archetype)?),+] };
                let mut starts = [std::ptr::null_mut(); MOST_PARAMS];
                starts[..found.len()].copy_from_slice(&found);
                Ok(starts)
            }

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn call(self, [$($param,)+ ..]: Starts, row: usize) -> R {
                #[inline(always)]
                fn apply<R, $($param),+>(f: impl FnOnce($($param),+) -> R, ($($param,)+): ($($param,)+)) -> R {
                    f($($param),+)
                }

                // SAFETY: each start is the one that `columns` found for its parameter. The caller
                // rules out a repeated component and conflicting borrows.
                let items = unsafe { ($(<$param as Param>::item($param, row),)+) };
                apply::<R, $($param::Item<'_>),+>(self, items)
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
