use crate::counting::bytes_held;
use crate::game::*;

fn sleeper(seconds: f64) -> impl Behaviour {
    co!(|_| {
        yield wait::seconds(seconds);
    })
}

fn scheduler_bytes(game: &Game) -> usize {
    let stats = game.co().stats();
    stats.pool_bytes + stats.table_bytes
}

#[test]
fn a_sleeper_with_an_owner_and_a_tag_takes_at_most_256_bytes_beyond_its_frame() {
    // The second count is just past a power of two, where a table that doubled would be emptiest.
    for count in [100_000, 132_000] {
        let (mut game, _) = game();
        let entities = game.world.extend(vec![(0_u8,); count]).to_vec();
        let before = (bytes_held(), scheduler_bytes(&game));
        for (n, &entity) in entities.iter().enumerate() {
            game.co().start(Start::on(entity).tag("idle"), sleeper(10.0 + n as f64 * 1e-3));
        }
        game.tenths(2);
        assert_eq!(game.co().stats().timers, count);
        let bytes = (bytes_held() - before.0) as usize;
        let each = bytes as f64 / count as f64 - size_of_val(&sleeper(0.0)) as f64;
        assert!(each <= 256.0, "{each} bytes each at {count}");
        assert!(bytes.abs_diff(scheduler_bytes(&game) - before.1) < bytes / 100, "`stats` is out");
    }
}

#[test]
fn shrink_to_fit_gives_back_a_burst_of_a_million_while_others_live() {
    let (mut game, log) = game();
    let entities = game.world.extend(vec![(0_u8,); 250_000]).to_vec();
    game.go(log.after("early", wait::frames(5)));
    let before = bytes_held();
    let mut burst = Vec::new();
    for &entity in &entities {
        burst =
            [0.0, 0.1, 0.2, 0.25].map(|seconds| game.co().start(entity, sleeper(seconds))).to_vec();
    }
    game.tenths(4);
    let peak = bytes_held() - before;
    game.co().shrink_to_fit();
    let kept = bytes_held() - before;
    assert!(peak > 80 << 20 && kept < peak / 40, "{kept} of {peak} bytes were kept");

    let fresh: Vec<_> = (0..3000).map(|_| game.start(entities[0], sleeper(1.0))).collect();
    assert!(burst.iter().all(|&id| !game.co().is_alive(id) && !fresh.contains(&id)));
    game.tenths(1);
    assert_eq!(log.take(), "early@5");
}

#[test]
fn a_refused_start_now_drops_its_behaviour_and_keeps_no_memory() {
    let (mut game, log) = game_with(Config::new().limit(1));
    game.go(wait::forever());
    let mut bytes_after = |refusals| {
        for _ in 0..refusals {
            let (guard, ballast) = (log.guard("dropped"), [0_u8; 4096]);
            expect_panic("limit", || game.go(now(move |_| (guard, ballast))));
        }
        assert_eq!(log.count(), refusals);
        scheduler_bytes(&game)
    };
    assert_eq!(bytes_after(1), bytes_after(100));
}

/// Lives for a while, replacing a tagged coroutine now and then, and leaves an heir.
fn mortal(seed: u64) -> impl Behaviour {
    co!(|cx| {
        let mut rng = fastrand::Rng::with_seed(seed);
        for _ in 0..rng.u32(1..8) {
            cx.start(Start::on(cx.entity()).replacing("idle"), sleeper(rng.f64() * 600.0));
            yield_from!(timeout(rng.f64() * 30.0, sleeper(rng.f64() * 30.0)));
            cx.with(|age: &mut u32| *age += 1);
            if rng.bool() {
                cx.stop((cx.entity(), "idle"));
                yield wait::next_frame();
            }
        }
        cx.despawn(cx.entity());
        cx.resource(|deaths: &mut u64| *deaths += 1);
        cx.start(cx.spawn((0_u32,)), mortal(rng.u64(..)));
    })
}

fn soak(entities: usize, minutes: usize) {
    let (mut game, _) = game_with(Config::new().rethrow_panics());
    game.resources.insert(0_u64);
    for (seed, entity) in (0..).zip(game.world.extend(vec![(0_u32,); entities]).to_vec()) {
        game.co().start(entity, mortal(seed));
    }
    let sizes: Vec<_> = (0..minutes)
        .map(|_| {
            game.run(3600, 1.0 / 60.0);
            scheduler_bytes(&game)
        })
        .collect();
    let (warm, last, deaths) =
        (sizes[4], sizes[minutes - 1], *game.resources.get::<u64>().unwrap());
    println!("{deaths} deaths; {warm} bytes after 5 minutes, {last} after {minutes}");
    assert!(game.world.len() == entities && deaths as usize > entities * minutes);
    assert!(last <= warm + warm / 100, "{sizes:?}");
}

#[test]
fn memory_is_flat_over_a_short_soak() {
    soak(3000, 15);
}

#[test]
#[ignore = "long: run it with --release"]
fn memory_is_flat_over_an_hour_with_100_000_entities() {
    soak(100_000, 60);
}
