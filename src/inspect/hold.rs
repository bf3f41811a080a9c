//! A hold or a permit, as inspection reports it.

use std::fmt;
use std::panic::Location;

use crate::behaviour::{CoroutineId, Line};
use crate::host::Entity;

/// One [`Hold`](crate::Hold), or one permit of a semaphore, as inspection reports it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct HoldInfo {
    /// The speed or time scale that is held, or `None` for a pause or a permit.
    pub speed: Option<f64>,
    /// The coroutine that took it, if one did.
    pub holder: Option<CoroutineId>,
    /// The name of that coroutine, while it is alive.
    pub holder_name: Option<&'static str>,
    /// Its entity, while it is alive.
    pub holder_owner: Option<Entity>,
    /// The line that took it.
    pub location: &'static Location<'static>,
    pub(super) is_permit: bool,
}

impl fmt::Display for HoldInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        #[cfg(segue_host = "bevy")]
        if self.location == crate::host::DISABLED {
            return f.write_str("its entity is `Disabled`");
        }
        match self.speed {
            Some(speed) => write!(f, "speed {speed} held")?,
            None if self.is_permit => f.write_str("permit held")?,
            None => f.write_str("pause held")?,
        }
        match (self.holder_name, self.holder) {
            (Some(name), _) => write!(f, " by {name}")?,
            (None, Some(_)) => f.write_str(" by a coroutine that has ended")?,
            (None, None) => {}
        }
        if let Some(owner) = self.holder_owner {
            write!(f, " on {owner:?}")?;
        }
        write!(f, " at {}", Line(self.location))
    }
}
