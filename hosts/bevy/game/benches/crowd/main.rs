//! The crowd of `benches/games` on Bevy: on segue, on bevy_defer, and as hand-written systems.
//!
//! The three take turns, a few frames at a time, and must count the same events and end with the same positions.

#![feature(coroutines, thread_local)]

extern crate bevy_segue as segue;

#[allow(dead_code, reason = "the other games use the rest")]
#[path = "../../../../../benches/games/basics.rs"]
mod basics;
#[path = "../../../../../benches/games/crowd/behaviours.rs"]
mod behaviours;
mod by_hand;
mod deferred;
#[path = "../../../../../benches/games/crowd/machines.rs"]
mod machines;
mod ours;
#[path = "../../../../../benches/games/crowd/rules.rs"]
mod rules;

use std::time::{Duration, Instant};

use basics::{Counts, DT, Dice, Pose, Position, take_events};
use bevy::diagnostic::FrameCountPlugin;
use bevy::ecs::component::{Mutable, StorageType};
use bevy::prelude::*;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
use rules::*;

const WARM_UP: usize = 320;
const FRAMES: usize = 1280;
const TURN: usize = 16;

macro_rules! components {
    ($($type:ty),*) => {$(
        impl Component for $type {
            const STORAGE_TYPE: StorageType = StorageType::Table;
            type Mutability = Mutable;
        }
    )*};
}

components!(
    Position,
    Pose,
    Legs,
    Eye,
    machines::Guard,
    machines::Archer,
    machines::Spark,
    machines::Arrow
);

#[derive(Component)]
struct Marker<const N: usize>(#[expect(dead_code, reason = "gives the column a size")] u8);

struct Enemy {
    entity: Entity,
    is_guard: bool,
    squad: usize,
    dice: Dice,
}

/// Gives the frame with this number its alarms and its order.
type Direct = Box<dyn FnMut(&mut World, usize)>;
type SetUp = fn(&mut App, Vec<Enemy>, usize) -> Direct;

fn populate(world: &mut World, size: usize) -> Vec<Enemy> {
    let enemy = |seed| {
        let mut dice = Dice::new(seed);
        let (at, is_guard) = (dice.spot(ARENA), dice.below(10) < 7);
        let mut entity = match is_guard {
            true => world.spawn((at, Pose(0.0), Legs(4.0 + dice.below(8) as f32 / 4.0))),
            false => world.spawn((at, Pose(0.0), Eye(Dice::new(!seed)))),
        };
        match dice.below(3) {
            0 => _ = entity.insert(Marker::<0>(0)),
            1 => _ = entity.insert(Marker::<1>(0)),
            _ => {}
        }
        Enemy { entity: entity.id(), is_guard, squad: dice.below(squads(size)), dice }
    };
    (0..size * 15 / 16).map(enemy).collect()
}

struct Play {
    app: App,
    direct: Direct,
    counts: Counts,
    times: Vec<Duration>,
}

impl Play {
    fn new(size: usize, set_up: SetUp) -> Self {
        let mut app = App::new();
        app.add_plugins((TimePlugin, FrameCountPlugin))
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f64(DT)));
        app.world_mut().resource_mut::<Time<Real>>().update_with_duration(Duration::ZERO);
        let enemies = populate(app.world_mut(), size);
        let direct = set_up(&mut app, enemies, squads(size));
        Self { app, direct, counts: Counts::default(), times: Vec::new() }
    }

    fn frame(&mut self, number: usize) {
        let start = Instant::now();
        (self.direct)(self.app.world_mut(), number);
        self.app.update();
        self.times.extend((number >= WARM_UP).then(|| start.elapsed()));
        self.counts.iter_mut().zip(take_events()).for_each(|(total, count)| *total += count);
    }

    fn outcome(&mut self) -> (Counts, u64) {
        let (world, bits) = (self.app.world_mut(), |at: &Position| {
            u64::from(at.x.to_bits()) << 20 ^ u64::from(at.y.to_bits())
        });
        (self.counts, world.query::<&Position>().iter(world).map(bits).fold(0, u64::wrapping_add))
    }

    fn median_micros(&mut self) -> f64 {
        self.times.sort_unstable();
        self.times[self.times.len() / 2].as_secs_f64() * 1e6
    }
}

fn main() {
    println!(
        "| Entities | segue, µs | bevy_defer | Ratio | By hand | Ratio |\n| ---: | ---: | ---: | ---: | ---: | ---: |"
    );
    for size in [2000, 20_000] {
        let mut plays = [ours::set_up as SetUp, deferred::set_up, by_hand::set_up]
            .map(|set_up| Play::new(size, set_up));
        for first in (0..WARM_UP + FRAMES).step_by(TURN) {
            plays
                .iter_mut()
                .for_each(|play| (first..first + TURN).for_each(|number| play.frame(number)));
        }
        let [ours, deferred, by_hand] = plays.each_mut().map(Play::outcome);
        assert_eq!([ours, deferred], [by_hand; 2], "the three ways have not done the same work");
        let [ours, deferred, by_hand] = plays.each_mut().map(Play::median_micros);
        println!(
            "| {size} | {ours:.0} | {deferred:.0} | {:.2} | {by_hand:.0} | {:.2} |",
            deferred / ours,
            by_hand / ours
        );
    }
}
