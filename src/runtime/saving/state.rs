//! What a snapshot keeps of the scheduler.
//!
//! These types are part of the stored format, in which fields and variants go by position. Changing one
//! takes a new format version and a migration.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::behaviour::{OwnerKey, Phase, ScriptNumber};
use crate::queue::Position;
use crate::runtime::retime::Retiming;
use crate::time::{Clock, Deadline};

/// A name, which is borrowed from the program until it has been through a file.
pub(crate) type Name = Cow<'static, str>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PhaseName {
    /// A position in `NUMBERED`.
    BuiltIn(u8),
    Custom(Name),
    CustomFixed(Name),
}

impl PhaseName {
    /// A new built-in phase goes at the end, wherever in the frame it runs.
    pub const NUMBERED: [Phase; Phase::BUILT_IN.len()] = [
        Phase::EarlyUpdate,
        Phase::EarlyFixedUpdate,
        Phase::FixedUpdate,
        Phase::LateFixedUpdate,
        Phase::Update,
        Phase::LateUpdate,
        Phase::EndOfFrame,
    ];
}

impl From<Phase> for PhaseName {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Custom(name) => Self::Custom(name.into()),
            Phase::CustomFixed(name) => Self::CustomFixed(name.into()),
            _ => Self::BuiltIn(Self::NUMBERED.iter().take_while(|&&it| it != phase).count() as u8),
        }
    }
}

impl fmt::Display for PhaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(at) => write!(f, "number {at}"),
            Self::Custom(name) | Self::CustomFixed(name) => f.write_str(name),
        }
    }
}

/// A phase that the game has run, and where in the frame. `skip_ahead` needs to know.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PhaseState {
    pub name: PhaseName,
    pub position: Position,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Wait {
    Start,
    /// The script has been stopped, and has yet to clean up.
    Cleanup,
    /// `due_in` is the tick in which it was due already, if it was.
    NextFrame {
        due_in: Option<u32>,
    },
    Timer,
    Phase(PhaseName),
    Turn {
        is_receiver: bool,
    },
    Message,
    Ended(ScriptNumber),
    Despawned(OwnerKey),
    AskedToStop,
    Arms,
    Parent,
    Forever,
}

/// Which of a script's fibers an arm is.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Seat {
    /// The position of its parent in the script's list of fibers.
    pub parent: u32,
    /// How many scopes the parent has outside the one that it is an arm of.
    pub scope: u32,
    pub position: u32,
}

/// One fiber of a script. The list of them is sorted by seat, and begins with the script's own.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FiberState {
    pub(super) seat: Seat,
    pub wait: Wait,
    pub stamp: u64,
    pub(super) is_paused: bool,
    /// Whether a pause has taken it out of its wait.
    pub(super) is_set_aside: bool,
    pub(super) is_asked: bool,
    /// Whether its top frame has returned. A pause may keep it from going on from there.
    pub(super) has_returned: bool,
    /// The arm that has won its innermost scope, if a pause keeps the fiber from going on from there.
    pub(super) winner: Option<u32>,
    pub(super) timing: Option<Timing>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Timing {
    pub deadline: Deadline,
    /// The rate that the deadline was made for.
    pub rate: f64,
    pub is_past: bool,
    /// The length of its chain inside `no_drift`.
    pub chain: f64,
    pub retiming: Option<Retiming>,
    pub memo: f64,
}

impl FiberState {
    /// Whether a scheduler could have written this. A file may hold anything.
    pub fn is_valid(&self) -> bool {
        let is_valid = |Timing { deadline, rate, chain, retiming, memo, .. }| {
            let is_counted = |clock: Clock| clock.heeds_speed() || rate == 0.0 || rate == 1.0;
            let amounts = [rate, chain, memo].into_iter().all(|amount| amount >= 0.0);
            let times = deadline.value > f64::NEG_INFINITY && is_counted(deadline.clock);
            amounts && times && rate.is_finite() && retiming.is_none_or(Retiming::is_valid)
        };
        self.stamp < 1 << 62 && self.timing.map_or(self.wait != Wait::Timer, is_valid)
    }

    /// The state of a script's own fiber before its first step.
    pub fn restarted(&self) -> Self {
        let (wait, is_set_aside, winner, timing) = (Wait::Start, false, None, None);
        Self { wait, is_set_aside, winner, timing, ..*self }
    }
}
