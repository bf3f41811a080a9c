//! Long queues that lose members from the middle. `faults` checks their order, and `cost` counts their work.

use crate::game::*;

/// Pauses receivers, unpauses them in a random order, and checks the order in which they are served.
pub fn pass_over_receivers(size: usize) {
    let ((mut game, log), channel) = (game(), Channel::new());
    let receiver = |n: usize| {
        co!([log, channel] | _ | {
            let item = yield_from!(channel.recv());
            log.say(n + item);
        })
    };
    let ids: Vec<_> = (0..2 * size).map(|n| game.go(receiver(n))).collect();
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

/// Skips listeners one by one, and checks the order in which they are called afterwards.
pub fn skip_listeners_from_both_ends(size: usize) {
    let (mut game, log) = game();
    let listener = |n: usize| {
        let log = log.clone();
        every_pass(Phase::EarlyUpdate, move |_| log.say(n))
    };
    let ids: Vec<_> = (0..size).map(|n| game.go(listener(n))).collect();
    game.tenths(1);
    assert_eq!(log.count(), size);

    // Each is skipped while they are all due, and then waits in another queue of the same phase.
    let order = (0..size / 2).flat_map(|n| [n, size - 1 - n]);
    order.clone().for_each(|n| game.co().skip_ahead(ids[n], 0.1));
    game.tenths(1);
    let said =
        |log: &Log| log.take().split(' ').map(|n| n.parse().unwrap()).collect::<Vec<usize>>();
    assert!(said(&log).into_iter().eq(order.clone().flat_map(|n| [n, n])));
    game.tenths(1);
    assert!(said(&log).into_iter().eq(order));
}

/// Skips a few starts that are queued among a crowd, checks their order, and then skips a listener many times.
pub fn skip_around_a_queued_crowd(size: usize) {
    let (mut game, log) = game();
    game.tenths(1);
    let scene = Start::global().tag("scene");
    let crowd = |game: &Game, size: usize| {
        (0..size).for_each(|_| _ = game.co().start(Start::global(), wait::forever()));
    };
    for (name, gap) in [("a", 30), ("b", size), ("c", 30), ("d", 0), ("e", 2)] {
        game.co().start(scene, co!([log] | _ | log.say(name)));
        crowd(&game, gap);
    }
    game.go(now(|cx| cx.skip_ahead("scene", 0.1)));
    assert_eq!(log.take(), "a b c d e");

    let ticks = log.clone();
    let listener = game.go(every_pass(Phase::LateUpdate, move |_| ticks.say("")));
    game.go(now(move |cx| (0..size).for_each(|_| cx.skip_ahead(listener, 0.1))));
    assert_eq!(log.count(), size);
}
