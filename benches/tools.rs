//! What a long skip costs beside the steps that it runs, and what a profile adds to a step.

#![feature(coroutines)]

#[path = "support/command.rs"]
#[expect(dead_code, reason = "this benchmark has no flags of its own")]
mod command;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use criterion::Criterion;
use legion::{Resources, World};
use segue::prelude::*;

const DT: f64 = 1.0 / 60.0;
const HOUR: f64 = 3600.0;

struct Game(World, Resources, GameLoop);

impl Game {
    fn new(co: Coroutines) -> Self {
        let mut game = Self(World::default(), Resources::default(), GameLoop::new());
        game.1.insert(co);
        game.frame();
        game
    }

    fn frame(&mut self) {
        self.2.frame(&mut self.0, &mut self.1, DT);
    }
}

/// Each crop takes eight steps: in a skip of eight hours, in a skip of eight frames, or in eight frames of the game.
fn time_skips(criterion: &mut Criterion, crops: u64) {
    for (name, period, skips) in
        [("8 hours", HOUR, true), ("8 frames", DT, true), ("played", DT, false)]
    {
        let (mut co, steps) = (Coroutines::new(), Arc::new(AtomicU64::new(0)));
        for steps in std::iter::repeat_n(steps.clone(), crops as usize) {
            co.start(
                Start::global().tag("crops"),
                every(period, move |_| _ = steps.fetch_add(1, Relaxed)),
            );
        }
        let mut game = Game::new(co);
        criterion.bench_function(&format!("skip/{crops}/{name}"), |bencher| {
            bencher.iter(|| {
                if skips {
                    game.1.get_mut::<Coroutines>().unwrap().skip_ahead("crops", 8.0 * period);
                }
                (0..if skips { 1 } else { 8 }).for_each(|_| game.frame());
                assert!(steps.swap(0, Relaxed) >= 8 * crops);
            });
        });
    }
}

/// A frame in which 10,000 coroutines take a step that does nothing.
fn time_profile(criterion: &mut Criterion) {
    for (name, is_on) in [("off", false), ("on", true)] {
        let mut co = Coroutines::new();
        for _ in 0..10_000 {
            co.start(
                Start::global(),
                #[coroutine]
                |_: Ctx| loop {
                    yield wait::next_frame();
                },
            );
        }
        let _profile = is_on.then(|| co.profile());
        let mut game = Game::new(co);
        criterion
            .bench_function(&format!("profile/{name}"), |bencher| bencher.iter(|| game.frame()));
    }
}

fn main() {
    let mut criterion = command::criterion();
    [1, 10_000].into_iter().for_each(|crops| time_skips(&mut criterion, crops));
    time_profile(&mut criterion);
}
