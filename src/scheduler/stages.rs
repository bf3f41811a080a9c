//! The order of a pass. After the cleanups and the posts, it runs:
//!
//! 1. the queued starts, after which the caller plays the skips that had to wait;
//! 2. the sleepers whose time has come, by deadline;
//! 3. the listeners of `every_pass`;
//! 4. those that wait for a number of frames, for the next frame, and for this phase;
//! 5. the nodes that a message, a job or another's end has woken;
//! 6. the *last stage*, which settles the races that a later arm is winning.
//!
//! Whatever a resume stops is cleaned up before the next node gets its turn.

use super::body::ANY_STARTS;
use super::queues::{self, CLEANUPS, NEXT_CLEANUPS, PhaseQueue};
use super::{Scheduler, Timeline};
use crate::behaviour::{Phase, PhaseId};
use crate::clock::Clock;
use crate::raw::QueueId;
use crate::tree::{Aside, Flags, Node, Queued};

/// How far the game's own pass has come.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Stage {
    #[default]
    BetweenPasses,
    /// It has been opened, and its posts are running.
    Posts(PhaseId),
    Starts(PhaseId),
    /// Stages 2 to 6.
    AfterStarts(PhaseId),
}

/// Opening a pass.
impl Scheduler<'_> {
    /// Whether a pass of a phase that no node uses would have nothing to do on this timeline.
    #[inline]
    pub fn is_quiet(self, timeline: &Timeline) -> bool {
        let [starts, next_starts] =
            [queues::starts, queues::next_starts].map(|of| of(timeline.is_skip));
        [starts, next_starts, CLEANUPS, NEXT_CLEANUPS]
            .into_iter()
            .all(|queue| self.tree().is_empty(queue))
            && self.pass.from_cleanup.borrow().is_empty()
            && !self.inbox().drops.has_items()
    }

    /// Counts a pass of `phase` as run if no node uses that, and says whether it did. The game's timeline must
    /// be quiet.
    #[inline]
    pub fn count_if_unused(self, phase: Phase) -> bool {
        let id = self.phase_id(phase);
        let is_unused = !self.phases.is_used(id);
        if is_unused {
            self.phases.note_pass(id, self.time().frame());
            self.count_pass();
        }
        is_unused
    }

    pub fn stage(self) -> Stage {
        self.game().stage.get()
    }

    /// Gives the game's timeline a new pass number, as each pass and each `start_now` does. A `start_now` in a
    /// post is part of the pass that runs the post.
    #[inline]
    pub fn count_pass(self) {
        if !matches!(self.stage(), Stage::Posts(_)) {
            self.number_pass(self.game());
        }
    }

    /// No two passes have the same number, even if they are on different timelines.
    #[inline]
    fn number_pass(self, timeline: &Timeline) {
        let latest = &self.game().latest_pass;
        latest.update(|latest| latest.wrapping_add(1));
        timeline.pass.set(latest.get());
        if timeline.is_skip == self.pass.setting.get().is_skip {
            self.pass.number.set(latest.get());
        }
    }

    /// Begins a pass of `phase` in the game's own frame.
    pub fn open_pass(self, phase: Phase) {
        let id = self.phase_id(phase);
        self.phases.note_pass(id, self.time().frame());
        self.game().stage.set(Stage::Posts(id));
        self.open_pass_on(self.game(), id);
    }

    /// Starts, listeners and phase waits that are queued from here on wait for the next pass.
    pub fn open_pass_on(self, timeline: &Timeline, phase: PhaseId) {
        let (tree, is_skip) = (self.tree(), timeline.is_skip);
        let own = |queue| self.queues.of_phase(phase, queue, is_skip);
        // A hold that has just been dropped may let a node wait for this very pass.
        self.take_drops();
        self.number_pass(timeline);
        self.admit_delayed_cleanups();
        tree.append(queues::starts(is_skip), queues::next_starts(is_skip));
        if self.phases.is_used(phase) {
            tree.append(own(PhaseQueue::DueListeners), own(PhaseQueue::Listeners));
            self.requeue(own(PhaseQueue::NextListeners), own(PhaseQueue::DueListeners));
            tree.append(own(PhaseQueue::Waiters), own(PhaseQueue::NextWaiters));
        }
        timeline.opened_at.set(self.queues.latest_order.get());
    }
}

/// Running it.
impl<'t> Scheduler<'t> {
    /// Runs everything that is due in the pass that `open_pass` began. It calls `after_starts` at the end of
    /// the first stage.
    #[inline]
    pub fn run_stages(self, phase: Phase, after_starts: impl FnOnce()) {
        #[cfg(feature = "tracing")]
        let _span = super::spans::Span::of_pass(phase);
        let (id, stage) = (self.phase_id(phase), &self.game().stage);
        stage.set(Stage::Starts(id));
        self.run_first_stage(id);
        stage.set(Stage::AfterStarts(id));
        after_starts();
        self.run_later_stages(id);
        stage.set(Stage::BetweenPasses);
    }

    pub fn run_first_stage(self, phase: PhaseId) {
        let is_skip = self.timeline().is_skip;
        let own = |queue| self.queues.of_phase(phase, queue, is_skip);
        let start_loop = self.start_loop.replace(ANY_STARTS);
        // The starts that have waited for this phase, their home, are the older ones.
        for queue in [own(PhaseQueue::Starts), queues::starts(is_skip)] {
            if !self.tree().is_empty(queue) {
                start_loop(self, queue, phase);
            }
        }
        self.requeue(own(PhaseQueue::NextListeners), own(PhaseQueue::DueListeners));
    }

    /// Has each start of a queue take its first step, through `begin` unless it needs care.
    #[inline(always)]
    pub(super) fn for_each_start(
        self,
        queue: QueueId,
        phase: PhaseId,
        mut begin: impl FnMut(Node<'t>) + Clone,
    ) {
        // While any owner is missing, every start needs a second look.
        let unusual = (Flags::FIXED | Flags::SAVED | self.profiler.needs_care.get())
            .with(Flags::ANCHOR, self.targets.owners.any_absent());
        self.drain(
            queue,
            #[inline(always)]
            move |place| match place.unpark() {
                Some(root) if root.is(unusual) => self.begin_with_care(root, phase),
                Some(root) => begin(root),
                None => {}
            },
        );
    }

    pub fn run_later_stages(self, phase: PhaseId) {
        if !self.phases.is_used(phase) {
            // A start in a `select!` may have had a race go on, and left it to be settled.
            return self.run_turns(phase);
        }
        let (setting, tree) = (self.pass.setting.get(), self.tree());
        let own = |queue| self.queues.of_phase(phase, queue, setting.is_skip);
        self.run_timers(phase, [Clock::game(setting.is_fixed), Clock::Real]);
        // Each listener that listens again goes to the back of `Listeners`, so all keep their order.
        self.run_phase_queue(own(PhaseQueue::DueListeners), move |paused| {
            self.listen(paused, phase, PhaseQueue::Listeners);
        });
        self.run_timers(phase, [Clock::frames(setting.is_fixed); 2]);
        self.pass.check_flags.set(Flags::CHECKED);
        self.run_frame_waiters(phase);
        self.run_stalled_tweens(phase);
        self.run_phase_queue(own(PhaseQueue::Waiters), |paused| paused.set_aside(Aside::Phase, 0));
        self.run_woken(phase);
        self.run_turns(phase);
        tree.append(own(PhaseQueue::Woken), own(PhaseQueue::NextWoken));
    }

    /// Has a start take its first step, or wait on if it cannot begin in this pass.
    #[inline(never)]
    fn begin_with_care(self, node: Node<'t>, phase: PhaseId) {
        self.touch(node);
        let owners = &self.targets.owners;
        if owners.any_absent() && node.owner().is_some_and(|owner| owners.is_absent(owner)) {
            self.queue_start(node);
        } else if node.is(Flags::FIXED) && node.home() != phase {
            let queue =
                self.queues.of_phase(node.home(), PhaseQueue::Starts, node.is(Flags::SKIPPING));
            self.enqueue(node, Queued::Start, queue);
        } else if self.is_set_paused(node) {
            node.set_aside(Aside::Start, 0);
        } else {
            self.take_turn(node);
        }
    }

    /// Gives the listeners or the waiters of a phase their turns. `pass_over` is given those that are paused.
    #[inline]
    fn run_phase_queue(self, queue: QueueId, pass_over: impl Fn(Node<'t>) + Copy) {
        self.drain(
            queue,
            #[inline(always)]
            move |place| {
                place.prefetch_node_ahead();
                // A node stays in the queue during its check, so that it keeps to its phase if an arm pauses it.
                if let Some(node) = place
                    .node()
                    .filter(|node| node.is(self.check_flags()) && !node.is(Flags::PAUSED))
                {
                    self.run_earlier_arms(node);
                }
                let Some(node) = place.unpark() else { return };
                self.touch(node);
                if node.is(Flags::PAUSED) {
                    return pass_over(node);
                }
                self.agenda.refuel();
                self.drive(self.step(node));
            },
        );
    }
}
