use crate::game::*;

fn nest(depth: u32, leaf_frames: u32) -> impl Behaviour<u32> {
    co!(|_| {
        if depth == 0 {
            yield wait::frames(leaf_frames);
            return 0;
        }
        1 + yield_from!(nest(depth - 1, leaf_frames))
    })
}

fn nest_races(depth: u32) -> impl Behaviour<u32> {
    co!(|_| {
        if depth == 0 {
            yield wait::frames(2);
            return 0;
        }
        1 + yield_from!(timeout(0.2, nest_races(depth - 1))).unwrap()
    })
}

#[test]
fn children_that_do_not_yield_cost_no_frame() {
    let (mut game, log) = game();
    game.go(log.result(co!(|_| {
        yield wait::next_frame();
        [yield_from!(now(|_| 1)), yield_from!(now(|_| 2)), yield_from!(now(|_| 3))]
    })));
    game.tenths(2);
    assert_eq!(log.take(), "[1, 2, 3]@1");
}

#[test]
fn static_and_movable_behaviours_await_each_other() {
    fn summing(values: Vec<u32>) -> impl Behaviour<u32> {
        #[coroutine]
        static move |_: Ctx| {
            let mut sum = 0;
            for value in &values {
                sum += yield_from!(nest(*value, 1));
            }
            sum
        }
    }
    let (mut game, log) = game();
    game.go(log.result(summing(vec![1, 2, 3])));
    game.tenths(4);
    assert_eq!(log.take(), "6@3");
}

#[test]
#[cfg_attr(miri, ignore = "too long")]
fn a_hundred_thousand_deep_needs_no_stack() {
    let test = || {
        let (mut game, log) = game();
        game.go(log.result(nest(100_000, 3)));
        game.go(log.result(nest_races(100_000)));
        game.tenths(3);
        assert_eq!(log.take(), "100000@2 100000@3");

        game.start(Start::global().tag("root"), log.holding("stopped", nest(100_000, 9)));
        game.start(Start::global().tag("root"), log.holding("too", nest_races(100_000)));
        game.tenths(1);
        assert_eq!(game.co().stats().resumes, 0);
        game.co().pause("root");
        assert!(game.co().inspect().iter().count() > 300_000);
        game.co().stop("root");
        game.tenths(1);
        game.go(log.holding("dropped", nest(100_000, 9)));
        drop(game);
        assert_eq!(log.take(), "stopped too dropped");
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn stopping_a_parent_takes_its_child_first_and_leaves_no_timer() {
    let (mut game, log) = game();
    let id = game.go(log.holding("parent", log.holding("child", wait::seconds(60.0))));
    assert_eq!(game.co().stats().timers, 1);
    game.co().stop(id);
    game.pass(Phase::EarlyUpdate);
    assert_eq!((log.take().as_str(), game.co().stats().timers), ("child parent", 0));
}

#[test]
fn a_child_shares_the_id_of_its_coroutine() {
    let (mut game, log) = game();
    let id = game.go(log.result(all(now(Ctx::id), real_time(now(Ctx::id)))));
    assert_eq!(log.take(), format!("({id:?}, {id:?})@0"));
}

#[test]
fn start_child_ends_with_the_behaviour_that_started_it() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | {
        cx.start_child(log.holding("outer-gone", log.ticking("outer")));
        yield_from!(co!([log] | cx | {
            cx.start_child(log.holding("inner-gone", wait::forever()));
            cx.start_child(in_frames(1, |_| panic!("alone")));
            yield wait::seconds(0.2);
        }));
        log.at(cx, "back");
        yield wait::seconds(0.1);
    }));
    assert_eq!(game.co().len(), 4);
    game.tenths(4);
    assert_eq!(log.take(), "outer@1 inner-gone back@2 outer@2 outer-gone");
    game.expect_failures(&["alone"]);
}

#[test]
fn on_runs_on_another_entity_and_gives_none_without_it() {
    let (mut game, log) = game();
    let [a, b, c] = [1_u8, 2, 3].map(|n| game.world.push((Of(n),)));
    let read = || in_frames(2, |cx| cx.with(|n: &Of<u8>| n.0));
    game.start(a, log.result(on(b, read())));
    game.start(a, log.result(on(c, log.holding("cleanup", read()))));
    game.go(in_frames(1, move |cx| cx.despawn(c)));
    game.tenths(2);
    game.go(log.result(on(c, read())));
    assert_eq!(log.take(), "cleanup None@1 Some(2)@2 None@2");
}

#[test]
fn boxed_mixes_types() {
    let (mut game, log) = game();
    game.go(log.result(all_of(vec![boxed(nest(2, 2)), boxed(now(|_| 7))])));
    game.tenths(3);
    assert_eq!(log.take(), "[2, 7]@2");
}

#[test]
#[cfg_attr(miri, ignore = "too long")]
fn a_loop_that_never_really_waits_fails_instead_of_hanging() {
    let (mut game, log) = game();
    game.go(co!(|_| loop {
        yield_from!(now(|_| ()));
    }));
    game.go(co!(|_| loop {
        yield_from!(race(wait::seconds(1.0), now(|_| ())));
    }));
    game.go(every(1e-9, |_| {}));
    game.go(log.ticking("fine"));
    game.tenths(1);
    assert_eq!(log.take(), "fine@1");
    game.expect_failures(&["a million"; 3]);
}

#[test]
fn recursion_may_be_mutual_and_pass_through_a_timeout() {
    fn is_even(n: u32) -> impl Behaviour<bool> {
        co!(|_| n == 0 || yield_from!(is_odd(n - 1)))
    }

    fn is_odd(n: u32) -> impl Behaviour<bool> {
        co!(|_| n != 0 && yield_from!(timeout(1.0, is_even(n - 1))) == Some(true))
    }

    let (mut game, log) = game();
    game.go(log.result(all(is_even(10), is_even(7))));
    assert_eq!(log.take(), "(true, false)@0");
}

#[test]
fn a_child_that_is_started_after_its_starter_stopped_itself_never_runs() {
    for frames in [0, 1] {
        let (mut game, log) = game();
        game.go(co!([log] | cx | {
            for _ in 0..frames {
                yield wait::next_frame();
            }
            cx.stop(cx.id());
            let captured = log.guard("dropped");
            let child = cx.start_child(co!([log] | _ | {
                let _captured = captured;
                log.say("ran");
            }));
            assert!(!cx.is_alive(child));
            yield wait::next_frame();
            log.say("went on");
        }));
        game.tenths(3);
        assert_eq!((log.take().as_str(), game.co().len()), ("dropped", 0));
    }
}
