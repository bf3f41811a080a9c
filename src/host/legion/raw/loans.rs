//! Adds or removes one entity without emptying the cache of columns.

use std::cell::RefCell;

use legion::storage::{ArchetypeIndex, IntoComponentSource};
use legion::world::Allocate;
use legion::{Entity, EntityStore, World};

use super::tables::archetypes;
use crate::ecs::raw::{Conflict, Lender};

#[inline]
fn archetype_of(entity: Entity, world: &World) -> Option<ArchetypeIndex> {
    Some(world.entry_ref(entity).ok()?.location().archetype())
}

impl Lender<'_> {
    /// Like `world`, to remove one entity. This keeps the cache.
    #[inline]
    pub fn remove(
        &self,
        entity: Entity,
        repair: impl FnOnce(&mut World) -> bool,
        afterwards: impl FnOnce(&World),
    ) -> Result<bool, Conflict> {
        let remove = |world: &mut World| {
            let archetype = archetype_of(entity, world);
            archetype.inspect(|_| _ = world.remove(entity))
        };
        // SAFETY: the body is one `remove`, from the archetype that it gives.
        unsafe { self.change_one(remove, repair, afterwards) }
    }

    /// Like `world`, to add one entity with the next of these ids. This keeps most of the cache.
    #[inline]
    pub fn push<T>(
        &self,
        ids: &RefCell<&mut Allocate>,
        components: T,
        repair: impl FnOnce(&mut World) -> bool,
        afterwards: impl FnOnce(&World),
    ) -> Result<Entity, Conflict>
    where
        Option<T>: IntoComponentSource,
    {
        // `World::push` would take a block of 16 ids for each entity, and legion never frees those.
        let entity = ids.borrow_mut().next().expect("legion's ids do not run out");
        let push = |world: &mut World| {
            let before = world.len();
            world.push_with_id(entity, components);
            // legion would have removed an entity with the same id first, from an archetype that the cache does not follow.
            assert!(world.len() == before + 1, "segue bug: a new entity's id was in use");
            Some(archetype_of(entity, world).expect("legion has just added it"))
        };
        // SAFETY: the body is one `push_with_id`, and panics unless the id was new. Only legion can
        // meet the bound, and it does so only for tuples.
        unsafe { self.change_one(push, repair, afterwards) }.map(|_| entity)
    }

    /// # Safety
    ///
    /// `change` is one `remove`, or one `push_with_id` of a new id. It gives the archetype that it has changed, if any.
    #[inline]
    unsafe fn change_one(
        &self,
        change: impl FnOnce(&mut World) -> Option<ArchetypeIndex>,
        repair: impl FnOnce(&mut World) -> bool,
        afterwards: impl FnOnce(&World),
    ) -> Result<bool, Conflict> {
        self.check_world_is_free()?;
        let body = |world: &mut World| {
            // SAFETY: the cache was good before `change`, which has returned and changed only this archetype.
            change(world)
                .map(|changed| unsafe {
                    self.columns.follow(changed.0, &archetypes(world)[changed])
                })
                .is_some()
        };
        // SAFETY: the world is free. `body` ends with the cache up to date, and `afterwards` cannot
        // change the world. Until then the loan keeps destructors and subscribers from using the cache,
        // and a panic clears it.
        Ok(unsafe { self.lend_world(body, repair, |world| afterwards(world)) })
    }
}
