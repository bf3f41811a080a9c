//! Nesting of any kind costs time in proportion to its depth.

use crate::LARGE;
use crate::game::*;

#[derive(Clone, Copy)]
enum Level {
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
#[track_caller]
fn expect_linear(level: Level) {
    let ((mut game, _), bottom) = (game(), Channel::new());
    let entity = game.world.push(());
    game.resources.insert(Returned(0));
    game.start(entity, nest(level, LARGE, bottom.clone()));
    // Past 64 starts inside starts, the next one waits for a pass.
    (0..LARGE / 60).for_each(|_| game.pass(Phase::Update));
    game.co().set_speed(entity, 2.0);
    game.tenths(1);
    assert_eq!(game.co().stats().resumes, 0);

    bottom.send(());
    game.tenths(1);
    assert_eq!((game.resources.get::<Returned>().unwrap().0, game.co().len()), (LARGE, 0));
}

#[test]
fn nested_children_take_linear_time() {
    expect_linear(Level::Child);
}

#[test]
fn races_nested_in_first_arms_take_linear_time() {
    expect_linear(Level::FirstArm);
}

#[test]
fn races_nested_in_later_arms_take_linear_time() {
    expect_linear(Level::LaterArm);
}

#[test]
fn nested_alls_take_linear_time() {
    expect_linear(Level::All);
}

#[test]
fn nested_durings_take_linear_time() {
    expect_linear(Level::During);
}

#[test]
fn nested_timeouts_take_linear_time() {
    expect_linear(Level::Timeout);
}

#[test]
fn nested_ons_take_linear_time() {
    expect_linear(Level::On);
}

/// Nests an `on` for each entity, and gives the `dt` at the bottom.
fn visit(mut entities: Vec<Entity>) -> impl Behaviour<f32> {
    co!(|cx| match entities.pop() {
        Some(entity) => yield_from!(on(entity, visit(entities))).unwrap(),
        None => cx.dt(),
    })
}

#[test]
fn ons_nested_over_many_held_entities_take_linear_time() {
    let (mut game, log) = game();
    let entities = game.world.extend(vec![(0_u8,); LARGE]).to_vec();
    let speeds = entities.iter().zip([0.5, 2.0].into_iter().cycle());
    let _holds: Vec<_> =
        speeds.map(|(entity, speed)| game.co().hold_speed(entity, speed)).collect();
    game.tenths(1);
    game.go(log.result(visit(entities)));
    assert_eq!(log.take(), "0.1@1");
}

#[test]
fn ons_nested_over_many_slowed_and_busy_entities_take_linear_time() {
    let (mut game, log) = game();
    let entities = game.world.extend(vec![(0_u8,); LARGE]).to_vec();
    for (&entity, speed) in entities.iter().zip([0.5, 2.0].into_iter().cycle()) {
        game.co().set_speed(entity, speed);
        game.co().start(entity, wait::forever());
    }
    game.tenths(1);
    game.go(log.result(visit(entities)));
    assert_eq!(log.take(), "0.1@1");
}

#[test]
fn nested_real_times_take_linear_time() {
    expect_linear(Level::RealTime);
}

#[test]
fn nested_started_children_take_linear_time() {
    expect_linear(Level::StartedChild);
}

#[test]
fn nested_races_that_all_have_a_leader_in_one_pass_settle_in_linear_time() {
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
    game.go(log.result(led(LARGE)));
    game.tenths(1);
    assert_eq!(log.take(), format!("{}@1", LARGE - 1));
}

#[test]
fn inspecting_deep_children_with_many_arms_at_the_bottom_takes_linear_time() {
    fn broom(depth: usize) -> impl Behaviour {
        co!(|_| {
            if depth == 1 {
                yield_from!(all_of((0..LARGE).map(|_| wait::forever())));
            } else {
                yield_from!(broom(depth - 1));
            }
        })
    }
    let (mut game, _) = game();
    let id = game.go(broom(LARGE));
    let inspection = game.co().inspect();
    let depths = (0..=LARGE).chain(std::iter::repeat_n(LARGE + 1, LARGE));
    assert!(inspection.iter().map(|info| info.depth).eq(depths));
    assert!(inspection.iter().all(|info| info.id == id));
}
