//! Runs random programs on `segue` and on a naive model of the rules of time, and compares them.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `SEGUE_MODEL_CASES` | How many programs to compare with the model. |
//! | `SEGUE_MODEL_SEED` | Which programs, as a number. The default is 0. |
//! | `SEGUE_MODEL_DIGEST` | A file for `determinism::write_digest` to write, to compare builds. |
//!
//! The naive model recurses, so a run of many programs needs a larger stack: set `RUST_MIN_STACK=1000000000`.

#![feature(coroutine_trait, coroutines, stmt_expr_attributes)]

mod cases;
mod determinism;
mod generate;
mod naive;
mod program;
mod real;
mod regressions;
mod strategy;
mod trace;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use generate::crowd::LARGEST_BOUNDARY;
use naive::{Effect, Effects};
use program::Program;
use trace::Event;

const QUICK_CASES: u32 = strategy::CROWD_CYCLE;

/// Each effect must be seen in at least one of this many programs.
const RAREST_EFFECT: u32 = 500;

fn setting<T: std::str::FromStr>(name: &str, default: T) -> T {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// The most coroutines that were alive after one pass, and the most resumes in one pass.
#[derive(Clone, Copy, Debug, Default)]
struct Peaks {
    alive: usize,
    resumes: usize,
}

impl Peaks {
    fn raised_by(mut self, trace: &[Event]) -> Self {
        let mut resumes = 0;
        for event in trace {
            match *event {
                Event::Resumed(_) => resumes += 1,
                Event::Alive(alive) => {
                    self.alive = self.alive.max(alive);
                    self.resumes = self.resumes.max(std::mem::take(&mut resumes));
                }
                _ => {}
            }
        }
        self
    }
}

/// Gives the program's trace and what took effect in it, if the model agrees with it.
fn compare(program: &Program) -> Result<(Vec<Event>, Effects), String> {
    let outcome = real::run(program, 0);
    let effects = naive::check(program, &outcome.trace)
        .map_err(|mismatch| format!("the traces differ\n{mismatch}"))?;
    match outcome.drops.iter().find(|&&drops| drops != 1) {
        Some(drops) => Err(format!("a value was dropped {drops} times")),
        None => Ok((outcome.trace, effects)),
    }
}

#[test]
fn random_programs_follow_the_rules_of_time() {
    let seed = setting("SEGUE_MODEL_SEED", 0);
    let cases = setting("SEGUE_MODEL_CASES", QUICK_CASES);
    let mut runner = TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 20_000,
        max_shrink_time: 30_000,
        failure_persistence: None,
        ..Config::default()
    });
    let (tried, failed) = (Cell::new(0), Cell::new(false));
    let peaks = Cell::new(Peaks::default());
    let counts = RefCell::new(BTreeMap::from_iter(Effect::ALL.iter().map(|&effect| (effect, 0))));
    let result = runner.run(&strategy::Programs::default(), |program| {
        // Shrinking is not counted. A panic leaves `failed` set.
        let shrinking = failed.replace(true);
        tried.update(|tried| tried + u32::from(!shrinking));
        let (trace, effects) = compare(&program).map_err(TestCaseError::fail)?;
        peaks.update(|peaks| peaks.raised_by(&trace));
        effects.into_iter().for_each(|effect| *counts.borrow_mut().entry(effect).or_default() += 1);
        failed.set(shrinking);
        Ok(())
    });
    if let Err(TestError::Fail(reason, program)) = &result {
        panic!("program {} of seed {seed} failed: {reason}\nshrunk to {program:?}", tried.get());
    }
    result.unwrap();
    let peaks = peaks.get();
    assert!(
        cases < QUICK_CASES || peaks.alive.min(peaks.resumes) > LARGEST_BOUNDARY,
        "no crowd went past {LARGEST_BOUNDARY}: {peaks:?}"
    );
    let counts = counts.into_inner();
    println!("of {cases} programs, each effect was seen in {counts:#?}");
    assert!(
        cases < QUICK_CASES || counts.values().all(|&count| count >= cases / RAREST_EFFECT),
        "an effect is too rare"
    );
}
