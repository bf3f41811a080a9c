//! Running due timers. They lie anywhere in memory, so what each needs is loaded ahead of it.

use super::{Pass, Scheduler};
use crate::table::{NIL, prefetch};

/// They are prefetched this many at a time.
const GROUP: usize = 8;
/// How many groups ahead the slots are loaded. Frames and owners follow, and then components.
const DEPTH: usize = 3;

/// The owners of a group, if it has any.
type Owners = Option<[u32; GROUP]>;

impl Scheduler {
    /// Starts loading the slots of the group that is `depth` ahead, and the frames of the one before.
    /// Gives the owners of that one.
    #[inline(always)]
    fn prefetch_due(&self, depth: usize) -> Owners {
        let group = |depth: usize| self.due.ahead(depth * GROUP, GROUP);
        group(depth).iter().for_each(|ticket| self.slots.prefetch(ticket.fiber));
        let mut owners = [NIL; GROUP];
        for (ticket, owner) in group(depth.checked_sub(1)?).iter().zip(&mut owners) {
            if let Some(slot) = self.slots.get(ticket.fiber) {
                let frame = slot.block.map_or(std::ptr::null_mut(), |block| block.0.as_ptr());
                // Even a small frame may reach into a second cache line.
                prefetch(frame);
                prefetch(frame.wrapping_add(31));
                *owner = slot.owner;
            }
        }
        (owners != [NIL; GROUP]).then_some(owners)
    }
}

impl Pass<'_> {
    /// Moves each of the next groups one stage on. `earlier` holds the owners from the last call.
    #[inline(never)]
    fn prefetch_due(&self, depth: usize, earlier: &mut Owners) {
        let owners = self.scheduler().prefetch_due(depth);
        if owners.is_some() || earlier.is_some() {
            let listed = |owners| Option::map_or(owners, &[][..], <[u32; GROUP]>::as_slice);
            self.host.prefetch(listed(owners.as_ref()), listed(earlier.as_ref()));
        }
        *earlier = owners;
    }

    #[inline(never)]
    pub(super) fn run_due(&self) {
        let mut earlier = None;
        (0..DEPTH).for_each(|depth| self.prefetch_due(depth, &mut earlier));
        loop {
            self.prefetch_due(DEPTH, &mut earlier);
            for _ in 0..GROUP {
                // SAFETY: between steps nothing runs or is borrowed, and a stopped one is on no timer.
                unsafe {
                    let Some(fiber) = self.between_steps().next_due() else { return };
                    let step = self.resume(self.address(), self.switch_to(fiber));
                    self.carry_on_to_sleep(fiber, step);
                }
                self.tidy();
            }
        }
    }
}
