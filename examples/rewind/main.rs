//! A small game that can run backwards and be saved in any frame, because its behaviour is all scripts.
//!
//! ```text
//! cargo run --features save --example rewind
//! cargo run --features save --example rewind -- --screenshot rewind.png
//! ```
//!
//! Arrows or WASD move, and Space stuns the turrets nearby, which you can then ram. Hold R to rewind.
//! F5 saves to `rewind.save` in the current directory, F9 loads it, and Enter begins a new game.
//! Start reading at `game/enemies.rs`.

#![feature(coroutines)]

mod draw;
mod game;
#[path = "../window/mod.rs"]
mod window;

use draw::View;
use game::{ARENA, DT, Game, Input, autopilot};
use macroquad::prelude::*;
use std::{env, path::Path};

const SAVE_FILE: &str = "rewind.save";

fn main() {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.as_slice() {
        [] => window::open(ARENA, play()),
        [flag, file] if flag == "--screenshot" && file.ends_with(".png") => {
            window::open(ARENA, screenshot(file.clone()));
        }
        _ => window::fail("usage: rewind [--screenshot FILE.png]"),
    }
}

async fn play() {
    let (mut game, mut view) = (Game::new(), View::new());
    let mut owed = 0.0;
    loop {
        if is_key_pressed(KeyCode::Enter) {
            game = Game::new();
        }
        if is_key_pressed(KeyCode::F5) {
            view.announce(match game.save(Path::new(SAVE_FILE)).as_deref() {
                Ok([]) => format!("Saved to {SAVE_FILE}"),
                Ok([problem, ..]) => format!("Saved to {SAVE_FILE}, but {problem}"),
                Err(error) => format!("Cannot save to {SAVE_FILE}: {error}"),
            });
        }
        if is_key_pressed(KeyCode::F9) {
            view.announce(match game.load(Path::new(SAVE_FILE)).as_deref() {
                Ok([]) => format!("Loaded {SAVE_FILE}"),
                Ok([problem, ..]) => format!("Loaded {SAVE_FILE}, but {problem}"),
                Err(error) => format!("Cannot load {SAVE_FILE}: {error}"),
            });
        }

        // The game moves in steps of one length, whatever the rate of the display.
        let rewinding = is_key_down(KeyCode::R);
        owed += get_frame_time().min(0.1);
        while owed >= DT {
            owed -= DT;
            if rewinding { game.step_back() } else { game.step(keyboard()) }
        }
        view.draw(&game, rewinding);
        next_frame().await;
    }
}

fn keyboard() -> Input {
    use KeyCode::*;
    let held = |keys: [KeyCode; 2]| f32::from(keys.into_iter().any(is_key_down));
    Input {
        steer: vec2(held([Right, D]) - held([Left, A]), held([Down, S]) - held([Up, W])),
        pulse: is_key_down(Space),
    }
}

/// Plays the same few seconds every time, rewinds a little, and saves the last frame.
async fn screenshot(file: String) {
    let (mut game, view) = (Game::new(), View::new());
    (0..400).for_each(|frame| game.step(autopilot(frame)));
    (0..40).for_each(|_| game.step_back());
    view.draw(&game, true);
    window::save_picture(&file);
}
