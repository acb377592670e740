//! Puts a queued value on a retired entity, in place of a despawn and a spawn.

use bevy_ecs::prelude::*;

use super::{Applier, Operation, apply_single};
use crate::{
    bundle::{Owned, Replacement, Reusable, UNNAMED, mark_added},
    plan::{Method, Pair},
    report::Outcome,
};

/// Writes a value that has no effect. Returns whether the entity is whole, which a panic can prevent.
#[inline]
pub(crate) fn reuse(cx: &mut Applier, reusable: &Reusable, value: Owned, pair: &Pair) -> bool {
    attempt(cx, pair, |cx| {
        replace(cx.world, reusable.replacement(value), pair);
    })
}

/// [`reuse`], for the row that [`unpack`] has left.
pub(crate) fn reuse_unpacked(cx: &mut Applier, pair: &Pair) -> bool {
    attempt(cx, pair, |cx| {
        let (merger, world) = cx.merger();
        replace(world, merger.replacement(), pair);
    })
}

#[inline]
fn attempt(cx: &mut Applier, pair: &Pair, write: impl FnOnce(&mut Applier)) -> bool {
    let mut is_whole = matches!(pair.method, Method::Overwrite);
    cx.catch(|cx| {
        write(cx);
        is_whole = true;
    });
    cx.tally.add(Outcome::Reused, is_whole.into());
    is_whole
}

#[inline]
fn replace(world: &mut World, value: impl Replacement, pair: &Pair) {
    match pair.method {
        Method::Overwrite => value.overwrite(world, pair.entity),
        Method::Insert(leaving) => {
            if !leaving.is_empty() {
                world.entity_mut(pair.entity).remove_by_ids(leaving);
            }
            // First, so that the insert's watchers see it too.
            mark_added(world, pair.entity, pair.components);
            value.insert(world, pair.entity);
        }
    }
}

/// Takes an archetype apart into the merger's current row. If some of it must arrive alone, it is
/// spawned instead, and the error is its entity.
pub(crate) fn unpack(cx: &mut Applier, operation: &Operation, value: Owned) -> Result<(), Entity> {
    let mut outcome = Ok(false);
    cx.catch(|cx| {
        let (merger, world) = cx.merger();
        merger.begin(UNNAMED, true);
        outcome = merger.add(world, value);
    });
    match outcome {
        Ok(true) => return Ok(()),
        Ok(false) => cx.tally.add(Outcome::Spawned, 1),
        Err((value, entity)) => apply_single(cx, operation, value, entity, 0),
    }
    cx.tally.add(Outcome::Unbatched, 1);
    cx.doubt();
    let (merger, world) = cx.merger();
    Err(merger.entity(world))
}

/// Spawns the row that [`unpack`] has left.
pub(crate) fn spawn_unpacked(cx: &mut Applier) -> Entity {
    cx.tally.add(Outcome::Spawned, 1);
    let (merger, world) = cx.merger();
    let entity = merger.entity(world);
    merger.end(world);
    merger.write(world);
    entity
}
