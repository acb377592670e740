//! Which despawns may be one batch, and the order in which Bevy makes them most cheaply. Who sees
//! one depends on its entity, and on that entity's descendants.

use bevy_ecs::{archetype::ArchetypeId, prelude::*, relationship::RelationshipTarget};
use bevy_platform::collections::HashMap;

use super::Marks;
use crate::{
    apply::{Audience, MAX_BATCH, RowOrder, Subject, Verdict, is_hierarchy},
    compat::relations::{LONG_LIST, MAX_RECURSION},
};

/// The fewest doomed siblings that repay lining them up.
const MANY: usize = 6;
/// Passing over this many in a list costs less than leaving the order of the rows.
const NEAR_THE_END: usize = 2 * LONG_LIST;

/// What is known of the despawns that a batch has admitted so far.
#[derive(Default)]
pub(crate) struct Plan {
    /// The targets, and their descendants.
    pub(crate) marks: Marks,
    /// For each archetype that the batch has met, with whether it has a relationship other than
    /// `ChildOf`.
    verdicts: HashMap<ArchetypeId, (Verdict, bool)>,
    has_links: bool,
    /// Anybody only under `relaxed`.
    audience: Audience,
    /// How many entities go along with the targets.
    pub(crate) descendants: usize,
    /// How many targets would be alive at their turn in call order.
    pub(super) found: usize,
    /// How many targets are seen by a watcher that is not trusted.
    pub(super) watched: usize,
    /// Each with the number of generations that Bevy recurses to reach it.
    unvisited: Vec<(Entity, u8)>,
    doomed: Vec<Entity>,
    /// Parent, place in the batch and child.
    siblings: Vec<(Entity, u32, Entity)>,
}

impl Plan {
    /// Starts a batch of the leading targets that can go in any order, and returns their number.
    pub(super) fn admit(
        &mut self,
        world: &World,
        targets: &[Entity],
        order: &mut RowOrder,
        relaxed: bool,
    ) -> usize {
        self.verdicts.clear();
        self.marks.clear();
        (self.has_links, self.audience) = (false, Audience::Nobody);
        (self.found, self.watched) = (0, 0);

        // The last archetype whose entities need no look of their own.
        let mut plain = None;
        let targets = &targets[..targets.len().min(MAX_BATCH)];
        for (admitted, &target) in targets.iter().enumerate() {
            // One that is marked goes with an earlier target, and is dead at its turn.
            let location = world.entities().get_spawned(target).ok();
            let location = location.filter(|_| self.marks.insert(target));
            let archetype = location.map(|it| it.archetype_id);
            if let Some(archetype) = archetype.filter(|&it| Some(it) != plain) {
                if !self.admit_tree(world, target, relaxed) {
                    return admitted;
                }
                let verdict = self.verdict(world, archetype).0;
                let is_plain = verdict.audience != Audience::Anybody
                    && !verdict.is_personal
                    && children_of(world, target).is_none();
                plain = is_plain.then_some(archetype);
            }
            self.found += usize::from(location.is_some());
            order.push(location);
        }
        targets.len()
    }

    /// Marks the descendants of a living entity, unless its place in the order matters.
    #[inline(never)]
    fn admit_tree(&mut self, world: &World, root: Entity, relaxed: bool) -> bool {
        let (mut audience, mut descendants, mut has_other_links) = (Audience::Nobody, 0, false);
        self.unvisited.clear();
        self.unvisited.push((root, 0));
        while let Some((entity, _)) = self.unvisited.pop() {
            let Ok(location) = world.entities().get_spawned(entity) else {
                continue;
            };
            let (verdict, other_links) = self.verdict(world, location.archetype_id);
            audience = audience.max(verdict.audience_of(world, entity));
            has_other_links |= other_links;
            // Under any watcher, Bevy takes a target's dependants along by recursion, and searches
            // the lists of its relationships. The call order may be what keeps both short.
            if audience == Audience::Anybody && (!relaxed || has_other_links) {
                return false;
            }
            // A verdict of "anybody" may have stopped short of the link.
            self.has_links |= verdict.links || verdict.audience == Audience::Anybody;
            for &child in children_of(world, entity).into_iter().flatten() {
                // A marked child is an earlier target.
                if world.entities().contains_spawned(child) && !self.marks.insert(child) {
                    return false;
                }
                self.unvisited.push((child, 0));
                descendants += 1;
            }
        }
        self.audience = self.audience.max(audience);
        self.descendants += descendants;
        self.watched += usize::from(audience == Audience::Anybody);
        true
    }

    fn verdict(&mut self, world: &World, archetype: ArchetypeId) -> (Verdict, bool) {
        *self.verdicts.entry(archetype).or_insert_with(|| {
            let verdict = Subject::Despawn(archetype).judge(world);
            // The hooks of such a relationship are never trusted.
            let has_other_links = verdict.audience == Audience::Anybody
                && (world.archetypes()[archetype].iter_components())
                    .filter_map(|id| world.components().get_info(id))
                    .any(|it| it.relationship_accessor().is_some() && !is_hierarchy(it));
            (verdict, has_other_links)
        })
    }

    /// Returns what to despawn for the admitted `targets`, which are alive and in row order.
    pub(super) fn arrange<'a>(
        &'a mut self,
        world: &mut World,
        targets: &'a mut [Entity],
    ) -> &'a mut [Entity] {
        if self.has_links {
            self.line_up_siblings(world, targets);
        }
        if self.descendants > 0 && self.audience != Audience::Anybody {
            self.list_descendants(world, targets)
        } else {
            targets
        }
    }

    /// Lists each tree from its leaves, newest first. Bevy would go oldest first, through two
    /// commands for each child, and by recursion.
    ///
    /// The oldest child is left to go with its parent, who would otherwise move to a table without
    /// `Children` first.
    fn list_descendants(&mut self, world: &World, roots: &[Entity]) -> &mut [Entity] {
        let (unlisted, listed, doomed) = (&mut self.unvisited, &mut self.marks, &mut self.doomed);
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
    fn line_up_siblings(&mut self, world: &mut World, targets: &mut [Entity]) {
        let (siblings, doomed) = (&mut self.siblings, &mut self.marks);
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
            if self.audience != Audience::Nobody {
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
