use crate::game::*;

#[test]
fn the_loser_cleans_up_before_the_race_returns() {
    let (mut game, log) = game();
    game.go(log.result(race(log.holding("loser", wait::seconds(9.0)), in_frames(2, |_| 5))));
    game.tenths(3);
    assert_eq!((log.take().as_str(), game.co().stats().timers), ("loser Right(5)@2", 0));
}

#[test]
fn an_arm_that_ends_at_once_keeps_later_arms_from_starting() {
    let (mut game, log) = game();
    let arms = [
        boxed(log.holding("first", wait::forever())),
        boxed(now(|_| ())),
        boxed(log.after("third", now(|_| ()))),
    ];
    game.go(log.result(race_of(arms)));
    assert_eq!(log.take(), "first (1, ())@0");
}

#[test]
fn of_arms_that_end_in_one_pass_the_earliest_listed_wins() {
    let (mut game, log) = game();
    let signal = Signal::new();
    game.go(log.result(race(wait::frames(2), wait::seconds(0.2))));
    game.go(log.result(timeout(0.3, signal.next())));
    game.go(in_frames(3, move |_| signal.emit(1)));
    game.go(log.result(timeout(0.4, all(tween(0.4, |_, _| {}), wait::frames(4)))));
    game.go(log.result(timeout(0.5, race(wait::forever(), wait::frames(5)))));
    game.tenths(6);
    assert_eq!(log.take(), "Left(())@2 Some(1)@3 Some(((), ()))@4 Some(Right(()))@5");
}

#[test]
fn a_timeout_asks_its_condition_no_more() {
    let (mut game, log) = game();
    let asked = Log::default();
    let calls = asked.clone();
    game.go(log.result(timeout(
        1.0,
        wait::until(move |_| {
            calls.say("");
            false
        }),
    )));
    game.tenths(20);
    assert_eq!((log.take().as_str(), asked.count()), ("None@10", 10));
}

#[test]
fn a_tween_as_long_as_its_timeout_finishes() {
    for dt in [0.1_f32, 1.0 / 60.0, 0.07] {
        let (mut game, log) = game();
        let calls = log.clone();
        game.go(log.result(timeout(1.0, tween(1.0, move |_, t| calls.say(t)))));
        game.run(61, dt);
        assert!(log.take().contains(" 1 Some(())@"));
    }
}

#[test]
fn all_gives_results_in_the_order_listed() {
    let (mut game, log) = game();
    game.go(log.result(all(in_frames(3, |_| "slow"), now(|_| 1))));
    game.go(log.result(all_of([2, 1, 2].map(|frames| in_frames(frames, move |_| frames * 10)))));
    game.go(log.result(all_of(Vec::<segue::Boxed>::new())));
    game.tenths(4);
    assert_eq!(log.take(), "[]@0 [20, 10, 20]@2 (\"slow\", 1)@3");
}

#[test]
fn an_empty_race_fails() {
    let (mut game, _) = game();
    game.go(race_of(Vec::<segue::Boxed>::new()));
    game.expect_failures(&["no behaviours"]);
}

#[test]
fn during_lasts_as_long_as_its_main_arm() {
    let (mut game, log) = game();
    game.go(log.result(during(in_frames(2, |_| 1), log.holding("cut", wait::forever()))));
    game.go(log.result(during(in_frames(3, |_| 2), log.after("early", wait::next_frame()))));
    game.tenths(4);
    assert_eq!(log.take(), "early@1 cut 1@2 2@3");
}

#[test]
fn arms_are_not_polled() {
    let (mut game, _) = game();
    game.go(race(timeout(5.0, wait::seconds(6.0)), Signal::<()>::new().next()));
    game.tenths(1);
    let stats = game.co().stats();
    assert_eq!((stats.resumes, stats.timers, stats.coroutines), (0, 2, 1));
}

#[test]
fn a_race_returns_in_the_phase_in_which_it_was_won() {
    let (mut game, log) = game();
    game.go(log.after("end", wait::end_of_frame()));
    game.go(log.after("race", race(wait::forever(), wait::phase(Phase::LateUpdate))));
    game.tenths(1);
    assert_eq!(log.take(), "race@1 end@1");
}
