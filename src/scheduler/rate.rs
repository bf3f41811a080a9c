//! Speed and pause: setting or holding them on a target, and bringing the nodes that it covers up to date.

use std::panic::Location;

use super::Scheduler;
use crate::behaviour::{AnchorId, HoldId};
use crate::scope;
use crate::target::{Affected, Aim, Effect, Marks, Rate, Subject, Target, Tuning};
use crate::tree::{Aside, Flags, Node, State};

/// The verbs.
impl<'t> Scheduler<'t> {
    /// What is set and held on this very target.
    pub fn tuning(self, target: Target) -> Tuning {
        self.take_drops();
        self.aim(target).map_or(Tuning::NORMAL, |aim| self.targets.tuning(aim))
    }

    /// The scale of the frames to come, the held ones included.
    #[inline]
    pub fn time_scale(self) -> f64 {
        self.take_drops();
        self.targets.held_time_scale(self.scale.get())
    }

    pub fn set_time_scale(self, scale: f64) {
        self.scale.set(scale);
    }

    /// Changes what is set on a target. An owner in it must be in the table of owners.
    pub fn tune(self, target: Target, change: impl FnOnce(&mut Tuning)) {
        let Some(aim) = self.keep(target) else { return };
        if self.targets.tune(aim, change) {
            self.retune_covered(aim);
        }
        self.targets.let_go(aim);
    }

    /// Forgets what is set on a target. For an owner, that includes what is set on it with a tag.
    pub fn clear_tuning(self, target: Target) {
        let Target::Owner(owner, None) = target else {
            return self.tune(target, |tuning| *tuning = Tuning::NORMAL);
        };
        self.targets.forget_tunings_of(owner);
        self.retune_covered(Aim::Owner(owner, None));
    }

    /// Takes a hold on a target, or else on the time scale. `taker` is the running node, if one is. There is no
    /// hold if the target is a stale id.
    pub fn hold(
        self,
        target: Option<Target>,
        effect: Effect,
        taker: Option<Node<'t>>,
        location: &'static Location<'static>,
    ) -> Option<HoldId> {
        if let Some(Target::Owner(key, _)) = target {
            self.targets.owners.prefetch(key);
        }
        self.take_drops();
        if let (Some(Target::Id(_)), Some(taker)) = (target, taker) {
            self.note_held_id(taker);
        }
        let subject = match target {
            Some(target) => Subject::Target(self.keep(target)?),
            None => Subject::TimeScale,
        };
        let (id, affected) =
            self.targets.hold(subject, effect, taker.and_then(|it| it.anchor()), location);
        self.retune_affected(affected);
        Some(id)
    }

    pub(super) fn end_hold(self, id: HoldId) {
        let (subject, affected) = self.targets.end_hold(id);
        self.retune_affected(affected);
        if let Subject::Target(aim) = subject {
            self.targets.let_go(aim);
        }
    }
}

impl<'t> Scheduler<'t> {
    /// Whether `pause` covers a node, and not only a hold.
    #[inline]
    pub fn is_set_paused(self, node: Node<'t>) -> bool {
        node.is(Flags::PAUSED)
            && node.anchor().is_some_and(|id| self.targets.anchors[id].is(Marks::SET_PAUSED))
    }

    fn retune_affected(self, Affected { covered, holder }: Affected) {
        if let Some(aim) = covered {
            self.retune_covered(aim);
        }
        if let Some(holder) = holder {
            self.retune(holder, true);
        }
    }

    fn retune_covered(self, aim: Aim) {
        let must_visit_all = self.targets.exempts_a_child();
        self.for_each_named(aim, |anchor| self.retune(anchor, must_visit_all));
    }

    /// Gives a node that has just become an anchor its rate. `parent` is the anchor whose rate it has inherited.
    pub(super) fn tune_new_anchor(self, node: Node<'t>, id: AnchorId, parent: Option<AnchorId>) {
        let (targets, anchor) = (&self.targets, &self.targets.anchors[id]);
        let inherited =
            parent.map_or(Rate::default(), |it| targets.stored_rate(it, &targets.anchors[it]));
        if self.is_restoring() {
            return self.retune_later(id);
        } else if self.is_being_patched(id) {
            return;
        }
        let rate = targets.rate_of(id, anchor);
        targets.store_rate(id, anchor, rate);
        if rate == inherited {
            return;
        }
        // Its parent's last deadline was at the same moment for both, unless the time of one stands still.
        let (deadline, before) = (node.deadline(), node.rate(node.deadline().clock));
        let left = self.time_until(node, deadline);
        node.set(Flags::PAUSED, rate.is_paused);
        node.set_speed(rate.speed());
        if node.has_deadline() && (before == 0.0 || node.rate(deadline.clock) == 0.0) {
            self.set_time_until(node, left, deadline.clock);
        }
    }

    /// Brings the speed, the pause and the waits of an anchor's tree up to date. As a rule nothing changes below
    /// an anchor for which nothing has changed, so those are left out unless it `must_visit_all`.
    pub(super) fn retune(self, id: AnchorId, must_visit_all: bool) {
        let targets = &self.targets;
        if self.is_restoring() {
            let anchor = &targets.anchors[id];
            let has_changed = targets.rate_of(id, anchor) != targets.stored_rate(id, anchor);
            return if has_changed || must_visit_all {
                self.retune_later(id)
            };
        } else if self.is_being_patched(id) {
            return;
        }
        // The rate of the anchor that the latest node was below.
        let mut known = (None, 1.0, Rate::default());
        self.node_of(id).walk(|node| {
            let Some(id) = node.anchor().filter(|_| !node.is(Flags::STOPPED)) else { return false };
            if known.0 != Some(id) {
                let anchor = &targets.anchors[id];
                let mut rate = targets.stored_rate(id, anchor);
                if node.is(Flags::ANCHOR) {
                    let before = std::mem::replace(&mut rate, targets.rate_of(id, anchor));
                    if rate == before && !must_visit_all {
                        return false;
                    }
                    targets.store_rate(id, anchor, rate);
                }
                known = (Some(id), rate.speed(), rate);
            }
            self.apply_rate(node, known.1, known.2);
            true
        });
    }

    /// Gives one node a speed and a pause. Its wait keeps what is left of it.
    #[inline]
    fn apply_rate(self, node: Node<'t>, speed: f64, Rate { is_paused, is_set_paused, .. }: Rate) {
        let (deadline, was_paused) = (node.deadline(), node.is(Flags::PAUSED));
        let (before, left) = (node.rate(deadline.clock), self.time_until(node, deadline));
        self.touch(node);
        node.set(Flags::PAUSED, is_paused);
        node.set_speed(speed);
        if node.is_awaiting() {
            return;
        }
        if node.has_deadline() && (node.rate(deadline.clock) != before || is_paused != was_paused) {
            self.set_time_until(node, left, deadline.clock);
            self.move_timer(node);
        }
        scope::alert(node);
        match node.state() {
            // A node in any other queue stays there, and is set aside only if it is still paused at its turn.
            State::Frame if is_paused => {
                let is_due = self.is_frame_due(node);
                self.leave_wait(node);
                self.wait_for_frame(node, is_due, None);
            }
            // A held pause lets a start take its first step.
            State::Aside(Aside::Start) if !is_set_paused => self.queue_start(node),
            State::Aside(aside) if !is_paused => self.unpause(node, aside),
            _ => {}
        }
    }

    fn unpause(self, node: Node<'t>, aside: Aside) {
        let order = self.queues.next_order();
        match aside {
            Aside::Start => self.queue_start(node),
            Aside::NextFrame | Aside::ThisFrame => {
                self.wait_for_frame(node, aside == Aside::ThisFrame, None)
            }
            Aside::Phase => self.wait_for_phase(node, node.phase(), order),
            Aside::Runnable(woken) => self.make_runnable(node, woken, node.last_ran()),
        }
    }
}
