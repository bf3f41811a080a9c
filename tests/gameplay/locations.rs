//! Reads inside reads, and the line that a failure names.

use crate::game::*;

#[cfg_attr(segue_host = "bevy", derive(Component))]
struct Hp(i32);

#[cfg(segue_tables)]
#[test]
fn components_can_be_read_inside_another_read() {
    let (mut game, log) = game();
    let [own, other] = [3, 4].map(|hp| game.world.push((Hp(hp),)));
    game.start(
        own,
        log.result(now(move |cx| {
            let sum =
                cx.with(|a: &Hp| cx.with(|b: &Hp| cx.with_entity(other, |c: &Hp| a.0 + b.0 + c.0)));
            cx.with(|hp: &mut Hp| hp.0 = 0);
            sum
        })),
    );
    assert_eq!(log.take(), "Some(10)@0");
}

#[cfg(segue_tables)]
#[test]
fn a_write_is_still_refused_after_an_inner_read_has_ended() {
    let (mut game, _) = game();
    let own = game.world.push((Hp(1),));
    game.start(
        own,
        now(|cx| {
            cx.with(|_: &Hp| {
                cx.with(|_: &Hp| ());
                cx.with(|_: &mut Hp| ());
            })
        }),
    );
    game.expect_failures(&["in one closure"]);
}

#[cfg(segue_host = "legion")]
#[test]
fn try_resource_gives_none_for_a_missing_one() {
    let (mut game, log) = game();
    game.resources.insert(5_u8);
    game.go(log.result(now(|cx| (cx.try_resource(|n: &u8| *n), cx.try_resource(|hp: &Hp| hp.0)))));
    assert_eq!(log.take(), "(Some(5), None)@0");
}

#[cfg(segue_host = "legion")]
#[test]
fn a_failure_names_the_call_that_segue_refused() {
    #[rustfmt::skip]
    let cases = [
        (boxed(now(|cx| cx.with(|_: &Hp| cx.with(|_: &mut Hp| ())))), line!()),
        (boxed(now(|cx| cx.with(|_: &u8| ()))), line!()),
        (boxed(now(|cx| cx.resource(|_: &u8| ()))), line!()),
        (boxed(now(|cx| cx.set_speed(cx.id(), -1.0))), line!()),
        (boxed(now(|cx| drop(cx.hold_time_scale(f64::NAN)))), line!()),
        (boxed(now(|cx| cx.skip_ahead("tag", f64::INFINITY))), line!()),
        (boxed(now(|cx| cx.ask_to_stop("tag", -1.0))), line!()),
        (boxed(now(|cx| _ = cx.set_time_left(cx.id(), f64::NAN))), line!()),
        (boxed(wait::seconds(f64::NAN)), line!()),
        (boxed(tween(f64::NAN, |_, _| ())), line!()),
        (boxed(every(f64::NAN, |_| ())), line!()),
    ];
    let (mut game, _) = game();
    let own = game.world.push((Hp(1),));
    for (behaviour, line) in cases {
        game.start(own, behaviour);
        let failures = game.co().take_failures();
        let at = failures[0].location;
        assert_eq!((failures.len(), at.file(), at.line()), (1, file!(), line), "{failures:?}");
    }
}

#[test]
fn any_other_failure_names_the_line_that_started_or_awaited_the_behaviour() {
    let (mut game, _) = game();
    let broken = || now(|_| -> () { panic!("broken") });
    let started = (game.go(broken()), line!()).1;
    let awaited = (game.go(co!(|_| yield_from!(broken()))), line!()).1;
    let failures = game.co().take_failures();
    assert!(failures.iter().map(|failure| failure.location.line()).eq([started, awaited]));
    assert_eq!(
        failures[0].to_string(),
        format!("`now` failed: broken\n    in `now`, called at {}:{started}", file!())
    );
}
