//! Applies a change that could have taken a lane, but was passed to Bevy's commands.

use bevy_ecs::prelude::*;

use super::{
    Applier, Caller, Callers, Fusion, Operation, Origin, apply_change,
    single::{missed, outcome},
};
use crate::{
    bundle::{Miss, Owned, Shape},
    report,
};

/// Applies a change as the work of one of Bevy's commands, which catches a panic and flushes the
/// world.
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

/// [`apply_passed`], for a chain or a part of one. Each part counts as a command of its own.
pub(crate) fn apply_passed_chain(
    world: &mut World,
    operation: &Operation,
    chain: Owned,
    target: Entity,
) {
    let cx = &mut Applier::new(world);
    apply_change(cx, operation, chain, target, &mut Fusion::default());
}
