use std::fmt;
use std::panic::Location;

use crate::behaviour::{CoroutineId, Line};
use crate::host::{self, Entity, entity_of};
use crate::scheduler::{Calls, Fault};

/// The most failures that wait for `take_failures`. Later ones are only logged and counted.
const MOST_FAILURES: usize = 1024;

/// A panic or a NaN wait that ended a coroutine, or a panic in a post.
///
/// It prints with its line and its chain of calls. See [`Coroutines::take_failures`](crate::Coroutines::take_failures).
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
    /// The behaviour that failed, and then each one above it, with the line that awaited or started each. A chain of more than 64
    /// loses its middle. A post has none.
    #[doc(alias = "backtrace", alias = "stack")]
    pub calls: Vec<(&'static str, &'static Location<'static>)>,
    left_out: usize,
}

impl From<Fault> for Failure {
    fn from(Fault { id, name, owner, message, location, calls }: Fault) -> Self {
        let (Calls { listed, left_out }, owner) = (calls, owner.map(entity_of));
        Self { id: Some(id), name, owner, message, location, calls: listed, left_out }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.name)?;
        if let Some(owner) = self.owner {
            write!(f, " on {owner:?}")?;
        }
        f.write_str(" failed")?;
        if self.calls.first().is_none_or(|(_, line)| *line != self.location) {
            write!(f, " at {}", Line(self.location))?;
        }
        write!(f, ": {}", self.message)?;
        for (at, &(name, line)) in self.calls.iter().enumerate() {
            if self.left_out > 0 && at == self.calls.len() / 2 {
                write!(f, "\n    in {} more", self.left_out)?;
            }
            write!(f, "\n    in `{name}`, called at {}", Line(line))?;
        }
        Ok(())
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
    pub(super) fn of_post(message: String, location: &'static Location<'static>) -> Self {
        let (id, owner, calls, left_out) = Default::default();
        Self { id, name: "post", owner, message, location, calls, left_out }
    }

    pub(super) fn log(&self) {
        if !host::REPORTS_FAILURES {
            crate::scheduler::log_quietly(|| log::error!("{self}"));
        }
    }
}
