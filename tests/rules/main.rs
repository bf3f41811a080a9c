//! The rules of time and the behaviour of each part, through the public interface.

#![feature(coroutines, coroutine_trait)]

#[macro_use]
#[path = "../support/game.rs"]
mod game;

mod access;
mod awkward;
mod children;
mod cleanup;
mod control;
mod crowds;
mod failures;
mod inspection;
mod loops;
mod messages;
mod order;
mod owners;
mod races;
mod starting;
mod threads;
mod time;
mod timeouts;
mod unwinding;
