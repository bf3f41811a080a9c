//! Runs one frame of a script on the scheduler, and keeps or replays its journal.

use std::mem::ManuallyDrop;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use super::journal::{Call, Yield, with_node, written};
use super::replay::Next;
use super::script::{Script, Sx, Value};
use crate::behaviour::{Ctx, Request, Step, YieldInstruction, wait};
use crate::runtime::{Journals, Mode, Node, NodeId, Pass, Status};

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
        let _entered = pass.recorder.enter(None, Mode::Unrecorded);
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
                let journals = pass.journals();
                let id = self.node.expect("a script is not resumed after it has returned");
                let is_replay = pass.is_restoring() || self.script.is_none();
                if is_replay && let Some(state) = self.as_mut().unless_to_replay(journals, id) {
                    return state;
                }
                let this = self.project();
                let mut script = this.script.as_pin_mut().expect("it has not ended");
                // A built-in script that has begun records nothing until it ends.
                let (node, mode) = match (*this.is_built_in, is_replay) {
                    (true, _) => (None, Mode::Unrecorded),
                    (false, true) => (Some(pass.node(id)), Mode::Replayed),
                    (false, false) => (Some(pass.node(id)), Mode::Recorded),
                };
                let entered = pass.recorder.enter(node, mode);
                node.into_iter().for_each(Node::check_length);
                let mut resumption =
                    Resumption { pass, id, node, is_replay, is_built_in: this.is_built_in };
                loop {
                    let next = match script.as_mut().resume(Sx) {
                        // The commonest wait has an exit of its own, where the compiler knows which it is.
                        CoroutineState::Yielded(YieldInstruction(Request::Step(
                            Step::NextFrame,
                        ))) => match resumption.after(Yield::Wait(Call::NextFrame)) {
                            Next::Yield => {
                                drop(entered);
                                return CoroutineState::Yielded(wait::next_frame());
                            }
                            next => next,
                        },
                        CoroutineState::Yielded(instruction) => {
                            // If it had to be dropped on a panic, it would go through memory and stall the step.
                            let instruction = ManuallyDrop::new(instruction);
                            let next = resumption.after(Yield::of(&instruction));
                            let instruction = ManuallyDrop::into_inner(instruction);
                            if let Next::Yield = next {
                                return CoroutineState::Yielded(instruction);
                            }
                            next
                        }
                        CoroutineState::Complete(_) if is_replay => {
                            journals.replay.fail();
                            Next::Stand
                        }
                        CoroutineState::Complete(result) => {
                            pass.note_return(pass.running(), id);
                            written(finish(journals, id).data.borrow_mut().push(&result));
                            *this.node = None;
                            return CoroutineState::Complete(result);
                        }
                    };
                    if let Next::Stand = next {
                        return CoroutineState::Yielded(wait::forever());
                    }
                }
            },
        )
    }
}

/// One resume of a frame of a script.
struct Resumption<'a, 'p> {
    pass: &'a Pass<'p>,
    id: NodeId,
    /// It is `None` if nothing is recorded.
    node: Option<&'a Node>,
    is_replay: bool,
    is_built_in: &'a mut bool,
}

impl Resumption<'_, '_> {
    /// Records what the script has yielded, or in a replay checks it.
    #[inline(always)]
    fn after(&mut self, yielded: Yield) -> Next {
        let Some(node) = self.node else { return Next::Yield };
        *self.is_built_in = node.is_built_in.get();
        if self.is_replay {
            let next = self.pass.journals().replay_yield(node, yielded);
            if !matches!(next, Next::Resume) {
                // The replay is over, and dropping what was yielded may run a destructor that makes calls.
                self.pass.recorder.mode.set(Mode::Unrecorded);
            }
            return next;
        }
        node.status.set(Status::Running);
        if let (Yield::Wait(call), false) = (yielded, *self.is_built_in) {
            node.mark(call);
        }
        self.pass.note_step(self.pass.running(), self.id);
        Next::Yield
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
