//! The latest frames of a game, to go back to.

use std::any::TypeId;
use std::collections::VecDeque;
use std::fmt;
use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use super::others::Lives;
use super::report::{Cause, Problem};
use super::restore::{Thoroughness, restore};
use super::snapshot::Snapshot;
use super::table::Scripts;
use crate::behaviour::Ctx;
use crate::codec::Error;
use crate::ecs::Coroutines;
use crate::ecs::saving::{
    Component, Resource, Resources, World, WorldCopier, WorldCopy, between_frames, clean_up,
    is_present, restart_clocks, restore_with,
};
use crate::scheduler::{Restoring, Scheduler, Signature};

/// Makes one resource what it was.
type PutBack = Box<dyn Fn(&mut Resources)>;
type CopyResource = fn(&Resources) -> PutBack;

struct Moment {
    world: WorldCopy,
    resources: Vec<PutBack>,
    scripts: Snapshot,
}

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
/// Call its methods between frames. They panic without a [`Coroutines`] resource.
pub struct History {
    /// The oldest comes first.
    moments: VecDeque<Moment>,
    capacity: usize,
    copier: WorldCopier,
    resources: Vec<(TypeId, CopyResource)>,
    lives: Lives,
    /// The game that the moments are of.
    game: Option<Game>,
}

/// A scheduler, and how many games it has loaded.
type Game = (NonZeroU64, u64);

fn game_of(scheduler: Scheduler<'_>) -> Game {
    (scheduler.id(), Scripts::of(scheduler).loads.get())
}

fn new_world(is_new: bool) -> Option<Problem> {
    is_new.then(|| Problem::new(Cause::NewWorld, "World"))
}

impl History {
    /// A history that keeps this many frames, or one if that is zero.
    #[must_use]
    pub fn new(frames: usize) -> Self {
        let (moments, copier, resources, lives, game) = Default::default();
        Self { moments, capacity: frames.max(1), copier, resources, lives, game }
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
        between_frames(world, resources, |_, _, _| ())?;
        let is_new = self.copier.try_copy(world, "History")?.rewind_to_occupied(world);
        restart_clocks(resources);
        (self.moments, self.lives) = Default::default();
        Ok(new_world(is_new).into_iter().collect())
    }

    /// Keeps the game as it is now, and gives the number of the frame that it has just played, which is
    /// [`Time::frame`](crate::Time::frame). If the history is full, it forgets the oldest frame. After a load it forgets all.
    ///
    /// # Errors
    ///
    /// If a component, a tag or a phase is not registered, if the world was made with groups of components, or as for
    /// [`Snapshot::take`].
    #[track_caller]
    pub fn record(&mut self, world: &mut World, resources: &Resources) -> Result<u64, Error> {
        let copy = self.copier.try_copy(world, "History")?;
        let scripts = between_frames(world, resources, |scheduler, skips, owners| {
            let scripts = Snapshot::of(scheduler, skips, owners)?;
            if self.game != Some(game_of(scheduler)) {
                (self.moments, self.lives) = Default::default();
                self.game = Some(game_of(scheduler));
            }
            while self.moments.pop_back_if(|last| last.scripts.frame() >= scripts.frame()).is_some()
            {
            }
            if self.moments.len() == self.capacity {
                self.moments.pop_front();
            }
            self.lives
                .update(scheduler, self.moments.front().map_or(&scripts, |it| &it.scripts).frame());
            Ok::<_, Error>(scripts)
        })??;
        let (frame, resources) =
            (scripts.frame(), self.resources.iter().map(|(_, copy)| copy(resources)).collect());
        self.moments.push_back(Moment { world: copy, resources, scripts });
        Ok(frame)
    }

    /// The oldest and the latest frame that it has, if it has any.
    #[must_use]
    pub fn frames(&self) -> Option<RangeInclusive<u64>> {
        Some(self.moments.front()?.scripts.frame()..=self.moments.back()?.scripts.frame())
    }

    /// Goes back to a frame that was recorded, in order to play the frames since then again with other input.
    ///
    /// The coroutines that are not scripts, such as music and menus, are paused until the game has caught up, so they run at their
    /// own pace. If the frames start one of those a second time, only the first copy runs. One that a script had started is
    /// stopped if the frames do not start it again. [`Ctx::is_resimulating`] says which frames are the repeated ones.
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
        let (present, started, mut problems) =
            between_frames(world, resources, |scheduler, _, _| {
                self.keep_up_to(frame, scheduler)?;
                let present = scheduler.present();
                scheduler.end_resimulation();
                self.lives.update(scheduler, 0);
                let has_gone =
                    |it: &Signature| it.owner.is_some_and(|owner| !is_present(owner, world));
                let lost = self.lives.take_lost(scheduler, frame, has_gone);
                let started = self.lives.started_after(scheduler, frame);
                if !plays_again {
                    scheduler
                        .stop_started_by_scripts(started.iter().map(|copy| copy.key).collect());
                    self.lives.forget_after(scheduler, frame);
                }
                Ok::<_, Error>((present, started, lost))
            })??;
        if !plays_again {
            // Their cleanups belong to the world that is about to go.
            clean_up(world, resources);
        }

        let moment = self.moments.back().expect("the frame has been found");
        problems.extend(new_world(self.copier.rewind(world, &moment.world)));
        moment.resources.iter().for_each(|put_back| put_back(resources));
        problems.extend(restore_with(world, resources, Restoring::Scripts, |scheduler, skips| {
            let problems = restore(scheduler, skips, &moment.scripts, Thoroughness::ChecksOrder);
            if plays_again {
                scheduler.begin_resimulation(present, started);
            }
            problems
        }));
        Ok(problems)
    }

    /// Forgets the frames after this one, if it has it.
    fn keep_up_to(&mut self, frame: u64, scheduler: Scheduler<'_>) -> Result<(), Error> {
        let is_same_game = self.game == Some(game_of(scheduler));
        match (self.moments.binary_search_by_key(&frame, |it| it.scripts.frame()), self.frames()) {
            (Ok(at), _) if is_same_game => {
                self.moments.truncate(at + 1);
                Ok(())
            }
            (_, Some(frames)) if is_same_game => Err(Error::new(format_args!(
                "frame {frame} is not among the recorded frames, which span {frames:?}"
            ))),
            _ => Err(Error::new(format_args!(
                "frame {frame} is not in the history, which has no frame of this game"
            ))),
        }
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").field("frames", &self.frames()).finish_non_exhaustive()
    }
}

impl Ctx {
    /// Whether this frame has been played before, and is being played again after [`History::roll_back`].
    ///
    /// Use it for what the player hears or sees once: `sx.run(|cx| if !cx.is_resimulating() { play_sound() })`. It differs between
    /// peers, so nothing in the game itself may depend on it.
    #[must_use]
    #[track_caller]
    pub fn is_resimulating(self) -> bool {
        Scheduler::current(|scheduler| scheduler.is_resimulating())
    }
}

impl Coroutines {
    /// See [`Ctx::is_resimulating`].
    #[must_use]
    pub fn is_resimulating(&self) -> bool {
        self.core.lock().with(|scheduler| scheduler.is_resimulating())
    }
}
