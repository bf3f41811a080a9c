//! Has the coroutines that are not scripts sit out the frames that are played again after a rollback.
//!
//! They are paused until the game is back at the frame that it had reached. Those frames may start coroutines that they had
//! started the first time. Such a start has not run yet when the pause ends, and is dropped if its first copy is known.

use std::panic::Location;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::behaviour::{AnchorId, AnchorKey, OwnerKey};
use crate::collections::Id;
use crate::scheduler::{Scheduler, Wait};
use crate::tree::{Flags, Node};

/// What two starts have in common if one repeats the other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub name: &'static str,
    pub owner: Option<OwnerKey>,
    pub location: &'static Location<'static>,
}

/// A coroutine that abandoned frames had started.
#[derive(Clone, Copy)]
pub(crate) struct FirstCopy {
    pub signature: Signature,
    pub key: AnchorKey,
    pub has_ended: bool,
}

/// What a history cannot find out by looking at the coroutines between frames.
#[derive(Default)]
pub(crate) struct News {
    /// The coroutines that scripts have started, each with its frame. Some may have ended in that very frame.
    pub starts: Vec<(AnchorKey, Signature, u64)>,
    /// Each start that was dropped, with the first copy that stands for it.
    pub repeats: Vec<(AnchorKey, AnchorKey)>,
}

/// A history that has gone takes no more news, so there is a limit to that.
const MOST_NEWS: usize = 4096;

pub(super) struct Resimulation {
    /// The latest frame that had been played.
    present: u64,
    /// The real time from which it plays again.
    began: f32,
    first_copies: FxHashMap<Signature, Vec<FirstCopy>>,
    /// The coroutines that had been started and had not run.
    waiting: FxHashSet<AnchorKey>,
}

impl Scheduler<'_> {
    pub fn signature_of(self, root: AnchorId) -> Signature {
        let node = self.node_of(root);
        Signature { name: self.name_of(node), owner: node.owner(), location: node.location() }
    }

    /// Gives the news since the last call. There is none before the first.
    pub fn take_news(self) -> News {
        self.scripts.news.replace(Some(News::default())).unwrap_or_default()
    }

    fn add_news(self, add: impl FnOnce(&mut News)) {
        if let Some(news) = self
            .scripts
            .news
            .borrow_mut()
            .as_mut()
            .filter(|it| it.starts.len() + it.repeats.len() < MOST_NEWS)
        {
            add(news);
        }
    }

    /// Notes that the running script has started a coroutine.
    #[inline(never)]
    #[cold_call]
    pub(in crate::scheduler) fn note_start_by_script(self, root: Node<'_>) {
        root.set(Flags::FROM_SCRIPT, true);
        if let Some(id) =
            root.anchor().filter(|_| !root.is(Flags::SAVED) && !self.is_resimulating())
        {
            self.add_news(|news| {
                news.starts.push((
                    self.targets.anchors.key_of(id),
                    self.signature_of(id),
                    self.time().frame(),
                ))
            });
        }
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

    pub fn begin_resimulation(self, present: u64, started: Vec<FirstCopy>) {
        let mut first_copies = FxHashMap::<_, Vec<_>>::default();
        for copy in started {
            first_copies.entry(copy.signature).or_default().push(copy);
        }
        // The last of each list is matched first, so that is where the live ones go.
        first_copies.values_mut().for_each(|copies| copies.sort_by_key(|copy| !copy.has_ended));
        let waiting = self.unbegun_roots().collect();
        self.scripts.resimulation.replace(Some(Resimulation {
            present,
            began: self.moment(),
            first_copies,
            waiting,
        }));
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
        let Some(Resimulation { mut first_copies, waiting, began, .. }) =
            self.scripts.resimulation.take()
        else {
            return Vec::new();
        };
        self.take_drops();
        let is_there =
            |copy: &FirstCopy| copy.has_ended || self.targets.anchors.find_live(copy.key).is_some();
        for start in self.unbegun_roots().filter(|start| !waiting.contains(start)) {
            let copies = first_copies.get_mut(&self.signature_of(start.id));
            if let Some(first) =
                copies.and_then(|copies| std::iter::from_fn(|| copies.pop()).find(is_there))
            {
                self.stop_anchor(start.id);
                self.add_news(|news| news.repeats.push((start, first.key)));
            }
        }
        self.set_sitting_out(false);
        for root in self.unsaved_roots() {
            self.node_of(root).walk(|node| {
                self.shift_stay(node, self.moment() - began);
                true
            });
        }
        first_copies.into_values().flatten().map(|copy| copy.key).collect()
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
