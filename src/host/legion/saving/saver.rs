//! Saves a whole game in one call, and loads it in another.

use std::any::TypeId;
use std::fmt;
#[cfg(any(unix, windows))]
use std::path::Path;

use legion::serialize::{Registry, UnknownType};
use legion::storage::Component;
use legion::systems::Resource;
use legion::{Resources, World};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::exact::{decode_file, encode, unknown_components};
use crate::codec::{Error, Reader, Writer};
use crate::ecs::Target;
use crate::ecs::saving::between_frames;
use crate::host::frame::{coroutines, stop_now};
use crate::save::whole::{self, LeftOut};
use crate::save::{Cause, Problem, Snapshot, Unsaved, Value};

/// Puts a resource that has been read into the game.
type Insert = Box<dyn FnOnce(&mut Resources)>;

struct ResourceType {
    name: &'static str,
    id: TypeId,
    is_in: fn(&Resources) -> bool,
    write: fn(&Resources, &mut Writer<'_>) -> Result<(), Error>,
    read: fn(&mut Reader<'_>) -> Result<Insert, Error>,
}

/// Saves and loads a whole game: its entities, its scripts, its clocks and the resources that you register.
///
/// ```
/// use segue::save::prelude::*;
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Hp(u32);
///
/// let mut saver = Saver::new();
/// saver.register::<Hp>("hp");
///
/// let (mut world, mut resources) = (legion::World::default(), legion::Resources::default());
/// resources.insert(Coroutines::new());
/// world.push((Hp(10),));
/// let (bytes, left_out) = saver.save_bytes(&mut world, &resources)?;
///
/// world.clear();
/// let problems = saver.load_bytes(&bytes, &mut world, &mut resources)?;
/// assert!(left_out.is_empty() && problems.is_empty() && world.len() == 1);
/// # Ok::<(), segue::save::Error>(())
/// ```
///
/// The format is CBOR. It is exact and checksummed, and has the names of fields, so a patch may reorder those, widen their
/// numbers, remove them, and add ones that have a `#[serde(default)]`.
///
/// Save and load between frames. The methods that do so panic without a [`Coroutines`](crate::Coroutines) resource.
#[derive(Default)]
pub struct Saver {
    components: Registry<String>,
    component_names: Vec<(&'static str, TypeId)>,
    resources: Vec<ResourceType>,
    skips_unknown: bool,
}

impl Saver {
    /// A saver that knows only [`Inactive`](crate::Inactive).
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Has it save components of this type under a name. To rename one, register it under the old name and then under the new.
    ///
    /// # Panics
    ///
    /// If another type of component has that name.
    #[track_caller]
    pub fn register<C: Component + Value>(&mut self, name: &'static str) -> &mut Self {
        let is_taken = self
            .component_names
            .iter()
            .any(|&(other, id)| other == name && id != TypeId::of::<C>());
        assert!(!is_taken, "two types of component are called `{name}`");
        self.component_names.push((name, TypeId::of::<C>()));
        self.components.register::<C>(name.to_owned());
        self
    }

    /// Has it save a resource under a name. The others are left as they are. It can be renamed as a component can.
    ///
    /// # Panics
    ///
    /// If another type of resource has that name.
    #[track_caller]
    pub fn register_resource<R: Resource + Value>(&mut self, name: &'static str) -> &mut Self {
        let id = TypeId::of::<R>();
        assert!(
            self.resources.iter().all(|it| it.name != name || it.id == id),
            "two types of resource are called `{name}`"
        );
        self.resources.push(ResourceType {
            name,
            id,
            is_in: |resources| resources.contains::<R>(),
            write: |resources, to| {
                resources.get::<R>().map_or(Ok(()), |resource| resource.serialize(to))
            },
            read: |from| {
                R::deserialize(from)
                    .map(|it| Box::new(|all: &mut Resources| all.insert(it)) as Insert)
            },
        });
        self
    }

    /// Has it leave out the components and the saved resources that are not registered, and report each as a [`Problem`].
    /// Otherwise they are errors. Use it for components that hold textures, or once a patch has retired a type.
    pub fn skip_unknown(&mut self) -> &mut Self {
        self.components.on_unknown(UnknownType::Ignore);
        self.skips_unknown = true;
        self
    }

    /// Each type of resource, under its latest name.
    fn resource_types(&self) -> impl Iterator<Item = &ResourceType> {
        let is_latest = |&at: &usize| {
            self.resources[at + 1..].iter().all(|later| later.id != self.resources[at].id)
        };
        (0..self.resources.len()).filter(is_latest).map(|at| &self.resources[at])
    }

    /// Saves the game to a file, and lists what it had to leave out. It replaces an old file atomically, so that a full disk or a
    /// power cut leaves that as it was.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or as for [`save_bytes`](Self::save_bytes).
    #[cfg(any(unix, windows))]
    #[track_caller]
    pub fn save(
        &self,
        path: impl AsRef<Path>,
        world: &mut World,
        resources: &Resources,
    ) -> Result<Vec<Problem>, Error> {
        whole::write_file(path.as_ref(), self.save_bytes(world, resources)?)
    }

    /// Like [`load_bytes`](Self::load_bytes), from a file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or as for `load_bytes`.
    #[cfg(any(unix, windows))]
    #[track_caller]
    pub fn load(
        &self,
        path: impl AsRef<Path>,
        world: &mut World,
        resources: &mut Resources,
    ) -> Result<Vec<Problem>, Error> {
        whole::read_file(path.as_ref(), |bytes| self.load_bytes(bytes, world, resources))
    }

    /// Saves the game to bytes, and lists what it had to leave out: the coroutines that are not scripts, unless they are
    /// [`cosmetic`](crate::Start::cosmetic), and the holds that no script has taken. It changes nothing in the game.
    ///
    /// # Errors
    ///
    /// If a component is not registered, if a value cannot be serialised or read back, or as for [`Snapshot::take`].
    #[track_caller]
    pub fn save_bytes(
        &self,
        world: &mut World,
        resources: &Resources,
    ) -> Result<(Vec<u8>, Vec<Problem>), Error> {
        let (snapshot, mut problems) = whole::take_scripts(&mut coroutines(resources), world)?;
        let unknown = unknown_components(world, &self.components)?;
        problems.extend(
            unknown
                .into_iter()
                .map(|(name, place)| Problem::new(Cause::UnknownComponent, name).because(place)),
        );
        let saved =
            Vec::from_iter(self.resource_types().filter(|resource| (resource.is_in)(resources)));
        let (bytes, _) = encode(world, &self.components, |to| {
            let names = Vec::from_iter(saved.iter().map(|resource| resource.name));
            (snapshot, Vec::from_iter(problems.iter().map(LeftOut::from)), names)
                .serialize(&mut *to)?;
            saved.iter().try_for_each(|ResourceType { name, write, .. }| {
                write(resources, to).map_err(|error| {
                    error.within(format_args!("cannot save the resource `{name}`"))
                })
            })
        })?;
        // serde can write values that it cannot read back, and those must not replace a good save.
        let read_back = decode_file(&bytes, &self.components, |from| {
            let (_, _, names): (IgnoredAny, IgnoredAny, Vec<String>) =
                Deserialize::deserialize(&mut *from)?;
            self.read_resources(&names, from, &mut Vec::new())
        });
        read_back.map_err(|error| error.within("the save would not load"))?;
        Ok((bytes, problems))
    }

    /// Replaces the running game with a saved one, and lists what could not be brought back exactly. That includes what the save
    /// had left out.
    ///
    /// It first stops every coroutine, and runs their cleanups on the old game. The `World` stays the same one, with its
    /// subscriptions, but all its entities are replaced. The loaded ones have new ids, and every `Entity` in the save is translated.
    ///
    /// # Errors
    ///
    /// If the bytes are damaged, foreign or from a newer release, if a component or a resource is not registered or no longer
    /// decodes, or if this is called from a system or a post. The running game has then not been touched.
    #[track_caller]
    pub fn load_bytes(
        &self,
        bytes: &[u8],
        world: &mut World,
        resources: &mut Resources,
    ) -> Result<Vec<Problem>, Error> {
        between_frames(&mut coroutines(resources), world, |_, _, _| ())?;
        let mut problems = Vec::new();
        let ((snapshot, inserts), mut staged) = decode_file(bytes, &self.components, |from| {
            let (snapshot, left_out, names): (Snapshot, Vec<LeftOut>, Vec<String>) =
                Deserialize::deserialize(&mut *from)?;
            problems.extend(left_out.into_iter().map(Problem::from));
            Ok((snapshot, self.read_resources(&names, from, &mut problems)?))
        })?;
        staged.skipped.sort_unstable();
        staged.skipped.dedup();
        problems
            .extend(staged.skipped.iter().map(|name| Problem::new(Cause::UnknownComponent, name)));
        let is_missing = |it: &&ResourceType| {
            (it.is_in)(resources) && inserts.iter().all(|(id, _)| *id != it.id)
        };
        problems.extend(
            self.resource_types()
                .filter(is_missing)
                .map(|it| Problem::new(Cause::MissingResource, it.name)),
        );

        stop_now(world, resources, Target::all());
        world.clear();
        staged.install(world);
        inserts.into_iter().for_each(|(_, insert)| insert(resources));
        problems.extend(snapshot.restore(world, resources, Unsaved::Stop));
        Ok(problems)
    }

    fn read_resources(
        &self,
        names: &[String],
        from: &mut Reader<'_>,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<(TypeId, Insert)>, Error> {
        let mut inserts = Vec::new();
        for name in names {
            match self.resources.iter().find(|resource| resource.name == name) {
                Some(ResourceType { id, read, .. }) => {
                    let insert = read(from).map_err(|error| {
                        error.within(format_args!("cannot load the resource `{name}`"))
                    })?;
                    inserts.push((*id, insert));
                }
                None if self.skips_unknown => {
                    IgnoredAny::deserialize(&mut *from)?;
                    problems.push(Problem::new(Cause::UnknownResource, name));
                }
                None => {
                    return Err(Error::new(format_args!(
                        "the saved resource `{name}` is not registered"
                    )));
                }
            }
        }
        Ok(inserts)
    }
}

impl fmt::Debug for Saver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saver").finish_non_exhaustive()
    }
}
