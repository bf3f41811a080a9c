//! Messages that wait with the script that they are for, and so are saved with it.

use std::any::TypeId;
use std::cell::Cell;
use std::mem::DropGuard;
use std::panic::Location;

use super::compose::begin_built_in;
use super::format_1::read_value;
use super::inbox::Inbox;
use super::journal::{Call, Kind};
use super::memory::Memory;
use super::recorder::write_value;
use super::report::Cause;
use super::script::{Script, Sx, Value};
use super::table::Scripts;
use crate::behaviour::{AnchorId, Ctx, Reason, Step};
use crate::codec::Error;
use crate::ecs::{Coroutines, Target};
use crate::scheduler::{Scheduler, refuse, refuse_at};
use crate::target;
use crate::tree::{Node, State, Woken};

/// A type of message for scripts. See [`Coroutines::send`], [`recv`] and [`next_message`].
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
        name: &'static str,
        message: &[u8],
    ) {
        scheduler.for_each_script_named(target, |script| {
            match self.held_back.borrow_mut().get_mut(&scheduler.script_number(script)) {
                Some(later) => later.push((name, message.to_vec())),
                None => self.deliver_to(scheduler, script, name, message),
            }
        });
    }

    pub(super) fn deliver_to(
        &self,
        scheduler: Scheduler<'_>,
        script: AnchorId,
        name: &str,
        message: &[u8],
    ) {
        let is_kept = self.with_entry(script, |entry| {
            let inbox = entry.inboxes.iter_mut().find(|inbox| inbox.name == name);
            inbox.map(|inbox| inbox.push(message)).is_some()
        });
        if is_kept {
            scheduler.set_changed(script, true);
        } else if self.listeners.borrow().is_empty() {
            return;
        }
        scheduler.node_of(script).walk(|node| {
            let woken = match node.state() {
                State::Blocked(Reason::Subscription) if is_kept => Woken::Receiver,
                State::Blocked(Reason::Signal) if self.hand_over(node, name, message) => {
                    Woken::Plain
                }
                _ => return true,
            };
            scheduler.make_runnable(node, woken, node.last_ran());
            true
        });
    }

    /// Gives a message to a node that waits in `next_message`, if it waits for one of that name.
    fn hand_over(&self, node: Node<'_>, name: &str, message: &[u8]) -> bool {
        let listener =
            self.listeners.borrow().get(&node.address()).copied().filter(|it| it.0 == name);
        let Some((_, memory)) = listener else { return false };
        memory.write(self, |bytes| bytes.extend_from_slice(message));
        true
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
    let sending = DropGuard::new(&scripts.semaphores.is_sending, |it| it.set(false));
    sending.set(true);
    write_value(message, &mut bytes);
    drop(sending);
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
    /// checkpoints, until it takes them with [`recv`]. One that is waiting in [`next_message`] gets a copy too.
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
                no_inbox(M::NAME, call)
            };
            match taken.map(decode) {
                Ok(Some(message)) => return message,
                Ok(None) => {}
                Err(wait) => _ = yield wait.into(),
            }
        }
    }
}

/// Waits for the next `M` that is sent to this script from now on, as [`Signal::next`](crate::Signal::next) does. It needs no
/// entry in [`RECEIVES`](super::Saved::RECEIVES), and leaves any inbox alone.
///
/// A loop on it sees only the first message of each frame. To miss none, call [`Sx::clear_inbox`] and then loop on [`recv`].
#[must_use = "a script does nothing until it is given to `yield_from!`"]
#[track_caller]
pub fn next_message<M: Message>() -> impl Script<M> {
    let call = Location::caller();
    #[coroutine]
    move |_: Sx| {
        let (memory, _) = Memory::begin::<M>(Call::named(Kind::NextMessage, M::NAME.as_bytes()));
        let _listener = Scripts::current(|scheduler, scripts| {
            scripts.note_message_type::<M>(call);
            let address = scheduler.running().address();
            scripts.listeners.borrow_mut().insert(address, (M::NAME, memory));
            Listener(address)
        });
        loop {
            let wait = match Scheduler::current(|scheduler| handed(scheduler, memory)) {
                Ok(message) => return message,
                Err(wait) => wait,
            };
            yield wait.into();
        }
    }
}

/// The message that the running `next_message` has been given, or else what to wait for.
fn handed<M: Message>(scheduler: Scheduler<'_>, memory: Memory) -> Result<M, Step> {
    match (!scheduler.is_restoring()).then(|| memory.get(scheduler)).flatten() {
        Some(message) => Ok(message.unwrap_or_else(|error| refuse(unreadable(M::NAME, &error)))),
        None => Err(Step::Block(scheduler.ticket(), &Reason::Signal)),
    }
}

/// Takes the node at this address out of `Scripts::listeners` when its frame is dropped.
struct Listener(usize);

impl Drop for Listener {
    fn drop(&mut self) {
        Scheduler::try_current(|scheduler| {
            Scripts::of(scheduler).listeners.borrow_mut().remove(&self.0)
        });
    }
}

#[track_caller]
pub(super) fn clear_inbox<M: Message>() {
    let cleared = Scripts::current(|scheduler, scripts| {
        scheduler.touch(scheduler.running());
        scripts.with_entry(scheduler.script_around(scheduler.running()), |entry| {
            entry.inboxes.iter_mut().find(|inbox| inbox.name == M::NAME).map(Inbox::clear)
        })
    });
    if cleared.is_none() {
        no_inbox(M::NAME, Location::caller());
    }
}

fn no_inbox(name: &str, call: &'static Location<'static>) -> ! {
    refuse_at(call, format_args!("add `{name}` to this script's `RECEIVES`"))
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
