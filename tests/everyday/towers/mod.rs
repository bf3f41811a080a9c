//! One tower defence, written as behaviours and as scripts.

mod behaviours;
mod rules;
pub mod scripts;

use rules::{BASE, TOWERS};

use crate::game::*;

pub const FRAMES: u32 = 180;

/// The second and the third come during the first wave, and must not call the next one early.
const PRESSES: [u32; 5] = [3, 5, 6, 60, 95];

fn build(game: &mut Game) -> (Entity, [Entity; 2]) {
    (
        game.spawn(Thing { name: BASE, hp: 100, ..Thing::default() }),
        TOWERS.map(|name| game.add(name)),
    )
}

/// What the player does before a frame of the scripts' game.
pub fn input(game: &mut Game, frame: u32) {
    if frame == 1 {
        let (base, towers) = build(game);
        scripts::start(&mut game.co(), base, towers);
    } else if PRESSES.contains(&frame) {
        game.co().send(Target::all(), Press(frame));
    }
}

/// What is said in a frame, and the things after it, in an order that does not depend on the host or on the kind of coroutine.
pub fn outcome(game: &mut Game) -> String {
    let mut said = Vec::from_iter(game.tenths(1).split_whitespace().map(str::to_owned));
    said.extend(
        game.things()
            .iter()
            .map(|(_, it)| format!("[{} {} {:.2} {:?}]", it.name, it.hp, it.x, it.bag)),
    );
    said.sort();
    said.join(" ")
}

#[test]
fn the_scripts_play_as_the_behaviours_do() {
    let [mut ordinary, mut saved] = [(); 2].map(|()| Game::new(scripts::release));
    let (base, towers) = build(&mut ordinary);
    let (level, mut all) = (behaviours::start(&mut ordinary.co(), base, towers), String::new());
    for frame in 1..=FRAMES {
        if PRESSES.contains(&frame) {
            level.button.emit(frame);
        }
        let expected = outcome(&mut ordinary);
        input(&mut saved, frame);
        assert_eq!(outcome(&mut saved), expected, "in frame {frame}");
        let is_crowded = saved.co().inspect().iter().any(|row| row.permits.len() == 2);
        all += &format!("{expected} {}\n", if is_crowded { "crowded" } else { "" });
    }
    for event in ["flash21:1@", "quest@", "hud@", "alarm@", "crowded", "ear of 2"] {
        assert!(all.contains(event), "the game never came to `{event}`");
    }
}

#[test]
fn the_scripts_play_the_same_if_they_are_loaded_or_rolled_back_in_every_frame() {
    assert!(play(scripts::release, FRAMES, input).contains("quest@"));
}

#[test]
fn the_scripts_take_at_most_a_third_more_lines() {
    let count = |code: &str| {
        code.lines().filter(|line| !line.is_empty() && !line.starts_with("//")).count()
    };
    let [behaviours, scripts] =
        [include_str!("behaviours.rs"), include_str!("scripts.rs")].map(count);
    assert!(3 * scripts <= 4 * behaviours, "{scripts} lines against {behaviours}");
}
