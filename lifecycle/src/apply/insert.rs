//! Inserts, single or chained.

use std::collections::VecDeque;

use bevy_ecs::entity::Entity;

use super::{Applier, Changes, Delivery, Parts, RowOrder, Sites, watchers};
use crate::bundle::{Effectless, may_have_effect};

pub(crate) struct Inserts<P, S> {
    pub(crate) values: VecDeque<P>,
    sites: S,
    may_have_effect: bool,
}

impl<P: Parts, S: Sites> Inserts<P, S> {
    pub(crate) fn new(sites: S) -> Self {
        Self {
            values: VecDeque::new(),
            sites,
            may_have_effect: may_have_effect::<P>(),
        }
    }
}

impl<P: Parts, S: Sites> Changes for Inserts<P, S> {
    fn is_quiet(&self, cx: &mut Applier) -> bool {
        !self.may_have_effect
            && watchers::is_valid::<P>(cx)
            && watchers::insert_is_quiet::<P>(cx.world)
    }

    fn apply_singly(&mut self, cx: &mut Applier, targets: &mut [Entity], _: usize) {
        let mut delivery = Delivery::new(cx, &self.sites, self.may_have_effect);
        for &target in &*targets {
            if let Some(parts) = self.values.pop_front() {
                parts.insert::<true>(target, &mut delivery);
            }
        }
    }

    fn apply_batch(
        &mut self,
        cx: &mut Applier,
        targets: &mut [Entity],
        count: usize,
        order: &mut RowOrder,
    ) {
        let values = &mut self.values.make_contiguous()[..count];
        let alive = order.sort(cx.world, targets, values);

        let before = self.values.len();
        cx.catch(|cx| {
            let batch = targets[..alive]
                .iter()
                .map_while(|&target| Some((target, Effectless(self.values.pop_front()?))));
            cx.world.insert_batch(batch);
        });
        let done = before - self.values.len();
        cx.count(|counters| counters.inserted += (done * P::LEN) as u64);

        // The dead targets, and whatever followed a panic.
        self.apply_singly(cx, &mut targets[done..], count - done);
    }

    fn rewind(&mut self) {
        self.values.clear();
    }

    fn heap_bytes(&self) -> usize {
        self.values.capacity().saturating_mul(size_of::<P>())
    }
}
