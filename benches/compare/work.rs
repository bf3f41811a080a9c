//! The work that bodies do. Every contender calls these same functions.

use std::cell::Cell;
use std::hint::black_box;

use legion::world::Allocate;
use legion::{Entity, IntoQuery, World};

/// The length of a frame in seconds.
pub const DT: f64 = 1.0 / 60.0;

/// A wait in seconds that no run outlasts.
pub const AGES: f64 = 1e8;

// Not `thread_local!`: its accessor stays a call in other codegen units, and would cost more than
// a resume.
#[thread_local]
static TICKS: Cell<u64> = Cell::new(0);
#[thread_local]
static CHECKSUM: Cell<u32> = Cell::new(0);

/// Counts one operation, and keeps its result from being optimised away.
#[inline]
pub fn tick(result: u32) {
    TICKS.set(TICKS.get() + 1);
    CHECKSUM.set(CHECKSUM.get() ^ result);
}

/// The number of ticks since the last call.
pub fn take_ticks() -> u64 {
    black_box(CHECKSUM.take());
    TICKS.take()
}

/// A little arithmetic on a body's own state. Each `KIND` compiles to different code.
#[inline]
pub fn stir<const KIND: u32>(state: u32) -> u32 {
    state.wrapping_mul(1_664_525 + 4 * KIND).wrapping_add(1)
}

/// How a race between a child and its timeout goes.
pub trait Race: 'static {
    /// Whether the child sleeps past the timeout. If not, it takes one frame.
    const EXPIRES: bool;
    /// The timeout in seconds.
    const TIMEOUT: f64;
    /// The frames that one race takes.
    const FRAMES: u64;
    /// What a child that is too slow sleeps for, in seconds.
    const TOO_SLOW: f64 = 10.0;

    /// Ticks if the race went the right way, and gives the racer's next state.
    #[inline]
    fn judge(state: u32, result: Option<u32>) -> u32 {
        let state = result.unwrap_or(state);
        if result.is_none() == Self::EXPIRES {
            tick(state);
        }
        state
    }
}

/// The child ends first, and the timeout is cancelled.
pub struct InTime;

impl Race for InTime {
    const EXPIRES: bool = false;
    const TIMEOUT: f64 = 1.0;
    const FRAMES: u64 = 1;
}

/// The timeout ends first, and the sleeping child is cancelled.
pub struct Expired;

impl Race for Expired {
    const EXPIRES: bool = true;
    const TIMEOUT: f64 = 1.5 * DT;
    const FRAMES: u64 = 2;
}

/// The component that bodies write.
#[derive(Default)]
pub struct Position {
    x: u32,
    y: u32,
}

impl Position {
    #[inline]
    pub fn advance(&mut self) {
        self.x += 1;
        self.y = self.y.wrapping_add(2);
    }

    /// The number of calls to `advance` in the whole world.
    pub fn advances(world: &World) -> u64 {
        let mut positions = <&Position>::query();
        positions.iter(world).map(|at| u64::from(at.x)).sum()
    }
}

struct Marker<const BIT: u32>(#[expect(dead_code, reason = "gives the column a size")] u8);

/// Spawns entities with a `Position`, each in a random one of up to 16 archetypes.
pub fn populate(world: &mut World, count: u32, archetypes: u32) -> Vec<Entity> {
    fn mark<const BIT: u32>(world: &mut World, entity: Entity, archetype: u32) {
        if archetype >> BIT & 1 == 1 {
            let mut entry = world.entry(entity).expect("it was just spawned");
            entry.add_component(Marker::<BIT>(0));
        }
    }

    // `World::push` would leave gaps between ids, which slows every look-up by entity.
    let entities: Vec<_> = Allocate::new().take(count as usize).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for &entity in &entities {
        world.push_with_id(entity, (Position::default(),));
        let archetype = random.u32(..archetypes);
        mark::<0>(world, entity, archetype);
        mark::<1>(world, entity, archetype);
        mark::<2>(world, entity, archetype);
        mark::<3>(world, entity, archetype);
    }
    entities
}
