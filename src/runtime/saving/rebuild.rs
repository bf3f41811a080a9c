//! Puts the scheduler back into the state that a snapshot has.
//!
//! A replay brings a script's frames back to where they stood, and leaves each fiber waiting for ever.
//! `match_up` then pairs the fibers with their saved states, and `resume_waits` gives each its real wait.

use super::Restoring;
use super::state::{FiberState, PhaseName, PhaseState, Seat, Wait};
use crate::behaviour::{FiberId, FiberKey, Outcome, Phase};
use crate::fiber::{Fiber, Flags, Frame, State, marks};
use crate::group::Tuning;
use crate::raw::FrameState;
use crate::runtime::unwind::UnwindLimit;
use crate::runtime::{Pass, Runtime, Target};
use crate::scope::Kind;
use crate::time::{Clock, ClockState, Deadline};

impl Runtime {
    /// Stops all but the scripts if the restore is of `Everything`.
    pub fn begin_restore(&self, restoring: Restoring) {
        self.take_drops();
        self.saving.restoring.set(restoring);
        for fiber in self.fibers.iter().filter(|fiber| !fiber.is(Flags::STOPPED)) {
            if fiber.is(Flags::SAVED) {
                // To get back its place among the others in a queue, it must leave and join it again.
                if let State::Queued(..) | State::Watching { .. } = fiber.state() {
                    self.touch(fiber);
                }
            } else if restoring == Restoring::Everything && !fiber.is(Flags::ARM | Flags::CHILD) {
                self.stop(fiber);
            }
        }
        self.admit_delayed_cleanups();
    }

    /// Has a fiber wait for ever, unless it waits for its arms or its parent.
    fn set_adrift(&self, fiber: &Fiber) {
        if !matches!(fiber.state(), State::Joining | State::Finished) {
            self.unpark(fiber);
            fiber.set_state(State::Forever);
        }
    }

    /// Sets the clocks. Scripts keep their deadlines, and the others what is left of their waits and graces.
    pub fn set_clock_state(&self, (state, scale): (ClockState, f64)) {
        let (game, clocks) = (self.game(), &self.game().clocks);
        let (before, time) = (Clock::ALL.map(|clock| clocks.now(clock)), clocks.time().time());
        let ticks = [false, true].map(|is_fixed| clocks.tick(is_fixed));
        clocks.set_state(state);
        self.scale.set(scale);
        game.timers.borrow_mut().rewind(clocks, |timer, id| self.note_move(timer, id));
        for fiber in self.fibers.iter() {
            if !fiber.is(Flags::SAVED)
                && let Some(Deadline { clock, value }) = fiber.deadline()
                && self.rate(fiber, clock) != 0.0
            {
                let left = value - before[clock as usize];
                fiber.move_deadline(Deadline::after(left, clock, 1.0, clocks));
            }
            match fiber.state() {
                State::Timer { order, .. } if !fiber.is(Flags::SAVED) => {
                    self.cancel_timer(fiber);
                    self.start_timer(fiber, order);
                }
                State::NextFrame { since, .. } => {
                    let is_fixed = fiber.is(Flags::FIXED);
                    let is_due = since != ticks[usize::from(is_fixed)];
                    fiber.take_turn_in_frame(clocks.tick(is_fixed).wrapping_sub(is_due.into()));
                }
                _ => {}
            }
        }
        let mut graces = game.graces.borrow_mut();
        for (row, end) in graces.sorted() {
            graces.remove(row);
            if self.script_in(row).is_none() {
                graces.limit(row, end - time + clocks.time().time());
            }
        }
    }

    /// Notes that the game runs a phase. Call it after `set_clock_state`, which moves the frame number.
    pub fn set_phase_states(
        &self,
        states: &[PhaseState],
        find: impl Fn(&PhaseName) -> Option<Phase>,
    ) {
        let frame = self.time().frame();
        for id in self.phases.ids().filter(|&id| self.phases.last_ran(id).is_some()) {
            self.phases.note_pass(id, frame);
        }
        for state in states {
            if let Some(id) = find(&state.name).map(|phase| self.phase_id(phase)) {
                self.phases.note_pass(id, frame);
                self.phase_order.set_position(id, state.position);
            }
        }
    }

    /// Forgets the speeds and pauses that `tunings` lists.
    pub fn clear_tunings(&self) {
        for (target, _) in self.tunings().collect::<Vec<_>>() {
            self.tune(target, |tuning| *tuning = Tuning::NORMAL);
        }
    }

    pub fn set_grace(&self, script: &Fiber, end: f64) {
        script.set(Flags::ASKED, true);
        self.game().graces.borrow_mut().limit(script.id(), end);
    }

    /// Gives a script's own fiber its frame, and clears all that would disturb a replay.
    pub fn prepare_replay(&self, script: &Fiber, frame: Frame) {
        let tuned = Flags::PAUSED | Flags::SET_PAUSED | Flags::SCALED;
        script.set(tuned | Flags::ASKED | Flags::PAST_DEADLINE | Flags::RETIMED, false);
        script.set_dt_factor(1.0);
        script.forget_deadline();
        self.saved_row(script).has_held_id.set(false);
        script.stack.push(frame, 0);
        script.set_state(State::Forever);
    }
}

impl<'a> Pass<'a> {
    pub fn live_fiber(&self, key: FiberKey) -> Option<&'a Fiber> {
        self.runtime.fibers.find_live(key)
    }

    /// Stops the scripts whose rows `is_unwanted` picks, and cleans up all that is stopped.
    pub fn discard_scripts(&self, is_unwanted: impl Fn(FiberId) -> bool) {
        let rows = self.fibers.iter().map(Fiber::id).filter(|&row| is_unwanted(row));
        rows.filter_map(|row| self.script_in(row)).for_each(|script| self.stop(script));
        self.admit_delayed_cleanups();
        self.clean_up();
    }

    pub fn discard_script(&self, key: FiberKey) {
        self.live_fiber(key).into_iter().for_each(|script| self.stop(script));
        self.clean_up();
    }

    /// Ends the restore, but for giving the fibers their timing and their waits.
    pub fn end_replays(&self) {
        self.clean_up();
        self.saving.restoring.set(Restoring::No);
    }

    /// Drops all of a live script's frames and arms. It keeps its fiber, and whatever names that.
    pub fn empty_script(&self, script: &'a Fiber) {
        let scopes = self.scopes.outwards(self.innermost_arms(script));
        scopes.for_each(|scope| self.cancel_members(scope));
        self.unpark(script);
        self.drop_frames(script, None);
        self.take_drops();
    }

    /// Resumes a fiber during a restore. A race that this ends is settled at once.
    pub fn run_in_replay(&self, fiber: &'a Fiber) {
        self.unpark(fiber);
        self.is_settling.set(true);
        self.run(fiber);
        self.is_settling.set(false);
    }

    /// Has the scheduler see again which arms of a replayed script had ended, won or lost.
    pub fn end_arms(&self, script: &'a Fiber, states: &[FiberState]) {
        if self.innermost_arms(script).is_none() {
            return;
        }
        let mut unvisited = vec![(script.key(), 0)];
        while let Some((key, at)) = unvisited.pop() {
            let Some(fiber) = self.runtime.fibers.find_live(key) else { continue };
            let Some(innermost) = self.innermost_arms(fiber) else { continue };
            let (state, scope) = (&states[at], &self.runtime.scopes[innermost]);
            let mut arms = Vec::new();
            self.runtime.list_arms(fiber, at as u32, &mut arms);
            let find = |seat| states.binary_search_by_key(&seat, |state| state.seat).ok();
            let arms: Vec<_> =
                arms.into_iter().map(|(seat, arm)| (arm.key(), find(seat))).collect();
            if state.wait == Wait::Arms && scope.origin().kind == Kind::All {
                self.run_in_replay(fiber);
            }
            for (key, at) in arms {
                let Some(arm) = self.runtime.fibers.find_live(key) else { continue };
                let seat = self.scopes.parent_of(arm.id());
                let has_won = state.winner.is_some_and(|winner| seat == Some((innermost, winner)));
                match at {
                    Some(at) if states[at].wait != Wait::Parent => unvisited.push((key, at)),
                    // A timer arm that has won is no longer there.
                    None if !has_won || arm.stack.top().is_some() => self.stop(arm),
                    _ => self.run_in_replay(arm),
                }
            }
            self.clean_up();
        }
    }

    /// Adds a script's fibers to `list` in the order of `states`, and says whether they fit those.
    pub fn match_up(
        &self,
        script: &'a Fiber,
        states: &[FiberState],
        list: &mut Vec<(Seat, &'a Fiber)>,
    ) -> bool {
        let start = list.len();
        list.push((Seat::default(), script));
        for (at, state) in states.iter().enumerate() {
            let Some(&(seat, fiber)) = list.get(start + at) else { return false };
            let fits = match (&state.wait, fiber.state()) {
                (Wait::Cleanup, _) => states[0].wait == Wait::Cleanup,
                (Wait::Arms, now) => now == State::Joining,
                (Wait::Parent, now) => now == State::Finished,
                (Wait::Start, _) => states.len() == 1,
                (_, now) => !matches!(now, State::Joining | State::Finished),
            };
            if seat != state.seat || !fits || fiber.is(Flags::STOPPED) {
                return false;
            }
            self.set_adrift(fiber);
            if state.has_returned && !self.return_again(fiber) {
                return false;
            }
            self.runtime.list_arms(fiber, at as u32, list);
        }
        list.len() == start + states.len()
    }

    /// Has a replayed fiber's top frame return, but not go on to its parent. Says whether it did.
    fn return_again(&self, fiber: &'a Fiber) -> bool {
        match fiber.stack.top() {
            // A condition must not be asked again, and has no result.
            Some(top) if top.marks & marks::WAIT != 0 => {
                let below = fiber.stack.frames().iter().rev().nth(1).map(|frame| frame.key);
                self.drop_frames(fiber, below.map(|frame| UnwindLimit { frame, children: None }));
                true
            }
            Some(top) if top.state != FrameState::Returned => {
                self.resume::<5, false>(fiber) == Outcome::Returned
            }
            top => top.is_some(),
        }
    }

    /// Makes `skips` the ones that wait for the next pass, beside those for the ids of other coroutines.
    pub fn set_deferred_skips(&self, skips: impl Iterator<Item = (Target, f64)>) {
        self.forget_deferred_skips();
        skips.for_each(|(target, seconds)| self.skip_later(target, seconds));
    }
}
