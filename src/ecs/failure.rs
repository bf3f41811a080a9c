use std::fmt;
use std::panic::Location;

use crate::behaviour::CoroutineId;
use crate::host::{self, Entity};

/// The most failures that wait for `take_failures`. Later ones are only logged and counted.
const MOST_FAILURES: usize = 1024;

/// A panic or a NaN wait that ended a coroutine, or a panic in a post.
///
/// See [`Coroutines::take_failures`](crate::Coroutines::take_failures).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The coroutine that ended. A post has none.
    pub id: Option<CoroutineId>,
    /// Its [`Start::name`](crate::Start::name), or else the function that made it.
    pub name: &'static str,
    /// The entity that the failing code ran on.
    pub owner: Option<Entity>,
    /// What went wrong.
    pub message: String,
    /// The offending call, if segue refused one. Otherwise it is the line that started or awaited
    /// the behaviour that panicked, or that sent the post.
    pub location: &'static Location<'static>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.name)?;
        if let Some(owner) = self.owner {
            write!(f, " on {owner:?}")?;
        }
        write!(f, " failed: {}", self.message)
    }
}

impl std::error::Error for Failure {}

#[derive(Default)]
pub(crate) struct Failures {
    pub listed: Vec<Failure>,
    pub total: u64,
    /// Those that a host which reports failures itself has yet to take.
    pub unreported: Vec<Failure>,
}

impl Failures {
    pub(super) fn record(&mut self, failure: Failure) {
        self.total += 1;
        if host::REPORTS_FAILURES {
            self.unreported.push(failure.clone());
        }
        if self.listed.len() < MOST_FAILURES {
            self.listed.push(failure);
        }
    }
}

impl Failure {
    pub(super) fn log(&self) {
        if !host::REPORTS_FAILURES {
            crate::scheduler::log_quietly(|| log::error!("{self}"));
        }
    }
}
