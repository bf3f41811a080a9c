//! The manual's recipe for turns.

use std::sync::Arc;

use crate::game::*;

type Turns = Signal<Arc<Permit>>;

fn run_effects(turns: &Turns) -> impl Behaviour<Permit> + use<> {
    let busy = Semaphore::new(1);
    turns.emit(Arc::new(busy.try_acquire().unwrap()));
    busy.acquire()
}

fn poison(turns: Turns, log: Log) -> impl Behaviour {
    co!(|cx| for _ in 0..3 {
        let _turn = yield_from!(turns.next());
        yield wait::seconds(0.5);
        log.say("poison");
        if cx.with(|hp: &mut Of<i32>| (hp.0 -= 4, hp.0 <= 0).1) {
            cx.despawn(cx.entity());
        }
    })
}

/// Five turns of an orc that has been poisoned so many times.
fn battle(hp: i32, poisons: usize) -> String {
    let (mut game, log) = game();
    let (orc, turns) = (game.world.push((Of(hp),)), Turns::new());
    (0..poisons).for_each(|_| _ = game.start(orc, poison(turns.clone(), log.clone())));
    let id = game.go(co!([log]
        | cx
        | for _ in 0..5 {
            drop(yield_from!(run_effects(&turns)));
            log.say(if cx.exists(orc) { "attack" } else { "-" });
        }));
    game.tenths(40);
    assert!(!game.co().is_alive(id));
    log.take()
}

#[test]
fn an_effect_lasts_three_turns_and_each_turn_waits_for_it() {
    assert_eq!(battle(20, 1), "poison attack poison attack poison attack attack attack");
}

#[test]
fn an_orc_that_the_poison_has_killed_does_not_attack() {
    assert_eq!(battle(8, 1), "poison attack poison - - - -");
    // The second poison is stopped in the middle of its turn, and the battle still goes on.
    assert_eq!(battle(12, 2), "poison poison attack poison - - - -");
}
