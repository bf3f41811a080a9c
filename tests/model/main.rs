//! Runs random programs on `segue` and on a naive model of the rules of time, and compares them.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `SEGUE_MODEL_CASES` | How many programs to compare with the model. |
//! | `SEGUE_MODEL_SEED` | Which programs, as a number. The default is 0. |
//! | `SEGUE_MODEL_DIGEST` | A file for `determinism::write_digest` to write, to compare builds. |

#![feature(coroutine_trait, coroutines, stmt_expr_attributes)]

mod determinism;
mod generate;
mod naive;
mod program;
mod real;
mod regressions;
mod strategy;
mod trace;

use std::cell::Cell;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use program::Program;

const QUICK_CASES: u32 = 5_000;

fn setting<T: std::str::FromStr>(name: &str, default: T) -> T {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn compare(program: &Program) -> Result<(), String> {
    let outcome = real::run(program, 0);
    naive::check(program, &outcome.trace)
        .map_err(|mismatch| format!("the traces differ\n{mismatch}"))?;
    match outcome.drops.iter().find(|&&drops| drops != 1) {
        Some(drops) => Err(format!("a value was dropped {drops} times")),
        None => Ok(()),
    }
}

#[test]
fn random_programs_follow_the_rules_of_time() {
    let seed = setting("SEGUE_MODEL_SEED", 0);
    let mut runner = TestRunner::new(Config {
        cases: setting("SEGUE_MODEL_CASES", QUICK_CASES),
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 20_000,
        failure_persistence: None,
        ..Config::default()
    });
    let (tried, failed) = (Cell::new(0), Cell::new(false));
    let result = runner.run(&strategy::Programs, |program| {
        // Shrinking is not counted. A panic leaves `failed` set.
        let shrinking = failed.replace(true);
        tried.update(|tried| tried + u32::from(!shrinking));
        compare(&program).map_err(TestCaseError::fail)?;
        failed.set(shrinking);
        Ok(())
    });
    if let Err(TestError::Fail(reason, program)) = &result {
        panic!("program {} of seed {seed} failed: {reason}\nshrunk to {program:?}", tried.get());
    }
    result.unwrap();
}
