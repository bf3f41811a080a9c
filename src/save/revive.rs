//! Gives one saved script its frames again, or starts it from its checkpoint if that cannot be done.

use std::mem;
use std::sync::Arc;

use super::inbox::Inbox;
use super::registry::{Registry, ScriptType};
use super::report::Cause;
use super::state::ScriptState;
use super::table::Scripts;
use crate::behaviour::{FiberId, FiberKey};
use crate::fiber::Fiber;
use crate::runtime::{Cursor, FiberState, Pass, Seat, Wait};

/// A saved script, and the empty fiber that it is to run on.
pub(super) struct Revival<'a> {
    /// Its row in the snapshot.
    pub row: FiberId,
    pub saved: &'a Arc<ScriptState>,
    pub key: FiberKey,
    script_type: ScriptType,
    /// The state of its fiber if it starts again from its checkpoint.
    restarted: Option<Box<FiberState>>,
    /// Whether `saved` still describes it.
    pub is_exact: bool,
}

impl<'a> Revival<'a> {
    pub fn new(
        row: FiberId,
        saved: &'a Arc<ScriptState>,
        fiber: &Fiber,
        script_type: ScriptType,
    ) -> Self {
        Self { row, saved, key: fiber.key(), script_type, restarted: None, is_exact: true }
    }

    /// The states that its fibers are to have, and `is_exact`.
    pub fn states(&mut self) -> (&[FiberState], &mut bool) {
        let restarted = self.restarted.as_deref().map(std::slice::from_ref);
        (restarted.unwrap_or(&self.saved.fibers), &mut self.is_exact)
    }

    /// Makes its frames and lists its fibers. Says whether it is alive, and what there is to report.
    pub fn revive<'p>(
        &mut self,
        pass: &Pass<'p>,
        registry: &Registry,
        fibers: &mut Vec<(Seat, &'p Fiber)>,
    ) -> (bool, Option<Cause>) {
        let (saved, key, listed) = (self.saved, self.key, fibers.len());
        let Some(fiber) = pass.live_fiber(key) else { return (false, None) };
        let is_alive = || pass.live_fiber(key).is_some();
        let mut cause = Cause::NewVersion;
        if self.script_type.version == saved.header.version && self.set_up(pass, fiber) {
            if self.replay(pass, registry, fiber)
                && is_alive()
                && pass.match_up(fiber, &saved.fibers, fibers)
            {
                return (true, None);
            }
            cause = Cause::Diverged;
            fibers.truncate(listed);
            if is_alive() {
                pass.empty_script(fiber);
            }
        }
        let was_stopped = saved.fibers[0].wait == Wait::Cleanup;
        if was_stopped || !is_alive() || !self.set_up(pass, fiber) {
            pass.discard_script(key);
            return (false, (!was_stopped).then_some(Cause::BadCheckpoint));
        }
        (self.restarted, self.is_exact) = (Some(Box::new(saved.fibers[0].restarted())), false);
        Scripts::of(pass)
            .with_entry(key.id, |it| it.inboxes.iter_mut().for_each(Inbox::start_again));
        fibers.push((Seat::default(), fiber));
        (true, Some(cause))
    }

    /// Gives the fiber the frame that runs from the saved checkpoint, if that decodes.
    fn set_up(&mut self, pass: &Pass<'_>, fiber: &Fiber) -> bool {
        let ScriptState { header, data, checkpoint_end, inboxes, .. } = &**self.saved;
        let (ScriptType { set_up, location, .. }, mut checkpoint) =
            (self.script_type, Scripts::of(pass).new_data());
        checkpoint.append(data, Cursor::default(), *checkpoint_end);
        let Some(frame) = set_up(pass, fiber.id(), (checkpoint, header.version), location) else {
            return false;
        };
        pass.prepare_replay(fiber, frame);
        Scripts::of(pass).with_entry(fiber.id(), |entry| {
            // A script that has lost a tag, or has a new name or version, needs a new header.
            self.is_exact = (entry.name, entry.version) == (&*header.name, header.version)
                && (header.tags.is_empty()
                    || pass.name_and_tags(fiber).1.count() == header.tags.len());
            entry.header = self.is_exact.then(|| header.clone());
            for saved in inboxes {
                match entry.inboxes.iter_mut().find(|inbox| inbox.name == saved.name) {
                    Some(inbox) => inbox.clone_from(saved),
                    None => self.is_exact = false,
                }
            }
        });
        true
    }

    /// Replays a script that has just been set up, and says whether that matched its journals.
    fn replay<'p>(&self, pass: &Pass<'p>, registry: &Registry, fiber: &'p Fiber) -> bool {
        let (states, has_diverged) = (&self.saved.fibers, &pass.journals().replay.has_diverged);
        let is_lost = |state: &FiberState| match &state.wait {
            Wait::Phase(name) => registry.phase(name).is_none(),
            _ => false,
        };
        if states[0].wait == Wait::Start || states.iter().any(is_lost) {
            return states[0].wait == Wait::Start;
        }
        self.fill_journals(pass);
        has_diverged.set(false);
        pass.run_in_replay(fiber);
        if !has_diverged.get() {
            pass.end_arms(fiber, states);
        }
        !has_diverged.get()
    }

    fn fill_journals(&self, pass: &Pass<'_>) {
        let (journals, saved) = (pass.journals(), self.saved);
        let (mut ids, mut start) = (journals.scratch(), saved.checkpoint_end);
        ids.push(Scripts::of(pass).with_entry(self.key.id, |entry| entry.top));
        for (at, state) in saved.nodes.iter().enumerate() {
            let (node, start) = (&journals[ids[at]], mem::replace(&mut start, state.end));
            node.status.set(state.status);
            node.data.borrow_mut().append(&saved.data, start, state.end);
            ids.extend((0..state.children).map(|_| journals.add_child(node)));
        }
        ids.clear();
    }
}
