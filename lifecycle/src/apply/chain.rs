//! Applies the parts of a chain to one entity, in as few archetype moves as nobody can tell.

use bevy_ecs::prelude::*;

use super::{Applier, Credit, Operation, apply_single};
use crate::{
    bundle::{Effect, Kind, Owned, Parts, Sharing},
    plan::{Audience, ChangeOrder, Subject},
    report::Outcome,
};

/// What it costs to find out who watches some parts of a chain, in the units of [`Credit`].
const INQUIRY: i32 = 8;

/// What is known about applying a lane's chains as one tuple.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fusion {
    Unknown,
    /// On any entity, until code runs that is not trusted.
    Allowed,
    /// A refusal is always safe, so this can be kept for a flush.
    Refused,
}

#[inline]
pub(crate) fn apply_chain(
    cx: &mut Applier,
    operation: &Operation,
    chain: Owned,
    target: Entity,
    fusion: &mut Fusion,
    credit: &mut Credit,
) {
    let fuses = match fusion {
        Fusion::Unknown => may_fuse(cx, operation, target, fusion),
        Fusion::Allowed => true,
        Fusion::Refused => false,
    };
    if fuses {
        apply_single(cx, operation, chain, target, 0);
    } else {
        apply_parts(cx, operation, chain.into_parts(), target, credit);
    }
}

/// Required components need no check: in a tuple, as in a chain, the first to be named wins.
fn may_fuse(cx: &mut Applier, operation: &Operation, target: Entity, fusion: &mut Fusion) -> bool {
    let relaxed = operation.origin.relaxed;
    let lands = operation.kind == Kind::Spawn || cx.world.entities().contains_spawned(target);
    if !lands || (cx.after_panic && !relaxed) {
        return false;
    }
    // Fusing skips archetypes, and a query goes through them in the order of their creation.
    let is_tuple =
        (relaxed || operation.effect == Effect::None) && !ChangeOrder::is_exact(cx.world);
    let Some(bundle) = is_tuple
        .then(|| operation.register(cx, true, relaxed))
        .flatten()
    else {
        // Once its parts have landed, a chain can be registered whoever watches.
        let is_new = || (operation.shape.parts()).any(|it| it.ty.id_in(cx.world).is_none());
        if !(is_tuple && is_new()) {
            *fusion = Fusion::Refused;
        }
        return false;
    };
    if relaxed {
        *fusion = Fusion::Allowed;
        return true;
    }
    let verdict = Subject::Insert(bundle).judge(cx.world);
    if verdict.audience() == Audience::Anybody {
        *fusion = Fusion::Refused;
        false
    } else if verdict.is_personal() && operation.kind == Kind::Insert {
        verdict.audience_of(cx.world, target) != Audience::Anybody
    } else {
        *fusion = Fusion::Allowed;
        true
    }
}

/// The first part goes alone. Later ones are merged where that is allowed.
#[inline(never)]
fn apply_parts(
    cx: &mut Applier,
    operation: &Operation,
    mut parts: Parts,
    target: Entity,
    credit: &mut Credit,
) {
    while let Some(part) = parts.next() {
        let place = operation.shape.len() - parts.len() - 1;
        apply_single(cx, operation, part, target, place);
        if parts.len() > 1 && (operation.origin.relaxed || credit.allows_merging()) {
            merge_parts(cx, operation, &mut parts, target, credit);
        }
    }
}

fn merge_parts(
    cx: &mut Applier,
    operation: &Operation,
    parts: &mut Parts,
    target: Entity,
    credit: &mut Credit,
) {
    let Ok(entity) = cx.world.get_entity(target) else {
        return;
    };
    let width = entity.archetype().component_count();
    let cost = INQUIRY + if cx.has_merger() { 0 } else { Credit::START };
    cx.doubt();
    let count = if operation.origin.relaxed {
        // The chain repeats a type, and is split there: its longest tail is one tuple.
        let count = cx.mergeable(parts.shapes(), target, Sharing::Relaxed);
        if count == parts.len() { count } else { 0 }
    } else {
        let count = cx.mergeable(parts.shapes(), target, Sharing::UnseenAndPlain);
        credit.earn((count.saturating_sub(1) * width) as i32 - cost);
        count
    };
    if count > 1 {
        cx.catch(|cx| {
            let (merger, world) = cx.merger();
            merger.insert_tuple(world, target, parts, count);
            cx.tally.add(Outcome::Inserted, count);
        });
    }
}
