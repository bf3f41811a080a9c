//! A cutscene with two actors. Watched or skipped, it leaves the game in the same state.

#![feature(coroutines)]

mod stage;

use legion::Entity;
use segue::prelude::*;
use simple_easing::quad_out;
use stage::{Position, Stage, move_to};

const HERO_MARK: Position = Position(4.0, 0.0);
const GUARD_MARK: Position = Position(6.0, 3.0);

#[derive(Default)]
struct Screen {
    letterbox: bool,
    subtitles: Vec<&'static str>,
}

fn at_the_gate(hero: Entity, guard: Entity) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        cx.resource(|screen: &mut Screen| screen.letterbox = true);
        let _wrap_up = cx.defer(move |cx| {
            cx.with_entity(hero, |at: &mut Position| *at = HERO_MARK);
            cx.with_entity(guard, |at: &mut Position| *at = GUARD_MARK);
            cx.resource(|screen: &mut Screen| screen.letterbox = false);
        });

        yield_from!(all(
            on(hero, move_to(HERO_MARK, 2.0, quad_out)),
            on(guard, move_to(Position(6.0, 0.0), 1.0, quad_out)),
        ));
        yield_from!(say("Guard: Who goes there?"));
        yield_from!(say("Hero: A friend, with cake."));
        yield_from!(say("Guard: Pass, friend."));
        yield_from!(on(guard, move_to(GUARD_MARK, 1.0, quad_out)));
    }
}

fn say(line: &'static str) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        cx.resource(|screen: &mut Screen| screen.subtitles.push(line));
        yield wait::seconds(1.5);
    }
}

/// Presses the skip button after `seconds`, and gives the lines heard and where the actors end.
fn watch(seconds: f64) -> (Vec<&'static str>, [Position; 2]) {
    let mut stage = Stage::new();
    stage.resources.insert(Screen::default());
    let hero = stage.world.push((Position(0.0, 0.0),));
    let guard = stage.world.push((Position(10.0, 0.0),));

    let skip = Signal::new();
    stage.start(Start::global(), race(at_the_gate(hero, guard), skip.next()));
    stage.play(seconds);
    skip.emit(());
    stage.play(stage::DT);

    let screen = stage.resource::<Screen>();
    assert!(!screen.letterbox && stage.resource::<Coroutines>().is_empty());
    (screen.subtitles.clone(), [stage.get(hero), stage.get(guard)])
}

fn main() {
    for (title, seconds) in [("Watched to the end", 10.0), ("Skipped after 2.5 s", 2.5)] {
        let (lines, [hero, guard]) = watch(seconds);
        println!("{title}:\n  {}", lines.join("\n  "));
        println!("  The hero ends at {hero:?}, the guard at {guard:?}.");
    }
}

#[test]
fn skipping_at_any_point_cuts_the_lines_but_not_the_outcome() {
    for (seconds, heard) in [(0.0, 0), (1.5, 0), (2.5, 1), (4.0, 2), (7.0, 3), (10.0, 3)] {
        let (lines, actors) = watch(seconds);
        assert_eq!((lines.len(), actors), (heard, [HERO_MARK, GUARD_MARK]));
    }
}
