//! One fiber's row.

use std::cell::Cell;
use std::num::NonZeroU32;

use super::{Flags, Stack, State};
use crate::behaviour::{FiberId, FiberKey, OwnerKey, PhaseId, PhaseKey, Serial};
use crate::collections::{Id, Linked, Links};
use crate::time::{Clock, Deadline};

/// Its fields are cells, because a running behaviour can change any fiber, its own included.
#[repr(align(64))]
pub(crate) struct Fiber {
    pub stack: Stack,
    owner: Cell<Option<OwnerKey>>,
    /// Where the ECS layer last found the owner's components. It checks this before each use.
    place: Cell<u64>,
    state: Cell<State>,
    /// What `Ctx::dt` is multiplied by.
    dt_factor: Cell<f32>,
    /// The parts of a [`Deadline`], which would take more room as one field.
    deadline: Cell<f64>,
    clock: Cell<Option<Clock>>,
    serial: Cell<Serial>,
    home: Cell<PhaseId>,
    flags: Cell<Flags>,
    id: Cell<FiberId>,
    /// Counts the fibers that have had this row.
    generation: Cell<u32>,
}

const _: () = assert!(size_of::<Fiber>() == 64);

/// What a new fiber is given by its start or by its parent.
#[derive(Clone, Copy)]
pub(crate) struct Heritage {
    pub owner: Option<OwnerKey>,
    pub place: u64,
    pub home: PhaseId,
    pub flags: Flags,
    pub dt_factor: f32,
}

impl Default for Heritage {
    #[inline(always)]
    fn default() -> Self {
        Self { owner: None, place: 0, home: PhaseId(0), flags: Flags::NONE, dt_factor: 1.0 }
    }
}

impl Default for Fiber {
    /// A vacant row.
    fn default() -> Self {
        Self {
            stack: Stack::default(),
            owner: Cell::new(None),
            place: Cell::new(0),
            state: Cell::default(),
            dt_factor: Cell::new(1.0),
            deadline: Cell::new(0.0),
            clock: Cell::new(None),
            serial: Cell::default(),
            home: Cell::default(),
            flags: Cell::new(Flags::STOPPED),
            id: Cell::new(FiberId::from_raw(NonZeroU32::MAX)),
            generation: Cell::new(0),
        }
    }
}

impl Fiber {
    #[inline(always)]
    pub(super) fn begin(&self, id: FiberId, least_generation: u32, heritage: Heritage) {
        // Only a row that has never been used lacks its id.
        if self.id() != id {
            self.id.set(id);
            self.generation.set(least_generation);
        }
        self.state.set(State::Running);
        self.clock.set(None);
        self.owner.set(heritage.owner);
        self.place.set(heritage.place);
        self.home.set(heritage.home);
        self.flags.set(heritage.flags);
        self.dt_factor.set(heritage.dt_factor);
    }

    /// Makes the row vacant, and returns its next generation.
    #[inline(always)]
    pub(super) fn end(&self) -> u32 {
        debug_assert!(self.stack.top().is_none());
        self.state.set(State::default());
        self.flags.set(Flags::STOPPED);
        self.generation.update(|generation| generation + 1);
        self.generation()
    }

    /// What an arm or a child of this fiber inherits.
    #[inline(always)]
    pub fn heritage(&self) -> Heritage {
        Heritage {
            owner: self.owner(),
            place: self.place(),
            home: self.home(),
            flags: self.flags.get() & Flags::INHERITED,
            dt_factor: self.dt_factor(),
        }
    }

    #[inline(always)]
    pub fn id(&self) -> FiberId {
        self.id.get()
    }

    #[inline(always)]
    pub fn generation(&self) -> u32 {
        self.generation.get()
    }

    #[inline(always)]
    pub fn key(&self) -> FiberKey {
        FiberKey { id: self.id(), generation: self.generation() }
    }

    #[inline(always)]
    pub fn home(&self) -> PhaseId {
        self.home.get()
    }

    /// Names a phase of the frames that this fiber takes part in.
    #[inline(always)]
    pub fn phase_key(&self, phase: PhaseId) -> PhaseKey {
        PhaseKey::new(phase, self.is(Flags::SKIPPING))
    }

    #[inline(always)]
    pub fn home_key(&self) -> PhaseKey {
        self.phase_key(self.home())
    }

    #[inline(always)]
    pub fn owner(&self) -> Option<OwnerKey> {
        self.owner.get()
    }

    #[inline(always)]
    pub fn place(&self) -> u64 {
        self.place.get()
    }

    #[inline(always)]
    pub fn set_place(&self, place: u64) {
        self.place.set(place);
    }

    #[inline(always)]
    pub fn dt_factor(&self) -> f32 {
        self.dt_factor.get()
    }

    /// Has `Ctx::dt` follow a speed, unless the fiber runs in real time.
    #[inline]
    pub fn set_dt_factor(&self, speed: f64) {
        self.dt_factor.set(if self.is(Flags::REAL) { 1.0 } else { speed as f32 });
    }

    #[inline(always)]
    pub fn flags(&self) -> Flags {
        self.flags.get()
    }

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub fn is(&self, flags: Flags) -> bool {
        self.flags.get().has(flags)
    }

    #[inline(always)]
    pub fn set(&self, flags: Flags, on: bool) {
        self.flags.update(|old| old.with(flags, on));
    }

    #[inline(always)]
    pub fn state(&self) -> State {
        self.state.get()
    }

    #[inline(always)]
    pub fn set_state(&self, state: State) {
        self.state.set(state);
    }

    /// Has a fiber that is in its batch wait for the frame after the one whose tick is `now`.
    #[inline(always)]
    pub fn take_turn_in_frame(&self, now: u32) {
        if let State::NextFrame { batch, .. } = self.state() {
            self.set_state(State::NextFrame { batch, since: now });
        }
    }

    #[inline(always)]
    pub fn is_vacant(&self) -> bool {
        matches!(self.state(), State::Vacant(_))
    }

    /// The clock of its game-time waits.
    #[inline(always)]
    pub fn game_clock(&self) -> Clock {
        if self.is(Flags::REAL) { Clock::Real } else { Clock::game(self.is(Flags::FIXED)) }
    }

    /// The end of its current or latest timed wait or tween, if it has had one.
    #[inline(always)]
    pub fn deadline(&self) -> Option<Deadline> {
        Some(Deadline { clock: self.clock.get()?, value: self.deadline.get() })
    }

    /// Begins a new timed wait or tween, and returns the serial number of its deadline.
    #[inline(always)]
    pub fn begin_deadline(&self, deadline: Deadline) -> Serial {
        // This comes first, since reading it just after `clock` was written can stall the processor.
        let serial = Serial(self.serial.get().0.wrapping_add(1));
        self.serial.set(serial);
        self.move_deadline(deadline);
        self.set(Flags::PAST_DEADLINE | Flags::RETIMED, false);
        serial
    }

    /// Changes the deadline of the same wait or tween.
    #[inline(always)]
    pub fn move_deadline(&self, Deadline { clock, value }: Deadline) {
        self.clock.set(Some(clock));
        self.deadline.set(value);
    }

    #[cfg(feature = "save")]
    pub fn forget_deadline(&self) {
        self.clock.set(None);
    }

    /// The deadline, unless another has been begun since the one with this serial number.
    #[inline(always)]
    pub fn deadline_numbered(&self, serial: Serial) -> Option<Deadline> {
        self.deadline().filter(|_| self.serial.get() == serial)
    }
}

/// The links are part of the state, which must be one that has them.
impl Linked for Fiber {
    #[inline(always)]
    fn links(&self) -> Links {
        self.state().links()
    }

    #[inline(always)]
    fn set_links(&self, links: Links) {
        self.state.set(self.state().with_links(links));
    }
}
