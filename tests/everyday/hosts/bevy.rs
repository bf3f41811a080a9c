use std::time::Duration;

use bevy_app::App;
pub use bevy_ecs::prelude::Entity;
use bevy_ecs::prelude::World;
use bevy_time::{Real, Time, TimePlugin, TimeUpdateStrategy};
pub use segue::save::SavedEntity as Kept;

use super::*;

fn list(world: &mut World) -> Vec<(Entity, Thing)> {
    world
        .query::<(Entity, &Thing)>()
        .iter(world)
        .map(|(entity, thing)| (entity, thing.clone()))
        .collect()
}

pub fn things(cx: Ctx) -> Vec<(Entity, Thing)> {
    cx.world(list)
}

pub fn spawn(cx: Ctx, thing: Thing) -> Kept {
    Kept(cx.spawn((Persistent, thing)))
}

pub fn despawn(cx: Ctx, entity: Entity) {
    cx.despawn(entity);
}

pub struct Game {
    app: App,
    saver: Saver,
    history: History,
}

impl Game {
    pub fn new(release: Release) -> Self {
        let (mut app, mut saver) = (App::new(), Saver::new());
        app.add_plugins((TimePlugin, SeguePlugin::default()));
        // Otherwise the first frame would have no length.
        app.world_mut().resource_mut::<Time<Real>>().update_with_duration(Duration::ZERO);
        release(&mut app.world_mut().resource_mut());
        saver.register::<Thing>("thing");
        Self { app, history: History::new(8, &saver), saver }
    }

    pub fn co(&mut self) -> impl std::ops::DerefMut<Target = Coroutines> {
        self.app.world_mut().resource_mut::<Coroutines>()
    }

    pub fn spawn(&mut self, thing: Thing) -> Entity {
        self.app.world_mut().spawn((Persistent, thing)).id()
    }

    pub fn despawn(&mut self, entity: Entity) {
        self.app.world_mut().despawn(entity);
    }

    pub fn things(&mut self) -> Vec<(Entity, Thing)> {
        list(self.app.world_mut())
    }

    pub fn frame(&mut self, dt: f64) {
        self.app
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f64(dt)))
            .update();
    }

    pub fn save(&mut self) -> Vec<u8> {
        self.saver.save_bytes(self.app.world_mut()).unwrap().0
    }

    pub fn load(&mut self, file: &[u8]) -> Vec<Problem> {
        self.saver.load_bytes(file, self.app.world_mut()).unwrap()
    }

    pub fn record(&mut self) -> u64 {
        self.history.record(self.app.world_mut()).unwrap()
    }

    pub fn roll_back(&mut self, frame: u64) -> Vec<Problem> {
        self.history.roll_back(frame, self.app.world_mut()).unwrap()
    }
}
