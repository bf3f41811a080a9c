//! Counts the memory that a sleeping coroutine on an entity takes beyond its own frame.
//!
//! This is a program of its own so that its counting allocator slows nobody in `compare`, which
//! runs next and puts these figures in its table.

#![feature(coroutines)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, io};

use legion::{Resources, World};
use segue::prelude::*;

const NAME: &str = "memory/sleeper";

static BYTES_HELD: AtomicUsize = AtomicUsize::new(0);
static ASLEEP: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: each call goes to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES_HELD.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES_HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `block` came from `System` with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn sleeper(seconds: f64) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| {
        ASLEEP.fetch_add(1, Relaxed);
        yield wait::seconds(seconds);
        ASLEEP.fetch_sub(1, Relaxed);
    }
}

/// Everything allocated from `Coroutines::new` on counts, spare capacity too.
fn bytes_per_sleeper(count: usize) -> f64 {
    let mut world = World::default();
    let owners = world.extend((0..count).map(|index| (index,))).to_vec();
    let mut resources = Resources::default();
    let mut game = GameLoop::new();
    let mut random = fastrand::Rng::with_seed(1);
    let (held_before, asleep_before) = (BYTES_HELD.load(Relaxed), ASLEEP.load(Relaxed));

    let mut co = Coroutines::new();
    for &owner in &owners {
        co.start(owner, sleeper(1.0 + 59.0 * random.f64()));
    }
    resources.insert(co);
    for _ in 0..3 {
        game.frame(&mut world, &mut resources, 1.0 / 60.0);
    }

    assert_eq!(ASLEEP.load(Relaxed) - asleep_before, count);
    let held = BYTES_HELD.load(Relaxed) - held_before;
    held as f64 / count as f64 - size_of_val(&sleeper(0.0)) as f64
}

/// Follows the filter given to criterion, as far as plain words joined by `|` go.
fn selected() -> bool {
    let args: Vec<_> = env::args().skip(1).collect();
    let filter = args.iter().find(|arg| !arg.starts_with('-'));
    !args.iter().any(|arg| arg == "--list")
        && filter.is_none_or(|filter| filter.split('|').any(|word| NAME.contains(word)))
}

fn main() -> io::Result<()> {
    if !selected() {
        return Ok(());
    }
    let mut lines = String::new();
    for (count, label) in [(100_000, "100,000"), (1_000_000, "1,000,000")] {
        let bytes = bytes_per_sleeper(count);
        println!("{NAME}: {bytes:.1} bytes each at {label}");
        lines += &format!("Memory of a sleeper beyond its frame, {label}\t{bytes}\n");
    }
    let output = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(output)?;
    fs::write(output.join("sleeper-bytes.tsv"), lines)
}
