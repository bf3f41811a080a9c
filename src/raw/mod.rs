//! The `unsafe` code that does not involve an ECS: nodes, the queues that they wait in, and their pool.
//!
//! Everything that this module exports is safe to call in any order and from inside any callback. So a
//! bug in the rest of the crate can panic or leak, but cannot cause undefined behaviour. That rests on
//! four rules.
//!
//! 1. **A block keeps its type.** A block that was cut for a node begins with a valid header for as long
//!    as its chunk exists, even while it is free. The same holds for the pieces that queues are made of.
//!    So a pointer that is kept for too long finds a free or a different node, and never garbage.
//! 2. **The header says what the frame holds**: a body, an output, or nothing, and whether it is
//!    borrowed. Each use of a frame checks that first, and a borrowed frame is never freed.
//! 3. **A [`Node`] cannot outlive or leave its [`Arena`].** It carries a lifetime that is unique to one
//!    call of `Arena::enter`. What must be kept for longer is a [`Weak`], which is checked when it is used.
//! 4. **Chunks are freed only when an arena shrinks or is dropped.** Both take `&mut`, so no `Node` exists, and both
//!    first check that nothing in use points to a free block.
#![allow(unsafe_code)]

mod arena;
mod body;
mod either;
mod inline;
mod list;
mod node;
mod pool;
mod queue;
mod sanitizer;
mod scoped;
mod store;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use arena::{Arena, Handle, Tree};
pub(crate) use body::{Body, Frame, Name, Resumed, Resumer, Vacancy};
pub(crate) use either::LineOrNumber;
pub(crate) use inline::{Describes, InlineValue};
pub(crate) use list::CellVec;
pub(crate) use node::{Holds, Node};
pub(crate) use queue::{Cursor, Entry, Listing, PIECE, Place, QueueId};
pub(crate) use scoped::{Borrowing, Scoped, scoped_thread_local};
pub(crate) use store::Weak;
