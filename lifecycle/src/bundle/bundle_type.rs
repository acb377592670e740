//! A bundle's type as a value, so that the code which asks about it is compiled once.

use core::any::TypeId;

use bevy_ecs::{bundle::BundleId, component::ComponentId, prelude::*};

use super::{Effect, values::Moved};
use crate::ledger::Ledger;

pub(crate) struct BundleType {
    pub(super) id: TypeId,
    pub(crate) effect: fn() -> Effect,
    components: fn(&mut World) -> Vec<ComponentId>,
    register: fn(&mut World) -> BundleId,
}

impl BundleType {
    #[inline]
    pub(crate) fn of<B: Bundle>() -> &'static Self {
        const {
            &Self {
                id: TypeId::of::<Moved<B>>(),
                effect: Effect::of::<B>,
                components: |world| B::component_ids(&mut world.components_registrator()).collect(),
                register: |world| world.register_bundle::<Moved<B>>().id(),
            }
        }
    }

    #[inline]
    pub(crate) fn id_in(&self, world: &World) -> Option<BundleId> {
        world.bundles().get_id(self.id)
    }

    /// Registers the bundle, unless it holds a component twice, on which Bevy would panic.
    ///
    /// Components that require each other panic here.
    #[inline]
    pub(crate) fn register(&self, world: &mut World) -> Option<BundleId> {
        self.id_in(world).or_else(|| self.register_new(world))
    }

    #[cold]
    fn register_new(&self, world: &mut World) -> Option<BundleId> {
        if (world.get_resource::<Ledger>()).is_some_and(|it| it.repeating.contains(&self.id)) {
            return None;
        }
        let mut components = (self.components)(world);
        components.sort_unstable();
        if components.is_sorted_by(|a, b| a < b) {
            Some((self.register)(world))
        } else {
            Ledger::with(world, |ledger| ledger.repeating.insert(self.id));
            None
        }
    }
}
