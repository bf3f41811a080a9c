//! What a restore could not bring back as it was.

use std::fmt;

use crate::behaviour::CoroutineId;
use crate::ecs::Entity;

/// A script or a tag that [`Snapshot::restore`](super::Snapshot::restore) could not bring back exactly.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The name that the script was saved with. For [`Cause::UnknownTag`], it is the tag's.
    pub name: String,
    /// The script's id. A tag has none.
    pub id: Option<CoroutineId>,
    /// The script's entity.
    pub owner: Option<Entity>,
    /// What was wrong, which also says what became of the script.
    pub cause: Cause,
}

/// The cause of a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The script has another `VERSION` now. It starts again from its checkpoint.
    NewVersion,
    /// The script's replay did not match its journal. It starts again from its checkpoint.
    Diverged,
    /// No registered script has that name. It is dropped.
    UnknownScript,
    /// The checkpoint no longer decodes, or its `run` panics. The script is dropped.
    BadCheckpoint,
    /// The script's home phase is not registered. It is dropped.
    UnknownPhase,
    /// The script's entity is missing or `Inactive`. It is dropped.
    MissingOwner,
    /// The `Config::limit` has been reached. The script is dropped.
    Limit,
    /// No registered tag has that name. Scripts go on without it, and what was set on it is dropped.
    UnknownTag,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.cause == Cause::UnknownTag { "tag" } else { "script" };
        write!(f, "the {what} `{}`", self.name)?;
        if let Some(owner) = self.owner {
            write!(f, " on {owner:?}")?;
        }
        f.write_str(match self.cause {
            Cause::NewVersion => " has a new version, and starts again from its checkpoint",
            Cause::Diverged => {
                " did not replay as it had run, and starts again from its checkpoint"
            }
            Cause::UnknownScript | Cause::UnknownTag => " is not registered, and was dropped",
            Cause::BadCheckpoint => " cannot run from its saved checkpoint, and was dropped",
            Cause::UnknownPhase => " is at home in a phase that is not registered, and was dropped",
            Cause::MissingOwner => " was dropped, because its entity is missing or inactive",
            Cause::Limit => " was dropped, because the limit of coroutines is reached",
        })
    }
}

impl std::error::Error for Problem {}
