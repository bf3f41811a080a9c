//! What all the games share, in all three ways of writing them.

use legion::world::Allocate;
use legion::{Entity, IntoQuery, Resources, World};
use segue::{Config, Coroutines, GameLoop};

pub use crate::basics::*;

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
