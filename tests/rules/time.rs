use std::ops::ControlFlow;
use std::time::Duration;

use segue::Seconds;

use crate::game::*;

fn looping(log: &Log, period: f64) -> impl Behaviour + use<> {
    co!([log]
        | cx
        | loop {
            yield wait::seconds(period);
            log.at(cx, "turn");
        })
}

#[test]
fn the_first_yield_counts() {
    let (mut game, log) = game();
    game.go(log.after("a", wait::seconds(10.0)));
    game.tenths(101);
    assert_eq!(log.take(), "a@100");
}

#[test]
fn waits_take_exact_frames_at_every_rate_and_in_every_type() {
    fn check(hz: u32, dt: impl Into<Seconds> + Copy) {
        let (mut game, log) = game();
        game.go(log.after("long", wait::seconds(1.0)));
        game.go(log.after("f64", wait::seconds(0.2)));
        game.go(log.after("duration", wait::seconds(Duration::from_millis(200))));
        game.go(log.after("f32", wait::seconds(0.2_f32)));
        game.run(hz as usize + 1, dt);
        assert_eq!(log.take(), format!("f64@{0} duration@{0} f32@{0} long@{hz}", hz / 5));
    }
    for hz in [30, 50, 60, 120, 240] {
        check(hz, 1.0 / hz as f32);
        check(hz, 1.0 / f64::from(hz));
        check(hz, Duration::from_secs(1) / hz);
    }
}

#[test]
fn waits_are_exact_on_an_old_clock_and_across_its_winding_back() {
    for age in [131_071.99, 3e7, 1e12] {
        let (mut game, log) =
            game_with(Config::new().longest_frame(f64::INFINITY).fixed_step(1e13));
        game.go(log.after("old", wait::seconds(age + 3600.0)));
        game.run(1, age);
        game.go(log.after("game", wait::seconds(1.0 / 240.0)));
        game.go(log.after("real", wait::real_seconds(0.5)));
        game.go(log.after("tween", tween(1.0, |_, _| {})));
        game.run(241, 1.0_f32 / 240.0);
        game.run(1, 3598.0);
        game.run(1, 1.0);
        assert_eq!(log.take(), "game@2 real@121 tween@241 old@244", "at {age}");
    }
}

#[test]
fn a_loop_counts_from_now_and_every_from_its_deadline() {
    let (mut game, turns) = game();
    let calls = Log::default();
    game.go(looping(&turns, 0.1));
    game.go(co!([calls] | _ | yield_from!(every(0.1, move |_| calls.say("")))));
    game.run(1000, 0.03_f32);
    assert_eq!((turns.count(), calls.count()), (250, 300));
}

#[test]
fn every_makes_up_missed_periods() {
    let (mut game, log) = game();
    let calls = log.clone();
    game.go(every(0.01, move |_| calls.say("")));
    for _ in 0..4 {
        game.run(1, 0.25);
        assert_eq!(log.count(), 25);
    }
}

#[test]
fn missed_periods_interleave_with_other_timers_by_deadline() {
    let (mut game, log) = game();
    let calls = log.clone();
    game.go(log.after("once", wait::seconds(0.15)));
    game.go(every(0.06, move |_| calls.say("every")));
    game.run(1, 0.25);
    assert_eq!(log.take(), "every every once@1 every every");
}

#[test]
fn every_gives_its_break_value_and_zero_means_each_frame() {
    let (mut game, log) = game();
    let third = |cx: Ctx| {
        if cx.frame() == 3 { ControlFlow::Break("done") } else { ControlFlow::Continue(()) }
    };
    game.go(log.result(every(-1.0, third)));
    game.tenths(4);
    assert_eq!(log.take(), "\"done\"@3");
}

#[test]
fn robots_started_in_different_frames_keep_their_own_beat() {
    let (mut game, _) = game();
    let logs = [(); 3].map(|()| Log::default());
    for log in &logs {
        game.go(looping(log, 1.0));
        game.run(7, 1.0 / 64.0);
    }
    game.run(256 - 7, 1.0 / 64.0);
    for (robot, log) in logs.iter().enumerate() {
        let turns = [1, 2, 3, 4].map(|side| format!("turn@{}", 7 * robot + 64 * side));
        assert_eq!(log.take(), turns.join(" "));
    }
}

#[cfg(segue_host = "legion")]
#[test]
fn a_huge_frame_is_cut_but_the_real_clock_is_not() {
    let (mut game, log) = game();
    let steps = Log::default();
    game.go(looping(&log, 0.05));
    game.go(log.after("real", wait::real_seconds(3000.0)));
    game.start(Start::global().home(Phase::FixedUpdate), steps.ticking("step"));
    game.run(1, 3600.0);
    assert_eq!((steps.count(), log.take().as_str()), (12, "real@1 turn@1"));
    let time = *game.resources.get::<Time>().unwrap();
    assert_eq!((time.dt(), time.real_dt(), time.alpha(), time.frame()), (0.25, 3600.0, 0.5, 1));
    assert_eq!((time.time(), time.real_time(), time.fixed_time()), (0.25, 3600.0, 0.24));
}

#[cfg(segue_own_clock)]
#[test]
fn rounding_in_dt_never_drops_or_doubles_a_fixed_step() {
    for (step, dt) in [(0.02, 0.02_f32), (1.0 / 60.0, 1.0 / 60.0)] {
        let (mut game, _) = game_with(Config::new().fixed_step(step));
        for _ in 0..if cfg!(miri) { 100 } else { 20_000 } {
            game.begin_frame(dt);
            assert!(game.next_fixed_step() && !game.next_fixed_step());
        }
    }
}

#[test]
fn zero_and_less_mean_the_next_frame() {
    for wait in [
        wait::seconds(0.0),
        wait::seconds(-1.0),
        wait::frames(0),
        wait::until(|_| true),
        wait::while_(|_| false),
    ] {
        let (mut game, log) = game();
        game.go(log.after("a", wait));
        game.tenths(2);
        assert_eq!(log.take(), "a@1");
    }
    let (mut game, log) = game();
    game.go(looping(&log, 0.0));
    game.tenths(3);
    assert_eq!(log.take(), "turn@1 turn@2 turn@3");
}

#[test]
fn endless_waits_sleep_and_can_be_stopped() {
    for wait in [wait::seconds(Duration::MAX), wait::seconds(f64::INFINITY), wait::forever()] {
        let (mut game, log) = game();
        let id = game.go(log.holding("dropped", log.after("woke", wait)));
        game.run(10, 1e6);
        assert!(game.co().is_alive(id));
        game.co().stop(id);
        game.tenths(1);
        assert_eq!(log.take(), "dropped");
    }
}

#[test]
fn a_nan_wait_fails_alone() {
    let (mut game, log) = game();
    for (name, time) in [("a", 0.1), ("nan", f64::NAN), ("b", 0.2)] {
        game.go(log.after(name, wait::seconds(time)));
    }
    game.tenths(3);
    assert_eq!(log.take(), "a@1 b@2");
    game.expect_failures(&["NaN"]);

    game.go(every(f64::NAN, |_| {}));
    game.go(tween(f64::NAN, |_, _| {}));
    game.go(timeout(f64::NAN, wait::forever()));
    game.expect_failures(&["NaN"; 3]);
}

#[test]
fn scale_zero_holds_game_time_but_not_frames_or_real_time() {
    let (mut game, log) = game();
    game.go(log.after("game", wait::seconds(1.0)));
    game.go(log.after("frames", wait::frames(20)));
    game.go(log.after("real", wait::real_seconds(3.0)));
    game.tenths(4);
    game.co().set_time_scale(0.0);
    game.go(log.after("fixed", wait::fixed_update()));
    game.tenths(100);
    game.co().set_time_scale(1.0);
    game.tenths(10);
    assert_eq!(log.take(), "frames@20 real@30 fixed@105 game@110");
}

#[test]
fn a_fixed_home_counts_steps_and_scale_changes_only_their_number() {
    let (mut game, log) = game();
    game.co().set_time_scale(2.0);
    game.start(
        Start::global().home(Phase::FixedUpdate),
        co!([log] | cx | {
            yield wait::frames(3);
            log.at(cx, cx.dt());
            yield wait::seconds(0.1);
            log.at(cx, cx.time());
        }),
    );
    game.tenths(1);
    assert_eq!(log.take(), "0.02@3 0.16@8");
}

#[test]
fn a_tween_runs_from_zero_to_exactly_one() {
    for (time, expected) in
        [(1.0, "0@0 0.25@1 0.5@2 0.75@3 1@4"), (0.4, "0@0 0.625@1 1@2"), (0.0, "1@0")]
    {
        let (mut game, log) = game();
        let calls = log.clone();
        game.go(tween(time, move |cx, t| calls.at(cx, t)));
        game.run(5, 0.25);
        assert_eq!(log.take(), expected);
    }
}

#[cfg(segue_own_clock)]
#[test]
fn bad_numbers_are_refused_by_name_and_change_nothing() {
    let (mut game, log) = game();
    let id = game.go(log.after("a", wait::seconds(0.2)));
    for bad in [f64::NAN, f64::INFINITY, -1.0] {
        expect_panic(&format!("dt must be finite and not negative, but it is {bad}"), || {
            game.run(1, bad)
        });
        expect_panic("time scale", || game.co().set_time_scale(bad));
        expect_panic("speed", || game.co().set_speed(id, bad));
        expect_panic("fixed step", || Config::new().fixed_step(bad));
    }
    game.tenths(3);
    assert_eq!(log.take(), "a@2");
}

#[test]
fn a_time_slice_gives_way_only_when_spent() {
    for (share, expected) in [(0.0, "done@5"), (3600.0, "done@0")] {
        let (mut game, log) = game();
        game.go(co!([log] | cx | {
            let mut slice = cx.time_slice(share);
            for _ in 0..5 {
                if slice.is_spent() {
                    yield wait::next_frame();
                }
            }
            log.at(cx, "done");
        }));
        game.tenths(6);
        assert_eq!(log.take(), expected);
    }
}

/// Runs `behaviour` at home in a fixed phase while the time scale is held, in frames of a hundredth of a second.
/// Gives its result and the frame of the game loop in which it ended, if that was one of the first twenty.
fn in_a_hit_stop<T: std::fmt::Debug + Send + 'static>(
    home: Phase,
    scale: f64,
    behaviour: impl Behaviour<T>,
) -> String {
    let (mut game, log) = game();
    let hit_stop = co!([log] | cx | {
        let _hold = cx.hold_time_scale(scale);
        let result = yield_from!(behaviour);
        log.say(format!("{result:?}"));
    });
    game.start(Start::global().home(home), hit_stop);
    let frames = (1..=20).map(|frame| {
        game.run(1, 0.01);
        Some(log.take()).filter(|said| !said.is_empty()).map(|said| format!("{said}@{frame}"))
    });
    let said = frames.flatten().collect();
    assert_eq!(game.co().time_scale(), 1.0, "at home in {home}, at a scale of {scale}");
    said
}

/// Each fixed phase, with scales that leave no step or hardly any.
fn hit_stops() -> impl Iterator<Item = (Phase, f64)> {
    let homes = [Phase::EarlyFixedUpdate, Phase::FixedUpdate, Phase::LateFixedUpdate];
    homes.into_iter().flat_map(|home| [0.0, 0.001, 0.3].map(|scale| (home, scale)))
}

#[test]
fn a_real_time_wait_in_a_fixed_home_ends_on_time_when_the_scale_leaves_no_step() {
    for (home, scale) in hit_stops() {
        let ended = [
            in_a_hit_stop(home, scale, wait::real_seconds(0.05)),
            in_a_hit_stop(home, scale, real_time(wait::seconds(0.05))),
            in_a_hit_stop(home, scale, real_time(every(0.05, |_| ControlFlow::Break(())))),
        ];
        assert_eq!(ended, ["()@5"; 3], "at home in {home}, at a scale of {scale}");
    }
}

#[test]
fn a_real_time_tween_in_a_fixed_home_ends_on_time_when_the_scale_leaves_no_step() {
    for (home, scale) in hit_stops() {
        let calls = Log::default();
        let said = calls.clone();
        let ended = in_a_hit_stop(home, scale, real_time(tween(0.05, move |_, t| said.say(t))));
        assert_eq!(ended, "()@5", "at home in {home}, at a scale of {scale}");
        assert_eq!(calls.take(), "0 1", "at home in {home}, at a scale of {scale}");
    }
}

#[test]
fn a_real_time_timeout_in_a_fixed_home_expires_on_time_when_the_scale_leaves_no_step() {
    for (home, scale) in hit_stops() {
        let ended = [
            in_a_hit_stop(home, scale, real_time(timeout(0.05, wait::forever()))),
            in_a_hit_stop(home, scale, real_time(timeout(0.05, wait::until(|_| false)))),
            in_a_hit_stop(home, scale, real_time(timeout(0.05, tween(9.0, |_, _| ())))),
            in_a_hit_stop(home, scale, real_time(timeout(0.05, wait::seconds(0.05)))),
        ];
        let expected = ["None@5", "None@5", "None@5", "Some(())@5"];
        assert_eq!(ended, expected, "at home in {home}, at a scale of {scale}");
    }
}

#[test]
fn a_real_time_wait_leaves_its_fixed_home_for_update_only_in_a_slowed_frame_with_no_step() {
    for (scale, time, expected) in [
        (0.0, 0.01, "EarlyUpdate woke Update"),
        (0.5, 0.01, "EarlyUpdate woke Update"),
        (0.5, 0.04, "EarlyUpdate woke FixedUpdate Update"),
        (1.0, 0.01, "EarlyUpdate Update"),
    ] {
        let (mut game, log) = game();
        game.co().set_time_scale(scale);
        for phase in [Phase::EarlyUpdate, Phase::FixedUpdate, Phase::Update] {
            let log = log.clone();
            game.co().listen(phase, move |_| log.say(phase));
        }
        let sleeper = co!([log] | _ | {
            yield wait::real_seconds(time);
            log.say("woke");
        });
        game.start(Start::global().home(Phase::FixedUpdate), sleeper);
        game.run(1, time);
        assert_eq!(log.take(), expected, "at a scale of {scale}");
    }
}
