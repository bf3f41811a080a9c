//! The systems that keep segue's clocks in step with Bevy's.

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Real, Time, Virtual};

use super::frame::Holder;
use super::owners::follow_disabling;
use crate::ecs::Coroutines;

/// `Duration::mul_f64` panics if the product is too large.
const HIGHEST_SPEED: f64 = 1e9;

/// The speed that the game has set and the one that takes its place, while Bevy works out the length of a frame.
#[derive(Resource, Default)]
pub(super) struct Speeds {
    own: f64,
    scaled: f64,
}

/// Pauses and unpauses owners before the clocks move, so that a frame counts for an entity only if it is enabled in that frame.
pub(super) fn follow_owners(world: &mut World) {
    let feed = world.get_resource::<Coroutines>().and_then(|co| co.presence.feed());
    let Some(feed) = feed.filter(|feed| feed.moved.any()).cloned() else { return };
    let mut owners = Vec::new();
    feed.moved.peek(|owner| owners.push(owner));
    Holder { world }.lend(|co, world, ()| {
        co.with(|scheduler| {
            owners
                .into_iter()
                .for_each(|owner| _ = follow_disabling(world, owner, &feed, scheduler))
        });
    });
}

/// Multiplies Bevy's speed by the time scale, so that a hit-stop slows physics too.
pub(super) fn scale_time(
    co: Res<Coroutines>,
    mut time: ResMut<Time<Virtual>>,
    mut speeds: ResMut<Speeds>,
) {
    let own = time.relative_speed_f64();
    *speeds = Speeds { own, scaled: (own * co.time_scale()).min(HIGHEST_SPEED) };
    time.set_relative_speed_f64(speeds.scaled);
}

pub(super) fn begin_frame(
    mut co: ResMut<Coroutines>,
    mut game: ResMut<Time<Virtual>>,
    (real, fixed): (Res<Time<Real>>, Res<Time<Fixed>>),
    speeds: Res<Speeds>,
) {
    // Another system may have set a new speed meanwhile.
    if game.relative_speed_f64() == speeds.scaled {
        game.set_relative_speed_f64(speeds.own);
    }
    #[cfg(feature = "save")]
    {
        co.is_in_schedule = true;
    }
    let (owed, step) = ((fixed.overstep() + game.delta()).as_nanos(), fixed.timestep().as_nanos());
    co.with(|scheduler| {
        scheduler.begin_frame_with(|clocks, _| {
            let lengths = (game.delta_secs_f64(), real.delta_secs_f64());
            clocks.follow_frame(
                lengths,
                game.effective_speed_f64(),
                game.max_delta().as_secs_f64(),
            );
            let steps = u32::try_from(owed / step).unwrap_or(u32::MAX);
            clocks.follow_steps(steps, fixed.timestep().as_secs_f64(), (owed % step) as f64 / 1e9);
            clocks.note_stall();
        });
    });
}

pub(super) fn begin_step(mut co: ResMut<Coroutines>, fixed: Res<Time<Fixed>>) {
    // The game may change the length of a step at any time, and with it their number.
    let (left, step) = (fixed.overstep().as_nanos(), fixed.timestep().as_nanos());
    let steps = u32::try_from(left / step + 1).unwrap_or(u32::MAX);
    co.with(|scheduler| {
        scheduler.game().clocks.follow_steps(
            steps,
            fixed.delta_secs_f64(),
            (left % step) as f64 / 1e9,
        );
        scheduler.next_fixed_step();
    });
}

pub(super) fn end_steps(mut co: ResMut<Coroutines>, fixed: Res<Time<Fixed>>) {
    co.with(|scheduler| {
        scheduler.game().clocks.follow_steps(
            0,
            fixed.timestep().as_secs_f64(),
            fixed.overstep().as_secs_f64(),
        );
        scheduler.next_fixed_step();
    });
}

#[cfg(feature = "save")]
pub(super) fn end_frame(mut co: ResMut<Coroutines>) {
    co.is_in_schedule = false;
}

#[cfg(feature = "save")]
impl Holder<'_> {
    /// Tells the scheduler the length of a fixed step, which it has not seen before the first frame.
    pub fn learn_step(&mut self) {
        let fixed = self.world.resource::<Time<Fixed>>();
        let (step, carried) = (fixed.timestep().as_secs_f64(), fixed.overstep().as_secs_f64());
        self.lend(|co, _, ()| {
            co.with(|scheduler| scheduler.game().clocks.follow_steps(0, step, carried))
        });
    }

    /// Has Bevy's fixed steps fall in the frames in which they would have, once segue's clocks have been set.
    pub fn publish_time(&mut self) {
        let carried = self.lend(|co, _, ()| co.with(|scheduler| scheduler.game().clocks.carried()));
        let mut fixed = self.world.resource_mut::<Time<Fixed>>();
        fixed.discard_overstep(std::time::Duration::MAX);
        fixed.accumulate_overstep(std::time::Duration::from_secs_f64(carried));
    }
}
