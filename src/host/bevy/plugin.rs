//! Puts the phases into Bevy's schedules.

use bevy_app::prelude::*;
use bevy_app::{FixedMainScheduleOrder, MainScheduleOrder};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_time::{TimePlugin, TimeSystems};

use super::clocks::{self, Speeds};
use super::frame::run_phase;
use super::owners;
use crate::behaviour::Phase;
use crate::ecs::Coroutines;
use crate::scheduler::Config;

/// Adds the [`Coroutines`] resource, follows Bevy's clocks, and runs the built-in phases. It needs Bevy's `TimePlugin`, which is
/// in `DefaultPlugins` and `MinimalPlugins`.
///
/// Each phase runs in a schedule of its own, so the commands of the schedule before it have been applied.
///
/// | [`Phase`] | Runs |
/// | --- | --- |
/// | `EarlyUpdate` | before `RunFixedMainLoop` |
/// | `EarlyFixedUpdate`, `FixedUpdate`, `LateFixedUpdate` | after `FixedPreUpdate`, `FixedUpdate` and `FixedPostUpdate` |
/// | `Update` | after `Update` |
/// | `LateUpdate` | before `PostUpdate`, where transforms are propagated |
/// | `EndOfFrame` | before `Last` |
#[derive(Clone, Debug, Default)]
pub struct SeguePlugin {
    /// The settings of the scheduler.
    pub config: Config,
}

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct PassOf(Phase);

impl Plugin for SeguePlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(Coroutines::with_config(self.config.clone())).init_resource::<Speeds>();
        owners::observe(app.world_mut());
        let before = (clocks::follow_owners, clocks::scale_time).chain().before(TimeSystems);
        app.add_systems(First, (before, clocks::begin_frame.after(TimeSystems)))
            .add_systems(FixedFirst, clocks::begin_step)
            .add_systems(
                RunFixedMainLoop,
                clocks::end_steps.in_set(RunFixedMainLoopSystems::AfterFixedMainLoop),
            );

        for phase in Phase::BUILT_IN {
            let mut schedule = Schedule::new(PassOf(phase));
            schedule.set_executor(SingleThreadedExecutor::new()).add_systems(run_phase(phase));
            app.add_schedule(schedule);
        }
        #[cfg(feature = "save")]
        app.add_systems(PassOf(Phase::EndOfFrame), clocks::end_frame.ambiguous_with_all());
        let mut order = app.world_mut().resource_mut::<FixedMainScheduleOrder>();
        order.insert_after(FixedPreUpdate, PassOf(Phase::EarlyFixedUpdate));
        order.insert_after(FixedUpdate, PassOf(Phase::FixedUpdate));
        order.insert_after(FixedPostUpdate, PassOf(Phase::LateFixedUpdate));
        let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
        order.insert_before(RunFixedMainLoop, PassOf(Phase::EarlyUpdate));
        order.insert_after(Update, PassOf(Phase::Update));
        order.insert_before(PostUpdate, PassOf(Phase::LateUpdate));
        order.insert_before(Last, PassOf(Phase::EndOfFrame));
    }

    fn finish(&self, app: &mut App) {
        assert!(
            app.is_plugin_added::<TimePlugin>(),
            "`SeguePlugin` needs Bevy's `TimePlugin`; add `DefaultPlugins` or `MinimalPlugins`"
        );
    }
}
