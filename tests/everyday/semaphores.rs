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

fn pass_gate(seconds: f64) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        let _permit = yield_from!(acquire("gate", 1));
        sx.run(|cx| say(cx, name(cx)));
        yield wait::real_seconds(seconds);
    }
}

script!(Visitor = "visitor", |_| yield_from!(pass_gate(0.5)));

fn start_visitor(game: &mut Game, name: u32, home: Phase) {
    let visitor = game.add(name);
    game.co().start_script(Start::on(visitor).home(home), Visitor);
}

#[test]
fn a_permit_that_was_handed_to_a_loop_or_to_a_child_is_not_doubled_by_a_replay() {
    fn give_back(permit: Option<Permit>) -> impl Script {
        #[coroutine]
        move |_: Sx| {
            yield wait::seconds(0.1);
            drop(permit);
        }
    }
    script!(Warden = "warden", |_| {
        let permit = yield_from!(acquire("gate", 1));
        yield_from!(give_back(Some(permit)));
        let permit = yield_from!(acquire("gate", 1));
        yield_from!(timeout(1.0, give_back(Some(permit))));
        let permit = yield_from!(acquire("gate", 1));
        yield_from!(iterate(Some(permit), |permit| {
            #[coroutine]
            move |_: Sx| {
                yield_from!(give_back(permit));
                yield wait::seconds(0.2);
                Some(None)
            }
        }));
    });
    for arrival in 5..9 {
        let said = play(
            |co| co.register_script::<Warden>().register_script::<Visitor>(),
            9,
            |game, frame| match frame {
                1 => _ = game.co().start_script(Start::global(), Warden),
                _ if frame == arrival => start_visitor(game, 1, Phase::Update),
                _ => {}
            },
        );
        assert_eq!(said, format!("1@{arrival}"));
    }
}

#[test]
fn waiters_whose_phase_has_stopped_give_way_and_keep_their_order() {
    let said = play(
        |co| co.register_script::<Visitor>(),
        24,
        |game, frame| match frame {
            1 | 4 => start_visitor(game, frame, Phase::Update),
            2 | 3 => start_visitor(game, frame, Phase::FixedUpdate),
            5 => game.co().set_time_scale(0.0),
            15 => game.co().set_time_scale(1.0),
            _ => {}
        },
    );
    let names = Vec::from_iter(said.split(' ').map(|it| &it[..1]));
    assert!(names == ["1", "4", "2", "3"] && said.contains("4@8"), "{said}");
}

#[test]
fn a_patched_script_gets_its_permit_back_through_any_pause() {
    fn guard(door: Kept, is_patched: bool) -> impl Script {
        #[coroutine]
        move |sx: Sx| {
            let _slow = sx.hold_speed("others", 0.5);
            if is_patched {
                _ = sx.time();
            }
            yield_from!(on(door.0, pass_gate(0.5)));
        }
    }
    saved!(Old = "guard", |door: Kept| guard(door, false));
    saved!(New = "guard", |door: Kept| guard(door, true));
    for paused in [1, 2] {
        let mut game = Game::new(|co| co.register_script::<Old>().register_script::<Visitor>());
        let [door, owner] = [1, 2].map(|name| game.add(name));
        game.co().start_script(owner, Old { door: Kept(door) });
        start_visitor(&mut game, 3, Phase::Update);
        assert_eq!(game.tenths(2), "1@1");
        let entity = game.find(paused);
        game.co().pause(entity);

        let (mut game, _) =
            game.patched(|co| co.register_script::<New>().register_script::<Visitor>());
        assert_eq!(game.tenths(10), "");
        let entity = game.find(paused);
        game.co().unpause(entity);
        assert_eq!(game.tenths(10), "3@16");
    }
}

#[test]
fn a_call_that_a_patch_adds_gets_a_permit_only_if_that_is_free() {
    script!(Idler = "idler", |_| yield wait::forever());
    script!(Curious = "idler", |sx| {
        let got = ["gate", "well"].map(|name| sx.try_acquire(name, 1).is_some());
        sx.run(|cx| say(cx, format_args!("{got:?}")));
        yield wait::forever();
    });
    script!(Timed = "visitor", |sx| {
        _ = sx.time();
        yield_from!(pass_gate(0.5));
    });
    script!(Barging = "visitor", |_| yield wait::forever());
    let mut game = Game::new(|co| co.register_script::<Idler>().register_script::<Visitor>());
    game.co().start_script(Start::global(), Idler);
    start_visitor(&mut game, 1, Phase::Update);
    game.tenths(2);
    let (mut new, _) =
        game.patched(|co| co.register_script::<Curious>().register_script::<Timed>());
    assert_eq!(new.tenths(1), "[false, true]@2");

    let (_, problems) =
        game.patched(|co| co.register_script::<Idler>().register_script::<Barging>());
    assert!(
        problems[0]
            .to_string()
            .contains("permits that it has not come back to, and that others may now take: 1"),
        "{problems:?}"
    );
}

/// Three scripts that pass the gate in turn, saved while the first is inside. Gives what is said after a load by the new release.
fn pass_in_turn(
    old: Release,
    start: fn(&mut Coroutines, Start),
    new: Release,
) -> (String, Vec<Problem>) {
    let mut game = Game::new(old);
    for (name, home) in [(1, Phase::LateUpdate), (2, Phase::Update), (3, Phase::Update)] {
        let visitor = game.add(name);
        start(&mut game.co(), Start::on(visitor).home(home));
        game.tenths(1);
    }
    let (mut game, problems) = game.patched(new);
    (game.tenths(14), problems)
}

#[test]
fn a_patch_that_adds_or_removes_another_semaphore_lets_nobody_in_early() {
    script!(One = "visitor", |sx| {
        let _gate = yield_from!(acquire("gate", 1));
        sx.run(|cx| say(cx, name(cx)));
        yield wait::seconds(0.5);
    });
    script!(Two = "visitor", |sx| {
        let _well = yield_from!(acquire("well", 5));
        let _gate = yield_from!(acquire("gate", 1));
        sx.run(|cx| say(cx, name(cx)));
        yield wait::seconds(0.5);
    });
    script!(Trying = "visitor", |sx| {
        let _well = sx.try_acquire("well", 5).unwrap();
        let _gate = yield_from!(acquire("gate", 1));
        sx.run(|cx| say(cx, name(cx)));
        yield wait::seconds(0.5);
    });
    let [one, two, trying]: [Release; 3] = [
        |co| co.register_script::<One>(),
        |co| co.register_script::<Two>(),
        |co| co.register_script::<Trying>(),
    ];
    for new in [one, two, trying] {
        let from_one = pass_in_turn(one, |co, start| _ = co.start_script(start, One), new);
        let from_two = pass_in_turn(two, |co, start| _ = co.start_script(start, Two), new);
        for (said, problems) in [from_one, from_two] {
            assert_eq!(said, "2@7 3@12");
            assert!(
                !problems.iter().any(|it| it.to_string().contains("holds again")),
                "{problems:?}"
            );
        }
    }
}

#[test]
fn a_permit_that_a_patch_gives_back_to_its_old_holder_is_reported() {
    fn visit<const DROPS: bool, const READS: bool>() -> impl Script {
        #[coroutine]
        |sx: Sx| {
            _ = READS.then(|| sx.time());
            let permit = yield_from!(acquire("gate", 1));
            let _kept = (!DROPS).then_some(permit);
            yield wait::forever();
        }
    }
    script!(Brief = "visitor", |_| yield_from!(visit::<true, false>()));
    script!(Lasting = "visitor", |_| yield_from!(visit::<false, false>()));
    script!(Timed = "visitor", |_| yield_from!(visit::<false, true>()));
    for new in
        [(|co| co.register_script::<Lasting>()) as Release, |co| co.register_script::<Timed>()]
    {
        let (_, problems) = pass_in_turn(
            |co| co.register_script::<Brief>(),
            |co, start| _ = co.start_script(start, Brief),
            new,
        );
        assert_eq!(causes(&problems), [Cause::Diverged; 3]);
        assert!(
            problems.iter().all(|it| it.to_string().contains("now holds again")),
            "{problems:?}"
        );
    }
}
