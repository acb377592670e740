//! One change at a time, as one of Bevy's commands would make it.

use core::ops::Range;

use bevy_ecs::prelude::*;

use super::{Applier, Operation, applier::Leftovers, despawn_missed, report_missed};
use crate::{
    bundle::{Effect, Kind, Miss, Owned, Shape},
    faults,
    report::Outcome,
};

/// Makes one call of Bevy's with `value`, which stands for the parts of `operation` from `first`
/// on.
#[inline]
pub(crate) fn apply_single(
    cx: &mut Applier,
    operation: &Operation,
    value: Owned,
    target: Entity,
    first: usize,
) {
    cx.catch(|cx| try_single(cx, operation, value, target, first));
}

/// [`apply_single`], for a caller that catches a panic.
#[inline(always)]
pub(crate) fn try_single(
    cx: &mut Applier,
    operation: &Operation,
    value: Owned,
    target: Entity,
    first: usize,
) {
    let shape = value.shape();
    match value.write(cx.world, target) {
        Ok(()) => count_landed(cx, shape, 1),
        Err(miss) => missed(
            cx.world,
            operation,
            target,
            first..first + shape.len(),
            miss,
        ),
    }
    // Bevy's calls run the commands of watchers, but not those of effects. One that changes nothing
    // runs none.
    if operation.effect != Effect::None || cx.leftovers != Leftovers::None {
        cx.leftovers = Leftovers::None;
        cx.world.flush();
    }
}

#[inline]
pub(super) fn outcome(shape: &Shape) -> Outcome {
    match shape.kind() {
        Kind::Spawn => Outcome::Spawned,
        Kind::Insert => Outcome::Inserted,
        Kind::Remove => Outcome::Removed,
        Kind::Despawn => Outcome::Despawned,
    }
}

#[inline]
pub(super) fn count_landed(cx: &mut Applier, shape: &Shape, changes: usize) {
    cx.tally.add(outcome(shape), changes);
    cx.tally.add(Outcome::Inserted, changes * (shape.len() - 1));
}

#[cold]
pub(super) fn missed(
    world: &mut World,
    operation: &Operation,
    target: Entity,
    parts: Range<usize>,
    miss: Miss,
) {
    match (miss, operation.kind) {
        (Miss::CannotSpawn(error), _) => faults::spawn_failed(world, error),
        (Miss::NotAlive, Kind::Despawn) => despawn_missed(world, target),
        (Miss::NotAlive, kind) => {
            let name = if kind == Kind::Remove {
                "remove"
            } else {
                "insert"
            };
            for caller in parts.map(|part| operation.callers.of_part(part)) {
                let site = caller.map(|at| operation.origin.site(name, at));
                report_missed(world, target, site);
            }
        }
    }
}
