//! Files that earlier releases and other processes have written.
//!
//! The files in `fixtures` must never change. Each saved game has a trace of how it goes on. Their scripts
//! must stay as they are too, so `Plan` and `Action` may gain variants only at the end.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use segue::save::{add_checksum, verify_checksum};

use crate::game::*;
use crate::random::program::{self, Action, Aim};
use crate::random::{new_game, play};

/// The seeds and lengths of random games. Between them they end with every kind of wait and of target.
const SCENES: [(u64, u64); 4] = [(161, 28), (403, 20), (442, 16), (88, 19)];

// It has every kind of call and of wait in its journal.
script!(Almanac, "almanac" v 3, |sx| {
    let (hero, ghost) = (sx.entity(), sx.spawn((Hp(4),)));
    let hps = (sx.with(|hp: &Hp| hp.0), sx.try_with(|hp: &Hp| hp.0), sx.with_entity(ghost, |hp: &Hp| hp.0));
    let counts = (sx.resource(|stage: &Stage| stage.counter), sx.world(|world| world.len()));
    let rest = sx.start(ghost, Rest);
    sx.send(rest, Hit(1));
    sx.stop(rest);
    let facts = (sx.despawn(ghost), sx.exists(ghost), sx.is_alive(rest), sx.is_asked_to_stop());
    yield wait::next_frame();
    yield wait::seconds(0.1);
    yield wait::real_seconds(0.1);
    yield wait::end_of_frame();
    yield wait::until(|_| true);
    yield wait::ended(rest);
    let times = (sx.dt(), sx.time(), sx.frame(), sx.lateness());
    let word = select! {
        () = wait::forever() => "never".to_owned(),
        word = after(0.1, |_| "soon".to_owned()) => word,
    };
    let sum = yield_from!(after(0.1, |_| u64::MAX));
    yield wait::asked_to_stop();
    sx.run(|cx| {
        let is_same = cx.entity() == hero && cx.exists(hero);
        say(cx, format_args!("{is_same} {hps:?} {counts:?} {facts:?} {times:?} {word} {sum}"));
    });
});

script!(Rest, "rest", |_| yield wait::forever());

fn release(co: &mut Coroutines) -> &mut Coroutines {
    program::release(co).register_script::<Almanac>().register_script::<Rest>()
}

/// The paths of a game's files in each format, and of its trace.
fn paths(folder: &Path, game: usize) -> ([PathBuf; 2], PathBuf) {
    let path = |ending| folder.join(format!("game-{game}.{ending}"));
    ([path("json.save"), path("bincode.save")], path("trace"))
}

fn trace(game: &mut Game) -> String {
    game.co().send(Target::all(), Hit(5));
    game.co().ask_to_stop("almanac", 1.0);
    let frame = |frame| {
        if frame >= 5 {
            let aims = (0..8).flat_map(|n| [Aim::All, Aim::Script(n), Aim::Actor(n), Aim::Tag(n)]);
            aims.for_each(|aim| Action::Unpause(aim).between_frames(game));
        }
        let (said, stage, co) = (game.tenths(1), game.stage(), game.co());
        let left = stage.scripts.iter().filter_map(|&id| co.time_left(id));
        format!("{said} | {} {} {:.3?}\n", co.len(), stage.counter, Vec::from_iter(left))
    };
    (0..20).map(frame).collect()
}

fn load_and_play_on(folder: &Path) {
    for number in 0..=SCENES.len() {
        let (saves, expected) = paths(folder, number);
        let expected = fs::read_to_string(expected).unwrap();
        assert!(expected.contains('@'), "nothing happens in game {number}");
        for (format, path) in FORMATS.into_iter().zip(saves) {
            let (mut game, file) = (Game::new(release), fs::read(&path).unwrap());
            assert_eq!(game.load(format, verify_checksum(&file).unwrap()), Ok(Vec::new()));
            assert_eq!(trace(&mut game), expected, "{path:?}");
        }
    }
}

#[test]
fn saves_of_format_1_load_and_play_on() {
    load_and_play_on(&Path::new(file!()).with_file_name("fixtures").join("format-1"));
}

#[test]
fn saves_from_another_process_load_and_play_on() {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("saves-{}", std::process::id()));
    let mut writer = Command::new(env::current_exe().unwrap());
    writer.args(["--ignored", "write_saves"]).env("SEGUE_SAVES", &folder);
    assert!(writer.output().unwrap().status.success());
    load_and_play_on(&folder);
    fs::remove_dir_all(folder).unwrap();
}

/// A trace is that of the game that was saved, and not of one that was loaded.
#[test]
#[ignore = "writes saves and traces to the folder that `SEGUE_SAVES` names"]
fn write_saves() {
    let folder = PathBuf::from(env::var("SEGUE_SAVES").expect("it names a folder"));
    fs::create_dir_all(&folder).unwrap();
    let mut almanac = Game::new(release);
    let hero = almanac.actor(9);
    let id = almanac.co().start_script(Start::on(hero).tag("almanac"), Almanac);
    almanac.stage().scripts.push(id);
    almanac.tenths(12);
    let scenes = SCENES.map(|(seed, frames)| {
        let mut game = new_game(seed);
        (0..frames).for_each(|frame| drop(play(&mut game, seed, frame)));
        game
    });
    for (number, mut game) in [almanac].into_iter().chain(scenes).enumerate() {
        let (saves, path) = paths(&folder, number);
        for (format, path) in FORMATS.into_iter().zip(saves) {
            fs::write(path, add_checksum(game.save(format))).unwrap();
        }
        fs::write(path, trace(&mut game)).unwrap();
    }
}
