//! The despawns of a batch. Who sees one depends on its entity, and on that entity's descendants.

use bevy_ecs::{archetype::ArchetypeId, prelude::*, relationship::RelationshipTarget};

use super::{
    Audience, Subject, Verdict,
    marks::Marks,
    relations::{LONG_LIST, MAX_RECURSION},
    trust::is_hierarchy,
};

/// The fewest doomed siblings that repay lining them up: if nobody watches, and if somebody does.
const MANY_UNSEEN: usize = 6;
const MANY_SEEN: usize = 32;

/// Counts the descendants of `root`, but not far beyond `enough`.
#[inline]
pub(crate) fn descendants(world: &World, root: Entity, enough: usize) -> usize {
    #[inline(never)]
    fn below(world: &World, parent: Entity, enough: usize) -> usize {
        let children = children_of(world, parent).map_or(&[][..], |it| it);
        let mut count = children.len();
        for &child in children {
            if count >= enough {
                break;
            }
            count += descendants(world, child, enough - count);
        }
        count
    }
    if may_have_children(world, root) {
        below(world, root, enough)
    } else {
        0
    }
}

/// A flag is cheaper to read than a component.
#[inline]
fn may_have_children(world: &World, entity: Entity) -> bool {
    let location = world.entities().get_spawned(entity);
    location.is_ok_and(|it| world.archetypes()[it.archetype_id].has_despawn_hook())
}

#[inline]
fn children_of(world: &World, entity: Entity) -> Option<&Children> {
    may_have_children(world, entity).then(|| world.get(entity))?
}

#[derive(Default)]
pub(super) struct TreeLists {
    unvisited: Vec<Entity>,
    /// Each with the number of generations that Bevy recurses to reach it.
    unlisted: Vec<(Entity, u8)>,
    doomed: Vec<Entity>,
    /// Parent, place in the batch and child.
    siblings: Vec<(Entity, u32, Entity)>,
}

impl TreeLists {
    pub(super) fn heap_bytes(&self) -> usize {
        self.unlisted.capacity() * size_of::<(Entity, u8)>()
            + (self.unvisited.capacity() + self.doomed.capacity()) * size_of::<Entity>()
            + self.siblings.capacity() * size_of::<(Entity, u32, Entity)>()
    }
}

/// What a walk over a target and its descendants has found.
#[derive(Default)]
struct Tree {
    audience: Audience,
    descendants: usize,
    /// Whether one of those is an earlier target.
    holds_target: bool,
    /// Whether an entity has a relationship other than `ChildOf`.
    has_other_links: bool,
}

#[derive(Default)]
pub(crate) struct Despawns {
    /// For each archetype that the batch has met, one more than its place in `verdicts`.
    places: Vec<u32>,
    /// With whether the archetype has a relationship other than `ChildOf`.
    verdicts: Vec<(ArchetypeId, Verdict, bool)>,
    /// The last archetype whose entities need no look of their own.
    plain: Option<ArchetypeId>,
    audience: Audience,
    has_links: bool,
    /// Whether a target comes after one of its descendants.
    leaves_first: bool,
    descendants: usize,
    found: usize,
    watched: usize,
    pub(super) lists: TreeLists,
}

impl Despawns {
    pub(super) fn clear(&mut self) {
        for (archetype, ..) in self.verdicts.drain(..) {
            self.places[archetype.index()] = 0;
        }
        self.plain = None;
        self.audience = Audience::Nobody;
        self.has_links = false;
        self.leaves_first = false;
        self.descendants = 0;
        self.found = 0;
        self.watched = 0;
    }

    /// Anybody only under `relaxed`.
    pub(crate) fn audience(&self) -> Audience {
        self.audience
    }

    /// How many entities go along with the targets.
    pub(crate) fn descendants(&self) -> usize {
        self.descendants
    }

    /// How many targets would be alive at their turn in call order, unless a watcher interferes.
    pub(crate) fn found(&self) -> usize {
        self.found
    }

    /// How many targets are seen by a watcher that is not trusted.
    pub(crate) fn watched(&self) -> usize {
        self.watched
    }

    /// Marks the descendants of a living `target`, unless a watcher or another change concerns one of
    /// them. With `alone`, the batch holds only despawns, so a mark means "admitted before".
    #[inline]
    pub(super) fn admit(
        &mut self,
        world: &World,
        target: Entity,
        archetype: ArchetypeId,
        marks: &mut Marks,
        alone: bool,
        relaxed: bool,
    ) -> bool {
        if self.plain != Some(archetype) {
            let relaxed = alone && relaxed;
            let tree = self.walk_tree(world, target, marks, relaxed);
            let audience = self.audience.max(tree.audience);
            let leaves_first = self.leaves_first || tree.holds_target;
            // Under any watcher, Bevy takes a target's dependants along by recursion, and searches
            // the lists of its relationships. The call order may be what keeps both short.
            let may_reorder = relaxed && !leaves_first && !tree.has_other_links;
            if (tree.holds_target && !alone) || (audience == Audience::Anybody && !may_reorder) {
                return false;
            }
            self.audience = audience;
            self.leaves_first = leaves_first;
            self.descendants += tree.descendants;
            self.watched += usize::from(tree.audience == Audience::Anybody);
        }
        self.found += 1;
        true
    }

    /// Stops at a watcher that is not trusted, unless `relaxed`.
    #[inline(never)]
    fn walk_tree(&mut self, world: &World, root: Entity, marks: &mut Marks, relaxed: bool) -> Tree {
        let mut tree = Tree::default();
        self.lists.unvisited.clear();
        self.lists.unvisited.push(root);
        while (relaxed || tree.audience != Audience::Anybody)
            && let Some(entity) = self.lists.unvisited.pop()
        {
            let Ok(location) = world.entities().get_spawned(entity) else {
                continue;
            };
            let (verdict, has_other_links) = self.verdict(world, location.archetype_id);
            tree.audience = tree.audience.max(verdict.audience_of(world, entity));
            tree.has_other_links |= has_other_links;
            // A verdict of "anybody" may have stopped short of the link.
            self.has_links |= verdict.links || verdict.audience() == Audience::Anybody;
            let Some(children) = children_of(world, entity) else {
                if entity == root && tree.audience != Audience::Anybody && !verdict.is_personal() {
                    self.plain = Some(location.archetype_id);
                }
                continue;
            };
            tree.descendants += children.len();
            for child in (children.iter()).filter(|&it| world.entities().contains_spawned(it)) {
                if marks.insert(child) {
                    self.lists.unvisited.push(child);
                } else {
                    tree.holds_target = true;
                }
            }
        }
        tree
    }

    #[inline]
    fn verdict(&mut self, world: &World, archetype: ArchetypeId) -> (Verdict, bool) {
        if self.places.len() <= archetype.index() {
            self.places.resize(world.archetypes().len(), 0);
        }
        let place = &mut self.places[archetype.index()];
        if *place == 0 {
            let verdict = Subject::Despawn(archetype).judge(world);
            // The hooks of such a relationship are never trusted.
            let has_other_links = verdict.audience() == Audience::Anybody
                && (world.archetypes()[archetype].iter_components())
                    .filter_map(|id| world.components().get_info(id))
                    .any(|it| it.relationship_accessor().is_some() && !is_hierarchy(it));
            self.verdicts.push((archetype, verdict, has_other_links));
            *place = self.verdicts.len() as u32;
        }
        let (_, verdict, has_other_links) = self.verdicts[*place as usize - 1];
        (verdict, has_other_links)
    }

    /// Returns what to despawn for the admitted `targets`, which are alive and in row order.
    pub(super) fn arrange<'a>(
        &'a mut self,
        world: &mut World,
        targets: &'a mut [Entity],
        marks: &mut Marks,
    ) -> &'a mut [Entity] {
        if self.has_links {
            self.line_up_siblings(world, targets, marks);
        }
        if self.descendants > 0 && self.audience != Audience::Anybody {
            self.list_descendants(world, targets, marks)
        } else {
            targets
        }
    }

    /// Lists each tree from its leaves, newest first. Bevy would go oldest first, through two
    /// commands for each child, and by recursion.
    ///
    /// The oldest child is left to go with its parent, who would otherwise move to a table without
    /// `Children` first.
    fn list_descendants(
        &mut self,
        world: &World,
        roots: &[Entity],
        listed: &mut Marks,
    ) -> &mut [Entity] {
        let TreeLists {
            unlisted, doomed, ..
        } = &mut self.lists;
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
                if let Some((&oldest, others)) =
                    children_of(world, entity).and_then(|it| it.split_first())
                {
                    unlisted.extend(others.iter().rev().map(|&child| (child, 0)));
                    unlisted.push((oldest, (recursion + 1) % MAX_RECURSION));
                }
            }
            doomed[start..].reverse();
        }
        doomed
    }

    /// Makes each doomed child the last in its parent's list, or as near as may be, when its turn
    /// comes. Bevy searches and shifts that list from the back, which is otherwise quadratic.
    fn line_up_siblings(&mut self, world: &mut World, targets: &mut [Entity], doomed: &mut Marks) {
        let siblings = &mut self.lists.siblings;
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
        let many = if self.audience == Audience::Nobody {
            MANY_UNSEEN
        } else {
            MANY_SEEN
        };
        for family in siblings
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|family| family.len() >= many)
        {
            let Some(children) = world.get::<Children>(family[0].0) else {
                continue;
            };
            let newest_first = children[..].iter().enumerate().rev();
            let newest_first = newest_first
                .filter(|&(_, &child)| doomed.contains(child))
                .take(family.len());
            if newest_first.clone().count() < family.len() {
                // A relationship is being rewritten, and the two sides do not agree yet.
                continue;
            }
            if self.audience != Audience::Nobody {
                // Watchers could see a changed list, so the turns change in its place.
                for (&(_, place, _), (_, &child)) in family.iter().zip(newest_first) {
                    targets[place as usize] = child;
                }
            } else if let Some((oldest, _)) = newest_first.last()
                && let Some(mut children) = world.get_mut::<Children>(family[0].0)
            {
                let children = children.collection_mut_risky();
                children
                    .extract_if(oldest.., |child| doomed.contains(*child))
                    .for_each(drop);
                children.extend(family.iter().rev().map(|&(_, _, child)| child));
            }
        }
    }
}
