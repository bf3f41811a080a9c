//! The result of a started coroutine.

use std::fmt;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;

use super::waiters::{Node, Source, Waiter, Waiters};
use crate::behaviour::{Behaviour, CoroutineId, Ctx, Reason, Step, YieldInstruction};
use crate::collections::Lock;
use crate::raw::Name;
use crate::scheduler::{Named, Object, Scheduler, refuse_at};

/// How a [`Task`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TaskOutcome<T> {
    /// It returned this value.
    Returned(T),
    /// It was stopped or replaced, or lost its owner.
    Stopped,
    /// It panicked or waited for NaN seconds, which is also listed as a [`Failure`](crate::Failure).
    Failed,
}

struct State<T> {
    has_ended: bool,
    /// `None` before the end, and once it has been taken.
    outcome: Option<TaskOutcome<T>>,
    waiters: Waiters<()>,
    made_at: &'static Location<'static>,
}

impl<T> Source for Lock<State<T>> {
    type Handed = ();

    fn leave(&self, node: Pin<&mut Node<()>>) {
        self.lock().waiters.leave(node);
    }
}

/// A started coroutine's id and, once it has ended, its outcome.
///
/// Get one from [`Coroutines::start_task`](crate::Coroutines::start_task) or
/// [`Ctx::start_task`]. The outcome can be taken once. Dropping the task does not stop the coroutine.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// # use legion::Entity;
/// fn quest(giver: Entity, errand: impl Behaviour<u32>) -> impl Behaviour {
///     #[coroutine]
///     move |cx: Ctx| match yield_from!(cx.start_task(giver, errand).wait()) {
///         TaskOutcome::Returned(gold) => println!("you earn {gold} gold"),
///         TaskOutcome::Stopped | TaskOutcome::Failed => println!("the quest is over"),
///     }
/// }
/// ```
#[doc(alias = "JoinHandle")]
#[must_use = "to start a coroutine without keeping its result, use `start`"]
pub struct Task<T> {
    id: CoroutineId,
    state: Arc<Lock<State<T>>>,
}

impl<T: Send + 'static> Task<T> {
    /// Gives `start` a behaviour that runs `behaviour` and keeps its outcome for the task.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn start<B: Behaviour<T>, E>(
        behaviour: B,
        start: impl FnOnce(Reporting<B>) -> Result<CoroutineId, E>,
    ) -> Result<Self, E> {
        let (waiters, made_at) = (Waiters::default(), Location::caller());
        let state =
            Arc::new(Lock::new(State { has_ended: false, outcome: None, waiters, made_at }));
        let id = start(Reporting { behaviour, reporter: Reporter(Some(state.clone())) })?;
        Ok(Self { id, state })
    }

    /// The coroutine's id, for stopping, pausing or slowing it.
    #[must_use]
    pub fn id(&self) -> CoroutineId {
        self.id
    }

    /// Takes the outcome, if the coroutine has ended and nobody has taken it. A stopped coroutine
    /// has its outcome once it has cleaned up.
    pub fn try_take(&self) -> Option<TaskOutcome<T>> {
        self.state.lock().outcome.take()
    }

    /// Waits for the outcome, and takes it. If it is there, this costs no frame.
    ///
    /// If this wait is stopped or loses a race, it takes nothing. If the outcome has been taken, the
    /// waiting coroutine fails.
    #[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
    #[track_caller]
    pub fn wait(&self) -> impl Behaviour<TaskOutcome<T>> + use<T> {
        Outcome { waiter: Waiter::new(self.state.clone()), call: Location::caller() }
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Task").field(&self.id).finish()
    }
}

pin_project_lite::pin_project! {
    struct Outcome<T> {
        #[pin]
        waiter: Waiter<Lock<State<T>>>,
        call: &'static Location<'static>,
    }
}

impl<T> Coroutine<Ctx> for Outcome<T> {
    type Yield = YieldInstruction;
    type Return = TaskOutcome<T>;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, TaskOutcome<T>> {
        let this = self.project();
        let (shared, mut node) = this.waiter.parts();
        let mut state = shared.lock();
        state.waiters.take_handed(node.as_mut());
        if !state.has_ended {
            let ticket = Scheduler::current(
                #[inline(always)]
                |it| state.waiters.wait(it, node, ()),
            );
            drop(state);
            return CoroutineState::Yielded(Step::Block(ticket, &Reason::Task).into());
        }
        if Scheduler::current(|scheduler| scheduler.may_be_beaten(scheduler.running())) {
            drop(state);
            return CoroutineState::Yielded(Step::GiveWay.into());
        }
        let outcome = state.outcome.take();
        drop(state);
        CoroutineState::Complete(outcome.unwrap_or_else(|| {
            refuse_at(this.call, "the outcome of this `Task` has been taken; it can be taken once")
        }))
    }
}

impl<T> Named for Outcome<T> {
    fn name() -> Name {
        "Task::wait".into()
    }

    fn object(self: Pin<&mut Self>) -> Option<Object> {
        Some(self.project().waiter.parts().0.lock().made_at.into())
    }
}

/// Tells a task how its coroutine ended. If it is dropped before it has done so, that was no return.
struct Reporter<T>(Option<Arc<Lock<State<T>>>>);

impl<T> Reporter<T> {
    #[inline(always)]
    fn report(&mut self, outcome: TaskOutcome<T>) {
        let Some(shared) = self.0.take() else { return };
        let mut state = shared.lock();
        (state.has_ended, state.outcome) = (true, Some(outcome));
        state.waiters.wake_all(());
    }
}

impl<T> Drop for Reporter<T> {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            self.report_early_end();
        }
    }
}

impl<T> Reporter<T> {
    #[inline(never)]
    fn report_early_end(&mut self) {
        // The behaviour has just been dropped, so a panic in progress is that of one of its locals.
        let has_failed =
            Scheduler::try_current(|it| it.has_failed() || std::thread::panicking()) == Some(true);
        self.report(if has_failed { TaskOutcome::Failed } else { TaskOutcome::Stopped });
    }
}

pin_project_lite::pin_project! {
    /// A task's behaviour. It shares one node with the user's, so it adds no step and no row.
    pub(crate) struct Reporting<B: Coroutine<Ctx>> {
        #[pin]
        behaviour: B,
        reporter: Reporter<B::Return>,
    }
}

impl<B: Coroutine<Ctx, Yield = YieldInstruction>> Coroutine<Ctx> for Reporting<B> {
    type Yield = YieldInstruction;
    type Return = ();

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, cx: Ctx) -> CoroutineState<YieldInstruction, ()> {
        let this = self.project();
        match this.behaviour.resume(cx) {
            CoroutineState::Yielded(wait) => CoroutineState::Yielded(wait),
            CoroutineState::Complete(result) => {
                this.reporter.report(TaskOutcome::Returned(result));
                CoroutineState::Complete(())
            }
        }
    }
}

impl<B: Coroutine<Ctx>> Named for Reporting<B> {
    fn name() -> Name {
        B::name()
    }

    fn object(self: Pin<&mut Self>) -> Option<Object> {
        self.project().behaviour.object()
    }
}
