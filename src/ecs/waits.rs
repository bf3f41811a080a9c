//! The wait and the behaviour that name an entity.

use super::session::Session;
use crate::behaviour::Kind;
use crate::behaviour::{Behaviour, Ctx, Step, YieldInstruction};
use crate::compose::{add_arms, launch, rebind, wait_in_frame, winner};
use crate::host::{self, Entity, key_of};
use crate::scheduler::{Binding, Scheduler};

/// Waits until `entity` is removed from the world. It is woken, not polled.
///
/// If the entity is not there, the wait ends at the next pass of the home phase.
#[track_caller]
pub fn despawned(entity: Entity) -> YieldInstruction {
    wait_in_frame(
        #[coroutine]
        move |cx: Ctx| {
            if !cx.exists(entity) {
                yield Step::Reschedule.into();
                if host::REUSES_IDS {
                    return;
                }
            }
            while cx.exists(entity) {
                // Knowing the entity as an owner is what makes the scheduler notice its removal.
                Session::current(|scheduler, session| session.look_up(scheduler, entity));
                yield Step::Despawned(key_of(entity)).into();
                // What has its id now is another entity.
                if host::REUSES_IDS {
                    return;
                }
            }
        },
    )
}

/// Runs `behaviour` on another entity, so that [`Ctx::with`] reaches that one.
///
/// It gives `None` if the entity is missing or inactive, becomes so, or has its
/// coroutines stopped. That entity's speed and pause cover it, as well as the caller's.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
pub fn on<T: Send + 'static>(
    entity: Entity,
    behaviour: impl Behaviour<T>,
) -> impl Behaviour<Option<T>> {
    #[coroutine]
    move |_: Ctx| {
        let (owner, is_active) = Session::current(|scheduler, session| {
            session.presence.borrow_mut().heed_deactivations(scheduler);
            session.look_up(scheduler, entity)
        });
        // A script that is being replayed had found its entity, which may have gone since.
        if !is_active && !Scheduler::current(|scheduler| scheduler.is_restoring()) {
            Scheduler::current(|scheduler| scheduler.note_missing(owner.key));
            return None;
        }
        let arm = add_arms!(Kind::Rebound; behaviour);
        rebind(Binding::Owner(owner));
        yield launch();
        winner()?;
        Scheduler::current(|scheduler| scheduler.free_anchor_of_on());
        Some(arm.result())
    }
}
