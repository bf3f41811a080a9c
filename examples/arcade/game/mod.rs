//! The game itself. It needs no window: give it input and time, then read its world.

mod combat;
mod components;
mod effects;
mod enemies;
mod flow;
mod menu;
mod player;
mod swarm;
#[cfg(test)]
mod tests;

pub use components::*;
pub use player::autopilot;

use legion::{Resources, Schedule, World};
use segue::{YieldInstruction, prelude::*};
use std::ops::{Deref, DerefMut};
use std::time::{Duration, Instant};

pub struct Game {
    pub world: World,
    resources: Resources,
    systems: Schedule,
    game_loop: GameLoop,
    recent_times: [Duration; 5],
}

impl Game {
    pub fn new(config: Config) -> Self {
        let mut coroutines = Coroutines::with_config(config);
        coroutines.start(Start::global(), flow::arcade());

        let mut resources = Resources::default();
        resources.insert(coroutines);
        resources.insert(Screen::default());
        Self {
            world: World::default(),
            resources,
            systems: Schedule::builder().add_system(combat::collide_system()).build(),
            game_loop: GameLoop::new(),
            recent_times: Default::default(),
        }
    }

    pub fn frame(&mut self, input: Input, dt: f32) {
        self.resources.insert(input);

        // The systems stay out of the `GameLoop` only so that it can be timed alone.
        let began = Instant::now();
        self.game_loop.frame(&mut self.world, &mut self.resources, dt);
        self.recent_times[0] = began.elapsed();
        self.recent_times.rotate_left(1);

        self.systems.execute(&mut self.world, &mut self.resources);
    }

    /// How long a frame's coroutines take, their own code included: the median of recent frames.
    pub fn scheduler_time(&self) -> Duration {
        let mut times = self.recent_times;
        times.sort();
        times[times.len() / 2]
    }

    pub fn resource<R: 'static>(&self) -> impl Deref<Target = R> {
        self.resources.get::<R>().expect("the game has this resource")
    }

    pub fn resource_mut<R: 'static>(&self) -> impl DerefMut<Target = R> {
        self.resources.get_mut::<R>().expect("the game has this resource")
    }
}

fn screen<R>(cx: Ctx, change: impl FnOnce(&mut Screen) -> R) -> R {
    cx.resource(|screen: &mut Screen| change(screen))
}

fn pressed(cx: Ctx, button: Button) -> bool {
    cx.resource(|input: &Input| input.pressed.contains(&button))
}

fn press_of(button: Button) -> YieldInstruction {
    wait::until(move |cx| pressed(cx, button))
}
