//! The methods of [`Sx`].

use std::panic::Location;

use super::defer::Pending;
use super::journal::{Call, Kind, is_unit};
use super::message::{Message, clear_inbox};
use super::recorder::{Answer, Mode, Recorder, unrecorded};
use super::script::{Replayable, Saved, Sx, Value};
use super::semaphore::{Permit, try_acquire};
use super::table::Scripts;
use crate::behaviour::{CoroutineId, Ctx, Tag};
use crate::compose::Defer;
use crate::ecs::{Hold, Start, Target};
#[cfg(segue_tables)]
use crate::host::ResourceAccess;
use crate::host::saving::world_calls;
use crate::host::{Access, Entity};
use crate::scheduler::Scheduler;

/// A call that is being made. It holds the mode to go back to, unless it is inside another call, whose result covers it.
pub(super) struct Recording(Option<Mode>);

impl Recording {
    /// Begins a call, or gives the result that it had before a restore.
    #[inline(always)]
    #[track_caller]
    pub fn begin<R: Value>(call: Call<'static>) -> Result<Self, R> {
        let begun = Recorder::with(
            #[inline(always)]
            |recorder| match recorder.map(|recorder| (recorder, recorder.mode.get())) {
                Some((recorder, Mode::Recorded)) => {
                    recorder.mode.set(Mode::Unrecorded);
                    Some(Ok(Self(Some(Mode::Recorded))))
                }
                Some((recorder, Mode::Replayed)) => recorder.read(call).map(Err),
                _ => None,
            },
        );
        match begun {
            Some(begun) => begun,
            None => Self::begin_otherwise(call),
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn begin_otherwise<R: Value>(call: Call<'static>) -> Result<Self, R> {
        // Outside a pass, this names the caller's line.
        Scheduler::current(|_| ());
        let line = Location::caller();
        Scripts::current(|scheduler, scripts| {
            Recorder::with(|recorder| {
                let answer = recorder
                    .map_or_else(|| scripts.replay.answer_unrecorded(), |it| it.answer(call, line));
                let outer = match answer {
                    Answer::Known(result) => return Err(result),
                    Answer::Make(inner) => recorder.map(|recorder| recorder.mode.replace(inner)),
                    Answer::Nested => None,
                };
                if outer == Some(Mode::Leaving) {
                    scripts.replay.is_improvising.set(true);
                    scheduler.hold_back_starts(true);
                }
                Ok(Self(outer))
            })
        })
    }

    #[inline(always)]
    #[track_caller]
    pub fn finish<R: Value>(self, call: Call<'static>, result: R) -> R {
        let line = Location::caller();
        if self.0 != Some(Mode::Recorded) {
            self.finish_otherwise(call, &result, line);
            return result;
        }
        Recorder::with(
            #[inline(always)]
            |recorder| {
                if let Some(recorder) = recorder {
                    recorder.record(call, &result, Some(line));
                    recorder.mode.set(Mode::Recorded);
                }
            },
        );
        std::mem::forget(self);
        result
    }

    #[cold]
    #[inline(never)]
    fn finish_otherwise<R: Value>(
        self,
        call: Call<'static>,
        result: &R,
        line: &'static Location<'static>,
    ) {
        Recorder::with(|recorder| match recorder.zip(self.0) {
            Some((recorder, Mode::Leaving)) => recorder.keep_improvised(call, result),
            Some((recorder, _)) => recorder.record(call, result, Some(line)),
            None => {}
        });
    }
}

impl Drop for Recording {
    /// A script may catch a panic of the call, and go on.
    #[inline(always)]
    fn drop(&mut self) {
        Recorder::with(|recorder| {
            let Some((recorder, mode)) = recorder.zip(self.0) else { return };
            recorder.mode.set(mode);
            if mode == Mode::Leaving {
                recorder.scripts.replay.is_improvising.set(false);
                Scheduler::current(|scheduler| scheduler.hold_back_starts(false));
            }
        });
    }
}

/// Makes a call and records its result. It is a macro so that a refusal names the script's own line.
macro_rules! recorded {
    ($call:expr, $body:expr) => {{
        let call = $call;
        match $crate::save::context::Recording::begin(call) {
            Ok(recording) => recording.finish(call, $body),
            Err(known) => known,
        }
    }};
}

pub(super) use recorded;

/// An [`Sx`] whose calls carry a label. See [`Sx::label`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a label does nothing until a call is made on it"]
pub struct Labelled(&'static str);

impl Labelled {
    #[inline(always)]
    fn call(self, kind: Kind) -> Call<'static> {
        Call::named(kind, self.0.as_bytes())
    }
}

impl Sx {
    #[inline(always)]
    fn call(self, kind: Kind) -> Call<'static> {
        kind.into()
    }

    /// Names the next call, so that an old save can tell it from others of its kind after a patch:
    /// `sx.label("reward").with(|gold: &mut Gold| gold.0 += 100)`.
    ///
    /// Without labels, a patch that adds or removes such a call leaves it open which ones were made before the save, and the
    /// load makes none of them. A child is labelled as `yield_from!("reward": pay(100))`.
    #[inline]
    pub fn label(self, label: &'static str) -> Labelled {
        Labelled(label)
    }
}

/// Declares the calls that can carry a label.
macro_rules! effects {
    ($($type:ty),*) => {$(
        /// The calls that may change the game.
        impl $type {
            /// Calls `body` with the [`Ctx`], for all that has no method here:
            /// `sx.run(|cx| cx.set_speed("enemies", 0.5))`.
            #[inline]
            #[track_caller]
            pub fn run<R: Value>(self, body: impl FnOnce(Ctx) -> R + Replayable) -> R {
                recorded!(self.call(Kind::Run), body(Ctx))
            }

            /// See [`Ctx::with`].
            #[inline]
            #[track_caller]
            pub fn with<P, R: Value>(self, access: impl Access<P, R> + Replayable) -> R {
                let kind = if writes(&access) { Kind::With } else { Kind::ReadWith };
                recorded!(self.call(kind), Ctx.with(access))
            }

            /// See [`Ctx::try_with`].
            #[inline]
            #[track_caller]
            pub fn try_with<P, R: Value>(self, access: impl Access<P, R> + Replayable) -> Option<R> {
                let kind = if writes(&access) || is_unit::<R>() { Kind::TryWith } else { Kind::ReadTryWith };
                recorded!(self.call(kind), Ctx.try_with(access))
            }

            /// See [`Ctx::with_entity`].
            #[inline]
            #[track_caller]
            pub fn with_entity<P, R: Value>(
                self,
                entity: Entity,
                access: impl Access<P, R> + Replayable,
            ) -> Option<R> {
                let kind = if writes(&access) || is_unit::<R>() { Kind::WithEntity } else { Kind::ReadWithEntity };
                recorded!(self.call(kind), Ctx.with_entity(entity, access))
            }

            /// See [`Ctx::resource`].
            #[cfg(segue_tables)]
            #[track_caller]
            pub fn resource<P, R: Value>(self, access: impl ResourceAccess<P, R> + Replayable) -> R {
                let kind = if writes_resource(&access) { Kind::Resource } else { Kind::ReadResource };
                recorded!(self.call(kind), Ctx.resource(access))
            }

            /// See [`Ctx::world`].
            #[cfg(segue_tables)]
            #[track_caller]
            pub fn world<R: Value>(self, body: impl FnOnce(&mut crate::host::World) -> R + Replayable) -> R {
                recorded!(self.call(Kind::World), Ctx.world(body))
            }

            world_calls!();

            /// See [`Ctx::despawn`].
            #[cfg(segue_tables)]
            #[track_caller]
            pub fn despawn(self, entity: Entity) -> bool {
                recorded!(self.call(Kind::Despawn), Ctx.despawn(entity))
            }

            /// Starts another script. See [`Ctx::start_script`].
            #[track_caller]
            pub fn start(self, start: impl Into<Start>, script: impl Saved) -> CoroutineId {
                recorded!(self.call(Kind::Start), Ctx.start_script(start, script))
            }

            /// See [`Ctx::stop`].
            #[track_caller]
            pub fn stop(self, target: impl Into<Target>) {
                recorded!(self.call(Kind::Stop), Ctx.stop(target));
            }

            /// See [`Ctx::send`].
            #[track_caller]
            pub fn send(self, target: impl Into<Target>, message: impl Message) {
                recorded!(self.call(Kind::Send), Ctx.send(target, message));
            }

            /// Drops the messages of this type that are waiting for this script.
            #[track_caller]
            pub fn clear_inbox<M: Message>(self) {
                recorded!(self.call(Kind::ClearInbox), clear_inbox::<M>());
            }

            /// Like [`acquire`](super::acquire), but it gives `None` in place of waiting.
            #[must_use = "dropping the permit gives it back"]
            #[track_caller]
            pub fn try_acquire(self, name: impl Into<Tag>, permits: usize) -> Option<Permit> {
                recorded!(self.call(Kind::TryAcquire), try_acquire(name.into(), permits))
            }

            /// See [`Ctx::defer`]. The cleanup does not run in a replay, nor when a restore abandons the script.
            #[track_caller]
            pub fn defer<F: FnOnce(Ctx)>(self, cleanup: F) -> Defer<impl FnOnce(Ctx) + use<F>> {
                let pending = Pending::new(self.call(Kind::Defer));
                Ctx.defer(move |cx| {
                    if pending.is_none_or(Pending::take_if_due) {
                        unrecorded(|| cleanup(cx));
                    }
                })
            }
        }
    )*};
}

effects!(Sx, Labelled);

fn writes<A: Access<P, R>, P, R>(_: &A) -> bool {
    A::WRITES
}

#[cfg(segue_tables)]
fn writes_resource<A: ResourceAccess<P, R>, P, R>(_: &A) -> bool {
    A::WRITES
}

/// Declares methods that record what the method of `Ctx` with the same name reads.
macro_rules! reads {
    ($($kind:ident: fn $name:ident($($argument:ident: $type:ty)?) -> $result:ty;)*) => {$(
        #[doc = concat!("See [`Ctx::", stringify!($name), "`].")]
        #[inline]
        #[must_use]
        #[track_caller]
        pub fn $name(self $(, $argument: $type)?) -> $result {
            recorded!(self.call(Kind::$kind), Ctx.$name($($argument)?))
        }
    )*};
}

/// The calls that only read.
impl Sx {
    reads! {
        Exists: fn exists(entity: Entity) -> bool;
        Dt: fn dt() -> f32;
        Time: fn time() -> f64;
        Frame: fn frame() -> u64;
        Lateness: fn lateness() -> f64;
        IsAskedToStop: fn is_asked_to_stop() -> bool;
        IsAlive: fn is_alive(id: CoroutineId) -> bool;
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
}
