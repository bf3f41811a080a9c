//! A game of 10,000 entities, and the count of the operations that it has done.

use std::cell::Cell;

use legion::{Entity, Resources, World};
use segue::prelude::*;

/// How many operations each row counts.
pub const OPERATIONS: u64 = 200_000;
pub const ENTITIES: usize = 10_000;
pub const DT: f64 = 1.0 / 64.0;

#[thread_local]
static DONE: Cell<u64> = Cell::new(0);

#[derive(Clone, Copy, Default)]
pub struct Position(pub f32, pub f32);

/// Counts one operation.
#[inline]
pub fn count() {
    DONE.update(|done| done + 1);
}

/// A little arithmetic, so that a behaviour has some state.
#[inline]
pub fn stir(state: u32) -> u32 {
    state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)
}

/// A round of operations that can be repeated, and has been warmed up.
pub struct Work(Box<dyn FnMut()>);

impl Work {
    pub fn new(mut round: impl FnMut() + 'static) -> Self {
        (0..50).for_each(|_| round());
        assert!(DONE.take() > 0, "the rounds do nothing");
        Self(Box::new(round))
    }

    pub fn run(&mut self) {
        while DONE.get() < OPERATIONS {
            (self.0)();
        }
    }
}

pub struct Stage {
    pub entities: Vec<Entity>,
    world: World,
    resources: Resources,
    game: GameLoop,
}

impl Stage {
    pub fn new() -> Self {
        let (mut world, mut resources) = (World::default(), Resources::default());
        resources.insert(Coroutines::with_config(Config::new().rethrow_panics()));
        let entities = world.extend(vec![(Position::default(),); ENTITIES]).to_vec();
        Self { entities, world, resources, game: GameLoop::new() }
    }

    /// Gives each entity a tagged coroutine. `make` is given the entity's number, and the entities.
    pub fn with_each<B: Behaviour>(mut make: impl FnMut(usize, &[Entity]) -> B) -> Self {
        let mut stage = Self::new();
        for (number, &entity) in stage.entities.iter().enumerate() {
            let (start, behaviour) = (Start::on(entity).tag("ai"), make(number, &stage.entities));
            start_now(&mut stage.world, &mut stage.resources, start, behaviour);
        }
        stage
    }

    pub fn coroutines(&self) -> impl std::ops::DerefMut<Target = Coroutines> {
        self.resources.get_mut::<Coroutines>().expect("`new` inserted it")
    }

    pub fn frame(&mut self) {
        self.game.frame(&mut self.world, &mut self.resources, DT);
    }

    /// Rounds of one frame each.
    pub fn frames(mut self) -> Work {
        Work::new(move || self.frame())
    }
}

/// Rounds of one frame, in which each entity runs a behaviour that is made from its number.
pub fn each<B: Behaviour>(make: impl Fn(u32) -> B) -> Work {
    Stage::with_each(|number, _| make(number as u32)).frames()
}
