//! A change with a `ChildOf` that could not be seen beforehand.

use bevy_ecs::prelude::*;

use super::{Applier, Operation, apply_single, single::count_landed};
use crate::{
    bundle::{Effect, Kind, Owned, ParentPlace},
    orphans::{self, Rule},
};

/// Applies it part by part. Returns `false` if it was a spawn that must not land.
pub(crate) fn apply_probing(
    cx: &mut Applier,
    operation: &Operation,
    value: Owned,
    target: Entity,
    rule: Rule,
) -> bool {
    let mut lands = true;
    let mut parts = value.into_parts().enumerate();
    while lands && let Some((place, part)) = parts.next() {
        let shape = part.shape();
        let spawns = shape.kind() == Kind::Spawn;
        if shape.parent_place(cx.world) != ParentPlace::Unknown
            || !(spawns || cx.world.entities().contains_spawned(target))
        {
            apply_single(cx, operation, part, target, place);
            continue;
        }
        // An effect can only be applied, and not dropped, once its bundle is apart.
        let may_drop = spawns && (shape.ty.effect)() == Effect::None;
        cx.catch(|cx| {
            part.probe(cx.world, target, &mut |world, ChildOf(parent)| {
                lands = !(may_drop && rule.excuses(world, *parent));
                if lands && rule.dooms(world, *parent) {
                    *parent = orphans::stand_in(world);
                }
                lands
            });
            count_landed(cx, shape, lands.into());
        });
    }
    cx.catch(|_| drop(parts));
    lands
}
