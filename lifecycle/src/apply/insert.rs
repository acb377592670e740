//! Inserts, single or chained.

use bevy_ecs::{entity::Entity, world::World};

use super::{Applier, Callers, Changes, Delivery, Kind, Operation, Parts};
use crate::{
    bundle::{Effect, Values},
    plan::RowOrder,
    report::Outcome,
};

pub(crate) struct Inserts<P, C> {
    values: Values<P>,
    callers: C,
    effect: Effect,
}

impl<P: Parts, C: Callers> Inserts<P, C> {
    pub(crate) fn new(callers: C) -> Self {
        Self {
            values: Values::new(),
            callers,
            effect: Effect::of::<P>(),
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, parts: P) {
        self.values.push(parts);
    }
}

impl<P: Parts, C: Callers> Changes for Inserts<P, C> {
    fn operation(&self) -> Operation {
        Operation::adding::<P>(Kind::Insert, self.effect, P::LEN)
    }

    fn apply_singly(&mut self, cx: &mut Applier, targets: &mut [Entity], _: usize) {
        let mut delivery = Delivery::new(cx, &self.callers, self.effect);
        for &target in &*targets {
            if let Some(parts) = self.values.take() {
                P::insert::<true>(parts, target, &mut delivery);
            }
        }
    }

    fn apply_batch(&mut self, cx: &mut Applier, mut targets: &mut [Entity], _: usize) {
        while !targets.is_empty() {
            let alive = leading_alive(cx.world, targets);
            let before = self.values.taken();
            if alive > 0 {
                cx.catch(|cx| self.values.insert_batch(cx.world, &targets[..alive]));
            }
            let mut done = self.values.taken() - before;
            cx.tally.add(Outcome::Inserted, done * P::LEN);
            if done == 0 {
                self.apply_singly(cx, &mut targets[..1], 1);
                done = 1;
            }
            targets = &mut targets[done..];
        }
    }

    fn merge(&mut self, cx: &mut Applier) {
        if let Some(parts) = self.values.take() {
            P::merge::<false>(parts, &mut Delivery::new(cx, &self.callers, self.effect));
        }
    }

    fn sort(&mut self, world: &World, targets: &mut [Entity], order: &mut RowOrder) {
        let values = &mut self.values.pending()[..targets.len()];
        order.sort(world, targets, values);
    }

    fn rewind(&mut self) {
        self.values.rewind();
    }

    fn heap_bytes(&self) -> usize {
        self.values.heap_bytes()
    }
}

/// Bevy's batch panics at a dead entity.
fn leading_alive(world: &World, targets: &[Entity]) -> usize {
    let is_alive = |&&target: &&Entity| world.entities().contains_spawned(target);
    targets.iter().take_while(is_alive).count()
}
