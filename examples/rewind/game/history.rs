//! Running time backwards, through a copy of each of the latest frames.

use super::{Game, Status};
use segue::save::{Snapshot, Unsaved, WorldCopy};

/// The history holds ten seconds of frames.
pub const LENGTH: usize = 600;

pub struct Moment {
    world: WorldCopy,
    status: Status,
    scripts: Snapshot,
}

impl Game {
    pub(super) fn remember(&mut self) {
        if self.history.len() == LENGTH {
            self.history.pop_front();
        }
        let scripts = Snapshot::take(&mut self.world, &self.resources).expect("all is registered");
        let world = self.copier.copy(&self.world);
        self.history.push_back(Moment { world, status: self.status(), scripts });
    }

    /// Undoes one frame, unless the history has run out.
    pub fn step_back(&mut self) {
        let Some(moment) = self.history.pop_back() else { return };

        // The world and the resources must be back before the scripts are.
        self.copier.rewind(&mut self.world, &moment.world);
        self.resources.insert(moment.status);
        let problems = moment.scripts.restore(&mut self.world, &mut self.resources, Unsaved::Keep);
        assert!(problems.is_empty(), "{problems:?}");
    }

    /// Says how full the history is, from 0 to 1.
    pub fn history_filled(&self) -> f32 {
        self.history.len() as f32 / LENGTH as f32
    }
}
