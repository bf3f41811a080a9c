//! `ask_to_stop` and `stop_now`.

use segue::{Target, Waiting};

use crate::game::*;

fn door(log: &Log, name: &'static str, closing: f64) -> impl Behaviour + use<> {
    co!([log] | cx | {
        let _gone = cx.defer({
            let log = log.clone();
            move |cx| log.at(cx, format_args!("{name} gone"))
        });
        yield wait::asked_to_stop();
        assert!(cx.is_asked_to_stop());
        yield wait::seconds(closing);
        log.at(cx, format_args!("{name} closed"));
    })
}

#[test]
fn a_door_closes_within_its_grace_and_a_slower_one_is_stopped() {
    let (mut game, log) = game();
    game.start(Start::global().tag("door"), door(&log, "quick", 0.5));
    game.start(Start::global().tag("door"), door(&log, "slow", 5.0));
    assert!(game.co().inspect().iter().all(|info| info.waiting == Waiting::AskedToStop));
    game.co().ask_to_stop("door", 1.0);
    game.tenths(20);
    assert_eq!(log.take(), "quick closed@6 quick gone@6 slow gone@10");
}

#[test]
fn grace_runs_on_the_scaled_clock_whatever_the_target_s_speed_or_pause() {
    let (mut game, log) = game();
    let [paused, slowed] = ["paused", "slowed"].map(|name| game.go(door(&log, name, 5.0)));
    game.co().pause(paused);
    game.co().set_speed(slowed, 0.01);
    game.co().set_time_scale(2.0);
    game.co().ask_to_stop(Target::all(), 1.0);
    game.tenths(9);
    assert_eq!(log.take(), "paused gone@5 slowed gone@5");
}

#[test]
fn only_those_alive_at_the_call_are_asked_and_the_soonest_grace_counts() {
    let (mut game, log) = game();
    let start = Start::global().tag("door");
    game.start(start, door(&log, "old", 5.0));
    for grace in [f64::INFINITY, 0.3, 9.0] {
        game.co().ask_to_stop("door", grace);
    }
    game.start(start, door(&log, "new", 0.1));
    game.tenths(99);
    assert_eq!(log.take(), "old gone@3");
}

#[test]
fn a_grace_does_not_reach_a_later_coroutine_in_the_same_row() {
    let (mut game, _) = game();
    let first = game.go(wait::asked_to_stop());
    game.co().ask_to_stop(first, 0.5);
    game.tenths(1);
    let second = game.go(wait::forever());
    game.tenths(9);
    assert!(game.co().is_alive(second));
}

#[test]
fn arms_and_children_are_asked_too_and_so_are_later_arms_but_not_later_children() {
    let (mut game, log) = game();
    let id = game.go(co!([log] | cx | {
        cx.start_child(log.after("child", wait::asked_to_stop()));
        yield_from!(all(wait::next_frame(), log.after("arm", wait::asked_to_stop())));
        cx.start_child(log.result(now(|cx| cx.is_asked_to_stop())));
        yield_from!(race(wait::forever(), log.after("later arm", wait::asked_to_stop())));
    }));
    game.tenths(1);
    game.co().ask_to_stop(id, 9.0);
    game.tenths(3);
    assert_eq!(log.take(), "child@2 arm@2 false@2 later arm@3");
}

#[test]
fn being_asked_preempts_in_a_select() {
    let (mut game, log) = game();
    let id = game.go(co!([log]
        | cx
        | select! {
            () = wait::asked_to_stop() => log.at(cx, "asked"),
            () = log.ticking("tick") => {}
        }));
    game.tenths(1);
    game.co().ask_to_stop(id, 9.0);
    game.tenths(1);
    assert_eq!(log.take(), "tick@1 asked@2");
}

#[test]
fn a_bad_grace_is_refused_by_name_and_asks_nobody() {
    let (mut game, _) = game();
    let id = game.go(wait::asked_to_stop());
    for bad in [f64::NAN, -0.1] {
        expect_panic("the grace of `ask_to_stop`", || game.co().ask_to_stop(id, bad));
    }
    game.tenths(2);
    assert!(game.co().is_alive(id));
}

#[cfg(segue_host = "legion")]
#[test]
fn with_stop_now_an_old_level_s_defers_run_before_the_new_level_is_built() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Music(&'static str);

    let change_level = |at_once: bool| {
        let (mut game, _) = game();
        game.resources.insert(Music("old"));
        game.start(
            Start::global().tag("level"),
            co!(|cx| {
                let _silence = cx.defer(|cx| cx.resource(|music: &mut Music| music.0 = "silence"));
                yield wait::forever();
            }),
        );
        game.tenths(1);
        match at_once {
            true => game.stop_now("level"),
            false => game.co().stop("level"),
        }
        game.resources.insert(Music("new"));
        game.tenths(1);
        *game.resources.get::<Music>().unwrap()
    };
    assert_eq!([change_level(false), change_level(true)], [Music("silence"), Music("new")]);
}

#[test]
fn from_a_behaviour_it_cleans_up_all_but_those_that_are_running() {
    let (mut game, log) = game();
    game.go(log.holding("sleeper", wait::forever()));
    let inner = co!([log] | cx | {
        cx.stop_now(Target::all());
        log.say("returned");
        yield wait::next_frame();
    });
    let middle = log.holding("inner", inner);
    game.go(log.holding(
        "outer",
        race(
            wait::forever(),
            co!([log] | cx | {
                cx.start(Start::global(), middle);
                log.say("started");
                yield wait::next_frame();
            }),
        ),
    ));
    assert_eq!(log.take(), "sleeper returned started outer inner");
}

#[cfg(segue_tables)]
#[test]
fn in_an_access_closure_or_a_cleanup_it_is_just_stop() {
    let (mut game, log) = game();
    let [first, second] =
        ["first", "second"].map(|name| game.go(log.holding(name, wait::forever())));
    game.go(now({
        let log = log.clone();
        move |cx| {
            cx.world(|_| cx.stop_now(first));
            drop(cx.defer(|cx| cx.stop_now(second)));
            log.say("done");
        }
    }));
    assert_eq!(log.take(), "done first second");
}

#[test]
fn a_behaviour_can_stop_all_and_guard_another() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | {
        let guard =
            cx.stop_on_drop(cx.start(Start::global(), log.holding("guarded", wait::forever())));
        cx.start(Start::global(), log.holding("other", wait::forever()));
        yield wait::next_frame();
        drop(guard);
        yield wait::next_frame();
        cx.stop_all();
        yield wait::next_frame();
        log.say("never");
    }));
    game.tenths(1);
    assert_eq!(log.take(), "guarded");
    game.tenths(2);
    assert_eq!(log.take(), "other");
}
