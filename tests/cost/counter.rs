//! Counts the instructions of a test by running it again under valgrind.

use std::path::Path;
use std::process::{self, Command};
use std::{env, fs, thread};

use crate::game::*;

/// Tells a test that it is being counted, and at what size.
const SIZE: &str = "SEGUE_COST_SIZE";

/// The first run takes the fixed costs out of the other two. The last is small enough that quadratic work ends.
const SIZES: [usize; 3] = [20, 500, 4000];

/// Asserts that the instructions of `work` grow in proportion to the size that it is given, or as `n log n` at worst.
///
/// The whole test is run again for each size, so it can call this only once, and on its own thread.
#[track_caller]
pub fn expect_linear(work: impl FnOnce(usize)) {
    expect_growth_under(1.4, work);
}

/// Like [`expect_linear`], but it allows `n log² n`.
#[track_caller]
pub fn expect_nearly_linear(work: impl FnOnce(usize)) {
    expect_growth_under(1.9, work);
}

/// Limits how many times dearer an item is in the last run than in the second. That is 1 for linear work, 1.3 for
/// `n log n`, 1.8 for `n log² n`, and nearly 8 for quadratic work.
#[track_caller]
fn expect_growth_under(limit: f64, work: impl FnOnce(usize)) {
    if let Ok(size) = env::var(SIZE) {
        work(size.parse().unwrap());
        println!("{SIZE}={size}");
        process::exit(0);
    }
    let counts = SIZES.map(instructions);
    let [small, large] =
        [1, 2].map(|run| (counts[run] - counts[0]) as f64 / (SIZES[run] - SIZES[0]) as f64);
    let report = format!(
        "an item takes {small:.0} instructions among {}, and {large:.0} among {}",
        SIZES[1], SIZES[2]
    );
    println!("{report}");
    assert!(small > 0.0 && large > 0.0, "the work does not depend on its size: {report}");
    assert!(large < small * limit, "the work is not linear: {report}");
}

/// The instructions of a process that runs only the current test, at this size.
fn instructions(size: usize) -> i64 {
    let test = thread::current().name().expect("a test's thread has its name").to_owned();
    let file = format!("{}-{}.cachegrind", test.replace("::", "-"), process::id());
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file);
    let output = Command::new("valgrind")
        .args(["--quiet", "--tool=cachegrind", "--cache-sim=no"])
        .arg(format!("--cachegrind-out-file={}", file.display()))
        .arg(env::current_exe().unwrap())
        .args(["--exact", &test, "--nocapture"])
        .env(SIZE, size.to_string())
        .env("RUST_BACKTRACE", "0")
        .output()
        .expect("these tests need valgrind");
    let counts = fs::read_to_string(&file);
    _ = fs::remove_file(&file);
    let [said, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(
        output.status.success() && said.contains(&format!("{SIZE}={size}")),
        "`{test}` did not finish at a size of {size}:\n{said}{errors}"
    );
    let total = |line: &str| line.strip_prefix("summary:")?.trim().parse().ok();
    counts.unwrap().lines().find_map(total).expect("cachegrind writes a summary")
}

/// Starts a crowd, and stops each member by its id. It may first look for that id among the others.
fn stop_each(size: usize, searches: bool) {
    let (mut game, _) = game();
    let ids: Vec<_> =
        (0..size).map(|_| game.co().start(Start::global(), wait::forever())).collect();
    game.tenths(1);
    for id in &ids {
        assert!(!searches || ids.contains(id));
        game.co().stop(*id);
    }
    game.tenths(1);
    assert!(game.co().is_empty());
}

#[test]
fn linear_work_is_accepted() {
    expect_linear(|size| stop_each(size, false));
}

#[test]
fn the_same_work_with_a_search_for_each_item_is_rejected() {
    expect_panic("the work is not linear", || expect_linear(|size| stop_each(size, true)));
}

#[test]
fn work_that_fails_is_rejected() {
    expect_panic("did not finish at a size of 20", || expect_linear(|size| assert_eq!(size, 0)));
}
