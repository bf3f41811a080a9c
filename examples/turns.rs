//! A turn-based battle. Each turn waits for its effects to finish, and an effect lasts a number of turns.

#![feature(coroutines)]

mod stage;

use legion::Entity;
use segue::{on, prelude::*};
use stage::Stage;
use std::sync::Arc;

struct Fighter {
    name: &'static str,
    health: i32,
    damage: i32,
    /// Fires at the start of each of its turns. The turn waits until every clone of the permit has been dropped.
    turns: Signal<Arc<Permit>>,
}

#[derive(Default)]
struct Story(Vec<String>);

fn tell(cx: Ctx, line: String) {
    cx.resource(|story: &mut Story| story.0.push(line));
}

fn hurt(cx: Ctx, victim: Entity, damage: i32, cause: &str) {
    let hit = cx.with_entity(victim, |it: &mut Fighter| {
        it.health -= damage;
        (it.name, it.health)
    });
    let Some((name, health)) = hit else { return };
    tell(cx, format!("{cause} takes the {name} to {health}"));
    if health <= 0 {
        cx.despawn(victim);
    }
}

/// Hurts its owner at the start of each of that one's next three turns.
fn poison() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        let turns = cx.with(|it: &Fighter| it.turns.clone());
        for _ in 0..3 {
            let _turn = yield_from!(turns.next());
            yield wait::seconds(0.5); // The bubbles rise.
            hurt(cx, cx.entity(), 4, "poison");
        }
    }
}

fn take_turn(foe: Entity) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        let (name, damage, turns) = cx.with(|it: &Fighter| (it.name, it.damage, it.turns.clone()));
        let effects = Semaphore::new(1);
        turns.emit(Arc::new(effects.try_acquire().expect("it is new")));
        drop(yield_from!(effects.acquire()));
        yield wait::seconds(0.3); // The swing.
        hurt(cx, foe, damage, &format!("the {name}"));
    }
}

fn battle(mut fighter: Entity, mut foe: Entity) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        while cx.exists(fighter) && cx.exists(foe) {
            // If an effect kills the fighter, `on` ends its turn there.
            yield_from!(on(fighter, take_turn(foe)));
            (fighter, foe) = (foe, fighter);
        }
    }
}

/// A knight against an orc who has been poisoned.
fn play(orc_health: i32) -> Vec<String> {
    let mut stage = Stage::new();
    stage.resources.insert(Story::default());
    let [knight, orc] =
        [("knight", 30, 2), ("orc", orc_health, 5)].map(|(name, health, damage)| {
            stage.world.push((Fighter { name, health, damage, turns: Signal::new() },))
        });
    stage.start(orc, poison());
    stage.start(Start::global(), battle(knight, orc));
    stage.play(20.0);
    std::mem::take(&mut stage.resource::<Story>().0)
}

fn main() {
    play(22).iter().for_each(|line| println!("{line}"));
}

#[test]
fn an_orc_who_dies_of_the_poison_does_not_attack() {
    let story = [
        "the knight takes the orc to 10",
        "poison takes the orc to 6",
        "the orc takes the knight to 25",
        "the knight takes the orc to 4",
        "poison takes the orc to 0",
    ];
    assert_eq!(play(12), story);
}

#[test]
fn the_poison_lasts_three_turns() {
    let story = play(22);
    let count = |cause| story.iter().filter(|line| line.starts_with(cause)).count();
    assert_eq!(["poison", "the orc", "the knight"].map(count), [3, 4, 5]);
}
