//! Turns a running script into its saved state.

use std::sync::Arc;

use smallvec::SmallVec;

use super::inbox::Inbox;
use super::journal::{Entries, JournalId, Status};
use super::names::{PhaseName, TagName, TargetName};
use super::registry::Registry;
use super::state::{Extras, Header, JournalState, ScriptState, Wait, WaitState};
use super::table::{Entry, Scripts};
use crate::behaviour::{AnchorId, PhaseId, Reason, Tag};
use crate::codec::Error;
use crate::collections::recycle;
use crate::raw::Holds;
use crate::scheduler::{self, Scheduler};
use crate::target::{Aim, Target};
use crate::tree::{Flags, Node, Role, State, Woken};

const FOREIGN_WAIT: &str = "something that is not one of a script's waits";

#[cold]
fn unsaved_wait(entry: &Entry, wait: &str) -> Error {
    Error::new(format_args!("cannot save the script `{}`: it waits for {wait}", entry.name))
}

/// A target as a script could name it. It is `None` for the id of a coroutine that is no script.
pub(super) fn saved_target(scheduler: Scheduler<'_>, aim: Aim) -> Option<Target> {
    let tag = |tag| scheduler.targets.labels.tag(tag);
    Some(match aim {
        Aim::All => Target::All,
        Aim::Coroutine(key) => {
            scheduler.targets.anchors.find(key).filter(|_| scheduler.is_script(key.id))?;
            Target::Id(scheduler.id_of(key.id))
        }
        Aim::Tag(id) => Target::Tag(tag(id)),
        Aim::Owner(owner, id) => Target::Owner(owner, id.map(tag)),
    })
}

pub(super) struct Capture<'a, 't> {
    pub scheduler: Scheduler<'t>,
    pub scripts: &'a Scripts,
    pub registry: &'a Registry,
}

impl<'t> Capture<'_, 't> {
    fn tag(&self, tag: Tag) -> Result<TagName, Error> {
        self.registry.name_of(tag)
    }

    fn phase(&self, id: PhaseId) -> Result<PhaseName, Error> {
        let name = PhaseName::from(self.scheduler.phases.get(id).unwrap_or_default());
        match self.registry.phase(&name) {
            Some(_) => Ok(name),
            None => Err(Error::new(format_args!(
                "cannot save the phase `{name}`; add it with `Coroutines::register_phase`"
            ))),
        }
    }

    /// Names the targets, and leaves out the ids of coroutines that are no scripts.
    pub fn targets<T>(
        &self,
        all: impl Iterator<Item = (Aim, T)>,
    ) -> Result<Vec<(TargetName, T)>, Error> {
        let name = |target| {
            Ok::<_, Error>(match target {
                Target::All => TargetName::All,
                Target::Id(id) => TargetName::Script(id.script().unwrap_or_default()),
                Target::Tag(tag) => TargetName::Tag(self.tag(tag)?),
                Target::Owner(owner, tag) => {
                    TargetName::Owner(owner, tag.map(|tag| self.tag(tag)).transpose()?)
                }
            })
        };
        let saved =
            all.filter_map(|(aim, value)| Some((saved_target(self.scheduler, aim)?, value)));
        saved.map(|(target, value)| Ok((name(target)?, value))).collect()
    }

    fn header(&self, script: AnchorId, entry: &Entry) -> Result<Header, Error> {
        let (root, targets) = (self.scheduler.node_of(script), &self.scheduler.targets);
        Ok(Header {
            number: self.scheduler.script_number(script),
            name: entry.name.into(),
            version: entry.version,
            owner: root.owner(),
            home: self.phase(root.home())?,
            label: Some(self.scheduler.name_of(root))
                .filter(|&label| label != entry.name)
                .map(Into::into),
            tags: targets.tags_of(script).map(|tag| self.tag(tag)).collect::<Result<_, _>>()?,
        })
    }

    pub fn script(&self, script: AnchorId) -> Result<ScriptState, Error> {
        let (root, journals) = (self.scheduler.node_of(script), &self.scripts.journals);
        self.scripts.with_entry(script, |entry| {
            let mut waits = SmallVec::new();
            if let Some(wait) = self.wait(entry, 0, root)? {
                waits.push(wait);
            }
            // Each journal is listed with its frame's node, if it has one.
            let mut listed: Vec<(JournalId, Option<Node<'t>>)> =
                recycle(self.scripts.spare_list.take());
            let (mut next, mut length) = (0, entry.checkpoint.len());
            let mut extras = None::<Box<Extras>>;
            listed.push((entry.top, root.child()));
            while let Some(&(id, node)) = listed.get(next) {
                let (journal, first_child) = (&journals[id], listed.len());
                next += 1;
                if journal.status.get() != Status::Dropped {
                    listed.extend(journal.children.borrow().iter().map(|&child| (child, None)));
                    length += journal.log().split().1.len();
                }
                let Some(node) = node else { continue };
                if let Some(arm) = node.anchor().filter(|_| node.is(Flags::ANCHOR)) {
                    let arm = (self.scheduler.script_number(arm), node.is(Flags::ASKED));
                    extras.get_or_insert_default().arms.push(arm);
                }
                for part in node.parts().filter(|part| part.role() != Role::Wait) {
                    let child = listed.get_mut(first_child + part.position() as usize);
                    child.ok_or_else(|| unsaved_wait(entry, FOREIGN_WAIT))?.1 = Some(part);
                }
                if let Some(wait) = self.wait(entry, next, node)? {
                    waits.push(wait);
                }
            }

            for name in self.scripts.semaphores.held_by(self.scheduler.script_number(script)) {
                extras.get_or_insert_default().permits.push(self.tag(name)?);
            }
            let mut data = Vec::with_capacity(length);
            data.extend_from_slice(&entry.checkpoint);
            let mut states = SmallVec::with_capacity(listed.len());
            for (position, &(id, node)) in (0..).zip(&listed) {
                let (journal, mut children) = (&journals[id], 0);
                if journal.status.get() != Status::Dropped {
                    let (mut log, pending) = (journal.log(), journal.pending.borrow());
                    let (prefix, rest) = log.split();
                    data.extend_from_slice(rest);
                    children = journal.children.borrow().len() as u32;
                    if prefix.is_some() || !pending.is_empty() || journal.has_backlog.get() {
                        let extras = extras.get_or_insert_default();
                        extras.prefixes.extend(prefix.map(|prefix| (position, prefix.clone())));
                        extras.pending.extend(pending.iter().map(|&number| (position, number)));
                        extras
                            .catching_up
                            .extend(journal.backlog().map(|backlog| (position, backlog)));
                    }
                }
                let own =
                    node.filter(|node| !node.shares_line()).or((position == 0).then_some(root));
                states.push(JournalState {
                    status: journal.status.get(),
                    children,
                    end: data.len(),
                    since: own.map_or(f32::INFINITY, |node| node.stay().1),
                });
            }
            match &mut extras {
                Some(extras) if !extras.catching_up.is_empty() => {
                    extras.backlogs = entry.backlogs.clone()
                }
                _ => entry.backlogs = None,
            }
            self.scripts.spare_list.set(recycle(listed));
            Ok(ScriptState {
                header: match entry.header.clone() {
                    Some(header) => header,
                    None => entry.header.insert(Arc::new(self.header(script, entry)?)).clone(),
                },
                data: Entries(data),
                checkpoint_end: entry.checkpoint.len(),
                journals: states,
                waits,
                is_paused: root.is(Flags::PAUSED),
                is_asked: root.is(Flags::ASKED),
                inboxes: entry
                    .inboxes
                    .iter_mut()
                    .filter(|inbox| inbox.has_next())
                    .map(Inbox::state)
                    .collect(),
                extras,
            })
        })
    }

    /// What a node waits for, unless that is only its children. A condition counts as part of its parent.
    #[inline]
    fn wait(&self, entry: &Entry, seat: usize, node: Node<'t>) -> Result<Option<WaitState>, Error> {
        let condition =
            node.child().filter(|child| child.role() == Role::Wait && !node.is(Flags::STOPPED));
        let (scheduler, waiter) = (self.scheduler, condition.unwrap_or(node));
        // A node that was stopped together with its parent has no wait of its own.
        if node.state() == State::Stopped || waiter.is_awaiting() {
            return Ok(None);
        }
        let (parked, unsaved) = (scheduler.wait_of(waiter), |what| Err(unsaved_wait(entry, what)));
        let wait = match parked.wait {
            scheduler::Wait::Start => Wait::Start,
            scheduler::Wait::Cleanup => Wait::Cleanup,
            scheduler::Wait::Frame { is_due } => {
                Wait::NextFrame { due_in: is_due.then(|| scheduler.tick_of(waiter)) }
            }
            scheduler::Wait::Timer => Wait::Timer,
            scheduler::Wait::Phase(phase) => Wait::Phase(self.phase(phase)?),
            scheduler::Wait::Turn(woken) => Wait::Turn { is_receiver: woken == Woken::Receiver },
            scheduler::Wait::Listener(phase) => Wait::Listener {
                phase: self.phase(phase)?,
                is_new: scheduler.is_new_listener(parked, phase),
            },
            scheduler::Wait::Message(Reason::Signal) => Wait::NextMessage,
            scheduler::Wait::Message(Reason::Semaphore) => Wait::Permit,
            scheduler::Wait::Message(_) => Wait::Message,
            scheduler::Wait::Ended(other) if scheduler.is_script(other) => {
                Wait::Ended(scheduler.script_number(other))
            }
            scheduler::Wait::Ended(_) => return unsaved("a coroutine that is not a script"),
            scheduler::Wait::Despawned(owner) => Wait::Despawned(owner),
            scheduler::Wait::AskedToStop => Wait::AskedToStop,
            scheduler::Wait::Parent => Wait::Parent,
            scheduler::Wait::Forever => Wait::Forever,
            scheduler::Wait::Nothing | scheduler::Wait::Children => {
                return unsaved(FOREIGN_WAIT);
            }
        };
        Ok(Some(WaitState {
            seat: seat as u32,
            wait,
            order: parked.order,
            is_aside: parked.is_aside,
            is_in_condition: condition.is_some_and(|condition| condition.holds() == Holds::Body),
            timing: scheduler.timing_of(waiter),
        }))
    }
}
