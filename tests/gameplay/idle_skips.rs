//! A skip jumps over the frames in which nothing is due.

use crate::game::*;

const HOUR: f64 = 3600.0;

#[test]
fn a_crop_grows_a_stage_in_each_of_eight_skipped_hours() {
    let (mut game, _) = game();
    let crop = game.world.push((Of(0_u32),));
    game.run(1, 1.0 / 60.0);
    let grow = every(HOUR, |cx| cx.with(|stage: &mut Of<u32>| stage.0 += 1));
    let id = game.start(Start::on(crop).tag("crops"), grow);
    for (hours, stage) in [(8.0, 8), (24.0 * 365.0, 8 + 24 * 365)] {
        game.co().skip_ahead("crops", hours * HOUR + 0.5);
        game.run(1, 1.0 / 60.0);
        assert_eq!(game.get::<Of<u32>>(crop).0, stage);
    }
    assert!((game.co().time_left(id).unwrap() - (HOUR - 1.0)).abs() < 0.1);
}

/// Sleepers on every clock, which say what the clocks read when they wake.
fn start_sleepers(game: &mut Game, log: &Log, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    for home in [Phase::Update, Phase::FixedUpdate, Phase::LateUpdate] {
        let mut rng = rng.fork();
        let sleeper = co!([log]
            | cx
            | loop {
                let length = f64::from(rng.u32(1..400)) * 0.1;
                match rng.u8(..6) {
                    0 => _ = yield wait::frames(rng.u32(1..900)),
                    1 => _ = yield wait::real_seconds(length),
                    2 => _ = yield wait::fixed_update(),
                    3 => yield_from!(no_drift(all(wait::seconds(length), tween(0.1, |_, _| ())))).0,
                    4 => _ = yield_from!(timeout(length, wait::forever())),
                    _ => _ = yield wait::seconds(length),
                }
                log.at(cx, format_args!("{home}:{}", cx.time()));
            });
        game.start(Start::global().tag("farm").home(home), sleeper);
    }
    let farm = Start::global().tag("farm");
    let [asked, slow, paused] = [
        game.start(
            farm,
            co!([log] | cx | {
                let _end = cx
                    .defer(move |cx| _ = cx.start(farm, log.after("stopped", wait::next_frame())));
                yield wait::forever();
            }),
        ),
        game.start(farm, log.after("slow", wait::seconds(20.0))),
        game.start(farm, every_pass(Phase::LateUpdate, |_| ())),
    ];
    game.co().ask_to_stop(asked, 77.7);
    game.co().set_speed(slow, 0.3);
    game.co().pause(paused);
}

// Bevy counts time in whole nanoseconds, and so rounds in another way than a skip does.
#[cfg(segue_own_clock)]
#[test]
fn sleepers_wake_in_the_same_frames_and_at_the_same_times_as_when_every_frame_is_played() {
    for (seed, dt) in (0..).zip([1.0 / 60.0, f64::from(1.0_f32 / 60.0), 0.02, 0.0173, 0.1]) {
        let frames = (200.0 / dt) as usize;
        let [played, skipped] = [false, true].map(|skips| {
            let (mut game, log) = game();
            game.run(3, dt);
            start_sleepers(&mut game, &log, seed);
            if skips {
                game.go(now(move |cx| cx.skip_ahead("farm", frames as f64 * dt)));
            } else {
                game.run(frames, dt);
            }
            log.take()
        });
        assert!(played.contains("stopped") && played.contains("slow") && played.len() > 400);
        assert_eq!(skipped, played, "at a dt of {dt}");
    }
}

#[test]
fn a_crowd_that_wakes_at_different_times_misses_no_turn() {
    let (mut game, log) = game();
    game.run(1, 1.0 / 60.0);
    for n in 0..200 {
        let log = log.clone();
        game.start(
            Start::global().tag("crops"),
            every(HOUR - f64::from(n) * 0.37, move |_| log.say("")),
        );
    }
    game.co().skip_ahead("crops", 40.0 * HOUR + 1.0);
    game.run(1, 1.0 / 60.0);
    assert_eq!(log.count(), 200 * 40);
}
