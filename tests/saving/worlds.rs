//! Copying and rewinding a legion world.

use std::panic::{AssertUnwindSafe, catch_unwind};

use legion::IntoQuery;
use segue::save::WorldCopier;

use crate::counting::bytes_held;
use crate::game::*;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Follows(Entity);

fn copier() -> WorldCopier {
    let mut copier = WorldCopier::new();
    copier.register::<Hp>().register::<Follows>().register::<u8>();
    copier
}

type Row = (Entity, Option<Hp>, Option<Follows>, Option<u8>, bool);

/// Everything in a world, in the order of a query.
fn rows(world: &World) -> Vec<Row> {
    let mut query =
        <(Entity, Option<&Hp>, Option<&Follows>, Option<&u8>, Option<&Inactive>)>::query();
    let all = query.iter(world);
    all.map(|(id, hp, follows, n, off)| {
        (*id, hp.copied(), follows.copied(), n.copied(), off.is_some())
    })
    .collect()
}

/// Makes one random change, which depends only on the seed and on the order of the entities.
fn change(world: &mut World, seed: u64) {
    let (mut rng, all) = (fastrand::Rng::with_seed(seed), rows(world));
    let some = all.get(rng.u32(..8) as usize).map(|row| row.0);
    let Some(entity) = some else {
        world.push((Hp(rng.u32(..)),));
        return;
    };
    match rng.u8(..6) {
        0 => _ = world.remove(entity),
        1 => world.entry(entity).unwrap().add_component(Follows(all[0].0)),
        2 => world.entry(entity).unwrap().add_component(rng.u8(..)),
        3 => world.entry(entity).unwrap().add_component(Inactive),
        4 => world.entry(entity).unwrap().remove_component::<u8>(),
        _ => _ = world.push((rng.u8(..), Hp(rng.u32(..)))),
    }
}

#[test]
fn a_rewound_world_has_the_same_ids_and_goes_on_in_the_same_order() {
    let without_ids =
        |world: &World| Vec::from_iter(rows(world).iter().map(|it| (it.1, it.3, it.4)));
    for game in (0..100_000).step_by(1000) {
        let (mut world, mut plain, mut copier) = (World::default(), World::default(), copier());
        for step in game..game + 40 {
            let (copy, before) = (copier.copy(&world), rows(&world));
            (0..step % 4).for_each(|wrong| change(&mut world, step + 500 + wrong));
            copier.rewind(&mut world, &copy);
            assert_eq!(rows(&world), before, "step {step}");
            [&mut world, &mut plain].into_iter().for_each(|world| change(world, step));
            assert_eq!(without_ids(&world), without_ids(&plain), "step {step}");
        }
    }
}

#[test]
fn copying_and_rewinding_in_every_frame_does_not_leak() {
    let (mut world, mut copier) = (World::default(), copier());
    world.extend((0..100).map(|hp| (Hp(hp),)));
    let mut play = || {
        for _ in 0..200 {
            let copy = copier.copy(&world);
            copier.rewind(&mut world, &copy);
        }
        bytes_held()
    };
    assert_eq!(play(), play());
}

#[test]
fn an_unregistered_component_is_refused() {
    let mut world = World::default();
    world.push((Hp(1), 2.5_f32));
    let panic = catch_unwind(AssertUnwindSafe(|| copier().copy(&world))).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("`WorldCopier::register`"));
}
