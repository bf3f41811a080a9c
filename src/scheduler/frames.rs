//! Type-erased frames in pool blocks.
//!
//! A frame has exactly one owner: a slot, the frame above it, or the scheduler's `callee`,
//! `returned` or `litter`. It is written once, resumed in place, and dropped in place. Nothing that
//! a user can keep points to one.

use std::alloc::Layout;
use std::any::TypeId;
use std::mem::ManuallyDrop;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;

use super::run_lists::RunFn;
use super::{Pass, Scheduler};
use crate::behaviour::{Behaviour, Ctx, Step, StepKind, YieldInstruction};
use crate::pool::Block;
use crate::time::Ticket;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Frame {
    pub block: Block,
    pub site: u32,
}

type RunStarts = unsafe fn(&Pass<'_>, &[Ticket]) -> usize;

pub(super) struct FrameType {
    pub id: TypeId,
    /// The behaviour's type name.
    pub name: fn() -> &'static str,
    pub layout: Layout,
    /// The type of the result, if the frame is a [`Child`].
    result: Option<TypeId>,
    pub resume: unsafe fn(Block, &Pass<'_>) -> Step,
    drop: Option<unsafe fn(Block)>,
    /// Runs a run list whose frames are all of this type.
    pub run_list: RunFn,
    /// Runs a start of this type, and those from the same site that follow it.
    pub run_starts: Option<RunStarts>,
}

/// What a block holds.
pub(super) trait Body: Send + Sized + 'static {
    const TYPE: FrameType;

    /// # Safety
    ///
    /// `block` holds a live `Self` that is not being resumed or dropped, and stays allocated
    /// throughout. If this gives [`StepKind::Ended`], the `Self` has been dropped.
    unsafe fn resume(block: Block, pass: &Pass<'_>) -> Step;
}

const fn frame_type<F: Body, B>(result: Option<TypeId>) -> FrameType {
    FrameType {
        id: TypeId::of::<F>(),
        name: std::any::type_name::<B>,
        layout: Layout::new::<F>(),
        result,
        resume: F::resume,
        drop: if std::mem::needs_drop::<F>() { Some(drop_body::<F>) } else { None },
        run_list: super::walk::run::<F>,
        run_starts: None,
    }
}

/// # Safety
///
/// `block` holds a live `F` that is not being resumed, and is not used as one again.
unsafe fn drop_body<F>(block: Block) {
    // SAFETY: as the caller promises.
    unsafe { block.0.cast::<F>().drop_in_place() }
}

/// A started behaviour. Its result is dropped.
pub(super) struct Root<B>(pub B);

impl<B: Coroutine<Ctx, Yield = YieldInstruction> + Send + 'static> Body for Root<B> {
    const TYPE: FrameType =
        FrameType { run_starts: Some(super::starting::run::<Self>), ..frame_type::<Self, B>(None) };

    #[inline(always)]
    unsafe fn resume(block: Block, pass: &Pass<'_>) -> Step {
        // SAFETY: the caller gives us the only use of a live frame, which never moves and is
        // dropped in place.
        let behaviour = unsafe { Pin::new_unchecked(&mut block.0.cast::<Self>().as_mut().0) };
        match behaviour.resume(Ctx) {
            CoroutineState::Yielded(instruction) => pass.lower(instruction),
            CoroutineState::Complete(result) => {
                pass.guarded(|| drop(result));
                // SAFETY: `Ended` tells the caller that the frame is gone, and `guarded` sees to it
                // that we get there even if a destructor panics.
                pass.guarded(|| unsafe { drop_body::<Self>(block) });
                Step::bare(StepKind::Ended)
            }
        }
    }
}

/// The start of every [`Child`].
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The frame that awaits this one. An arm's first frame has none.
    below: Option<Block>,
    below_site: u32,
    /// The frame below yielded a wait, and does not ask for a result.
    pub is_wait: bool,
    /// `behaviour` has not been dropped.
    running: bool,
}

impl Link {
    #[inline]
    pub fn below(self) -> Option<Frame> {
        Some(Frame { block: self.below?, site: self.below_site })
    }
}

/// The start of every [`Child`] whose result is a `T`.
#[repr(C)]
struct Head<T> {
    link: Link,
    result: Option<T>,
}

/// A behaviour that is awaited, with room for its result.
#[repr(C)]
pub(super) struct Child<B, T> {
    head: Head<T>,
    behaviour: ManuallyDrop<B>,
}

impl<B, T> Child<B, T> {
    #[inline]
    pub fn new(behaviour: B, is_wait: bool) -> Self {
        let link = Link { below: None, below_site: 0, is_wait, running: true };
        Self { head: Head { link, result: None }, behaviour: ManuallyDrop::new(behaviour) }
    }
}

impl<B, T> Drop for Child<B, T> {
    fn drop(&mut self) {
        if self.head.link.running {
            // SAFETY: `running` is cleared before the behaviour is dropped anywhere else.
            unsafe { ManuallyDrop::drop(&mut self.behaviour) }
        }
    }
}

impl<B: Behaviour<T>, T: Send + 'static> Body for Child<B, T> {
    const TYPE: FrameType = frame_type::<Self, B>(Some(TypeId::of::<T>()));

    #[inline(always)]
    unsafe fn resume(block: Block, pass: &Pass<'_>) -> Step {
        let child = block.0.cast::<Self>().as_ptr();
        // SAFETY: the caller gives us the only use of a live frame. The behaviour is live while
        // `running` is set, never moves, and is dropped in place. Only the behaviour is borrowed
        // while it runs, since the scheduler may read the link meanwhile.
        unsafe {
            if (*child).head.link.running {
                match Pin::new_unchecked(&mut *(*child).behaviour).resume(Ctx) {
                    CoroutineState::Yielded(instruction) => return pass.lower(instruction),
                    CoroutineState::Complete(result) => (*child).head.result = Some(result),
                }
                (*child).head.link.running = false;
                ManuallyDrop::drop(&mut (*child).behaviour);
            }
        }
        Step::bare(StepKind::Returned)
    }
}

/// A frame that has left its owner, and must be dropped with nothing borrowed.
#[must_use]
pub(super) struct Corpse {
    frame: Frame,
    drop: Option<unsafe fn(Block)>,
}

impl Corpse {
    /// Runs the frame's destructors inside `guard`, which must not unwind.
    #[inline]
    pub fn drop_with(self, guard: impl FnOnce(&mut dyn FnMut())) -> Emptied {
        if let mut drop @ Some(_) = self.drop {
            // SAFETY: a `Corpse` is the only owner of a live frame that is not running, `drop` is
            // for its type, and `take` lets it run only once.
            guard(&mut || drop.take().map_or((), |drop| unsafe { drop(self.frame.block) }));
        }
        Emptied(self.frame)
    }
}

/// A frame with nothing left to drop.
#[must_use]
pub(super) struct Emptied(Frame);

impl Scheduler {
    /// `body` only moves values together. It runs last, so that they go straight into the block.
    #[inline(always)]
    pub(super) fn make_frame<F: Body>(
        &mut self,
        body: impl FnOnce() -> F,
        location: &'static Location<'static>,
    ) -> Frame {
        let (site, class) = self.sites.intern(const { &F::TYPE }, location, &mut self.pool);
        let block = self.pool.alloc(class);
        // SAFETY: the block is unused, and its class was chosen for the layout of `F`.
        unsafe { block.0.cast::<F>().write(body()) };
        Frame { block, site }
    }

    #[inline]
    pub(super) fn free_frame(&mut self, Emptied(frame): Emptied) {
        // SAFETY: an `Emptied` is the last owner of a block from its site's class.
        unsafe { self.pool.free(frame.block, self.sites[frame.site].class) }
    }

    /// The link of a frame that the scheduler still owns, if that frame is a child.
    #[inline]
    pub(super) fn link(&self, frame: Frame) -> Option<Link> {
        self.sites[frame.site].frame_type.result?;
        // SAFETY: only a `Child` has a result type, and it begins with a `Link`. The frame is live,
        // and its link is written only inside a pass, which holds the scheduler exclusively.
        Some(unsafe { frame.block.0.cast::<Link>().read() })
    }

    /// # Safety
    ///
    /// The frame has just given [`StepKind::Returned`], which only a [`Child`] does.
    #[inline(always)]
    pub(super) unsafe fn link_of_returned(frame: Frame) -> Link {
        // SAFETY: as the caller promises, and a `Child` begins with a `Link`.
        unsafe { frame.block.0.cast::<Link>().read() }
    }

    /// Makes the callee the fiber's top frame, and gives it.
    #[inline]
    pub(super) fn push_callee(&mut self, fiber: u32) -> Option<Frame> {
        let callee = self.callee.take()?;
        let slot = &mut self.slots[fiber];
        // SAFETY: a callee is always a `Child`, which begins with a `Link`, and it has not run.
        let link = unsafe { callee.block.0.cast::<Link>().as_mut() };
        (link.below, link.below_site) = (slot.block, slot.site);
        slot.set_top(callee);
        Some(callee)
    }

    /// Takes the top frame from a fiber.
    ///
    /// # Safety
    ///
    /// The fiber is not being resumed, and no run list entry of it will be.
    #[inline]
    pub(super) unsafe fn pop_frame(&mut self, fiber: u32) -> Option<Corpse> {
        self.slots[fiber].block?;
        let frame = self.slots[fiber].top();
        let below = self.link(frame).and_then(Link::below);
        match below {
            Some(below) => self.slots[fiber].set_top(below),
            None => self.slots[fiber].block = None,
        }
        Some(self.corpse(frame))
    }

    /// Takes a frame that no fiber has claimed.
    #[inline]
    pub(super) fn pop_litter(&mut self) -> Option<Corpse> {
        let frame =
            self.callee.take().or_else(|| self.returned.take()).or_else(|| self.litter.pop())?;
        Some(self.corpse(frame))
    }

    #[inline]
    fn corpse(&self, frame: Frame) -> Corpse {
        Corpse { frame, drop: self.sites[frame.site].frame_type.drop }
    }

    /// Takes the result of the child that has just returned, if it is a `T`, and frees the child.
    #[inline(always)]
    pub(super) fn take_returned<T: 'static>(&mut self) -> Option<T> {
        let frame = self.returned?;
        if self.sites[frame.site].frame_type.result != Some(TypeId::of::<T>()) {
            return None;
        }
        // SAFETY: the frame is a `Child<_, T>`, which begins with a `Head<T>`, and `returned` is its
        // only owner.
        let head = unsafe { frame.block.0.cast::<Head<T>>().as_mut() };
        if head.link.running {
            return None;
        }
        let result = head.result.take();
        self.returned = None;
        self.free_frame(Emptied(frame));
        result
    }
}
