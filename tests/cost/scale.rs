//! Work that must not grow with the size of a crowd that it has nothing to do with.

use legion::world::Allocate;

use crate::counter::expect_linear;
use crate::game::*;
use crate::queues;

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
    expect_linear(|size| {
        let frames = size / 4;
        assert_eq!(resumes_beside(2 * size, frames), resumes_beside(100, 1) * frames as u64);
    });
}

#[test]
fn a_spawn_costs_the_same_however_many_starts_wait_for_their_owners() {
    expect_linear(|size| {
        let (mut game, log) = game();
        let absent: Vec<_> = Allocate::new().take(size).collect();
        for &entity in &absent {
            game.co().start(entity, log.after("began", now(|_| ())));
        }
        game.pass(Phase::EarlyUpdate);
        game.go(now(move |cx| (0..size).for_each(|_| _ = cx.spawn((0_u8,)))));
        assert_eq!((game.world.len(), game.co().len(), log.count()), (size, size, 0));

        absent.iter().for_each(|&entity| game.world.push_with_id(entity, (0_u8,)));
        game.tenths(1);
        assert_eq!((game.co().len(), log.count()), (0, size));
    });
}

#[test]
fn is_alive_takes_constant_time_however_many_guards_were_dropped() {
    expect_linear(|size| {
        let (game, _) = game();
        let mut co = game.co();
        let ids: Vec<_> =
            (0..4 * size).map(|_| co.start(Start::global(), wait::forever())).collect();
        let (dropped, kept) = ids.split_at(3 * size);
        dropped.iter().for_each(|&id| drop(co.stop_on_drop(id)));
        assert!(dropped.iter().all(|&id| !co.is_alive(id)));
        assert!(kept.iter().all(|&id| co.is_alive(id)));
        assert_eq!(co.len(), kept.len());
    });
}

#[test]
fn receivers_that_were_passed_over_return_in_linear_time() {
    expect_linear(queues::pass_over_receivers);
}

#[test]
fn skipping_listeners_one_by_one_from_either_end_does_not_search_the_others() {
    expect_linear(queues::skip_listeners_from_both_ends);
}

#[test]
fn a_skip_does_not_search_a_queued_crowd() {
    expect_linear(queues::skip_around_a_queued_crowd);
}

#[test]
fn a_panic_that_changed_nothing_costs_the_same_however_large_the_world_is() {
    expect_linear(|size| {
        let (mut game, _) = game();
        game.world.extend(vec![(0_u32,); 4 * size]);
        let fail = || now(|cx| cx.world(|_| std::panic::resume_unwind(Box::new("no"))));
        (0..size / 5).for_each(|_| _ = game.go::<()>(fail()));
        assert_eq!(game.co().stats().failures, size as u64 / 5);
        game.co().take_failures();
    });
}
