//! What scripts cost: a frame, a snapshot and a rollback, each with 10,000 guards; and saving and loading a whole game.
//!
//! criterion times each piece alone. The table comes from pieces that take turns, so that a slow spell of
//! the machine falls on all alike.

#![feature(coroutines)]

#[path = "../support/command.rs"]
mod command;
mod guards;
#[path = "../support/number.rs"]
mod number;

use std::time::{Duration, Instant};

use guards::{Duty, Guard, Hp, Place};
use legion::{IntoQuery, Resources, World};
use number::number;
use segue::save::{Saver, Snapshot, Unsaved, WorldCopier};
use segue::{Coroutines, GameLoop};

const GUARDS: usize = 10_000;
const ROLLBACK: usize = 8;

/// The numbers of guards that are saved and loaded.
const SAVED: [usize; 3] = [1_000, 10_000, 100_000];

/// Each mix has a title, a name, a duty, and how many guards do that. The others sleep.
const MIXES: [(&str, &str, Duty, usize); 6] = [
    ("All march", "march", Duty::March, GUARDS),
    ("All patrol", "patrol", Duty::Patrol, GUARDS),
    ("All watch", "watch", Duty::Watch, GUARDS),
    ("1,000 march", "tenth", Duty::March, GUARDS / 10),
    ("100 march", "hundredth", Duty::March, GUARDS / 100),
    ("All sleep", "sleep", Duty::Sleep, 0),
];

struct Game {
    world: World,
    resources: Resources,
    game_loop: GameLoop,
    copier: WorldCopier,
}

/// Does something in a game, and gives the time of the part that counts.
type Piece = fn(&mut Game) -> Duration;

fn timed<R>(body: impl FnOnce() -> R) -> (Duration, R) {
    let start = Instant::now();
    let result = body();
    (start.elapsed(), result)
}

impl Game {
    fn warmed_up(
        duty: Duty,
        (busy, all): (usize, usize),
        is_scripted: bool,
        frames: usize,
    ) -> Self {
        let (mut world, mut co) = (World::default(), Coroutines::new());
        let mut rng = fastrand::Rng::with_seed(1);
        let mut duties =
            Vec::from_iter((0..all).map(|n| if n < busy { duty } else { Duty::Sleep }));
        rng.shuffle(&mut duties);
        co.register_script::<Guard>();
        for duty in duties {
            let guard = Guard { duty, length: 0.5 + rng.f32() };
            let entity = world.push((Place(0.0), Hp(rng.u32(..40))));
            match is_scripted {
                true => co.start_script(entity, guard),
                false => co.start(entity, guards::ordinary::guard(guard)),
            };
        }
        let (mut resources, mut copier) = (Resources::default(), WorldCopier::new());
        resources.insert(co);
        copier.register::<Place>().register::<Hp>();
        let mut game = Self { world, resources, game_loop: GameLoop::new(), copier };
        (0..frames).for_each(|_| _ = game.frame());
        game
    }

    fn frame(&mut self) -> Duration {
        timed(|| self.game_loop.frame(&mut self.world, &mut self.resources, 1.0 / 60.0)).0
    }

    fn snapshot(&mut self) -> Snapshot {
        Snapshot::take(&mut self.world, &self.resources).expect("all is registered")
    }

    /// Plays some frames with a snapshot after each, rolls them back, and plays them again. Gives the
    /// time for a snapshot (which includes dropping it), for restoring the scripts, and for the world.
    fn roll_back(&mut self) -> [Duration; 3] {
        let (world, first) = (self.copier.copy(&self.world), self.snapshot());
        let frame_and_snapshot = |_| {
            self.frame();
            timed(|| self.snapshot())
        };
        let (times, snapshots): (Vec<_>, Vec<_>) = (0..ROLLBACK).map(frame_and_snapshot).unzip();
        let places = self.places();
        let entities = timed(|| self.copier.rewind(&mut self.world, &world)).0;
        let (scripts, problems) =
            timed(|| first.restore(&mut self.world, &mut self.resources, Unsaved::Keep));
        let dropping = timed(|| drop(snapshots)).0;
        (0..ROLLBACK).for_each(|_| _ = self.frame());
        assert!(problems.is_empty() && self.places() == places, "the rollback was not exact");
        [(times.iter().sum::<Duration>() + dropping) / ROLLBACK as u32, scripts, entities]
    }

    /// Gives the time to save the game to bytes, and to load those into another game.
    fn save_and_load(&mut self) -> [Duration; 2] {
        let (mut saver, mut other) = (Saver::new(), Self::warmed_up(Duty::Sleep, (0, 0), true, 0));
        saver.register::<Place>("place").register::<Hp>("hp");
        // Nothing is left from an earlier snapshot.
        self.resources.get_mut::<Coroutines>().expect("it was inserted").shrink_to_fit();
        let (saving, saved) = timed(|| {
            saver.save_bytes(&mut self.world, &self.resources).expect("all is registered")
        });
        let (loading, problems) =
            timed(|| saver.load_bytes(&saved.0, &mut other.world, &mut other.resources));
        assert!(
            problems == Ok(Vec::new()) && other.places() == self.places(),
            "the load was not exact"
        );
        [saving, loading]
    }

    fn places(&self) -> Vec<Place> {
        <&Place>::query().iter(&self.world).copied().collect()
    }
}

/// The median of each of some times, in nanoseconds for each guard.
fn medians<const N: usize>(
    turns: usize,
    guards: usize,
    mut turn: impl FnMut() -> [Duration; N],
) -> [f64; N] {
    let mut turns = Vec::from_iter((0..turns).map(|_| turn()));
    std::array::from_fn(|at| {
        turns.sort_by_key(|times| times[at]);
        turns[turns.len() / 2][at].as_secs_f64() * 1e9 / guards as f64
    })
}

fn table_row(title: &str, mut games: [Game; 2], turns: usize) -> String {
    let frames = |game: &mut Game| (0..8).map(|_| game.frame()).sum::<Duration>() / 8;
    let [ordinary, script] = medians(turns, GUARDS, || games.each_mut().map(frames));
    assert!(games[0].places() == games[1].places(), "{title}: the scripts did something else");
    let [snapshot, scripts, entities] = medians(turns, GUARDS, || games[1].roll_back());
    let cells =
        [ordinary, script, script / ordinary, snapshot, scripts, entities, scripts / entities];
    format!("| {title} | {} |", cells.map(number).join(" | "))
}

/// Times saving and loading games in which each guard patrols.
fn time_files(criterion: &mut criterion::Criterion, is_test: bool) {
    let mut rows = Vec::new();
    for guards in SAVED.into_iter().take(if is_test { 1 } else { SAVED.len() }) {
        let mut game = None;
        for (at, piece) in ["save", "load"].into_iter().enumerate() {
            criterion.bench_function(&format!("file/{guards}/{piece}"), |bencher| {
                let game = game.get_or_insert_with(|| {
                    Game::warmed_up(Duty::Patrol, (guards, guards), true, 200)
                });
                bencher.iter_custom(|times| (0..times).map(|_| game.save_and_load()[at]).sum());
            });
        }
        if let Some(game) = game.as_mut().filter(|_| !is_test && !command::given("--profile-time"))
        {
            let cells = medians(11, guards, || game.save_and_load()).map(number);
            rows.push(format!("| {} | {} |", number(guards as f64), cells.join(" | ")));
        }
    }
    if !rows.is_empty() {
        println!(
            "\nMedian ns for each guard.\n\n| Guards | Save | Load |\n| ---: | ---: | ---: |\n{}",
            rows.join("\n")
        );
    }
}

fn main() {
    let is_test = command::given("--test") || !command::given("--bench");
    let (warm_up, turns) = if is_test { (2, 1) } else { (600, 41) };
    let (mut criterion, mut rows) = (command::criterion(), Vec::new());
    for (title, name, duty, busy) in MIXES {
        let new_game = |is_scripted| Game::warmed_up(duty, (busy, GUARDS), is_scripted, warm_up);
        let pieces: [(_, _, Piece); 4] = [
            ("ordinary", false, Game::frame),
            ("script", true, Game::frame),
            ("snapshot", true, |game| {
                game.frame();
                timed(|| drop(game.snapshot())).0
            }),
            ("rollback", true, |game| game.roll_back()[1]),
        ];
        let mut selected = 0;
        for (piece, is_scripted, run) in pieces {
            let mut game = None;
            criterion.bench_function(&format!("{name}/{piece}"), |bencher| {
                let game = game.get_or_insert_with(|| new_game(is_scripted));
                bencher.iter_custom(|times| (0..times).map(|_| run(game)).sum());
            });
            selected += usize::from(game.is_some());
        }
        if selected == pieces.len() && !command::given("--profile-time") {
            rows.push(table_row(title, [false, true].map(new_game), turns));
        }
    }
    if !is_test && !rows.is_empty() {
        println!("\nMedian ns for each of the {} guards.\n", number(GUARDS as f64));
        println!(
            "| Guards | Frame: ordinary | scripts | Ratio | Snapshot | Rollback: scripts | entities | Ratio |"
        );
        println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |\n{}", rows.join("\n"));
    }
    time_files(&mut criterion, is_test);
}
