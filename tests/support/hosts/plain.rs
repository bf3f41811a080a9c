//! The hand-driven game on the plain host. An object stands in for an entity with at most one component.

use std::any::Any;
use std::cell::RefCell;

pub use segue::Entity;
use segue::Seconds;
use segue::prelude::*;

#[derive(Default)]
pub struct World(Vec<Option<(Life, Box<dyn Any>)>>);

impl segue::Game for World {
    fn life(&self, entity: Entity) -> Option<&Life> {
        Some(&self.0.get(entity.0 as usize)?.as_ref()?.0)
    }

    fn get(&mut self, entity: Entity) -> Option<&mut dyn Any> {
        Some(&mut *self.0.get_mut(entity.0 as usize)?.as_mut()?.1)
    }
}

pub trait Components {
    fn object(self) -> Box<dyn Any>;
}

impl Components for () {
    fn object(self) -> Box<dyn Any> {
        Box::new(())
    }
}

impl<C: Any> Components for (C,) {
    fn object(self) -> Box<dyn Any> {
        Box::new(self.0)
    }
}

impl World {
    pub fn push(&mut self, components: impl Components) -> Entity {
        self.0.push(Some((Life::new(), components.object())));
        Entity(self.0.len() as u64 - 1)
    }

    pub fn extend(&mut self, all: impl IntoIterator<Item = impl Components>) -> Vec<Entity> {
        all.into_iter().map(|components| self.push(components)).collect()
    }

    pub fn remove(&mut self, entity: Entity) -> bool {
        self.0[entity.0 as usize].take().is_some()
    }
}

pub trait Spawning {
    fn spawn(self, components: impl Components) -> Entity;
    fn despawn(self, entity: Entity) -> bool;
}

impl Spawning for Ctx {
    fn spawn(self, components: impl Components) -> Entity {
        self.world(|world: &mut World| world.push(components))
    }

    fn despawn(self, entity: Entity) -> bool {
        self.world(|world: &mut World| world.remove(entity))
    }
}

/// A post that has no use for the game.
pub fn errand(body: impl FnOnce() + Send) -> impl FnOnce(&mut World) + Send {
    move |_| body()
}

pub struct Game {
    pub world: World,
    co: RefCell<Coroutines>,
}

impl Game {
    pub fn new(config: Config) -> Self {
        Self { world: World::default(), co: Coroutines::with_config(config).into() }
    }

    pub fn has_scheduler(&self) -> bool {
        true
    }

    pub fn co(&self) -> impl std::ops::DerefMut<Target = Coroutines> {
        self.co.borrow_mut()
    }

    #[track_caller]
    pub fn start<T: Send + 'static>(
        &mut self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> CoroutineId {
        self.co.get_mut().start_now(&mut self.world, start, behaviour)
    }

    pub fn stop_now(&mut self, target: impl Into<segue::Target>) {
        self.co.get_mut().stop_now(&mut self.world, target);
    }

    pub fn frame(&mut self, dt: Seconds) {
        self.co.get_mut().frame(&mut self.world, dt);
    }

    pub fn begin_frame(&mut self, dt: impl Into<Seconds>) {
        self.co().begin_frame(dt);
    }

    pub fn next_fixed_step(&mut self) -> bool {
        self.co().next_fixed_step()
    }

    pub fn pass(&mut self, phase: Phase) {
        self.co.get_mut().run_phase(&mut self.world, phase);
    }

    pub fn set<T: 'static>(&mut self, entity: Entity, component: T) {
        self.world.0[entity.0 as usize].as_mut().unwrap().1 = Box::new(component);
    }

    pub fn get<T: Copy + 'static>(&self, entity: Entity) -> T {
        *self.world.0[entity.0 as usize].as_ref().unwrap().1.downcast_ref().unwrap()
    }
}
