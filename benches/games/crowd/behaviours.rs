//! The crowd's behaviours, which read the same on legion and on Bevy.

use segue::prelude::*;

use super::Entity;
use super::rules::*;
use crate::basics::{Dice, Event, Pose, Position, count};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layer {
    Faction(usize),
    Effects,
}

fn walk_to(goal: Position) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        while !cx.with(|at: &mut Position, legs: &Legs| legs.step(at, goal, cx.dt())) {
            yield wait::next_frame();
        }
    }
}

fn animate(length: f64) -> impl Behaviour {
    tween(length, |cx, t| cx.with(|pose: &mut Pose| pose.0 = t))
}

fn patrol(goal: Position, rest: f64) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| {
        yield_from!(walk_to(goal));
        yield wait::seconds(rest);
    }
}

pub fn guard(mut dice: Dice, alarm: Signal<Position>) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| loop {
        let round = patrol(dice.spot(ARENA), dice.seconds(30, 180));
        let spot = select! {
            spot = alarm.next() => spot,
            () = round => {
                count(Event::Finished);
                continue;
            }
        };
        count(Event::Interrupted);
        if yield_from!(timeout(dice.seconds(40, 100), walk_to(spot))).is_none() {
            count(Event::TimedOut);
            continue;
        }
        yield_from!(animate(LUNGE));
        launch(cx, cx.spawn((spot, Pose(0.0))), animate(FADE));
        yield wait::seconds(dice.seconds(15, 60));
    }
}

pub fn archer(mut dice: Dice) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| loop {
        let target = wait::until(|cx| cx.with(Eye::sees_target));
        if yield_from!(timeout(dice.seconds(40, 120), target)).is_some() {
            yield_from!(animate(DRAW));
            let from = cx.with(|at: &Position| *at);
            launch(cx, cx.spawn((from, ARROW)), walk_to(dice.spot(ARENA)));
        } else {
            count(Event::TimedOut);
        }
        yield wait::seconds(dice.seconds(60, 240));
    }
}

/// Gives a new entity a behaviour, after which it is despawned.
fn launch(cx: Ctx, entity: Entity, life: impl Behaviour) {
    count(Event::Spawned);
    cx.start(
        Start::on(entity).tag(Layer::Effects),
        #[coroutine]
        move |cx: Ctx| {
            yield_from!(life);
            count(Event::Despawned);
            cx.despawn(cx.entity());
        },
    );
}
