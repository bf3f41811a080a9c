//! The memory that scripts and their journals take.

use crate::counting::{bytes_held, calls_in};
use crate::game::*;
use crate::restoring::{Duel, Nap, nap_and_frost};

script!(Sentry, "sentry", |_| {
    select! {
        () = wait::until(|cx| cx.with(|hp: &Hp| hp.0 == 0)) => {}
        () = tween(1000.0, |cx, t| cx.with(|hp: &mut Hp| hp.0 = 1 + t as u32)) => {}
        () = every(0.1, |cx| cx.with(|hp: &mut Hp| hp.0 = 1)) => {}
    }
});

#[test]
fn conditions_tweens_and_repeats_add_nothing_to_the_journal() {
    let mut game = Game::new(|co| co.register_script::<Sentry>());
    let actor = game.actor(1);
    game.co().start_script(actor, Sentry);
    let sizes = [500, 1000].map(|frames| {
        game.tenths(frames);
        game.save(Format::Bincode).len()
    });
    assert_eq!(sizes[0], sizes[1]);
}

script!(Spark, "spark" receives "hit", |sx| {
    yield_from!(timeout(0.3, recv::<Hit>()));
    sx.with(|hp: &mut Hp| hp.0 += 1);
    yield wait::next_frame();
});

#[test]
fn a_warm_game_of_scripts_does_not_allocate() {
    let mut game = Game::new(|co| co.register_script::<Spark>());
    let actor = game.actor(0);
    let mut play = || {
        for frame in 0..200 {
            let id = game.co().start_script(actor, Spark);
            if frame % 2 == 0 {
                game.co().send(id, Hit(frame));
            }
            game.frame(0.1);
        }
    };
    (0..10).for_each(|_| play());
    assert_eq!(calls_in(play), 0);
    game.tenths(5);
    assert_eq!(game.world.entry_ref(actor).unwrap().get_component(), Ok(&Hp(2200)));
}

#[test]
fn shrinking_gives_back_the_memory_of_ended_scripts_and_keeps_the_rest() {
    let mut game = Game::new(|co| nap_and_frost(co).register_script::<Duel>());
    game.co().start_script(Start::global(), Nap);
    game.tenths(1);
    let (moment, before) = (game.remember(), bytes_held());
    (0..5000).for_each(|_| _ = game.co().start_script(Start::global().tag("crowd"), Duel));
    game.tenths(1);
    (0..5).for_each(|hit| game.co().send("crowd", Hit(hit)));
    game.snapshot();
    game.tenths(1);
    game.co().shrink_to_fit();
    assert!(bytes_held() - before < 400_000, "{} bytes", bytes_held() - before);
    let later = game.remember();
    for moment in [moment, later] {
        game.rewind(&moment);
        assert_eq!(game.tenths(20), "awake@11");
    }
}
