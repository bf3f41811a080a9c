//! How the peers' bodies reach the world: a pointer in a thread-local, the cheapest way there is.

use std::cell::Cell;
use std::ptr::NonNull;

use legion::{Entity, EntityStore, World};

use crate::work::Position;

/// A place where a `&mut T` can be left for the length of a call.
pub struct Lent<T>(Cell<Option<NonNull<T>>>);

impl<T> Lent<T> {
    pub const fn new() -> Self {
        Self(Cell::new(None))
    }

    pub fn lend(&self, value: &mut T, during: impl FnOnce()) {
        struct TakeBack<'a, T>(&'a Lent<T>);
        impl<T> Drop for TakeBack<'_, T> {
            fn drop(&mut self) {
                self.0.0.set(None);
            }
        }

        self.0.set(Some(NonNull::from(value)));
        let _take_back = TakeBack(self);
        during();
    }

    /// Gives `None` if nothing is lent.
    #[inline]
    pub fn with<R>(&self, borrower: impl FnOnce(&mut T) -> R) -> Option<R> {
        let mut value = self.0.take()?;
        // SAFETY: the pointer is here only while `lend` holds the `&mut T` it came from, and it is
        // out of the cell during this call, so no second reference can be made.
        let result = borrower(unsafe { value.as_mut() });
        self.0.set(Some(value));
        Some(result)
    }
}

#[thread_local]
static WORLD: Lent<World> = Lent::new();

pub fn lend_world(world: &mut World, during: impl FnOnce()) {
    WORLD.lend(world, during);
}

#[inline]
fn with_world<R>(borrower: impl FnOnce(&mut World) -> R) -> R {
    WORLD.with(borrower).expect("bodies run inside a frame")
}

#[inline]
pub fn exists(entity: Entity) -> bool {
    with_world(|world| world.contains(entity))
}

/// Advances an entity's `Position`. Gives `None` if the entity is gone.
#[inline]
pub fn advance(entity: Entity) -> Option<()> {
    with_world(|world| {
        let mut entry = world.entry_mut(entity).ok()?;
        entry.get_component_mut::<Position>().ok()?.advance();
        Some(())
    })
}
