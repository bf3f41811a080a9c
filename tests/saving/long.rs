//! Scripts that run for a long time without a checkpoint.

use std::sync::Mutex;

use crate::counting::{bytes_held, peak_in};
use crate::game::*;

static LOGGED: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let line = record.args().to_string();
        LOGGED.lock().unwrap().extend(line.contains("`walker`").then_some(line));
    }

    fn flush(&self) {}
}

script!(Walker, "walker", |sx| loop {
    sx.with(|hp: &mut Hp| hp.0 += 1);
    let _ = sx.dt();
    yield wait::next_frame();
});

fn walking<S: Saved>(script: S) -> Game {
    let mut game = Game::new(|co| co.register_script::<S>());
    let actor = game.actor(0);
    game.co().start_script(actor, script);
    game
}

fn hp(game: &Game) -> u32 {
    game.world.entry_ref(game.stage().actors[0]).unwrap().get_component::<Hp>().unwrap().0
}

#[test]
fn a_long_journal_is_logged_once_and_early_with_its_line_and_a_cure() {
    log::set_logger(&Logger).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    let mut game = walking(Walker);
    for _ in 0..3 {
        (0..4 * 60 * 60).for_each(|_| game.frame(1.0 / 60.0));
        let logged = LOGGED.lock().unwrap().clone();
        assert!(
            matches!(&logged[..], [line] if line.contains(file!()) && line.contains("`iterate`")),
            "{logged:?}"
        );
    }
}

#[test]
#[ignore = "takes a minute unless it is optimised"]
fn a_loop_without_a_checkpoint_lives_through_a_day() {
    const DAY: u32 = 24 * 60 * 60 * 60;
    let mut game = walking(Walker);
    for _ in 0..DAY {
        game.frame(1.0 / 60.0);
        game.record();
    }
    assert_eq!(game.roll_back(u64::from(DAY) - 5), []);
    let file = game.save(Format::Own);
    assert_eq!(game.load(Format::Own, &file), Ok(Vec::new()));
    game.tenths(6);
    assert_eq!(hp(&game), DAY + 1);
}

#[test]
#[ignore = "takes a gigabyte"]
fn a_journal_has_a_limit() {
    script!(Hoarder, "hoarder", |sx| loop {
        sx.run(|_| "x".repeat(1 << 20));
    });
    let mut game = walking(Hoarder);
    game.tenths(1);
    game.expect_failures(&["has passed 512 MiB; return a checkpoint"]);
}

#[test]
fn a_loop_in_a_child_keeps_its_state_and_its_journal_stays_short() {
    script!(Counter, "counter", |sx| {
        yield_from!(iterate(1000_u32, |turn| {
            #[coroutine]
            move |sx: Sx| {
                sx.with(|hp: &mut Hp| hp.0 += turn);
                yield wait::next_frame();
                (turn < 2999).then_some(turn + 1)
            }
        }));
        sx.run(|cx| say(cx, "done"));
    });
    let mut game = walking(Counter);
    let [early, late] = [500, 1000].map(|frames| {
        game.tenths(frames);
        game.save(Format::Own)
    });
    assert!(late.len() <= early.len() + 8, "{} bytes, and then {}", early.len(), late.len());
    assert_eq!(game.load(Format::Own, &late), Ok(Vec::new()));
    assert_eq!((game.tenths(600).as_str(), hp(&game)), ("done@2001", (1000..3000).sum()));
}

#[test]
fn a_long_script_that_has_been_patched_takes_small_snapshots() {
    macro_rules! walker {
        ($name:ident, $($label:literal)?) => {
            script!($name, "walker", |sx| {
                $(sx.label($label).run(|_| ());)?
                loop {
                    sx.with(|hp: &mut Hp| hp.0 += 1);
                    yield wait::next_frame();
                }
            });
        };
    }
    walker!(Old, "greet");
    walker!(New,);
    let (mut old, mut new) = (walking(Old), Game::new(|co| co.register_script::<New>()));
    old.tenths(10_000);
    new.load(Format::Own, &old.save(Format::Own)).unwrap();
    (0..3).for_each(|_| _ = (new.tenths(1), new.record()));
    let before = bytes_held();
    (0..5).for_each(|_| _ = (new.tenths(1), new.record()));
    assert!(bytes_held() - before < 50_000, "{} bytes", bytes_held() - before);
}

#[test]
fn a_snapshot_takes_memory_only_for_what_is_new() {
    script!(Listener, "listener" receives "hit", |sx| loop {
        let Hit(hit) = yield_from!(recv());
        sx.with(|hp: &mut Hp| hp.0 += hit);
        yield wait::frames(2);
    });
    let mut game = walking(Listener);
    // It gets two messages for each that it receives, so its journal and its inbox both grow.
    let mut play = |frames| {
        let frame = |_| {
            game.co().send(Target::all(), Hit(1));
            game.frame(0.1);
            peak_in(|| drop(game.snapshot()))
        };
        (0..frames).map(frame).sum::<usize>() / frames
    };
    let [early, _, late] = [1000, 18_000, 1000].map(&mut play);
    assert!(late < 2 * early, "{early} bytes for each snapshot, and then {late}");
    let (before, expected) = (game.record(), hp(&game) + 50);
    game.tenths(100);
    assert_eq!(
        (game.roll_back(before), game.tenths(100), hp(&game)),
        (vec![], String::new(), expected)
    );
}
