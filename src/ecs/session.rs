//! The scheduler's host for the length of one pass.

use std::cell::RefCell;

use legion::world::Allocate;
use legion::{Resources, World};

use super::Coroutines;
use super::access::Lender;
use super::failure::{Failure, Failures};
use super::owners::{Owner, Owners};
use crate::background::Workers;
use crate::scheduler::{Fault, Host, Pass};

pub(super) struct Session<'a> {
    pub lender: Lender<'a>,
    /// Like the scheduler, never borrowed while a behaviour's code runs.
    pub owners: RefCell<&'a mut Owners>,
    pub entity_ids: RefCell<&'a mut Allocate>,
    failures: RefCell<&'a mut Failures>,
    workers: &'a Workers,
}

impl Coroutines {
    /// Checks the owners, and runs `body` inside a pass.
    #[inline]
    pub(super) fn enter<R>(
        &mut self,
        world: &mut World,
        resources: &Resources,
        body: impl FnOnce(&Pass<'_>) -> R,
    ) -> R {
        self.owners.poll(world, &mut self.scheduler);
        let session = Session {
            lender: Lender::new(world, resources, self.columns.open()),
            owners: RefCell::new(&mut self.owners),
            entity_ids: RefCell::new(&mut self.entity_ids),
            failures: RefCell::new(&mut self.failures),
            workers: &self.workers,
        };
        let result = Pass::enter(&mut self.scheduler, &session, body);
        self.owners.release_gone(&self.scheduler);
        result
    }
}

impl Session<'_> {
    /// Runs `body` with the pass that is running on this thread, and its session.
    #[inline(always)]
    #[track_caller]
    pub fn current<R>(body: impl FnOnce(&Pass<'_>, &Session<'_>) -> R) -> R {
        Pass::current(|pass| {
            // SAFETY: `Coroutines::enter` is the only caller of `Pass::enter`, so every host is a
            // `Session`. `body` must take any lifetimes, so it can neither keep nor plant a borrow.
            body(pass, unsafe { &*std::ptr::from_ref(pass.host).cast::<Session<'_>>() })
        })
    }

    #[inline(always)]
    pub fn owner(&self, owner: u32) -> Option<Owner> {
        // SAFETY: the reference is gone before anything can borrow the cell again.
        unsafe { self.owners.try_borrow_unguarded() }.ok()?.get(owner).copied()
    }

    /// Lends the world, and then stops the coroutines of owners that `body` took away.
    pub fn world<R>(
        &self,
        pass: &Pass<'_>,
        body: impl FnOnce(&mut World) -> R,
    ) -> Result<R, &'static str> {
        self.lender.world(body, |world| self.owners.borrow_mut().poll(world, &mut pass.scheduler()))
    }

    /// Whether an owner is in the world and active.
    #[inline]
    pub fn confirm(&self, owner: u32) -> bool {
        self.lender.look(|world| self.owners.borrow_mut().confirm(owner, world))
    }
}

impl Host for Session<'_> {
    fn report(&self, fault: Fault) {
        let owner = self.owners.borrow().entity(fault.owner);
        let failure = Failure { id: fault.id, name: fault.name, owner, message: fault.message };
        failure.log();
        self.failures.borrow_mut().record(failure);
    }

    fn has_absent_owners(&self) -> bool {
        self.owners.borrow().has_absent()
    }

    fn is_absent(&self, owner: u32) -> bool {
        self.owners.borrow().is_absent(owner)
    }

    fn spawn_job(&self, job: Box<dyn FnOnce() + Send>) -> Result<(), String> {
        self.workers.spawn(job)
    }

    fn prefetch(&self, soon: &[u32], very_soon: &[u32]) {
        let owners = self.owners.borrow();
        soon.iter().for_each(|&owner| owners.prefetch(owner));
        for owner in very_soon.iter().filter_map(|&owner| owners.get(owner)) {
            self.lender.prefetch(owner.place);
        }
    }
}
