//! The latest frames of a game, to go back to.

use std::fmt;
use std::ops::RangeInclusive;

use bevy_ecs::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::image::{Image, Types, persistent_entities};
use super::saver::Saver;
use crate::codec::Error;
use crate::host::frame::Holder;
use crate::host::owners::{entity_of, key_of};
use crate::save::Problem;
use crate::save::history::Past;

/// Keeps the latest frames of a game: what a [`Saver`] would save of it. It serves rollback, and games that run time backwards.
///
/// An entity that still lives keeps its id, and the components that are not registered. One that has been despawned comes back
/// under a new id, which is mapped in every script and in every registered component and resource.
///
/// segue's clocks go back, and so does the time that is owed to the next fixed step. The elapsed times of Bevy's clocks do not.
///
/// Call its methods between frames, which means in an exclusive system of `Last`. They panic without
/// [`SeguePlugin`](crate::SeguePlugin).
#[derive(Resource)]
pub struct History {
    /// Each image has the count of recordings before it.
    past: Past<(u64, Image)>,
    recordings: u64,
    types: Types,
    /// The id under which each despawned entity has come back, and the count of recordings at that time.
    respawned: FxHashMap<Entity, (Entity, u64)>,
}

impl History {
    /// A history that keeps this many frames, or one if that is zero, of the types that `saver` has registered.
    #[must_use]
    pub fn new(frames: usize, saver: &Saver) -> Self {
        Self {
            past: Past::new(frames),
            recordings: 0,
            types: saver.0.clone(),
            respawned: FxHashMap::default(),
        }
    }

    /// Begins a network session. It sets segue's clocks and the number of the frame to zero and empties the history, so that the
    /// peers agree whatever their lobbies did. Coroutines keep what is left of their waits.
    ///
    /// # Errors
    ///
    /// If this is not between frames.
    #[track_caller]
    pub fn begin(&mut self, world: &mut World) -> Result<(), Error> {
        self.past.begin(&mut Holder { world }, |_| Ok(()))
    }

    /// Keeps the game as it is now, and gives the number of the frame that it has just played. If the history is full, it forgets
    /// the oldest frame. After a load it forgets all.
    ///
    /// # Errors
    ///
    /// As for [`Saver::save_bytes`], except that a component need not be registered.
    #[track_caller]
    pub fn record(&mut self, world: &mut World) -> Result<u64, Error> {
        let copy = (self.recordings, Image::of(world, &self.types, |_, _| ())?);
        let frame = Holder { world }.lend(|co, world, ()| self.past.record(co, world, copy))?;
        self.recordings += 1;
        let oldest = self.past.moments.front().map_or(0, |moment| moment.copy.0);
        self.respawned.retain(|_, (_, recordings)| *recordings > oldest);
        Ok(frame)
    }

    /// The oldest and the latest frame that it has, if it has any.
    #[must_use]
    pub fn frames(&self) -> Option<RangeInclusive<u64>> {
        self.past.frames()
    }

    /// Goes back to a frame that was recorded, in order to play the frames since then again with other input. It lists what could
    /// not be brought back, such as the components of a despawned entity that are not registered.
    ///
    /// The coroutines that are not scripts sit out the frames that are played again, and one that those frames start a second
    /// time runs once. [`Ctx::is_resimulating`](crate::Ctx::is_resimulating) says which frames those are.
    ///
    /// # Errors
    ///
    /// If the history does not have that frame, or this is not between frames. Nothing has changed.
    #[track_caller]
    pub fn roll_back(&mut self, frame: u64, world: &mut World) -> Result<Vec<Problem>, Error> {
        self.go_back((frame, true), world)
    }

    /// Goes back to a frame that was recorded, as if the frames since then had never been. The coroutines that are not scripts
    /// play on, apart from those that scripts have started since that frame.
    ///
    /// # Errors
    ///
    /// As for [`roll_back`](Self::roll_back).
    #[track_caller]
    pub fn rewind(&mut self, frame: u64, world: &mut World) -> Result<Vec<Problem>, Error> {
        self.go_back((frame, false), world)
    }

    #[track_caller]
    fn go_back(&mut self, to: (u64, bool), world: &mut World) -> Result<Vec<Problem>, Error> {
        let Self { past, recordings, types, respawned } = self;
        past.go_back(to, &mut Holder { world }, |Holder { world }, moment| {
            let image = &moment.copy.1;
            let latest = |all: &FxHashMap<Entity, (Entity, u64)>, entity| {
                std::iter::successors(Some(entity), |it| Some(all.get(it)?.0))
                    .last()
                    .unwrap_or(entity)
            };
            let is_gone = |world: &World, entity| world.get_entity(entity).is_err();
            let mut problems = image.unknown(|entity| is_gone(world, latest(respawned, entity)));
            let mut kept = FxHashSet::default();
            for entity in image.entities() {
                let mut entity = latest(respawned, entity);
                if is_gone(world, entity) {
                    let new = world.spawn_empty().id();
                    respawned.insert(std::mem::replace(&mut entity, new), (new, *recordings));
                }
                kept.insert(entity);
            }
            if !respawned.is_empty() {
                moment.scripts.map_entities(|key| key_of(latest(respawned, entity_of(key))))?;
            }
            image
                .lacked_resources(world, types)
                .into_iter()
                .for_each(|(id, _)| _ = world.remove_resource_by_id(id));
            problems
                .extend(image.stage(types, &mut |entity| latest(respawned, entity))?.apply(world));
            // The children that are to stay have their old parents by now.
            let newer =
                persistent_entities(world).into_iter().filter(|entity| !kept.contains(entity));
            newer.for_each(|entity| _ = world.try_despawn(entity));
            Ok(problems)
        })
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").field("frames", &self.frames()).finish_non_exhaustive()
    }
}
