//! The hand-driven game on Bevy, whose clocks are given the other hosts' defaults.

use std::cell::{Cell, RefCell, RefMut};
use std::time::Duration;

use bevy_app::{App, First};
use bevy_ecs::prelude::Bundle;
pub use bevy_ecs::prelude::{Component, Entity};
use bevy_time::{Fixed, Real, Time, TimePlugin, TimeUpdateStrategy, Virtual};
use segue::Seconds;
#[allow(unused_imports, reason = "each test target uses a part")]
pub use segue::on;
use segue::prelude::*;

thread_local! {
    /// The fixed step and the longest frame for the next game.
    static CLOCKS: Cell<(Option<f64>, Option<f64>)> = const { Cell::new((None, None)) };
}

/// On Bevy these are settings of its own clocks.
pub trait ClockSettings: Sized {
    fn fixed_step(self, step: f64) -> Self {
        CLOCKS.set((Some(step), CLOCKS.get().1));
        self
    }

    fn longest_frame(self, longest: f64) -> Self {
        CLOCKS.set((CLOCKS.get().0, Some(longest)));
        self
    }
}

impl ClockSettings for Config {}

pub struct World(pub RefCell<App>);

impl World {
    pub fn push(&mut self, components: impl Bundle) -> Entity {
        self.bevy().spawn(components).id()
    }

    pub fn extend(&mut self, all: impl IntoIterator<Item = impl Bundle>) -> Vec<Entity> {
        all.into_iter().map(|components| self.push(components)).collect()
    }

    pub fn remove(&mut self, entity: Entity) -> bool {
        self.bevy().try_despawn(entity).is_ok()
    }

    pub fn bevy(&mut self) -> &mut bevy_ecs::world::World {
        self.0.get_mut().world_mut()
    }
}

/// A post that has no use for the game.
pub fn errand(body: impl FnOnce() + Send) -> impl FnOnce(&mut bevy_ecs::world::World) + Send {
    move |_| body()
}

pub struct Game {
    pub world: World,
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

impl Game {
    pub fn new(config: Config) -> Self {
        let (mut app, (step, longest)) = (App::new(), CLOCKS.take());
        app.add_plugins((TimePlugin, SeguePlugin { config }))
            .insert_resource(Time::<Fixed>::from_duration(duration(step.unwrap_or(0.02))))
            .insert_resource(Time::<Virtual>::from_max_delta(duration(longest.unwrap_or(0.25))));
        // Otherwise the first frame would have no length.
        app.world_mut().resource_mut::<Time<Real>>().update_with_duration(Duration::ZERO);
        Self { world: World(app.into()) }
    }

    pub fn has_scheduler(&self) -> bool {
        true
    }

    pub fn co(&self) -> impl std::ops::DerefMut<Target = Coroutines> {
        RefMut::map(self.world.0.borrow_mut(), |app| {
            app.world_mut().resource_mut::<Coroutines>().into_inner()
        })
    }

    #[track_caller]
    pub fn start<T: Send + 'static>(
        &mut self,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> CoroutineId {
        start_now(self.world.bevy(), start, behaviour)
    }

    pub fn stop_now(&mut self, target: impl Into<segue::Target>) {
        stop_now(self.world.bevy(), target);
    }

    fn set_length(&mut self, dt: Seconds) {
        self.world.bevy().insert_resource(TimeUpdateStrategy::ManualDuration(duration(dt.into())));
    }

    pub fn frame(&mut self, dt: Seconds) {
        self.set_length(dt);
        self.world.0.get_mut().update();
    }

    pub fn begin_frame(&mut self, dt: impl Into<Seconds>) {
        self.set_length(dt.into());
        self.world.bevy().run_schedule(First);
    }

    pub fn pass(&mut self, phase: Phase) {
        segue::run_phase(phase)(self.world.bevy());
    }

    pub fn set<T: Component>(&mut self, entity: Entity, component: T) {
        self.world.bevy().entity_mut(entity).insert(component);
    }

    pub fn get<T: Component + Copy>(&self, entity: Entity) -> T {
        *self.world.0.borrow().world().get(entity).unwrap()
    }
}
