//! The `unsafe` code that reaches into a legion world. Everything that this module exports is safe.

#![allow(unsafe_code)]

mod columns;
mod key;
mod lender;
mod params;
mod refusal;
mod repair;
#[cfg(feature = "save")]
mod staging;
#[cfg(feature = "save")]
mod writer;

pub(super) use columns::{Columns, Place};
pub(crate) use key::entity_of;
pub(super) use key::key_of;
pub(super) use lender::Lender;
pub use params::Access;
pub(crate) use params::ResourceAccess;
#[cfg(feature = "save")]
pub(crate) use params::writes;
pub(super) use refusal::{Conflict, Refusal};
#[cfg(feature = "save")]
pub(super) use repair::archetypes;
pub(super) use repair::repair;
#[cfg(feature = "save")]
pub(super) use {
    repair::MOST_COLUMNS,
    staging::{Batch, Column, column_mut},
    writer::WorldWriter,
};
