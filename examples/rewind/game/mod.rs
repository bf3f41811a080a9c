//! The game itself. It needs no window: give it input, then read its world.

mod components;
mod enemies;
mod history;
mod player;
mod quicksave;
#[cfg(test)]
mod tests;

pub use components::*;
pub use player::autopilot;

use legion::{Registry, Resources, Schedule, World};
use macroquad::math::{Vec2, vec2};
use segue::save::{WorldCopier, prelude::*};
use std::collections::VecDeque;

pub const ARENA: Vec2 = vec2(960.0, 640.0);
pub const CENTRE: Vec2 = vec2(ARENA.x / 2.0, ARENA.y / 2.0);
pub const DT: f32 = 1.0 / 60.0;

pub struct Game {
    pub world: World,
    resources: Resources,
    game_loop: GameLoop,
    history: VecDeque<history::Moment>,
    copier: WorldCopier,
    registry: Registry<String>,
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
            history: VecDeque::new(),
            copier: WorldCopier::new(),
            registry: Registry::default(),
        };
        game.register::<Body>("body");
        game.register::<Player>("player");
        game.register::<Turret>("turret");
        game.register::<Pulse>("pulse");
        game.register::<Bullet>("bullet");
        game
    }

    /// Makes a type of component known to both the history and the quicksave.
    fn register<C: segue::save::Value + Clone + Sync>(&mut self, name: &str) {
        self.copier.register::<C>();
        self.registry.register::<C>(name.into());
    }

    /// Plays one frame. Once the player is hit, time stands still until they rewind or load.
    pub fn step(&mut self, input: Input) {
        if !self.status().hit {
            self.remember();
            self.resources.insert(input);
            self.game_loop.frame(&mut self.world, &mut self.resources, DT);
        }
    }

    pub fn status(&self) -> Status {
        *self.resources.get::<Status>().expect("the game has a status")
    }
}
