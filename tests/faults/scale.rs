//! Work that must not grow with the size of a crowd that it has nothing to do with.

use legion::world::Allocate;

use crate::LARGE;
use crate::game::*;

/// The resumes in `frames` frames of two arms that each end a race in every one.
fn resumes_beside(sleepers: usize, frames: usize) -> u64 {
    let (mut game, log) = game();
    let busy = || {
        co!([log]
            | _
            | loop {
                yield_from!(race(wait::forever(), wait::next_frame()));
                log.say("");
            })
    };
    let sleepers = || all_of((0..sleepers / 2).map(|_| wait::seconds(1e6)));
    game.go(race(all(sleepers(), busy()), all(busy(), sleepers())));
    let frame = |_| {
        segue::begin_frame(&mut game.resources, 0.001);
        game.pass(Phase::Update);
        game.co().stats().resumes
    };
    let resumes = (0..frames).map(frame).sum();
    assert_eq!(log.count(), 2 * frames);
    resumes
}

#[test]
fn sleepers_under_a_race_cost_nothing_while_other_arms_end_races() {
    let frames = LARGE / 4;
    assert_eq!(resumes_beside(2 * LARGE, frames), resumes_beside(100, 1) * frames as u64);
}

#[test]
fn a_spawn_costs_the_same_however_many_starts_wait_for_their_owners() {
    let (mut game, log) = game();
    let absent: Vec<_> = Allocate::new().take(LARGE).collect();
    for &entity in &absent {
        game.co().start(entity, log.after("began", now(|_| ())));
    }
    game.pass(Phase::EarlyUpdate);
    game.go(now(|cx| (0..LARGE).for_each(|_| _ = cx.spawn((0_u8,)))));
    assert_eq!((game.world.len(), game.co().len(), log.count()), (LARGE, LARGE, 0));

    absent.iter().for_each(|&entity| game.world.push_with_id(entity, (0_u8,)));
    game.tenths(1);
    assert_eq!((game.co().len(), log.count()), (0, LARGE));
}

#[test]
fn is_alive_takes_constant_time_however_many_guards_were_dropped() {
    let (game, _) = game();
    let mut co = game.co();
    let ids: Vec<_> = (0..4 * LARGE).map(|_| co.start(Start::global(), wait::forever())).collect();
    let (dropped, kept) = ids.split_at(3 * LARGE);
    dropped.iter().for_each(|&id| drop(co.stop_on_drop(id)));
    assert!(dropped.iter().all(|&id| !co.is_alive(id)));
    assert!(kept.iter().all(|&id| co.is_alive(id)));
    assert_eq!(co.len(), kept.len());
}

#[test]
fn receivers_that_were_passed_over_keep_their_places_in_whatever_order_they_return() {
    let ((mut game, log), channel) = (game(), Channel::new());
    let receiver = |n: usize| {
        co!([log, channel] | _ | {
            let item = yield_from!(channel.recv());
            log.say(n + item);
        })
    };
    let ids: Vec<_> = (0..2 * LARGE).map(|n| game.go(receiver(n))).collect();
    let (mut shuffled, mut rng) = (ids.clone(), fastrand::Rng::with_seed(1));
    // In the second round they are passed over from the places that they came back to.
    for _ in 0..2 {
        ids.iter().for_each(|&id| game.co().pause(id));
        channel.send(0);
        game.tenths(1);
        assert_eq!(channel.try_recv(), Some(0));
        rng.shuffle(&mut shuffled);
        shuffled.iter().for_each(|&id| game.co().unpause(id));
        game.tenths(1);
    }
    game.go(receiver(ids.len()));

    // Some are stopped while they wait, and some with an item reserved for them.
    ids.iter().skip(1).step_by(3).for_each(|&id| game.co().stop(id));
    game.tenths(1);
    let served: Vec<_> = (0..=ids.len()).filter(|&n| n % 3 == 0 || n == ids.len()).collect();
    served.iter().for_each(|_| channel.send(0));
    ids.iter().skip(2).step_by(3).for_each(|&id| game.co().stop(id));
    game.tenths(1);
    assert!(log.take().split(' ').map(|n| n.parse::<usize>().unwrap()).eq(served));
    assert!(game.co().is_empty() && channel.is_empty());
}

#[test]
fn skipping_listeners_one_by_one_from_either_end_does_not_search_the_others() {
    let (mut game, log) = game();
    let listener = |n: usize| {
        let log = log.clone();
        every_pass(Phase::EarlyUpdate, move |_| log.say(n))
    };
    let ids: Vec<_> = (0..LARGE).map(|n| game.go(listener(n))).collect();
    game.tenths(1);
    assert_eq!(log.count(), LARGE);

    // Each is skipped while they are all due, and then waits in another queue of the same phase.
    let order = (0..LARGE / 2).flat_map(|n| [n, LARGE - 1 - n]);
    order.clone().for_each(|n| game.co().skip_ahead(ids[n], 0.1));
    game.tenths(1);
    let said =
        |log: &Log| log.take().split(' ').map(|n| n.parse().unwrap()).collect::<Vec<usize>>();
    assert!(said(&log).into_iter().eq(order.clone().flat_map(|n| [n, n])));
    game.tenths(1);
    assert!(said(&log).into_iter().eq(order));
}

#[test]
fn a_skip_does_not_search_a_queued_crowd_and_keeps_the_order_of_those_around_it() {
    let (mut game, log) = game();
    game.tenths(1);
    let scene = Start::global().tag("scene");
    let crowd = |game: &Game, size: usize| {
        (0..size).for_each(|_| _ = game.co().start(Start::global(), wait::forever()));
    };
    for (name, gap) in [("a", 30), ("b", LARGE), ("c", 30), ("d", 0), ("e", 2)] {
        game.co().start(scene, co!([log] | _ | log.say(name)));
        crowd(&game, gap);
    }
    game.go(now(|cx| cx.skip_ahead("scene", 0.1)));
    assert_eq!(log.take(), "a b c d e");

    let ticks = log.clone();
    let listener = game.go(every_pass(Phase::LateUpdate, move |_| ticks.say("")));
    game.go(now(move |cx| (0..LARGE).for_each(|_| cx.skip_ahead(listener, 0.1))));
    assert_eq!(log.count(), LARGE);
}
