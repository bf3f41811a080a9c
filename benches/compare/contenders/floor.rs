//! The floor: coroutines of one concrete type in a `Vec`, with no boxes, ids or owners.
//!
//! Each function gives a closure that runs one frame.

use super::plain::{self, Plain};
use crate::naps::{Napper, Rhythm};
use crate::work::DT;

pub fn lives(per_frame: u32) -> impl FnMut() {
    let (mut young, mut old) = (Vec::new(), Vec::new());
    move || {
        young.extend((0..per_frame).map(plain::brief));
        resume_all(&mut young);
        resume_all(&mut old);
        old.clear();
        std::mem::swap(&mut young, &mut old);
    }
}

pub fn tickers(count: u32) -> impl FnMut() {
    let mut tickers: Vec<_> = (0..count).map(plain::ticker::<0>).collect();
    move || resume_all(&mut tickers)
}

/// Files each sleeper under the frame in which it wakes, and keeps no order within a frame.
pub fn nappers(count: u32) -> impl FnMut() {
    const FRAMES_AHEAD: usize = 128;
    let napper = |seed| plain::napper(Napper::new(Rhythm::TIMER, seed));
    let mut nappers: Vec<_> = (0..count).map(napper).collect();
    let mut wheel = vec![Vec::new(); FRAMES_AHEAD];
    wheel[0].extend(0..count);
    let mut frame = 0;
    move || {
        let mut due = std::mem::take(&mut wheel[frame % FRAMES_AHEAD]);
        for index in due.drain(..) {
            if let Some(nap) = nappers[index as usize].step(0.0) {
                let frames = (nap * (1.0 / DT)) as u32 + 1;
                wheel[(frame + frames as usize) % FRAMES_AHEAD].push(index);
            }
        }
        wheel[frame % FRAMES_AHEAD] = due;
        frame += 1;
    }
}

fn resume_all(bodies: &mut [impl Plain]) {
    for body in bodies {
        body.step(0.0);
    }
}
