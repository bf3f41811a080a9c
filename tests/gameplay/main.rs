//! Interruptions, overlapping effects, sequences that keep time, skipping, and handles on coroutines.

#![feature(coroutines)]
#![cfg_attr(not(segue_host = "legion"), allow(unused, reason = "some tests are only for legion"))]

#[cfg(segue_host = "bevy")]
extern crate bevy_segue as segue;
#[cfg(segue_host = "plain")]
extern crate segue_plain as segue;

#[macro_use]
#[path = "../support/game.rs"]
mod game;

mod asking;
mod debugging;
mod drift;
mod holds;
mod hosts;
mod idle_skips;
mod locations;
mod messages;
mod profiling;
mod screens;
mod select;
#[cfg(segue_host = "legion")]
mod skip_or_play;
mod skipping;
mod tasks;
mod time_left;
mod turns;

/// Asserts that two times are equal to within what a wait's tolerance and rounding allow.
#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-5, "{actual} is not {expected}");
}
