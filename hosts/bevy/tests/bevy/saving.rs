use bevy_app::prelude::*;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use segue::save::prelude::*;
use segue::save::{Cause, Problem, Value};
use serde::{Deserialize, Serialize};

use crate::game::Game;

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Hp(i32);

#[derive(Component, Serialize, Deserialize)]
struct Foe(#[entities] Entity, u64);

#[derive(Resource, Serialize, Deserialize)]
struct Leader(SavedEntity);

/// It spawns a pet, and then hits its victim and heals the pet by turns, in fixed steps.
#[derive(Serialize, Deserialize)]
struct Hunt(SavedEntity);

impl Saved for Hunt {
    const NAME: &'static str = "hunt";

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        move |sx: Sx| {
            let pet = sx.spawn((Persistent, Hp(1000)));
            for _ in 0..5 {
                yield wait::seconds(0.25);
                sx.with_entity(self.0.0, |hp: &mut Hp| hp.0 -= 1);
                yield wait::seconds(0.1);
                sx.with_entity(pet, |hp: &mut Hp| hp.0 += 1);
            }
            sx.despawn(pet);
            None
        }
    }
}

fn empty() -> (Game, Saver) {
    let (game, mut saver) = (Game::new(Config::new()), Saver::new());
    game.co().register_script::<Hunt>();
    saver.register::<Hp>("hp").register::<Foe>("foe").register_resource::<Leader>("leader");
    (game, saver)
}

/// It gives the hunter and its victim too.
fn hunt() -> (Game, Saver, [Entity; 2]) {
    let (mut game, saver) = empty();
    let victim = game.world.push((Persistent, Hp(50)));
    let hunter = game.world.push((Persistent, Hp(500), Foe(victim, u64::MAX)));
    game.bevy().insert_resource(Leader(hunter.into()));
    game.co().start_script(Start::on(hunter).home(Phase::FixedUpdate), Hunt(victim.into()));
    game.run(17, 0.033);
    (game, saver, [hunter, victim])
}

/// For each frame: the health of the leader's foe, and everybody's.
fn play(game: &mut Game, frames: usize) -> Vec<(i32, Vec<i32>)> {
    let frame = |_| {
        game.run(1, 0.033);
        let world = game.bevy();
        let foe = world.get::<Foe>(world.resource::<Leader>().0.0).unwrap().0;
        let mut all = Vec::from_iter(world.query::<&Hp>().iter(world).map(|hp| hp.0));
        all.sort_unstable();
        (world.get::<Hp>(foe).unwrap().0, all)
    };
    (0..frames).map(frame).collect()
}

fn causes(problems: &[Problem]) -> Vec<Cause> {
    problems.iter().map(|problem| problem.cause).collect()
}

#[test]
fn a_load_maps_the_entities_of_scripts_components_and_resources() {
    let (mut game, saver, [hunter, _]) = hunt();
    let (file, left_out) = saver.save_bytes(game.bevy()).unwrap();
    let expected = play(&mut game, 60);
    assert_eq!((left_out, expected.last()), (Vec::new(), Some(&(45, vec![45, 500]))));

    let (mut other, _) = empty();
    other.world.extend([(); 7]);
    for game in [&mut other, &mut game] {
        assert_eq!(saver.load_bytes(&file, game.bevy()), Ok(Vec::new()));
        assert_ne!(game.bevy().resource::<Leader>().0.0, hunter);
        assert_eq!(play(game, 60), expected);
    }
}

#[test]
fn a_rollback_maps_the_entities_that_it_has_to_respawn_however_often() {
    let (mut game, saver, _) = hunt();
    let (mut twin, ..) = hunt();
    let (mut history, expected) = (History::new(8, &saver), play(&mut twin, 60));
    for (at, expected) in expected.iter().enumerate() {
        let now = history.record(game.bevy()).unwrap();
        for _ in 0..2 {
            play(&mut game, 2);
            let all =
                Vec::from_iter(game.bevy().query_filtered::<Entity, With<Hp>>().iter(game.bevy()));
            game.world.remove(all[at % all.len()]);
            game.world.push((Persistent, Hp(-1)));
            game.run(at % 2, 0.033);
            history.record(game.bevy()).unwrap();
            assert_eq!(history.roll_back(now, game.bevy()), Ok(Vec::new()));
        }
        assert_eq!(&play(&mut game, 1)[0], expected, "frame {at}");
    }
}

#[test]
fn a_rollback_leaves_alone_what_has_not_changed_and_reports_what_it_cannot_bring_back() {
    #[derive(Component)]
    struct Sprite;

    let (mut game, saver, [hunter, victim]) = hunt();
    [hunter, victim].into_iter().for_each(|entity| game.set(entity, Sprite));
    let mut history = History::new(8, &saver);
    let before = history.record(game.bevy()).unwrap();
    game.set(hunter, Disabled);
    game.world.remove(victim);
    game.tenths(1);
    game.bevy().clear_trackers();
    let problems = history.rewind(before, game.bevy()).unwrap();
    let hunter = game.bevy().entity(hunter);
    assert!(
        hunter.contains::<Sprite>()
            && !hunter.contains::<Disabled>()
            && !hunter.get_ref::<Hp>().unwrap().is_changed()
    );
    assert!(
        causes(&problems) == [Cause::UnknownComponent] && problems[0].name.ends_with("Sprite"),
        "{problems:?}"
    );
    assert_eq!(play(&mut game, 60), play(&mut hunt().0, 60));
}

#[test]
fn children_keep_their_order_and_a_disabled_owner_stays_paused() {
    let (mut game, saver, [hunter, victim]) = hunt();
    let children = [
        game.world.push((Persistent, Hp(1))),
        game.world.push((Persistent, Hp(2), Foe(victim, 0))),
        game.world.push((Persistent, Hp(3))),
    ];
    game.bevy()
        .entity_mut(hunter)
        .add_children(&[children[2], children[1], children[0]])
        .insert(Disabled);
    game.tenths(3);
    let (file, left_out) = saver.save_bytes(game.bevy()).unwrap();
    let (mut other, _) = empty();
    assert_eq!((left_out, saver.load_bytes(&file, other.bevy())), (Vec::new(), Ok(Vec::new())));
    let [expected, loaded] = [game, other].map(|mut game| {
        let paused = play(&mut game, 20);
        let world = game.bevy();
        let hunter = world.resource::<Leader>().0.0;
        let order = Vec::from_iter(
            world
                .get::<Children>(hunter)
                .unwrap()
                .iter()
                .map(|child| world.get::<Hp>(child).unwrap().0),
        );
        world.entity_mut(hunter).remove::<Disabled>();
        (order, paused, play(&mut game, 60))
    });
    assert_eq!(
        (&loaded, &loaded.0[..], &loaded.1[0]),
        (&expected, &[3, 2, 1][..], &expected.1[19])
    );
}

#[test]
fn an_entity_that_could_not_be_mapped_is_refused_or_reported() {
    #[derive(Component, Serialize, Deserialize)]
    struct Pair(#[entities] Entity, Vec<Entity>, u32);

    let (mut game, mut saver, [hunter, victim]) = hunt();
    saver.register::<Pair>("pair");
    game.set(hunter, Pair(victim, vec![victim], 0));
    let error = saver.save_bytes(game.bevy()).unwrap_err().to_string();
    assert!(error.contains("`pair`") && error.contains("#[entities]"), "{error}");
    assert_eq!(History::new(2, &saver).record(game.bevy()).unwrap_err().to_string(), error);

    let camera = game.world.push(());
    game.set(hunter, Pair(camera, Vec::new(), victim.to_bits() as u32));
    game.co().start_script(camera, Hunt(victim.into()));
    let lamp = game.world.push(());
    game.co().start_script(victim, Hunt(lamp.into()));
    game.tenths(1);
    let (file, left_out) = saver.save_bytes(game.bevy()).unwrap();
    assert_eq!(causes(&left_out), [Cause::UnsavedEntity; 2]);
    let problems = saver.load_bytes(&file, game.bevy()).unwrap();
    assert_eq!(
        causes(&problems),
        [Cause::UnsavedEntity, Cause::UnsavedEntity, Cause::MissingOwner]
    );
    let pointed = game.bevy().query::<&Pair>().single(game.bevy()).unwrap().0;
    game.world.extend([(); 300]);
    assert!(game.bevy().get_entity(pointed).is_err());
}

#[test]
fn a_script_cannot_keep_a_bare_entity() {
    struct Probe<T>(Option<T>);

    trait Refused {
        fn is_value(&self) -> bool {
            false
        }
    }

    impl<T> Refused for Probe<T> {}

    impl<T: Value> Probe<T> {
        fn is_value(&self) -> bool {
            true
        }
    }

    assert!(
        Probe::<Vec<SavedEntity>>(None).is_value()
            && !Probe::<Vec<Entity>>(None).is_value()
            && !Probe::<Foe>(None).is_value()
    );
}

#[test]
fn a_load_that_fails_touches_nothing() {
    let (mut game, saver, _) = hunt();
    let (file, count) =
        (saver.save_bytes(game.bevy()).unwrap().0, game.bevy().iter_entities().count());
    let mut damaged = file.clone();
    damaged[40] ^= 1;
    assert!(saver.load_bytes(&damaged, game.bevy()).unwrap_err().to_string().contains("checksum"));
    assert!(
        Saver::new()
            .load_bytes(&file, game.bevy())
            .unwrap_err()
            .to_string()
            .contains("`hp` is in the save")
    );
    assert_eq!(game.bevy().iter_entities().count(), count);
    assert_eq!(play(&mut game, 60), play(&mut hunt().0, 60));
}

#[test]
fn an_unregistered_component_is_refused_or_reported_unless_it_is_required() {
    #[derive(Component, Default)]
    struct Shadow;

    #[derive(Component, Serialize, Deserialize)]
    #[require(Shadow)]
    struct Body;

    let (mut game, mut saver, [hunter, _]) = hunt();
    game.set(hunter, Body);
    assert!(
        saver
            .save_bytes(game.bevy())
            .unwrap_err()
            .to_string()
            .contains("Body`, which is not registered")
    );
    assert_eq!(
        causes(&saver.clone().skip_unknown().save_bytes(game.bevy()).unwrap().1),
        [Cause::UnknownComponent; 2]
    );
    assert_eq!(saver.register::<Body>("body").save_bytes(game.bevy()).unwrap().1, []);
}

#[test]
fn saving_works_in_last_and_is_refused_in_the_middle_of_a_frame() {
    let ((mut game, saver, _), log) = (hunt(), crate::game::Log::default());
    let save = || {
        let (saver, log) = (saver.clone(), log.clone());
        move |world: &mut World| {
            log.say(
                saver
                    .save_bytes(world)
                    .map_err(|error| error.to_string().contains("`Last`"))
                    .map(|_| "saved")
                    .unwrap_or_else(|is_clear| if is_clear { "refused" } else { "?" }),
            )
        }
    };
    game.app().add_systems(Update, save()).add_systems(Last, save());
    game.tenths(1);
    assert_eq!(
        (log.take().as_str(), segue::save::replay_all(game.bevy())),
        ("refused saved", Ok(Vec::new()))
    );
}

#[test]
fn a_required_component_that_has_been_removed_stays_removed() {
    #[derive(Component, Default, Serialize, Deserialize)]
    struct Shield;

    #[derive(Component, Serialize, Deserialize)]
    #[require(Shield)]
    struct Knight;

    let ((mut game, mut saver), (mut other, _)) = (empty(), empty());
    saver.register::<Knight>("knight").register::<Shield>("shield");
    let knight = game.world.push((Persistent, Knight));
    game.bevy().entity_mut(knight).remove::<Shield>();
    saver.load_bytes(&saver.save_bytes(game.bevy()).unwrap().0, other.bevy()).unwrap();
    assert_eq!(
        other.bevy().query::<(&Knight, Has<Shield>)>().single(other.bevy()).map(|it| it.1).ok(),
        Some(false)
    );
}
