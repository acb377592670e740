//! Buffers that hold nothing but spawns, or nothing but despawns, as those of the plain queues do.

use bevy_ecs::prelude::*;

use super::Buffer;
use crate::{
    apply::Applier,
    bundle::{Owned, UNNAMED},
    plan::Planner,
};

/// Up to this many targets, comparing each with all before it is cheaper than fetching the planner.
const FEW_TARGETS: usize = 16;

impl Buffer {
    /// Applies a journal of nothing but spawns, and returns their ids in call order.
    pub(crate) fn apply_spawns(&mut self, world: &mut World) -> Vec<Entity> {
        let runs = self.journal.log.pending().to_vec();
        for run in &runs {
            let ids = self.journal.lanes[run.lane].targets();
            ids.resize(ids.len() + run.steps(), UNNAMED);
        }
        self.apply_steps(&mut Applier::new(world), usize::MAX);

        let lanes = self.journal.lanes.iter_mut();
        let mut lanes: Vec<_> = lanes.map(|lane| &lane.targets()[..]).collect();
        let mut ids = Vec::with_capacity(self.applied_steps);
        for run in &runs {
            ids.extend(
                lanes[run.lane as usize]
                    .split_off(..run.steps())
                    .unwrap_or_default(),
            );
        }
        self.finish(world);
        ids
    }

    /// Gives up the next value, in a journal of nothing but spawns of one type.
    #[inline]
    pub(crate) fn take_value(&mut self) -> Owned<'_> {
        self.journal.log.advance(1);
        self.applied_steps += 1;
        self.journal.lanes[0].take().1
    }

    /// Spawns the values that are left of such a journal, and shows their ids to `note`.
    pub(crate) fn apply_rest(&mut self, world: &mut World, note: impl FnOnce(&World, &[Entity])) {
        if self.has_pending() {
            let taken = self.journal.lanes[0].want_ids();
            self.apply_steps(&mut Applier::new(world), usize::MAX);
            note(world, &self.journal.lanes[0].targets()[taken..]);
        }
        self.finish(world);
    }

    /// Applies a journal of nothing but despawns, and returns how many distinct targets were alive.
    pub(crate) fn apply_despawns(&mut self, world: &mut World) -> usize {
        let alive =
            (self.journal.lanes.get_mut(0)).map_or(0, |lane| count_alive(world, lane.targets()));
        self.apply(world);
        alive
    }
}

/// The number of distinct `targets` that are alive.
fn count_alive(world: &mut World, targets: &[Entity]) -> usize {
    if targets.len() <= FEW_TARGETS {
        let is_new = |&(place, target): &(usize, &Entity)| {
            world.entities().contains_spawned(*target) && !targets[..place].contains(target)
        };
        return targets.iter().enumerate().filter(is_new).count();
    }
    let mut planner = Planner::take(world);
    let alive = planner.count_alive(world, targets);
    planner.put_back(world);
    alive
}

/// Despawns `targets` at once, in batches where that is allowed.
pub(crate) fn despawn_now(world: &mut World, targets: impl IntoIterator<Item = Entity>) {
    despawns_of(targets).apply(world);
}

/// [`despawn_now`], as the work of one command.
pub(crate) fn despawn_as_one_command(world: &mut World, targets: Vec<Entity>) {
    let mut buffer = despawns_of(targets);
    buffer.apply_steps(&mut Applier::for_one_command(world), usize::MAX);
    buffer.finish(world);
}

fn despawns_of(targets: impl IntoIterator<Item = Entity>) -> Buffer {
    let mut buffer = Buffer::default();
    (targets.into_iter()).for_each(|target| buffer.journal.despawn(target));
    buffer
}
