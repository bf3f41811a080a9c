//! `select!`: earlier arms pre-empt later ones.

use segue::Waiting;

use crate::game::*;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(segue_host = "bevy", derive(Component))]
struct Hp(i32);

fn dead() -> YieldInstruction {
    wait::until(|cx| cx.with(|hp: &Hp| hp.0 <= 0))
}

fn kill(game: &mut Game, enemy: Entity) {
    game.set(enemy, Hp(0));
}

fn hit(log: &Log) -> impl Behaviour + use<> {
    log.after("hit", wait::seconds(0.5))
}

/// Runs `later` in a `select!` behind `earlier`, and says which of them won.
fn duel<A: Send + 'static, B: Send + 'static, E: Behaviour<A>, L: Behaviour<B>>(
    log: &Log,
    earlier: E,
    later: L,
) -> impl Behaviour + use<A, B, E, L> {
    co!([log]
        | cx
        | select! {
            _ = earlier => log.at(cx, "earlier"),
            _ = later => log.at(cx, "later"),
        })
}

#[test]
fn an_enemy_that_dies_in_the_frame_of_its_hit_lands_it_in_a_race_but_not_in_a_select() {
    let play = |interrupts| {
        let (mut game, log) = game();
        let enemy = game.world.push((Hp(1),));
        match interrupts {
            true => game.start(enemy, duel(&log, dead(), hit(&log))),
            false => game.start(enemy, race(dead(), hit(&log))),
        };
        game.tenths(4);
        kill(&mut game, enemy);
        game.tenths(2);
        log.take()
    };
    assert_eq!([play(false), play(true)], ["hit@5", "earlier@5"]);
}

#[test]
fn a_stun_in_the_frame_of_the_hit_stuns_and_there_is_no_hit() {
    let ((mut game, log), stun) = (game(), Signal::new());
    game.go(co!([log, stun]
        | cx
        | select! {
            seconds = stun.next() => {
                yield wait::seconds(seconds);
                log.at(cx, "recovered");
            }
            () = hit(&log) => {}
        }));
    game.tenths(4);
    stun.emit(0.3);
    game.tenths(9);
    assert_eq!(log.take(), "recovered@8");
}

#[test]
fn later_arms_take_no_step_if_the_first_condition_holds_at_the_start() {
    let (mut game, log) = game();
    game.go(duel(&log, wait::until(|_| true), co!([log] | _ | log.say("step"))));
    assert_eq!(log.take(), "earlier@0");
}

#[test]
fn a_lone_condition_waits_for_the_next_frame_as_usual() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | select! { () = wait::until(|_| true) => log.at(cx, "done") }));
    game.tenths(2);
    assert_eq!(log.take(), "done@1");
}

#[test]
fn it_is_an_expression_of_any_number_of_arms_whose_handlers_may_leave_a_loop() {
    let (mut game, log) = game();
    let give = |frames, value| in_frames(frames, move |_| value);
    game.go(log.result(co!(|_| {
        let mut total = 0;
        for round in 0.. {
            let slow_unless = move |wanted| if round == wanted { 1 } else { 5 };
            total += select! {
                () = wait::forever() => unreachable!(),
                text = in_frames(slow_unless(0), |_| "four") => text.len() as u32,
                (a, b) = all(give(slow_unless(1), 10), give(1, 20)) => { a + b }
                _ = give(slow_unless(2), 0) => continue,
                _ = give(slow_unless(3), 0) => { yield wait::frames(2); 100 },
                _ = give(9, 0) => 0,
                _ = give(9, 0) => 0,
                _ = give(slow_unless(9), 0) => return 0,
                mut n = give(slow_unless(4), 1000) => { n += 1; total += n; break }
            };
        }
        total
    })));
    game.tenths(9);
    assert_eq!(log.take(), "1135@7");
}

#[test]
fn a_step_of_a_child_at_any_depth_is_preempted() {
    fn deep(depth: u32, log: Log) -> impl Behaviour {
        co!(|cx| match depth {
            0 => yield_from!(hit(&log)),
            1 => _ = yield_from!(race(wait::forever(), deep(0, log))),
            2 => _ = yield_from!(all(wait::next_frame(), deep(1, log))),
            3 => _ = yield_from!(on(cx.entity(), no_drift(deep(2, log)))),
            _ => yield_from!(wait::ended(cx.start_child(deep(3, log)))),
        })
    }
    for depth in 0..5 {
        let (mut game, log) = game();
        let enemy = game.world.push((Hp(1),));
        game.start(enemy, duel(&log, dead(), deep(depth, log.clone())));
        game.tenths(4);
        kill(&mut game, enemy);
        game.tenths(1);
        assert_eq!(log.take(), "earlier@5", "at depth {depth}");
    }
}

#[test]
fn an_arm_that_kills_its_owner_is_preempted_at_its_next_step_in_the_same_frame() {
    let (mut game, log) = game();
    let enemy = game.world.push((Hp(1),));
    let explode = co!([log] | cx | {
        yield wait::next_frame();
        cx.with(|hp: &mut Hp| hp.0 = 0);
        yield_from!(now(move |_| log.say("child")));
    });
    game.start(enemy, duel(&log, dead(), explode));
    game.tenths(1);
    assert_eq!(log.take(), "earlier@1");
}

#[test]
fn conditions_are_asked_outermost_first_before_each_step() {
    let (mut game, log) = game();
    let ask = |name: &'static str| {
        let log = log.clone();
        wait::until(move |_| {
            log.say(name);
            false
        })
    };
    let (outer, inner, step) =
        (ask("outer"), ask("inner"), log.after("step", wait::end_of_frame()));
    game.go(duel(&log, outer, duel(&log, inner, step)));
    game.pass(Phase::Update);
    log.take();
    game.pass(Phase::EndOfFrame);
    // One step ends the wait, one returns from it, and one runs the inner handler.
    assert_eq!(log.take(), "outer inner outer inner step@0 outer later@0 later@0");
}

#[test]
fn a_middle_arm_that_goes_on_has_the_first_asked_again_before_the_last_steps() {
    let ((mut game, log), damage) = (game(), Signal::new());
    let enemy = game.world.push((Hp(1),));
    let hits = damage.subscribe();
    let take_damage = co!(|cx| loop {
        let amount = yield_from!(hits.next());
        cx.with(|hp: &mut Hp| hp.0 -= amount);
    });
    game.start(
        enemy,
        co!([log]
            | cx
            | select! {
                () = dead() => log.at(cx, "dead"),
                () = take_damage => {}
                () = after(0.5, { let log = log.clone(); move |cx| log.at(cx, "hit") }) => {}
            }),
    );
    game.tenths(4);
    damage.emit(1);
    game.tenths(1);
    assert_eq!(log.take(), "dead@5");
}

#[test]
fn a_message_is_taken_in_any_phase_and_in_the_frame_that_began_the_wait() {
    let ((mut game, log), alarm) = (game(), Signal::new());
    let raise = co!([alarm, log] | _ | {
        alarm.emit(());
        yield wait::fixed_update();
        log.say("step");
    });
    game.go(duel(&log, alarm.next(), raise));
    game.pass(Phase::FixedUpdate);
    assert_eq!(log.take(), "earlier@0");
}

#[test]
fn a_wait_that_is_due_takes_its_one_turn_early() {
    let waits: [fn(Log) -> segue::Boxed; 4] = [
        |log| boxed(every(0.1, move |cx| log.at(cx, "a"))),
        |log| boxed(log.ticking("a")),
        |log| boxed(every_pass(Phase::Update, move |cx| log.at(cx, "a"))),
        |log| {
            boxed(co!(|cx| loop {
                yield wait::phase(Phase::Update);
                log.at(cx, "a");
            }))
        },
    ];
    for earlier in waits {
        let (mut game, log) = game();
        let later = co!([log]
            | cx
            | loop {
                yield wait::seconds(0.05);
                log.at(cx, "b");
            });
        game.go(duel(&log, earlier(log.clone()), later));
        game.tenths(2);
        assert_eq!(log.take(), "a@1 b@1 a@2 b@2");
    }
}

#[test]
fn a_wait_that_is_not_due_does_not_go_early() {
    let (mut game, log) = game();
    let every_step = every_pass(Phase::FixedUpdate, |_| ());
    game.go(duel(&log, race(wait::next_frame(), wait::seconds(0.05)), every_step));
    game.begin_frame(0.1);
    game.pass(Phase::FixedUpdate);
    assert_eq!(log.take(), "");
    game.pass(Phase::Update);
    assert_eq!(log.take(), "earlier@1");
}

#[test]
fn an_earlier_timeout_that_has_expired_wins_before_a_later_arm_steps() {
    let (mut game, log) = game();
    game.go(duel(&log, timeout(0.15, wait::forever()), log.ticking("tick")));
    game.tenths(3);
    assert_eq!(log.take(), "tick@1 earlier@2");
}

#[test]
fn an_earlier_receiver_inside_a_race_takes_its_item_before_a_later_arm_steps() {
    let ((mut game, log), orders) = (game(), Channel::new());
    game.go(duel(&log, timeout(9.0, orders.recv()), log.ticking("tick")));
    game.tenths(1);
    orders.send(());
    game.tenths(1);
    assert_eq!((log.take().as_str(), orders.len()), ("tick@1 earlier@2", 0));
}

#[test]
fn a_later_receiver_that_is_preempted_takes_nothing() {
    let ((mut game, log), orders) = (game(), Channel::new());
    let enemy = game.world.push((Hp(1),));
    game.start(enemy, duel(&log, dead(), orders.recv()));
    game.tenths(1);
    orders.send(7);
    kill(&mut game, enemy);
    game.tenths(1);
    assert_eq!((log.take().as_str(), orders.try_recv()), ("earlier@2", Some(7)));
}

#[test]
fn a_paused_arm_preempts_nothing() {
    let (mut game, log) = game();
    let other = game.world.push((Hp(1),));
    game.go(duel(&log, on(other, dead()), hit(&log)));
    game.co().pause(other);
    kill(&mut game, other);
    game.tenths(5);
    assert_eq!(log.take(), "hit@5 later@5");
}

#[test]
fn the_first_arm_to_end_wins_at_once_and_the_losers_clean_up_in_order_before_the_handler() {
    let (mut game, log) = game();
    game.go(co!([log]
        | cx
        | select! {
            () = log.holding("first", wait::forever()) => {}
            () = log.holding("second", wait::forever()) => {}
            () = wait::seconds(0.05) => log.at(cx, "handler"),
            () = log.holding("fourth", wait::forever()) => {}
        }));
    game.go(log.after("other timer", wait::seconds(0.06)));
    game.tenths(1);
    assert_eq!(log.take(), "first second fourth handler@1 other timer@1");
}

#[test]
fn a_child_that_a_later_arm_starts_takes_its_first_step_as_part_of_that_arm_s() {
    let (mut game, log) = game();
    let enemy = game.world.push((Hp(1),));
    let later = co!([log] | cx | {
        cx.with(|hp: &mut Hp| hp.0 = 0);
        cx.start_child(log.after("child", now(|_| ())));
        log.say("starter");
        yield wait::next_frame();
    });
    game.start(enemy, duel(&log, dead(), later));
    game.tenths(1);
    assert_eq!(log.take(), "child@0 starter earlier@1");
}

#[test]
fn sleeping_on_timers_and_messages_costs_no_resumes() {
    let ((mut game, log), alarm) = (game(), Signal::<()>::new());
    game.go(duel(&log, alarm.next(), wait::seconds(9.0)));
    game.tenths(2);
    assert_eq!(game.co().stats().resumes, 0);
    let waits: Vec<_> = game.co().inspect().iter().map(|info| (info.depth, info.waiting)).collect();
    assert!(matches!(
        waits[..],
        [(0, Waiting::Children), (1, Waiting::Signal), (1, Waiting::Seconds(_))]
    ));
}

#[test]
fn a_panic_in_an_earlier_condition_ends_the_coroutine_before_the_later_step() {
    let (mut game, log) = game();
    game.go(duel(&log, wait::until(|cx| cx.frame() == 5 && panic!("bad condition")), hit(&log)));
    game.tenths(6);
    game.expect_failures(&["bad condition"]);
    assert_eq!(log.take(), "");
}

#[test]
fn a_loop_on_a_select_that_never_waits_fails() {
    let (mut game, _) = game();
    game.go(co!(|_| loop {
        select! {
            () = wait::until(|_| true) => {}
            () = wait::forever() => yield wait::forever(),
        }
    }));
    game.expect_failures(&["a million"]);
    assert!(game.co().stats().table_bytes < 1 << 20);
}

#[test]
fn earlier_arms_that_can_always_go_on_cannot_hang_a_frame() {
    /// Each level doubles the number of times that the earlier arms go on before the last step.
    fn nest() -> impl Behaviour {
        let restless = co!(|_| loop {
            yield wait::until(|_| true);
        });
        co!(|_| select! {
            () = restless => {}
            () = boxed(nest()) => {}
        })
    }
    let (mut game, _) = game();
    game.go(nest());
    game.expect_failures(&["a million"]);
}

#[test]
fn a_chain_of_preemptions_takes_no_stack() {
    /// Each level's earlier arm wakes the one outside it, and then takes another step.
    fn dominoes(depth: u32, outer: Latch<()>, log: Log) -> impl Behaviour {
        co!(|_| {
            let own = Latch::new();
            if depth == 0 {
                yield wait::next_frame();
                outer.set(());
                return yield_from!(wait::forever());
            }
            let fall = co!([own, log] | _ | {
                yield_from!(own.wait());
                log.say("fell");
                outer.set(());
                yield_from!(wait::forever());
            });
            select! {
                () = fall => {}
                () = dominoes(depth - 1, own, log) => {}
            }
        })
    }
    let play = || {
        let (mut game, log) = game();
        game.go(dominoes(300, Latch::new(), log.clone()));
        game.tenths(1);
        assert_eq!(log.count(), 300);
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(play).unwrap().join().unwrap();
}

#[test]
fn an_earlier_arm_that_has_long_been_waiting_still_preempts_each_time_it_can_go_on() {
    let ((mut game, log), alarm) = (game(), Signal::new());
    let flag = game.world.push((Of(false),));
    let earlier = co!([log, alarm] | _ | {
        yield_from!(log.after("alarm", all(wait::seconds(0.1), alarm.next())));
        yield_from!(log.after("timer", wait::seconds(0.2)));
        yield wait::until(move |cx| cx.with_entity(flag, |is_over: &Of<bool>| is_over.0).unwrap());
    });
    let later = all(wait::forever(), log.ticking("tick"));
    game.go(duel(&log, earlier, later));
    // These are timers, so they run just before the later arm's step in the same pass.
    game.go(after(0.3, move |_| alarm.emit(())));
    game.go(after(0.7, move |cx| cx.with_entity(flag, |is_over: &mut Of<bool>| is_over.0 = true)));
    game.tenths(9);
    assert_eq!(log.take(), "tick@1 tick@2 alarm@3 tick@3 tick@4 timer@5 tick@5 tick@6 earlier@7");
}

#[test]
fn a_listener_that_an_earlier_arm_pauses_keeps_to_its_phase() {
    let (mut game, log) = game();
    let flag = game.world.push((Of(false),));
    let pause_all = co!(|cx| {
        yield wait::until(move |cx| {
            cx.with_entity(flag, |is_stunned: &Of<bool>| is_stunned.0).unwrap()
        });
        cx.pause(cx.id());
        yield wait::forever();
    });
    let listener = every_pass(Phase::LateUpdate, {
        let log = log.clone();
        move |_| log.say("late")
    });
    let id = game.go(duel(&log, pause_all, listener));
    game.set(flag, Of(true));
    game.pass(Phase::LateUpdate);
    game.co().unpause(id);
    game.pass(Phase::Update);
    assert_eq!(log.take(), "");
    game.pass(Phase::LateUpdate);
    assert_eq!(log.take(), "late");
}

#[test]
fn a_receiver_that_an_earlier_arm_pauses_passes_its_item_on() {
    let ((mut game, log), items) = (game(), Channel::new());
    let pause_all = co!([items] | cx | {
        yield wait::until(move |_| !items.is_empty());
        cx.pause(cx.id());
        yield wait::forever();
    });
    game.go(duel(&log, pause_all, items.recv()));
    game.go(log.after("next in line", items.recv()));
    items.send(());
    game.pass(Phase::Update);
    assert_eq!(log.take(), "next in line@0");
}
