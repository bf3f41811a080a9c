//! Saving, loading and rolling back scripts.

#![feature(coroutines, stmt_expr_attributes)]

#[path = "../support/counting.rs"]
mod counting;
#[macro_use]
mod game;

mod damage;
mod edits;
mod files;
mod fixtures;
mod history;
mod long;
mod memory;
mod netcode;
mod patches;
mod random;
mod refusals;
mod restoring;
mod unsaved;
mod worlds;
