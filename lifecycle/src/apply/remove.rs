//! Removes of one bundle type.

use core::{marker::PhantomData, panic::Location};

use bevy_ecs::prelude::*;

use super::{Applier, Changes, RowOrder, report_missed, watchers};

pub(crate) struct Removes<B> {
    /// Nothing for `try_remove`.
    location: Option<&'static Location<'static>>,
    bundle: PhantomData<B>,
}

impl<B> Removes<B> {
    pub(crate) fn new(location: Option<&'static Location<'static>>) -> Self {
        Self {
            location,
            bundle: PhantomData,
        }
    }
}

impl<B: Bundle> Changes for Removes<B> {
    fn is_quiet(&self, cx: &mut Applier) -> bool {
        watchers::is_valid::<B>(cx) && watchers::remove_is_quiet::<B>(cx.world)
    }

    fn apply_singly(&mut self, cx: &mut Applier, targets: &mut [Entity], _: usize) {
        for &target in &*targets {
            cx.catch(|cx| {
                if let Ok(mut entity) = cx.world.get_entity_mut(target) {
                    entity.remove::<B>();
                    cx.count(|counters| counters.removed += 1);
                } else {
                    let site = self.location.map(|at| cx.origin.site("remove", at));
                    report_missed(cx.world, target, site);
                }
            });
        }
    }

    fn apply_batch(
        &mut self,
        cx: &mut Applier,
        targets: &mut [Entity],
        count: usize,
        order: &mut RowOrder,
    ) {
        order.sort::<()>(cx.world, targets, &mut []);
        self.apply_singly(cx, targets, count);
    }
}
