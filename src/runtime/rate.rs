//! Speed and pause: setting them on a target, and bringing the fibers that it covers up to date.

use super::{Runtime, Target};
use crate::fiber::{Fiber, Flags, Held, Queued, State};
use crate::group::{Speed, Subject, Tuned, Tuning};
use crate::queue::Queue;
use crate::time::Deadline;

/// What all the targets that cover a fiber come to.
#[derive(Clone, Copy, Default, PartialEq)]
struct Combined {
    speed: Speed,
    paused: bool,
    /// Whether it would be paused without the holds.
    set_paused: bool,
}

impl Runtime {
    /// What is set and held on this very target.
    pub fn tuning(&self, target: Target) -> Tuning {
        self.take_drops();
        let Some(target) = self.resolve(target) else { return Tuning::NORMAL };
        let (set, held) = (self.tunings.get(target), self.holds.total(Subject::Target(target)));
        Tuning { speed: (held.speed * set.speed).value(), paused: set.paused || held.paused }
    }

    /// The scale of the frames to come, the held ones included.
    #[inline]
    pub fn time_scale(&self) -> f64 {
        self.take_drops();
        (self.holds.total(Subject::TimeScale).speed * self.scale.get()).value()
    }

    pub fn set_time_scale(&self, scale: f64) {
        self.scale.set(scale);
    }

    /// Changes what is set on a target. An owner in it must be in the table of owners.
    pub fn tune(&self, target: Target, change: impl FnOnce(&mut Tuning)) {
        let _tag = target.tag().map(|tag| self.labels.intern_tag(tag));
        let Some(target) = self.resolve(target) else { return };
        let before = self.tunings.get(target);
        let mut after = before;
        change(&mut after);
        if after == before {
            return;
        }
        // A tag is kept for as long as something is set on it, so that it covers later starts.
        match target.tag() {
            Some(tag) if before == Tuning::NORMAL => self.labels.retain_tag(tag),
            Some(tag) if after == Tuning::NORMAL => self.labels.release_tag(tag),
            _ => {}
        }
        if let Tuned::Fiber(key) = target {
            self.fibers[key.id].set(Flags::TUNED, after != Tuning::NORMAL);
        }
        self.tunings.set(target, after);
        self.retune_covered(target);
    }

    /// Forgets what is set on a target. For an owner, that includes what is set on it with a tag.
    pub fn clear_tuning(&self, target: Target) {
        let Target::Owner(owner, None) = target else {
            return self.tune(target, |tuning| *tuning = Tuning::NORMAL);
        };
        self.tunings.forget_owner(owner, |tag| self.labels.release_tag(tag));
        self.retune_covered(Tuned::Owner(owner, None));
    }

    pub(super) fn retune_covered(&self, target: Tuned) {
        // As a rule, nothing changes below a fiber for which nothing has changed.
        let must_visit_all = self.holds.exempts_a_child();
        self.for_each_named(target, |named| {
            self.walk_tree(named, |fiber| {
                !fiber.is(Flags::STOPPED) && (self.retune(fiber) || must_visit_all)
            });
        });
    }

    /// The product of the speeds that cover a fiber.
    #[inline]
    pub(super) fn speed_of(&self, fiber: &Fiber) -> Speed {
        if fiber.is(Flags::SCALED) { self.tunings.speed(fiber.id()) } else { Speed::NORMAL }
    }

    #[inline]
    fn stored(&self, fiber: &Fiber) -> Combined {
        let (paused, set_paused) = (fiber.is(Flags::PAUSED), fiber.is(Flags::SET_PAUSED));
        Combined { speed: self.speed_of(fiber), paused, set_paused }
    }

    /// Works out what covers a fiber, given that its parent is up to date.
    fn combined(&self, fiber: &Fiber) -> Combined {
        // A child that holds something may be exempt from a hold that its parent is not.
        if fiber.is(Flags::CHILD) && fiber.is(Flags::HOLDER) {
            std::hint::cold_path();
            let include = |so_far, named| self.include(so_far, named, fiber);
            return self.lineage(fiber).fold(Combined::default(), include);
        }
        let inherited = self.parent_of(fiber).map(|parent| self.stored(parent));
        self.include(inherited.unwrap_or_default(), fiber, fiber)
    }

    /// Adds the effect on `fiber` of the targets that name `named`, which is that fiber or an ancestor.
    #[inline(always)]
    fn include(&self, mut so_far: Combined, named: &Fiber, fiber: &Fiber) -> Combined {
        let any_holds = !self.holds.is_empty();
        let is_wanted = |owner| self.holds.any_on_owners() || self.tunings.has_owner(owner);
        self.for_each_naming(named, is_wanted, |target| {
            let set = self.tunings.get(target);
            if set != Tuning::NORMAL {
                so_far.speed = so_far.speed * set.speed;
                so_far.paused |= set.paused;
                so_far.set_paused |= set.paused;
            }
            if any_holds && let Some(held) = self.held_on(target, fiber) {
                so_far.speed = so_far.speed * held.speed;
                so_far.paused |= held.paused;
            }
        });
        so_far
    }

    /// Brings one fiber's speed, pause and wait up to date, and says whether anything changed.
    #[inline(never)]
    pub(super) fn retune(&self, fiber: &Fiber) -> bool {
        let (before, after) = (self.stored(fiber), self.combined(fiber));
        if after == before {
            return false;
        }
        if self.is_restoring() {
            self.retune_later(fiber);
            return false;
        }
        if fiber.is(Flags::SAVED) {
            self.touch(fiber);
        }
        let (Combined { speed, paused, set_paused }, was_paused) = (after, before.paused);
        let moves = |deadline: &Deadline| paused != was_paused || deadline.clock.heeds_speed();
        let left = fiber.deadline().filter(moves).map(|deadline| {
            self.cancel_timer(fiber);
            (self.time_until(fiber, deadline), deadline.clock)
        });

        self.note_change();
        self.unwatch(fiber);
        fiber.set(Flags::PAUSED, paused);
        fiber.set(Flags::SET_PAUSED, set_paused);
        fiber.set(Flags::SCALED, speed != Speed::NORMAL);
        if speed != Speed::NORMAL {
            self.tunings.store_speed(fiber.id(), speed, self.fibers.end());
        }
        // An arm that has lost cleans up at the speed that it had, as a stopped fiber does.
        if !fiber.is(Flags::DROPPING_ARM) {
            fiber.set_dt_factor(speed.clamped());
        }

        if let Some((left, clock)) = left {
            self.move_deadline(fiber, left, clock);
        }
        match (was_paused, paused) {
            // A held pause lets a start take its first step.
            _ if !set_paused && fiber.state() == State::Paused(Held::Start) => self.unpause(fiber),
            (false, true) => self.pause(fiber),
            (true, false) => self.unpause(fiber),
            _ => {}
        }
        true
    }

    /// A fiber in a queue stays there, and is set aside only if it is still paused at its turn.
    fn pause(&self, fiber: &Fiber) {
        if let State::NextFrame { since, .. } = fiber.state() {
            let is_due = since != self.clocks_of(fiber).tick(fiber.is(Flags::FIXED));
            self.unpark(fiber);
            fiber.set_state(State::Paused(Held::NextFrame { is_due }));
        }
    }

    fn unpause(&self, fiber: &Fiber) {
        let State::Paused(held) = fiber.state() else { return };
        match held {
            Held::Start => {
                self.enqueue(fiber, Queued::Start, Queue::next_starts(fiber.is(Flags::SKIPPING)))
            }
            Held::NextFrame { is_due } => self.wait_next_frame(fiber, is_due),
            Held::Phase(phase) => self.wait_for_phase(fiber, phase),
            Held::Runnable { woken, last_ran } => self.make_runnable(fiber, woken, last_ran),
        }
    }
}
