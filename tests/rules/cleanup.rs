use crate::game::*;

fn deferring<B: Behaviour>(log: &Log, name: &'static str, body: B) -> impl Behaviour + use<B> {
    co!([log] | cx | {
        let _guard = log.guard(name);
        let _defer =
            cx.defer(move |cx| log.say(format!("{name}:{:?}", cx.try_with(|n: &Of<u8>| n.0))));
        yield_from!(body);
    })
}

#[test]
fn guards_drop_once_and_the_childs_first_however_it_ends() {
    type End = fn(&mut Game, Entity);
    let with_world = "child:Some(1) child parent:Some(1) parent";
    let ends: [(End, &str); 6] = [
        (|game, _| game.tenths(1), with_world),
        (|game, _| game.expect_failures(&[]), with_world),
        (|game, entity| game.co().stop(entity), with_world),
        (
            |game, entity| _ = game.co().start(Start::on(entity).replacing("t"), wait::forever()),
            with_world,
        ),
        (|game, entity| _ = game.world.remove(entity), "child:None child parent:None parent"),
        (|game, _| *game.co() = Coroutines::new(), "child parent"),
    ];
    for (case, (end, expected)) in ends.into_iter().enumerate() {
        let (mut game, log) = game();
        let entity = game.world.push((Of(1_u8),));
        let body = in_frames(1, move |_| assert_eq!(case, 0, "boom"));
        game.start(
            Start::on(entity).tag("t"),
            deferring(&log, "parent", deferring(&log, "child", body)),
        );
        end(&mut game, entity);
        game.tenths(2);
        assert_eq!(log.take(), expected, "case {case}");
        game.expect_failures(if case == 1 { &["boom"] } else { &[] });
    }
}

fn shake() -> impl Behaviour {
    co!(|cx| {
        let rest = cx.with(|x: &Of<f32>| x.0);
        let _restore = cx.defer(move |cx| cx.with(|x: &mut Of<f32>| x.0 = rest));
        yield_from!(tween(1.0, move |cx, t| cx.with(|x: &mut Of<f32>| x.0 = rest + 1.0 + t)));
    })
}

#[test]
fn a_shake_that_is_replaced_or_stopped_restores_the_camera() {
    let interruptions: [fn(&mut Game, Start); 4] = [
        |game, start| _ = game.co().start(start, shake()),
        |game, start| _ = game.start(start, shake()),
        |game, start| _ = game.go(in_frames(1, move |cx| cx.start(start, shake()))),
        |game, _| game.co().stop("shake"),
    ];
    for interrupt in interruptions {
        let (mut game, _) = game();
        let camera = game.world.push((Of(0.3_f32),));
        let start = Start::on(camera).replacing("shake");
        game.start(start, shake());
        game.tenths(4);
        assert_ne!(game.get::<Of<f32>>(camera).0, 0.3);
        interrupt(&mut game, start);
        game.tenths(15);
        assert_eq!(game.get::<Of<f32>>(camera).0, 0.3);
    }
}

#[test]
fn one_that_replaces_itself_cleans_up_before_its_replacement_starts() {
    let (mut game, log) = game();
    let start = Start::global().replacing("t");
    let next = log.after("new", now(|_| ()));
    game.start(
        start,
        log.holding(
            "old",
            co!(|cx| {
                yield wait::next_frame();
                cx.start(start, next);
                yield wait::forever();
            }),
        ),
    );
    game.tenths(1);
    assert_eq!(log.take(), "old new@1");
}

#[test]
fn defers_that_restart_each_other_let_every_frame_end() {
    fn phoenix(log: Log) -> impl Behaviour {
        co!(|cx| {
            log.say("");
            let _again = cx.defer(|cx| _ = cx.start(Start::global().replacing("t"), phoenix(log)));
            yield wait::next_frame();
        })
    }
    let (mut game, log) = game();
    game.start(Start::global().tag("t"), phoenix(log.clone()));
    game.start(Start::global().tag("t"), phoenix(log.clone()));
    game.tenths(10);
    assert_eq!((log.count(), game.co().len()), (2 + 10, 1));
}

#[test]
fn destructors_that_start_and_stop_without_end_let_every_frame_end() {
    fn hydra(cx: Ctx, log: Log) -> impl Behaviour {
        let guard = cx.defer(move |cx| {
            log.say("");
            cx.stop(cx.start(Start::global(), hydra(cx, log)));
        });
        now(move |_| drop(guard))
    }
    let (mut game, log) = game();
    let trace = log.clone();
    game.go(now(|cx| cx.start(Start::global(), hydra(cx, trace))));
    log.count();
    game.run(2, 0.0);
    assert_eq!(log.count(), 8);
}

#[test]
fn a_defer_runs_at_the_end_of_its_scope_unless_cancelled() {
    let (mut game, log) = game();
    let trace = log.clone();
    game.go(now(move |cx| {
        cx.defer(|_| trace.say("cancelled")).cancel();
        drop(cx.defer(|cx| _ = cx.start(Start::global(), trace.after("queued", now(|_| ())))));
        let _last = cx.defer(|_| trace.say("deferred"));
        trace.say("body");
    }));
    game.tenths(1);
    assert_eq!(log.take(), "body deferred queued@1");
}

#[test]
fn a_defer_that_needs_a_lost_owner_fails_and_the_rest_still_run() {
    let (mut game, log) = game();
    let entity = game.world.push((Of(1_u8),));
    game.start(
        entity,
        co!([log] | cx | {
            let _second = cx.defer(move |cx| log.say(cx.entity() == entity));
            let _first = cx.defer(|cx| cx.with(|_: &Of<u8>| ()));
            yield wait::forever();
        }),
    );
    game.world.remove(entity);
    game.tenths(1);
    assert_eq!(log.take(), "true");
    game.expect_failures(&["use `try_with`"]);
}
