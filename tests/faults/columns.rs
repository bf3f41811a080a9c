//! The cache of column pointers, while entities are spawned and despawned in the middle of a pass.

use crate::game::*;

struct Serial(usize);
struct Name(String);
struct Kind<const N: usize>;

/// Spawns into one of 48 archetypes, so that the cache also gets more lines than it will check.
fn spawn(cx: Ctx, kind: usize, serial: usize) -> Entity {
    let (serial, name) = (Serial(serial), Name(serial.to_string()));
    macro_rules! kinds {
        ($($n:literal)*) => {
            match kind {
                $($n => cx.spawn((serial, name, Kind::<$n>)),)*
                _ => unreachable!(),
            }
        };
    }
    kinds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33
        34 35 36 37 38 39 40 41 42 43 44 45 46 47)
}

#[test]
fn every_access_finds_its_own_components_between_spawns_and_despawns() {
    for (seed, kinds) in [(1, 1), (2, 3), (3, 12), (4, 48)] {
        let (mut game, log) = game();
        game.go(co!([log] | cx | {
            let (mut rng, mut live) = (fastrand::Rng::with_seed(seed), Vec::new());
            for serial in 0..3000 {
                if live.len() < 2 || rng.u8(..5) < 3 {
                    live.push((spawn(cx, rng.usize(..kinds), serial), serial));
                } else {
                    let (gone, _) = live.swap_remove(rng.usize(..live.len()));
                    assert!(cx.despawn(gone));
                    assert_eq!(cx.with_entity(gone, |it: &Serial| it.0), None);
                }
                for _ in 0..30 {
                    let at = rng.usize(..live.len());
                    let (entity, serial) = &mut live[at];
                    assert_eq!(cx.with_entity(*entity, |it: &Serial| it.0), Some(*serial));
                    *serial += 1;
                    let name = cx.with_entity(*entity, |it: &mut Serial, name: &mut Name| {
                        it.0 += 1;
                        std::mem::replace(&mut name.0, it.0.to_string())
                    });
                    assert_eq!(name, Some((*serial - 1).to_string()));
                }
            }
            log.say("done");
            yield wait::next_frame();
        }));
        assert_eq!((game.co().take_failures().len(), log.take()), (0, "done".into()));
    }
}
