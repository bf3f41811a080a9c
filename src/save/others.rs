//! What is running besides the scripts: ordinary coroutines, and holds that no script has taken.

use rustc_hash::FxHashMap;

use super::report::{Cause, Problem};
use crate::behaviour::{AnchorKey, CoroutineId};
use crate::collections::Id;
use crate::host::entity_of;
use crate::scheduler::{FirstCopy, Scheduler, Signature};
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
    /// It is not if it is only for show, or has been reported already.
    is_missed: bool,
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
                    is_missed: !scheduler.node_of(root).is(Flags::COSMETIC),
                    has_begun: false,
                    first: frame,
                    last: frame,
                });
            (life.has_begun, life.last) = (life.has_begun || scheduler.has_begun(root), frame);
        }
        let news = scheduler.take_news();
        for (key, signature, frame) in news.starts {
            self.0.entry(key).or_insert(Life {
                signature,
                is_missed: false,
                has_begun: true,
                first: frame,
                last: frame,
            });
        }
        // A first copy now belongs to the frame in which it was started again.
        for (repeat, copy) in news.repeats {
            let first = self.0.remove(&repeat).map_or(frame, |repeat| repeat.first);
            self.0
                .entry(copy)
                .and_modify(|life| (life.first, life.last) = (first, life.last.max(first)));
        }
        self.0.retain(|_, life| life.last >= oldest);
    }

    /// Those that were started after a frame.
    pub fn started_after(&self, scheduler: Scheduler<'_>, frame: u64) -> Vec<FirstCopy> {
        let started =
            self.0.iter().filter(|(_, life)| life.first > frame).filter_map(|(&key, life)| {
                let has_ended = scheduler.targets.anchors.find_live(key).is_none();
                (!has_ended || life.has_begun).then_some(FirstCopy {
                    signature: life.signature,
                    key,
                    has_ended,
                })
            });
        started.collect()
    }

    /// Reports, once, each that was alive after a frame and has ended since, if `has_gone` picks its entity.
    pub fn take_lost(
        &mut self,
        scheduler: Scheduler<'_>,
        frame: u64,
        has_gone: impl Fn(&Signature) -> bool,
    ) -> Vec<Problem> {
        let mut found = Vec::from_iter(self.0.iter_mut().filter(|(key, life)| {
            let has_ended = scheduler.targets.anchors.find_live(**key).is_none();
            life.is_missed
                && (life.first..=life.last).contains(&frame)
                && has_ended
                && has_gone(&life.signature)
        }));
        found.sort_unstable_by_key(|(key, life)| (life.first, key.id.index()));
        found.iter_mut().for_each(|(_, life)| life.is_missed = false);
        found
            .into_iter()
            .map(|(&key, life)| lost(life.signature, scheduler.plain_id(key)))
            .collect()
    }

    /// Has the frames that were abandoned for good no longer count.
    pub fn forget_after(&mut self, scheduler: Scheduler<'_>, frame: u64) {
        self.0.retain(|&key, life| {
            life.first <= frame || scheduler.targets.anchors.find_live(key).is_some()
        });
        self.0.values_mut().for_each(|life| life.first = life.first.min(frame));
    }
}
