//! The crowd as bevy_defer's tasks.
//!
//! bevy_defer cannot slow or pause a task, so each asks its faction's clock. It reaches an entity through the whole world, which
//! is its quickest way, and a timeout or an alarm that is checked in a loop costs it no second future.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use bevy::prelude::*;
use bevy_defer::{AsyncExtension, AsyncPlugin, AsyncWorld};
use futures_lite::future::or;

use crate::basics::{Clock, Dice, Event, Pose, Position, count};
use crate::rules::*;
use crate::{Direct, Enemy};

struct Squad {
    alarm: Cell<Alarm>,
    /// One for each guard, while it rests.
    wakers: RefCell<Vec<Option<Waker>>>,
}

struct Field {
    /// One for each faction, and one for sparks and arrows.
    clocks: [Cell<Clock>; FACTIONS + 1],
    squads: Vec<Squad>,
}

struct Actor {
    entity: Entity,
    faction: usize,
    field: Rc<Field>,
}

impl Actor {
    fn clock(&self) -> Clock {
        self.field.clocks[self.faction].get()
    }

    fn with<R>(&self, body: impl FnOnce(&mut EntityWorldMut) -> R) -> R {
        AsyncWorld.run(|world| body(&mut world.entity_mut(self.entity)))
    }

    async fn unpaused(&self) {
        while self.clock().paused {
            AsyncWorld.yield_now().await;
        }
    }

    async fn next_frame(&self) {
        AsyncWorld.yield_now().await;
        self.unpaused().await;
    }

    /// A faction is never faster than the game, so this cannot oversleep.
    async fn sleep(&self, seconds: f64) {
        let end = self.clock().now + seconds;
        while self.clock().now < end {
            AsyncWorld.sleep(Duration::from_secs_f64(end - self.clock().now)).await;
        }
    }

    /// Says whether it has arrived.
    fn step(&self, goal: Position) -> bool {
        self.with(|entity| {
            entity.get::<Legs>().unwrap().step(
                &mut entity.get_mut().unwrap(),
                goal,
                self.clock().dt,
            )
        })
    }

    async fn animate(&self, length: f64) {
        let end = self.clock().now + length;
        loop {
            self.with(|entity| {
                entity.get_mut::<Pose>().unwrap().0 = self.clock().progress(end, length)
            });
            if self.clock().now >= end {
                return;
            }
            self.next_frame().await;
        }
    }

    /// Tries something in each frame, and says whether it has succeeded in time.
    async fn keep_trying(&self, seconds: f64, mut attempt: impl FnMut() -> bool) -> bool {
        let end = self.clock().now + seconds;
        while !attempt() {
            if self.clock().now >= end {
                count(Event::TimedOut);
                return false;
            }
            self.next_frame().await;
        }
        true
    }

    /// Spawns a spark, or an arrow if it has a goal.
    fn launch(&self, bundle: impl Bundle, goal: Option<Position>) {
        count(Event::Spawned);
        let actor = Self {
            entity: AsyncWorld.run(|world| world.spawn(bundle).id()),
            faction: FACTIONS,
            field: self.field.clone(),
        };
        AsyncWorld.spawn_any(async move {
            match goal {
                Some(goal) => _ = actor.keep_trying(f64::INFINITY, || actor.step(goal)).await,
                None => actor.animate(FADE).await,
            }
            count(Event::Despawned);
            AsyncWorld.run(|world| world.despawn(actor.entity));
        });
    }

    async fn guard(self, mut dice: Dice, squad: usize, seat: usize) {
        let Squad { alarm, wakers } = &self.field.squads[squad];
        loop {
            let (heard, goal, rest) = (alarm.get().0, dice.spot(ARENA), dice.seconds(30, 180));
            let is_alarmed = || alarm.get().0 != heard;
            while !is_alarmed() && !self.step(goal) {
                self.next_frame().await;
            }
            let alarmed = poll_fn(|context| {
                wakers.borrow_mut()[seat] = (!is_alarmed()).then(|| context.waker().clone());
                if is_alarmed() { Poll::Ready(()) } else { Poll::Pending }
            });
            or(alarmed, self.sleep(rest)).await;
            wakers.borrow_mut()[seat] = None;
            self.unpaused().await;
            if !is_alarmed() {
                count(Event::Finished);
                continue;
            }
            count(Event::Interrupted);
            let spot = alarm.get().1;
            if self.keep_trying(dice.seconds(40, 100), || self.step(spot)).await {
                self.animate(LUNGE).await;
                self.launch((spot, Pose(0.0)), None);
                self.sleep(dice.seconds(15, 60)).await;
            }
        }
    }

    async fn archer(self, mut dice: Dice) {
        loop {
            // It first looks in the next frame.
            let mut has_begun = false;
            let sees = || {
                std::mem::replace(&mut has_begun, true)
                    && self.with(|entity| entity.get_mut::<Eye>().unwrap().sees_target())
            };
            if self.keep_trying(dice.seconds(40, 120), sees).await {
                self.animate(DRAW).await;
                let from = self.with(|entity| *entity.get::<Position>().unwrap());
                self.launch((from, ARROW), Some(dice.spot(ARENA)));
            }
            self.sleep(dice.seconds(60, 240)).await;
        }
    }
}

pub fn set_up(app: &mut App, enemies: Vec<Enemy>, squads: usize) -> Direct {
    app.add_plugins(AsyncPlugin::empty().run_in(Update));
    let squad = |_| Squad { alarm: SILENT.into(), wakers: RefCell::default() };
    let field =
        Rc::new(Field { clocks: Default::default(), squads: (0..squads).map(squad).collect() });
    for Enemy { entity, is_guard, squad, dice } in enemies {
        let (actor, mut wakers) = (
            Actor { entity, faction: squad % FACTIONS, field: field.clone() },
            field.squads[squad].wakers.borrow_mut(),
        );
        let seat = wakers.len();
        wakers.push(None);
        app.spawn_task(async move {
            if is_guard {
                actor.guard(dice, squad, seat).await
            } else {
                actor.archer(dice).await
            }
            Ok(())
        });
    }
    Box::new(move |_, number| {
        for (squad, spot) in alarms(number, squads) {
            let Squad { alarm, wakers } = &field.squads[squad];
            alarm.update(|Alarm(count, _)| Alarm(count + 1, spot));
            wakers.borrow_mut().iter_mut().filter_map(Option::take).for_each(Waker::wake);
        }
        let mut clocks = field.clocks.each_ref().map(Cell::get);
        follow_order(number, &mut clocks);
        clocks.iter_mut().for_each(Clock::advance);
        field.clocks.iter().zip(clocks).for_each(|(cell, clock)| cell.set(clock));
    })
}
