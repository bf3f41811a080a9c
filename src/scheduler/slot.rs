//! The part of a fiber that every fiber has: 48 bytes.

use std::mem::offset_of;

use super::frames::Frame;
use crate::behaviour::Reason;
use crate::pool::Block;
use crate::table::{Linked, Links, NIL, Record};
use crate::time::{Clock, Ticket};

/// Where a fiber is. Only `Running`, `Listed`, `Listening` and the two `HeldFrame`s are ever seen
/// on a fiber that is being resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// In no queue.
    Running,
    /// In a list of starts, at the place in `token`.
    Queued,
    /// Due to start, but paused.
    HeldStart,
    /// In a run list, at the place in `token`.
    Listed,
    /// Paused, with one frame to wait.
    HeldFrame,
    /// Paused in the frame in which it was due.
    HeldFrameDue,
    /// Until `mark` on `clock`. Has a ticket in a wheel unless that cannot come.
    Timer,
    /// Has a ticket among the waiters of the phase in `mark`.
    Awaiting,
    /// Like `Awaiting`, but it was paused when the phase came.
    HeldPhase,
    /// Has a ticket among the listeners of the phase in `mark`.
    Listening,
    /// Until woken for the `Reason` in `mark`. `token` is the pass in which it last ran.
    Blocked,
    /// Has a ticket among the woken. `mark` is still the reason.
    Woken,
    /// A receiver inside a race that has an item to take, among the unsettled.
    Deferred,
    Forever,
    /// An arm whose parent has not yielded yet.
    Unlaunched,
    /// On the ready stack.
    Ready,
    /// Waits for its arms.
    Joining,
    /// Like `Joining`, with a winner that an earlier arm may still beat. Among the unsettled.
    Settling,
    /// An arm whose frame holds its result.
    Finished,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Flags(u8);

impl Flags {
    /// It will not be resumed again. Vacant slots have this too.
    pub const STOPPED: Self = Self(1);
    /// Some target that covers it is paused.
    pub const PAUSED: Self = Self(1 << 1);
    /// Inside `real_time`.
    pub const REAL: Self = Self(1 << 2);
    /// Its home is a fixed phase.
    pub const FIXED: Self = Self(1 << 3);
    /// Its parent awaits it.
    pub const ARM: Self = Self(1 << 4);
    /// Its clock stands still for it, so `mark` is the time left and not a deadline.
    pub const FROZEN: Self = Self(1 << 5);
    /// A timer that is paused and unpaused keeps its token, and may leave a twin ticket behind.
    /// A purge sets this to its own parity when it keeps one, and so knows to drop the rest.
    pub const PARITY: Self = Self(1 << 6);
    /// Started by a cleanup, in the pass in `mark`, and yet to run.
    pub const FROM_CLEANUP: Self = Self(1 << 7);

    /// Whether any of `flags` is set.
    #[inline]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    #[inline]
    pub fn set(&mut self, flags: Self, on: bool) {
        self.0 = self.0 & !flags.0 | (flags.0 * u8::from(on));
    }

    #[inline]
    pub const fn or(self, flags: Self) -> Self {
        Self(self.0 | flags.0)
    }

    #[inline]
    pub fn only(self, flags: Self) -> Self {
        Self(self.0 & flags.0)
    }
}

/// A fiber, as it may be kept past its end.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Handle {
    pub fiber: u32,
    pub generation: u32,
}

impl Handle {
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        u64::from(self.generation) << 32 | u64::from(self.fiber)
    }

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self { fiber: bits as u32, generation: (bits >> 32) as u32 }
    }
}

#[repr(C)]
pub(super) struct Slot {
    /// The top frame, which the slot owns along with those below it.
    pub block: Option<Block>,
    /// A deadline if there is a `clock`; otherwise as `state` says.
    pub mark: f64,
    pub generation: u32,
    /// Matches the fiber's one good ticket, or is as `state` says.
    pub token: u32,
    pub owner: u32,
    pub detail: u32,
    /// In the owner's ring, unless the fiber has its owner from its parent.
    pub links: Links,
    pub site: u32,
    pub state: State,
    pub flags: Flags,
    pub home: u8,
    pub clock: Clock,
}

const _: () = assert!(size_of::<Slot>() <= 48);

impl Slot {
    #[inline]
    pub fn top(&self) -> Frame {
        Frame { block: self.block.expect("segue bug: the fiber has no frame"), site: self.site }
    }

    #[inline]
    pub fn set_top(&mut self, frame: Frame) {
        (self.block, self.site) = (Some(frame.block), frame.site);
    }

    /// Empties the slot of a fiber that has no detail or ring, and says whether it may be used again.
    /// One that has spent its generations may not, so no id comes round twice.
    #[inline(always)]
    pub fn vacate(&mut self) -> bool {
        (self.state, self.flags, self.block) = (State::Running, Flags::STOPPED, None);
        self.generation += 1;
        self.generation < u32::MAX
    }

    /// The eight bytes that say what it runs, and where and how it waits, to compare at once.
    #[inline(always)]
    pub fn standing(&self) -> u64 {
        const SITE: usize = offset_of!(Slot, site);
        const { assert!(offset_of!(Slot, clock) == SITE + 7) };
        // SAFETY: these are the fields from `site` to `clock`, with no padding among them. Built from
        // those, the word would take a dozen instructions.
        unsafe { std::ptr::from_ref(self).byte_add(SITE).cast::<u64>().read_unaligned() }
    }

    /// Whether `ticket`, from a queue of fibers in `state`, is still good.
    #[inline]
    pub fn holds(&self, ticket: Ticket, state: State) -> bool {
        self.state == state && self.token == ticket.token
    }

    /// Enters a state whose `mark` is not a time.
    #[inline]
    pub fn note(&mut self, state: State, value: f64) {
        (self.state, self.mark, self.clock) = (state, value, Clock::None);
    }

    /// Waits to be woken for `reason`. `last_ran` is a pass.
    #[inline]
    pub fn block_for(&mut self, reason: f64, last_ran: u32) {
        self.note(State::Blocked, reason);
        self.token = last_ran;
    }

    #[inline]
    pub fn is_for(&self, reason: Reason) -> bool {
        self.mark == reason.value()
    }

    /// The clock of the fiber's game-time waits.
    #[inline]
    pub fn game_clock(&self) -> Clock {
        // A branch that is predicted lets a deadline be worked out before the slot has been read.
        if !self.flags.has(Flags::FIXED.or(Flags::REAL)) {
            return Clock::Game;
        }
        std::hint::cold_path();
        Clock::of_home(self.flags.has(Flags::FIXED))[usize::from(self.flags.has(Flags::REAL))]
    }
}

impl Record for Slot {
    fn vacant(generation: u32) -> Self {
        Self {
            block: None,
            mark: 0.0,
            site: 0,
            generation,
            token: 0,
            owner: NIL,
            detail: NIL,
            links: Links::NONE,
            state: State::Running,
            flags: Flags::STOPPED,
            home: 0,
            clock: Clock::None,
        }
    }

    #[inline]
    fn link(&mut self) -> &mut u32 {
        &mut self.token
    }

    fn floor(&self) -> u32 {
        self.generation
    }
}

impl Linked for Slot {
    #[inline]
    fn links(&self) -> Links {
        self.links
    }

    #[inline]
    fn links_mut(&mut self) -> &mut Links {
        &mut self.links
    }
}
