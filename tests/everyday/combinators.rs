//! `on`, `changed`, `every_pass` and `tween_frames` in scripts.

use std::ops::ControlFlow;

use crate::game::*;

saved!(Visit = "visit", |door: Kept| visit(door); const RECEIVES: &[&str] = &[Press::NAME];);
fn visit(door: Kept) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        let result = yield_from!(on(door.0, inside()));
        sx.run(|cx| say(cx, format_args!("{result:?}")));
    }
}

fn inside() -> impl Script<u32> {
    #[coroutine]
    |sx: Sx| {
        let _leave = sx.defer(|cx| say(cx, "leave"));
        select! {
            press = recv::<Press>() => return press.0,
            () = wait::asked_to_stop() => sx.run(|cx| say(cx, "asked")),
            () = wait::seconds(0.6) => return sx.run(name),
        }
        yield wait::forever();
        0
    }
}

#[test]
fn on_follows_all_that_happens_to_its_entity() {
    let with = |act: fn(&mut Game, Entity)| {
        play(
            |co| co.register_script::<Visit>(),
            14,
            |game, frame| match frame {
                1 => {
                    let (hero, door) = (game.add(1), Kept(game.add(2)));
                    game.co().start_script(hero, Visit { door });
                }
                3 => {
                    let door = game.find(2);
                    act(game, door);
                }
                _ => {}
            },
        )
    };
    assert_eq!(with(|_, _| ()), "leave@7 Some(2)@7");
    assert_eq!(with(|game, door| game.co().set_speed(door, 0.5)), "leave@12 Some(2)@12");
    assert_eq!(with(|game, door| game.co().pause(door)), "");
    assert_eq!(with(|game, door| game.co().stop(door)), "leave@3 None@3");
    assert_eq!(with(|game, door| game.despawn(door)), "leave@3 None@3");
    assert_eq!(with(|game, door| (game.despawn(door), game.add(3)).0), "leave@3 None@3");
    assert_eq!(with(|game, door| game.co().ask_to_stop(door, 0.5)), "asked@3 leave@7 None@7");
    assert_eq!(with(|game, door| game.co().send(door, Press(9))), "leave@3 Some(9)@3");
    assert_eq!(with(|game, door| game.co().skip_ahead(door, 9.0)), "leave@7 Some(2)@3");
}

#[test]
fn a_script_whose_own_entity_has_just_gone_cleans_up_in_the_next_frame_too() {
    saved!(Wait = "wait", || inside(); const RECEIVES: &[&str] = &[Press::NAME];);
    let said = play(
        |co| co.register_script::<Wait>(),
        4,
        |game, frame| match frame {
            1 => [1, 2]
                .map(|name| game.add(name))
                .into_iter()
                .for_each(|it| _ = game.co().start_script(it, Wait)),
            3 => {
                let first = game.find(1);
                game.despawn(first);
            }
            _ => {}
        },
    );
    assert_eq!(said, "leave@3");
}

#[test]
fn changed_compares_with_the_value_from_before_a_save() {
    script!(Watch = "watch", |sx| {
        let tens = yield_from!(changed(|cx| cx.frame() / 5));
        sx.run(|cx| say(cx, tens));
    });
    let said = play(
        |co| co.register_script::<Watch>(),
        12,
        |game, frame| {
            if frame == 1 {
                game.co().start_script(Start::global(), Watch);
            }
        },
    );
    assert_eq!(said, "1@5");
}

#[test]
fn listeners_keep_their_order() {
    saved!(Listen = "listen", |name: char| listen(name));
    fn listen(name: char) -> impl Script<()> {
        every_pass(Phase::LateUpdate, move |cx| {
            say(cx, name);
            if name == 'a' && cx.frame() == 1 {
                cx.start_script(Start::global(), Listen { name: 'c' });
            }
            if cx.frame() == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }
    let said = play(
        |co| co.register_script::<Listen>(),
        5,
        |game, frame| {
            for name in ['a', 'b'].into_iter().filter(|_| frame == 1) {
                game.co().start_script(Start::global(), Listen { name });
            }
        },
    );
    assert_eq!(said, "a@1 b@1 a@2 b@2 c@2 a@3 b@3 c@3");
}

fn fade(frames: u32) -> impl Script {
    tween_frames(frames, say)
}

script!(Fade = "fade", |_| yield_from!(fade(4)));

#[test]
fn tween_frames_makes_each_call_once() {
    let said = play(
        |co| co.register_script::<Fade>(),
        7,
        |game, frame| {
            if frame == 1 {
                game.co().start_script(Start::global(), Fade);
            }
        },
    );
    assert_eq!(said, "0@1 0.25@2 0.5@3 0.75@4 1@5");
}

#[test]
fn a_patch_keeps_how_far_a_tween_frames_has_come_even_inside_a_new_on() {
    script!(Shorter = "fade", |_| yield_from!(fade(2)));
    script!(Moved = "fade", |sx| {
        _ = sx.time();
        yield_from!(on(sx.entity(), fade(4)));
    });
    let mut game = Game::new(|co| co.register_script::<Fade>());
    let hero = game.add(1);
    game.co().start_script(hero, Fade);
    game.tenths(3);
    assert_eq!(game.patched(|co| co.register_script::<Shorter>()).0.tenths(5), "1@4");
    assert_eq!(game.patched(|co| co.register_script::<Moved>()).0.tenths(5), "0.75@4 1@5");
}
