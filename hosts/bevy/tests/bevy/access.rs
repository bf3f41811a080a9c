use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use segue::Access;

use crate::game::*;

#[derive(Component, Clone, Copy)]
struct Hp(u32);

#[derive(Component, Clone, Copy)]
#[component(storage = "SparseSet")]
struct Burning(u32);

#[derive(Component)]
#[component(immutable)]
struct Team(u32);

#[derive(Resource)]
struct Score(u32);

#[test]
fn only_writes_count_as_changes() {
    fn changes<C: Component<Mutability = bevy_ecs::component::Mutable>>(component: C) -> String {
        let (mut game, log) = game();
        let entity = game.world.push(component);
        game.app().add_systems(Last, {
            let log = log.clone();
            move |changed: Query<(), Changed<C>>| log.say(changed.count())
        });
        let body = co!(|cx| {
            yield wait::frames(2);
            cx.with(|_: &mut C| ());
            yield wait::next_frame();
            cx.with(|it: Mut<C>| assert!(!it.is_added()));
            yield wait::next_frame();
            cx.with(|mut it: Mut<C>| _ = &mut *it);
        });
        game.start(entity, body);
        game.tenths(5);
        log.take()
    }
    assert_eq!([changes(Hp(1)), changes(Burning(1))], ["1 1 0 1 0"; 2]);
}

#[test]
fn sparse_components_are_looked_up_for_each_entity_of_a_table() {
    let (mut game, log) = game();
    let entities =
        [game.world.push((Hp(10), Team(1), Burning(3))), game.world.push((Hp(20), Team(2)))];
    for entity in entities {
        let log = log.clone();
        let burn = move |cx: Ctx| {
            let burnt =
                cx.try_with(|hp: &mut Hp, fire: &mut Burning| hp.0 -= std::mem::take(&mut fire.0));
            let seen = cx.with(|hp: &Hp, team: &Team, fire: Option<&Burning>| {
                (hp.0, team.0, fire.map(|it| it.0))
            });
            log.say(format!("{:?}", (burnt.is_some(), seen)).replace(' ', ""));
        };
        game.start(entity, in_frames(1, burn));
    }
    game.tenths(1);
    assert_eq!(log.take(), "(true,(7,1,Some(0))) (false,(20,2,None))");
}

#[test]
fn an_immutable_component_cannot_be_written() {
    struct Probe<F>(F);

    trait Refused {
        fn is_accepted(&self) -> bool {
            false
        }
    }

    impl<F> Refused for Probe<F> {}

    impl<C: 'static> Probe<fn(&mut C)>
    where
        fn(&mut C): Access<(&'static mut C,), ()>,
    {
        fn is_accepted(&self) -> bool {
            true
        }
    }

    let write_hp: fn(&mut Hp) = |_| ();
    let write_team: fn(&mut Team) = |_| ();
    assert!(Probe(write_hp).is_accepted() && !Probe(write_team).is_accepted());
}

#[test]
fn components_are_found_again_after_tables_have_grown_and_rows_have_moved() {
    let (mut game, _) = game();
    let (first, entity) = (game.world.push(Hp(0)), game.world.push((Hp(0), Burning(0))));
    game.bevy().add_observer(move |_: On<Add<Team>>, mut commands: Commands| {
        _ = commands.entity(entity).insert(Of(1))
    });
    let body = now(move |cx| {
        let touch =
            || cx.with(|hp: &mut Hp, fire: &mut Burning| (hp.0, fire.0) = (hp.0 + 1, fire.0 + 1));
        for _ in 0..100 {
            touch();
            cx.spawn((Hp(0), Burning(0)));
        }
        cx.despawn(first);
        touch();
        cx.spawn(Team(0));
        touch();
    });
    game.start(entity, body);
    assert_eq!((game.get::<Hp>(entity).0, game.get::<Burning>(entity).0), (102, 102));
}

#[test]
fn a_resource_cannot_be_aliased_through_its_entity_or_the_world() {
    let (mut game, _) = game();
    game.bevy().insert_resource(Score(0));
    let home = game.bevy().query_filtered::<Entity, With<Score>>().single(game.bevy()).unwrap();
    let entity = game.world.push(Hp(5));
    game.start(
        entity,
        now(|cx| cx.resource(|score: &mut Score| score.0 += cx.with(|hp: &Hp| hp.0))),
    );
    game.go(now(move |cx| cx.resource(|_: &mut Score| cx.with_entity(home, |_: &Score| ()))));
    game.go(now(|cx| cx.resource(|_: &Score| cx.resource(|_: Mut<Score>| ()))));
    game.go(now(|cx| cx.resource(|_: &Score| cx.spawn(()))));
    game.go(now(|cx| cx.world(|_| cx.resource(|_: &Score| ()))));
    game.expect_failures(&[
        "already borrowed",
        "already borrowed",
        "inside a `with` or `resource`",
        "already lent",
    ]);
    assert_eq!(game.bevy().resource::<Score>().0, 5);
}

#[test]
fn a_system_gives_its_output_and_survives_a_panic() {
    fn double(In(number): In<u32>, all: Query<&Hp>, mut commands: Commands) -> u32 {
        assert_ne!(number, 0, "zero");
        commands.spawn(Hp(0));
        2 * number + all.count() as u32
    }
    let (mut game, log) = game();
    for number in [1, 0, 2] {
        game.go(log.result(now(move |cx| cx.system_with(double, number))));
    }
    game.go(now(|cx| cx.system(|_: Res<Score>| ())));
    game.expect_failures(&["zero", "does not exist"]);
    assert_eq!(log.take(), "2@0 5@0");
}

#[derive(Message, Clone, Debug)]
struct Shot(u32);

#[test]
fn a_wait_gets_the_first_message_that_is_written_after_it_began() {
    let (mut game, log) = game();
    game.app().add_message::<Shot>();
    game.bevy().write_message(Shot(1));
    game.go(log.result(next_message::<Shot>()));
    let paused = game.go(log.result(next_message::<Shot>()));
    game.co().pause(paused);
    game.tenths(2);
    game.bevy().write_message(Shot(2));
    game.go(log.result(next_message::<Shot>()));
    game.tenths(5);
    game.co().unpause(paused);
    game.tenths(1);
    assert_eq!(log.take(), "Shot(2)@3 Shot(2)@8");
}

#[test]
fn a_subscription_gets_every_message_and_an_unknown_type_is_named() {
    let (mut game, log) = game();
    game.go(next_message::<Shot>());
    game.expect_failures(&["`app.add_message`"]);
    game.app().add_message::<Shot>();
    game.go(co!([log] | cx | {
        let shots = cx.subscribe::<Shot>();
        loop {
            let Shot(number) = yield_from!(shots.next());
            log.say(number);
        }
    }));
    game.bevy().write_message_batch([1, 2, 3].map(Shot));
    game.tenths(4);
    assert_eq!(log.take(), "1 2 3");
}

#[test]
fn a_world_that_a_destructor_has_left_half_changed_is_lent_no_more() {
    static KEPT: std::sync::Mutex<Vec<bevy_ecs::world::World>> = std::sync::Mutex::new(Vec::new());

    struct Fuse(bool);

    impl Drop for Fuse {
        fn drop(&mut self) {
            assert!(!self.0, "bang");
        }
    }

    #[derive(Component)]
    struct Dense(#[expect(dead_code, reason = "it is only dropped")] Fuse);

    #[derive(Component)]
    #[component(storage = "SparseSet")]
    struct Sparse(#[expect(dead_code, reason = "it is only dropped")] Fuse);

    fn check<C: Component>(make: fn(Fuse) -> C) {
        for case in 0..3 {
            let (mut game, log) = game();
            let [first, last] = [true, false].map(|is_lit| game.world.push(make(Fuse(is_lit))));
            let change = move |world: &mut bevy_ecs::world::World| match case {
                0 => _ = world.despawn(first),
                1 => _ = world.entity_mut(first).remove::<C>(),
                _ => _ = world.entity_mut(first).insert(make(Fuse(false))),
            };
            game.go(in_frames(1, move |cx| cx.world(change)));
            game.start(last, log.after("lent", in_frames(1, |cx| cx.with(|_: &C| ()))));
            game.begin_frame(0.1);
            expect_panic("half changed", || game.pass(Phase::Update));
            assert_eq!(log.take(), "", "case {case}");
            game.co().take_failures();
            // Dropping that world would drop the same value again.
            KEPT.lock().unwrap().push(std::mem::take(game.bevy()));
            game.bevy().insert_resource(Coroutines::new());
        }
    }
    check(Dense);
    check(Sparse);
}

#[test]
fn a_wait_for_a_message_is_listed_with_the_users_line() {
    let (mut game, _) = game();
    game.app().add_message::<Shot>();
    let (_, line) = (game.go(co!(|_| _ = yield_from!(next_message::<Shot>()))), line!());
    let text = game.co().inspect().to_string();
    assert!(
        text.ends_with(&format!(
            "  next_message, 0.0 s at {}:{line}: waits for a message\n",
            file!()
        )),
        "{text}"
    );
}
