//! The names by which a snapshot knows types of script, tags and phases.

use std::any::TypeId;
use std::cell::{Cell, RefMut};
use std::collections::BTreeSet;
use std::panic::Location;

use rustc_hash::FxHashMap;

use super::format_1::{is_format_1, read_value};
use super::journal::{self, Call, Kind, Order};
use super::names::{Name, PhaseName, TagForm, TagName};
use super::script::{OldCheckpoint, Saved, Value};
use super::start::set_up;
use super::table::Scripts;
use crate::behaviour::{AnchorId, Phase, Tag, TagValue};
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

struct TagType {
    id: TypeId,
    name: &'static str,
    has: fn(Tag) -> bool,
    encode: fn(Tag) -> Result<Vec<u8>, Error>,
    decode: fn(&[u8]) -> Option<Tag>,
}

#[derive(Default)]
pub(super) struct Registry {
    scripts: FxHashMap<&'static str, ScriptType>,
    tags: FxHashMap<&'static str, Tag>,
    tag_names: FxHashMap<Tag, &'static str>,
    tag_types: Vec<TagType>,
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

    pub fn is_empty(&self) -> bool {
        self.scripts.is_empty()
    }

    fn type_of(&self, tag: Tag) -> Option<&TagType> {
        self.tag_types.iter().rfind(|it| (it.has)(tag))
    }

    /// Says why a tag could not be saved, if it could not.
    pub fn check_tag(&self, tag: Tag) -> Result<(), Error> {
        let is_named = || self.tag_names.contains_key(&tag.with_entity(None));
        if tag.value::<&str>().is_some() || self.type_of(tag).is_some() || is_named() {
            return Ok(());
        }
        Err(Error::new(format_args!(
            "cannot save the tag {tag:?}; register its type with `Coroutines::register_tag_type`"
        )))
    }

    pub fn name_of(&self, tag: Tag) -> Result<TagName, Error> {
        self.check_tag(tag)?;
        let (name, form) = match (tag.value(), self.type_of(tag)) {
            (Some(text), _) => (text, TagForm::Text),
            (_, Some(known)) => (known.name, TagForm::Typed((known.encode)(tag)?)),
            _ => (self.tag_names[&tag.with_entity(None)], TagForm::Registered),
        };
        Ok(TagName::Any(Name::Borrowed(name), form, tag.entity))
    }

    pub fn tag(&self, name: &TagName) -> Option<Tag> {
        let (name, form, entity) = name.parts();
        let tag = match form {
            TagForm::Text => keep(name).into(),
            TagForm::Registered => *self.tags.get(&**name)?,
            TagForm::Typed(value) => {
                (self.tag_types.iter().find(|it| it.name == name)?.decode)(value)?
            }
        };
        Some(tag.with_entity(entity))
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
                scripts.semaphores.decoding.set(Some(row));
                contain(|| {
                    script = Some(decode::<S>(saved, version, &scripts.replay.order, &mut entry))
                });
                scripts.semaphores.decoding.set(None);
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

    /// Lets all the tags of one type be saved, under a name for that type. A tag that is a `&str` needs none. If a type has several
    /// names, all of them load, and the last is written.
    ///
    /// # Panics
    ///
    /// If another type has that name.
    #[track_caller]
    pub fn register_tag_type<T: TagValue + Value>(&mut self, name: &'static str) -> &mut Self {
        let new = TagType {
            id: TypeId::of::<T>(),
            name,
            has: |tag| tag.value::<T>().is_some(),
            encode: |tag| {
                let mut bytes = Vec::new();
                journal::encode(&tag.value::<T>().expect("it has this type"), &mut bytes)
                    .map(|()| bytes)
            },
            decode: |bytes| Some(journal::decode::<T>(bytes, &Cell::default()).ok()?.0.into()),
        };
        let mut registry = self.registry();
        let known =
            registry.tag_types.iter().find(|known| known.name == name).map(|known| known.id);
        assert!(known.is_none_or(|id| id == new.id), "two types of tag are called `{name}`");
        registry.tag_types.extend(known.is_none().then_some(new));
        drop(registry);
        self
    }

    /// Like [`register_tag_type`](Self::register_tag_type), for one value of a type that serde cannot write.
    ///
    /// # Panics
    ///
    /// If another tag has that name.
    #[track_caller]
    pub fn register_tag(&mut self, name: &'static str, tag: impl Into<Tag>) -> &mut Self {
        let (tag, mut registry) = (tag.into().with_entity(None), self.registry());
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
