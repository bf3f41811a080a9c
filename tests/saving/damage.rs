//! Files that are cut short, damaged, foreign or too new.

use fastrand::Rng;
use legion::serialize::{Canon, set_entity_serializer};
use segue::save::{add_checksum, verify_checksum};
use serde_json::Value;

use crate::counting::peak_in;
use crate::game::*;
use crate::random::{new_game, play, program::release, seeds};

/// The files here have a few kilobytes.
const MOST_MEMORY: usize = 4 << 20;

fn played(seed: u64) -> Game {
    let mut game = new_game(seed);
    (0..20).for_each(|frame| drop(play(&mut game, seed, frame)));
    game
}

fn mutated(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut bytes, at) = (bytes.to_vec(), rng.u32(..bytes.len() as u32) as usize);
    match rng.u8(..8) {
        0 => bytes.truncate(at),
        1 => _ = bytes.remove(at),
        2 => bytes.insert(at, rng.u8(..)),
        // This is a huge length in most formats.
        3 => _ = bytes.splice(at..at, [0xfd, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x3f]),
        4 => bytes[at] = bytes[at].wrapping_add(1),
        5 => bytes[at] = bytes[at].wrapping_sub(1),
        _ => bytes[at] ^= 1 << rng.u8(..8),
    }
    bytes
}

#[test]
fn a_damaged_file_is_refused_and_the_game_plays_on() {
    for (seed, format) in (0..6).zip(FORMATS.into_iter().cycle()) {
        let (mut game, mut twin, mut rng) = (played(seed), played(seed), Rng::with_seed(seed));
        let file = add_checksum(game.save(format));
        twin.snapshot();
        for _ in 0..300 {
            let error = verify_checksum(&mutated(&file, &mut rng)).unwrap_err();
            assert!(error.to_string().contains("damaged, cut short, or not a saved game"));
        }
        let whole = verify_checksum(&file).unwrap();
        for length in (0..whole.len()).step_by(23) {
            let peak = peak_in(|| assert!(game.load(format, &whole[..length]).is_err()));
            assert!(peak < MOST_MEMORY, "{peak} bytes");
        }
        (20..30).for_each(|frame| {
            assert_eq!(play(&mut game, seed, frame), play(&mut twin, seed, frame))
        });
    }
}

script!(Chatter, "chatter" receives "hit", |sx| for _ in 0..100 {
    let _ = (sx.time(), yield_from!(timeout(0.2, recv::<Hit>())));
});

#[test]
fn a_snapshot_notices_its_own_damage_in_a_binary_format() {
    use bincode::Options;
    let mut game = Game::new(|co| co.register_script::<Chatter>());
    game.co().start_script(Start::global().tag("crowd"), Chatter);
    game.tenths(9);
    let (file, mut rng) =
        (bincode::options().serialize(&game.snapshot()).unwrap(), Rng::with_seed(1));
    for _ in 0..3000 {
        let file = mutated(&file, &mut rng);
        let read = || {
            set_entity_serializer(&Canon::default(), || {
                bincode::options().deserialize::<Snapshot>(&file)
            })
        };
        assert!(peak_in(|| assert!(read().is_err())) < MOST_MEMORY);
    }
}

#[test]
fn a_newer_or_foreign_file_is_named_as_such() {
    let mut game = played(0);
    let json = String::from_utf8(game.save(Format::Json)).unwrap();
    let mut error =
        |from, to| game.load(Format::Json, json.replace(from, to).as_bytes()).unwrap_err();
    assert!(error(r#""version":2"#, r#""version":3"#).contains("has format 3, and this release"));
    assert!(error("segue snapshot", "spreadsheet").contains("not a snapshot of segue's"));
    assert!(error(r#""data":""#, r#""data":"00"#).contains("its checksum does not match"));
}

/// Damage that the checksum misses must not crash or hang the game either.
#[test]
fn a_snapshot_with_wrong_contents_and_a_right_checksum_does_not_panic() {
    let mut loaded = 0;
    for seed in seeds() {
        let mut json: Value = serde_json::from_slice(&played(seed).save(Format::Json)).unwrap();
        let digits = json[0][0]["data"].as_str().unwrap().as_bytes().chunks(2);
        let byte = |pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap();
        let (data, mut rng) = (Vec::from_iter(digits.map(byte)), Rng::with_seed(seed));
        for round in 0..20 {
            let data = mutated(&data, &mut rng);
            json[0][0]["checksum"] = crc32fast::hash(&data).into();
            json[0][0]["data"] =
                String::from_iter(data.iter().map(|it| format!("{it:02x}"))).into();
            let (file, mut game) = (serde_json::to_vec(&json).unwrap(), Game::new(release));
            let mut is_loaded = false;
            let peak = peak_in(|| is_loaded = game.load(Format::Json, &file).is_ok());
            assert!(peak < MOST_MEMORY, "seed {seed}, round {round}: {peak} bytes");
            if is_loaded {
                loaded += 1;
                game.tenths(3);
                let snapshot = game.snapshot();
                game.tenths(1);
                game.restore(&snapshot, Unsaved::Keep);
                game.tenths(1);
            }
            // A script with other numbers in its checkpoint may fail.
            for failure in game.co().take_failures() {
                assert!(!failure.message.contains("segue bug"), "seed {seed}: {failure}");
            }
        }
    }
    assert!(loaded > seeds().count(), "too few got past the reader: {loaded}");
}
