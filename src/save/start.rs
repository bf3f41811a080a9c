//! Starting a script, and the frame that runs it from one checkpoint to the next.

use std::panic::Location;

use super::inbox::Inbox;
use super::journal::written;
use super::script::Saved;
use super::stepped::Stepped;
use super::table::{Entry, Scripts};
use crate::behaviour::{Behaviour, CoroutineId, Ctx, FiberId};
use crate::ecs::saving::{launch_script, queue_script};
use crate::ecs::{Coroutines, Start};
use crate::fiber::{Fiber, Frame};
use crate::runtime::{Data, NodeId, Pass, Runtime, Status, Vacancy, refuse};
use crate::yield_from;

/// Removes a script's entry when its bottom frame is dropped.
struct Registered(FiberId);

impl Drop for Registered {
    fn drop(&mut self) {
        Pass::try_current(|pass| {
            if let Some(pass) = pass
                && let Some(top) = Scripts::of(pass).remove(self.0)
            {
                pass.journals().release(top);
            }
        });
    }
}

fn from_checkpoint<S: Saved>(first: S, registered: Registered, top: NodeId) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| {
        let (registered, mut next) = (registered, Some(first));
        while let Some(checkpoint) = next {
            next = yield_from!(Stepped::new(checkpoint.run(), top));
            reach_checkpoint(registered.0);
        }
    }
}

/// Makes what `Saved::run` has just returned the checkpoint, and begins a new journal.
fn reach_checkpoint(row: FiberId) {
    Scripts::current(|pass, scripts| {
        scripts.with_entry(row, |entry| {
            let node = &pass.journals()[entry.top];
            entry.checkpoint.clear();
            std::mem::swap(&mut entry.checkpoint, &mut node.data.borrow_mut());
            node.status.set(Status::NotBegun);
            node.is_built_in.set(false);
            entry
                .inboxes
                .iter_mut()
                .flat_map(Inbox::drain_received)
                .for_each(|it| scripts.recycle(it));
        });
    });
}

/// Gives the script in `row` an entry with an empty journal, and makes its bottom frame. `checkpoint` is
/// `Some(script)`, encoded.
pub(super) fn set_up<S: Saved>(
    runtime: &Runtime,
    row: FiberId,
    (script, checkpoint): (S, Data),
    location: &'static Location<'static>,
) -> Frame {
    let scripts = Scripts::of(runtime);
    let top = runtime.journals().add();
    let inboxes = scripts.new_inboxes(S::RECEIVES);
    scripts.insert(
        row,
        Entry { name: S::NAME, version: S::VERSION, checkpoint, top, inboxes, header: None },
    );
    Vacancy::for_fiber(runtime).fill(from_checkpoint(script, Registered(row), top), location)
}

/// Checks and encodes a script, and gives the function that makes its frame. `room` is what
/// `room_for_checkpoint` has given.
#[track_caller]
fn prepare<S: Saved>(room: Option<Data>, script: S) -> impl FnOnce(&Runtime, &Fiber) -> Frame {
    let (location, name) = (Location::caller(), S::NAME);
    let Some(mut checkpoint) = room else {
        refuse(format_args!(
            "the script `{name}` is not registered; call `Coroutines::register_script`"
        ))
    };
    written(checkpoint.push(&Some(&script)));
    move |runtime, fiber| {
        runtime.make_script(fiber, runtime.next_script_number());
        set_up(runtime, fiber.id(), (script, checkpoint), location)
    }
}

/// `None` if the type is not registered.
fn room_for_checkpoint<S: Saved>(runtime: &Runtime) -> Option<Data> {
    let scripts = Scripts::of(runtime);
    scripts.registry.borrow().has_script::<S>().then(|| scripts.new_data())
}

impl Coroutines {
    /// Like [`start`](Self::start), for a script. Its id can be serialised, and stays valid across a restore.
    ///
    /// # Panics
    ///
    /// If its type is not [registered](Self::register_script), or at the
    /// [`Config::limit`](crate::Config::limit).
    #[track_caller]
    pub fn start_script<S: Saved>(&mut self, start: impl Into<Start>, script: S) -> CoroutineId {
        let make = prepare(room_for_checkpoint::<S>(self.runtime.get_mut()), script);
        queue_script(self, start.into(), S::NAME, make)
    }
}

impl Ctx {
    /// Like [`start`](Self::start), for a script. See [`Coroutines::start_script`].
    #[track_caller]
    pub fn start_script<S: Saved>(self, start: impl Into<Start>, script: S) -> CoroutineId {
        let make = prepare(Pass::current(|pass| room_for_checkpoint::<S>(pass)), script);
        launch_script(start.into(), S::NAME, make)
    }
}
