//! What the scheduler keeps in a node's header.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::panic::Location;

use super::Flags;
use super::state::{Mark, Since, StateCell};
use crate::behaviour::{AnchorId, Kind, OwnerKey, PhaseId, Serial};
use crate::clock::{Clock, Deadline};
use crate::collections::Id;
use crate::raw::LineOrNumber;

/// What a node is to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Role {
    /// The child of a `yield_from!`.
    Called,
    /// A started coroutine that has no parent.
    Root,
    Arm(Kind),
    /// A wait that runs code, such as `until`. Its parent asks for no result.
    Wait,
    /// A coroutine from `start_child`. Its parent does not wait for it.
    Started,
}

impl Role {
    /// Whether it is a coroutine of its own, with its own id and failures.
    #[inline]
    pub fn is_coroutine(self) -> bool {
        matches!(self, Self::Root | Self::Started)
    }
}

/// Which child of its parent a node is, and the flags that come with that.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub role: Role,
    pub position: u32,
    pub flags: Flags,
    /// Whether it is made before any other arm of its scope. It is set for any node that is not an arm.
    pub is_made_first: bool,
}

impl From<Role> for Seat {
    #[inline]
    fn from(role: Role) -> Self {
        Self { role, position: 0, flags: Flags::NONE, is_made_first: true }
    }
}

impl Seat {
    /// An arm of a scope whose arms are made from the first to the last. Each is the last until the scope is launched.
    #[inline]
    pub fn arm(kind: Kind, position: u32) -> Self {
        let flags = Flags::LAST_ARM.with(Flags::IN_RACE, kind == Kind::Race);
        Self {
            role: Role::Arm(kind),
            position,
            flags: flags.with(Flags::CHECKED, kind == Kind::Select && position > 0),
            is_made_first: position == 0,
        }
    }

    /// The seats of two arms. The second is made first, so that they need not be put in order.
    #[inline]
    pub fn pair(kind: Kind) -> [Self; 2] {
        let [first, second] = [Self::arm(kind, 0), Self::arm(kind, 1)];
        [
            Self { flags: first.flags & !Flags::LAST_ARM, is_made_first: false, ..first },
            Self { is_made_first: true, ..second },
        ]
    }
}

/// What a root is given by its start.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub owner: Option<OwnerKey>,
    pub place: u64,
    pub home: PhaseId,
    pub flags: Flags,
}

/// A line, and the real time at which a node came to it.
pub(crate) type Stay = (&'static Location<'static>, f32);

/// The compiler may make several copies of one location, so different addresses do not settle this.
#[inline(always)]
pub(super) fn is_same_line(a: &Location<'_>, b: &Location<'_>) -> bool {
    // Comparing whole paths could take a call, which would cost every wait some registers.
    #[inline(always)]
    fn file<'a>(of: &Location<'a>) -> (usize, Option<&'a [u8; 16]>) {
        (of.file().len(), of.file().as_bytes().last_chunk())
    }

    a.line() == b.line() && file(a) == file(b)
}

/// The positions in `Record::words`.
#[derive(Clone, Copy)]
enum Word {
    Deadline,
    /// The anchor in the low half, then the home, and the serial number in the top 16 bits.
    Small,
    Tally,
    Speed,
    Owner,
    Place,
}

const HOME_SHIFT: u32 = 32;
const SERIAL_SHIFT: u32 = 48;

/// Its fields are cells, because a running behaviour can change any node, its own included. What a resume
/// reads comes last, next to the frame.
#[repr(C)]
pub(crate) struct Record {
    /// The line that started a coroutine, or the position of any other node.
    origin: Cell<LineOrNumber>,
    pub(super) since: Since,
    /// Counts the nodes that have had this block, and wraps.
    generation: Cell<u32>,
    /// The real time at which it began to wait on its line. It means nothing while it `shares_line`.
    wait_began: Cell<f32>,
    pub(super) state: StateCell,
    role: Cell<Role>,
    /// What a child copies from its parent, as an array so that the copy takes a few wide moves. See `Word`.
    words: Cell<[u64; 6]>,
    /// The line of its latest wait. Until it has one, as in segue's own behaviours, this is the line that started or awaited it.
    waits_at: Cell<&'static Location<'static>>,
    flags: Cell<Flags>,
    pub(super) mark: Mark,
}

impl Default for Record {
    /// The record of a block that no node has used.
    fn default() -> Self {
        Self {
            origin: Cell::new(LineOrNumber::of_number(0)),
            since: Since::default(),
            generation: Cell::new(0),
            wait_began: Cell::new(0.0),
            state: StateCell::default(),
            role: Cell::new(Role::Root),
            words: Cell::new([0, 0, 0, 1f64.to_bits(), 0, 0]),
            waits_at: Cell::new(Location::caller()),
            flags: Cell::new(Flags::STOPPED),
            mark: Mark::default(),
        }
    }
}

/// Where a node comes from.
impl Record {
    #[inline(always)]
    fn begin(&self, role: Role, origin: LineOrNumber, line: &'static Location<'static>) {
        self.generation.update(|generation| generation.wrapping_add(1));
        self.waits_at.set(line);
        self.role.set(role);
        self.origin.set(origin);
        self.state.begin();
    }

    #[inline(always)]
    pub(super) fn begin_with(&self, origin: Origin, anchor: AnchorId, start: Stay) {
        self.begin(Role::Root, LineOrNumber::of_line(start.0), start.0);
        self.set_stay(start);
        let small = u64::from(anchor.raw().get()) | u64::from(origin.home.0) << HOME_SHIFT;
        self.word(Word::Tally).set(0);
        self.word(Word::Small).set(small);
        self.word(Word::Speed).set(1f64.to_bits());
        self.set_owner(origin.owner, origin.place);
        self.flags.set(origin.flags | Flags::ALWAYS);
    }

    /// Copies all that a resume needs from the parent, so that a resume reads no other node.
    #[inline(always)]
    pub(super) fn begin_under(
        &self,
        parent: &Self,
        Seat { role, position, flags, .. }: Seat,
        line: &'static Location<'static>,
    ) {
        self.words.set(parent.words.get());
        self.flags.set(parent.flags() & Flags::INHERITED | flags);
        let origin = match role {
            Role::Started => LineOrNumber::of_line(line),
            _ => LineOrNumber::of_number(position),
        };
        self.begin(role, origin, line);
    }

    /// Goes on from where a child has ended that has the same anchor and speed. It takes over the child's deadline, its
    /// place, and these `other` flags.
    #[inline(always)]
    pub fn go_on_from(&self, child: &Self, other: Flags) {
        let taken = Flags::DEADLINE | other;
        self.flags.set(self.flags() & !(taken | Flags::RETIMED) | child.flags() & taken);
        self.words.set(child.words.get());
    }

    /// Like `go_on_from`, for any child.
    pub fn take_deadline(&self, child: &Self) {
        let own = self.words.get();
        self.go_on_from(child, Flags::NONE);
        [Word::Speed, Word::Owner, Word::Place]
            .into_iter()
            .for_each(|word| self.word(word).set(own[word as usize]));
        self.word(Word::Small)
            .update(|small| small >> 32 << 32 | u64::from(own[Word::Small as usize] as u32));
    }

    /// Makes it an anchor below its parent's.
    pub fn set_anchor(&self, anchor: AnchorId) {
        self.word(Word::Small).update(|small| small >> 32 << 32 | u64::from(anchor.raw().get()));
        self.set(Flags::ANCHOR, true);
    }

    #[inline(always)]
    pub fn set_owner(&self, owner: Option<OwnerKey>, place: u64) {
        self.word(Word::Owner).set(owner.map_or(0, |owner| owner.0.get()));
        self.set_place(place);
    }
}

impl Record {
    #[inline(always)]
    fn word(&self, word: Word) -> &Cell<u64> {
        &self.words.as_array_of_cells()[word as usize]
    }

    /// The line that started it, if it is a coroutine.
    pub fn started_at(&self) -> Option<&'static Location<'static>> {
        self.origin.get().line()
    }

    #[inline(always)]
    pub fn waits_at(&self) -> &'static Location<'static> {
        self.waits_at.get()
    }

    /// See `Node::shares_line`.
    #[inline(always)]
    pub fn stay(&self) -> Stay {
        (self.waits_at(), self.wait_began.get())
    }

    #[inline(always)]
    pub fn set_stay(&self, (line, began): Stay) {
        self.waits_at.set(line);
        self.wait_began.set(began);
    }

    /// Notes that it waits on this line, since `now` unless its last wait was there too.
    #[inline(always)]
    pub fn wait_at(&self, line: &'static Location<'static>, now: impl FnOnce() -> f32) {
        if !std::ptr::eq(self.waits_at(), line) && !is_same_line(self.waits_at.replace(line), line)
        {
            self.wait_began.set(now());
        }
    }

    #[inline(always)]
    pub fn generation(&self) -> u32 {
        self.generation.get()
    }

    #[inline(always)]
    pub fn role(&self) -> Role {
        self.role.get()
    }

    /// Which arm it is, or 0 if it is awaited by itself. It must not be a coroutine.
    #[inline(always)]
    pub fn position(&self) -> u32 {
        debug_assert!(self.started_at().is_none());
        self.origin.get().number()
    }

    /// The nearest of this node and its ancestors that is an anchor.
    #[inline(always)]
    pub fn anchor(&self) -> Option<AnchorId> {
        AnchorId::from_index(self.word(Word::Small).get() as u32)
    }

    #[inline(always)]
    pub fn has_anchor_of(&self, other: &Self) -> bool {
        self.word(Word::Small).get() as u32 == other.word(Word::Small).get() as u32
    }

    #[inline(always)]
    pub fn home(&self) -> PhaseId {
        PhaseId((self.word(Word::Small).get() >> HOME_SHIFT) as u8)
    }

    #[inline(always)]
    pub fn owner(&self) -> Option<OwnerKey> {
        NonZeroU64::new(self.word(Word::Owner).get()).map(OwnerKey)
    }

    /// Where the ECS layer last found the owner's components. It checks this before each use.
    #[inline(always)]
    pub fn place(&self) -> u64 {
        self.word(Word::Place).get()
    }

    #[inline(always)]
    pub fn set_place(&self, place: u64) {
        self.word(Word::Place).set(place);
    }

    #[inline(always)]
    pub fn flags(&self) -> Flags {
        self.flags.get()
    }

    #[inline(always)]
    pub fn set_flags(&self, flags: Flags) {
        self.flags.set(flags);
    }

    /// Whether any of `flags` is set.
    #[inline]
    pub fn is(&self, flags: Flags) -> bool {
        self.flags.get().has(flags)
    }

    #[inline]
    pub fn set(&self, flags: Flags, on: bool) {
        self.flags.update(|old| old.with(flags, on));
    }
}

/// Time.
impl Record {
    /// The product of the speeds that cover it, or 1 inside `real_time`.
    #[inline(always)]
    pub fn speed(&self) -> f64 {
        f64::from_bits(self.word(Word::Speed).get())
    }

    /// Inside `no_drift`, the length of the row of waits that ends at its deadline. Elsewhere, it is the time from the
    /// beginning of a tween to its deadline, or the number of periods that a repeat has run.
    #[inline(always)]
    pub fn tally(&self) -> f64 {
        f64::from_bits(self.word(Word::Tally).get())
    }

    /// Gives what it was before.
    #[inline(always)]
    pub fn set_tally(&self, tally: f64) -> f64 {
        f64::from_bits(self.word(Word::Tally).replace(tally.to_bits()))
    }

    #[inline(always)]
    pub fn serial(&self) -> Serial {
        Serial((self.word(Word::Small).get() >> SERIAL_SHIFT) as u16)
    }

    /// Takes the speed of the targets that cover it, unless it runs in real time.
    #[inline]
    pub fn set_speed(&self, speed: f64) {
        let speed = if self.is(Flags::REAL) { 1.0 } else { speed };
        self.word(Word::Speed).set(speed.to_bits());
        self.set(Flags::STILL, speed == 0.0);
    }

    /// How many seconds of its own time pass in one second of `clock`.
    #[inline]
    pub fn rate(&self, clock: Clock) -> f64 {
        match clock.heeds_speed() {
            _ if self.is(Flags::PAUSED) => 0.0,
            true => self.speed(),
            false => 1.0,
        }
    }

    /// The clock of its game-time waits.
    #[inline]
    pub fn game_clock(&self) -> Clock {
        if self.is(Flags::REAL) { Clock::Real } else { Clock::game(self.is(Flags::FIXED)) }
    }

    /// The clock that counts its frames.
    #[inline]
    pub fn frame_clock(&self) -> Clock {
        Clock::frames(self.is(Flags::FIXED))
    }

    /// The end of its current or latest timed wait or tween. It means nothing unless it `has_deadline`.
    #[inline]
    pub fn deadline(&self) -> Deadline {
        let clock = match (self.flags() & Flags::CLOCK).0 >> Flags::CLOCK.0.trailing_zeros() {
            0 => Clock::Game,
            1 => Clock::Fixed,
            2 => Clock::Real,
            3 => Clock::Frames,
            _ => Clock::Steps,
        };
        Deadline { clock, value: f64::from_bits(self.word(Word::Deadline).get()) }
    }

    /// Like `deadline`, and quicker, for one that is known to be in seconds.
    #[inline(always)]
    pub fn deadline_in_seconds(&self) -> Deadline {
        let number = self.flags().0 >> Flags::CLOCK.0.trailing_zeros();
        let clock = match number % 4 {
            0 => Clock::Game,
            1 => Clock::Fixed,
            2 => Clock::Real,
            _ => Clock::Frames,
        };
        Deadline { clock, ..self.deadline() }
    }

    #[inline]
    pub fn has_deadline(&self) -> bool {
        self.is(Flags::HAS_DEADLINE)
    }

    /// Begins a new timed wait or tween, and returns the serial number of its deadline.
    #[inline]
    pub fn begin_deadline(&self, deadline: Deadline) -> Serial {
        self.word(Word::Small).update(|small| small.wrapping_add(1 << SERIAL_SHIFT));
        self.set(Flags::PAST_DEADLINE | Flags::RETIMED, false);
        self.move_deadline(deadline);
        self.serial()
    }

    /// Changes the deadline of the same wait or tween.
    #[inline]
    pub fn move_deadline(&self, Deadline { clock, value }: Deadline) {
        let clock = Flags((clock as u32) << Flags::CLOCK.0.trailing_zeros());
        self.flags.update(|flags| flags & !Flags::CLOCK | clock | Flags::HAS_DEADLINE);
        self.word(Word::Deadline).set(value.to_bits());
    }
}
