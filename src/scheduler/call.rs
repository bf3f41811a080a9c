//! Making children, entering them, and going on when a node has returned.

use std::panic::Location;

use super::{Owning, Scheduler};
use crate::behaviour::Step;
use crate::raw::Weak;
use crate::tree::{Flags, Kind, Node, Role, Seat, State, Woken};

/// The most children that a node may have made and not awaited.
const MOST_ABANDONED: usize = 16;

/// Why a coroutine fails if the scheduler's own instructions reach it out of turn.
pub(super) const STRAY: &str = "it yielded an instruction that belongs to another `yield_from!`; \
                                run behaviours with `yield_from!`, and do not keep what they yield";

const ABANDONED: &str = "it resumed too many behaviours by hand and left them unfinished; \
                         run behaviours with `yield_from!`";

/// Unwraps the result of a child or an arm, which is missing only if its parent was resumed by hand.
#[inline(always)]
pub(crate) fn finished<T>(result: Option<T>) -> T {
    result.expect(
        "a behaviour was resumed before its child had finished; \
         run behaviours with `start` or `yield_from!`, not by calling `resume`",
    )
}

/// What sets the arm of a `Kind::Rebound` scope apart from its parent.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    Owner(Owning),
    RealTime,
    NoDrift,
}

/// What the running behaviour calls.
impl<'t> Scheduler<'t> {
    /// Makes a new node a child of the running one, which does not run until its parent hands over to it. `location` is the line
    /// on which the parent is about to wait, if that is a user's.
    #[inline(always)]
    pub fn add_child(
        self,
        child: Node<'t>,
        seat: Seat,
        location: Option<&'static Location<'static>>,
    ) {
        let parent = self.running();
        let older = parent.child();
        self.note_line(parent, location);
        child.begin_below(parent, seat, location.unwrap_or(parent.waits_at()));
        child.link_between(parent, None, older);
        if seat.role == Role::Arm(Kind::Select) && seat.position > 0 {
            child.set_earlier(older);
        }
        if seat.is_made_first && older.is_some() {
            self.limit_abandoned(parent);
        }
    }

    /// Fails a node that has resumed too many behaviours by hand, and has not awaited their children.
    #[cold]
    #[inline(never)]
    #[cold_call]
    fn limit_abandoned(self, parent: Node<'t>) {
        let mut groups = parent.parts().skip(1).filter(|part| part.position() == 0);
        if !parent.is(Flags::STOPPED) && groups.nth(MOST_ABANDONED - 1).is_some() {
            self.fail(parent, Box::new(ABANDONED));
        }
    }

    /// Like `add_child`, for the new node of a wait that runs code, such as a condition. It may be an arm by itself.
    #[inline]
    pub fn add_wait(
        self,
        wait: Weak,
        seat: Seat,
        location: Option<&'static Location<'static>>,
    ) -> Node<'t> {
        let wait = self.tree().upgrade_recent(wait).expect("it has just been made");
        self.add_child(
            wait,
            Seat { flags: seat.flags | Flags::CONDITION | Flags::BARE_WAIT, ..seat },
            location,
        );
        wait
    }

    /// Changes what the new arm of a `Kind::Rebound` scope has taken over from its parent.
    pub fn rebind(self, binding: Binding) {
        let arm = self.running().child().expect("the arm has just been added");
        match binding {
            Binding::Owner(owner) => self.bind_to_owner(arm, owner),
            Binding::RealTime => {
                // The time since a past deadline stays the same, though the speed does not.
                let (deadline, left) = (arm.deadline(), self.time_until(arm, arm.deadline()));
                let has_speed = arm.speed() != 1.0 && deadline.clock.heeds_speed();
                arm.set(Flags::REAL, true);
                arm.set_speed(1.0);
                if has_speed && arm.has_deadline() {
                    self.set_time_until(arm, left, deadline.clock);
                }
            }
            // The outermost `no_drift` counts from its own beginning.
            Binding::NoDrift if !arm.is(Flags::NO_DRIFT) => {
                arm.set(Flags::NO_DRIFT, true);
                arm.set(Flags::PAST_DEADLINE, false);
            }
            Binding::NoDrift => {}
        }
    }

    fn bind_to_owner(self, arm: Node<'t>, Owning { id, key, place }: Owning) {
        arm.set_owner(Some(key), place);
        if let Some(parent) = arm.anchor().filter(|_| !arm.is(Flags::STOPPED)) {
            let (id, anchor) = self.targets.add_below(parent, Some(id));
            anchor.node.set(self.tree().downgrade(arm));
            arm.set_anchor(id);
            if !self.targets.is_untuned() || self.is_restoring() {
                self.tune_new_anchor(arm, id, Some(parent));
            }
        }
    }

    /// Takes the result of the running node's first child with `take`, which frees that child.
    #[inline(always)]
    pub fn take_result<T>(self, take: impl FnOnce(Node<'t>) -> T) -> T {
        let parent = self.running();
        // A coroutine from `start_child` may have returned and not yet been freed.
        let child = finished(parent.child().filter(|child| !child.is(Flags::ANCHOR)));
        let next = child.next();
        let result = take(child);
        parent.set_child(next);
        result
    }

    /// Takes the result of a node, and frees the node.
    #[inline(never)]
    #[cold_call]
    pub fn take_output<T: 'static>(self, child: Node<'t>) -> T {
        finished(self.tree().take_output(child))
    }

    /// The position of the arm that has won the running node's scope. It is `Some(None)` if no arm has a
    /// result, and `None` if the arms have not run.
    #[inline(always)]
    pub fn winner(self) -> Option<Option<u32>> {
        match self.running().child().map(|arm| (arm.state(), arm)) {
            Some((State::Finished, arm)) => Some(Some(arm.position())),
            Some((State::Pending, arm)) if arm.role() != Role::Started => None,
            _ => Some(None),
        }
    }
}

/// What follows a step.
impl<'t> Scheduler<'t> {
    /// Handles `Step::Call`.
    #[inline(always)]
    pub(super) fn enter_child(self, parent: Node<'t>) -> Option<Node<'t>> {
        if parent.state() != State::Running {
            return self.park(parent, Step::Call);
        }
        let is_callable =
            |child: &Node<'t>| child.state() == State::Pending && child.role() == Role::Called;
        let Some(child) = parent.child().filter(is_callable) else {
            return self.enter_wait(parent);
        };
        if !self.spend_fuel() {
            return self.fail_overworked(parent);
        }
        parent.await_child();
        child.proceed();
        Some(child)
    }

    /// Handles `Step::Call` for a wait that runs code. It begins where it is yielded, paused or not, since its first step
    /// only parks it.
    #[inline(never)]
    fn enter_wait(self, parent: Node<'t>) -> Option<Node<'t>> {
        let wait = parent
            .child()
            .filter(|child| child.state() == State::Pending && child.role() == Role::Wait);
        let Some(wait) = wait else { return self.fail_with(parent, STRAY) };
        parent.await_child();
        wait.proceed();
        self.step(wait)
    }

    /// Like `finish`, for a node that could not go on at once.
    #[inline(never)]
    pub(super) fn finish_late(self, node: Node<'t>) -> Option<Node<'t>> {
        self.finish(node, || self.tree().try_free(node))
    }

    /// Handles a node that has returned. `try_free` frees it if that runs no code, and says whether it did.
    #[inline(always)]
    pub(super) fn finish(
        self,
        node: Node<'t>,
        try_free: impl FnOnce() -> bool,
    ) -> Option<Node<'t>> {
        let is_plain = || node.child().is_none() && !node.is(Flags::PAUSED);
        if node.state() != State::Running {
            self.again_after_step(node, Self::finish_late)
        } else if node.role() == Role::Called && is_plain() {
            Some(return_to_parent(node))
        } else if node.role() == Role::Root {
            self.end(node, try_free)
        } else if node.role() == Role::Started {
            self.end_with_care(node)
        } else if !is_plain() {
            self.finish_with_care(node)
        } else if let Role::Arm(kind) = node.role() {
            self.finish_arm(node, kind)
        } else {
            self.finish_wait(node)
        }
    }

    #[inline(never)]
    fn finish_wait(self, wait: Node<'t>) -> Option<Node<'t>> {
        let parent = return_to_parent(wait);
        wait.unlink(parent, None);
        self.free(wait);
        if parent.earlier().is_some() {
            // The earlier arms were checked just before the condition was asked, and are not checked again.
            self.step_later(parent);
            return None;
        }
        Some(parent)
    }

    /// Stops and drops the children that a node which has returned still has. If it is paused, it is then set aside.
    #[inline(never)]
    fn finish_with_care(self, node: Node<'t>) -> Option<Node<'t>> {
        if node.is(Flags::PAUSED) {
            node.children()
                .filter(|child| child.role() == Role::Started)
                .for_each(|child| self.stop(child));
        } else {
            self.drop_children(node);
        }
        if !node.is(Flags::PAUSED | Flags::STOPPED) {
            return self.finish_late(node);
        }
        if !node.is(Flags::STOPPED) {
            self.make_runnable(node, Woken::Plain, self.pass_number());
        }
        None
    }
}

/// Has the parent of a child that has returned go on from where that ended, and gives the parent.
#[inline(always)]
fn return_to_parent(child: Node<'_>) -> Node<'_> {
    let parent = child.parent().expect("segue bug: a child has no parent");
    child.finish();
    parent.go_on_from(&child, Flags::ANY_CHECK);
    parent.proceed();
    parent
}
