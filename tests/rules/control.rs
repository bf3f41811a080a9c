use segue::Target;

use crate::game::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Layer {
    Ui,
    Wave(u8),
}

#[test]
fn each_kind_of_target_covers_exactly_its_coroutines() {
    type Pick = fn(Entity, CoroutineId) -> Target;
    let targets: [(Pick, &str); 6] = [
        (|_, id| id.into(), "b c d"),
        (|entity, _| entity.into(), "c d"),
        (|_, _| Layer::Wave(1).into(), "a d"),
        (|entity, _| (entity, Layer::Wave(1)).into(), "a c d"),
        (|_, _| "x".into(), "a b d"),
        (|_, _| Layer::Wave(2).into(), "a b c d"),
    ];
    let actions: [fn(&mut Coroutines, Target); 3] = [
        |co, target| co.stop(target),
        |co, target| co.pause(target),
        |co, target| co.set_speed(target, 0.0),
    ];
    for (pick, survivors) in targets {
        for act in actions {
            let (mut game, log) = game();
            let (one, two) = (game.world.push(()), game.world.push(()));
            let sleep = |name| log.after(name, wait::seconds(0.1));
            let id = game.start(one, sleep("a"));
            game.start(Start::on(one).tag(Layer::Wave(1)), sleep("b"));
            game.start(Start::on(two).tag("x").tag(Layer::Wave(1)), sleep("c"));
            game.start(Start::global().tag(Layer::Ui), sleep("d"));
            act(&mut game.co(), pick(one, id));
            game.tenths(3);
            assert_eq!(log.take().replace("@1", ""), survivors);
        }
    }
}

#[test]
fn replacing_stops_only_the_same_owners() {
    let (mut game, log) = game();
    let (one, two) = (game.world.push(()), game.world.push(()));
    for (name, owner) in [("old", one), ("other", two), ("new", one)] {
        game.start(Start::on(owner).replacing("t"), log.ticking(name));
    }
    game.tenths(1);
    assert_eq!(log.take(), "other@1 new@1");
}

#[test]
fn a_fifth_tag_is_refused() {
    expect_panic("at most four", || {
        (0..5).fold(Start::global(), |start, n| start.tag(Layer::Wave(n)))
    });
}

#[test]
fn pause_keeps_what_is_left_of_every_kind_of_wait() {
    let waits: [fn() -> segue::Boxed; 7] = [
        || boxed(wait::seconds(0.5)),
        || boxed(wait::real_seconds(0.5)),
        || boxed(wait::frames(5)),
        || boxed(tween(0.5, |_, _| {})),
        || boxed(every(0.5, |_| std::ops::ControlFlow::Break(()))),
        || boxed(during(wait::seconds(0.5), wait::forever())),
        || {
            boxed(co!(|_| for _ in 0..5 {
                yield wait::end_of_frame();
            }))
        },
    ];
    for wait in waits {
        let (mut game, log) = game();
        let id = game.go(log.after("a", wait()));
        game.tenths(2);
        game.co().pause(id);
        game.co().pause(id);
        game.tenths(10);
        game.co().unpause(id);
        game.tenths(5);
        assert_eq!(log.take(), "a@15");
    }
}

#[test]
fn pausing_and_unpausing_within_a_frame_changes_nothing() {
    let (mut game, log) = game();
    let start = Start::global().tag("t");
    game.start(start, log.after("first", wait::seconds(0.2)));
    game.go(log.after("second", wait::seconds(0.2)));
    game.start(start, log.ticking("tick"));
    game.go(every(0.05, |cx| {
        cx.pause("t");
        cx.unpause("t");
    }));
    game.tenths(2);
    assert_eq!(log.take(), "tick@1 first@2 second@2 tick@2");
}

#[test]
fn pause_and_speed_cover_later_starts_and_stop_beats_pause() {
    let (mut game, log) = game();
    let entity = game.world.push(());
    game.co().pause(entity);
    game.co().set_speed("slow", 0.5);
    game.start(Start::on(entity).tag("slow"), log.after("a", wait::seconds(0.1)));
    let stopped = game.start(entity, log.holding("never", wait::forever()));
    game.tenths(3);
    game.co().stop(stopped);
    game.co().unpause(entity);
    game.tenths(4);
    assert_eq!(log.take(), "a@6");
    assert!(game.co().is_empty());
}

#[test]
fn a_coroutine_stays_paused_while_any_of_its_targets_is() {
    let (mut game, log) = game();
    let entity = game.world.push(());
    let id = game.start(entity, log.ticking("a"));
    game.co().pause(id);
    game.co().pause(entity);
    game.co().unpause(id);
    game.tenths(1);
    assert!(game.co().is_paused(entity) && !game.co().is_paused(id));
    game.co().unpause(entity);
    game.tenths(1);
    assert_eq!(log.take(), "a@2");
}

#[test]
fn speeds_multiply_reach_children_once_and_change_waits_under_way() {
    let (mut game, log) = game();
    let entity = game.world.push(());
    game.co().set_time_scale(0.5);
    game.co().set_speed(entity, 4.0);
    let dt = || log.result(in_frames(1, Ctx::dt));
    let (child, arm) = (dt(), on(entity, dt()));
    let id = game.start(
        Start::on(entity).tag("t"),
        co!([log] | cx | {
            cx.start_child(child);
            yield_from!(all(arm, wait::seconds(2.0)));
            log.at(cx, "done");
        }),
    );
    game.co().set_speed((entity, "t"), 2.0);
    game.tenths(3);
    game.co().set_speed(id, 0.25);
    game.tenths(10);
    assert_eq!(log.take(), "0.4@1 0.4@1 done@11");
    let co = game.co();
    assert_eq!((co.speed(entity), co.speed("t")), (4.0, 1.0));
}

#[test]
fn real_time_ignores_scale_and_speed() {
    let (mut game, log) = game();
    game.co().set_time_scale(0.0);
    let id = game.go(real_time(all(
        log.after("tween", tween(0.3, |_, _| {})),
        log.result(in_frames(2, Ctx::dt)),
    )));
    game.co().set_speed(id, 0.0);
    game.tenths(4);
    assert_eq!(log.take(), "0.1@2 tween@3");
}

#[test]
fn one_that_pauses_itself_goes_on_to_its_next_yield() {
    let (mut game, log) = game();
    let id = game.go(co!([log] | cx | {
        cx.pause(cx.id());
        log.at(cx, "still");
        yield_from!(log.after("child", now(|_| ())));
    }));
    game.tenths(2);
    game.co().unpause(id);
    game.tenths(1);
    assert_eq!(log.take(), "still@0 child@3");
}

#[test]
fn a_new_owner_inherits_nothing_from_a_removed_one() {
    let (mut game, log) = game();
    let old = game.world.push(());
    game.co().pause(old);
    game.co().pause((old, "t"));
    game.tenths(1);
    game.world.remove(old);
    game.tenths(1);
    let new = game.world.push(());
    game.start(Start::on(new).tag("t"), log.ticking("new"));
    game.tenths(1);
    assert_eq!(log.take(), "new@3");
}
