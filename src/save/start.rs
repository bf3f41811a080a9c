//! Starting a script, and the frame that runs it from one checkpoint to the next.

use super::journal::{JournalId, Status};
use super::recorder::write_value;
use super::script::Saved;
use super::stepped::Stepped;
use super::table::{Entry, Scripts};
use crate::behaviour::{AnchorId, Behaviour, CoroutineId, Ctx};
use crate::compose::{Room, child_result, enter_child};
use crate::ecs::saving::{launch_script, queue_script};
use crate::ecs::{Coroutines, Start};
use crate::scheduler::{Frame, Scheduler, or_refuse};
use crate::tree::Role;

/// Removes a script's entry when the frame of its root is dropped.
struct Registered(AnchorId);

impl Drop for Registered {
    fn drop(&mut self) {
        Scheduler::try_current(|scheduler| Scripts::of(scheduler).remove(self.0));
    }
}

fn from_checkpoint<S: Saved>(
    first: Option<S>,
    registered: Registered,
    top: JournalId,
) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| {
        let (registered, mut next) = (registered, first);
        while let Some(checkpoint) = next {
            // This is `yield_from!` without its line, which is not the user's.
            {
                let body = Stepped::new(checkpoint.run(), top);
                Room::for_child(&body).fill(body, Role::Called.into(), None);
            }
            yield enter_child();
            next = child_result();
            reach_checkpoint(registered.0);
        }
    }
}

/// Makes what `Saved::run` has just returned the checkpoint, and begins a new journal.
fn reach_checkpoint(row: AnchorId) {
    Scripts::current(|_, scripts| {
        scripts.with_entry(row, |entry| {
            let journal = &scripts.journals[entry.top];
            std::mem::swap(&mut entry.checkpoint, &mut journal.log().bytes);
            journal.log().clear();
            journal.status.set(Status::NotBegun);
            journal.is_built_in.set(false);
            entry.backlogs = None;
        });
    });
}

/// Gives the script in `row` an entry with an empty journal, and makes the frame of its root. `script` is `Some`,
/// and `checkpoint` is its entry.
pub(super) fn set_up<S: Saved>(
    scheduler: Scheduler<'_>,
    row: AnchorId,
    (script, checkpoint): (Option<S>, Vec<u8>),
) -> Frame {
    let scripts = Scripts::of(scheduler);
    let top = scripts.journals.add();
    let inboxes = scripts.new_inboxes(S::RECEIVES);
    scripts.insert(
        row,
        Entry {
            name: S::NAME,
            version: S::VERSION,
            checkpoint,
            top,
            inboxes,
            header: None,
            backlogs: None,
        },
    );
    scheduler.vacancy().fill(from_checkpoint(script, Registered(row), top))
}

/// Encodes a script into an empty list, and gives the function that makes its frame.
#[track_caller]
fn prepare<S: Saved>(
    mut checkpoint: Vec<u8>,
    script: S,
) -> impl FnOnce(Scheduler<'_>, AnchorId) -> Frame {
    let script = Some(script);
    write_value(&script, &mut checkpoint);
    move |scheduler, row| set_up(scheduler, row, (script, checkpoint))
}

/// Gives an empty list for a script's checkpoint, unless its type or one of its tags is not registered.
fn admit<S: Saved>(scheduler: Scheduler<'_>, start: &Start) -> Result<Vec<u8>, String> {
    let (scripts, name) = (Scripts::of(scheduler), S::NAME);
    if !scripts.registry.borrow().has_script::<S>() {
        return Err(format!(
            "the script `{name}` is not registered; call `Coroutines::register_script`"
        ));
    }
    start.check_tags(scheduler)?;
    Ok(scripts.new_bytes())
}

impl Coroutines {
    /// Like [`start`](Self::start), for a script. Its id can be serialised, and stays valid across a restore.
    ///
    /// # Panics
    ///
    /// If its type is not [registered](Self::register_script), if [that of a tag](Self::register_tag_type) is not, or at the
    /// [`Config::limit`](crate::Config::limit).
    #[track_caller]
    pub fn start_script<S: Saved>(&mut self, start: impl Into<Start>, script: S) -> CoroutineId {
        let start = start.into();
        let room = or_refuse(self.with(|scheduler| admit::<S>(scheduler, &start)));
        queue_script(self, start, S::NAME, prepare(room, script))
    }
}

impl Ctx {
    /// Like [`start`](Self::start), for a script. See [`Coroutines::start_script`].
    #[track_caller]
    pub fn start_script<S: Saved>(self, start: impl Into<Start>, script: S) -> CoroutineId {
        let start = start.into();
        let room = or_refuse(Scheduler::current(|scheduler| admit::<S>(scheduler, &start)));
        launch_script(start, S::NAME, prepare(room, script))
    }
}
