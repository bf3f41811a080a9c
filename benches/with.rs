//! The instructions that one `cx.with` takes, on whichever host this is built for. It needs valgrind.
//!
//! `cargo bench -p segue -p bevy_segue -p segue_plain --bench with`

#![feature(coroutines)]

#[cfg(segue_host = "bevy")]
extern crate bevy_segue as segue;
#[cfg(segue_host = "plain")]
extern crate segue_plain as segue;

#[macro_use]
#[path = "../tests/support/game.rs"]
mod game;

use std::process::Command;

use game::*;

const ENTITIES: usize = 1000;
const FRAMES: usize = 100;

#[inline(never)]
fn bump(cx: Ctx) {
    cx.with(|count: &mut Of<usize>| count.0 += 1);
}

/// Each coroutine calls `bump` this many times in each frame.
fn play(calls: usize) {
    let (mut game, _) = game();
    let entities = [(); ENTITIES].map(|()| game.world.push((Of(0_usize),)));
    for entity in entities {
        game.co().start(
            entity,
            co!(|cx| loop {
                (0..calls).for_each(|_| bump(cx));
                yield wait::next_frame();
            }),
        );
    }
    game.run(FRAMES, 0.01);
    assert_eq!(game.get::<Of<usize>>(entities[0]).0, calls * FRAMES);
}

fn instructions(calls: usize) -> usize {
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
        .arg(std::env::current_exe().unwrap());
    let output =
        valgrind.env("SEGUE_CALLS", calls.to_string()).output().expect("valgrind is installed");
    let report = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}");
    let count = report
        .split_once("Collected :")
        .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    count.expect("callgrind reports its count")
}

fn main() {
    match std::env::var("SEGUE_CALLS") {
        Ok(calls) => play(calls.parse().expect("it is a number")),
        Err(_) => {
            let each =
                (instructions(11) - instructions(1)) as f64 / (10 * ENTITIES * FRAMES) as f64;
            println!("{}: {each:.0} instructions for each `cx.with`", env!("CARGO_PKG_NAME"));
        }
    }
}
