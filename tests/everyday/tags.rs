//! Tags that are registered by their type, and tags that hold an entity.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::game::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Wave(u32);

script!(Tick = "tick", |_| yield_from!(every(0.2, |cx| say(cx, name(cx)))));

fn release(co: &mut Coroutines) -> &mut Coroutines {
    co.register_script::<Tick>().register_tag_type::<Wave>("wave")
}

#[test]
fn one_registration_covers_every_value_of_a_type() {
    let said = play(release, 5, |game, frame| match frame {
        1 => {
            for name in [7, 80, 900] {
                let entity = game.add(name);
                game.co().start_script(Start::on(entity).tag(Wave(name)), Tick);
            }
            game.co().set_speed(Wave(900), 0.5);
        }
        4 => game.co().stop(Wave(7)),
        _ => {}
    });
    assert_eq!(said, "7@3 80@3 900@5 80@5");
}

#[test]
fn a_tank_and_its_turret_share_a_tag_that_is_not_the_tank() {
    let said = play(release, 7, |game, frame| {
        if frame == 1 {
            for names in [[1, 2], [3, 4]] {
                let parts @ [tank, _] = names.map(|name| game.add(name));
                parts.into_iter().for_each(|part| {
                    _ = game.co().start_script(Start::on(part).tag(Tag::of(tank, Wave(1))), Tick)
                });
            }
        }
        let [first, second] = [1, 3].map(|name| game.find(name));
        match frame {
            2 => [Wave(1).into(), (first, Wave(1)).into(), Tag::of(first, Wave(2)).into()]
                .map(|it: Target| game.co().stop(it))[0],
            4 => game.co().pause(Tag::of(first, Wave(1))),
            6 => game.co().stop(second),
            _ => {}
        }
    });
    assert_eq!(said, "1@3 2@3 3@3 4@3 3@5 4@5 4@7");
}

#[test]
fn a_type_that_is_not_registered_fails_where_it_is_first_used() {
    let mut game = Game::new(|co| co.register_script::<Tick>());
    let uses: [fn(&mut Coroutines); 4] = [
        |co| _ = co.start_script(Start::global().tag(Wave(1)), Tick),
        |co| co.pause(Wave(1)),
        |co| co.set_speed(Wave(1), 2.0),
        |co| co.skip_ahead(Wave(1), 1.0),
    ];
    for case in uses {
        let panic = catch_unwind(AssertUnwindSafe(|| case(&mut game.co()))).unwrap_err();
        assert!(
            panic
                .downcast_ref::<String>()
                .unwrap()
                .contains("Wave(1); register its type with `Coroutines::register_tag_type`")
        );
    }
    // An ordinary coroutine is not saved, so it may have any tag.
    game.co().start(Start::global().tag(Wave(1)).cosmetic(), segue::wait::forever());
    assert_eq!(game.co().len(), 1);
    assert_eq!(game.patched(release).1, []);
}

#[test]
fn a_tag_that_no_longer_decodes_is_reported() {
    let mut game = Game::new(release);
    let entity = game.add(1);
    game.co().start_script(Start::on(entity).tag(Wave(300)), Tick);
    let (mut new, problems) =
        game.patched(|co| co.register_script::<Tick>().register_tag_type::<u8>("wave"));
    assert_eq!((causes(&problems), new.tenths(3)), (vec![Cause::UnknownTag], "1@3".into()));
}
