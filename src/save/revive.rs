//! Gives one saved script its frames again: by an exact replay, or else by having it catch up.

use std::sync::Arc;

use super::format_1::is_format_1;
use super::inbox::Inbox;
use super::journal::{JournalId, Order};
use super::message::unreadable;
use super::patch::{Plan, Score, backlogs_of};
use super::rebuild::match_up;
use super::registry::ScriptType;
use super::report::Cause;
use super::restore::Restore;
use super::semaphore::Names;
use super::state::{ScriptState, Wait, WaitState};
use crate::behaviour::{AnchorId, AnchorKey};
use crate::codec::Error;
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

const TAKEN_BACK: &str =
    "permits that it had given back and now holds again, though others may have taken them";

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
    /// Whether it has its frames again.
    pub is_back: bool,
    pub has_messages: bool,
}

impl<'a> Revival<'a> {
    pub fn new(
        row: AnchorId,
        saved: &'a Arc<ScriptState>,
        key: AnchorKey,
        script_type: ScriptType,
    ) -> Self {
        Self {
            row,
            saved,
            key,
            script_type,
            waiters: 0,
            is_exact: true,
            is_back: false,
            has_messages: false,
        }
    }
}

/// A script that is set up to catch up, once all the others are back.
pub(super) struct Patched<'a> {
    saved: &'a ScriptState,
    key: AnchorKey,
    /// How its code departs from its journal.
    how: String,
    plan: Plan,
    goal: Score,
    /// The semaphores of its saved permits.
    permits: Names,
}

impl<'a, 't> Restore<'a, 't> {
    pub fn is_alive(&self, key: AnchorKey) -> bool {
        self.scheduler.targets.anchors.find_live(key).is_some()
    }

    /// Makes a script's frames, and lists the nodes that wait. Says whether it is alive.
    pub fn revive(&mut self, script: &mut Revival<'a>) -> bool {
        let (order, saved) = (&self.scripts.replay.order, &**script.saved);
        if !self.is_alive(script.key) {
            self.report_dropped(
                saved,
                Cause::Stopped,
                "another script has stopped it during the load",
            );
            return false;
        }
        script.has_messages = !saved.inboxes.is_empty();
        order.set(if self.checks_order { Order::Kept } else { Order::Unchecked });
        let revived = self.try_revive(script);
        if order.take() == Order::Changed && !saved.is_new() {
            self.report(saved, Cause::Reordered, "");
        }
        let Err(error) = revived else { return true };
        if self.is_alive(script.key) {
            self.scheduler.stop_anchor(script.key.id);
        }
        self.scheduler.clean_up();
        if !saved.is_stopped() || !saved.extras().pending.is_empty() {
            self.report_dropped(saved, Cause::BadCheckpoint, error);
        }
        false
    }

    fn try_revive(&mut self, script: &mut Revival<'a>) -> Result<(), Error> {
        let (scheduler, saved, listed) = (self.scheduler, &**script.saved, self.waiters.len());
        let is_format_1 = is_format_1(saved.checkpoint());
        // Format 1 has no names for its calls, so only the version can tell whether its journal fits.
        let is_outdated = is_format_1 && script.script_type.version != saved.header.version;
        let mut root = self.set_up(script)?;
        script.is_exact &= !is_format_1;
        if !is_outdated {
            if saved.is_new() {
                root.set_stay((root.waits_at(), saved.journals[0].since.min(scheduler.moment())));
                self.waiters.push((scheduler.tree().key_of(root), &saved.waits[0]));
                return Ok(());
            }
            if self.replay(script, root)
                && self.is_alive(script.key)
                && match_up(scheduler, (root, saved), &mut self.nodes, &mut self.waiters)
            {
                if self.is_loaded {
                    self.check_permits(script);
                }
                return Ok(());
            }
            self.waiters.truncate(listed);
            root = self.set_up_again(script)?;
        }
        script.is_exact = false;
        if !is_format_1 {
            self.plan_catching_up(script, root)?;
        } else if saved.is_stopped() {
            return Err(Error::new("it was about to clean up"));
        } else {
            self.scripts
                .with_entry(script.key.id, |it| it.inboxes.iter_mut().for_each(Inbox::start_again));
            self.waiters.push((scheduler.tree().key_of(root), RESTART));
            match is_outdated {
                true => self.report(saved, Cause::NewVersion, ""),
                false => self.report(saved, Cause::Diverged, "it starts again from its checkpoint"),
            }
        }
        Ok(())
    }

    fn permits_of(&self, saved: &ScriptState) -> Names {
        saved.extras().permits.iter().filter_map(|name| self.registry.tag(name)).collect()
    }

    /// A patch may have moved the place where a permit is dropped, which a journal does not show.
    fn check_permits(&mut self, script: &mut Revival<'a>) {
        let saved = &**script.saved;
        let (missing, others) =
            self.scripts.semaphores.compare(saved.header.number, &self.permits_of(saved));
        script.is_exact &= missing + others == 0;
        if others > 0 {
            self.report(saved, Cause::Diverged, format_args!("{TAKEN_BACK}: {others}"));
        }
    }

    /// Gives a script a root that runs from the saved checkpoint, if that decodes.
    fn set_up(&self, script: &mut Revival<'_>) -> Result<Node<'t>, Error> {
        let (saved @ ScriptState { header, inboxes, .. }, id) = (&**script.saved, script.key.id);
        let (ScriptType { set_up, location, .. }, scheduler) = (script.script_type, self.scheduler);
        let frame = set_up(scheduler, id, saved.checkpoint(), header.version)?;
        self.scripts.with_entry(id, |entry| {
            // A script that has lost a tag, or has a new name or version, needs a new header.
            script.is_exact = (entry.name, entry.version) == (&*header.name, header.version)
                && (header.tags.is_empty()
                    || scheduler.targets.tags_of(id).count() == header.tags.len());
            entry.header = script.is_exact.then(|| header.clone());
            for saved in inboxes {
                match entry.inboxes.iter_mut().find(|inbox| inbox.name == saved.name) {
                    Some(inbox) => inbox.set_state(saved),
                    None => script.is_exact = false,
                }
            }
        });
        Ok(scheduler.renew_script(id, frame, location))
    }

    /// Replays a script that has just been set up, and says whether that matched its journals.
    fn replay(&mut self, script: &Revival<'_>, root: Node<'t>) -> bool {
        let (replay, journals) = (&self.scripts.replay, &self.scripts.journals);
        replay.begin_script();
        let is_lost = |state: &WaitState| matches!(&state.wait, Wait::Phase(name) | Wait::Listener { phase: name, .. } if self.registry.phase(name).is_none());
        if script.saved.waits.iter().any(is_lost) {
            return false;
        }
        self.fill_journals(script);
        self.scheduler.replay(root);
        // A guard that now goes out of scope sooner has struck its cleanup off, without running it.
        let pending =
            || self.journals.iter().map(|&id| journals[id].pending.borrow().len()).sum::<usize>();
        !replay.has_failed()
            && script.saved.extras.as_ref().is_none_or(|it| it.pending.len() == pending())
    }

    fn fill_journals(&mut self, script: &Revival<'_>) {
        let (journals, ids, saved) = (&self.scripts.journals, &mut self.journals, script.saved);
        ids.clear();
        ids.push(self.scripts.with_entry(script.key.id, |entry| {
            entry.backlogs = saved.extras.as_ref().and_then(|extras| extras.backlogs.clone());
            entry.top
        }));
        for (position, (state, prefix, rest)) in saved.journals().enumerate() {
            let journal = &journals[ids[position]];
            journal.status.set(state.status);
            journal.log().join(prefix, rest);
            if let Some(extras) = &saved.extras {
                journal
                    .pending
                    .borrow_mut()
                    .extend(extras.pending_in(position).iter().map(|it| it.1));
                journal.set_backlog(extras.backlog_of(position));
            }
            ids.extend((0..state.children).map(|_| journals.add_child(journal)));
        }
    }

    /// Gives a script that has just been set up its backlogs, and decides how it is to catch up with them.
    fn plan_catching_up(&mut self, script: &mut Revival<'a>, root: Node<'t>) -> Result<(), Error> {
        let (saved, key, departure) =
            (&**script.saved, script.key, self.scripts.replay.departure.take());
        let position = |id: JournalId| self.journals.iter().position(|&other| other == id);
        let located = departure.as_ref().and_then(|it| Some((position(it.journal)?, it)));
        let (backlogs, top, goal) = backlogs_of(self.scheduler, saved, located);
        let give_backlogs = || {
            self.scripts.with_entry(key.id, |entry| {
                entry.backlogs = Some(backlogs.clone());
                self.scripts.journals[entry.top].set_backlog(Some(top));
            });
        };
        let (mut root, permits) = (Ok(root), self.permits_of(saved));
        // Like a cleanup, a permit should be back at once. Otherwise another script could take it meanwhile.
        let plan = Plan::choose(goal.with_permits(permits.len(), 0), |trial| {
            let &Ok(ready) = &root else { return Score::default() };
            give_backlogs();
            let score = self.scripts.catch_up.follow(trial, || self.scheduler.replay(ready));
            let (missing, others) = self.scripts.semaphores.compare(saved.header.number, &permits);
            root = self.set_up_again(script);
            score.with_permits(permits.len() - missing, others)
        });
        root?;
        give_backlogs();
        script.is_exact = false;
        let how = departure.map_or_else(
            || "its children or its cleanups end differently".to_owned(),
            |it| it.text,
        );
        self.patched.push(Patched { saved, key, how, plan, goal, permits });
        Ok(())
    }

    /// Throws away the frames of a replay or a trial.
    fn set_up_again(&self, script: &mut Revival<'_>) -> Result<Node<'t>, Error> {
        if !self.is_alive(script.key) {
            return Err(Error::new("its `run` has panicked"));
        }
        self.scheduler.empty_script(script.key.id);
        self.set_up(script)
    }

    /// Keeps the messages for each patched script until it has caught up, since it may have been saved while it waited for one.
    pub fn hold_back_messages(&self) {
        self.scripts
            .held_back
            .borrow_mut()
            .extend(self.patched.iter().map(|it| (it.saved.header.number, Vec::new())));
    }

    /// Runs each patched script up to its first real wait, so that the holds and the cleanups before that are back at once.
    pub fn catch_up(&mut self) {
        let (mut patched, semaphores) =
            (std::mem::take(&mut self.patched), &self.scripts.semaphores);
        patched.iter().for_each(|it| semaphores.reserve(&it.permits, true));
        // Those that hold permits go first, in case a patch has given them another semaphore.
        patched.sort_by_key(|it| it.permits.is_empty());
        for Patched { saved, key, mut how, plan, goal, permits } in patched {
            semaphores.reserve(&permits, false);
            semaphores.granted.set(0);
            let messages = self.scripts.held_back.borrow_mut().remove(&saved.header.number);
            let score = self.scripts.catch_up.follow(plan, || {
                if self.is_alive(key) {
                    self.scheduler.run_patched(key, saved.is_asked, saved.is_stopped());
                }
            });
            if self.is_alive(key) {
                for (name, message) in messages.into_iter().flatten() {
                    self.scripts.deliver_to(self.scheduler, key.id, name, &message);
                }
                let (missing, others) = semaphores.compare(saved.header.number, &permits);
                if missing > 0 {
                    how += &format!(
                        "; permits that it has not come back to, and that others may now take: {missing}"
                    );
                }
                if let others @ 1.. = others.saturating_sub(semaphores.granted.get()) {
                    how += &format!("; {TAKEN_BACK}: {others}");
                }
            }
            if score.reached < goal.reached {
                how += "; it is not back where it was saved, and new children may repeat effects that were moved into them";
            }
            if let missing @ 1.. = goal.rearmed.saturating_sub(score.rearmed) {
                how += &format!(
                    "; pending cleanups that it has not come back to, and that may never run: {missing}"
                );
            }
            self.report(saved, Cause::Diverged, how);
        }
    }

    /// Drops and reports the waiting messages of a loaded script that it can no longer receive. A type of message is known only
    /// once it has been sent or awaited, so `recv` finds the others.
    pub fn check_messages(&mut self, script: &mut Revival<'a>) {
        for saved in script.saved.inboxes.iter().filter(|inbox| inbox.has_next()) {
            let (name, mut why) = (&*saved.name, None);
            let message_type =
                self.scripts.messages.borrow().get(name).copied().filter(|_| self.is_loaded);
            self.scripts.with_entry(script.key.id, |entry| {
                match (entry.inboxes.iter_mut().find(|inbox| inbox.name == name), message_type) {
                    (None, _) => why = Some(format!("it no longer receives `{name}`")),
                    (Some(inbox), Some(message_type)) => inbox.retain(|message| {
                        (message_type.check)(message)
                            .map_err(|error| why = Some(unreadable(name, &error)))
                            .is_ok()
                    }),
                    (Some(_), None) => {}
                }
            });
            if let Some(why) = why {
                script.is_exact = false;
                self.report(script.saved, Cause::LostMessage, why);
            }
        }
    }
}
