//! A `timeout` has no second arm for its timer. These are the ways in which that could show.

use crate::game::*;

#[test]
fn all_that_runs_under_it_cleans_up_innermost_first_and_the_rest_goes_on() {
    let (mut game, log) = game();
    let body = co!([log] | cx | {
        let _local = log.guard("body");
        cx.start_child(log.holding("started", wait::forever()));
        let arms = race(log.holding("arm", wait::forever()), wait::forever());
        yield_from!(log.holding("child", arms));
    });
    game.go(co!([log] | cx | {
        cx.start_child(log.after("outsider", wait::frames(4)));
        yield_from!(log.result(timeout(0.2, body)));
        yield wait::forever();
    }));
    game.tenths(5);
    assert_eq!(log.take(), "started arm child body None@2 outsider@4");
}

#[test]
fn nested_ones_end_from_the_inside_out() {
    for (outer, inner, expected) in
        [(0.2, 0.4, "None@2"), (0.4, 0.2, "Some(None)@2"), (0.2, 0.2, "Some(None)@2")]
    {
        let (mut game, log) = game();
        let nested = || timeout(outer, timeout(inner, wait::forever()));
        game.go(log.result(nested()));
        game.go(log.result(timeout(outer, boxed(timeout(inner, wait::forever())))));
        let started = game.go(nested());
        game.tenths(1);
        assert_eq!(game.co().stats().timers, 6);
        game.tenths(1);
        assert_eq!(log.take(), format!("{expected} {expected}"));
        assert!(!game.co().is_alive(started));
        assert_eq!(game.co().stats().timers, 0);
    }
}

#[test]
#[cfg_attr(miri, ignore = "too long")]
fn a_hundred_thousand_may_nest() {
    fn nest(depth: u32) -> impl Behaviour<u32> {
        co!(|_| {
            if depth == 0 {
                yield wait::forever();
            }
            let limit = if depth == 70_000 { 0.2 } else { 9.0 };
            yield_from!(timeout(limit, boxed(nest(depth - 1)))).unwrap_or(depth)
        })
    }

    let (mut game, log) = game();
    game.go(log.result(nest(100_000)));
    game.tenths(2);
    assert_eq!(log.take(), "70000@2");
}

#[test]
fn each_of_a_series_has_its_own_limit_whatever_those_before_had() {
    let (mut game, log) = game();
    game.go(co!([log] | _ | {
        for (limit, frames) in [(0.3, 1), (0.3, 1), (0.3, 9), (5.0, 1), (0.2, 9), (0.6, 9)] {
            yield_from!(log.result(timeout(limit, wait::frames(frames))));
        }
    }));
    game.tenths(60);
    assert_eq!(log.take(), "Some(())@1 Some(())@2 None@5 Some(())@6 None@8 None@14");
}

#[test]
fn one_that_follows_another_coroutines_keeps_its_own_home_and_clock() {
    let (mut game, log) = game();
    game.go(timeout(0.2, wait::next_frame()));
    game.tenths(1);
    game.co().set_time_scale(0.0);
    game.go(log.result(real_time(timeout(0.3, wait::forever()))));
    game.tenths(4);
    game.co().set_time_scale(1.0);
    let in_steps = Start::global().home(Phase::FixedUpdate);
    game.start(in_steps, log.result(timeout(0.3, wait::forever())));
    game.tenths(4);
    // The first frame had five fixed steps.
    assert_eq!(log.take(), "None@4 None@20");
}

#[test]
fn equal_limits_end_in_the_order_begun() {
    let (mut game, log) = game();
    // Each has had an earlier limit, with a later, an equal or an earlier deadline.
    game.go(co!([log] | _ | {
        yield_from!(timeout(0.25, wait::end_of_frame()));
        yield_from!(log.after("last", timeout(0.25, wait::forever())));
    }));
    for (name, before) in [("first", 9.0), ("second", 0.25), ("third", 0.125)] {
        game.go(co!([log] | _ | {
            yield_from!(timeout(before, now(|_| ())));
            yield_from!(log.after(name, timeout(0.25, wait::forever())));
        }));
    }
    game.pass(Phase::EndOfFrame);
    game.run(1, 0.25);
    assert_eq!(log.take(), "first@1 second@1 third@1 last@1");
}

#[test]
fn speed_and_pause_move_every_limit_of_a_coroutine() {
    let (mut game, log) = game();
    let inner = co!([log] | _ | {
        yield_from!(log.result(timeout(0.4, wait::forever())));
        yield wait::forever();
    });
    let id = game.go(log.result(timeout(0.8, inner)));
    game.tenths(2);
    game.co().pause(id);
    game.tenths(10);
    game.co().unpause(id);
    game.co().set_speed(id, 2.0);
    game.tenths(5);
    assert_eq!(log.take(), "None@13 None@15");
}

#[cfg(segue_own_clock)]
#[test]
fn a_limit_outlasts_shrinking_and_the_winding_back_of_its_clock() {
    let (mut game, log) = game_with(Config::new().longest_frame(1e6));
    game.run(1, 131_071.0);
    game.go(timeout(0.75, wait::next_frame()));
    game.go(log.result(timeout(1.5, wait::forever())));
    game.run(2, 0.25);
    game.go(log.result(timeout(1.25, wait::forever())));
    game.run(1, 0.25);
    game.co().shrink_to_fit();
    game.run(8, 0.25);
    assert_eq!(log.take(), "None@7 None@8");
}

#[test]
fn a_cleanup_may_stop_pause_or_fail_the_caller() {
    type Cleanup = fn(Ctx);
    let cases: [(Cleanup, &str, &[&str]); 3] = [
        (|cx| cx.stop(cx.id()), "body caller", &[]),
        (|cx| cx.pause(cx.id()), "body", &[]),
        (|_| panic!("in cleanup"), "body caller", &["in cleanup"]),
    ];
    for (cleanup, expected, failures) in cases {
        for is_in_child in [false, true] {
            let (mut game, log) = game();
            let body = co!([log] | cx | {
                let _local = log.guard("body");
                let _here = (!is_in_child).then(|| cx.defer(cleanup));
                yield_from!(co!(|cx| {
                    let _there = is_in_child.then(|| cx.defer(cleanup));
                    yield wait::forever();
                }));
            });
            let id = game.go(log.holding("caller", log.result(timeout(0.1, body))));
            game.tenths(3);
            assert_eq!(log.take(), expected);
            game.expect_failures(failures);
            game.co().unpause(id);
            game.tenths(1);
            assert_eq!(log.take(), if expected == "body" { "None@4 caller" } else { "" });
        }
    }
}

#[test]
fn what_it_waited_for_does_not_wake_the_caller_later() {
    let (mut game, log) = game();
    let (first, second) = (game.go(wait::frames(3)), game.go(wait::frames(5)));
    game.go(co!([log] | _ | {
        yield_from!(timeout(0.1, wait::ended(first)));
        yield_from!(log.after("ended", wait::ended(second)));
    }));
    game.tenths(6);
    assert_eq!(log.take(), "ended@5");
}

#[test]
fn a_signal_from_a_cleanup_does_not_move_the_caller_up_the_next_line() {
    let (mut game, log) = game();
    let (missed, next) = (Signal::new(), Signal::new());
    game.go(log.after("first", next.next()));
    let body = co!([missed] | cx | {
        cx.start_child(co!([missed] | cx | {
            let _emit = cx.defer(move |_| missed.emit(()));
            yield wait::forever();
        }));
        yield_from!(missed.next());
    });
    game.go(co!([log, next] | _ | {
        yield_from!(timeout(0.1, body));
        yield_from!(log.after("second", next.next()));
    }));
    game.tenths(1);
    next.emit(());
    game.tenths(1);
    assert_eq!(log.take(), "first@2 second@2");
}

#[test]
fn a_race_against_seconds_is_one() {
    let (mut game, log) = game();
    game.go(log.result(race(log.holding("loser", wait::frames(3)), wait::seconds(0.2))));
    game.go(log.result(race(in_frames(3, |_| 7), wait::seconds(0.3))));
    game.go(log.result(race(wait::frames(5), wait::frames(4))));
    game.tenths(5);
    assert_eq!(log.take(), "loser Right(())@2 Left(7)@3 Right(())@4");
}

#[test]
fn times_with_no_deadline_are_like_their_waits() {
    let (mut game, log) = game();
    game.go(log.result(timeout(0.0, wait::forever())));
    game.go(log.result(timeout(-1.0, now(|_| 1))));
    game.go(log.result(timeout(f64::INFINITY, wait::frames(3))));
    game.go(log.result(timeout(f64::NAN, wait::forever())));
    game.tenths(4);
    assert_eq!(log.take(), "Some(1)@0 None@1 Some(())@3");
    game.expect_failures(&["NaN"]);
}

#[test]
fn each_is_one_row_above_its_behaviour() {
    fn chase() -> impl Behaviour {
        co!(|cx| {
            cx.start_child(wait::forever());
            yield wait::frames(5);
        })
    }

    fn hunt() -> impl Behaviour {
        co!(|_| _ = yield_from!(timeout(2.0, timeout(1.0, chase()))))
    }

    let (mut game, _) = game();
    game.go(hunt());
    game.go(timeout(3.0, chase()));
    game.tenths(1);
    let tree = game.co().inspect().to_string();
    assert_eq!(
        without_lines(&tree, file!()),
        [
            "hunt",
            "  timeout: waits 1.90 s more",
            "    timeout: waits 0.90 s more",
            "      chase: waits 4 more frames",
            "        wait: waits forever",
            "timeout: waits 2.90 s more",
            "  chase: waits 4 more frames",
            "    wait: waits forever",
        ]
    );
}
