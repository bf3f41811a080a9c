//! Takes and ends holds, and works out what all the speeds and pauses come to for an anchor.

use std::panic::Location;

use super::holds::Holder;
use super::owners::IN_ROW;
use super::{Aim, Anchor, Effect, Marks, Speed, Subject, Targets, Terms, Tuning};
use crate::behaviour::{AnchorId, HoldId};

/// What some targets come to together.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Rate {
    pub(super) speed: Speed,
    pub is_paused: bool,
    /// Whether it would be paused without the holds.
    pub is_set_paused: bool,
}

impl Rate {
    /// The speed at which a coroutine runs.
    #[inline]
    pub fn speed(self) -> f64 {
        self.speed.clamped()
    }

    #[inline]
    fn and(self, other: Self) -> Self {
        Self {
            speed: self.speed * other.speed,
            is_paused: self.is_paused || other.is_paused,
            is_set_paused: self.is_set_paused || other.is_set_paused,
        }
    }
}

/// Whose rates must be worked out again after a hold has been taken or has ended.
#[derive(Default)]
pub(crate) struct Affected {
    pub covered: Option<Aim>,
    /// A holder whose exemption has come or gone.
    pub holder: Option<AnchorId>,
}

/// Holds.
impl Targets {
    /// `scale` times the time scales that are held.
    #[inline]
    pub fn held_time_scale(&self, scale: f64) -> f64 {
        if self.holds.is_empty() {
            return scale;
        }
        (self.holds.total(Subject::TimeScale).speed * scale).value()
    }

    /// `taker` is the anchor of the running node, if there is one. A target must come from `keep`.
    pub fn hold(
        &self,
        subject: Subject,
        effect: Effect,
        taker: Option<AnchorId>,
        location: &'static Location<'static>,
    ) -> (HoldId, Affected) {
        if let Subject::Target(Aim::Coroutine(key)) = subject {
            self.anchors[key.id].set(Marks::HELD, true);
        }
        let holder = taker.map(|taker| self.holder(self.coroutine_of(taker), subject));
        let terms = Terms { subject, effect, holder, location };
        self.change_holds(terms, || self.holds.add(terms))
    }

    fn holder(&self, coroutine: AnchorId, subject: Subject) -> Holder {
        let is_exempt = match subject {
            Subject::TimeScale => false,
            // Exempting the holder from its own id or a child's would leave the hold with no effect.
            Subject::Target(Aim::Coroutine(key)) => {
                self.lineage(coroutine).skip(1).any(|it| it == key.id)
            }
            Subject::Target(_) => true,
        };
        let anchor = &self.anchors[coroutine];
        if is_exempt {
            anchor.set(Marks::HOLDER, true);
        }
        Holder { key: self.anchors.key_of(coroutine), is_exempt, is_child: anchor.is(Marks::CHILD) }
    }

    /// Ends a hold. Once the caller has dealt with those affected, it must `let_go` of the target that this
    /// also gives.
    pub fn end_hold(&self, id: HoldId) -> (Subject, Affected) {
        let terms = self.holds.terms(id);
        (terms.subject, self.change_holds(terms, || self.holds.remove(id)).1)
    }

    /// Runs `change`, which adds or removes a hold.
    fn change_holds<R>(&self, terms: Terms, change: impl FnOnce() -> R) -> (R, Affected) {
        let Subject::Target(aim) = terms.subject else { return (change(), Affected::default()) };
        let holder = terms.exempt_holder().map(|holder| holder.key);
        let holder = holder.filter(|&key| self.anchors.find_live(key).is_some());
        let is_exempt = || holder.is_some_and(|holder| self.holds.exempts(holder, terms.subject));
        // The caller will most likely visit an owner's coroutines next, and they are seldom in the cache.
        if let Aim::Owner(key, _) = aim
            && let Some(owner) = self.owners.find(key)
        {
            self.owners.anchors(owner).take(IN_ROW).for_each(|id| self.anchors.prefetch(id));
        }
        let (before, was_exempt) = (self.holds.total(terms.subject), is_exempt());
        let result = change();
        let after = self.holds.total(terms.subject);
        self.note_change(aim);
        // An exemption that comes or goes matters only if there are other holds to be exempt from.
        let matters = is_exempt() != was_exempt && ![before, after].contains(&Rate::default());
        let holder = holder.filter(|_| matters).map(|holder| holder.id);
        (result, Affected { covered: (after != before).then_some(aim), holder })
    }

    /// The holds on a subject, oldest first.
    pub fn holds_on(&self, subject: Subject) -> impl Iterator<Item = Terms> {
        self.holds.on(subject)
    }

    #[cfg(feature = "save")]
    pub fn all_holds(&self) -> impl Iterator<Item = Terms> {
        self.holds.all()
    }

    #[inline]
    pub fn has_holds(&self) -> bool {
        !self.holds.is_empty()
    }

    /// Whether an anchor is exempt from the holds on a target.
    pub fn is_exempt(&self, id: AnchorId, aim: Aim) -> bool {
        // Only a coroutine can be a holder, so the arms in between are passed over.
        let outer = |&inner: &AnchorId| Some(self.coroutine_of(self.parent_of(inner)?));
        let coroutines = std::iter::successors(Some(self.coroutine_of(id)), outer);
        let mut holders = coroutines.filter(|&id| self.anchors[id].is(Marks::HOLDER));
        holders.any(|holder| self.holds.exempts(self.anchors.key_of(holder), Subject::Target(aim)))
    }

    /// Whether a coroutine from `start_child` may have another rate than its parent, although no target
    /// names it.
    #[inline]
    pub fn exempts_a_child(&self) -> bool {
        self.holds.exempt_children.get() > 0
    }
}

/// The rates of anchors.
impl Targets {
    /// Whether nothing is set or held on any target, so that a new anchor needs no rate of its own.
    #[inline]
    pub fn is_untuned(&self) -> bool {
        self.tunings.is_empty() && self.holds.is_empty() && !self.any_sit_out()
    }

    #[inline]
    fn any_sit_out(&self) -> bool {
        cfg!(feature = "save") && self.others_sit_out.get()
    }

    /// The rate that was last stored for an anchor.
    #[inline]
    pub fn stored_rate(&self, id: AnchorId, anchor: &Anchor) -> Rate {
        let speed = if anchor.is(Marks::SCALED) { self.speeds[id].get() } else { Speed::NORMAL };
        Rate {
            speed,
            is_paused: anchor.is(Marks::PAUSED),
            is_set_paused: anchor.is(Marks::SET_PAUSED),
        }
    }

    #[inline]
    pub fn store_rate(&self, id: AnchorId, anchor: &Anchor, rate: Rate) {
        anchor.set(Marks::PAUSED, rate.is_paused);
        anchor.set(Marks::SET_PAUSED, rate.is_set_paused);
        anchor.set(Marks::SCALED, rate.speed != Speed::NORMAL);
        if rate.speed != Speed::NORMAL {
            self.speeds.cover(self.anchors.end());
            self.speeds[id].set(rate.speed);
        }
    }

    /// Works out what covers an anchor, given that the stored rate of its parent is up to date.
    #[inline]
    pub fn rate_of(&self, id: AnchorId, anchor: &Anchor) -> Rate {
        let rate = self.rate_from_targets(id, anchor);
        match self.any_sit_out() && !self.anchors[self.coroutine_of(id)].is(Marks::SCRIPT) {
            true => Rate { is_paused: true, is_set_paused: true, ..rate },
            false => rate,
        }
    }

    #[inline]
    fn rate_from_targets(&self, id: AnchorId, anchor: &Anchor) -> Rate {
        if anchor.is(Marks::ARM | Marks::CHILD | Marks::HOLDER) {
            return self.rate_with_kin(id, anchor);
        }
        // The coroutines of a label share this part, so a change to a large tag works it out once.
        let label = self.label_of(anchor);
        let known = label.and_then(|label| label.rate.get());
        let shared = match known.filter(|(version, _)| *version == self.version.get()) {
            Some((_, rate)) => rate,
            None => self.shared_rate(id, id),
        };
        if let Some(label) = label {
            label.rate.set(Some((self.version.get(), shared)));
        }
        let has_own = anchor.is(Marks::TUNED | Marks::HELD)
            || self.holds.any_on_owners()
            || self.tunings.any_on_owners();
        if has_own { self.and_own_rate(shared, id, id) } else { shared }
    }

    #[inline(never)]
    fn rate_with_kin(&self, id: AnchorId, anchor: &Anchor) -> Rate {
        let include = |so_far: Rate, named| {
            self.and_own_rate(so_far.and(self.shared_rate(named, id)), named, id)
        };
        // A child that holds something may be exempt from a hold that its parent is not.
        if anchor.is(Marks::CHILD) && anchor.is(Marks::HOLDER) {
            return self.lineage(id).fold(Rate::default(), include);
        }
        let inherited =
            self.parent_of(id).map(|parent| self.stored_rate(parent, &self.anchors[parent]));
        let inherited = inherited.unwrap_or_default();
        if self.is_untuned() { inherited } else { include(inherited, id) }
    }

    /// The effect on `id` of the shared targets that name `named`, which is that anchor or one above it.
    #[inline(never)]
    fn shared_rate(&self, named: AnchorId, id: AnchorId) -> Rate {
        let mut rate = Rate::default();
        self.for_each_shared_naming(named, |aim| rate = self.and_target(rate, aim, id));
        rate
    }

    /// Like `shared_rate`, to add the other targets that name `named`.
    #[inline(never)]
    fn and_own_rate(&self, mut rate: Rate, named: AnchorId, id: AnchorId) -> Rate {
        let is_wanted = |owner| self.holds.any_on_owners() || self.has_tunings_of(owner);
        self.for_each_own_naming(named, is_wanted, |aim| rate = self.and_target(rate, aim, id));
        rate
    }

    /// Adds what is set on one target, and what is held on it unless `id` is exempt.
    fn and_target(&self, mut rate: Rate, aim: Aim, id: AnchorId) -> Rate {
        let Tuning { speed, paused } = self.tunings.get(aim);
        if paused || speed != 1.0 {
            let speed = Speed::NORMAL * speed;
            rate = rate.and(Rate { speed, is_paused: paused, is_set_paused: paused });
        }
        let held = self.holds.total(Subject::Target(aim));
        if held == Rate::default() || self.is_exempt(id, aim) { rate } else { rate.and(held) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::{Target, Wording};

    #[test]
    fn settings_and_holds_multiply_and_a_holder_is_exempt_with_its_children() {
        let (targets, mut wording) = (Targets::default(), Wording::default());
        wording.add("slow".into());
        let add = || targets.add_root(None, Some(targets.labels.intern(&wording, true).0)).0;
        let [holder, other] = [add(), add()];
        let (child, _) = targets.add_below(holder, None);
        let speeds = || {
            [holder, other, child].map(|id| {
                let rate = targets.rate_of(id, &targets.anchors[id]);
                targets.store_rate(id, &targets.anchors[id], rate);
                rate.speed()
            })
        };
        assert_eq!(speeds(), [1.0; 3]);

        let tag = targets.keep(Target::Tag("slow".into()), |_| None).unwrap();
        assert!(targets.tune(Aim::All, |tuning| tuning.speed = 3.0));
        let (subject, half) = (Subject::Target(tag), Effect::Speed(0.5));
        let (hold, affected) = targets.hold(subject, half, Some(holder), Location::caller());
        assert_eq!((affected.covered, speeds()), (Some(tag), [3.0, 1.5, 3.0]));
        targets.end_hold(hold);
        assert_eq!(speeds(), [3.0; 3]);
    }
}
