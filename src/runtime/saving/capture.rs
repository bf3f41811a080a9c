//! Reads what a snapshot keeps of the scheduler.

use super::state::{FiberState, PhaseState, Seat, Timing, Wait};
use crate::behaviour::{OwnerKey, Phase, ScopeId, Tag};
use crate::fiber::{Fiber, Flags, Held, Queued, State, Woken};
use crate::group::{Tuned, Tuning, Watched};
use crate::raw::FrameState;
use crate::runtime::{Runtime, Stage, Target};
use crate::scope::Progress;
use crate::time::ClockState;

impl Runtime {
    pub fn is_between_passes(&self) -> bool {
        self.counts.stage.get() == Stage::BetweenPasses
    }

    pub fn clock_state(&self) -> (ClockState, f64) {
        (self.game().clocks.state(), self.scale.get())
    }

    /// The phases that the game has run.
    pub fn phase_states(&self) -> impl Iterator<Item = PhaseState> {
        self.phases.ids().filter_map(|id| {
            let phase = self.phases.last_ran(id).and(self.phases.get(id))?;
            Some(PhaseState { name: phase.into(), position: self.phase_order.position(id, phase) })
        })
    }

    /// A target as a script could name it. It is `None` for the id of a coroutine that is no script.
    fn saved_target(&self, target: Tuned) -> Option<Target> {
        let tag = |tag| self.labels.tag(tag);
        Some(match target {
            Tuned::All => Target::All,
            Tuned::Fiber(key) => {
                Target::Id(self.script_id(self.fibers.find(key).filter(is_saved)?))
            }
            Tuned::Tag(id) => Target::Tag(tag(id)?),
            Tuned::Owner(owner, id) => Target::Owner(owner, id.and_then(tag)),
        })
    }

    /// Changes whenever `tunings` would give something else.
    pub fn tunings_version(&self) -> u64 {
        self.tunings.version()
    }

    /// The speeds and pauses that are set, except on the ids of coroutines that are no scripts.
    pub fn tunings(&self) -> impl Iterator<Item = (Target, Tuning)> {
        self.tunings.iter().filter_map(|(target, it)| Some((self.saved_target(target)?, it)))
    }

    /// The skips that wait for the next pass, in order, with the same exception.
    pub fn deferred_skips(&self) -> Vec<(Target, f64)> {
        let skips = self.skips.deferred().into_iter();
        skips.filter_map(|(target, seconds)| Some((self.saved_target(target)?, seconds))).collect()
    }

    /// The scripts that have been asked to stop, each with the end of its grace, the earliest first.
    pub fn script_graces(&self) -> impl Iterator<Item = (&Fiber, f64)> {
        let graces = self.game().graces.borrow().sorted().into_iter();
        graces.filter_map(|(row, end)| Some((self.script_in(row)?, end)))
    }

    pub fn owner_and_home(&self, fiber: &Fiber) -> (Option<OwnerKey>, Phase) {
        (fiber.owner(), self.phases.get(fiber.home()).unwrap_or_default())
    }

    pub fn name_and_tags(
        &self,
        script: &Fiber,
    ) -> (Option<&'static str>, impl Iterator<Item = Tag>) {
        let label = self.labels.of(script.id());
        (label.name, label.tags.into_iter().flatten().filter_map(|tag| self.labels.tag(tag)))
    }

    pub(super) fn innermost_arms(&self, fiber: &Fiber) -> Option<ScopeId> {
        fiber.is(Flags::HAS_SCOPE_ROW).then(|| self.scopes.arms_of(fiber.id()))?
    }

    /// Adds a fiber's arms to a list, sorted by seat. `parent` is the fiber's own position.
    pub(super) fn list_arms<'a>(
        &'a self,
        fiber: &Fiber,
        parent: u32,
        list: &mut Vec<(Seat, &'a Fiber)>,
    ) {
        let scopes = || self.scopes.outwards(self.innermost_arms(fiber));
        let start = list.len();
        for (scope, id) in (0..scopes().count() as u32).rev().zip(scopes()) {
            for member in self.scopes.members_back(id) {
                let position = self.scopes.parent_of(member).map_or(0, |(_, position)| position);
                list.push((Seat { parent, scope, position }, &self.fibers[member]));
            }
        }
        list[start..].reverse();
    }

    /// The states of a script's fibers. The error says what it waits for, if that cannot be saved.
    pub fn capture(&self, script: &Fiber) -> Result<Vec<FiberState>, &'static str> {
        let mut states = vec![self.capture_fiber(Seat::default(), script)?];
        let (mut arms, mut next) = (Vec::new(), 0);
        self.list_arms(script, 0, &mut arms);
        states.reserve_exact(arms.len());
        while let Some(&(seat, arm)) = arms.get(next) {
            next += 1;
            // An arm that is stopped by itself is gone by the end of the pass.
            states.push(self.capture_fiber(seat, arm)?);
            self.list_arms(arm, next as u32, &mut arms);
        }
        Ok(states)
    }

    fn capture_fiber(&self, seat: Seat, fiber: &Fiber) -> Result<FiberState, &'static str> {
        fiber.set(Flags::STEPPED, false);
        let progress = self.innermost_arms(fiber).map(|scope| self.scopes[scope].progress.get());
        let timing = fiber.deadline().map(|deadline| Timing {
            deadline,
            rate: self.rate(fiber, deadline.clock),
            is_past: fiber.is(Flags::PAST_DEADLINE),
            chain: self.chain_length(fiber),
            retiming: self.retiming(fiber),
            memo: self.memo(fiber).get(),
        });
        Ok(FiberState {
            seat,
            wait: self.wait_of(fiber)?,
            stamp: self.saved_row(fiber).stamp.get(),
            is_paused: fiber.is(Flags::PAUSED),
            is_set_aside: matches!(fiber.state(), State::Paused(_)),
            has_returned: fiber.stack.top().is_some_and(|top| top.state == FrameState::Returned),
            is_asked: fiber.is(Flags::ASKED),
            winner: if let Some(Progress::Settled(winner)) = progress {
                Some(winner)
            } else {
                None
            },
            timing,
        })
    }

    fn wait_of(&self, fiber: &Fiber) -> Result<Wait, &'static str> {
        let tick = self.game().clocks.tick(fiber.is(Flags::FIXED));
        let next_frame = |is_due: bool| Wait::NextFrame { due_in: is_due.then_some(tick) };
        Ok(match fiber.state() {
            State::Queued(Queued::Start, _) | State::Paused(Held::Start) => Wait::Start,
            State::Queued(Queued::Cleanup, _) | State::Stopped => Wait::Cleanup,
            State::NextFrame { since, .. } => next_frame(since != tick),
            State::Paused(Held::NextFrame { is_due }) => next_frame(is_due),
            State::Timer { .. } => Wait::Timer,
            State::Queued(Queued::Phase(phase, _), _) | State::Paused(Held::Phase(phase)) => {
                Wait::Phase(self.phases.get(phase).unwrap_or_default().into())
            }
            State::Queued(Queued::Woken(woken), _)
            | State::Paused(Held::Runnable { woken, .. }) => {
                Wait::Turn { is_receiver: woken == Woken::Receiver }
            }
            State::Blocked { .. } => Wait::Message,
            State::Watching { watch, .. } => match self.watches.watched(watch) {
                Watched::Owner(owner) => Wait::Despawned(owner),
                Watched::Fiber(id) => {
                    let other = self.script_in(id).ok_or("a coroutine that is not a script")?;
                    Wait::Ended(self.script_number(other))
                }
            },
            State::UntilAsked { .. } => Wait::AskedToStop,
            State::Joining => Wait::Arms,
            State::Finished => Wait::Parent,
            State::Forever => Wait::Forever,
            _ => return Err("something that is not one of a script's waits"),
        })
    }
}

fn is_saved(fiber: &&Fiber) -> bool {
    fiber.is(Flags::SAVED)
}
