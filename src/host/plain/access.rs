//! Lends the game, or one of its objects, to a closure.

use std::any::{Any, type_name};
use std::mem::DropGuard;

use super::game::{DROPPED_A_LIFE, Entity, Game, entity_of};
use crate::behaviour::Ctx;
use crate::ecs::raw::Refusal;
use crate::ecs::{Session, granted};
use crate::scheduler::{Scheduler, refuse};

/// A closure that takes `&T` or `&mut T`, where `T` is the type of the object that [`Game::get`] gives. `P` stands for that
/// parameter, and is inferred.
///
/// Write the parameter's type: `|enemy: &mut Enemy| enemy.hp -= 1`. Each closure borrows the whole game, so they cannot nest.
#[diagnostic::on_unimplemented(
    message = "this closure cannot be given an object",
    label = "it needs one parameter with a type: `&T` or `&mut T`",
    note = "write it as `|enemy: &mut Enemy| ..`; for two objects, use `cx.world`"
)]
pub trait Access<P, R>: Fetch<P, R> {}

#[diagnostic::do_not_recommend]
impl<F: Fetch<P, R>, P, R> Access<P, R> for F {}

#[expect(unnameable_types, reason = "it seals `Access`")]
pub trait Fetch<P, R> {
    const WRITES: bool;

    /// It gives the name of the type that it wants, if the object is of another.
    fn call(self, object: &mut dyn Any) -> Result<R, &'static str>;
}

impl<F: FnOnce(&T) -> R, T: 'static, R> Fetch<*const T, R> for F {
    const WRITES: bool = false;

    #[inline(always)]
    fn call(self, object: &mut dyn Any) -> Result<R, &'static str> {
        object.downcast_ref().map(self).ok_or_else(type_name::<T>)
    }
}

impl<F: FnOnce(&mut T) -> R, T: 'static, R> Fetch<*mut T, R> for F {
    const WRITES: bool = true;

    #[inline(always)]
    fn call(self, object: &mut dyn Any) -> Result<R, &'static str> {
        object.downcast_mut().map(self).ok_or_else(type_name::<T>)
    }
}

pub(crate) fn lacks(entity: Entity, name: &str) -> String {
    format!(
        "`Game::get` gives no `{name}` for {entity:?}; where it may be something else, use `try_with`"
    )
}

/// A plain game has no columns to cache.
#[derive(Default)]
pub(crate) struct Columns;

pub(crate) type ColumnCache<'a> = &'a Columns;

impl Columns {
    pub const BYTES: usize = 0;

    pub fn open(&mut self) -> &Self {
        self
    }

    pub fn clear(&self) {}
}

/// Views a game as its own type.
#[track_caller]
pub(super) fn typed<G: Game>(game: &mut dyn Game) -> &mut G {
    let Some(game) = (game as &mut dyn Any).downcast_mut() else {
        refuse(format_args!("the game that is being run is not a `{}`", type_name::<G>()))
    };
    game
}

/// The game.
impl Ctx {
    /// Calls `body` with the whole game: `cx.world(|game: &mut MyGame| game.score += 1)`. The coroutines of the objects that it
    /// drops are stopped at once.
    ///
    /// # Panics
    ///
    /// If the game is of another type, or inside a [`with`](Self::with) closure or another `world` closure.
    #[track_caller]
    pub fn world<G: Game, R>(self, body: impl FnOnce(&mut G) -> R) -> R {
        granted(Session::current(|scheduler, session| {
            session.world(scheduler, |game| body(typed(game)))
        }))
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn with_owner<P, R>(self, access: impl Access<P, R>) -> Result<R, Refusal> {
        Session::current(
            #[inline(always)]
            |scheduler, session| {
                let node = scheduler.running();
                let (entity, serial) =
                    (entity_of(node.owner().ok_or(Refusal::NoEntity)?), node.place());
                // A cleanup must not reach a newer object that has its owner's number.
                session.with_object(scheduler, access, |game| game.get_by_serial(entity, serial))
            },
        )
    }

    #[inline]
    #[track_caller]
    pub(crate) fn with_other<P, R>(
        self,
        entity: Entity,
        access: impl Access<P, R>,
    ) -> Result<R, Refusal> {
        Session::current(|scheduler, session| {
            session.with_object(scheduler, access, |game| game.get(entity))
        })
    }
}

impl Session<'_> {
    #[inline(always)]
    fn with_object<P, R>(
        &self,
        scheduler: Scheduler<'_>,
        access: impl Access<P, R>,
        get: impl FnOnce(&mut dyn Game) -> Option<&mut dyn Any>,
    ) -> Result<R, Refusal> {
        // The closure may replace a `Life`, and may then panic.
        let _heed = DropGuard::new(
            (),
            #[inline(always)]
            |()| {
                if DROPPED_A_LIFE.get() {
                    self.heed_drops(scheduler);
                }
            },
        );
        self.lender.briefly(
            #[inline(always)]
            |game| access.call(get(game).ok_or(Refusal::NoEntity)?).map_err(Refusal::NoComponent),
        )?
    }

    #[cold]
    fn heed_drops(&self, scheduler: Scheduler<'_>) {
        // Otherwise the outer closure does this when it ends.
        if self.lender.is_idle() {
            DROPPED_A_LIFE.set(false);
            self.presence.borrow_mut().heed_deactivations(scheduler);
        }
    }
}
