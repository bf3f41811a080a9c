use segue::Waiting;

use crate::game::*;

fn patrol() -> impl Behaviour {
    co!(|_| {
        yield wait::seconds(2.0);
    })
}

fn guard(alarm: Signal) -> impl Behaviour {
    co!(|cx| {
        cx.start_child(wait::frames(9));
        yield_from!(race(patrol(), alarm.next()));
    })
}

#[test]
fn prints_a_tree_for_one_entity() {
    let (mut game, _) = game();
    let (enemy, other) = (game.world.push(()), game.world.push(()));
    let line = line!() + 1;
    game.start(Start::on(enemy).tag("ai"), guard(Signal::new()));
    game.start(other, patrol());
    game.tenths(5);
    game.co().pause(enemy);

    let tree = game.co().inspect().of(enemy).to_string().replace(&format!(" on {enemy:?}"), "");
    let start = format!("{}:{line}", file!());
    assert_eq!(
        without_lines(&tree.replace(&format!("made at {start}"), "made at THE START"), file!()),
        [
            "guard [\"ai\"], PAUSED",
            "  wait: waits 4 more frames, PAUSED",
            "  race, PAUSED",
            "    patrol: waits 1.50 s more, PAUSED",
            "    Signal::next: waits for a signal made at THE START, PAUSED",
        ]
    );
    assert!(tree.lines().next().unwrap().ends_with(&format!("  (started at {start})")));
}

#[test]
fn says_what_each_coroutine_waits_for() {
    let (mut game, _) = game_with(Config::new().inline_jobs());
    let entity = game.world.push(());
    let first = game.go(wait::forever());
    game.go(wait::next_frame());
    game.go(wait::until(|_| false));
    game.go(wait::end_of_frame());
    game.go(wait::ended(first));
    game.go(wait::despawned(entity));
    game.go(Latch::<()>::new().wait());
    game.go(Channel::<()>::new().recv());
    game.go(job(|_| ()));
    game.go(future(std::future::pending::<()>()));
    game.co().start(Start::global().name("late"), wait::forever());

    let inspection = game.co().inspect();
    let rows: Vec<_> = inspection.iter().collect();
    assert_eq!(
        rows.iter().map(|row| row.waiting).collect::<Vec<_>>(),
        [
            Waiting::Forever,
            Waiting::NextFrame,
            Waiting::Condition,
            Waiting::Phase(Phase::EndOfFrame),
            Waiting::Ended(first),
            Waiting::Despawned,
            Waiting::Latch,
            Waiting::Channel,
            Waiting::Job,
            Waiting::Future,
            Waiting::Start,
        ]
    );
    assert_eq!((rows[0].id, rows[5].watching, rows[10].name), (first, Some(entity), "late"));
}

#[test]
fn a_started_repeat_is_named_for_the_function_that_made_it() {
    fn blink<T: 'static, U: 'static>(_: T, _: U) -> impl Behaviour {
        every(0.5, |_| {})
    }
    let (mut game, _) = game();
    game.go(blink(0, vec![0]));
    game.go(real_time(blink(0, 0)));
    let names: Vec<_> = game.co().inspect().iter().map(|row| row.name).collect();
    assert_eq!(names, ["blink", "real_time", "every"]);
}

#[test]
fn gives_the_line_of_a_condition_and_a_scale_that_is_not_one() {
    let (mut game, _) = game();
    game.co().set_time_scale(0.0);
    let (wait, line) = (wait::while_(|_| true), line!());
    game.go(wait);
    let expected =
        format!("the time scale is 0\nwait, 0.0 s at {}:{line}: waits for a condition  (", file!());
    assert!(game.co().inspect().to_string().starts_with(&expected));
}

#[test]
fn points_out_a_phase_that_is_never_run() {
    let (mut game, _) = game();
    let lost = Phase::Custom("render");
    game.go(wait::phase(lost));
    game.start(Start::global().home(lost), wait::seconds(0.1));
    game.go(every_pass(Phase::FixedUpdate, |_| {}));
    let flagged =
        |game: &Game| game.co().inspect().iter().map(|row| row.never_run).collect::<Vec<_>>();
    assert_eq!(flagged(&game), [None; 3]);
    game.run(3, 0.001);
    assert_eq!(flagged(&game), [Some(lost), Some(lost), None]);
    assert!(game.co().inspect().to_string().contains("NEVER RUNS render"));
}

#[test]
fn stats_count_resumes_by_frame() {
    let (mut game, log) = game();
    game.go(log.ticking("a"));
    game.go(log.ticking("b"));
    game.go(patrol());
    game.go(wait::seconds(0.2));
    game.tenths(2);
    let stats = game.co().stats();
    assert_eq!(
        (stats.coroutines, stats.timers, stats.resumes, stats.resumes_previous_frame),
        (3, 1, 3, 2)
    );
    assert!(stats.pool_bytes > 0);
}
