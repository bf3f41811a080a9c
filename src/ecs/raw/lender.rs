//! Lends components, resources and the world to closures, and refuses conflicting loans.

use std::any::{TypeId, type_name};
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use legion::storage::{ArchetypeIndex, Component, IntoComponentSource};
use legion::world::{Allocate, WorldId};
use legion::{Entity, EntityStore, Resources, World};

use super::columns::{ColumnCache, Columns, Place};
use super::params::{Fetch, ResourceAccess};
use super::refusal::{Conflict, Refusal};
use super::repair::{archetypes, repair};

#[derive(Clone, Copy, PartialEq)]
enum Lent {
    Entity { entity: Entity, writes: bool },
    Resource { id: TypeId, writes: bool },
    World,
}

/// One open closure. They form a list on the stack.
struct Loan {
    lent: Lent,
    outer: *const Loan,
}

#[inline]
fn archetype_of(entity: Entity, world: &World) -> Option<ArchetypeIndex> {
    Some(world.entry_ref(entity).ok()?.location().archetype())
}

/// The world and the resources for the length of one pass.
pub(in crate::ecs) struct Lender<'a> {
    /// Held exclusively for `'a`. Shared while no `Lent::World` is open.
    world: *mut World,
    columns: ColumnCache<'a>,
    resources: &'a Resources,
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
        damaged.take_if(|damaged| *damaged != world.id());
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
    fn is_lent(&self, matches: impl Fn(Lent) -> bool) -> bool {
        // SAFETY: `lending` links a loan only while it is alive further up the stack.
        let loan = |loan: *const Loan| unsafe { loan.as_ref() };
        std::iter::successors(loan(self.loans.get()), |inner| loan(inner.outer))
            .any(|loan| matches(loan.lent))
    }

    #[inline(always)]
    fn lending<R>(&self, lent: Lent, body: impl FnOnce() -> R) -> R {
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
    unsafe fn peek(&self) -> Result<&World, Conflict> {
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

    /// Whether `entity` is in the world.
    pub fn contains(&self, entity: Entity) -> Result<bool, Conflict> {
        // SAFETY: no other code runs during the look.
        Ok(unsafe { self.peek() }?.contains(entity))
    }

    /// Where `entity` is, and whether it has a `C`.
    #[inline]
    pub fn find<C: Component>(&self, entity: Entity) -> Result<Option<(Place, bool)>, Conflict> {
        // SAFETY: no other code runs during the look.
        let entry = unsafe { self.peek() }?.entry_ref(entity).ok();
        Ok(entry.map(|entry| {
            (entry.location().into(), entry.archetype().layout().has_component::<C>())
        }))
    }

    /// Starts loading the components that the latest closure would borrow at `place`.
    #[inline]
    pub fn prefetch(&self, place: Place) {
        self.columns.prefetch(place);
    }

    /// Calls `access` on `entity` if that is at `place`, no closure is open, and its columns are
    /// cached. Otherwise it gives `access` back. It is small enough to inline into each behaviour.
    #[inline(always)]
    pub fn with_cached<P, R, F: Fetch<P, R>>(
        &self,
        entity: Option<Entity>,
        place: Place,
        access: F,
    ) -> Result<R, F> {
        if !self.is_idle() {
            return Err(access);
        }
        // SAFETY: no loan is open, so the world is not lent, and the cache was cleared or brought up
        // to date when it last was.
        let cached = unsafe { self.columns.get(F::PARAMS, entity, place) };
        let Some((entity, starts, row)) = cached else { return Err(access) };
        // SAFETY: no other code runs during the look.
        debug_assert!(unsafe { self.peek() }.is_ok_and(|world| place.holds(entity, world)));
        // SAFETY: the cache gave the columns for these parameters, and saw the entity in this row.
        // `with` checked that they are distinct before it cached them.
        // No loan is open, and the new one refuses every conflicting use of the entity or the world.
        Ok(self.lending(Lent::Entity { entity, writes: F::WRITES }, || unsafe {
            access.call(starts, row)
        }))
    }

    /// Calls `access` on `entity`. It looks at `guess` first, and tells `found` where the entity is.
    #[inline]
    pub fn with<P, R, F: Fetch<P, R>>(
        &self,
        entity: Entity,
        guess: Option<Place>,
        found: impl FnOnce(Place),
        access: F,
    ) -> Result<R, Refusal> {
        if let Some(name) = F::named_twice() {
            return Err(Conflict::NamedTwice(name).into());
        }
        let conflicts = |lent| match lent {
            Lent::Entity { entity: other, writes } => other == entity && (writes || F::WRITES),
            _ => false,
        };
        if self.is_lent(conflicts) {
            return Err(Conflict::EntityIsLent(entity).into());
        }
        // SAFETY: `peek` checks that the world is not lent, and nothing up to the new loan can lend it.
        // So the cache is valid, and `columns` has the world to itself. It gives what `insert` needs.
        let (place, starts, row) = unsafe {
            let world = self.peek()?;
            let place = guess.filter(|place| place.holds(entity, world));
            let place = place.or_else(|| Some(world.entry_ref(entity).ok()?.location().into()));
            let place = place.ok_or(Refusal::NoEntity)?;
            if !self.columns.swap_in(F::PARAMS, place) {
                let archetype = place.archetype(world).ok_or(Refusal::NoEntity)?;
                let starts = F::columns(world, archetype).map_err(Refusal::NoComponent)?;
                self.columns.insert((F::PARAMS, F::SIZES), place, archetype, starts);
            }
            let (_, starts, row) =
                self.columns.get(F::PARAMS, Some(entity), place).ok_or(Refusal::NoEntity)?;
            (place, starts, row)
        };
        Ok(self.lending(Lent::Entity { entity, writes: F::WRITES }, || {
            found(place);
            // SAFETY: as in `with_cached`. Each open loan is for another entity, and so for another
            // row, or else both it and this one only read.
            unsafe { access.call(starts, row) }
        }))
    }

    /// Lends the world to `body`, and then to `afterwards`, even if `body` panics. After a panic it
    /// first calls `repair`, which is given `may_have_been_removed`.
    pub fn world<R>(
        &self,
        body: impl FnOnce(&mut World) -> R,
        may_have_been_removed: impl FnOnce(&World) -> bool,
        afterwards: impl FnOnce(&mut World),
    ) -> Result<R, Conflict> {
        self.check_world_is_free()?;
        // No line is added while the world is lent, so the cache stays empty until it is back.
        self.columns.clear();
        // SAFETY: the world is free, and the cache is empty.
        Ok(unsafe { self.lend_world(body, may_have_been_removed, afterwards) })
    }

    /// Like `world`, to remove one entity. This keeps the cache.
    #[inline]
    pub fn remove(
        &self,
        entity: Entity,
        may_have_been_removed: impl FnOnce(&World) -> bool,
        afterwards: impl FnOnce(&World),
    ) -> Result<bool, Conflict> {
        let remove = |world: &mut World| {
            let archetype = archetype_of(entity, world);
            archetype.inspect(|_| _ = world.remove(entity))
        };
        // SAFETY: the body is one `remove`, from the archetype that it gives.
        unsafe { self.change_one(remove, may_have_been_removed, afterwards) }
    }

    /// Like `world`, to add one entity with the next of these ids. This keeps most of the cache.
    #[inline]
    pub fn push<T>(
        &self,
        ids: &RefCell<&mut Allocate>,
        components: T,
        may_have_been_removed: impl FnOnce(&World) -> bool,
        afterwards: impl FnOnce(&World),
    ) -> Result<Entity, Conflict>
    where
        Option<T>: IntoComponentSource,
    {
        // `World::push` would take a block of 16 ids for each entity, and legion never frees those.
        let entity = ids.borrow_mut().next().expect("legion's ids do not run out");
        let push = |world: &mut World| {
            let before = world.len();
            world.push_with_id(entity, components);
            // legion would have removed an entity with the same id first, from an archetype that the cache does not follow.
            assert!(world.len() == before + 1, "segue bug: a new entity's id was in use");
            Some(archetype_of(entity, world).expect("legion has just added it"))
        };
        // SAFETY: the body is one `push_with_id`, and panics unless the id was new. Only legion can
        // meet the bound, and it does so only for tuples.
        unsafe { self.change_one(push, may_have_been_removed, afterwards) }.map(|_| entity)
    }

    /// # Safety
    ///
    /// `change` is one `remove`, or one `push_with_id` of a new id. It gives the archetype that it has changed, if any.
    #[inline]
    unsafe fn change_one(
        &self,
        change: impl FnOnce(&mut World) -> Option<ArchetypeIndex>,
        may_have_been_removed: impl FnOnce(&World) -> bool,
        afterwards: impl FnOnce(&World),
    ) -> Result<bool, Conflict> {
        self.check_world_is_free()?;
        let body = |world: &mut World| {
            // SAFETY: the cache was good before `change`, which has returned and changed only this archetype.
            change(world)
                .map(|changed| unsafe { self.columns.follow(&archetypes(world)[changed]) })
                .is_some()
        };
        // SAFETY: the world is free. `body` ends with the cache up to date, and `afterwards` cannot
        // change the world. Until then the loan keeps destructors and subscribers from using the cache,
        // and a panic clears it.
        Ok(unsafe { self.lend_world(body, may_have_been_removed, |world| afterwards(world)) })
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
    unsafe fn lend_world<R>(
        &self,
        body: impl FnOnce(&mut World) -> R,
        may_have_been_removed: impl FnOnce(&World) -> bool,
        afterwards: impl FnOnce(&mut World),
    ) -> R {
        self.lending(Lent::World, || {
            // SAFETY: no component is borrowed, and the open loan refuses every other use.
            let world = unsafe { &mut *self.world };
            let result = catch_unwind(AssertUnwindSafe(|| body(world)));
            if result.is_err() {
                self.columns.clear();
                if !repair(world, may_have_been_removed) {
                    self.damaged.set(Some(world.id()));
                }
            }
            afterwards(world);
            result.unwrap_or_else(|panic| resume_unwind(panic))
        })
    }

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
