//! A wait, as inspection reports it.

use std::fmt;

use crate::behaviour::{CoroutineId, Phase};

/// What a coroutine waits for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Waiting {
    /// The pass that runs its queued start.
    Start,
    /// The next frame.
    NextFrame,
    /// This many more frames.
    Frames(u32),
    /// This many more seconds of its own game time, to within a millisecond.
    Seconds(f64),
    /// This many more real seconds, to within a millisecond.
    RealSeconds(f64),
    /// The next pass of this phase.
    Phase(Phase),
    /// The condition of a [`wait::until`](crate::wait::until) or a
    /// [`wait::while_`](crate::wait::while_).
    Condition,
    /// A [`Signal`](crate::Signal), or a script's `next_message`.
    Signal,
    /// A [`Latch`](crate::Latch).
    Latch,
    /// An item in a [`Channel`](crate::Channel).
    Channel,
    /// A value in a [`Subscription`](crate::Subscription), or in a script's inbox.
    Subscription,
    /// A permit of a [`Semaphore`](crate::Semaphore).
    Semaphore,
    /// The outcome of a [`Task`](crate::Task).
    Task,
    /// A [`job`](crate::job).
    Job,
    /// A [`future`](crate::future).
    Future,
    /// The end of this coroutine.
    Ended(CoroutineId),
    /// The removal of an entity.
    Despawned,
    /// A call of [`ask_to_stop`](crate::Coroutines::ask_to_stop).
    AskedToStop,
    /// The children listed below it.
    Children,
    /// Nothing but its turn.
    Turn,
    /// It is an arm that has finished, and its parent is not ready.
    Parent,
    /// To be stopped.
    Forever,
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Frames(frames) => return write!(f, "{frames} more frames"),
            Self::Seconds(seconds) => return write!(f, "{seconds:.2} s more"),
            Self::RealSeconds(seconds) => return write!(f, "{seconds:.2} s more of real time"),
            Self::Phase(phase) => return write!(f, "for {phase}"),
            Self::Ended(id) => return write!(f, "for {id:?} to end"),
            Self::Start => "to start",
            Self::NextFrame => "for the next frame",
            Self::Condition => "for a condition",
            Self::Signal => "for a signal",
            Self::Latch => "for a latch",
            Self::Channel => "for a channel",
            Self::Subscription => "for a subscription",
            Self::Semaphore => "for a semaphore",
            Self::Task => "for a task",
            Self::Job => "for a job",
            Self::Future => "for a future",
            Self::Despawned => "for a despawn",
            Self::AskedToStop => "to be asked to stop",
            Self::Children => "for its children",
            Self::Turn => "for its turn",
            Self::Parent => "for its parent",
            Self::Forever => "forever",
        })
    }
}
