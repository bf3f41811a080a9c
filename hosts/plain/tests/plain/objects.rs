use segue_plain::prelude::*;

use crate::{Enemy, Field, new_game, say};

/// Its cleanup says what it can see of its owner.
fn haunt() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        let _cleanup = cx.defer(|cx| say(cx, cx.try_with(|enemy: &Enemy| enemy.hp)));
        yield wait::forever();
    }
}

#[test]
fn a_new_object_in_a_freed_slot_has_nothing_of_the_old_one() {
    for was_stopped_before in [false, true] {
        let (mut field, mut co) = new_game();
        let slot = field.put(0, 1);
        let old = co.start(slot, haunt());
        co.start(Start::global(), race(wait::despawned(slot), wait::forever()));
        field.tenths(&mut co, 1);
        co.pause(slot);
        if was_stopped_before {
            co.stop(old);
        }
        field.put(0, 2);
        let new = co.start(slot, every(0.2, |cx| say(cx, cx.with(|enemy: &Enemy| enemy.hp))));
        assert_eq!(field.tenths(&mut co, 3), "None@2 2@4");
        assert!(!co.is_alive(old) && co.is_alive(new) && co.len() == 1);
    }
}

#[test]
fn a_closure_that_replaces_its_object_stops_that_object_s_coroutines_at_once() {
    let (mut field, mut co) = new_game();
    let slot = field.put(0, 1);
    let ghost = co.start_now(&mut field, slot, haunt());
    let replace = move |cx: Ctx| {
        cx.with_entity(slot, |enemy: &mut Enemy| *enemy = enemy.clone());
        say(cx, cx.is_alive(ghost));
    };
    co.start(Start::global(), after(0.0, replace));
    assert_eq!(field.tenths(&mut co, 2), "false@2 None@2");
}

#[test]
fn an_object_that_is_dropped_long_after_it_has_left_does_not_stop_its_successor() {
    let (mut field, mut co) = new_game();
    let slot = field.put(0, 1);
    co.start_now(&mut field, slot, haunt());
    let corpse = field.slots[0].take();
    field.put(0, 2);
    let new = co.start(slot, after(0.2, |cx| say(cx, cx.with(|enemy: &Enemy| enemy.hp))));
    let said = field.tenths(&mut co, 1);
    drop(corpse);
    assert!(co.is_alive(new));
    assert_eq!([said, field.tenths(&mut co, 3)], ["None@1", "2@3"]);
}

#[test]
fn each_scheduler_hears_of_a_drop() {
    let ((mut field, mut co), mut menus) = (new_game(), Coroutines::new());
    let slot = field.put(0, 1);
    [&mut co, &mut menus].into_iter().for_each(|co| _ = co.start_now(&mut field, slot, haunt()));
    field.slots[0] = None;
    assert_eq!([field.tenths(&mut co, 1), field.tenths(&mut menus, 1)], ["None@1"; 2]);
}

#[test]
fn slips_are_refused_by_name() {
    struct Other;
    impl Game for Other {}

    let (mut field, mut co) = (Field::default(), Coroutines::new());
    let slips: [fn(Ctx); 3] = [
        |cx| cx.with(|_: &Enemy| cx.with(|_: &Enemy| ())),
        |cx| cx.with(|_: &u8| ()),
        |cx| cx.world(|_: &mut Other| ()),
    ];
    for slip in slips {
        co.start(field.put(0, 1), after(0.0, slip));
        field.tenths(&mut co, 2);
    }
    co.remote().post(|field: &mut Field| field.said.push("posted".into())).unwrap();
    assert_eq!(field.tenths(&mut co, 1), "posted");
    let (failures, parts) = (co.take_failures(), ["use one `cx.world`", "gives no `u8`", "Other`"]);
    assert!(
        failures.len() == 3
            && failures.iter().zip(parts).all(|(it, part)| it.message.contains(part)),
        "{failures:?}"
    );
}

#[test]
#[cfg(feature = "hecs")]
fn a_hecs_entity_is_not_a_target_until_it_is_converted() {
    struct Probe<T>(T);

    trait Refused {
        fn is_target(&self) -> bool {
            false
        }
    }

    impl<T> Refused for Probe<T> {}

    impl<T: Into<segue_plain::Target>> Probe<T> {
        fn is_target(&self) -> bool {
            true
        }
    }

    let entity = hecs::World::new().spawn(());
    assert!(
        !Probe(entity).is_target()
            && !Probe((entity, "tag")).is_target()
            && Probe(Entity::from(entity)).is_target()
    );
}
