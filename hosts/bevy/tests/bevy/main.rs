//! What is particular to Bevy. The rules that all hosts share are in `tests/rules` and `tests/gameplay`.

#![feature(coroutines)]

extern crate bevy_segue as segue;

#[macro_use]
#[path = "../../../../tests/support/game.rs"]
mod game;

mod access;
mod clocks;
mod commands;
mod owners;
#[cfg(feature = "save")]
mod saving;

use std::time::Duration;

use bevy_app::App;
use bevy_time::{TimePlugin, TimeUpdateStrategy};

/// An app as a game would make it, whose first frame has no length.
fn app(frame: f64) -> App {
    let mut app = App::new();
    app.add_plugins((
        TimePlugin,
        segue::SeguePlugin { config: segue::Config::new().rethrow_panics() },
    ))
    .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f64(frame)));
    app
}

impl game::Game {
    fn app(&mut self) -> &mut App {
        self.world.0.get_mut()
    }

    fn bevy(&mut self) -> &mut bevy_ecs::world::World {
        self.world.bevy()
    }
}
