//! Measures segue beside its peers, then prints one table and draws one chart.
//!
//! ```text
//! cargo bench                                      # everything
//! cargo bench --bench compare -- timer             # the rows whose name matches
//! cargo bench --bench compare -- --list            # the names: row/contender
//! cargo bench --bench compare -- --test            # only check that each contender does its work
//! cargo bench --bench compare -- timer/1m/segue --profile-time 10   # under a profiler
//! ```
//!
//! All measured code runs inside `harness::workload::timed`, and no set-up does, so callgrind can
//! be given `--toggle-collect='*workload::timed*'`.

#![feature(coroutines, coroutine_trait, thread_local)]

mod cases;
mod contenders;
mod harness;
mod naps;
mod report;
mod work;

fn main() -> std::io::Result<()> {
    let groups = cases::all();
    let figures = harness::measure(&groups);
    report::publish(groups.into_iter().flatten().collect(), figures)
}
