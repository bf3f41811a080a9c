//! A game that is a plain struct gives its candles behaviours. It needs no window.
//!
//! `cargo run -p segue_plain --example quickstart`

#![feature(coroutines)]

use std::any::Any;
use std::collections::BTreeMap;

use segue_plain::prelude::*;

struct Candle {
    wax: u32,
    /// The candle's coroutines stop when this is dropped.
    life: Life,
}

#[derive(Default)]
struct Room {
    candles: BTreeMap<Entity, Candle>,
    burnt_down: u32,
}

impl Game for Room {
    fn life(&self, entity: Entity) -> Option<&Life> {
        Some(&self.candles.get(&entity)?.life)
    }

    fn get(&mut self, entity: Entity) -> Option<&mut dyn Any> {
        Some(self.candles.get_mut(&entity)?)
    }
}

fn burn() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        let _smoke = cx.defer(|cx| println!("{:.1} s  candle {} is out", cx.time(), cx.entity().0));
        while cx.with(|candle: &Candle| candle.wax > 0) {
            yield wait::seconds(0.5);
            cx.with(|candle: &mut Candle| candle.wax -= 1);
        }
        cx.world(|room: &mut Room| room.burnt_down += 1);
    }
}

fn main() {
    let (mut room, mut co) = (Room::default(), Coroutines::new());
    for (number, wax) in [(1, 2), (2, 3), (3, 100)] {
        room.candles.insert(Entity(number), Candle { wax, life: Life::new() });
        co.start(Entity(number), burn());
    }
    for frame in 0..180 {
        if frame == 120 {
            room.candles.remove(&Entity(3));
        }
        co.frame(&mut room, 1.0 / 60.0);
    }

    assert!(room.burnt_down == 2 && co.is_empty());
    println!("All three behaviours have ended.");
}

#[test]
fn two_candles_burn_down_and_one_is_taken_away() {
    main();
}
