//! Spawns and inserts through Bevy's batch calls, for changes that only trusted watchers see.

use bevy_ecs::prelude::*;

use super::{Applier, Operation, apply_single, single::count_landed};
use crate::bundle::{UNNAMED, Values};

/// Spawns the next `count` values. `ids` has those of the first few, and gets those that are
/// unnamed.
pub(crate) fn spawn_batch(
    cx: &mut Applier,
    operation: &Operation,
    values: &mut Values,
    mut ids: &mut [Entity],
    mut count: usize,
) {
    while count > 0 {
        // Only ids of Bevy's choice make a batch fast.
        let unnamed = ids.iter().position(|&id| id != UNNAMED).unwrap_or(count);
        let wanted = unnamed.min(ids.len());
        let mut done = write_batch(cx, operation, values, &mut ids[..wanted], unnamed);
        if done == 0 {
            let mut spare = UNNAMED;
            let id = ids.first_mut().unwrap_or(&mut spare);
            if *id == UNNAMED {
                *id = cx.world.entity_allocator().alloc();
            }
            apply_single(cx, operation, values.take(), *id, 0);
            done = 1;
        }
        let named = done.min(ids.len());
        ids = &mut ids[named..];
        count -= done;
    }
}

/// Inserts the next values on `targets`.
pub(crate) fn insert_batch(
    cx: &mut Applier,
    operation: &Operation,
    values: &mut Values,
    mut targets: &mut [Entity],
) {
    while let Some(&first) = targets.first() {
        // Bevy's batch panics at a dead entity.
        let is_alive = |&&target: &&Entity| cx.world.entities().contains_spawned(target);
        let alive = targets.iter().take_while(is_alive).count();
        let mut done = write_batch(cx, operation, values, &mut targets[..alive], alive);
        if done == 0 {
            apply_single(cx, operation, values.take(), first, 0);
            done = 1;
        }
        targets = &mut targets[done..];
    }
}

/// Returns how many values were used up, which after a panic is not all.
#[inline]
fn write_batch(
    cx: &mut Applier,
    operation: &Operation,
    values: &mut Values,
    entities: &mut [Entity],
    count: usize,
) -> usize {
    if count < 2 {
        return 0;
    }
    let before = values.taken();
    cx.catch(|cx| values.write_batch(cx.world, entities, count));
    let done = values.taken() - before;
    count_landed(cx, operation.shape, done);
    done
}
