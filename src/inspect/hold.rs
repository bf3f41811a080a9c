//! A hold, as inspection reports it.

use std::fmt;
use std::panic::Location;

use crate::behaviour::CoroutineId;

/// One [`Hold`](crate::Hold), as inspection reports it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct HoldInfo {
    /// The speed or time scale that is held, or `None` for a pause.
    pub speed: Option<f64>,
    /// The coroutine that took it, if one did.
    pub holder: Option<CoroutineId>,
    /// The name of that coroutine, while it is alive.
    pub holder_name: Option<&'static str>,
    /// The line that took it.
    pub location: &'static Location<'static>,
}

impl fmt::Display for HoldInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.speed {
            Some(speed) => write!(f, "{speed}x held")?,
            None => f.write_str("pause held")?,
        }
        match (self.holder_name, self.holder) {
            (Some(name), _) => write!(f, " by {name}")?,
            (None, Some(_)) => f.write_str(" by a coroutine that has ended")?,
            (None, None) => {}
        }
        write!(f, " at {}:{}", self.location.file(), self.location.line())
    }
}
