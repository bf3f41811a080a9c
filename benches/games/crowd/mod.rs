//! A crowd of enemies in four factions, of which one is slowed and another paused now and then.
//!
//! Guards patrol until their squad's alarm sounds. Then they run to the spot, give up if that takes
//! too long, and otherwise strike, which leaves a fading spark. Archers look out for a target, draw,
//! and shoot an arrow. About half of all entities do something in any one frame.

mod behaviours;
mod boxed;
mod by_hand;
mod machines;
mod ours;
mod rules;

use legion::Entity;
use rules::*;

use crate::common::{Clock, Dice, Pose, Position, Stage};
use crate::harness::Game;

pub const GAME: Game = Game {
    name: "crowd",
    title: "Enemy crowd",
    ways: [ours::set_up, boxed::set_up, by_hand::set_up],
};

struct Enemy {
    entity: Entity,
    is_guard: bool,
    squad: usize,
    dice: Dice,
}

impl Enemy {
    fn faction(&self) -> usize {
        self.squad % FACTIONS
    }
}

/// Sparks and arrows make up the rest of `size`.
fn populate(size: usize) -> (Stage, Vec<Enemy>) {
    let mut stage = Stage::default();
    let enemy = |seed| {
        let mut dice = Dice::new(seed);
        let (at, is_guard) = (dice.spot(ARENA), dice.below(10) < 7);
        let entity = match is_guard {
            true => stage.spawn((at, Pose(0.0), Legs(4.0 + dice.below(8) as f32 / 4.0))),
            false => stage.spawn((at, Pose(0.0), Eye(Dice::new(!seed)))),
        };
        stage.vary(entity, &mut dice);
        Enemy { entity, is_guard, squad: dice.below(squads(size)), dice }
    };
    let enemies = (0..size * 15 / 16).map(enemy).collect();
    (stage, enemies)
}
