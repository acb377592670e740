//! The bundles of one chain, `spawn(a).insert(b).insert(c)`, kept as `(a, (b, (c,)))`.
//!
//! The list is itself a bundle, and so is each of its tails. The longest tail that nobody can tell
//! from its parts is applied in one archetype move.

use bevy_ecs::{
    prelude::*,
    ptr::{MovingPtr, deconstruct_moving_ptr},
};

use super::Delivery;

/// A list of one or more bundles.
pub trait Parts: Bundle {
    /// The number of bundles.
    const LEN: usize;

    /// This list with one more bundle.
    type Push<B: Bundle>: Parts;

    /// Appends a bundle.
    fn push<B: Bundle>(self, bundle: B) -> Self::Push<B>;

    /// Spawns the first bundle and inserts the rest. Without `FUSE`, no code for tails is built.
    fn spawn<const FUSE: bool>(parts: MovingPtr<'_, Self>, id: Entity, delivery: &mut Delivery);

    /// Inserts each bundle.
    fn insert<const FUSE: bool>(
        parts: MovingPtr<'_, Self>,
        target: Entity,
        delivery: &mut Delivery,
    );

    /// Adds each bundle to the merger's current row. With `SPAWN`, the first spawns the entity.
    fn merge<const SPAWN: bool>(parts: MovingPtr<'_, Self>, delivery: &mut Delivery);
}

impl<A: Bundle> Parts for (A,) {
    const LEN: usize = 1;

    type Push<B: Bundle> = (A, (B,));

    #[inline]
    fn push<B: Bundle>(self, bundle: B) -> Self::Push<B> {
        (self.0, (bundle,))
    }

    #[inline]
    fn spawn<const FUSE: bool>(parts: MovingPtr<'_, Self>, id: Entity, delivery: &mut Delivery) {
        delivery.spawn(parts, id, 1);
    }

    #[inline]
    fn insert<const FUSE: bool>(
        parts: MovingPtr<'_, Self>,
        target: Entity,
        delivery: &mut Delivery,
    ) {
        delivery.insert(parts, target, 0..1);
    }

    #[inline]
    fn merge<const SPAWN: bool>(parts: MovingPtr<'_, Self>, delivery: &mut Delivery) {
        delivery.merge::<SPAWN, _>(parts, 0);
    }
}

impl<A: Bundle, Tail: Parts> Parts for (A, Tail) {
    const LEN: usize = 1 + Tail::LEN;

    type Push<B: Bundle> = (A, Tail::Push<B>);

    #[inline]
    fn push<B: Bundle>(self, bundle: B) -> Self::Push<B> {
        (self.0, self.1.push(bundle))
    }

    #[inline]
    fn spawn<const FUSE: bool>(parts: MovingPtr<'_, Self>, id: Entity, delivery: &mut Delivery) {
        if FUSE && delivery.fuses::<Self>(None) {
            return delivery.spawn(parts, id, Self::LEN);
        }
        deconstruct_moving_ptr!({
            let tuple { 0: first, 1: tail } = parts;
        });
        delivery.spawn(first, id, 1);
        Tail::insert::<FUSE>(tail, id, delivery);
    }

    #[inline]
    fn insert<const FUSE: bool>(
        parts: MovingPtr<'_, Self>,
        target: Entity,
        delivery: &mut Delivery,
    ) {
        if FUSE && delivery.fuses::<Self>(Some(target)) {
            return delivery.insert(parts, target, 0..Self::LEN);
        }
        deconstruct_moving_ptr!({
            let tuple { 0: first, 1: tail } = parts;
        });
        delivery.insert(first, target, Tail::LEN..Self::LEN);
        Tail::insert::<FUSE>(tail, target, delivery);
    }

    #[inline]
    fn merge<const SPAWN: bool>(parts: MovingPtr<'_, Self>, delivery: &mut Delivery) {
        deconstruct_moving_ptr!({
            let tuple { 0: first, 1: tail } = parts;
        });
        delivery.merge::<SPAWN, _>(first, Tail::LEN);
        Tail::merge::<false>(tail, delivery);
    }
}
