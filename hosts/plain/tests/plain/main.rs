//! What is particular to a plain game. The rules that all hosts share are in `tests/rules` and `tests/gameplay`.

#![feature(coroutines)]

mod objects;
#[cfg(feature = "save")]
mod saving;

use std::any::Any;

use segue_plain::{Config, Coroutines, Entity, Game, Life};
#[cfg(feature = "save")]
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "save", derive(Serialize, Deserialize))]
struct Enemy {
    hp: u32,
    life: Life,
}

/// Its slots are used again.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "save", derive(Serialize, Deserialize))]
struct Field {
    slots: [Option<Enemy>; 3],
    said: Vec<String>,
}

impl Game for Field {
    fn life(&self, entity: Entity) -> Option<&Life> {
        Some(&self.slots.get(entity.0 as usize)?.as_ref()?.life)
    }

    fn get(&mut self, entity: Entity) -> Option<&mut dyn Any> {
        Some(self.slots.get_mut(entity.0 as usize)?.as_mut()?)
    }
}

impl Field {
    fn put(&mut self, slot: usize, hp: u32) -> Entity {
        self.slots[slot] = Some(Enemy { hp, life: Life::new() });
        Entity(slot as u64)
    }

    fn tenths(&mut self, co: &mut Coroutines, frames: usize) -> String {
        (0..frames).for_each(|_| co.frame(self, 0.1));
        std::mem::take(&mut self.said).join(" ")
    }
}

fn new_game() -> (Field, Coroutines) {
    (Field::default(), Coroutines::with_config(Config::new().rethrow_panics()))
}

fn say(cx: segue_plain::Ctx, what: impl std::fmt::Debug) {
    cx.world(|field: &mut Field| field.said.push(format!("{what:?}@{}", cx.frame())));
}
