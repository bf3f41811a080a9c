//! Skipping ahead: running whole frames for one target alone.
//!
//! The target's nodes move to a second timeline, whose clocks begin as a copy of the game's. That one plays the
//! rest of the current frame, and then new frames up to the same point in the last of them. The nodes then move
//! back with what is left of their waits. To them, it is as if that many frames had gone by.

mod frames;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::behaviour::PhaseId;
use crate::clock::Position;
use crate::collections::storage;
use crate::raw::Holds;
use crate::scheduler::{Parked, Scheduler, Stage, Wait};
use crate::target::{Aim, Target};
use crate::tree::{Flags, Node, NodeKey};

#[derive(Clone, Copy)]
pub(crate) struct Skip {
    /// From `Scheduler::keep`.
    pub aim: Aim,
    /// It is finite and not negative.
    pub seconds: f64,
}

#[derive(Default)]
pub(crate) struct Skips {
    /// The skips that wait for the next pass, in order.
    pub deferred: RefCell<Vec<Skip>>,
    /// The positions in `deferred` of those that were asked for inside a skip.
    from_skips: RefCell<FxHashMap<Aim, usize>>,
    /// Those that this pass plays, the next one last.
    admitted: RefCell<Vec<Skip>>,
    /// The phases that the skip under way plays, in order.
    phases: RefCell<Vec<(Position, PhaseId)>>,
    /// The waits that are on their way from one timeline to the other.
    moving: RefCell<Vec<(NodeKey, Parked)>>,
}

impl Skips {
    #[inline]
    pub fn any_deferred(&self) -> bool {
        !self.deferred.borrow().is_empty()
    }

    /// Has a target skipped ahead after the first stage of the next pass.
    pub fn defer(&self, scheduler: Scheduler<'_>, target: Target, seconds: f64) {
        if let Some(aim) = scheduler.keep(target) {
            self.deferred.borrow_mut().push(Skip { aim, seconds });
        }
    }

    /// Lets the pass that is beginning play the skips that have been deferred so far.
    #[inline]
    pub fn admit_deferred(&self) {
        if self.any_deferred() {
            self.admitted.borrow_mut().extend(self.deferred.borrow_mut().drain(..).rev());
            self.from_skips.borrow_mut().clear();
        }
    }

    /// Forgets the skips that wait for the next pass, but those that `is_kept` picks.
    #[cfg(feature = "save")]
    pub fn retain_deferred(&self, scheduler: Scheduler<'_>, is_kept: impl Fn(Aim) -> bool) {
        self.from_skips.borrow_mut().clear();
        for skip in self.deferred.borrow_mut().extract_if(.., |skip| !is_kept(skip.aim)) {
            scheduler.targets.let_go(skip.aim);
        }
    }

    /// Plays the skips that the current pass has admitted.
    #[inline]
    pub fn play_admitted(&self, scheduler: Scheduler<'_>) {
        let next = || self.admitted.borrow_mut().pop();
        while let Some(skip) = next() {
            self.play(scheduler, skip);
            scheduler.clean_up();
        }
    }

    /// Skips a target ahead at once if `may_run` and nothing else stands in the way, and else later.
    pub fn skip_ahead(
        &self,
        scheduler: Scheduler<'_>,
        target: Target,
        seconds: f64,
        may_run: bool,
    ) {
        scheduler.take_drops();
        let Some(aim) = scheduler.keep(target) else { return };
        let skip = Skip { aim, seconds };
        if scheduler.timeline().is_skip {
            // Those with the same target become one. Otherwise a coroutine that skips itself in every frame would
            // multiply its skips in each pass.
            let mut deferred = self.deferred.borrow_mut();
            let at = *self.from_skips.borrow_mut().entry(aim).or_insert(deferred.len());
            let Some(known) = deferred.get_mut(at) else { return deferred.push(skip) };
            known.seconds = known.seconds.max(seconds);
            scheduler.targets.let_go(aim);
        } else if !may_run
            || scheduler.running().is(Flags::CONDITION)
            || scheduler.is_in_cleanup()
            || covers_running(scheduler, aim)
        {
            self.deferred.borrow_mut().push(skip);
        } else {
            scheduler.as_caller(|| self.play(scheduler, skip));
        }
    }

    fn play(&self, scheduler: Scheduler<'_>, Skip { aim, seconds }: Skip) {
        let skipped = scheduler.skipped();
        if seconds > 0.0 {
            let anchors = &scheduler.targets.anchors;
            scheduler
                .for_each_named(aim, |id| skipped.members.borrow_mut().push(anchors.key_of(id)));
        }
        if !skipped.members.borrow().is_empty() {
            skipped.target.set(Some(aim));
            skipped.set_to(scheduler.game());
            self.move_members(scheduler, true);
            frames::list_phases(scheduler, &mut self.phases.borrow_mut());
            frames::Player { scheduler, skipped, phases: &self.phases.borrow() }.play(seconds);
            if let Stage::Posts(phase) | Stage::Starts(phase) | Stage::AfterStarts(phase) =
                scheduler.stage()
            {
                scheduler.defer_skipped_queues(phase);
            }
            self.move_members(scheduler, false);
            skipped.target.set(None);
            skipped.members.borrow_mut().clear();
        }
        scheduler.targets.let_go(aim);
    }

    /// Moves the nodes of the skip to its timeline, or else back to the game's. They keep their order among
    /// themselves. On the way back they go behind the nodes that have stayed in the game's queues.
    fn move_members(&self, scheduler: Scheduler<'_>, to_skip: bool) {
        let (tree, mut moving) = (scheduler.tree(), self.moving.borrow_mut());
        walk_members(scheduler, |node| {
            let must_move = node.is(Flags::SKIPPING) != to_skip;
            if must_move && let Some(parked) = scheduler.switch_timeline(node) {
                moving.push((tree.key_of(node), parked));
            }
            must_move
        });
        moving.sort_unstable_by_key(|(_, parked)| parked.order);
        for (key, mut parked) in moving.drain(..) {
            if !to_skip {
                parked.order = scheduler.next_order();
            }
            scheduler.put_wait(tree.find(key).expect("no node is freed meanwhile"), parked);
        }
    }
}

storage!(for Skips: deferred * 0, from_skips * 0, admitted * 0, phases * 0, moving * 0);

/// Calls `visit` with the nodes of the skip under way, as `Node::walk` does.
fn walk_members<'t>(scheduler: Scheduler<'t>, mut visit: impl FnMut(Node<'t>) -> bool) {
    for &member in scheduler.skipped().members.borrow().iter() {
        if scheduler.targets.anchors.find(member).is_some() {
            scheduler.node_of(member.id).walk(&mut visit);
        }
    }
}

/// Whether a target covers a node that is in the middle of a step, or that a drive is about to resume.
fn covers_running(scheduler: Scheduler<'_>, aim: Aim) -> bool {
    let mut is_found = false;
    scheduler.for_each_named(aim, |anchor| {
        scheduler.node_of(anchor).walk(|node| {
            is_found |=
                node.holds() == Holds::Borrowed || scheduler.wait_of(node).wait == Wait::Nothing;
            !is_found
        });
    });
    is_found
}
