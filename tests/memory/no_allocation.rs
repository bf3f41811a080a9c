use std::hint::black_box;
use std::ops::ControlFlow;

use crate::counting::calls_in;
use crate::game::*;

const ENTITIES: usize = 1000;
const DT: f64 = 0.02;

/// Counts itself on its entity after one of several waits, with `N` more bytes in its frame.
fn plain<const N: usize>(kind: usize) -> impl Behaviour {
    co!(|cx| {
        let ballast = black_box([1_u8; N]);
        let (frame, captured) = (cx.frame(), [7_u64; 3]);
        yield match kind % 7 {
            0 => wait::next_frame(),
            1 => wait::frames(3),
            2 => wait::seconds(0.05),
            3 => wait::real_seconds(0.03),
            4 => wait::end_of_frame(),
            5 => wait::until(move |cx| cx.frame() > frame + 1 && captured[2] == 7),
            _ => wait::ended(cx.start(Start::global(), wait::frames(2))),
        };
        cx.with(|done: &mut u64| *done += u64::from(black_box(ballast)[0]));
    })
}

fn start_plain(co: &mut Coroutines, entity: Entity, n: usize) {
    match n % 4 {
        0 => co.start(entity, plain::<1>(n)),
        1 => co.start(entity, plain::<40>(n)),
        2 => co.start(entity, plain::<200>(n)),
        _ => co.start(entity, plain::<900>(n)),
    };
    if n.is_multiple_of(10) {
        let stopped = co.start(entity, plain::<1>(n));
        co.stop(stopped);
    }
}

#[derive(Clone)]
struct Messages {
    signal: Signal<u32>,
    latch: Latch<u32>,
    channel: Channel<u32>,
    semaphore: Semaphore,
}

fn composed(n: usize, messages: Messages) -> impl Behaviour {
    co!(|cx| {
        let _count = cx.defer(|cx| cx.with(|done: &mut u64| *done += 1));
        match n % 13 {
            0 => _ = yield_from!(race(wait::seconds(30.0), messages.signal.next())),
            1 => _ = yield_from!(timeout(0.04, wait::despawned(cx.entity()))),
            2 => _ = yield_from!(timeout(9.0, all(tween(0.05, |_, _| {}), messages.latch.wait()))),
            3 => _ = yield_from!(race_of([3, 2, 4].map(wait::frames))),
            4 => {
                let repeat = timeout(1.0, every(0.03, |_| ControlFlow::Break(())));
                yield_from!(on(cx.entity(), real_time(repeat)));
            }
            5 => {
                messages.channel.send(1);
                yield_from!(during(wait::next_frame(), messages.channel.recv()));
                yield_from!(timeout(0.02, messages.channel.recv()));
            }
            6 => {
                cx.start_child(every_pass(Phase::LateUpdate, |_| {}));
                cx.set_speed(cx.id(), 2.0);
                yield wait::seconds(0.1);
            }
            7 => select! {
                _ = changed(|cx| cx.frame() / 3) => {}
                () = wait::until(|_| false) => {}
                () = tween_frames(2, |_, _| {}) => {}
            },
            8 => {
                let _permit = yield_from!(messages.semaphore.acquire());
                let _holds = (cx.hold_speed(cx.id(), 2.0), cx.hold_pause((cx.entity(), "idle")));
                let _scale = cx.hold_time_scale(1.0);
                yield wait::seconds(0.1);
            }
            9 => yield_from!(no_drift(co!(|_| for _ in 0..3 {
                yield_from!(timeout(0.005, after(0.009, |_| {})));
            }))),
            10 => {
                let child = cx.start_child(tween(9.0, |_, _| {}));
                assert!(cx.set_time_left(child, 0.03) && cx.time_left(child).is_some());
                yield wait::ended(child);
            }
            11 => {
                let [polite, rude] = [(); 2].map(|()| cx.start_child(wait::forever()));
                cx.stop_now(rude);
                cx.ask_to_stop(polite, 0.03);
                yield wait::ended(polite);
            }
            _ => {
                cx.start(Start::on(cx.entity()).replacing("idle"), wait::seconds(60.0));
                cx.pause((cx.entity(), "idle"));
                cx.unpause((cx.entity(), "idle"));
            }
        }
    })
}

/// Starts one coroutine on each entity in each frame. Gives the allocator calls after `warm_up`
/// frames, having checked that every coroutine ran to its end.
fn calls_after(warm_up: usize, frames: usize, config: Config, compose: bool) -> u64 {
    let (mut game, _) = game();
    let entities = game.world.extend(vec![(0_u64,); ENTITIES]).to_vec();
    let messages = Messages {
        signal: Signal::new(),
        latch: Latch::new(),
        channel: Channel::with_capacity(ENTITIES),
        semaphore: Semaphore::new(ENTITIES),
    };
    messages.latch.set(1);
    Coroutines::with_config(config).install(&mut game.world, &mut game.resources);

    let mut run = |frames: usize, starts: bool| {
        for frame in 0..frames {
            for (n, &entity) in entities.iter().enumerate().filter(|_| starts) {
                if compose {
                    game.co().start(entity, composed(n + frame, messages.clone()));
                } else {
                    start_plain(&mut game.co(), entity, n + frame);
                }
            }
            messages.signal.emit(1);
            game.run(1, DT);
        }
    };
    run(warm_up, true);
    let calls = calls_in(|| {
        run(frames, true);
        run(10, false);
    });
    let done: u64 = entities.iter().map(|&entity| game.get::<u64>(entity)).sum();
    assert_eq!(done as usize, ENTITIES * (warm_up + frames));
    calls
}

#[test]
fn a_million_lives_allocate_nothing_after_warm_up() {
    assert_eq!(calls_after(56, 1000, Config::new(), false), 0);
}

#[test]
fn a_million_lives_allocate_nothing_from_the_first_frame_when_reserved() {
    assert_eq!(calls_after(0, 1000, Config::new().capacity(8000), false), 0);
}

#[test]
fn composing_allocates_nothing_after_warm_up() {
    assert_eq!(calls_after(130, 200, Config::new(), true), 0);
}

#[test]
fn composing_allocates_nothing_from_the_first_frame_when_reserved() {
    assert_eq!(calls_after(0, 200, Config::new().capacity(12_000), true), 0);
}

#[test]
fn a_cold_scheduler_does_allocate() {
    assert!(calls_after(0, 2, Config::new(), false) > 0);
}

#[test]
fn a_whole_life_with_a_tag_and_an_owner_allocates_nothing_once_warm() {
    let (mut game, _) = game();
    let entity = game.world.push((0_u64,));
    let life = || {
        co!(|cx| {
            yield wait::next_frame();
            yield wait::seconds(DT);
            cx.with(|done: &mut u64| *done += 1);
        })
    };
    let mut live = || {
        let start = Start::on(entity).tag("life");
        let queued = game.co().start(start, life());
        game.run(3, DT);
        assert!(game.co().is_empty() && !game.co().is_alive(queued));
        game.start(start, life());
        game.run(2, DT);
        assert!(game.co().is_empty());
    };
    assert!(calls_in(&mut live) > 0);
    assert_eq!(calls_in(|| (0..500).for_each(|_| live())), 0);
    assert_eq!(game.get::<u64>(entity), 2 * 501);
}

#[test]
fn skipping_and_subscribing_allocate_nothing_once_warm() {
    let ((mut game, _), signal) = (game(), Signal::new());
    let values = signal.subscribe();
    let mut skip = || {
        let scene = all(timeout(1.0, tween(2.0, |_, _| {})), values.next());
        let id = game.start(Start::global().tag("scene"), scene);
        signal.emit(1);
        game.co().skip_ahead("scene", 9.0);
        game.run(1, DT);
        assert!(!game.co().is_alive(id));
    };
    assert!(calls_in(|| (0..3).for_each(|_| skip())) > 0);
    assert_eq!(calls_in(|| (0..100).for_each(|_| skip())), 0);
}

/// The allocator calls in each of some rounds, in which a new channel passes over all its receivers
/// and they come back in random order.
fn calls_to_pass_over(receivers: usize) -> [u64; 4] {
    let (mut game, _) = game();
    let round = |game: &mut Game, channel: &Channel<u8>| {
        let mut ids: Vec<_> = (0..receivers).map(|_| game.go(channel.recv())).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut ids);
        let calls = calls_in(|| {
            ids.iter().for_each(|&id| game.co().pause(id));
            channel.send(0);
            game.run(1, DT);
            channel.clear();
            ids.iter().for_each(|&id| game.co().unpause(id));
            game.run(1, DT);
            (0..receivers).for_each(|_| channel.send(0));
            game.run(1, DT);
        });
        assert!(game.co().is_empty());
        calls
    };
    let [warm_up, channel] = [(); 2].map(|()| Channel::with_capacity(receivers));
    (0..4).for_each(|_| _ = round(&mut game, &warm_up));
    [(); 4].map(|()| round(&mut game, &channel))
}

#[test]
fn receivers_that_were_passed_over_allocate_only_in_a_crowd_and_not_once_warm() {
    assert_eq!(calls_to_pass_over(64), [0; 4]);
    assert_eq!(calls_to_pass_over(1000)[1..], [0; 3]);
}
