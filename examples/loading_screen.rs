//! A loading screen: a job reads a file while a bar animates, then the game starts or the error shows.
//!
//! `cargo run --example loading_screen -- [FILE]...`

#![feature(coroutines)]

mod stage;

use segue::prelude::*;
use stage::{DT, Stage};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{env, fs::File, thread, time::Duration};

const THIS_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/", file!());

#[derive(Debug, PartialEq)]
enum Screen {
    Loading,
    Playing { level: Vec<u8> },
    Error(String),
}

fn loading_screen(path: PathBuf) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        let name = path.display().to_string();
        let reading = job(move |progress| read(&path, progress));
        let bar = progress_bar(reading.progress());

        let next = match yield_from!(during(reading, bar)) {
            Ok(level) => Screen::Playing { level },
            Err(error) => Screen::Error(format!("cannot load {name}: {error}")),
        };
        cx.resource(|screen: &mut Screen| *screen = next);
    }
}

fn progress_bar(progress: Progress) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| {
        for spinner in ['|', '/', '-', '\\'].into_iter().cycle() {
            println!("{spinner} [{:20}]", "#".repeat((progress.get() * 20.0) as usize));
            yield wait::next_frame();
        }
    }
}

/// Runs on a worker thread, so it may block.
fn read(path: &Path, progress: &Progress) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len().max(1);
    let mut bytes = Vec::new();
    while !progress.is_cancelled() && (&file).take(64 * 1024).read_to_end(&mut bytes)? > 0 {
        progress.set(bytes.len() as f32 / size as f32);
    }
    Ok(bytes)
}

fn load(path: &str) -> Screen {
    let mut stage = Stage::new();
    stage.resources.insert(Screen::Loading);
    stage.start(Start::global(), loading_screen(path.into()));
    while *stage.resource::<Screen>() == Screen::Loading {
        thread::sleep(Duration::from_secs_f64(DT)); // Stands in for drawing a frame.
        stage.play(DT);
    }
    stage.resources.remove().unwrap()
}

fn main() {
    let mut paths: Vec<String> = env::args().skip(1).collect();
    if paths.is_empty() {
        paths = vec![THIS_FILE.into(), "missing.level".into()];
    }
    for path in paths {
        match load(&path) {
            Screen::Playing { level } => {
                println!("The game starts, on a level of {} bytes.", level.len())
            }
            Screen::Error(message) => println!("Error: {message}"),
            Screen::Loading => unreachable!(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_file_starts_the_game() {
        let level = include_bytes!("loading_screen.rs").to_vec();
        assert_eq!(load(THIS_FILE), Screen::Playing { level });
    }

    #[test]
    fn a_missing_file_shows_the_error() {
        let error = File::open("missing.level").unwrap_err();
        let message = format!("cannot load missing.level: {error}");
        assert_eq!(load("missing.level"), Screen::Error(message));
    }
}
