//! Children, races and signals. Each operation includes the resumes it takes.

use segue::Coroutines;

use super::{K, each_ticks, scale};
use crate::contenders::{Game, Scheduler, Signals};
use crate::harness::{Frames, Group, Per, Rival, Row, Workload};
use crate::work::{Expired, InTime, Race};

const CROWD: u32 = 10 * K;

pub fn groups() -> Vec<Group> {
    let child = Row::new("child/10k", "Call a child that waits a frame, 10,000", "ns/call");
    let in_time = Row::new("race/in-time", "Race that beats its timeout, 10,000", "ns/race");
    let expired = Row::new("race/expired", "Race that times out, 10,000", "ns/race");
    let signal = Row::new("signal/10k", "Signal wake-up, 10,000 waiters", "ns/wake");
    let rows = [
        with_schedulers!(child, callers(CROWD)).beside(Rival::Boxed),
        with_schedulers!(in_time, racers::<InTime>(CROWD)).beside(Rival::Boxed),
        with_schedulers!(expired, racers::<Expired>(CROWD)).beside(Rival::Boxed),
        with_libraries!(signal, listeners(CROWD)),
    ];
    let duel = Row::new("race/children", "Race of two children, 10,000", "ns/race");
    let duel = with_schedulers!(duel, duellists(CROWD)).beside(Rival::Boxed).beside(Rival::Library);
    let rows = rows.into_iter().map(|row| row.goal(Rival::Library, 2.0));
    rows.chain([duel]).map(|row| vec![row.charted()]).collect()
}

pub fn scale_groups() -> Vec<Group> {
    vec![
        scale("child", "Call a child", "ns/call", callers::<Coroutines>),
        scale("race", "Race with a timeout", "ns/race", racers::<Coroutines, InTime>),
        scale("signal", "Signal wake-up", "ns/wake", listeners::<Coroutines>),
    ]
}

fn callers<S: Scheduler>(count: u32) -> Box<dyn Workload> {
    let game = Game::<S>::new();
    game.start_each(0..count, S::start_caller);
    let audit = each_ticks(count, |frames| frames - 1);
    Frames::warmed_up(game, Per::Tick, Game::frame, audit)
}

fn racers<S: Scheduler, R: Race>(count: u32) -> Box<dyn Workload> {
    let game = Game::<S>::new();
    game.start_each(0..count, S::start_racer::<R>);
    let one_race = |game: &mut Game<S>| (0..R::FRAMES).for_each(|_| game.frame());
    let audit = each_ticks(count, |steps| steps - 1);
    Frames::warmed_up(game, Per::Tick, one_race, audit)
}

fn duellists<S: Scheduler>(count: u32) -> Box<dyn Workload> {
    let game = Game::<S>::new();
    game.start_each(0..count, S::start_duellist);
    let audit = each_ticks(count, |frames| frames - 1);
    Frames::warmed_up(game, Per::Tick, Game::frame, audit)
}

fn listeners<S: Signals>(count: u32) -> Box<dyn Workload> {
    let game = Game::<S>::new();
    let signal = S::signal();
    game.start_each(0..count, |scheduler, _| scheduler.start_listener(&signal));
    let mut value = 0;
    let frame = move |game: &mut Game<S>| {
        value += 1;
        S::emit(&signal, value);
        game.frame();
    };
    // Nobody is waiting yet at the first emit.
    let audit = each_ticks(count, |frames| frames - 1);
    Frames::warmed_up(game, Per::Tick, frame, audit)
}
