//! Sizes, counts and iterators past their limits.

use crate::game::*;

#[test]
fn a_setting_past_its_limit_is_refused_by_name() {
    expect_panic("`Config::capacity` can be at most", || Config::new().capacity(1 << 30));
    expect_panic("`Config::frame_bytes` can be at most", || Config::new().frame_bytes(usize::MAX));
    for threads in [1025, usize::MAX] {
        expect_panic("`Config::job_threads` can be at most 1024", || {
            Config::new().job_threads(threads)
        });
    }
    let (mut game, log) = game_with(Config::new().job_threads(1024).limit(usize::MAX));
    game.go(log.after("ran", wait::next_frame()));
    game.tenths(1);
    assert_eq!(log.take(), "ran@1");
}

#[test]
fn a_channel_that_cannot_be_reserved_is_refused_by_name() {
    expect_panic("`Channel::with_capacity`", || Channel::<u64>::with_capacity(usize::MAX / 4));
}

#[test]
fn a_semaphore_can_have_any_number_of_permits() {
    let semaphore = Semaphore::new(usize::MAX);
    let permits = [(); 2].map(|()| semaphore.try_acquire().unwrap());
    drop(permits);
    assert!(semaphore.try_acquire().is_some());
}

#[test]
fn an_iterator_that_says_it_is_endless_is_refused_before_it_is_run() {
    let (mut game, log) = game();
    let arms = || {
        let log = log.clone();
        std::iter::repeat_with(move || log.holding("made", wait::forever()))
    };
    game.go(race_of(arms()));
    game.go(all_of(arms()));
    game.expect_failures(&["`race_of` was given more than 10000000", "`all_of` was given more"]);
    assert_eq!(log.take(), "");
}

/// Gives the number of arms that were made before the race failed.
fn arms_of_an_endless_race(config: Config) -> usize {
    let ((mut game, log), made) = (game_with(config), Channel::new());
    let counter = made.clone();
    game.go(log.after("bystander", wait::next_frame()));
    game.go(race_of(std::iter::from_fn(move || {
        counter.send(());
        Some(now(|_| ()))
    })));
    game.tenths(1);
    game.expect_failures(&["`race_of` was given more than"]);
    assert_eq!((log.take().as_str(), game.co().len()), ("bystander@1", 0));
    made.len()
}

#[test]
fn an_endless_race_fails_at_a_million_arms_if_there_is_a_limit() {
    assert_eq!(arms_of_an_endless_race(Config::new().limit(100)), 1_000_001);
}

#[test]
#[ignore = "takes over a gigabyte"]
fn an_endless_race_fails_at_ten_million_arms() {
    assert_eq!(arms_of_an_endless_race(Config::new()), 10_000_001);
}

#[test]
fn the_call_that_adds_one_phase_too_many_refuses_and_the_loop_still_runs() {
    let (mut game, log) = game();
    let names: Vec<_> = (0..249).map(|number| format!("phase {number}")).collect();
    static NAMES: std::sync::OnceLock<Vec<String>> = std::sync::OnceLock::new();
    let phases: Vec<_> = NAMES.get_or_init(|| names).iter().map(|it| Phase::Custom(it)).collect();
    for &phase in &phases[..248] {
        game.game_loop.add_phase_after(Phase::Update, phase);
    }
    expect_panic("cannot add the phase `phase 248`: there can be 255", || {
        game.game_loop.add_phase_before(Phase::Update, phases[248]);
    });
    game.game_loop.add_phase_after(Phase::Update, phases[0]);
    game.go(log.after("last", wait::phase(phases[247])));
    game.tenths(1);
    assert_eq!((log.take().as_str(), game.game_loop.phases().count()), ("last@1", 255));
}
