//! Work grows in proportion to a crowd or a depth, as valgrind counts it in instructions.
//!
//! A plain `cargo test` leaves this target out. Run it with `cargo test --test cost`.

#![feature(coroutines)]

#[macro_use]
#[path = "../support/game.rs"]
mod game;
#[path = "../support/nests.rs"]
mod nests;
#[path = "../support/queues.rs"]
mod queues;

mod counter;
mod gameplay;
mod nesting;
mod scale;
