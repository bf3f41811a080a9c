use std::collections::HashSet;

use super::*;

fn class(pool: &mut Pool, size: usize, align: usize) -> u32 {
    pool.class_of(Layout::from_size_align(size, align).unwrap(), TypeId::of::<()>())
}

#[test]
fn blocks_are_aligned_and_do_not_overlap() {
    let mut pool = Pool::default();
    let mut spans = Vec::new();
    let small = [(0, 1), (1, 1), (24, 8), (0, 64), (48, 16), (40, 32), (448, 64), (512, 1)];
    let large = [(0, 128), (384, 128), (513, 1), (65_536, 4096)];
    for (size, align) in small.into_iter().chain(large) {
        let class = class(&mut pool, size, align);
        for _ in 0..20 {
            let block = pool.alloc(class);
            // SAFETY: the block is at least `size` bytes long.
            unsafe { block.0.write_bytes(0xAB, size) };
            assert_eq!(block.0.addr().get() % align, 0);
            spans.push((block.0.addr().get(), size.max(1)));
        }
    }
    spans.sort_unstable();
    assert!(spans.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0));
}

#[test]
fn a_colour_takes_the_blocks_of_another_before_the_pool_grows() {
    let mut pool = Pool::default();
    let red = class(&mut pool, 64, 8);
    let blocks: Vec<_> = (0..1000).map(|_| pool.alloc(red)).collect();
    // SAFETY: each is freed once.
    blocks.into_iter().for_each(|block| unsafe { pool.free(block, red) });
    let bytes = pool.bytes();
    let blue: HashSet<_> = (0..1000).map(|_| pool.alloc(red ^ 1).0).collect();
    assert_eq!((blue.len(), pool.bytes()), (1000, bytes));
}

#[test]
fn colours_that_peak_in_turn_leave_a_reservation_to_other_sizes() {
    const PEAK: usize = 1 << 20;
    let mut pool = Pool::default();
    pool.fit(2 * PEAK);
    let (bytes, red, large) = (pool.bytes(), class(&mut pool, 512, 8), class(&mut pool, 4096, 8));
    for colour in [red, red ^ 1, red ^ 2, red ^ 3] {
        let blocks: Vec<_> = (0..PEAK / 512).map(|_| pool.alloc(colour)).collect();
        // SAFETY: each is freed once.
        blocks.into_iter().for_each(|block| unsafe { pool.free(block, colour) });
    }
    (0..PEAK / 4096).for_each(|_| _ = pool.alloc(large));
    assert_eq!(pool.bytes(), bytes);
}

#[test]
fn shrinking_keeps_only_the_chunks_in_use() {
    let mut pool = Pool::default();
    let class = class(&mut pool, 2048, 8);
    let mut blocks: Vec<_> = (0..1000).map(|_| pool.alloc(class)).collect();
    let survivor = blocks.swap_remove(700).0.cast::<u64>();
    // SAFETY: the survivor is in use and large enough; the others are freed once.
    unsafe {
        survivor.write(42);
        blocks.into_iter().for_each(|block| pool.free(block, class));
    }
    pool.fit(0);
    assert_eq!(pool.chunks.len(), 1);
    // SAFETY: the survivor was never freed.
    assert_eq!(unsafe { survivor.read() }, 42);
    assert!((0..300).all(|_| pool.alloc(class).0 != survivor.cast()));
}

/// Reads a freed block in a second process, which the sanitizer must stop.
#[cfg(sanitize = "address")]
#[test]
fn the_sanitizer_sees_a_use_after_free() {
    const PLANT: &str = "SEGUE_PLANT_USE_AFTER_FREE";
    if std::env::var_os(PLANT).is_some() {
        let mut pool = Pool::default();
        let class = class(&mut pool, 64, 8);
        let block = pool.alloc(class);
        // SAFETY: the block is freed once. The read breaks `free`'s contract on purpose; its
        // memory is still allocated, so only the pool's marks can tell.
        unsafe {
            pool.free(block, class);
            block.0.read_volatile();
        }
        return;
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("the_sanitizer_sees_a_use_after_free")
        .env(PLANT, "1")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("use-after-poison"));
}
