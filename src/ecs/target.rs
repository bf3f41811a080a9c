//! Which coroutines to stop, pause or slow.

use crate::behaviour::{CoroutineId, Plain, Tag, TagValue};
use crate::host::{Entity, key_of};
use crate::target::Target as Kind;

impl !Plain for Entity {}
impl !Plain for Target {}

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
