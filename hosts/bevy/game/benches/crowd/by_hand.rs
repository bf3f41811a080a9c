//! The crowd as state machines in Bevy systems.

use bevy::prelude::*;

use crate::basics::{Clock, Event, Pose, Position, count};
use crate::machines::*;
use crate::rules::*;
use crate::{Direct, Enemy};

#[derive(Resource)]
struct Field {
    /// One for each faction, and one for sparks and arrows.
    clocks: [Clock; FACTIONS + 1],
    alarms: Vec<Alarm>,
}

pub fn set_up(app: &mut App, enemies: Vec<Enemy>, squads: usize) -> Direct {
    for Enemy { entity, is_guard, squad, dice } in enemies {
        let mut entity = app.world_mut().entity_mut(entity);
        match is_guard {
            true => entity.insert(Guard {
                state: GuardState::Recover { end: 0.0 },
                dice,
                squad: squad as u32,
                heard: 0,
            }),
            false => entity.insert(Archer {
                state: ArcherState::Rest,
                end: 0.0,
                dice,
                faction: (squad % FACTIONS) as u8,
            }),
        };
    }
    app.insert_resource(Field { clocks: Default::default(), alarms: vec![SILENT; squads] })
        .add_systems(Update, (guards, archers, sparks, arrows));
    Box::new(move |world, number| {
        let Field { clocks, alarms: heard } = world.resource_mut::<Field>().into_inner();
        alarms(number, squads)
            .for_each(|(squad, spot)| heard[squad] = Alarm(heard[squad].0 + 1, spot));
        follow_order(number, clocks);
        clocks.iter_mut().for_each(Clock::advance);
    })
}

fn guards(
    mut guards: Query<(&mut Guard, &mut Position, &mut Pose, &Legs)>,
    field: Res<Field>,
    mut commands: Commands,
) {
    guards.iter_mut().for_each(|(mut guard, mut at, mut pose, legs)| {
        let squad = guard.squad as usize;
        if let clock @ Clock { paused: false, .. } = &field.clocks[squad % FACTIONS]
            && let Some(spot) = guard.update(&mut at, &mut pose, *legs, field.alarms[squad], clock)
        {
            count(Event::Spawned);
            commands.spawn((spot, Pose(0.0), Spark { end: field.clocks[FACTIONS].now + FADE }));
        }
    });
}

fn archers(
    mut archers: Query<(&mut Archer, &Position, &mut Pose, &mut Eye)>,
    field: Res<Field>,
    mut commands: Commands,
) {
    archers.iter_mut().for_each(|(mut archer, &(mut at), mut pose, mut eye)| {
        if let clock @ Clock { paused: false, .. } = &field.clocks[usize::from(archer.faction)]
            && let Some(goal) = archer.update(&mut eye, &mut pose, clock)
        {
            count(Event::Spawned);
            let has_arrived = ARROW.step(&mut at, goal, field.clocks[FACTIONS].dt);
            let arrow = commands.spawn((at, ARROW, Arrow { goal })).id();
            if has_arrived {
                despawn(arrow, &mut commands);
            }
        }
    });
}

fn sparks(
    mut sparks: Query<(Entity, &Spark, &mut Pose)>,
    field: Res<Field>,
    mut commands: Commands,
) {
    let clock = field.clocks[FACTIONS];
    sparks.iter_mut().for_each(|(entity, spark, mut pose)| {
        pose.0 = clock.progress(spark.end, FADE);
        if clock.now >= spark.end {
            despawn(entity, &mut commands);
        }
    });
}

fn arrows(
    mut arrows: Query<(Entity, &Arrow, &mut Position, &Legs)>,
    field: Res<Field>,
    mut commands: Commands,
) {
    arrows.iter_mut().for_each(|(entity, arrow, mut at, legs)| {
        if legs.step(&mut at, arrow.goal, field.clocks[FACTIONS].dt) {
            despawn(entity, &mut commands);
        }
    });
}

fn despawn(entity: Entity, commands: &mut Commands) {
    count(Event::Despawned);
    commands.entity(entity).despawn();
}
