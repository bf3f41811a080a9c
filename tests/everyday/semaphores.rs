//! Semaphores whose permits and line are saved.

use crate::game::*;

fn attack<const PERMITS: usize>() -> impl Script {
    #[coroutine]
    |sx: Sx| {
        let _token = yield_from!(acquire("attack", PERMITS));
        sx.label("hit").run(|cx| say(cx, name(cx)));
        yield wait::seconds(0.5);
    }
}

script!(Orc = "orc", |_| loop {
    yield_from!(attack::<2>());
});

fn orcs(co: &mut Coroutines) -> &mut Coroutines {
    co.register_script::<Orc>()
}

fn start_orcs(game: &mut Game, count: u32) {
    for name in 1..=count {
        let orc = game.add(name);
        game.co().start_script(orc, Orc);
    }
}

#[test]
fn permits_go_round_in_order_and_come_back_however_their_holders_end() {
    let said = play(orcs, 17, |game, frame| match frame {
        1 => start_orcs(game, 5),
        // The first holds a permit, and the second is next in line.
        8 => [3, 5].map(|name| game.find(name)).into_iter().for_each(|orc| game.despawn(orc)),
        _ => {}
    });
    assert_eq!(said, "1@1 2@1 3@6 4@6 1@8 2@11 4@13 1@16");
}

#[test]
fn a_paused_waiter_is_passed_over_and_keeps_its_place() {
    let said = play(orcs, 12, |game, frame| match frame {
        1 => start_orcs(game, 6),
        3 | 8 => {
            let orc = game.find(3);
            if frame == 3 { game.co().pause(orc) } else { game.co().unpause(orc) }
        }
        _ => {}
    });
    assert_eq!(said, "1@1 2@1 4@6 5@6 3@11 6@11");
}

#[test]
fn a_waiter_that_loses_a_race_takes_nothing() {
    script!(Hasty = "hasty", |sx| {
        let has_lost =
            matches!(yield_from!(race(wait::seconds(0.5), acquire("attack", 2))), Either::Left(()));
        let is_refused = sx.try_acquire("attack", 2).is_none();
        sx.run(|cx| say(cx, has_lost && is_refused));
    });
    let said = play(
        |co| orcs(co).register_script::<Hasty>(),
        7,
        |game, frame| {
            if frame == 1 {
                start_orcs(game, 2);
                game.co().start_script(Start::global(), Hasty);
            }
        },
    );
    assert_eq!(said, "1@1 2@1 true@6 1@7 2@7");
}

#[test]
fn a_permit_can_be_kept_in_a_checkpoint() {
    saved!(Siege = "siege", |permit: Option<Permit>, rounds: u8| siege(permit, rounds));
    fn siege(permit: Option<Permit>, rounds: u8) -> impl Script<Option<Siege>> {
        #[coroutine]
        move |sx: Sx| {
            let permit = match permit {
                Some(permit) => permit,
                None => yield_from!(acquire("gate", 1)),
            };
            sx.run(|cx| say(cx, rounds));
            yield wait::seconds(0.2);
            Some(Siege { permit: Some(permit), rounds: rounds.checked_sub(1)? })
        }
    }
    let said = play(
        |co| co.register_script::<Siege>(),
        10,
        |game, frame| {
            for rounds in [2, 1].into_iter().filter(|_| frame == 1) {
                game.co().start_script(Start::global(), Siege { permit: None, rounds });
            }
        },
    );
    assert_eq!(said, "2@1 1@3 0@5 1@7 0@9");
}

#[test]
fn a_permit_cannot_be_sent() {
    #[derive(Serialize, Deserialize)]
    struct Gift(Permit);
    impl Message for Gift {
        const NAME: &'static str = "gift";
    }
    script!(Giver = "giver", |sx| sx.send(Target::all(), Gift(sx.try_acquire("gate", 1).unwrap())));
    let mut game = Game::new(|co| co.register_script::<Giver>());
    game.co().start_script(Start::global(), Giver);
    game.frame(0.1);
    assert!(game.co().take_failures()[0].message.contains("a permit can only be kept by a script"));
}

#[test]
fn a_patch_keeps_the_holders_and_the_line() {
    script!(Roaring = "orc", |sx| loop {
        _ = sx.time();
        yield_from!(attack::<2>());
    });
    script!(Bolder = "orc", |_| loop {
        yield_from!(attack::<3>());
    });
    script!(Slower = "orc", |_| {
        yield wait::seconds(0.3);
        loop {
            yield_from!(attack::<2>());
        }
    });
    let mut game = Game::new(orcs);
    start_orcs(&mut game, 4);
    // The scripts that catch up first are now the ones that wait.
    assert_eq!(game.tenths(7), "1@1 2@1 3@6 4@6");
    let mut go_on = |release| game.patched(release).0.tenths(5);
    assert_eq!(go_on(|co| co.register_script::<Roaring>()), "1@11 2@11");
    assert_eq!(go_on(|co| co.register_script::<Bolder>()), "1@8 2@11 3@12");
    assert_eq!(go_on(|co| co.register_script::<Slower>()), "1@11 2@11");
}
