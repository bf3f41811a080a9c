//! The hand-driven game on legion.

pub use legion::{Entity, EntityStore, Resources, World};
use segue::Seconds;
use segue::prelude::*;

/// A post that has no use for the game.
pub fn errand(body: impl FnOnce() + Send) -> impl FnOnce(&mut World, &mut Resources) + Send {
    move |_, _| body()
}

pub struct Game {
    pub world: World,
    pub resources: Resources,
    pub game_loop: GameLoop,
}

impl Game {
    pub fn new(config: Config) -> Self {
        let mut resources = Resources::default();
        resources.insert(Coroutines::with_config(config));
        Self { world: World::default(), resources, game_loop: GameLoop::new() }
    }

    pub fn has_scheduler(&self) -> bool {
        self.resources.contains::<Coroutines>()
    }

    pub fn co(&self) -> impl std::ops::DerefMut<Target = Coroutines> {
        self.resources.get_mut::<Coroutines>().unwrap()
    }

    #[track_caller]
    pub fn start<T: Send + 'static>(
        &mut self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> CoroutineId {
        start_now(&mut self.world, &mut self.resources, start, behaviour)
    }

    #[track_caller]
    pub fn stop_now(&mut self, target: impl Into<segue::Target>) {
        stop_now(&mut self.world, &mut self.resources, target);
    }

    pub fn frame(&mut self, dt: Seconds) {
        self.game_loop.frame(&mut self.world, &mut self.resources, dt);
    }

    pub fn begin_frame(&mut self, dt: impl Into<Seconds>) {
        segue::begin_frame(&mut self.resources, dt);
    }

    pub fn next_fixed_step(&mut self) -> bool {
        segue::next_fixed_step(&mut self.resources)
    }

    pub fn pass(&mut self, phase: Phase) {
        segue::run_phase(phase)(&mut self.world, &mut self.resources);
    }

    pub fn set<T: Send + Sync + 'static>(&mut self, entity: Entity, component: T) {
        self.world.entry(entity).unwrap().add_component(component);
    }

    pub fn get<T: Copy + Send + Sync + 'static>(&self, entity: Entity) -> T {
        *self.world.entry_ref(entity).unwrap().get_component::<T>().unwrap()
    }
}
