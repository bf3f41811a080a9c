//! What a frame costs when there is nothing to do, and what unused features add to it.

use segue::Coroutines;

use super::{K, MILLION, resume};
use crate::contenders::{Game, Scheduler, ours};
use crate::harness::{Contender, Frames, Group, Per, Rival, Row, Workload};
use crate::work::{AGES, populate};

/// A difference that a benchmark cannot tell from the effects of memory layout.
const NOTHING: f64 = 1.05;

pub fn groups() -> Vec<Group> {
    let empty = Row::new("idle/empty", "Idle frame, no coroutine", "ns/frame");
    let empty = with_schedulers!(empty, sleepers(0)).beside(Rival::Boxed).beside(Rival::Library);
    let asleep = Row::new("idle/1m-asleep", "Idle frame, 1,000,000 sleepers", "ns/frame");
    let asleep = with_schedulers!(asleep, sleepers(MILLION))
        .beside(Rival::Boxed)
        .beside(Rival::Library)
        .within(1.5, &empty.id, "an empty frame");
    vec![
        vec![empty, asleep],
        unused_features("idle", "Idle frame", "ns/frame", |game| sleepers_in(game, 0)),
        unused_features("resume", "Resume, 1,000", "ns/resume", |game| {
            resume::one_type_in(game, K)
        }),
    ]
}

fn unused_features(
    id: &str,
    title: &str,
    unit: &'static str,
    set_up: fn(Game<Coroutines>) -> Box<dyn Workload>,
) -> Group {
    let without =
        Row::new(format!("background/{id}/without"), format!("{title}, no background work"), unit);
    let with = Row::new(
        format!("background/{id}/with"),
        format!("{title}, with a `Remote`, a used job pool and a pending future"),
        unit,
    );
    let with = with.with(Contender::Segue, move || set_up(ours::with_background())).within(
        NOTHING,
        &without.id,
        "the cost without",
    );
    vec![without.with(Contender::Segue, move || set_up(Game::new())), with]
}

fn sleepers<S: Scheduler>(count: u32) -> Box<dyn Workload> {
    sleepers_in(Game::<S>::new(), count)
}

fn sleepers_in<S: Scheduler>(mut game: Game<S>, count: u32) -> Box<dyn Workload> {
    // A brief one shows that frames run, even when there is no sleeper. It goes first for
    // the sake of `Cosync::next_frame`.
    game.scheduler(|scheduler| scheduler.start_brief(0));
    let entities = populate(&mut game.world, count, 1);
    game.start_each(entities.into_iter().zip(0..), |scheduler, (entity, rank)| {
        scheduler.start_sleeper(entity, AGES + f64::from(rank));
    });
    Frames::warmed_up(game, Per::Frame(1), Game::frame, move |run| {
        (run.ticks, u64::from(count) + 2)
    })
}
