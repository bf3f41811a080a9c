pub use legion::Entity;
use legion::{IntoQuery, Resources, World};

use super::*;

/// An entity as a script keeps it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Kept(pub Entity);

fn list(world: &World) -> Vec<(Entity, Thing)> {
    <(Entity, &Thing)>::query()
        .iter(world)
        .map(|(&entity, thing)| (entity, thing.clone()))
        .collect()
}

pub fn things(cx: Ctx) -> Vec<(Entity, Thing)> {
    cx.world(|world| list(world))
}

pub fn spawn(cx: Ctx, thing: Thing) -> Kept {
    Kept(cx.spawn((thing,)))
}

pub fn despawn(cx: Ctx, entity: Entity) {
    cx.despawn(entity);
}

pub struct Game {
    world: World,
    resources: Resources,
    saver: Saver,
    history: History,
}

impl Game {
    pub fn new(release: Release) -> Self {
        let (mut resources, mut saver, mut history) =
            (Resources::default(), Saver::new(), History::new(8));
        release(&mut resources.get_mut_or_insert_with(Coroutines::new));
        saver.register::<Thing>("thing");
        history.register::<Thing>();
        Self { world: World::default(), resources, saver, history }
    }

    pub fn co(&mut self) -> impl std::ops::DerefMut<Target = Coroutines> {
        self.resources.get_mut::<Coroutines>().unwrap()
    }

    pub fn spawn(&mut self, thing: Thing) -> Entity {
        self.world.push((thing,))
    }

    pub fn despawn(&mut self, entity: Entity) {
        self.world.remove(entity);
    }

    pub fn things(&mut self) -> Vec<(Entity, Thing)> {
        list(&self.world)
    }

    pub fn frame(&mut self, dt: f64) {
        GameLoop::new().frame(&mut self.world, &mut self.resources, dt);
    }

    pub fn save(&mut self) -> Vec<u8> {
        self.saver.save_bytes(&mut self.world, &self.resources).unwrap().0
    }

    pub fn load(&mut self, file: &[u8]) -> Vec<Problem> {
        self.saver.load_bytes(file, &mut self.world, &mut self.resources).unwrap()
    }

    pub fn record(&mut self) -> u64 {
        self.history.record(&mut self.world, &self.resources).unwrap()
    }

    pub fn roll_back(&mut self, frame: u64) -> Vec<Problem> {
        let mut problems =
            self.history.roll_back(frame, &mut self.world, &mut self.resources).unwrap();
        problems.retain(|problem| problem.cause != Cause::NewWorld);
        problems
    }
}
