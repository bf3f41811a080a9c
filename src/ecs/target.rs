use legion::Entity;

use super::owners::Owners;
use crate::behaviour::{CoroutineId, Plain, Tag, TagValue};
use crate::scheduler::{Scheduler, Scope, Tuning};

impl !Plain for Entity {}
impl !Plain for Target {}

/// Which coroutines to stop, pause or slow: a [`CoroutineId`], an [`Entity`], a [`Tag`] (or what one
/// is made from), or `(Entity, tag)`. Their children are covered too.
#[derive(Clone, Copy, Debug)]
pub struct Target(Kind);

#[derive(Clone, Copy, Debug)]
enum Kind {
    Id(CoroutineId),
    Tag(Tag),
    Owner(Entity, Option<Tag>),
}

impl Target {
    #[inline]
    fn scope(self, owner: impl FnOnce(Entity) -> Option<u32>) -> Option<Scope> {
        Some(match self.0 {
            Kind::Id(id) => Scope::Id(id),
            Kind::Tag(tag) => Scope::Tag(tag),
            Kind::Owner(entity, None) => Scope::Owner(owner(entity)?),
            Kind::Owner(entity, Some(tag)) => Scope::OwnerTag(owner(entity)?, tag),
        })
    }

    #[inline]
    pub(super) fn stop(self, scheduler: &mut Scheduler, owners: &Owners) {
        if let Some(scope) = self.scope(|entity| owners.find(entity)) {
            scheduler.stop_scope(scope);
        }
    }

    pub(super) fn tuning(self, scheduler: &Scheduler, owners: &Owners) -> Tuning {
        self.scope(|entity| owners.find(entity))
            .map_or(Tuning::NORMAL, |scope| scheduler.tuning(scope))
    }

    pub(super) fn set_paused(self, scheduler: &mut Scheduler, owners: &mut Owners, paused: bool) {
        self.tune(scheduler, owners, |tuning| tuning.paused = paused);
    }

    pub(super) fn set_speed(self, scheduler: &mut Scheduler, owners: &mut Owners, speed: f64) {
        self.tune(scheduler, owners, |tuning| tuning.speed = speed);
    }

    fn tune(
        self,
        scheduler: &mut Scheduler,
        owners: &mut Owners,
        change: impl FnOnce(&mut Tuning),
    ) {
        if let Some(scope) = self.scope(|entity| Some(owners.intern(entity))) {
            scheduler.tune(scope, change);
        }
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
        Self(Kind::Owner(entity, None))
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
        Self(Kind::Owner(entity, Some(tag.into())))
    }
}
