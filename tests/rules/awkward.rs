//! Safe code that nobody should write. Run under the sanitizer, these show that it stays safe.

use std::ops::{Coroutine, CoroutineState};
use std::sync::Mutex;
use std::thread;

use segue::YieldInstruction;

use crate::game::*;

type Handle = std::pin::Pin<Box<dyn Behaviour<u32>>>;

/// Resumes by hand a behaviour that calls a child, and keeps it with what it yields.
fn half_called(cx: Ctx, log: &Log) -> (Handle, YieldInstruction) {
    let child = log.guard("child dropped");
    let mut parent: Handle = Box::pin(co!(|_| yield_from!(now(move |_| {
        drop(child);
        1_u32
    }))));
    let CoroutineState::Yielded(instruction) = parent.as_mut().resume(cx) else {
        panic!("it should yield")
    };
    (parent, instruction)
}

/// Runs `make` in a coroutine, and brings out what it gives.
fn smuggle<T: Send + 'static>(game: &mut Game, make: impl FnOnce(Ctx) -> T + Send + 'static) -> T {
    let out = Channel::new();
    let sender = out.clone();
    game.go(now(move |cx| sender.send(make(cx))));
    out.try_recv().unwrap()
}

#[cfg(segue_host = "legion")]
#[test]
fn a_ctx_is_useless_outside_a_pass() {
    static KEPT: Mutex<Option<Ctx>> = Mutex::new(None);
    let (mut game, _) = game();
    game.go(now(|cx| {
        *KEPT.lock().unwrap() = Some(cx);
        thread::spawn(move || expect_panic("outside a pass", || cx.spawn(()))).join().unwrap();
    }));
    let cx = KEPT.lock().unwrap().unwrap();
    game.co().remote().post(move |_, _| _ = cx.dt()).unwrap();
    game.tenths(1);
    game.expect_failures(&["outside a pass"]);
    expect_panic("outside a pass", || cx.with(|_: &u8| ()));
    drop(game);
    expect_panic("outside a pass", || cx.start(Start::global(), wait::forever()));
}

#[test]
fn an_instruction_outlives_its_scheduler_and_its_thread() {
    static KEPT: Mutex<Vec<YieldInstruction>> = Mutex::new(Vec::new());
    let (mut first, log) = game();
    let guard = log.guard("captured");
    first.go(now(move |cx| {
        KEPT.lock()
            .unwrap()
            .extend([wait::ended(cx.id()), wait::while_(move |_| size_of_val(&guard) == 0)])
    }));
    drop(first);
    let trace = log.clone();
    let elsewhere = move || {
        let (mut second, _) = game();
        second.go(trace.after("done", all_of(std::mem::take(&mut *KEPT.lock().unwrap()))));
        second.tenths(1);
    };
    thread::spawn(elsewhere).join().unwrap();
    assert_eq!(log.take(), "captured done@1");
}

#[test]
fn a_guard_away_from_its_pass_is_discarded() {
    static KEPT: Mutex<Option<Box<dyn Send>>> = Mutex::new(None);
    let ((mut first, log), (mut second, _)) = (game(), game());
    let guard = |game: &mut Game| {
        let (trace, captured) = (log.clone(), log.guard("discarded"));
        smuggle(game, |cx| cx.defer(move |_| trace.say(size_of_val(&captured))))
    };
    let sent = guard(&mut first);
    thread::spawn(|| drop(sent)).join().unwrap();
    let foreign = guard(&mut first);
    second.go(now(|_| drop(foreign)));
    *KEPT.lock().unwrap() = Some(Box::new(guard(&mut first)));
    std::mem::forget(smuggle(&mut first, |cx| cx.defer(|_| panic!("forgotten"))));
    let id = first.go(wait::forever());
    let stop = first.co().stop_on_drop(id);
    drop(first);
    drop((KEPT.lock().unwrap().take(), stop));
    assert_eq!(log.take(), "discarded discarded discarded");
}

#[test]
fn a_child_handle_is_useless_away_from_its_call() {
    static KEPT: Mutex<Option<Handle>> = Mutex::new(None);
    let (mut game, log) = game();
    let mut half = || {
        let log = log.clone();
        smuggle(&mut game, move |cx| (half_called(cx, &log), cx))
    };
    let (((kept, stray), cx), ((mut sent, forgotten), _), ((mut late, _), _)) =
        (half(), half(), half());
    assert_eq!(log.count(), 3);
    std::mem::forget(forgotten);
    *KEPT.lock().unwrap() = Some(kept);

    game.go(stray);
    game.go(KEPT.lock().unwrap().take().unwrap());
    game.expect_failures(&["belongs to another `yield_from!`", "before its child had finished"]);
    thread::spawn(move || expect_panic("outside a pass", || sent.as_mut().resume(cx)))
        .join()
        .unwrap();
    drop(game);
    expect_panic("outside a pass", || late.as_mut().resume(cx));
}

#[test]
fn a_result_cannot_be_taken_as_another_type() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | {
        let (mut wants_number, _) = half_called(cx, &log);
        let text = log.guard("text dropped");
        let mut gives_text = Box::pin(co!(|_| yield_from!(now(|_| text))));
        if let CoroutineState::Yielded(descend) = gives_text.as_mut().resume(cx) {
            yield descend;
        }
        _ = wants_number.as_mut().resume(cx);
    }));
    game.expect_failures(&["before its child had finished"]);
    assert_eq!(log.take(), "text dropped child dropped");
}

#[test]
fn races_and_messages_resumed_by_hand_and_abandoned_leave_nothing() {
    let (mut game, log) = game();
    let signal = Signal::<u8>::new();
    game.go(co!([log, signal] | cx | {
        let arm = log.guard("arm dropped");
        _ = Box::pin(race(now(|_| arm), wait::forever())).as_mut().resume(cx);
        _ = Box::pin(signal.next()).as_mut().resume(cx);
        yield wait::next_frame();
    }));
    signal.emit(1);
    game.tenths(2);
    assert_eq!((log.take().as_str(), game.co().len(), signal.waiters()), ("arm dropped", 0, 0));
}

#[test]
fn a_spent_instruction_yielded_again_fails_cleanly() {
    let (mut game, log) = game();
    let spent = || {
        co!(|cx| {
            let mut instruction = wait::forever();
            _ = std::pin::Pin::new(&mut instruction).resume(cx);
            yield instruction;
        })
    };
    game.go(spent());
    game.go(log.after("next line", spent()));
    game.expect_failures(&["belongs to another"; 2]);
}

#[cfg(segue_host = "legion")]
#[test]
fn the_world_is_swapped_or_cleared_under_a_warm_cache() {
    let changes: [fn(&mut World); 3] = [
        World::clear,
        |world| *world = World::default(),
        |world| {
            *world = World::default();
            world.push((String::from("same row, other entity"), 0_u64));
            panic!("and a panic");
        },
    ];
    for (case, change) in changes.into_iter().enumerate() {
        let (mut game, log) = game();
        let [first, second] = [(); 2].map(|()| game.world.push((5_u64,)));
        let trace = log.clone();
        game.start(
            first,
            in_frames(1, move |cx| {
                let _look =
                    cx.defer(|cx| trace.say(format!("{:?}", cx.try_with(|n: &mut u64| *n))));
                cx.with(|n: &mut u64| *n += 1);
                cx.world(change);
            }),
        );
        game.start(second, log.after("survived", wait::frames(2)));
        game.tenths(2);
        assert_eq!((log.take().as_str(), game.co().len()), ("None", 0));
        game.expect_failures(if case == 2 { &["and a panic"] } else { &[] });
    }
}

#[cfg(segue_host = "legion")]
#[test]
fn an_entity_carried_into_a_swapped_world_keeps_its_coroutine() {
    let (mut game, _) = game();
    let entity = game.world.push((0_u64,));
    game.start(
        entity,
        every(0.0, |cx| {
            cx.with(|n: &mut u64| *n += 1);
            cx.world(|world| {
                let mut next = World::default();
                next.push((99_u64, 0_u8));
                next.move_from(world, &legion::component::<u64>());
                *world = next;
            });
            cx.with(|n: &mut u64| *n += 1);
        }),
    );
    game.tenths(1);
    assert_eq!(game.get::<u64>(entity), 2);
}

#[cfg(segue_host = "legion")]
#[test]
fn a_post_removes_or_replaces_the_scheduler() {
    for replace in [false, true] {
        let (mut game, log) = game();
        game.go(log.holding("old dropped", log.ticking("old")));
        let (remote, new, trace) = (game.co().remote(), log.after("new", now(|_| ())), log.clone());
        remote
            .post(move |_, resources| {
                resources.remove::<Coroutines>();
                if replace {
                    resources.get_mut_or_default::<Coroutines>().start(Start::global(), new);
                }
            })
            .unwrap();
        remote.post(move |_, _| trace.say("later post")).unwrap();
        remote.start(Start::global(), log.after("meant for the old", now(|_| ()))).unwrap();
        game.pass(Phase::Update);
        assert_eq!(
            log.take(),
            if replace { "old dropped later post new@0" } else { "old dropped later post" }
        );
    }
}

#[cfg(segue_host = "legion")]
#[test]
fn a_post_runs_a_whole_frame() {
    let (mut game, log) = game();
    game.go(log.ticking("tick"));
    let (remote, trace) = (game.co().remote(), log.clone());
    remote.post(|world, resources| GameLoop::new().frame(world, resources, 0.1)).unwrap();
    remote.post(move |_, _| trace.say("second")).unwrap();
    game.tenths(2);
    assert_eq!(log.take(), "second tick@2 tick@3");
}

#[cfg(segue_host = "legion")]
#[test]
fn two_worlds_share_a_thread_and_one_runs_inside_the_other() {
    let ((mut outer, log), (mut inner, _)) = (game(), game());
    let report = |log: &Log| {
        let log = log.clone();
        every(0.0, move |cx| log.at(cx, cx.with(|name: &&'static str| *name)))
    };
    let (a, b) = (outer.world.push(("outer",)), inner.world.push(("inner",)));
    inner.start(b, report(&log));
    inner.tenths(1);
    outer.start(a, report(&log));
    outer.tenths(1);
    outer.co().stop_all();

    let trace = log.clone();
    outer.resources.insert(Some(inner));
    outer.start(
        a,
        in_frames(1, move |cx| {
            cx.with(|name: &mut &'static str| {
                cx.resource(|inner: &mut Option<Game>| inner.take().unwrap().tenths(2));
                trace.at(cx, name);
            });
        }),
    );
    outer.tenths(1);
    assert_eq!(log.take(), "inner@1 outer@1 inner@2 inner@3 outer@2");
}

#[cfg(segue_host = "legion")]
#[test]
fn a_second_scheduler_changes_the_same_world_from_inside_the_first() {
    let (mut game, log) = game();
    let [me, victim] = [(); 2].map(|()| game.world.push((1_u8,)));
    game.start(victim, log.holding("victim stopped", wait::forever()));
    game.start(
        me,
        log.result(now(move |cx| {
            cx.with(|n: &mut u8| *n += 1);
            cx.world(|world| {
                let mut resources = Resources::default();
                resources.insert(Coroutines::new());
                start_now(
                    world,
                    &mut resources,
                    me,
                    now(move |cx| {
                        cx.despawn(victim);
                        (0..100).for_each(|_| _ = cx.spawn((0_u8,)));
                        cx.with(|n: &mut u8| *n += 1);
                    }),
                );
            });
            cx.with(|n: &mut u8| *n)
        })),
    );
    assert_eq!(log.take(), "3@0 victim stopped");
}

#[test]
fn a_destructor_panics_in_each_place_where_one_runs() {
    let bomb = || OnDrop::new(|| panic!("bomb"));
    let holding = move || {
        let bomb = bomb();
        in_frames(9, |_| drop(bomb))
    };
    let (mut game, log) = game();
    let stopped = game.go(log.holding("parent", holding()));
    game.co().stop(stopped);
    game.go(now(move |_| bomb()));
    game.go(log.after("next line", race(holding(), now(|_| ()))));
    let unstarted = game.co().start(Start::global(), holding());
    game.co().stop(unstarted);
    let captured = bomb();
    game.go(log.after("next line", wait::until(move |_| size_of_val(&captured) > 0)));
    game.go(now(|cx| {
        let _second = cx.defer(|_| panic!("bomb in a defer"));
        std::panic::panic_any(OnDrop::new(|| panic!("bomb in a payload")));
    }));
    game.tenths(1);
    game.expect_failures(&["bomb", "bomb", "bomb", "bomb", "in a defer", "not text", "bomb"]);

    game.go(log.holding("with the scheduler", holding()));
    drop(game);
    assert_eq!(log.take(), "parent with the scheduler");
}

#[test]
fn a_destructor_starts_and_stops() {
    let (mut game, log) = game();
    let other = game.go(log.holding("other", wait::forever()));
    let id = game.go(co!([log] | cx | {
        let _guard = OnDrop::new(move || {
            cx.stop(other);
            cx.stop(cx.id());
            cx.start(Start::global(), log.after("started", now(|_| ())));
            assert!(!cx.is_alive(cx.start_child(log.ticking("orphan"))));
        });
        yield wait::forever();
    }));
    game.co().stop(id);
    game.pass(Phase::Update);
    assert_eq!(log.take(), "other");
    game.tenths(1);
    assert_eq!(log.take(), "started@1");
}

#[test]
fn an_immediate_start_stops_its_running_starter() {
    let (mut game, log) = game();
    game.go(log.holding(
        "root",
        all(
            wait::forever(),
            co!([log] | cx | {
                let local = "x".repeat(64);
                yield wait::next_frame();
                let starter = cx.id();
                cx.start(
                    Start::global(),
                    co!(|cx| {
                        cx.stop(starter);
                        yield_from!(race(wait::forever(), now(|_| ())));
                    }),
                );
                log.say(local.len());
            }),
        ),
    ));
    game.tenths(2);
    assert_eq!(log.take(), "64 root");
}
