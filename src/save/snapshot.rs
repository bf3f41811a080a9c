//! Taking a snapshot. It shares each script that has not changed with the snapshot before it.

use std::fmt;
use std::sync::Arc;

use super::error::{Error, Kind};
use super::registry::Registry;
use super::state::{Header, NodeState, SchedulerState, ScriptState, TagName, TargetName};
use super::table::{Entry, Scripts};
use crate::behaviour::{FiberId, Tag};
use crate::collections::Id;
use crate::ecs::saving::{Resources, World, with_owners_checked};
use crate::fiber::Fiber;
use crate::group::Tuning;
use crate::runtime::{Data, PhaseName, Runtime, Status, Target, Wait};

/// The scripts in a page. A snapshot counts one reference for each page, and a page in which a script has
/// changed is copied.
const PAGE: usize = 16;

type Page = [Option<Arc<ScriptState>>; PAGE];

/// The states of scripts, by the rows of their fibers.
#[derive(Clone, Default)]
pub(super) struct Pages(Vec<Option<Arc<Page>>>);

impl Pages {
    /// Whether a row holds this very state.
    pub fn has(&self, row: FiberId, state: &Arc<ScriptState>) -> bool {
        let page = self.0.get(row.index() / PAGE).and_then(Option::as_deref);
        page.and_then(|page| page[row.index() % PAGE].as_ref())
            .is_some_and(|it| Arc::ptr_eq(it, state))
    }

    pub fn set(&mut self, row: FiberId, state: Option<Arc<ScriptState>>) {
        let index = row.index();
        self.0.resize(self.0.len().max(index / PAGE + 1), None);
        Arc::make_mut(self.0[index / PAGE].get_or_insert_default())[index % PAGE] = state;
    }

    pub fn iter(&self) -> impl Iterator<Item = (FiberId, &Arc<ScriptState>)> {
        let pages = (0..).step_by(PAGE).zip(&self.0);
        let rows =
            pages.filter_map(|(first, page)| Some((first..).zip(page.as_deref()?))).flatten();
        rows.filter_map(|(index, state)| Some((FiberId::from_index(index)?, state.as_ref()?)))
    }
}

/// The speeds and pauses that are set.
pub(super) type Tunings = Arc<Vec<(TargetName, Tuning)>>;

/// What the latest snapshot or restore found.
#[derive(Default)]
pub(super) struct Captured {
    /// A state is out of date if the runtime lists its row as changed.
    pub scripts: Pages,
    /// With the runtime's version of them.
    pub tunings: Option<(u64, Tunings)>,
}

/// Every script of a scheduler at one moment, with the clocks, the speeds and the pauses.
///
/// It does not hold the world or your resources. Clones are cheap, and it can be sent to another thread.
///
/// It can be written in any serde format, and every later release of segue will read it. It holds
/// entities, so write it through [`with_world`](super::with_world), or inside legion's
/// `set_entity_serializer`; legion panics otherwise. Reading one of a newer format is an error, and so is
/// damage to anything but its list of entities, which [`add_checksum`](super::add_checksum) covers.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) scheduler: SchedulerState,
    pub(super) scripts: Pages,
}

impl Snapshot {
    /// Takes a snapshot. Call it between frames. It takes time for each script that has changed since the
    /// last one, and next to none for the others.
    ///
    /// # Errors
    ///
    /// If a script, a speed or a pause uses a tag or a phase that is not registered, if a script waits for
    /// a coroutine that is not one, or if this is called from a post or from a system of a
    /// [`GameLoop`](crate::GameLoop).
    ///
    /// # Panics
    ///
    /// Without a [`Coroutines`](crate::Coroutines) resource.
    #[track_caller]
    pub fn take(world: &mut World, resources: &Resources) -> Result<Self, Error> {
        with_owners_checked(world, resources, Self::of).unwrap_or(Err(Kind::InFrame.into()))
    }

    fn of(runtime: &Runtime) -> Result<Self, Error> {
        let scripts = Scripts::of(runtime);
        let (mut captured, registry) = (scripts.captured.borrow_mut(), scripts.registry.borrow());
        let capture = Capture { runtime, scripts, registry: &registry };
        runtime.take_changed(|row| {
            let state = runtime.script_in(row).map(|script| capture.script(script)).transpose()?;
            captured.scripts.set(row, state.map(Arc::new));
            Ok::<_, Error>(())
        })?;
        let tunings = match &captured.tunings {
            Some((version, tunings)) if *version == runtime.tunings_version() => tunings.clone(),
            _ => Arc::new(capture.targets(runtime.tunings())?),
        };
        captured.tunings = Some((runtime.tunings_version(), tunings.clone()));
        let (clocks, scale) = runtime.clock_state();
        let graces =
            runtime.script_graces().map(|(script, end)| (runtime.script_number(script), end));
        let scheduler = SchedulerState {
            latest: runtime.latest_script_number(),
            clocks,
            scale,
            phases: runtime.phase_states().collect(),
            tunings,
            graces: graces.collect(),
            skips: capture.targets(runtime.deferred_skips().into_iter())?,
        };
        Ok(Self { scheduler, scripts: captured.scripts.clone() })
    }

    /// The number of the frame after which it was taken.
    #[must_use]
    pub fn frame(&self) -> u64 {
        self.scheduler.clocks.frame()
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scripts = self.scripts.iter().count();
        f.debug_struct("Snapshot").field("frame", &self.frame()).field("scripts", &scripts).finish()
    }
}

struct Capture<'a> {
    runtime: &'a Runtime,
    scripts: &'a Scripts,
    registry: &'a Registry,
}

impl Capture<'_> {
    fn tag(&self, tag: Tag) -> Result<TagName, Error> {
        self.registry.name_of(tag).ok_or_else(|| Kind::UnregisteredTag(format!("{tag:?}")).into())
    }

    fn check_phase(&self, name: &PhaseName) -> Result<(), Error> {
        self.registry
            .phase(name)
            .map(drop)
            .ok_or_else(|| Kind::UnregisteredPhase(name.to_string()).into())
    }

    fn targets<T>(
        &self,
        all: impl Iterator<Item = (Target, T)>,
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
        all.map(|(target, value)| Ok((name(target)?, value))).collect()
    }

    fn header(&self, script: &Fiber, entry: &Entry) -> Result<Header, Error> {
        let ((owner, home), (label, tags)) =
            (self.runtime.owner_and_home(script), self.runtime.name_and_tags(script));
        self.check_phase(&home.into())?;
        Ok(Header {
            number: self.runtime.script_number(script),
            name: entry.name.into(),
            version: entry.version,
            owner,
            home: home.into(),
            label: label.filter(|&label| label != entry.name).map(Into::into),
            tags: tags.map(|tag| self.tag(tag)).collect::<Result<_, _>>()?,
        })
    }

    fn script(&self, script: &Fiber) -> Result<ScriptState, Error> {
        self.scripts.with_entry(script.id(), |entry| {
            let fibers =
                self.runtime.capture(script).map_err(|wait| Kind::UnsavedWait(entry.name, wait))?;
            for fiber in &fibers {
                if let Wait::Phase(phase) = &fiber.wait {
                    self.check_phase(phase)?;
                }
            }
            let header = match entry.header.clone() {
                Some(header) => header,
                None => entry.header.insert(Arc::new(self.header(script, entry)?)).clone(),
            };

            let (journals, mut ids) = (self.runtime.journals(), self.runtime.journals().scratch());
            let (mut next, mut length) = (0, entry.checkpoint.bytes.len());
            ids.push(entry.top);
            while let Some(node) = ids.get(next).map(|&id| &journals[id]) {
                next += 1;
                if node.status.get() != Status::Dropped {
                    ids.extend(node.children.borrow().iter());
                    length += node.data.borrow().bytes.len();
                }
            }
            let mut data = Data { bytes: Vec::with_capacity(length), entities: Vec::new() };
            data.append_all(&entry.checkpoint);
            let nodes = ids.drain(..).map(|id| {
                let (node, mut children) = (&journals[id], 0);
                if node.status.get() != Status::Dropped {
                    data.append_all(&node.data.borrow());
                    children = node.children.borrow().len() as u32;
                }
                NodeState { status: node.status.get(), children, end: data.end() }
            });
            let nodes = nodes.collect();
            let inboxes = entry.inboxes.iter().filter(|inbox| !inbox.is_empty()).cloned().collect();
            Ok(ScriptState {
                header,
                data,
                checkpoint_end: entry.checkpoint.end(),
                nodes,
                fibers,
                inboxes,
            })
        })
    }
}
