//! The tower defence as ordinary behaviours.

use std::ops::ControlFlow;

use segue::{Tag, on, prelude::*};

use super::rules::*;
use crate::game::{Entity, Thing, despawn, name, say};

#[derive(Clone)]
pub struct Level {
    pub button: Signal<u32>,
    kills: Signal<u32>,
    gate: Semaphore,
}

pub fn start(co: &mut Coroutines, base: Entity, towers: [Entity; 2]) -> Level {
    let level = Level { button: Signal::new(), kills: Signal::new(), gate: Semaphore::new(2) };
    co.start(base, director(level.clone()));
    co.start(base, quest(level.kills.clone()));
    co.start(Start::on(base).home(Phase::LateUpdate), hud());
    for (entity, reload) in towers.into_iter().zip([0.93, 1.27]) {
        co.start(Start::on(entity).tag(Tag::of(base, "defence")), tower(reload));
    }
    level
}

fn director(level: Level) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        for wave in 1..=3 {
            yield_from!(level.button.next());
            cx.set_speed(Wave(wave), 1.0 + f64::from(wave) / 4.0);
            for number in 0..4 {
                let start = Start::on(spawn_creep(cx, wave, number).0).tag(Wave(wave));
                cx.start(start, creep(cx.entity(), level.clone()));
                yield wait::seconds(0.4);
            }
        }
        let _jammed = cx.hold_pause(Tag::of(cx.entity(), "defence"));
        yield wait::seconds(4.0);
    }
}

fn creep(base: Entity, level: Level) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        yield_from!(race(wait::until(|cx| hp(cx) <= 0), besiege(base, level.gate.clone())));
        level.kills.emit(name(cx));
        despawn(cx, cx.entity());
    }
}

fn besiege(base: Entity, gate: Semaphore) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        yield_from!(tween(3.0, walk));
        loop {
            let _token = yield_from!(gate.acquire());
            yield wait::seconds(0.6);
            hurt(cx, base, 1);
        }
    }
}

fn tower(reload: f64) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| loop {
        yield wait::seconds(reload);
        let Some(target) = leader(cx) else { continue };
        hurt(cx, target.0, 1);
        cx.start(Start::on(target.0).replacing("poison"), poison(1));
        yield_from!(on(target.0, tween_frames(4, flash)));
    }
}

fn poison(damage: i32) -> impl Behaviour<Option<()>> {
    timeout(1.0, every(0.31, move |cx| hurt(cx, cx.entity(), damage)))
}

fn quest(kills: Signal<u32>) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        yield wait::seconds(8.0);
        let kills = kills.subscribe();
        for _ in 0..3 {
            let trophy = format!("ear of {}", yield_from!(kills.next()));
            cx.with(|base: &mut Thing| base.bag.push(trophy));
        }
        say(cx, "quest");
    }
}

fn hud() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        while yield_from!(changed(hp)) > 95 {
            say(cx, "hud");
        }
        yield_from!(every_pass(Phase::EndOfFrame, |cx| {
            say(cx, "alarm");
            if hp(cx) < 92 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }));
    }
}
