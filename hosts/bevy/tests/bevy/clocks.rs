use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, Virtual};

use crate::game::*;

#[test]
fn the_first_frame_has_no_length() {
    let (mut app, log) = (crate::app(1.0 / 60.0), Log::default());
    let said = log.clone();
    app.add_systems(Startup, move |mut commands: Commands| {
        commands.start(Start::global(), said.after("done", wait::seconds(0.5)))
    });
    (0..40).for_each(|_| app.update());
    assert_eq!(log.take(), "done@31");
}

#[test]
fn the_time_scale_multiplies_bevy_s_speed_and_overwrites_nothing() {
    let (mut game, log) = game();
    game.bevy().resource_mut::<Time<Virtual>>().set_relative_speed(0.5);
    let _hold = game.co().hold_time_scale(0.5);
    game.go(log.after("done", wait::seconds(0.1)));
    game.tenths(5);
    let time = game.bevy().resource::<Time<Virtual>>();
    assert_eq!(
        (log.take().as_str(), time.delta().as_millis(), time.relative_speed()),
        ("done@4", 25, 0.5)
    );
}

#[test]
fn pausing_virtual_time_leaves_real_waits_running() {
    let (mut game, log) = game();
    game.bevy().resource_mut::<Time<Virtual>>().pause();
    game.go(log.after("real", wait::real_seconds(0.2)));
    game.go(log.after("game", wait::seconds(0.01)));
    game.tenths(20);
    assert_eq!(log.take(), "real@2");
}

#[test]
fn a_fixed_home_follows_bevy_s_steps() {
    let (mut game, log) = game();
    game.bevy().insert_resource(Time::<Fixed>::default());
    let body = co!([log] | cx | {
        yield wait::seconds(0.5);
        log.at(cx, cx.dt());
    });
    game.start(Start::global().home(Phase::FixedUpdate), body);
    game.tenths(6);
    assert_eq!(log.take(), "0.015625@32");
}

#[test]
fn fixed_time_is_the_sum_of_steps_of_any_length() {
    let (mut game, log) = game();
    let said = log.clone();
    game.start(
        Start::global().home(Phase::FixedUpdate),
        every(0.0, move |cx| said.say(format!("{:.3}", cx.time()))),
    );
    game.tenths(2);
    game.bevy().resource_mut::<Time<Fixed>>().set_timestep_seconds(0.1);
    log.take();
    game.tenths(2);
    assert_eq!(log.take(), "0.300 0.400");
}

#[test]
fn the_phases_lie_among_bevy_s_schedules() {
    let (mut game, log) = game();
    let say = |word| {
        let log = log.clone();
        move || log.say(word)
    };
    game.app()
        .add_systems(PreUpdate, say("pre"))
        .add_systems(FixedPreUpdate, say("fixed-pre"))
        .add_systems(FixedUpdate, say("fixed"))
        .add_systems(FixedPostUpdate, say("fixed-post"))
        .add_systems(Update, say("update"))
        .add_systems(PostUpdate, (say("post"), segue::run_phase(Phase::Custom("camera"))).chain())
        .add_systems(Last, say("last"));
    use Phase::{Custom, EarlyFixedUpdate, EarlyUpdate, EndOfFrame, LateFixedUpdate, LateUpdate};
    for phase in [
        EarlyUpdate,
        EarlyFixedUpdate,
        Phase::FixedUpdate,
        LateFixedUpdate,
        Phase::Update,
        LateUpdate,
        Custom("camera"),
        EndOfFrame,
    ] {
        let log = log.clone();
        game.co().listen(phase, move |_| log.say(phase));
    }
    game.run(1, 0.02);
    log.take();
    game.run(1, 0.02);
    assert_eq!(
        log.take(),
        "pre EarlyUpdate fixed-pre EarlyFixedUpdate fixed FixedUpdate fixed-post LateFixedUpdate update Update LateUpdate post \
         camera EndOfFrame last"
    );
}
