//! What a restore does to the coroutines and holds that are not saved.

use segue::start_now;

use crate::game::*;
use crate::restoring::{Frost, Nap, nap_and_frost};

#[test]
fn other_coroutines_are_stopped_or_keep_what_was_left_of_their_waits() {
    for (unsaved, expected) in [(Unsaved::Stop, ""), (Unsaved::Keep, "rang@6 over@6")] {
        let mut game = Game::new(|co| co);
        game.tenths(2);
        let snapshot = game.snapshot();
        let bell = #[coroutine]
        |cx: Ctx| {
            let _cleanup = cx.defer(|cx| say(cx, "over"));
            yield wait::seconds(1.0);
            say(cx, "rang");
        };
        start_now(&mut game.world, &mut game.resources, Start::global(), bell);
        game.tenths(6);
        assert_eq!(game.restore(&snapshot, unsaved), []);
        assert_eq!(game.tenths(20), expected);
    }
}

#[test]
fn a_kept_coroutine_whose_entity_never_was_runs_no_defer() {
    let mut game = Game::new(|co| co);
    let moment = game.remember();
    let spark = #[coroutine]
    |cx: Ctx| {
        let _cleanup = cx.defer(|cx| say(cx, "over"));
        yield wait::forever();
    };
    let actor = game.actor(1);
    start_now(&mut game.world, &mut game.resources, actor, spark);
    game.rewind(&moment);
    assert_eq!((game.tenths(2).as_str(), game.co().len()), ("", 0));
}

#[test]
fn a_hold_from_outside_goes_on_as_it_was() {
    let mut game = Game::new(nap_and_frost);
    game.co().start_script(Start::global().tag("sleepers"), Nap);
    game.tenths(5);
    let moment = game.remember();
    let menu = game.co().hold_pause("sleepers");
    game.tenths(2);
    game.rewind(&moment);
    assert_eq!(game.tenths(10), "");
    let paused = game.remember();
    drop(menu);
    assert_eq!(game.tenths(10), "awake@21");
    game.rewind(&paused);
    assert_eq!(game.tenths(10), "awake@21");
}

#[test]
fn replaying_a_hold_does_not_disturb_the_ordinary_coroutines_under_it() {
    let traces = [false, true].map(|replays| {
        let mut game = Game::new(nap_and_frost);
        let ticker = #[coroutine]
        |cx: Ctx| loop {
            yield wait::phase(Phase::Update);
            say(cx, "tick");
        };
        game.co().start_script(Start::global(), Frost);
        game.co().start(Start::global().tag("sleepers"), ticker);
        Vec::from_iter((0..14).map(|_| {
            if replays {
                segue::save::replay_all(&mut game.world, &mut game.resources).unwrap();
            }
            game.tenths(1)
        }))
    });
    assert_eq!(traces[0], traces[1]);
    assert_eq!((traces[0][6].as_str(), traces[0][13].as_str()), ("", "tick@14"));
}
