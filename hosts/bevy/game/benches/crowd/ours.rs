//! The crowd on segue.

use bevy::prelude::App;
use segue::prelude::*;

use crate::behaviours::{Layer, archer, guard};
use crate::rules::*;
use crate::{Direct, Enemy};

pub fn set_up(app: &mut App, enemies: Vec<Enemy>, squads: usize) -> Direct {
    app.add_plugins(SeguePlugin { config: Config::new().rethrow_panics() });
    let (signals, mut co) = (
        Vec::from_iter((0..squads).map(|_| Signal::new())),
        app.world_mut().resource_mut::<Coroutines>(),
    );
    for Enemy { entity, is_guard, squad, dice } in enemies {
        let start = Start::on(entity).tag(Layer::Faction(squad % FACTIONS));
        match is_guard {
            true => co.start(start, guard(dice, signals[squad].clone())),
            false => co.start(start, archer(dice)),
        };
    }
    let mut effects: [Option<Hold>; FACTIONS] = Default::default();
    Box::new(move |world, number| {
        alarms(number, squads).for_each(|(squad, spot)| signals[squad].emit(spot));
        let (Some((faction, order)), mut co) = (order(number), world.resource_mut::<Coroutines>())
        else {
            return;
        };
        effects[faction] = match order {
            Order::Slow(speed) => Some(co.hold_speed(Layer::Faction(faction), speed)),
            Order::Pause => Some(co.hold_pause(Layer::Faction(faction))),
            Order::Release => None,
        };
    })
}
