//! The same programs give the same traces, to the last bit, wherever they run.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

use crate::{generate, real, setting};

const PROGRAMS: u64 = 500;

/// One line for each program: its seed, the length of its trace, and the trace's hash.
fn digest(bystanders: usize) -> String {
    let first = setting("SEGUE_MODEL_SEED", 0_u64).wrapping_mul(PROGRAMS);
    let line = |index| {
        let seed = first.wrapping_add(index);
        let trace = real::run(&generate::program(seed), bystanders).trace;
        let mut hasher = DefaultHasher::new();
        trace.hash(&mut hasher);
        format!("{seed} {} {:016x}\n", trace.len(), hasher.finish())
    };
    (0..PROGRAMS).map(line).collect()
}

fn assert_same(ours: &str, theirs: &str) {
    assert_eq!(ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs), None);
    assert_eq!(ours.len(), theirs.len());
}

#[test]
#[ignore = "writes the file that SEGUE_MODEL_DIGEST names, for another process or build to compare"]
fn write_digest() {
    let path = std::env::var_os("SEGUE_MODEL_DIGEST").expect("set SEGUE_MODEL_DIGEST to a path");
    std::fs::write(path, digest(0)).unwrap();
}

#[test]
fn another_process_gives_the_same_traces() {
    let path =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("digest-{}", std::process::id()));
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "determinism::write_digest"])
        .env("SEGUE_MODEL_DIGEST", &path)
        .output()
        .unwrap();
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stdout));
    let theirs = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert_same(&digest(0), &theirs);
}

#[test]
fn other_entity_ids_give_the_same_traces() {
    assert_same(&digest(0), &digest(6));
}
