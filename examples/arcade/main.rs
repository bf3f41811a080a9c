//! A small shooter whose behaviour is all coroutines.
//!
//! ```text
//! cargo run --release --example arcade
//! cargo run --release --example arcade -- --screenshot arcade.png    # add --table for the live table
//! ```
//!
//! Arrows or WASD move, Space fires, P or Escape pauses, G adds 100,000 scripted stars,
//! and Tab shows the live coroutines. Start reading at `game/flow.rs`.

#![feature(coroutines)]

mod draw;
mod game;
#[path = "../window/mod.rs"]
mod window;

use draw::View;
use game::{ARENA, Button, Game, Input, Screen, autopilot};
use macroquad::prelude::*;
use segue::Config;
use std::env;

fn main() {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.as_slice() {
        [] => window::open(ARENA, play()),
        [flag, file, rest @ ..]
            if flag == "--screenshot"
                && file.ends_with(".png")
                && (rest.is_empty() || rest == ["--table"]) =>
        {
            window::open(ARENA, screenshot(file.clone(), !rest.is_empty()));
        }
        _ => window::fail("usage: arcade [--screenshot FILE.png [--table]]"),
    }
}

async fn play() {
    let mut game = Game::new(Config::new());
    let mut view = View::new();
    loop {
        view.show_table ^= is_key_pressed(KeyCode::Tab);
        game.frame(keyboard(), get_frame_time());
        if game.resource::<Screen>().quit {
            break;
        }
        view.draw(&game);
        next_frame().await;
    }
}

fn keyboard() -> Input {
    use KeyCode::*;
    let held = |keys: [KeyCode; 2]| f32::from(keys.into_iter().any(is_key_down));
    let button = |key| match key {
        P | Escape => Some(Button::Pause),
        G => Some(Button::Swarm),
        Up | W => Some(Button::Up),
        Down | S => Some(Button::Down),
        Enter => Some(Button::Confirm),
        _ => None,
    };
    Input {
        steer: vec2(held([Right, D]) - held([Left, A]), held([Down, S]) - held([Up, W])),
        fire: is_key_down(Space),
        pressed: get_keys_pressed().into_iter().filter_map(button).collect(),
    }
}

/// Plays the same few seconds every time, and saves the last frame.
async fn screenshot(file: String, show_table: bool) {
    let mut game = Game::new(Config::new().inline_jobs());
    let mut view = View::new();
    view.show_table = show_table;
    for frame in 0..430 {
        // The table measures the frame between two drawings.
        if show_table && frame == 429 {
            view.draw(&game);
        }
        let mut input = autopilot(&game.world);
        input.pressed.extend((frame == 120).then_some(Button::Swarm));
        game.frame(input, 1.0 / 60.0);
    }
    view.draw(&game);
    window::save_picture(&file);
}
