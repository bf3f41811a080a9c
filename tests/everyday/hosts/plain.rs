use std::any::Any;

pub use segue::Entity;

use super::*;

/// An entity as a script keeps it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Kept(pub Entity);

/// A new thing takes the first free slot, and so the id of an old one.
#[derive(Clone, Default, Serialize, Deserialize)]
struct World(Vec<Option<(Life, Thing)>>);

impl segue::Game for World {
    fn life(&self, entity: Entity) -> Option<&Life> {
        Some(&self.0.get(entity.0 as usize)?.as_ref()?.0)
    }

    fn get(&mut self, entity: Entity) -> Option<&mut dyn Any> {
        Some(&mut self.0.get_mut(entity.0 as usize)?.as_mut()?.1)
    }
}

impl World {
    fn list(&self) -> Vec<(Entity, Thing)> {
        (0..)
            .zip(&self.0)
            .filter_map(|(id, slot)| Some((Entity(id), slot.as_ref()?.1.clone())))
            .collect()
    }

    fn push(&mut self, thing: Thing) -> Entity {
        let slot = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(slot + 1), None);
        self.0[slot] = Some((Life::new(), thing));
        Entity(slot as u64)
    }
}

pub fn things(cx: Ctx) -> Vec<(Entity, Thing)> {
    cx.world(|world: &mut World| world.list())
}

pub fn spawn(cx: Ctx, thing: Thing) -> Kept {
    Kept(cx.world(|world: &mut World| world.push(thing)))
}

pub fn despawn(cx: Ctx, entity: Entity) {
    cx.world(|world: &mut World| world.0[entity.0 as usize] = None);
}

pub struct Game {
    world: World,
    co: Coroutines,
    history: History<World>,
}

impl Game {
    pub fn new(release: Release) -> Self {
        let mut co = Coroutines::new();
        release(&mut co);
        Self { world: World::default(), co, history: History::new(8) }
    }

    pub fn co(&mut self) -> impl std::ops::DerefMut<Target = Coroutines> {
        &mut self.co
    }

    pub fn spawn(&mut self, thing: Thing) -> Entity {
        self.world.push(thing)
    }

    pub fn despawn(&mut self, entity: Entity) {
        self.world.0[entity.0 as usize] = None;
    }

    pub fn things(&mut self) -> Vec<(Entity, Thing)> {
        self.world.list()
    }

    pub fn frame(&mut self, dt: f64) {
        self.co.frame(&mut self.world, dt);
    }

    pub fn save(&mut self) -> Vec<u8> {
        self.co.save_bytes(&self.world).unwrap().0
    }

    pub fn load(&mut self, file: &[u8]) -> Vec<Problem> {
        self.co.load_bytes(file, &mut self.world).unwrap()
    }

    pub fn record(&mut self) -> u64 {
        self.history.record(&mut self.co, &self.world).unwrap()
    }

    pub fn roll_back(&mut self, frame: u64) -> Vec<Problem> {
        self.history.roll_back(frame, &mut self.co, &mut self.world).unwrap()
    }
}
