//! What is running besides the scripts: ordinary coroutines, and holds that no script has taken.

use rustc_hash::FxHashMap;

use super::report::{Cause, Problem};
use crate::behaviour::{AnchorKey, CoroutineId};
use crate::collections::Id;
use crate::ecs::entity_of;
use crate::scheduler::{Scheduler, Signature};
use crate::target::{Aim, Subject, Terms};
use crate::tree::Flags;

fn lost(Signature { name, owner, location }: Signature, id: CoroutineId) -> Problem {
    let problem =
        Problem::new(Cause::NotAScript, name).because(format_args!("started at {location}"));
    Problem { id: Some(id), owner: owner.map(entity_of), ..problem }
}

/// A problem for each thing that a save leaves out, unless it is only for show.
pub(super) fn left_out(scheduler: Scheduler<'_>) -> Vec<Problem> {
    let is_cosmetic = |root| scheduler.node_of(root).is(Flags::COSMETIC);
    let coroutines = scheduler.unsaved_roots().filter(|&root| !is_cosmetic(root));
    let coroutines =
        coroutines.map(|root| lost(scheduler.signature_of(root), scheduler.id_of(root)));

    // A hold that a live coroutine has taken is saved, reported or only for show together with that.
    let is_loose = |hold: &Terms| {
        let is_on_other = matches!(hold.subject, Subject::Target(Aim::Coroutine(key)) if !scheduler.is_script(key.id));
        !is_on_other
            && hold.holder.is_none_or(|holder| scheduler.targets.anchors.find(holder.key).is_none())
    };
    let holds = scheduler.targets.all_holds().filter(is_loose).map(|hold| {
        let owner = match hold.subject {
            Subject::Target(Aim::Owner(owner, _)) => Some(entity_of(owner)),
            _ => None,
        };
        Problem { owner, ..Problem::new(Cause::UnsavedHold, hold.location) }
    });
    coroutines.chain(holds).collect()
}

/// An ordinary coroutine that a history has seen.
struct Life {
    signature: Signature,
    is_cosmetic: bool,
    has_begun: bool,
    /// The first and the last frame after which it was alive.
    first: u64,
    last: u64,
}

/// The ordinary coroutines that have been alive during the frames of a history.
#[derive(Default)]
pub(super) struct Lives(FxHashMap<AnchorKey, Life>);

impl Lives {
    /// Notes those that are alive now, and forgets those that had ended before the frame `oldest`.
    pub fn update(&mut self, scheduler: Scheduler<'_>, oldest: u64) {
        let frame = scheduler.time().frame();
        for root in scheduler.unsaved_roots() {
            let life =
                self.0.entry(scheduler.targets.anchors.key_of(root)).or_insert_with(|| Life {
                    signature: scheduler.signature_of(root),
                    is_cosmetic: scheduler.node_of(root).is(Flags::COSMETIC),
                    has_begun: false,
                    first: frame,
                    last: frame,
                });
            (life.has_begun, life.last) = (life.has_begun || scheduler.has_begun(root), frame);
        }
        self.0.retain(|_, life| life.last >= oldest);
    }

    /// Those that were started after a frame. Each that is still alive has its key.
    pub fn started_after(
        &self,
        scheduler: Scheduler<'_>,
        frame: u64,
    ) -> Vec<(Signature, Option<AnchorKey>)> {
        let started =
            self.0.iter().filter(|(_, life)| life.first > frame).filter_map(|(&key, life)| {
                let key = scheduler.targets.anchors.find_live(key).map(|_| key);
                (key.is_some() || life.has_begun).then_some((life.signature, key))
            });
        started.collect()
    }

    /// Forgets those that were alive after a frame and have ended since, and reports each whose entity `has_gone` picks.
    pub fn take_lost(
        &mut self,
        scheduler: Scheduler<'_>,
        frame: u64,
        has_gone: impl Fn(&Signature) -> bool,
    ) -> Vec<Problem> {
        let has_ended = |key: &AnchorKey, life: &mut Life| {
            (life.first..=life.last).contains(&frame)
                && scheduler.targets.anchors.find_live(*key).is_none()
        };
        let mut ended = Vec::from_iter(self.0.extract_if(has_ended));
        ended.retain(|(_, life)| !life.is_cosmetic && has_gone(&life.signature));
        ended.sort_unstable_by_key(|(key, life)| (life.first, key.id.index()));
        ended.into_iter().map(|(key, life)| lost(life.signature, scheduler.plain_id(key))).collect()
    }

    /// Has the frames that were abandoned for good no longer count.
    pub fn forget_after(&mut self, scheduler: Scheduler<'_>, frame: u64) {
        self.0.retain(|&key, life| {
            life.first <= frame || scheduler.targets.anchors.find_live(key).is_some()
        });
        self.0.values_mut().for_each(|life| life.first = life.first.min(frame));
    }
}
