//! A world's scratch space for one batch at a time.

use bevy_ecs::prelude::*;

use super::{despawn::Plan, row_order::RowOrder};
use crate::{buffer::Retention, ledger::Ledger};

/// About how much its lists take for one entity.
const BYTES_EACH: usize = 24;

/// It keeps a bit for each entity, a few bytes for each archetype, and lists that grow with the
/// batch.
#[derive(Default)]
pub(crate) struct Planner {
    pub(super) order: RowOrder,
    pub(super) despawns: Plan,
    retention: Retention,
}

impl Planner {
    /// Lends the world's planner for a batch of up to so many `changes`.
    pub(super) fn lend<R>(
        world: &mut World,
        changes: usize,
        action: impl FnOnce(&mut World, &mut Self) -> R,
    ) -> R {
        let mut planner = Ledger::with(world, |it| it.planner.take()).unwrap_or_default();
        planner.despawns.descendants = 0;
        let result = action(world, &mut planner);
        if (planner.retention).releases((changes + planner.despawns.descendants) * BYTES_EACH) {
            (planner.order, planner.despawns) = Default::default();
        }
        Ledger::with(world, |ledger| ledger.planner = Some(planner));
        result
    }

    /// Counts the distinct `targets` that are alive.
    pub(crate) fn count_alive(world: &mut World, targets: impl Iterator<Item = Entity>) -> usize {
        Self::lend(world, 0, |world, planner| {
            let marks = &mut planner.despawns.marks;
            marks.clear();
            let is_new = |&it: &Entity| world.entities().contains_spawned(it) && marks.insert(it);
            targets.filter(is_new).count()
        })
    }
}
