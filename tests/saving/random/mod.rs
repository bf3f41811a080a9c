//! Random games must play the same however they are saved, loaded, replayed or rolled back.
//!
//! `SEGUE_SAVE_SEEDS=100..5000` chooses the games.

mod edits;
mod generate;
pub mod program;

use generate::Generator;
use program::release;
use segue::save::replay_all;
use segue::{CoroutineInfo, Waiting};

use crate::game::*;

const FRAMES: u64 = 60;

/// Games that reach states which few others do.
const RARE: [u64; 3] = [498, 6182, 700_636];

/// These, and every fourth game, keep to what format 1 can hold.
const PLAIN: [u64; 6] = [161, 403, 442, 498, 6182, 700_636];

pub fn seeds() -> impl Iterator<Item = u64> {
    let range = std::env::var("SEGUE_SAVE_SEEDS").unwrap_or_else(|_| "0..150".to_owned());
    let (first, end) = range.split_once("..").expect("a range, such as 0..100");
    (first.parse().unwrap()..end.parse().unwrap()).chain(RARE)
}

pub fn new_game(seed: u64) -> Game {
    let mut game = Game::new(release);
    (0..3).for_each(|hp| _ = game.actor(hp));
    let mut generator = Generator::new(seed, u64::MAX);
    (0..2).for_each(|_| generator.start(4).between_frames(&mut game));
    game
}

/// Runs a frame and then the input that follows it, so that a save also meets what that leaves pending.
/// Gives what happened in the frame, and where the scripts stood after it.
pub fn play(game: &mut Game, seed: u64, frame: u64) -> Vec<String> {
    game.frame(Generator::new(seed, frame).dt());
    let (stage, co) = (game.stage().clone(), game.co());
    let describe = |&id: &CoroutineId| (co.is_alive(id), co.time_left(id), co.speed(id));
    let rows = |tree: &[CoroutineInfo]| tree.iter().map(|info| row(info, &game.world)).collect();
    let mut lines = Vec::from_iter(co.inspect().trees().map(rows));
    lines.sort();
    lines.push(format!("{:?}", Vec::from_iter(stage.scripts.iter().map(describe))));
    lines.push(format!("{} {}", game.said(), stage.counter));
    drop(co);
    Generator::input_after(seed, frame).iter().for_each(|action| action.between_frames(game));
    lines
}

/// A row of an inspection, without the ids, which differ between games.
fn row(info: &CoroutineInfo, world: &legion::World) -> String {
    let CoroutineInfo {
        depth,
        name,
        owner,
        tags,
        home,
        waiting,
        paused,
        speed,
        waited,
        permits,
        ..
    } = info;
    // A restored script has the line that registered it in place of the one that started it.
    let age = info.waits_at.map(|line| ((*depth > 0).then_some(line.line()), waited));
    let tags = Vec::from_iter(
        tags.iter().map(|tag| format!("{tag:?}").split(" of ").next().unwrap().to_owned()),
    );
    // The manual leaves open when the speed and the pause of an entity that has gone are forgotten.
    let rate = owner.is_none_or(|owner| world.contains(owner)).then_some((paused, speed));
    let waiting = Some(waiting).filter(|waiting| !matches!(waiting, Waiting::Ended(_)));
    format!("{depth} {name} {tags:?} {home:?} {waiting:?} {rate:?} {age:?} {}; ", permits.len())
}

/// Plays a game twice. After every so many frames, one of them is disturbed.
#[track_caller]
fn compare(seed: u64, (frames, period): (u64, u64), mut disturb: impl FnMut(&mut Game, u64)) {
    let (mut plain, mut disturbed) = (new_game(seed), new_game(seed));
    for frame in 0..frames {
        let (expected, found) = (play(&mut plain, seed, frame), play(&mut disturbed, seed, frame));
        let only = |a: &[String], b: &[String]| {
            Vec::from_iter(a.iter().filter(|it| !b.contains(it)).cloned())
        };
        assert!(
            found == expected,
            "seed {seed}, frame {frame}, after {:?}\nexpected {:#?}\nfound {:#?}",
            Generator::input_after(seed, frame.wrapping_sub(1)),
            only(&expected, &found),
            only(&found, &expected),
        );
        if frame % period == 0 {
            disturb(&mut disturbed, frame);
        }
    }
}

/// Loads a save into another game, which takes this one's place.
pub fn reload(game: &mut Game, format: Format) {
    let file = game.save(format);
    *game = Game::new(release);
    assert_eq!(game.load(format, &file), Ok(Vec::new()));
}

#[test]
fn taking_snapshots_changes_nothing() {
    for seed in seeds() {
        compare(seed, (FRAMES, 1), |game, _| _ = game.snapshot());
    }
}

#[test]
fn replaying_every_script_in_every_frame_changes_nothing() {
    for seed in seeds() {
        compare(seed, (FRAMES, 1), |game, frame| {
            let problems = replay_all(&mut game.world, &mut game.resources);
            assert_eq!(problems, Ok(Vec::new()), "seed {seed}, frame {frame}");
        });
    }
}

#[test]
fn a_load_into_a_new_game_goes_on_as_the_old_one_would_have() {
    for seed in seeds() {
        compare(seed, (FRAMES, 1 + seed % 7), |game, frame| {
            reload(game, FORMATS[frame as usize % FORMATS.len()])
        });
    }
}

#[test]
fn a_quickload_forgets_all_that_happened_after_the_save() {
    for seed in seeds() {
        compare(seed, (FRAMES, 5), |game, frame| {
            let file = game.save(Format::Bincode);
            (0..frame % 4).for_each(|wrong| drop(play(game, seed, 1000 + frame + wrong)));
            assert_eq!(game.load(Format::Bincode, &file), Ok(Vec::new()), "seed {seed}");
        });
    }
}

#[test]
fn a_rollback_forgets_the_frames_that_had_the_wrong_input() {
    for seed in seeds() {
        compare(seed, (FRAMES, 1), |game, frame| {
            let now = game.record();
            (0..frame % 3).for_each(|wrong| drop(play(game, seed, 1000 + frame + wrong)));
            let back = (seed + frame * frame) % now.min(4);
            let problems = game.roll_back(now - back);
            assert!(
                problems.iter().all(|it| it.cause == Cause::NewWorld),
                "seed {seed}: {problems:?}"
            );
            for ago in (0..back).rev() {
                play(game, seed, frame - ago);
                game.record();
            }
        });
    }
}

#[test]
fn a_long_game_is_saved_and_loaded_in_each_of_its_frames() {
    for (seed, format) in [(2, Format::Json), (4, Format::Own)] {
        let mut counters = Vec::new();
        compare(seed, (3000, 1), |game, _| {
            counters.push(game.stage().counter);
            reload(game, format);
        });
        counters.dedup();
        assert!(counters.len() > 300, "scripts acted in only {} frames", counters.len());
    }
}
