//! A hand-driven game that can be written to a file and rolled back.

use std::fmt::Display;

use bincode::Options;
pub use legion::{Entity, EntityStore, Resources, World};
pub use segue::Target;
pub use segue::save::prelude::*;
pub use segue::save::{Cause, Problem};
use segue::save::{WorldCopier, WorldCopy, load_with_world, with_world};
pub use serde::{Deserialize, Serialize};

/// Defines a script that has no fields, and ends at the end of its body.
macro_rules! script {
    ($type:ident, $name:literal $(v $version:literal)? $(receives $message:literal)?, |$sx:pat_param| $body:expr) => {
        #[derive(Serialize, Deserialize)]
        pub struct $type;

        impl Saved for $type {
            const NAME: &'static str = $name;
            const VERSION: u32 = 0 $(+ $version)?;
            const RECEIVES: &'static [&'static str] = &[$($message)?];

            #[allow(unreachable_code, reason = "the body may be an endless loop")]
            fn run(self) -> impl Script<Option<Self>> {
                #[coroutine]
                |$sx: Sx| {
                    $body;
                    None
                }
            }
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hp(pub u32);

#[derive(Serialize, Deserialize)]
pub struct Hit(pub u32);

impl Message for Hit {
    const NAME: &'static str = "hit";
}

/// The game's own state outside the world.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stage {
    pub actors: Vec<Entity>,
    pub scripts: Vec<CoroutineId>,
    pub counter: u32,
}

/// What the scripts have said. It is not saved, so it shows an effect that happens twice.
#[derive(Default)]
struct Trace(Vec<String>);

/// Says `what@frame`.
pub fn say(cx: Ctx, what: impl Display) {
    let line = format!("{what}@{}", cx.frame());
    cx.resource(|trace: &mut Trace| trace.0.push(line));
}

pub fn causes(problems: &[Problem]) -> Vec<(&str, Cause)> {
    problems.iter().map(|problem| (&*problem.name, problem.cause)).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// That of a `Saver`. The others go through `with_world`.
    Own,
    Json,
    Bincode,
    Postcard,
    MessagePack,
    Ron,
}

pub const FORMATS: [Format; 3] = [Format::Json, Format::Bincode, Format::Own];

/// All but `Own`.
pub const SERDE_FORMATS: [Format; 5] =
    [Format::Json, Format::Bincode, Format::Postcard, Format::MessagePack, Format::Ron];

pub type Components = legion::Registry<String>;

impl Format {
    pub fn write(
        self,
        value: &impl Serialize,
        world: &World,
        components: &Components,
    ) -> Result<Vec<u8>, String> {
        let (whole, text) =
            (with_world(value, world, components), |error: &dyn Display| error.to_string());
        match self {
            Self::Json => serde_json::to_vec(&whole).map_err(|error| text(&error)),
            Self::Bincode => bincode::options().serialize(&whole).map_err(|error| text(&error)),
            Self::Postcard => postcard::to_allocvec(&whole).map_err(|error| text(&error)),
            Self::MessagePack => rmp_serde::to_vec_named(&whole).map_err(|error| text(&error)),
            Self::Ron => {
                ron::to_string(&whole).map(String::into_bytes).map_err(|error| text(&error))
            }
            Self::Own => panic!("a `Saver` writes this"),
        }
    }

    pub fn read<T: segue::save::Value>(
        self,
        file: &[u8],
        components: &Components,
    ) -> Result<(T, World), String> {
        let read = match self {
            Self::Json => {
                load_with_world(&mut serde_json::Deserializer::from_slice(file), components)
            }
            Self::Bincode => load_with_world(
                &mut bincode::Deserializer::from_slice(file, bincode::options()),
                components,
            ),
            Self::Postcard => {
                load_with_world(&mut postcard::Deserializer::from_bytes(file), components)
            }
            Self::MessagePack => {
                load_with_world(&mut rmp_serde::Deserializer::from_read_ref(file), components)
            }
            Self::Ron => load_with_world(
                &mut ron::Deserializer::from_bytes(file).map_err(|it| it.to_string())?,
                components,
            ),
            Self::Own => panic!("a `Saver` reads this"),
        };
        read.map_err(|error| error.to_string())
    }
}

/// Registers what a release of the game knows.
pub type Release = fn(&mut Coroutines) -> &mut Coroutines;

pub const PHYSICS: Phase = Phase::CustomFixed("physics");
pub const CAMERA: Phase = Phase::Custom("camera");

pub struct Game {
    pub world: World,
    pub resources: Resources,
    game_loop: GameLoop,
    copier: WorldCopier,
    pub saver: Saver,
    pub history: History,
}

/// A game as it was, in memory.
#[derive(Clone)]
pub struct Moment(WorldCopy, Stage, pub Snapshot);

pub fn components() -> Components {
    let mut components = legion::Registry::default();
    components.register::<Hp>("hp".to_owned());
    components.register::<Inactive>("inactive".to_owned());
    components
}

impl Game {
    pub fn new(release: Release) -> Self {
        Self::with_config(Config::new().capacity(16), release)
    }

    pub fn with_config(config: Config, release: Release) -> Self {
        let (mut co, mut resources) = (Coroutines::with_config(config), Resources::default());
        release(&mut co);
        resources.insert(co);
        resources.insert(Stage::default());
        resources.insert(Trace::default());
        let (mut game_loop, mut copier) = (GameLoop::new(), WorldCopier::new());
        game_loop.add_phase_after(Phase::FixedUpdate, PHYSICS);
        game_loop.add_phase_before(Phase::LateUpdate, CAMERA);
        copier.register::<Hp>();
        let (mut saver, mut history) = (Saver::new(), History::new(300));
        saver.register::<Hp>("hp").register_resource::<Stage>("stage");
        history.register::<Hp>().register_resource::<Stage>();
        Self { world: World::default(), resources, game_loop, copier, saver, history }
    }

    pub fn co(&self) -> impl std::ops::DerefMut<Target = Coroutines> {
        self.resources.get_mut::<Coroutines>().unwrap()
    }

    pub fn stage(&self) -> impl std::ops::DerefMut<Target = Stage> {
        self.resources.get_mut::<Stage>().unwrap()
    }

    /// Makes an entity, and lists it in the stage.
    pub fn actor(&mut self, hp: u32) -> Entity {
        let actor = self.world.push((Hp(hp),));
        self.stage().actors.push(actor);
        actor
    }

    pub fn frame(&mut self, dt: f64) {
        self.game_loop.frame(&mut self.world, &mut self.resources, dt);
    }

    /// Runs frames of a tenth of a second, and gives all that has been said since the last call.
    pub fn tenths(&mut self, frames: usize) -> String {
        (0..frames).for_each(|_| self.frame(0.1));
        self.said()
    }

    pub fn said(&self) -> String {
        std::mem::take(&mut self.resources.get_mut::<Trace>().unwrap().0).join(" ")
    }

    pub fn snapshot(&mut self) -> Snapshot {
        Snapshot::take(&mut self.world, &self.resources).unwrap()
    }

    pub fn restore(&mut self, snapshot: &Snapshot, unsaved: Unsaved) -> Vec<Problem> {
        snapshot.restore(&mut self.world, &mut self.resources, unsaved)
    }

    pub fn remember(&mut self) -> Moment {
        let stage = self.stage().clone();
        Moment(self.copier.copy(&self.world), stage, self.snapshot())
    }

    pub fn rewind_all_but_scripts(&mut self, Moment(world, stage, _): &Moment) {
        self.copier.rewind(&mut self.world, world);
        *self.stage() = stage.clone();
    }

    #[track_caller]
    pub fn rewind(&mut self, moment: &Moment) {
        self.rewind_all_but_scripts(moment);
        assert_eq!(self.restore(&moment.2, Unsaved::Keep), []);
    }

    pub fn save(&mut self, format: Format) -> Vec<u8> {
        if format == Format::Own {
            return self.saver.save_bytes(&mut self.world, &self.resources).unwrap().0;
        }
        format.write(&(self.snapshot(), self.stage().clone()), &self.world, &components()).unwrap()
    }

    pub fn load(&mut self, format: Format, file: &[u8]) -> Result<Vec<Problem>, String> {
        if format == Format::Own {
            let loaded = self.saver.load_bytes(file, &mut self.world, &mut self.resources);
            return loaded.map_err(|error| error.to_string());
        }
        let ((snapshot, stage), world): ((Snapshot, Stage), World) =
            format.read(file, &components())?;
        self.world = world;
        *self.stage() = stage;
        Ok(self.restore(&snapshot, Unsaved::Stop))
    }

    pub fn record(&mut self) -> u64 {
        self.history.record(&mut self.world, &self.resources).unwrap()
    }

    pub fn roll_back(&mut self, frame: u64) -> Vec<Problem> {
        self.history.roll_back(frame, &mut self.world, &mut self.resources).unwrap()
    }

    /// Asserts that the failures so far have these in their messages, one each.
    #[track_caller]
    pub fn expect_failures(&self, parts: &[&str]) {
        let failures = self.co().take_failures();
        let matches = failures.iter().zip(parts).all(|(it, part)| it.message.contains(part));
        assert!(failures.len() == parts.len() && matches, "expected {parts:?}, got {failures:#?}");
    }
}

/// A failure that a test does not expect fails it.
impl Drop for Game {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.expect_failures(&[]);
        }
    }
}
