//! Panics that interrupt legion while it changes the world.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use legion::world::{Duplicate, Event, EventSender};
use legion::{IntoQuery, maybe_changed};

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
fn damage_that_a_pass_inside_a_post_has_found_is_not_forgotten() {
    let (mut game, _) = game();
    let [bomb, _] = [true, false].map(|armed| game.world.push((Hp(0), Bomb(armed))));
    let despawn = move |world: &mut World, resources: &mut Resources| {
        start_now(world, resources, Start::global(), now(move |cx| cx.despawn(bomb)));
    };
    game.co().remote().post(despawn).unwrap();
    expect_panic("left the world half changed", || game.tenths(1));
    game.expect_failures(&["the bomb went off", "left the world half changed"]);
    // No coroutine has used this phase, so its pass has nothing to do.
    (0..2).for_each(|_| expect_panic("half changed", || game.pass(Phase::LateUpdate)));
}

/// A subscriber that panics at the first event of one kind after it has subscribed.
struct Touchy(fn(&Event) -> bool, Arc<AtomicBool>);

impl Touchy {
    /// legion tells the latest subscriber first, so this one comes before the scheduler's.
    fn subscribe(game: &mut Game, dislikes: fn(&Event) -> bool) {
        let armed = Arc::new(AtomicBool::new(false));
        game.tenths(1);
        game.world.subscribe(Self(dislikes, armed.clone()), legion::any());
        armed.store(true, Ordering::Relaxed);
    }
}

impl EventSender for Touchy {
    fn send(&self, event: Event) -> bool {
        assert!(!(self.0(&event) && self.1.swap(false, Ordering::Relaxed)), "touchy");
        true
    }
}

#[test]
fn a_subscriber_that_interrupts_a_new_archetype_damages_the_world() {
    let (mut game, _) = game();
    Touchy::subscribe(&mut game, |event| matches!(event, Event::ArchetypeCreated(_)));
    expect_panic("half changed", || game.go(now(|cx| cx.spawn((Hp(1),)))));
    game.expect_failures(&["touchy"]);
}

#[test]
fn a_removal_that_a_subscriber_kept_from_the_scheduler_is_still_checked() {
    let (mut game, _) = game();
    // With no components, there is no spare row to give the removal away.
    let [first, _] = [(); 2].map(|()| game.world.push(()));
    Touchy::subscribe(&mut game, |event| matches!(event, Event::EntityRemoved(..)));
    expect_panic("half changed", || game.go(now(move |cx| cx.despawn(first))));
    game.expect_failures(&["touchy"]);
}

#[test]
fn a_removal_that_a_subscriber_kept_from_the_scheduler_still_stops_the_coroutines() {
    let (mut game, _) = game();
    let owners = [1, 2].map(|hp| game.world.push((Hp(hp),)));
    let ids = owners.map(|owner| game.start(owner, wait::forever()));
    Touchy::subscribe(&mut game, |event| matches!(event, Event::EntityRemoved(..)));
    game.go(now(move |cx| cx.despawn(owners[1])));
    game.expect_failures(&["touchy"]);
    assert_eq!(ids.map(|id| game.co().is_alive(id)), [true, false]);
}

#[test]
fn an_interrupted_snapshot_leaves_no_ids_remapped() {
    let (mut game, _) = game();
    let owner = game.world.push((Hp(1),));
    let id = game.start(owner, wait::forever());
    let snapshot = |world: &mut World| {
        let mut merger = Duplicate::new();
        merger.register_convert(|_: &Hp| -> Hp { panic!("no clone") });
        World::default().clone_from(world, &legion::any(), &mut merger);
    };
    game.go(now(move |cx| cx.world(snapshot)));
    game.expect_failures(&["no clone"]);
    assert_eq!(Clone::clone(&owner), owner);
    game.world.remove(owner);
    game.tenths(1);
    assert!(!game.co().is_alive(id));
}

#[test]
fn a_defer_cannot_hide_a_panic_that_interrupted_legion() {
    let ((mut game, log), alive) = (game(), Arc::new(()));
    let entity = game.world.push(named(1, &alive));
    // The panic of a `defer` is caught on the spot when its coroutine has been stopped.
    let id = game.go(co!([log, alive] | cx | {
        let _read = cx.defer(move |cx| log.say(read(cx, entity)));
        let _change = cx.defer(move |cx| {
            cx.world(|world| drop(cx.defer(|_| extend_and_panic(world, 3, &alive))));
        });
        yield wait::forever();
    }));
    stop_now(&mut game.world, &mut game.resources, id);
    assert_eq!((log.take().as_str(), Arc::strong_count(&alive)), ("1=1", 2));
    game.expect_failures(&["the level file ended"]);

    // It is also caught while another panic unwinds the coroutine.
    game.go::<()>(co!([log, alive] | cx | {
        let _read = cx.defer(move |cx| log.say(read(cx, entity)));
        let _change = cx.defer(move |cx| {
            cx.world(|world| drop(cx.defer(|_| extend_and_panic(world, 3, &alive))));
        });
        yield wait::next_frame();
        panic!("the first");
    }));
    game.tenths(1);
    assert_eq!((log.take().as_str(), Arc::strong_count(&alive)), ("1=1", 2));
    game.expect_failures(&["the level file ended", "the first"]);
}

#[test]
fn an_entity_with_more_components_than_extend_can_take_survives_the_check() {
    struct Part<const ROW: u8, const COLUMN: u8>;
    let (mut game, log) = game();
    let entity = game.world.push((Hp(7),));
    let mut entry = game.world.entry(entity).unwrap();
    macro_rules! add {
        ([$($row:literal)*] $columns:tt) => { $(add!($row $columns);)* };
        ($row:literal [$($column:literal)*]) => { $(entry.add_component(Part::<$row, $column>);)* };
    }
    add!([0 1 2 3 4 5 6 7] [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15]);
    game.go::<()>(now(|cx| cx.world(|_| panic!("unrelated"))));
    game.expect_failures(&["unrelated"]);
    game.start(entity, log.result(now(|cx| cx.with(|hp: &Hp| hp.0))));
    assert_eq!(log.take(), "7@0");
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
