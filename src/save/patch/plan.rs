//! Chooses how a patched script catches up, by trying it out without effects.
//!
//! The plain way is to play each new wait and child that comes before the saved position. But the saved cleanups beyond those are
//! lost if the script is stopped in the meantime, and a new child may be a renamed one, or hold effects that were moved into it. A
//! *trial* shows whether it is better to pass over the new ones, or to take them for the saved ones.

/// How a script catches up during its load.
#[derive(Clone, Copy, Default)]
pub struct Plan {
    /// Whether a frame passes over the new waits, and the new children that have no result, until it is at its saved position.
    pub(super) hurries: bool,
    /// Whether a child or an arm with an unknown name is taken to be the saved one in its place.
    pub(super) follows_renames: bool,
    /// Whether no effect is made, and a frame is left once it would have to make one.
    pub(super) is_trial: bool,
}

/// How far the frames of a script have come.
#[derive(Clone, Copy, Default)]
pub struct Score {
    /// The saved cleanups that they have taken over.
    pub rearmed: usize,
    /// Those that have found the very call in which they were saved.
    pub reached: usize,
    /// The calls on their way there that the save does not have.
    pub(super) strays: usize,
    /// Whether they have passed over a saved effect or child.
    pub(super) has_leftovers: bool,
    /// The permits that they hold beyond the saved ones.
    pub(super) surplus: usize,
}

impl Score {
    /// Counts each saved permit as a cleanup, for choosing a plan. A report keeps the two apart.
    #[must_use]
    pub fn with_permits(self, saved: usize, surplus: usize) -> Self {
        Self { rearmed: self.rearmed + saved, surplus, ..self }
    }
}

impl Plan {
    /// `goal` has the numbers of the script's pending cleanups and of its own running frames. `try_out` runs a trial.
    pub fn choose(goal: Score, mut try_out: impl FnMut(Self) -> Score) -> Self {
        let plain = Self::default();
        let (hurrying, renaming) = (
            Self { hurries: true, ..plain },
            Self { hurries: true, follows_renames: true, ..plain },
        );
        // Only unwinding can leave a frame that needs a result.
        if !cfg!(panic = "unwind") {
            return plain;
        }
        let has_cleanups = |score: Score| goal.rearmed > 0 && score.rearmed >= goal.rearmed;
        let hurried = try_out(Self { is_trial: true, ..hurrying });
        if hurried.reached < goal.reached || hurried.has_leftovers {
            let renamed = try_out(Self { is_trial: true, ..renaming });
            let is_better = renamed.strays == 0 || has_cleanups(renamed) && !has_cleanups(hurried);
            let is_whole = renamed.reached >= goal.reached && renamed.rearmed >= goal.rearmed;
            // A new `acquire` that is taken for a saved one gets a second copy of that one's permit.
            if is_whole && is_better && renamed.surplus <= hurried.surplus {
                return renaming;
            }
        }
        let may_repeat = hurried.reached >= goal.reached && hurried.has_leftovers;
        if has_cleanups(hurried) || may_repeat { hurrying } else { plain }
    }
}
