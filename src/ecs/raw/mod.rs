//! The `unsafe` code that lends a world and its components. Everything that this module gives to safe code is safe.

#![allow(unsafe_code)]

mod lender;
mod refusal;
#[cfg(segue_tables)]
pub(crate) mod tables;

pub(crate) use lender::Lender;
#[cfg(segue_host = "legion")]
pub(crate) use lender::Lent;
pub(crate) use refusal::{Conflict, Refusal};
