//! The same work as hand-written legion systems, with the state in components.

use legion::systems::Runnable;
use legion::{IntoQuery, Resources, SystemBuilder, World};

use crate::naps::{Napper, Rhythm};
use crate::work::{DT, Position, populate, tick};

/// Runs a system on this thread. A `Schedule` would add a hand-over to rayon to every frame.
pub fn run(system: &mut dyn Runnable, world: &mut World, resources: &mut Resources) {
    system.prepare(world);
    system.run(world, resources);
}

/// A world and its one system.
pub struct ByHand {
    pub world: World,
    resources: Resources,
    system: Box<dyn Runnable>,
}

impl ByHand {
    fn new(world: World, system: impl Runnable + 'static) -> Self {
        Self { world, resources: Resources::default(), system: Box::new(system) }
    }

    pub fn frame(&mut self) {
        run(&mut *self.system, &mut self.world, &mut self.resources);
    }
}

pub fn movers(count: u32, archetypes: u32) -> ByHand {
    let mut world = World::default();
    populate(&mut world, count, archetypes);
    let system = SystemBuilder::new("move")
        .with_query(<&mut Position>::query())
        .build(|_, world, (), query| query.for_each_mut(world, Position::advance));
    ByHand::new(world, system)
}

/// A time, not a countdown, and a component of its own: polling it is one read of a dense array.
struct Due(f64);

struct Routine {
    napper: Napper,
    acted: u16,
}

/// Ticks each time a nap ends.
pub fn nappers(count: u32) -> ByHand {
    polling(count, Rhythm::TIMER, |_| tick(1))
}

/// Advances its `Position` on each frame of a burst.
pub fn actors(count: u32, rhythm: Rhythm) -> ByHand {
    polling(count, rhythm, Position::advance)
}

fn polling(count: u32, rhythm: Rhythm, act: impl Fn(&mut Position) + 'static) -> ByHand {
    let mut world = World::default();
    world.extend((0..count).map(|seed| {
        let mut napper = Napper::new(rhythm, seed);
        let due = Due(DT + napper.draw(rhythm));
        (due, Routine { napper, acted: 0 }, Position::default())
    }));
    let mut clock = 0.0;
    let system = SystemBuilder::new("poll")
        .with_query(<(&mut Due, &mut Routine, &mut Position)>::query())
        .build(move |_, world, (), query| {
            clock += DT;
            let now = clock;
            query.for_each_mut(world, |(due, routine, position)| {
                if due.0 <= now {
                    std::hint::cold_path();
                    act(position);
                    routine.acted += 1;
                    if routine.acted == rhythm.burst {
                        routine.acted = 0;
                        due.0 = now + routine.napper.draw(rhythm);
                    }
                }
            });
        });
    ByHand::new(world, system)
}
