//! Whole games in files: what a patch does to their components, what they leave out, and how they are written.

use std::path::PathBuf;
use std::{env, fs, process};

use legion::IntoQuery;
use legion::serialize::UnknownType;
use legion::storage::Component;
use segue::save::{Value, add_checksum, verify_checksum};

use crate::game::*;

fn registry<C: Component + Value>() -> Components {
    let mut registry = Components::default();
    registry.register::<C>("place".to_owned());
    registry.register::<Hp>("hp".to_owned());
    registry
}

fn all<C: Component + Clone>(world: &World) -> Vec<C> {
    <&C>::query().iter(world).cloned().collect()
}

/// Saves components as `Old`, and loads them as `New`.
fn through<Old: Component + Value, New: Component + Value + Clone>(
    format: Format,
    values: impl IntoIterator<Item = Old>,
) -> Result<Vec<New>, String> {
    let (mut old, mut new) = (Game::new(|co| co), Game::new(|co| co));
    old.world.extend(values.into_iter().map(|value| (value, Hp(1))));
    if format != Format::Own {
        let file = format.write(&0_u8, &old.world, &registry::<Old>())?;
        return Ok(all(&format.read::<u8>(&file, &registry::<New>())?.1));
    }
    old.saver.register::<Old>("place");
    new.saver.register::<New>("place");
    new.load(format, &old.save(format)).map(|_| all(&new.world))
}

fn every_format() -> impl Iterator<Item = Format> {
    SERDE_FORMATS.into_iter().chain([Format::Own])
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flat {
    x: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Deep {
    x: f32,
    z: f32,
}

#[test]
fn a_component_that_has_lost_or_gained_a_field_loads_or_is_named() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Tall {
        #[serde(default)]
        y: u8,
        x: f64,
    }
    for format in every_format() {
        let (deep, flat) =
            ([1.0, 2.0, 3.0].map(|x| Deep { x, z: 9.0 }), [1.0, 2.0, 3.0].map(|x| Flat { x }));
        assert_eq!(through::<_, Flat>(format, deep).as_deref(), Ok(&flat[..]), "{format:?}");
        assert_eq!(
            through(format, [Flat { x: 1.0 }]),
            Ok(vec![Tall { y: 0, x: 1.0 }]),
            "{format:?}"
        );
        let error = through::<_, Deep>(format, flat).unwrap_err();
        assert!(
            error.contains("the component `place`") && error.contains("`z`"),
            "{format:?}: {error}"
        );
    }
}

#[test]
fn a_retired_component_is_named_or_left_out() {
    let mut game = Game::new(|co| co);
    game.world.push((Flat { x: 1.0 }, Hp(1)));
    game.world.push((Hp(2),));
    game.saver.register::<Flat>("place");
    for format in SERDE_FORMATS {
        let (file, mut later) =
            (format.write(&0_u8, &game.world, &registry::<Flat>()).unwrap(), components());
        let error = format.read::<u8>(&file, &later).unwrap_err();
        assert!(error.contains("`place` is not registered"), "{format:?}: {error}");
        later.on_unknown(UnknownType::Ignore);
        assert_eq!(all::<Hp>(&format.read::<u8>(&file, &later).unwrap().1), [Hp(1), Hp(2)]);
    }
    let (file, mut later) = (game.save(Format::Own), Game::new(|co| co));
    assert!(later.load(Format::Own, &file).unwrap_err().contains("`place` is not registered"));
    later.saver.skip_unknown();
    assert_eq!(
        causes(&later.load(Format::Own, &file).unwrap()),
        [("place", Cause::UnknownComponent)]
    );
    assert_eq!(all::<Hp>(&later.world), [Hp(1), Hp(2)]);
}

#[test]
fn a_retired_component_that_no_entity_had_is_no_obstacle() {
    let mut game = Game::new(|co| co);
    game.saver.register::<Flat>("place");
    let gone = game.world.push((Flat { x: 1.0 },));
    game.world.remove(gone);
    assert_eq!(Game::new(|co| co).load(Format::Own, &game.save(Format::Own)), Ok(Vec::new()));
}

#[test]
fn saves_do_not_grow_when_a_skipped_component_is_put_back_after_each_load() {
    let mut game = Game::new(|co| co);
    game.saver.skip_unknown();
    game.actor(1);
    let sizes = [(); 20].map(|()| {
        let actor = *Entity::query().iter(&game.world).next().unwrap();
        game.world.entry(actor).unwrap().add_component(Flat { x: 1.0 });
        let file = game.save(Format::Own);
        game.load(Format::Own, &file).unwrap();
        file.len()
    });
    assert!(sizes[19] <= sizes[1] + 8, "{sizes:?}");
}

#[test]
fn a_value_that_could_not_be_read_back_is_refused_when_saved() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Score {
        Huge { points: u128 },
    }
    let mut game = Game::new(|co| co);
    game.saver.register::<Score>("score");
    game.world.push((Score::Huge { points: 3 },));
    let error = game.saver.save_bytes(&mut game.world, &game.resources).unwrap_err().to_string();
    assert!(error.contains("`score`"), "{error}");
}

#[test]
fn a_component_that_is_not_registered_is_refused_or_reported_when_saved() {
    let mut game = Game::new(|co| co);
    game.world.push((Flat { x: 1.0 }, Hp(1)));
    let error = game.saver.save_bytes(&mut game.world, &game.resources).unwrap_err().to_string();
    assert!(error.contains("is not registered") && error.contains("`hp`"), "{error}");
    let (file, problems) =
        game.saver.skip_unknown().save_bytes(&mut game.world, &game.resources).unwrap();
    assert_eq!(Vec::from_iter(problems.iter().map(|it| it.cause)), [Cause::UnknownComponent]);
    assert_eq!(game.load(Format::Own, &file), Ok(problems));
}

#[test]
fn numbers_options_and_alignments_come_back_exactly_in_every_format() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[repr(align(32))]
    struct Wide(String);
    let mut rng = fastrand::Rng::with_seed(1);
    let numbers = Vec::from_iter((0..1000).map(|_| rng.f64() * 1e3));
    for format in every_format() {
        assert_eq!(through(format, numbers.clone()).as_ref(), Ok(&numbers), "{format:?}");
        assert_eq!(through(format, [f32::INFINITY]), Ok(vec![f32::INFINITY]), "{format:?}");
        assert_eq!(through(format, [Some(None::<u8>)]), Ok(vec![Some(None::<u8>)]), "{format:?}");
        let wide = Vec::from_iter((0..9).map(|n| Wide(n.to_string())));
        assert_eq!(through(format, wide.clone()), Ok(wide), "{format:?}");
    }
    let error = Format::Json.write(&f32::INFINITY, &World::default(), &components()).unwrap_err();
    assert!(error.contains("an infinity"), "{error}");
    let file = Format::MessagePack.write(&Some(()), &World::default(), &components()).unwrap();
    assert_eq!(Format::MessagePack.read(&file, &components()).map(|it| it.0), Ok(Some(())));
}

#[test]
fn inactive_needs_no_registering_and_queries_keep_their_order() {
    let mut game = Game::new(|co| co);
    game.world.push((Hp(1), Inactive));
    game.world.extend([(Hp(2),), (Hp(3),)]);
    let rows = |world: &World| {
        Vec::from_iter(
            <(&Hp, Option<&Inactive>)>::query().iter(world).map(|it| (it.0.0, it.1.is_some())),
        )
    };
    for format in SERDE_FORMATS {
        let file = format.write(&0_u8, &game.world, &registry::<Flat>()).unwrap();
        assert_eq!(
            rows(&format.read::<u8>(&file, &registry::<Flat>()).unwrap().1),
            rows(&game.world)
        );
    }
    let mut loaded = Game::new(|co| co);
    loaded.load(Format::Own, &game.save(Format::Own)).unwrap();
    assert_eq!(rows(&loaded.world), [(1, true), (2, false), (3, false)]);
}

#[test]
fn the_id_of_an_ordinary_coroutine_loads_as_a_stale_one() {
    let game = Game::new(|co| co);
    let cooldown = game.co().start(Start::global(), wait::forever());
    for format in every_format() {
        let ids = through::<_, CoroutineId>(format, [cooldown]).unwrap();
        assert!(!game.co().is_alive(ids[0]) && game.co().is_alive(cooldown));
        game.co().stop(ids[0]);
    }
}

#[test]
fn resources_are_saved_by_name() {
    let (mut old, mut new) = (Game::new(|co| co), Game::new(|co| co));
    old.resources.insert(7_u8);
    old.saver.register_resource::<u8>("level");
    let file = old.save(Format::Own);
    assert!(
        new.load(Format::Own, &file).unwrap_err().contains("resource `level` is not registered")
    );

    new.resources.insert('x');
    new.saver.skip_unknown().register_resource::<char>("rank");
    let problems = new.load(Format::Own, &file).unwrap();
    assert_eq!(
        causes(&problems),
        [("level", Cause::UnknownResource), ("rank", Cause::MissingResource)]
    );

    new.saver.register_resource::<u32>("level").register_resource::<u32>("floor");
    new.load(Format::Own, &file).unwrap();
    assert_eq!(*new.resources.get::<u32>().unwrap(), 7);
    assert!(
        old.load(Format::Own, &new.save(Format::Own)).unwrap_err().contains("is not registered")
    );
}

fn armour() -> impl segue::Behaviour {
    #[coroutine]
    |cx: Ctx| {
        cx.with(|hp: &mut Hp| hp.0 += 5);
        let _undo = cx.defer(|cx| _ = cx.try_with(|hp: &mut Hp| hp.0 -= 5));
        let _slow = cx.hold_time_scale(0.5);
        yield wait::forever();
    }
}

#[test]
fn the_save_and_its_load_both_name_what_is_left_out() {
    let mut game = Game::new(|co| co);
    let [knight, statue] = [1, 2].map(|hp| game.actor(hp));
    game.co().start(knight, armour());
    game.co().start(Start::on(knight).cosmetic(), armour());
    game.co().start(Start::global().cosmetic(), wait::forever());
    let _frozen = game.co().hold_pause(statue);
    game.tenths(1);
    let (file, left_out) = game.saver.save_bytes(&mut game.world, &game.resources).unwrap();
    let mut loaded = Game::new(|co| co);
    let problems = loaded.load(Format::Own, &file).unwrap();
    for (problems, game) in [(left_out, &game), (problems, &loaded)] {
        let (found, actors) = (
            Vec::from_iter(problems.iter().map(|it| (it.cause, it.owner))),
            game.stage().actors.clone(),
        );
        assert_eq!(
            found,
            [(Cause::NotAScript, Some(actors[0])), (Cause::UnsavedHold, Some(actors[1]))]
        );
        assert!(
            problems[0].name == "armour"
                && problems.iter().all(|it| it.to_string().contains(file!()))
        );
    }
}

#[test]
fn a_load_runs_the_cleanups_of_the_old_game_on_its_world_and_keeps_that_world() {
    script!(Lock, "lock", |sx| {
        let _unlock = sx.defer(|cx| cx.with(|hp: &Hp| say(cx, format_args!("unlock{}", hp.0))));
        yield wait::forever();
    });
    let mut game = Game::new(|co| co.register_script::<Lock>());
    let (file, actor, world) = (game.save(Format::Own), game.actor(8), game.world.id());
    game.co().start_script(actor, Lock);
    game.tenths(2);
    assert!(game.load(Format::Own, &file[..file.len() / 2]).is_err());
    assert_eq!((game.said().as_str(), game.co().len()), ("", 1));
    assert_eq!(game.load(Format::Own, &file), Ok(Vec::new()));
    assert_eq!((game.said().as_str(), game.world.len(), game.world.id()), ("unlock8@2", 0, world));
}

#[test]
fn a_text_file_that_an_editor_or_git_has_touched_loads() {
    let mut game = Game::new(|co| co);
    game.actor(3);
    let (state, registry) = ((game.snapshot(), game.stage().clone()), components());
    let json =
        serde_json::to_string_pretty(&segue::save::with_world(&state, &game.world, &registry))
            .unwrap();
    let checked = |json: String| String::from_utf8(add_checksum(json.into())).unwrap();
    let (file, from_windows) = (checked(json.clone()), checked(json.replace('\n', "\r\n")));
    let (crlf, trimmed) = (file.replace('\n', "\r\n"), file.trim_end().to_owned());
    for touched in [
        format!("\u{feff}{crlf}"),
        format!("\u{feff}{file}\n"),
        crlf,
        trimmed,
        from_windows.replace('\r', ""),
    ] {
        assert_eq!(
            game.load(Format::Json, verify_checksum(touched.as_bytes()).unwrap()),
            Ok(Vec::new())
        );
        assert!(verify_checksum(touched.replace("\"hp\": 3", "\"hp\": 4").as_bytes()).is_err());
    }
}

#[test]
fn a_snapshot_that_is_serialised_without_its_world_is_an_error() {
    script!(Idle, "idle", |_| yield wait::forever());
    let mut game = Game::new(|co| co.register_script::<Idle>());
    let actor = game.actor(1);
    game.co().start_script(actor, Idle);
    assert!(
        serde_json::to_string(&game.snapshot()).unwrap_err().to_string().contains("`with_world`")
    );
    let json: serde_json::Value = serde_json::from_slice(&game.save(Format::Json)).unwrap();
    assert!(
        Snapshot::deserialize(&json[0][0]).unwrap_err().to_string().contains("`load_with_world`")
    );
}

/// A directory that is removed when the test ends.
struct Scratch(PathBuf);

impl Scratch {
    fn new(test: &str) -> Self {
        let path =
            PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{test}-{}", process::id()));
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

#[test]
fn an_error_with_a_file_names_it() {
    let (scratch, mut game) = (Scratch::new("errors"), Game::new(|co| co));
    let Game { saver, world, resources, .. } = &mut game;
    let (missing, foreign) =
        (scratch.0.join("nowhere").join("one.save"), scratch.0.join("two.save"));
    fs::write(&foreign, "[1, 2]").unwrap();
    assert!(saver.save(&missing, world, resources).unwrap_err().to_string().contains("one.save"));
    assert!(saver.load(&missing, world, resources).unwrap_err().to_string().contains("one.save"));
    let error = saver.load(&foreign, world, resources).unwrap_err().to_string();
    assert!(error.contains("two.save: the file is not a game that segue has saved"), "{error}");
}

/// A limit on the size of files stands in for a full disk. It must be set for another process.
#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_fills_leaves_the_old_save() {
    let (scratch, mut game) = (Scratch::new("full"), Game::new(|co| co));
    let path = scratch.0.join("game.save");
    game.actor(42);
    assert_eq!(game.saver.save(&path, &mut game.world, &game.resources), Ok(Vec::new()));

    let mut writer = process::Command::new("sh");
    writer.args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$0\" --ignored write_a_large_save"]);
    let output = writer.arg(env::current_exe().unwrap()).env("SEGUE_SAVE", &path).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    assert_eq!(game.saver.load(&path, &mut game.world, &mut game.resources), Ok(Vec::new()));
    assert_eq!(
        (all::<Hp>(&game.world), fs::read_dir(&scratch.0).unwrap().count()),
        (vec![Hp(42)], 1)
    );
}

#[test]
#[ignore = "expects that the file which `SEGUE_SAVE` names has no room"]
fn write_a_large_save() {
    let mut game = Game::new(|co| co);
    game.world.extend((0..10_000).map(|hp| (Hp(hp),)));
    let saved = game.saver.save(env::var("SEGUE_SAVE").unwrap(), &mut game.world, &game.resources);
    assert!(saved.unwrap_err().to_string().contains("cannot write"));
}
