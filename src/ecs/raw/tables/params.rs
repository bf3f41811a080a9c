//! The closures that borrow components.

use std::any::{TypeId, type_name};

use super::columns::{MOST_PARAMS, Sizes, Starts};
use super::{Start, Tables};
use crate::host::{Entity, Table, World};

/// An entity, and its position in its table.
#[derive(Clone, Copy)]
#[expect(unnameable_types, reason = "only what seals `Access` uses it")]
pub struct Row {
    pub entity: Entity,
    pub index: usize,
}

/// # Safety
///
/// Two types with the same `PARAMS` borrow the same components in the same ways. `WRITES` is set
/// if any borrow is mutable, `named_twice` finds any repeat, `columns` neither panics nor runs a
/// user's code, and no reference outlives `call`.
#[expect(unnameable_types, reason = "it seals `Access`")]
pub unsafe trait Fetch<P, R> {
    /// Stands for the list of parameters, whatever their lifetimes.
    const PARAMS: &'static TypeId;
    /// The sizes of the first few components. Those that it lacks are 0.
    const SIZES: Sizes;
    const WRITES: bool;

    /// The name of a component that is borrowed twice, if there is one.
    fn named_twice() -> Option<&'static str>;

    /// Finds a table's columns for the parameters. A host that keeps one mark of change for a whole column sets that for those
    /// that are written. If the table lacks a component that is needed, this gives its name and marks nothing.
    ///
    /// # Safety
    ///
    /// `table` is the world's. Nothing else is using the world, except through pointers to its components.
    unsafe fn columns(world: &World, table: &Table) -> Result<Starts, &'static str>;

    /// The name of a component that is needed, and that this entity lacks although `columns` has found a store for it.
    ///
    /// # Safety
    ///
    /// `columns` gave `starts` for the same `PARAMS`, and the world has not changed since. The entity is in that table.
    unsafe fn missing(starts: Starts, entity: Entity) -> Option<&'static str>;

    /// Calls the closure with the components in one row.
    ///
    /// # Safety
    ///
    /// No component is named twice. `columns` gave `starts` for the same `PARAMS`, and those columns
    /// have not moved since. The table has this row, and nothing is `missing` in it. Until this returns, nothing else writes its
    /// components, or reads them if `WRITES` is set.
    unsafe fn call(self, starts: Starts, row: Row) -> R;
}

/// # Safety
///
/// `Component`, `Static` and the constants describe what `item` does. The other methods neither panic nor run a user's code.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a way to borrow a component",
    note = "use `&C`, `&mut C`, `Option<&C>` or `Option<&mut C>`"
)]
#[expect(unnameable_types, reason = "only what seals `Access` uses it")]
pub unsafe trait Param {
    type Component: 'static;
    type Item<'a>;
    /// The same parameter with a static lifetime.
    type Static: 'static;

    const WRITES: bool;

    /// It is false only if `start` would give `None`, and marks nothing as changed.
    #[inline(always)]
    fn may_be_in(_: &Table) -> bool {
        true
    }

    /// # Safety
    ///
    /// As for `Fetch::columns`.
    unsafe fn start(world: &World, table: &Table) -> Option<Start>;

    /// Whether an entity has the component. Only one that is stored outside the table can be missing.
    ///
    /// # Safety
    ///
    /// `start` has given this for the entity's table, and the world has not changed since.
    #[inline(always)]
    unsafe fn is_on(_: Start, _: Entity) -> bool {
        true
    }

    /// # Safety
    ///
    /// As for `is_on`, which is true. For `'a`, the component stays valid and no other borrow conflicts with this.
    unsafe fn item<'a>(start: Start, row: Row) -> Self::Item<'a>;
}

// SAFETY: it does what `P` does, unless the component is missing.
unsafe impl<P: Param> Param for Option<P> {
    type Component = P::Component;
    type Item<'a> = Option<P::Item<'a>>;
    type Static = Option<P::Static>;

    const WRITES: bool = P::WRITES;

    #[inline(always)]
    unsafe fn start(world: &World, table: &Table) -> Option<Start> {
        // SAFETY: the caller's promise is the one that is needed.
        Some(unsafe { P::start(world, table) }.unwrap_or(World::MISSING))
    }

    #[inline(always)]
    unsafe fn item<'a>(start: Start, row: Row) -> Self::Item<'a> {
        // SAFETY: a start that is not missing is one that `P` has given.
        unsafe {
            (!World::is_missing(start) && P::is_on(start, row.entity)).then(|| P::item(start, row))
        }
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
            unsafe fn columns(world: &World, table: &Table) -> Result<Starts, &'static str> {
                $(if !$param::may_be_in(table) {
                    return Err(type_name::<$param::Component>());
                })+
                // SAFETY: the caller's promise is the one that is needed.
                let found = unsafe { [$($param::start(world, table).ok_or_else(type_name::<$param::Component>)?),+] };
                let mut starts = [World::MISSING; MOST_PARAMS];
                starts[..found.len()].copy_from_slice(&found);
                Ok(starts)
            }

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn missing([$($param,)+ ..]: Starts, entity: Entity) -> Option<&'static str> {
                // SAFETY: each start is the one that `columns` found for its parameter.
                $(if !unsafe { <$param as Param>::is_on($param, entity) } {
                    return Some(type_name::<<$param as Param>::Component>());
                })+
                None
            }

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn call(self, [$($param,)+ ..]: Starts, row: Row) -> R {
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
