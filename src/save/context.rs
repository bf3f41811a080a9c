//! The methods of [`Sx`].

use super::entry::Call;
use super::message::Message;
use super::recorder::{Mode, Recorder, unrecorded};
use super::replay::stand_in;
use super::script::{Saved, Sx, Value};
use crate::behaviour::{CoroutineId, Ctx};
use crate::compose::Defer;
use crate::ecs::saving::{IntoComponentSource, ResourceAccess, World};
use crate::ecs::{Access, Entity, Hold, Start, Target};
use crate::scheduler::Scheduler;

/// A call that is being made.
struct Recording {
    /// One that is inside another is not recorded, since the result of that covers it.
    is_outermost: bool,
}

impl Recording {
    /// Begins a call, or gives the result that it had if this is a replay.
    #[inline(always)]
    #[track_caller]
    fn begin<R: Value>(call: Call) -> Result<Self, R> {
        let replayed = Recorder::with(
            #[inline(always)]
            |recorder| match recorder.map(|recorder| (recorder, recorder.mode.get())) {
                Some((recorder, Mode::Recorded)) => {
                    recorder.mode.set(Mode::Unrecorded);
                    Some(None)
                }
                Some((recorder, Mode::Replayed)) => {
                    Some(Some(recorder.journals.replayed(recorder.journal, call)))
                }
                _ => None,
            },
        );
        let Some(replayed) = replayed else {
            std::hint::cold_path();
            // During a restore, this is a destructor of a script that is being abandoned.
            let is_restoring = Scheduler::current(|scheduler| scheduler.is_restoring());
            return if is_restoring { Err(stand_in()) } else { Ok(Self { is_outermost: false }) };
        };
        replayed.map_or_else(|| Ok(Self { is_outermost: true }), Err)
    }

    #[inline(always)]
    fn finish<R: Value>(self, call: Call, result: R) -> R {
        if self.is_outermost {
            Recorder::with(
                #[inline(always)]
                |recorder| recorder.expect("the call began with one").journal.record(call, &result),
            );
        }
        result
    }
}

impl Drop for Recording {
    /// A script may catch a panic of the call, and go on.
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_outermost {
            Recorder::with(|recorder| {
                recorder.into_iter().for_each(|it| it.mode.set(Mode::Recorded))
            });
        }
    }
}

/// Makes a call and records its result. It is a macro so that a refusal names the script's own line.
macro_rules! recorded {
    ($call:ident, $body:expr) => {
        match Recording::begin(Call::$call) {
            Ok(recording) => recording.finish(Call::$call, $body),
            Err(replayed) => replayed,
        }
    };
}

/// Declares methods that record what the method of `Ctx` with the same name reads.
macro_rules! recorded_reads {
    ($($call:ident: fn $name:ident($($argument:ident: $type:ty)?) -> $result:ty;)*) => {$(
        #[doc = concat!("See [`Ctx::", stringify!($name), "`].")]
        #[inline]
        #[must_use]
        #[track_caller]
        pub fn $name(self $(, $argument: $type)?) -> $result {
            recorded!($call, Ctx.$name($($argument)?))
        }
    )*};
}

/// The calls that are recorded.
impl Sx {
    /// Calls `body` with the [`Ctx`], for all that has no method here:
    /// `sx.run(|cx| cx.set_speed("enemies", 0.5))`.
    #[inline]
    #[track_caller]
    pub fn run<R: Value>(self, body: impl FnOnce(Ctx) -> R + Copy) -> R {
        recorded!(Run, body(Ctx))
    }

    /// See [`Ctx::with`].
    #[inline]
    #[track_caller]
    pub fn with<P, R: Value>(self, access: impl Access<P, R> + Copy) -> R {
        recorded!(With, Ctx.with(access))
    }

    /// See [`Ctx::try_with`].
    #[inline]
    #[track_caller]
    pub fn try_with<P, R: Value>(self, access: impl Access<P, R> + Copy) -> Option<R> {
        recorded!(TryWith, Ctx.try_with(access))
    }

    /// See [`Ctx::with_entity`].
    #[inline]
    #[track_caller]
    pub fn with_entity<P, R: Value>(
        self,
        entity: Entity,
        access: impl Access<P, R> + Copy,
    ) -> Option<R> {
        recorded!(WithEntity, Ctx.with_entity(entity, access))
    }

    /// See [`Ctx::resource`].
    #[track_caller]
    pub fn resource<P, R: Value>(self, access: impl ResourceAccess<P, R> + Copy) -> R {
        recorded!(Resource, Ctx.resource(access))
    }

    /// See [`Ctx::world`].
    #[track_caller]
    pub fn world<R: Value>(self, body: impl FnOnce(&mut World) -> R + Copy) -> R {
        recorded!(World, Ctx.world(body))
    }

    /// See [`Ctx::spawn`].
    #[track_caller]
    pub fn spawn<T>(self, components: T) -> Entity
    where
        Option<T>: IntoComponentSource,
    {
        recorded!(Spawn, Ctx.spawn(components))
    }

    /// See [`Ctx::despawn`].
    #[track_caller]
    pub fn despawn(self, entity: Entity) -> bool {
        recorded!(Despawn, Ctx.despawn(entity))
    }

    recorded_reads! {
        Exists: fn exists(entity: Entity) -> bool;
        Dt: fn dt() -> f32;
        Time: fn time() -> f64;
        Frame: fn frame() -> u64;
        Lateness: fn lateness() -> f64;
        IsAskedToStop: fn is_asked_to_stop() -> bool;
        IsAlive: fn is_alive(id: CoroutineId) -> bool;
    }

    /// Starts another script. See [`Ctx::start_script`].
    #[track_caller]
    pub fn start(self, start: impl Into<Start>, script: impl Saved) -> CoroutineId {
        recorded!(Start, Ctx.start_script(start, script))
    }

    /// See [`Ctx::stop`].
    #[track_caller]
    pub fn stop(self, target: impl Into<Target>) {
        recorded!(Stop, Ctx.stop(target));
    }

    /// See [`Ctx::send`].
    #[track_caller]
    pub fn send(self, target: impl Into<Target>, message: impl Message) {
        recorded!(Send, Ctx.send(target, message));
    }
}

/// The calls that a replay makes again.
impl Sx {
    /// See [`Ctx::entity`].
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn entity(self) -> Entity {
        Ctx.entity()
    }

    /// See [`Ctx::id`].
    #[must_use]
    #[track_caller]
    pub fn id(self) -> CoroutineId {
        Ctx.id()
    }

    /// See [`Ctx::hold_speed`].
    #[track_caller]
    pub fn hold_speed(self, target: impl Into<Target>, speed: impl Into<f64>) -> Hold {
        Ctx.hold_speed(target, speed)
    }

    /// See [`Ctx::hold_pause`].
    #[track_caller]
    pub fn hold_pause(self, target: impl Into<Target>) -> Hold {
        Ctx.hold_pause(target)
    }

    /// See [`Ctx::hold_time_scale`].
    #[track_caller]
    pub fn hold_time_scale(self, scale: impl Into<f64>) -> Hold {
        Ctx.hold_time_scale(scale)
    }

    /// See [`Ctx::defer`]. The cleanup does not run in a replay, nor when a restore abandons the script.
    #[track_caller]
    pub fn defer<F: FnOnce(Ctx)>(self, cleanup: F) -> Defer<impl FnOnce(Ctx) + use<F>> {
        Ctx.defer(move |cx| unrecorded(|| cleanup(cx)))
    }
}
