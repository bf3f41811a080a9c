//! The latest frames of a game, to go back to.

use std::any::TypeId;
use std::fmt;
use std::ops::RangeInclusive;

use legion::storage::Component;
use legion::systems::Resource;
use legion::{Resources, World};

use super::copier::{WorldCopier, WorldCopy};
use crate::codec::Error;
use crate::host::frame::{Holder, coroutines};
use crate::save::history::Past;
use crate::save::{Cause, Problem};

/// Makes one resource what it was.
type PutBack = Box<dyn Fn(&mut Resources)>;
type CopyResource = fn(&Resources) -> PutBack;

/// Keeps the latest frames of a game, with their entities, resources and scripts. It serves rollback netcode, and games that
/// run time backwards.
///
/// ```
/// use segue::save::prelude::*;
///
/// #[derive(Clone)]
/// struct Hp(u32);
///
/// let (mut world, mut resources) = (legion::World::default(), legion::Resources::default());
/// resources.insert(Coroutines::new());
/// let hero = world.push((Hp(10),));
///
/// let mut history = History::new(8);
/// history.register::<Hp>();
/// let before = history.record(&mut world, &resources)?;
/// world.remove(hero);
/// GameLoop::new().frame(&mut world, &mut resources, 1.0 / 60.0);
///
/// assert_eq!(history.roll_back(before, &mut world, &mut resources)?, []);
/// assert!(world.contains(hero));
/// # Ok::<(), segue::save::Error>(())
/// ```
///
/// Entities keep their ids, and queries keep their order. That order is the one in which legion made the archetypes, and it
/// cannot remove one. So going back to before the first entity of some set of components replaces the `World`, and gives a
/// [`Cause::NewWorld`]. Only a game that subscribes to the world, or keeps a `CommandBuffer` of its own, has to act on that.
///
/// Call its methods between frames. They panic without a [`Coroutines`](crate::Coroutines) resource.
pub struct History {
    past: Past<(WorldCopy, Vec<PutBack>)>,
    copier: WorldCopier,
    resources: Vec<(TypeId, CopyResource)>,
}

fn new_world(is_new: bool) -> Vec<Problem> {
    Vec::from_iter(is_new.then(|| Problem::new(Cause::NewWorld, "World")))
}

impl History {
    /// A history that keeps this many frames, or one if that is zero.
    #[must_use]
    pub fn new(frames: usize) -> Self {
        Self { past: Past::new(frames), copier: WorldCopier::new(), resources: Vec::new() }
    }

    /// Has it keep components of this type. Every type in the world must be registered, apart from [`Inactive`](crate::Inactive).
    pub fn register<C: Component + Clone>(&mut self) -> &mut Self {
        self.copier.register::<C>();
        self
    }

    /// Has it keep a resource. The others are left as they are.
    pub fn register_resource<R: Resource + Clone>(&mut self) -> &mut Self {
        self.resources.retain(|(id, _)| *id != TypeId::of::<R>());
        self.resources.push((TypeId::of::<R>(), |resources| {
            let copy = resources.get::<R>().map(|resource| R::clone(&resource));
            Box::new(move |resources| match &copy {
                Some(copy) => resources.insert(copy.clone()),
                None => _ = resources.remove::<R>(),
            })
        }));
        self
    }

    /// Begins a network session. Each peer and each spectator calls this once its world is set up.
    ///
    /// It sets the clocks and the number of the frame to zero, empties the history, and drops the archetypes that have no
    /// entities. So the peers agree whatever their lobbies did. Coroutines keep what is left of their waits.
    ///
    /// # Errors
    ///
    /// As for [`record`](Self::record). Nothing has changed.
    #[track_caller]
    pub fn begin(
        &mut self,
        world: &mut World,
        resources: &mut Resources,
    ) -> Result<Vec<Problem>, Error> {
        self.past.begin(&mut Holder { world, resources }, |world| {
            Ok(new_world(self.copier.try_copy(world, "History")?.rewind_to_occupied(world)))
        })
    }

    /// Keeps the game as it is now, and gives the number of the frame that it has just played, which is
    /// [`Time::frame`](crate::Time::frame). If the history is full, it forgets the oldest frame. After a load it forgets all.
    ///
    /// # Errors
    ///
    /// If a component, a tag or a phase is not registered, if the world was made with groups of components, or as for
    /// [`Snapshot::take`](crate::save::Snapshot::take).
    #[track_caller]
    pub fn record(&mut self, world: &mut World, resources: &Resources) -> Result<u64, Error> {
        let copy = self.copier.try_copy(world, "History")?;
        let kept = self.resources.iter().map(|(_, copy)| copy(resources)).collect();
        self.past.record(&mut coroutines(resources), world, (copy, kept))
    }

    /// The oldest and the latest frame that it has, if it has any.
    #[must_use]
    pub fn frames(&self) -> Option<RangeInclusive<u64>> {
        self.past.frames()
    }

    /// Goes back to a frame that was recorded, in order to play the frames since then again with other input.
    ///
    /// The coroutines that are not scripts, such as music and menus, are paused until the game has caught up, so they run at their
    /// own pace. If the frames start one of those a second time, only the first copy runs. One that a script had started is
    /// stopped if the frames do not start it again. [`Ctx::is_resimulating`](crate::Ctx::is_resimulating) says which frames are the repeated ones.
    ///
    /// The result lists what could not be brought back, such as the ordinary coroutines of an entity that had died.
    ///
    /// # Errors
    ///
    /// If the history does not have that frame, or this is called from a system or a post. Nothing has changed.
    #[track_caller]
    pub fn roll_back(
        &mut self,
        frame: u64,
        world: &mut World,
        resources: &mut Resources,
    ) -> Result<Vec<Problem>, Error> {
        self.go_back(frame, world, resources, true)
    }

    /// Goes back to a frame that was recorded, as if the frames since then had never been. It suits a game that lets the player
    /// run time backwards.
    ///
    /// The coroutines that are not scripts play on, apart from those that scripts have started since that frame.
    ///
    /// # Errors
    ///
    /// As for [`roll_back`](Self::roll_back).
    #[track_caller]
    pub fn rewind(
        &mut self,
        frame: u64,
        world: &mut World,
        resources: &mut Resources,
    ) -> Result<Vec<Problem>, Error> {
        self.go_back(frame, world, resources, false)
    }

    #[track_caller]
    fn go_back(
        &mut self,
        frame: u64,
        world: &mut World,
        resources: &mut Resources,
        plays_again: bool,
    ) -> Result<Vec<Problem>, Error> {
        self.past.go_back((frame, plays_again), &mut Holder { world, resources }, |game, moment| {
            let is_new = self.copier.rewind(game.world, &moment.copy.0);
            moment.copy.1.iter().for_each(|put_back| put_back(game.resources));
            Ok(new_world(is_new))
        })
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").field("frames", &self.frames()).finish_non_exhaustive()
    }
}
