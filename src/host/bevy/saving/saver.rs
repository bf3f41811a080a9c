//! Saves a whole game in one call, and loads it in another.

use std::fmt;
#[cfg(any(unix, windows))]
use std::path::Path;

use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entity::Persistent;
use super::image::{Image, Types, persistent_entities};
use super::types::SavedType;
use crate::codec::{Error, Reader, Writer, add_checksum, begin_file, open_file};
use crate::ecs::Target;
use crate::ecs::saving::between_frames;
use crate::host::frame::{Holder, stop_now};
use crate::host::owners::{DISABLED, entity_of, key_of};
use crate::save::restore::{Unsaved, replay_all_in};
use crate::save::snapshot::Snapshot;
use crate::save::whole::{self, LeftOut};
use crate::save::{Cause, Problem};

/// Saves and loads a game: its [`Persistent`] entities, its scripts, its clocks, and the resources that you register.
///
/// The format is CBOR. It is exact and checksummed, and has the names of fields, so a patch may reorder those, widen their
/// numbers, remove them, and add ones that have a `#[serde(default)]`.
///
/// Save and load between frames, which means in an exclusive system of `Last` or of `Startup`. The methods that do so panic
/// without [`SeguePlugin`](crate::SeguePlugin).
#[derive(Resource, Clone, Default)]
pub struct Saver(pub(super) Types);

#[track_caller]
fn add(types: &mut Vec<SavedType>, new: SavedType) {
    assert!(
        types.iter().all(|it| it.name != new.name || it.id == new.id),
        "two types are called `{}`",
        new.name
    );
    types.push(new);
}

impl Saver {
    /// A saver that knows only the hierarchy, `Disabled` and [`Inactive`](crate::Inactive).
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Has it save components of this type under a name. To rename one, register it under the old name and then under the new.
    ///
    /// Mark each field that holds an `Entity` with `#[entities]`, or saving fails. The components that this one requires need not
    /// be registered, and come back with their defaults unless they are. The target of a relationship is rebuilt too.
    ///
    /// # Panics
    ///
    /// If another type of component has that name.
    #[track_caller]
    pub fn register<C: Component + Serialize + DeserializeOwned>(
        &mut self,
        name: &'static str,
    ) -> &mut Self {
        add(&mut self.0.components, SavedType::component::<C>(name));
        self
    }

    /// Like [`register`](Self::register), for a resource, which keeps its entities as [`SavedEntity`](crate::save::SavedEntity).
    /// The other resources are left as they are.
    #[track_caller]
    pub fn register_resource<R: Resource + Serialize + DeserializeOwned>(
        &mut self,
        name: &'static str,
    ) -> &mut Self {
        add(&mut self.0.resources, SavedType::resource::<R>(name));
        self
    }

    /// Has it leave out the components and the saved resources that are not registered, and report each as a [`Problem`].
    /// Otherwise they are errors. Use it for components such as sprites, which an observer can put back.
    pub fn skip_unknown(&mut self) -> &mut Self {
        self.0.skips_unknown = true;
        self
    }

    /// Saves the game to a file, and lists what it had to leave out. It replaces an old file atomically, so that a full disk or a
    /// power cut leaves that as it was.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or as for [`save_bytes`](Self::save_bytes).
    #[cfg(any(unix, windows))]
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>, world: &mut World) -> Result<Vec<Problem>, Error> {
        whole::write_file(path.as_ref(), self.save_bytes(world)?)
    }

    /// Like [`load_bytes`](Self::load_bytes), from a file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or as for `load_bytes`.
    #[cfg(any(unix, windows))]
    #[track_caller]
    pub fn load(&self, path: impl AsRef<Path>, world: &mut World) -> Result<Vec<Problem>, Error> {
        whole::read_file(path.as_ref(), |bytes| self.load_bytes(bytes, world))
    }

    /// Saves the game to bytes, and lists what it had to leave out: the coroutines that are not scripts, unless they are
    /// [`cosmetic`](crate::Start::cosmetic), the holds that no script has taken, and each entity that something saved refers to
    /// and that is not [`Persistent`].
    ///
    /// # Errors
    ///
    /// If this is not between frames; if a component, a tag or a phase is not registered; if a value cannot be serialised, read
    /// back or mapped; or if a script waits for a coroutine that is not one.
    #[track_caller]
    pub fn save_bytes(&self, world: &mut World) -> Result<(Vec<u8>, Vec<Problem>), Error> {
        let (mut snapshot, mut problems) =
            Holder { world }.lend(|co, world, ()| whole::take_scripts(co, world))?;
        // The pause of a disabled entity comes back with its `Disabled`.
        problems.retain(|it| it.cause != Cause::UnsavedHold || it.name != DISABLED.to_string());

        let mut unsaved = FxHashMap::default();
        let mut see = |entity: Entity, name| {
            if world.get_entity(entity).is_ok_and(|it| !it.contains::<Persistent>()) {
                unsaved.entry(entity).or_insert(name);
            }
        };
        snapshot.map_entities(|key| {
            see(entity_of(key), "script");
            key
        })?;
        let image = Image::of(world, &self.0, see)?;
        let unknown = image.unknown(|_| true);
        if let Some(problem) = unknown.first().filter(|_| !self.0.skips_unknown) {
            return Err(Error::new(format_args!(
                "cannot save the component `{}`, which is not registered ({})",
                problem.name, problem.detail
            )));
        }
        let mut unsaved = Vec::from_iter(unsaved);
        unsaved.sort_unstable();
        let unsaved = unsaved
            .into_iter()
            .map(|(entity, name)| Problem::new(Cause::UnsavedEntity, name).because(entity));
        problems.extend(unknown.into_iter().chain(unsaved));

        let mut bytes = begin_file()?;
        (snapshot, Vec::from_iter(problems.iter().map(LeftOut::from)), image)
            .serialize(&mut Writer::new(&mut bytes))?;
        Ok((add_checksum(bytes), problems))
    }

    /// Replaces the running game with a saved one, and lists what could not be brought back exactly. That includes what the save
    /// had left out.
    ///
    /// It first stops every coroutine and runs their cleanups, and despawns the [`Persistent`] entities. The loaded ones have new
    /// ids, and every entity in the save is mapped. One that was not saved is mapped to an entity that has been despawned.
    ///
    /// # Errors
    ///
    /// If this is not between frames; if the bytes are damaged, foreign or from a newer release; or if a component or a resource is
    /// not registered or no longer decodes. The running game has then not been touched.
    #[track_caller]
    pub fn load_bytes(&self, bytes: &[u8], world: &mut World) -> Result<Vec<Problem>, Error> {
        Holder { world }.lend(|co, world, ()| between_frames(co, world, |_, _, _| ()))?;
        let (mut snapshot, left_out, image): (Snapshot, Vec<LeftOut>, Image) =
            Deserialize::deserialize(&mut Reader::new(open_file(bytes)?))?;
        let (mut problems, mut ids) =
            (Vec::from_iter(left_out.into_iter().map(Problem::from)), FxHashMap::default());
        let mut map = |old| *ids.entry(old).or_insert_with(|| world.entity_allocator().alloc());
        problems.iter_mut().for_each(|problem| problem.owner = problem.owner.map(&mut map));
        let staged = snapshot
            .map_entities(|key| key_of(map(entity_of(key))))
            .and_then(|()| image.stage(&self.0, &mut map));

        if staged.is_ok() {
            let lacked = image.lacked_resources(world, &self.0);
            problems.extend(
                lacked.into_iter().map(|(_, name)| Problem::new(Cause::MissingResource, name)),
            );
            stop_now(world, Target::all());
            persistent_entities(world).into_iter().for_each(|entity| _ = world.try_despawn(entity));
            image
                .entities()
                .filter_map(|old| ids.remove(&old))
                .for_each(|new| _ = world.spawn_empty_at(new));
        }
        // An id that was never spawned could be given out again as it is.
        ids.into_values().for_each(|unused| {
            world.spawn_empty_at(unused).into_iter().for_each(EntityWorldMut::despawn)
        });
        problems.extend(staged?.apply(world));
        let mut game = Holder { world };
        game.learn_step();
        problems.extend(snapshot.restore_in(&mut game, Unsaved::Stop));
        Ok(problems)
    }
}

impl fmt::Debug for Saver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saver").finish_non_exhaustive()
    }
}

/// For tests: forgets every script and replays it, as a load would. Call it after each frame.
///
/// The game must then play exactly as it does without this, and there must be no problems. If it does not, a script depends on
/// something that is neither in its checkpoint nor in its journal.
///
/// # Errors
///
/// If the scripts cannot be saved, as for [`Saver::save_bytes`].
#[track_caller]
pub fn replay_all(world: &mut World) -> Result<Vec<Problem>, Error> {
    replay_all_in(&mut Holder { world })
}
