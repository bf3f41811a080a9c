use std::sync::Arc;

#[cfg(segue_host = "legion")]
use legion::systems::CommandBuffer;
#[cfg(segue_host = "legion")]
use legion::{Schedule, system};
#[cfg(segue_host = "legion")]
use segue::run_phase;

use crate::game::*;

#[test]
fn a_queued_start_runs_in_the_next_pass_or_in_its_fixed_home() {
    let (mut game, log) = game();
    game.co().start(Start::global().home(Phase::FixedUpdate), log.after("fixed", now(|_| ())));
    game.co().start(Start::global(), log.after("any", now(|_| ())));
    assert_eq!((log.take().as_str(), game.co().len()), ("", 2));
    game.pass(Phase::EndOfFrame);
    assert_eq!(log.take(), "any@0");
    game.run(1, 0.01);
    assert_eq!(log.take(), "");
    game.run(1, 0.01);
    assert_eq!(log.take(), "fixed@1");
}

#[cfg(segue_host = "legion")]
#[system]
fn spawn(
    commands: &mut CommandBuffer,
    #[resource] co: &mut Coroutines,
    #[state] log: &mut Option<Log>,
) {
    if let Some(log) = log.take() {
        co.start(commands.push((7_u8,)), log.result(now(|cx| cx.with(|n: &u8| *n))));
    }
}

#[cfg(segue_host = "legion")]
#[test]
#[cfg_attr(miri, ignore = "starts rayon's threads")]
fn a_start_on_an_entity_in_a_command_buffer_runs_with_or_without_a_flush() {
    for (flush, expected) in [(true, "7@1"), (false, "7@2")] {
        let (mut game, log) = game();
        let mut schedule = Schedule::builder();
        schedule.add_system(spawn_system(Some(log.clone())));
        if flush {
            schedule.flush();
        }
        let mut schedule = schedule.add_thread_local_fn(run_phase(Phase::Update)).build();
        for _ in 0..3 {
            game.begin_frame(0.1);
            schedule.execute(&mut game.world, &mut game.resources);
        }
        assert_eq!(log.take(), expected);
    }
}

#[test]
fn starts_nest_64_deep_and_are_then_queued() {
    fn chain(log: Log) -> impl Behaviour {
        co!(|cx| {
            log.say("");
            cx.start(Start::global(), chain(log));
        })
    }
    let (mut game, log) = game();
    game.go(chain(log.clone()));
    assert_eq!(log.count(), 64);
    game.pass(Phase::Update);
    assert_eq!(log.count(), 65);
}

#[cfg(segue_host = "legion")]
#[test]
fn a_start_inside_an_access_closure_is_queued() {
    let (mut game, log) = game();
    let entity = game.world.push((0_u8,));
    game.resources.insert(0_u16);
    let trace = log.clone();
    game.start(
        entity,
        now(move |cx| {
            let start =
                |name| cx.start(entity, trace.after(name, now(|cx| cx.with(|_: &mut u8| ()))));
            cx.with(|_: &mut u8| start("with"));
            cx.resource(|_: &u16| start("resource"));
            cx.world(|_| start("world"));
            start("plain");
        }),
    );
    assert_eq!(log.take(), "plain@0");
    game.tenths(1);
    assert_eq!(log.take(), "with@1 resource@1 world@1");
}

#[test]
fn the_limit_refuses_clearly_and_loses_nothing_else() {
    let (mut game, log) = game_with(Config::new().limit(2));
    let first = game.go(log.after("a", wait::frames(2)));
    game.start(Start::global().tag("t"), wait::forever());
    let error = game.co().try_start(Start::global(), wait::forever()).unwrap_err();
    assert!(error.limit == 2 && error.to_string().contains("Config::limit"));
    expect_panic("limit of 2", || game.co().start(Start::global(), wait::forever()));
    expect_panic("limit of 2", || game.go(wait::forever()));
    game.co().start(Start::global().replacing("t"), now(|cx| cx.start_child(wait::forever())));
    game.tenths(1);
    game.expect_failures(&["limit of 2"]);
    assert!(game.co().is_alive(first));
    game.tenths(1);
    assert_eq!(log.take(), "a@2");
    assert!(game.co().is_empty());
}

#[test]
fn a_stale_or_foreign_id_names_nothing() {
    let ((mut game, log), (mut other, _)) = (game(), game());
    let a = game.go(now(|_| ()));
    let b = game.go(log.ticking("b"));
    let foreign = other.go(log.ticking("other"));
    for _ in 0..2 {
        game.co().stop(a);
        game.co().pause(a);
        other.co().stop(a);
    }
    game.tenths(1);
    other.tenths(1);
    assert_eq!(log.take(), "b@1 other@1");
    assert!(game.co().is_alive(b) && !game.co().is_alive(a) && !game.co().is_alive(foreign));
}

#[test]
fn frames_of_any_size_and_alignment_stay_put_and_drop_in_place() {
    #[repr(align(128))]
    struct Aligned<const N: usize>([u8; N], usize, Log);

    impl<const N: usize> Drop for Aligned<N> {
        fn drop(&mut self) {
            let address = std::ptr::from_ref(self).addr();
            self.2.say(address == self.1 && address.is_multiple_of(128) && self.0 == [9; N]);
        }
    }

    fn pinned<const N: usize>(log: Log) -> impl Behaviour {
        #[coroutine]
        static move |_: Ctx| {
            let mut local = Aligned([9; N], 0, log);
            let borrowed = &mut local;
            borrowed.1 = std::ptr::from_ref(borrowed).addr();
            yield wait::frames(3);
            assert_eq!(borrowed.1, std::ptr::from_ref(borrowed).addr());
        }
    }

    struct Empty;

    impl std::ops::Coroutine<Ctx> for Empty {
        type Yield = segue::YieldInstruction;
        type Return = ();

        fn resume(
            self: std::pin::Pin<&mut Self>,
            _: Ctx,
        ) -> std::ops::CoroutineState<Self::Yield, ()> {
            std::ops::CoroutineState::Yielded(wait::next_frame())
        }
    }

    let (mut game, log) = game();
    game.go(pinned::<1>(log.clone()));
    let stopped = game.go(pinned::<65_536>(log.clone()));
    game.go(log.holding("parent", pinned::<300>(log.clone())));
    for _ in 0..if cfg!(miri) { 10 } else { 5000 } {
        game.go(Empty);
    }
    game.tenths(1);
    game.co().stop(stopped);
    game.tenths(2);
    assert_eq!(log.take(), "true true true parent");
}

#[test]
#[cfg_attr(miri, ignore = "too long")]
fn results_are_dropped_and_memory_is_reused_while_others_live() {
    let (mut game, _) = game();
    let value = Arc::new(());
    game.go(wait::forever());
    let mut warm = None;
    for frame in 0..10_000 {
        for _ in 0..100 {
            game.co().start(
                Start::global(),
                co!([value] | _ | {
                    yield wait::next_frame();
                    value
                }),
            );
        }
        game.run(1, 0.01);
        assert_eq!(Arc::strong_count(&value), 101);
        let stats = game.co().stats();
        if frame > 100 {
            let bytes = stats.pool_bytes + stats.table_bytes;
            assert_eq!(*warm.get_or_insert(bytes), bytes);
        }
    }
}

#[test]
#[cfg_attr(miri, ignore = "too long")]
fn stopped_waits_do_not_pile_up() {
    let (mut game, _) = game();
    let keeper = game.go(wait::seconds(1e5));
    let mut sizes = Vec::new();
    for _ in 0..400 {
        for _ in 0..100 {
            game.start(Start::global().tag("t"), wait::seconds(1e5));
            game.start(Start::global().tag("t"), wait::phase(Phase::Custom("never")));
            game.start(Start::global().tag("t").home(Phase::Custom("never")), wait::next_frame());
            game.co().pause(keeper);
            game.co().unpause(keeper);
        }
        game.co().stop("t");
        game.tenths(1);
        sizes.push(game.co().stats().table_bytes);
    }
    assert_eq!((sizes[399], game.co().stats().timers), (sizes[50], 1));
}

#[test]
fn queued_starts_of_one_type_keep_their_order_homes_and_pauses_among_others() {
    let (mut game, log) = game_with(Config::new());
    let waiter = |name: &'static str| {
        let log = log.clone();
        co!(|cx| {
            log.say(name);
            match name {
                "paused" => cx.pause(cx.id()),
                "stopped" => cx.stop(cx.id()),
                "broken" => panic!("it broke"),
                _ => {}
            }
            yield wait::next_frame();
            log.say(name.to_uppercase());
        })
    };
    game.co().start(Start::global(), waiter("a"));
    game.co().start(Start::global().home(Phase::EarlyUpdate), waiter("early"));
    game.co().start(Start::global().home(Phase::LateUpdate), waiter("late"));
    let other = log.clone();
    game.co().start(Start::global(), now(move |_| other.say("other")));
    for name in ["b", "paused", "c", "stopped", "broken", "d"] {
        game.co().start(Start::global(), waiter(name));
    }
    game.tenths(1);
    assert_eq!(log.take(), "a early late other b paused c stopped broken d");
    game.expect_failures(&["it broke"]);
    game.tenths(2);
    assert_eq!(log.take(), "EARLY A B C D LATE");
    assert_eq!(game.co().len(), 1);
}
