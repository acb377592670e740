//! Which despawns may be one batch. Who sees one depends on its entity, and on that entity's
//! descendants.

use bevy_ecs::{archetype::ArchetypeId, prelude::*};
use bevy_platform::collections::HashMap;

use super::{
    Marks,
    trees::{TreeLists, children_of},
};
use crate::apply::{Audience, MAX_BATCH, RowOrder, Subject, Verdict, is_hierarchy};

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
    unvisited: Vec<Entity>,
    lists: TreeLists,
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
        self.unvisited.push(root);
        while let Some(entity) = self.unvisited.pop() {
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
                self.unvisited.push(child);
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
            (self.lists).line_up_siblings(world, targets, &mut self.marks, self.audience);
        }
        if self.descendants > 0 && self.audience != Audience::Anybody {
            self.lists.list_descendants(world, targets, &mut self.marks)
        } else {
            targets
        }
    }
}
