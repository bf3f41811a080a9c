//! `no_drift` and `lateness`.

use std::ops::ControlFlow;

use crate::assert_near;
use crate::game::*;

/// The frame in which a behaviour ends, at this many frames a second.
fn frames_taken(hertz: f32, behaviour: impl Behaviour) -> usize {
    let (mut game, _) = game();
    let id = game.go(behaviour);
    let mut play = |_: &usize| {
        game.run(1, 1.0 / hertz);
        !game.co().is_alive(id)
    };
    (1..100_000).find(&mut play).unwrap()
}

fn times<B: Behaviour<T>, T: Send + 'static>(
    count: usize,
    make: impl Fn() -> B + Send + 'static,
) -> impl Behaviour {
    co!(|_| for _ in 0..count {
        yield_from!(make());
    })
}

/// Runs `first` and then a wait of 0.25 s inside `no_drift`, at ten frames a second. Gives the frame
/// in which that ends, and how late it is in hundredths of a second.
fn then_a_quarter<T: Send + 'static>(first: impl Behaviour<T>) -> String {
    let (mut game, log) = game();
    game.go(no_drift(co!([log] | cx | {
        yield_from!(first);
        yield wait::seconds(0.25);
        log.at(cx, format_args!("{:.0}", 100.0 * cx.lateness()));
    })));
    game.tenths(20);
    log.take()
}

#[test]
fn twenty_tweens_take_as_long_as_their_sum() {
    let tweens = || times(20, || tween(0.11, |_, _| ()));
    assert_eq!(frames_taken(60.0, tweens()), 140);
    assert_eq!(frames_taken(60.0, no_drift(tweens())), 132);
}

#[test]
fn a_hundred_letters_take_a_second_at_any_frame_rate() {
    let letters = || times(100, || wait::seconds(0.01));
    let rates = [30.0, 60.0, 144.0];
    assert_eq!(rates.map(|hertz| frames_taken(hertz, letters())), [100, 100, 200]);
    assert_eq!(rates.map(|hertz| frames_taken(hertz, no_drift(letters()))), [30, 60, 144]);
}

#[test]
fn two_platforms_stay_within_a_frame_of_each_other_under_jitter() {
    /// How far a platform has gone in all, in seconds' worth.
    #[derive(Clone, Copy)]
    #[cfg_attr(segue_host = "bevy", derive(Component))]
    struct Travelled(f64);

    fn shuttle(leg: f64) -> impl Behaviour {
        co!(|_| for legs in 0.. {
            let at = move |t: f32| Travelled((f64::from(legs) + f64::from(t)) * leg);
            yield_from!(tween(leg, move |cx, t| cx.with(|so_far: &mut Travelled| *so_far = at(t))));
        })
    }
    let widest_gap = |keeps_time: bool| {
        let ((mut game, _), mut random) = (game(), fastrand::Rng::with_seed(3));
        let platforms = [0.5, 2.0].map(|leg| {
            let platform = game.world.push((Travelled(0.0),));
            game.start(
                platform,
                if keeps_time { boxed(no_drift(shuttle(leg))) } else { boxed(shuttle(leg)) },
            );
            platform
        });
        let gaps = (0..3600).map(|_| {
            game.run(1, (0.7 + 0.6 * random.f32()) / 60.0);
            let [a, b] = platforms.map(|platform| game.get::<Travelled>(platform).0);
            (a - b).abs()
        });
        gaps.fold(0.0, f64::max)
    };
    assert!(widest_gap(false) > 0.5);
    assert!(widest_gap(true) < 1e-5);
}

#[test]
fn the_tolerance_does_not_add_up_along_a_chain() {
    // Two thousand tolerances of a millisecond would come to a whole frame.
    let (mut game, log) = game_with(Config::new().longest_frame(f64::INFINITY).fixed_step(1e9));
    game.go(log.after("done", no_drift(times(2000, || wait::seconds(1000.0)))));
    game.run(1, 1_999_999.0);
    game.run(2, 0.5);
    assert_eq!(log.take(), "done@3");
}

#[test]
fn a_late_tween_is_called_with_0_and_then_with_how_far_it_should_be() {
    let (mut game, log) = game();
    let tell = |log: Log| move |cx, t| log.at(cx, format_args!("{t:.2}"));
    let [first, second, third] = [0.15, 0.02, 0.2].map(|time| tween(time, tell(log.clone())));
    game.go(no_drift(co!(|_| {
        yield_from!(first);
        yield_from!(second);
        yield_from!(third);
    })));
    game.tenths(4);
    assert_eq!(log.take(), "0.00@0 0.67@1 1.00@2 0.00@2 1.00@2 0.00@2 0.15@2 0.65@3 1.00@4");
}

#[test]
fn overdue_waits_take_their_place_among_the_timers() {
    let (mut game, log) = game();
    for (name, gap) in [("a", 0.03), ("b", 0.04)] {
        let log = log.clone();
        game.go(no_drift(times(9, move || log.after(name, wait::seconds(gap)))));
    }
    game.tenths(1);
    assert_eq!(log.take(), "a@1 b@1 a@1 b@1 a@1");
}

#[test]
fn a_parent_goes_on_from_the_arm_that_ended_its_race_or_from_the_latest_of_an_all() {
    let seconds = |time: f64| wait::seconds(time);
    assert_eq!(then_a_quarter(seconds(0.12)), "3@4");
    assert_eq!(then_a_quarter(race(seconds(0.12), wait::forever())), "3@4");
    assert_eq!(then_a_quarter(race(wait::until(|_| false), tween(0.12, |_, _| ()))), "3@4");
    assert_eq!(then_a_quarter(timeout(0.12, seconds(0.5))), "3@4");
    assert_eq!(then_a_quarter(during(seconds(0.12), seconds(0.11))), "3@4");
    assert_eq!(
        then_a_quarter(every(0.06, |cx| match cx.frame() {
            1 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        })),
        "3@4"
    );
    assert_eq!(
        then_a_quarter(co!(|_| select! {
            () = wait::until(|_| false) => {}
            () = seconds(0.12) => {}
        })),
        "3@4"
    );
    assert_eq!(then_a_quarter(all(seconds(0.14), seconds(0.12))), "1@4");
    assert_eq!(then_a_quarter(all(tween(0.12, |_, _| ()), seconds(0.14))), "1@4");
    assert_eq!(then_a_quarter(all(wait::next_frame(), seconds(0.12))), "3@4");
    assert_eq!(then_a_quarter(all(seconds(0.12), wait::frames(2))), "5@5");
}

#[test]
fn each_arm_and_a_timeout_inherit_the_count() {
    let late = |then: segue::Boxed| {
        then_a_quarter(co!(|_| {
            yield wait::seconds(0.01);
            yield_from!(then);
        }))
    };
    assert_eq!(
        late(boxed(times(1, || race(wait::forever(), times(1, || wait::seconds(0.11)))))),
        "3@4"
    );
    assert_eq!(late(boxed(times(1, || timeout(0.11, wait::forever())))), "3@4");
    assert_eq!(late(boxed(times(11, || timeout(0.01, wait::forever())))), "3@4");
    assert_eq!(late(boxed(no_drift(wait::seconds(0.11)))), "3@4");
}

#[test]
fn another_kind_of_wait_restarts_the_count_but_a_ready_value_does_not() {
    let between = |wait: segue::Boxed| {
        then_a_quarter(co!(|_| {
            yield wait::seconds(0.02);
            yield_from!(wait);
        }))
    };
    let set = Latch::new();
    set.set(());
    assert_eq!(between(boxed(set.wait())), "3@3");
    assert_eq!(between(boxed(tween(0.0, |_, _| ()))), "5@4");
    assert_eq!(between(boxed(wait::end_of_frame())), "5@4");
    for wait in
        [wait::next_frame(), wait::seconds(0.0), wait::real_seconds(0.01), wait::until(|_| true)]
    {
        assert_eq!(between(boxed(wait)), "5@5");
    }
}

#[test]
fn of_overdue_arms_the_earliest_listed_wins_and_a_later_receiver_takes_nothing() {
    for after_tween in [false, true] {
        let ((mut game, log), items) = (game(), Channel::new());
        items.send(());
        game.go(no_drift(co!([log, items] | _ | {
            match after_tween {
                true => yield_from!(tween(0.01, |_, _| ())),
                false => yield_from!(wait::seconds(0.01)),
            }
            let two_waits = || times(2, || wait::seconds(0.01));
            yield_from!(log.result(race(two_waits(), items.recv())));
            yield_from!(log.result(timeout(0.015, two_waits())));
        })));
        game.tenths(1);
        assert_eq!((log.take().as_str(), items.len()), ("Left(())@1 Some(())@1", 1));
    }
}

#[test]
fn a_pause_and_the_cut_part_of_a_long_frame_are_never_made_up() {
    let (mut game, log) = game();
    let id = game.go(no_drift(every(0.1, {
        let log = log.clone();
        move |_| log.say("tick")
    })));
    game.run(1, 5.0);
    assert_eq!(log.count(), 2);
    game.co().pause(id);
    game.tenths(10);
    game.co().unpause(id);
    game.tenths(1);
    assert_eq!(log.count(), 1);
}

#[test]
fn an_on_that_loses_its_entity_leaves_no_old_count_behind() {
    let (mut game, log) = game();
    let other = game.world.push(());
    game.go(log.after(
        "done",
        no_drift(co!(|_| {
            yield wait::seconds(0.05);
            yield_from!(on(other, wait::forever()));
            yield wait::seconds(0.2);
        })),
    ));
    game.tenths(9);
    game.world.remove(other);
    game.tenths(5);
    assert_eq!(log.take(), "done@12");
}

#[test]
fn it_keeps_time_on_a_slowed_entity_with_a_fixed_home() {
    let (mut game, log) = game();
    let slowed = game.world.push(());
    game.co().set_speed(slowed, 0.5);
    let chain = no_drift(times(100, || wait::seconds(0.007)));
    game.start(Start::on(slowed).home(Phase::FixedUpdate), log.after("done", chain));
    game.tenths(20);
    assert_eq!(log.take(), "done@70");
}

#[test]
fn lateness_works_in_any_coroutine_in_its_own_time() {
    let (mut game, _) = game();
    let id = game.go(co!(|cx| {
        assert_eq!(cx.lateness(), 0.0);
        yield wait::seconds(0.25);
        assert_near(cx.lateness(), 0.05);
        yield_from!(timeout(0.02, wait::forever()));
        assert_near(cx.lateness(), 0.08);
        yield wait::frames(2);
        assert_eq!(cx.lateness(), 0.0);
        cx.set_speed(cx.id(), 2.0);
        yield_from!(tween(0.05, |_, _| ()));
        assert_near(cx.lateness(), 0.15);
        yield wait::next_frame();
        assert_eq!(cx.lateness(), 0.0);
    }));
    game.tenths(8);
    assert!(!game.co().is_alive(id));
}

#[test]
fn a_chain_that_uses_no_time_fails_instead_of_hanging() {
    let (mut game, _) = game();
    game.go(no_drift(co!(|_| loop {
        yield wait::seconds(1e-30);
    })));
    game.tenths(1);
    game.expect_failures(&["a million waits"]);
}

#[test]
fn many_races_in_one_catch_up_are_not_taken_for_an_endless_loop() {
    let round = || {
        co!(|_| {
            yield_from!(race(times(3, || wait::seconds(0.0001)), wait::forever()));
            yield_from!(race(wait::forever(), now(|_| ())));
        })
    };
    assert_eq!(frames_taken(10.0, no_drift(times(300, round))), 1);
}
