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

/// An owner's row is remembered, and legion leaves a removed entity's id in the spare part of its list.
#[test]
fn an_owner_is_followed_into_another_row_and_is_not_found_once_it_is_despawned() {
    let (mut game, log) = game();
    let [first, _, owner] =
        ["first", "second", "owner"].map(|it| game.world.push((Name(it.into()),)));
    let last = game.world.push((Name("last".into()),));
    for (entity, victim) in [(last, last), (owner, first)] {
        game.start(
            entity,
            co!([log] | cx | {
                let name = || cx.try_with(|name: &Name| name.0.clone()).unwrap_or("nobody".into());
                log.say(name());
                cx.despawn(victim);
                log.say(name());
                yield wait::next_frame();
            }),
        );
    }
    assert_eq!(log.take(), "last nobody owner owner");
}

#[test]
fn maybe_changed_sees_a_write_that_follows_a_query_and_a_spawn() {
    use legion::IntoQuery;

    let (mut game, log) = game();
    let owner = game.world.push((Serial(0),));
    game.start(
        owner,
        co!([log] | cx | {
            let mut changed = <&Serial>::query().filter(legion::maybe_changed::<Serial>());
            for writes in [true, false, true] {
                cx.despawn(cx.spawn((Kind::<0>,)));
                if writes {
                    cx.with(|serial: &mut Serial| serial.0 += 1);
                }
                cx.despawn(cx.spawn((Kind::<0>,)));
                log.say(cx.world(|world| changed.iter(world).count()));
            }
            yield wait::next_frame();
        }),
    );
    assert_eq!(log.take(), "1 0 1");
}
