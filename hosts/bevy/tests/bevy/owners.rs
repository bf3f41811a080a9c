use bevy_app::prelude::*;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;

use crate::game::*;

#[test]
fn a_disabled_owner_is_paused() {
    let (mut game, log) = game();
    let entity = game.world.push(());
    game.start(entity, log.after("done", wait::seconds(0.5)));
    game.tenths(2);
    game.set(entity, Disabled);
    game.tenths(10);
    assert!(game.co().inspect().to_string().contains("PAUSED, its entity is `Disabled`"));
    game.bevy().entity_mut(entity).remove::<Disabled>();
    game.tenths(10);
    assert_eq!(log.take(), "done@15");
}

#[test]
fn a_start_on_a_disabled_entity_takes_one_step_and_a_behaviour_can_disable_another() {
    let (mut game, log) = game();
    let (asleep, awake) = (game.world.push(Disabled), game.world.push(()));
    game.co().start(asleep, log.ticking("asleep"));
    game.start(awake, log.ticking("awake"));
    game.go(in_frames(2, move |cx| cx.world(|world| _ = world.entity_mut(awake).insert(Disabled))));
    game.tenths(5);
    assert_eq!(log.take(), "awake@1");
    game.bevy().entity_mut(asleep).remove::<Disabled>();
    game.tenths(1);
    assert_eq!(log.take(), "asleep@6");
}

#[test]
fn a_moment_of_inactivity_stops_it() {
    let (mut game, log) = game();
    let entity = game.world.push(());
    game.start(entity, log.holding("stopped", wait::forever()));
    game.bevy().entity_mut(entity).insert(Inactive).remove::<Inactive>();
    game.co().start(entity, log.after("later", wait::next_frame()));
    game.tenths(2);
    assert_eq!(log.take(), "stopped later@2");
}

#[test]
fn despawning_reaches_children_but_clearing_and_cloning_stop_nothing() {
    let (mut game, log) = game();
    let [parent, cleared, original] = [(); 3].map(|()| game.world.push(Of(1)));
    let child = game.world.push(ChildOf(parent));
    for (entity, name) in [(child, "child"), (cleared, "cleared"), (original, "original")] {
        game.start(entity, log.holding(name, wait::forever()));
    }
    game.world.remove(parent);
    game.bevy().entity_mut(cleared).clear();
    let clone = game.bevy().entity_mut(original).clone_and_spawn();
    game.world.remove(clone);
    game.tenths(2);
    assert_eq!(log.take(), "child");
    game.world.remove(cleared);
    game.tenths(1);
    assert_eq!(log.take(), "cleared");
}

#[test]
fn an_owner_that_is_despawned_in_the_step_that_first_named_it_is_noticed() {
    let (mut game, log) = game();
    let said = log.clone();
    game.go(in_frames(1, move |cx| {
        let entity = cx.spawn(());
        cx.start(entity, said.holding("stopped", wait::forever()));
        cx.despawn(entity);
    }));
    game.tenths(1);
    assert_eq!((log.take().as_str(), game.co().len()), ("stopped", 0));
}

#[test]
fn an_owner_that_is_only_reserved_has_its_start_once_it_is_spawned() {
    let (mut game, log) = game();
    let entity = game.bevy().entity_allocator().alloc();
    game.co().start(entity, log.after("begun", now(|_| ())));
    game.app().add_systems(Update, move |world: &mut bevy_ecs::world::World| {
        _ = world.spawn_empty_at(entity)
    });
    game.tenths(2);
    assert_eq!(log.take(), "begun@1");
}

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Playing,
    Menu,
}

#[test]
fn leaving_a_state_stops_or_pauses() {
    let (mut app, log) = (crate::app(0.1), Log::default());
    let said = log.clone();
    app.add_plugins(StatesPlugin).init_state::<Screen>().add_systems(
        Startup,
        move |mut commands: Commands| {
            commands.spawn(DespawnOnExit(Screen::Playing)).start(co!([said] | cx | {
                let _cleanup = cx.defer(move |cx| said.at(cx, "cleanup"));
                yield wait::forever();
            }));
            commands
                .spawn((DisableOnExit(Screen::Playing), EnableOnEnter(Screen::Playing)))
                .start(said.after("done", wait::seconds(0.5)));
        },
    );
    for frame in 1..=20 {
        if let Some((_, screen)) =
            [(3, Screen::Menu), (13, Screen::Playing)].into_iter().find(|it| it.0 == frame)
        {
            app.world_mut().resource_mut::<NextState<Screen>>().set(screen);
        }
        app.update();
    }
    assert_eq!(log.take(), "cleanup@3 done@16");
}

#[test]
fn an_owner_whose_components_are_moved_away_is_still_watched() {
    let (mut game, log) = game();
    let [from, to] = [(); 2].map(|()| game.world.push(Of(1)));
    game.start(from, log.holding("stopped", wait::forever()));
    game.bevy().entity_mut(from).clone_with_opt_out(to, |cloner| _ = cloner.move_components(true));
    game.tenths(1);
    game.world.remove(from);
    game.tenths(1);
    assert_eq!(log.take(), "stopped");
}
