//! All the timers of a timeline: a wheel for each home phase and clock, and those that are firing.

use std::cell::{Cell, OnceCell};

use super::due::{Due, Heap, Timer};
use super::wheel::Wheel;
use super::{Clock, Clocks, Readings};
use crate::behaviour::PhaseId;
use crate::collections::Storage;
use crate::raw::{Node, QueueId, Tree};

/// Which wheels a stage of a pass takes its timers from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Firing {
    pub home: PhaseId,
    /// They may be the same clock twice.
    pub clocks: [Clock; 2],
    /// Whether it also takes the real-time timers of the fixed phases, which have no pass in this frame.
    pub stands_in_for_fixed: bool,
}

pub(crate) struct Timers {
    /// For each home, one for each clock that it uses. A wheel is made when it
    /// is first needed.
    wheels: Box<[[OnceCell<Box<Wheel>>; 4]; 256]>,
    /// No later home has any wheel.
    homes: Cell<usize>,
    firing: Cell<Option<Firing>>,
    heap: Heap,
}

impl Default for Timers {
    fn default() -> Self {
        let (homes, firing, heap) = Default::default();
        Self {
            wheels: Box::new([const { [const { OnceCell::new() }; 4] }; 256]),
            homes,
            firing,
            heap,
        }
    }
}

impl Timers {
    #[inline(always)]
    fn place(&self, home: PhaseId, clock: Clock) -> &OnceCell<Box<Wheel>> {
        // A home uses only one of the two clocks that count frames.
        &self.wheels[home.index()][(clock as usize).min(3)]
    }

    /// The bucket that a new timer must be put into, with the bits of its deadline as the key. It gives `None` unless
    /// the deadline is in one of the next few hundred ticks, and the wheel exists.
    #[inline(always)]
    pub fn near_bucket(&self, (home, clock): (PhaseId, Clock), deadline: f64) -> Option<QueueId> {
        self.place(home, clock).get()?.near_bucket(deadline)
    }

    #[inline]
    pub fn wheel<R>(
        &self,
        tree: Tree<'_, R>,
        home: PhaseId,
        clock: Clock,
        clocks: &Clocks,
    ) -> &Wheel {
        let wheel = self.place(home, clock).get();
        wheel.map_or_else(move || self.add_wheel(tree, home, clock, clocks), |wheel| &**wheel)
    }

    #[cold]
    fn add_wheel<R>(
        &self,
        tree: Tree<'_, R>,
        home: PhaseId,
        clock: Clock,
        clocks: &Clocks,
    ) -> &Wheel {
        self.homes.update(|homes| homes.max(home.index() + 1));
        self.place(home, clock).get_or_init(|| Box::new(Wheel::new(tree, clock, clocks.now(clock))))
    }

    /// Whether the due timers of this home and clock are firing right now.
    pub fn is_firing(&self, home: PhaseId, is_fixed: bool, clock: Clock) -> bool {
        self.firing.get().is_some_and(|firing| {
            firing.home == home && firing.clocks.contains(&clock)
                || firing.stands_in_for_fixed && is_fixed && clock == Clock::Real
        })
    }

    /// Has a timer that fell due while others were firing take its place among them. Its deadline is
    /// counted from now.
    pub fn join_firing<'t, R>(
        &self,
        tree: Tree<'t, R>,
        node: Node<'t, R>,
        deadline: f64,
        order: u64,
    ) {
        self.heap.push(tree, Timer { deadline, order, node });
    }

    /// Notes that a timer has been put back with the order that it had, so that a copy of it may be out of date.
    #[inline]
    pub fn note_move(&self) {
        self.heap.is_mixed.set(true);
    }

    /// It is `false` if `fire` would surely find nothing.
    #[inline(always)]
    pub fn may_fire(&self, Firing { home, clocks, stands_in_for_fixed }: Firing) -> bool {
        stands_in_for_fixed
            || clocks.into_iter().any(|clock| self.place(home, clock).get().is_some())
    }

    /// The timers that are due, if there are any. They are *firing* until `end_firing`. The caller must take
    /// each out of its bucket.
    pub fn fire<'t, R>(
        &'t self,
        tree: Tree<'t, R>,
        firing: Firing,
        is_fixed: impl Fn(PhaseId) -> bool,
        clocks: &Clocks,
    ) -> Option<Due<'t, R>> {
        let mut due = None;
        let mut list_due = |home, clock| {
            if let Some(wheel) = self.place(home, clock).get() {
                let due = due.get_or_insert_with(|| self.heap.list());
                let (now, start) = (clocks.now(clock), due.len());
                wheel.list_due(tree, now, due);
                // Deadlines on different clocks can be compared once they count from now.
                due[start..].iter_mut().for_each(|timer| timer.deadline -= now);
            }
        };
        let [first, second] = firing.clocks;
        list_due(firing.home, first);
        if second != first {
            list_due(firing.home, second);
        }
        if firing.stands_in_for_fixed {
            let fixed = (0..self.homes.get())
                .map(|home| PhaseId(home as u8))
                .filter(|&home| is_fixed(home));
            fixed.for_each(|home| list_due(home, Clock::Real));
        }

        let due = due?;
        if due.is_empty() {
            self.heap.keep(due);
            return None;
        }
        self.firing.set(Some(firing));
        Some(self.heap.sort(tree, due))
    }

    pub fn end_firing(&self) {
        self.firing.set(None);
    }

    /// Lowers the limit of each clock to a reading before which none of a home's timers is due.
    pub fn quiet_until<R>(&self, tree: Tree<'_, R>, home: PhaseId, limits: &mut Readings) {
        for wheel in self.wheels[home.index()].iter().filter_map(OnceCell::get) {
            let limit = &mut limits[wheel.clock as usize];
            *limit = wheel.quiet_until(tree, *limit);
        }
    }

    fn all(&self) -> impl Iterator<Item = &Wheel> {
        self.wheels[..self.homes.get()].iter().flatten().filter_map(|wheel| Some(&**wheel.get()?))
    }

    /// Follows clocks that a restore has set. Every timer keeps its deadline.
    #[cfg(feature = "save")]
    pub fn rewind<R>(&self, tree: Tree<'_, R>, clocks: &Clocks) {
        let mut spare = self.heap.list();
        self.all().for_each(|wheel| wheel.rewind(tree, clocks.now(wheel.clock), &mut spare));
        self.heap.keep(spare);
    }

    /// Follows a clock that has been set to another time. Its timers must be put in anew.
    pub fn jump(&self, moved: Clock, clocks: &Clocks) {
        self.all()
            .filter(|wheel| wheel.clock == moved)
            .for_each(|wheel| wheel.jump_to(clocks.now(moved)));
    }
}

impl Storage for Timers {
    fn fit(&mut self, timers: usize) {
        self.heap.fit(timers);
    }

    fn bytes(&self) -> usize {
        self.all().count() * size_of::<Wheel>() + size_of_val(&*self.wheels) + self.heap.bytes()
    }
}
