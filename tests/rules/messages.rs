use crate::game::*;

fn receiving(log: &Log, name: &'static str, channel: &Channel<u32>) -> impl Behaviour + use<> {
    co!([log, channel]
        | cx
        | loop {
            let item = yield_from!(channel.recv());
            log.at(cx, format_args!("{name}{item}"));
            yield wait::seconds(1.0);
        })
}

#[test]
fn a_signal_reaches_only_those_who_wait() {
    let (mut game, log) = game();
    let signal = Signal::new();
    game.go(log.result(co!([signal] | _ | {
        yield wait::frames(2);
        yield_from!(signal.next())
    })));
    for (frame, value) in [(1, "first"), (5, "second")] {
        let signal = signal.clone();
        game.go(in_frames(frame, move |_| signal.emit(value)));
    }
    game.tenths(7);
    assert_eq!(log.take(), "\"second\"@5");
}

#[test]
fn a_waiter_keeps_the_first_value_even_while_paused() {
    let (mut game, log) = game();
    let signal = Signal::new();
    let paused = game.go(log.result(signal.next()));
    game.go(log.result(signal.next()));
    game.co().pause(paused);
    signal.emit(1);
    signal.emit(2);
    game.tenths(2);
    game.co().unpause(paused);
    game.tenths(1);
    assert_eq!(log.take(), "1@1 1@3");
}

#[test]
fn two_that_signal_each_other_run_once_a_pass() {
    let (mut game, log) = game();
    let (ping, pong) = (Signal::<()>::new(), Signal::<()>::new());
    for (name, hear, say) in [("a", &ping, &pong), ("b", &pong, &ping)] {
        game.go(co!([log, hear, say]
            | cx
            | loop {
                yield_from!(hear.next());
                log.at(cx, name);
                say.emit(());
            }));
    }
    ping.emit(());
    game.tenths(2);
    assert_eq!(log.take(), "a@1 b@1 a@2 b@2");
}

#[test]
fn a_latch_remembers_and_a_set_one_costs_no_frame() {
    let (mut game, log) = game();
    let latch = Latch::new();
    game.go(log.result(latch.wait()));
    game.tenths(1);
    assert!(latch.get().is_none() && latch.set(4) && !latch.set(5));
    game.go(log.result(latch.wait()));
    game.tenths(1);
    assert_eq!(log.take(), "4@1 4@2");
}

#[test]
fn a_busy_receiver_gets_everything_in_order_in_one_frame() {
    let (mut game, log) = game();
    let channel = Channel::new();
    game.go(co!([log, channel] | cx | {
        yield wait::seconds(1.0);
        loop {
            let item: u32 = yield_from!(channel.recv());
            log.at(cx, item);
        }
    }));
    (0..50).for_each(|item| channel.send(item));
    game.tenths(11);
    assert_eq!(log.take(), (0..50).map(|item| format!("{item}@10")).collect::<Vec<_>>().join(" "));
}

#[test]
fn a_recv_that_loses_a_race_takes_nothing() {
    let (mut game, log) = game();
    let (channel, signal) = (Channel::new(), Signal::<()>::new());
    game.go(log.result(race(signal.next(), channel.recv())));
    game.go(
        log.result(race(race(wait::forever(), wait::next_frame()), timeout(1.0, channel.recv())))
    );
    channel.send(1);
    channel.send(2);
    signal.emit(());
    game.tenths(1);
    assert_eq!(log.take(), "Left(())@1 Left(Right(()))@1");
    assert_eq!(
        [channel.try_recv(), channel.try_recv(), channel.try_recv()],
        [Some(1), Some(2), None]
    );
}

#[test]
fn a_queued_item_stays_if_an_earlier_arm_ends_later_in_the_pass() {
    for (frames, expected, left) in [(1, "Left(())@1", Some(7)), (2, "Right(7)@1", None)] {
        let (mut game, log) = game();
        let channel = Channel::new();
        channel.send(7);
        let late_receiver = co!([channel] | _ | {
            yield wait::seconds(0.1);
            yield_from!(channel.recv())
        });
        game.go(log.result(race(wait::frames(frames), late_receiver)));
        game.tenths(2);
        assert_eq!((log.take().as_str(), channel.try_recv()), (expected, left));
    }
}

#[test]
fn an_item_in_the_last_frame_beats_the_timeout() {
    let (mut game, log) = game();
    let channel = Channel::new();
    game.go(log.result(timeout(0.2, channel.recv())));
    game.go(in_frames(2, move |_| channel.send(9)));
    game.tenths(3);
    assert_eq!(log.take(), "Some(9)@2");
}

#[test]
fn a_receiver_that_is_stopped_or_paused_passes_its_turn_on() {
    let (mut game, log) = game();
    let channel = Channel::new();
    let [a, b, ..] = ["a", "b", "c", "d"].map(|name| game.go(receiving(&log, name, &channel)));
    channel.send(1);
    game.co().stop(a);
    game.co().pause(b);
    game.tenths(1);
    channel.send(2);
    channel.send(3);
    game.tenths(1);
    game.co().unpause(b);
    game.tenths(1);
    assert_eq!(log.take(), "c1@1 d2@2 b3@3");
}

#[test]
fn one_signal_serves_two_schedulers() {
    let ((mut first, log), (mut second, _)) = (game(), game());
    let signal = Signal::new();
    first.go(log.result(signal.next()));
    second.go(log.result(signal.next()));
    first.go(log.result(signal.next()));
    signal.emit(3);
    second.tenths(1);
    assert_eq!(log.take(), "3@1");
    first.tenths(1);
    assert_eq!(log.take(), "3@1 3@1");
}
