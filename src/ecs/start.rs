use crate::behaviour::{Phase, Tag};
use crate::host::Entity;
use crate::scheduler::{IfRunning, StartOptions, refuse};

/// Whose a new coroutine is, and how it is labelled. A bare [`Entity`] will do for one.
///
/// ```
/// # use segue::prelude::*;
/// # let (enemy, mut co) = (legion::World::default().push(()), Coroutines::new());
/// let first = co.start(Start::on(enemy).replacing("flash"), wait::seconds(1.0));
/// let second = co.start(Start::on(enemy).replacing("flash"), wait::seconds(1.0));
/// assert!(!co.is_alive(first) && co.is_alive(second));
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "pass it to `start`"]
pub struct Start {
    pub(super) owner: Option<Entity>,
    pub(super) options: Option<StartOptions>,
}

impl Start {
    /// Owned by `entity`: it stops when that is removed or becomes inactive.
    #[inline]
    pub fn on(entity: Entity) -> Self {
        Self { owner: Some(entity), options: None }
    }

    /// Owned by nobody.
    #[inline]
    pub fn global() -> Self {
        Self { owner: None, options: None }
    }

    /// Adds a tag, by which it can be stopped, paused or slowed with others.
    ///
    /// # Panics
    ///
    /// On a fifth tag.
    #[inline(always)]
    #[track_caller]
    pub fn tag(self, tag: impl Into<Tag>) -> Self {
        self.add_tag(tag.into(), IfRunning::RunBeside)
    }

    /// Adds a tag, and stops the owner's other coroutines that have it. They clean up before this
    /// one takes its first step. Global coroutines count as having one owner.
    ///
    /// # Panics
    ///
    /// On a fifth tag.
    #[inline(always)]
    #[track_caller]
    pub fn replacing(self, tag: impl Into<Tag>) -> Self {
        self.add_tag(tag.into(), IfRunning::Replace)
    }

    /// Adds a tag. If the owner already has a live coroutine with it, nothing starts, and the start
    /// gives that coroutine's id. Global coroutines count as having one owner.
    ///
    /// ```
    /// # use segue::prelude::*;
    /// # let (gun, mut co) = (legion::World::default().push(()), Coroutines::new());
    /// let mut reload = || co.start(Start::on(gun).unless_running("reload"), wait::seconds(2.0));
    /// assert_eq!(reload(), reload());
    /// ```
    ///
    /// # Panics
    ///
    /// On a fifth tag.
    #[inline(always)]
    #[track_caller]
    pub fn unless_running(self, tag: impl Into<Tag>) -> Self {
        self.add_tag(tag.into(), IfRunning::DoNotStart)
    }

    /// # Panics
    ///
    /// If it might start nothing, since there would then be no outcome for the task.
    #[track_caller]
    pub(super) fn for_task(self) -> Self {
        if self.options.as_ref().is_some_and(StartOptions::may_start_nothing) {
            refuse(
                "`start_task` cannot take `unless_running`, because a coroutine that is already \
                 running has no outcome to give; use `start`, or keep the first `Task`",
            );
        }
        self
    }

    /// Chooses the phase in which its waits end, in place of [`Phase::Update`].
    #[inline]
    pub fn home(mut self, phase: Phase) -> Self {
        self.options.get_or_insert_default().home = phase;
        self
    }

    /// Names it in failures and inspections, in place of the function that made it.
    #[inline]
    pub fn name(mut self, name: &'static str) -> Self {
        self.options.get_or_insert_default().wording.name = Some(name);
        self
    }

    /// Says that it is only for show, as music, a menu or a spark is. A save or a
    /// [`History`](crate::save::History) then does not report that it loses this coroutine, or a hold that this has taken.
    #[cfg(feature = "save")]
    #[inline]
    pub fn cosmetic(mut self) -> Self {
        self.options.get_or_insert_default().is_cosmetic = true;
        self
    }

    #[inline(always)]
    #[track_caller]
    fn add_tag(mut self, tag: Tag, rule: IfRunning) -> Self {
        if !self.options.get_or_insert_default().add_tag(tag, rule) {
            too_many_tags(tag);
        }
        self
    }
}

#[cold]
#[track_caller]
fn too_many_tags(tag: Tag) -> ! {
    refuse(format_args!("cannot add the tag {tag:?}: a coroutine has at most four"))
}

impl From<Entity> for Start {
    #[inline]
    fn from(entity: Entity) -> Self {
        Self::on(entity)
    }
}

impl From<&Entity> for Start {
    #[inline]
    fn from(entity: &Entity) -> Self {
        Self::on(*entity)
    }
}
