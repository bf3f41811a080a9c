//! A small game that uses most of segue, and reports what happened. The report must be the same on
//! every platform.

#![feature(coroutines)]

mod scripts;

use legion::{Entity, IntoQuery, Resources, World};
use segue::prelude::*;

const WAVES: u32 = 3;

struct Hp(u32);
struct Position(f32);

#[derive(Debug, Default)]
struct Report {
    hits_taken: u32,
    stuns: u32,
    /// The sum of the frames in which enemies died, and of the places.
    death_frames: u64,
    death_places: f64,
    waves_ended: Vec<u64>,
}

fn attack(tokens: Semaphore) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        let from = cx.with(|at: &Position| at.0);
        yield_from!(tween(0.3, move |cx, t| cx.with(|at: &mut Position| at.0 = from + t)));
        if let Some(_token) = yield_from!(timeout(0.5, tokens.acquire())) {
            yield wait::seconds(0.125);
            cx.resource(|report: &mut Report| report.hits_taken += 1);
        }
    }
}

fn enemy(tokens: Semaphore, stuns: Subscription<f32>) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        loop {
            select! {
                () = wait::until(|cx| cx.with(|hp: &Hp| hp.0 == 0)) => break,
                seconds = stuns.next() => {
                    cx.resource(|report: &mut Report| report.stuns += 1);
                    yield wait::seconds(seconds);
                }
                () = no_drift(attack(tokens.clone())) => {}
            }
        }
        let place = cx.with(|at: &Position| at.0);
        cx.resource(|report: &mut Report| {
            report.death_frames += cx.frame();
            report.death_places += f64::from(place);
        });
        cx.despawn(cx.entity());
    }
}

fn poison() -> impl Behaviour {
    every(0.1, |cx| cx.with(|hp: &mut Hp| hp.0 = hp.0.saturating_sub(1)))
}

fn waves(health: Vec<u32>) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        let (tokens, stun) = (Semaphore::new(8), Signal::new());
        for _ in 0..WAVES {
            let spawn = |&hp: &u32| {
                let entity = cx.spawn((Hp(hp), Position(0.0)));
                cx.start(Start::on(entity).tag("enemies"), enemy(tokens.clone(), stun.subscribe()));
                cx.start(Start::on(entity).home(Phase::FixedUpdate), poison());
                entity
            };
            let enemies: Vec<Entity> = health.iter().map(spawn).collect();
            yield wait::seconds(1.0);
            stun.emit(0.25);
            let slow = cx.hold_speed("enemies", 0.5);
            yield wait::real_seconds(0.5);
            drop(slow);
            cx.skip_ahead(enemies[0], 10.0);
            yield_from!(all_of(enemies.into_iter().map(wait::despawned)));
            cx.resource(|report: &mut Report| report.waves_ended.push(cx.frame()));
        }
    }
}

/// Gives the enemies' health, and the frames that it took to work it out in slices.
fn load_level() -> impl Behaviour<(Vec<u32>, u32)> {
    #[coroutine]
    |cx: Ctx| {
        let mut health = yield_from!(job(|_| Vec::from_iter(0..500_u32)));
        let (mut slice, mut frames) = (cx.time_slice(0.002), 0);
        for at in 0..health.len() {
            health[at] = 15 + health[at] * 7 % 31;
            if at % 100 == 0 {
                // This ends only if the clock moves.
                while !slice.is_spent() {}
                yield wait::next_frame();
                frames += 1;
            }
        }
        (health, frames)
    }
}

/// Runs `behaviour` in a new game until it ends. Gives its result, and the game's report.
fn run<T: Send + 'static>(behaviour: impl Behaviour<T>) -> (T, Report) {
    let (mut world, mut resources) = (World::default(), Resources::default());
    let (mut co, mut game) =
        (Coroutines::with_config(Config::new().rethrow_panics()), GameLoop::new());
    let task = co.start_task(Start::global(), behaviour);
    co.install(&mut world, &mut resources);
    resources.insert(Report::default());
    loop {
        game.frame(&mut world, &mut resources, 1.0 / 60.0);
        if let Some(TaskOutcome::Returned(result)) = task.try_take() {
            assert_eq!(<&Hp>::query().iter(&world).count(), 0);
            return (result, resources.remove().expect("it was inserted"));
        }
    }
}

/// Loads the level, plays it, and gives the report.
#[cfg_attr(target_family = "wasm", wasm_bindgen::prelude::wasm_bindgen)]
pub fn play() -> String {
    let ((health, sliced_frames), _) = run(load_level());
    let ((), report) = run(waves(health));
    assert_eq!((sliced_frames, report.waves_ended.len()), (5, WAVES as usize));
    assert!(report.hits_taken > 0 && report.stuns > 0);
    format!("{report:?}, {}", scripts::report())
}
