//! Inputs that make a scheduler hang, go quadratic, lose an item, overflow its stack or damage the world.

#![feature(coroutines, coroutine_trait)]

#[macro_use]
#[path = "../support/game.rs"]
mod game;

mod channels;
mod columns;
mod damage;
mod gameplay;
mod guards;
mod jobs;
mod limits;
mod nesting;
mod runaways;
mod scale;
mod speeds;
mod stack;
mod wrappers;

/// A size at which linear work takes under a second, and quadratic work takes minutes. Nothing is
/// timed, so a test that uses it shows such a fault by not finishing.
const LARGE: usize = if cfg!(debug_assertions) { 50_000 } else { 250_000 };
