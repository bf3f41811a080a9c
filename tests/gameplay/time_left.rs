//! Reading and moving the end of a wait.

use crate::assert_near;
use crate::game::*;

fn left(game: &Game, id: CoroutineId) -> f64 {
    game.co().time_left(id).unwrap()
}

fn telling_tween(log: &Log, time: f64) -> impl Behaviour + use<> {
    let log = log.clone();
    tween(time, move |_, t| log.say(format!("{t:.2}")))
}

#[test]
fn a_refreshed_poison_loses_no_tick() {
    let (mut game, log) = game();
    let tick = every(0.7, {
        let log = log.clone();
        move |cx| log.at(cx, "tick")
    });
    let poison = game.go(log.after("cured", timeout(3.0, tick)));
    game.tenths(20);
    assert_near(left(&game, poison), 1.0);
    assert!(game.co().set_time_left(poison, 3.0));
    assert_near(left(&game, poison), 3.0);
    game.tenths(40);
    assert_eq!(log.take(), "tick@7 tick@14 tick@21 tick@28 tick@35 tick@42 tick@49 cured@50");
}

#[test]
fn it_reads_the_outermost_timeout_or_else_the_first_timed_wait_listed() {
    let (mut game, log) = game();
    let seconds = |time: f64| wait::seconds(time);
    let ids = [
        game.go(timeout(5.0, timeout(2.0, seconds(1.0)))),
        game.go(all(seconds(1.0), race(wait::forever(), seconds(4.0)))),
        game.go(all(wait::frames(9), all(telling_tween(&log, 3.0), seconds(1.0)))),
        game.go(all(all(wait::forever(), wait::real_seconds(2.0)), seconds(7.0))),
        game.go(no_drift(every(1.0, |_| ()))),
    ];
    for (id, expected) in ids.into_iter().zip([5.0, 4.0, 3.0, 2.0, 1.0]) {
        assert_near(left(&game, id), expected);
    }
}

#[test]
fn without_a_timed_wait_there_is_nothing_to_read_or_move() {
    let (mut game, log) = game();
    let outraced_tween = co!([log] | _ | {
        yield_from!(race(telling_tween(&log, 9.0), wait::next_frame()));
        yield wait::until(|_| false);
    });
    let mut ids = vec![
        game.go(wait::frames(9)),
        game.go(wait::forever()),
        game.go(wait::seconds(0.01)),
        game.go(outraced_tween),
    ];
    game.tenths(1);
    ids.push(game.co().start(Start::global(), wait::seconds(1.0)));
    for id in ids {
        assert_eq!(game.co().time_left(id), None);
        assert!(!game.co().set_time_left(id, 1.0));
    }
}

#[test]
fn it_is_on_the_wait_s_own_clock() {
    let (mut game, log) = game();
    let id = game.go(log.after("done", wait::seconds(2.0)));
    game.co().set_speed(id, 2.0);
    game.tenths(5);
    game.co().pause(id);
    game.tenths(5);
    assert_near(left(&game, id), 1.0);
    game.co().set_time_left(id, 0.4);
    game.co().unpause(id);
    game.tenths(5);
    assert_eq!(log.take(), "done@12");
}

#[test]
fn a_tween_goes_on_from_its_present_t_to_the_new_end() {
    let (mut game, log) = game();
    let id = game.go(telling_tween(&log, 0.5));
    game.tenths(1);
    game.co().set_time_left(id, 0.8);
    game.tenths(2);
    game.co().set_time_left(id, 0.2);
    game.tenths(3);
    assert_eq!(log.take(), "0.00 0.20 0.30 0.40 0.70 1.00");
}

#[test]
fn a_tween_can_be_made_endless_and_be_given_an_end() {
    let (mut game, log) = game();
    let id = game.go(telling_tween(&log, f64::INFINITY));
    for seconds in [0.4, f64::INFINITY, 0.0] {
        game.co().set_time_left(id, seconds);
        game.tenths(2);
    }
    assert_eq!(log.take(), "0.00 0.25 0.50 0.50 0.50 1.00");
}

#[test]
fn zero_or_less_means_the_next_frame_even_when_time_stands_still() {
    for seconds in [0.0, -1.0, f64::NEG_INFINITY] {
        let (mut game, log) = game();
        let id = game.go(log.after("done", timeout(9.0, wait::forever())));
        game.co().set_time_scale(0.0);
        let cut = in_frames(1, move |cx| assert!(cx.set_time_left(id, seconds)));
        game.start(Start::global().home(Phase::EarlyUpdate), cut);
        game.tenths(1);
        assert_eq!(left(&game, id), 0.0);
        game.tenths(1);
        assert_eq!(log.take(), "done@2");
    }
}

#[test]
fn a_repeat_goes_on_from_its_moved_tick() {
    let (mut game, log) = game();
    let id = game.go(every(0.5, {
        let log = log.clone();
        move |cx| log.at(cx, "tick")
    }));
    game.co().set_time_left(id, 0.0);
    game.tenths(7);
    game.co().set_time_left(id, 0.0);
    game.co().set_time_left(id, 0.2);
    game.tenths(8);
    assert_eq!(log.take(), "tick@1 tick@6 tick@9 tick@14");
}

#[test]
fn a_timeout_that_has_just_expired_cannot_be_refreshed() {
    let (mut game, log) = game();
    let poison = game.go(timeout(0.1, every(9.0, |_| ())));
    game.go(
        log.result(in_frames(1, move |cx| (cx.time_left(poison), cx.set_time_left(poison, 3.0))))
    );
    game.tenths(1);
    assert_eq!(log.take(), "(Some(0.0), false)@1");
}

#[test]
fn a_timer_can_be_moved_in_the_pass_in_which_it_is_about_to_fire() {
    let (mut game, log) = game();
    let id = game.go(log.after("done", wait::seconds(0.08)));
    game.go(after(0.02, move |cx| cx.set_time_left(id, 0.2)));
    game.tenths(4);
    assert_eq!(log.take(), "done@3");
}

#[test]
fn nan_is_refused_by_name_and_changes_nothing() {
    let (mut game, _) = game();
    let id = game.go(wait::seconds(2.0));
    expect_panic("`set_time_left` is NaN", || game.co().set_time_left(id, f64::NAN));
    assert_near(left(&game, id), 2.0);
}

#[test]
fn after_calls_once_and_a_tween_of_frames_ignores_speed() {
    let (mut game, log) = game();
    game.go(log.result(after(-1.0, |_| "soon")));
    game.go(log.result(after(0.3, |_| "later")));
    let id = game.go(tween_frames(4, {
        let log = log.clone();
        move |cx, t| log.at(cx, t)
    }));
    game.co().set_speed(id, 0.1);
    game.tenths(5);
    assert_eq!(log.take(), r#"0@0 "soon"@1 0.25@1 0.5@2 "later"@3 0.75@3 1@4"#);
    game.go(after(f64::NAN, |_| ()));
    game.expect_failures(&["NaN"]);
}

#[test]
fn a_timeout_of_any_length_is_moved_and_not_the_repeat_inside_it() {
    for limit in [9.0, f64::INFINITY, 0.0, -1.0] {
        let (mut game, log) = game();
        let tick = every(1.0, {
            let log = log.clone();
            move |cx| log.at(cx, "tick")
        });
        let id = game.go(log.result(timeout(limit, tick)));
        assert!(game.co().set_time_left(id, 4.0), "a timeout of {limit}");
        assert_near(left(&game, id), 4.0);
        game.tenths(60);
        assert_eq!(log.take(), "tick@10 tick@20 tick@30 tick@40 None@40", "a timeout of {limit}");
    }
}

#[test]
fn a_timeout_that_was_made_endless_or_zero_is_still_the_one_that_is_moved() {
    for first in [f64::INFINITY, 0.0] {
        let (mut game, log) = game();
        let id = game.go(log.result(timeout(9.0, wait::seconds(1.0))));
        assert!(game.co().set_time_left(id, first) && game.co().set_time_left(id, 0.4));
        game.tenths(20);
        assert_eq!(log.take(), "None@4", "after a move to {first}");
    }
}
