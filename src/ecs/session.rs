//! What a pass borrows from the ECS layer, published to its thread beside the pass itself.

use std::cell::{Cell, RefCell};

use super::failure::{Failure, Failures};
use super::owners::Tracker;
use super::raw::{Conflict, Lender};
use super::{Coroutines, Start};
use crate::background::Workers;
use crate::behaviour::{OwnerKey, Phase};
use crate::host::{self, Entity, Resources, World, entity_of, key_of};
use crate::raw::{Borrowing, scoped_thread_local};
use crate::scheduler::{Admitted, Fault, Host, NotStarted, Owning, Scheduler, refuse};
use crate::skip::Skips;
use crate::target::Presence;

pub(crate) struct Session<'a> {
    pub lender: Lender<'a>,
    pub skips: &'a Skips,
    /// These cells are never borrowed while a behaviour's code runs.
    pub presence: RefCell<&'a mut Tracker>,
    #[cfg_attr(not(segue_host = "legion"), expect(dead_code, reason = "it has none"))]
    pub host: RefCell<&'a mut host::State>,
    failures: RefCell<&'a mut Failures>,
    workers: &'a Workers,
    /// Whether the thread was panicking already when the world was last lent.
    was_panicking: Cell<bool>,
}

struct AnySession;

impl Borrowing for AnySession {
    type Of<'a> = Session<'a>;
}

scoped_thread_local!(this_thread: AnySession);

impl Coroutines {
    /// Checks the owners, and runs `body` inside a pass of `phase`, or outside any phase.
    ///
    /// # Panics
    ///
    /// Once all else is done, if a panic has damaged the world.
    #[inline]
    pub(crate) fn enter<R>(
        &mut self,
        world: &mut World,
        resources: &Resources,
        phase: Option<Phase>,
        body: impl FnOnce(Scheduler<'_>, &Session<'_>) -> R,
    ) -> R {
        let core = self.core.get_mut();
        core.with(|scheduler| self.presence.poll(world, scheduler));
        let session = Session {
            lender: Lender::new(world, resources, &mut self.columns, &mut self.damaged),
            skips: self.skips.get_mut(),
            presence: RefCell::new(&mut self.presence),
            host: RefCell::new(&mut self.host),
            failures: RefCell::new(&mut self.failures),
            workers: &self.workers,
            was_panicking: Cell::new(false),
        };
        let run = || {
            core.with(|scheduler| {
                scheduler.run_pass(&session, phase, || {
                    session.catch_up_with_owners(scheduler);
                    let result = body(scheduler, &session);
                    session.catch_up_with_owners(scheduler);
                    result
                })
            })
        };
        let result = this_thread(|slot| slot.set(Some(&session), run));
        assert!(self.damaged.is_none(), "{}", Conflict::WorldIsDamaged);
        result
    }
}

impl Session<'_> {
    /// Runs `body` with the pass that is running on this thread, and its session.
    #[inline(always)]
    #[track_caller]
    pub fn current<R>(body: impl FnOnce(Scheduler<'_>, &Session<'_>) -> R) -> R {
        Scheduler::current(
            #[inline(always)]
            |scheduler| {
                this_thread(
                    #[inline(always)]
                    |slot| {
                        slot.with(
                            #[inline(always)]
                            |session| body(scheduler, session.expect("a pass has a session")),
                        )
                    },
                )
            },
        )
    }

    /// Lends the world, and then stops the coroutines of owners that `body` took away.
    pub fn world<R>(
        &self,
        scheduler: Scheduler<'_>,
        body: impl FnOnce(&mut World) -> R,
    ) -> Result<R, Conflict> {
        self.note_panicking();
        self.lender.world(
            |world| {
                self.watch_owners(world, scheduler);
                body(world)
            },
            |world| self.repair(world),
            |world| {
                self.presence.borrow_mut().poll(world, scheduler);
                self.watch_owners(world, scheduler);
            },
        )
    }

    pub fn repair(&self, world: &mut World) -> bool {
        host::repair(world, self.presence.borrow().feed())
    }

    /// Has the host watch the new owners, and stops the coroutines of any that this takes away. It may run a user's code.
    #[inline]
    fn watch_owners(&self, world: &mut World, scheduler: Scheduler<'_>) {
        while self.watch_next_owner(world, scheduler) {
            if self.presence.borrow().unwatched.is_empty() {
                self.presence.borrow_mut().poll(world, scheduler);
            }
        }
    }

    /// Says whether there was one. They are taken one by one, so that a panic loses no other.
    #[inline]
    fn watch_next_owner(&self, world: &mut World, scheduler: Scheduler<'_>) -> bool {
        let next = || {
            let presence = &mut **self.presence.borrow_mut();
            presence.unwatched.pop().and_then(|owner| Some((owner, presence.feed()?.clone())))
        };
        let next = host::WATCHES_LATER.then(next).flatten();
        next.map(|(owner, feed)| host::watch(world, owner, &feed, scheduler)).is_some()
    }

    /// Has the host watch the owners that a restore has named. It leaves those that have gone to the next pass, as the saved game did.
    #[cfg(feature = "save")]
    pub fn watch_restored_owners(&self, scheduler: Scheduler<'_>) {
        if !self.presence.borrow().unwatched.is_empty() && host::WATCHES_LATER {
            self.note_panicking();
            let watch = |world: &mut World| while self.watch_next_owner(world, scheduler) {};
            _ = self.lender.world(watch, |world| self.repair(world), |_| ());
        }
    }

    #[inline]
    fn catch_up_with_owners(&self, scheduler: Scheduler<'_>) {
        if host::WATCHES_LATER && !self.presence.borrow().unwatched.is_empty() {
            self.check_owners(scheduler);
        }
    }

    /// Call this just before the world is lent. The flag is read only while it is, so a refused loan
    /// does no harm.
    pub fn note_panicking(&self) {
        if host::CAN_BE_DAMAGED && !self.lender.is_world_lent() {
            self.was_panicking.set(std::thread::panicking());
        }
    }

    /// Admits an immediate start, and says whether the world lets it run now.
    #[inline(always)]
    pub fn admit(
        &self,
        scheduler: Scheduler<'_>,
        start: &Start,
    ) -> Result<(Admitted, bool), NotStarted> {
        let (owner, may_run) = match start.owner {
            Some(entity) if self.lender.is_idle() => {
                self.presence.borrow_mut().heed_deactivations(scheduler);
                let (owner, is_active) = self.look_up(scheduler, entity);
                (Some(owner), is_active)
            }
            Some(entity) => (Some(self.presence.borrow_mut().admit(entity, scheduler)), false),
            None => (None, self.lender.is_idle()),
        };
        Ok((scheduler.admit(owner, start.options.as_ref(), true)?, may_run))
    }

    /// Makes `entity` an owner, and says whether it is in the world and active.
    ///
    /// # Panics
    ///
    /// If the world is lent.
    #[inline(never)]
    pub fn look_up(&self, scheduler: Scheduler<'_>, entity: Entity) -> (Owning, bool) {
        // The owners are brought up to date after each loan of the world.
        let (key, owners) = (key_of(entity), &scheduler.targets.owners);
        let (id, owner) = owners.intern(key);
        if !host::REUSES_IDS
            && owner.presence() == Presence::Active
            && self.lender.check_visible().is_ok()
        {
            return (Owning { id, key, place: owner.place.get() }, true);
        }
        let found = self.lender.find(entity).unwrap_or_else(|conflict| refuse(conflict));
        let presence = &mut **self.presence.borrow_mut();
        let is_unwatched = |feed| matches!(self.lender.is_watched(entity, feed), Ok(false));
        if found.is_some() && presence.feed().is_some_and(is_unwatched) {
            presence.unwatched.push(entity);
        }
        presence.confirm((id, key), found, scheduler)
    }
}

impl Host for Session<'_> {
    fn report(&self, fault: Fault) {
        let failure = Failure::from(fault);
        failure.log();
        self.failures.borrow_mut().record(failure);
    }

    fn describe(&self, owner: OwnerKey) -> String {
        format!("{:?}", entity_of(owner))
    }

    fn check_owners(&self, scheduler: Scheduler<'_>) {
        let polled = self.world(scheduler, |_| ());
        debug_assert!(matches!(polled, Ok(()) | Err(Conflict::WorldIsDamaged)));
    }

    fn would_miss_panic(&self) -> bool {
        let is_unwinding = std::thread::panicking() && !self.was_panicking.get();
        host::CAN_BE_DAMAGED && self.lender.is_world_lent() && !is_unwinding
    }

    #[cfg(segue_tables)]
    fn prefetch(&self, places: &[u64]) {
        places.iter().for_each(|&place| self.lender.prefetch(place));
    }

    fn spawn_job(&self, job: Box<dyn FnOnce() + Send>) -> Result<(), String> {
        self.workers.spawn(job)
    }
}
