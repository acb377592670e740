//! Puts a queued value on a retired entity, in place of a despawn and a spawn.

use bevy_ecs::prelude::*;

use super::{Applier, Operation, apply_single};
use crate::{
    bundle::{Owned, UNNAMED, mark_added},
    plan::Match,
    report::Outcome,
};

/// Reuses `target` through Bevy's `insert`, which is the work of that closure. Returns whether the
/// entity is whole, which a panic can prevent.
pub(crate) fn reinsert(
    cx: &mut Applier,
    matched: &Match,
    target: Entity,
    insert: impl FnOnce(&mut Applier),
) -> bool {
    let mut is_whole = false;
    cx.catch(|cx| {
        if !matched.leaving.is_empty() {
            cx.world.entity_mut(target).remove_by_ids(matched.leaving);
        }
        // First, so that the insert's watchers see it too.
        mark_added(cx.world, target, matched.components);
        insert(cx);
        is_whole = true;
    });
    is_whole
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

/// Puts that row on the next entity of `matched`. Returns whether the entity is whole.
pub(crate) fn reuse_unpacked(cx: &mut Applier, matched: &Match, target: Entity) -> bool {
    if matched.overwrites {
        cx.catch(|cx| {
            let (merger, world) = cx.merger();
            merger.overwrite(world, matched.archetype, target, matched.upcoming());
        });
        return true;
    }
    let is_whole = reinsert(cx, matched, target, |cx| {
        let (merger, world) = cx.merger();
        merger.insert(world, target);
    });
    if !is_whole {
        cx.merger().0.reset();
    }
    is_whole
}
