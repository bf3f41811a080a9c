//! The game itself. It needs no window: give it input, then read its world.

mod components;
mod enemies;
mod player;
#[cfg(test)]
mod tests;

pub use components::*;
pub use player::autopilot;

use legion::{Resources, Schedule, World};
use macroquad::math::{Vec2, vec2};
use segue::save::{Problem, prelude::*};
use std::{error::Error, path::Path};

pub const ARENA: Vec2 = vec2(960.0, 640.0);
pub const CENTRE: Vec2 = vec2(ARENA.x / 2.0, ARENA.y / 2.0);
pub const DT: f32 = 1.0 / 60.0;

/// The history holds ten seconds of frames.
const HISTORY: usize = 600;

pub struct Game {
    pub world: World,
    resources: Resources,
    game_loop: GameLoop,
    history: History,
    saver: Saver,
}

impl Game {
    pub fn new() -> Self {
        let mut world = World::default();
        let ship =
            world.push((Body { at: CENTRE, radius: 5.0, angle: 0.0 }, Player { charged: true }));

        let mut co = Coroutines::with_config(Config::new().rethrow_panics());
        co.register_script::<enemies::Wave>()
            .register_script::<enemies::Patrol>()
            .register_script::<enemies::Fly>()
            .register_script::<player::Weapon>()
            .register_script::<player::Spread>();
        co.start_script(Start::global(), enemies::Wave(1));
        co.start_script(ship, player::Weapon);

        let mut resources = Resources::default();
        resources.insert(co);
        resources.insert(Status::default());
        let systems = Schedule::builder().add_system(player::fly_ship_system()).build();
        let mut game = Self {
            world,
            resources,
            game_loop: GameLoop::new().with_schedule(Phase::Update, systems),
            history: History::new(HISTORY),
            saver: Saver::new(),
        };
        game.history.register_resource::<Status>();
        game.saver.register_resource::<Status>("status");
        game.register::<Body>("body");
        game.register::<Player>("player");
        game.register::<Turret>("turret");
        game.register::<Pulse>("pulse");
        game.register::<Bullet>("bullet");
        game.record();
        game
    }

    /// Makes a type of component known to both the history and the quicksave.
    fn register<C: segue::save::Value + Clone + Sync>(&mut self, name: &'static str) {
        self.history.register::<C>();
        self.saver.register::<C>(name);
    }

    /// Plays one frame. Once the player is hit, time stands still until they rewind or load.
    pub fn step(&mut self, input: Input) {
        if !self.status().hit {
            self.resources.insert(input);
            self.game_loop.frame(&mut self.world, &mut self.resources, DT);
            self.record();
        }
    }

    fn record(&mut self) {
        self.history.record(&mut self.world, &self.resources).expect("all is registered");
    }

    /// Undoes one frame, unless the history has run out.
    pub fn step_back(&mut self) {
        let Some(frame) = self.history.frames().and_then(|frames| frames.rev().nth(1)) else {
            return;
        };
        // This game has only scripts, and does not subscribe to its world, so no problem concerns it.
        self.history
            .rewind(frame, &mut self.world, &mut self.resources)
            .expect("it has that frame");
    }

    /// Says how full the history is, from 0 to 1.
    pub fn history_filled(&self) -> f32 {
        self.history.frames().map_or(0, Iterator::count) as f32 / HISTORY as f32
    }

    /// Saves the game. If that fails, an older save at `path` is kept.
    pub fn save(&mut self, path: &Path) -> Result<Vec<Problem>, Box<dyn Error>> {
        if self.status().hit {
            return Err("you have been hit, so rewind first".into());
        }
        Ok(self.saver.save(path, &mut self.world, &self.resources)?)
    }

    /// Loads a save, and lists what could not be brought back exactly. After an error the game is untouched.
    pub fn load(&mut self, path: &Path) -> Result<Vec<Problem>, Box<dyn Error>> {
        let problems = self.saver.load(path, &mut self.world, &mut self.resources)?;
        self.record();
        Ok(problems)
    }

    pub fn status(&self) -> Status {
        *self.resources.get::<Status>().expect("the game has a status")
    }
}
