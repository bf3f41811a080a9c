//! The order in which the game runs its phases, as seen from the passes that it has run.
//!
//! A game with a loop of its own never states that order, and `skip_ahead` has to repeat it.

use std::cell::Cell;

use crate::behaviour::{Phase, PhaseId};

/// A part of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Section {
    BeforeSteps,
    Steps,
    AfterSteps,
}

/// A point in a frame. Within the fixed steps, it is a point in any one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Position {
    pub section: Section,
    /// The number of passes that have begun in this section, or in this step.
    passes: u16,
}

impl Position {
    pub const START: Self = Self::start_of(Section::BeforeSteps);
    pub const END: Self = Self { section: Section::AfterSteps, passes: u16::MAX };

    const fn start_of(section: Section) -> Self {
        Self { section, passes: 0 }
    }
}

/// A phase that has not run yet is taken to come after this many passes of its section, and more.
const AFTER_THOSE_SEEN: u16 = 1 << 15;

pub(crate) struct PhaseOrder {
    now: Cell<Position>,
    /// Where each phase's latest pass was.
    seen: [Cell<Option<Position>>; 256],
}

impl Default for PhaseOrder {
    fn default() -> Self {
        Self { now: Cell::new(Position::END), seen: [const { Cell::new(None) }; 256] }
    }
}

impl PhaseOrder {
    /// How far the game's frame has come.
    pub fn now(&self) -> Position {
        self.now.get()
    }

    #[inline]
    pub fn note_frame(&self) {
        self.now.set(Position::START);
    }

    /// Notes that the game has asked for the next fixed step, and whether it was owed one.
    #[inline]
    pub fn note_step(&self, has_begun: bool) {
        let after = self.now().max(Position::start_of(Section::AfterSteps));
        self.now.set(if has_begun { Position::start_of(Section::Steps) } else { after });
    }

    #[inline]
    pub fn note_pass(&self, id: PhaseId, is_fixed: bool) {
        let now = self.now();
        let section = match now.section {
            _ if is_fixed => Section::Steps,
            Section::BeforeSteps => Section::BeforeSteps,
            _ => Section::AfterSteps,
        };
        let before = if section == now.section { now.passes } else { 0 };
        self.now.set(Position { section, passes: before.saturating_add(1) });
        self.seen[id.index()].set(Some(self.now()));
    }

    #[cfg(feature = "save")]
    pub fn set_position(&self, id: PhaseId, position: Position) {
        self.seen[id.index()].set(Some(position));
    }

    /// Where a phase's latest pass was, or else where `GameLoop` would run it.
    pub fn position(&self, id: PhaseId, phase: Phase) -> Position {
        let section = match phase {
            Phase::EarlyUpdate => Section::BeforeSteps,
            _ if phase.is_fixed() => Section::Steps,
            _ => Section::AfterSteps,
        };
        let usual = Position { section, passes: AFTER_THOSE_SEEN + u16::from(id.0) };
        self.seen[id.index()].get().unwrap_or(usual)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phases_sort_as_they_ran_whatever_the_number_of_steps() {
        let phases = [
            Phase::Custom("input"),
            Phase::CustomFixed("physics"),
            Phase::FixedUpdate,
            Phase::LateUpdate,
            Phase::Update,
            Phase::EndOfFrame,
        ];
        let (order, id) = (PhaseOrder::default(), |index: usize| PhaseId(20 - index as u8));
        let run = |index: usize| order.note_pass(id(index), phases[index].is_fixed());
        for steps in [2, 0] {
            order.note_frame();
            run(0);
            for _ in 0..steps {
                order.note_step(true);
                [1, 2].into_iter().for_each(run);
            }
            order.note_step(false);
            [3, 4].into_iter().for_each(run);
        }
        let position = |index: usize| order.position(id(index), phases[index]);
        assert!((0..phases.len()).map(position).is_sorted_by(|a, b| a < b));
        assert_eq!(order.now(), position(4));
    }
}
