//! Taking a snapshot. It shares each script that has not changed with the snapshot before it.

use std::fmt;
use std::sync::Arc;

use super::capture::Capture;
use super::state::{SchedulerState, ScriptState, Tunings};
use super::table::{Scripts, prefetch_counts};
use crate::behaviour::{AnchorId, OwnerKey};
use crate::codec::Error;
use crate::collections::{Id, prefetch};
use crate::ecs::saving::Standing;
use crate::scheduler::Scheduler;
use crate::skip::Skips;

/// The scripts in a page. A snapshot counts one reference for each page, and a page in which a script has
/// changed is copied.
const PAGE: usize = 16;

type Page = [Option<Arc<ScriptState>>; PAGE];

/// The states of scripts, by the rows of their anchors.
#[derive(Clone, Default)]
pub(super) struct Pages(Vec<Option<Arc<Page>>>);

impl Pages {
    /// Whether a row holds this very state.
    pub fn has(&self, row: AnchorId, state: &Arc<ScriptState>) -> bool {
        let page = self.0.get(row.index() / PAGE).and_then(Option::as_deref);
        page.and_then(|page| page[row.index() % PAGE].as_ref())
            .is_some_and(|it| Arc::ptr_eq(it, state))
    }

    /// Starts loading what `set` will change for two coming rows: the slot of the far one, and the old state of the near one.
    fn prefetch(&self, [far, _, near]: [Option<AnchorId>; 3]) {
        let page = |row: Option<AnchorId>| self.0.get(row?.index() / PAGE)?.as_ref();
        if let (Some(page), Some(row)) = (page(far), far) {
            prefetch_counts(page);
            prefetch(&page[row.index() % PAGE]);
        }
        if let (Some(page), Some(row)) = (page(near), near) {
            page[row.index() % PAGE].iter().for_each(prefetch_counts);
        }
    }

    pub fn set(&mut self, row: AnchorId, state: Option<Arc<ScriptState>>) {
        let index = row.index();
        self.0.resize(self.0.len().max(index / PAGE + 1), None);
        Arc::make_mut(self.0[index / PAGE].get_or_insert_default())[index % PAGE] = state;
    }

    pub fn iter(&self) -> impl Iterator<Item = (AnchorId, &Arc<ScriptState>)> {
        let pages = (0..).step_by(PAGE).zip(&self.0);
        let rows =
            pages.filter_map(|(first, page)| Some((first..).zip(page.as_deref()?))).flatten();
        rows.filter_map(|(index, state)| Some((AnchorId::from_index(index)?, state.as_ref()?)))
    }
}

/// What the latest snapshot or restore found.
#[derive(Default)]
pub(super) struct Captured {
    /// A state is out of date if the scheduler lists its row as changed.
    pub scripts: Pages,
    /// With the scheduler's version of them.
    pub tunings: Option<(u64, Tunings)>,
}

/// Every script of a scheduler at one moment, with the clocks, the speeds and the pauses.
///
/// It does not hold the world or your resources. Clones are cheap, and it can be sent to another thread.
///
/// A [`Saver`](super::Saver) or a [`History`](super::History) takes and restores snapshots for you, with the world.
///
/// It can be written in any serde format, and every later release of segue will read it. It holds
/// entities, so write it through [`with_world`](super::with_world), or inside legion's
/// `set_entity_serializer`. Reading one that is damaged or of a newer format is an error.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) scheduler: SchedulerState,
    /// The owners about which the world and the scheduler disagree, until the next pass looks at them.
    pub(super) owners: Vec<(OwnerKey, Standing)>,
    pub(super) scripts: Pages,
    /// Whether it has been through a file.
    pub(super) is_loaded: bool,
}

impl Snapshot {
    pub(crate) fn of(
        scheduler: Scheduler<'_>,
        skips: &Skips,
        owners: Vec<(OwnerKey, Standing)>,
    ) -> Result<Self, Error> {
        let scripts = Scripts::of(scheduler);
        let (mut captured, registry) = (scripts.captured.borrow_mut(), scripts.registry.borrow());
        let capture = Capture { scheduler, scripts, registry: &registry };
        scheduler.take_changed(|row, coming| {
            scripts.prefetch_captures(coming);
            captured.scripts.prefetch(coming);
            let state = scheduler.is_script(row).then(|| capture.script(row)).transpose()?;
            captured.scripts.set(row, state.map(Arc::new));
            Ok::<_, Error>(())
        })?;
        let version = scheduler.targets.tunings_version();
        let tunings = match &captured.tunings {
            Some((known, tunings)) if *known == version => tunings.clone(),
            _ => Arc::new(capture.targets(scheduler.targets.tunings())?),
        };
        captured.tunings = Some((version, tunings.clone()));

        let ((clocks, scale), phases) = (scheduler.clock_state(), &scheduler.phases);
        let phases = phases.ids().filter_map(|id| {
            let phase = phases.last_ran(id).and(phases.get(id))?;
            Some((phase.into(), phases.order.position(id, phase)))
        });
        let graces = scheduler.game().graces.borrow().sorted().into_iter();
        let graces = graces.filter(|&(row, _)| scheduler.is_numbered(row));
        let scheduler = SchedulerState {
            latest: scheduler.latest_script_number(),
            clocks,
            scale,
            phases: phases.collect(),
            tunings,
            graces: graces.map(|(script, end)| (scheduler.script_number(script), end)).collect(),
            skips: capture
                .targets(skips.deferred.borrow().iter().map(|skip| (skip.aim, skip.seconds)))?,
        };
        Ok(Self { scheduler, owners, scripts: captured.scripts.clone(), is_loaded: false })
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
