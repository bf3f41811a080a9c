//! The rules of time and the behaviour of each part, through the public interface.

#![feature(coroutines, coroutine_trait)]
#![cfg_attr(not(segue_host = "legion"), allow(unused, reason = "some tests are only for legion"))]

#[cfg(segue_host = "bevy")]
extern crate bevy_segue as segue;
#[cfg(segue_host = "plain")]
extern crate segue_plain as segue;

#[macro_use]
#[path = "../support/game.rs"]
mod game;

#[cfg(segue_host = "legion")]
mod access;
mod awkward;
mod children;
mod cleanup;
mod control;
mod crowds;
mod failures;
mod inspection;
#[cfg(segue_host = "legion")]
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
