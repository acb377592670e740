//! Admits changes to a batch for as long as nobody can tell its order from theirs.
//!
//! A batch is applied in this order: its despawns, then each other lane in the order of its first
//! change. Within a lane, spawns keep their order, and all else goes last row first.

use core::mem;

use bevy_ecs::{entity::Entity, world::World};

use super::{
    Audience, RowOrder, Verdict, despawns::Despawns, marks::Marks, row_order::SortKeys,
    trees::TreeLists,
};

use crate::ledger::Ledger;

/// A world's scratch space for one batch at a time. It keeps a bit for each entity, and a few bytes
/// for each archetype.
#[derive(Default)]
pub(crate) struct Planner {
    /// The entities that the batch edits or despawns.
    marks: Marks,
    /// The entity edited last, and the turn of that change's lane.
    previous: Option<(Entity, usize)>,
    /// The entity spawned last.
    newest: Option<Entity>,
    /// Whether the batch has a lane of spawns or edits.
    has_lanes: bool,
    /// Whether a lane spawns children. It takes the last turn, when every parent is there.
    has_links: bool,
    despawns: Despawns,
    order: RowOrder,
}

/// The part of a planner's memory that grows with the batch. It belongs to the buffer that holds
/// the changes, and is released with that.
#[derive(Default)]
pub(crate) struct Lists(SortKeys, TreeLists);

impl Lists {
    pub(crate) fn heap_bytes(&self) -> usize {
        self.0.heap_bytes() + self.1.heap_bytes()
    }
}

impl Planner {
    /// Takes the world's planner. While that is in use, a nested flush gets another.
    pub(crate) fn take(world: &mut World) -> Box<Self> {
        Ledger::with(world, |ledger| ledger.planners.pop()).unwrap_or_default()
    }

    pub(crate) fn put_back(self: Box<Self>, world: &mut World) {
        Ledger::with(world, |ledger| ledger.planners.push(self));
    }

    /// Borrows a buffer's lists, or gives them back.
    pub(crate) fn swap_lists(&mut self, lists: &mut Lists) {
        mem::swap(&mut self.order.lists, &mut lists.0);
        mem::swap(&mut self.despawns.lists, &mut lists.1);
    }

    /// Starts an empty batch.
    pub(crate) fn begin(&mut self, world: &World) {
        self.has_lanes = false;
        self.marks.clear();
        self.previous = None;
        self.newest = None;
        self.has_links = false;
        self.despawns.clear();
        self.order.reset(world);
    }

    /// Whether a lane of spawns or edits could still join.
    pub(crate) fn has_room(&self) -> bool {
        !self.has_links && self.despawns.audience() != Audience::Anybody
    }

    /// Whether `target` is sure to be alive for the next edit.
    #[inline]
    pub(crate) fn is_alive(&self, world: &World, target: Entity) -> bool {
        let is_previous = self.previous.is_some_and(|(entity, _)| entity == target);
        match world.entities().contains_spawned(target) {
            true => is_previous || !self.marks.contains(target),
            false => is_previous && self.newest == Some(target),
        }
    }

    /// Whether a lane of spawns or edits may join, and take the next turn.
    pub(crate) fn admit_lane(&mut self, verdict: &Verdict, spawns: bool) -> bool {
        // The hooks of an edit to the hierarchy act partly at once and partly by commands, so two
        // of them could interfere.
        if verdict.audience() == Audience::Anybody || (verdict.links && !spawns) {
            return false;
        }
        self.has_links = verdict.links;
        self.has_lanes = true;
        true
    }

    /// Notes a spawn whose id later changes can name.
    #[inline]
    pub(crate) fn admit_spawn(&mut self, id: Entity, turn: usize) {
        self.marks.insert(id);
        self.previous = Some((id, turn));
        self.newest = Some(id);
    }

    /// Admits edits up to the first that would overtake another change to the same entity, or that
    /// an observer of that entity would see. With `must_land`, also up to the first that would
    /// miss.
    #[inline]
    pub(crate) fn admit_edits(
        &mut self,
        world: &World,
        targets: &[Entity],
        verdict: &Verdict,
        turn: usize,
        must_land: bool,
    ) -> usize {
        for (admitted, &target) in targets.iter().enumerate() {
            if must_land && !self.is_alive(world, target) {
                return admitted;
            }
            if target.index_u32() >= world.entities().len() && !self.marks.contains(target) {
                // No entity has had this index, so the edit misses whenever it comes.
                continue;
            }
            // Consecutive changes to one entity stay in order if their lanes take turns in it.
            let follows = |(entity, before)| entity == target && before <= turn;
            if verdict.audience_of(world, target) == Audience::Anybody
                || !(self.marks.insert(target) || self.previous.is_some_and(follows))
            {
                return admitted;
            }
            self.previous = Some((target, turn));
        }
        targets.len()
    }

    /// Admits the leading despawns that can come before all else in the batch, in any order.
    #[inline]
    pub(crate) fn admit_despawns(
        &mut self,
        world: &World,
        targets: &[Entity],
        relaxed: bool,
    ) -> usize {
        if self.has_links {
            return 0;
        }
        let alone = !self.has_lanes;
        self.order.reserve(targets.len());
        for (admitted, &target) in targets.iter().enumerate() {
            let marks = &mut self.marks;
            if !alone && marks.contains(target) {
                return admitted;
            }
            // One that is marked goes with an earlier target, and is dead at its turn.
            let location =
                (world.entities().get_spawned(target).ok()).filter(|_| marks.insert(target));
            let refused = location.is_some_and(|at| {
                !(self.despawns).admit(world, target, at.archetype_id, marks, alone, relaxed)
            });
            if refused {
                return admitted;
            }
            self.order.push(world, location);
        }
        targets.len()
    }

    pub(crate) fn despawns(&self) -> &Despawns {
        &self.despawns
    }

    /// Splits the admitted despawns into the entities to despawn, in the cheapest order and with
    /// their descendants, and the targets that should be dead after those.
    pub(crate) fn order_despawns<'a>(
        &'a mut self,
        world: &mut World,
        targets: &'a mut [Entity],
    ) -> (&'a mut [Entity], &'a [Entity]) {
        let alive = self.order.arrange(targets, None::<fn(usize, usize)>);
        let (living, dead) = targets.split_at_mut(alive);
        (self.despawns.arrange(world, living, &mut self.marks), dead)
    }

    /// For the lanes of edits, once the despawns are applied.
    pub(crate) fn row_order(&mut self) -> &mut RowOrder {
        &mut self.order
    }

    /// Counts the distinct `targets` that are alive.
    pub(crate) fn count_alive(&mut self, world: &World, targets: &[Entity]) -> usize {
        self.marks.clear();
        let is_new = |&&target: &&Entity| {
            world.entities().contains_spawned(target) && self.marks.insert(target)
        };
        targets.iter().filter(is_new).count()
    }
}
