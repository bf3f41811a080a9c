//! What owners cost: ending many coroutines at once, and watching entities that own none.

use std::time::Duration;

use legion::world::Allocate;
use legion::{Entity, World};
use segue::{CoroutineId, Coroutines};

use super::{K, scale};
use crate::contenders::{Game, Scheduler, ours};
use crate::harness::{Comparison, Contender, Frames, Group, Per, Row, Sample, Workload, timed};
use crate::work::{AGES, Position, populate, take_ticks};

pub fn groups() -> Vec<Group> {
    let title = "Spawn and remove an entity that owns no coroutine";
    let churn = Row::new("subscription/churn", title, "ns/entity")
        .with(Contender::Segue, watched_churn)
        .with(Contender::System, bare_churn)
        .compare(Comparison::Surplus(Contender::System));
    vec![
        scale("despawn", "Despawn all owners at once", "ns/owner", despawn_all),
        scale("stop", "Stop one owner's coroutines one by one", "ns/stop", stop_each),
        vec![churn],
    ]
}

/// Starts a sleeper for each of `owners`, untimed, then times ending them all and the frame that
/// drops them.
struct Teardown {
    game: Game<Coroutines>,
    owners: Vec<Entity>,
    end: fn(&mut Game<Coroutines>, &[CoroutineId]),
    started: u64,
    dropped: u64,
}

impl Teardown {
    fn warmed_up(
        owners: Vec<Entity>,
        end: fn(&mut Game<Coroutines>, &[CoroutineId]),
    ) -> Box<dyn Workload> {
        let mut this = Box::new(Self { game: Game::new(), owners, end, started: 0, dropped: 0 });
        this.run(1);
        this
    }

    fn start_sleepers(&mut self) -> Vec<CoroutineId> {
        for &owner in &self.owners {
            if !self.game.world.contains(owner) {
                self.game.world.push_with_id(owner, (Position::default(),));
            }
        }
        let mut ids = Vec::with_capacity(self.owners.len());
        self.game.start_each(self.owners.iter().zip(0..), |co, (&owner, rank)| {
            ids.push(co.start(owner, ours::ticks_when_dropped(AGES + f64::from(rank))));
        });
        self.game.frame();
        self.started += ids.len() as u64;
        ids
    }
}

impl Workload for Teardown {
    fn run(&mut self, steps: u64) -> Sample {
        let mut time = Duration::ZERO;
        for _ in 0..steps {
            let ids = self.start_sleepers();
            // Only those dropped in the timed part count.
            take_ticks();
            time += timed(&mut || {
                (self.end)(&mut self.game, &ids);
                self.game.frame();
            });
            self.dropped += take_ticks();
        }
        let ops = steps * self.owners.len() as u64;
        Sample { time, ops }
    }

    fn audit(&self) -> (u64, u64) {
        (self.dropped, self.started)
    }
}

/// Includes legion's own work in `World::clear`.
fn despawn_all(count: u32) -> Box<dyn Workload> {
    Teardown::warmed_up(fresh_ids(count), |game, _| game.world.clear())
}

fn stop_each(count: u32) -> Box<dyn Workload> {
    Teardown::warmed_up(fresh_ids(1).repeat(count as usize), |game, ids| {
        game.start_each(ids, |co, &id| {
            co.stop(id);
        });
    })
}

fn fresh_ids(count: u32) -> Vec<Entity> {
    Allocate::new().take(count as usize).collect()
}

/// The entities that come and go in each frame, and those that stay.
const CHURN: u32 = K;

/// The entities that stay own sleepers, so segue has owners to tell the others from.
fn watched_churn() -> Box<dyn Workload> {
    let mut game = Game::<Coroutines>::new();
    let residents = populate(&mut game.world, CHURN, 1);
    game.start_each(residents, |co, owner| co.start_sleeper(owner, AGES));
    churn(game, |game| &mut game.world, Game::frame)
}

fn bare_churn() -> Box<dyn Workload> {
    let mut world = World::default();
    populate(&mut world, CHURN, 1);
    churn(world, |world| world, |_| ())
}

fn churn<S: 'static>(
    state: S,
    world: fn(&mut S) -> &mut World,
    frame: fn(&mut S),
) -> Box<dyn Workload> {
    // The same ids each time, because legion never frees the memory of one.
    let visitors = fresh_ids(CHURN);
    let step = move |(state, removed): &mut (S, u64)| {
        let world = world(state);
        for &entity in &visitors {
            world.push_with_id(entity, (Position::default(),));
        }
        for &entity in &visitors {
            *removed += u64::from(world.remove(entity));
        }
        frame(state);
    };
    Frames::warmed_up((state, 0), Per::Frame(CHURN), step, |run| {
        (run.state.1, u64::from(CHURN) * run.frames)
    })
}
