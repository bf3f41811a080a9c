//! Type-erased frames in pool blocks.
//!
//! A frame has exactly one owner: a slot, the frame above it, or the scheduler's `callee`,
//! `returned` or `litter`. It is written once, resumed in place, and dropped in place. Nothing that
//! a user can keep points to one.

use std::alloc::Layout;
use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;

use super::child::Link;
use super::run_lists::RunFn;
use super::starting::RunStarts;
use super::{Pass, Scheduler};
use crate::behaviour::{Ctx, Step, StepKind, YieldInstruction};
use crate::pool::{Block, Pool};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Frame {
    pub block: Block,
    pub site: u32,
}

pub(super) type ResumeFn = unsafe fn(Block, &Pass<'_>) -> Step;

pub(super) struct FrameType {
    pub id: TypeId,
    /// The behaviour's type name.
    pub name: fn() -> &'static str,
    pub layout: Layout,
    /// The type of the result, if the frame is a [`Child`](super::child::Child).
    pub result: Option<TypeId>,
    pub resume: ResumeFn,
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

pub(super) const fn frame_type<F: Body, B>(result: Option<TypeId>) -> FrameType {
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

/// The [`FrameType`] of `F`. A constant may have many addresses and a site is found by one, so a
/// quick way and the slow way behind it must share the same value.
pub(super) struct Typed<F>(&'static FrameType, PhantomData<F>);

impl<F: Body> Typed<F> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(const { &F::TYPE }, PhantomData)
    }
}

impl<F> Clone for Typed<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Typed<F> {}

/// An unused block of the class for `F`. It comes first, so that values go straight into it.
#[must_use]
pub(super) struct Unfilled<F>(Frame, PhantomData<F>);

impl<F> Unfilled<F> {
    #[inline(always)]
    pub fn block(&self) -> Block {
        self.0.block
    }

    #[inline(always)]
    pub fn fill(self, body: F) -> Frame {
        // SAFETY: the block is unused, and its class was chosen for the layout of `F`.
        unsafe { self.0.block.0.cast::<F>().write(body) };
        self.0
    }
}

/// The `class` of a site of `F`s, as a constant where that can be.
#[inline(always)]
pub(super) fn class_of<F: 'static>(class: u32) -> u32 {
    Pool::small_class(Layout::new::<F>(), TypeId::of::<F>()).unwrap_or(class)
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
    #[inline(always)]
    pub(super) fn claim_frame<F: Body>(
        &mut self,
        frame_type: Typed<F>,
        location: &'static Location<'static>,
    ) -> Unfilled<F> {
        let (site, class) = self.sites.intern(frame_type.0, location, &mut self.pool);
        Unfilled(Frame { block: self.pool.alloc(class_of::<F>(class)), site }, PhantomData)
    }

    /// Like `claim_frame`, if that takes no call.
    #[inline(always)]
    pub(super) fn spare_frame<F: Body>(
        &mut self,
        frame_type: Typed<F>,
        location: &Location<'_>,
    ) -> Option<Unfilled<F>> {
        let (site, class) = self.sites.recall(frame_type.0, location)?;
        Some(Unfilled(Frame { block: self.pool.reuse(class_of::<F>(class))?, site }, PhantomData))
    }

    #[inline]
    pub(super) fn free_frame(&mut self, Emptied(frame): Emptied) {
        // SAFETY: an `Emptied` is the last owner of a block from its site's class.
        unsafe { self.pool.free(frame.block, self.sites[frame.site].class) }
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
}
