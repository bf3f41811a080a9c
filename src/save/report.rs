//! What a save, a load or a rollback could not keep as it was.

use std::fmt::{self, Display};

use super::table::Scripts;
use crate::behaviour::{AnchorId, CoroutineId};
use crate::ecs::Coroutines;
use crate::host::{Entity, entity_of};
use crate::scheduler::{Scheduler, log_quietly};

/// Something that a save, a load or a rollback could not keep exactly. It prints as a sentence that says what and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The name of the script, or of whatever else the [`Cause`] is about.
    pub name: String,
    /// The id of the script or the coroutine, if it is about one.
    pub id: Option<CoroutineId>,
    /// The entity that it is about.
    pub owner: Option<Entity>,
    /// What was wrong, which also says what became of it.
    pub cause: Cause,
    /// It follows the words for the cause.
    pub(crate) detail: String,
}

/// The cause of a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The script's code makes other calls than its journal has. It goes on, and passes over the calls that it had made. If
    /// it was saved in format 1, it starts again from its checkpoint.
    Diverged,
    /// A script that has diverged does not make a call, because the save may have had that effect already. Label the calls that
    /// look alike to avoid this.
    LeftOut,
    /// The script was saved in format 1, with another `VERSION`. It starts again from its checkpoint.
    NewVersion,
    /// The script has changed so that it could go on only by repeating an effect or misreading a result. It is stopped.
    Stopped,
    /// The script holds a collection, such as a `HashSet`, that came back in another order. It goes on.
    Reordered,
    /// The script no longer receives a message that was waiting for it, or that no longer decodes. The message is dropped.
    LostMessage,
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
    /// No registered tag or type of tag has that name, or the value no longer decodes. Scripts go on without it, and what was set on it is dropped.
    UnknownTag,
    /// A coroutine that is not a script cannot be saved or brought back. See [`Start::cosmetic`](crate::Start::cosmetic).
    NotAScript,
    /// A hold that no script has taken cannot be saved. The name is the line that took it.
    UnsavedHold,
    /// A component is not registered, and is left out. See [`Saver::skip_unknown`](super::Saver::skip_unknown).
    #[cfg(segue_tables)]
    UnknownComponent,
    /// A resource in the save is not registered, and is left out. See [`Saver::skip_unknown`](super::Saver::skip_unknown).
    #[cfg(segue_tables)]
    UnknownResource,
    /// A registered resource is not in the save, and keeps the value that it had before the load.
    #[cfg(segue_tables)]
    MissingResource,
    /// The `World` was replaced by a new one, which has none of your subscriptions and does not take the `CommandBuffer`s that
    /// were made for the old one. See [`History`](super::History).
    #[cfg(segue_host = "legion")]
    NewWorld,
    /// Something that is saved refers to an entity that is not [`Persistent`](super::Persistent). After a load, it refers to none.
    #[cfg(segue_host = "bevy")]
    UnsavedEntity,
}

impl Problem {
    pub(crate) fn new(cause: Cause, name: impl Display) -> Self {
        Self { name: name.to_string(), id: None, owner: None, cause, detail: String::new() }
    }

    pub(crate) fn because(self, detail: impl Display) -> Self {
        Self { detail: detail.to_string(), ..self }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, fate) = match self.cause {
            Cause::Diverged => ("script", "has changed since the save"),
            Cause::LeftOut => {
                ("script", "has left out a call that it may have made before the save")
            }
            Cause::NewVersion => {
                ("script", "has a new version, and starts again from its checkpoint")
            }
            Cause::Stopped => ("script", "cannot go on, and was stopped"),
            Cause::Reordered => (
                "script",
                "holds a collection that came back in another order; use a `BTreeSet`, a `BTreeMap` or a `Vec`",
            ),
            Cause::LostMessage => ("script", "has lost a message"),
            Cause::UnknownScript => {
                ("script", "is not registered or no longer decodes, and was dropped")
            }
            Cause::BadCheckpoint => {
                ("script", "cannot run from its saved checkpoint, and was dropped")
            }
            Cause::UnknownPhase => {
                ("script", "is at home in a phase that is not registered, and was dropped")
            }
            Cause::MissingOwner => {
                ("script", "was dropped, because its entity is missing or inactive")
            }
            Cause::Limit => ("script", "was dropped, because the limit of coroutines is reached"),
            Cause::UnknownTag => ("tag", "is not registered, and was dropped"),
            Cause::NotAScript => (
                "coroutine",
                "is lost with any cleanup that it has pending; make it a script, or start it as `cosmetic`",
            ),
            Cause::UnsavedHold => ("hold taken at", "is not saved; take it in a script"),
            #[cfg(segue_tables)]
            Cause::UnknownComponent => ("component", "is not registered, and was left out"),
            #[cfg(segue_tables)]
            Cause::UnknownResource => ("resource", "is not registered, and was left out"),
            #[cfg(segue_tables)]
            Cause::MissingResource => {
                ("resource", "is not in the save, and keeps the value that it had")
            }
            #[cfg(segue_host = "bevy")]
            Cause::UnsavedEntity => ("saved value", "refers to an entity that is not `Persistent`"),
            #[cfg(segue_host = "legion")]
            Cause::NewWorld => (
                "ECS's",
                "was replaced by a new one; subscribe to it again, and make new command buffers",
            ),
        };
        write!(f, "the {what} `{}`", self.name)?;
        if let Some(owner) = self.owner {
            write!(f, " on {owner:?}")?;
        }
        match self.detail.as_str() {
            "" => write!(f, " {fate}"),
            detail => write!(f, " {fate} ({detail})"),
        }
    }
}

impl std::error::Error for Problem {}

impl Scripts {
    /// Reports a problem that a script has run into. If a restore is under way, that gives it to its caller.
    #[cold]
    pub fn report_later(
        &self,
        scheduler: Scheduler<'_>,
        script: AnchorId,
        cause: Cause,
        detail: impl Display,
    ) {
        let problem = Problem {
            id: Some(scheduler.id_of(script)),
            owner: scheduler.node_of(script).owner().map(entity_of),
            ..Problem::new(cause, self.with_entry(script, |entry| entry.name)).because(detail)
        };
        log_quietly(|| log::warn!("{problem}"));
        self.problems.borrow_mut().push(problem);
    }
}

impl Coroutines {
    /// The problems of the latest load that came to light only as the game played on. They are logged too.
    ///
    /// A waiting message is decoded only when its script asks for it, and a script that a patch has changed may take a while to
    /// come back to where it was saved.
    pub fn take_problems(&mut self) -> Vec<Problem> {
        self.core.get_mut().script_table::<Scripts>().problems.take()
    }
}
