//! A coroutine's whole life: start, two resumes, free.

use legion::{Entity, IntoQuery, SystemBuilder};

use super::{K, each_ticks, scale};
use crate::contenders::{Game, Scheduler, floor, systems};
use crate::harness::{Contender, Frames, Group, Per, Rival, Row, Workload};
use crate::work::populate;

const PER_FRAME: u32 = 10 * K;

pub fn groups() -> Vec<Group> {
    let global = Row::new("life/global", "Whole life, 10,000 a frame", "ns/life");
    let owned = Row::new("life/owned", "Whole life on entities, from a system", "ns/life");
    vec![
        vec![
            with_schedulers!(global, ownerless(PER_FRAME))
                .with(Contender::Floor, on_the_floor)
                .goal(Rival::Boxed, 1.5)
                .goal(Rival::Library, 6.0)
                .charted(),
        ],
        vec![
            with_schedulers!(owned, from_a_system(PER_FRAME))
                .beside(Rival::Boxed)
                .goal(Rival::Library, 2.5)
                .charted(),
        ],
    ]
}

pub fn scale_groups() -> Vec<Group> {
    vec![scale("life", "Whole life", "ns/life", ownerless::<segue::Coroutines>)]
}

fn lives<S: 'static>(
    per_frame: u32,
    state: S,
    frame: impl FnMut(&mut S) + 'static,
) -> Box<dyn Workload> {
    // Those started in the last frame have ticked only once.
    let audit = each_ticks(per_frame, |frames| 2 * frames - 1);
    Frames::warmed_up(state, Per::Frame(per_frame), frame, audit)
}

fn ownerless<S: Scheduler>(per_frame: u32) -> Box<dyn Workload> {
    lives(per_frame, Game::<S>::new(), move |game| {
        game.start_each(0..per_frame, S::start_brief);
        game.frame();
    })
}

fn from_a_system<S: Scheduler>(per_frame: u32) -> Box<dyn Workload> {
    let mut game = Game::<S>::new();
    populate(&mut game.world, per_frame, 1);
    let mut starter = SystemBuilder::new("start")
        .write_resource::<S>()
        .with_query(<Entity>::query())
        .build(|_, world, scheduler, entities| {
            let scheduler = &mut **scheduler;
            let mut seed = 0;
            entities.for_each(world, |entity| {
                seed += 1;
                scheduler.start_brief_on(*entity, seed);
            });
        });
    lives(per_frame, game, move |game| {
        systems::run(&mut starter, &mut game.world, &mut game.resources);
        game.frame();
    })
}

fn on_the_floor() -> Box<dyn Workload> {
    lives(PER_FRAME, floor::lives(PER_FRAME), |frame| frame())
}
