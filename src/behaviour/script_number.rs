//! The ids of scripts, which outlast their nodes.

use std::num::NonZeroU64;

#[cfg(feature = "save")]
use serde::{Deserialize, Deserializer, Serialize, de};

use super::CoroutineId;

/// A script's id has this bit and its number in place of a scheduler's id.
const SCRIPT: NonZeroU64 = NonZeroU64::new(1 << 62).unwrap();

/// Counts up with each script that is started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "save", derive(Serialize))]
pub(crate) struct ScriptNumber(pub u64);

impl From<ScriptNumber> for CoroutineId {
    fn from(ScriptNumber(number): ScriptNumber) -> Self {
        Self { scheduler: SCRIPT | number, anchor: None, generation: 0 }
    }
}

impl CoroutineId {
    #[inline]
    pub(crate) fn script(self) -> Option<ScriptNumber> {
        let number = self.scheduler.get().checked_sub(SCRIPT.get());
        number.filter(|_| cfg!(feature = "save")).map(ScriptNumber)
    }
}

#[cfg(feature = "save")]
impl<'de> Deserialize<'de> for ScriptNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The scripts that are started later need numbers too.
        match u64::deserialize(deserializer)? {
            number if number < SCRIPT.get() / 2 => Ok(Self(number)),
            number => Err(de::Error::custom(format_args!("{number} is not the id of a script"))),
        }
    }
}
