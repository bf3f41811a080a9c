//! What segue needs to know about a game, and how it notices that an object has gone.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::behaviour::OwnerKey;
use crate::collections::Lock;
use crate::ecs::feed::{Feed, Found};
use crate::scheduler::refuse;

/// Your own number for an object, such as its index or its key. It can be anything but `u64::MAX`.
///
/// An object must keep its number for as long as it lives, so `swap_remove` will not do. Once it has been dropped, a new object may
/// have that number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub struct Entity(pub u64);

// Otherwise it would pass for a tag.
#[cfg(feature = "hecs")]
impl !crate::behaviour::Plain for hecs::Entity {}

#[cfg(feature = "hecs")]
impl From<hecs::Entity> for Entity {
    fn from(entity: hecs::Entity) -> Self {
        Self(entity.to_bits().get())
    }
}

/// The state of a game. If all its coroutines are global, the `impl` can be empty.
///
/// Its methods only look things up, and must not use a [`Ctx`](crate::Ctx).
pub trait Game: Any + Lookup {
    /// The [`Life`] of the object that has this number, if there is one.
    fn life(&self, _entity: Entity) -> Option<&Life> {
        None
    }

    /// The object itself, for [`Ctx::with`](crate::Ctx::with).
    fn get(&mut self, _entity: Entity) -> Option<&mut dyn Any> {
        None
    }

    /// Write this in place of [`life`](Self::life) if you can reach a `Life` only through a guard, as in a `RefCell` or a hecs world.
    fn visit_life(&self, entity: Entity, visit: &mut dyn FnMut(&Life)) {
        self.life(entity).into_iter().for_each(visit);
    }
}

/// Has one dynamic call do the work of two of `Game`'s.
#[expect(unnameable_types, reason = "every `Game` has it, and no user calls it")]
pub trait Lookup {
    /// Like `Game::get`, if the object's life has this serial.
    fn get_by_serial(&mut self, entity: Entity, serial: u64) -> Option<&mut dyn Any>;
}

impl<G: Game> Lookup for G {
    fn get_by_serial(&mut self, entity: Entity, serial: u64) -> Option<&mut dyn Any> {
        let mut is_it = false;
        self.visit_life(entity, &mut |life| is_it = life.serial == serial);
        if is_it { self.get(entity) } else { None }
    }
}

/// A field of each object that owns coroutines. They stop when it is dropped.
///
/// A clone is a new life, with no coroutines. To stop those of an object that goes back into a pool, give it a new `Life`.
pub struct Life {
    /// It tells apart the objects that have had one number. It is never zero.
    serial: u64,
    marks: OnceLock<Mark>,
}

/// Tells one scheduler that a `Life` has been dropped.
struct Mark {
    entity: Entity,
    serial: u64,
    feed: Arc<Feed>,
    /// The mark for another scheduler, or for another number.
    next: OnceLock<Box<Mark>>,
}

/// The serial of the latest life that was marked under each number.
#[derive(Default)]
pub(crate) struct Census(Lock<FxHashMap<Entity, u64>>);

impl Drop for Mark {
    fn drop(&mut self) {
        let mut lives = self.feed.census.0.lock();
        // An object may be dropped long after it has left the game, when another has its number.
        if lives.get(&self.entity) == Some(&self.serial) {
            lives.remove(&self.entity);
            self.feed.deactivated.record(self.entity);
            DROPPED_A_LIFE.set(true);
        }
    }
}

thread_local! {
    /// Whether this thread has dropped the life of an owner since a `with` last looked. It is quicker to read than a feed.
    pub(super) static DROPPED_A_LIFE: Cell<bool> = const { Cell::new(false) };
    /// Whether a clone of a `Life` stands for the same object at another time.
    static KEEPS_SERIALS: Cell<bool> = const { Cell::new(false) };
}

/// Clones a game for a history.
#[cfg(feature = "save")]
pub(super) fn copy_of<G: Clone>(game: &G) -> G {
    let _reset = std::mem::DropGuard::new(KEEPS_SERIALS.replace(true), |it| KEEPS_SERIALS.set(it));
    game.clone()
}

impl Life {
    /// A life with no coroutines yet.
    #[must_use]
    pub fn new() -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        Self { serial: SERIALS.fetch_add(1, Relaxed), marks: OnceLock::new() }
    }

    fn mark(&self, entity: Entity, feed: &Arc<Feed>) {
        let new = || {
            feed.census.0.lock().insert(entity, self.serial);
            Mark { entity, serial: self.serial, feed: feed.clone(), next: OnceLock::new() }
        };
        let mut mark = self.marks.get_or_init(new);
        while mark.entity != entity || !Arc::ptr_eq(&mark.feed, feed) {
            mark = mark.next.get_or_init(|| Box::new(new()));
        }
    }
}

impl Default for Life {
    fn default() -> Self {
        Self::new()
    }
}

impl Clone for Life {
    fn clone(&self) -> Self {
        if KEEPS_SERIALS.get() {
            Self { serial: self.serial, marks: OnceLock::new() }
        } else {
            Self::new()
        }
    }
}

/// All lives are equal, so that a derived `PartialEq` compares the rest of an object.
impl PartialEq for Life {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Life {}

impl fmt::Debug for Life {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Life")
    }
}

#[inline]
#[track_caller]
pub(crate) fn key_of(entity: Entity) -> OwnerKey {
    let Some(key) = NonZeroU64::new(!entity.0) else { refuse("an `Entity` cannot be `u64::MAX`") };
    OwnerKey(key)
}

#[inline(always)]
pub(crate) fn entity_of(key: OwnerKey) -> Entity {
    Entity(!key.0.get())
}

/// An object's place is the serial of its life.
#[inline]
pub(crate) fn find(game: &dyn Game, entity: Entity) -> Option<Found> {
    let mut place = 0;
    game.visit_life(entity, &mut |life| place = life.serial);
    (place != 0).then_some(Found { place, is_inactive: false })
}

/// A life can be marked through a shared reference, so this does that.
pub(crate) fn is_watched(game: &dyn Game, entity: Entity, feed: &Arc<Feed>) -> bool {
    game.visit_life(entity, &mut |life| life.mark(entity, feed));
    true
}
