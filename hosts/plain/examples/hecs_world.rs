//! A hecs world as the game's state.
//!
//! `cargo run -p segue_plain --features hecs --example hecs_world`

#![feature(coroutines)]

use std::any::Any;

use segue_plain::prelude::*;

struct Height(f32);

#[derive(Default)]
struct Sky(hecs::World);

impl Game for Sky {
    /// hecs lends a component only through a guard, so this takes the place of `life`.
    fn visit_life(&self, entity: Entity, visit: &mut dyn FnMut(&Life)) {
        hecs::Entity::from_bits(entity.0)
            .and_then(|entity| self.0.get::<&Life>(entity).ok())
            .inspect(|life| visit(life));
    }

    /// `cx.with` reaches one component. The others are reached through `cx.world`.
    fn get(&mut self, entity: Entity) -> Option<&mut dyn Any> {
        Some(self.0.query_one_mut::<&mut Height>(hecs::Entity::from_bits(entity.0)?).ok()?)
    }
}

fn balloon(entity: hecs::Entity, seconds: f32) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        let _pop = cx.defer(move |cx| println!("{:.1} s  {entity:?} pops", cx.time()));
        yield_from!(tween(seconds, |cx, t| cx.with(|height: &mut Height| height.0 = 100.0 * t)));
        cx.world(|sky: &mut Sky| sky.0.despawn(entity))
            .expect("it is alive while its coroutine runs");
    }
}

fn main() {
    let (mut sky, mut co) = (Sky::default(), Coroutines::new());
    let [_, shot, held] = [1.0, 5.0, 1.0].map(|seconds| {
        let entity = sky.0.spawn((Height(0.0), Life::new()));
        co.start(Entity::from(entity), balloon(entity, seconds));
        entity
    });
    for frame in 0..120 {
        match frame {
            // With the feature `hecs`, `co.pause(held)` does not compile. Without it, that would be taken for a tag.
            30 => co.pause(Entity::from(held)),
            90 => sky.0.despawn(shot).expect("it is still rising"),
            _ => {}
        }
        co.frame(&mut sky, 1.0 / 60.0);
    }
    assert!(
        sky.0.len() == 1
            && co.len() == 1
            && sky.0.get::<&Height>(held).is_ok_and(|height| height.0 < 50.0)
    );
}

#[test]
fn one_balloon_rises_one_is_shot_and_one_is_held() {
    main();
}
