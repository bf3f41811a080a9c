//! Each test plays the autopilot's game, and compares it frame by frame with an undisturbed one.

use super::*;
use legion::IntoQuery;
use std::{env, fs, ops::Range, path::PathBuf, process};

const END: u32 = 400;

/// Describes all that can be seen, without entity ids or the order of the archetypes.
fn describe(game: &Game) -> String {
    let mut all = <(&Body, Option<&Player>, Option<&Turret>, Option<&Pulse>)>::query();
    let mut entities: Vec<_> = all.iter(&game.world).map(|parts| format!("{parts:?}")).collect();
    entities.sort();
    format!("{:?} {entities:?}", game.status())
}

fn play(game: &mut Game, frames: Range<u32>) -> Vec<String> {
    let step = |frame| {
        game.step(autopilot(frame));
        describe(game)
    };
    frames.map(step).collect()
}

/// A directory that is removed when the test ends.
struct Scratch(PathBuf);

impl Scratch {
    fn new(test: &str) -> Self {
        let path = env::temp_dir().join(format!("segue-rewind-{}-{test}", process::id()));
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

#[test]
fn the_autopilot_stuns_and_rams_a_turret_and_survives() {
    let mut game = Game::new();
    let frames = play(&mut game, 0..END);
    assert!(frames.iter().any(|frame| frame.contains("stunned: true")));
    assert!(game.status().score > 0 && !game.status().hit, "{:?}", game.status());
}

#[test]
fn rewinding_and_replaying_gives_the_same_game() {
    let mut game = Game::new();
    let expected = play(&mut game, 0..END);
    for to in (0..END).step_by(37).rev() {
        (to..END).for_each(|_| game.step_back());
        assert!(play(&mut game, to..END) == expected[to as usize..], "from frame {to}");
    }
}

#[test]
fn a_future_that_was_rewound_leaves_no_trace() {
    let mut game = Game::new();
    let expected = play(&mut Game::new(), 0..END);
    for from in (0..END).step_by(20) {
        (0..30).for_each(|_| game.step(Input { steer: Vec2::NEG_ONE, pulse: true }));
        while *game.history.frames().unwrap().end() > u64::from(from) {
            game.step_back();
        }
        assert!(play(&mut game, from..from + 20) == expected[from as usize..][..20], "at {from}");
    }
}

#[test]
fn a_hit_stops_time_until_a_rewind() {
    let mut game = Game::new();
    (0..3000).for_each(|_| game.step(Input { steer: Vec2::X, pulse: false }));
    assert!(game.status().hit);
    game.step_back();
    assert!(!game.status().hit);
}

#[test]
fn the_history_is_bounded() {
    let mut game = Game::new();
    for frame in 0..HISTORY as u32 + 50 {
        game.resources.insert(Status::default()); // This undoes any hit.
        game.step(autopilot(frame));
    }
    assert_eq!(game.history_filled(), 1.0);
}

#[test]
fn a_quicksave_plays_on_identically_in_a_fresh_game_and_in_a_used_one() {
    let scratch = Scratch::new("identical");
    let path = scratch.0.join("save");
    let (mut used, mut original) = (Game::new(), Game::new());
    let expected = play(&mut used, 0..END);
    for from in (0..END).step_by(40) {
        original.save(&path).unwrap();
        for game in [&mut Game::new(), &mut used] {
            assert_eq!(game.load(&path).unwrap(), []);
            assert!(play(game, from..END) == expected[from as usize..], "from frame {from}");
        }
        play(&mut original, from..from + 40);
    }
}

#[test]
fn a_missing_or_damaged_file_is_refused_and_the_game_is_untouched() {
    let scratch = Scratch::new("damaged");
    let path = scratch.0.join("save");
    let mut game = Game::new();
    play(&mut game, 0..100);
    assert!(game.load(&path).is_err());
    game.save(&path).unwrap();
    play(&mut game, 100..200);

    let good = fs::read(&path).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    let foreign = segue::save::add_checksum(b"[1, 2]".into());
    for bad in [&flipped[..], &good[..good.len() / 2], &foreign, &[]] {
        fs::write(&path, bad).unwrap();
        assert!(game.load(&path).is_err());
    }
    assert_eq!(game.history.frames(), Some(0..=200));
    assert!(play(&mut game, 200..END) == play(&mut Game::new(), 0..END)[200..]);
}

#[test]
fn replaying_every_script_after_every_frame_changes_nothing() {
    let mut game = Game::new();
    for (frame, expected) in (0..).zip(play(&mut Game::new(), 0..END)) {
        game.step(autopilot(frame));
        assert_eq!(segue::save::replay_all(&mut game.world, &mut game.resources), Ok(vec![]));
        assert_eq!(describe(&game), expected, "in frame {frame}");
    }
}
