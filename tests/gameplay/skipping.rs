//! The rules of `skip_ahead`.

use segue::Target;

use crate::assert_near;
use crate::game::*;

fn scene() -> Start {
    Start::global().tag("scene")
}

#[test]
fn the_target_plays_whole_frames_and_nobody_else_s_time_moves() {
    let (mut game, log) = game();
    game.start(
        scene(),
        co!([log] | cx | {
            yield wait::seconds(1.0);
            yield wait::real_seconds(1.0);
            yield_from!(timeout(1.0, wait::until(|_| false)));
            yield wait::until(|cx| cx.time() > 3.45);
            log.at(cx, format_args!("{:.1}", cx.time()));
        }),
    );
    game.go(log.after("other", wait::seconds(0.3)));
    game.tenths(1);
    game.co().skip_ahead("scene", 60.0);
    assert_eq!(log.take(), "");
    game.tenths(2);
    assert_eq!(log.take(), "3.5@35 other@3");
    #[cfg(segue_host = "legion")]
    assert_eq!(game.resources.get::<Time>().unwrap().frame(), 3);
}

#[test]
fn a_skipped_cutscene_waits_at_a_dialogue_choice() {
    let ((mut game, log), choice) = (game(), Signal::new());
    game.start(
        scene(),
        co!([log, choice] | _ | {
            yield_from!(log.after("asked", wait::seconds(5.0)));
            yield_from!(log.result(choice.next()));
            yield_from!(log.after("end", wait::seconds(0.2)));
        }),
    );
    game.co().skip_ahead("scene", 1e9);
    game.tenths(3);
    choice.emit("yes");
    game.tenths(3);
    assert_eq!(log.take(), r#"asked@50 "yes"@4 end@6"#);
}

#[test]
fn a_loop_that_uses_time_stops_at_the_budget_and_lives_on() {
    let (mut game, log) = game();
    let id = game.go(every(1.0, {
        let log = log.clone();
        move |cx| log.at(cx, "tick")
    }));
    game.tenths(1);
    game.co().skip_ahead(id, 2.5);
    game.co().skip_ahead(id, 0.0);
    game.tenths(1);
    assert_near(game.co().time_left(id).unwrap(), 0.3);
    game.tenths(3);
    assert_eq!(log.take(), "tick@10 tick@20 tick@5");
}

#[test]
fn an_endless_loop_with_a_huge_budget_is_cut_short_at_a_million_frames() {
    let (mut game, log) = game_with(Config::new().fixed_step(1e9));
    let id = game.go(log.ticking(""));
    game.co().skip_ahead(id, 1e300);
    game.tenths(1);
    assert_eq!((log.count(), game.co().is_alive(id)), (1_000_001, true));
}

#[test]
fn a_chain_that_uses_no_time_fails_in_a_skip_too() {
    let (mut game, _) = game();
    let id = game.go(co!(|_| {
        yield wait::seconds(5.0);
        loop {
            yield_from!(now(|_| ()));
        }
    }));
    game.co().skip_ahead(id, 9.0);
    game.tenths(1);
    game.expect_failures(&["a million"]);
}

#[test]
fn frames_are_as_long_as_the_last_real_one_after_cutting_at_scale_1() {
    let dt_in_skip = |real_dt: Option<f64>| {
        let (mut game, log) = game();
        game.co().set_time_scale(0.0);
        real_dt.into_iter().for_each(|dt| game.run(1, dt));
        let id = game.go(log.result(after(1.0, |cx| cx.dt())));
        game.go(now(move |cx| cx.skip_ahead(id, 9.0)));
        log.take()
    };
    let expected = ["0.1@11", "0.25@5", "0.02@51", "0.02@50"];
    assert_eq!([Some(0.1), Some(7.0), Some(0.0), None].map(dt_in_skip), expected);
}

#[test]
fn speed_and_pause_apply() {
    let (mut game, log) = game();
    let [slow, paused] =
        ["slow", "paused"].map(|name| game.start(scene(), log.after(name, wait::seconds(1.0))));
    game.co().set_speed(slow, 0.5);
    let hold = game.co().hold_pause(paused);
    game.co().skip_ahead("scene", 1e9);
    game.tenths(1);
    drop(hold);
    game.tenths(10);
    assert_eq!(log.take(), "slow@20 paused@11");
}

#[cfg(segue_tables)]
#[test]
fn a_start_made_meanwhile_joins_the_skip_only_if_the_target_covers_it() {
    let (mut game, log) = game();
    game.start(
        scene(),
        after(1.0, {
            let log = log.clone();
            move |cx| {
                cx.start(scene(), log.after("joined", wait::seconds(1.0)));
                cx.world(|_| cx.start(scene(), log.after("queued", wait::seconds(2.0))));
                cx.start(Start::global(), log.after("outside", wait::seconds(0.2)));
                cx.start(Start::global(), log.after("next frame", wait::next_frame()));
            }
        }),
    );
    game.co().skip_ahead("scene", 9.0);
    game.tenths(3);
    assert_eq!(log.take(), "joined@20 queued@30 next frame@2 outside@3");
}

#[test]
fn from_a_behaviour_it_happens_before_the_call_returns_in_any_stage() {
    let waits =
        [wait::seconds(0.1), wait::next_frame(), wait::fixed_update(), wait::end_of_frame()];
    for wait in waits {
        let (mut game, log) = game();
        let id = game.go(log.after("skipped", wait::seconds(2.0)));
        game.go(co!([log] | cx | {
            yield wait;
            let time = cx.time();
            cx.skip_ahead(id, 9.0);
            log.say(cx.time() == time);
        }));
        game.tenths(1);
        assert_eq!(log.take(), "skipped@20 true");
    }
}

#[cfg(segue_tables)]
#[test]
fn it_waits_for_the_next_pass_where_it_cannot_run_at_once() {
    let callers: [fn() -> segue::Boxed; 5] = [
        || boxed(in_frames(1, |cx| cx.skip_ahead(Target::all(), 9.0))),
        || boxed(in_frames(1, |cx| cx.world(|_| cx.skip_ahead("scene", 9.0)))),
        || boxed(in_frames(1, |cx| drop(cx.defer(|cx| cx.skip_ahead("scene", 9.0))))),
        || {
            boxed(wait::until(|cx| {
                cx.skip_ahead("scene", 9.0);
                true
            }))
        },
        || {
            boxed(in_frames(1, |cx| {
                let other = cx.start(Start::global(), after(1.0, |cx| cx.skip_ahead("scene", 9.0)));
                cx.skip_ahead(other, 9.0);
            }))
        },
    ];
    for caller in callers {
        let (mut game, log) = game();
        game.start(scene(), log.after("skipped", wait::seconds(2.0)));
        game.go(caller());
        game.begin_frame(0.1);
        game.pass(Phase::Update);
        assert_eq!(log.take(), "");
        game.pass(Phase::LateUpdate);
        assert_eq!(log.take(), "skipped@20");
    }
}

#[test]
fn a_parent_can_skip_its_child() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | {
        let child = cx.start_child(log.after("child", wait::seconds(1.0)));
        cx.skip_ahead(child, 9.0);
        log.at(cx, cx.is_alive(child));
    }));
    assert_eq!(log.take(), "child@50 false@0");
}

#[test]
fn skipping_an_entity_plays_what_runs_on_it_but_not_the_parent_of_that() {
    let (mut game, log) = game();
    let actor = game.world.push(());
    let walk = log.after("walked", timeout(1.0, wait::forever()));
    game.go(log.after("parent", timeout(0.5, on(actor, walk))));
    game.co().skip_ahead(actor, 9.0);
    game.tenths(1);
    assert_eq!(log.take(), "walked@10 parent@1");
}

#[test]
fn a_caller_that_the_skipped_stop_cleans_up_at_its_next_yield() {
    let (mut game, log) = game();
    let caller = co!([log] | cx | {
        let own = cx.id();
        let other = cx.start(Start::global(), after(1.0, move |cx| cx.stop_now(own)));
        cx.skip_ahead(other, 9.0);
        log.say("returned");
        yield wait::next_frame();
        log.say("never");
    });
    game.go(log.holding("dropped", race(wait::forever(), caller)));
    game.tenths(2);
    assert_eq!(log.take(), "returned dropped");
}

#[test]
fn a_race_that_is_waiting_for_the_last_stage_is_settled_in_the_skip() {
    let (mut game, log) = game();
    let id = game.go(co!([log] | _ | {
        yield_from!(log.after("timed out", timeout(0.1, wait::forever())));
        yield_from!(log.after("again", timeout(1.0, wait::forever())));
    }));
    game.go(log.after("caller", in_frames(1, move |cx| cx.skip_ahead(id, 9.0))));
    game.tenths(1);
    assert_eq!(log.take(), "timed out@1 again@11 caller@1");
}

#[test]
fn a_grace_ends_in_a_skip() {
    let (mut game, log) = game();
    let id = game.go(log.holding("stopped", wait::forever()));
    game.co().ask_to_stop(id, 1.0);
    game.co().skip_ahead(id, 0.5);
    game.tenths(4);
    assert_eq!(log.take(), "");
    game.co().skip_ahead(id, 9.0);
    game.tenths(1);
    assert_eq!(log.take(), "stopped");
}

#[cfg(segue_own_clock)]
#[test]
fn it_follows_the_order_of_a_loop_of_your_own() {
    let (mut game, log) = game();
    let phases =
        [Phase::LateUpdate, Phase::CustomFixed("physics"), Phase::Custom("ai"), Phase::Update];
    let frame = |game: &mut Game| {
        game.begin_frame(0.04);
        game.pass(phases[0]);
        while game.next_fixed_step() {
            game.pass(phases[1]);
        }
        phases[2..].iter().for_each(|&phase| game.pass(phase));
    };
    (0..2).for_each(|_| frame(&mut game));
    for phase in phases.into_iter().rev().chain([Phase::EndOfFrame]) {
        let log = log.clone();
        game.start(scene(), every_pass(phase, move |_| log.say(phase)));
    }
    game.go(now(|cx| cx.skip_ahead("scene", 0.04)));
    assert_eq!(log.take(), "LateUpdate physics physics ai Update");
    frame(&mut game);
    assert_eq!(log.take(), "LateUpdate physics physics ai Update");
}

#[cfg(segue_own_clock)]
#[test]
fn a_skip_longer_than_the_clocks_go_before_they_are_wound_back_keeps_time() {
    let (mut game, log) = game_with(Config::new().longest_frame(1e3).fixed_step(1e9));
    let id = game.go(log.after("done", wait::seconds(300_000.0)));
    game.go(log.after("other", wait::seconds(3000.0)));
    game.co().skip_ahead(id, 296_000.0);
    game.run(4, 1000.0);
    assert_eq!(log.take(), "other@3 done@4");
}

#[test]
fn a_bad_budget_is_refused_by_name() {
    let (mut game, _) = game();
    let id = game.go(wait::seconds(1.0));
    for bad in [f64::NAN, -1.0, f64::INFINITY] {
        expect_panic("`max_seconds`", || game.co().skip_ahead(id, bad));
    }
    game.tenths(1);
    assert!(game.co().is_alive(id));
}

#[test]
fn under_rethrow_panics_a_failure_in_a_skip_comes_out_of_the_frame() {
    let (mut game, _) = game_with(Config::new().rethrow_panics());
    let id = game.go(after(1.0, |_| -> () { panic!("broken") }));
    game.co().skip_ahead(id, 9.0);
    expect_panic("broken", || game.tenths(1));
    game.expect_failures(&["broken"]);
}

#[test]
fn a_coroutine_that_skips_itself_in_every_frame_does_not_multiply_its_skips() {
    let (mut game, log) = game();
    game.go(every(0.0, {
        let log = log.clone();
        move |cx| {
            log.say("");
            cx.skip_ahead(cx.id(), 1.0);
        }
    }));
    game.tenths(2);
    log.count();
    let counts = [(); 2].map(|()| {
        game.tenths(1);
        log.count()
    });
    assert!(counts[0] == counts[1] && counts[0] > 10, "{counts:?}");
}

#[test]
fn a_target_that_was_woken_after_its_last_pass_of_the_frame_is_skipped() {
    for is_woken_by_a_stop in [false, true] {
        let ((mut game, log), go) = (game(), Latch::new());
        let other = game.go(wait::forever());
        let begin = race(go.wait(), wait::ended(other));
        let id = game.go(co!([log] | _ | {
            yield_from!(begin);
            yield_from!(log.after("done", wait::seconds(5.0)));
        }));
        game.tenths(1);
        game.go(now(move |cx| {
            if is_woken_by_a_stop {
                cx.stop(other)
            } else {
                _ = go.set(())
            }
            cx.skip_ahead(id, 60.0);
        }));
        assert_eq!(log.take(), "done@52");
    }
}

#[cfg(segue_tables)]
#[test]
fn a_fixed_start_left_over_from_a_skip_waits_for_the_next_step() {
    let (mut game, log) = game_with(Config::new().fixed_step(0.2));
    let fixed = log.after("began", now(|_| ()));
    // A start inside an access closure is queued.
    let queue = |cx: Ctx| cx.world(|_| cx.start(scene().home(Phase::FixedUpdate), fixed));
    game.start(scene(), in_frames(2, queue));
    // This skips from step 1, in frame 2, into a frame that has no step.
    let skip = now(|cx| cx.skip_ahead("scene", 0.1));
    game.co().start(Start::global().home(Phase::FixedUpdate), skip);
    game.tenths(4);
    assert_eq!(log.take(), "began@2");
}

#[test]
fn a_coroutine_that_returns_from_a_skip_is_no_longer_catching_up() {
    let ((mut game, log), go) = (game(), Latch::new());
    let late = game.go(no_drift(co!([log, go] | _ | {
        yield wait::seconds(0.01);
        yield wait::seconds(0.01);
        yield wait::seconds(1.0);
        yield_from!(go.wait());
        // This race would be settled at the end of the pass if its first arm could be owed a turn.
        yield_from!(log.after("raced", race(wait::forever(), now(|_| ()))));
    })));
    let after = Latch::new();
    game.go(log.after("other", after.wait()));
    game.go(in_frames(1, move |cx| {
        cx.skip_ahead(late, 2.0);
        go.set(());
        after.set(());
    }));
    game.tenths(1);
    assert_eq!(log.take(), "raced@1 other@1");
}
