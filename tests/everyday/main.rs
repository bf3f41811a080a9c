//! Scripts can say what behaviours can, and all of that is saved, rolled back and patched. These tests run on every host.

#![feature(coroutines, stmt_expr_attributes)]

#[cfg(segue_host = "bevy")]
extern crate bevy_segue as segue;
#[cfg(segue_host = "plain")]
extern crate segue_plain as segue;

#[macro_use]
mod game;

mod combinators;
mod debugging;
mod declaring;
mod fixtures;
mod messages;
mod semaphores;
mod tags;
mod towers;
