//! Holds on speed, pause and the time scale.

use segue::Target;

use crate::assert_near;
use crate::game::*;

#[derive(Clone, Copy)]
#[cfg_attr(segue_host = "bevy", derive(Component))]
struct Metres(f32);

/// Walks at 1 m/s.
fn walk() -> impl Behaviour {
    every(0.0, |cx| cx.with(|walked: &mut Metres| walked.0 += cx.dt()))
}

fn walker(game: &mut Game) -> Entity {
    let walker = game.world.push((Metres(0.0),));
    game.start(walker, walk());
    walker
}

#[track_caller]
fn assert_walked(game: &Game, walker: Entity, metres: f64) {
    assert_near(game.get::<Metres>(walker).0.into(), metres);
}

/// Keeps the hold that `take` gives for a time, and then says `name`.
fn keep(
    log: &Log,
    name: &'static str,
    seconds: f64,
    take: fn(Ctx) -> Hold,
) -> impl Behaviour + use<> {
    co!([log] | cx | {
        let _hold = take(cx);
        yield wait::seconds(seconds);
        log.at(cx, name);
    })
}

const STUN: fn(Ctx) -> Hold = |cx| cx.hold_pause(cx.entity());
const FREEZE: fn(Ctx) -> Hold = |cx| cx.hold_speed(cx.entity(), 0.0);

#[test]
fn the_first_of_two_freezes_to_end_does_not_thaw_the_second() {
    for effect in [STUN, FREEZE] {
        let (mut game, log) = game();
        let walker = walker(&mut game);
        for (name, from, to) in [("first", 0.5, 1.5), ("second", 1.0, 2.5)] {
            let freeze = keep(&log, name, to - from, effect);
            game.go(after(from, move |cx| cx.start(walker, freeze)));
        }
        game.tenths(30);
        assert_eq!(log.take(), "first@15 second@25");
        assert_walked(&game, walker, 1.0);
    }
}

#[cfg(segue_own_clock)]
#[test]
fn closing_a_menu_gives_back_the_fast_forward() {
    let (mut game, _) = game();
    let walker = walker(&mut game);
    game.co().set_time_scale(3.0);
    let menu = game.co().hold_time_scale(0.0);
    game.tenths(5);
    assert_eq!(game.co().time_scale(), 0.0);
    drop(menu);
    game.tenths(1);
    assert_eq!(game.co().time_scale(), 3.0);
    assert_walked(&game, walker, 0.3);
}

#[test]
fn a_pause_ends_however_its_holder_does() {
    let endings: [fn(&mut Game, Entity, &Latch<bool>); 4] = [
        |game, holder, _| game.co().stop(holder),
        |_, _, outcome| _ = outcome.set(false),
        |game, holder, _| _ = game.world.remove(holder),
        |_, _, outcome| _ = outcome.set(true),
    ];
    for (at, end) in endings.into_iter().enumerate() {
        let ((mut game, _), panics) = (game(), Latch::new());
        let (walker, holder) = (walker(&mut game), game.world.push(()));
        let hold = co!([panics] | cx | {
            let _hold = cx.hold_pause(walker);
            assert!(!yield_from!(panics.wait()), "the holder panics");
            yield wait::forever();
        });
        game.start(holder, race(hold, panics.wait()));
        game.tenths(3);
        assert!(game.co().is_paused(walker));
        end(&mut game, holder, &panics);
        game.tenths(1);
        assert!(!game.co().is_paused(walker));
        let before = game.get::<Metres>(walker).0;
        game.tenths(2);
        assert_walked(&game, walker, f64::from(before) + 0.2);
        game.expect_failures(if at == 3 { &["the holder panics"] } else { &[] });
    }
}

#[test]
fn held_speeds_multiply_with_each_other_and_with_the_one_that_was_set() {
    let (mut game, _) = game();
    let walker = walker(&mut game);
    game.co().set_speed(walker, 3.0);
    let half = game.co().hold_speed(walker, 0.5);
    let quadruple = game.co().hold_speed(walker, 4.0);
    let everyone = game.co().hold_speed(Target::all(), 10.0);
    assert_eq!(game.co().speed(walker), 6.0);
    game.tenths(1);
    drop((half, everyone));
    assert_eq!(game.co().speed(walker), 12.0);
    game.tenths(1);
    drop(quadruple);
    game.tenths(1);
    assert_walked(&game, walker, 6.0 + 1.2 + 0.3);
}

#[test]
fn unpause_does_not_end_a_hold_nor_a_hold_s_end_a_pause() {
    let (mut game, _) = game();
    let walker = walker(&mut game);
    let hold = game.co().hold_pause(walker);
    game.co().unpause(walker);
    game.tenths(1);
    game.co().pause(walker);
    drop(hold);
    game.tenths(1);
    assert!(game.co().is_paused(walker));
    assert_walked(&game, walker, 0.0);
}

#[test]
fn a_drop_on_another_thread_between_frames_counts_for_all_of_the_next_frame() {
    let (mut game, log) = game();
    let id = game.go(log.after("woke", wait::seconds(0.1)));
    let pause = game.co().hold_pause(id);
    let scale = game.co().hold_time_scale(0.0);
    game.tenths(2);
    std::thread::spawn(move || drop((pause, scale))).join().unwrap();
    game.tenths(1);
    assert_eq!(log.take(), "woke@3");
}

#[test]
fn a_hold_on_your_own_id_changes_your_own_speed_until_the_very_moment_it_is_dropped() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | {
        let haste = cx.hold_speed(cx.id(), 2.0);
        yield wait::seconds(0.4);
        log.at(cx, format_args!("{} {}", cx.dt(), cx.speed(cx.id())));
        drop(haste);
        log.say(cx.dt());
    }));
    game.tenths(4);
    assert_eq!(log.take(), "0.2 2@2 0.1");
}

#[test]
fn a_holder_is_exempt_with_its_arms_and_children_but_from_no_other_target() {
    let (mut game, log) = game();
    let victim = game.world.push(());
    let stun = co!([log] | cx | {
        let _stun = cx.hold_pause(cx.entity());
        cx.start_child(log.after("child", wait::seconds(0.2)));
        yield_from!(all(wait::seconds(0.1), log.after("arm", wait::seconds(0.3))));
        yield wait::forever();
    });
    game.start(Start::on(victim).tag("effect"), stun);
    let _outside = game.co().hold_pause(victim);
    let on_tag = game.co().hold_pause("effect");
    game.tenths(10);
    drop(on_tag);
    game.tenths(3);
    assert_eq!(log.take(), "child@12 arm@13");
}

#[test]
fn the_exemption_lasts_as_long_as_the_hold_wherever_that_is() {
    let ((mut game, log), handed) = (game(), Channel::new());
    let victim = game.world.push(());
    let _outside = game.co().hold_pause(victim);
    game.start(
        victim,
        co!([log, handed] | cx | {
            handed.send(cx.hold_speed(cx.entity(), 0.5));
            yield_from!(log.ticking("tick"));
        }),
    );
    game.tenths(2);
    handed.clear();
    game.tenths(2);
    assert_eq!(log.take(), "tick@1 tick@2");
}

#[test]
fn a_started_child_that_stuns_its_entity_goes_on_while_its_parent_is_paused() {
    for effect in [STUN, FREEZE] {
        let (mut game, log) = game();
        let victim = game.world.push(());
        game.start(
            Start::on(victim).tag("ai"),
            co!([log] | cx | {
                cx.start_child(keep(&log, "stun", 0.3, effect));
                yield_from!(log.after("parent", wait::seconds(0.1)));
            }),
        );
        // Its parent cannot be any more paused, but this must reach the child.
        let on_tag = game.co().hold_pause("ai");
        game.tenths(2);
        drop(on_tag);
        game.tenths(5);
        assert_eq!(log.take(), "stun@5 parent@6");
    }
}

#[test]
fn a_parent_can_hold_its_child_and_a_child_its_parent() {
    let (mut game, log) = game();
    game.go(co!([log] | cx | {
        let child = cx.start_child(log.after("child", wait::seconds(0.1)));
        let hold = cx.hold_pause(child);
        yield wait::seconds(0.2);
        drop(hold);
        yield wait::seconds(0.2);
        let parent = cx.id();
        cx.start_child(co!(|cx| {
            let _hold = cx.hold_pause(parent);
            yield wait::seconds(0.3);
        }));
        yield wait::seconds(0.1);
        log.at(cx, "parent");
    }));
    game.tenths(9);
    assert_eq!(log.take(), "child@3 parent@8");
}

#[test]
fn a_held_pause_lets_a_start_run_to_its_first_yield_and_a_set_one_does_not() {
    let (mut game, log) = game();
    let victim = game.world.push(());
    let talker = |name: &'static str| {
        co!([log]
            | cx
            | loop {
                log.at(cx, name);
                yield wait::next_frame();
            })
    };
    let _hold = game.co().hold_pause(victim);
    game.start(victim, talker("now"));
    game.co().start(victim, talker("queued"));
    game.tenths(2);
    game.co().pause(victim);
    game.start(victim, talker("paused"));
    game.tenths(2);
    game.co().unpause(victim);
    game.tenths(2);
    assert_eq!(log.take(), "now@0 queued@1 paused@5");
}

#[test]
fn nobody_is_exempt_from_a_held_time_scale() {
    let (mut game, log) = game();
    game.go(keep(&log, "done", 0.2, |cx| cx.hold_time_scale(0.5)));
    game.go(now({
        let log = log.clone();
        move |cx| log.say(cx.time_scale())
    }));
    game.tenths(5);
    assert_eq!(log.take(), "0.5 done@4");
}

#[test]
fn all_covers_every_coroutine_once_and_its_holder_goes_on() {
    let (mut game, log) = game();
    game.go(keep(&log, "menu", 0.3, |cx| cx.hold_pause(Target::all())));
    game.go(all(wait::forever(), log.after("arm", wait::seconds(0.4))));
    game.co().set_speed(Target::all(), 1.0);
    game.tenths(3);
    game.co().set_speed(Target::all(), 2.0);
    game.tenths(3);
    assert_eq!(log.take(), "menu@3 arm@5");
    game.co().stop(Target::all());
    assert!(game.co().is_empty());
}

#[test]
fn clearing_forgets_what_was_set_on_an_entity_but_not_what_is_held() {
    let (mut game, _) = game();
    let pooled = game.world.push((Metres(0.0),));
    game.start(Start::on(pooled).tag("legs"), walk());
    game.co().pause(pooled);
    game.co().set_speed(pooled, 7.0);
    game.co().set_speed((pooled, "legs"), 5.0);
    let _hold = game.co().hold_speed(pooled, 2.0);
    game.co().clear_speed_and_pause(pooled);
    game.tenths(1);
    assert_walked(&game, pooled, 0.2);
}

#[test]
fn a_hold_outlives_its_target_and_its_scheduler() {
    let (mut game, _) = game();
    let ended = game.go(wait::next_frame());
    let before = game.co().hold_pause(ended);
    game.co().stop(ended);
    game.tenths(1);
    let after = game.co().hold_pause(ended);
    // This one takes the row of the one that has ended.
    let walker = walker(&mut game);
    game.co().shrink_to_fit();
    game.tenths(1);
    assert_walked(&game, walker, 0.1);
    drop(before);
    let last = game.co().hold_pause(walker);
    drop(game);
    drop((after, last));
}

#[test]
fn a_bad_speed_or_scale_is_refused_by_name_and_changes_nothing() {
    let (game, _) = game();
    for bad in [f64::NAN, -1.0, f64::INFINITY] {
        expect_panic("a speed", || game.co().hold_speed("tag", bad));
        expect_panic("the time scale", || game.co().hold_time_scale(bad));
    }
    assert_eq!(game.co().speed("tag"), 1.0);
    assert_eq!(game.co().time_scale(), 1.0);
}

#[test]
fn inspection_says_who_holds_what() {
    let (mut game, log) = game();
    let victim = game.world.push(());
    game.start(victim, wait::forever());
    let stun = game.start(Start::on(victim).name("stun"), keep(&log, "", 9.0, STUN));
    let (_slow, line) = (game.co().hold_time_scale(0.5), line!());
    let inspection = game.co().inspect();
    let holds: Vec<Vec<_>> = inspection
        .iter()
        .map(|info| info.holds.iter().map(|hold| (hold.holder, hold.speed)).collect())
        .collect();
    assert_eq!(holds, [vec![(Some(stun), None)], vec![]]);
    assert_eq!(inspection.time_scale_holds()[0].location.line(), line);
    let text = inspection.to_string();
    assert!(text.contains(concat!("the time scale is 0.5, speed 0.5 held at ", file!())), "{text}");
    assert!(
        text.contains(&format!("PAUSED, pause held by stun on {victim:?} at {}", file!())),
        "{text}"
    );
}
