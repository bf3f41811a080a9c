//! The live table: what every coroutine is waiting for.

use super::hud::{print, shade};
use super::palette::*;
use macroquad::prelude::*;
use segue::Coroutines;
use std::collections::HashMap;

/// Of the coroutines started by one line of code, the table shows this many.
const SAMPLES: usize = 2;
const ROWS: usize = 42;
const ROW_HEIGHT: f32 = 13.0;

#[derive(Default)]
pub struct Table {
    text: String,
    stale_at: f64,
}

impl Table {
    pub fn draw(&mut self, coroutines: &Coroutines, now: f64) {
        if now >= self.stale_at {
            self.text = describe(coroutines);
            // `inspect` visits every coroutine, so the more there are the more rarely we ask.
            self.stale_at = now + coroutines.len() as f64 / 200_000.0;
        }
        let rows = self.text.lines().take(ROWS);
        let height = ROW_HEIGHT * (rows.clone().count() + 1) as f32;
        shade(Rect::new(20.0, 108.0, 740.0, height), 0.92);
        for (i, row) in rows.enumerate() {
            let colour = if i == 0 {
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

fn describe(coroutines: &Coroutines) -> String {
    let mut started_at = HashMap::new();
    let sample = coroutines.inspect().filter(|info| {
        info.depth == 0 && {
            let count = started_at.entry(info.location).or_insert(0);
            *count += 1;
            *count <= SAMPLES
        }
    });
    let stats = coroutines.stats();
    format!(
        "{} coroutines ({SAMPLES} of each kind shown), {} timers, {} resumes last frame, {} KiB of pool\n{sample}",
        stats.coroutines,
        stats.timers,
        stats.resumes,
        stats.pool_bytes / 1024,
    )
}

#[test]
fn the_swarm_does_not_crowd_out_the_rest() {
    use crate::game::{Button, Game, Input};

    let mut game = Game::new(segue::Config::new().inline_jobs());
    for frame in 0..=10 {
        let pressed = Vec::from_iter((frame == 10).then_some(Button::Swarm));
        game.frame(Input { pressed, ..Input::default() }, 0.2);
    }
    let table = describe(&game.resource());
    let rows = |name| table.lines().filter(|row| row.starts_with(name)).count();
    assert_eq!([rows("revolve"), rows("patrol"), rows("steer")], [SAMPLES, 2, 1], "{table}");
    assert!(table.lines().count() <= ROWS);
}
