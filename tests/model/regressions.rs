//! Faults that the model found, each cut down to its smallest case.

use legion::{Resources, World};
use segue::prelude::*;
use segue::{begin_frame, run_phase};

fn game(config: Config) -> (World, Resources) {
    let mut resources = Resources::default();
    resources.insert(Coroutines::with_config(config));
    (World::default(), resources)
}

fn coroutines(resources: &Resources) -> impl std::ops::DerefMut<Target = Coroutines> {
    resources.get_mut::<Coroutines>().unwrap()
}

#[test]
fn a_fixed_wait_of_many_days_ends_within_one_long_frame() {
    const DAY: f64 = 86_400.0;
    let (mut world, mut resources) = game(Config::new().fixed_step(DAY).longest_frame(10.0 * DAY));
    let woke_in_step = Latch::new();
    let report = woke_in_step.clone();
    let sleeper = #[coroutine]
    move |cx: Ctx| {
        yield wait::seconds(5.0 * DAY);
        report.set(cx.frame());
    };
    start_now(&mut world, &mut resources, Start::global().home(Phase::FixedUpdate), sleeper);

    GameLoop::new().frame(&mut world, &mut resources, 10.0 * DAY);
    assert_eq!(woke_in_step.get(), Some(5));
}

#[test]
fn a_post_from_a_cleanup_waits_for_the_next_pass_even_behind_another_post() {
    let (mut world, mut resources) = game(Config::new());
    let (remote, posted) = (coroutines(&resources).remote(), Latch::new());
    remote.post(|_, _| {}).unwrap();
    let report = posted.clone();
    let poster = #[coroutine]
    move |cx: Ctx| {
        let _guard = cx.defer(move |_| remote.post(move |_, _| _ = report.set(())).unwrap());
        yield wait::forever();
    };
    let id = start_now(&mut world, &mut resources, Start::global(), poster);
    coroutines(&resources).stop(id);

    begin_frame(&mut resources, 0.1);
    run_phase(Phase::Update)(&mut world, &mut resources);
    assert_eq!(posted.get(), None);
    run_phase(Phase::LateUpdate)(&mut world, &mut resources);
    assert_eq!(posted.get(), Some(()));
}

#[test]
fn a_recv_that_loses_a_race_after_a_pause_takes_nothing() {
    let (mut world, mut resources) = game(Config::new());
    let (alarm, orders) = (Signal::new(), Channel::new());
    let id =
        start_now(&mut world, &mut resources, Start::global(), race(alarm.next(), orders.recv()));
    let mut game = GameLoop::new();

    coroutines(&resources).pause(id);
    orders.send("march");
    game.frame(&mut world, &mut resources, 0.1);
    coroutines(&resources).unpause(id);
    alarm.emit(());
    game.frame(&mut world, &mut resources, 0.1);

    assert!(!coroutines(&resources).is_alive(id));
    assert_eq!(orders.try_recv(), Some("march"));
}

#[test]
fn an_inner_race_that_ends_late_in_the_pass_still_beats_a_later_arm() {
    let (mut world, mut resources) = game(Config::new());
    let (alarm, winner) = (Signal::new(), Latch::new());
    let listener = race(wait::forever(), alarm.next());
    let raiser = #[coroutine]
    move |_: Ctx| {
        yield_from!(timeout(0.1, wait::forever()));
        alarm.emit(());
        yield wait::forever();
    };
    let report = winner.clone();
    let referee = #[coroutine]
    move |_: Ctx| {
        let result = yield_from!(timeout(0.1, race(listener, raiser)));
        report.set(result);
    };
    start_now(&mut world, &mut resources, Start::global(), referee);

    GameLoop::new().frame(&mut world, &mut resources, 0.1);
    assert_eq!(winner.get(), Some(Some(Either::Left(Either::Right(())))));
}

#[test]
fn many_races_in_one_catch_up_are_no_endless_loop() {
    let (mut world, mut resources) = game(Config::new());
    let done = Latch::new();
    let report = done.clone();
    let racer = #[coroutine]
    move |_: Ctx| {
        for _ in 0..20 {
            yield_from!(race(wait::seconds(0.001), wait::forever()));
        }
        report.set(());
    };
    start_now(&mut world, &mut resources, Start::global(), no_drift(racer));

    GameLoop::new().frame(&mut world, &mut resources, 0.1);
    assert_eq!(done.get(), Some(()));
}

#[test]
fn a_remote_start_that_is_not_needed_leaves_the_order_of_starts_alone() {
    let (mut world, mut resources) = game(Config::new());
    let begun = Channel::new();
    let announce = |name| {
        let begun = begun.clone();
        tween(0.0, move |_, _| begun.send(name))
    };
    coroutines(&resources).start(Start::global().tag("music"), announce("first"));
    coroutines(&resources).start(Start::global(), announce("second"));
    let remote = coroutines(&resources).remote();
    remote.start(Start::global().unless_running("music"), announce("third")).unwrap();

    GameLoop::new().frame(&mut world, &mut resources, 0.1);
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| begun.try_recv())), ["first", "second"]);
}

#[test]
fn an_old_repeat_that_is_cut_to_nothing_keeps_its_tolerance() {
    const PERIOD: f64 = 2000.0;
    let (mut world, mut resources) = game(Config::new().fixed_step(PERIOD).longest_frame(PERIOD));
    let ticks = Channel::new();
    let report = ticks.clone();
    let repeat = every(PERIOD, move |cx| report.send(cx.frame()));
    let id = start_now(&mut world, &mut resources, Start::global(), repeat);
    let mut game = GameLoop::new();

    assert!(coroutines(&resources).set_time_left(id, 0.0));
    game.frame(&mut world, &mut resources, PERIOD);
    game.frame(&mut world, &mut resources, PERIOD - 1e-6);
    assert_eq!([ticks.try_recv(), ticks.try_recv()], [Some(1), Some(2)]);
}

#[test]
fn a_skip_plays_a_receiver_whose_item_has_just_been_sent() {
    let (mut world, mut resources) = game(Config::new());
    let choices = Channel::new();
    let scene = start_now(&mut world, &mut resources, Start::global(), choices.recv());
    let mut game = GameLoop::new();
    game.frame(&mut world, &mut resources, 0.1);

    let chooser = tween(0.0, move |cx, _| {
        choices.send("yes");
        cx.skip_ahead(scene, 1.0);
    });
    start_now(&mut world, &mut resources, Start::global(), chooser);
    assert!(!coroutines(&resources).is_alive(scene));
}

#[test]
fn a_hold_dropped_just_before_a_pass_lets_its_phase_waiter_run() {
    let (mut world, mut resources) = game(Config::new());
    let id = start_now(&mut world, &mut resources, Start::global(), wait::phase(Phase::Update));
    let hold = coroutines(&resources).hold_pause(id);
    GameLoop::new().frame(&mut world, &mut resources, 0.1);

    begin_frame(&mut resources, 0.1);
    drop(hold);
    run_phase(Phase::Update)(&mut world, &mut resources);
    assert!(!coroutines(&resources).is_alive(id));
}

#[test]
fn a_skip_passes_an_item_on_from_a_paused_receiver() {
    let (mut world, mut resources) = game(Config::new());
    let (items, scene) = (Channel::new(), Start::global().tag("scene"));
    let first = start_now(&mut world, &mut resources, scene, items.recv());
    let second = start_now(&mut world, &mut resources, scene, items.recv());
    GameLoop::new().frame(&mut world, &mut resources, 0.1);

    coroutines(&resources).pause(first);
    items.send(());
    start_now(
        &mut world,
        &mut resources,
        Start::global(),
        tween(0.0, |cx, _| cx.skip_ahead("scene", 1.0)),
    );
    assert!(!coroutines(&resources).is_alive(second));
}

#[test]
fn a_punctual_tween_after_a_real_wait_is_not_late() {
    let (mut world, mut resources) = game(Config::new());
    let calls = Channel::new();
    let report = calls.clone();
    let sequence = #[coroutine]
    move |_: Ctx| {
        yield wait::real_seconds(8.0);
        yield_from!(real_time(tween(0.1, move |_, t| report.send(t))));
    };
    start_now(&mut world, &mut resources, Start::global(), no_drift(sequence));

    GameLoop::new().frame(&mut world, &mut resources, 8.0);
    assert_eq!(calls.len(), 1);
}

#[test]
fn a_new_coroutine_is_not_catching_up_because_one_that_has_ended_was() {
    let (mut world, mut resources) = game(Config::new());
    let late = #[coroutine]
    |_: Ctx| {
        yield wait::seconds(0.01);
        yield wait::seconds(0.01);
    };
    let late = start_now(&mut world, &mut resources, Start::global(), no_drift(late));
    let is_alive = Latch::new();
    let report = is_alive.clone();
    let starter = #[coroutine]
    move |cx: Ctx| {
        yield wait::ended(late);
        let won_at_once = race(wait::forever(), tween(0.0, |_, _| {}));
        report.set(cx.is_alive(cx.start(Start::global(), no_drift(won_at_once))));
    };
    start_now(&mut world, &mut resources, Start::global(), starter);

    GameLoop::new().frame(&mut world, &mut resources, 0.1);
    assert_eq!(is_alive.get(), Some(false));
}

#[test]
fn a_condition_that_pauses_and_unpauses_its_select_is_asked_a_bounded_number_of_times() {
    let (mut world, mut resources) = game(Config::new());
    let asked = Channel::new();
    let count = asked.clone();
    let fickle = move |cx: Ctx| {
        count.send(());
        cx.pause(cx.id());
        cx.unpause(cx.id());
        count.len() > 100
    };
    let behaviour = #[coroutine]
    move |_: Ctx| {
        select! {
            _ = changed(fickle) => {}
            () = tween(9.0, |_, _| {}) => {}
        }
    };
    let id = start_now(&mut world, &mut resources, Start::global(), behaviour);
    asked.clear();

    GameLoop::new().frame(&mut world, &mut resources, 0.1);
    assert!(coroutines(&resources).is_alive(id) && asked.len() <= 3, "{}", asked.len());
}

#[test]
fn an_overdue_real_time_wait_in_a_fixed_home_ends_while_the_scale_is_0() {
    let (mut world, mut resources) = game(Config::new());
    coroutines(&resources).set_time_scale(0.0);
    let row = #[coroutine]
    |_: Ctx| {
        yield_from!(tween(0.01, |_, _| {}));
        yield wait::seconds(0.01);
    };
    let start = Start::global().home(Phase::FixedUpdate);
    let id = start_now(&mut world, &mut resources, start, no_drift(real_time(row)));

    (0..2).for_each(|_| GameLoop::new().frame(&mut world, &mut resources, 0.1));
    assert!(!coroutines(&resources).is_alive(id));
}

#[test]
fn lateness_is_the_same_just_inside_real_time_as_outside() {
    let (mut world, mut resources) = game(Config::new());
    let readings = Channel::new();
    let report = readings.clone();
    let behaviour = #[coroutine]
    move |cx: Ctx| {
        yield wait::seconds(0.1);
        let inside = #[coroutine]
        |cx: Ctx| {
            if false {
                yield wait::next_frame();
            }
            cx.lateness()
        };
        let readings = [cx.lateness(), yield_from!(real_time(inside)), cx.lateness()];
        report.send(readings);
    };
    let id = start_now(&mut world, &mut resources, Start::global(), behaviour);
    coroutines(&resources).set_speed(id, 2.0);

    GameLoop::new().frame(&mut world, &mut resources, 0.2);
    let readings = readings.try_recv().unwrap();
    assert!(readings.iter().all(|late| (late - 0.3).abs() < 1e-6), "{readings:?}");
}
