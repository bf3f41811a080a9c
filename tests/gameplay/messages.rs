//! Subscriptions, semaphores, fair channels, latches that are reset, and `changed`.

use segue::Waiting;

use crate::game::*;

#[test]
fn a_subscription_sees_all_three_hits_of_one_frame_in_order() {
    let ((mut game, log), damage) = (game(), Signal::new());
    let hits = damage.subscribe();
    game.go(co!([log]
        | _
        | loop {
            yield_from!(log.result(hits.next()));
        }));
    (1..=3).for_each(|amount| damage.emit(amount));
    game.tenths(1);
    assert_eq!(log.take(), "1@1 2@1 3@1");
}

#[test]
fn a_subscription_keeps_values_from_its_making_until_it_is_dropped() {
    let (signal, value) = (Signal::new(), std::sync::Arc::new(()));
    signal.emit((1, value.clone()));
    let [kept, dropped] = [(); 2].map(|()| signal.subscribe());
    signal.emit((2, value.clone()));
    drop(dropped);
    signal.emit((3, value.clone()));
    assert!(std::iter::from_fn(|| kept.try_next()).map(|(n, _)| n).eq([2, 3]));
    assert_eq!(std::sync::Arc::strong_count(&value), 1);
}

#[test]
fn an_outraced_subscriber_loses_nothing() {
    let ((mut game, log), signal) = (game(), Signal::new());
    let values = signal.subscribe();
    game.go(log.result(race(wait::next_frame(), values.next())));
    signal.emit(7);
    game.tenths(1);
    assert_eq!((log.take().as_str(), values.try_next()), ("Left(())@1", Some(7)));
}

/// Has three attackers take turns of one frame, and counts each one's share of the first 30.
fn shares<B: Behaviour>(
    turn: impl Fn(Log, &'static str) -> B + Clone + Send + 'static,
) -> [usize; 3] {
    let (mut game, log) = game();
    for name in ["a", "b", "c"] {
        game.go(co!([log, turn]
            | _
            | loop {
                yield_from!(turn(log.clone(), name));
            }));
    }
    game.tenths(70);
    let turns = log.take();
    ["a", "b", "c"].map(|name| turns.split(' ').take(30).filter(|turn| *turn == name).count())
}

#[test]
fn three_attackers_share_one_token_equally() {
    let (tokens, semaphore) = (Channel::new(), Semaphore::new(1));
    tokens.send(());
    let by_channel = move |log: Log, name| {
        co!([tokens] | _ | {
            yield_from!(tokens.recv());
            log.say(name);
            yield wait::next_frame();
            tokens.send(());
        })
    };
    let by_semaphore = move |log: Log, name| {
        co!([semaphore] | _ | {
            let _permit = yield_from!(semaphore.acquire());
            log.say(name);
            yield wait::next_frame();
        })
    };
    assert_eq!([shares(by_channel), shares(by_semaphore)], [[10; 3]; 2]);
}

fn take_turn(log: &Log, name: &'static str, semaphore: &Semaphore) -> impl Behaviour + use<> {
    co!([log, semaphore] | cx | {
        let _permit = yield_from!(semaphore.acquire());
        log.at(cx, name);
        yield wait::frames(2);
    })
}

#[test]
fn a_waiter_that_is_stopped_just_as_its_turn_comes_passes_the_permit_on() {
    let ((mut game, log), semaphore) = (game(), Semaphore::new(1));
    let permit = semaphore.try_acquire().unwrap();
    let [first, second, _] = ["1", "2", "3"].map(|name| game.go(take_turn(&log, name, &semaphore)));
    assert!(game.co().inspect().iter().any(|info| info.waiting == Waiting::Semaphore));
    drop(permit);
    game.tenths(1);
    game.stop_now(first);
    assert!(semaphore.try_acquire().is_none(), "the permit is reserved for the second");
    game.co().stop(second);
    game.tenths(3);
    assert_eq!(log.take(), "1@1 3@2");
    assert!(semaphore.try_acquire().is_some());
}

#[test]
fn a_paused_waiter_is_passed_over_and_keeps_its_place() {
    let ((mut game, log), semaphore) = (game(), Semaphore::new(1));
    let permit = semaphore.try_acquire();
    let [first, ..] = ["1", "2", "3"].map(|name| game.go(take_turn(&log, name, &semaphore)));
    let hold = game.co().hold_pause(first);
    drop(permit);
    game.tenths(1);
    drop(hold);
    game.tenths(6);
    assert_eq!(log.take(), "2@1 1@3 3@5");
}

#[test]
fn free_permits_cost_no_frame_and_an_outraced_waiter_takes_none() {
    let ((mut game, log), semaphore) = (game(), Semaphore::new(2));
    game.go(take_turn(&log, "1", &semaphore));
    game.go(take_turn(&log, "2", &semaphore));
    game.go(race(wait::frames(2), semaphore.acquire()));
    game.go(take_turn(&log, "3", &semaphore));
    game.go(take_turn(&log, "4", &semaphore));
    game.tenths(3);
    assert_eq!(log.take(), "1@0 2@0 3@2 4@2");
}

#[test]
fn clearing_a_channel_leaves_a_woken_receiver_waiting_in_its_place() {
    let ((mut game, log), channel) = (game(), Channel::new());
    game.go(log.after("first", channel.recv()));
    game.go(log.after("second", channel.recv()));
    channel.send(1);
    assert_eq!((channel.len(), channel.is_empty()), (1, false));
    channel.clear();
    game.tenths(1);
    channel.send(2);
    game.tenths(1);
    assert_eq!((log.take().as_str(), channel.is_empty()), ("first@2", true));
}

#[test]
fn waiters_that_a_latch_has_woken_get_its_value_though_it_is_reset() {
    let ((mut game, log), latch) = (game(), Latch::new());
    game.go(log.result(latch.wait()));
    latch.set(1);
    latch.reset();
    assert_eq!(latch.get(), None);
    game.go(log.result(latch.wait()));
    game.tenths(1);
    latch.set(2);
    game.tenths(1);
    assert_eq!(log.take(), "1@1 2@2");
}

#[test]
fn changed_gives_the_first_value_that_differs_from_the_one_at_its_start() {
    let (mut game, log) = game();
    game.go(log.result(changed(|cx| cx.frame() / 3)));
    assert_eq!(game.co().inspect().iter().last().unwrap().waiting, Waiting::Condition);
    game.tenths(9);
    assert_eq!(log.take(), "1@3");
}

#[test]
fn changed_preempts_as_a_condition_does() {
    let (mut game, log) = game();
    let cell = game.world.push((Of(0_u8),));
    let change_and_go_on = co!([log] | cx | {
        cx.with_entity(cell, |value: &mut Of<u8>| value.0 = 5);
        yield_from!(log.after("went on", now(|_| ())));
    });
    game.go(log.result(co!(|_| select! {
        value = changed(move |cx| cx.with_entity(cell, |value: &Of<u8>| value.0).unwrap()) => value,
        () = change_and_go_on => 0,
    })));
    assert_eq!(log.take(), "5@0");
}

#[test]
fn a_value_that_nobody_waits_for_may_use_its_signal_when_it_is_dropped() {
    let (signal, log) = (Signal::new(), Log::default());
    let (same, told) = (signal.clone(), log.clone());
    let value = OnDrop::new(move || told.say(same.waiters()));
    signal.emit(std::sync::Arc::new(std::sync::Mutex::new(value)));
    assert_eq!(log.take(), "0");
}

/// Another thread may drop a subscription at the same point as this value's `Clone` does.
#[test]
fn a_subscription_that_is_dropped_during_an_emit_drops_its_values_outside_the_lock() {
    use std::sync::{Arc, Mutex, mpsc};

    struct Value {
        signal: Signal<Value>,
        subscription: Arc<Mutex<Option<segue::Subscription<Value>>>>,
        dropped: mpsc::Sender<usize>,
        is_clonable: bool,
    }

    impl Clone for Value {
        fn clone(&self) -> Self {
            drop(self.subscription.lock().unwrap().take());
            assert!(self.is_clonable);
            let (signal, subscription) = (self.signal.clone(), self.subscription.clone());
            Self { signal, subscription, dropped: self.dropped.clone(), is_clonable: true }
        }
    }

    impl Drop for Value {
        fn drop(&mut self) {
            self.dropped.send(self.signal.waiters()).unwrap();
        }
    }

    for (is_clonable, values) in [(true, 4), (false, 3)] {
        let (signal, (dropped, drops)) = (Signal::new(), mpsc::channel());
        let subscription = Arc::new(Mutex::new(Some(signal.subscribe())));
        std::thread::spawn(move || {
            for (subscription, is_clonable) in [(Arc::default(), true), (subscription, is_clonable)]
            {
                let dropped = dropped.clone();
                signal.emit(Value { signal: signal.clone(), subscription, dropped, is_clonable });
            }
        });
        for _ in 0..values {
            assert_eq!(drops.recv_timeout(std::time::Duration::from_secs(60)), Ok(0), "a deadlock");
        }
    }
}
