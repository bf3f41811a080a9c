//! Lends components, resources and the world to closures, and refuses conflicting loans.

use std::any::TypeId;
use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::refusal::Conflict;
use crate::ecs::feed::{Feed, Found};
use crate::host::{self, ColumnCache, Columns, Entity, Resources, World, WorldId};

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(
    not(segue_host = "legion"),
    expect(dead_code, reason = "it lends no resource by itself")
)]
pub(crate) enum Lent {
    Entity { entity: Entity, writes: bool },
    Resource { id: TypeId, writes: bool },
    World,
}

/// One open closure. They form a list on the stack.
struct Loan {
    lent: Lent,
    outer: *const Loan,
}

/// The world and the resources for the length of one pass.
pub(crate) struct Lender<'a> {
    /// Held exclusively for `'a`. Shared while no `Lent::World` is open.
    world: *mut World,
    pub columns: ColumnCache<'a>,
    #[cfg_attr(
        not(segue_host = "legion"),
        expect(dead_code, reason = "its resources are in its world")
    )]
    pub resources: &'a Resources,
    /// The innermost loan, or null.
    loans: Cell<*const Loan>,
    /// Names the world if a panic has left it half changed. Nothing of it is lent from then on.
    damaged: &'a Cell<Option<WorldId>>,
    exclusive: PhantomData<&'a mut World>,
}

impl<'a> Lender<'a> {
    #[inline]
    pub fn new(
        world: &'a mut World,
        resources: &'a Resources,
        columns: &'a mut Columns,
        damaged: &'a mut Option<WorldId>,
    ) -> Self {
        damaged.take_if(|damaged| *damaged != host::world_id(world));
        Self {
            world,
            columns: columns.open(),
            resources,
            loans: Cell::new(std::ptr::null()),
            damaged: Cell::from_mut(damaged),
            exclusive: PhantomData,
        }
    }

    /// Whether no closure is open.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.loans.get().is_null()
    }

    /// Whether a closure has the whole world.
    #[inline]
    pub fn is_world_lent(&self) -> bool {
        !self.is_idle() && self.is_lent(|lent| lent == Lent::World)
    }

    /// Whether any open loan is one that `matches` accepts.
    pub fn is_lent(&self, matches: impl Fn(Lent) -> bool) -> bool {
        // SAFETY: `lending` links a loan only while it is alive further up the stack.
        let loan = |loan: *const Loan| unsafe { loan.as_ref() };
        std::iter::successors(loan(self.loans.get()), |inner| loan(inner.outer))
            .any(|loan| matches(loan.lent))
    }

    #[inline(always)]
    pub fn lending<R>(&self, lent: Lent, body: impl FnOnce() -> R) -> R {
        struct Close<'a>(&'a Cell<*const Loan>, *const Loan);

        impl Drop for Close<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }

        let loan = Loan { lent, outer: self.loans.get() };
        let _close = Close(&self.loans, self.loans.replace(&loan));
        body()
    }

    /// The world, for a look that runs no other code and reads no component.
    ///
    /// # Safety
    ///
    /// The reference is gone before the world is next lent.
    #[inline]
    pub unsafe fn peek(&self) -> Result<&World, Conflict> {
        if self.is_world_lent() {
            return Err(Conflict::WorldIsLent);
        }
        if self.damaged.get().is_some() {
            return Err(Conflict::WorldIsDamaged);
        }
        // SAFETY: the world is not lent now, and the caller lets go of it before it is.
        Ok(unsafe { &*self.world })
    }

    /// Refuses if the world cannot be looked at.
    #[inline]
    pub fn check_visible(&self) -> Result<(), Conflict> {
        // SAFETY: the reference is not kept.
        unsafe { self.peek() }.map(|_| ())
    }

    /// Where `entity` is, if it is in the world.
    #[inline]
    pub fn find(&self, entity: Entity) -> Result<Option<Found>, Conflict> {
        // SAFETY: `find` reads no component. If it runs a user's code, the loan keeps that from borrowing the world.
        let world = unsafe { self.peek() }?;
        Ok(self.lending(Lent::World, || host::find(world, entity)))
    }

    /// See `host::is_watched`.
    #[inline]
    pub fn is_watched(&self, entity: Entity, feed: &Arc<Feed>) -> Result<bool, Conflict> {
        // SAFETY: as in `find`. It reads only a component that no closure can name.
        let world = unsafe { self.peek() }?;
        Ok(self.lending(Lent::World, || host::is_watched(world, entity, feed)))
    }

    /// Lends the world to `body`, and then to `afterwards`, even if `body` panics. After a panic it
    /// first calls `repair`, which says whether the world is whole.
    #[inline]
    pub fn world<R>(
        &self,
        body: impl FnOnce(&mut World) -> R,
        repair: impl FnOnce(&mut World) -> bool,
        afterwards: impl FnOnce(&mut World),
    ) -> Result<R, Conflict> {
        self.check_world_is_free()?;
        // No line is added while the world is lent, so the cache stays empty until it is back.
        self.columns.clear();
        // SAFETY: the world is free, and the cache is empty.
        Ok(unsafe { self.lend_world(body, repair, afterwards) })
    }

    /// Like `world`, for a host that caches nothing and whose world no panic can damage.
    #[cfg(not(segue_tables))]
    #[inline(always)]
    pub fn briefly<R>(&self, body: impl FnOnce(&mut World) -> R) -> Result<R, Conflict> {
        if !self.is_idle() {
            return Err(Conflict::WorldIsLent);
        }
        // SAFETY: no loan was open, and the new one refuses every other use.
        Ok(self.lending(
            Lent::World,
            #[inline(always)]
            || body(unsafe { &mut *self.world }),
        ))
    }

    /// Refuses unless no part of the world is lent.
    #[inline]
    pub fn check_world_is_free(&self) -> Result<(), Conflict> {
        self.check_visible()?;
        let is_in_with = self.is_lent(|lent| matches!(lent, Lent::Entity { .. }));
        if is_in_with { Err(Conflict::InsideWith) } else { Ok(()) }
    }

    /// # Safety
    ///
    /// `check_world_is_free` has just passed. If `body` returns, then whatever the cache holds is good
    /// for the world as `afterwards` leaves it.
    #[inline]
    pub unsafe fn lend_world<R>(
        &self,
        body: impl FnOnce(&mut World) -> R,
        repair: impl FnOnce(&mut World) -> bool,
        afterwards: impl FnOnce(&mut World),
    ) -> R {
        self.lending(Lent::World, || {
            // SAFETY: no component is borrowed, and the open loan refuses every other use.
            let world = unsafe { &mut *self.world };
            let result = catch_unwind(AssertUnwindSafe(|| body(world)));
            if result.is_err() {
                self.columns.clear();
                if !repair(world) {
                    self.damaged.set(Some(host::world_id(world)));
                }
            }
            afterwards(world);
            result.unwrap_or_else(|panic| resume_unwind(panic))
        })
    }
}
