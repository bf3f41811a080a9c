//! Files that are cut short, damaged, foreign or too new.

use fastrand::Rng;
use legion::serialize::{Canon, set_entity_serializer};
use segue::save::{add_checksum, verify_checksum};
use serde_json::Value;

use crate::counting::peak_in;
use crate::fixtures;
use crate::game::*;
use crate::random::{new_game, play, seeds};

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
        for damaged in (0..300).map(|_| mutated(&file, &mut rng)) {
            match verify_checksum(&damaged) {
                Ok(_) => assert_eq!(damaged.trim_ascii_end(), file.trim_ascii_end()),
                Err(error) => {
                    assert!(error.to_string().contains("damaged, cut short, or not a saved game"))
                }
            }
        }
        let whole = verify_checksum(&file).unwrap();
        for length in (0..whole.len() - 1).step_by(23) {
            let peak = peak_in(|| assert!(game.load(format, &whole[..length]).is_err()));
            assert!(peak < MOST_MEMORY, "{peak} bytes");
        }
        (20..30).for_each(|frame| {
            assert_eq!(play(&mut game, seed, frame), play(&mut twin, seed, frame))
        });
    }
}

#[test]
fn each_flipped_bit_is_an_error_in_every_binary_format() {
    for format in [Format::Own, Format::Bincode, Format::Postcard, Format::MessagePack] {
        let mut game = Game::new(|co| co.register_script::<Chatter>());
        let actor = game.actor(3);
        let id = game.co().start_script(actor, Chatter);
        game.stage().scripts.push(id);
        game.tenths(3);
        let (file, stage) = (game.save(format), game.stage().actors.clone());
        for bit in 0..8 * file.len() {
            let mut file = file.clone();
            file[bit / 8] ^= 1 << (bit % 8);
            let mut is_refused = false;
            let peak = peak_in(|| is_refused = game.load(format, &file).is_err());
            assert!(is_refused && peak < MOST_MEMORY, "{format:?}, bit {bit}: {peak} bytes");
        }
        assert_eq!(game.stage().actors, stage);
    }
}

#[test]
fn the_error_names_the_cause_even_in_a_format_that_drops_messages() {
    let mut game = played(0);
    let file = game.save(Format::Postcard);
    let version = file.windows(5).position(|it| it == b"shot\x02").unwrap() + 4;
    let newer = [&file[..version], &[3], &file[version + 1..]].concat();
    assert!(game.load(Format::Postcard, &newer).unwrap_err().contains("has format 3"));
    assert!(
        game.load(Format::Postcard, &file[..file.len() - 40])
            .unwrap_err()
            .contains("end of buffer")
    );

    let file = game.save(Format::Own);
    assert!(game.load(Format::Own, &file[..file.len() - 40]).unwrap_err().contains("cut short"));
    let mut newer = verify_checksum(&file).unwrap().to_vec();
    newer[b"segue save\0".len()] = 3;
    assert!(game.load(Format::Own, &add_checksum(newer)).unwrap_err().contains("has format 3"));
}

/// Format 1 has no checksum of its own, and one that is right may hide damage too.
#[test]
fn the_readers_neither_panic_nor_take_much_memory_whatever_they_are_given() {
    let (mut loaded, mut game) = (0, Game::new(fixtures::release));
    for seed in seeds() {
        let (mut rng, version) = (Rng::with_seed(seed), 1 + seed as u32 % 2);
        for (format, path) in fixtures::saves(
            &fixtures::folder(version),
            seed as usize / 2 % (5 * version as usize),
            version,
        ) {
            let file = verify_checksum(&std::fs::read(path).unwrap()).unwrap().to_vec();
            for _ in 0..5 {
                let file = mutated(&file, &mut rng);
                let file = if format == Format::Own { add_checksum(file) } else { file };
                let peak = peak_in(|| loaded += usize::from(game.load(format, &file).is_ok()));
                assert!(peak < MOST_MEMORY, "seed {seed}, {format:?}: {peak} bytes");
                game.co().take_failures();
            }
        }
    }
    assert!(loaded > seeds().count() / 4, "too few got past the readers: {loaded}");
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
        // The last of the fixtures has a script that is catching up.
        let (format, patched) = fixtures::saves(&fixtures::folder(2), 5, 2).next().unwrap();
        let file = if seed % 4 == 0 {
            fixtures::read(format, &patched)
        } else {
            played(seed).save(format)
        };
        let mut json: Value = serde_json::from_slice(&file).unwrap();
        let digits = json[0][0]["data"].as_str().unwrap().as_bytes().chunks(2);
        let byte = |pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap();
        let (data, mut rng) = (Vec::from_iter(digits.map(byte)), Rng::with_seed(seed));
        for round in 0..20 {
            let data = mutated(&data, &mut rng);
            json[0][0]["checksum"] = crc32fast::hash(&data).into();
            json[0][0]["data"] =
                String::from_iter(data.iter().map(|it| format!("{it:02x}"))).into();
            let (file, mut game) =
                (serde_json::to_vec(&json).unwrap(), Game::new(fixtures::release));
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
