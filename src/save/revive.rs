//! Gives one saved script its frames again, or starts it from its checkpoint if that cannot be done.

use std::mem;
use std::sync::Arc;

use super::inbox::Inbox;
use super::rebuild::match_up;
use super::registry::ScriptType;
use super::report::Cause;
use super::restore::Restore;
use super::state::{ScriptState, Wait, WaitState};
use crate::behaviour::{AnchorId, AnchorKey};
use crate::ecs::saving::Cursor;
use crate::tree::Node;

/// The wait of a script that starts again from its checkpoint.
const RESTART: &WaitState = &WaitState {
    seat: 0,
    wait: Wait::Start,
    order: 0,
    is_aside: false,
    is_in_condition: false,
    timing: None,
};

/// A saved script, and the empty anchor that it is to run on.
pub(super) struct Revival<'a> {
    /// Its row in the snapshot.
    pub row: AnchorId,
    pub saved: &'a Arc<ScriptState>,
    pub key: AnchorKey,
    script_type: ScriptType,
    /// How many of its nodes wait.
    pub waiters: usize,
    /// Whether `saved` still describes it.
    pub is_exact: bool,
}

impl<'a> Revival<'a> {
    pub fn new(
        row: AnchorId,
        saved: &'a Arc<ScriptState>,
        key: AnchorKey,
        script_type: ScriptType,
    ) -> Self {
        Self { row, saved, key, script_type, waiters: 0, is_exact: true }
    }
}

impl<'a, 't> Restore<'a, 't> {
    pub fn is_alive(&self, script: &Revival<'_>) -> bool {
        self.scheduler.targets.anchors.find_live(script.key).is_some()
    }

    /// Makes a script's frames, and lists the nodes that wait. Says whether it is alive.
    pub fn revive(&mut self, script: &mut Revival<'a>) -> bool {
        let (scheduler, saved, id) = (self.scheduler, &**script.saved, script.key.id);
        let (listed, mut cause) = (self.waiters.len(), Cause::NewVersion);
        if !self.is_alive(script) {
            return false;
        }
        if script.script_type.version == saved.header.version
            && let Some(root) = self.set_up(script)
        {
            if saved.is_new() {
                self.waiters.push((scheduler.tree().key_of(root), &saved.waits[0]));
                return true;
            }
            if self.replay(script, root)
                && self.is_alive(script)
                && match_up(scheduler, (root, saved), &mut self.nodes, &mut self.waiters)
            {
                return true;
            }
            cause = Cause::Diverged;
            self.waiters.truncate(listed);
            if self.is_alive(script) {
                scheduler.empty_script(id);
            }
        }
        if !saved.is_stopped()
            && self.is_alive(script)
            && let Some(root) = self.set_up(script)
        {
            script.is_exact = false;
            self.scripts.with_entry(id, |it| it.inboxes.iter_mut().for_each(Inbox::start_again));
            self.waiters.push((scheduler.tree().key_of(root), RESTART));
            self.report(&saved.header, cause);
            return true;
        }
        if self.is_alive(script) {
            scheduler.stop_anchor(id);
        }
        scheduler.clean_up();
        if !saved.is_stopped() {
            self.report(&saved.header, Cause::BadCheckpoint);
        }
        false
    }

    /// Gives a script a root that runs from the saved checkpoint, if that decodes.
    fn set_up(&self, script: &mut Revival<'_>) -> Option<Node<'t>> {
        let ScriptState { header, data, checkpoint_end, inboxes, .. } = &**script.saved;
        let (ScriptType { set_up, location, .. }, scheduler) = (script.script_type, self.scheduler);
        let (id, mut checkpoint) = (script.key.id, self.scripts.new_data());
        checkpoint.append(data, Cursor::default(), *checkpoint_end);
        let frame = set_up(scheduler, id, (checkpoint, header.version))?;
        self.scripts.with_entry(id, |entry| {
            // A script that has lost a tag, or has a new name or version, needs a new header.
            script.is_exact = (entry.name, entry.version) == (&*header.name, header.version)
                && (header.tags.is_empty()
                    || scheduler.targets.tags_of(id).count() == header.tags.len());
            entry.header = script.is_exact.then(|| header.clone());
            for saved in inboxes {
                match entry.inboxes.iter_mut().find(|inbox| inbox.name == saved.name) {
                    Some(inbox) => inbox.clone_from(saved),
                    None => script.is_exact = false,
                }
            }
        });
        Some(scheduler.renew_script(id, frame, location))
    }

    /// Replays a script that has just been set up, and says whether that matched its journals.
    fn replay(&self, script: &Revival<'_>, root: Node<'t>) -> bool {
        let is_lost = |state: &WaitState| matches!(&state.wait, Wait::Phase(name) if self.registry.phase(name).is_none());
        if script.saved.waits.iter().any(is_lost) {
            return false;
        }
        self.fill_journals(script);
        let has_diverged = &self.scripts.journals.replay.has_diverged;
        has_diverged.set(false);
        self.scheduler.replay(root);
        !has_diverged.get()
    }

    fn fill_journals(&self, script: &Revival<'_>) {
        let (journals, saved) = (&self.scripts.journals, script.saved);
        let (mut ids, mut start) = (journals.scratch(), saved.checkpoint_end);
        ids.push(self.scripts.with_entry(script.key.id, |entry| entry.top));
        for (at, state) in saved.journals.iter().enumerate() {
            let (journal, start) = (&journals[ids[at]], mem::replace(&mut start, state.end));
            journal.status.set(state.status);
            journal.data.borrow_mut().append(&saved.data, start, state.end);
            ids.extend((0..state.children).map(|_| journals.add_child(journal)));
        }
        ids.clear();
    }
}
