//! Plays the games, checks that all three ways of writing each do the same, and prints the table.
//!
//! criterion times each way alone, which gives filters, profiling and comparison with the last run.
//! The table comes from fresh games that take turns, so that a slow spell of the machine falls on
//! all three alike.

use std::time::{Duration, Instant};

use criterion::SamplingMode;
use legion::World;

use crate::command::{criterion, given};
use crate::common::{Counts, Snapshot, take_events};
use crate::growth;
use crate::number::number;

const SIZES: [usize; 3] = [2_000, 20_000, 200_000];
const WAYS: [&str; 3] = ["segue", "boxed", "by-hand"];

/// Ten seconds of play scatter the memory before anything is timed.
const WARM_UP: usize = 640;
/// Each way plays this many timed frames in a turn, and has this many turns.
const TURN: usize = 64;
const TURNS: usize = 10;
/// A frame's time is its best over this many plays of the same game. A spike of the game's own comes
/// in the same frame of each play and is kept, but an interruption by the machine is not.
const PLAYS: usize = 3;

/// One way of writing a game.
pub trait Play {
    /// Runs the frame with this number, from 0.
    fn frame(&mut self, number: usize);

    fn world(&self) -> &World;
}

pub struct Game {
    pub name: &'static str,
    pub title: &'static str,
    /// Sets the game up with about so many entities, in the order of `WAYS`.
    pub ways: [fn(usize) -> Box<dyn Play>; 3],
}

struct Session {
    play: Box<dyn Play>,
    frames: usize,
    events: Counts,
}

impl Session {
    fn warmed_up(set_up: fn(usize) -> Box<dyn Play>, size: usize) -> Self {
        let mut session = Self { play: set_up(size), frames: 0, events: Counts::default() };
        (0..WARM_UP).for_each(|_| _ = session.timed_frame());
        session
    }

    fn timed_frame(&mut self) -> Duration {
        let start = Instant::now();
        self.play.frame(self.frames);
        let time = start.elapsed();
        self.frames += 1;
        self.events.iter_mut().zip(take_events()).for_each(|(total, count)| *total += count);
        time
    }
}

/// Plays a game in all three ways, and returns the time of each frame in microseconds.
fn play(game: &Game, size: usize) -> [Vec<f64>; 3] {
    let mut sessions = game.ways.map(|set_up| Session::warmed_up(set_up, size));
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..TURNS {
        for (session, times) in sessions.iter_mut().zip(&mut times) {
            times.extend((0..TURN).map(|_| session.timed_frame().as_secs_f64() * 1e6));
        }
    }

    let ours = Snapshot::of(sessions[0].play.world());
    for (session, way) in sessions.iter().zip(WAYS) {
        let (name, theirs) = (game.name, Snapshot::of(session.play.world()));
        assert_eq!(session.events, sessions[0].events, "{name}/{size}/{way} counted other events");
        assert!(ours.matches(&theirs), "{name}/{size}/{way} ended as {theirs:?}, not {ours:?}");
    }
    let entities = sessions[0].play.world().len();
    assert!(sessions[0].events.iter().sum::<u64>() > size as u64, "{} did too little", game.name);
    assert!(
        entities.abs_diff(size) < size / 8,
        "{} has {entities} entities, not {size}",
        game.name
    );
    times
}

/// The median, the mean and the worst of some frames' times, each at its best over several plays.
pub fn summarise(plays: impl IntoIterator<Item = Vec<f64>>) -> [f64; 3] {
    let best = |a: Vec<f64>, b: Vec<f64>| a.into_iter().zip(b).map(|(a, b)| a.min(b)).collect();
    let mut times = plays.into_iter().reduce(best).expect("it was played");
    times.sort_by(f64::total_cmp);
    [times[times.len() / 2], times.iter().sum::<f64>() / times.len() as f64, times[times.len() - 1]]
}

fn table_row(game: &Game, size: usize, plays: usize) -> String {
    let plays: Vec<_> = (0..plays).map(|_| play(game, size)).collect();
    let ways = [0, 1, 2].map(|way| summarise(plays.iter().map(|play| play[way].clone())));
    let times = ways.map(|[median, _, worst]| format!("{} / {}", number(median), number(worst)));
    let ratios = [1, 2]
        .map(|way| format!("{:.2} ({:.2})", ways[way][0] / ways[0][0], ways[way][1] / ways[0][1]));
    format!(
        "| {} | {} | {} | {} |",
        game.title,
        number(size as f64),
        times.join(" | "),
        ratios.join(" | ")
    )
}

/// Runs what the command line selects.
pub fn run(games: &[Game]) {
    let is_test = given("--test") || !given("--bench");
    let plays = if given("--quick") || is_test { 1 } else { PLAYS };
    let mut criterion = criterion();

    let mut rows = Vec::new();
    for (game, size) in games.iter().flat_map(|game| SIZES.map(|size| (game, size))) {
        if is_test && size > SIZES[0] {
            continue;
        }
        let mut group = criterion.benchmark_group(format!("{}/{size}", game.name));
        group.sampling_mode(SamplingMode::Flat);
        let mut selected = 0;
        for (way, set_up) in WAYS.into_iter().zip(game.ways) {
            let mut session = None;
            group.bench_function(way, |bencher| {
                let session = session.get_or_insert_with(|| Session::warmed_up(set_up, size));
                bencher.iter_custom(|frames| (0..frames).map(|_| session.timed_frame()).sum());
            });
            selected += usize::from(session.is_some());
        }
        if selected == WAYS.len() && !given("--profile-time") {
            rows.push(table_row(game, size, plays));
        }
    }
    if is_test || rows.is_empty() {
        return;
    }
    println!(
        "\nMedian and worst frame in µs. A ratio is the rival's median (mean) over segue's.\n"
    );
    println!("| Game | Entities | segue | Boxed | By hand | Against boxed | Against by hand |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |\n{}", rows.join("\n"));
    if rows.len() == games.len() * SIZES.len() {
        let [median, _, worst] = summarise((0..plays).map(|_| growth::play())).map(number);
        println!("\nA crowd that grows to 1,000,000: median {median} µs, worst {worst} µs.");
    }
}
