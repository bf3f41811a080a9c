//! A frame of many hours, as after a laptop has slept, costs a repeat some turns and not its life.

use std::cell::RefCell;
use std::sync::Once;

use crate::game::*;

const PERIOD: f64 = 1.0 / 60.0;

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Keeps the lines of each test apart, by its thread.
struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        if record.level() == log::Level::Warn {
            WARNINGS.with_borrow_mut(|lines| lines.push(record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

struct Turns(u32);

fn turn(cx: Ctx) {
    cx.resource(|turns: &mut Turns| turns.0 += 1);
}

fn beats() -> impl Behaviour {
    co!(|cx| loop {
        yield wait::seconds(PERIOD);
        turn(cx);
    })
}

/// Plays a frame of eight hours, in which 1,728,000 turns are due, and then a second of short frames.
#[track_caller]
fn expect_dropped_turns(config: Config, repeat: impl Behaviour) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        log::set_logger(&Logger).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
    });
    let (mut game, _) = game_with(config);
    game.resources.insert(Turns(0));
    let id = game.go(repeat);
    let turns = |game: &Game| std::mem::take(&mut game.resources.get_mut::<Turns>().unwrap().0);

    game.run(1, 8.0 * 3600.0);
    game.expect_failures(&[]);
    let made_up = turns(&game);
    assert!(made_up.abs_diff(1_000_000) <= 1, "{made_up} turns");

    game.run(10, 0.1);
    let later = turns(&game);
    assert!(later.abs_diff(60) <= 1, "{later} turns");
    assert!(game.co().is_alive(id));
    let warnings = WARNINGS.take();
    assert!(
        matches!(&warnings[..], [line] if line.contains("dropped the other 12133 seconds")),
        "{warnings:?}"
    );
}

/// Lets game time follow a frame of any length.
fn uncut() -> Config {
    Config::new().longest_frame(f64::INFINITY).fixed_step(1e9)
}

#[test]
fn a_real_time_repeat_drops_the_turns_past_the_limit_and_lives_on() {
    expect_dropped_turns(Config::new(), real_time(every(PERIOD, turn)));
}

#[test]
fn a_game_time_repeat_drops_the_turns_past_the_limit_and_lives_on() {
    expect_dropped_turns(uncut(), every(PERIOD, turn));
}

#[test]
fn a_real_time_loop_under_no_drift_drops_the_turns_past_the_limit_and_lives_on() {
    expect_dropped_turns(Config::new(), real_time(no_drift(beats())));
}

#[test]
fn a_game_time_loop_under_no_drift_drops_the_turns_past_the_limit_and_lives_on() {
    expect_dropped_turns(uncut(), no_drift(beats()));
}

#[test]
fn a_repeat_under_no_drift_drops_the_turns_past_the_limit_and_lives_on() {
    expect_dropped_turns(Config::new(), real_time(no_drift(every(PERIOD, turn))));
}
