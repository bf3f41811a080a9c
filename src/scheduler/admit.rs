//! Decides whether a start happens, and stops the coroutines that it replaces.

use std::fmt;

use super::Scheduler;
use super::queues::{CLEANUPS, REPLACED};
use crate::behaviour::{CoroutineId, OwnerKey, Phase, PhaseId, Tag};
use crate::raw::QueueId;
use crate::target::{Label, LabelId, OwnerId, Wording};
use crate::tree::{Flags, Origin};

const UPDATE: PhaseId = Phase::Update.built_in_id().expect("it is built in");

/// A start was refused because [`Config::limit`](crate::Config::limit) coroutines are alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StartError {
    /// The limit that was reached.
    pub limit: usize,
}

impl fmt::Display for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = self.limit;
        write!(f, "the limit of {limit} coroutines is reached; stop some, or raise `Config::limit`")
    }
}

impl std::error::Error for StartError {}

/// What a start does if its owner has a live coroutine with one of its tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IfRunning {
    RunBeside,
    Replace,
    DoNotStart,
}

/// What a start may ask for besides an owner.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StartOptions {
    pub home: Phase,
    pub wording: Wording,
    pub is_cosmetic: bool,
    /// Each has a bit for each tag, by its position.
    replaces: u8,
    yields_to: u8,
}

impl StartOptions {
    /// Says whether there was room for the tag.
    #[inline(always)]
    #[must_use]
    pub fn add_tag(&mut self, tag: Tag, rule: IfRunning) -> bool {
        let Some(position) = self.wording.add(tag) else { return false };
        self.replaces |= u8::from(rule == IfRunning::Replace) << position;
        self.yields_to |= u8::from(rule == IfRunning::DoNotStart) << position;
        true
    }

    pub fn may_start_nothing(&self) -> bool {
        self.yields_to != 0
    }
}

/// Why `admit` lets nothing start.
pub(crate) enum NotStarted {
    Refused(StartError),
    /// This coroutine has a tag that the start gave to `unless_running`.
    Running(CoroutineId),
}

impl NotStarted {
    /// What the start gives its caller.
    #[inline]
    pub fn into_result(self) -> Result<CoroutineId, StartError> {
        match self {
            Self::Refused(error) => Err(error),
            Self::Running(id) => Ok(id),
        }
    }
}

/// The entity that a new anchor runs on.
#[derive(Clone, Copy)]
pub(crate) struct Owning {
    pub id: OwnerId,
    pub key: OwnerKey,
    /// See `Record::place`.
    pub place: u64,
}

/// A start that has been let in. It holds a reference to its label, so it must be installed.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct Admitted {
    pub origin: Origin,
    pub(super) owner: Option<OwnerId>,
    pub(super) label: Option<LabelId>,
}

impl Admitted {
    /// A start that asks for nothing.
    pub(super) const BARE: Self = Self {
        origin: Origin { owner: None, place: 0, home: UPDATE, flags: Flags::ANCHOR },
        owner: None,
        label: None,
    };

    #[inline(always)]
    pub(super) fn is_bare(&self) -> bool {
        self.owner.is_none()
            && self.label.is_none()
            && self.origin.home == UPDATE
            && !self.origin.flags.has(Flags::COSMETIC)
    }
}

impl Scheduler<'_> {
    /// Lets a new coroutine in, and stops those that it replaces. `is_immediate` says that the caller will `launch` it.
    ///
    /// # Panics
    ///
    /// If a tag's `Eq` does, or there are too many phases. Nothing has changed.
    #[inline(always)]
    pub fn admit(
        self,
        owner: Option<Owning>,
        options: Option<&StartOptions>,
        is_immediate: bool,
    ) -> Result<Admitted, NotStarted> {
        let home = options.map_or(Phase::Update, |options| options.home);
        let flags = Flags::ANCHOR.with(Flags::FIXED, home.is_fixed());
        let flags = flags.with(Flags::COSMETIC, options.is_some_and(|options| options.is_cosmetic));
        let home = if home == Phase::Update { UPDATE } else { self.use_phase(home) };
        let owner_id = owner.map(|owner| owner.id);
        let label = match options.filter(|options| !options.wording.is_empty()) {
            Some(options) => Some(self.admit_labelled(
                owner_id,
                options,
                if is_immediate { REPLACED } else { CLEANUPS },
            )?),
            None => self.check_room().map(|()| None).map_err(NotStarted::Refused)?,
        };
        let (key, place) = (owner.map(|owner| owner.key), owner.map_or(0, |owner| owner.place));
        Ok(Admitted { origin: Origin { owner: key, place, home, flags }, owner: owner_id, label })
    }

    fn use_phase(self, phase: Phase) -> PhaseId {
        let id = self.phase_id(phase);
        self.phases.note_use(id);
        id
    }

    #[inline(always)]
    pub(super) fn check_room(self) -> Result<(), StartError> {
        let limit = self.config.limit;
        if self.targets.live() < limit || self.has_room_after_drops() {
            Ok(())
        } else {
            Err(StartError { limit })
        }
    }

    /// Coroutines whose guards have been dropped do not count.
    #[cold]
    #[inline(never)]
    #[cold_call]
    fn has_room_after_drops(self) -> bool {
        self.len() < self.config.limit
    }

    #[inline(always)]
    fn admit_labelled(
        self,
        owner: Option<OwnerId>,
        options: &StartOptions,
        replaced: QueueId,
    ) -> Result<LabelId, NotStarted> {
        let (id, label) = self.targets.labels.intern(&options.wording, owner.is_none());
        let rules = (options.replaces, options.yields_to);
        let may_clash = options.replaces | options.yields_to != 0
            && owner.is_none_or(|owner| self.targets.owners[owner].may_have(label.tag_bits()));
        // A start that replaces something is let through.
        let admitted = match may_clash.then(|| self.make_way(owner, label, rules, replaced)) {
            Some(Ok(true)) => Ok(()),
            Some(Err(reason)) => Err(reason),
            Some(Ok(false)) | None => self.check_room().map_err(NotStarted::Refused),
        };
        admitted.map(|()| id).inspect_err(|_| self.targets.labels.release(id))
    }

    /// Deals with the owner's coroutines that have one of a start's tags, and says whether it has replaced any.
    /// If any of them keeps the start from happening, none is replaced.
    #[inline(never)]
    fn make_way(
        self,
        owner: Option<OwnerId>,
        label: &Label,
        (replaces, yields_to): (u8, u8),
        replaced: QueueId,
    ) -> Result<bool, NotStarted> {
        self.take_drops();
        let tags = |bits: u8| {
            label.tags().enumerate().filter(move |(position, _)| bits >> position & 1 == 1)
        };
        for (_, tag) in tags(yields_to) {
            let mut running = None;
            let list = |list: &mut Vec<_>| self.targets.list_tagged(owner, tag, list);
            self.visit_listed(list, |other| running = running.or(Some(other)));
            if let Some(running) = running {
                return Err(NotStarted::Running(self.id_of(running)));
            }
        }
        let mut has_replaced = false;
        for (_, tag) in tags(replaces) {
            self.visit_listed(
                |list| self.targets.list_tagged(owner, tag, list),
                |other| {
                    self.stop_into(self.node_of(other), replaced);
                    has_replaced = true;
                },
            );
        }
        Ok(has_replaced)
    }
}
