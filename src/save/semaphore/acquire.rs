//! The script that waits for a permit.

use std::panic::Location;

use super::{Permit, Standing, Waiter};
use crate::behaviour::{Reason, Step, Tag};
use crate::save::journal::Kind;
use crate::save::memory::Memory;
use crate::save::script::{Script, Sx};
use crate::save::table::Scripts;
use crate::scheduler::{Scheduler, refuse_at};

impl Scripts {
    /// Takes a permit for the running waiter, or else says what that is to wait for.
    fn attempt(&self, scheduler: Scheduler<'_>) -> Result<Permit, Step> {
        let (node, block) =
            (scheduler.running(), || Step::Block(scheduler.ticket(), &Reason::Semaphore));
        let Waiter { name, permits, standing, is_new, .. } =
            self.semaphores.waiter(node.address()).expect("it has joined");
        let is_served = standing.is_served();
        let is_free = self
            .semaphores
            .with(name, |it| if is_served { it.taken } else { it.in_use() } < permits);
        if self.semaphores.is_closed.get() {
            // A call that a patch has added must not hold up its script, which may have saved permits beyond it.
            let may_take = self.is_in_trial() || is_free && !scheduler.is_restoring();
            return match standing {
                _ if is_new && may_take => Ok(Permit::grant(scheduler, name, node.waits_at())),
                Standing::InLine => Err(block()),
                _ => Err(Step::Reschedule),
            };
        } else if !is_free {
            self.set_standing(scheduler, node, Standing::InLine);
            return Err(block());
        }
        if !is_served && scheduler.may_be_beaten(node) {
            return Err(Step::GiveWay);
        }
        Ok(Permit::grant(scheduler, name, node.waits_at()))
    }
}

/// Takes a waiter off its semaphore when its frame is dropped.
struct Visit(usize);

impl Visit {
    fn begin(name: Tag, permits: usize, call: &'static Location<'static>) -> Self {
        let (memory, saved) = Memory::begin(Kind::Acquire);
        Scripts::current(|scheduler, scripts| {
            scripts
                .registry
                .borrow()
                .check_tag(name)
                .unwrap_or_else(|error| refuse_at(call, error));
            let (number, standing) =
                saved.unwrap_or_else(|| (scheduler.next_script_number(), Standing::Looking));
            if saved.is_none() {
                memory.set(&(number, standing));
            }
            let (address, node) =
                (scheduler.running().address(), scheduler.tree().downgrade(scheduler.running()));
            let home = scheduler.running().home();
            let waiter = Waiter {
                name,
                permits,
                number,
                standing: Standing::Looking,
                is_new: saved.is_none(),
                home,
                node,
                memory,
            };
            scripts.semaphores.waiters.borrow_mut().insert(address, waiter);
            scripts.semaphores.move_to(address, standing);
            Self(address)
        })
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        Scheduler::try_current(|scheduler| {
            let scripts = Scripts::of(scheduler);
            if scripts.semaphores.waiter(self.0).is_some() {
                let name = scripts.semaphores.move_to(self.0, Standing::Looking).name;
                scripts.semaphores.waiters.borrow_mut().remove(&self.0);
                scripts.serve(scheduler, name, None);
            }
        });
    }
}

/// Waits for one of the `permits` of the semaphore that `name` stands for, and takes it. Scripts are served in the order in which
/// they began to wait. The permits and the line are saved.
///
/// It is [`Semaphore::acquire`](crate::Semaphore::acquire) for scripts. The name is any [`Tag`], so [`Tag::of`] gives each entity a
/// semaphore of its own. Give the same number of permits wherever the name is used.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::save::prelude::*;
/// fn attack() -> impl Script {
///     #[coroutine]
///     |_: Sx| {
///         let _token = yield_from!(acquire("attack", 2)); // At most two enemies attack at a time.
///         yield wait::seconds(1.5);
///     }
/// }
/// ```
#[doc(alias = "Semaphore", alias = "Mutex")]
#[must_use = "a script does nothing until it is given to `yield_from!`"]
#[track_caller]
pub fn acquire<N: Into<Tag>>(name: N, permits: usize) -> impl Script<Permit> + use<N> {
    let (name, call) = (name.into(), Location::caller());
    #[coroutine]
    move |_: Sx| {
        let _visit = Visit::begin(name, permits, call);
        loop {
            let wait = match Scripts::current(|scheduler, scripts| scripts.attempt(scheduler)) {
                Ok(permit) => return permit,
                Err(wait) => wait,
            };
            yield wait.into();
        }
    }
}
