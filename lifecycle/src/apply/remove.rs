//! Removes of one bundle type.

use core::{marker::PhantomData, panic::Location};

use bevy_ecs::prelude::*;

use super::{Applier, Changes, Kind, Operation, report_missed};
use crate::{bundle, report::Outcome};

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
    fn operation(&self) -> Operation {
        Operation::taking::<B>(Kind::Remove)
    }

    fn apply_singly(&mut self, cx: &mut Applier, targets: &mut [Entity], _: usize) {
        for &target in &*targets {
            cx.catch(|cx| {
                if let Ok(mut entity) = cx.world.get_entity_mut(target) {
                    bundle::remove::<B>(&mut entity);
                    cx.tally.add(Outcome::Removed, 1);
                } else {
                    let site = self.location.map(|at| cx.origin.site("remove", at));
                    report_missed(cx.world, target, site);
                }
            });
        }
    }
}
