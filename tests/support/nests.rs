//! Nests of any depth. `faults` runs very deep ones, and `cost` counts their work.

use crate::game::*;

#[derive(Clone, Copy)]
pub enum Level {
    Child,
    FirstArm,
    LaterArm,
    All,
    During,
    Timeout,
    On,
    RealTime,
    StartedChild,
}

/// Counts the levels that have returned.
struct Returned(usize);

/// `depth` levels of one kind, above a receiver.
fn nest(level: Level, depth: usize, bottom: Channel<()>) -> impl Behaviour {
    co!(|cx| {
        if depth == 0 {
            return yield_from!(bottom.recv());
        }
        let inner = move || nest(level, depth - 1, bottom);
        match level {
            Level::Child => yield_from!(inner()),
            Level::FirstArm => _ = yield_from!(race(inner(), wait::forever())),
            Level::LaterArm => _ = yield_from!(race(wait::forever(), inner())),
            Level::All => _ = yield_from!(all(now(|_| ()), inner())),
            Level::During => yield_from!(during(inner(), wait::forever())),
            Level::Timeout => _ = yield_from!(timeout(1e6, inner())),
            Level::On => _ = yield_from!(on(cx.entity(), inner())),
            Level::RealTime => yield_from!(real_time(inner())),
            Level::StartedChild => {
                let child = cx.start_child(inner());
                yield wait::ended(child);
            }
        }
        cx.resource(|returned: &mut Returned| returned.0 += 1);
    })
}

/// Builds a deep nest, changes its speed, and has it return level by level.
pub fn of_one_kind(level: Level, size: usize) {
    let ((mut game, _), bottom) = (game(), Channel::new());
    let entity = game.world.push(());
    game.resources.insert(Returned(0));
    game.start(entity, nest(level, size, bottom.clone()));
    // Past 64 starts inside starts, the next one waits for a pass.
    (0..size / 60).for_each(|_| game.pass(Phase::Update));
    game.co().set_speed(entity, 2.0);
    game.tenths(1);
    assert_eq!(game.co().stats().resumes, 0);

    bottom.send(());
    game.tenths(1);
    assert_eq!((game.resources.get::<Returned>().unwrap().0, game.co().len()), (size, 0));
}

/// Nests an `on` for each entity, and gives the `dt` at the bottom.
fn visit(mut entities: Vec<Entity>) -> impl Behaviour<f32> {
    co!(|cx| match entities.pop() {
        Some(entity) => yield_from!(on(entity, visit(entities))).unwrap(),
        None => cx.dt(),
    })
}

/// Nests an `on` for each of many entities whose speeds are held.
pub fn ons_over_held_entities(size: usize) {
    let (mut game, log) = game();
    let entities = game.world.extend(vec![(0_u8,); size]).to_vec();
    let speeds = entities.iter().zip([0.5, 2.0].into_iter().cycle());
    let _holds: Vec<_> =
        speeds.map(|(entity, speed)| game.co().hold_speed(entity, speed)).collect();
    game.tenths(1);
    game.go(log.result(visit(entities)));
    assert_eq!(log.take(), "0.1@1");
}

/// Nests an `on` for each of many entities that have a speed and a coroutine.
pub fn ons_over_busy_entities(size: usize) {
    let (mut game, log) = game();
    let entities = game.world.extend(vec![(0_u8,); size]).to_vec();
    for (&entity, speed) in entities.iter().zip([0.5, 2.0].into_iter().cycle()) {
        game.co().set_speed(entity, speed);
        game.co().start(entity, wait::forever());
    }
    game.tenths(1);
    game.go(log.result(visit(entities)));
    assert_eq!(log.take(), "0.1@1");
}

/// Settles nested races that all have a leader in one pass.
pub fn races_with_leaders(size: usize) {
    /// Gives the number of races that their first arm won.
    fn led(depth: usize) -> impl Behaviour<usize> {
        co!(|_| {
            if depth == 0 {
                yield wait::forever();
            }
            match yield_from!(race(led(depth - 1), wait::next_frame())) {
                Either::Left(won) => won + 1,
                Either::Right(()) => 0,
            }
        })
    }
    let (mut game, log) = game();
    game.go(log.result(led(size)));
    game.tenths(1);
    assert_eq!(log.take(), format!("{}@1", size - 1));
}

/// Inspects deep children with as many arms at the bottom.
pub fn inspected_children(size: usize) {
    fn broom(depth: usize, arms: usize) -> impl Behaviour {
        co!(|_| {
            if depth == 1 {
                yield_from!(all_of((0..arms).map(|_| wait::forever())));
            } else {
                yield_from!(broom(depth - 1, arms));
            }
        })
    }
    let (mut game, _) = game();
    let id = game.go(broom(size, size));
    let inspection = game.co().inspect();
    let depths = (0..=size).chain(std::iter::repeat_n(size + 1, size));
    assert!(inspection.iter().map(|info| info.depth).eq(depths));
    assert!(inspection.iter().all(|info| info.id == id));
}

/// Ends a deep nest inside the later arm of a `select!`.
pub fn inside_a_later_arm(size: usize) {
    fn nest(depth: usize) -> impl Behaviour {
        co!(|_| match depth {
            0 => yield_from!(wait::seconds(0.05)),
            _ => _ = yield_from!(all(now(|_| ()), no_drift(nest(depth - 1)))),
        })
    }
    let (mut game, log) = game();
    game.go(log.after(
        "done",
        co!(|_| select! {
            () = wait::until(|_| false) => {}
            () = nest(size) => {}
        }),
    ));
    game.tenths(1);
    assert_eq!(log.take(), "done@1");
}

/// Ends `select!`s that are nested in their first arms.
pub fn selects_in_first_arms(size: usize) {
    fn nest(depth: usize) -> impl Behaviour {
        co!(|_| match depth {
            0 => yield_from!(wait::next_frame()),
            _ => select! {
                () = nest(depth - 1) => {}
                () = wait::forever() => {}
            },
        })
    }
    let (mut game, log) = game();
    game.go(log.after("done", nest(size)));
    game.tenths(1);
    assert_eq!(log.take(), "done@1");
}
