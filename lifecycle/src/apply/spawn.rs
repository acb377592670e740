//! Spawns, each with the inserts that were chained to it.

use bevy_ecs::entity::Entity;

use super::{Applier, Callers, Changes, Delivery, Kind, Operation, Parts, delivery::count_spawns};
use crate::bundle::{Effect, UNNAMED, Values};

pub(crate) struct Spawns<P, C> {
    values: Values<P>,
    callers: C,
    effect: Effect,
}

impl<P: Parts, C: Callers> Spawns<P, C> {
    pub(crate) fn new(callers: C) -> Self {
        Self {
            values: Values::new(),
            callers,
            effect: Effect::of::<P>(),
        }
    }

    /// Returns the spawn's place in its lane.
    #[inline(always)]
    pub(crate) fn push(&mut self, parts: P) -> usize {
        self.values.push(parts)
    }

    /// Spawns `count` values under ids of Bevy's choice, which is what makes a batch fast.
    fn spawn_unnamed(&mut self, cx: &mut Applier, ids: &mut [Entity], count: usize) {
        let before = self.values.taken();
        cx.catch(|cx| self.values.spawn_batch(cx.world, count, ids));
        let done = self.values.taken() - before;
        count_spawns(cx, done, P::LEN);
        if done < count {
            self.apply_singly(cx, ids.get_mut(done..).unwrap_or_default(), count - done);
        }
    }
}

impl<P: Parts, C: Callers> Changes for Spawns<P, C> {
    fn operation(&self) -> Operation {
        Operation::adding::<P>(Kind::Spawn, self.effect, P::LEN)
    }

    fn apply_singly(&mut self, cx: &mut Applier, targets: &mut [Entity], count: usize) {
        let mut delivery = Delivery::new(cx, &self.callers, self.effect);
        for place in 0..count {
            let mut spare = UNNAMED;
            let id = targets.get_mut(place).unwrap_or(&mut spare);
            if *id == UNNAMED {
                *id = delivery.reserve_id();
            }
            if let Some(parts) = self.values.take() {
                P::spawn::<true>(parts, *id, &mut delivery);
            }
        }
    }

    fn apply_batch(&mut self, cx: &mut Applier, mut targets: &mut [Entity], mut count: usize) {
        while count > 0 {
            let named = targets.iter().take_while(|&&id| id != UNNAMED).count();
            let mut delivery = Delivery::new(cx, &self.callers, self.effect);
            for &id in &targets[..named] {
                if let Some(parts) = self.values.take() {
                    delivery.spawn(parts, id, P::LEN);
                }
            }
            targets = &mut targets[named..];
            count -= named;

            let unnamed = targets
                .iter()
                .position(|&id| id != UNNAMED)
                .unwrap_or(count);
            let ids;
            (ids, targets) = targets.split_at_mut(unnamed.min(targets.len()));
            if unnamed > 0 {
                self.spawn_unnamed(cx, ids, unnamed);
            }
            count -= unnamed;
        }
    }

    fn merge(&mut self, cx: &mut Applier) {
        if let Some(parts) = self.values.take() {
            P::merge::<true>(parts, &mut Delivery::new(cx, &self.callers, self.effect));
        }
    }

    fn rewind(&mut self) {
        self.values.rewind();
    }

    fn heap_bytes(&self) -> usize {
        self.values.heap_bytes()
    }
}
