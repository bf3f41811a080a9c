//! A hand-driven game, and a trace of what happens in it.

#![allow(dead_code, reason = "each test target uses a part")]

#[cfg_attr(segue_host = "legion", path = "hosts/legion.rs")]
#[cfg_attr(segue_host = "bevy", path = "hosts/bevy.rs")]
#[cfg_attr(segue_host = "plain", path = "hosts/plain.rs")]
mod host;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

#[allow(unused_imports, reason = "each test target uses a part")]
pub use host::{Game, *};
use segue::Seconds;
pub use segue::prelude::*;

/// A behaviour that first clones the variables it names.
macro_rules! co {
    ($([$($clone:ident),*])? |$cx:pat_param| $body:expr) => {{
        $($(let $clone = $clone.clone();)*)?
        #[coroutine]
        move |$cx: Ctx| $body
    }};
}

pub fn game() -> (Game, Log) {
    game_with(Config::new())
}

pub fn game_with(config: Config) -> (Game, Log) {
    (Game::new(config), Log::default())
}

impl Game {
    /// Starts a global coroutine at once.
    #[track_caller]
    pub fn go<T: Send + 'static>(&mut self, behaviour: impl Behaviour<T>) -> CoroutineId {
        self.start(Start::global(), behaviour)
    }

    pub fn run(&mut self, frames: usize, dt: impl Into<Seconds> + Copy) {
        for _ in 0..frames {
            self.frame(dt.into());
        }
    }

    /// Runs frames of a tenth of a second.
    pub fn tenths(&mut self, frames: usize) {
        self.run(frames, 0.1);
    }

    /// Asserts that the failures so far have these in their messages, one each.
    #[track_caller]
    pub fn expect_failures(&self, parts: &[&str]) {
        let failures = self.co().take_failures();
        let matches =
            failures.iter().zip(parts).all(|(failure, part)| failure.message.contains(part));
        assert!(failures.len() == parts.len() && matches, "expected {parts:?}, got {failures:#?}");
    }
}

/// A failure that a test does not expect fails it.
impl Drop for Game {
    fn drop(&mut self) {
        if self.has_scheduler() && !std::thread::panicking() {
            self.expect_failures(&[]);
        }
    }
}

/// Makes a component of any value, on every host.
#[derive(Clone, Copy)]
#[cfg_attr(segue_host = "bevy", derive(Component))]
pub struct Of<T: Send + Sync + 'static>(pub T);

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn say(&self, what: impl ToString) {
        self.0.lock().unwrap().push(what.to_string());
    }

    /// Says `what@frame`.
    pub fn at(&self, cx: Ctx, what: impl std::fmt::Display) {
        self.say(format!("{what}@{}", cx.frame()));
    }

    /// All that was said since the last call, with spaces between.
    pub fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock().unwrap()).join(" ")
    }

    pub fn count(&self) -> usize {
        std::mem::take(&mut *self.0.lock().unwrap()).len()
    }

    /// Says `name` when it is dropped.
    pub fn guard(&self, name: &'static str) -> OnDrop {
        let log = self.clone();
        OnDrop::new(move || log.say(name))
    }

    /// Runs `behaviour`, and says `name@frame`.
    pub fn after<T: Send + 'static, B: Behaviour<T>>(
        &self,
        name: &'static str,
        behaviour: B,
    ) -> impl Behaviour<T> + use<T, B> {
        let log = self.clone();
        co!(|cx| {
            let result = yield_from!(behaviour);
            log.at(cx, name);
            result
        })
    }

    /// Runs `behaviour`, and says `result@frame`.
    pub fn result<T: std::fmt::Debug + Send + 'static, B: Behaviour<T>>(
        &self,
        behaviour: B,
    ) -> impl Behaviour + use<T, B> {
        let log = self.clone();
        co!(|cx| {
            let result = yield_from!(behaviour);
            log.at(cx, format_args!("{result:?}"));
        })
    }

    /// Runs `behaviour` while it holds a guard called `name`.
    pub fn holding<T: Send + 'static, B: Behaviour<T>>(
        &self,
        name: &'static str,
        behaviour: B,
    ) -> impl Behaviour<T> + use<T, B> {
        let log = self.clone();
        co!(|_| {
            let _guard = log.guard(name);
            yield_from!(behaviour)
        })
    }

    /// Says `name@frame` in each frame.
    pub fn ticking(&self, name: &'static str) -> impl Behaviour + use<> {
        let log = self.clone();
        every(0.0, move |cx| log.at(cx, name))
    }
}

pub struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

impl OnDrop {
    pub fn new(action: impl FnOnce() + Send + 'static) -> Self {
        Self(Some(Box::new(action)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// A behaviour that calls `body` and ends without yielding.
pub fn now<T: Send + 'static>(body: impl FnOnce(Ctx) -> T + Send + 'static) -> impl Behaviour<T> {
    co!(|cx| body(cx))
}

/// A behaviour that calls `body` after `frames` frames.
pub fn in_frames<T: Send + 'static>(
    frames: u32,
    body: impl FnOnce(Ctx) -> T + Send + 'static,
) -> impl Behaviour<T> {
    co!(|cx| {
        yield wait::frames(frames);
        body(cx)
    })
}

/// The rows of a printed inspection, without their ages and lines, which must be in `file`.
#[track_caller]
pub fn without_lines(tree: &str, file: &str) -> Vec<String> {
    let row = |row: &str| {
        let row = row.split("  (started at ").next().unwrap();
        let (before, after) = row.split_once(&format!(" s at {file}:")).expect(row);
        [before.rsplit_once(", ").unwrap().0, after.trim_start_matches(char::is_numeric)].concat()
    };
    tree.lines().map(row).collect()
}

#[track_caller]
pub fn expect_panic<R>(part: &str, body: impl FnOnce() -> R) {
    let payload = catch_unwind(AssertUnwindSafe(body)).err().expect("it should have panicked");
    let text = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(payload.downcast_ref::<&str>().copied());
    assert!(text.is_some_and(|text| text.contains(part)), "expected {part:?} in {text:?}");
}
