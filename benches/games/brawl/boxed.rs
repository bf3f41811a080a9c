//! The brawl as boxed coroutines.
//!
//! Each fighter has three places in one list: for its poison, its own script and its flash. So
//! replacing a flash, or finding out whether a poison is running, takes no search.

use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use legion::storage::Component;

use super::*;
use crate::harness::Play;

/// A coroutine that is resumed with the world, and yields the number of frames to sleep.
trait Script: Coroutine<*mut World, Yield = u32, Return = ()> + Unpin {}

impl<C: Coroutine<*mut World, Yield = u32, Return = ()> + Unpin> Script for C {}

const NEVER: u32 = u32::MAX;

#[inline]
fn with<C: Component, R>(world: *mut World, me: Entity, access: impl FnOnce(&mut C) -> R) -> R {
    // SAFETY: `frame` passes its own world, which it does not use while a script runs, and no closure
    // here reaches the world again.
    let entry = unsafe { &mut *world }.entry_mut(me).expect("nobody leaves the ring");
    access(entry.into_component_mut().expect("it is a fighter"))
}

fn repeat<C: Component>(
    me: Entity,
    times: u32,
    gap: u32,
    act: impl Fn(&mut C) + Unpin,
) -> impl Script {
    #[coroutine]
    move |_: *mut World| {
        for _ in 0..times {
            let world = yield gap;
            with(world, me, &act);
        }
    }
}

fn fighter(me: Entity) -> impl Script {
    let is_dead = move |world| with(world, me, |hp: &mut Hp| hp.0 <= 0);
    #[coroutine]
    move |mut world: *mut World| loop {
        let mut is_down = is_dead(world);
        while !is_down {
            let rest = with(world, me, cooldown);
            for frame in 1..rest + SWING + 1 {
                world = yield 1;
                is_down = is_dead(world);
                if is_down {
                    break;
                } else if frame >= rest {
                    with(world, me, |pose| swing(pose, (frame - rest) as f32 / SWING as f32));
                }
            }
            if !is_down {
                count(Event::Finished);
            }
        }
        count(Event::Interrupted);
        world = yield DOWN;
        with(world, me, |hp: &mut Hp| hp.0 = FULL_HP);
    }
}

struct Brawl {
    stage: Stage,
    ring: Ring,
    /// The frame in which each script runs next.
    due: Vec<u32>,
    scripts: Vec<Option<Box<dyn Script>>>,
}

pub fn set_up(size: usize) -> Box<dyn Play> {
    let (stage, ring) = populate(size);
    let places = |&entity| [None, Some(Box::new(fighter(entity)) as Box<dyn Script>), None];
    let scripts = ring.fighters.iter().flat_map(places).collect();
    Box::new(Brawl { stage, ring, due: [NEVER, 0, NEVER].repeat(size), scripts })
}

impl Play for Brawl {
    fn frame(&mut self, number: usize) {
        let (Self { stage, ring, due, scripts }, now) = (self, number as u32);
        ring.hit(&mut stage.world, |_, number, victim, poisons| {
            let (poison, flash) = (3 * number, 3 * number + 2);
            scripts[flash] = Some(Box::new(repeat(victim, BLINKS, BETWEEN_BLINKS, blink)));
            due[flash] = now;
            if poisons && scripts[poison].is_none() {
                scripts[poison] = Some(Box::new(repeat(victim, STINGS, BETWEEN_STINGS, sting)));
                due[poison] = now;
            }
        });
        for (due, place) in due.iter_mut().zip(scripts).filter(|(due, _)| **due <= now) {
            let script = place.as_deref_mut().expect("an empty place is never due");
            match Pin::new(script).resume(&raw mut stage.world) {
                CoroutineState::Yielded(frames) => *due = now + frames,
                CoroutineState::Complete(()) => (*due, *place) = (NEVER, None),
            }
        }
    }

    fn world(&self) -> &World {
        &self.stage.world
    }
}
