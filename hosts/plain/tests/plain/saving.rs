use segue_plain::save::Cause;
use segue_plain::save::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Enemy, Field, say};

/// It wastes away, and then puts a successor in its own slot.
#[derive(Serialize, Deserialize)]
struct Waste {
    next_hp: u32,
}

impl Saved for Waste {
    const NAME: &'static str = "waste";

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        move |sx: Sx| {
            let _last_words = sx.defer(|cx| say(cx, cx.try_with(|enemy: &Enemy| enemy.hp)));
            while sx.with(|enemy: &Enemy| enemy.hp) > 0 {
                yield wait::seconds(0.2);
                sx.with(|enemy: &mut Enemy| enemy.hp -= 1);
            }
            let (slot, next_hp) = (sx.entity(), self.next_hp);
            sx.world(|field: &mut Field| field.put(slot.0 as usize, next_hp));
            sx.start(slot, Self { next_hp: next_hp % 3 + 1 });
            yield wait::forever();
            None
        }
    }
}

fn new_game() -> (Field, Coroutines) {
    let (mut field, mut co) = crate::new_game();
    co.register_script::<Waste>();
    for slot in 0..3 {
        co.start_script(field.put(slot, slot as u32 + 1), Waste { next_hp: 2 });
    }
    (field, co)
}

/// Plays a frame, after which the game itself sometimes replaces an enemy.
fn frame(field: &mut Field, co: &mut Coroutines) -> (String, Field) {
    let (said, number) = (field.tenths(co, 1), co.time().frame());
    if number % 7 == 0 {
        let slot = field.put(1, 2);
        if number % 14 == 0 {
            co.start_script(slot, Waste { next_hp: 1 });
        }
    }
    (said, field.clone())
}

fn play(mut disturb: impl FnMut(&mut Field, &mut Coroutines)) -> Vec<(String, Field)> {
    let (mut field, mut co) = new_game();
    let frame = |_| {
        disturb(&mut field, &mut co);
        frame(&mut field, &mut co)
    };
    (0..60).map(frame).collect()
}

#[test]
fn a_game_plays_the_same_if_it_is_loaded_replayed_or_rolled_back_in_every_frame() {
    let expected = play(|_, _| ());
    assert!(expected.iter().filter(|(said, _)| said.contains("None")).count() > 20);
    let loaded = play(|field, co| {
        let (file, left_out) = co.save_bytes(field).unwrap();
        (*field, *co) = new_game();
        field.tenths(co, 3);
        assert_eq!((left_out, co.load_bytes(&file, field)), (Vec::new(), Ok(Vec::new())));
    });
    loaded.iter().zip(&expected).for_each(|(loaded, expected)| assert_eq!(loaded, expected));
    assert_eq!(play(|field, co| assert_eq!(co.replay_all(field), Ok(Vec::new()))), expected);
    let mut history = History::new(4);
    let rolled_back = play(|field, co| {
        let now = history.record(co, field).unwrap();
        (0..1 + now % 6).for_each(|_| _ = frame(field, co));
        assert_eq!(history.roll_back(now, co, field), Ok(Vec::new()));
    });
    assert_eq!(rolled_back, expected);
}

#[test]
fn after_a_rewind_ordinary_coroutines_live_on_the_objects_that_are_still_the_same() {
    let ((mut field, mut co), mut history) = (crate::new_game(), History::new(4));
    let slots = [0, 1].map(|slot| field.put(slot, 1));
    let before = history.record(&mut co, &field).unwrap();
    field.put(1, 2);
    let [kept, lost] = slots.map(|slot| {
        co.start(slot, segue_plain::every(0.1, |cx| cx.with(|enemy: &mut Enemy| enemy.hp += 1)))
    });
    field.tenths(&mut co, 3);
    history.rewind(before, &mut co, &mut field).unwrap();
    field.tenths(&mut co, 2);
    assert!(co.is_alive(kept) && !co.is_alive(lost));
    assert_eq!(
        field.slots.each_ref().map(|it| it.as_ref().map(|enemy| enemy.hp)),
        [Some(3), Some(1), None]
    );
    field.slots[0] = None;
    field.tenths(&mut co, 1);
    assert!(co.is_empty());
}

#[test]
fn a_file_names_what_it_leaves_out_and_a_damaged_one_touches_nothing() {
    let ((mut field, mut co), path) =
        (new_game(), std::env::temp_dir().join(format!("plain-{}.save", std::process::id())));
    let music = co.start(Start::global(), segue_plain::wait::forever());
    assert_eq!(co.save(&path, &field).unwrap()[0].cause, Cause::NotAScript);
    let file = std::fs::read(&path).unwrap();
    for length in 0..file.len() - 1 {
        assert!(co.load_bytes(&file[..length], &mut field).is_err() && co.is_alive(music));
    }
    assert_eq!(co.load(&path, &mut field).unwrap()[0].cause, Cause::NotAScript);
    std::fs::remove_file(path).unwrap();
}
