//! The same guards as ordinary behaviours and as scripts.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place(pub f32);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Hp(pub u32);

/// What a guard does from one checkpoint to the next.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Duty {
    /// Moves in each of 60 frames.
    March,
    /// Reads its health, and then walks there and back in a child, with a rest at each end.
    Patrol,
    /// The same with a tween for each walk, inside a `select!` that checks its health in each frame.
    Watch,
    /// Sleeps for an hour.
    Sleep,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Guard {
    pub duty: Duty,
    /// From 0.5 to 1.5, so that the guards are out of step.
    pub length: f32,
}

/// The text of the behaviours, in which only the names of two types differ.
macro_rules! duties {
    ($Behaviour:ident, $Ctx:ident) => {
        use super::{Duty, Guard, Hp, Place};

        fn walk_to(goal: f32) -> impl $Behaviour {
            #[coroutine]
            move |cx: $Ctx| loop {
                let step = cx.dt();
                let has_arrived = cx.with(|place: &mut Place| {
                    place.0 += (goal - place.0).clamp(-step, step);
                    place.0 == goal
                });
                if has_arrived {
                    return;
                }
                yield wait::next_frame();
            }
        }

        fn slide(from: f32, to: f32) -> impl $Behaviour {
            tween((to - from).abs(), move |cx, t| {
                cx.with(|place: &mut Place| place.0 = from + (to - from) * t)
            })
        }

        fn rounds(length: f32) -> impl $Behaviour {
            #[coroutine]
            move |_: $Ctx| {
                for (from, to) in [(0.0, length), (length, 0.0)] {
                    yield_from!(slide(from, to));
                    yield wait::seconds(2.0);
                }
            }
        }
    };
}

/// One turn of a guard's duty.
macro_rules! turn {
    ($guard:expr, $cx:ident) => {{
        let Guard { duty, length } = $guard;
        match duty {
            Duty::March => {
                for _ in 0..(60.0 * length) as u32 {
                    $cx.with(|place: &mut Place| place.0 += 1.0);
                    yield wait::next_frame();
                }
            }
            Duty::Patrol => {
                let hp = $cx.with(|hp: &Hp| hp.0);
                for goal in [length, 0.0] {
                    yield_from!(walk_to(goal));
                    yield wait::seconds(if hp < 10 { 3.0 } else { 1.0 });
                }
            }
            Duty::Watch => select! {
                () = wait::until(|cx| cx.with(|hp: &Hp| hp.0 > 100)) => {}
                () = rounds(length) => {}
            },
            Duty::Sleep => _ = yield wait::seconds(3600.0 * length),
        }
    }};
}

pub mod ordinary {
    use segue::prelude::*;

    duties!(Behaviour, Ctx);

    pub fn guard(guard: Guard) -> impl Behaviour {
        #[coroutine]
        move |cx: Ctx| loop {
            turn!(guard, cx)
        }
    }
}

mod script {
    use segue::save::prelude::*;

    duties!(Script, Sx);

    impl Saved for Guard {
        const NAME: &'static str = "guard";
        const VERSION: u32 = 1;

        fn run(self) -> impl Script<Option<Self>> {
            #[coroutine]
            move |sx: Sx| {
                turn!(self, sx);
                Some(self)
            }
        }
    }
}
