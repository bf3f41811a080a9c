//! The frame of a behaviour that is awaited: how it is made, linked to its parent, and emptied.

use std::any::TypeId;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::CoroutineState;
use std::panic::Location;
use std::pin::Pin;

use super::frames::{Body, Frame, FrameType, Typed, class_of, frame_type};
use super::sites::Site;
use super::{Pass, Scheduler};
use crate::behaviour::{Behaviour, Ctx, Step, StepKind};
use crate::pool::Block;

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

impl Scheduler {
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
    ///
    /// # Safety
    ///
    /// The fiber is running.
    #[inline(always)]
    pub(super) unsafe fn push_callee(&mut self, fiber: u32) -> Option<Frame> {
        let callee = self.callee.take()?;
        // SAFETY: a running fiber is never freed. A callee is always a `Child`, which begins with a
        // `Link`, and it has not run.
        let (slot, link) =
            unsafe { (self.slots.claimed(fiber), callee.block.0.cast::<Link>().as_mut()) };
        (link.below, link.below_site) = (slot.block, slot.site);
        slot.set_top(callee);
        Some(callee)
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
