//! Takes a tree apart from its leaves, a few entities at a time. The game may change it in between.

use bevy_ecs::{component::ComponentId, entity::EntityHashSet, prelude::*};

use crate::{
    apply::{Manner, catch, despawn_entity, orphans::note_casualty},
    compat::relations,
    report,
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
    /// Whether a tree has begun to go, and is not gone yet.
    pub(crate) fn is_under_way(&self) -> bool {
        !self.path.is_empty()
    }

    /// Despawns up to `limit` entities of the tree, the root last, and returns how many.
    pub(crate) fn advance(
        &mut self,
        world: &mut World,
        root: Entity,
        limit: usize,
        manner: Manner,
    ) -> usize {
        if self.path.is_empty() {
            self.visited.clear();
            self.enter(root, None);
        }
        self.recheck(world);
        let mut felled = 0;
        while felled < limit
            && !manner.is_cancelled()
            && let Some(branch) = self.path.last_mut()
        {
            let owner = branch.entity;
            if self.waiting.len() > branch.start {
                let next = self.waiting.pop().filter(|it| it.belongs_to(world, owner));
                felled += next.map_or(0, |next| self.visit(world, next));
            } else if !branch.read_dependants(world, &mut self.waiting) {
                let link = branch.link;
                self.leave(self.path.len() - 1);
                match link.zip(self.path.last()) {
                    Some((link, outer)) if !link.belongs_to(world, outer.entity) => continue,
                    Some(_) => {}
                    None if world.entities().contains_spawned(root) => {
                        report::count(world, |it| it.despawned += 1);
                    }
                    None => super::missed(world, root),
                }
                felled += self.despawn(world, owner);
            }
        }
        felled
    }

    /// Despawns a leaf, or makes the entity the next branch. Returns how many have gone.
    fn visit(&mut self, world: &mut World, next @ Dependant(entity, link): Dependant) -> usize {
        if self.visited.contains(&entity) {
            // A cycle would take the whole path along.
            catch(world, |it| _ = it.entity_mut(entity).remove_by_id(link));
        } else if world.entity(entity).archetype().has_despawn_hook() {
            self.enter(entity, Some(next));
        } else {
            return self.despawn(world, entity);
        }
        0
    }

    fn despawn(&mut self, world: &mut World, entity: Entity) -> usize {
        catch(world, |world| _ = despawn_entity(world, entity));
        if world.entities().contains_spawned(entity) {
            self.visited.insert(entity);
        } else {
            note_casualty(world, entity);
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
}

impl Branch {
    /// Adds some to `waiting`, and returns whether to go on with them.
    fn read_dependants(&mut self, world: &World, waiting: &mut Vec<Dependant>) -> bool {
        let owner = world.get_entity(self.entity).ok();
        let Some(owner) = owner.filter(|_| self.setbacks < PATIENCE) else {
            return false;
        };
        let (children, mut size) = (world.component_id::<Children>(), 0);
        for (list, relationship) in relations::linked_lists(world, owner.archetype()) {
            let (start, dependant) = (waiting.len(), |it| Dependant(it, relationship));
            if Some(list) == children
                && let Some(all) = owner.get::<Children>()
            {
                let youngest = &all[all.len().saturating_sub(WINDOW)..];
                waiting.extend(youngest.iter().copied().map(dependant));
                size += all.len();
            } else {
                waiting.extend(relations::sources(world, self.entity, list).map(dependant));
                size += waiting.len() - start;
            }
        }
        self.setbacks += u8::from(size >= self.size && size > 0);
        self.size = size;
        size > 0
    }
}
