//! A stack of frames: a coroutine, the child that it awaits, that child's child, and so on.
//!
//! A body may call any method of the stack that it is running on. That is sound because of one
//! rule: a frame's contents are borrowed only while it is `Busy`, and a `Busy` frame is never
//! freed. No reference into a frame is handed out.

use std::any::TypeId;
use std::cell::Cell;
use std::hint::{Locality, prefetch_read};

use super::Pool;
use super::frame::{Frame, FrameKey, FramePtr, FrameState, FrameView};

/// The most frames that may lie above the current one. Only a behaviour that resumes others by
/// hand can leave more than one there, and the limit keeps the search for the current frame short.
const MOST_ABOVE_CURRENT: usize = 16;

/// What came of resuming a stack.
#[derive(Debug, PartialEq)]
pub(crate) enum Resumed<Y> {
    Yielded(Y),
    /// The frame with this key now holds its output.
    Returned(FrameKey),
    /// There is no current frame, or it is running already.
    Refused,
}

/// Owns its frames. Dropping a stack that still has some leaks them.
///
/// The *current* frame is the highest one that is `Suspended` or `Busy`. Above it may lie a child
/// that it has made but not entered, or a child whose output it has not taken.
pub(crate) struct Stack<Y: 'static> {
    /// Every frame that can be reached from here is allocated, and belongs to this stack alone.
    top: Cell<Option<FramePtr<Y>>>,
}

// SAFETY: a stack owns its frames, and every body and output is `Send`.
// A stack cannot be moved while one of its frames is `Busy`, since that call borrows it.
unsafe impl<Y> Send for Stack<Y> {}

impl<Y> Default for Stack<Y> {
    fn default() -> Self {
        Self { top: Cell::new(None) }
    }
}

/// # Safety
///
/// The frame is on a stack.
#[inline(always)]
unsafe fn below<Y>(frame: FramePtr<Y>) -> Option<FramePtr<Y>> {
    // SAFETY: a frame on a stack is allocated, and `push` wrote its link if it has one.
    unsafe { frame.link().map(|link| link.read()) }
}

impl<Y> Stack<Y> {
    /// Puts a frame on top, with these marks.
    ///
    /// # Panics
    ///
    /// Unless it is a bottom frame exactly if the stack is empty.
    #[inline(always)]
    pub fn push(&self, frame: Frame<Y>, marks: u8) {
        let frame = frame.into_ptr();
        // SAFETY: we own the frame, so it is allocated. Its link is aligned, because the size of
        // what precedes it is a multiple of the header's alignment.
        unsafe {
            match (frame.link(), self.top.get()) {
                (Some(link), Some(top)) => link.write(top),
                (None, None) => {}
                _ => panic!("segue bug: a frame was made for the wrong place in its stack"),
            }
            frame.header().marks.set(marks);
        }
        self.top.set(Some(frame));
    }

    #[inline(always)]
    pub fn top(&self) -> Option<FrameView> {
        // SAFETY: the top frame is allocated.
        self.top.get().map(|top| unsafe { top.view() })
    }

    #[inline(always)]
    pub fn current(&self) -> Option<FrameView> {
        // SAFETY: the current frame is allocated.
        self.find_current::<true>().map(|frame| unsafe { frame.view() })
    }

    /// The number of frames.
    fn depth(&self) -> usize {
        // SAFETY: each frame is on this stack, and no other code runs during the walk.
        std::iter::successors(self.top.get(), |&frame| unsafe { below(frame) }).count()
    }

    /// Every frame, from the bottom up.
    pub fn frames(&self) -> Vec<FrameView> {
        // The allocator may be a user's code, so it is not called during the walk.
        let mut views = Vec::with_capacity(self.depth());
        let mut next = self.top.get();
        while let Some(frame) = next.filter(|_| views.len() < views.capacity()) {
            // SAFETY: the frame is on this stack, and no other code runs during the walk.
            unsafe {
                views.push(frame.view());
                next = below(frame);
            }
        }
        views.reverse();
        views
    }

    /// `None` if no frame is `Suspended` or `Busy`, or if too many lie above the one that is. Also `None`
    /// if that one is `Busy`, unless it `MAY_BE_BUSY`.
    #[inline(always)]
    fn find_current<const MAY_BE_BUSY: bool>(&self) -> Option<FramePtr<Y>> {
        let (mut frame, mut above) = (self.top.get()?, 0);
        // SAFETY: each frame is on this stack, and no other code runs during the walk.
        unsafe {
            while frame.header().state.get() != FrameState::Suspended {
                if frame.header().state.get() == FrameState::Busy {
                    return MAY_BE_BUSY.then_some(frame);
                }
                frame = below(frame).filter(|_| above < MOST_ABOVE_CURRENT)?;
                above += 1;
            }
        }
        Some(frame)
    }

    /// Takes these marks off the top frame.
    #[inline(always)]
    pub fn unmark_top(&self, marks: u8) {
        if let Some(top) = self.top.get() {
            // SAFETY: the top frame is allocated, and the reference is not kept.
            unsafe { top.header() }.marks.update(|old| old & !marks);
        }
    }

    /// Changes the marks of the current frame, and returns a view from before the change.
    #[inline(always)]
    pub fn mark_current(&self, add: u8, remove: u8) -> Option<FrameView> {
        let frame = self.find_current::<true>()?;
        // SAFETY: the current frame is allocated, and the reference is not kept.
        unsafe {
            let before = frame.view();
            frame.header().marks.set((before.marks | add) & !remove);
            Some(before)
        }
    }

    /// Makes the top frame the current one if it is `Pending`, and says whether it was.
    #[inline(always)]
    pub fn enter_top(&self) -> bool {
        self.top.get().is_some_and(|top| {
            // SAFETY: the top frame is allocated, and the reference is not kept.
            let state = &unsafe { top.header() }.state;
            let is_pending = state.get() == FrameState::Pending;
            if is_pending {
                state.set(FrameState::Suspended);
            }
            is_pending
        })
    }

    /// Resumes the current frame.
    #[inline(always)]
    pub fn resume(&self) -> Resumed<Y> {
        let Some(frame) = self.find_current::<false>() else { return Resumed::Refused };
        // SAFETY: the frame is allocated and `Suspended`. The function comes from its own vtable, and no
        // method here frees a `Busy` frame.
        let resumed = unsafe { (frame.header().vtable.resume)(frame) };
        resumed.map_or(Resumed::Returned(frame.key()), Resumed::Yielded)
    }

    /// Pops the top frame if it has returned a `T`, and gives that.
    #[inline(always)]
    pub fn pop_output<T: 'static>(&self, pool: &Pool) -> Option<T> {
        let top = self.top.get()?;
        // SAFETY: the top frame is allocated, and its state and type are checked first.
        let output = unsafe {
            let header = top.header();
            let has_output = header.state.get() == FrameState::Returned
                && header.vtable.output_type == TypeId::of::<T>();
            has_output.then(|| top.take_output())?
        };
        self.try_pop(pool);
        Some(output)
    }

    /// Drops what the top frame holds, unless it is `Busy`. That may run any code, and may panic.
    #[inline(always)]
    pub fn clear_top(&self) {
        // SAFETY: the top frame is allocated, and no method here frees a `Busy` frame.
        unsafe {
            if let Some(top) = self.top.get()
                && top.header().state.get() != FrameState::Busy
            {
                top.clear();
            }
        }
    }

    /// Pops and frees the top frame if that runs no code, and says whether it did. The frame must be
    /// `Empty`, or else not `Busy` and holding something that has no destructor.
    #[inline(always)]
    pub fn try_pop(&self, pool: &Pool) -> bool {
        let Some(top) = self.top.get() else { return false };
        // SAFETY: the top frame is allocated. Once it is off the stack nothing points to it, since
        // calls in progress hold only `Busy` frames.
        unsafe {
            let is_inert = top.is_inert();
            if is_inert {
                self.top.set(below(top));
                top.free(pool);
            }
            is_inert
        }
    }

    /// Starts loading the frame that lies `depth` below the top. This reads those above it.
    #[inline(always)]
    pub fn prefetch(&self, depth: usize) {
        // SAFETY: each frame is on this stack, and no other code runs during the walk.
        let frame = (0..depth).fold(self.top.get(), |frame, _| unsafe { below(frame?) });
        let Some(address) = frame.map(FramePtr::address) else { return };
        // A resume reads the end of the header, and a small body lies within the next line.
        prefetch_read(address.wrapping_add(8), Locality::L1);
        prefetch_read(address.wrapping_add(56), Locality::L1);
        if depth > 0 {
            prefetch_read(address.wrapping_add(120), Locality::L1);
        }
    }
}

#[cfg(test)]
mod tests;
