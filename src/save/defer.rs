//! Keeps track of which cleanups a script has yet to run, so that a patch can neither lose nor repeat one unnoticed.

use super::journal::{Call, JournalId};
use super::recorder::{Mode, Recorder};
use super::table::Scripts;
use crate::scheduler::Scheduler;

/// The guard of a script's `defer` holds this. Its cleanup runs only if its number is in its journal's list of pending ones.
pub(super) struct Pending {
    journal: JournalId,
    number: u32,
    call: Call<'static>,
}

impl Pending {
    /// Records a `defer`. It gives `None` inside another call, which a replay does not make.
    pub fn new(call: Call<'static>) -> Option<Self> {
        Recorder::try_current(|recorder| {
            let defers = &recorder.journal.defers;
            let number = defers.replace(defers.get() + 1);
            let is_armed = match recorder.mode.get() {
                Mode::CatchingUp => recorder.catch_up_defer(call, number),
                // The list comes from the snapshot.
                Mode::Replayed => recorder.replay::<()>(call).is_none(),
                Mode::Leaving => false,
                // Format 1 has no entries for them.
                _ => {
                    recorder.mark(call);
                    true
                }
            };
            if is_armed {
                recorder.journal.pending.borrow_mut().push(number);
            }
            Self { journal: recorder.id, number, call }
        })
    }

    /// Says whether the cleanup is to run, now that its guard is dropped.
    pub fn take_if_due(self) -> bool {
        let is_repeat =
            Recorder::try_current(|it| it.id == self.journal && it.may_have_cleaned_up(self.call));
        self.strike_off() && is_repeat != Some(true)
    }

    /// Takes it out of the list, and says whether it was there.
    fn strike_off(&self) -> bool {
        let strike_off = |scheduler: Scheduler<'_>| {
            let mut pending =
                Scripts::of(scheduler).journals.get(self.journal)?.pending.borrow_mut();
            let at = pending.iter().rposition(|&number| number == self.number)?;
            Some(pending.remove(at))
        };
        Scheduler::try_current(strike_off).flatten().is_some()
    }
}

impl Drop for Pending {
    /// The cleanup may have been cancelled, or discarded by a restore.
    fn drop(&mut self) {
        self.strike_off();
    }
}
