//! Plays the frames of a skip, with their phases and fixed steps.

use super::walk_members;
use crate::behaviour::PhaseId;
use crate::clock::{Position, Section, tolerance};
use crate::scheduler::{Scheduler, Stage, Timeline, Wait, log_quietly};
use crate::tree::{Flags, Node, Woken};

/// The most frames and fixed steps that one skip plays, so that an endless loop cannot hang the game's frame.
const MOST_FRAMES: u32 = 1_000_000;
const MOST_STEPS: u64 = 10_000_000;

/// Lists the phases that the game runs, in its order.
pub(super) fn list_phases(scheduler: Scheduler<'_>, list: &mut Vec<(Position, PhaseId)>) {
    let (time, phases) = (scheduler.time(), &scheduler.phases);
    list.clear();
    for (id, phase) in phases.ids().filter_map(|id| Some((id, phases.get(id)?))) {
        // At the very beginning, a phase that has not run may just not have had its turn.
        let so_far = if phase.is_fixed() { time.steps() } else { time.frame() };
        if phases.last_ran(id).is_some() || so_far <= 1 {
            list.push((phases.order.position(id, phase), id));
        }
    }
    list.sort_unstable_by_key(|(position, id)| (*position, id.0));
}

/// Plays one skip, whose nodes are on its timeline.
pub(super) struct Player<'a, 't> {
    pub scheduler: Scheduler<'t>,
    pub skipped: &'a Timeline,
    pub phases: &'a [(Position, PhaseId)],
}

impl<'t> Player<'_, 't> {
    /// Whether more frames would change nothing for the nodes of the skip.
    fn is_skip_idle(&self) -> bool {
        let mut is_idle = self.skipped.graces.borrow().is_empty();
        walk_members(self.scheduler, |node| {
            is_idle = is_idle && !self.waits_for_time(node);
            is_idle
        });
        is_idle
    }

    fn waits_for_time(&self, node: Node<'t>) -> bool {
        let parked = self.scheduler.wait_of(node);
        match parked.wait {
            _ if parked.is_aside => false,
            // Even a paused receiver needs its turn, to pass its item on to the next in line.
            Wait::Turn(Woken::Receiver) => true,
            Wait::Start => !self.scheduler.is_set_paused(node),
            Wait::Frame { .. } | Wait::Phase(_) | Wait::Listener(_) | Wait::Turn(_) => {
                !node.is(Flags::PAUSED)
            }
            Wait::Timer => self.scheduler.firing_time(node).is_some_and(f64::is_finite),
            _ => false,
        }
    }

    /// Goes through as many frames as a wait of `seconds` would take, or until nothing needs more of them. It jumps over those in
    /// which nothing is due.
    pub(super) fn play(&self, seconds: f64) {
        let clocks = &self.skipped.clocks;
        let (dt, start) = (clocks.typical_frame(), clocks.time());
        let frames = ((seconds - tolerance(seconds)) / dt).ceil();
        let (here, steps_owed) = (self.scheduler.phases.order.now(), clocks.steps_owed());
        self.finish_pass();
        self.play_between(here, Position::END, 0);

        // Looking at every node is worth it only in a quiet frame that follows a change.
        let activity = || (self.scheduler.resumes()[0], self.scheduler.targets.live());
        let (mut before_frame, mut when_checked) = (activity(), None);
        let mut first_played_step = start.steps();
        let frames_so_far = || (clocks.time().frame() - start.frame()) as f64;
        for played in 1.. {
            self.scheduler.take_wake_ups();
            let now = activity();
            let is_quiet = now == before_frame && !self.scheduler.has_cleanups();
            if is_quiet && when_checked != Some(now) {
                when_checked = Some(now);
                if self.is_skip_idle() {
                    return;
                }
            }
            // `is_quiet` says nothing until a whole frame has been played.
            if is_quiet && played > 1 {
                let (before, homes) =
                    (clocks.time().steps(), self.phases.iter().map(|(_, phase)| *phase));
                self.scheduler.jump_idle_frames(homes, dt, frames - frames_so_far() - 1.0);
                first_played_step += clocks.time().steps() - before;
            }
            before_frame = now;
            clocks.begin_plain_frame(dt);
            self.scheduler.follow_clocks(self.skipped);

            let is_last = frames_so_far() >= frames;
            if is_last
                || played == MOST_FRAMES
                || clocks.time().steps() - first_played_step >= MOST_STEPS
            {
                if !is_last {
                    warn_cut_short(frames_so_far() * dt, seconds);
                }
                return self.play_between(Position::START, here, steps_owed);
            }
            self.play_between(Position::START, Position::END, 0);
        }
    }

    /// Plays what is left of the pass that the game is in.
    fn finish_pass(&self) {
        match self.scheduler.stage() {
            Stage::BetweenPasses => {}
            Stage::Posts(phase) | Stage::Starts(phase) => self.play_stages(phase, true),
            Stage::AfterStarts(phase) => self.play_stages(phase, false),
        }
    }

    /// Plays the passes of a frame that come after `from`, up to and including `to`. If that is in a
    /// fixed step, it is in the one after which `steps_owed` are left.
    fn play_between(&self, from: Position, to: Position, steps_owed: u32) {
        let clocks = &self.skipped.clocks;
        self.play_section(Section::BeforeSteps, from, to);
        if from.section == Section::Steps {
            self.play_section(Section::Steps, from, to);
        }
        if from.section <= Section::Steps && to.section >= Section::Steps {
            let left_over = if to.section == Section::Steps { steps_owed } else { 0 };
            while clocks.steps_owed() > left_over && self.scheduler.next_step_on(self.skipped) {
                let to = if clocks.steps_owed() == left_over { to } else { Position::END };
                self.play_section(Section::Steps, Position::START, to);
            }
        }
        self.play_section(Section::AfterSteps, from, to);
    }

    fn play_section(&self, section: Section, from: Position, to: Position) {
        for &(position, phase) in self.phases {
            let is_included = position.section == section && from < position && position <= to;
            let has_work =
                || self.scheduler.phases.is_used(phase) || !self.scheduler.is_quiet(self.skipped);
            if is_included && has_work() {
                self.scheduler.open_pass_on(self.skipped, phase);
                self.play_stages(phase, true);
            }
        }
    }

    fn play_stages(&self, phase: PhaseId, with_starts: bool) {
        let scheduler = self.scheduler;
        if scheduler.has_skipped_starts() {
            scheduler.with_host(|host| host.check_owners(scheduler));
        }
        scheduler.run_on(self.skipped, Some(phase), || {
            if with_starts {
                scheduler.run_first_stage(phase);
            }
            scheduler.run_later_stages(phase);
        });
    }
}

#[cold]
fn warn_cut_short(played: f64, seconds: f64) {
    log_quietly(|| {
        log::warn!(
            "`skip_ahead` stopped after {played} of {seconds} seconds: a skip plays at most \
             {MOST_FRAMES} frames and {MOST_STEPS} fixed steps, not counting those in which nothing is due"
        );
    });
}
