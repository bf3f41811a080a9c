//! The crowd on segue.

use segue::prelude::*;

use super::behaviours::{Layer, archer, guard};
use super::*;
use crate::common::Engine;
use crate::harness::Play;

struct Crowd {
    engine: Engine,
    alarms: Vec<Signal<Position>>,
    /// The effect that each faction is under.
    effects: [Option<Hold>; FACTIONS],
}

pub fn set_up(size: usize) -> Box<dyn Play> {
    let (stage, enemies) = populate(size);
    let alarms: Vec<_> = (0..squads(size)).map(|_| Signal::new()).collect();
    let engine = Engine::new(stage, |co| {
        for enemy in enemies {
            let start = Start::on(enemy.entity).tag(Layer::Faction(enemy.faction()));
            match enemy.is_guard {
                true => co.start(start, guard(enemy.dice, alarms[enemy.squad].clone())),
                false => co.start(start, archer(enemy.dice)),
            };
        }
    });
    Box::new(Crowd { engine, alarms, effects: Default::default() })
}

impl Play for Crowd {
    fn frame(&mut self, number: usize) {
        alarms(number, self.alarms.len()).for_each(|(squad, spot)| self.alarms[squad].emit(spot));
        if let Some((faction, order)) = order(number) {
            let (mut coroutines, layer) = (self.engine.coroutines(), Layer::Faction(faction));
            self.effects[faction] = match order {
                Order::Slow(speed) => Some(coroutines.hold_speed(layer, speed)),
                Order::Pause => Some(coroutines.hold_pause(layer)),
                Order::Release => None,
            };
        }
        self.engine.frame();
    }

    fn world(&self) -> &legion::World {
        &self.engine.stage.world
    }
}
