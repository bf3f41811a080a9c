//! Whack the moles, in a macroquad window.
//!
//! `cargo run -p segue_plain --release --example moles`

#![feature(coroutines)]

use std::any::Any;

use macroquad::prelude::*;
use segue_plain::prelude::*;

const HOLES: usize = 9;
const RADIUS: f32 = 55.0;

struct Mole {
    /// From 0 to 1.
    height: f32,
    life: Life,
}

#[derive(Default)]
struct Lawn {
    holes: [Option<Mole>; HOLES],
    hits: u32,
    misses: u32,
}

impl Game for Lawn {
    fn life(&self, hole: Entity) -> Option<&Life> {
        Some(&self.holes[hole.0 as usize].as_ref()?.life)
    }

    fn get(&mut self, hole: Entity) -> Option<&mut dyn Any> {
        Some(self.holes[hole.0 as usize].as_mut()?)
    }
}

impl Lawn {
    /// Dropping a mole stops its behaviour, so it never counts as a miss.
    fn whack(&mut self, hole: usize) {
        self.hits += u32::from(self.holes[hole].take().is_some());
    }
}

fn peek() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        yield_from!(tween(0.2, |cx, t| cx.with(|mole: &mut Mole| mole.height = t)));
        yield wait::seconds(0.8);
        yield_from!(tween(0.2, |cx, t| cx.with(|mole: &mut Mole| mole.height = 1.0 - t)));
        cx.world(|lawn: &mut Lawn| {
            lawn.holes[cx.entity().0 as usize] = None;
            lawn.misses += 1;
        });
    }
}

fn dig() -> impl Behaviour {
    every(0.6, |cx| {
        let hole = rand::gen_range(0, HOLES);
        if cx.world(|lawn: &mut Lawn| lawn.holes[hole].is_none()) {
            cx.world(|lawn: &mut Lawn| {
                lawn.holes[hole] = Some(Mole { height: 0.0, life: Life::new() })
            });
            cx.start(Entity(hole as u64), peek());
        }
    })
}

#[macroquad::main("Moles")]
async fn main() {
    let (mut lawn, mut co) = (Lawn::default(), Coroutines::new());
    co.start(Start::global(), dig());
    loop {
        co.frame(&mut lawn, get_frame_time());
        clear_background(DARKGREEN);
        for hole in 0..HOLES {
            let centre = vec2(screen_width(), screen_height())
                * (vec2((hole % 3) as f32, (hole / 3) as f32) + 1.0)
                / 4.0;
            if is_mouse_button_pressed(MouseButton::Left)
                && centre.distance(mouse_position().into()) < RADIUS
            {
                lawn.whack(hole);
            }
            draw_circle(centre.x, centre.y, RADIUS, BLACK);
            lawn.holes[hole].iter().for_each(|mole| {
                draw_circle(centre.x, centre.y, 0.9 * RADIUS * mole.height, BROWN)
            });
        }
        draw_text(format!("{} hits, {} misses", lawn.hits, lawn.misses), 20.0, 40.0, 36.0, WHITE);
        next_frame().await;
    }
}

#[test]
fn a_mole_that_is_hit_is_no_miss() {
    let (mut lawn, mut co) = (Lawn::default(), Coroutines::new());
    co.start(Start::global(), timeout(0.65, dig()));
    (0..8).for_each(|_| co.frame(&mut lawn, 0.1));
    (0..HOLES).for_each(|hole| lawn.whack(hole));
    (0..30).for_each(|_| co.frame(&mut lawn, 0.1));
    assert_eq!((lawn.hits, lawn.misses, co.len()), (1, 0, 0));
}
