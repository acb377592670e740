//! One change at a time, as one of Bevy's commands would make it.

use core::ops::Range;

use bevy_ecs::prelude::*;

use super::{Applier, Operation, despawn_missed, report_missed};
use crate::{
    bundle::{Effect, Kind, Miss, Owned, Shape},
    faults,
    report::Outcome,
};

/// Makes one call of Bevy's with `value`, which stands for the parts of `operation` from `first` on.
#[inline(always)]
pub(crate) fn apply_single(
    cx: &mut Applier,
    operation: &Operation,
    value: Owned,
    target: Entity,
    first: usize,
) {
    let shape = value.shape();
    cx.after_panic = false;
    cx.catch(|cx| match value.write(cx.world, target) {
        Ok(()) => {
            count_landed(cx, shape, 1);
            // Bevy's calls run the commands of watchers, but not those of effects. A remove that
            // finds nothing runs none.
            if operation.effect != Effect::None || operation.kind == Kind::Remove {
                cx.world.flush();
            }
        }
        Err(miss) => missed(cx, operation, target, first..first + shape.len(), miss),
    });
}

#[inline]
pub(super) fn count_landed(cx: &mut Applier, shape: &Shape, changes: usize) {
    let outcome = match shape.kind() {
        Kind::Spawn => Outcome::Spawned,
        Kind::Insert => Outcome::Inserted,
        Kind::Remove => Outcome::Removed,
        Kind::Despawn => Outcome::Despawned,
    };
    cx.tally.add(outcome, changes);
    cx.tally.add(Outcome::Inserted, changes * (shape.len() - 1));
}

#[cold]
fn missed(
    cx: &mut Applier,
    operation: &Operation,
    target: Entity,
    parts: Range<usize>,
    miss: Miss,
) {
    match (miss, operation.kind) {
        (Miss::CannotSpawn(error), _) => faults::spawn_failed(cx.world, error),
        (Miss::NotAlive, Kind::Despawn) => despawn_missed(cx.world, target),
        (Miss::NotAlive, kind) => {
            let name = if kind == Kind::Remove {
                "remove"
            } else {
                "insert"
            };
            for caller in parts.map(|part| operation.callers.of_part(part)) {
                let site = caller.map(|at| operation.origin.site(name, at));
                report_missed(cx.world, target, site);
            }
        }
    }
    cx.world.flush();
}

/// Adds each part of a spawn or an insert to the merger's current row, or else applies it alone.
#[inline]
pub(crate) fn apply_merged(cx: &mut Applier, operation: &Operation, value: Owned) {
    if value.shape().is_chain() {
        for (place, part) in value.into_parts().enumerate() {
            merge_part(cx, operation, part, place);
        }
    } else {
        merge_part(cx, operation, value, 0);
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
