//! Takes a tree apart from its leaves, a few entities at a time. The game may change it in between.

use bevy_ecs::{
    component::ComponentId, entity::EntityHashSet, prelude::*, relationship::RelationshipAccessor,
};

use super::{Applier, despawn_entity, despawn_missed};
use crate::{
    plan::relations,
    report::{self, Outcome},
};

/// How many of the newest `Children` are read at a time. Other lists can only be read whole.
const WINDOW: usize = 256;
/// After a pause, so many of the innermost branches are checked for having been moved out of the
/// tree.
const RECHECKED: usize = 32;
/// A branch whose lists have failed to shrink this often goes at once, with all that it still has.
const PATIENCE: u8 = 8;

/// How far the despawn of one tree has got. An entity's *dependants* are those that would be
/// despawned with it, such as its children.
#[derive(Default)]
pub(crate) struct Felling {
    /// From the root to the entity whose dependants are going.
    path: Vec<Branch>,
    /// The dependants of each branch that are still to go. The newest goes first, since Bevy
    /// searches a list from its back.
    waiting: Vec<Dependant>,
    /// The path, and what has survived its despawn by a panic.
    visited: EntityHashSet,
}

/// An entity, and the relationship by which it goes with its owner.
#[derive(Clone, Copy)]
struct Dependant(Entity, ComponentId);

impl Dependant {
    fn belongs_to(self, world: &World, owner: Entity) -> bool {
        relations::target(world, self.0, self.1) == Some(owner)
    }
}

/// An entity on the path from the root.
struct Branch {
    entity: Entity,
    /// `None` for the root.
    link: Option<Dependant>,
    /// Where its dependants begin in `waiting`.
    start: usize,
    /// How many it had when they were last read.
    size: usize,
    setbacks: u8,
}

impl Felling {
    /// Despawns up to `limit` of what would go with `root`, and returns how many. That is zero once
    /// only the root is left.
    pub(crate) fn advance(&mut self, cx: &mut Applier, root: Entity, limit: usize) -> usize {
        if self.path.is_empty() {
            self.enter(root, None);
        }
        self.recheck(cx.world);
        let mut felled = 0;
        while felled < limit
            && !cx.stops()
            && let Some(branch) = self.path.last_mut()
        {
            let owner = branch.entity;
            if self.waiting.len() > branch.start {
                let next = self
                    .waiting
                    .pop()
                    .filter(|it| it.belongs_to(cx.world, owner));
                felled += next.map_or(0, |next| self.visit(cx, next));
            } else if !branch.read_dependants(cx.world, &mut self.waiting) {
                let Some(link) = branch.link else { break };
                self.leave(self.path.len() - 1);
                if (self.path.last()).is_some_and(|it| link.belongs_to(cx.world, it.entity)) {
                    felled += self.despawn(cx, owner);
                }
            }
        }
        felled
    }

    /// Despawns a leaf, or makes the entity the next branch. Returns how many have gone.
    fn visit(
        &mut self,
        cx: &mut Applier,
        next @ Dependant(entity, relationship): Dependant,
    ) -> usize {
        if self.visited.contains(&entity) {
            // A cycle would take the whole path along.
            cx.catch(|cx| _ = cx.world.entity_mut(entity).remove_by_id(relationship));
        } else if cx.world.entity(entity).archetype().has_despawn_hook() {
            self.enter(entity, Some(next));
        } else {
            return self.despawn(cx, entity);
        }
        0
    }

    fn despawn(&mut self, cx: &mut Applier, entity: Entity) -> usize {
        cx.catch(|cx| _ = despawn_entity(cx.world, entity));
        if cx.world.entities().contains_spawned(entity) {
            self.visited.insert(entity);
        }
        1
    }

    fn enter(&mut self, entity: Entity, link: Option<Dependant>) {
        self.visited.insert(entity);
        self.path.push(Branch {
            entity,
            link,
            start: self.waiting.len(),
            size: usize::MAX,
            setbacks: 0,
        });
    }

    /// Leaves the branch at this depth, and all within it.
    fn leave(&mut self, depth: usize) {
        self.waiting.truncate(self.path[depth].start);
        for branch in self.path.drain(depth..) {
            self.visited.remove(&branch.entity);
        }
    }

    fn recheck(&mut self, world: &World) {
        let is_moved = |&depth: &usize| {
            let owner = self.path[depth - 1].entity;
            (self.path[depth].link).is_some_and(|it| !it.belongs_to(world, owner))
        };
        let innermost = self.path.len().saturating_sub(RECHECKED).max(1)..self.path.len();
        if let Some(depth) = innermost.into_iter().find(is_moved) {
            self.leave(depth);
        }
    }

    /// Makes ready for another tree.
    pub(crate) fn reset(&mut self) {
        self.path.clear();
        self.waiting.clear();
        self.visited.clear();
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.path.capacity() * size_of::<Branch>()
            + self.waiting.capacity() * size_of::<Dependant>()
            + self.visited.capacity() * size_of::<Entity>()
    }
}

impl Branch {
    /// Adds some to `waiting`, and returns whether to go on with them.
    fn read_dependants(&mut self, world: &World, waiting: &mut Vec<Dependant>) -> bool {
        let Some(owner) = world
            .get_entity(self.entity)
            .ok()
            .filter(|_| self.setbacks < PATIENCE)
        else {
            return false;
        };
        let (children, mut size) = (world.component_id::<Children>(), 0);
        for list in owner.archetype().iter_components() {
            let accessor =
                (world.components().get_info(list)).and_then(|it| it.relationship_accessor());
            let Some(&RelationshipAccessor::RelationshipTarget {
                linked_spawn: true,
                relationship,
                ..
            }) = accessor
            else {
                continue;
            };
            let (start, dependant) = (waiting.len(), |it| Dependant(it, relationship));
            if Some(list) == children
                && let Some(all) = owner.get::<Children>()
            {
                waiting.extend(
                    all[all.len().saturating_sub(WINDOW)..]
                        .iter()
                        .copied()
                        .map(dependant),
                );
                size += all.len();
            } else {
                waiting.extend(
                    relations::sources(world, owner, list)
                        .into_iter()
                        .flatten()
                        .map(dependant),
                );
                size += waiting.len() - start;
            }
        }
        self.setbacks += u8::from(size >= self.size && size > 0);
        self.size = size;
        size > 0
    }
}

/// The command that ends a tree: all that is left of it, and then the root.
pub(crate) fn fell(root: Entity) -> impl Command<Out = ()> {
    move |world: &mut World| {
        if (world.get_entity(root)).is_ok_and(|it| it.archetype().has_despawn_hook()) {
            Felling::default().advance(&mut Applier::new(world), root, usize::MAX);
        }
        match despawn_entity(world, root) {
            true => report::count(world, Outcome::Despawned),
            false => despawn_missed(world, root),
        }
    }
}
