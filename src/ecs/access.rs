//! Lends components, resources and the world to closures, and refuses conflicting loans.

use std::any::{TypeId, type_name};
use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::NonNull;

use legion::{Entity, EntityStore, Resources, World};

use super::Coroutines;
use super::columns::{ColumnCache, Place, archetypes};
use super::params::{Fetch, Finder, Param, ResourceAccess};

const WORLD_IS_LENT: &str =
    "the world is already lent to a `cx.world` closure; inside it, use its `&mut World`";
const INSIDE_WITH: &str = "`world`, `spawn` and `despawn` cannot be used inside a `with` closure; \
    return what you need from the closure, and call them after it";
const BUSY: &str =
    "`Coroutines` is busy running this pass; use `cx.start`, `cx.stop` and their kin";

#[derive(Clone, Copy, PartialEq)]
enum Lent {
    Entity(Entity),
    Resource { id: TypeId, writes: bool },
    World,
}

/// One open closure. They form a list on the stack.
struct Loan {
    lent: Lent,
    outer: *const Loan,
}

/// The world and the resources for the length of one pass.
pub(super) struct Lender<'a> {
    /// Held exclusively for `'a`. Shared while no `Lent::World` is open.
    world: *mut World,
    columns: ColumnCache<'a>,
    resources: &'a Resources,
    /// The innermost loan, or null.
    loans: Cell<*const Loan>,
    exclusive: PhantomData<&'a mut World>,
}

/// Why a closure was not called.
pub(super) enum Missing {
    Entity,
    Component(&'static str),
}

/// Finds an entity's components, and is made only while the world is not lent. Unless `FILLS`, it
/// gives up on a column that is not cached, on a missing component that is needed, or if the entity
/// is not at the place.
struct At<'a, const FILLS: bool>(&'a Lender<'a>, Entity, Place);

impl<const FILLS: bool> Finder for At<'_, FILLS> {
    #[inline(always)]
    fn find<P: Param>(&self) -> Option<Option<NonNull<P::Component>>> {
        let Self(Lender { columns, world, .. }, entity, place) = *self;
        // SAFETY: the world is not lent, and the cache was cleared when it last came back.
        unsafe {
            match columns.cached(entity, place, P::WRITES, P::IS_OPTIONAL) {
                None if FILLS => Some(columns.component(&**world, place, P::WRITES)),
                cached => cached,
            }
        }
    }
}

impl<'a> Lender<'a> {
    #[inline]
    pub fn new(world: &'a mut World, resources: &'a Resources, columns: ColumnCache<'a>) -> Self {
        Self {
            world,
            columns,
            resources,
            loans: Cell::new(std::ptr::null()),
            exclusive: PhantomData,
        }
    }

    /// Whether no closure is open.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.loans.get().is_null()
    }

    fn open_loans(&self) -> impl Iterator<Item = Lent> {
        // SAFETY: `lending` links a loan only while it is alive further up the stack, and callers
        // use up this iterator before they return.
        let loan = |loan: *const Loan| unsafe { loan.as_ref() };
        std::iter::successors(loan(self.loans.get()), move |inner| loan(inner.outer))
            .map(|loan| loan.lent)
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

    fn refuse_if_world_is_lent(&self) {
        assert!(!self.open_loans().any(|lent| lent == Lent::World), "{WORLD_IS_LENT}");
    }

    #[cold]
    fn refuse_if_lent(&self, entity: Entity) {
        self.refuse_if_world_is_lent();
        assert!(
            !self.open_loans().any(|lent| lent == Lent::Entity(entity)),
            "{entity:?} is already borrowed by an outer `with` closure; \
             name all its components in one closure"
        );
    }

    /// Looks at the world, but not at its components. `look` must not run a user's code.
    #[inline]
    pub fn look<R>(&self, look: impl FnOnce(&World) -> R) -> R {
        if !self.is_idle() {
            self.refuse_if_world_is_lent();
        }
        // SAFETY: the world is not lent, and `look` does not lend it.
        look(unsafe { &*self.world })
    }

    /// Starts loading what a `with` at `place` is likely to read.
    #[inline]
    pub fn prefetch(&self, place: Place) {
        self.columns.prefetch(place);
    }

    /// Calls `access` on `entity` if that is at `place`, no closure is open, and its columns are
    /// cached. Otherwise gives it back. This has no call in it but the closure's.
    #[inline(always)]
    pub fn with_quickly<P, R, F: Fetch<P, R>>(
        &self,
        entity: Entity,
        place: Place,
        access: F,
    ) -> Result<Result<R, Missing>, F> {
        match self.is_idle().then(|| F::find(&At::<false>(self, entity, place))).flatten() {
            // SAFETY: the finder saw that `place` holds the entity, and no loan is open.
            Some(addresses) => Ok(unsafe { self.lend_components(entity, access, addresses) }),
            None => Err(access),
        }
    }

    /// Calls `access` on `entity`. If that is not at `guess`, `moved` is told where it is.
    #[inline]
    pub fn with<P, R, F: Fetch<P, R>>(
        &self,
        entity: Entity,
        guess: Option<Place>,
        moved: impl FnOnce(Place),
        access: F,
    ) -> Result<R, Missing> {
        if !self.is_idle() {
            self.refuse_if_lent(entity);
        }
        let guess = guess.filter(|place| self.look(|world| place.holds(entity, archetypes(world))));
        let place = guess.or_else(|| self.locate(entity).inspect(|&place| moved(place)));
        let place = place.ok_or(Missing::Entity)?;
        let addresses = F::find(&At::<true>(self, entity, place)).ok_or(Missing::Entity)?;
        // SAFETY: `place` holds the entity, and neither it nor the world is lent.
        unsafe { self.lend_components(entity, access, addresses) }
    }

    /// # Safety
    ///
    /// The addresses are those of `entity`'s components, and neither it nor the world is lent.
    #[inline(always)]
    unsafe fn lend_components<P, R, F: Fetch<P, R>>(
        &self,
        entity: Entity,
        access: F,
        addresses: F::Addresses,
    ) -> Result<R, Missing> {
        // SAFETY: the loan refuses every other use of this entity, and every change to the world.
        self.lending(Lent::Entity(entity), || unsafe { access.call(addresses) })
            .map_err(Missing::Component)
    }

    /// A place that holds `entity`, so no other entity has the same.
    #[inline(never)]
    fn locate(&self, entity: Entity) -> Option<Place> {
        self.look(|world| {
            let place = Place::from(world.entry_ref(entity).ok()?.location());
            place.holds(entity, archetypes(world)).then_some(place)
        })
    }

    /// Lends the world to `body`, and then to `afterwards`, even if `body` panics.
    pub fn world<R>(
        &self,
        body: impl FnOnce(&mut World) -> R,
        afterwards: impl Fn(&mut World),
    ) -> Result<R, &'static str> {
        struct TakeBack<'a, 'b, F: Fn(&mut World)>(&'a Lender<'b>, F);

        impl<F: Fn(&mut World)> Drop for TakeBack<'_, '_, F> {
            fn drop(&mut self) {
                self.0.columns.clear();
                // SAFETY: the loan is still open, and `body` has let go of the world.
                (self.1)(unsafe { &mut *self.0.world });
            }
        }

        for lent in self.open_loans() {
            match lent {
                Lent::World => return Err(WORLD_IS_LENT),
                Lent::Entity(_) => return Err(INSIDE_WITH),
                Lent::Resource { .. } => {}
            }
        }
        Ok(self.lending(Lent::World, || {
            let _take_back = TakeBack(self, afterwards);
            // SAFETY: no component is borrowed, and the open loan refuses every other use.
            body(unsafe { &mut *self.world })
        }))
    }

    /// Calls `access` with its resource, or says why it cannot.
    pub fn resource<P, R, F: ResourceAccess<P, R>>(&self, access: F) -> Result<R, String> {
        let (id, name) = (TypeId::of::<F::Resource>(), type_name::<F::Resource>());
        if id == TypeId::of::<Coroutines>() {
            return Err(BUSY.to_owned());
        }
        let conflicts = |lent| match lent {
            Lent::Resource { id: other, writes } => other == id && (writes || F::WRITES),
            _ => false,
        };
        if self.open_loans().any(conflicts) {
            return Err(format!(
                "the resource `{name}` is already borrowed by an outer closure; use that borrow"
            ));
        }
        self.lending(Lent::Resource { id, writes: F::WRITES }, || access.call(self.resources))
            .ok_or_else(|| format!("there is no resource `{name}`; add it with `resources.insert`"))
    }
}
