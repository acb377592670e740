//! Applies the parts of a chain to one entity, in as few archetype moves as nobody can tell.
//!
//! Two bundle types are built for that: the whole chain, and its *tail*, which is all but the first
//! part, since that part is the one that hooks and observers most often see.

use bevy_ecs::prelude::*;

use super::{Applier, Operation, apply_single};
use crate::{
    bundle::{Effect, Kind, Owned, Parts},
    plan::{Audience, ChangeOrder, Subject},
    report::Outcome,
};

/// What is known about applying a lane's chains as tuples.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fusion {
    whole: Answer,
    tail: Answer,
}

impl Fusion {
    /// To be called when code may have run that is not trusted.
    #[inline]
    pub(crate) fn doubt(&mut self) {
        if self.whole == Answer::Yes {
            self.whole = Answer::Unknown;
        }
    }
}

/// Whether some parts of a chain may be applied as one tuple.
#[derive(Clone, Copy, Default, PartialEq)]
enum Answer {
    #[default]
    Unknown,
    /// On any entity.
    Yes,
    /// A refusal is always safe, so it can be kept for a flush.
    No,
}

/// Applies one change, which may be a chain.
#[inline]
pub(crate) fn apply_change(
    cx: &mut Applier,
    operation: &Operation,
    value: Owned,
    target: Entity,
    fusion: &mut Fusion,
) {
    let is_one_call = !value.shape().is_chain()
        || match fusion.whole {
            Answer::Unknown => may_fuse(cx, operation, target, &mut fusion.whole),
            known => known == Answer::Yes,
        };
    if is_one_call {
        apply_single(cx, operation, value, target, 0);
    } else {
        apply_split(cx, operation, value, target, &mut fusion.tail);
    }
}

#[inline(never)]
fn apply_split(
    cx: &mut Applier,
    operation: &Operation,
    chain: Owned,
    target: Entity,
    answer: &mut Answer,
) {
    let (first, tail) = chain.split_first();
    apply_single(cx, operation, first, target, 0);
    // A watcher of the first part may have added another, so only a refusal is taken on trust.
    let is_whole = !tail.shape().is_chain()
        || (*answer != Answer::No
            && may_fuse(cx, &operation.of_tail(tail.shape()), target, answer));
    if is_whole {
        apply_single(cx, operation, tail, target, 1);
    } else {
        apply_parts(cx, operation, tail.into_parts(), target);
    }
}

/// Whether these parts may be applied to `target` as one tuple. An answer that holds for other
/// entities too goes to `answer`.
///
/// Required components need no check: in a tuple, as in a chain, the first to be named wins.
fn may_fuse(cx: &mut Applier, operation: &Operation, target: Entity, answer: &mut Answer) -> bool {
    let relaxed = operation.origin.relaxed;
    let lands = operation.kind == Kind::Spawn || cx.world.entities().contains_spawned(target);
    if !lands || (cx.after_panic() && !relaxed) {
        return false;
    }
    if !relaxed && operation.effect != Effect::None {
        *answer = Answer::No;
        return false;
    }
    let known = operation.shape.ty.id_in(cx.world);
    if known.is_none() && operation.shape.ty.is_known_to_repeat(cx.world) {
        *answer = Answer::No;
        return false;
    }
    // Once its parts have landed, a chain can be registered whoever watches, so this is asked
    // again.
    let Some(bundle) = known.or_else(|| operation.register(cx, true, relaxed)) else {
        return false;
    };
    let verdict = (!relaxed).then(|| Subject::Insert(bundle).judge(cx.world));
    // Fusing skips archetypes, and a query goes through them in the order of their creation.
    if verdict.is_some_and(|it| it.audience() == Audience::Anybody)
        || ChangeOrder::is_exact(cx.world)
    {
        *answer = Answer::No;
        return false;
    }
    match verdict.filter(|it| it.is_personal() && operation.kind == Kind::Insert) {
        Some(verdict) => verdict.audience_of(cx.world, target) != Audience::Anybody,
        None => {
            *answer = Answer::Yes;
            true
        }
    }
}

fn apply_parts(cx: &mut Applier, operation: &Operation, mut parts: Parts, target: Entity) {
    while let Some(part) = parts.next() {
        let count = parts.len();
        apply_single(
            cx,
            operation,
            part,
            target,
            operation.shape.len() - count - 1,
        );
        // A relaxed chain that repeats a type is split there: the rest is one tuple.
        if operation.origin.relaxed && count > 1 && cx.world.entities().contains_spawned(target) {
            cx.doubt();
            cx.catch(|cx| {
                let (merger, world) = cx.merger();
                if merger.insert_tuple(world, target, &mut parts) {
                    cx.tally.add(Outcome::Inserted, count);
                }
            });
        }
    }
}
