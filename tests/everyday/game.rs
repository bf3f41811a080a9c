//! A game with one kind of thing, which each host can save and roll back.

#[cfg_attr(segue_host = "legion", path = "hosts/legion.rs")]
#[cfg_attr(segue_host = "bevy", path = "hosts/bevy.rs")]
#[cfg_attr(segue_host = "plain", path = "hosts/plain.rs")]
mod host;

use std::cell::RefCell;
use std::fmt::Display;

pub use host::{Entity, Game, Kept, despawn, spawn, things};
pub use segue::save::prelude::*;
pub use segue::save::{Cause, Message, Problem, on};
pub use segue::{Tag, Target};
pub use serde::{Deserialize, Serialize};

/// Defines a script that has no fields.
macro_rules! script {
    ($type:ident = $name:literal $(receives $message:ty)?, |$sx:pat_param| $body:expr) => {
        #[derive(Serialize, Deserialize)]
        struct $type;

        impl Saved for $type {
            const NAME: &'static str = $name;
            const RECEIVES: &'static [&'static str] = &[$(<$message>::NAME)?];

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

/// Entities get new ids in a load, so the tests know each by its `name`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(segue_host = "bevy", derive(bevy_ecs::prelude::Component))]
pub struct Thing {
    pub name: u32,
    pub hp: i32,
    pub x: f32,
    pub bag: Vec<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Press(pub u32);

impl Message for Press {
    const NAME: &'static str = "press";
}

thread_local! {
    static SAID: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Says `what@frame`.
pub fn say(cx: Ctx, what: impl Display) {
    SAID.with_borrow_mut(|said| said.push(format!("{what}@{}", cx.frame())));
}

/// The name of the running coroutine's entity.
pub fn name(cx: Ctx) -> u32 {
    cx.with(|thing: &Thing| thing.name)
}

/// Registers what a release of the game knows.
pub type Release = fn(&mut Coroutines) -> &mut Coroutines;

impl Game {
    pub fn add(&mut self, name: u32) -> Entity {
        self.spawn(Thing { name, ..Thing::default() })
    }

    pub fn find(&mut self, name: u32) -> Entity {
        self.things().into_iter().find(|(_, thing)| thing.name == name).unwrap().0
    }

    /// Runs frames of a tenth of a second, and gives all that has been said since the last call.
    #[track_caller]
    pub fn tenths(&mut self, frames: usize) -> String {
        (0..frames).for_each(|_| self.frame(0.1));
        let failures = self.co().take_failures();
        assert!(failures.is_empty(), "{}", failures[0]);
        SAID.take().join(" ")
    }

    /// A game of another release that has loaded this one, and the problems of that load.
    pub fn patched(&mut self, release: Release) -> (Self, Vec<Problem>) {
        let mut new = Self::new(release);
        let problems = new.load(&self.save());
        (new, problems)
    }
}

pub fn causes(problems: &[Problem]) -> Vec<Cause> {
    problems.iter().map(|problem| problem.cause).collect()
}

/// Plays some frames, before each of which `input` is given the game and that frame's number, and gives what was said.
///
/// It then checks that the same is said if the game is saved and loaded, or rolled back, just before each frame.
#[track_caller]
pub fn play(release: Release, frames: u32, input: impl Fn(&mut Game, u32)) -> String {
    let run = |disturb: &dyn Fn(&mut Game, u32)| {
        let mut game = Game::new(release);
        let said = (1..=frames).map(|frame| {
            input(&mut game, frame);
            disturb(&mut game, frame);
            game.tenths(1)
        });
        Vec::from_iter(said.filter(|said| !said.is_empty())).join(" ")
    };
    let expected = run(&|_, _| ());
    let loaded = run(&|game, _| {
        let (new, problems) = game.patched(release);
        assert_eq!(problems, []);
        *game = new;
    });
    assert_eq!(loaded, expected, "after loads");
    let rolled_back = run(&|game, frame| {
        let now = game.record();
        game.tenths(1 + frame as usize % 4);
        assert_eq!(game.roll_back(now), []);
    });
    assert_eq!(rolled_back, expected, "after rollbacks");
    expected
}
