//! The code that is compiled for each type of behaviour.
//!
//! The behaviour's own code is inlined into the `match` on what it yields. So at each `yield` the compiler
//! mostly knows which arm applies, and goes straight to the function that parks the node.

use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use super::{Named, Parts, Scheduler};
use crate::behaviour::{Ctx, Request, Step, YieldInstruction};
use crate::raw::{Body, Cursor, Name, Resumed, Resumer};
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

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, scheduler: Scheduler<'_>) -> CoroutineState<Step, B::Return> {
        scheduler.pass.resumes[0].update(|resumes| resumes + 1);
        #[cfg(feature = "tracing")]
        let _span = super::spans::Span::of_step(scheduler);
        match Coroutine::resume(self, Ctx) {
            CoroutineState::Yielded(instruction) => {
                CoroutineState::Yielded(step_of(instruction, scheduler))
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

    fn sweep<'t>(scheduler: Scheduler<'t>, cursor: &Cursor<'t, Record>) {
        let resumer = Resumer::<B, _, _>::new();
        scheduler.for_each_due(
            (cursor, true),
            size_of::<B>(),
            #[inline(always)]
            |place, node| match resumer.resume(scheduler, node) {
                // A node that waits for one more frame is parked already.
                Some(Resumed::Yielded(Step::NextFrame)) => {}
                resumed => {
                    std::hint::cold_path();
                    scheduler.agenda.refuel();
                    let next = match resumed {
                        Some(resumed) => {
                            place.unpark_if(node);
                            B::follow(scheduler, node, resumed)
                        }
                        None => scheduler.step(node),
                    };
                    scheduler.drive(next);
                }
            },
        );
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
fn step_of(instruction: YieldInstruction, scheduler: Scheduler<'_>) -> Step {
    match instruction.0 {
        Request::Step(step) => step,
        Request::Phase(phase) => Step::Phase(scheduler.phase_id(phase)),
        Request::Ended(id) => {
            scheduler.find(id).map_or(Step::Reschedule, |key| Step::Ended(key.id))
        }
        Request::Child(mut launch, location) => {
            scheduler.add_wait(launch(), Role::Wait.into(), location);
            Step::Call
        }
    }
}
