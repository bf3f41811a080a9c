//! What all the games share, in all three ways of writing them.
//!
//! Every time is a binary fraction of a second, so the three agree on the frame in which it ends.

use std::cell::Cell;

use legion::world::Allocate;
use legion::{Entity, IntoQuery, Resources, World};
use segue::{Config, Coroutines, GameLoop};

/// The length of a frame in seconds.
pub const DT: f64 = 1.0 / 64.0;

/// A repeatable source of random numbers, small enough to live in each behaviour.
#[derive(Clone, Copy)]
pub struct Dice(u32);

impl Dice {
    pub fn new(seed: usize) -> Self {
        Self(fastrand::Rng::with_seed(seed as u64).u32(..))
    }

    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        ((u64::from(self.0) * bound as u64) >> 32) as usize
    }

    /// A time of between `least` and `most` frames, in seconds.
    #[inline]
    pub fn seconds(&mut self, least: usize, most: usize) -> f64 {
        (8 * least + self.below(8 * (most - least))) as f64 * (DT / 8.0)
    }

    /// A point in a square of this size.
    #[inline]
    pub fn spot(&mut self, size: f32) -> Position {
        let mut coordinate = || self.below(1024) as f32 * size / 1024.0;
        Position { x: coordinate(), y: coordinate() }
    }
}

#[derive(Clone, Copy)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

/// How far an animation has come. Tweens write it, and no decision depends on it.
#[derive(Clone, Copy, Default)]
pub struct Pose(pub f32);

pub struct Hp(pub i32);

/// Things that happen in a game. All three ways of writing it must count the same.
#[derive(Clone, Copy)]
pub enum Event {
    Finished,
    Interrupted,
    TimedOut,
    Spawned,
    Despawned,
    Blinked,
    Stung,
}

/// How often each `Event` has happened.
pub type Counts = [u64; 7];

#[thread_local]
static EVENTS: [Cell<u64>; size_of::<Counts>() / 8] = [const { Cell::new(0) }; _];

#[inline]
pub fn count(event: Event) {
    EVENTS[event as usize].update(|count| count + 1);
}

/// The counts since the last call.
pub fn take_events() -> Counts {
    EVENTS.each_ref().map(Cell::take)
}

/// A summary of a world that does not depend on the order or the ids of its entities.
#[derive(Debug)]
pub struct Snapshot {
    entities: usize,
    positions: u64,
    poses: f64,
    /// The sum of the squares of all hit points.
    hps: i64,
}

impl Snapshot {
    pub fn of(world: &World) -> Self {
        let bits = |at: &Position| u64::from(at.x.to_bits()) << 20 ^ u64::from(at.y.to_bits());
        Self {
            entities: world.len(),
            positions: <&Position>::query().iter(world).map(bits).fold(0, u64::wrapping_add),
            poses: <&Pose>::query().iter(world).map(|pose| f64::from(pose.0)).sum(),
            hps: <&Hp>::query().iter(world).map(|hp| i64::from(hp.0).pow(2)).sum(),
        }
    }

    /// Tweens may round their last bit differently, and everything else must be equal.
    pub fn matches(&self, other: &Self) -> bool {
        (self.entities, self.positions, self.hps) == (other.entities, other.positions, other.hps)
            && (self.poses - other.poses).abs() <= 1e-6 * self.poses
    }
}

/// A world, with ids for new entities that are consecutive, as those of `cx.spawn` are.
#[derive(Default)]
pub struct Stage {
    pub world: World,
    ids: Allocate,
}

impl Stage {
    #[inline]
    pub fn spawn<T>(&mut self, components: T) -> Entity
    where
        Option<T>: legion::storage::IntoComponentSource,
    {
        let entity = self.ids.next().expect("legion's ids do not run out");
        self.world.push_with_id(entity, components);
        entity
    }

    /// Adds some marker components, so that entities of one kind lie in several archetypes.
    pub fn vary(&mut self, entity: Entity, dice: &mut Dice) {
        struct Marker<const N: usize>(#[expect(dead_code, reason = "gives the column a size")] u8);

        let mut entry = self.world.entry(entity).expect("it was just spawned");
        match dice.below(3) {
            0 => entry.add_component(Marker::<0>(0)),
            1 => entry.add_component(Marker::<1>(0)),
            _ => {}
        }
    }
}

/// Spreads something that happens to each of `count` things once in `period` frames evenly over the
/// frames. Gives the ones that it happens to in this frame.
pub fn in_turn(frame: usize, count: usize, period: usize) -> impl Iterator<Item = usize> {
    (frame * count / period..(frame + 1) * count / period).map(move |index| index % count)
}

/// What a game on segue has besides its own state: the default `Config`, and all seven phases.
pub struct Engine {
    pub stage: Stage,
    pub resources: Resources,
    game_loop: GameLoop,
}

impl Engine {
    pub fn new(stage: Stage, start: impl FnOnce(&mut Coroutines)) -> Self {
        let (mut coroutines, mut resources) =
            (Coroutines::with_config(Config::new().rethrow_panics()), Resources::default());
        start(&mut coroutines);
        resources.insert(coroutines);
        Self { stage, resources, game_loop: GameLoop::new() }
    }

    pub fn coroutines(&self) -> impl std::ops::DerefMut<Target = Coroutines> {
        self.resources.get_mut::<Coroutines>().expect("`new` inserted it")
    }

    pub fn frame(&mut self) {
        self.game_loop.frame(&mut self.stage.world, &mut self.resources, DT);
    }
}

/// The time of a group of entities that can be slowed or paused, where segue is not there to keep it.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: f64,
    pub dt: f32,
    pub speed: f64,
    pub paused: bool,
}

impl Default for Clock {
    fn default() -> Self {
        Self { now: 0.0, dt: 0.0, speed: 1.0, paused: false }
    }
}

impl Clock {
    pub fn advance(&mut self) {
        if !self.paused {
            self.dt = (DT * self.speed) as f32;
            self.now += DT * self.speed;
        }
    }

    /// How far a tween of this length has come, if it ends at `end`.
    #[inline]
    pub fn progress(&self, end: f64, length: f64) -> f32 {
        (1.0 - (end - self.now).max(0.0) / length) as f32
    }
}
