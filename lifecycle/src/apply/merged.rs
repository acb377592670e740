//! Hands a change to the merger, so that it shares an archetype move with others to its entity.

use bevy_ecs::prelude::*;

use super::{Applier, Operation, apply_single, single::count_landed};
use crate::{bundle::Owned, report::Outcome};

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
