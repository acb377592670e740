//! Spawns, each with the inserts that were chained to it.

use core::cell::Cell;
use std::collections::VecDeque;

use bevy_ecs::entity::Entity;

use super::{Applier, Changes, Delivery, Parts, RowOrder, Sites, parts::count_spawns, watchers};
use crate::bundle::{Effectless, may_have_effect};

/// The target of a spawn whose id nobody has asked for. Applying the spawn overwrites it.
pub(crate) const UNNAMED: Entity = Entity::PLACEHOLDER;

pub(crate) struct Spawns<P, S> {
    pub(crate) values: VecDeque<P>,
    sites: S,
    may_have_effect: bool,
}

impl<P: Parts, S: Sites> Spawns<P, S> {
    pub(crate) fn new(sites: S) -> Self {
        Self {
            values: VecDeque::new(),
            sites,
            may_have_effect: may_have_effect::<P>(),
        }
    }

    /// Spawns `count` values under ids of Bevy's choice, which is what makes a batch fast.
    fn spawn_unnamed(&mut self, cx: &mut Applier, ids: &mut [Entity], count: usize) {
        struct Stop<'a>(&'a Cell<bool>);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.set(true);
            }
        }

        let before = self.values.len();
        cx.catch(|cx| {
            // Bevy's batch goes on spawning while it unwinds, and a second panic would abort.
            let stopped = Cell::new(false);
            let mut batch = cx.world.spawn_batch((0..count).map_while(|_| {
                (!stopped.get()).then(|| self.values.pop_front().map(Effectless))?
            }));
            let _stop = Stop(&stopped);
            ids.iter_mut()
                .zip(&mut batch)
                .for_each(|(slot, id)| *slot = id);
            batch.by_ref().for_each(drop);
        });
        let done = before - self.values.len();
        count_spawns::<P>(cx, done);
        if done < count {
            self.apply_singly(cx, ids.get_mut(done..).unwrap_or_default(), count - done);
        }
    }
}

impl<P: Parts, S: Sites> Changes for Spawns<P, S> {
    fn is_quiet(&self, cx: &mut Applier) -> bool {
        !self.may_have_effect
            && watchers::is_valid::<P>(cx)
            // A chained insert may replace a component that an earlier part required.
            && if P::LEN == 1 {
                watchers::spawn_is_quiet::<P>(cx.world)
            } else {
                watchers::insert_is_quiet::<P>(cx.world)
            }
    }

    fn apply_singly(&mut self, cx: &mut Applier, targets: &mut [Entity], count: usize) {
        let mut delivery = Delivery::new(cx, &self.sites, self.may_have_effect);
        for row in 0..count {
            let mut spare = UNNAMED;
            let id = targets.get_mut(row).unwrap_or(&mut spare);
            if *id == UNNAMED {
                *id = delivery.reserve_id();
            }
            if let Some(parts) = self.values.pop_front() {
                parts.spawn::<true>(*id, &mut delivery);
            }
        }
    }

    fn apply_batch(
        &mut self,
        cx: &mut Applier,
        mut targets: &mut [Entity],
        mut count: usize,
        _: &mut RowOrder,
    ) {
        while count > 0 {
            let named = targets.iter().take_while(|&&id| id != UNNAMED).count();
            let mut delivery = Delivery::new(cx, &self.sites, self.may_have_effect);
            for &id in &targets[..named] {
                if let Some(parts) = self.values.pop_front() {
                    delivery.spawn(parts, id);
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

    fn rewind(&mut self) {
        self.values.clear();
    }

    fn heap_bytes(&self) -> usize {
        self.values.capacity().saturating_mul(size_of::<P>())
    }
}
