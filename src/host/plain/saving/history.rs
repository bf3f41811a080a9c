//! The latest frames of a game, to go back to.

use std::fmt;
use std::ops::RangeInclusive;

use crate::codec::Error;
use crate::ecs::Coroutines;
use crate::host::access::typed;
use crate::host::frame::Holder;
use crate::host::game::{Game, copy_of};
use crate::save::Problem;
use crate::save::history::Past;

/// Keeps the latest frames of a game, each as a clone of its state and the scripts as they were. It serves rollback netcode, and
/// games that run time backwards. Call its methods between frames.
pub struct History<G>(Past<G>);

impl<G: Game + Clone> History<G> {
    /// A history that keeps this many frames, or one if that is zero.
    #[must_use]
    pub fn new(frames: usize) -> Self {
        Self(Past::new(frames))
    }

    /// Begins a network session. It sets the clocks and the number of the frame to zero and empties the history, so that the
    /// peers agree whatever their lobbies did. Coroutines keep what is left of their waits.
    ///
    /// # Errors
    ///
    /// If this is not between frames.
    pub fn begin(&mut self, co: &mut Coroutines, game: &mut G) -> Result<(), Error> {
        self.0.begin(&mut Holder { co, world: game }, |_| Ok(()))
    }

    /// Keeps the game as it is now, and gives the number of the frame that it has just played. If the history is full, it forgets
    /// the oldest frame. After a load it forgets all.
    ///
    /// # Errors
    ///
    /// If a script uses a tag or a phase that is not registered, or waits for a coroutine that is not a script.
    pub fn record(&mut self, co: &mut Coroutines, game: &G) -> Result<u64, Error> {
        self.0.record(co, game, copy_of(game))
    }

    /// The oldest and the latest frame that it has, if it has any.
    #[must_use]
    pub fn frames(&self) -> Option<RangeInclusive<u64>> {
        self.0.frames()
    }

    /// Goes back to a frame that was recorded, in order to play the frames since then again with other input. It lists what could
    /// not be brought back.
    ///
    /// The coroutines that are not scripts sit out the frames that are played again, and one that those frames start a second
    /// time runs once. [`Ctx::is_resimulating`](crate::Ctx::is_resimulating) says which frames those are.
    ///
    /// # Errors
    ///
    /// If the history does not have that frame. Nothing has changed.
    pub fn roll_back(
        &mut self,
        frame: u64,
        co: &mut Coroutines,
        game: &mut G,
    ) -> Result<Vec<Problem>, Error> {
        self.go_back((frame, true), co, game)
    }

    /// Goes back to a frame that was recorded, as if the frames since then had never been. The coroutines that are not scripts
    /// play on, apart from those that scripts have started since that frame.
    ///
    /// # Errors
    ///
    /// As for [`roll_back`](Self::roll_back).
    pub fn rewind(
        &mut self,
        frame: u64,
        co: &mut Coroutines,
        game: &mut G,
    ) -> Result<Vec<Problem>, Error> {
        self.go_back((frame, false), co, game)
    }

    fn go_back(
        &mut self,
        to: (u64, bool),
        co: &mut Coroutines,
        game: &mut G,
    ) -> Result<Vec<Problem>, Error> {
        self.0.go_back(to, &mut Holder { co, world: game }, |game, moment| {
            *typed(game.world) = copy_of(&moment.copy);
            // Every life has been dropped, but most of the objects are back. The serials show which.
            if let Some(feed) = game.co.presence.feed() {
                feed.deactivated.drain(|_| ());
                feed.moved.overflow();
            }
            Ok(Vec::new())
        })
    }
}

impl<G> fmt::Debug for History<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").field("frames", &self.0.frames()).finish_non_exhaustive()
    }
}
