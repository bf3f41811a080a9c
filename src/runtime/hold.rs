//! Taking and ending holds on a speed, a pause or the time scale.

use std::fmt;
use std::panic::Location;

use super::{Runtime, Target};
use crate::behaviour::{CoroutineId, HoldId};
use crate::fiber::{Fiber, Flags};
use crate::group::{Effect, Holder, Subject, Terms, Total, Tuned};

/// Inspection lists this many of the holds on one target, so that its cost stays linear.
const MOST_LISTED: usize = 16;

/// One [`Hold`](crate::Hold), as inspection reports it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct HoldInfo {
    /// The speed or time scale that is held, or `None` for a pause.
    pub speed: Option<f64>,
    /// The coroutine that took it, if one did.
    pub holder: Option<CoroutineId>,
    /// The name of that coroutine, while it is alive.
    pub holder_name: Option<&'static str>,
    /// The line that took it.
    pub location: &'static Location<'static>,
}

impl fmt::Display for HoldInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.speed {
            Some(speed) => write!(f, "{speed}x held")?,
            None => f.write_str("pause held")?,
        }
        match (self.holder_name, self.holder) {
            (Some(name), _) => write!(f, " by {name}")?,
            (None, Some(_)) => f.write_str(" by a coroutine that has ended")?,
            (None, None) => {}
        }
        write!(f, " at {}:{}", self.location.file(), self.location.line())
    }
}

impl Runtime {
    /// Takes a hold on a target, or else on the time scale. `taker` is the running fiber, if one is.
    /// There is no hold if the target is a stale id.
    pub fn hold(
        &self,
        target: Option<Target>,
        effect: Effect,
        taker: Option<&Fiber>,
        location: &'static Location<'static>,
    ) -> Option<HoldId> {
        self.take_drops();
        if let (Some(Target::Id(_)), Some(taker)) = (target, taker)
            && taker.is(Flags::SAVED)
        {
            self.note_held_id(taker);
        }
        let subject = match target {
            Some(target) => Subject::Target(self.keep(target)?),
            None => Subject::TimeScale,
        };
        if let Subject::Target(Tuned::Fiber(key)) = subject {
            self.fibers[key.id].set(Flags::HELD, true);
        }
        let holder = taker.map(|taker| self.holder(self.coroutine_of(taker), subject));
        let terms = Terms { subject, effect, holder, location };
        Some(self.change_holds(terms, || self.holds.add(terms)))
    }

    fn holder(&self, coroutine: &Fiber, subject: Subject) -> Holder {
        let is_exempt = match subject {
            Subject::TimeScale => false,
            // Exempting the holder from its own id or a child's would leave the hold with no effect.
            Subject::Target(Tuned::Fiber(key)) => {
                self.ancestors(coroutine).any(|ancestor| ancestor.key() == key)
            }
            Subject::Target(_) => true,
        };
        if is_exempt {
            coroutine.set(Flags::HOLDER, true);
        }
        Holder { key: coroutine.key(), is_exempt, is_child: coroutine.is(Flags::CHILD) }
    }

    pub(super) fn end_hold(&self, id: HoldId) {
        let terms = self.holds.terms(id);
        self.change_holds(terms, || self.holds.remove(id));
        if let Subject::Target(target) = terms.subject {
            self.let_go(target);
        }
    }

    /// Runs `change`, which adds or removes a hold, and brings the fibers that it affects up to date.
    fn change_holds<R>(&self, terms: Terms, change: impl FnOnce() -> R) -> R {
        let Subject::Target(target) = terms.subject else { return change() };
        let holder = terms.exempt_holder().and_then(|holder| self.fibers.find_live(holder.key));
        let is_exempt = |holder: &Fiber| self.holds.exempts(holder.key(), terms.subject);
        let (before, was_exempt) = (self.holds.total(terms.subject), holder.is_some_and(is_exempt));
        let result = change();
        let after = self.holds.total(terms.subject);
        if after != before {
            self.retune_covered(target);
        }
        // An exemption that comes or goes matters only if there are other holds to be exempt from.
        if let Some(holder) = holder.filter(|holder| is_exempt(holder) != was_exempt)
            && ![before, after].contains(&Total::default())
        {
            self.walk_tree(holder, |fiber| {
                let is_live = !fiber.is(Flags::STOPPED);
                _ = is_live && self.retune(fiber);
                is_live
            });
        }
        result
    }

    /// What the holds on a target do to a fiber that it covers, if anything.
    pub(super) fn held_on(&self, target: Tuned, fiber: &Fiber) -> Option<Total> {
        let total = self.holds.total(Subject::Target(target));
        (total != Total::default() && !self.is_exempt(fiber, target)).then_some(total)
    }

    fn is_exempt(&self, fiber: &Fiber, target: Tuned) -> bool {
        // Only a coroutine can be a holder, so the arms in between are passed over.
        let outer = |inner: &&Fiber| Some(self.coroutine_of(self.parent_of(inner)?));
        let coroutines = std::iter::successors(Some(self.coroutine_of(fiber)), outer);
        let mut holders = coroutines.filter(|fiber| fiber.is(Flags::HOLDER));
        holders.any(|holder| self.holds.exempts(holder.key(), Subject::Target(target)))
    }

    /// The holds on the targets that name a fiber, except those that it is exempt from.
    pub(super) fn list_holds(&self, fiber: &Fiber) -> Vec<HoldInfo> {
        let mut list = Vec::new();
        if !self.holds.is_empty() {
            self.for_each_naming(
                fiber,
                |_| true,
                |target| {
                    let mut holds = self.describe_holds(Subject::Target(target)).peekable();
                    if holds.peek().is_some() && !self.is_exempt(fiber, target) {
                        list.extend(holds);
                    }
                },
            );
        }
        list
    }

    pub fn list_time_scale_holds(&self) -> Vec<HoldInfo> {
        self.describe_holds(Subject::TimeScale).collect()
    }

    fn describe_holds(&self, subject: Subject) -> impl Iterator<Item = HoldInfo> {
        self.holds.on(subject).take(MOST_LISTED).map(
            |Terms { effect, holder, location, .. }| {
                let live = holder.and_then(|holder| self.fibers.find_live(holder.key));
                HoldInfo {
                    speed: if let Effect::Speed(speed) = effect { Some(speed) } else { None },
                    holder: holder.map(|holder| {
                        live.map_or(self.id_from(holder.key), |live| self.id_of(live))
                    }),
                    holder_name: live.map(|holder| self.name_of(holder)),
                    location,
                }
            },
        )
    }
}
