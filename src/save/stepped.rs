//! Runs one frame of a script on the scheduler, and keeps or replays its journal.

use std::mem::ManuallyDrop;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use super::journal::{entry_for, with_node, written};
use super::replay::Next;
use super::script::{Script, Sx, Value};
use crate::behaviour::{Ctx, YieldInstruction, wait};
use crate::runtime::{Journals, Node, NodeId, Pass, Status};

pin_project_lite::pin_project! {
    /// A script as a behaviour.
    ///
    /// During a restore, its first resume replays its journal up to the wait that it was in. Any later
    /// one in that restore leaves it where it is, unless it had returned already.
    // The script comes last, so that the other fields are in the part of a frame that is prefetched.
    #[repr(C)]
    pub(super) struct Stepped<S> {
        // It is `None` once the result has been handed over.
        node: Option<NodeId>,
        is_built_in: bool,
        has_replayed: bool,
        // It is `None` if the script had ended before it was restored.
        #[pin]
        script: Option<S>,
    }

    impl<S> PinnedDrop for Stepped<S> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            this.node.into_iter().for_each(note_dropped);
        }
    }
}

fn note_dropped(node: NodeId) {
    Pass::try_current(|pass| {
        pass.into_iter().for_each(|pass| pass.journals()[node].status.set(Status::Dropped));
    });
}

impl<S> Stepped<S> {
    #[inline(always)]
    pub fn new(script: S, node: NodeId) -> Self {
        Self { script: Some(script), node: Some(node), is_built_in: false, has_replayed: false }
    }

    /// The next child or arm of the frame that is running.
    #[inline(always)]
    pub fn child(script: S) -> Self {
        Self::new(script, with_node(Journals::child))
    }
}

/// Runs code that a replay leaves out, and whose use of `Sx` is therefore not recorded.
#[inline(always)]
pub(super) fn unrecorded<R>(body: impl FnOnce() -> R) -> R {
    Pass::current(|pass| {
        let _entered = pass.recorder.enter(None);
        body()
    })
}

impl<S: Script<T>, T: Value> Coroutine<Ctx> for Stepped<S>
where
    S: Coroutine<Sx, Return = T>,
{
    type Yield = YieldInstruction;
    type Return = T;

    /// The script is resumed in only one place, so that the compiler inlines it.
    #[inline(always)]
    fn resume(mut self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        Pass::current(
            #[inline(always)]
            |pass| {
                let (journals, fiber) = (pass.journals(), pass.running());
                let id = self.node.expect("a script is not resumed after it has returned");
                let is_replay = pass.is_restoring() || self.script.is_none();
                if is_replay && let Some(state) = self.as_mut().unless_to_replay(journals, id) {
                    return state;
                }
                let this = self.project();
                let mut script = this.script.as_pin_mut().expect("it has not ended");
                // A built-in script that has begun records nothing until it ends.
                let node = (!*this.is_built_in).then(|| pass.node(id));
                let _entered = pass.recorder.enter(node);
                node.into_iter().for_each(Node::check_length);
                loop {
                    let instruction = match script.as_mut().resume(Sx) {
                        CoroutineState::Yielded(instruction) => instruction,
                        CoroutineState::Complete(_) if is_replay => {
                            journals.replay.fail();
                            return CoroutineState::Yielded(wait::forever());
                        }
                        CoroutineState::Complete(result) => {
                            pass.touch(fiber);
                            written(finish(journals, id).data.borrow_mut().push(&result));
                            *this.node = None;
                            return CoroutineState::Complete(result);
                        }
                    };
                    let Some(node) = node else { return CoroutineState::Yielded(instruction) };
                    // If it had to be dropped on a panic, it would go through memory and stall the step.
                    let instruction = ManuallyDrop::new(instruction);
                    *this.is_built_in = node.is_built_in.get();
                    let next = if is_replay {
                        journals.replay_yield(node, &instruction)
                    } else {
                        node.status.set(Status::Running);
                        if let (Some(call), false) = (entry_for(&instruction), *this.is_built_in) {
                            node.mark(call);
                        }
                        pass.note_step(fiber, id);
                        Next::Yield
                    };
                    let instruction = ManuallyDrop::into_inner(instruction);
                    match next {
                        Next::Yield => return CoroutineState::Yielded(instruction),
                        Next::Stand => return CoroutineState::Yielded(wait::forever()),
                        Next::Resume => {}
                    }
                }
            },
        )
    }
}

/// Empties a node for its result.
fn finish(journals: &Journals, id: NodeId) -> &Node {
    let node = &journals[id];
    journals.release_children(node);
    node.status.set(Status::Returned);
    node.data.borrow_mut().clear();
    node
}

impl<S> Stepped<S> {
    /// Handles a resume during a restore, or after one that found it ended. It gives `None` if it has
    /// begun a replay.
    #[cold]
    fn unless_to_replay<T: Value>(
        self: Pin<&mut Self>,
        journals: &Journals,
        id: NodeId,
    ) -> Option<CoroutineState<YieldInstruction, T>> {
        let (mut this, node) = (self.project(), &journals[id]);
        let is_first = !std::mem::replace(this.has_replayed, true);
        match node.status.get() {
            Status::Running if is_first => {
                journals.begin_replay();
                return None;
            }
            Status::Returned => {
                this.script.set(None);
                match node.data.borrow_mut().read_whole() {
                    Some(result) if !is_first => {
                        *this.node = None;
                        return Some(CoroutineState::Complete(result));
                    }
                    Some(_) => {}
                    None => journals.replay.has_diverged.set(true),
                }
            }
            Status::Dropped => this.script.set(None),
            Status::NotBegun | Status::Running => {}
        }
        Some(CoroutineState::Yielded(wait::forever()))
    }
}
