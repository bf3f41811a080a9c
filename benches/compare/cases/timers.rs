//! Coroutines that sleep most of the time.

use legion::World;
use segue::Coroutines;

use super::{GROWTH, GROWTH_LABEL, K, MILLION, spell};
use crate::contenders::systems::{self, ByHand};
use crate::contenders::{Game, Scheduler, floor, ours};
use crate::harness::{Comparison, Contender, Frames, Group, Method, Per, Rival, Row, Workload};
use crate::naps::{Napper, Rhythm};
use crate::work::{Position, populate};

const CROWD: u32 = 100 * K;

pub fn groups() -> Vec<Group> {
    // At a million, the coroutines of most contenders outgrow the caches however long they run.
    let small = timer_row(CROWD, 3.0, 4.0).cycle(100);
    let large = timer_row(MILLION, 4.0, 6.0).cycle(2).within(GROWTH, &small.id, GROWTH_LABEL);
    vec![
        vec![small, large],
        vec![spikes_row()],
        sparse_group("single", "one action per wake-up", 1),
        sparse_group("burst", "30 frames of action per wake-up", 30),
    ]
}

fn timer_row(count: u32, over_heap: f64, over_library: f64) -> Row {
    let (short, long) = spell(count);
    let title = format!("Timer wake-up, 0.1 to 2 s, {long}");
    let row = Row::new(format!("timer/{short}"), title, "ns/wake");
    with_schedulers!(row, nappers(count))
        .with(Contender::System, move || napping(count, systems::nappers(count), ByHand::frame))
        .with(Contender::Floor, move || napping(count, floor::nappers(count), |frame| frame()))
        .goal(Rival::BoxedHeap, over_heap)
        .goal(Rival::Library, over_library)
        .beside(Rival::Only(Contender::BoxedScan))
        .beside(Rival::Only(Contender::System))
        .charted()
}

fn spikes_row() -> Row {
    let row = Row::new("spikes/1m", "99th-percentile frame, 1,000,000 timers", "ns/frame");
    let median = row.median_id();
    row.method(Method::WorstFrames)
        .with(Contender::Segue, || nappers::<Coroutines>(MILLION))
        .within(3.0, &median, "the median frame")
}

fn napping<S: 'static>(
    count: u32,
    state: S,
    frame: impl FnMut(&mut S) + 'static,
) -> Box<dyn Workload> {
    Frames::warmed_up(state, Per::Tick, frame, move |run| {
        (run.ticks, Rhythm::TIMER.actions(count, run.frames))
    })
}

fn nappers<S: Scheduler>(count: u32) -> Box<dyn Workload> {
    let game = Game::<S>::new();
    let nappers = (0..count).map(|seed| Napper::new(Rhythm::TIMER, seed));
    game.start_each(nappers, S::start_napper);
    napping(count, game, Game::frame)
}

/// segue against a system that polls, as the share of entities that act in a frame rises.
fn sparse_group(id: &str, label: &str, burst: u16) -> Group {
    const PERIODS: [u16; 5] = [400, 100, 25, 8, 2];
    const GOAL_PERIOD: u16 = 100;
    let percent = |period| 100.0 / f64::from(period);
    let row_id = |period| format!("sparse/{id}/1-in-{period}");
    let row = |period| {
        let rhythm = Rhythm::one_frame_in(period, burst);
        let title = format!("100,000 entities, {}% active, {label}", percent(period));
        let row = Row::new(row_id(period), title, "ns/frame")
            .cycle(period.into())
            .with(Contender::Segue, move || actors(rhythm))
            .with(Contender::System, move || {
                let game = systems::actors(CROWD, rhythm);
                acting(rhythm, game, ByHand::frame, |game| &game.world)
            });
        let system = Rival::Only(Contender::System);
        if period == GOAL_PERIOD {
            let sweep = PERIODS.map(|period| (percent(period), row_id(period)));
            row.goal(system, 3.0).compare(Comparison::BreakEven(sweep.into()))
        } else {
            row.beside(system)
        }
    };
    PERIODS.map(row).into()
}

fn acting<S: 'static>(
    rhythm: Rhythm,
    state: S,
    frame: impl FnMut(&mut S) + 'static,
    world: fn(&S) -> &World,
) -> Box<dyn Workload> {
    Frames::warmed_up(state, Per::Frame(1), frame, move |run| {
        (Position::advances(world(run.state)), rhythm.actions(CROWD, run.frames))
    })
}

fn actors(rhythm: Rhythm) -> Box<dyn Workload> {
    let mut game = Game::<Coroutines>::new();
    let entities = populate(&mut game.world, CROWD, 1);
    game.start_each(entities.into_iter().zip(0..), |co, (entity, seed)| {
        co.start(entity, ours::actor(rhythm, Napper::new(rhythm, seed)));
    });
    acting(rhythm, game, Game::frame, |game| &game.world)
}
