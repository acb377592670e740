//! One change at a time, as one of Bevy's commands would make it.

use core::ops::Range;

use bevy_ecs::prelude::*;

use super::{
    Applier, Caller, Callers, Fusion, Operation, Origin, applier::Leftovers, apply_change,
    despawn_missed, report_missed,
};
use crate::{
    bundle::{Effect, Kind, Miss, Owned, Shape},
    faults,
    report::{self, Outcome},
};

/// Makes one call of Bevy's with `value`, which stands for the parts of `operation` from `first` on.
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

/// Applies a change as the work of one of Bevy's commands, which catches a panic and flushes the world.
#[inline]
pub(crate) fn apply_passed(
    world: &mut World,
    value: Owned,
    target: Entity,
    caller: Caller,
    origin: &'static Origin,
) {
    let shape = value.shape();
    match value.write(world, target) {
        Ok(()) => report::count(world, outcome(shape)),
        Err(miss) => passed_missed(world, shape, target, caller, origin, miss),
    }
}

#[cold]
fn passed_missed(
    world: &mut World,
    shape: &'static Shape,
    target: Entity,
    caller: Caller,
    origin: &'static Origin,
    miss: Miss,
) {
    let operation = Operation::new(shape, Callers::One(caller), origin);
    missed(world, &operation, target, 0..1, miss);
}

/// The same for a chain, or the part of one. Each part is a command of its own.
pub(crate) fn apply_passed_chain(
    world: &mut World,
    operation: &Operation,
    chain: Owned,
    target: Entity,
) {
    let cx = &mut Applier::new(world);
    apply_change(cx, operation, chain, target, &mut Fusion::default());
}

#[inline]
fn outcome(shape: &Shape) -> Outcome {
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
fn missed(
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

/// Adds each part of a spawn or an insert to the merger's current row, or else applies it alone.
#[inline(always)]
pub(crate) fn apply_merged(cx: &mut Applier, operation: &Operation, value: Owned) {
    match cx.merger().0.add_known(value) {
        Ok(()) => count_landed(cx, operation.shape, 1),
        Err(value) => merge_parts(cx, operation, value),
    }
}

#[inline(never)]
fn merge_parts(cx: &mut Applier, operation: &Operation, value: Owned) {
    for (place, part) in value.into_parts().enumerate() {
        merge_part(cx, operation, part, place);
    }
}

#[inline]
fn merge_part(cx: &mut Applier, operation: &Operation, part: Owned, place: usize) {
    let (shape, mut refused) = (part.shape(), None);
    cx.catch(|cx| {
        let (merger, world) = cx.merger();
        match merger.add(world, part) {
            Ok(whole) => {
                count_landed(cx, shape, 1);
                cx.tally.add(Outcome::Unbatched, usize::from(!whole));
            }
            Err(rest) => refused = Some(rest),
        }
    });
    if let Some((part, target)) = refused {
        apply_refused(cx, operation, part, target, place);
    }
}

#[inline(never)]
fn apply_refused(
    cx: &mut Applier,
    operation: &Operation,
    part: Owned,
    target: Entity,
    place: usize,
) {
    let shape = part.shape();
    apply_single(cx, operation, part, target, place);
    cx.tally.add_with(Outcome::Unbatched, || {
        let alone = Operation::new(shape, operation.callers, operation.origin);
        alone.unbatched(cx.world, &[target], 1).unwrap_or(0)
    });
    cx.doubt();
}
