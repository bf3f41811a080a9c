//! Messages that wait with the script that they are for, and so are saved with it.

use std::panic::Location;

use super::compose::begin_built_in;
use super::entry::{Call, written};
use super::script::{Script, Sx, Value};
use super::table::Scripts;
use crate::behaviour::{Ctx, Reason, Step};
use crate::ecs::saving::Data;
use crate::ecs::{Coroutines, Target};
use crate::scheduler::{Scheduler, log_quietly, refuse_at};

/// A type of message for scripts. See [`Coroutines::send`] and [`recv`].
pub trait Message: Value {
    /// Names it in snapshots, and in [`Saved::RECEIVES`](super::Saved::RECEIVES). Using two types of
    /// one name is a panic.
    const NAME: &'static str;
}

fn send<M: Message>(
    scheduler: Scheduler<'_>,
    target: Target,
    message: &M,
    call: &'static Location<'static>,
) {
    let scripts = Scripts::of(scheduler);
    scripts.check_name::<M>(M::NAME, call);
    let mut data = scripts.new_data();
    written(data.push(message));
    scheduler.deliver_to_scripts(target.kind(), |script| {
        scripts.with_entry(script, |entry| {
            let inbox = entry.inboxes.iter_mut().find(|inbox| inbox.name == M::NAME);
            inbox.map(|inbox| inbox.push(scripts.copy_of(&data))).is_some()
        })
    });
    scripts.recycle(data);
}

impl Coroutines {
    /// Gives a copy of `message` to each script that `target` covers and whose
    /// [`RECEIVES`](super::Saved::RECEIVES) lists it. A script keeps its messages, in order and across
    /// checkpoints, until it takes them with [`recv`].
    #[track_caller]
    pub fn send(&mut self, target: impl Into<Target>, message: impl Message) {
        let call = Location::caller();
        self.with(|scheduler| send(scheduler, target.into(), &message, call));
    }
}

impl Ctx {
    /// See [`Coroutines::send`].
    #[track_caller]
    pub fn send(self, target: impl Into<Target>, message: impl Message) {
        let (target, call) = (target.into(), Location::caller());
        Scheduler::current(|scheduler| send(scheduler, target, &message, call));
    }
}

/// Waits for the oldest `M` that has been sent to this script, and takes it. If one is there, this costs
/// no frame. If it is stopped or loses a race, it takes nothing.
///
/// The script fails unless its [`RECEIVES`](super::Saved::RECEIVES) lists the message.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
#[track_caller]
pub fn recv<M: Message>() -> impl Script<M> {
    let call = Location::caller();
    #[coroutine]
    move |_: Sx| {
        begin_built_in(Call::Recv);
        Scripts::current(|_, scripts| scripts.check_name::<M>(M::NAME, call));
        loop {
            let Some(taken) =
                Scripts::current(|scheduler, scripts| take(scheduler, scripts, M::NAME))
            else {
                refuse_at(call, format_args!("add `{}` to this script's `RECEIVES`", M::NAME))
            };
            match taken.map(decode) {
                Ok(Some(message)) => return message,
                Ok(None) => log_quietly(|| {
                    log::warn!("a saved `{}` no longer decodes, and was dropped", M::NAME)
                }),
                Err(wait) => _ = yield wait.into(),
            }
        }
    }
}

fn decode<M: Message>(mut data: Data) -> Option<M> {
    let message = data.read_whole();
    Scripts::current(|_, scripts| scripts.recycle(data));
    message
}

/// The running script's oldest message of this name, or else what to wait for. It is `None` if the script
/// has no inbox for it.
fn take(scheduler: Scheduler<'_>, scripts: &Scripts, name: &str) -> Option<Result<Data, Step>> {
    let node = scheduler.running();
    scheduler.touch(node);
    scripts.with_entry(scheduler.script_around(node), |entry| {
        let inbox = entry.inboxes.iter_mut().find(|inbox| inbox.name == name)?;
        Some(if !inbox.has_next() || scheduler.is_restoring() {
            Err(Step::Block(scheduler.ticket(), &Reason::Subscription))
        } else if scheduler.may_be_beaten(node) {
            Err(Step::GiveWay)
        } else {
            Ok(scripts.copy_of(inbox.receive()?))
        })
    })
}
