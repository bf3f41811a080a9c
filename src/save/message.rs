//! Messages that wait with the script that they are for, and so are saved with it.

use super::compose::begin_built_in;
use super::journal::{Call, written};
use super::script::{Script, Sx, Value};
use super::table::Scripts;
use crate::behaviour::{Ctx, Reason, Step};
use crate::ecs::{Coroutines, Target};
use crate::runtime::{Data, Pass, Runtime, log_quietly, refuse_at};

/// A type of message for scripts. See [`Coroutines::send`] and [`recv`].
pub trait Message: Value {
    /// Names it in snapshots, and in [`Saved::RECEIVES`](super::Saved::RECEIVES). Using two types of
    /// one name is a panic.
    const NAME: &'static str;
}

#[track_caller]
fn send<M: Message>(runtime: &Runtime, target: Target, message: &M) {
    let scripts = Scripts::of(runtime);
    scripts.check_name::<M>(M::NAME);
    let mut data = scripts.new_data();
    written(data.push(message));
    runtime.deliver_to_scripts(target.kind(), |script| {
        scripts.with_entry(script.id(), |entry| {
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
        send(self.runtime.get_mut(), target.into(), &message);
    }
}

impl Ctx {
    /// See [`Coroutines::send`].
    #[track_caller]
    pub fn send(self, target: impl Into<Target>, message: impl Message) {
        let target = target.into();
        Pass::current(|pass| send(pass, target, &message));
    }
}

/// Waits for the oldest `M` that has been sent to this script, and takes it. If one is there, this costs
/// no frame. If it is stopped or loses a race, it takes nothing.
///
/// The script fails unless its [`RECEIVES`](super::Saved::RECEIVES) lists the message.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
#[track_caller]
pub fn recv<M: Message>() -> impl Script<M> {
    let call = std::panic::Location::caller();
    #[coroutine]
    move |_: Sx| {
        begin_built_in(Call::Recv);
        Scripts::current(|_, scripts| scripts.check_name::<M>(M::NAME));
        loop {
            let Some(taken) = Scripts::current(|pass, scripts| take(pass, scripts, M::NAME)) else {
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
fn take(pass: &Pass<'_>, scripts: &Scripts, name: &str) -> Option<Result<Data, Step>> {
    let fiber = pass.running();
    pass.touch(fiber);
    scripts.with_entry(pass.coroutine_of(fiber).id(), |entry| {
        let inbox = entry.inboxes.iter_mut().find(|inbox| inbox.name == name)?;
        Some(if !inbox.has_next() || pass.is_restoring() {
            Err(Step::Block(Reason::Subscription, pass.ticket()))
        } else if pass.may_be_beaten(fiber) {
            Err(Step::GiveWay)
        } else {
            Ok(scripts.copy_of(inbox.receive()?))
        })
    })
}
