//! Scripts in inspections, failures and profiles.

use crate::game::*;

const FIRST: u32 = line!();

saved!(Guard = "guard", |fails: bool| watch(fails));
fn watch(fails: bool) -> impl Script<Option<Guard>> {
    #[coroutine]
    move |_: Sx| {
        yield wait::next_frame();
        if fails {
            yield_from!(timeout(1.0, trip()));
        }
        Some(Guard { fails })
    }
}

fn trip() -> impl Script {
    #[coroutine]
    |_: Sx| panic!("tripped")
}

script!(Queue = "queue", |_| {
    let _permit = yield_from!(acquire("door", 1));
    yield wait::forever();
});

fn release(co: &mut Coroutines) -> &mut Coroutines {
    co.register_script::<Guard>().register_script::<Queue>()
}

#[test]
fn a_script_has_its_name_and_its_line_and_grows_old_through_checkpoints_and_loads() {
    let mut game = Game::new(release);
    let (_, started) = (game.co().start_script(Start::global(), Guard { fails: false }), line!());
    game.tenths(11);
    let row = |age| {
        format!("guard (script), {age} s at {}:{}: waits for the next frame", file!(), FIRST + 6)
    };
    assert_eq!(
        game.co().inspect().to_string(),
        format!("{}  (started at {}:{started})\n", row("1.0"), file!())
    );

    let mut loaded = game.patched(release).0;
    loaded.tenths(5);
    let now = loaded.record();
    loaded.tenths(3);
    loaded.roll_back(now);
    let inspection = loaded.co().inspect();
    assert!(
        inspection.to_string().starts_with(&row("1.5"))
            && inspection.iter().all(|row| row.is_script)
    );
}

#[test]
fn a_script_fails_with_its_name_and_the_users_lines() {
    let mut game = Game::new(release);
    let (_, started) = (game.co().start_script(Start::global(), Guard { fails: true }), line!());
    (0..2).for_each(|_| game.frame(0.1));
    let failure = game.co().take_failures().remove(0);
    let calls =
        Vec::from_iter(failure.calls.iter().map(|(name, at)| (*name, at.file(), at.line())));
    assert_eq!(
        calls,
        [
            ("trip", file!(), FIRST + 8),
            ("timeout", file!(), FIRST + 8),
            ("guard", file!(), started)
        ]
    );
}

#[test]
fn a_wait_for_a_permit_names_the_holder_after_a_load_too() {
    let mut game = Game::new(release);
    let ids = [(); 2].map(|()| game.co().start_script(Start::global(), Queue));
    game.tenths(1);
    for mut game in [game.patched(release).0, game] {
        let waiter = game.co().inspect().iter().last().cloned().unwrap();
        let holders = Vec::from_iter(
            waiter.permits.iter().map(|it| (it.holder, it.holder_name, it.location.file())),
        );
        assert_eq!((waiter.id, holders), (ids[1], vec![(Some(ids[0]), Some("queue"), file!())]));
    }
}

#[test]
fn a_profile_counts_a_script_under_its_name() {
    let mut game = Game::new(release);
    game.co().start_script(Start::global(), Guard { fails: false });
    let profile = game.co().profile();
    game.tenths(3);
    let rows = profile.rows();
    assert!(
        rows.iter().map(|row| (row.name, row.slowest_at.file())).eq([("guard", file!())]),
        "{profile}"
    );
}

#[test]
fn a_rollback_leaves_the_age_of_an_ordinary_coroutine_as_it_was() {
    let mut game = Game::new(release);
    game.co().start(Start::global().cosmetic(), segue::wait::forever());
    for _ in 0..10 {
        let now = game.record();
        game.tenths(3);
        game.roll_back(now);
        game.tenths(4);
    }
    assert!((game.co().inspect().iter().next().unwrap().waited - 4.0).abs() < 1e-3);
}
