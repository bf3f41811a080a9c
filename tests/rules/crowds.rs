//! Hundreds of coroutines of one type, which the scheduler moves and resumes in bulk.

use std::sync::{Arc, Mutex};

use crate::game::*;

const CROWD: usize = 300;

#[derive(Clone, Default)]
struct Crowd {
    ids: Arc<Mutex<Vec<CoroutineId>>>,
    /// The frame and the member of each step.
    steps: Arc<Mutex<Vec<(u64, usize)>>>,
}

impl Crowd {
    /// Queues members that call `act` in each step, and then wait for what it gives.
    fn queue(game: &Game, act: fn(Ctx, &Self, usize) -> YieldInstruction) -> Self {
        let crowd = Self::default();
        for member in 0..CROWD {
            let id = game.co().start(
                Start::global(),
                co!([crowd]
                    | cx
                    | loop {
                        crowd.steps.lock().unwrap().push((cx.frame(), member));
                        yield act(cx, &crowd, member);
                    }),
            );
            crowd.ids.lock().unwrap().push(id);
        }
        crowd
    }

    fn id(&self, member: usize) -> CoroutineId {
        self.ids.lock().unwrap()[member]
    }

    /// The members that took a step in `frame`, in the order in which they did.
    fn ran(&self, frame: u64) -> Vec<usize> {
        let steps = self.steps.lock().unwrap();
        steps.iter().filter(|(at, _)| *at == frame).map(|(_, member)| *member).collect()
    }

    #[track_caller]
    fn expect(&self, frame: u64, runs: impl Fn(&usize) -> bool) {
        let mut ran = self.ran(frame);
        ran.sort_unstable();
        assert_eq!(ran, (0..CROWD).filter(runs).collect::<Vec<_>>(), "in frame {frame}");
    }
}

#[test]
fn a_burst_starts_in_order_and_each_member_keeps_its_own_wait() {
    let (mut game, _) = game();
    let crowd = Crowd::queue(&game, |_, _, member| match member {
        // One in the first sixty-four, and half of the second.
        7 => wait::frames(2),
        64..128 if member % 2 == 0 => wait::frames(2),
        _ => wait::next_frame(),
    });
    game.tenths(3);
    assert_eq!(crowd.ran(1), (0..CROWD).collect::<Vec<_>>());
    crowd.expect(2, |member| *member != 7 && !((64..128).contains(member) && member % 2 == 0));
    crowd.expect(3, |_| true);
}

#[test]
fn a_first_step_may_stop_and_pause_those_before_and_after_it() {
    let (mut game, _) = game();
    let crowd = Crowd::queue(&game, |cx, crowd, member| {
        if (cx.frame(), member % 100) == (1, 30) {
            [member - 1, member + 1].into_iter().for_each(|other| cx.stop(crowd.id(other)));
            [member - 2, member + 2].into_iter().for_each(|other| cx.pause(crowd.id(other)));
        }
        wait::next_frame()
    });
    game.tenths(2);
    crowd.expect(1, |member| !matches!(member % 100, 31 | 32));
    crowd.expect(2, |member| !matches!(member % 100, 28 | 29 | 31 | 32));

    (0..CROWD).for_each(|member| game.co().unpause(crowd.id(member)));
    (0..CROWD).step_by(5).for_each(|member| game.co().stop(crowd.id(member)));
    game.tenths(1);
    crowd.expect(3, |member| member % 5 != 0 && !matches!(member % 100, 29 | 31));
}

#[test]
fn a_pause_that_is_lifted_at_once_neither_takes_a_turn_nor_gives_one() {
    let (mut game, _) = game();
    let crowd = Crowd::queue(&game, |cx, crowd, member| {
        if member == 100 {
            for other in 0..CROWD {
                cx.pause(crowd.id(other));
                cx.unpause(crowd.id(other));
            }
        }
        wait::next_frame()
    });
    game.tenths(1);
    game.pass(Phase::LateUpdate);
    for frame in 2..20 {
        game.tenths(1);
        game.pass(Phase::Update);
        crowd.expect(frame, |_| true);
    }
}

#[test]
fn those_that_are_due_stay_due_when_gaps_are_closed() {
    let (mut game, _) = game();
    let crowd = Crowd::queue(&game, |_, _, _| wait::next_frame());
    game.tenths(1);
    game.begin_frame(0.1);
    (0..CROWD).step_by(3).for_each(|member| game.co().stop(crowd.id(member)));
    let late = Crowd::queue(&game, |_, _, _| wait::next_frame());
    game.pass(Phase::EarlyUpdate);
    game.co().shrink_to_fit();
    game.pass(Phase::Update);
    crowd.expect(2, |member| member % 3 != 0);
    late.expect(2, |_| true);
}

#[test]
fn a_signal_wakes_each_scheduler_and_home_in_the_order_of_waiting() {
    let (mut games, log) = ([game().0, game().0], Log::default());
    let signal = Signal::new();
    let place = |member: usize| (usize::from(member % 7 == 3), member % 5 == 2);
    for member in 0..CROWD {
        let (game, is_late) = place(member);
        let home = if is_late { Phase::LateUpdate } else { Phase::Update };
        let listener = co!([log, signal] | _ | {
            let value = yield_from!(signal.next());
            log.say(member + value);
        });
        games[game].start(Start::global().home(home), listener);
    }
    signal.emit(1000);
    games.iter_mut().for_each(|game| game.tenths(1));

    let mut members: Vec<_> = (0..CROWD).collect();
    members.sort_by_key(|&member| place(member));
    let expected: Vec<_> = members.iter().map(|member| (member + 1000).to_string()).collect();
    assert_eq!(log.take(), expected.join(" "));
}

#[test]
#[cfg_attr(miri, ignore = "too long")]
fn wake_ups_for_a_phase_that_never_runs_do_not_pile_up() {
    let (mut game, _) = game();
    let signal = Signal::new();
    let mut bytes_after = |rounds| {
        for _ in 0..rounds {
            let id = game.start(Start::global().home(Phase::Custom("never")), signal.next());
            signal.emit(());
            game.co().stop(id);
            game.tenths(1);
        }
        game.co().stats().table_bytes
    };
    let early = bytes_after(5_000);
    assert!(bytes_after(20_000) <= early + 1024);
}
