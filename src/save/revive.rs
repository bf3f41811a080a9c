//! Gives one saved script its frames again, or starts it from its checkpoint if that cannot be done.

use std::mem;
use std::sync::Arc;

use super::inbox::Inbox;
use super::rebuild::{Waiter, match_up};
use super::registry::{Registry, ScriptType};
use super::report::Cause;
use super::state::{ScriptState, Wait, WaitState};
use super::table::Scripts;
use crate::behaviour::{AnchorId, AnchorKey};
use crate::ecs::saving::Cursor;
use crate::scheduler::Scheduler;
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

    pub fn is_alive(&self, scheduler: Scheduler<'_>) -> bool {
        scheduler.targets.anchors.find_live(self.key).is_some()
    }

    /// Makes its frames, and lists the nodes that wait. Says whether it is alive, and what there is to report. `nodes`
    /// is a list to work in.
    pub fn revive<'t>(
        &mut self,
        scheduler: Scheduler<'t>,
        registry: &Registry,
        nodes: &mut Vec<Node<'t>>,
        waiters: &mut Vec<Waiter<'a>>,
    ) -> (bool, Option<Cause>) {
        let (saved, listed, mut cause) = (&**self.saved, waiters.len(), Cause::NewVersion);
        if !self.is_alive(scheduler) {
            return (false, None);
        }
        if self.script_type.version == saved.header.version
            && let Some(root) = self.set_up(scheduler)
        {
            if saved.is_new() {
                self.begin_with(scheduler, &saved.waits[0], waiters);
                return (true, None);
            }
            nodes.clear();
            if self.replay(scheduler, registry, root)
                && self.is_alive(scheduler)
                && match_up(scheduler, (root, saved), nodes, waiters)
            {
                self.waiters = waiters.len() - listed;
                return (true, None);
            }
            cause = Cause::Diverged;
            waiters.truncate(listed);
            if self.is_alive(scheduler) {
                scheduler.empty_script(self.key.id);
            }
        }
        if saved.is_stopped() || !self.is_alive(scheduler) || self.set_up(scheduler).is_none() {
            if self.is_alive(scheduler) {
                scheduler.stop_anchor(self.key.id);
            }
            scheduler.clean_up();
            return (false, (!saved.is_stopped()).then_some(Cause::BadCheckpoint));
        }
        self.is_exact = false;
        Scripts::of(scheduler)
            .with_entry(self.key.id, |it| it.inboxes.iter_mut().for_each(Inbox::start_again));
        self.begin_with(scheduler, RESTART, waiters);
        (true, Some(cause))
    }

    /// Lists the root of a script that is to take its first step.
    fn begin_with(
        &mut self,
        scheduler: Scheduler<'_>,
        start: &'a WaitState,
        waiters: &mut Vec<Waiter<'a>>,
    ) {
        waiters.push((scheduler.tree().key_of(scheduler.node_of(self.key.id)), start));
        self.waiters = 1;
    }

    /// Gives the script a root that runs from the saved checkpoint, if that decodes.
    fn set_up<'t>(&mut self, scheduler: Scheduler<'t>) -> Option<Node<'t>> {
        let ScriptState { header, data, checkpoint_end, inboxes, .. } = &**self.saved;
        let (ScriptType { set_up, location, .. }, scripts) =
            (self.script_type, Scripts::of(scheduler));
        let (script, mut checkpoint) = (self.key.id, scripts.new_data());
        checkpoint.append(data, Cursor::default(), *checkpoint_end);
        let frame = set_up(scheduler, script, (checkpoint, header.version))?;
        scripts.with_entry(script, |entry| {
            // A script that has lost a tag, or has a new name or version, needs a new header.
            self.is_exact = (entry.name, entry.version) == (&*header.name, header.version)
                && (header.tags.is_empty()
                    || scheduler.targets.tags_of(script).count() == header.tags.len());
            entry.header = self.is_exact.then(|| header.clone());
            for saved in inboxes {
                match entry.inboxes.iter_mut().find(|inbox| inbox.name == saved.name) {
                    Some(inbox) => inbox.clone_from(saved),
                    None => self.is_exact = false,
                }
            }
        });
        Some(scheduler.renew_script(script, frame, location))
    }

    /// Replays a script that has just been set up, and says whether that matched its journals.
    fn replay<'t>(&self, scheduler: Scheduler<'t>, registry: &Registry, root: Node<'t>) -> bool {
        let is_lost = |state: &WaitState| matches!(&state.wait, Wait::Phase(name) if registry.phase(name).is_none());
        if self.saved.waits.iter().any(is_lost) {
            return false;
        }
        let scripts = Scripts::of(scheduler);
        self.fill_journals(scripts);
        scripts.journals.replay.has_diverged.set(false);
        scheduler.replay(root);
        !scripts.journals.replay.has_diverged.get()
    }

    fn fill_journals(&self, scripts: &Scripts) {
        let (journals, saved) = (&scripts.journals, self.saved);
        let (mut ids, mut start) = (journals.scratch(), saved.checkpoint_end);
        ids.push(scripts.with_entry(self.key.id, |entry| entry.top));
        for (at, state) in saved.journals.iter().enumerate() {
            let (journal, start) = (&journals[ids[at]], mem::replace(&mut start, state.end));
            journal.status.set(state.status);
            journal.data.borrow_mut().append(&saved.data, start, state.end);
            ids.extend((0..state.children).map(|_| journals.add_child(journal)));
        }
        ids.clear();
    }
}
