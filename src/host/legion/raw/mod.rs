//! The `unsafe` code that reaches into a legion world. Everything that this module exports is safe.

#![allow(unsafe_code)]

mod key;
mod loans;
mod repair;
#[cfg(feature = "save")]
mod staging;
mod tables;
#[cfg(feature = "save")]
mod writer;

pub(crate) use key::{entity_of, key_of};
pub(super) use repair::repair;
#[cfg(feature = "save")]
pub(super) use {
    repair::MOST_COLUMNS,
    staging::{Batch, Column, column_mut},
    tables::archetypes,
    writer::WorldWriter,
};
