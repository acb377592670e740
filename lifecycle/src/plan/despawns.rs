//! The despawns of a batch. Who sees one depends on its entity, and on that entity's descendants.

use bevy_ecs::{archetype::ArchetypeId, prelude::*};

use super::{
    Audience, Subject, Verdict,
    marks::Marks,
    trees::{TreeLists, children_of},
    trust::is_hierarchy,
};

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

/// What is known of the despawns that a batch has admitted so far.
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

    /// Marks the descendants of a living `target`, unless a watcher or another change concerns one
    /// of them. With `alone`, the batch holds only despawns, so a mark means "admitted before".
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
            self.lists
                .line_up_siblings(world, targets, marks, self.audience);
        }
        if self.descendants > 0 && self.audience != Audience::Anybody {
            self.lists.list_descendants(world, targets, marks)
        } else {
            targets
        }
    }
}
