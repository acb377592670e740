//! Despawns: of one entity, of a tree, and of many at once.

mod felling;
mod marks;
mod plan;
mod waiting;

use bevy_ecs::prelude::*;

pub(crate) use self::{felling::*, marks::*, plan::*, waiting::*};
use super::{ChangeOrder, Manner, Planner, catch, despawn_entity, is_scattered, look_ahead};
use crate::{ledger::Ledger, report};

/// An entity with this many descendants is a batch by itself.
const LARGE_TREE: usize = 16;

/// What a batch of despawns has done.
pub(crate) struct Despawned {
    /// How many targets it has taken, from the front.
    pub(super) admitted: usize,
    /// How many of those were alive at their turn.
    pub(super) found: usize,
    /// How many were seen by a watcher that is not trusted.
    pub(super) watched: usize,
}

#[inline]
pub(super) fn despawn_one(world: &mut World, target: Entity, relaxed: bool) {
    let Ok(entity) = world.get_entity_mut(target) else {
        return missed(world, target);
    };
    let is_large = entity.archetype().has_despawn_hook()
        && descendants(entity.world(), target, LARGE_TREE) >= LARGE_TREE;
    if !is_large {
        entity.despawn();
    } else if batch(world, &mut [target], relaxed, drop).is_none() {
        despawn_entity(world, target);
    }
    report::count(world, |it| it.despawned += 1);
}

/// Despawns a tree from its leaves.
pub(super) fn fell(world: &mut World, root: Entity, manner: Manner) {
    if !may_have_children(world, root) {
        despawn_one(world, root, false);
    } else if batch(world, &mut [root], false, drop).is_some() {
        report::count(world, |it| it.despawned += 1);
    } else {
        Felling::default().advance(world, root, usize::MAX, manner);
    }
}

/// Despawns the leading `targets` whose order nobody can tell, if there are any. `take` is told
/// their number first.
pub(crate) fn batch(
    world: &mut World,
    targets: &mut [Entity],
    relaxed: bool,
    take: impl FnOnce(usize),
) -> Option<Despawned> {
    // What a panic has left in the world's queue must not run inside a batch.
    world.flush();
    if ChangeOrder::is_exact(world) {
        return None;
    }
    Planner::lend(world, targets.len(), |world, planner| {
        let (plan, order) = (&mut planner.despawns, &mut planner.order);
        let admitted = plan.admit(world, targets, order, relaxed);
        (admitted > 0).then(|| take(admitted))?;
        order.arrange(|a, b| targets.swap(a, b));
        let found = plan.found;
        let (living, dead) = targets[..admitted].split_at_mut(found);
        let watched = plan.watched;
        // A watcher may save one of the dead from going with its parent.
        let (mut gone, lists) = (0, [&*plan.arrange(world, living), &*dead]);
        for mut rest in lists {
            let is_scattered = is_scattered(world, rest);
            while !rest.is_empty() {
                catch(world, |world| {
                    while let Some(&target) = rest.split_off_first() {
                        is_scattered.then(|| look_ahead(world, rest));
                        match despawn_entity(world, target) {
                            true => gone += 1,
                            false => missed(world, target),
                        }
                    }
                });
            }
        }
        Some(Despawned {
            admitted,
            // A watcher may despawn others, and then only the order that was taken can tell.
            found: if watched > 0 { gone } else { found },
            watched,
        })
    })
}

/// Keeps a despawn for later if a queue may be holding back its target's spawn.
#[cold]
pub(crate) fn missed(world: &mut World, target: Entity) {
    if world.entities().contains(target)
        && let Some(ledger) = Ledger::get(world)
    {
        ledger.waiting.add(target);
    }
}
