//! Four whole games, each written on segue, as boxed coroutines, and as hand-written systems.
//!
//! ```text
//! cargo bench --bench games                       # everything, and then the table
//! cargo bench --bench games -- crowd/20000        # the games whose name matches
//! cargo bench --bench games -- --quick            # play each game once instead of three times
//! cargo bench --bench games -- --test             # only check that all three ways do the same work
//! cargo bench --bench games -- town/200000/segue --profile-time 10   # under a profiler
//! ```

#![feature(coroutines, coroutine_trait, thread_local)]

mod basics;
#[macro_use]
mod boxed;
mod brawl;
mod bullets;
#[path = "../support/command.rs"]
mod command;
mod common;
mod crowd;
mod growth;
mod harness;
#[path = "../support/lent.rs"]
mod lent;
#[path = "../support/number.rs"]
mod number;
mod town;

fn main() {
    harness::run(&[crowd::GAME, bullets::GAME, town::GAME, brawl::GAME]);
}
