use crate::game::*;

#[test]
fn a_coroutine_that_stops_its_owner_goes_on_to_its_next_yield() {
    let (mut game, log) = game();
    let entity = game.world.push(());
    game.start(
        entity,
        co!([log] | cx | {
            let _guard = log.guard("dropped");
            yield wait::next_frame();
            cx.stop(cx.entity());
            log.say(cx.is_alive(cx.id()));
            log.say("x");
            yield wait::next_frame();
            log.say("y");
        }),
    );
    game.tenths(3);
    assert_eq!(log.take(), "false x dropped");
}

#[test]
fn one_whose_owner_was_despawned_earlier_in_the_pass_does_not_run() {
    let (mut game, log) = game();
    let victim = game.world.push(());
    game.go(co!(|cx| {
        yield wait::seconds(0.5);
        assert!(cx.despawn(victim) && !cx.exists(victim));
    }));
    let asked = log.clone();
    game.start(victim, log.after("timer", wait::seconds(0.5)));
    game.start(victim, log.after("frames", wait::frames(5)));
    game.start(
        victim,
        wait::until(move |cx| {
            asked.at(cx, "asked");
            cx.frame() == 5
        }),
    );
    game.tenths(6);
    assert_eq!(log.take(), "asked@1 asked@2 asked@3 asked@4");
}

#[test]
fn despawned_waiters_leave_nothing_in_their_signal() {
    // The larger count overflows the buffer of events, so every owner is checked instead.
    for count in if cfg!(miri) { [1, 20] } else { [1000, 6000] } {
        let (mut game, _) = game();
        let signal = Signal::<()>::new();
        let entities = game.world.extend(vec![(Of(0_u8),); count]).to_vec();
        for &entity in &entities {
            game.start(entity, signal.next());
        }
        assert_eq!(signal.waiters(), count);
        entities.iter().for_each(|&entity| assert!(game.world.remove(entity)));
        game.pass(Phase::EarlyUpdate);
        assert_eq!((game.co().len(), signal.waiters()), (0, 0));
    }
}

#[test]
fn owners_that_outlive_a_mass_despawn_are_still_found() {
    let (mut game, log) = game();
    let entities = game.world.extend(vec![(Of(0_u8),); 200]).to_vec();
    entities.iter().for_each(|&entity| _ = game.start(entity, wait::forever()));
    game.start(entities[7], log.holding("stopped", wait::forever()));
    game.start(entities[9], log.holding("despawned", wait::forever()));
    entities[10..].iter().for_each(|&entity| assert!(game.world.remove(entity)));
    game.tenths(1);
    game.co().stop(entities[7]);
    game.world.remove(entities[9]);
    game.tenths(1);
    assert_eq!((log.take().as_str(), game.co().len()), ("stopped despawned", 8));
}

#[cfg(segue_host = "legion")]
#[test]
fn every_route_out_of_the_world_stops_a_sleeper_by_the_next_pass() {
    let routes: [fn(&mut Game, Entity); 6] = [
        |game, entity| _ = game.world.remove(entity),
        |game, _| game.world.clear(),
        |game, _| World::default().move_from(&mut game.world, &legion::any()),
        |game, _| game.world = World::default(),
        |game, entity| game.world.entry(entity).unwrap().add_component(Inactive),
        |game, entity| {
            let mut commands = legion::systems::CommandBuffer::new(&game.world);
            commands.remove(entity);
            commands.flush(&mut game.world, &mut game.resources);
        },
    ];
    for route in routes {
        let (mut game, log) = game();
        let entity = game.world.push((0_u8,));
        game.start(entity, log.holding("dropped", wait::seconds(100.0)));
        game.go(wait::forever());
        route(&mut game, entity);
        game.pass(Phase::LateUpdate);
        assert_eq!((log.take().as_str(), game.co().len()), ("dropped", 1));
    }
}

#[cfg(segue_host = "legion")]
#[test]
fn other_component_changes_do_nothing() {
    let (mut game, log) = game();
    let entity = game.world.push((0_u8,));
    game.start(entity, log.ticking("a"));
    game.world.entry(entity).unwrap().add_component(1.5_f32);
    game.tenths(1);
    game.world.entry(entity).unwrap().remove_component::<u8>();
    game.tenths(1);
    assert_eq!(log.take(), "a@1 a@2");
}

#[cfg(segue_host = "legion")]
#[test]
fn a_moment_of_inactivity_stops_the_old_but_not_what_starts_after_it() {
    let (mut game, log) = game();
    let entity = game.world.push((0_u8,));
    game.start(entity, log.ticking("old"));
    game.world.entry(entity).unwrap().add_component(Inactive);
    game.world.entry(entity).unwrap().remove_component::<Inactive>();
    game.co().start(entity, log.ticking("new"));
    game.tenths(2);
    assert_eq!(log.take(), "new@2");
}

#[cfg(segue_host = "legion")]
#[test]
fn a_start_on_an_inactive_or_missing_owner_is_dropped_unrun() {
    let (mut game, log) = game();
    let (inactive, missing) = (game.world.push((Inactive,)), World::default().push(()));
    game.start(inactive, log.after("ran", now(|_| ())));
    game.co().start(missing, log.after("ran", now(|_| ())));
    game.tenths(1);
    assert_eq!(game.co().len(), 1);
    game.tenths(1);
    assert_eq!((log.take().as_str(), game.co().len()), ("", 0));
}

#[cfg(segue_host = "legion")]
#[test]
fn despawned_waits_for_removal_and_nothing_else() {
    let (mut game, log) = game();
    let entity = game.world.push((0_u8,));
    game.go(log.after("gone", wait::despawned(entity)));
    game.co().stop(entity);
    game.world.entry(entity).unwrap().add_component(Inactive);
    game.tenths(2);
    assert_eq!(game.co().stats().resumes, 0);
    game.go(in_frames(1, move |cx| cx.despawn(entity)));
    game.tenths(1);
    game.go(log.after("already", wait::despawned(entity)));
    game.tenths(1);
    assert_eq!(log.take(), "gone@3 already@4");
}

#[test]
fn ended_wakes_however_its_target_ended() {
    let (mut game, log) = game();
    let returns = game.go(wait::frames(1));
    let stopped = game.go(log.holding("cleanup", wait::forever()));
    let fails = game.go(in_frames(3, |_| panic!("boom")));
    for (name, id) in [("returned", returns), ("stopped", stopped), ("failed", fails)] {
        game.go(log.after(name, wait::ended(id)));
    }
    game.go(in_frames(2, move |cx| cx.stop(stopped)));
    game.tenths(4);
    assert_eq!(log.take(), "returned@1 cleanup stopped@2 failed@3");
    game.expect_failures(&["boom"]);
}

#[test]
fn waiting_for_one_that_never_yielded_goes_on_by_the_next_frame() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | {
        yield wait::next_frame();
        let quick = cx.start(Start::global(), now(|_| ()));
        yield wait::ended(quick);
        log.at(cx, "a");
    }));
    game.tenths(3);
    assert_eq!(log.take(), "a@2");
}

#[test]
fn stop_all_covers_the_queued_the_owned_and_the_global() {
    let (mut game, log) = game();
    let entity = game.world.push(());
    game.start(entity, log.ticking("owned"));
    game.go(all(log.ticking("a"), log.ticking("b")));
    game.co().start(entity, log.ticking("queued"));
    game.co().stop_all();
    assert!(game.co().is_empty());
    game.tenths(2);
    assert_eq!(log.take(), "");
}
