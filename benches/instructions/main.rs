//! Counts the instructions of single operations with callgrind, and fails if one is over its budget.
//!
//! ```text
//! cargo install gungraun-runner --version 0.20.2      # once; valgrind is needed too
//! cargo bench --bench instructions                    # add `--features save` to count with it
//! cargo bench --bench instructions -- '*::race'       # the rows whose name matches
//! ```
//!
//! Each row counts `OPERATIONS` operations, together with the resumes and the frames that they need.
#![feature(coroutines, coroutine_trait, stmt_expr_attributes, thread_local)]
#![allow(missing_docs, reason = "the macros of gungraun make public items")]

mod compose;
mod lives;
mod messages;
mod stage;
mod steps;

use gungraun::prelude::*;
use gungraun::{Callgrind, EventKind};
use stage::{OPERATIONS, Work};

/// Fails the row if an operation takes more than this many instructions.
fn budget(instructions: u64) -> LibraryBenchmarkConfig {
    let mut callgrind = Callgrind::with_args(["--cache-sim=no"]);
    callgrind.hard_limits([(EventKind::Ir, instructions * OPERATIONS)]);
    LibraryBenchmarkConfig::default().tool(callgrind).clone()
}

#[library_benchmark(teardown = drop)]
#[bench::boxed_life(lives::boxed())]
#[bench::life(args = (lives::global()), config = budget(300))]
#[bench::tagged_life(args = (lives::tagged()), config = budget(620))]
#[bench::resume(args = (steps::resume()), config = budget(40))]
#[bench::write(args = (steps::write()), config = budget(105))]
#[bench::condition(args = (steps::condition()), config = budget(75))]
#[bench::tween(args = (steps::tween_step()), config = budget(135))]
#[bench::guarded(args = (compose::guarded()), config = budget(340))]
#[bench::timer(args = (steps::timer()), config = budget(320))]
#[bench::child(args = (compose::child()), config = budget(340))]
#[bench::race(args = (compose::race_of_two()), config = budget(780))]
#[bench::timeout(args = (compose::in_time()), config = budget(780))]
#[bench::signal(args = (messages::signal()), config = budget(430))]
#[bench::channel(args = (messages::channel()), config = budget(620))]
#[bench::on(args = (compose::on_another()), config = budget(1060))]
#[bench::during(args = (compose::beside()), config = budget(1180))]
#[bench::all(args = (compose::both()), config = budget(1190))]
#[bench::no_drift(args = (compose::exact()), config = budget(1180))]
#[bench::semaphore(args = (messages::semaphore()), config = budget(920))]
#[bench::subscription(args = (messages::subscription()), config = budget(750))]
#[bench::task(args = (messages::task()), config = budget(1090))]
#[bench::every(args = (steps::repeat()), config = budget(650))]
#[bench::listener(args = (steps::listener()), config = budget(400))]
#[bench::hold(args = (lives::held()), config = budget(4000))]
#[bench::stop(args = (lives::stopped()), config = budget(1300))]
#[bench::idle_frame(args = (steps::idle_frame()), config = budget(2000))]
fn operation(mut work: Work) -> Work {
    work.run();
    work
}

library_benchmark_group!(name = single, benchmarks = operation);
main!(library_benchmark_groups = single);
