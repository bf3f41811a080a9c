//! Has `cargo test` compile and run the Rust blocks of the pages about Bevy and plain games.

#![cfg(doctest)]

#[doc = include_str!("../../docs/bevy.md")]
mod bevy {}
#[doc = include_str!("../../src/host/bevy/crate.md")]
mod bevy_crate {}
#[doc = include_str!("../../docs/plain.md")]
mod plain {}
#[doc = include_str!("../../src/host/plain/crate.md")]
mod plain_crate {}
