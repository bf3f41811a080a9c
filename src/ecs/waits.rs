//! The wait and the behaviour that name an entity.

use legion::Entity;

use super::session::Session;
use crate::behaviour::{Behaviour, Ctx, Reason, Step, YieldInstruction};
use crate::scheduler::{Join, Pass};

/// Waits until `entity` is removed from the world. It is woken, not polled.
///
/// If the entity is not there, the wait ends at the next pass of the home phase.
#[track_caller]
pub fn despawned(entity: Entity) -> YieldInstruction {
    YieldInstruction::routine(move |cx, first| {
        if !cx.exists(entity) {
            return first.then(|| Step::block(Reason::Held));
        }
        Session::current(|pass, session| {
            let owner = session.owners.borrow_mut().intern(entity);
            session.confirm(owner);
            pass.watch_owner(owner);
        });
        Some(Step::block(Reason::Despawned))
    })
}

/// Runs `behaviour` on another entity, so that [`Ctx::with`] reaches that one's components.
///
/// It gives `None` if the entity is missing or [`Inactive`](crate::Inactive), becomes so, or has its
/// coroutines stopped. That entity's speed and pause cover it, as well as the caller's.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
pub fn on<T: Send + 'static>(
    entity: Entity,
    behaviour: impl Behaviour<T>,
) -> impl Behaviour<Option<T>> {
    #[coroutine]
    move |_: Ctx| {
        Session::current(|pass, session| {
            let owner = session.owners.borrow_mut().admit(Some(entity), &mut pass.scheduler());
            session.confirm(owner).then(|| pass.add_arm(0, behaviour, owner, false))
        })?;
        yield Join::First.wait();
        Pass::current(|pass| pass.take_arm())
    }
}
