//! Coroutines that run on every frame.

use legion::World;
use segue::Coroutines;

use super::{K, each_ticks, scale, spell};
use crate::contenders::systems::{self, ByHand};
use crate::contenders::{Game, Scheduler, floor};
use crate::harness::{Contender, Frames, Group, Per, Rival, Row, Workload};
use crate::work::{Position, populate};

const UNIT: &str = "ns/resume";
const CROWD: u32 = 100 * K;

pub fn groups() -> Vec<Group> {
    let mixed = Row::new("resume/mixed", "Resume, 8 types shuffled, 100,000", UNIT);
    let rows = [
        one_type_row(K),
        one_type_row(CROWD).charted(),
        with_schedulers!(mixed, eight_types(CROWD))
            .goal(Rival::Boxed, 3.0)
            .goal(Rival::Library, 12.0)
            .charted(),
        write_row(1, "1 archetype"),
        write_row(16, "16 archetypes").charted(),
    ];
    rows.into_iter().map(|row| vec![row]).collect()
}

pub fn scale_groups() -> Vec<Group> {
    vec![
        scale("resume", "Resume", UNIT, one_type::<Coroutines>),
        scale("write", "Resume and write", UNIT, |count| writers::<Coroutines>(count, 1)),
    ]
}

fn one_type_row(count: u32) -> Row {
    let (short, long) = spell(count);
    let row = Row::new(format!("resume/{short}"), format!("Resume, one type, {long}"), UNIT);
    with_schedulers!(row, one_type(count))
        .with(Contender::Floor, move || ticking(count, floor::tickers(count), |frame| frame()))
        .goal(Rival::Boxed, 1.3)
        .goal(Rival::Library, 12.0)
}

fn write_row(archetypes: u32, label: &str) -> Row {
    let title = format!("Resume and write, 100,000 in {label}");
    let row = Row::new(format!("write/{archetypes}-arch"), title, UNIT);
    with_schedulers!(row, writers(CROWD, archetypes))
        .with(Contender::System, move || {
            let game = systems::movers(CROWD, archetypes);
            moving(CROWD, game, ByHand::frame, |game| &game.world)
        })
        .goal(Rival::Boxed, 3.0)
        .beside(Rival::Library)
        .beside(Rival::Only(Contender::System))
}

fn ticking<S: 'static>(
    count: u32,
    state: S,
    frame: impl FnMut(&mut S) + 'static,
) -> Box<dyn Workload> {
    let audit = each_ticks(count, |frames| frames);
    Frames::warmed_up(state, Per::Frame(count), frame, audit)
}

fn one_type<S: Scheduler>(count: u32) -> Box<dyn Workload> {
    one_type_in(Game::<S>::new(), count)
}

pub fn one_type_in<S: Scheduler>(game: Game<S>, count: u32) -> Box<dyn Workload> {
    game.start_each(0..count, S::start_ticker::<0>);
    ticking(count, game, Game::frame)
}

fn eight_types<S: Scheduler>(count: u32) -> Box<dyn Workload> {
    let starts = [
        S::start_ticker::<0>,
        S::start_ticker::<1>,
        S::start_ticker::<2>,
        S::start_ticker::<3>,
        S::start_ticker::<4>,
        S::start_ticker::<5>,
        S::start_ticker::<6>,
        S::start_ticker::<7>,
    ];
    let mut random = fastrand::Rng::with_seed(2);
    let game = Game::<S>::new();
    game.start_each(0..count, |scheduler, seed| {
        starts[random.usize(..starts.len())](scheduler, seed);
    });
    ticking(count, game, Game::frame)
}

fn moving<S: 'static>(
    count: u32,
    state: S,
    frame: impl FnMut(&mut S) + 'static,
    world: fn(&S) -> &World,
) -> Box<dyn Workload> {
    Frames::warmed_up(state, Per::Frame(count), frame, move |run| {
        (Position::advances(world(run.state)), u64::from(count) * run.frames)
    })
}

fn writers<S: Scheduler>(count: u32, archetypes: u32) -> Box<dyn Workload> {
    let mut game = Game::<S>::new();
    let entities = populate(&mut game.world, count, archetypes);
    game.start_each(entities, S::start_mover);
    moving(count, game, Game::frame, |game| &game.world)
}
