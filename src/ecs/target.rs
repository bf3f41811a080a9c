//! Which coroutines to stop, pause or slow.

use std::fmt;

use crate::behaviour::{CoroutineId, Plain, Tag, TagValue};
use crate::host::{Entity, entity_of, key_of};
use crate::target::Target as Kind;

impl !Plain for Entity {}
impl !Plain for Target {}

impl Tag {
    /// A tag that differs from entity to entity, such as one that a tank and its turret share:
    ///
    /// ```
    /// # use segue::{Tag, prelude::*};
    /// # let (mut world, mut co) = (legion::World::default(), Coroutines::new());
    /// # let (tank, turret) = (world.push(()), world.push(()));
    /// let crew = Tag::of(tank, "crew");
    /// let aiming = co.start(Start::on(turret).tag(crew), wait::forever());
    /// co.stop(crew);
    /// assert!(!co.is_alive(aiming));
    /// ```
    ///
    /// As a target it covers the coroutines that have this tag, whoever owns them. The target `(tank, "crew")` covers instead the
    /// tank's own coroutines that have the plain tag. A speed or a pause on the tag outlasts the entity.
    #[must_use]
    pub fn of(entity: Entity, value: impl TagValue) -> Self {
        Self::from(value).with_entity(Some(key_of(entity)))
    }
}

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_value(f)?;
        self.entity.map_or(Ok(()), |entity| write!(f, " of {:?}", entity_of(entity)))
    }
}

/// Which coroutines to stop, pause or slow: a [`CoroutineId`], an [`Entity`], a [`Tag`] (or what one
/// is made from), `(Entity, tag)`, or [`Target::all`]. Their children are covered too.
#[derive(Clone, Copy, Debug)]
pub struct Target(pub(super) Kind);

impl Target {
    /// Every coroutine. A speed or a pause on it also covers later starts.
    #[must_use]
    pub const fn all() -> Self {
        Self(Kind::All)
    }
}

impl From<CoroutineId> for Target {
    #[inline]
    fn from(id: CoroutineId) -> Self {
        Self(Kind::Id(id))
    }
}

impl From<Entity> for Target {
    #[inline]
    fn from(entity: Entity) -> Self {
        Self(Kind::Owner(key_of(entity), None))
    }
}

impl From<&Entity> for Target {
    #[inline]
    fn from(entity: &Entity) -> Self {
        (*entity).into()
    }
}

impl From<Tag> for Target {
    fn from(tag: Tag) -> Self {
        Self(Kind::Tag(tag))
    }
}

impl<T: TagValue> From<T> for Target {
    fn from(tag: T) -> Self {
        Self(Kind::Tag(tag.into()))
    }
}

impl<T: Into<Tag>> From<(Entity, T)> for Target {
    fn from((entity, tag): (Entity, T)) -> Self {
        Self(Kind::Owner(key_of(entity), Some(tag.into())))
    }
}
