//! Lends one row of a table to a closure.

use super::{Fetch, Place, Row, Tables};
use crate::behaviour::OwnerKey;
use crate::ecs::raw::lender::{Lender, Lent};
use crate::ecs::raw::{Conflict, Refusal};
use crate::host::{self, Entity, World, key_of};

impl Lender<'_> {
    /// Starts loading the components that the latest closure would borrow at `place`.
    #[inline]
    pub fn prefetch(&self, place: u64) {
        self.columns.prefetch(Place::from_bits(place));
    }

    /// Calls `access` on `owner` if that is at `place`, no closure is open, and its columns are
    /// cached. Otherwise it gives `access` back. It is small enough to inline into each behaviour.
    #[inline(always)]
    pub fn with_cached<P, R, F: Fetch<P, R>>(
        &self,
        owner: Option<OwnerKey>,
        place: Place,
        access: F,
    ) -> Result<R, F> {
        if !self.is_idle() {
            return Err(access);
        }
        // SAFETY: no loan is open, so the world is not lent, and the cache was cleared or brought up
        // to date when it last was.
        let cached = unsafe { self.columns.get(F::PARAMS, owner, place) };
        let Some((entity, starts, index)) = cached else { return Err(access) };
        // SAFETY: the cache gave the columns for these parameters, and saw the entity in their table.
        if unsafe { F::missing(starts, entity) }.is_some() {
            return Err(access);
        }
        // SAFETY: no other code runs during the look.
        debug_assert!(unsafe { self.peek() }.is_ok_and(|world| place.holds(entity, world)));
        // SAFETY: the cache gave the columns for these parameters, and saw the entity in this row.
        // `with` checked that they are distinct before it cached them.
        // No loan is open, and the new one refuses every conflicting use of the entity or the world.
        Ok(self.lending(Lent::Entity { entity, writes: F::WRITES }, || unsafe {
            access.call(starts, Row { entity, index })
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
        let (place, starts, index) = unsafe {
            let world = self.peek()?;
            let place = guess.filter(|place| place.holds(entity, world));
            let place = place.or_else(|| Some(Place::from_bits(host::find(world, entity)?.place)));
            let place = place.ok_or(Refusal::NoEntity)?;
            if !self.columns.swap_in(F::PARAMS, place) {
                let table = World::table(world, place.table).ok_or(Refusal::NoEntity)?;
                let starts = F::columns(world, table).map_err(Refusal::NoComponent)?;
                self.columns.insert((F::PARAMS, F::SIZES), place, table, starts);
            }
            let (_, starts, index) = self
                .columns
                .get(F::PARAMS, Some(key_of(entity)), place)
                .ok_or(Refusal::NoEntity)?;
            if let Some(name) = F::missing(starts, entity) {
                return Err(Refusal::NoComponent(name));
            }
            (place, starts, index)
        };
        Ok(self.lending(Lent::Entity { entity, writes: F::WRITES }, || {
            found(place);
            // SAFETY: as in `with_cached`. Each open loan is for another entity, and so for another
            // row, or else both it and this one only read.
            unsafe { access.call(starts, Row { entity, index }) }
        }))
    }
}
