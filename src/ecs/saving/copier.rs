//! Copies a world, and rewinds one to a copy, with the same entity ids.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use legion::storage::{Archetype, ArchetypeWriter, Component, ComponentTypeId, Components};
use legion::world::{Allocate, Duplicate, Merger};
use legion::{Entity, World};
use rustc_hash::FxHashSet;

use crate::collections::Lock;
use crate::ecs::Inactive;
use crate::ecs::raw::archetypes;

/// The worlds of copies that have been dropped. legion leaks a little with each new `World`.
type Spares = Arc<Lock<Vec<World>>>;

/// Copies a world and rewinds it, keeping its entity ids and the order in which queries visit them.
///
/// ```
/// use segue::save::WorldCopier;
///
/// #[derive(Clone)]
/// struct Hp(u32);
///
/// let (mut world, mut copier) = (legion::World::default(), WorldCopier::new());
/// copier.register::<Hp>();
/// let hero = world.push((Hp(10),));
/// let copy = copier.copy(&world);
/// world.remove(hero);
/// copier.rewind(&mut world, &copy);
/// assert!(world.contains(hero));
/// ```
pub struct WorldCopier {
    merger: SameIds,
    registered: FxHashSet<ComponentTypeId>,
    spares: Spares,
}

/// A world as it was. See [`WorldCopier`]. Clones share it.
#[derive(Clone)]
pub struct WorldCopy(Arc<Lent>);

/// It holds `None` only while it is dropped.
struct Lent(Option<World>, Spares);

impl Drop for Lent {
    fn drop(&mut self) {
        self.1.lock().extend(self.0.take());
    }
}

struct SameIds(Duplicate);

impl Merger for SameIds {
    fn assign_id(&mut self, existing: Entity, _: &mut Allocate) -> Entity {
        existing
    }

    fn merge_archetype(
        &mut self,
        rows: Range<usize>,
        archetype: &Archetype,
        components: &Components,
        writer: &mut ArchetypeWriter,
    ) {
        self.0.merge_archetype(rows, archetype, components, writer);
    }
}

impl WorldCopier {
    /// A copier that knows only [`Inactive`].
    #[must_use]
    pub fn new() -> Self {
        let (registered, spares) = Default::default();
        let mut copier = Self { merger: SameIds(Duplicate::new()), registered, spares };
        copier.register::<Inactive>();
        copier
    }

    /// Has it copy components of this type.
    pub fn register<C: Component + Clone>(&mut self) -> &mut Self {
        self.merger.0.register_clone::<C>();
        self.registered.insert(ComponentTypeId::of::<C>());
        self
    }

    /// Copies every entity.
    ///
    /// # Panics
    ///
    /// If the world has ever had a type of component that is not registered. A debug build names it.
    #[must_use]
    #[track_caller]
    pub fn copy(&mut self, world: &World) -> WorldCopy {
        let mut types = archetypes(world).iter().flat_map(|it| it.layout().component_types());
        if let Some(unknown) = types.find(|component| !self.registered.contains(component)) {
            panic!("cannot copy the component `{unknown}`; add it with `WorldCopier::register`");
        }
        let mut copy = self.spares.lock().pop().unwrap_or_default();
        self.overwrite(&mut copy, world);
        WorldCopy(Arc::new(Lent(Some(copy), self.spares.clone())))
    }

    /// Makes `world` what it was when this copier took `copy`.
    ///
    /// Queries visit archetypes in the order in which those were made, and legion cannot remove one. So if
    /// the world has gained an archetype since, it is replaced by a new `World`, which has none of your
    /// subscriptions or groups.
    pub fn rewind(&mut self, world: &mut World, copy: &WorldCopy) {
        self.overwrite(world, copy.0.0.as_ref().expect("it is not being dropped"));
    }

    fn overwrite(&mut self, world: &mut World, source: &World) {
        if leads_to(world, source) {
            // Taking each archetype's last entity first moves no components.
            let all = archetypes(world).iter().flat_map(|it| it.entities().iter().rev().copied());
            all.collect::<Vec<_>>().into_iter().for_each(|entity| _ = world.remove(entity));
        } else {
            *world = World::default();
        }
        world.clone_from(source, &legion::any(), &mut self.merger);
    }
}

/// Whether the archetypes of `world` are the first of those that a copy of `source` has.
fn leads_to(world: &World, source: &World) -> bool {
    let (ours, mut matched) = (archetypes(world), 0);
    for theirs in archetypes(source).iter().map(|it| it.layout().component_types()) {
        let is_same = |ours: &Archetype| {
            let ours = ours.layout().component_types();
            ours.len() == theirs.len() && ours.iter().all(|component| theirs.contains(component))
        };
        match ours.get(matched) {
            None => break,
            Some(next) if is_same(next) => matched += 1,
            // A copy puts the archetypes that share a layout together.
            Some(_) if ours[..matched].iter().any(is_same) => {}
            Some(_) => return false,
        }
    }
    matched == ours.len()
}

impl Default for WorldCopier {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for WorldCopier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorldCopier").finish_non_exhaustive()
    }
}

impl fmt::Debug for WorldCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorldCopy").finish_non_exhaustive()
    }
}
