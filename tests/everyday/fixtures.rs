//! Each host's stored saves of the tower defence. The files in `fixtures` must never change.

use std::fs;
use std::path::{Path, PathBuf};

use crate::game::*;
use crate::towers::{FRAMES, input, outcome, scripts};

/// Between them, the saves have every kind of wait in the game.
const SAVED_AFTER: [u32; 3] = [23, 59, 127];

fn path(frame: u32, ending: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .map(|it| it.join("tests/everyday/fixtures"));
    let folder =
        { folder }.find(|it| it.exists()).expect("it is in the package or in its workspace");
    folder.join(format!("{}-{frame}.{ending}", env!("CARGO_PKG_NAME")))
}

/// Plays on from a save that was taken just before the frame after `frame`.
fn trace(game: &mut Game, frame: u32) -> String {
    let line = |frame| {
        let line = outcome(game) + "\n";
        input(game, frame + 1);
        line
    };
    (frame + 1..FRAMES.min(frame + 60)).map(line).collect()
}

#[test]
fn saves_of_format_2_load_and_play_on() {
    for frame in SAVED_AFTER {
        let mut game = Game::new(scripts::release);
        assert_eq!(game.load(&fs::read(path(frame, "save")).unwrap()), []);
        let expected = fs::read_to_string(path(frame, "trace")).unwrap();
        assert!(trace(&mut game, frame).lines().eq(expected.lines()), "after frame {frame}");
    }
}

/// A trace is that of the game that was saved, and not of one that was loaded.
#[test]
#[ignore = "writes the files that are missing"]
fn write_saves() {
    for frame in SAVED_AFTER.into_iter().filter(|&frame| !path(frame, "save").exists()) {
        let mut game = Game::new(scripts::release);
        for earlier in 1..=frame {
            input(&mut game, earlier);
            game.tenths(1);
        }
        input(&mut game, frame + 1);
        fs::write(path(frame, "save"), game.save()).unwrap();
        fs::write(path(frame, "trace"), trace(&mut game, frame)).unwrap();
    }
}
