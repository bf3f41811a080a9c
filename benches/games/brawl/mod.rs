//! A brawl, in which a system starts many short behaviours.
//!
//! One fighter in 50 is hit in each frame. Each hit restarts a flash, and one hit in four poisons a
//! fighter that is not poisoned yet. A fighter attacks on a cooldown until a condition says that it is
//! dead, and gets up again a second later.

mod boxed;
mod by_hand;
mod ours;

use legion::{Entity, EntityStore, World};

use crate::common::{Dice, Event, Hp, Pose, Stage, count};
use crate::harness::Game;

pub const GAME: Game =
    Game { name: "brawl", title: "Brawl", ways: [ours::set_up, boxed::set_up, by_hand::set_up] };

const BLINKS: u32 = 6;
const STINGS: u32 = 5;

// These are lengths in frames.
const BETWEEN_BLINKS: u32 = 3;
const BETWEEN_STINGS: u32 = 16;
const SWING: u32 = 12;
const DOWN: u32 = 64;

const FULL_HP: i32 = 100;

struct Shown(bool);

#[inline]
fn blink(shown: &mut Shown) {
    count(Event::Blinked);
    shown.0 = !shown.0;
}

#[inline]
fn sting(hp: &mut Hp) {
    count(Event::Stung);
    hp.0 -= 2;
}

#[inline]
fn swing(pose: &mut Pose, t: f32) {
    pose.0 = t * t;
}

/// The frames until a fighter's next attack.
#[inline]
fn cooldown(dice: &mut Dice) -> u32 {
    30 + dice.below(90) as u32
}

/// The fighters, and the dice that choose whom to hit.
struct Ring {
    fighters: Vec<Entity>,
    dice: Dice,
}

impl Ring {
    /// Deals one frame's hits. `react` is given each victim's number, and whether the hit poisons.
    #[inline]
    fn hit(&mut self, world: &mut World, mut react: impl FnMut(&mut World, usize, Entity, bool)) {
        for _ in 0..self.fighters.len() / 50 {
            let number = self.dice.below(self.fighters.len());
            let victim = self.fighters[number];
            let mut entry = world.entry_mut(victim).expect("nobody leaves the ring");
            entry.get_component_mut::<Hp>().expect("it is a fighter").0 -= 10;
            react(world, number, victim, self.dice.below(4) == 0);
        }
    }
}

fn populate(size: usize) -> (Stage, Ring) {
    let mut stage = Stage::default();
    let fighter = |seed| {
        let mut dice = Dice::new(seed);
        let hp = Hp(10 + dice.below(90) as i32);
        let entity = stage.spawn((hp, Pose(0.0), Shown(true), Dice::new(size + seed)));
        stage.vary(entity, &mut dice);
        entity
    };
    let fighters = (0..size).map(fighter).collect();
    (stage, Ring { fighters, dice: Dice::new(2 * size) })
}
