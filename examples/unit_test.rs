//! Testing one behaviour with fake time: a frame lasts as long as the test says it does.
//!
//! `cargo test --example unit_test`

#![feature(coroutines)]

use legion::*;
use segue::prelude::*;

struct Shield(u32);

/// After a minute's delay, restores one point a second up to 3.
fn recharge() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        yield wait::seconds(60.0);
        while cx.with(|shield: &Shield| shield.0 < 3) {
            cx.with(|shield: &mut Shield| shield.0 += 1);
            yield wait::seconds(1.0);
        }
    }
}

#[cfg_attr(test, test)]
fn main() {
    let mut world = World::default();
    let mut resources = Resources::default();
    // A panic in the behaviour should fail the test, not just end the coroutine.
    resources.insert(Coroutines::with_config(Config::new().rethrow_panics()));

    let ship = world.push((Shield(0),));
    let id = start_now(&mut world, &mut resources, ship, recharge());

    let mut game = GameLoop::new();
    let mut shield_after = |frames| {
        for _ in 0..frames {
            game.frame(&mut world, &mut resources, 0.1);
        }
        <&Shield>::query().get(&world, ship).unwrap().0
    };

    // Waits are exact: 60 s is 600 frames of 0.1 s, never 599 or 601.
    assert_eq!(shield_after(599), 0);
    assert_eq!(shield_after(1), 1);
    assert_eq!(shield_after(10), 2);
    assert_eq!(shield_after(100), 3);
    assert!(!resources.get::<Coroutines>().unwrap().is_alive(id));
    println!("The shield recharged on the exact frames.");
}
