use std::sync::mpsc;
use std::task::{Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

#[cfg(segue_host = "legion")]
use legion::{IntoQuery, Schedule, system};
use segue::Remote;

use crate::game::*;

/// Only ends a test that would otherwise hang.
const PATIENCE: Duration = Duration::from_secs(120);

fn run_until(game: &mut Game, mut done: impl FnMut(&mut Game) -> bool) {
    let began = Instant::now();
    while !done(game) {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        game.run(1, 0.001);
        thread::yield_now();
    }
}

fn finish(game: &mut Game) {
    run_until(game, |game| game.co().is_empty());
}

#[test]
fn the_shared_types_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(
        Coroutines,
        Remote,
        Signal<std::cell::Cell<u8>>,
        Latch<u8>,
        Channel<u8>,
        Progress,
        segue::StopGuard,
    )>();
    assert_eq!(size_of::<Ctx>(), 0);
}

#[test]
fn a_post_that_posts_again_runs_once_a_pass_and_holds_no_lock() {
    fn again(remote: Remote, log: Log) {
        remote
            .clone()
            .post(errand(move || {
                log.say("again");
                again(remote, log);
            }))
            .unwrap();
    }
    let (mut game, log) = game();
    let (remote, trace) = (game.co().remote(), log.clone());
    again(remote.clone(), log.clone());
    game.co()
        .remote()
        .post(errand(move || {
            thread::spawn(move || remote.post(errand(move || trace.say("worker"))))
                .join()
                .unwrap()
                .unwrap();
        }))
        .unwrap();
    game.pass(Phase::Update);
    assert_eq!(log.take(), "again");
    game.pass(Phase::Update);
    assert_eq!(log.take(), "again worker");
}

#[test]
fn a_panicking_post_loses_no_other_and_a_gone_scheduler_gives_an_error() {
    let (mut game, log) = game();
    let (remote, trace, unrun) = (game.co().remote(), log.clone(), log.guard("dropped"));
    remote.post(errand(|| panic!("boom"))).unwrap();
    remote.post(errand(move || trace.say("after"))).unwrap();
    game.tenths(1);
    game.expect_failures(&["boom"]);
    remote.post(errand(move || std::mem::forget(unrun))).unwrap();
    drop(game);
    assert_eq!(log.take(), "after dropped");
    assert!(remote.post(errand(|| {})).is_err() && remote.stop("t").is_err());
    assert!(remote.start(Start::global(), wait::forever()).is_err());
}

#[cfg(segue_host = "legion")]
#[test]
#[cfg_attr(miri, ignore = "starts rayon's threads")]
fn a_parallel_query_starts_and_stops_through_a_remote() {
    let (mut game, log) = game();
    game.world.extend((0..500_u32).map(|n| (n,)));
    let remote = game.co().remote();
    <(Entity, &u32)>::query().par_for_each(&game.world, |(entity, n)| {
        remote.start(entity, log.after("ran", now(|_| ()))).unwrap();
        if n % 5 == 0 {
            remote.stop(entity).unwrap();
        }
    });
    game.pass(Phase::Update);
    assert_eq!(log.count(), 400);
}

#[cfg(segue_host = "legion")]
#[test]
#[cfg_attr(miri, ignore = "too long")]
fn eight_threads_lose_and_repeat_no_post_and_no_item() {
    const EACH: u32 = 100_000;
    #[derive(Default, PartialEq)]
    struct Next([[u32; 8]; 2]);

    impl Next {
        fn expect(&mut self, kind: usize, sender: usize, n: u32) {
            assert_eq!(std::mem::replace(&mut self.0[kind][sender], n + 1), n);
        }
    }

    let (mut game, _) = game_with(Config::new().rethrow_panics());
    let (channel, remote) = (Channel::new(), game.co().remote());
    game.resources.insert(Next::default());
    game.go(co!([channel]
        | cx
        | loop {
            let (sender, n) = yield_from!(channel.recv());
            cx.resource(|next: &mut Next| next.expect(0, sender, n));
        }));
    thread::scope(|scope| {
        for sender in 0..8 {
            let (channel, remote) = (&channel, &remote);
            scope.spawn(move || {
                for n in 0..EACH {
                    channel.send((sender, n));
                    remote
                        .post(move |_, resources| {
                            resources.get_mut::<Next>().unwrap().expect(1, sender, n)
                        })
                        .unwrap();
                }
            });
        }
        run_until(&mut game, |game| *game.resources.get::<Next>().unwrap() == Next([[EACH; 8]; 2]));
    });
    game.tenths(1);
    assert_eq!(channel.try_recv(), None);
}

#[cfg(segue_host = "legion")]
#[system]
fn count_frames(#[resource] frames: &mut u64) {
    *frames += 1;
}

#[cfg(segue_host = "legion")]
#[test]
#[cfg_attr(miri, ignore = "starts rayon's threads")]
fn frames_and_systems_go_on_while_jobs_fill_every_thread() {
    let (mut game, log) = game_with(Config::new().job_threads(2));
    game.resources.insert(0_u64);
    game.game_loop
        .add_schedule(Phase::Update, Schedule::builder().add_system(count_frames_system()).build());
    let (mut gates, mut progress) = (Vec::new(), Vec::new());
    for _ in 0..2 {
        let (gate, wait) = mpsc::channel::<()>();
        let work = job(move |progress| {
            progress.set(0.5);
            thread::sleep(Duration::from_millis(500));
            wait.recv_timeout(PATIENCE).unwrap_err()
        });
        gates.push(gate);
        progress.push(work.progress());
        game.go(log.result(work));
    }
    run_until(&mut game, |_| progress.iter().all(|progress| progress.get() == 0.5));
    game.resources.insert(0_u64);
    game.tenths(50);
    assert_eq!((*game.resources.get::<u64>().unwrap(), log.take().as_str()), (50, ""));
    drop(gates);
    finish(&mut game);
    assert_eq!(log.take().matches("Disconnected@").count(), 2);
    assert_eq!(progress[0].get(), 1.0);
}

#[test]
fn locals_drop_on_the_pass_thread_whenever_the_stop_comes() {
    for moment in ["before", "during", "after"] {
        let (mut game, log) = game();
        let ((gate, wait), (report, reports)) = (mpsc::channel::<()>(), mpsc::channel());
        let (main, trace) = (thread::current().id(), log.clone());
        let local = OnDrop::new(move || trace.say(thread::current().id() == main));
        let work = job(move |progress| {
            report.send("began").unwrap();
            _ = wait.recv_timeout(PATIENCE);
            report.send(if progress.is_cancelled() { "cancelled" } else { "wanted" }).unwrap();
            OnDrop::new(move || report.send("result dropped").unwrap())
        });
        let progress = work.progress();
        let id = game.co().start(
            Start::global(),
            co!(|_| {
                let _local = local;
                std::mem::forget(yield_from!(work));
            }),
        );
        if moment != "before" {
            game.pass(Phase::EarlyUpdate);
            assert_eq!(reports.recv_timeout(PATIENCE), Ok("began"));
        }
        if moment == "after" {
            gate.send(()).unwrap();
            while progress.get() < 1.0 {
                thread::yield_now();
            }
        }
        game.co().stop(id);
        game.tenths(1);
        assert_eq!(log.take(), "true");
        drop(gate);
        let expected: &[_] = match moment {
            "before" => &[],
            "during" => &["cancelled", "result dropped"],
            _ => &["wanted", "result dropped"],
        };
        assert_eq!(reports.iter().collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_jobs_panic_fails_its_coroutine_and_later_jobs_run() {
    let (mut game, log) = game_with(Config::new().job_threads(1));
    game.go(log.after("next line", job(|_| panic!("bad map"))));
    finish(&mut game);
    game.expect_failures(&["bad map"]);
    game.go(log.result(job(|_| thread::current().name().map(str::to_owned))));
    finish(&mut game);
    assert!(log.take().starts_with("Some(\"segue job 0\")@"));
}

#[test]
fn dropping_the_scheduler_does_not_wait_for_a_job() {
    let (mut game, _) = game();
    let ((gate, wait), (report, reports)) = (mpsc::channel(), mpsc::channel());
    game.go(job(move |progress| {
        report.send(None).unwrap();
        report.send(Some((wait.recv_timeout(PATIENCE), progress.is_cancelled()))).unwrap();
    }));
    reports.recv().unwrap();
    drop(game);
    gate.send(()).unwrap();
    assert_eq!(reports.recv(), Ok(Some((Ok(()), true))));
}

#[test]
fn inline_jobs_are_repeatable() {
    let (mut game, log) = game_with(Config::new().inline_jobs());
    let main = thread::current().id();
    game.go(log.result(co!(|_| {
        yield wait::next_frame();
        yield_from!(job(move |_| thread::current().id() == main))
    })));
    game.tenths(3);
    assert_eq!(log.take(), "true@2");
}

#[test]
fn a_future_is_polled_only_when_woken() {
    let (mut game, log) = game();
    let (wakers, trace, mut polls) = (Channel::<Waker>::new(), log.clone(), 0);
    let outbox = wakers.clone();
    game.go(log.result(future(std::future::poll_fn(move |context| {
        trace.say("poll");
        polls += 1;
        outbox.send(context.waker().clone());
        if polls == 3 { Poll::Ready(7) } else { Poll::Pending }
    }))));
    for _ in 0..2 {
        game.tenths(3);
        let waker = wakers.try_recv().unwrap();
        thread::spawn(move || (0..5).for_each(|_| waker.wake_by_ref())).join().unwrap();
    }
    game.tenths(1);
    assert_eq!(log.take(), "poll poll poll 7@7");
    drop(game);
    wakers.try_recv().unwrap().wake();
}

#[test]
fn a_future_that_wakes_itself_is_polled_once_a_frame() {
    let (mut game, log) = game();
    let trace = log.clone();
    game.go(future(std::future::poll_fn(move |context| {
        trace.say("");
        context.waker().wake_by_ref();
        Poll::<()>::Pending
    })));
    game.tenths(4);
    assert_eq!(log.count(), 5);
}

#[cfg(segue_host = "legion")]
#[test]
fn one_that_a_post_starts_has_run_in_that_pass_whatever_else_the_post_starts() {
    for others in 0..2 {
        let (mut game, log) = game();
        let (signal, trace) = (Signal::new(), log.clone());
        let post = move |world: &mut legion::World, resources: &mut legion::Resources| {
            start_now(world, resources, Start::global(), trace.after("woken", signal.next()));
            (0..others).for_each(|_| _ = start_now(world, resources, Start::global(), now(drop)));
            signal.emit(());
        };
        game.co().remote().post(post).unwrap();
        game.pass(Phase::Update);
        assert_eq!(log.count(), 0);
        game.pass(Phase::Update);
        assert_eq!(log.count(), 1);
    }
}
