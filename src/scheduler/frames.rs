//! Type-erased frames in pool blocks.
//!
//! A frame has exactly one owner: a slot, the frame above it, or the scheduler's `callee`,
//! `returned` or `litter`. It is written once, resumed in place, and dropped in place. Nothing that
//! a user can keep points to one.

use std::alloc::Layout;
use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;

use super::run_lists::RunFn;
use super::sites::Site;
use super::slot::Slot;
use super::{Pass, Scheduler};
use crate::behaviour::{Behaviour, Ctx, Step, StepKind, YieldInstruction};
use crate::pool::{Block, Pool};
use crate::time::Ticket;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Frame {
    pub block: Block,
    pub site: u32,
}

pub(super) type ResumeFn = unsafe fn(Block, &Pass<'_>) -> Step;
type RunStarts = unsafe fn(&Pass<'_>, &[Ticket]) -> usize;

pub(super) struct FrameType {
    pub id: TypeId,
    /// The behaviour's type name.
    pub name: fn() -> &'static str,
    pub layout: Layout,
    /// The type of the result, if the frame is a [`Child`].
    result: Option<TypeId>,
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

/// The start of every [`Child`].
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The frame that awaits this one. An arm's first frame has none.
    below: Option<Block>,
    below_site: u32,
    /// The frame below yielded a wait, and does not ask for a result.
    pub is_wait: bool,
    /// The frame holds its behaviour. Otherwise it holds its result.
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
    result: MaybeUninit<T>,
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
        Self {
            head: Head { link, result: MaybeUninit::uninit() },
            behaviour: ManuallyDrop::new(behaviour),
        }
    }
}

impl<B, T> Drop for Child<B, T> {
    fn drop(&mut self) {
        // SAFETY: `running` says which of the two is live.
        unsafe {
            if self.head.link.running {
                ManuallyDrop::drop(&mut self.behaviour);
            } else {
                self.head.result.assume_init_drop();
            }
        }
    }
}

impl<B, T> Child<B, T> {
    /// Puts a result in the place of the behaviour.
    ///
    /// # Safety
    ///
    /// `child` is live and holds its behaviour, which is not being resumed.
    #[inline(always)]
    unsafe fn finish(child: *mut Self, result: T) {
        // SAFETY: as the caller promises. The frame is whole again before any destructor runs, and
        // the link is not borrowed meanwhile.
        unsafe {
            (*child).head.result.write(result);
            (*child).head.link.running = false;
            ManuallyDrop::drop(&mut (*child).behaviour);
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
                    CoroutineState::Complete(result) => Self::finish(child, result),
                }
            }
        }
        Step::bare(StepKind::Returned)
    }
}

/// Makes a child give `None`, in place of its behaviour or of its result.
#[derive(Clone, Copy)]
pub(super) struct Cancel(unsafe fn(Block));

impl Cancel {
    pub const fn of<B, T>() -> Self {
        Self(|block| {
            let child = block.0.cast::<Child<B, Option<T>>>().as_ptr();
            // SAFETY: as `run`'s caller promises. The frame is whole before any destructor runs.
            unsafe {
                if (*child).head.link.running {
                    Child::finish(child, None);
                } else {
                    drop((*child).head.result.assume_init_mut().take());
                }
            }
        })
    }

    /// # Safety
    ///
    /// `block` holds a live `Child<B, Option<T>>` that is not being resumed, for the types of `of`.
    pub unsafe fn run(self, block: Block) {
        // SAFETY: as the caller promises.
        unsafe { (self.0)(block) }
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
    pub(super) unsafe fn link_of_returned(frame: Block) -> Link {
        // SAFETY: as the caller promises, and a `Child` begins with a `Link`.
        unsafe { frame.0.cast::<Link>().read() }
    }

    /// Makes the callee the fiber's top frame, and gives it.
    #[inline]
    pub(super) fn push_callee(&mut self, fiber: u32) -> Option<Frame> {
        let callee = self.callee.take()?;
        // SAFETY: it was the callee.
        unsafe { Self::push_frame(&mut self.slots[fiber], callee) };
        Some(callee)
    }

    /// # Safety
    ///
    /// `callee` has just been taken from `Scheduler::callee`.
    #[inline(always)]
    pub(super) unsafe fn push_frame(slot: &mut Slot, callee: Frame) {
        // SAFETY: a callee is always a `Child`, which begins with a `Link`, and it has not run.
        let link = unsafe { callee.block.0.cast::<Link>().as_mut() };
        (link.below, link.below_site) = (slot.block, slot.site);
        slot.set_top(callee);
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
        let Site { frame_type, class, .. } = self.sites[frame.site];
        // SAFETY: that is the frame's result type and class.
        (frame_type.result == Some(TypeId::of::<T>())).then(|| unsafe { self.empty(frame, class) })
    }

    /// Like `take_returned`, if the child was a `B`. Its class is then a constant.
    #[inline(always)]
    pub(super) fn take_returned_from<B: 'static, T: 'static>(&mut self) -> Option<T> {
        let frame = self.returned?;
        // SAFETY: the frame was made here, and its type is checked first.
        unsafe {
            let &Site { id, class, .. } = self.sites.known(frame.site);
            (id == TypeId::of::<Child<B, T>>())
                .then(|| self.empty(frame, class_of::<Child<B, T>>(class)))
        }
    }

    /// # Safety
    ///
    /// `frame` is `returned`, its result is a `T`, and it is of `class`.
    #[inline(always)]
    unsafe fn empty<T>(&mut self, frame: Frame, class: u32) -> T {
        self.returned = None;
        // SAFETY: `returned` was the only owner of a live `Child<_, T>`, which begins with a `Head<T>`.
        // One that has returned holds its result and nothing else.
        unsafe {
            let result = frame.block.0.cast::<Head<T>>().as_ref().result.assume_init_read();
            self.pool.free(frame.block, class);
            result
        }
    }
}

impl Pass<'_> {
    /// Makes the child that the running fiber is about to descend into.
    #[inline(always)]
    pub(super) fn set_callee<B: Behaviour<T>, T: Send + 'static>(
        &self,
        child: B,
        is_wait: bool,
        location: &'static Location<'static>,
    ) {
        let frame_type = Typed::<Child<B, T>>::new();
        // SAFETY: neither reference is used after a call.
        unsafe {
            let scheduler = self.briefly();
            if scheduler.callee.is_none()
                && let Some(frame) = scheduler.spare_frame(frame_type, location)
            {
                scheduler.callee = Some(frame.fill(Child::new(child, is_wait)));
            } else {
                self.set_any_callee(child, is_wait, frame_type, location);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn set_any_callee<B: Behaviour<T>, T: Send + 'static>(
        &self,
        child: B,
        is_wait: bool,
        frame_type: Typed<Child<B, T>>,
        location: &'static Location<'static>,
    ) {
        let mut scheduler = self.scheduler();
        let frame = scheduler.claim_frame(frame_type, location).fill(Child::new(child, is_wait));
        let unclaimed = scheduler.callee.replace(frame);
        scheduler.litter.extend(unclaimed);
    }
}
