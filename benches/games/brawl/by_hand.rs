//! The brawl as a state machine in a legion query.

use legion::Query;

use super::*;
use crate::harness::Play;

/// The frames that are left of each thing that a fighter does. Zero means that it is not doing that.
#[derive(Default)]
struct Countdowns {
    flash: u32,
    poison: u32,
    attack: u32,
    down: u32,
}

/// Counts down something that acts `times` times, every `gap` frames. Says whether it acts now.
#[inline]
fn acts(left: &mut u32, times: u32, gap: u32) -> bool {
    *left > 0 && {
        *left -= 1;
        left.is_multiple_of(gap) && *left < times * gap
    }
}

impl Countdowns {
    #[inline]
    fn fight(&mut self, hp: &mut Hp, pose: &mut Pose, dice: &mut Dice) {
        if self.down > 0 {
            self.down -= 1;
            if self.down > 0 {
                return;
            }
            hp.0 = FULL_HP;
        } else if hp.0 <= 0 {
            count(Event::Interrupted);
            (self.down, self.attack) = (DOWN, 0);
            return;
        } else if self.attack > 0 {
            self.attack -= 1;
            if self.attack <= SWING {
                swing(pose, (SWING - self.attack) as f32 / SWING as f32);
            }
            if self.attack > 0 {
                return;
            }
            count(Event::Finished);
        }
        self.attack = cooldown(dice) + SWING;
    }
}

type Fighter = (
    &'static mut Countdowns,
    &'static mut Hp,
    &'static mut Pose,
    &'static mut Shown,
    &'static mut Dice,
);

struct Brawl {
    stage: Stage,
    ring: Ring,
    fighters: Query<Fighter>,
}

pub fn set_up(size: usize) -> Box<dyn Play> {
    let (mut stage, ring) = populate(size);
    for &entity in &ring.fighters {
        stage.world.entry(entity).expect("it was spawned").add_component(Countdowns::default());
    }
    Box::new(Brawl { stage, ring, fighters: Query::default() })
}

impl Play for Brawl {
    fn frame(&mut self, _: usize) {
        self.ring.hit(&mut self.stage.world, |world, _, victim, poisons| {
            let entry = world.entry_mut(victim).expect("nobody leaves the ring");
            let left = entry.into_component_mut::<Countdowns>().expect("it is a fighter");
            // The extra frame is this one, in which the countdown begins.
            left.flash = BLINKS * BETWEEN_BLINKS + 1;
            if poisons && left.poison == 0 {
                left.poison = STINGS * BETWEEN_STINGS + 1;
            }
        });
        self.fighters.for_each_mut(&mut self.stage.world, |(left, hp, pose, shown, dice)| {
            if acts(&mut left.flash, BLINKS, BETWEEN_BLINKS) {
                blink(shown);
            }
            if acts(&mut left.poison, STINGS, BETWEEN_STINGS) {
                sting(hp);
            }
            left.fight(hp, pose, dice);
        });
    }

    fn world(&self) -> &World {
        &self.stage.world
    }
}
