//! Holds, graces, skips and `select!` cost time in proportion to what they cover.

use std::ops::ControlFlow;

use segue::Target;

use crate::counter::expect_linear;
use crate::game::*;

#[test]
fn many_holds_on_one_target_take_linear_time() {
    expect_linear(|size| {
        let (mut game, log) = game();
        game.start(Start::global().tag("slowed"), log.after("done", wait::seconds(0.2)));
        let factor = |n: usize| if n.is_multiple_of(2) { 3.0 } else { 1.0 / 3.0 };
        let holds: Vec<_> = (0..size).map(|n| game.co().hold_speed("slowed", factor(n))).collect();
        assert_eq!(game.co().inspect().iter().next().unwrap().holds.len(), 16);
        drop(holds);
        assert_eq!(game.co().speed("slowed"), 1.0);
        game.tenths(2);
        assert_eq!(log.take(), "done@2");
    });
}

#[test]
fn a_crowd_in_which_each_holds_a_pause_on_all_takes_linear_time() {
    expect_linear(|size| {
        let (mut game, _) = game();
        for _ in 0..size {
            game.go(co!(|cx| {
                let _hold = cx.hold_pause(Target::all());
                yield wait::next_frame();
            }));
        }
        game.tenths(1);
        assert!(game.co().is_empty());
    });
}

#[test]
fn skipping_each_of_a_crowd_by_itself_takes_linear_time() {
    expect_linear(|size| {
        let waits =
            [|| wait::seconds(0.2), || wait::frames(2), wait::next_frame, wait::end_of_frame];
        let (mut game, _) = game();
        game.tenths(1);
        let ids: Vec<_> = (0..size).map(|n| game.go(waits[n % waits.len()]())).collect();
        ids.iter().for_each(|&id| game.co().skip_ahead(id, 1.0));
        game.pass(Phase::EarlyUpdate);
        assert!(game.co().is_empty());
    });
}

/// Skips each of a crowd by itself, in a random order, and checks that all have ended.
fn skip_in_a_random_order(size: usize, start: impl Fn(&mut Game) -> CoroutineId) {
    let (mut game, _) = game();
    game.tenths(1);
    let mut ids: Vec<_> = (0..size).map(|_| start(&mut game)).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut ids);
    assert_eq!(game.co().len(), size);
    game.go(now(move |cx| ids.iter().for_each(|&id| cx.skip_ahead(id, 0.1))));
    assert!(game.co().is_empty());
}

#[test]
fn skipping_a_crowd_that_waits_for_a_phase_in_a_random_order_takes_linear_time() {
    expect_linear(|size| {
        skip_in_a_random_order(size, |game| game.go(wait::phase(Phase::LateUpdate)))
    });
}

#[test]
fn skipping_a_crowd_that_waits_for_a_fixed_step_in_a_random_order_takes_linear_time() {
    expect_linear(|size| skip_in_a_random_order(size, |game| game.go(wait::fixed_update())));
}

#[test]
fn skipping_a_crowd_of_listeners_in_a_random_order_takes_linear_time() {
    let listener = || every_pass(Phase::LateUpdate, |_| ControlFlow::Break(()));
    expect_linear(|size| skip_in_a_random_order(size, |game| game.go(listener())));
}

#[test]
fn skipping_a_crowd_of_queued_starts_in_a_random_order_takes_linear_time() {
    let start =
        |game: &mut Game| game.co().start(Start::global().home(Phase::FixedUpdate), now(|_| ()));
    expect_linear(|size| skip_in_a_random_order(size, start));
}

#[test]
fn a_long_skip_does_not_visit_its_sleepers_in_each_frame() {
    expect_linear(|size| {
        let ((mut game, _), never) = (game(), Signal::<()>::new());
        for _ in 0..size {
            game.go(never.next());
        }
        let last = game.go(wait::frames(size as u32));
        game.co().skip_ahead(Target::all(), 1e9);
        game.tenths(1);
        assert!(!game.co().is_alive(last));
    });
}

#[test]
fn asking_each_of_a_crowd_to_stop_takes_linear_time() {
    expect_linear(|size| {
        let (mut game, _) = game();
        let ids: Vec<_> = (0..size).map(|_| game.go(wait::forever())).collect();
        for grace in [0.3, 0.2] {
            ids.iter().for_each(|&id| game.co().ask_to_stop(id, grace));
        }
        game.tenths(2);
        assert!(game.co().is_empty());
    });
}

#[test]
fn a_step_does_not_visit_all_that_sleeps_in_a_wide_earlier_arm() {
    expect_linear(|size| {
        let (mut game, log) = game();
        let sleepers = all_of((0..size).map(|_| wait::seconds(1e9)));
        game.go(log.after(
            "done",
            co!(|_| select! {
                _ = sleepers => {}
                () = tween_frames(size as u32, |_, _| ()) => {}
            }),
        ));
        game.run(size, 0.001);
        assert_eq!(log.take(), format!("done@{size}"));
    });
}

#[test]
fn an_earlier_arm_that_wakes_does_not_visit_all_that_sleeps_in_a_later_one() {
    expect_linear(|size| {
        let (mut game, log) = game();
        let sleepers = all_of((0..size).map(|_| wait::forever()));
        let later = during(tween_frames(size as u32, |_, _| ()), sleepers);
        game.go(log.after(
            "done",
            co!(|_| select! {
                () = every(0.001, |_| ()) => {}
                () = later => {}
            }),
        ));
        game.run(size, 0.001);
        assert_eq!(log.take(), format!("done@{size}"));
    });
}

#[test]
fn a_skip_takes_no_more_for_each_step_when_more_idle_frames_lie_between_them() {
    expect_linear(|size| {
        let (mut game, log) = game();
        game.run(1, 1.0 / 60.0);
        let period = size as f64;
        let id = game.go(every(period, {
            let log = log.clone();
            move |_| log.say("")
        }));
        // Playing every frame would take time in proportion to the square of the size.
        game.co().skip_ahead(id, (size / 20) as f64 * period + 0.5);
        game.run(1, 1.0 / 60.0);
        assert_eq!(log.count(), size / 20);
    });
}
