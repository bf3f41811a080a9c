//! Waiting for a message from now on.

use crate::game::*;

fn press(game: &mut Game, frame: u32, frames: &[u32]) {
    for (number, _) in (1..).zip(frames).filter(|(_, at)| **at == frame) {
        game.co().send(Target::all(), Press(number));
    }
}

fn line(text: &'static str) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        yield wait::seconds(0.5);
        let Press(number) = yield_from!(next_message::<Press>());
        sx.run(|cx| say(cx, format_args!("{text}{number}")));
    }
}

script!(Dialogue = "dialogue", |_| {
    yield_from!(line("a"));
    yield_from!(line("b"));
});

#[test]
fn early_presses_skip_no_line_and_the_first_of_a_frame_counts() {
    let said = play(
        |co| co.register_script::<Dialogue>(),
        20,
        |game, frame| {
            if frame == 1 {
                game.co().start_script(Start::global(), Dialogue);
            }
            press(game, frame, &[2, 3, 8, 8, 10, 16]);
        },
    );
    assert_eq!(said, "a3@8 b6@16");
}

#[test]
fn each_waiting_arm_gets_the_message_even_while_paused_and_the_inbox_keeps_its_own() {
    script!(Both = "both" receives Press, |sx| {
        let (a, b) = yield_from!(all(next_message::<Press>(), line("late")));
        let kept = [yield_from!(recv::<Press>()).0, yield_from!(recv::<Press>()).0];
        sx.run(|cx| say(cx, format_args!("{}{b:?}{kept:?}", a.0)));
    });
    let said = play(
        |co| co.register_script::<Both>(),
        14,
        |game, frame| {
            match frame {
                1 => _ = game.co().start_script(Start::global().tag("both"), Both),
                7 => game.co().pause("both"),
                12 => game.co().unpause("both"),
                _ => {}
            }
            press(game, frame, &[2, 8, 9]);
        },
    );
    assert_eq!(said, "late2@12 1()[1, 2]@12");
}

#[test]
fn three_more_counts_from_the_clearing_of_the_inbox() {
    script!(Quest = "quest" receives Press, |sx| {
        yield wait::seconds(0.5);
        sx.clear_inbox::<Press>();
        for _ in 0..3 {
            let Press(number) = yield_from!(recv::<Press>());
            sx.run(|cx| say(cx, number));
        }
    });
    let said = play(
        |co| co.register_script::<Quest>(),
        12,
        |game, frame| {
            if frame == 1 {
                game.co().start_script(Start::global(), Quest);
            }
            press(game, frame, &[2, 2, 3, 8, 8, 10]);
        },
    );
    assert_eq!(said, "4@8 5@8 6@10");
}

#[test]
fn a_message_that_was_handed_over_survives_a_patch_or_is_reported() {
    #[derive(Serialize, Deserialize)]
    struct Word(String);
    impl Message for Word {
        const NAME: &'static str = Press::NAME;
    }
    script!(Old = "listen", |_| yield_from!(next_message::<Press>()));
    script!(Longer = "listen", |sx| {
        sx.run(|cx| say(cx, "new"));
        let Press(number) = yield_from!(next_message::<Press>());
        sx.run(|cx| say(cx, number));
    });
    script!(Retyped = "listen", |_| yield_from!("next_message<Press>": next_message::<Word>()));
    let mut game = Game::new(|co| co.register_script::<Old>());
    game.co().start_script(Start::global(), Old);
    game.tenths(1);
    game.co().send(Target::all(), Press(7));

    let (mut longer, problems) = game.patched(|co| co.register_script::<Longer>());
    assert_eq!((longer.tenths(1), causes(&problems)), ("new@1 7@1".into(), vec![Cause::Diverged]));
    let (mut retyped, problems) = game.patched(|co| co.register_script::<Retyped>());
    retyped.tenths(1);
    assert_eq!(
        (retyped.co().len(), causes(&problems)),
        (1, vec![Cause::Diverged, Cause::LostMessage])
    );
}

#[test]
fn a_message_that_a_patch_sends_reaches_a_waiter_that_has_been_patched_too() {
    script!(Silent = "sender", |_| yield wait::forever());
    script!(Sending = "sender", |sx| {
        [1, 2].into_iter().for_each(|press| sx.send(Target::all(), Press(press)));
        yield wait::forever();
    });
    fn listen() -> impl Script {
        #[coroutine]
        |sx: Sx| {
            let heard =
                [yield_from!(next_message::<Press>()), yield_from!(recv()), yield_from!(recv())];
            sx.run(|cx| say(cx, format_args!("{:?}", heard.map(|press| press.0))));
        }
    }
    script!(Old = "listener" receives Press, |_| yield_from!(listen()));
    script!(New = "listener" receives Press, |sx| {
        _ = sx.time();
        yield_from!(listen());
    });
    let mut game = Game::new(|co| co.register_script::<Silent>().register_script::<Old>());
    game.co().start_script(Start::global(), Silent);
    game.co().start_script(Start::global(), Old);
    game.tenths(2);
    let (mut game, _) = game.patched(|co| co.register_script::<Sending>().register_script::<New>());
    assert_eq!(game.tenths(1), "[1, 1, 2]@3");
}
