use std::sync::Mutex;

use crate::game::*;

fn explode() -> impl Behaviour {
    co!(|_| {
        yield wait::seconds(0.5);
        panic!("boom");
    })
}

#[test]
fn a_panic_ends_one_coroutine_and_is_listed_once() {
    let (mut game, log) = game();
    let entity = game.world.push(());
    game.go(log.after("a", wait::seconds(0.5)));
    let (id, line) = (game.start(entity, explode()), line!());
    game.go(log.after("c", wait::seconds(0.5)));
    game.tenths(7);
    assert_eq!(log.take(), "a@5 c@5");
    let [failure] = &game.co().take_failures()[..] else { panic!("expected one failure") };
    assert_eq!((failure.id, failure.owner), (Some(id), Some(entity)));
    assert_eq!(
        failure.to_string(),
        format!(
            "`explode` on {entity:?} failed: boom\n    in `explode`, called at {}:{line}",
            file!()
        )
    );
}

#[test]
fn a_panic_in_a_run_list_skips_no_neighbour() {
    let (mut game, log) = game();
    for n in 0..3 {
        game.go(co!([log]
            | cx
            | loop {
                yield wait::next_frame();
                assert_ne!(n, 1, "boom");
                log.at(cx, n);
            }));
    }
    game.tenths(2);
    assert_eq!(log.take(), "0@1 2@1 0@2 2@2");
    game.expect_failures(&["boom"]);
}

#[test]
fn a_childs_panic_ends_the_parents_that_await_it() {
    let (mut game, log) = game();
    game.start(Start::global().name("boss"), log.after("next line", explode()));
    game.go(log.after("next line", all(log.holding("sibling", wait::forever()), explode())));
    game.go(log.after("next line", wait::until(|_| panic!("in a condition"))));
    game.tenths(7);
    assert_eq!(log.take(), "sibling");
    let names: Vec<_> = game.co().take_failures().iter().map(|failure| failure.name).collect();
    assert_eq!(names, ["after", "boss", "after"]);
}

#[test]
fn a_panic_in_an_immediate_start_spares_the_starter() {
    let (mut game, log) = game();
    game.go(log.after("starter", now(|cx| cx.start(Start::global(), now(|_| panic!("boom"))))));
    assert_eq!(log.take(), "starter@0");
    game.expect_failures(&["boom"]);
}

#[test]
fn the_list_keeps_the_first_1024_and_counts_the_rest() {
    let (mut game, _) = game();
    for _ in 0..1030 {
        game.go(wait::seconds(f64::NAN));
    }
    assert_eq!(game.co().take_failures().len(), 1024);
    assert_eq!(game.co().stats().failures, 1030);
}

// Bevy cannot run another frame once a panic has left its schedules.
#[cfg(not(segue_host = "bevy"))]
#[test]
fn rethrow_panics_finishes_the_pass_first() {
    let (mut game, log) = game_with(Config::new().rethrow_panics());
    game.go(explode());
    game.go(log.after("other", wait::seconds(0.5)));
    game.tenths(4);
    expect_panic("boom", || game.tenths(1));
    assert_eq!(log.take(), "other@5");
    game.co().remote().post(errand(|| panic!("in a post"))).unwrap();
    expect_panic("in a post", || game.tenths(1));
    game.tenths(1);
    game.expect_failures(&["boom", "in a post"]);
}

#[test]
fn a_rethrown_cleanup_does_not_strand_the_posts() {
    let (mut game, log) = game_with(Config::new().rethrow_panics());
    let (bomb, trace) = (OnDrop::new(|| panic!("bomb")), log.clone());
    let id = game.go(in_frames(9, |_| drop(bomb)));
    game.co().stop(id);
    game.co().remote().post(errand(move || trace.say("post"))).unwrap();
    expect_panic("bomb", || game.pass(Phase::Update));
    assert_eq!(log.take(), "post");
    game.expect_failures(&["bomb"]);
}

#[cfg(segue_host = "legion")]
#[test]
fn failures_and_dropped_starts_are_logged_once() {
    static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    struct Logger;

    impl log::Log for Logger {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }

        fn log(&self, record: &log::Record<'_>) {
            LINES.lock().unwrap().push(format!("{} {}", record.level(), record.args()));
        }

        fn flush(&self) {}
    }

    log::set_logger(&Logger).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    let (mut game, _) = game();
    let (here, missing) = (game.world.push(()), World::default().push(()));
    let (_, line) = (game.start(here, explode()), line!());
    game.co().start(missing, wait::forever());
    game.tenths(6);
    game.expect_failures(&["boom"]);
    for line in [
        format!(
            "ERROR `explode` on {here:?} failed: boom\n    in `explode`, called at {}:{line}",
            file!()
        ),
        format!("WARN a start on {missing:?} was dropped: the entity is not in the world"),
    ] {
        assert_eq!(
            LINES.lock().unwrap().iter().filter(|logged| **logged == line).count(),
            1,
            "{line}"
        );
    }
}
