use std::cell::RefCell;

use bevy_app::prelude::*;
use bevy_ecs::error::{ErrorContext, FallbackErrorHandler, Severity};
use bevy_ecs::prelude::*;

use crate::game::*;

#[derive(Component)]
struct Bomb;

#[test]
fn an_observer_that_a_coroutine_sets_off_starts_and_stops_through_commands() {
    let (mut game, log) = game();
    let said = log.clone();
    game.bevy().add_observer(move |on: On<Add<Bomb>>, mut commands: Commands| {
        commands.entity(on.entity).start(said.after("boom", wait::seconds(0.1)));
        commands.stop("music");
    });
    game.start(Start::global().tag("music"), log.holding("silence", wait::forever()));
    game.go(in_frames(1, |cx| cx.spawn(Bomb)));
    game.tenths(3);
    assert_eq!(log.take(), "silence boom@2");
}

#[test]
fn a_system_starts_with_the_resource_and_an_entity_is_a_real_target() {
    let (mut game, log) = game();
    let said = log.clone();
    let start = move |mut co: ResMut<Coroutines>, mut commands: Commands| {
        co.start(commands.spawn(Bomb).id(), said.holding("stopped", said.ticking("tick")));
    };
    game.app().add_systems(Update, start.run_if(run_once));
    game.tenths(2);
    let bomb = game.bevy().query_filtered::<Entity, With<Bomb>>().single(game.bevy()).unwrap();
    game.co().stop(bomb);
    game.tenths(2);
    assert_eq!(log.take(), "tick@2 stopped");
}

#[test]
fn failures_go_to_the_error_handler_as_errors() {
    thread_local!(static SEEN: RefCell<Vec<(Severity, String)>> = const { RefCell::new(Vec::new()) });
    fn handler(error: BevyError, _: ErrorContext) {
        let text = error.to_string().lines().next().unwrap().to_owned();
        SEEN.with_borrow_mut(|seen| seen.push((error.severity(), text)));
    }
    let (mut game, log) = game_with(Config::new().limit(2));
    game.bevy().insert_resource(FallbackErrorHandler(handler));
    game.bevy().add_observer(|_: On<Add<Bomb>>| -> () { panic!("dud") });
    game.start(Start::global().name("bomber"), in_frames(1, |cx| cx.spawn(Bomb)));
    game.go(log.after("alive", wait::frames(2)));
    game.bevy().commands().start(Start::global(), wait::forever());
    game.bevy().flush();
    game.tenths(2);
    game.expect_failures(&["dud"]);
    let seen = SEEN.take();
    assert!(seen.len() == 2 && seen[0].1.contains("limit"), "{seen:?}");
    assert_eq!(
        (&seen[1], log.take().as_str()),
        (&(Severity::Error, "`bomber` failed: dud".to_owned()), "alive@2")
    );
}

#[test]
fn a_command_that_is_still_queued_in_the_world_is_not_lost_to_an_immediate_start() {
    let (mut game, log) = game();
    game.bevy().commands().start(Start::global(), log.after("queued", now(|_| ())));
    game.go(log.after("immediate", now(|_| ())));
    game.tenths(1);
    assert_eq!(log.take(), "immediate@0 queued@1");
}
