//! segue, with its default configuration and its ready-made loop of seven phases.

use legion::{Entity, Resources, World};
use segue::prelude::*;
use segue::{future, job};

use super::{Game, Scheduler, Signals};
use crate::naps::{Napper, Rhythm};
use crate::work::{DT, Expired, Position, Race, stir, tick};

impl Scheduler for Coroutines {
    type Driver = GameLoop;

    fn create() -> (Self, GameLoop) {
        (Self::new(), GameLoop::new())
    }

    fn frame(game: &mut GameLoop, world: &mut World, resources: &mut Resources) {
        game.frame(world, resources, DT);
    }

    fn start_brief(&mut self, seed: u32) {
        self.start(Start::global(), brief(seed));
    }

    fn start_brief_on(&mut self, owner: Entity, seed: u32) {
        self.start(owner, brief(seed));
    }

    fn start_ticker<const KIND: u32>(&mut self, seed: u32) {
        self.start(Start::global(), ticker::<KIND>(seed));
    }

    fn start_mover(&mut self, owner: Entity) {
        self.start(owner, mover());
    }

    fn start_napper(&mut self, first: Napper) {
        self.start(Start::global(), napper(first));
    }

    fn start_sleeper(&mut self, owner: Entity, seconds: f64) {
        self.start(owner, sleeper(seconds));
    }

    fn start_caller(&mut self, seed: u32) {
        self.start(Start::global(), caller(seed));
    }

    fn start_racer<R: Race>(&mut self, seed: u32) {
        self.start(Start::global(), racer::<R>(seed));
    }

    fn start_duellist(&mut self, seed: u32) {
        self.start(Start::global(), duellist(seed));
    }
}

impl Signals for Coroutines {
    type Signal = Signal<u32>;

    fn signal() -> Signal<u32> {
        Signal::new()
    }

    fn emit(signal: &Signal<u32>, value: u32) {
        signal.emit(value);
    }

    fn start_listener(&mut self, signal: &Signal<u32>) {
        self.start(Start::global(), listener(signal.clone()));
    }
}

/// A game with a live `Remote` that has posted, a job pool that has run a job, and a future that
/// is still pending.
pub fn with_background() -> Game<Coroutines> {
    struct Posted;

    let mut game = Game::<Coroutines>::new();
    let (remote, job, pending) = game.scheduler(|co| {
        let job = co.start(Start::global(), job(|_| ()));
        let pending = co.start(Start::global(), future(std::future::pending::<()>()));
        (co.remote(), job, pending)
    });
    let posted = remote.post(|_, resources| resources.insert(Posted));
    posted.expect("the scheduler is alive");
    game.resources.insert(remote);
    while game.scheduler(|co| co.is_alive(job)) {
        game.frame();
    }
    assert!(game.resources.contains::<Posted>());
    assert!(game.scheduler(|co| co.is_alive(pending) && co.take_failures().is_empty()));
    game
}

fn brief(seed: u32) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| {
        tick(seed);
        yield wait::next_frame();
        tick(stir::<0>(seed));
    }
}

fn ticker<const KIND: u32>(mut state: u32) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| loop {
        state = stir::<KIND>(state);
        tick(state);
        yield wait::next_frame();
    }
}

fn mover() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| loop {
        cx.with(|position: &mut Position| position.advance());
        yield wait::next_frame();
    }
}

fn napper(mut napper: Napper) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| loop {
        yield wait::seconds(napper.draw(Rhythm::TIMER));
        tick(1);
    }
}

/// Naps, advances its owner's `Position` on each frame of a burst, and repeats.
pub fn actor(rhythm: Rhythm, mut napper: Napper) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| loop {
        yield wait::seconds(napper.draw(rhythm));
        for _ in 1..rhythm.burst {
            cx.with(|position: &mut Position| position.advance());
            yield wait::next_frame();
        }
        cx.with(|position: &mut Position| position.advance());
    }
}

fn sleeper(seconds: f64) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| {
        tick(1);
        yield wait::seconds(seconds);
        tick(1);
    }
}

/// Sleeps, and ticks when its locals drop.
pub fn ticks_when_dropped(seconds: f64) -> impl Behaviour {
    struct Local;
    impl Drop for Local {
        fn drop(&mut self) {
            tick(1);
        }
    }

    #[coroutine]
    move |_: Ctx| {
        let _local = Local;
        yield wait::seconds(seconds);
    }
}

fn child(state: u32) -> impl Behaviour<u32> {
    #[coroutine]
    move |_: Ctx| {
        yield wait::next_frame();
        stir::<0>(state)
    }
}

fn caller(mut state: u32) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| loop {
        state = yield_from!(child(state));
        tick(state);
    }
}

fn runner<R: Race>(state: u32) -> impl Behaviour<u32> {
    #[coroutine]
    move |_: Ctx| {
        yield if R::EXPIRES { wait::seconds(R::TOO_SLOW) } else { wait::next_frame() };
        stir::<0>(state)
    }
}

fn racer<R: Race>(mut state: u32) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| loop {
        let result = yield_from!(timeout(R::TIMEOUT, runner::<R>(state)));
        state = R::judge(state, result);
    }
}

fn duellist(mut state: u32) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| loop {
        if let Either::Left(result) = yield_from!(race(child(state), runner::<Expired>(state))) {
            state = result;
            tick(state);
        }
    }
}

fn listener(signal: Signal<u32>) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| loop {
        tick(yield_from!(signal.next()));
    }
}
