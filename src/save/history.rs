//! The latest frames of a game, to go back to.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use super::others::Lives;
use super::report::Problem;
use super::restore::{Thoroughness, restore};
use super::snapshot::Snapshot;
use super::table::Scripts;
use crate::behaviour::Ctx;
use crate::codec::Error;
use crate::ecs::Coroutines;
use crate::ecs::saving::{between_frames, is_present, restart_clocks, restore_with};
use crate::host::{Holder, World};
use crate::scheduler::{Restoring, Scheduler, Signature};

/// A game after one frame. `C` is the host's copy of all but the scripts.
pub(crate) struct Moment<C> {
    pub copy: C,
    pub scripts: Snapshot,
}

/// What each host's `History` is made of.
pub(crate) struct Past<C> {
    /// The oldest comes first.
    pub moments: VecDeque<Moment<C>>,
    capacity: usize,
    lives: Lives,
    /// The game that the moments are of.
    game: Option<Game>,
}

/// A scheduler, and how many games it has loaded.
type Game = (NonZeroU64, u64);

fn game_of(scheduler: Scheduler<'_>) -> Game {
    (scheduler.id(), Scripts::of(scheduler).loads.get())
}

impl<C> Past<C> {
    pub fn new(frames: usize) -> Self {
        Self {
            moments: VecDeque::new(),
            capacity: frames.max(1),
            lives: Lives::default(),
            game: None,
        }
    }

    /// Forgets every frame, and sets the clocks to zero. `prepare` is called first, once that is known to be possible.
    #[track_caller]
    pub fn begin<R>(
        &mut self,
        game: &mut Holder<'_>,
        prepare: impl FnOnce(&mut World) -> Result<R, Error>,
    ) -> Result<R, Error> {
        game.lend(|co, world, _| between_frames(co, world, |_, _, _| ()))?;
        let prepared = prepare(game.world)?;
        restart_clocks(game);
        (self.moments, self.lives) = Default::default();
        Ok(prepared)
    }

    /// Keeps `copy` with the scripts as they are now, and gives the number of the frame.
    pub fn record(&mut self, co: &mut Coroutines, world: &World, copy: C) -> Result<u64, Error> {
        between_frames(co, world, |scheduler, skips, owners| {
            let scripts = Snapshot::of(scheduler, skips, owners)?;
            let frame = scripts.frame();
            if self.game != Some(game_of(scheduler)) {
                (self.moments, self.lives) = Default::default();
                self.game = Some(game_of(scheduler));
            }
            while self.moments.pop_back_if(|last| last.scripts.frame() >= frame).is_some() {}
            if self.moments.len() == self.capacity {
                self.moments.pop_front();
            }
            self.lives
                .update(scheduler, self.moments.front().map_or(frame, |it| it.scripts.frame()));
            self.moments.push_back(Moment { copy, scripts });
            Ok(frame)
        })?
    }

    pub fn frames(&self) -> Option<RangeInclusive<u64>> {
        Some(self.moments.front()?.scripts.frame()..=self.moments.back()?.scripts.frame())
    }

    /// Goes back to a frame. `put_back` does so for all but the scripts.
    #[track_caller]
    pub fn go_back(
        &mut self,
        (frame, plays_again): (u64, bool),
        game: &mut Holder<'_>,
        put_back: impl FnOnce(&mut Holder<'_>, &mut Moment<C>) -> Result<Vec<Problem>, Error>,
    ) -> Result<Vec<Problem>, Error> {
        let (present, started, mut problems) = game.lend(|co, world, _| {
            between_frames(co, world, |scheduler, _, _| {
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
            })
        })??;
        if !plays_again {
            // Their cleanups belong to the world that is about to go.
            game.lend(|co, world, resources| co.clean_up(world, resources));
        }

        let moment = self.moments.back_mut().expect("the frame has been found");
        problems.extend(put_back(game, moment)?);
        problems.extend(restore_with(game, Restoring::Scripts, |scheduler, skips| {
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

impl Ctx {
    /// Whether this frame has been played before, and is being played again after [`History::roll_back`](super::History::roll_back).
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
