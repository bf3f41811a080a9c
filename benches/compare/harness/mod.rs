//! Runs rows and turns their samples into figures.
//!
//! criterion times each contender alone; that gives filters, profiling and comparison with the
//! last run. The table comes from a second stage, in which the contenders of a group take short
//! turns, so that a slow spell of the machine falls on all of them alike. A figure is the median
//! of a contender's turns.

mod row;
mod workload;

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};

pub use row::{Comparison, Contender, Figures, Group, Method, Rival, Row};
pub use workload::{Frames, Per, Sample, Totals, Workload, timed};

const ROUNDS: usize = 25;
const TURN: Duration = Duration::from_millis(4);
const SLOW_ROUNDS: usize = 7;
const REPLAYS: usize = 3;
const REPLAY_FRAMES: usize = 1000;

/// A contender that passed criterion's filter, and so was set up.
struct Entrant<'a> {
    row: &'a Row,
    contender: Contender,
    workload: Box<dyn Workload>,
}

/// Runs what the command line selects. There are no figures when listing, testing or profiling.
pub fn measure(groups: &[Group]) -> Figures {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(250))
        .configure_from_args();
    let mut figures = Figures::default();
    for group in groups {
        let mut entrants = Vec::new();
        for row in group {
            run_alone(&mut criterion, row, &mut entrants);
        }
        if wants_figures() {
            take_turns(&mut entrants, &mut figures);
        }
        for entrant in &entrants {
            check(entrant.row, entrant.contender, &*entrant.workload);
        }
    }
    figures
}

fn wants_figures() -> bool {
    let given = |flag| std::env::args().any(|arg| arg.starts_with(flag));
    given("--bench") && !["--test", "--list", "--profile-time"].into_iter().any(given)
}

fn check(row: &Row, contender: Contender, workload: &dyn Workload) {
    let (done, expected) = workload.audit();
    let name = format!("{}/{}", row.id, contender.id());
    assert!(expected > 0, "{name} was given no work");
    assert_eq!(done, expected, "{name} did the wrong amount of work");
}

fn run_alone<'a>(criterion: &mut Criterion, row: &'a Row, entrants: &mut Vec<Entrant<'a>>) {
    let mut group = criterion.benchmark_group(&row.id);
    group.sampling_mode(SamplingMode::Flat);
    for (contender, set_up) in &row.entries {
        let mut workload = None;
        group.bench_function(contender.id(), |bencher| {
            let workload = workload.get_or_insert_with(set_up);
            bencher.iter_custom(|steps| workload.run(steps).time);
        });
        entrants.extend(workload.map(|workload| Entrant { row, contender: *contender, workload }));
    }
}

fn take_turns(entrants: &mut [Entrant], figures: &mut Figures) {
    let slow = entrants.iter().any(|e| e.row.method == Method::FewTurns);
    let steps: Vec<_> = entrants.iter_mut().map(steps_in_a_turn).collect();
    let mut samples = vec![Vec::new(); entrants.len()];
    for _ in 0..if slow { SLOW_ROUNDS } else { ROUNDS } {
        for ((entrant, &steps), samples) in entrants.iter_mut().zip(&steps).zip(&mut samples) {
            // The other contenders have had the caches since this one's last turn.
            entrant.workload.run(entrant.row.cycle.max(steps / 2));
            samples.push(entrant.workload.run(steps).nanos_per_op());
        }
    }
    for (entrant, mut samples) in entrants.iter().zip(samples) {
        let (row, contender) = (entrant.row, entrant.contender);
        if row.method == Method::WorstFrames {
            let mut frames = replay(row, contender);
            figures.insert(&row.id, contender, quantile(&mut frames, 0.99));
            figures.insert(&row.median_id(), contender, quantile(&mut frames, 0.5));
        } else {
            figures.insert(&row.id, contender, quantile(&mut samples, 0.5));
        }
    }
}

fn steps_in_a_turn(entrant: &mut Entrant) -> u64 {
    let mut steps = 1;
    loop {
        let start = Instant::now();
        entrant.workload.run(steps);
        if start.elapsed() >= TURN {
            return steps;
        }
        steps *= 2;
    }
}

/// The time of each frame, at its best over identical runs. A spike of the scheduler's own comes
/// in the same frame of every run and is kept; an interruption by the machine is not.
fn replay(row: &Row, contender: Contender) -> Vec<f64> {
    let mut best = vec![f64::INFINITY; REPLAY_FRAMES];
    for _ in 0..REPLAYS {
        let mut workload = row.set_up(contender);
        for frame in &mut best {
            *frame = frame.min(workload.run(1).time.as_nanos() as f64);
        }
        check(row, contender, &*workload);
    }
    best
}

fn quantile(samples: &mut [f64], share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}
