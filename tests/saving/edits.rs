//! An old save in a game whose scripts have been edited.

use crate::game::*;

fn gold(game: &Game) -> u32 {
    game.stage().counter
}

fn earn(sx: Sx, amount: u32) {
    sx.resource(|stage: &mut Stage| stage.counter += amount);
}

fn pay() -> impl Script {
    #[coroutine]
    |sx: Sx| earn(sx, 100)
}

/// Says something, and takes a second.
fn line(text: &'static str) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        sx.run(|cx| say(cx, text));
        yield wait::seconds(1.0);
    }
}

/// Adds 5 for some seconds.
fn buff(seconds: f32) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        earn(sx, 5);
        let _undo = sx.defer(|cx| cx.resource(|stage: &mut Stage| stage.counter -= 5));
        yield wait::seconds(seconds);
    }
}

fn bow() -> impl Script {
    after(0.3, |cx| say(cx, "bow"))
}

struct Outcome {
    said: String,
    gold: u32,
    problems: Vec<Problem>,
}

/// Saves `old` after some frames, loads it where `New` has taken its place, and plays it to its end.
///
/// A second game does the same, but is saved and loaded again after each frame. It must come out the same.
fn patch<Old: Saved, New: Saved>(old: Old, frames: usize) -> Outcome {
    let mut game = Game::new(|co| co.register_script::<Old>());
    let actor = game.actor(7);
    game.co().start_script(actor, old);
    game.tenths(frames);
    let (file, new) = (game.save(Format::Own), || Game::new(|co| co.register_script::<New>()));
    let [plain, reloaded] = [false, true].map(|reloads| {
        let mut game = new();
        let (mut problems, mut said) = (game.load(Format::Own, &file).unwrap(), Vec::new());
        for _ in 0..80 {
            said.push(game.tenths(1));
            problems.extend(game.co().take_problems());
            if reloads {
                let file = game.save(Format::Own);
                game = new();
                assert_eq!(game.load(Format::Own, &file), Ok(Vec::new()));
            }
        }
        said.retain(|it| !it.is_empty());
        Outcome { said: said.join(" "), gold: gold(&game), problems }
    });
    assert_eq!((&plain.said, plain.gold), (&reloaded.said, reloaded.gold));
    plain
}

/// Defines a script before and after a patch, and checks what comes of a save that is taken after some frames.
macro_rules! check {
    (|$sx:pat_param| $old:block => $new:block, $frames:literal, $gold:expr, $said:expr, [$($cause:ident),*]) => {{
        script!(Old, "quest" v 1 receives "hit", |$sx| $old);
        script!(New, "quest" v 2 receives "hit", |$sx| $new);
        let Outcome { said, gold, problems } = patch::<Old, New>(Old, $frames);
        assert_eq!((gold, said.as_str(), causes(&problems)), ($gold, $said, vec![$(("quest", Cause::$cause)),*]));
        problems
    }};
}

#[test]
fn a_buff_whose_length_has_changed_still_ends() {
    check!(|_| { yield_from!(buff(2.0)) } => { yield_from!(buff(3.0)) }, 5, 0, "", []);
}

#[test]
fn a_line_that_is_added_at_the_end_plays_after_the_saved_wait() {
    check!(|sx| {
        earn(sx, 100);
        yield wait::seconds(6.0);
    } => {
        earn(sx, 100);
        yield wait::seconds(6.0);
        yield_from!(line("new"));
    }, 30, 100, "new@61", []);
}

#[test]
fn lines_that_are_put_first_do_not_pay_twice() {
    let problems = check!(|_| {
        yield_from!(pay());
        yield_from!(line("bye"));
    } => {
        yield_from!(line("hello"));
        yield_from!(line("well"));
        yield_from!(pay());
        yield_from!(line("bye"));
        yield_from!(bow());
    }, 5, 100, "well@11 bow@30", [Diverged, LeftOut]);
    assert!(problems[0].to_string().contains("its code has `line` where the save has `pay`"));
}

#[test]
fn a_gift_is_given_once_whichever_line_is_added_or_removed() {
    macro_rules! dialogue {
        ($sx:ident, $($before:literal),*) => {{
            $(yield_from!(line($before));)*
            earn($sx, 1);
            yield_from!(line("b"));
            yield_from!(line("c"));
            yield_from!(bow());
        }};
    }
    check!(|sx| { dialogue!(sx, "a") } => { dialogue!(sx, "a", "new") }, 25, 1, "bow@34", [Diverged]);
    check!(|sx| { dialogue!(sx, "a") } => { dialogue!(sx,) }, 25, 1, "bow@28", [Diverged]);
}

#[test]
#[cfg(panic = "unwind")]
fn a_new_child_is_left_out_if_it_would_hold_up_a_saved_cleanup() {
    let problems = check!(|_| {
        yield_from!(buff(1.0));
        yield_from!(line("done"));
    } => {
        yield_from!(bow());
        yield_from!(buff(1.0));
        yield_from!(line("done"));
    }, 5, 0, "done@11", [Diverged, LeftOut]);
    assert!(problems[1].to_string().contains(concat!("`bow` at ", file!())), "{}", problems[1]);
    check!(|sx| {
        earn(sx, 5);
        let _undo = sx.defer(|cx| cx.resource(|stage: &mut Stage| stage.counter -= 5));
        yield wait::seconds(1.0);
    } => {
        yield_from!(tween(20.0, |cx, _| say(cx, "fading")));
        yield wait::frames(200);
        earn(sx, 5);
        let _undo = sx.defer(|cx| cx.resource(|stage: &mut Stage| stage.counter -= 5));
        yield wait::seconds(1.0);
    }, 5, 0, "", [Diverged, LeftOut]);
}

#[test]
fn a_new_child_plays_and_the_saved_one_then_goes_on() {
    check!(|_| { yield_from!(line("a")) } => {
        yield_from!(line("a"));
        yield_from!(bow());
    }, 5, 0, "bow@14", []);
    check!(|_| {
        yield_from!(line("a"));
        yield_from!(pay());
    } => {
        yield_from!(bow());
        yield_from!(line("a"));
        yield_from!(pay());
    }, 5, 100, "bow@8", [Diverged]);
}

#[test]
#[cfg(panic = "unwind")]
fn a_renamed_child_or_arm_goes_on() {
    use buff as boost;
    check!(|_| { yield_from!(buff(1.0)) } => { yield_from!(boost(1.0)) }, 5, 0, "", [Diverged]);
    check!(|_| {
        yield_from!(all(buff(1.0), line("a")));
    } => {
        yield_from!(all(boost(1.0), line("a")));
    }, 5, 0, "", [Diverged]);
}

#[test]
fn a_new_child_that_begins_like_the_saved_one_does_not_make_that_one_start_over() {
    use line as speak;
    script!(Old, "quest", |_| { yield_from!(line("a")) });
    script!(New, "quest", |_| {
        yield_from!(speak("new"));
        yield_from!(line("a"));
    });
    let Outcome { said, .. } = patch::<Old, New>(Old, 5);
    assert!(!said.contains("a@"), "{said}");
}

#[test]
fn a_renamed_arm_of_a_select_goes_on_under_its_old_name_as_a_label() {
    use buff as boost;
    check!(|_| {
        select! { () = buff(2.0) => {}, () = line("a") => {} }
    } => {
        select! { () = "buff": boost(2.0) => {}, () = line("a") => {} }
    }, 5, 0, "", []);
}

#[test]
#[cfg(panic = "unwind")]
fn an_effect_that_has_moved_into_a_new_child_is_not_repeated() {
    check!(|sx| {
        earn(sx, 100);
        yield wait::seconds(1.0);
    } => {
        yield_from!(pay());
        yield wait::seconds(1.0);
        sx.label("bye").run(|cx| say(cx, "bye"));
    }, 5, 100, "bye@11", [Diverged, LeftOut]);
}

#[test]
fn a_reward_that_is_yet_to_come_is_paid_when_an_earlier_line_is_deleted() {
    check!(|sx| {
        sx.run(|cx| say(cx, "hello"));
        yield_from!(line("a"));
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, "reward"));
    } => {
        sx.run(|cx| say(cx, "hello"));
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, "reward"));
    }, 15, 0, "reward@21", [Diverged]);
}

#[test]
fn many_effects_of_one_kind_are_not_taken_for_a_loop_that_has_lost_one() {
    check!(|sx| {
        (0..20).for_each(|_| earn(sx, 0));
        earn(sx, 100);
        yield wait::seconds(3.0);
    } => {
        (0..20).for_each(|_| earn(sx, 0));
        yield wait::seconds(1.0);
        earn(sx, 100);
        yield wait::seconds(3.0);
    }, 5, 100, "", [Diverged, LeftOut]);
}

#[test]
fn a_long_detour_in_a_loop_does_not_repeat_its_later_turns() {
    macro_rules! wages {
        ($name:ident, $detour:literal) => {
            script!($name, "quest", |sx| {
                for turn in 0..40 {
                    for _ in 0..if turn == 20 { $detour } else { 0 } {
                        yield_from!(after(0.1, |_| ()));
                    }
                    sx.label("pay").resource(|stage: &mut Stage| stage.counter += 1);
                    yield wait::next_frame();
                }
                yield wait::seconds(600.0);
            });
        };
    }
    wages!(Old, 0);
    wages!(New, 17);
    assert_eq!(patch::<Old, New>(Old, 50).gold, 40);
}

#[test]
fn a_cleanup_that_is_lost_is_named() {
    let problems =
        check!(|_| { yield_from!(buff(1.0)) } => { yield_from!(bow()) }, 5, 5, "bow@8", [Diverged]);
    assert!(problems[0].to_string().contains("may never run: 1"), "{}", problems[0]);
}

#[test]
fn a_guard_that_now_ends_sooner_cleans_up_and_one_that_has_ended_does_not() {
    check!(|sx| {
        let _guard = sx.defer(|cx| say(cx, "over"));
        yield wait::seconds(1.0);
    } => {
        drop(sx.defer(|cx| say(cx, "over")));
        yield wait::seconds(1.0);
    }, 5, 0, "over@5", [Diverged]);
    check!(|sx| {
        drop(sx.defer(|cx| say(cx, "over")));
        yield wait::seconds(1.0);
    } => {
        let _guard = sx.defer(|cx| say(cx, "over"));
        yield wait::seconds(1.0);
    }, 5, 0, "", []);
}

#[test]
fn a_new_effect_that_is_left_out_has_no_cleanup_and_a_labelled_one_is_made() {
    check!(|sx| {
        earn(sx, 100);
        yield wait::seconds(1.0);
    } => {
        earn(sx, 5);
        let _undo = sx.defer(|cx| cx.resource(|stage: &mut Stage| stage.counter -= 5));
        earn(sx, 100);
        yield wait::seconds(1.0);
    }, 5, 100, "", [Diverged, LeftOut]);
    check!(|sx| {
        sx.label("pay").resource(|stage: &mut Stage| stage.counter += 100);
        yield wait::seconds(1.0);
    } => {
        sx.label("bonus").resource(|stage: &mut Stage| stage.counter += 5);
        let _bye = sx.defer(|cx| say(cx, "bye"));
        sx.label("pay").run(|cx| cx.resource(|stage: &mut Stage| stage.counter += 100));
        yield wait::seconds(1.0);
    }, 5, 105, "bye@11", [Diverged]);
}

#[test]
fn an_effect_is_not_repeated_if_it_gains_a_label_or_changes_its_method_or_moves_down() {
    macro_rules! paid_once {
        (|$sx:ident| $new:block $(, $cause:ident)?) => {
            check!(|$sx| {
                earn($sx, 100);
                yield wait::seconds(1.0);
            } => $new, 5, 100, "", [Diverged $(, $cause)?])
        };
    }
    paid_once!(|sx| {
        sx.label("pay").resource(|stage: &mut Stage| stage.counter += 100);
        yield wait::seconds(1.0);
    });
    paid_once!(|sx| {
        sx.run(|cx| cx.resource(|stage: &mut Stage| stage.counter += 100));
        yield wait::seconds(1.0);
    });
    paid_once!(
        |sx| {
            yield wait::seconds(1.0);
            earn(sx, 100);
        },
        LeftOut
    );
}

#[test]
fn a_script_that_could_only_repeat_or_misread_an_effect_is_stopped_and_cleans_up() {
    check!(|sx| {
        let _guard = sx.defer(|cx| say(cx, "over"));
        earn(sx, 100);
        yield wait::seconds(1.0);
    } => {
        let _guard = sx.defer(|cx| say(cx, "over"));
        let total = sx.resource(|stage: &mut Stage| {
            stage.counter += 100;
            stage.counter
        });
        sx.run(|cx| say(cx, total));
    }, 5, 100, "over@5", [Diverged, Stopped]);
    check!(|sx| {
        let _guard = sx.defer(|cx| say(cx, "over"));
        yield_from!(after(0.1, |_| 1_u8));
        yield wait::seconds(1.0);
    } => {
        let _guard = sx.defer(|cx| say(cx, "over"));
        let word = yield_from!(after(0.1, |_| "one".to_owned()));
        sx.run(|cx| say(cx, word.chars().next().unwrap()));
    }, 5, 0, "over@5", [Diverged, Stopped]);
}

#[test]
fn a_new_read_does_not_get_the_result_of_its_neighbour() {
    check!(|sx| {
        let hp = sx.with(|hp: &Hp| hp.0);
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, hp));
    } => {
        let double = sx.with(|hp: &Hp| 2 * hp.0);
        let hp = sx.with(|hp: &Hp| hp.0);
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, format_args!("{double},{hp}")));
    }, 5, 0, "14,7@11", [Diverged]);
}

#[test]
fn a_new_call_with_a_result_is_made_once() {
    check!(|sx| {
        sx.with(|hp: &Hp| hp.0);
        yield wait::seconds(1.0);
    } => {
        let pet = sx.spawn((Hp(3),));
        let hp = sx.with_entity(pet, |hp: &Hp| hp.0).unwrap();
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, format_args!("{hp},{}", cx.world(|world| world.len()))));
    }, 5, 0, "3,2@11", [Diverged]);
}

#[test]
fn a_renamed_child_goes_on_under_its_old_name_as_a_label() {
    use line as speak;
    check!(|_| { yield_from!(line("a")) } => { yield_from!("line": speak("a")) }, 5, 0, "", []);
}

#[test]
fn arms_are_followed_when_they_are_swapped_added_or_wrapped() {
    check!(|_| {
        yield_from!(all(buff(1.0), line("a")));
        yield_from!(bow());
    } => {
        yield_from!(timeout(5.0, all(line("a"), all(pay(), buff(1.0)))));
        yield_from!(bow());
    }, 5, 100, "bow@14", [Diverged]);
    check!(|sx| {
        select! {
            () = buff(2.0) => {}
            () = line("a") => sx.run(|cx| say(cx, "spoken")),
        }
    } => {
        select! {
            () = line("a") => sx.run(|cx| say(cx, "spoken")),
            _ = recv::<Hit>() => {}
            () = buff(2.0) => {}
        }
    }, 5, 0, "spoken@11", [Diverged]);
}

#[test]
fn the_winner_of_a_select_is_followed_and_a_swapped_race_is_not_misread() {
    check!(|sx| {
        let word = select! { () = line("a") => "line", () = bow() => "bow" };
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, word));
    } => {
        let word = select! { () = bow() => "bow", () = line("a") => "line" };
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, word));
    }, 8, 0, "bow@14", [Diverged]);
    check!(|sx| {
        let has_bowed = matches!(yield_from!(race(line("a"), bow())), Either::Right(()));
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, has_bowed));
    } => {
        let has_bowed = matches!(yield_from!(race(bow(), line("a"))), Either::Left(()));
        yield wait::seconds(1.0);
        sx.run(|cx| say(cx, has_bowed));
    }, 8, 0, "", [Diverged, Stopped]);
}

#[test]
fn a_tween_and_a_timeout_keep_what_was_left_of_them() {
    check!(|_| {
        yield_from!(timeout(0.7, tween(1.0, |cx, t| say(cx, format_args!("{t:.1}")))));
    } => {
        yield_from!(pay());
        yield_from!(timeout(0.7, tween(1.0, |cx, t| say(cx, format_args!("{t:.1}")))));
    }, 5, 100, "0.5@6 0.6@7 0.7@8", [Diverged]);
}

#[test]
fn a_loop_goes_on_at_once_when_a_call_is_taken_out_of_it_or_put_into_it() {
    macro_rules! ticking {
        ($sx:ident, $($amount:literal),*) => {
            for _ in 0..100 {
                $(earn($sx, $amount);)*
                yield wait::next_frame();
            }
        };
    }
    check!(|sx| { ticking!(sx, 1, 0) } => { ticking!(sx, 1) }, 50, 100, "", [Diverged]);
    check!(|sx| { ticking!(sx, 1) } => { ticking!(sx, 1000, 1) }, 50, 50_100, "", [Diverged, LeftOut]);
}

#[test]
fn a_loop_that_only_a_left_out_effect_could_end_does_not_hang() {
    script!(Old, "quest", |sx| {
        earn(sx, 1);
        yield wait::seconds(1.0);
    });
    script!(New, "quest", |sx| {
        while sx.resource(|stage: &Stage| stage.counter) < 3 {
            earn(sx, 1);
        }
        yield wait::seconds(1.0);
    });
    let Outcome { gold, problems, .. } = patch::<Old, New>(Old, 5);
    assert_eq!((gold, problems[0].cause), (3, Cause::Diverged));
}

#[test]
fn a_patched_script_that_is_paused_takes_its_holds_and_cleanups_back_at_once() {
    script!(Old, "quest", |sx| {
        let _slow = sx.hold_speed("others", 0.5);
        yield_from!(buff(1.0));
    });
    script!(New, "quest", |sx| {
        let _ = sx.time();
        let _slow = sx.hold_speed("others", 0.5);
        yield_from!(buff(1.0));
    });
    let mut old = Game::new(|co| co.register_script::<Old>());
    let id = old.co().start_script(Start::global(), Old);
    old.tenths(5);
    old.co().pause(id);
    let mut new = Game::new(|co| co.register_script::<New>());
    new.load(Format::Own, &old.save(Format::Own)).unwrap();
    new.tenths(20);
    assert_eq!((gold(&new), new.co().speed("others")), (5, 0.5));
    new.co().stop(id);
    new.tenths(1);
    assert_eq!((gold(&new), new.co().speed("others")), (0, 1.0));
}
