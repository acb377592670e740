//! Reads hierarchies, and finds the order in which Bevy despawns them most cheaply.

use bevy_ecs::{prelude::*, relationship::RelationshipTarget};

use super::Marks;
use crate::{
    apply::Audience,
    compat::relations::{LONG_LIST, MAX_RECURSION},
};

/// The fewest doomed siblings that repay lining them up.
const MANY: usize = 6;
/// Passing over this many in a list costs less than leaving the order of the rows.
const NEAR_THE_END: usize = 2 * LONG_LIST;

/// Counts the descendants of `root`, but not far beyond `enough`.
pub(super) fn descendants(world: &World, root: Entity, enough: usize) -> usize {
    let children = children_of(world, root).map_or(&[][..], |it| it);
    let mut count = children.len();
    for &child in children {
        if count >= enough {
            break;
        }
        count += descendants(world, child, enough - count);
    }
    count
}

/// A flag is cheaper to read than a component.
pub(super) fn may_have_children(world: &World, entity: Entity) -> bool {
    let location = world.entities().get_spawned(entity);
    location.is_ok_and(|it| world.archetypes()[it.archetype_id].has_despawn_hook())
}

pub(super) fn children_of(world: &World, entity: Entity) -> Option<&Children> {
    may_have_children(world, entity).then(|| world.get(entity))?
}

/// The memory for walking trees, which grows with the batch.
#[derive(Default)]
pub(super) struct TreeLists {
    /// Each with the number of generations that Bevy recurses to reach it.
    unlisted: Vec<(Entity, u8)>,
    doomed: Vec<Entity>,
    /// Parent, place in the batch and child.
    siblings: Vec<(Entity, u32, Entity)>,
}

impl TreeLists {
    /// Lists each tree from its leaves, newest first. Bevy would go oldest first, through two
    /// commands for each child, and by recursion.
    ///
    /// The oldest child is left to go with its parent, who would otherwise move to a table without
    /// `Children` first.
    pub(super) fn list_descendants(
        &mut self,
        world: &World,
        roots: &[Entity],
        listed: &mut Marks,
    ) -> &mut [Entity] {
        let (unlisted, doomed) = (&mut self.unlisted, &mut self.doomed);
        listed.clear();
        unlisted.clear();
        doomed.clear();
        for &root in roots {
            let start = doomed.len();
            unlisted.push((root, 0));
            while let Some((entity, recursion)) = unlisted.pop() {
                if !world.entities().contains_spawned(entity) || !listed.insert(entity) {
                    continue;
                }
                if recursion == 0 {
                    doomed.push(entity);
                }
                if let Some([oldest, others @ ..]) = children_of(world, entity).map(|it| &it[..]) {
                    unlisted.extend(others.iter().rev().map(|&child| (child, 0)));
                    unlisted.push((*oldest, (recursion + 1) % MAX_RECURSION));
                }
            }
            doomed[start..].reverse();
        }
        doomed
    }

    /// Makes each doomed child the last in its parent's list, or as near as may be, when its turn
    /// comes. Bevy searches and shifts that list from the back, which is otherwise quadratic.
    pub(super) fn line_up_siblings(
        &mut self,
        world: &mut World,
        targets: &mut [Entity],
        doomed: &mut Marks,
        audience: Audience,
    ) {
        let siblings = &mut self.siblings;
        doomed.clear();
        siblings.clear();
        for (place, &child) in targets.iter().enumerate() {
            if let Some(&ChildOf(parent)) = world.get(child)
                && children_of(world, parent).is_some_and(|all| all.len() >= LONG_LIST)
                && doomed.insert(child)
            {
                siblings.push((parent, place as u32, child));
            }
        }
        siblings.sort_unstable();
        let families = siblings.chunk_by(|a, b| a.0 == b.0);
        for family in families.filter(|it| it.len() >= MANY) {
            let Some(children) = world.get::<Children>(family[0].0) else {
                continue;
            };
            let all = children[..].iter().enumerate().rev();
            let newest_first = all.filter(|it| doomed.contains(*it.1)).take(family.len());
            if newest_first.clone().count() < family.len() {
                // A relationship is being rewritten, and the two sides do not agree yet.
                continue;
            }
            if audience != Audience::Nobody {
                let mut turns = family.iter().peekable();
                let is_late = |it: &(_, &Entity)| turns.next_if(|turn| turn.2 == *it.1).is_none();
                if newest_first.clone().filter(is_late).count() > NEAR_THE_END {
                    // Watchers could see a changed list, so the turns change in its place.
                    for (&(_, place, _), (_, &child)) in family.iter().zip(newest_first) {
                        targets[place as usize] = child;
                    }
                }
            } else if let Some((oldest, _)) = newest_first.last()
                && let Some(mut children) = world.get_mut::<Children>(family[0].0)
            {
                let children = children.collection_mut_risky();
                (children.extract_if(oldest.., |it| doomed.contains(*it))).for_each(drop);
                children.extend(family.iter().rev().map(|&(_, _, child)| child));
            }
        }
    }
}
