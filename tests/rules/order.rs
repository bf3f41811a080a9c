use std::ops::ControlFlow;

use crate::game::*;

#[test]
fn next_frame_means_the_next_frame_from_any_phase() {
    let (mut game, log) = game();
    game.tenths(13);
    for (name, phase) in
        [("before", Phase::EarlyUpdate), ("during", Phase::Update), ("after", Phase::LateUpdate)]
    {
        game.go(co!([log] | cx | {
            yield wait::phase(phase);
            assert_eq!(cx.frame(), 14);
            yield wait::next_frame();
            log.at(cx, name);
        }));
    }
    game.tenths(3);
    assert_eq!(log.take(), "before@15 during@15 after@15");
}

#[test]
fn a_wait_begun_in_a_frame_does_not_count_that_frame() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | {
        yield wait::seconds(0.25);
        log.at(cx, "a");
        cx.start(Start::global(), log.after("b", wait::seconds(0.25)));
    }));
    game.run(3, 0.25);
    assert_eq!(log.take(), "a@1 b@2");
}

#[cfg(segue_own_clock)]
#[test]
fn fixed_update_turns_once_a_step() {
    let (mut game, log) = game();
    game.go(co!([log]
        | _
        | loop {
            yield wait::fixed_update();
            log.say("turn");
        }));
    let turns = [0.005_f32, 0.005, 0.005, 0.005, 0.06].map(|dt| {
        game.run(1, dt);
        log.count()
    });
    assert_eq!(turns, [0, 0, 0, 1, 3]);
}

#[test]
fn a_coroutine_that_starts_its_copy_makes_one_generation_a_frame() {
    fn generation(log: Log) -> impl Behaviour {
        co!(|cx| {
            yield wait::next_frame();
            log.at(cx, "g");
            cx.start(Start::global(), generation(log));
        })
    }
    let (mut game, log) = game();
    game.go(generation(log.clone()));
    game.tenths(3);
    assert_eq!(log.take(), "g@1 g@2 g@3");
}

#[test]
fn a_pass_runs_its_stages_in_order() {
    let (mut game, log) = game();
    let (signal, listener, post) = (Signal::<()>::new(), log.clone(), log.clone());
    game.go(log.after("woken", signal.next()));
    game.go(log.after("frame", wait::next_frame()));
    game.go(every_pass(Phase::Update, move |_| listener.say("listener")));
    game.go(log.after("later", wait::seconds(0.09)));
    game.go(log.after("tie1", wait::seconds(0.05)));
    game.go(log.after("tie2", wait::seconds(0.05)));
    let stopped = game.go(log.holding("cleanup", wait::forever()));
    signal.emit(());
    game.co().start(Start::global(), log.after("start", now(|_| ())));
    game.co().remote().post(errand(move || post.say("post"))).unwrap();
    game.co().stop(stopped);

    game.begin_frame(0.1);
    game.pass(Phase::Update);
    assert_eq!(log.take(), "cleanup post start@1 tie1@1 tie2@1 later@1 listener frame@1 woken@1");
}

#[test]
fn a_crowd_of_timers_wakes_by_deadline_and_then_by_yield() {
    let (mut game, log) = game();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut waits: Vec<(u32, usize)> =
        (0..if cfg!(miri) { 60 } else { 3000 }).map(|n| (rng.u32(1..900), n)).collect();
    for &(hundredths, n) in &waits {
        game.go(co!([log] | _ | {
            yield wait::seconds(f64::from(hundredths) / 100.0);
            log.say(n);
        }));
    }
    game.run(40, 0.25);
    waits.sort_unstable();
    assert_eq!(log.take(), waits.iter().map(|(_, n)| n.to_string()).collect::<Vec<_>>().join(" "));
}

#[test]
fn a_second_pass_in_one_frame_repeats_no_frame_wait() {
    let (mut game, log) = game();
    game.go(log.ticking("a"));
    game.tenths(1);
    game.pass(Phase::Update);
    assert_eq!(log.take(), "a@1");
}

#[test]
fn a_listener_that_replaces_itself_disturbs_no_other() {
    let (mut game, log) = game();
    let say = |name| {
        let log = log.clone();
        move |_: Ctx| log.say(name)
    };
    let (mut b, mut d) = (Some(say("b")), Some(say("d")));
    game.co().listen(Phase::Update, say("a"));
    game.co().listen(Phase::Update, move |cx| {
        b.take().unwrap()(cx);
        cx.stop(cx.id());
        cx.start(Start::global(), every_pass(Phase::Update, d.take().unwrap()));
    });
    game.co().listen(Phase::Update, say("c"));
    game.tenths(3);
    assert_eq!(log.take(), "a b c a c d a c d");
}

#[test]
fn a_listener_ends_by_id_by_guard_or_by_break_and_keeps_its_place_while_paused() {
    let (mut game, log) = game();
    let [a, b, c] = ["a", "b", "c"].map(|name| {
        let log = log.clone();
        game.co().listen(Phase::EarlyUpdate, move |_| log.say(name))
    });
    let once = log.clone();
    game.co().listen(Phase::EarlyUpdate, move |_| {
        once.say("once");
        ControlFlow::Break(())
    });
    game.tenths(1);
    game.co().pause(a);
    game.tenths(1);
    game.co().unpause(a);
    game.tenths(1);
    assert_eq!(log.take(), "a b c once b c a b c");

    game.co().stop(a);
    let guard = game.co().stop_on_drop(b);
    std::thread::spawn(|| drop(guard)).join().unwrap();
    assert!(!game.co().is_alive(b) && game.co().is_alive(c));
    game.tenths(1);
    assert_eq!(log.take(), "c");
}

#[test]
fn a_guard_dropped_in_a_callback_stops_a_later_listener_in_that_pass() {
    let (mut game, log) = game();
    let guards = Channel::new();
    let held = guards.clone();
    game.co().listen(Phase::Update, move |cx| {
        if cx.frame() == 2 {
            held.try_recv();
        }
    });
    let calls = log.clone();
    let second = game.co().listen(Phase::Update, move |cx| calls.at(cx, "second"));
    guards.send(game.co().stop_on_drop(second));
    game.tenths(3);
    assert_eq!(log.take(), "second@1");
}
