//! A game with scripted enemies under ggrs, which rolls back in every frame and compares checksums.

use std::hash::{DefaultHasher, Hash, Hasher};

use ggrs::{GgrsError, GgrsRequest, SessionBuilder};
use legion::IntoQuery;

use crate::game::*;

struct Netcode;

impl ggrs::Config for Netcode {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = Moment;
    type Address = ();
}

/// Changes the counter, so that it depends on the order of these calls.
fn strike(cx: Ctx, force: u32) {
    cx.resource(|stage: &mut Stage| stage.counter = (stage.counter * 31 + force) % 1_000_003);
}

/// Winds up and strikes until it dies. A hit stuns it, and slows the others for that time.
#[derive(Serialize, Deserialize)]
struct Enemy {
    wind_up: f32,
}

impl Saved for Enemy {
    const NAME: &'static str = "enemy";
    const VERSION: u32 = 1;
    const RECEIVES: &'static [&'static str] = &[Hit::NAME];

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        move |sx: Sx| {
            select! {
                () = wait::until(|cx| cx.with(|hp: &Hp| hp.0 == 0)) => {
                    sx.despawn(sx.entity());
                    return None;
                }
                Hit(force) = recv::<Hit>() => {
                    sx.with(|hp: &mut Hp| hp.0 = hp.0.saturating_sub(force));
                    let _shock = sx.hold_speed("enemies", 0.7);
                    yield wait::seconds(0.1);
                }
                () = no_drift(attack(self.wind_up)) => {}
            }
            Some(self)
        }
    }
}

fn attack(wind_up: f32) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        let _lower_guard = sx.defer(|cx| strike(cx, 1));
        yield_from!(tween(wind_up, |cx, t| strike(cx, (t * 100.0) as u32)));
        for _ in 0..3 {
            yield wait::seconds(0.05);
            sx.run(|cx| strike(cx, cx.with(|hp: &Hp| hp.0)));
        }
    }
}

script!(Spawner, "spawner", |sx| for wave in 0..60_u16 {
    let enemy = sx.spawn((Hp(5),));
    sx.start(Start::on(enemy).tag("enemies"), Enemy { wind_up: 0.1 + f32::from(wave % 5) * 0.07 });
    yield wait::seconds(0.15);
});

/// Each player hits the enemy that their input picks, if it picks one.
fn advance(game: &mut Game, inputs: impl Iterator<Item = u8>) {
    let enemies = Vec::from_iter(<Entity>::query().iter(&game.world).copied());
    for &enemy in inputs.filter_map(|input| enemies.get(usize::from(input))) {
        game.co().send(enemy, Hit(2));
    }
    game.frame(1.0 / 60.0);
}

fn checksum(game: &Game) -> u128 {
    let mut hasher = DefaultHasher::new();
    <&Hp>::query().iter(&game.world).for_each(|hp| hp.0.hash(&mut hasher));
    (game.stage().counter, game.co().len()).hash(&mut hasher);
    hasher.finish().into()
}

/// Plays 600 frames. `load` answers a request to go back.
fn sync_test(load: fn(&mut Game, &Moment)) -> Result<Game, GgrsError> {
    let mut game = Game::new(|co| co.register_script::<Enemy>().register_script::<Spawner>());
    game.co().start_script(Start::global(), Spawner);
    let builder = SessionBuilder::<Netcode>::new().with_num_players(2)?.with_check_distance(7);
    let (mut session, mut rng) = (builder.start_synctest_session()?, fastrand::Rng::with_seed(1));
    for _ in 0..600 {
        (0..2).try_for_each(|player| session.add_local_input(player, rng.u8(..100)))?;
        for request in session.advance_frame()? {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    cell.save(frame, Some(game.remember()), Some(checksum(&game)));
                }
                GgrsRequest::LoadGameState { cell, .. } => load(&mut game, &cell.load().unwrap()),
                GgrsRequest::AdvanceFrame { inputs } => {
                    advance(&mut game, inputs.into_iter().map(|(input, _)| input));
                }
            }
        }
    }
    Ok(game)
}

#[test]
fn a_game_of_scripts_passes_the_sync_test_at_a_distance_of_7() {
    let game = sync_test(Game::rewind).unwrap();
    assert_eq!(game.resources.get::<Time>().unwrap().frame(), 600);
    assert!((1..40).contains(&game.world.len()), "{} of 60 enemies live", game.world.len());
}

#[test]
fn the_sync_test_fails_if_the_scripts_are_not_restored() {
    let result = sync_test(Game::rewind_all_but_scripts);
    assert!(matches!(result, Err(GgrsError::MismatchedChecksum { .. })));
}
