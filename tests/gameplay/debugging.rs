//! Why a coroutine is stuck, and why one has failed.

use std::panic::Location;

use segue::{CoroutineInfo, Waiting, on};

use crate::game::*;

fn rows(game: &Game) -> Vec<CoroutineInfo> {
    game.co().inspect().iter().cloned().collect()
}

#[track_caller]
fn line_of(location: Option<&Location<'_>>) -> u32 {
    assert_eq!(location.map(Location::file), Some(file!()));
    location.unwrap().line()
}

fn tenths(seconds: f64) -> u32 {
    (seconds * 10.0).round() as u32
}

#[test]
fn every_kind_of_wait_has_its_line_and_its_age() {
    let (mut game, _) = game();
    let (entity, other) = (game.world.push(()), game.go(wait::forever()));
    let nap = || wait::seconds(0.2);
    macro_rules! case {
        ($($wait:tt)*) => {{
            let line = line!();
            let behaviour = co!(|_| {
                yield nap();
                loop {
                    _ = $($wait)*;
                }
            });
            (game.go(behaviour), line)
        }};
    }
    let door = || Latch::<()>::new().wait();
    let cases = [
        case!(yield wait::next_frame()),
        case!(yield wait::frames(3)),
        case!(yield wait::seconds(0.1)),
        case!(yield wait::seconds(f32::INFINITY)),
        case!(yield wait::real_seconds(9.0)),
        case!(yield wait::forever()),
        case!(yield wait::fixed_update()),
        case!(yield wait::end_of_frame()),
        case!(yield wait::phase(Phase::Custom("never"))),
        case!(yield wait::ended(other)),
        case!(yield wait::asked_to_stop()),
        case!(yield wait::despawned(entity)),
        case!(yield wait::until(|_| false)),
        case!(yield wait::while_(|_| false)),
        case!(yield_from!(door())),
        case!(yield_from!(Signal::<()>::new().next())),
        case!(yield_from!(Channel::<()>::new().recv())),
        case!(yield_from!(Semaphore::new(0).acquire())),
        case!(yield_from!(future(std::future::pending::<()>()))),
        case!(yield_from!(tween(0.3, |_, _| ()))),
        case!(yield_from!(every(0.1, |_| ()))),
        case!(yield_from!(changed(|_| 0))),
        case!(yield_from!(timeout(0.3, wait::until(|_| false)))),
        case!(select! { () = door() => (), () = wait::frames(2) => () }),
    ];
    game.tenths(12);
    for (id, line) in cases {
        for row in rows(&game).iter().filter(|row| row.id == id) {
            assert_eq!((line_of(row.waits_at), tenths(row.waited)), (line, 10), "{row}");
            assert!(row.to_string().contains(&format!(", 1.0 s at {}:{line}", file!())), "{row}");
        }
    }
}

#[test]
fn an_age_is_real_time_and_begins_again_on_another_line() {
    let (mut game, _) = game();
    game.tenths(3);
    let id = game.go(co!(|_| {
        yield wait::frames(4);
        yield wait::frames(9);
    }));
    game.co().set_time_scale(0.0);
    let ages = [3, 3, 5].map(|frames| {
        game.tenths(frames);
        if frames == 5 {
            game.co().pause(id);
            game.tenths(20);
        }
        tenths(rows(&game)[0].waited)
    });
    assert_eq!(ages, [3, 2, 27]);
}

#[test]
fn a_wait_names_its_object_by_the_line_that_made_it() {
    let (mut game, _) = game();
    let first = line!() + 1;
    let door = Latch::<()>::new();
    let lever = Latch::<()>::default();
    let alarm = Signal::<()>::new();
    let orders = Channel::<()>::new();
    let news = alarm.subscribe();
    let tokens = Semaphore::new(0);
    let task = game.co().start_task(Start::global(), wait::forever());
    game.go(all(door.wait(), lever.wait()));
    game.go(all(alarm.next(), orders.recv()));
    game.go(all(news.next(), all(tokens.acquire(), task.wait())));

    let rows = Vec::from_iter(rows(&game).into_iter().filter(|row| row.made_at.is_some()));
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| line_of(row.made_at))),
        Vec::from_iter(first..first + 7)
    );
    assert!(rows[1].to_string().ends_with(&format!(
        "waits for a latch made at {}:{}",
        file!(),
        first + 1
    )));
}

#[test]
fn a_row_names_the_coroutine_that_it_waits_for_and_says_if_it_has_finished() {
    let (mut game, _) = game();
    let orc = game.world.push(());
    let ids = [Start::on(orc), Start::global()]
        .map(|start| game.start(start.name("siege"), wait::forever()));
    game.go(all(all(wait::ended(ids[0]), wait::ended(ids[1])), after(0.1, |_| ())));
    game.tenths(2);
    let text = game.co().inspect().to_string();
    for part in [
        &format!(": waits for siege on {orc:?} to end"),
        ": waits for siege to end",
        ": has finished",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_wait_for_a_semaphore_names_who_holds_its_permits() {
    const TAKEN_AT: u32 = line!() + 3;
    fn attack(tokens: Semaphore) -> impl Behaviour {
        co!(|_| {
            let _token = yield_from!(tokens.acquire());
            yield wait::forever();
        })
    }
    let (mut game, _) = game();
    let (tokens, orcs) = (Semaphore::new(2), [(); 3].map(|()| game.world.push(())));
    let (kept, line) = (tokens.try_acquire(), line!());
    let ids = orcs.map(|orc| game.start(orc, attack(tokens.clone())));
    let holders = |game: &Game| {
        let waiter = rows(game).into_iter().rfind(|row| row.waiting == Waiting::Semaphore).unwrap();
        let holders =
            waiter.permits.iter().map(|it| (it.holder, it.holder_owner, it.location.line()));
        (Vec::from_iter(holders), waiter.to_string())
    };
    let (listed, text) = holders(&game);
    assert_eq!(listed, [(None, None, line), (Some(ids[0]), Some(orcs[0]), TAKEN_AT)]);
    assert!(
        text.ends_with(&format!(
            "permit held by attack on {:?} at {}:{TAKEN_AT}",
            orcs[0],
            file!()
        )),
        "{text}"
    );

    drop(kept);
    game.tenths(1);
    assert_eq!(holders(&game).0, [1, 0].map(|at| (Some(ids[at]), Some(orcs[at]), TAKEN_AT)));
}

#[test]
fn a_failure_has_its_chain_of_calls_and_prints_it() {
    const FIRST: u32 = line!();
    fn step(fails: bool) -> impl Behaviour {
        co!(|_| assert!(!fails, "no path"))
    }
    fn walk_to(fails: bool) -> impl Behaviour {
        co!(|_| yield_from!(step(fails)))
    }
    fn errand(leg: u32) -> impl Behaviour {
        co!(|_| {
            yield_from!(walk_to(leg == 0));
            yield_from!(timeout(1.0, walk_to(leg == 1)));
        })
    }
    let (mut game, _) = game();
    let (_, started) = ([0, 1].map(|leg| game.go(errand(leg))), line!());
    let failures = game.co().take_failures();
    let calls = Vec::from_iter(failures[1].calls.iter().map(|(name, at)| (*name, at.line())));
    assert_eq!(
        calls,
        [
            ("step", FIRST + 5),
            ("walk_to", FIRST + 10),
            ("timeout", FIRST + 10),
            ("errand", started)
        ]
    );
    let call = |name, line| format!("\n    in `{name}`, called at {}:{line}", file!());
    let chain =
        [call("step", FIRST + 5), call("walk_to", FIRST + 9), call("errand", started)].concat();
    assert_eq!(failures[0].to_string(), format!("`errand` failed: no path{chain}"));
}

#[test]
fn a_failure_prints_the_call_that_was_refused_and_who_started_a_child() {
    let (mut game, _) = game();
    let (broken, refused) = (now(|cx| cx.set_time_scale(-1.0)), line!());
    game.start(Start::global().name("parent"), now(|cx| cx.start_child(broken)));
    let failure = game.co().take_failures().remove(0);
    assert!(
        failure.to_string().starts_with(&format!("`now` failed at {}:{refused}: ", file!())),
        "{failure}"
    );
    assert!(failure.calls.iter().map(|call| call.0).eq(["now", "parent"]));
}

#[test]
fn a_very_long_chain_of_calls_keeps_its_ends() {
    fn dive(depth: u32) -> impl Behaviour {
        co!(|_| {
            assert!(depth > 0, "the bottom");
            yield_from!(dive(depth - 1));
        })
    }
    let (mut game, _) = game();
    game.start(Start::global().name("top"), dive(999));
    let failure = game.co().take_failures().remove(0);
    assert_eq!((failure.calls.len(), failure.calls[0].0, failure.calls[63].0), (64, "dive", "top"));
    assert_eq!(failure.to_string().lines().nth(33), Some("    in 936 more"));
}

#[test]
fn a_loop_on_an_entity_that_has_gone_fails_with_that_entity_and_the_line() {
    let (mut game, _) = game();
    let (icon, line) = (game.world.push(()), line!() + 2);
    game.go(co!(|_| loop {
        yield_from!(on(icon, wait::seconds(0.1)));
    }));
    game.tenths(2);
    game.world.remove(icon);
    game.tenths(1);
    let failure = game.co().take_failures().remove(0);
    let cause = format!(
        "{icon:?} is missing or inactive, and so the `on` at {}:{line} ends at once",
        file!()
    );
    assert!(
        failure.message.contains(&cause) && !failure.message.contains("next_frame"),
        "{failure}"
    );
    assert_eq!(failure.location.line(), line);

    game.go(co!(|_| loop {
        yield_from!(now(|_| ()));
    }));
    game.expect_failures(&["yield `wait::next_frame()`"]);
}
