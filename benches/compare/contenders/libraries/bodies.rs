//! The bodies as futures.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;

use legion::Entity;

use super::Executor;
use super::reactor::{Alarm, sleep};
use super::signal::Signal;
use crate::contenders::lent::{advance, exists};
use crate::naps::{Napper, Rhythm};
use crate::work::{Expired, Race, stir, tick};

pub async fn brief<E: Executor>(seed: u32) {
    tick(seed);
    E::next_frame().await;
    tick(stir::<0>(seed));
}

pub async fn brief_on<E: Executor>(owner: Entity, seed: u32) {
    if exists(owner) {
        tick(seed);
        E::next_frame().await;
        if exists(owner) {
            tick(stir::<0>(seed));
        }
    }
}

pub async fn ticker<E: Executor, const KIND: u32>(mut state: u32) {
    loop {
        state = stir::<KIND>(state);
        tick(state);
        E::next_frame().await;
    }
}

pub async fn mover<E: Executor>(owner: Entity) {
    while advance(owner).is_some() {
        E::next_frame().await;
    }
}

pub async fn napper(mut napper: Napper) {
    loop {
        sleep(napper.draw(Rhythm::TIMER)).await;
        tick(1);
    }
}

pub async fn sleeper(owner: Entity, seconds: f64) {
    tick(1);
    sleep(seconds).await;
    if exists(owner) {
        tick(1);
    }
}

async fn child<E: Executor>(state: u32) -> u32 {
    E::next_frame().await;
    stir::<0>(state)
}

pub async fn caller<E: Executor>(mut state: u32) {
    loop {
        state = child::<E>(state).await;
        tick(state);
    }
}

async fn runner<E: Executor, R: Race>(state: u32) -> u32 {
    if R::EXPIRES {
        Alarm::after(R::TOO_SLOW).await;
    } else {
        E::next_frame().await;
    }
    stir::<0>(state)
}

pub async fn racer<E: Executor, R: Race>(mut state: u32) {
    loop {
        // Both arms live in this frame, and the loser is cancelled when they drop.
        let mut runner = pin!(runner::<E, R>(state));
        let mut timeout = Alarm::after(R::TIMEOUT);
        let race = poll_fn(|cx| match runner.as_mut().poll(cx) {
            Poll::Ready(result) => Poll::Ready(Some(result)),
            Poll::Pending => Pin::new(&mut timeout).poll(cx).map(|()| None),
        });
        state = R::judge(state, race.await);
    }
}

pub async fn duellist<E: Executor>(mut state: u32) {
    loop {
        let (mut quick, mut slow) = (pin!(child::<E>(state)), pin!(runner::<E, Expired>(state)));
        let race = poll_fn(|cx| match quick.as_mut().poll(cx) {
            Poll::Ready(result) => Poll::Ready(Some(result)),
            Poll::Pending => slow.as_mut().poll(cx).map(|_| None),
        });
        if let Some(result) = race.await {
            state = result;
            tick(state);
        }
    }
}

pub async fn listener(signal: Signal<u32>) {
    loop {
        tick(signal.next().await);
    }
}
