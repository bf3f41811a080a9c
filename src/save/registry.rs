//! The names by which a snapshot knows types of script, tags and phases.

use std::any::TypeId;
use std::cell::{Cell, RefMut};
use std::collections::BTreeSet;
use std::panic::Location;

use rustc_hash::FxHashMap;

use super::format_1::{is_format_1, read_value};
use super::journal::{Call, Kind, Order};
use super::names::{Name, PhaseName, TagName};
use super::script::{OldCheckpoint, Saved};
use super::start::set_up;
use super::table::Scripts;
use crate::behaviour::{AnchorId, Phase, Tag};
use crate::codec::Error;
use crate::collections::Lock;
use crate::ecs::Coroutines;
use crate::scheduler::{Frame, Scheduler, contain};

/// A type of script.
#[derive(Clone, Copy)]
pub(super) struct ScriptType {
    id: TypeId,
    pub name: &'static str,
    pub version: u32,
    /// Does what `set_up` does for a saved checkpoint and its version, unless that no longer decodes.
    pub set_up: fn(Scheduler<'_>, AnchorId, &[u8], u32) -> Result<Frame, Error>,
    /// The line that registered it, which stands for the line that started a restored script.
    pub location: &'static Location<'static>,
}

#[derive(Default)]
pub(super) struct Registry {
    scripts: FxHashMap<&'static str, ScriptType>,
    tags: FxHashMap<&'static str, Tag>,
    tag_names: FxHashMap<Tag, &'static str>,
    phases: Vec<Phase>,
}

/// A name for as long as the process lives. Each one that comes from a file is kept once.
pub(super) fn keep(name: &Name) -> &'static str {
    static KEPT: Lock<BTreeSet<&str>> = Lock::new(BTreeSet::new());
    match name {
        Name::Borrowed(name) => name,
        Name::Owned(name) => {
            let mut kept = KEPT.lock();
            let name = kept.get(name.as_str()).copied().unwrap_or_else(|| name.clone().leak());
            kept.insert(name);
            name
        }
    }
}

/// Reads a saved checkpoint, and gives it with its entry. One of another version is upgraded.
fn decode<S: Saved>(
    saved: &[u8],
    version: u32,
    order: &Cell<Order>,
    entry: &mut Vec<u8>,
) -> Result<Option<S>, Error> {
    let script: Option<S> = match version == S::VERSION {
        true => read_value(saved, order)?,
        false => S::upgrade(OldCheckpoint { version, entry: saved, order }),
    };
    if script.is_none() {
        return Err(Error::new(format_args!(
            "`Saved::upgrade` has made no checkpoint from version {version}"
        )));
    }
    match version == S::VERSION && !is_format_1(saved) {
        true => entry.extend_from_slice(saved),
        false => Call::from(Kind::Result).write(&script, entry)?,
    }
    Ok(script)
}

impl Registry {
    pub fn has_script<S: Saved>(&self) -> bool {
        self.script(S::NAME).is_some_and(|known| known.id == TypeId::of::<S>())
    }

    pub fn script(&self, name: &str) -> Option<ScriptType> {
        self.scripts.get(name).copied()
    }

    pub fn name_of(&self, tag: Tag) -> Option<TagName> {
        let registered = || Some(TagName::Registered((*self.tag_names.get(&tag)?).into()));
        tag.text().map(|text| TagName::Text(text.into())).or_else(registered)
    }

    pub fn tag(&self, name: &TagName) -> Option<Tag> {
        match name {
            TagName::Text(text) => Some(keep(text).into()),
            TagName::Registered(name) => self.tags.get(&**name).copied(),
        }
    }

    pub fn phase(&self, name: &PhaseName) -> Option<Phase> {
        match name {
            PhaseName::BuiltIn(at) => PhaseName::NUMBERED.get(usize::from(*at)).copied(),
            _ => self.phases.iter().copied().find(|&phase| PhaseName::from(phase) == *name),
        }
    }
}

/// The names for snapshots. Register the same ones before a save and before a load. Registering the same
/// thing again changes nothing.
impl Coroutines {
    fn registry(&mut self) -> RefMut<'_, Registry> {
        self.core.get_mut().script_table::<Scripts>().registry.borrow_mut()
    }

    /// Lets scripts of this type be started and restored.
    ///
    /// # Panics
    ///
    /// If another type has its name, or one of its former names.
    #[track_caller]
    pub fn register_script<S: Saved>(&mut self) -> &mut Self {
        let script = ScriptType {
            id: TypeId::of::<S>(),
            name: S::NAME,
            version: S::VERSION,
            set_up: |scheduler, row, saved, version| {
                let scripts = Scripts::of(scheduler);
                let (mut script, mut entry) = (None, scripts.new_bytes());
                contain(|| {
                    script = Some(decode::<S>(saved, version, &scripts.replay.order, &mut entry))
                });
                let script =
                    script.unwrap_or_else(|| Err(Error::new("decoding it has panicked")))?;
                Ok(set_up(scheduler, row, (script, entry)))
            },
            location: Location::caller(),
        };
        let mut registry = self.registry();
        let names = || [S::NAME].into_iter().chain(S::FORMER_NAMES.iter().copied());
        let is_taken =
            |name: &&str| registry.script(name).is_some_and(|known| known.id != script.id);
        if let Some(name) = names().find(is_taken) {
            panic!("two types of script are called `{name}`; give each its own `NAME`");
        }
        registry.scripts.extend(names().map(|name| (name, script)));
        drop(registry);
        self
    }

    /// Gives a tag the name that snapshots know it by. A tag that is a `&str` needs none. If a tag has
    /// several, all of them load, and the last is written.
    ///
    /// # Panics
    ///
    /// If another tag has that name.
    #[track_caller]
    pub fn register_tag(&mut self, name: &'static str, tag: impl Into<Tag>) -> &mut Self {
        let (tag, mut registry) = (tag.into(), self.registry());
        let known = *registry.tags.entry(name).or_insert(tag);
        assert!(known == tag, "the tags {known:?} and {tag:?} are both called `{name}`");
        registry.tag_names.insert(tag, name);
        drop(registry);
        self
    }

    /// Lets scripts that use this custom phase be saved and restored. It is saved by its own name.
    ///
    /// # Panics
    ///
    /// If there are 255 other phases.
    pub fn register_phase(&mut self, phase: Phase) -> &mut Self {
        self.with(|scheduler| scheduler.phase_id(phase));
        let mut registry = self.registry();
        if !registry.phases.contains(&phase) {
            registry.phases.push(phase);
        }
        drop(registry);
        self
    }
}
