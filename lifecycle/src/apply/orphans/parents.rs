//! Looks at the parent of each child that is about to land.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::{despawns, excuses, note_casualty, stand_in_for};
use crate::{
    apply::{Step, catch, report_missed},
    buffer::{Abandoned, Anatomy, Kind, Memo, Owned, ParentPlace, Peek, Shape},
    bundle::Effect,
    ledger::Ledger,
    report,
};

/// The shapes that hold no `ChildOf`.
pub(in crate::apply) static PARENTLESS: Memo = Memo::new();

/// `None` until a value of this type has been written.
pub(crate) fn known_place(world: &World, shape: &Shape) -> Option<ParentPlace> {
    if shape.kind == Kind::Remove || PARENTLESS.contains(shape) {
        return Some(ParentPlace::NOWHERE);
    }
    let learnt = || Some(Ledger::get(world)?.anatomies.get(&shape.id)?.parent);
    let place = ParentPlace::of_bare(shape).or_else(learnt)?;
    if place == ParentPlace::NOWHERE {
        PARENTLESS.insert(shape);
    }
    Some(place)
}

/// The anatomy of a value that is about to be written. The first of its type is taken apart.
pub(crate) fn anatomy(world: &mut World, value: &mut Owned) -> Arc<Anatomy> {
    let id = value.shape().id;
    let known = Ledger::with(world, |it| it.anatomies.get(&id).cloned());
    known.unwrap_or_else(|| {
        let anatomy = Arc::new(Anatomy::of(world, value));
        Ledger::with(world, |it| it.anatomies.insert(id, anatomy.clone()));
        anatomy
    })
}

/// Where a value that is about to be written has its parent.
pub(crate) fn place(world: &mut World, value: &mut Owned) -> ParentPlace {
    known_place(world, value.shape()).unwrap_or_else(|| learn_place(world, value))
}

#[cold]
fn learn_place(world: &mut World, value: &mut Owned) -> ParentPlace {
    let shape = value.shape();
    let components = shape.components(world);
    if !Anatomy::may_hold_parent(world, &components, (shape.effect)()) {
        PARENTLESS.insert(shape);
    } else if Ledger::get(world).is_some() {
        // Without a ledger, a world has neither a rule nor a queue.
        return anatomy(world, value).parent;
    }
    ParentPlace::NOWHERE
}

/// [`Step::write`], for a value that may have a parent.
#[inline(never)]
pub(in crate::apply) fn write_child(world: &mut World, step: Step, mut value: Owned) -> bool {
    let Step { call, target, .. } = step;
    let (shape, mut foster) = (value.shape(), None);
    let spawns = shape.kind == Kind::Spawn;
    if spawns || world.entities().contains_spawned(target) {
        let place = place(world, &mut value);
        let may_drop = spawns && (!value.is_apart() || (shape.effect)() == Effect::None);
        if let Some(parent) = value.peek().parent(place)
            && *parent != target
            && !world.entities().contains_spawned(*parent)
        {
            let is_excused = excuses(world, *parent);
            if is_excused && may_drop {
                return drop_child(world, value, target);
            }
            // Bevy's hook would panic at a parent that is not spawned yet.
            let is_waiting = !is_excused && world.entities().contains(*parent);
            if is_waiting {
                let site = call.origin.site("ChildOf", call.line);
                report_missed(world, *parent, Some(site));
            }
            if is_excused || despawns(world) {
                *parent = stand_in_for(world, target);
            } else if is_waiting {
                *parent = *foster.insert(world.spawn_empty().id());
            }
        }
    }
    let write = |world: &mut World| step.write_as_it_is(world, value);
    if let Some(foster) = foster {
        catch(world, write);
        if let Ok(mut foster) = world.get_entity_mut(foster) {
            foster.detach_all_children();
            foster.despawn();
        }
    } else {
        write(world);
    }
    true
}

/// Whether a value, or a part of it, is known to name a parent that has died while it waited.
pub(crate) fn has_lost_parent(world: &World, mut value: Peek) -> bool {
    if let Some(place) = known_place(world, value.shape) {
        return value.parent(place).is_some_and(|parent| {
            !world.entities().contains_spawned(*parent) && excuses(world, *parent)
        });
    }
    (value.split_off())
        .is_some_and(|it| has_lost_parent(world, it) || has_lost_parent(world, value))
}

/// Drops such a spawn, and frees its id. Returns `false`, for a spawn that has not landed.
pub(crate) fn drop_child(world: &mut World, value: Owned, id: Entity) -> bool {
    Abandoned::free_one(world, id);
    note_casualty(world, id);
    report::count(world, |it| it.missed += 1);
    catch(world, |_| drop(value));
    false
}
