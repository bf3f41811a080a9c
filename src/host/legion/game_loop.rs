use std::fmt;
use std::ops::Range;

use legion::{Resources, Schedule, World};

use super::frame::{Holder, begin_frame, coroutines, publish, update};
use crate::behaviour::{Phase, Seconds};

struct Stage {
    phase: Phase,
    schedules: Vec<Schedule>,
    /// The phase that it was placed after.
    after: Option<Phase>,
}

/// A ready game loop. In each [`Phase`] it runs your schedules, and then the coroutines.
///
/// Adding to it never undoes an earlier addition, so plugins can each take a `&mut GameLoop`:
///
/// ```
/// use legion::Schedule;
/// use segue::{GameLoop, Phase};
///
/// const PHYSICS: Phase = Phase::CustomFixed("physics");
///
/// fn physics_plugin(game: &mut GameLoop) {
///     game.add_phase_after(Phase::FixedUpdate, PHYSICS)
///         .add_schedule(PHYSICS, Schedule::builder().build());
/// }
///
/// let mut game = GameLoop::new();
/// physics_plugin(&mut game);
/// assert_eq!(game.phases().nth(3), Some(PHYSICS));
/// ```
#[doc(alias = "PlayerLoop")]
pub struct GameLoop {
    stages: Vec<Stage>,
    /// Where the fixed phases are, all together.
    fixed: Range<usize>,
}

impl GameLoop {
    /// A loop with the built-in phases and no schedules.
    #[must_use]
    pub fn new() -> Self {
        let stages = Vec::from(Phase::BUILT_IN.map(|phase| Stage {
            phase,
            schedules: Vec::new(),
            after: None,
        }));
        Self { fixed: fixed_range(&stages), stages }
    }

    /// [`add_schedule`](Self::add_schedule), by value.
    #[must_use]
    #[track_caller]
    pub fn with_schedule(mut self, phase: Phase, schedule: Schedule) -> Self {
        self.add_schedule(phase, schedule);
        self
    }

    /// Runs `schedule` in `phase`, after those that were added before.
    ///
    /// # Panics
    ///
    /// If `phase` is not in this loop.
    #[track_caller]
    pub fn add_schedule(&mut self, phase: Phase, schedule: Schedule) -> &mut Self {
        let at = self.position(phase);
        self.stages[at].schedules.push(schedule);
        self
    }

    /// Adds `phase` just before `anchor`. Nothing changes if it is already somewhere before it.
    ///
    /// # Panics
    ///
    /// If `anchor` is not in this loop; if `phase` already is, on the other side; if that would
    /// put a [`Phase::CustomFixed`] outside the fixed steps or a [`Phase::Custom`] among them; or if
    /// the loop has 255 phases already.
    #[track_caller]
    pub fn add_phase_before(&mut self, anchor: Phase, phase: Phase) -> &mut Self {
        self.add_phase(anchor, phase, false)
    }

    /// Adds `phase` after `anchor`, behind others that were added after it. Nothing changes if it
    /// is already somewhere after it.
    ///
    /// # Panics
    ///
    /// As for [`add_phase_before`](Self::add_phase_before).
    #[track_caller]
    pub fn add_phase_after(&mut self, anchor: Phase, phase: Phase) -> &mut Self {
        self.add_phase(anchor, phase, true)
    }

    /// The phases, in the order in which they run.
    pub fn phases(&self) -> impl Iterator<Item = Phase> {
        self.stages.iter().map(|stage| stage.phase)
    }

    /// Runs one frame that is `dt` long in real time.
    ///
    /// # Panics
    ///
    /// As for [`begin_frame`].
    #[track_caller]
    pub fn frame(&mut self, world: &mut World, resources: &mut Resources, dt: impl Into<Seconds>) {
        begin_frame(resources, dt);
        let mut at = 0;
        loop {
            at = self.run_bare_stages(at, world, resources);
            let Some(Stage { phase, schedules, .. }) = self.stages.get_mut(at) else { return };
            schedules.iter_mut().for_each(|schedule| execute(schedule, world, resources));
            Holder { world, resources }.run_pass(*phase);
            at += 1;
        }
    }

    /// Goes on from the stage `at`, with one look-up of `Coroutines`, and gives the first that needs
    /// all the resources for a schedule or a post. It begins fixed steps on the way.
    #[track_caller]
    fn run_bare_stages(
        &self,
        mut at: usize,
        world: &mut World,
        resources: &mut Resources,
    ) -> usize {
        let is_between_steps = |at| at == self.fixed.start || at == self.fixed.end;
        let bare = |at: usize| self.stages.get(at).filter(|stage| stage.schedules.is_empty());
        if !is_between_steps(at) && bare(at).is_none() {
            return at;
        }
        let (mut co, mut is_quiet) = (coroutines(resources), false);
        loop {
            if is_between_steps(at) {
                let stepped = co.with(|scheduler| scheduler.next_fixed_step());
                at = if stepped { self.fixed.start } else { self.fixed.end };
                if stepped && !update(resources, &co.core.get_mut().time()) {
                    let time = co.core.get_mut().time();
                    drop(co);
                    publish(resources, time);
                    return at;
                }
            }
            let Some(stage) = bare(at) else { return at };
            if !co.run_without_posts(world, resources, stage.phase, &mut is_quiet) {
                return at;
            }
            at += 1;
        }
    }

    #[track_caller]
    fn position(&self, phase: Phase) -> usize {
        let Some(at) = self.phases().position(|known| known == phase) else {
            panic!(
                "the phase `{phase}` is not in this loop; add it with `add_phase_before` or `add_phase_after`"
            );
        };
        at
    }

    #[track_caller]
    fn add_phase(&mut self, anchor: Phase, phase: Phase, after: bool) -> &mut Self {
        let (anchor_at, side) = (self.position(anchor), if after { "after" } else { "before" });
        if let Some(at) = self.stages.iter().position(|stage| stage.phase == phase) {
            assert!(
                at != anchor_at && (at > anchor_at) == after,
                "cannot add the phase `{phase}` {side} `{anchor}`: it is already in this loop, and not there"
            );
            return self;
        }

        phase.assert_room_after(self.stages.len());
        // A phase goes past neighbours that were added to the same side, if it must to reach or leave
        // the fixed steps. Going after, it also keeps to the order of adding.
        let is_fixed = |at: usize| self.stages.get(at).is_some_and(|stage| stage.phase.is_fixed());
        let fits = |at: &usize| {
            let (left, right) = (is_fixed(at.wrapping_sub(1)), is_fixed(*at));
            if phase.is_fixed() { left || right } else { !(left && right) }
        };
        let is_custom = |stage: &&Stage| stage.phase.built_in_id().is_none();
        let at = if after {
            let last =
                anchor_at + 1 + self.stages[anchor_at + 1..].iter().take_while(is_custom).count();
            let (mut family, mut behind) = (vec![anchor], anchor_at + 1);
            for (at, stage) in self.stages[..last].iter().enumerate().skip(behind) {
                if stage.after.is_some_and(|after| family.contains(&after)) {
                    family.push(stage.phase);
                    behind = at + 1;
                }
            }
            (behind..=last).chain((anchor_at + 1..behind).rev()).find(fits)
        } else {
            let first =
                anchor_at - self.stages[..anchor_at].iter().rev().take_while(is_custom).count();
            (first..=anchor_at).rev().find(fits)
        };
        let Some(at) = at else {
            let (place, cure) =
                if phase.is_fixed() { ("outside", "Custom") } else { ("inside", "CustomFixed") };
            panic!(
                "cannot add the phase `{phase}` {side} `{anchor}`: that is {place} the fixed steps; use `Phase::{cure}`"
            );
        };
        self.stages
            .insert(at, Stage { phase, schedules: Vec::new(), after: after.then_some(anchor) });
        self.fixed = fixed_range(&self.stages);
        self
    }
}

fn execute(schedule: &mut Schedule, world: &mut World, resources: &mut Resources) {
    #[cfg(feature = "save")]
    super::saving::note_schedule(resources, true);
    schedule.execute(world, resources);
    #[cfg(feature = "save")]
    super::saving::note_schedule(resources, false);
}

fn fixed_range(stages: &[Stage]) -> Range<usize> {
    let is_fixed = |stage: &&Stage| stage.phase.is_fixed();
    let start = stages.iter().take_while(|stage| !is_fixed(stage)).count();
    start..start + stages.iter().filter(is_fixed).count()
}

impl Default for GameLoop {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for GameLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.phases()).finish()
    }
}
