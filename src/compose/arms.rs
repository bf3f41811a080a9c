//! The steps that `race`, `all` and their kin share.

use std::any::Any;
use std::marker::PhantomData;
use std::panic::Location;

use super::{Call, Room};

use crate::behaviour::{Behaviour, Request, Step, YieldInstruction};
use crate::scheduler::{Binding, Scheduler, finished};
use crate::tree::Seat;

/// An arm that has its block of the pool, and waits for its behaviour.
#[must_use]
pub(crate) struct Arm<B> {
    seat: Seat,
    /// It is `None` for a wait that runs code, whose own node becomes the arm.
    room: Option<Room<B>>,
}

impl<B> Arm<B> {
    /// An arm of a scope of the running node. The behaviour is only looked at.
    ///
    /// Once it has made all its arms, the node yields `launch()`, and takes the results of those that have finished with
    /// `Call::result`. The scheduler holds all the state in between.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new<T: Send + 'static>(seat: Seat, behaviour: &B) -> Self
    where
        B: Behaviour<T>,
    {
        let wait = (behaviour as &dyn Any).downcast_ref();
        let runs_code = matches!(wait, Some(YieldInstruction { request: Request::Child(_), .. }));
        Self { seat, room: if runs_code { None } else { Some(Room::for_child(behaviour)) } }
    }

    /// The arm has the line on which its parent waits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fill<T: Send + 'static>(self, behaviour: B) -> Call<B>
    where
        B: Behaviour<T>,
    {
        self.fill_from(behaviour, None)
    }

    /// `location` is the line on which the parent is about to wait for the arm, if that is a user's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fill_from<T: Send + 'static>(
        self,
        behaviour: B,
        location: Option<&'static Location<'static>>,
    ) -> Call<B>
    where
        B: Behaviour<T>,
    {
        match self.room {
            Some(room) => room.fill(behaviour, self.seat, location),
            None => launch_wait(behaviour, self.seat, location),
        }
        Call(PhantomData)
    }
}

#[inline]
fn launch_wait(mut wait: impl Any, seat: Seat, location: Option<&'static Location<'static>>) {
    if let Some(YieldInstruction { request: Request::Child(launch), line }) =
        (&mut wait as &mut dyn Any).downcast_mut()
    {
        Scheduler::current(|scheduler| {
            let arm = scheduler.add_wait(launch(), seat, location);
            scheduler.note_line(arm, *line);
        });
    }
}

/// Adds the only arm of a scope, its two arms, or the next of any number. It is a macro so that a large behaviour is
/// copied only once.
macro_rules! add_arms {
    (@ $seat:expr, $behaviour:ident) => {
        $crate::compose::Arm::new($seat, &$behaviour).fill($behaviour)
    };
    ($kind:expr; $only:ident) => {
        add_arms!(@ $crate::tree::Seat::arm($kind, 0), $only)
    };
    ($kind:expr; $first:ident, $second:ident) => {{
        // A closure that never runs drops what it has captured in the order of first use.
        _ = std::mem::size_of_val(&$first);
        let second = add_arms!(@ $crate::tree::Seat::pair($kind)[1], $second);
        (add_arms!(@ $crate::tree::Seat::pair($kind)[0], $first), second)
    }};
    ($kind:expr; $position:expr => $next:ident) => {
        add_arms!(@ $crate::tree::Seat::arm($kind, $position), $next)
    };
}

pub(crate) use add_arms;

/// Changes the arm of a `Kind::Rebound` scope that has just been added.
#[inline]
pub(crate) fn rebind(binding: Binding) {
    Scheduler::current(|scheduler| scheduler.rebind(binding));
}

/// Hands over to the arms that have been added.
#[inline]
pub(crate) fn launch() -> YieldInstruction {
    Step::Join.into()
}

/// The position of the arm that has won. There is none if a timeout has expired, or an `on` has lost its entity.
#[inline(always)]
pub(crate) fn winner() -> Option<u32> {
    finished(Scheduler::current(
        #[inline(always)]
        |scheduler| scheduler.winner(),
    ))
}
