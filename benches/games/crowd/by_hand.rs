//! The crowd as state machines in legion queries.

use legion::Query;

use super::machines::*;
use super::*;
use crate::common::{Event, count};
use crate::harness::Play;

#[derive(Default)]
struct Queries {
    guards: Query<(&'static mut Guard, &'static mut Position, &'static mut Pose, &'static Legs)>,
    archers: Query<(&'static mut Archer, &'static Position, &'static mut Pose, &'static mut Eye)>,
    sparks: Query<(Entity, &'static Spark, &'static mut Pose)>,
    arrows: Query<(Entity, &'static Arrow, &'static mut Position, &'static Legs)>,
}

#[derive(Default)]
struct Crowd {
    stage: Stage,
    queries: Queries,
    /// One for each faction, and one for sparks and arrows.
    clocks: [Clock; FACTIONS + 1],
    alarms: Vec<Alarm>,
    strikes: Vec<Position>,
    shots: Vec<(Position, Position)>,
    spent: Vec<Entity>,
}

pub fn set_up(size: usize) -> Box<dyn Play> {
    let (mut stage, enemies) = populate(size);
    for enemy @ &Enemy { dice, squad, .. } in &enemies {
        let mut entry = stage.world.entry(enemy.entity).expect("it was spawned");
        match enemy.is_guard {
            true => entry.add_component(Guard {
                state: GuardState::Recover { end: 0.0 },
                dice,
                squad: squad as u32,
                heard: 0,
            }),
            false => entry.add_component(Archer {
                state: ArcherState::Rest,
                end: 0.0,
                dice,
                faction: enemy.faction() as u8,
            }),
        }
    }
    Box::new(Crowd { stage, alarms: vec![SILENT; squads(size)], ..Crowd::default() })
}

impl Play for Crowd {
    fn frame(&mut self, number: usize) {
        let Self { stage, queries, clocks, strikes, shots, spent, .. } = self;
        for (squad, spot) in alarms(number, self.alarms.len()) {
            self.alarms[squad] = Alarm(self.alarms[squad].0 + 1, spot);
        }
        follow_order(number, clocks);
        clocks.iter_mut().for_each(Clock::advance);
        let effects = clocks[FACTIONS];

        queries.guards.for_each_mut(&mut stage.world, |(guard, at, pose, legs)| {
            let squad = guard.squad as usize;
            if let clock @ Clock { paused: false, .. } = &clocks[squad % FACTIONS] {
                strikes.extend(guard.update(at, pose, *legs, self.alarms[squad], clock));
            }
        });
        queries.archers.for_each_mut(&mut stage.world, |(archer, at, pose, eye)| {
            if let clock @ Clock { paused: false, .. } = &clocks[usize::from(archer.faction)] {
                shots.extend(archer.update(eye, pose, clock).map(|goal| (*at, goal)));
            }
        });
        queries.sparks.for_each_mut(&mut stage.world, |(entity, spark, pose)| {
            pose.0 = effects.progress(spark.end, FADE);
            if effects.now >= spark.end {
                spent.push(*entity);
            }
        });
        queries.arrows.for_each_mut(&mut stage.world, |(entity, arrow, at, legs)| {
            if legs.step(at, arrow.goal, effects.dt) {
                spent.push(*entity);
            }
        });

        for spot in strikes.drain(..) {
            count(Event::Spawned);
            stage.spawn((spot, Pose(0.0), Spark { end: effects.now + FADE }));
        }
        for (mut at, goal) in shots.drain(..) {
            count(Event::Spawned);
            let has_arrived = ARROW.step(&mut at, goal, effects.dt);
            let arrow = stage.spawn((at, ARROW, Arrow { goal }));
            spent.extend(has_arrived.then_some(arrow));
        }
        for entity in spent.drain(..) {
            count(Event::Despawned);
            stage.world.remove(entity);
        }
    }

    fn world(&self) -> &legion::World {
        &self.stage.world
    }
}
