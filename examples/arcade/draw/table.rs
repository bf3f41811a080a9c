//! The live table: where the time goes, what has failed, and what every coroutine is waiting for.

use super::hud::{print, shade};
use super::palette::*;
use macroquad::prelude::*;
use segue::{Coroutines, Failure, Profile};
use std::collections::HashMap;

/// Of the coroutines started by one line of code, the table shows this many.
const SAMPLES: usize = 2;
/// It shows this many of the slowest behaviours.
const SLOWEST: usize = 5;
const ROWS: usize = 42;
const ROW_HEIGHT: f32 = 13.0;

#[derive(Default)]
pub struct Table {
    text: String,
    stale_at: f64,
    profile: Option<Profile>,
    failure: Option<Failure>,
}

impl Table {
    /// Measuring slows the game down, so the table measures a single frame now and then.
    fn update(&mut self, coroutines: &mut Coroutines, now: f64) {
        self.failure = coroutines.take_failures().pop().or(self.failure.take());
        if let Some(profile) = self.profile.take() {
            self.text = describe(coroutines, &profile, self.failure.as_ref());
            // `inspect` visits every coroutine, so the more there are the more rarely we ask.
            self.stale_at = now + 0.25 + coroutines.len() as f64 / 200_000.0;
        } else if now >= self.stale_at {
            self.profile = Some(coroutines.profile());
        }
    }

    pub fn draw(&mut self, coroutines: &mut Coroutines, now: f64) {
        self.update(coroutines, now);
        let rows = self.text.lines().take(ROWS);
        let height = ROW_HEIGHT * (rows.clone().count() + 1) as f32;
        shade(Rect::new(20.0, 108.0, 1240.0, height), 0.92);
        for (i, row) in rows.enumerate() {
            let colour = if i == 0 || row.starts_with("behaviour") {
                MINT
            } else if row.starts_with(' ') {
                MUTED
            } else {
                TEXT
            };
            print(row, vec2(32.0, 124.0 + ROW_HEIGHT * i as f32), colour);
        }
    }
}

fn describe(coroutines: &Coroutines, profile: &Profile, failure: Option<&Failure>) -> String {
    let mut started_at = HashMap::new();
    let sample = coroutines.inspect().filter(|info| {
        info.depth == 0 && {
            let count = started_at.entry(info.location).or_insert(0);
            *count += 1;
            *count <= SAMPLES
        }
    });
    let stats = coroutines.stats();
    let slowest: String = profile.to_string().split_inclusive('\n').take(1 + SLOWEST).collect();
    let failure = failure.map_or_else(String::new, |failure| format!("{failure}\n"));
    let text = format!(
        "{} coroutines ({SAMPLES} of each kind shown), {} timers, {} resumes last frame, {} KiB of pool\n\
         {slowest}{failure}\n{sample}",
        stats.coroutines,
        stats.timers,
        stats.resumes,
        stats.pool_bytes / 1024,
    );
    text.replace("examples/arcade/game/", "")
}

#[test]
fn the_swarm_does_not_crowd_out_the_rest() {
    use crate::game::{Button, Game, Input};

    let mut game = Game::new(segue::Config::new().inline_jobs());
    let mut table = Table::default();
    for frame in 0..=13 {
        let pressed = Vec::from_iter((frame == 10).then_some(Button::Swarm));
        game.frame(Input { pressed, ..Input::default() }, 0.2);
        table.update(&mut game.resource_mut(), f64::from(frame) * 9.0);
    }
    let table = table.text;
    let (slowest, waits) = table.split_once("\n\n").unwrap();
    assert!(
        slowest.lines().any(|row| row.starts_with("revolve") && row.contains("swarm.rs:")),
        "{table}"
    );
    assert!(waits.lines().all(|row| row.contains(" s at ")), "{table}");
    let rows = |name| waits.lines().filter(|row| row.starts_with(name)).count();
    assert_eq!([rows("revolve"), rows("patrol"), rows("steer")], [SAMPLES, 2, 1], "{table}");
    assert!(table.lines().count() <= ROWS);
}
