//! Saving, loading and rolling back scripts.

#![feature(coroutines, stmt_expr_attributes)]

#[path = "../support/counting.rs"]
mod counting;
#[macro_use]
mod game;

mod damage;
mod fixtures;
mod memory;
mod netcode;
mod patches;
mod random;
mod refusals;
mod restoring;
mod unsaved;
mod worlds;
