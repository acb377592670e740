//! Despawns in a batch.

use bevy_ecs::{archetype::ArchetypeId, prelude::*};

use super::{Applier, despawn_entity};
use crate::{
    ledger::Ledger,
    plan::{Audience, Planner, Subject, is_scattered, look_ahead},
    report::Outcome,
};

/// The archetype of `target`, if a watcher that is not trusted sees it go.
pub(crate) fn watched_archetype(world: &World, target: Entity) -> Option<ArchetypeId> {
    let archetype = world.entities().get_spawned(target).ok()?.archetype_id;
    let verdict = Subject::Despawn(archetype).judge(world);
    (verdict.audience_of(world, target) == Audience::Anybody).then_some(archetype)
}

/// Applies the despawns that `planner` has admitted.
pub(crate) fn despawn_batch(cx: &mut Applier, targets: &mut [Entity], planner: &mut Planner) {
    let (found, watched) = (planner.despawns().found(), planner.despawns().watched());
    let unseen = planner.despawns().audience() == Audience::Nobody;
    let (doomed, dead) = planner.order_despawns(cx.world, targets);
    let mut gone = despawn_all(cx, doomed, unseen);
    for &target in dead {
        // A watcher may have saved it from going with its parent.
        cx.catch(|cx| match despawn_entity(cx.world, target) {
            true => gone += 1,
            false => despawn_missed(cx.world, target),
        });
    }
    // A watcher may despawn others, and then only the order that was taken can tell.
    cx.tally
        .add(Outcome::Despawned, if watched > 0 { gone } else { found });
    cx.tally.add(Outcome::Unbatched, watched);
}

/// Returns how many were alive at their turn. Where nobody watches, their ids are freed in one go.
fn despawn_all(cx: &mut Applier, doomed: &mut [Entity], unseen: bool) -> usize {
    let scattered = is_scattered(cx.world, doomed);
    let (mut next, mut gone) = (0, 0);
    while next < doomed.len() {
        cx.catch(|cx| {
            while let Some(&target) = doomed.get(next) {
                if scattered {
                    look_ahead(cx.world, doomed, next);
                }
                next += 1;
                match cx.world.get_entity_mut(target) {
                    Ok(entity) if unseen => doomed[gone] = entity.despawn_no_free(),
                    Ok(entity) => entity.despawn(),
                    Err(_) => continue,
                }
                gone += 1;
            }
        });
    }
    if unseen {
        cx.world.entity_allocator_mut().free_many(&doomed[..gone]);
    }
    gone
}

/// Keeps a despawn for later if a queue may be holding back its target's spawn.
#[cold]
pub(crate) fn despawn_missed(world: &mut World, target: Entity) {
    if world.entities().contains(target)
        && let Some(ledger) = Ledger::get(world)
    {
        ledger.waiting.add(target);
    }
}
