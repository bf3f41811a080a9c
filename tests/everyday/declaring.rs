//! `saved!`.

use crate::game::*;

saved!(Count = "count", |left: u8| count(left));
fn count(mut left: u8) -> impl Script<Option<Count>> {
    #[coroutine]
    move |sx: Sx| {
        yield wait::seconds(0.2);
        left = left.checked_sub(1)?;
        sx.run(|cx| say(cx, left));
        Some(Count { left })
    }
}

saved!(Hum = "hum", || timeout(0.5, every(0.2, |cx| say(cx, "hum"))));

#[test]
fn only_a_result_of_its_own_type_is_a_checkpoint() {
    let said = play(
        |co| co.register_script::<Count>().register_script::<Hum>(),
        12,
        |game, frame| match frame {
            1 => _ = game.co().start_script(Start::global(), Count { left: 2 }),
            6 => _ = game.co().start_script(Start::global(), Hum),
            12 => assert!(game.co().is_empty()),
            _ => {}
        },
    );
    assert_eq!(said, "1@3 0@5 hum@8 hum@10");
}

#[test]
fn a_patch_can_rename_a_script_and_give_it_a_parameter() {
    saved!(Drone = "drone", |#[serde(default)] pitch: u8| drone(pitch); const FORMER_NAMES: &[&str] = &["hum"];);
    fn drone(pitch: u8) -> impl Script<Option<()>> {
        timeout(0.5, every(0.2, move |cx| say(cx, pitch)))
    }
    let mut game = Game::new(|co| co.register_script::<Hum>());
    game.co().start_script(Start::global(), Hum);
    assert_eq!(game.tenths(3), "hum@3");
    let (mut new, problems) = game.patched(|co| co.register_script::<Drone>());
    assert_eq!((problems, new.tenths(9)), (Vec::new(), "0@5".into()));
}

#[test]
fn a_combinator_that_is_a_whole_script_waits_on_the_line_of_its_declaration() {
    const LINE: u32 = line!() + 1;
    saved!(Fuse = "fuse", || timeout(9.0, every(1.0, |_| ())));
    let release: Release = |co| co.register_script::<Fuse>();
    let mut game = Game::new(release);
    game.co().start_script(Start::global(), Fuse);
    game.tenths(11);
    for mut game in [game.patched(release).0, game] {
        let rows = game.co().inspect();
        let waits = Vec::from_iter(
            rows.iter().map(|row| (row.waits_at.unwrap().line(), row.waited.round())),
        );
        assert_eq!(waits, [(LINE, 1.0); 2]);
    }
}
