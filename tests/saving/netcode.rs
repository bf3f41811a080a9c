//! A game with scripted enemies under ggrs: in its sync test, and between two peers and a spectator.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use ggrs::{GgrsError, GgrsRequest, PlayerType, SessionBuilder, SessionState};
use legion::IntoQuery;

use crate::game::*;

struct Netcode<S = Moment>(std::marker::PhantomData<S>);

impl<S: Clone + Send + Sync + 'static> ggrs::Config for Netcode<S> {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = S;
    type Address = usize;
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

script!(
    Spawner,
    "spawner",
    |sx| for wave in 0..sx.resource(|stage: &Stage| stage.counter) as u16 {
        let enemy = sx.spawn((Hp(5),));
        sx.start(
            Start::on(enemy).tag("enemies"),
            Enemy { wind_up: 0.1 + f32::from(wave % 5) * 0.07 },
        );
        yield wait::seconds(0.15);
    }
);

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

fn new_game() -> Game {
    Game::new(|co| co.register_script::<Enemy>().register_script::<Spawner>())
}

fn begin(game: &mut Game, enemies: u32) {
    game.stage().counter = enemies;
    game.co().start_script(Start::global(), Spawner);
}

/// Plays 600 frames. `load` answers a request to go back.
fn sync_test(load: fn(&mut Game, &Moment)) -> Result<Game, GgrsError> {
    let mut game = new_game();
    begin(&mut game, 60);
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

/// The packets that are on their way, each with the tick in which it arrives, its receiver and its sender.
struct Network {
    tick: u64,
    packets: Vec<(u64, usize, usize, ggrs::Message)>,
    rng: fastrand::Rng,
}

struct Socket(usize, Arc<Mutex<Network>>);

impl ggrs::NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &ggrs::Message, receiver: &usize) {
        let network = &mut *self.1.lock().unwrap();
        network.packets.push((
            network.tick + network.rng.u64(2..6),
            *receiver,
            self.0,
            message.clone(),
        ));
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, ggrs::Message)> {
        let Network { tick, packets, .. } = &mut *self.1.lock().unwrap();
        let arrived =
            packets.extract_if(.., |(due, receiver, ..)| due <= tick && *receiver == self.0);
        arrived.map(|(_, _, sender, message)| (sender, message)).collect()
    }
}

/// A peer or a spectator.
struct Member {
    game: Game,
    /// The latest checksum for each frame.
    checksums: BTreeMap<u64, u128>,
    rollbacks: usize,
}

impl Member {
    fn after_lobby(frames: usize) -> Self {
        let mut game = new_game();
        (0..frames).for_each(|_| game.frame(0.013));
        game.history.register::<u8>().register::<u16>();
        begin(&mut game, 2000);
        game.history.begin(&mut game.world, &mut game.resources).unwrap();
        Self { game, checksums: BTreeMap::new(), rollbacks: 0 }
    }

    fn handle(&mut self, requests: Vec<GgrsRequest<Netcode<()>>>) {
        let game = &mut self.game;
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    assert_eq!(game.record(), frame as u64);
                    cell.save(frame, None, None);
                }
                GgrsRequest::LoadGameState { frame, .. } => {
                    let problems = game.roll_back(frame as u64);
                    assert!(problems.iter().all(|it| it.cause == Cause::NewWorld), "{problems:?}");
                    self.rollbacks += 1;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    advance(game, inputs.iter().map(|(input, _)| *input));
                    inputs.iter().for_each(|(input, _)| meddle(game, *input));
                    let time = *game.resources.get::<Time>().unwrap();
                    self.checksums.insert(
                        time.frame(),
                        checksum(game) ^ u128::from(time.fixed_time().to_bits()),
                    );
                }
            }
        }
    }
}

/// After the last pass of a frame, some inputs remove an enemy or move it to another archetype.
fn meddle(game: &mut Game, input: u8) {
    let Some(&enemy) = <Entity>::query().iter(&game.world).nth(usize::from(input % 3)) else {
        return;
    };
    match input / 3 {
        10 => _ = game.world.remove(enemy),
        11 => game.world.entry(enemy).unwrap().add_component(input),
        12 => game.world.entry(enemy).unwrap().add_component(u16::from(input)),
        _ => {}
    }
}

#[test]
fn a_long_game_between_two_peers_and_a_spectator_agrees_in_every_frame() {
    const FRAMES: u64 = 10_000;
    let network = Arc::new(Mutex::new(Network {
        tick: 0,
        packets: Vec::new(),
        rng: fastrand::Rng::with_seed(1),
    }));
    // The network's time is counted in ticks, so a slow machine must not look like a lost connection.
    let builder = || {
        let builder = SessionBuilder::<Netcode<()>>::new().with_num_players(2).unwrap();
        builder.with_disconnect_timeout(std::time::Duration::from_secs(600))
    };
    let mut peers = [0, 1].map(|own| {
        let builder = builder().add_player(PlayerType::Local, own).unwrap();
        let builder = builder.add_player(PlayerType::Remote(1 - own), 1 - own).unwrap();
        let builder = if own == 0 {
            builder.add_player(PlayerType::Spectator(2), 2).unwrap()
        } else {
            builder
        };
        builder.start_p2p_session(Socket(own, network.clone())).unwrap()
    });
    let mut spectator = builder().start_spectator_session(0, Socket(2, network.clone()));
    let (mut members, mut rng) =
        ([100, 101, 7].map(Member::after_lobby), fastrand::Rng::with_seed(2));
    let mut inputs = [0; 2];

    while members[2].checksums.len() < FRAMES as usize + 20 {
        network.lock().unwrap().tick += 1;
        assert!(network.lock().unwrap().tick < 5 * FRAMES, "the session is stuck");
        for (own, peer) in peers.iter_mut().enumerate() {
            peer.poll_remote_clients();
            if peer.current_state() == SessionState::Running {
                inputs[own] = if rng.u8(..3) == 0 { rng.u8(..60) } else { inputs[own].max(40) };
                peer.add_local_input(own, inputs[own]).unwrap();
                members[own].handle(peer.advance_frame().unwrap());
            }
        }
        match spectator.advance_frame() {
            Ok(requests) => members[2].handle(requests),
            Err(GgrsError::NotSynchronized | GgrsError::PredictionThreshold) => {}
            Err(error) => panic!("{error}"),
        }
    }
    for frame in 1..=FRAMES {
        let [first, second, spectator] = members.each_ref().map(|member| member.checksums[&frame]);
        assert!(
            first == second && second == spectator,
            "frame {frame}: {first:x} {second:x} {spectator:x}"
        );
    }
    assert!(
        members[..2].iter().all(|peer| peer.rollbacks > 2000)
            && members[2].game.history.frames().is_none()
    );
    assert!((1..100).contains(&members[2].game.world.len()), "enemies should come and go");
}
