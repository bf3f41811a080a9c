//! Runs the frames of a game that keeps its scheduler in a variable.

use std::panic::Location;

use super::access::typed;
use super::game::Game;
use crate::behaviour::{Behaviour, CoroutineId, Phase, Seconds};
use crate::clock::Time;
use crate::ecs::{Coroutines, Disconnected, Remote, Start, Target};
use crate::scheduler::checked;

/// What a game loop has in hand.
pub(crate) struct Holder<'a> {
    pub co: &'a mut Coroutines,
    pub world: &'a mut dyn Game,
}

impl Holder<'_> {
    #[inline]
    pub fn try_lend<R>(
        &mut self,
        body: impl FnOnce(&mut Coroutines, &mut dyn Game, &()) -> R,
    ) -> Option<R> {
        Some(body(self.co, self.world, &()))
    }

    /// A plain game keeps no copy of the clocks.
    #[cfg(feature = "save")]
    pub fn publish_time(&mut self) {}
}

/// Running the game. Keep the scheduler beside your game's state and not inside it, since these methods borrow both.
impl Coroutines {
    /// Runs one frame that is `dt` long in real time, with a pass of each built-in [`Phase`].
    ///
    /// # Panics
    ///
    /// If `dt` is NaN, infinite or negative. Nothing has changed.
    #[track_caller]
    pub fn frame(&mut self, game: &mut dyn Game, dt: impl Into<Seconds>) {
        let [early, fixed @ .., update, late, end] = Phase::BUILT_IN;
        self.begin_frame(dt);
        self.run_phase(game, early);
        while self.next_fixed_step() {
            fixed.into_iter().for_each(|phase| self.run_phase(game, phase));
        }
        [update, late, end].into_iter().for_each(|phase| self.run_phase(game, phase));
    }

    /// Moves the clocks by a frame that is `dt` long in real time.
    ///
    /// Use it in place of [`frame`](Self::frame) to run your own code between the phases. Follow it with
    /// [`run_phase`](Self::run_phase) for each phase, and [`next_fixed_step`](Self::next_fixed_step) round the fixed ones.
    ///
    /// # Panics
    ///
    /// As for [`frame`](Self::frame).
    #[track_caller]
    pub fn begin_frame(&mut self, dt: impl Into<Seconds>) {
        let dt = checked("dt", dt.into().0);
        self.with(|scheduler| scheduler.begin_frame(dt));
    }

    /// Begins the next fixed step that this frame is owed, or gives `false` if there is none. Steps that are not taken before the
    /// next frame are dropped.
    pub fn next_fixed_step(&mut self) -> bool {
        self.with(|scheduler| scheduler.next_fixed_step())
    }

    /// Runs one pass of `phase`.
    #[track_caller]
    pub fn run_phase(&mut self, game: &mut dyn Game, phase: Phase) {
        Holder { co: self, world: game }.run_pass(phase);
    }

    /// The clocks as they are now.
    #[must_use]
    pub fn time(&self) -> Time {
        self.core.lock().time()
    }

    /// Starts a coroutine, and runs it to its first yield before returning. See [`Ctx::start`](crate::Ctx::start) for when it is
    /// queued instead.
    ///
    /// # Panics
    ///
    /// At the [`Config::limit`](crate::Config::limit).
    #[doc(alias = "StartCoroutine")]
    #[inline(always)]
    #[track_caller]
    pub fn start_now<T: Send + 'static>(
        &mut self,
        game: &mut dyn Game,
        start: impl Into<Start>,
        behaviour: impl Behaviour<T>,
    ) -> CoroutineId {
        self.start_in((game, &()), &start.into(), behaviour, Location::caller())
    }

    /// Stops `target`, and runs its cleanups before returning. So do those that earlier stops have left for the next pass.
    ///
    /// Use it to tear down a level, so that the old level's [`defer`](crate::Ctx::defer)s cannot touch the new one.
    pub fn stop_now(&mut self, game: &mut dyn Game, target: impl Into<Target>) {
        self.stop_in(game, &(), target.into());
    }
}

impl Remote {
    /// Has `post` run with the game, on the thread of the game loop: `remote.post(|game: &mut MyGame| ..)`.
    ///
    /// If it panics, or the game is of another type, that is listed as a [`Failure`](crate::Failure) and the other posts still run.
    #[doc(alias = "SwitchToMainThread")]
    #[track_caller]
    pub fn post<G: Game>(
        &self,
        post: impl FnOnce(&mut G) + Send + 'static,
    ) -> Result<(), Disconnected> {
        self.send(Box::new(|game| post(typed(game.world))))
    }
}
