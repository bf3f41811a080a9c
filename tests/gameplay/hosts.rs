//! One life that must come out the same on every host.

use crate::game::*;

#[test]
fn a_wait_a_select_a_tween_and_a_despawn_fall_in_the_same_frames() {
    let ((mut game, log), signal) = (game(), Signal::<()>::new());
    let entity = game.world.push((Of(0.0_f32),));
    let life = co!([log, signal] | cx | {
        let said = log.clone();
        let _cleanup =
            cx.defer(move |cx| said.at(cx, format_args!("{:?}", cx.try_with(|it: &Of<f32>| it.0))));
        yield wait::seconds(0.5);
        log.at(cx, "waited");
        select! {
            () = signal.next() => log.at(cx, "heard"),
            () = wait::forever() => {}
        }
        yield_from!(tween(0.5, |cx, t| cx.with(|it: &mut Of<f32>| it.0 = t)));
        log.at(cx, cx.with(|it: &Of<f32>| it.0));
        yield wait::forever();
    });
    game.start(entity, life);
    game.run(39, 1.0 / 60.0);
    signal.emit(());
    game.run(40, 1.0 / 60.0);
    game.world.remove(entity);
    game.run(1, 1.0 / 60.0);
    assert_eq!(log.take(), "waited@30 heard@40 1@70 None@80");
}
