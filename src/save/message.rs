//! Messages that wait with the script that they are for, and so are saved with it.

use std::any::TypeId;
use std::cell::Cell;
use std::panic::Location;

use super::compose::begin_built_in;
use super::format_1::read_value;
use super::journal::Kind;
use super::recorder::write_value;
use super::report::Cause;
use super::script::{Script, Sx, Value};
use super::table::Scripts;
use crate::behaviour::{Ctx, Reason, Step};
use crate::codec::Error;
use crate::ecs::{Coroutines, Target};
use crate::scheduler::{Scheduler, refuse_at};
use crate::target;

/// A type of message for scripts. See [`Coroutines::send`] and [`recv`].
pub trait Message: Value {
    /// Names it in snapshots, and in [`Saved::RECEIVES`](super::Saved::RECEIVES). Using two types of
    /// one name is a panic.
    const NAME: &'static str;
}

/// What is known of a type of message, once a script has been sent or has awaited one.
#[derive(Clone, Copy)]
pub(super) struct MessageType {
    id: TypeId,
    /// Says why a saved message does not decode, if it does not.
    pub check: fn(&[u8]) -> Result<(), Error>,
}

impl Scripts {
    /// Refuses a type of message whose name another type has used.
    fn note_message_type<M: Message>(&self, call: &'static Location<'static>) {
        let (id, check) =
            (TypeId::of::<M>(), |bytes: &_| read_value::<M>(bytes, &Cell::default()).map(drop));
        if self.messages.borrow_mut().entry(M::NAME).or_insert(MessageType { id, check }).id != id {
            let name = M::NAME;
            refuse_at(
                call,
                format_args!("two types of message are called `{name}`; give each its own `NAME`"),
            );
        }
    }

    pub(super) fn deliver(
        &self,
        scheduler: Scheduler<'_>,
        target: target::Target,
        name: &str,
        message: &[u8],
    ) {
        scheduler.deliver_to_scripts(target, |script| {
            self.with_entry(script, |entry| {
                let inbox = entry.inboxes.iter_mut().find(|inbox| inbox.name == name);
                inbox.map(|inbox| inbox.push(message)).is_some()
            })
        });
    }
}

fn send<M: Message>(
    scheduler: Scheduler<'_>,
    target: Target,
    message: &M,
    call: &'static Location<'static>,
) {
    let scripts = Scripts::of(scheduler);
    scripts.note_message_type::<M>(call);
    let mut bytes = scripts.new_bytes();
    write_value(message, &mut bytes);
    if scheduler.is_restoring() {
        // Some scripts have no inboxes yet.
        return scripts.postponed.borrow_mut().push((target.kind(), M::NAME, bytes));
    }
    scripts.deliver(scheduler, target.kind(), M::NAME, &bytes);
    scripts.recycle(bytes);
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
        begin_built_in(Kind::Recv);
        Scripts::current(|_, scripts| scripts.note_message_type::<M>(call));
        loop {
            let Some(taken) =
                Scripts::current(|scheduler, scripts| take(scheduler, scripts, M::NAME))
            else {
                refuse_at(call, format_args!("add `{}` to this script's `RECEIVES`", M::NAME))
            };
            match taken.map(decode) {
                Ok(Some(message)) => return message,
                Ok(None) => {}
                Err(wait) => _ = yield wait.into(),
            }
        }
    }
}

/// It gives `None` for a message that a patch has made unreadable, and reports that.
fn decode<M: Message>(bytes: Vec<u8>) -> Option<M> {
    let message = read_value(&bytes, &Cell::default());
    Scripts::current(|scheduler, scripts| {
        scripts.recycle(bytes);
        let script = || scheduler.script_around(scheduler.running());
        message
            .map_err(|error| {
                scripts.report_later(
                    scheduler,
                    script(),
                    Cause::LostMessage,
                    unreadable(M::NAME, &error),
                )
            })
            .ok()
    })
}

pub(super) fn unreadable(name: &str, error: &Error) -> String {
    format!("a `{name}` no longer decodes: {error}")
}

/// The running script's oldest message of this name, or else what to wait for. It is `None` if the script
/// has no inbox for it.
fn take(scheduler: Scheduler<'_>, scripts: &Scripts, name: &str) -> Option<Result<Vec<u8>, Step>> {
    let node = scheduler.running();
    scheduler.touch(node);
    scripts.with_entry(scheduler.script_around(node), |entry| {
        let inbox = entry.inboxes.iter_mut().find(|inbox| inbox.name == name)?;
        Some(if !inbox.has_next() || scheduler.is_restoring() {
            Err(Step::Block(scheduler.ticket(), &Reason::Subscription))
        } else if scheduler.may_be_beaten(node) {
            Err(Step::GiveWay)
        } else {
            let mut message = scripts.new_bytes();
            inbox.receive(&mut message);
            Ok(message)
        })
    })
}
