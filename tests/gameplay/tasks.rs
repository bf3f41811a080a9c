//! Tasks, and starts that happen only once.

use segue::Waiting;

use crate::game::*;

#[test]
fn a_task_tells_how_it_ended() {
    let (mut game, _) = game();
    let owner = game.world.push(());
    let work =
        |fails: bool| timeout(9.0, in_frames(2, move |_| if fails { panic!("broken") } else { 7 }));
    let tasks =
        [(false, None), (false, None), (false, Some(owner)), (true, None)].map(|(fails, owner)| {
            game.co().start_task(owner.map_or(Start::global(), Start::on), work(fails))
        });
    game.tenths(1);
    assert!(tasks.iter().all(|task| task.try_take().is_none()));
    game.co().stop(tasks[1].id());
    game.world.remove(owner);
    game.tenths(2);
    use TaskOutcome::{Failed, Returned, Stopped};
    assert_eq!(
        tasks.each_ref().map(Task::try_take),
        [Returned(Some(7)), Stopped, Stopped, Failed].map(Some)
    );
    assert!(tasks.iter().all(|task| task.try_take().is_none()));
    game.expect_failures(&["broken"]);
}

#[test]
fn a_task_that_panics_in_its_own_body_or_never_began_has_an_outcome_too() {
    let (mut game, _) = game();
    let failing = game.co().start_task(Start::global(), now(|_| -> u8 { panic!("broken") }));
    let unbegun = game.co().start_task(Start::global(), now(|_| 0_u8));
    game.co().stop(unbegun.id());
    game.tenths(1);
    assert_eq!(
        [failing.try_take(), unbegun.try_take()],
        [TaskOutcome::Failed, TaskOutcome::Stopped].map(Some)
    );
    game.expect_failures(&["broken"]);
}

#[test]
fn waiting_gives_the_outcome_once() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | {
        let task = cx.start_task(Start::global(), in_frames(2, |_| "loot"));
        yield_from!(log.result(task.wait()));
        yield_from!(task.wait());
    }));
    assert!(game.co().inspect().iter().any(|info| info.waiting == Waiting::Task));
    game.tenths(3);
    assert_eq!(log.take(), r#"Returned("loot")@2"#);
    game.expect_failures(&["has been taken"]);
}

#[test]
fn an_outraced_wait_takes_nothing() {
    let (mut game, log) = game();
    let task = game.co().start_task(Start::global(), after(0.05, |_| 7));
    game.go(log.result(race(wait::frames(2), task.wait())));
    game.tenths(2);
    assert_eq!(
        (log.take().as_str(), task.try_take()),
        ("Left(())@2", Some(TaskOutcome::Returned(7)))
    );
}

#[test]
fn dropping_a_task_does_not_stop_it() {
    let (mut game, log) = game();
    drop(game.co().start_task(Start::global(), log.after("done", wait::next_frame())));
    game.tenths(2);
    assert_eq!(log.take(), "done@2");
}

#[test]
fn a_reload_that_is_started_twice_runs_once() {
    let (mut game, log) = game();
    let [gun, other_gun] = [(); 2].map(|()| game.world.push(()));
    let reload = |game: &mut Game, gun| {
        game.start(Start::on(gun).unless_running("reload"), log.after("loaded", wait::seconds(0.2)))
    };
    let first = reload(&mut game, gun);
    game.tenths(1);
    assert_eq!(reload(&mut game, gun), first);
    assert_ne!(reload(&mut game, other_gun), first);
    game.tenths(2);
    assert_ne!(reload(&mut game, gun), first);
    assert_eq!(log.take(), "loaded@2 loaded@3");
}

#[test]
fn a_start_that_does_not_happen_replaces_nothing_and_is_no_error_at_the_limit() {
    let (mut game, _) = game_with(Config::new().limit(2));
    let [running, idle] =
        ["reload", "idle"].map(|tag| game.start(Start::global().tag(tag), wait::forever()));
    let start = Start::global().replacing("idle").unless_running("reload");
    assert_eq!(game.co().try_start(start, wait::forever()), Ok(running));
    assert!(game.co().is_alive(idle));
}

#[test]
fn a_task_refuses_unless_running_by_name() {
    let (game, _) = game();
    let start = Start::global().unless_running("reload");
    expect_panic("`unless_running`", || game.co().start_task(start, wait::forever()));
    assert!(game.co().is_empty());
}

#[test]
fn a_remote_start_that_does_not_happen_leaves_the_order_of_starts_alone() {
    let (mut game, log) = game();
    let says = |name| log.after(name, now(|_| ()));
    game.co().start(Start::global().tag("once"), says("first"));
    game.co().start(Start::global(), says("second"));
    game.co().remote().start(Start::global().unless_running("once"), says("never")).unwrap();
    game.tenths(1);
    assert_eq!(log.take(), "first@1 second@1");
}

/// Starts a task from a coroutine. Gives whether it is alive, and its outcome, as soon as the start returns.
fn after_first_step(task: impl Behaviour<u8>) -> impl Behaviour<(bool, Option<TaskOutcome<u8>>)> {
    now(|cx| {
        let task = cx.start_task(Start::global(), task);
        (cx.is_alive(task.id()), task.try_take())
    })
}

fn stopping_itself() -> impl Behaviour<u8> {
    co!(|cx| {
        cx.stop(cx.id());
        yield wait::next_frame();
        7
    })
}

#[test]
fn a_task_that_stops_itself_in_its_first_step_has_its_outcome_at_once() {
    let (mut game, log) = game();
    game.go(log.result(after_first_step(stopping_itself())));
    assert_eq!(log.take(), "(false, Some(Stopped))@0");
    let in_an_arm = co!(|_| yield_from!(timeout(9.0, stopping_itself())).unwrap());
    game.go(log.result(after_first_step(in_an_arm)));
    assert_eq!(log.take(), "(false, Some(Stopped))@0");
    game.go(co!([log] | _ | {
        yield wait::next_frame();
        yield_from!(log.result(after_first_step(stopping_itself())));
    }));
    game.tenths(1);
    assert_eq!(log.take(), "(false, Some(Stopped))@1");
}

#[test]
fn a_queued_task_that_stops_itself_in_its_first_step_has_its_outcome_after_that_pass() {
    let (mut game, _) = game();
    let task = game.co().start_task(Start::global(), stopping_itself());
    game.pass(Phase::EarlyUpdate);
    assert!(!game.co().is_alive(task.id()));
    assert_eq!(task.try_take(), Some(TaskOutcome::Stopped));
}

#[test]
fn a_task_that_fails_or_returns_in_its_first_step_has_its_outcome_at_once() {
    let (mut game, log) = game();
    let failing = || now(|_| -> u8 { panic!("broken") });
    game.go(log.result(after_first_step(failing())));
    game.go(log.result(after_first_step(co!(|_| yield_from!(timeout(9.0, failing())).unwrap()))));
    assert_eq!(log.take(), "(false, Some(Failed))@0 (false, Some(Failed))@0");
    game.expect_failures(&["broken"; 2]);
    game.go(log.result(after_first_step(now(|_| 7))));
    assert_eq!(log.take(), "(false, Some(Returned(7)))@0");
}
