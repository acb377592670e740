//! Despawns. Whether one is quiet depends on its entity, so a batch admits them one by one.

use bevy_ecs::{archetype::ArchetypeId, prelude::*, relationship::RelationshipTarget};

use super::{
    Applier, Changes, Ledger, Marks, RowOrder, counters, despawn_entity,
    watchers::{self, Audience},
};

/// Below this many children, Bevy's own removal from `Children` is as fast as preparing for it.
const LARGE_FAMILY: usize = 64;

pub(crate) struct Despawns;

impl Changes for Despawns {
    /// No lane-wide answer exists; see [`DespawnBatch::admit`].
    fn is_quiet(&self, _: &mut Applier) -> bool {
        true
    }

    fn apply_singly(&mut self, cx: &mut Applier, targets: &mut [Entity], _: usize) {
        for &target in &*targets {
            if counters::ENABLED
                && let Ok(entity) = cx.world.get_entity(target)
                && watchers::despawn_audience(cx.world, entity.archetype()) == Audience::Anybody
            {
                cx.count(|counters| counters.unbatched += 1);
            }
            let found = despawn(cx, target);
            cx.count(|counters| counters.despawned += u64::from(found));
        }
    }
}

/// Returns whether `target` was alive.
#[inline]
fn despawn(cx: &mut Applier, target: Entity) -> bool {
    let mut found = false;
    cx.catch(|cx| {
        found = despawn_entity(cx.world, target);
        if !found {
            despawn_missed(cx.world, target);
        }
    });
    found
}

/// Despawns entities for which nothing else runs, and frees their ids in one go.
fn despawn_unseen(cx: &mut Applier, targets: &mut [Entity]) {
    let (mut next, mut freed) = (0, 0);
    while next < targets.len() {
        cx.catch(|cx| {
            while let Some(&target) = targets.get(next) {
                next += 1;
                if let Ok(entity) = cx.world.get_entity_mut(target) {
                    targets[freed] = entity.despawn_no_free();
                    freed += 1;
                }
            }
        });
    }
    cx.world.entity_allocator_mut().free_many(&targets[..freed]);
}

/// Keeps a despawn for later if a queue may be holding back its target's spawn.
#[cold]
pub(crate) fn despawn_missed(world: &mut World, target: Entity) {
    if world.entities().contains(target)
        && let Some(mut ledger) = world.get_resource_mut::<Ledger>()
        && ledger.has_backlog()
    {
        ledger.waiting.push(target);
    }
}

/// What else is in a batch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Company {
    /// Nothing, and nothing will join.
    None,
    /// Only despawns so far.
    Despawns,
    Others,
}

/// The despawns of one batch.
#[derive(Default)]
pub(crate) struct DespawnBatch {
    /// The audience of each archetype, found once for a batch.
    audiences: Vec<Option<Audience>>,
    judged: Vec<ArchetypeId>,
    /// The last one whose audience is nobody.
    plain: Option<ArchetypeId>,
    descendants: Vec<Entity>,
    /// Parent, place in the batch and child.
    siblings: Vec<(Entity, u32, Entity)>,
    has_hierarchy: bool,
    watched: usize,
    /// For the counters: how many targets would be alive at their turn in call order.
    found: usize,
}

impl DespawnBatch {
    pub(crate) fn reset(&mut self) {
        for archetype in self.judged.drain(..) {
            self.audiences[archetype.index()] = None;
        }
        self.plain = None;
        self.has_hierarchy = false;
        self.watched = 0;
        self.found = 0;
    }

    /// Whether the batch holds a despawn that others see, as only `relaxed` allows.
    pub(crate) fn is_watched(&self) -> bool {
        self.watched > 0
    }

    /// Admits the leading `targets` that can be despawned before all else in the batch, in any
    /// order, and returns their number.
    #[inline]
    pub(crate) fn admit(
        &mut self,
        cx: &Applier,
        targets: &[Entity],
        company: Company,
        marks: &mut Marks,
        order: &mut RowOrder,
    ) -> usize {
        let alone = company != Company::Others;
        let world = &*cx.world;
        for (admitted, &target) in targets.iter().enumerate() {
            if !alone && marks.contains(target) {
                return admitted;
            }
            let location = world.entities().get_spawned(target).ok();
            if let Some(archetype) = location.map(|location| location.archetype_id) {
                let found = counters::ENABLED && !marks.contains(target);
                if self.plain == Some(archetype)
                    || self.audience(world, archetype) == Audience::Nobody
                {
                    self.plain = Some(archetype);
                    if company != Company::None || counters::ENABLED {
                        marks.insert(target);
                    }
                } else if !self.admit_tree(world, target, alone, marks) {
                    if !(alone && cx.origin.relaxed) {
                        return admitted;
                    }
                    self.watched += 1;
                }
                self.found += usize::from(found);
            }
            order.push(world, location);
        }
        targets.len()
    }

    /// Marks `root` and the descendants that go with it, unless a watcher or another change in the
    /// batch concerns one of them.
    #[inline(never)]
    fn admit_tree(&mut self, world: &World, root: Entity, alone: bool, marks: &mut Marks) -> bool {
        self.descendants.clear();
        self.descendants.push(root);
        while let Some(entity) = self.descendants.pop() {
            let Ok(entity) = world.get_entity(entity) else {
                continue;
            };
            if !marks.insert(entity.id()) {
                // Among despawns alone, a mark means that this subtree has been admitted.
                if alone {
                    continue;
                }
                return false;
            }
            if self.audience(world, entity.location().archetype_id) == Audience::Anybody {
                return false;
            }
            if let Some(children) = entity.get::<Children>() {
                self.descendants.extend_from_slice(children);
            }
        }
        self.has_hierarchy = true;
        true
    }

    fn audience(&mut self, world: &World, archetype: ArchetypeId) -> Audience {
        if self.audiences.len() <= archetype.index() {
            self.audiences.resize(world.archetypes().len(), None);
        }
        *self.audiences[archetype.index()].get_or_insert_with(|| {
            self.judged.push(archetype);
            watchers::despawn_audience(world, &world.archetypes()[archetype])
        })
    }

    /// Despawns the admitted `targets`. `marks` is free for reuse by now.
    pub(crate) fn apply(
        &mut self,
        cx: &mut Applier,
        targets: &mut [Entity],
        marks: &mut Marks,
        order: &mut RowOrder,
    ) {
        let alive = order.arrange::<()>(targets, &mut []);

        let (living, dead) = targets.split_at_mut(alive);
        if self.has_hierarchy || self.is_watched() {
            self.line_up_siblings(cx.world, living, marks);
            let found = living.iter().filter(|&&target| despawn(cx, target)).count();
            // A watcher may despawn others, and then only the order that was taken can tell.
            if self.is_watched() {
                self.found = found;
            }
        } else {
            despawn_unseen(cx, living);
        }
        dead.iter().for_each(|&target| _ = despawn(cx, target));
        cx.count(|counters| {
            counters.despawned += self.found as u64;
            counters.unbatched += self.watched as u64;
        });
    }

    /// Makes each doomed child the last in its parent's list, or as near as may be, when its turn
    /// comes. Bevy searches and shifts that list from the back, which is otherwise quadratic.
    fn line_up_siblings(&mut self, world: &mut World, targets: &mut [Entity], doomed: &mut Marks) {
        doomed.reset(world, 0);
        self.siblings.clear();
        for (place, &child) in targets.iter().enumerate() {
            if let Some(&ChildOf(parent)) = world.get(child)
                && (world.get::<Children>(parent)).is_some_and(|all| all.len() >= LARGE_FAMILY)
                && doomed.insert(child)
            {
                self.siblings.push((parent, place as u32, child));
            }
        }
        self.siblings.sort_unstable();
        for family in self
            .siblings
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|family| family.len() > 1)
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
            if self.is_watched() {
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
