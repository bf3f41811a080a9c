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

/// These come after the others in format 2. They end in `on`, `acquire`, `next_message`, `changed`, `every_pass` and `tween_frames`.
const LATER_SCENES: [(u64, u64); 3] = [(1393, 28), (443, 28), (1438, 4)];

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

script!(Turnstile, "turnstile", |sx| {
    drop(sx.try_acquire("side door", 1));
    let _permit = yield_from!(acquire("turnstile", 1));
    sx.run(|cx| say(cx, cx.with(|hp: &Hp| hp.0)));
    yield wait::real_seconds(0.5);
});

/// It has what format 1 lacks: labels, a pending cleanup, an `iterate` and a long journal. The patched one puts a child first.
#[derive(Serialize, Deserialize)]
struct Ledger<const IS_PATCHED: bool>;

impl<const IS_PATCHED: bool> Saved for Ledger<IS_PATCHED> {
    const NAME: &'static str = "ledger";

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        |sx: Sx| {
            let page = sx.label("page").run(|cx| (Some(None::<u8>), cx.entity(), "x".repeat(300)));
            let _close = sx
                .label("close")
                .defer(move |cx| say(cx, format_args!("{:?} {}", page.0, cx.exists(page.1))));
            if IS_PATCHED {
                yield_from!(after(0.5, |cx| (say(cx, "preface"), 1_u8).1));
            }
            sx.run(|cx| say(cx, "opened"));
            yield_from!("turns": iterate(0_u8, |turn| after(0.2, move |cx| (say(cx, turn), (turn < 5).then_some(turn + 1)).1)));
            None
        }
    }
}

pub fn release(co: &mut Coroutines) -> &mut Coroutines {
    program::release(co)
        .register_script::<Almanac>()
        .register_script::<Rest>()
        .register_script::<Turnstile>()
        .register_script::<Ledger<true>>()
}

pub fn folder(version: u32) -> PathBuf {
    Path::new(file!()).with_file_name("fixtures").join(format!("format-{version}"))
}

/// The paths of a game's files, with their formats. Format 1 had no `Saver`.
pub fn saves(folder: &Path, game: usize, version: u32) -> impl Iterator<Item = (Format, PathBuf)> {
    let endings = SERDE_FORMATS.into_iter().zip(["json", "bincode", "postcard", "msgpack", "ron"]);
    let endings = endings.chain((version > 1).then_some((Format::Own, "segue")));
    endings.map(move |(format, ending)| (format, folder.join(format!("game-{game}.{ending}.save"))))
}

fn trace_path(folder: &Path, game: usize) -> PathBuf {
    folder.join(format!("game-{game}.trace"))
}

/// The file as `Game::load` takes it.
pub fn read(format: Format, path: &Path) -> Vec<u8> {
    let file = fs::read(path).unwrap();
    if format == Format::Own { file } else { verify_checksum(&file).unwrap().to_vec() }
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

/// Each save must go on as its trace says, and so must a save of the game that has just loaded it.
fn load_and_play_on(folder: &Path, version: u32) {
    for number in 0..1 + SCENES.len() + if version == 1 { 0 } else { 2 + LATER_SCENES.len() } {
        let expected = fs::read_to_string(trace_path(folder, number)).unwrap();
        assert!(expected.contains('@'), "nothing happens in game {number}");
        for (format, path) in saves(folder, number, version) {
            let (mut game, mut later) = (Game::new(release), Game::new(release));
            assert_eq!(game.load(format, &read(format, &path)), Ok(Vec::new()), "{path:?}");
            assert_eq!(
                later.load(Format::Own, &game.save(Format::Own)),
                Ok(Vec::new()),
                "{path:?}"
            );
            assert_eq!([trace(&mut game), trace(&mut later)], [&*expected; 2], "{path:?}");
        }
    }
}

#[test]
fn saves_of_format_1_load_and_play_on() {
    load_and_play_on(&folder(1), 1);
}

#[test]
fn saves_of_format_2_load_and_play_on() {
    load_and_play_on(&folder(2), 2);
}

#[test]
fn saves_of_format_1_start_again_if_a_script_has_a_new_version() {
    #[derive(Serialize, Deserialize)]
    struct Rounds(u8);
    impl Saved for Rounds {
        const NAME: &'static str = "program";
        const VERSION: u32 = 2;
        const RECEIVES: &'static [&'static str] = &[Hit::NAME];

        fn run(self) -> impl Script<Option<Self>> {
            after(0.1, |cx| (say(cx, "again"), None).1)
        }

        fn upgrade(old: segue::save::OldCheckpoint<'_>) -> Option<Self> {
            old.read().map(|(_, rounds): (program::Plan, u8)| Self(rounds))
        }
    }
    let mut game = Game::new(|co| {
        co.register_script::<Rounds>().register_phase(PHYSICS).register_phase(CAMERA);
        co.register_tag("red", program::Team(0)).register_tag("blue", program::Team(1))
    });
    let (format, path) = saves(&folder(1), 1, 1).next().unwrap();
    let problems = game.load(format, &read(format, &path)).unwrap();
    assert!(
        !problems.is_empty() && problems.iter().all(|it| it.cause == Cause::NewVersion),
        "{problems:?}"
    );
    assert!(trace(&mut game).contains("again"));
}

#[test]
fn saves_from_another_process_load_and_play_on() {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("saves-{}", std::process::id()));
    let mut writer = Command::new(env::current_exe().unwrap());
    writer.args(["--ignored", "write_saves"]).env("SEGUE_SAVES", &folder);
    assert!(writer.output().unwrap().status.success());
    load_and_play_on(&folder, 2);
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
    let scene = |(seed, frames)| {
        let mut game = new_game(seed);
        (0..frames).for_each(|frame| drop(play(&mut game, seed, frame)));
        game
    };
    let (mut old, mut ledger) =
        (Game::new(|co| co.register_script::<Ledger<false>>()), Game::new(release));
    let clerk = old.actor(1);
    let id = old.co().start_script(clerk, Ledger::<false>);
    old.stage().scripts.push(id);
    old.tenths(4);
    ledger.load(Format::Own, &old.save(Format::Own)).unwrap();
    ledger.tenths(2);
    // The permit ends up kept for a waiter whose phase has stopped.
    let mut queue = Game::new(release);
    for (hp, home) in [(1, Phase::Update), (2, Phase::FixedUpdate), (3, Phase::Update)] {
        let visitor = queue.actor(hp);
        let id = queue.co().start_script(Start::on(visitor).home(home), Turnstile);
        queue.stage().scripts.push(id);
        queue.tenths(1);
    }
    queue.co().set_time_scale(0.0);
    queue.tenths(4);
    let games = [almanac].into_iter().chain(SCENES.map(scene)).chain([ledger, queue]);
    for (number, mut game) in games.chain(LATER_SCENES.map(scene)).enumerate() {
        for (format, path) in saves(&folder, number, 2) {
            let file = game.save(format);
            fs::write(path, if format == Format::Own { file } else { add_checksum(file) }).unwrap();
        }
        game.said();
        fs::write(trace_path(&folder, number), trace(&mut game)).unwrap();
    }
}
