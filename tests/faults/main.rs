//! Inputs that make a scheduler hang, lose an item, overflow its stack or damage the world.

#![feature(coroutines, coroutine_trait)]

#[macro_use]
#[path = "../support/game.rs"]
mod game;
#[path = "../support/nests.rs"]
mod nests;
#[path = "../support/queues.rs"]
mod queues;

mod channels;
mod columns;
mod damage;
mod guards;
mod jobs;
mod limits;
mod long_frames;
mod nesting;
mod order;
mod runaways;
mod speeds;
mod stack;
mod wrappers;
