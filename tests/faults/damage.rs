//! Panics that interrupt legion while it changes the world.

use std::sync::Arc;

use legion::world::Duplicate;
use legion::{IntoQuery, maybe_changed};

use crate::LARGE;
use crate::game::*;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Hp(u32);

/// Owns heap memory, so that AddressSanitizer sees a row that is lost or dropped twice.
struct Name(String, #[allow(dead_code, reason = "it counts the rows")] Arc<()>);

fn named(number: u32, alive: &Arc<()>) -> (Hp, Name) {
    (Hp(number), Name(number.to_string(), alive.clone()))
}

/// Promises enough items to make legion move the columns, and panics after `whole` of them.
fn extend_and_panic(world: &mut World, whole: u32, alive: &Arc<()>) {
    world.extend((0..10_000).map(|at| {
        assert!(at < whole, "the level file ended");
        named(1000 + at, alive)
    }));
}

fn read(cx: Ctx, entity: Entity) -> String {
    cx.with_entity(entity, |hp: &Hp, name: &Name| format!("{}={}", hp.0, name.0)).unwrap()
}

#[test]
fn a_panic_in_the_iterator_of_extend_adds_nothing_and_leaves_the_world_whole() {
    for (whole, is_post) in [0, 1, 7].into_iter().flat_map(|at| [(at, false), (at, true)]) {
        let ((mut game, log), alive) = (game(), Arc::new(()));
        game.world.push((0_u8,));
        let old = game.world.extend([1, 2].map(|number| named(number, &alive))).to_vec();
        let (first, second, shared) = (old[0], old[1], alive.clone());
        let extend = move |world: &mut World| extend_and_panic(world, whole, &shared);
        if is_post {
            game.co().remote().post(move |world, _| extend(world)).unwrap();
            game.tenths(1);
        } else {
            game.go(co!([log] | cx | {
                log.say(read(cx, first));
                let _cleanup = cx.defer(|cx| log.say(read(cx, second)));
                cx.world(extend);
            }));
            assert_eq!(log.take(), "1=1 2=2");
        }
        game.expect_failures(&["the level file ended"]);
        assert_eq!((game.world.len(), Arc::strong_count(&alive)), (3, 3));

        game.go(co!([log, alive] | cx | {
            let new = cx.spawn(named(3, &alive));
            cx.despawn(first);
            [second, new].into_iter().for_each(|entity| log.say(read(cx, entity)));
        }));
        assert_eq!(log.take(), "2=2 3=3");
        assert_eq!(<&Hp>::query().iter(&game.world).map(|hp| hp.0).sum::<u32>(), 5);
    }
}

#[test]
fn archetypes_that_share_a_layout_are_told_apart() {
    let ((mut game, log), alive) = (game(), Arc::new(()));
    game.world.push(named(1, &alive));
    // legion gives so many entities an archetype of their own.
    let mut other = World::default();
    let moved = other.extend((100..140).map(|number| named(number, &alive)))[39];
    game.world.move_from(&mut other, &legion::any());
    game.go(co!([alive] | cx | cx.world(|world| extend_and_panic(world, 3, &alive))));
    game.expect_failures(&["the level file ended"]);
    game.go(co!([log] | cx | log.say(read(cx, moved))));
    assert_eq!((log.take().as_str(), Arc::strong_count(&alive)), ("139=139", 42));
}

#[test]
fn a_panic_that_changed_nothing_costs_the_same_however_large_the_world_is() {
    let (mut game, _) = game();
    game.world.extend(vec![(Hp(0),); 4 * LARGE]);
    let fail = || now(|cx| cx.world(|_| std::panic::resume_unwind(Box::new("no"))));
    (0..LARGE / 5).for_each(|_| _ = game.go::<()>(fail()));
    assert_eq!(game.co().stats().failures, LARGE as u64 / 5);
    game.co().take_failures();
}

/// Its destructor panics if it is armed.
struct Bomb(bool);

impl Drop for Bomb {
    fn drop(&mut self) {
        assert!(!self.0, "the bomb went off");
    }
}

#[test]
fn damage_that_cannot_be_repaired_is_never_read_and_comes_out_of_the_frame() {
    // With the bomb last, every column loses its row, and only the moved entity's place is wrong.
    let layouts: [fn(&mut World, bool) -> Entity; 2] = [
        |world, armed| world.push((Bomb(armed), Hp(armed.into()))),
        |world, armed| world.push((Hp(armed.into()), Bomb(armed))),
    ];
    for push in layouts {
        let (mut game, log) = game();
        let [bomb, bystander] = [true, false].map(|armed| push(&mut game.world, armed));
        game.go(in_frames(1, move |cx| cx.despawn(bomb)));
        for frames in [1, 2] {
            let log = log.clone();
            let read = move |cx: Ctx| cx.with(|hp: &Hp| log.say(hp.0));
            game.start(bystander, in_frames(frames, read));
        }
        expect_panic("left the world half changed", || game.tenths(1));
        expect_panic("left the world half changed", || game.tenths(1));
        assert_eq!(log.take(), "");
        game.co().take_failures();

        game.world = World::default();
        game.go(log.after("a new world works", in_frames(1, |cx| cx.spawn((Hp(1),)))));
        game.tenths(1);
        assert!(log.take().starts_with("a new world works"));
    }
}

#[test]
fn a_post_that_damages_the_world_keeps_it_from_the_other_posts() {
    struct Uncloneable;
    let (mut game, log) = game();
    let remote = game.co().remote();
    let clone = |world: &mut World, _: &mut Resources| {
        let (mut source, mut merger) = (World::default(), Duplicate::new());
        source.push((Uncloneable,));
        merger.register_convert(|_: &Uncloneable| -> Hp { panic!("no clone") });
        world.clone_from(&source, &legion::any(), &mut merger);
    };
    remote.post(clone).unwrap();
    let later = log.clone();
    remote.post(move |_, _| later.say("ran")).unwrap();
    (0..2).for_each(|_| expect_panic("left the world half changed", || game.tenths(1)));
    assert_eq!(log.take(), "");
    game.expect_failures(&["no clone"]);
}

#[test]
fn a_spawn_with_a_component_twice_fails_that_coroutine_and_names_the_type() {
    let (mut game, _) = game();
    let other = game.world.push((Hp(7), 0_u8));
    game.go(now(|cx| cx.spawn((Hp(1), Hp(2)))));
    game.go(now(|cx| cx.spawn((vec![0_u8], Hp(1), vec![1_u8]))));
    game.expect_failures(&["two components of the type `faults::damage::Hp`", "Vec<u8>`"]);
    assert_eq!((game.world.len(), game.get::<Hp>(other)), (1, Hp(7)));
}

#[test]
fn different_components_with_one_name_can_be_spawned_together() {
    let (mut game, _) = game();
    let first = {
        struct Twin;
        Twin
    };
    let second = {
        struct Twin;
        Twin
    };
    assert_eq!(std::any::type_name_of_val(&first), std::any::type_name_of_val(&second));
    game.go(now(|cx| cx.spawn((first, second))));
    assert_eq!(game.world.len(), 1);
}

#[test]
fn a_closure_that_is_not_called_marks_nothing_as_changed() {
    let (mut game, log) = game();
    let entity = game.world.push((0_u8,));
    let mut changed = <&u8>::query().filter(maybe_changed::<u8>());
    changed.iter(&game.world).count();
    game.start(entity, log.result(now(|cx| cx.try_with(|_: &mut u8, _: &Hp| ()))));
    assert_eq!((log.take().as_str(), changed.iter(&game.world).count()), ("None@0", 0));
    game.start(entity, now(|cx| cx.try_with(|_: &mut u8| ())));
    assert_eq!(changed.iter(&game.world).count(), 1);
}
