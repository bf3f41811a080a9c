//! The code that is compiled for each type of behaviour.
//!
//! The behaviour's own code is inlined into the `match` on what it yields. So at each `yield` the compiler
//! mostly knows which arm applies, and goes straight to the function that parks the node.
//!
//! Each type also has a loop for its list of frame waiters, and one for queued starts if it is ever started that way.

use std::any::Any;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use super::{Named, Parts, Scheduler};
use crate::behaviour::{Ctx, PhaseId, Request, Step, YieldInstruction};
use crate::raw::{Body, Cursor, Name, QueueId, Resumed, Resumer};
use crate::tree::{Node, Record, Role};

impl<B> Body<Record, Parts> for B
where
    B: Coroutine<Ctx, Yield = YieldInstruction, Return: Send + 'static> + Send + 'static,
{
    type Yield = Step;
    type Output = B::Return;

    fn name() -> Name {
        <B as Named>::name()
    }

    fn describe(self: Pin<&mut Self>) -> Option<Box<dyn Any>> {
        Some(Box::new(self.object()?))
    }

    #[inline(always)]
    fn resume<'t>(
        self: Pin<&mut Self>,
        scheduler: Scheduler<'t>,
        node: Node<'t>,
    ) -> CoroutineState<Step, B::Return> {
        scheduler.pass.resumes[0].update(|resumes| resumes + 1);
        #[cfg(feature = "tracing")]
        let _span = super::spans::Span::of_step(scheduler);
        match Coroutine::resume(self, Ctx) {
            CoroutineState::Yielded(instruction) => {
                CoroutineState::Yielded(step_of(instruction, scheduler, node))
            }
            CoroutineState::Complete(result) => CoroutineState::Complete(result),
        }
    }

    #[inline(always)]
    fn follow<'t>(
        scheduler: Scheduler<'t>,
        node: Node<'t>,
        resumed: Resumed<Step>,
    ) -> Option<Node<'t>> {
        match resumed {
            Resumed::Returned(returned) => {
                scheduler.finish(node, move || scheduler.try_free_returned(node, returned))
            }
            Resumed::Yielded(Step::Call) => scheduler.enter_child(node),
            Resumed::Yielded(Step::Join) => scheduler.launch_arms(node),
            Resumed::Yielded(Step::JoinWithin(time)) => scheduler.launch_within(node, time),
            Resumed::Yielded(Step::NextFrame) => scheduler.park_for_frame(node),
            Resumed::Yielded(Step::Seconds(time)) => scheduler.park_for_seconds(node, time),
            Resumed::Yielded(Step::Block(ticket, reason)) => {
                scheduler.park_blocked(node, reason, ticket)
            }
            Resumed::Yielded(step) => scheduler.park(node, step),
        }
    }

    fn note_panic() {
        note_panic();
    }

    fn sweep<'t>(scheduler: Scheduler<'t>, cursor: &Cursor<'t, Record>, is_by_arrival: bool) {
        let resumer = Resumer::<B, _, _>::new();
        scheduler.for_each_due(
            (cursor, is_by_arrival),
            size_of::<B>(),
            #[inline(always)]
            |place, node| match resumer.resume(scheduler, node) {
                // A node that waits for one more frame is parked already.
                Some(Resumed::Yielded(Step::NextFrame)) => {}
                returned @ Some(Resumed::Returned(_)) => {
                    std::hint::cold_path();
                    scheduler.prefetch_kin(node);
                    place.unpark_if(node);
                    go_on::<B>(scheduler, node, returned);
                }
                resumed => {
                    std::hint::cold_path();
                    if resumed.is_some() {
                        place.unpark_if(node);
                    }
                    go_on::<B>(scheduler, node, resumed);
                }
            },
        );
    }
}

/// No node has this type, so its loop takes each step through `Scheduler::step`, where the profiler sees it.
enum Nothing {}

impl Coroutine<Ctx> for Nothing {
    type Yield = YieldInstruction;
    type Return = ();

    fn resume(self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, ()> {
        match *self {}
    }
}

#[cold]
#[inline(never)]
pub(super) fn sweep_timed<'t>(
    scheduler: Scheduler<'t>,
    cursor: &Cursor<'t, Record>,
    is_by_arrival: bool,
) {
    Nothing::sweep(scheduler, cursor, is_by_arrival);
}

/// Gives the starts in a queue their first steps, in a pass of a phase.
pub(super) type StartLoop = for<'t> fn(Scheduler<'t>, QueueId, PhaseId);

/// Each `StartLoop` can run starts of any type.
pub(super) const ANY_STARTS: StartLoop = run_starts::<YieldInstruction>;

/// The `StartLoop` that is quickest for starts of this type. A system often starts many of one type in a row.
pub(super) fn run_starts<B: Body<Record, Parts, Yield = Step>>(
    scheduler: Scheduler<'_>,
    queue: QueueId,
    phase: PhaseId,
) {
    let tick = scheduler.game().clocks.tick(false);
    let (resumer, mut known) = (&Resumer::<B, _, _>::new(), None);
    scheduler.for_each_start(
        queue,
        phase,
        #[inline(always)]
        move |root| match resumer.resume(scheduler, root) {
            Some(Resumed::Yielded(Step::NextFrame)) => {
                scheduler.park_like_last(root, tick, &mut known)
            }
            resumed => go_on::<B>(scheduler, root, resumed),
        },
    );
}

/// Drives a node on from where a `Resumer` has left it.
#[inline(always)]
fn go_on<'t, B: Body<Record, Parts>>(
    scheduler: Scheduler<'t>,
    node: Node<'t>,
    resumed: Option<Resumed<B::Yield>>,
) {
    scheduler.agenda.refuel();
    let next = match resumed {
        Some(resumed) => B::follow(scheduler, node, resumed),
        None => scheduler.step(node),
    };
    // Outside the drive's loop, the compiler can settle this test for each way in which a step ends.
    if next.is_some() || scheduler.agenda.has_tasks() {
        scheduler.drive(next);
    }
}

#[cold]
fn note_panic() {
    Scheduler::try_current(|scheduler| {
        scheduler.pass.panicked.set(Some(scheduler.tree().key_of(scheduler.running())))
    });
}

/// This may run a user's code and may panic, so it counts as part of the resume.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn step_of<'t>(
    instruction: YieldInstruction,
    scheduler: Scheduler<'t>,
    node: Node<'t>,
) -> Step {
    scheduler.note_line(node, instruction.line);
    match instruction.request {
        Request::Step(step) => step,
        Request::Phase(phase) => Step::Phase(scheduler.phase_id(phase)),
        Request::Ended(id) => {
            scheduler.find(id).map_or(Step::Reschedule, |key| Step::Ended(key.id))
        }
        Request::Child(mut launch) => {
            scheduler.add_wait(launch(), Role::Wait.into(), None);
            Step::Call
        }
    }
}
