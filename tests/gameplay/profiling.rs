//! Which behaviour takes the time. A sleep lasts at least as long as it is told to, so these tests need no quiet machine.

use std::thread::sleep;
use std::time::{Duration, Instant};

use segue::Profile;

use crate::game::*;

const NAP: Duration = Duration::from_millis(20);

fn steps(profile: &Profile) -> Vec<(&'static str, u64)> {
    let mut steps = Vec::from_iter(profile.rows().iter().map(|row| (row.name, row.steps)));
    steps.sort_unstable();
    steps
}

fn walk() -> impl Behaviour {
    co!(|_| loop {
        yield wait::next_frame();
    })
}

#[test]
fn a_slow_condition_counts_for_the_behaviour_around_it_and_gives_its_line() {
    const LINE: u32 = line!() + 4;
    fn guard() -> impl Behaviour {
        co!(|_| {
            yield wait::next_frame();
            yield wait::until(|_| (sleep(NAP), false).1);
        })
    }
    let (mut game, _) = game();
    (0..3).for_each(|_| _ = game.go(walk()));
    game.go(guard());
    let profile = game.co().profile();
    game.tenths(6);

    assert_eq!((profile.frames(), steps(&profile)), (6, vec![("guard", 7), ("walk", 18)]));
    let rows = profile.rows();
    let guard = rows.iter().find(|row| row.name == "guard").unwrap();
    assert!(guard.time >= 5 * NAP && guard.worst_frame >= NAP && rows[0].time >= rows[1].time);
    assert_eq!((guard.slowest_at.file(), guard.slowest_at.line()), (file!(), LINE));
    let text = profile.to_string();
    let row = text.lines().find(|row| row.starts_with("guard")).unwrap();
    assert!(row.ends_with(&format!("{}:{LINE}", file!())) && row.contains(" 1.2 "), "{text}");
}

#[test]
fn the_worst_frame_adds_up_all_of_a_behaviours_steps_in_one_frame() {
    fn hitch() -> impl Behaviour {
        co!(|_| {
            yield wait::next_frame();
            yield_from!(all(after(0.1, |_| sleep(NAP)), wait::until(|_| (sleep(NAP), true).1)));
            yield_from!(after(0.1, |_| sleep(NAP / 2)));
        })
    }
    let (mut game, _) = game();
    (0..2).for_each(|_| _ = game.go(hitch()));
    let profile = game.co().profile();
    game.tenths(2);
    let worst = profile.rows()[0].worst_frame;
    game.tenths(3);
    let row = profile.rows()[0];
    assert!(
        worst >= 4 * NAP && row.worst_frame >= worst && row.time >= row.worst_frame + NAP,
        "{row:?}"
    );
}

#[test]
fn every_step_is_counted_once_however_it_is_resumed() {
    fn blink() -> impl Behaviour {
        every(0.1, |_| ())
    }
    fn busy(bell: Signal, mail: Channel<()>) -> impl Behaviour {
        co!(|cx| loop {
            yield wait::fixed_update();
            yield wait::seconds(0.1);
            cx.start_child(timeout(0.3, blink()));
            yield_from!(race(bell.next(), mail.recv()));
            select! {
                () = wait::until(|cx| cx.frame() % 4 == 0) => mail.send(()),
                () = walk() => {}
                () = every_pass(Phase::LateUpdate, |_| ()) => {}
            }
        })
    }
    let play = |is_profiled: bool| {
        let ((mut game, _), bell) = (game(), Signal::new());
        let profile = is_profiled.then(|| game.co().profile());
        let id = game.co().start(Start::global().name("boss"), busy(bell.clone(), Channel::new()));
        let resumes = Vec::from_iter((0..30).map(|frame| {
            bell.emit(());
            game.co().skip_ahead(id, if frame == 9 { 0.5 } else { 0.0 });
            game.tenths(1);
            game.co().stats().resumes
        }));
        (resumes, profile)
    };
    let ((plain, _), (resumes, profile)) = (play(false), play(true));
    let steps = steps(&profile.unwrap());
    assert_eq!(resumes, plain);
    assert_eq!(steps.iter().map(|row| row.1).sum::<u64>(), resumes.iter().sum());
    assert!(steps.iter().map(|row| row.0).eq(["blink", "boss", "timeout", "walk"]), "{steps:?}");
}

#[test]
fn the_time_of_a_coroutine_that_starts_at_once_is_not_also_its_starters() {
    let (mut game, _) = game();
    let (profile, began) = (game.co().profile(), Instant::now());
    let slow = || now(|_| sleep(NAP));
    game.start(
        Start::global().name("starter"),
        now(move |cx| cx.start(Start::global().name("slow"), slow())),
    );
    assert!(profile.rows().iter().map(|row| row.time).sum::<Duration>() <= began.elapsed());
    assert!(profile.rows().iter().any(|row| row.name == "slow" && row.time >= NAP));
}

#[test]
fn each_profile_covers_its_own_life_and_counts_a_step_that_panics() {
    let (mut game, _) = game();
    game.go(walk());
    let first = game.co().profile();
    assert_eq!(first.to_string(), "no behaviour has run since `profile` was called\n");
    game.tenths(2);
    let second = game.co().profile();
    game.tenths(3);
    assert_eq!([steps(&first), steps(&second)], [[("walk", 5)], [("walk", 3)]]);
    drop((first, second));
    game.tenths(4);
    let third = game.co().profile();
    game.go(now(|_| panic!("broken")));
    game.tenths(1);
    assert_eq!(steps(&third), [("now", 1), ("walk", 1)]);
    game.expect_failures(&["broken"]);
}
