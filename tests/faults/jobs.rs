//! Jobs that wait for each other.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use crate::game::*;

/// Job A holds a lock while it waits for a parallel loop, of which another thread has taken a part.
/// A rayon thread would begin job B during that wait, and B takes the same lock.
#[test]
fn a_job_that_waits_for_a_parallel_loop_does_not_run_another_job_meanwhile() {
    let (mut game, log) = game_with(Config::new().job_threads(2));
    let (lock, (taken, is_taken), (queued, is_queued)) =
        (Arc::new(Mutex::new(0)), mpsc::channel(), mpsc::channel());
    let a = job({
        let lock = lock.clone();
        move |_| {
            let mut count = lock.lock().unwrap();
            let (stolen, is_stolen) = mpsc::channel();
            rayon::join(
                // With a single core, nobody takes the other half before this one ends.
                move || _ = is_stolen.recv_timeout(Duration::from_secs(5)),
                move || {
                    _ = stolen.send(());
                    taken.send(()).unwrap();
                    is_queued.recv().unwrap();
                    std::thread::sleep(Duration::from_millis(50));
                },
            );
            *count += 1;
        }
    });
    game.go(a);
    is_taken.recv().unwrap();
    let b = job(move |_| *lock.lock().unwrap());
    game.go(log.result(b));
    queued.send(()).unwrap();
    for _ in 0..30_000 {
        if game.co().is_empty() {
            break;
        }
        game.tenths(1);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(log.take().starts_with("1@"));
}
