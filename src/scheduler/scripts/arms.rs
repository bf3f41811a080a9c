//! The arms of `on` in scripts.
//!
//! Such an arm has an anchor, so a target can name it. It therefore gets a number as a script does, which its journal keeps. That
//! orders it among the scripts, and lets a snapshot name it.

use crate::behaviour::{AnchorId, ScriptNumber};
use crate::scheduler::Scheduler;
use crate::target::Marks;

impl Scheduler<'_> {
    /// Gives the arm that the running node has just made the number with which it was saved, or else a new one.
    pub fn number_arm(self, saved: Option<ScriptNumber>) -> Option<ScriptNumber> {
        let (scripts, arm) = (&self.scripts, self.running().child()?.anchor()?);
        if !self.targets.anchors[arm].is(Marks::ARM)
            || self.targets.anchors[arm].is(Marks::NUMBERED)
        {
            return None;
        }
        // After a patch, two arms may be taken for the same saved one.
        let is_free = |number: &ScriptNumber| {
            *number <= scripts.latest.get() && self.find_numbered(*number).is_none()
        };
        let number = saved.filter(is_free).unwrap_or_else(|| self.next_script_number());
        self.targets.anchors[arm].set(Marks::NUMBERED, true);
        scripts.rows.cover(self.targets.anchors.end());
        scripts.rows[arm].number.set(number);
        scripts.by_number.borrow_mut().insert(number, arm);
        Some(number)
    }

    /// The live script or arm that has this number.
    pub fn find_live_numbered(self, number: ScriptNumber) -> Option<AnchorId> {
        self.find_numbered(number).filter(|&anchor| self.targets.anchors[anchor].is(Marks::LIVE))
    }
}
