//! What `Config::capacity` takes, and what stays when the scheduler is gone.

use crate::counting::{bytes_held, with_only};
use crate::game::*;

/// The heap bytes that a scheduler with this capacity holds, once it is installed.
fn reserved(capacity: usize) -> isize {
    let (mut world, mut resources) = (World::default(), Resources::default());
    let before = bytes_held();
    Coroutines::with_config(Config::new().capacity(capacity)).install(&mut world, &mut resources);
    bytes_held() - before
}

#[test]
fn a_small_game_reserves_little() {
    assert!(reserved(64) < 1_100_000, "{}", reserved(64));
    assert!(reserved(100_000) < 100_000 * 2000, "{}", reserved(100_000));
}

#[test]
fn a_scheduler_that_is_dropped_leaves_under_4_kb_in_the_world() {
    let (mut world, mut resources) = (World::default(), Resources::default());
    world.push((0_u8,));
    let before = bytes_held();
    Coroutines::with_config(Config::new().capacity(100_000)).install(&mut world, &mut resources);
    assert!(bytes_held() - before > 10_000_000);
    drop(resources);
    assert!(bytes_held() - before < 4096, "{}", bytes_held() - before);
}

#[test]
fn a_reservation_that_the_allocator_will_not_give_is_refused_by_name() {
    let reserve = |config| drop(Coroutines::with_config(config));
    with_only(100_000_000, || {
        expect_panic("`Config::capacity` of 70000", || reserve(Config::new().capacity(70_000)));
        expect_panic("`Config::frame_bytes` of 1073741824", || {
            reserve(Config::new().frame_bytes(1 << 30));
        });
        reserve(Config::new().capacity(49_000));
    });
}
