//! Which receiver a `Channel` gives an item to.

use crate::game::*;

/// Starts a receiver that says its name, the item and the frame of the game loop.
fn receive(
    game: &mut Game,
    log: &Log,
    name: &'static str,
    home: Phase,
    channel: &Channel<u32>,
) -> CoroutineId {
    let receiver = co!([log, channel] | cx | {
        let item = yield_from!(channel.recv());
        log.say(format!("{name}{item}@{}", cx.resource(|time: &Time| time.frame())));
    });
    game.start(Start::global().home(home), receiver)
}

#[test]
fn an_item_goes_to_the_longest_waiter_even_if_its_home_runs_later() {
    let ((mut game, log), channel) = (game(), Channel::new());
    receive(&mut game, &log, "late", Phase::LateUpdate, &channel);
    receive(&mut game, &log, "early", Phase::EarlyUpdate, &channel);
    channel.send(1);
    game.tenths(2);
    assert_eq!(log.take(), "late1@1");
    channel.send(2);
    game.tenths(1);
    assert_eq!(log.take(), "early2@3");
}

#[test]
fn a_newcomer_takes_only_an_item_that_is_not_reserved() {
    let ((mut game, log), channel) = (game(), Channel::new());
    game.tenths(1);
    receive(&mut game, &log, "waiter", Phase::Update, &channel);
    channel.send(1);
    receive(&mut game, &log, "newcomer", Phase::Update, &channel);
    game.tenths(1);
    assert_eq!(log.take(), "waiter1@2");

    channel.send(2);
    channel.send(3);
    receive(&mut game, &log, "third", Phase::Update, &channel);
    game.tenths(1);
    assert_eq!(log.take(), "third2@2 newcomer3@3");
}

#[test]
fn a_paused_receiver_is_passed_over_and_keeps_its_place() {
    for pause_comes_first in [true, false] {
        let ((mut game, log), channel) = (game(), Channel::new());
        let [a, ..] =
            ["a", "b", "c"].map(|name| receive(&mut game, &log, name, Phase::Update, &channel));
        if pause_comes_first {
            game.co().pause(a);
        }
        channel.send(1);
        game.co().pause(a);
        game.tenths(1);
        game.co().unpause(a);
        game.tenths(1);
        channel.send(2);
        game.tenths(1);
        assert_eq!(log.take(), "b1@1 a2@3");
    }
}

#[test]
fn a_receiver_in_a_fixed_phase_is_passed_over_at_scale_zero_and_keeps_its_place() {
    let ((mut game, log), channel) = (game(), Channel::new());
    receive(&mut game, &log, "fixed", Phase::FixedUpdate, &channel);
    receive(&mut game, &log, "update", Phase::Update, &channel);
    receive(&mut game, &log, "last", Phase::Update, &channel);
    game.co().set_time_scale(0.0);
    game.tenths(1);
    channel.send(1);
    game.tenths(2);
    assert!(matches!(log.take().as_str(), "update1@2" | "update1@3"));

    game.co().set_time_scale(1.0);
    game.tenths(1);
    channel.send(2);
    game.tenths(1);
    assert_eq!(log.take(), "fixed2@5");
}

#[test]
fn any_number_of_stalled_receivers_delay_an_item_by_one_frame_at_most() {
    let ((mut game, log), channel) = (game(), Channel::new());
    let homes = [Phase::FixedUpdate, Phase::Custom("never"), Phase::LateFixedUpdate];
    for home in homes.into_iter().cycle().take(30) {
        receive(&mut game, &log, "stalled", home, &channel);
    }
    receive(&mut game, &log, "update", Phase::Update, &channel);
    game.co().set_time_scale(0.0);
    game.tenths(1);
    channel.send(1);
    game.tenths(2);
    assert!(matches!(log.take().as_str(), "update1@2" | "update1@3"));
}

#[test]
fn an_item_that_is_reserved_for_a_stalled_receiver_reaches_one_that_comes_later() {
    let ((mut game, log), channel) = (game(), Channel::new());
    receive(&mut game, &log, "fixed", Phase::FixedUpdate, &channel);
    game.co().set_time_scale(0.0);
    channel.send(1);
    game.tenths(5);
    receive(&mut game, &log, "update", Phase::Update, &channel);
    game.tenths(1);
    assert!(matches!(log.take().as_str(), "update1@5" | "update1@6"));
}

#[test]
fn a_stalled_receiver_with_no_rival_gets_its_item_when_its_phase_runs_again() {
    let ((mut game, log), channel) = (game(), Channel::new());
    receive(&mut game, &log, "fixed", Phase::FixedUpdate, &channel);
    game.co().set_time_scale(0.0);
    channel.send(1);
    game.tenths(5);
    game.co().set_time_scale(1.0);
    game.tenths(1);
    assert_eq!(log.take(), "fixed1@6");
}

#[test]
fn a_receiver_that_outlives_its_scheduler_is_passed_over() {
    use std::ops::Coroutine;
    use std::sync::{Arc, Mutex};

    let channel = Channel::new();
    let receiver = Arc::new(Mutex::new(Box::pin(channel.recv())));
    let ((mut first, _), held) = (game(), receiver.clone());
    let by_hand = co!([] | cx | {
        _ = held.lock().unwrap().as_mut().resume(cx);
        yield wait::seconds(9.0);
    });
    first.start(Start::global(), by_hand);
    drop(first);
    channel.send(7);
    drop(receiver);

    let (mut second, log) = game();
    second.run(1, 0.1);
    receive(&mut second, &log, "next", Phase::Update, &channel);
    assert_eq!(log.take(), "next7@1");
}
