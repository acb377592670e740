//! Applies the parts of a chain to one entity, in as few archetype moves as nobody can tell.
//!
//! If the whole cannot be one tuple, its first part goes alone, and the same is tried with the rest.

use bevy_ecs::{bundle::BundleId, prelude::*};

use super::{ChangeOrder, Manner, Step, Subject, catch, may_be_watched, orphans::parents};
use crate::{
    buffer::{Kind, Memo, Owned, Shape},
    bundle::Effect,
};

/// The chains that hold a component twice, and so are no bundles.
static REPEATING: Memo = Memo::new();

/// [`apply_one`](super::apply_one), for a chain. Each part is a command of its own.
pub(super) fn apply_chain(
    world: &mut World,
    mut step: Step,
    mut rest: Owned,
    manner: Manner,
) -> bool {
    let relaxed = step.call.origin.relaxed;
    let mut must_split = manner.is_trusted == Some(false);
    while rest.shape().len > 1 {
        if (relaxed || !must_split) && may_fuse(world, rest.shape(), step.target, relaxed) {
            // If another command has panicked, what it has left must not land after all the parts.
            world.flush();
            break;
        }
        let may_drop = manner.is_wary && rest.shape().kind == Kind::Spawn;
        if may_drop && parents::has_lost_parent(world, rest.peek()) {
            return parents::drop_child(world, rest, step.target);
        }
        let (first, mut lands);
        ((first, rest), lands) = (rest.split(), true);
        // What a panic has left in the world's queue lands after the next part.
        must_split = !catch(world, |world| lands = step.write(world, first));
        if !lands {
            return false;
        }
        step.part += 1;
    }
    step.write(world, rest)
}

/// Required components need no check: in a tuple, as in a chain, the first to be named wins.
fn may_fuse(world: &mut World, shape: &Shape, target: Entity, relaxed: bool) -> bool {
    let spawns = shape.kind == Kind::Spawn;
    let lands = spawns || world.entities().contains_spawned(target);
    if !lands || REPEATING.contains(shape) || (!relaxed && (shape.effect)() != Effect::None) {
        return false;
    }
    let Some(bundle) = (shape.id_in(world)).or_else(|| register(world, shape, relaxed)) else {
        return false;
    };
    // Fusing skips archetypes, and a query goes through them in the order of their creation.
    !ChangeOrder::is_exact(world) && (relaxed || !Subject::Insert(bundle).is_watched(world, target))
}

/// Registers a chain that is about to land, unless it holds a component twice.
///
/// Registering settles a bundle's required components for good, so it must not be done before Bevy
/// would, unless they can no longer change.
#[cold]
fn register(world: &mut World, shape: &Shape, lands_at_once: bool) -> Option<BundleId> {
    let mut components = shape.components(world);
    components.sort_unstable();
    if !components.is_sorted_by(|a, b| a < b) {
        REPEATING.insert(shape);
        return None;
    }
    // Bevy takes no more requirements for a component that some entity has had.
    let index = world.archetypes().component_index();
    let is_settled = lands_at_once
        || components.iter().all(|id| index.contains_key(id))
        || !may_be_watched(world, &components, shape.kind == Kind::Spawn);
    Some(shape.register.filter(|_| is_settled)?(world))
}
