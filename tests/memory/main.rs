//! What the scheduler asks of the global allocator.

#![feature(coroutines)]

#[path = "../support/counting.rs"]
mod counting;
#[macro_use]
#[path = "../support/game.rs"]
mod game;

mod footprint;
mod growth;
mod guards;
mod no_allocation;
mod reservations;
