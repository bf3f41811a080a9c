//! Has the coroutines that are not scripts sit out the frames that are played again after a rollback.
//!
//! They are paused until the game is back at the frame that it had reached. Those frames may start coroutines that they had
//! started the first time. Such a start has not run yet when the pause ends, and is dropped if its first copy is known.

use std::panic::Location;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::behaviour::{AnchorId, AnchorKey, OwnerKey};
use crate::collections::Id;
use crate::scheduler::{Scheduler, Wait};
use crate::tree::Flags;

/// What two starts have in common if one repeats the other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub name: &'static str,
    pub owner: Option<OwnerKey>,
    pub location: &'static Location<'static>,
}

pub(super) struct Resimulation {
    /// The latest frame that had been played.
    present: u64,
    /// The coroutines that the abandoned frames had started. `None` stands for one that had ended too.
    first_copies: FxHashMap<Signature, Vec<Option<AnchorKey>>>,
    /// The coroutines that had been started and had not run.
    waiting: FxHashSet<AnchorKey>,
}

impl Scheduler<'_> {
    pub fn signature_of(self, root: AnchorId) -> Signature {
        let node = self.node_of(root);
        Signature { name: self.name_of(node), owner: node.owner(), location: node.location() }
    }

    pub fn has_begun(self, root: AnchorId) -> bool {
        self.wait_of(self.node_of(root)).wait != Wait::Start
    }

    pub fn is_resimulating(self) -> bool {
        self.targets.others_sit_out.get()
    }

    /// The latest frame that has been played, in any timeline.
    pub fn present(self) -> u64 {
        self.scripts.resimulation.borrow().as_ref().map_or(self.time().frame(), |it| it.present)
    }

    fn unbegun_roots(self) -> impl Iterator<Item = AnchorKey> {
        let unbegun = self.unsaved_roots().filter(move |&root| !self.has_begun(root));
        unbegun.map(move |root| self.targets.anchors.key_of(root))
    }

    pub fn begin_resimulation(self, present: u64, started: Vec<(Signature, Option<AnchorKey>)>) {
        let mut first_copies = FxHashMap::<_, Vec<_>>::default();
        for (signature, key) in started {
            first_copies.entry(signature).or_default().push(key);
        }
        // The last of each list is matched first, so that is where the live ones go.
        first_copies.values_mut().for_each(|copies| copies.sort_by_key(Option::is_some));
        let waiting = self.unbegun_roots().collect();
        self.scripts.resimulation.replace(Some(Resimulation { present, first_copies, waiting }));
        self.set_sitting_out(true);
    }

    /// Ends a resimulation if the frame that is about to begin is a new one.
    #[cold]
    pub(in crate::scheduler) fn follow_resimulation(self) {
        if self.time().frame() >= self.present() {
            let unrepeated = self.end_resimulation();
            self.stop_started_by_scripts(unrepeated);
        }
    }

    /// Drops the starts that repeat earlier ones, and gives the earlier ones that were not repeated.
    pub fn end_resimulation(self) -> Vec<AnchorKey> {
        let Some(Resimulation { mut first_copies, waiting, .. }) = self.scripts.resimulation.take()
        else {
            return Vec::new();
        };
        self.take_drops();
        let is_there = |copy: &Option<AnchorKey>| {
            copy.is_none_or(|key| self.targets.anchors.find_live(key).is_some())
        };
        for start in self.unbegun_roots().filter(|start| !waiting.contains(start)) {
            let copies = first_copies.get_mut(&self.signature_of(start.id));
            if copies
                .is_some_and(|copies| std::iter::from_fn(|| copies.pop()).any(|it| is_there(&it)))
            {
                self.stop_anchor(start.id);
            }
        }
        self.set_sitting_out(false);
        first_copies.into_values().flatten().flatten().collect()
    }

    /// Stops those of some coroutines that a script has started, in a timeline that is gone.
    pub fn stop_started_by_scripts(self, mut coroutines: Vec<AnchorKey>) {
        coroutines.sort_unstable_by_key(|key| key.id.index());
        for key in coroutines {
            if self.targets.anchors.find_live(key).is_some()
                && self.node_of(key.id).is(Flags::FROM_SCRIPT)
            {
                self.stop_anchor(key.id);
            }
        }
    }

    fn set_sitting_out(self, sit_out: bool) {
        self.targets.others_sit_out.set(sit_out);
        self.unsaved_roots().for_each(|root| self.retune(root, false));
    }
}
