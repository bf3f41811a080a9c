//! Score, health, the footer, the pause menu and the loading screen.

use super::lettering::{Align, write};
use super::neon::pen;
use super::palette::*;
use super::scene;
use crate::game::{ARENA, CENTRE, Choice, Kind, Menu, Screen, find};
use legion::World;
use macroquad::prelude::*;
use segue::Coroutines;
use std::time::Duration;

const KEYS: [(&str, &str); 5] = [
    ("ARROWS", "move"),
    ("SPACE", "fire"),
    ("P", "pause"),
    ("G", "100,000 stars"),
    ("TAB", "live table"),
];

pub fn loading(filled: f32) {
    write("SEGUE", CENTRE - vec2(0.0, 60.0), Align::Centre, 96.0, CYAN);
    bar(CENTRE + vec2(0.0, 50.0), filled, ROSE);
    write("CHARTING THE STARS", CENTRE + vec2(0.0, 90.0), Align::Centre, 12.0, ICE);
}

pub fn status(world: &World, screen: &Screen) {
    write("SEGUE", vec2(32.0, 42.0), Align::Left, 27.0, CYAN);
    write(&format!("{:06}", screen.score), vec2(ARENA.x - 32.0, 42.0), Align::Right, 21.0, AMBER);
    if let Some((_, health)) = find(world, Kind::Player) {
        for life in 0..health.left {
            scene::ship(vec2(42.0 + 29.0 * life as f32, 86.0), 0.45, CYAN.with_alpha(0.7));
        }
    }
    write(&format!("LEVEL {}", screen.level), vec2(ARENA.x - 32.0, 78.0), Align::Right, 12.0, ICE);
    if let Some((_, health)) = find(world, Kind::Boss) {
        bar(vec2(CENTRE.x, 42.0), health.left as f32 / health.full as f32, ROSE);
    }
    if let Some(banner) = &screen.banner {
        write(&banner.text, CENTRE, Align::Centre, 60.0, CYAN.with_alpha(banner.opacity));
    }
}

pub fn menu(menu: &Menu) {
    let top = vec2(CENTRE.x, -340.0 + 580.0 * menu.slide);
    write("PAUSED", top, Align::Centre, 60.0, CYAN);
    for (row, choice) in Choice::ALL.into_iter().enumerate() {
        let at = top + vec2(0.0, 110.0 + 56.0 * row as f32);
        let chosen = choice == menu.choice;
        let colour = if chosen { AMBER } else { ICE.with_alpha(0.5) };
        write(&format!("{choice:?}"), at, Align::Centre, 24.0, colour);
        if chosen {
            pen(AMBER, 2.0).polygon(at - vec2(130.0 - 14.0 * menu.pulse, 0.0), 10.0, 3, 0.0);
        }
    }
}

pub fn footer(coroutines: &Coroutines, scheduler_time: Duration) {
    shade(Rect::new(0.0, ARENA.y - 40.0, ARENA.x, 40.0), 0.85);
    let mut at = vec2(32.0, ARENA.y - 16.0);
    for (key, action) in KEYS {
        at.x += print(key, at, TEXT) + 7.0;
        at.x += print(action, at, MUTED) + 21.0;
    }
    let millis = scheduler_time.as_secs_f64() * 1000.0;
    let cost = format!("{} coroutines in {millis:.2} ms a frame", coroutines.len());
    at.x = ARENA.x - 32.0 - measure_text(&cost, None, 16, 1.0).width;
    print(&cost, at, MINT);
}

/// Prints small text, and gives its width.
pub fn print(text: &str, at: Vec2, colour: Color) -> f32 {
    draw_text(text, at.x, at.y, 16.0, colour).width
}

pub fn shade(area: Rect, opacity: f32) {
    draw_rectangle(area.x, area.y, area.w, area.h, NIGHT.with_alpha(opacity));
}

fn bar(centre: Vec2, filled: f32, colour: Color) {
    let (left, right) = (centre - vec2(230.0, 0.0), centre + vec2(230.0, 0.0));
    pen(colour.with_alpha(0.2), 5.0).line(left, right);
    pen(colour, 5.0).line(left, left.lerp(right, filled));
}
