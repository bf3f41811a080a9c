//! The speeds, pauses and time scales that are held, and who is exempt from them.

use std::cell::Cell;
use std::panic::Location;

use super::{Aim, Rate, Speed};
use crate::behaviour::{AnchorKey, HoldId};
use crate::collections::{Groups, Map, storage};

/// When a hold ends and up to this many are left, their product is worked out afresh, so that it is
/// exact. With more, it comes from a sum of logarithms. Those are integers, so the order of the holds cannot change that sum.
const MOST_MULTIPLIED: usize = 16;

/// What a hold is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    TimeScale,
    Target(Aim),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    Speed(f64),
    Pause,
}

/// The coroutine that took a hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Holder {
    pub key: AnchorKey,
    /// Whether this hold exempts it from all holds on the same subject.
    pub is_exempt: bool,
    /// Whether `start_child` started it.
    pub is_child: bool,
}

/// All that there is to know about one hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    pub subject: Subject,
    pub effect: Effect,
    pub holder: Option<Holder>,
    /// The line that took it.
    pub location: &'static Location<'static>,
}

impl Terms {
    pub fn exempt_holder(self) -> Option<Holder> {
        self.holder.filter(|holder| holder.is_exempt)
    }
}

/// What all the holds on one subject come to.
#[derive(Default)]
struct Total {
    len: Cell<u32>,
    pauses: Cell<u32>,
    /// Speeds of zero are counted apart from the product, since they have no logarithm.
    zeros: Cell<u32>,
    product: Cell<Speed>,
    /// The sum of the `Speed::logarithm`s of the factors. It is kept only while there are many.
    logarithm: Cell<i128>,
}

#[derive(Default)]
pub(crate) struct Holds {
    holds: Groups<Subject, HoldId, Terms, Total>,
    /// How many holds exempt a coroutine from a subject.
    exemptions: Map<(AnchorKey, Subject), u32>,
    /// How many of those holds a coroutine from `start_child` has taken.
    pub exempt_children: Cell<u32>,
    /// The number of holds whose targets name an owner.
    on_owners: Cell<u32>,
    /// Whether speeds are multiplied from the least up, so that the order of the holds cannot round
    /// their product differently.
    is_sorted: Cell<bool>,
}

storage!(for Holds: holds, exemptions);

impl Holds {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.holds.is_empty()
    }

    #[inline]
    pub fn any_on_owners(&self) -> bool {
        self.on_owners.get() > 0
    }

    pub fn terms(&self, id: HoldId) -> Terms {
        self.holds.get(id)
    }

    /// The holds on a subject, oldest first.
    pub fn on(&self, subject: Subject) -> impl Iterator<Item = Terms> {
        self.holds.of(subject).map(|id| self.terms(id))
    }

    #[cfg(feature = "save")]
    pub fn all(&self) -> impl Iterator<Item = Terms> {
        self.holds.values()
    }

    #[inline]
    pub fn total(&self, subject: Subject) -> Rate {
        let Some(row) = self.holds.shared(subject) else { return Rate::default() };
        let speed = if row.zeros.get() > 0 { Speed::NORMAL * 0.0 } else { row.product.get() };
        Rate { speed, is_paused: row.pauses.get() > 0, is_set_paused: false }
    }

    pub fn exempts(&self, coroutine: AnchorKey, subject: Subject) -> bool {
        self.exemptions.get((coroutine, subject)).is_some()
    }

    pub fn add(&self, terms: Terms) -> HoldId {
        let (id, row) = self.holds.insert(terms.subject, terms);
        self.count(row, terms, |count| count + 1);
        row.product.set(match row.len.get() as usize {
            ..=MOST_MULTIPLIED if self.is_sorted.get() => self.product(terms.subject),
            ..=MOST_MULTIPLIED => row.product.get() * factor(terms),
            len => {
                let logarithm = |hold| Speed::logarithm(factor(hold));
                row.logarithm.set(match len - 1 {
                    MOST_MULTIPLIED => self.on(terms.subject).map(logarithm).sum(),
                    _ => row.logarithm.get() + logarithm(terms),
                });
                Speed::from_logarithm(row.logarithm.get())
            }
        });
        id
    }

    pub fn remove(&self, id: HoldId) {
        let (terms, row) = (self.terms(id), self.holds.remove(id));
        self.count(row, terms, |count| count - 1);
        row.product.set(match row.len.get() as usize {
            ..=MOST_MULTIPLIED => self.product(terms.subject),
            _ => {
                row.logarithm.update(|sum| sum - Speed::logarithm(factor(terms)));
                Speed::from_logarithm(row.logarithm.get())
            }
        });
    }

    /// The product for a subject that has at most `MOST_MULTIPLIED` holds.
    fn product(&self, subject: Subject) -> Speed {
        let mut all = [1.0; MOST_MULTIPLIED];
        let count =
            all.iter_mut().zip(self.on(subject)).map(|(it, hold)| *it = factor(hold)).count();
        if self.is_sorted.get() {
            all[..count].sort_unstable_by(f64::total_cmp);
        }
        all[..count].iter().fold(Speed::NORMAL, |product, &factor| product * factor)
    }

    pub fn multiply_in_order(&self) {
        self.is_sorted.set(true);
    }

    /// Changes each count that a hold is part of.
    fn count(&self, row: &Total, terms: Terms, change: fn(u32) -> u32) {
        row.len.update(change);
        if let Subject::Target(Aim::Owner(..)) = terms.subject {
            self.on_owners.update(change);
        }
        match terms.effect {
            Effect::Pause => row.pauses.update(change),
            Effect::Speed(0.0) => row.zeros.update(change),
            Effect::Speed(_) => {}
        }
        let Some(holder) = terms.exempt_holder() else { return };
        let key = (holder.key, terms.subject);
        match change(self.exemptions.get(key).unwrap_or(0)) {
            0 => _ = self.exemptions.remove(key),
            count => self.exemptions.insert(key, count),
        }
        if holder.is_child {
            self.exempt_children.update(change);
        }
    }
}

/// What a hold contributes to its subject's product.
fn factor(terms: Terms) -> f64 {
    match terms.effect {
        Effect::Speed(speed) if speed > 0.0 => speed,
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_product_is_exact_again_once_few_holds_are_left() {
        let (holds, subject) = (Holds::default(), Subject::TimeScale);
        let hold = |speed| {
            let (effect, location) = (Effect::Speed(speed), Location::caller());
            holds.add(Terms { subject, effect, holder: None, location })
        };
        let (kept, zero) = (hold(0.3), hold(0.0));
        let many: Vec<_> = (1..2000).map(|n| hold(0.7 / f64::from(n))).collect();
        assert_eq!(holds.total(subject).speed.value(), 0.0);
        holds.remove(zero);
        many.into_iter().for_each(|id| holds.remove(id));
        assert_eq!(holds.total(subject).speed.value(), 0.3);
        holds.remove(kept);
        assert!(holds.is_empty() && holds.total(subject) == Rate::default());
    }
}
